"""Keep Tether's place in Blender's lists of handlers, which other add-ons and scripts share."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, NamedTuple

import bpy

_handlers: Any = bpy.app.handlers  # The type stubs lack them.
_UPDATE_LISTS = (_handlers.depsgraph_update_pre, _handlers.depsgraph_update_post)


class Handler(NamedTuple):
    event: str
    function: Callable[..., None]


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
    missing = [(function, listed) for (_, function), listed in _installed.items() if function not in listed]
    for function, listed in missing:
        listed.append(function)
    return bool(missing)


def arrange(event: str, first: Callable[..., None], last: Callable[..., None]) -> None:
    """Move two of an event's handlers to its ends. Blender must not be in the middle of calling them."""
    listed = getattr(_handlers, event)
    if listed[0] is not first or listed[-1] is not last:
        listed[:] = [first, *(each for each in listed if each is not first and each is not last), last]


def has_others(event: str) -> bool:
    """Tell whether anything but Tether handles an event."""
    return not _our_ids.issuperset(map(id, getattr(_handlers, event)))


def others_left_out() -> AbstractContextManager[None]:
    """Hide Tether's own passes from other handlers, which would see half-solved poses and might edit them again."""
    shared = [(listed, listed[:]) for listed in _UPDATE_LISTS if not _our_ids.issuperset(map(id, listed))]
    return _only_ours(shared) if shared else nullcontext()


@contextmanager
def _only_ours(shared: list[tuple[list[Any], list[Any]]]) -> Iterator[None]:
    for listed, _ in shared:
        listed[:] = [function for function in listed if id(function) in _our_ids]
    try:
        yield
    finally:
        for listed, before in shared:
            listed[:] = before + [function for function in listed if function not in before]
