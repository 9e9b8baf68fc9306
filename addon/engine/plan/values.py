"""Read a value of a solved constraint: for its readouts while solving, and for the sidebar."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from ...data.stacks import TransformRef, find_stack
from ...kinds.core.stored import Constraint
from ...kinds.readout import RESTING, Solved, value_of
from ..graph.vertices import ref_in
from .measure import Measure
from .rules import Rule


def source_of(owner: TransformRef, key: int) -> Constraint | None:
    """Return the constraint that readouts with this key read. A copy of it has the key too, in a later slot."""
    stack = find_stack(owner)
    return next((each for each in stack.slots if each.readout_key == key), None) if stack and key else None


def read_values(plan: Any, owner: TransformRef, constraint: str, names: Iterable[str]) -> dict[str, float]:
    """Return those of the named values that an owner's constraint has, as the plan last solved it."""
    batch, row = plan.places.get(owner, (None, 0))
    order = [each.names[row] for each in batch.plans] if batch else []
    if constraint not in order:
        return {}
    rows, node = np.array([row]), batch.owners[row]
    given, shown = batch.inputs.input[node], plan.nodes.world[node]
    result = plan.chains[owner].result if owner in plan.chains else None
    with np.errstate(all="ignore"):
        steps = batch.steps(rows, np.ones(1, bool))
        poses = batch.poses(rows, shown[None], steps)
        if "ROOM" in names and poses.counts_turns[0]:
            # Only the stack knows the whole turns that a limit has left.
            ran = batch.steps(rows, np.zeros(1, bool))
            poses = replace(poses, euler=batch.correct(ran, batch.poses(rows, given[None], ran), given[None])[1].euler)
        stretch = result.bent.stretch if result and result.bent else 1.0
        solved = Solved(steps[order.index(constraint)], poses, (given, shown), stretch)
        return {name: value for name in names if (value := value_of(name, solved)) is not None}


class _Value(Measure):
    def __init__(self, owner: TransformRef, constraint: str, name: str) -> None:
        self._owner, self._constraint, self._name = owner, constraint, name
        self.needs = [owner]
        self.value = self._resting = RESTING.get(name, 0.0)

    def refresh(self, plan: Any) -> bool:
        earlier = self.value
        self.value = read_values(plan, self._owner, self._constraint, [self._name]).get(self._name, self._resting)
        return bool(self.value != earlier)


def measure_value(_reader: Any, _owner: TransformRef, rule: Rule, readout: Constraint) -> Measure:
    owner = ref_in(rule.frames["target"])
    source = source_of(owner, readout.readout_key)
    return _Value(owner, source.name if source else "", readout.readout_value)
