"""Read a value of a solved constraint for its readouts."""

from typing import Any

from ...data.stacks import TransformRef, find_stack
from ...kinds.core.stored import Constraint
from ...kinds.readout import RESTING
from ..model.measure import Measure
from ..model.rules import Rule
from ..model.vertices import ref_in


def source_of(owner: TransformRef, key: int) -> Constraint | None:
    """Return the constraint that readouts with this key read. A copy of it has the key too, in a later slot."""
    stack = find_stack(owner)
    return next((each for each in stack.slots if each.readout_key == key), None) if stack and key else None


class _Value(Measure):
    def __init__(self, owner: TransformRef, constraint: str, name: str) -> None:
        self._owner, self._constraint, self._name = owner, constraint, name
        self.needs = [owner]
        self.value = self._resting = RESTING.get(name, 0.0)

    def refresh(self, plan: Any) -> bool:
        earlier, value = self.value, plan.value(self._owner, self._constraint, self._name)
        self.value = self._resting if value is None else value
        return bool(self.value != earlier)


def measure_value(_reader: Any, _owner: TransformRef, rule: Rule, readout: Constraint) -> Measure:
    owner = ref_in(rule.frames["target"])
    source = source_of(owner, readout.readout_key)
    return _Value(owner, source.name if source else "", readout.readout_value)
