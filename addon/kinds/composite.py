"""Composite: run another owner's constraints here, as one step."""

from math import inf

from ..maths.rotation.rotations import from_euler, nearest_euler, partial_turn, relative, spells
from ..maths.scalar import add, multiply, subtract, transposed
from .core.common import TARGET
from .core.kind import Kind
from .core.run import prepare_stack
from .core.step import Pose, Solve, Step
from .rotation.kind import RotationKind


class Composite(Kind):
    kind = "COMPOSITE"
    label = "Composite"
    description = "Run the target's constraints on this owner, as one step with one influence"
    icon = "LINKED"
    has_inner_stack = True
    reads_angles = ignores_space = True

    settings = {"target": TARGET}

    def prepare(self, step: Step) -> Solve:
        inner, influence, works_on_channels = prepare_stack(step.inner), step.influence, _works_on_channels(step)
        return inner if influence >= 1 else lambda pose: _blend(pose, inner(pose), influence, works_on_channels)

    def room_left(self, pose: Pose, step: Step) -> float:
        return min((inner.kind.room_left(pose, inner) for inner in step.inner if inner.acts), default=inf)


def _works_on_channels(step: Step) -> bool:
    """Tell whether this step, or one inside it, acts on the owner's Euler channels, so that whole turns count."""
    if isinstance(step.kind, RotationKind):
        return step.kind.has_euler_angles and not any(step.reference)
    return any(map(_works_on_channels, step.inner))


def _blend(before: Pose, after: Pose, influence: float, works_on_channels: bool) -> Pose:
    if after.position is not before.position:
        before = before.moved(add(before.position, subtract(after.position, before.position), influence))
    if influence <= 0 or (after.linear == before.linear and after.euler == before.euler):
        return before
    start, end, order = before.orientation(), after.orientation(), before.euler_order
    counts_turns = works_on_channels and before.counts_turns
    if counts_turns and spells(before.euler, order, start) and spells(after.euler, order, end):
        angles = add(before.euler, subtract(after.euler, before.euler), influence)
        rotation = from_euler(angles, order)
    else:
        rotation = multiply(partial_turn(multiply(end, transposed(start)), influence), start)
        angles = nearest_euler(rotation, order, before.euler)
    # A piece among the inner steps changes scale and shear too.
    shapes = zip(relative(start, before.linear), relative(end, after.linear), strict=True)
    return before.turned(multiply(rotation, tuple([old + influence * (new - old) for old, new in shapes])), angles)
