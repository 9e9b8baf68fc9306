"""Plain numpy on arrays of owners. Nothing here imports Blender."""
