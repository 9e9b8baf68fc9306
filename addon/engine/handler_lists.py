"""Keep Tether's place in Blender's lists of handlers, which other add-ons and scripts share."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from inspect import isfunction
from itertools import chain
from threading import Lock, get_ident
from typing import Any, NamedTuple

import bpy

_handlers: Any = bpy.app.handlers  # The type stubs lack them.
_PASS_LISTS = [
    getattr(_handlers, f"{event}_{end}") for event in ("depsgraph_update", "frame_change") for end in ("pre", "post")
]


class Handler(NamedTuple):
    event: str
    function: Callable[..., None]


_installed: dict[Handler, list[Any]] = {}  # Each with its event's list.
_our_ids: set[int] = set()  # Another's handler need not be hashable.
_hiding: list[int] = []  # The threads on which Tether is working.
_lock = Lock()


def install(handlers: Iterable[Handler]) -> None:
    for handler in handlers:
        _our_ids.add(id(_handlers.persistent(handler.function)))
        _installed[handler] = getattr(_handlers, handler.event)
        _installed[handler].append(handler.function)


def uninstall(handlers: Iterable[Handler]) -> None:
    for handler in handlers:
        if handler.function in (listed := _installed.pop(handler)):
            listed.remove(handler.function)


def restore() -> bool:
    """Put back the handlers that a script has removed, and tell whether there were any."""
    missing = [(function, listed) for (_, function), listed in _installed.items() if function not in listed]
    for function, listed in reversed(missing):
        listed.insert(0, function)  # A script takes it that the last is the one that it has appended.
    return bool(missing)


def arrange(event: str, first: Callable[..., None] | None, last: Callable[..., None]) -> None:
    """Move two of an event's handlers to its ends. If Blender is calling them, it must not have passed either."""
    listed = getattr(_handlers, event)
    if (first and listed[0] is not first) or listed[-1] is not last:
        with _lock:
            others = [each for each in listed if each is not first and each is not last]
            listed[:] = [first, *others, last] if first else [*others, last]


def has_others(event: str) -> bool:
    """Tell whether anything but Tether handles an event."""
    return not _our_ids.issuperset(map(id, getattr(_handlers, event)))


def others_of(event: str) -> list[Any]:
    return [each for each in getattr(_handlers, event) if id(each) not in _our_ids]


class _Hidden:
    """Stands in for another's handler while Tether works. Taking it out would hide it from the other thread too."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def __call__(self, *arguments: Any) -> None:
        if get_ident() not in _hiding:
            # Blender gives a function only as many arguments as it names.
            count = self.function.__code__.co_argcount if isfunction(self.function) else 0
            self.function(*arguments[: 1 if count == 1 else None])

    def __eq__(self, other: object) -> bool:
        return bool(self.function == other)  # It may want to remove itself.

    def __hash__(self) -> int:
        return hash(self.function)


def others_left_out() -> AbstractContextManager[None]:
    """Hide Tether's own passes and frames from other handlers, which would take them for the user's."""
    return nullcontext() if _our_ids.issuperset(map(id, chain(*_PASS_LISTS))) else _only_ours()


@contextmanager
def _only_ours() -> Iterator[None]:
    with _lock:
        _hiding.append(get_ident())
        for listed in _PASS_LISTS:
            listed[:] = [
                each if id(each) in _our_ids or isinstance(each, _Hidden) else _Hidden(each) for each in listed
            ]
    try:
        yield
    finally:
        with _lock:
            _hiding.remove(get_ident())
            for listed in () if _hiding else _PASS_LISTS:
                listed[:] = [each.function if isinstance(each, _Hidden) else each for each in listed]
