"""Composite: run another owner's constraints here, as one step."""

from dataclasses import replace
from math import dist

import numpy as np

from ..maths.arrays import Floats, Mask
from ..maths.rotation import euler
from ..maths.rotation import scalar as rotations
from ..maths.rotation.rotations import partial_turns, transposed
from ..maths.scalar import add, multiply, subtract
from ..maths.scalar import transposed as inverse
from ..maths.tolerances import SAME_POSE
from .core.common import TARGET
from .core.kernel import Kernel, Pose, Settings
from .core.kind import Kind
from .core.run import run_steps, stack_kernel
from .core.step import Poses, Step
from .core.turning import orientation_of, with_turn
from .rotation.base import RotationConstraint


class Composite(Kind):
    kind = "COMPOSITE"
    label = "Composite"
    description = "Run the target's constraints on this owner, as one step with one influence"
    icon = "LINKED"
    has_inner_stack = True
    reads_angles = ignores_space = True

    settings = {"target": TARGET}

    def solve(self, poses: Poses, step: Step) -> Poses:
        solved = run_steps(step.inner, poses)
        if (fades := step.influence < 1).any():
            return _blend(poses, solved, step).where(fades, solved)
        return solved

    def kernel(self, settings: Settings) -> Kernel | None:
        inner, influence = stack_kernel(settings.inner), settings.influence
        if inner is None or influence >= 1:
            return inner
        may_count_turns = _works_on_channels(settings)

        def kernel(pose: Pose) -> Pose | None:
            solved = inner(pose)
            return solved if solved is None or solved is pose else _blend_one(pose, solved, influence, may_count_turns)

        return kernel

    def room(self, poses: Poses, step: Step) -> Floats:
        rooms = super().room(poses, step)
        for inner in step.inner:
            if inner.active.any():
                rooms = np.where(inner.active, np.minimum(rooms, inner.kind.room(poses, inner)), rooms)
        return rooms


def _may_count_turns(step: Step) -> Mask:
    """Return the rows on which this step, or one inside it, works on the owner's Euler channels."""
    if isinstance(step.kind, RotationConstraint):
        return step.active & step.kind.may_count_turns(step)
    counts: Mask = step.active & np.any([_may_count_turns(inner) for inner in step.inner], axis=0)
    return counts


def _blend(before: Poses, after: Poses, step: Step) -> Poses:
    influence, orders = step.influence, before.euler_order
    if after.position is not before.position:
        moves = influence[:, None] * (after.position - before.position)
        before = replace(before, position=before.position + moves)
    if after.linear is before.linear:
        return before

    (start, start_spelt), (end, end_spelt) = orientation_of(before), orientation_of(after)
    counts = before.counts_turns & start_spelt & end_spelt & _may_count_turns(step)
    slerped = partial_turns(end @ transposed(start), influence) @ start
    angles = before.euler + influence[:, None] * (after.euler - before.euler)
    turns = np.where(counts[:, None, None], euler.from_euler(angles, orders), slerped)
    angles = np.where(counts[:, None], angles, euler.nearest_euler(slerped, orders, before.euler))
    # A limb among the inner steps changes scale and shear too.
    shape = transposed(start) @ before.linear
    shape += influence[:, None, None] * (transposed(end) @ after.linear - shape)
    turned = (after.linear != before.linear).any(axis=(1, 2)) | (after.euler != before.euler).any(axis=1)
    return with_turn(before, turned & (influence > 0), turns @ shape, angles)


def _works_on_channels(settings: Settings) -> bool:
    """Do what `_may_count_turns` does, for one owner."""
    if isinstance(settings.kind, RotationConstraint):
        return settings.kind.has_euler_angles and not any(settings.reference)
    return any(map(_works_on_channels, settings.inner))


def _blend_one(before: Pose, after: Pose, influence: float, may_count_turns: bool) -> Pose | None:
    if after.position is not before.position:
        before = before.moved(add(before.position, subtract(after.position, before.position), influence))
    if influence <= 0 or (after.linear == before.linear and after.euler == before.euler):
        return before
    start, end = (rotations.orientation(pose.linear, pose.mirrored) for pose in (before, after))
    if start is None or end is None:
        return None
    order = before.euler_order
    if (
        may_count_turns
        and before.counts_turns
        and dist(rotations.from_euler(before.euler, order), start) < SAME_POSE
        and dist(rotations.from_euler(after.euler, order), end) < SAME_POSE
    ):
        angles = add(before.euler, subtract(after.euler, before.euler), influence)
        rotation = rotations.from_euler(angles, order)
    elif turn := rotations.partial_turn(multiply(end, inverse(start)), influence):
        rotation = multiply(turn, start)
        angles = rotations.nearest_euler(rotation, order, before.euler)
    else:
        return None
    shapes = zip(rotations.relative(start, before.linear), rotations.relative(end, after.linear), strict=True)
    return before.turned(multiply(rotation, tuple([old + influence * (new - old) for old, new in shapes])), angles)
