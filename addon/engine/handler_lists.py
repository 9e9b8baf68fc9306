"""Keep Tether's place in Blender's lists of handlers, which other add-ons and scripts share."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

import bpy

_handlers: Any = bpy.app.handlers  # The type stubs lack them.
_UPDATE_LISTS = (_handlers.depsgraph_update_pre, _handlers.depsgraph_update_post)


class Handler(NamedTuple):
    event: str
    function: Callable[..., None]
    place: Literal["FIRST", "LAST", "ANY"] = "ANY"


_installed: dict[Handler, list[Any]] = {}  # Each with its event's list.
_our_ids: set[int] = set()  # Another's handler need not be hashable.


def install(handlers: Iterable[Handler]) -> None:
    for handler in handlers:
        _our_ids.add(id(_handlers.persistent(handler.function)))
        _installed[handler] = getattr(_handlers, handler.event)
    restore()


def uninstall(handlers: Iterable[Handler]) -> None:
    for handler in handlers:
        if handler.function in (listed := _installed.pop(handler)):
            listed.remove(handler.function)


def restore() -> bool:
    """Put back the handlers that a script has removed, and tell whether there were any."""
    missing = [(handler.function, listed) for handler, listed in _installed.items() if handler.function not in listed]
    for function, listed in missing:
        listed.append(function)
    return bool(missing)


def arrange(event: str) -> None:
    """Move an event's handlers to their places. Blender must not be in the middle of calling them."""
    for (its_event, function, place), listed in _installed.items():
        if its_event == event and place != "ANY" and listed[0 if place == "FIRST" else -1] is not function:
            listed.remove(function)
            listed.insert(0 if place == "FIRST" else len(listed), function)


def has_others(event: str) -> bool:
    """Tell whether anything but Tether handles an event."""
    return not _our_ids.issuperset(map(id, getattr(_handlers, event)))


@contextmanager
def others_left_out() -> Iterator[None]:
    """Hide Tether's own passes from other handlers, which would see half-solved poses and might edit them again."""
    shared = [(listed, listed[:]) for listed in _UPDATE_LISTS if not _our_ids.issuperset(map(id, listed))]
    for listed, _ in shared:
        listed[:] = [function for function in listed if id(function) in _our_ids]
    try:
        yield
    finally:
        for listed, before in shared:
            listed[:] = before + [function for function in listed if function not in before]
