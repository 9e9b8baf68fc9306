"""Operators: thin shells round the API."""

from .translation import in_own_context
from typing import Any

import bpy

from . import bake, constraints, geometry, handles, motion_paths, rig_limb
from .drag import modal

_MODULES: tuple[Any, ...] = (bake, modal, motion_paths, rig_limb, constraints, geometry, handles)  # Each has CLASSES.

register, unregister = bpy.utils.register_classes_factory([in_own_context(each) for module in _MODULES for each in module.CLASSES])
