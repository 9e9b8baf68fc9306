"""Evaluated meshes and curves, and searches in them."""
