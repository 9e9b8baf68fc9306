"""Carry a clip's laps over the ground, straight on or along a path.

A level place is a complex number, x + iy, so that turning is multiplying.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .arrays import Floats, Matrices, Points
from .tolerances import TINY

Level = NDArray[np.complex128]


class Moves(NamedTuple):
    """Upright motions, one to a row: a turn about Z through the origin, then a shift and a rise."""

    turns: Floats
    shifts: Level
    rises: Floats

    @classmethod
    def steady(cls, rates: Floats) -> "Moves":
        """Return where these rates lead in one unit of time. A row has the speeds along X, Y and Z, and the turn's."""
        turns = rates[..., 3]
        return cls(turns, level(rates) * _chord(turns), rates[..., 2])

    def one_after_another(self) -> "Moves":
        """Return where each row leads, if it starts where the one before has ended."""
        turns = np.cumsum(self.turns)
        return Moves(turns, np.cumsum(self.shifts * np.exp(1j * (turns - self.turns))), np.cumsum(self.rises))

    def without(self, own: "Moves") -> "Moves":
        """Return what must carry something that makes the moves `own` by itself, for it to make these."""
        turns = self.turns - own.turns
        return Moves(turns, self.shifts - own.shifts * np.exp(1j * turns), self.rises - own.rises)


def level(points: Floats) -> Any:
    return points[..., 0] + 1j * points[..., 1]


def _chord(turns: Any) -> Any:
    """Return the chord of an arc of length 1 that sets out along X."""
    return np.exp(0.5j * turns) * np.sinc(turns / (2 * np.pi))


def own_rates(first: Matrices, last: Matrices, leg: float) -> Floats:
    """Return the rates that take a skeleton from its first pose to its last. What a loop may be off by counts as 0.

    Medians leave out the bones that stay behind, such as a root, and limbs that end in another pose.
    """
    changes = last[:, :3, :3] @ np.linalg.pinv(first[:, :3, :3])
    turn = np.median(np.arctan2(changes[:, 1, 0] - changes[:, 0, 1], changes[:, 0, 0] + changes[:, 1, 1]))
    turn *= abs(turn) > np.radians(5)
    shifts = level(last[:, :, 3]) - level(first[:, :, 3]) * np.exp(1j * turn)
    way = (np.median(shifts.real) + 1j * np.median(shifts.imag)) / _chord(turn)
    rise = np.median(last[:, 2, 3] - first[:, 2, 3])
    is_moving = abs(way) > leg / 5 or bool(turn)
    return np.array([way.real, way.imag, rise * (abs(rise) > leg / 10), turn]) * is_moving


class Route:
    """A polyline, measured as it looks from above. An open one goes straight on past its ends."""

    def __init__(self, points: Points, *, is_closed: bool) -> None:
        lengths = np.abs(np.diff(level(points)))
        self._points, self._along = points[np.append(True, lengths > 0)], np.append(0, np.cumsum(lengths[lengths > 0]))
        self.length, self.is_closed = float(self._along[-1]), is_closed

    def carrying(self, distances: Floats, start: Floats, heading: complex, reach: float) -> Moves:
        """Return what takes a character at `start` so far along. It turns over `reach` on each side of a corner."""
        places, rises = self._at(distances)
        turns = np.unwrap(np.angle((self._at(distances + reach)[0] - self._at(distances - reach)[0]) / heading))
        return Moves(turns, places - level(start) * np.exp(1j * turns), rises - start[2])

    def _at(self, distances: Floats) -> tuple[Level, Floats]:
        distances = distances % self.length if self.is_closed else distances
        places, past = level(self._points), distances - np.clip(distances, 0, self.length)
        ends = np.where(past < 0, places[1] - places[0], places[-1] - places[-2])
        places = np.interp(distances, self._along, places) + past * ends / (np.abs(ends) + TINY)
        return places, np.interp(distances, self._along, self._points[:, 2])
