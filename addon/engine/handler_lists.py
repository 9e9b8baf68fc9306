"""Keep Tether's place in Blender's lists of handlers, which other add-ons and scripts share."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from operator import contains
from typing import Any, NamedTuple

import bpy

_handlers: Any = bpy.app.handlers  # The type stubs lack them.
_UPDATE_LISTS = (_handlers.depsgraph_update_pre, _handlers.depsgraph_update_post)
_AS_THEY_ARE = nullcontext()


class Handler(NamedTuple):
    event: str
    function: Callable[..., None]


# Each of ours, with its event's list at the same index. Every frame goes through these.
_installed: list[Handler] = []
_functions: list[Callable[..., None]] = []
_lists: list[list[Any]] = []
_our_ids: set[int] = set()  # Another's handler need not be hashable.


def install(handlers: Iterable[Handler]) -> None:
    _list([*_installed, *handlers])
    _our_ids.update(id(_handlers.persistent(function)) for function in _functions)
    restore()


def uninstall(handlers: Collection[Handler]) -> None:
    _list([each for each in _installed if each not in handlers])
    for event, function in handlers:
        if function in (listed := getattr(_handlers, event)):
            listed.remove(function)


def _list(handlers: list[Handler]) -> None:
    _installed[:] = handlers
    _functions[:] = [each.function for each in handlers]
    _lists[:] = [getattr(_handlers, each.event) for each in handlers]


def restore() -> bool:
    """Put back the handlers that a script has removed, and tell whether there were any."""
    if all(map(contains, _lists, _functions)):
        return False
    for listed, function in zip(_lists, _functions, strict=True):
        if function not in listed:
            listed.append(function)
    return True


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
    return _only_ours(shared) if shared else _AS_THEY_ARE


@contextmanager
def _only_ours(shared: list[tuple[list[Any], list[Any]]]) -> Iterator[None]:
    for listed, _ in shared:
        listed[:] = [function for function in listed if id(function) in _our_ids]
    try:
        yield
    finally:
        for listed, before in shared:
            listed[:] = before + [function for function in listed if function not in before]
