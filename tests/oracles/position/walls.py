"""Walls: the limits of a region as each of N points meets them. Soft limits ease each wall apart."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from tether.addon.maths.arrays import IDENTITY_3, Floats, Mask, Points

Slide = Callable[[Points, Floats], Points]


class Wall(NamedTuple):
    """One limit of a region, seen from N points."""

    room: Floats  # Negative past the limit, and inf where there is none.
    depth: Floats  # The room in the middle of the region, which no band may pass.
    normal: Points  # The direction in which the room shrinks.
    slide: Slide  # Moves legal points so that they gain this much room, and keep the room of the other walls.

    def only(self, rows: Mask) -> "Wall":
        """Return this wall with no limit on the other rows."""
        return self._replace(room=np.where(rows, self.room, np.inf))


def straight_wall(room: Floats, depth: Floats, normal: Points, outwards: Points | None = None) -> Wall:
    """Return a wall that points slide from in a straight line: against `outwards`, or else against the normal."""
    direction = normal if outwards is None else outwards
    return Wall(room, depth, normal, lambda points, gain: points - direction * gain[:, None])


def gradient(field: Callable[[Points], Floats], points: Points, reach: Floats) -> Points:
    """Return the slope of a field by central differences over `reach`, and 0 where it has none."""
    steps = IDENTITY_3[:, None] * reach[:, None]
    with np.errstate(invalid="ignore", divide="ignore"):
        slopes = np.stack([(field(points + step) - field(points - step)) / (2 * reach) for step in steps], axis=1)
    return np.where(np.isfinite(slopes), slopes, 0)
