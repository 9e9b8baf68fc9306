"""What the rotation limits above a snap would allow."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from ...maths.arrays import Indices, Linears, Mask, norm
from ...maths.rotation import euler
from ...maths.tolerances import SAME_VALUE
from ..core.kind import Kind
from ..core.old_step import Poses, Step
from ..core.turning import orientation_of
from .base import RotationConstraint


def is_limit(kind: Kind) -> bool:
    return isinstance(kind, RotationConstraint) and kind.is_limit


class LimitsAbove:
    """The limits that act above a snap, as hard stops, on the rows that stay within them."""

    def __init__(self, step: Step, poses: Poses) -> None:
        self._limits = list(_limits(step.above, step.active & step.stay_within_limits))
        self._poses, self._counts = poses, poses.counts_turns
        if self._limits:
            rotations, spelt = orientation_of(poses)
            self._counts = poses.counts_turns & spelt
            # A limit that has just held an angle past half a turn counted its turns, and must again for the stops.
            if len(wound := np.flatnonzero(spelt & ~self._counts & (np.abs(poses.euler) > np.pi).any(axis=1))):
                self._counts[wound] = True
                self._counts[wound] = self.allow(wound, rotations[wound])

    def __bool__(self) -> bool:
        return bool(self._limits)

    def allow(self, rows: Indices, rotations: Linears) -> Mask:
        """Tell whether each rotation is legal for the owner in its row."""
        poses, allowed = self._posed(rows, rotations), np.ones(len(rows), dtype=bool)
        for kind, step, acts in self._limits:
            changes = kind.held(poses, step.take(rows)).linear - rotations
            allowed &= ~acts[rows] | (norm(changes.reshape(-1, 9)) <= SAME_VALUE)
        return allowed

    def hold(self, rows: Indices, rotations: Linears) -> Poses:
        """Return the poses that the limits make of rotations."""
        poses = self._posed(rows, rotations)
        for kind, step, acts in self._limits:
            poses = kind.held(poses, step.take(rows)).where(acts[rows], poses)
        return poses

    def _posed(self, rows: Indices, rotations: Linears) -> Poses:
        poses, counts = self._poses.take(rows), self._counts[rows]
        angles = euler.nearest_euler(rotations, poses.euler_order, poses.euler) if counts.any() else poses.euler
        return replace(poses, linear=rotations, mirrored=np.ones_like(angles), euler=angles, counts_turns=counts)


def _limits(steps: Iterable[Step], rows: Mask) -> Iterator[tuple[RotationConstraint, Step, Mask]]:
    """Yield the limits, those inside composites too, with the rows among `rows` that each acts on."""
    for step in steps:
        acts = rows & step.solvable() & (step.influence > 0)
        if acts.any():
            if isinstance(step.kind, RotationConstraint) and step.kind.is_limit:
                yield step.kind, step, acts
            yield from _limits(step.inner, acts)
