"""What a plan takes for granted, and checks whenever Blender updates the ID that it was read from."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cache
from operator import call
from typing import Any, NamedTuple

from ..model.measure import Measure
from ..model.stamps import Moved, once_per_copy

Read = Callable[[Any], Any]


def itself(found: Any) -> Any:
    return found


class Condition(NamedTuple):
    """Says that `read(find(watched))` is `value`. What `find` gives is kept for as long as that evaluated copy."""

    watched: Any  # An evaluated ID.
    find: Read
    read: Read
    value: Any


class SceneReader:
    """Reads one depsgraph for a plan, and notes what the plan thereby takes for granted."""

    def __init__(self, depsgraph: Any, earlier_measures: Mapping[Hashable, Measure] | None = None) -> None:
        self.depsgraph = depsgraph
        self.conditions: list[Condition] = []
        # `once(make)` is `make(assume)`, made once for all the measures of a plan.
        self.once: Callable[[Callable[..., Any]], Any] = cache(lambda make: make(self.assume))
        self.shared_measures: dict[Hashable, Measure] = {}
        self._earlier_measures = earlier_measures or {}

    def evaluated(self, original: Any) -> Any:
        return original.evaluated_get(self.depsgraph)

    def assume(self, original: Any, read: Read = itself, *, find: Read = itself) -> Any:
        """Return `read` of an ID's evaluated copy, and have the plan made again when that changes.

        `find` comes first, and is for what neither keys nor drivers can change.
        """
        watched = self.evaluated(original)
        self.conditions.append(Condition(watched, find, read, value := read(find(watched))))
        return value

    def release(self) -> None:
        """Let go of what only planning needs. The plan keeps its reader, for the depsgraph and the measures."""
        self.conditions, self._earlier_measures = [], {}

    def shared(self, key: Hashable, make: Callable[[], Measure]) -> Measure:
        """Return one measure for all who ask with this key. The next plan gets it too, with all that it has built."""
        if key not in self.shared_measures:
            self.shared_measures[key] = self._earlier_measures.get(key) or make()
        return self.shared_measures[key]


class Conditions:
    """All of one plan's, by the ID that they watch."""

    def __init__(self, conditions: Iterable[Condition]) -> None:
        grouped: dict[Any, list[Condition]] = {}
        for condition in conditions:
            grouped.setdefault(condition.watched, []).append(condition)
        self._checks = {watched: _check(watched, listed) for watched, listed in grouped.items()}

    @property
    def watched(self) -> Iterable[Any]:
        return self._checks.keys()

    def move(self, moved: Moved) -> None:
        self._checks = {moved(watched): check for watched, check in self._checks.items()}

    def hold(self, updated: set[Any], *, only_edits: bool = False) -> bool:
        """Tell whether those that watch these evaluated IDs are still true.

        With `only_edits`, what just keys and drivers can have changed may go unchecked.
        """
        try:
            for watched in updated:
                if (check := self._checks.get(watched)) and not check(watched, only_edits):
                    return False
        except (KeyError, ValueError):  # What it read was renamed or removed.
            return False
        return True


def _check(watched: Any, conditions: list[Condition]) -> Callable[[Any, bool], bool]:
    """Return `Conditions.hold` for one ID."""
    # One with only a `find` cannot change within one evaluated copy, so it is compared once for each.
    fixed = [each for each in conditions if each.read is itself and each.find is not itself]
    keyable = [each for each in conditions if each.read is not itself or each.find is itself]
    reads, values = [each.read for each in keyable], [each.value for each in keyable]
    if all(each.find is itself for each in conditions):
        return lambda evaluated, _: [read(evaluated) for read in reads] == values

    def find_in(evaluated: Any) -> list[Any] | None:
        """Return what the keyable ones read from, or None if a condition fails in this copy."""
        found = [each.find(evaluated) for each in keyable]
        holds = [each.find(evaluated) for each in fixed] == [each.value for each in fixed]
        return found if holds and list(map(call, reads, found)) == values else None

    find = once_per_copy(watched.original, find_in)

    def check(evaluated: Any, only_edits: bool) -> bool:
        return (found := find(evaluated)) is not None and (only_edits or list(map(call, reads, found)) == values)

    return check
