"""The sidebar, overlays and gizmos. They draw, and hold no logic."""

from typing import Any

from . import drag_tool, view_settings
from .overlay import gizmos, outlines
from .sidebar import constraint, owner, stack

# Each has register and unregister.
_PARTS: tuple[Any, ...] = (view_settings, stack, constraint, owner, outlines, gizmos, drag_tool)


def register() -> None:
    for part in _PARTS:
        part.register()


def unregister() -> None:
    for part in reversed(_PARTS):
        part.unregister()
