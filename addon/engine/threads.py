"""Tell who has called a handler. Blender calls them from a render's thread too, and for Tether's own passes."""

from threading import get_ident, main_thread

from .state import state

_MAIN = main_thread().ident


def is_main_thread() -> bool:
    return get_ident() == _MAIN


def is_users_update() -> bool:
    """Tell whether this is the main thread and nothing is being solved, so that a handler may edit originals."""
    return is_main_thread() and not state.solving
