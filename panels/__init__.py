"""The sidebar, overlays and gizmos. They draw, and hold no logic."""

from typing import Any

from . import constraint, drag_tool, gizmos, overlay, owner, stack, view_settings

# Each has register and unregister.
_PARTS: tuple[Any, ...] = (view_settings, stack, constraint, owner, overlay, gizmos, drag_tool)


def register() -> None:
    for part in _PARTS:
        part.register()


def unregister() -> None:
    for part in reversed(_PARTS):
        part.unregister()
