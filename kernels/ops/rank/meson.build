# The rank family.
