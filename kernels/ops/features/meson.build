# The features family.
