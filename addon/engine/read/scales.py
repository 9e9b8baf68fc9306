"""Measure the scale channels of a rule's target, which its matrix does not tell from its parents' scale."""

from ...data.stacks import TransformRef
from ...kinds.core.stored import Constraint
from ..model.measure import Measure, Solved
from ..model.rules import Rule
from ..model.vertices import ref_in
from .conditions import SceneReader


class _OwnScale(Measure):
    """Its value is three factors, or None without a target."""

    def __init__(self, target: TransformRef | None) -> None:
        self._targets = [target] if target else []
        self.needs = list(self._targets)

    def refresh(self, plan: Solved) -> bool:
        before = self.value
        for target in self._targets:
            self.value = target.within(target.object.evaluated_get(plan.depsgraph)).scale[:]
        return bool(self.value != before)


def measure_target_scale(_reader: SceneReader, _owner: TransformRef, rule: Rule, _constraint: Constraint) -> Measure:
    return _OwnScale(ref_in(rule.frames["target"]) if "target" in rule.frames else None)
