"""The sidebar, overlays and gizmos. They draw, and hold no logic."""

from typing import Any

_PARTS: tuple[Any, ...] = ()  # Each has register and unregister.


def register() -> None:
    for part in _PARTS:
        part.register()


def unregister() -> None:
    for part in reversed(_PARTS):
        part.unregister()
