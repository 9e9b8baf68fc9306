"""The item of an operator's list of names."""

from bpy.types import PropertyGroup


class TetherName(PropertyGroup):
    """Blender 5.3 drops the name of a bare `PropertyGroup`."""


CLASSES = (TetherName,)
