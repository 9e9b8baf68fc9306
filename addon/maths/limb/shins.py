"""The skin of a leg's last segment, which may reach lower than its foot, and turns as the foot is lifted."""

from collections.abc import Sequence
from math import acos, dist
from typing import NamedTuple

import numpy as np

from ..arrays import Points, norm
from ..geometry.ground import Ground
from ..rotation.rotations import from_vector
from ..scalar import ZERO, Vector, add, cross, dot, multiply, scaled, subtract, unit
from ..tolerances import SAME_POSE, TINY

# As shares of the shin's length: how far from the ankle its skin counts, and how far above it. Higher up, a calf would
# catch on the stair behind.
_NEAR, _OVER = 0.5, 0.05
_STRAIGHT = 0.15  # In radians. A leg that is bent by less may yet bend either way.
_TRIES = 6


class Shin(NamedTuple):
    """In the world, before the leg is bent."""

    hip: Vector
    knee: Vector
    ankle: Vector
    offsets: Points  # Of the skin near the ankle, from there.
    in_foot: Vector = ZERO  # The ankle in the frame of a control that stands elsewhere, such as at the heel.

    def lift(self, hip: Vector, ankle: Vector, ground: Ground, ceiling: float, margin: float = 0.0) -> float:
        """Return how far the ankle must rise from this place, for the skin of the bent leg to clear the ground."""
        lift, length = 0.0, dist(self.knee, self.ankle)
        for _ in range(_TRIES):
            offsets = self._bent(hip, place := add(ankle, ground.up, lift))
            low = offsets[offsets @ ground.up < _OVER * length]
            if not len(low) or (depth := margin - float(ground.gaps(low + place, ceiling).min())) < SAME_POSE * length:
                break
            lift += depth
        return lift

    def _bent(self, hip: Vector, ankle: Vector) -> Points:
        """Return the offsets for a leg between these places. All above the knee counts as one thigh."""
        thigh, shin = dist(self.hip, self.knee), dist(self.knee, self.ankle)
        before, after = (unit(line, (0.0, 0.0, 1.0)) for line in (subtract(self.hip, self.ankle), subtract(hip, ankle)))
        swing = from_vector(scaled(unit(cross(before, after), before), _angle(dot(before, after))))
        own, wanted = (
            _angle((shin**2 + span**2 - thigh**2) / (2 * shin * span + TINY))
            for span in (dist(self.hip, self.ankle), dist(hip, ankle))
        )
        spare = unit(cross(before, (0.0, 1.0, 0.0)), (1.0, 0.0, 0.0))
        axis = unit(cross(before, subtract(self.knee, self.ankle)), spare)
        turns = [scaled(axis, wanted - own)]
        if (doubt := min(2 - 4 * own / _STRAIGHT, 1)) > 0:
            turns.append(scaled(axis, wanted - own - 2 * wanted * doubt))
        linears = (np.reshape(multiply(swing, from_vector(turn)), (3, 3)) for turn in turns)
        return np.concatenate([self.offsets @ linear.T for linear in linears])


def shin_of(joints: Sequence[Vector], skin: Points) -> Shin | None:
    """Take a leg's joints from the hip down. Return None if its last segment has no skin near the ankle."""
    if len(joints) < 3:
        return None
    offsets = skin - joints[-1]
    near = offsets[norm(offsets) < _NEAR * dist(*joints[-2:])]
    return Shin(joints[0], joints[-2], joints[-1], near) if len(near) else None


def peg_of(joints: Sequence[Vector], skin: Points) -> Points:
    """Return the shin's skin as the sole of a leg without a foot: point for point, but drawn in where it is far."""
    offsets = skin - joints[-1]
    shares = np.minimum(_NEAR * dist(*joints[-2:]) / (norm(offsets) + TINY), 1)
    sole: Points = offsets * shares[:, None] + joints[-1]
    return sole


def _angle(cosine: float) -> float:
    return acos(min(max(cosine, -1.0), 1.0))
