"""Solve stacks inside Blender's evaluation. docs/architecture.md gives the route and its reasons."""
