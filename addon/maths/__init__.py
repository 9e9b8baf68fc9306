"""Formulas for one owner in plain floats, and numpy for meshes, skins and curves. Nothing here imports Blender."""
