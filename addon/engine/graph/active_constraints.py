"""Which native constraints, modifiers and drivers tie one frame to another at present.

Rigs are full of constraints that are switched off: every parent that an IK hand could have, say. Counting
those as dependencies would cost a pass of Blender's for each, and report loops that are none.
"""

from functools import partial
from operator import attrgetter, methodcaller
from typing import Any

from ...data.animation import drivers_of
from ..read.reader import StackReader

ConstraintKey = tuple[int, str]  # The object's `session_uid`, and the data path of an influence, weight or toggle.


class ActiveConstraints:
    """A tie that has once held goes on counting, so that a keyed switch does not make a new plan each time."""

    def __init__(self, reader: StackReader, seen: set[ConstraintKey]) -> None:
        self._reader = reader
        self._seen = seen
        self._is_strict = False
        self.scene = reader.depsgraph.scene

    def judge_strictly(self) -> None:
        """From now on count only the present. Whether there is a loop must not depend on earlier frames."""
        self._is_strict = True

    def holds(self, constraint: Any, target: int | None = None) -> bool:
        """Tell whether an original constraint, or one target of an Armature constraint, has any effect."""
        holder, path = constraint.id_data, constraint.path_from_id()
        weight = f"{path}.influence" if target is None else f"{path}.targets[{target}].weight"
        return self._counts(holder, weight, f"{path}.enabled")

    def modifies(self, modifier: Any) -> bool:
        """Tell whether an original modifier is on in this depsgraph."""
        path = modifier.path_from_id("show_render" if self._reader.depsgraph.mode == "RENDER" else "show_viewport")
        return self._counts(modifier.id_data, path)

    def drives(self, curve: Any) -> bool:
        """Tell whether an original driver is on. Rigs have too many to watch unless a loop hangs on it."""
        if self._is_strict and not curve.id_data.is_embedded_data:
            self._reader.assume(curve.id_data, partial(_driver_state, curve.data_path, curve.array_index))
        return not curve.mute

    def _counts(self, holder: Any, *paths: str) -> bool:
        """Tell whether the values at these paths are all on. Of a tie that is off, one that is off is watched."""
        key = holder.session_uid, paths[0]
        if self._is_strict:
            return all(self._reader.assume(holder, partial(_is_on, path)) for path in paths)
        if key not in self._seen:
            for path in paths:
                if not _is_on(path, self._reader.evaluated(holder)):
                    above, _, name = path.rpartition(".")
                    self._reader.assume(holder, attrgetter(name), find=methodcaller("path_resolve", above))
                    return False
            self._seen.add(key)
        return True


def _is_on(path: str, evaluated: Any) -> bool:
    return bool(evaluated.path_resolve(path))


def _driver_state(path: str, index: int, evaluated: Any) -> object:
    drivers = drivers_of(evaluated.original)
    curve = drivers.find(path, index=index) if drivers else None
    return curve and (curve.mute, curve.driver.type, curve.driver.expression)
