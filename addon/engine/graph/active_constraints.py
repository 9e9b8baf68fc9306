"""Which native constraints tie one frame to another at present.

Rigs are full of constraints that are switched off: every parent that an IK hand could have, say. Counting
those as dependencies would cost a pass of Blender's for each, and report loops that are none.
"""

from functools import partial
from typing import Any

from ..plan.reader import StackReader

ConstraintKey = tuple[int, str]  # The object's `session_uid`, and the data path of an influence or weight.


class ActiveConstraints:
    """A tie that has once held goes on counting, so that a keyed switch does not make a new plan each time."""

    def __init__(self, reader: StackReader, seen: set[ConstraintKey]) -> None:
        self._reader = reader
        self._seen = seen
        self._is_strict = False

    def judge_strictly(self) -> None:
        """From now on count only the present. Whether there is a loop must not depend on earlier frames."""
        self._is_strict = True

    def holds(self, constraint: Any, target: int | None = None) -> bool:
        """Tell whether an original constraint, or one target of an Armature constraint, has any effect."""
        holder, path = constraint.id_data, constraint.path_from_id()
        weight = f"{path}.influence" if target is None else f"{path}.targets[{target}].weight"
        read, key = partial(_has_effect, f"{path}.enabled", weight), (holder.session_uid, weight)
        if self._is_strict or not (key in self._seen or read(self._reader.evaluated(holder))):
            return bool(self._reader.assume(holder, read))
        self._seen.add(key)
        return True


def _has_effect(enabled: str, weight: str, evaluated: Any) -> bool:
    return bool(evaluated.path_resolve(weight) and evaluated.path_resolve(enabled))
