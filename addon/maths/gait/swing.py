"""A foot's way through the air, once the body's is known: over every edge, with a knee that turns smoothly."""

from itertools import takewhile
from math import inf

import numpy as np

from ..arrays import Floats, Points
from ..scalar import Vector, scaled
from .change import UP, heading_of, in_plan
from .clip import Clip
from .fairing import FIRM, Wishes, along, at_least, at_most, faired, near
from .feet import CLIMB, Foot, Placed
from .knees import knee_wishes

# What a miss weighs, as for the body: against going along with that, and against the clip's knee.
_SHIFT, _LEVEL, _KNEE = (1.0, 100.0, 150.0), (25.0, 60.0, 100.0), (2.0, 0.3, 170.0)
_STRAY, _STRAY_WEIGHT = 0.12, 150.0  # In legs: how far a foot is ahead of the clip's timing, or behind it.
_ARC_WEIGHT = 30.0  # Of the clearance that a foot could spare.
# In legs, how far a foot hangs back from a riser, or twice that if it drags; and the room that it leaves.
_DELAY, _ROOM, _DELAY_WEIGHT = 0.17, 0.02, 1e4


class Swing:
    def __init__(self, clip: Clip, foot: Foot, frames: range) -> None:
        """The first and the last two frames stay as they are, so that the swing joins on smoothly."""
        self._clip, self._foot, self._frames, self._free = clip, foot, frames, range(2, len(frames) - 2)
        self._legs, self._placed = [foot.leg(frame) for frame in frames], [foot.at(frame) for frame in frames]
        self._grazes = np.array([each.bears for each in self._placed])  # Where it seems to stand.
        self._size, self._floors = self._legs[0].length, [clip.floor(frame) for frame in frames]

    def under(self, hips: list[Vector]) -> list[Placed]:
        """Find the whole way. Then feel the ground along that, and find the heights again."""
        legs, placed, size, rate = self._legs, self._placed, self._size, self._clip.rate
        path: Points = np.array([(each.move.shift.real, each.move.shift.imag, each.level) for each in placed]) / size
        ankles = np.array(list(map(Placed.ankle, placed, legs, self._floors)))
        on_hips = path + (hips - ankles) / size
        carried = on_hips + np.array([np.subtract(leg.ankle, leg.hip) for leg in legs]) / size
        shapes = np.eye(len(legs))[:, self._free]
        knee = knee_wishes(legs, on_hips, size, rate, _KNEE, np.ones(len(legs)))
        way = heading_of((ankles[-2] - ankles[1]).tolist())
        stray = [at_least(path @ way - _STRAY, _STRAY_WEIGHT), at_most(path @ way + _STRAY, _STRAY_WEIGHT)]
        wishes = [(along(way), near(carried @ way, rate, _SHIFT) + stray), *knee]
        wishes += self._hanging_back(path, 1, way) + self._hanging_back(path, len(legs) - 2, scaled(way, -1.0))
        path = faired(path, shapes, [way, UP], wishes + self._heights(carried))
        for at, shift in zip(self._free, (path[self._free, :2] @ (size, size * 1j)).tolist(), strict=True):
            placed[at] = self._foot.in_air(self._frames[at], placed[at].move._replace(shift=shift))
        levels = faired(path, shapes, [UP], knee + self._heights(carried))[:, 2] * size
        return [
            each._replace(level=max(level, each.least)) for each, level in zip(placed, levels.tolist(), strict=True)
        ]

    def _hanging_back(self, path: Points, end: int, way: Vector) -> Wishes:
        """Keep the foot short of a riser next to a footfall, for as long as it takes to climb that."""
        edge, rise = self._foot.riser(self._frames[end], in_plan(way))
        bounds, placed = np.full(len(path), inf), self._placed
        frames = self._free if end == 1 else self._free[::-1]
        grazing = len(list(takewhile(self._grazes.__getitem__, frames)))
        for at in frames[: grazing + int(rise * self._clip.rate / (CLIMB * self._size))]:
            bound = (edge - (self._legs[at].sole @ way).max() - self._foot.room(self._frames[at])) / self._size - _ROOM
            if path[at] @ way < bound + _DELAY * (2 if grazing else 1):
                bounds[at], placed[at] = bound, placed[at]._replace(level=placed[end].level)
        return [(along(way), [at_most(bounds, _DELAY_WEIGHT)])] if rise else []

    def _heights(self, carried: Points) -> Wishes:
        levels: Floats = np.array([(each.level, each.least) for each in self._placed]).T / self._size
        bounds = [at_least(levels[0], _ARC_WEIGHT), at_least(levels[1], FIRM), at_most(levels[1], FIRM * self._grazes)]
        return [(along(UP), near(carried[:, 2], self._clip.rate, _LEVEL) + bounds)]
