"""What a plan takes for granted, and checks whenever Blender updates the ID that it was read from."""

from collections.abc import Callable, Iterable
from operator import call
from typing import Any, NamedTuple

from ..runtime.stamps import once_per_copy

Read = Callable[[Any], Any]


def itself(found: Any) -> Any:
    return found


class Condition(NamedTuple):
    """Says that `read(find(watched))` is `value`. What `find` gives is kept for as long as that evaluated copy."""

    watched: Any  # An evaluated ID.
    find: Read
    read: Read
    value: Any


class Conditions:
    """All of one plan's, by the ID that they watch."""

    def __init__(self, conditions: Iterable[Condition]) -> None:
        grouped: dict[Any, list[Condition]] = {}
        for condition in conditions:
            grouped.setdefault(condition.watched, []).append(condition)
        self._checks = {watched: _check(watched, listed) for watched, listed in grouped.items()}
        self.watched = self._checks.keys()

    def hold(self, updated: set[Any]) -> bool:
        """Tell whether those that watch these evaluated IDs are still true."""
        try:
            for watched in updated:
                if (check := self._checks.get(watched)) and not check(watched):
                    return False
        except (KeyError, ValueError):  # What it read was renamed or removed.
            return False
        return True


def _check(watched: Any, conditions: list[Condition]) -> Callable[[Any], bool]:
    _, finds, reads, values = zip(*conditions, strict=True)
    if all(find is itself for find in finds):
        return lambda evaluated: tuple([read(evaluated) for read in reads]) == values
    found = once_per_copy(watched.original, lambda evaluated: [find(evaluated) for find in finds])
    return lambda evaluated: tuple(map(call, reads, found(evaluated))) == values
