# The warp family.
