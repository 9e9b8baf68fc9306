"""Shapes, volumes, grids and meshes, and the nearest points on them."""
