"""Measure how a knob resizes what it hangs from. Its pose follows from that, so this goes by its channels alone."""

from math import hypot
from typing import Any

from ...data.stacks import TransformRef, find_stack
from ...kinds.core.run import run_steps
from ...kinds.core.step import Pose, Step, UnsolvableError
from ...kinds.core.stored import Constraint
from ...maths.arrays import as_affine
from ...maths.scalar import IDENTITY, Affine, compose, origin_of, transform
from ...maths.tolerances import IN_LINE
from ..model.measure import Measure, Solved
from ..model.rules import Rule, plain
from ..model.vertices import Value


class _Resizing(Measure):
    """Its value is the frame of the fixed corner in the owner's own, and the scale along that frame's axes."""

    def __init__(self, knob: TransformRef, track: TransformRef, limits: list[Rule], *, is_undone: bool) -> None:
        self._knob, self._track, self._limits, self._is_undone = knob, track, limits, is_undone
        self.needs = [Value(knob.object, knob.owner.path_from_id("location"))]
        self.watched = {knob.object, track.object}

    def refresh(self, plan: Solved) -> bool:
        before, depsgraph = self.value, plan.depsgraph
        rest, channels = _hanging(self._knob, depsgraph)
        steps = [_step(rule, depsgraph) for rule in self._limits]
        moved = run_steps(steps, Pose(origin_of(channels))).position
        sides = zip(transform(rest, moved), corner := origin_of(rest), strict=True)
        scale = tuple(now / side if abs(side) > IN_LINE * hypot(*corner) else 1.0 for now, side in sides)
        if self._is_undone:
            self.value = IDENTITY, tuple(1 / (factor or 1) for factor in scale)
        else:
            self.value = compose(*_hanging(self._track, depsgraph)), scale
        return bool(self.value != before)


def measure_resizing(reader: Any, owner: TransformRef, _rule: Rule, constraint: Constraint) -> Measure:
    knob = reader.target_of(constraint)
    track = knob.owner.parent
    if not (track and track.parent and owner.owner in (track, track.parent)):
        message = f"{knob} no longer hangs from it by its track. Parent them again, or remove this constraint."
        raise UnsolvableError("WRONG_TARGET", message)
    rules = reader.read_stack(knob)[1] if find_stack(knob) else []
    limits = [rule for rule in rules if not (rule.frames or rule.measures)]
    return _Resizing(knob, TransformRef.of(track), limits, is_undone=owner.owner == track)


def _hanging(ref: TransformRef, depsgraph: Any) -> tuple[Affine, Affine]:
    """Return the frame of the channels in that of the parent, and the channels."""
    evaluated = ref.within(ref.object.evaluated_get(depsgraph))
    if ref.bone:
        frame = evaluated.bone.parent.matrix_local.inverted() @ evaluated.bone.matrix_local
    else:
        frame = evaluated.matrix_parent_inverse
    return as_affine(frame), as_affine(evaluated.matrix_basis)


def _step(rule: Rule, depsgraph: Any) -> Step:
    values = {
        name: plain(holder.evaluated_get(depsgraph).path_resolve(path)) if holder else value
        for name, (holder, path, value) in rule.cells.items()
    }
    is_on = values["enabled"] and values["stack.enabled"] and rule.menus["when"] != "DRAG"
    return Step(rule.kind, rule.menus, values, values["influence"] * values["stack.influence"], is_on=is_on)
