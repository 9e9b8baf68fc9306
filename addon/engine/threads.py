"""Tell who has called a handler. Blender calls them from a render's thread too, and for Tether's own passes."""

from contextlib import suppress
from threading import get_ident, main_thread
from typing import Any

from .state import state

_MAIN = main_thread().ident
_rendering: set[int] = set()  # The threads between the start and the end of a render.


def is_main_thread() -> bool:
    return get_ident() == _MAIN


def is_users_update() -> bool:
    """Tell whether this is the main thread and nothing is being solved, so that a handler may edit originals."""
    return is_main_thread() and not state.solving


def note_render(*, is_running: bool) -> None:
    (_rendering.add if is_running else _rendering.discard)(get_ident())


def is_rendering() -> bool:
    """Tell whether this thread is rendering."""
    return get_ident() in _rendering


def has_render_thread() -> bool:
    """Tell whether a render runs beside the main thread."""
    return not _rendering <= {_MAIN}


def mark_as_seen(copy: Any) -> None:
    """Tag an evaluated copy, so that one which Blender makes afresh can be told from it.

    While the main thread draws a panel, Blender refuses every thread's assignments. The copy then still counts as new.
    """
    with suppress(AttributeError):
        copy.tag = True
