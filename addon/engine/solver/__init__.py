"""Keep a depsgraph solved: run its plan, and check that against Blender."""
