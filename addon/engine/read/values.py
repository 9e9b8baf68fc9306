"""Read a value of a solved constraint: for its readouts while solving, and for the sidebar."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from math import isfinite, nan
from typing import Any

import numpy as np

from ...data.stacks import TransformRef, find_stack
from ...kinds.core.kernel import as_floats
from ...kinds.core.stored import Constraint
from ...kinds.readout import RESTING, Solved, value_kernel, value_of
from ...maths.scalar import IDENTITY, Vector, invert, transform
from ..model.measure import Measure
from ..model.rules import Rule
from ..model.vertices import ref_in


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
        self._edition = -1
        self._kernel: Callable[[Vector], float] | None = None

    def refresh(self, plan: Any) -> bool:
        earlier, value = self.value, self._by_kernel(plan)
        if not isfinite(value):
            value = read_values(plan, self._owner, self._constraint, [self._name]).get(self._name, self._resting)
        self.value = value
        return bool(value != earlier)

    def _by_kernel(self, plan: Any) -> float:
        """Return the value, or NaN where the arrays must give it."""
        batch, row = plan.places.get(self._owner, (None, 0))
        if batch is None or plan.nodes.any_broken:
            return nan
        if self._edition != plan.nodes.editions[node := int(batch.owners[row])]:
            self._edition = plan.nodes.editions[node]
            if step := next((each for each in batch.plans if each.names[row] == self._constraint), None):
                values = {key: column.values[row] for key, column in step.columns.items()}
                self._kernel = value_kernel(self._name, step.menus, values)
        to_space = invert(as_floats(batch.inputs.local[node, :3])) if batch.has_space else IDENTITY
        if self._kernel is None or to_space is None:
            return nan
        return self._kernel(transform(to_space, as_floats(plan.nodes.world[node, :3, 3])))


def measure_value(_reader: Any, _owner: TransformRef, rule: Rule, readout: Constraint) -> Measure:
    owner = ref_in(rule.frames["target"])
    source = source_of(owner, readout.readout_key)
    return _Value(owner, source.name if source else "", readout.readout_value)
