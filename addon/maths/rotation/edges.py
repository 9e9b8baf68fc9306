"""The limits round a set of three angles, in the form that soft limits need."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import IDENTITY_3, Floats, Mask, Points, unit
from ..tolerances import NUDGE, SAME_ANGLE
from .euler import wrap


class Edges(NamedTuple):
    """K limits for each of N rows, at right angles to each other so that each eases on its own."""

    rooms: Floats  # (N, K): negative past the limit, inf where there is none.
    normals: Floats  # (N, K, 3): the unit direction in which the room grows.
    depths: Floats  # (N, K): the most room that this direction leads to. No band is deeper.

    @property
    def least_room(self) -> Floats:
        """The room before the nearest limit, as (N,)."""
        least: Floats = self.rooms.min(axis=1)
        return least


def facing_range(angles: Points, low: Points, high: Points, counts_turns: Mask) -> Points:
    """Return the angles, taken round the circle to the side of their range where whole turns do not count."""
    middle = (low + high) / 2
    return np.where(counts_turns[:, None], angles, middle + wrap(angles - middle))


def clamp(angles: Points, low: Points, high: Points, counts_turns: Mask) -> Points:
    """Return the angles moved to the nearer bound of their range, if they are outside it."""
    facing = facing_range(angles, low, high, counts_turns)
    return angles + (np.clip(facing, low, high) - facing)


def range_edges(angles: Points, low: Points, high: Points, counts_turns: Mask) -> Edges:
    """Return the nearer end of each angle's range."""
    offsets = facing_range(angles, low, high, counts_turns) - (low + high) / 2
    depths = (high - low) / 2
    rooms = depths - np.abs(offsets)
    whole_circle = (depths >= np.pi - SAME_ANGLE) & ~counts_turns[:, None]
    # An axis that is held still is no stop for a hinge's motion about another.
    held = (depths == 0) & (rooms >= -SAME_ANGLE)
    normals = np.where(offsets > 0, -1.0, 1.0)[:, :, None] * IDENTITY_3
    return Edges(np.where(whole_circle | held, np.inf, rooms), normals, depths)


def probe_edges(room_at: Callable[[Points], Floats], angles: Points, bands: Floats) -> Edges:
    """Return the one limit that a signed distance describes, sounding its depth as far as `bands`."""
    rooms = room_at(angles)
    with np.errstate(invalid="ignore"):  # Endless room has no slope.
        slopes = [room_at(angles + nudge) - room_at(angles - nudge) for nudge in NUDGE * IDENTITY_3]
        normals = unit(np.stack(slopes, axis=1), np.zeros(3))
    # In a shallow region the probe passes the middle, and loses as much room as it has overshot.
    depths = (bands + room_at(angles + normals * np.where(np.isfinite(rooms), bands - rooms, 0)[:, None])) / 2
    return Edges(rooms[:, None], normals[:, None], np.maximum(depths, 0)[:, None])
