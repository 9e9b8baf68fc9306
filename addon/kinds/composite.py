"""Composite: run another owner's constraints here, as one step."""

from dataclasses import replace

import numpy as np

from ..maths.arrays import Floats, Mask
from ..maths.rotation import euler
from ..maths.rotation.rotations import partial_turns, transposed
from .core.common import TARGET
from .core.kind import Kind
from .core.run import run_steps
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
    rotations = np.where(counts[:, None, None], euler.from_euler(angles, orders), slerped)
    angles = np.where(counts[:, None], angles, euler.nearest_euler(slerped, orders, before.euler))
    # A limb among the inner steps changes scale and shear too.
    shape = transposed(start) @ before.linear
    shape += influence[:, None, None] * (transposed(end) @ after.linear - shape)
    turned = (after.linear != before.linear).any(axis=(1, 2)) | (after.euler != before.euler).any(axis=1)
    return with_turn(before, turned & (influence > 0), rotations @ shape, angles)
