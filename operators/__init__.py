"""Operators: thin shells round the API."""

from typing import Any

import bpy

from . import (
    bake,
    clamp_keys,
    constraints,
    controls,
    cutouts,
    drawings,
    drivers,
    geometry,
    handles,
    mirror,
    motion_paths,
    names,
    plant_feet,
    reach,
    resting_values,
    rig_limb,
    select_paint,
    time,
    travel,
)
from .drag import modal
from .translation import in_own_context

# Each has CLASSES.
_MODULES: tuple[Any, ...] = (
    names,
    reach,
    bake,
    clamp_keys,
    resting_values,
    modal,
    motion_paths,
    rig_limb,
    plant_feet,
    time,
    constraints,
    controls,
    geometry,
    handles,
    mirror,
    drivers,
    drawings,
    select_paint,
    travel,
    cutouts,
)

register, unregister = bpy.utils.register_classes_factory(
    [in_own_context(each) for module in _MODULES for each in module.CLASSES]
)
