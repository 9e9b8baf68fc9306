"""Operators: thin shells round the API."""

from typing import Any

import bpy

from . import bake, constraints, drag, geometry, handles, motion_paths, rig_limb

_MODULES: tuple[Any, ...] = (bake, drag, motion_paths, rig_limb, constraints, geometry, handles)  # Each has CLASSES.

register, unregister = bpy.utils.register_classes_factory([each for module in _MODULES for each in module.CLASSES])
