"""Operators: thin shells round the API."""

from typing import Any

import bpy

from . import rig_limb

_MODULES: tuple[Any, ...] = (rig_limb,)  # Each has CLASSES.

register, unregister = bpy.utils.register_classes_factory([each for module in _MODULES for each in module.CLASSES])
