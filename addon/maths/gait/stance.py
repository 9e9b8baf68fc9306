"""A foot while it is down: what keeps it from sliding, and how far it shifts to fit one tread."""

from cmath import phase
from math import atan2, inf, radians, tanh

import numpy as np

from ..scalar import ZERO, add, subtract, turn
from ..tolerances import IN_LINE, TINY
from .change import Move, heading_of, in_plan
from .clip import Clip
from .samples import Leg
from .terrain import Terrain

_HELD, _LET_GO = 0.45, 0.6  # In legs: how far from the clip's place a foot is held exactly, and at most.
_UNDER_HIP = 0.25  # In legs: a foot that is further out than this is in mid-stride.
_MOST_TWIST = radians(30)
_FURTHEST = 0.27  # In legs: how far a footfall shifts to fit a tread.
_FEELS = 24  # Along a footprint, in the search for a tread.
# Room at each end, in those, and how much it counts. A foot needs a little, and with more it clears an edge gently.
_ROOMS = {1: 1.0, 3: 0.3, 5: 0.3}
_ROCKING = 3.0  # How much worse than a gap it is to sink or rise while the foot rolls.
_SHIFT_COST = 0.12  # The gap under a sole that is as bad as shifting it by one length.


class Stance:
    def __init__(self, clip: Clip, index: int, frames: range) -> None:
        self._clip, self._index, self._frames = clip, index, frames

    def _leg(self, frame: int) -> Leg:
        return self._clip.at(frame).legs[self._index]

    def anchor(self) -> int | None:
        """Return the end, if any, at which the character stands on this foot. It must stay where the clip has it."""
        stance = self._frames
        for end, beyond in ((0, stance.start - 1), (-1, stance.stop - 1)):
            leg = self._leg(stance[end])
            if self._clip.is_standing(beyond) and abs(in_plan(leg.ankle) - in_plan(leg.hip)) < _UNDER_HIP * leg.length:
                return end
        return None

    def locked(self, tilt: complex, anchor: int | None) -> list[Move]:
        """Return the moves that keep the part that touches still. They are nothing on average, or at the anchor."""
        clip, stance, legs = self._clip, self._frames, list(map(self._leg, self._frames))
        twists = np.cumsum([0.0, *(self._slewed(frame) for frame in stance[:-1])])
        twists = np.clip((twists.mean() if anchor is None else twists[anchor]) - twists, -_MOST_TWIST, _MOST_TWIST)
        linears = [Move(0j, tilt, twist).linear for twist in twists.tolist()]
        shifts = [0j]
        for at, frame in enumerate(stance[:-1]):
            start, end = (
                add(legs[each].ankle, turn(linears[each], subtract(point, legs[each].ankle)))
                for each, point in enumerate(clip.touching(self._index, frame), at)
            )
            held = clip.carried(Move(shifts[-1]).shifted(start), frame, frame + 1)
            shifts.append(in_plan(held) - in_plan(end))
        zero = sum(shifts) / len(shifts) if anchor is None else shifts[anchor]
        return [
            Move(_yielding(shift - zero, leg.length), tilt, twist)
            for shift, twist, leg in zip(shifts, twists.tolist(), legs, strict=True)
        ]

    def _slewed(self, frame: int) -> float:
        """Return the angle by which the clip turns the foot on the ground, up to the next frame.

        The level axis that a foot rolls about keeps its direction. So that is measured, and a roll adds nothing.
        """
        before, after = self._leg(frame).sole, self._leg(frame + 1).sole
        if len(before) != len(after):
            return 0.0
        left, sizes, right = np.linalg.svd((after - after.mean(axis=0)).T @ (before - before.mean(axis=0)))
        if sizes[1] < IN_LINE * sizes[0]:  # Such as the joints of a foot with no skin.
            return 0.0
        left[:, 2] *= np.sign(np.linalg.det(left @ right))
        (a, b, _), (c, d, _), _ = (left @ right).tolist()
        origin, along = (self._clip.carried(point, frame, frame + 1) for point in (ZERO, (1.0, 0.0, 0.0)))
        return atan2(c - b, a + d) - phase(in_plan(along) - in_plan(origin))

    def fitted(self, terrain: Terrain) -> complex:
        """Return the least shift, along the way, that leaves little air under the footprint."""
        clip, stance, moves = self._clip, self._frames, self.locked(0j, None)
        middle = stance[len(stance) // 2]
        sample, way = clip.at(middle), in_plan(heading_of(clip.travel(middle)))
        center = self._leg(middle).middle + moves[len(stance) // 2].shift
        alongs = []
        for frame, move in zip(stance, moves, strict=True):
            here = in_plan(clip.carried((center.real, center.imag, 0.0), middle, frame))
            alongs.append(self._leg(frame).sole[:, :2] @ (way.real, way.imag) + ((move.shift - here) / way).real)
        back, front = min(map(np.min, alongs)), max(map(np.max, alongs))
        spacing, beyond = (front - back) / _FEELS + TINY, _FEELS + max(_ROOMS)
        places = center + way * (back + spacing * np.arange(-beyond, _FEELS + beyond + 1))
        heights = terrain.heights(middle, places, terrain.level(middle, center))
        if not np.isfinite(heights).all():
            return 0j
        # Most of a hill slopes, and most of a staircase is level.
        rises = np.diff(heights)
        heights -= np.sort(rises)[len(rises) // 2] * np.arange(len(heights))
        most = int(min(_FEELS, _FURTHEST * sample.size / spacing))
        shifts = np.arange(-most, most + 1)
        costs = _SHIFT_COST * spacing * np.abs(shifts)
        for room, weight in _ROOMS.items():
            under = heights[beyond + shifts[:, None] + np.arange(-room, _FEELS + room + 1)]
            costs += weight * (under.max(axis=1) - under.mean(axis=1))
        # A heel or a toe that rolls over an edge would sink, or be lifted.
        outlines = np.full((len(stance), _FEELS + 1), inf)
        for outline, along, leg in zip(outlines, alongs, map(self._leg, stance), strict=True):
            np.minimum.at(outline, np.rint((along - back) / spacing).astype(int), leg.sole[:, 2] - leg.low)
        under = heights[beyond + shifts[:, None] + np.arange(_FEELS + 1)]
        levels = (under - outlines[:, None]).max(axis=2)
        # Nor may it perch on the very tip of one.
        most_of_it = np.median(under, axis=1)
        costs += _ROCKING * (np.ptp(levels, axis=0) + np.maximum(levels.max(axis=0) - most_of_it, 0))
        return complex(way * spacing * shifts[costs.argmin()])


def _yielding(shift: complex, leg: float) -> complex:
    held, room = _HELD * leg, (_LET_GO - _HELD) * leg + TINY
    return shift if abs(shift) <= held else shift / abs(shift) * (held + room * tanh((abs(shift) - held) / room))
