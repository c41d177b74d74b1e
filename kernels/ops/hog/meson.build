# The hog family.
