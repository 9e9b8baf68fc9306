"""The tools that set up springs and holds."""
