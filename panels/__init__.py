"""The sidebar, overlays and gizmos. They draw, and hold no logic."""

from typing import Any

import bpy

from ..addon.api import channel_names
from ..operators.translation import in_own_context
from . import constraints_tab, drag_tool, manual, menus, resting_values, select_keymap, view_settings
from .overlay import gizmos, outlines
from .sidebar import constraint, limb, owner, stack, tools

_MODULES: tuple[Any, ...] = (
    manual,
    tools,
    limb,
    stack,
    constraint,
    resting_values,
    owner,
    constraints_tab,
)  # Each has CLASSES.
_PARTS: tuple[Any, ...] = (
    view_settings,
    outlines,
    gizmos,
    drag_tool,
    select_keymap,
    menus,
    channel_names,
)  # Each has register and unregister.

_register_classes, _unregister_classes = bpy.utils.register_classes_factory(
    [in_own_context(each) for module in _MODULES for each in module.CLASSES]
)


def register() -> None:
    for part in _PARTS:
        part.register()
    _register_classes()


def unregister() -> None:
    _unregister_classes()
    for part in reversed(_PARTS):
        part.unregister()
