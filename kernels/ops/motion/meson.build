# The motion family.
