"""The published base of other add-ons' rotation kinds."""

from abc import abstractmethod
from math import inf, isfinite
from typing import cast

import numpy as np

from ...maths.arrays import Floats, Points
from ...maths.scalar import ZERO, Vector, add, unit
from ...maths.shapes.placement import AXES
from ...maths.tolerances import NUDGE
from ..core.run import BAD_RESULT
from ..core.step import UnsolvableError
from ..rotation.kind import RotationKind
from ..rotation.rule import AngleRule, Edge
from .kind import ArrayKind
from .step import ArrayStep, only_row


class _OnArrays(AngleRule):
    def edges(self, angles: Vector, counts: bool, within: float) -> list[Edge]:
        """Return the one limit that the distance describes, sounding its depth as far as the band."""
        if not isfinite(room := self.room(angles, counts)):
            return []

        def room_at(way: Vector, length: float) -> float:
            return self.room(add(angles, way, length), counts)

        x, y, z = (room_at(axis, -NUDGE) - room_at(axis, NUDGE) for axis in AXES)
        normal = unit((x, y, z), ZERO)
        # In a shallow region the probe passes the middle, and loses as much room as it has overshot.
        return [(room, max((self.band + room_at(normal, room - self.band)) / 2, 0.0), normal)]

    def held(self, angles: Vector, counts: bool, band: float) -> Vector:
        held = self._constrained(angles, counts)
        for room, depth, normal in self.edges(angles, counts, band) if band else ():
            if room < (width := min(band, depth)):
                held = self._constrained(add(held, normal, max(room, 0.0) - self.ease(room, width)), counts)
        return held

    def room(self, angles: Vector, counts: bool) -> float:
        kind = cast(RotationConstraint, self.step.kind)
        return float(only_row(kind.distance_to_limit(np.array([angles]), self._step(counts))))

    def _constrained(self, angles: Vector, counts: bool) -> Vector:
        kind = cast(RotationConstraint, self.step.kind)
        held: Vector = only_row(kind.constrain(np.array([angles]), self._step(counts)), 3)
        if not isfinite(sum(held)):
            raise UnsolvableError(*BAD_RESULT)
        return held

    def _step(self, counts: bool) -> ArrayStep:
        step = ArrayStep(self.step)
        vars(step)["counts_turns"] = np.array([counts])
        return step


class RotationConstraint(ArrayKind, RotationKind):
    """Write `constrain`, and `distance_to_limit` if there is a limit. Influence, soft limits and drag follow.

    Both get (N, 3) Euler angles from `reference`, as X, Y, Z. Where `step.counts_turns` they are the owner's own
    channels; elsewhere each spelling of the pose is tried. So both run several times, and must not write into `angles`.
    """

    rule = _OnArrays

    @abstractmethod
    def constrain(self, angles: Points, step: ArrayStep) -> Points:
        """Return the allowed angles nearest to these."""

    def distance_to_limit(self, angles: Points, step: ArrayStep) -> Floats:
        """Return the angle left before the limit, as (N,): negative past it, inf where there is none."""
        return np.full(len(angles), inf)

    def has_limit(self) -> bool:
        return type(self).distance_to_limit is not RotationConstraint.distance_to_limit
