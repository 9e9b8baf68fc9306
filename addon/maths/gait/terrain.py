"""Which of several surfaces a character is on: the one that it has walked up to."""

from collections.abc import Callable
from functools import lru_cache
from math import ceil, inf, isclose
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats
from ..geometry.ground import Ground
from ..scalar import Affine
from ..tolerances import NOTICEABLE, TINY
from .change import in_plan
from .clip import Clip
from .samples import Sample

STEP = 1 / 3  # In legs: the most that the ground may rise at once.
_PACE = 0.25  # In legs: how often the ground is felt along the way.
_MOST_PACES = 32


class _Mark(NamedTuple):
    place: complex
    level: float
    root: float  # The height of the character's origin. Where that is moved up a storey, so is the level.


class Terrain:
    def __init__(self, clip: Clip, ground_at: Callable[[Affine], Ground], start: int) -> None:
        """At the frame `start`, the character's level is that of its feet."""
        self._clip, self._ground_at, self._first = clip, lru_cache(maxsize=256)(ground_at), start // clip.span
        self._marks: dict[int, _Mark] = {}  # One for each of the clip's spans.

    def ground(self, frame: int) -> Ground:
        return self._ground_at(self._clip.at(frame).ground)

    def level(self, frame: int, place: complex) -> float:
        """Return the ground's height at a place near the character. Past its edge, that is the last that it had."""
        return self._walked(self._mark(frame // self._clip.span), self._clip.at(frame), place)

    def heights(self, frame: int, places: NDArray[np.complexfloating], level: float) -> Floats:
        """Return the ground's height at many places, for a foot near this level; -inf where there is none."""
        points = np.stack([places.real, places.imag, np.zeros(len(places))], axis=1)
        return -self.ground(frame).gaps(points, level + STEP * self._clip.at(frame).size)

    def _mark(self, index: int) -> _Mark:
        """Go back only as far as the last place that has a single surface."""
        pending = []
        while index not in self._marks:
            (sample,) = self._clip.read([index * self._clip.span])
            place = in_plan(sample.middle)
            top, bottom = (self._height(sample, place, ceiling) for ceiling in (inf, -inf))
            if top > -inf and isclose(top, bottom, abs_tol=NOTICEABLE * sample.size):
                self._marks[index] = _Mark(place, top, sample.roots[0])
            elif index <= self._first:
                own = _Mark(place, min(leg.low for leg in sample.legs), sample.roots[0])
                self._marks[index] = own._replace(level=self._walked(own, sample, place))
            else:
                pending.append((place, sample))
                index -= 1
        for place, sample in reversed(pending):
            self._marks[index + 1] = _Mark(place, self._walked(self._marks[index], sample, place), sample.roots[0])
            index += 1
        return self._marks[index]

    def _walked(self, mark: _Mark, sample: Sample, place: complex) -> float:
        level, way, rise = mark.level, place - mark.place, sample.roots[0] - mark.root
        paces = ceil(min(abs(way) / (_PACE * sample.size + TINY), _MOST_PACES)) or 1
        for pace in range(1, paces + 1):
            level += rise / paces
            height = self._height(sample, mark.place + way * pace / paces, level + STEP * sample.size)
            level = height if height > -inf else level
        return level

    def _height(self, sample: Sample, place: complex, ceiling: float) -> float:
        return -self._ground_at(sample.ground).probe((place.real, place.imag, 0.0), ceiling)[0]
