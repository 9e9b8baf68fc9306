"""Shapes and volumes as one point meets them, in plain floats. Lengths are those of the space that they stand in."""
