"""Rotations: their spellings, limits and curves."""
