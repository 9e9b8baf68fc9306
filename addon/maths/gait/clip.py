"""What a clip does with no ground: where its floor is, and when each foot is down."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from math import dist
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Mask, Points
from ..scalar import Vector, change_between, scaled, subtract, transform
from ..tolerances import NOTICEABLE, TINY
from .contact import LOW, SLOWEST, is_down, touch, turns_round
from .samples import Sample

remembered = lru_cache(maxsize=1024)  # Each call of this makes a cache of its own.
_SPAN = 0.5  # In seconds. So many frames are read and judged at once.
_LONGEST_STANCE = 2.5  # In seconds. A foot that is down for longer is taken to stand.
_LONGEST_SKID = 0.1  # In seconds: so much skidding before and after a stance is part of it.
_BRIEF = 0.25  # In seconds. A foot that is down for longer has taken a step.
_STEADY = 0.9  # Of its speed on one frame, so much is no mere surge.
_SKIDS, _HOLDS = 1, 2
# Shares of the frames, by the height of their lowest foot. The floor lies between the first two, since toes may dig
# in, and a run is mostly in the air. The last two tell how level that foot stays.
_SHARES = (0.05, 0.3, 0.02, 0.6)


class _Floor(NamedTuple):
    """Near some frame, the floor is at `weights @ roots + offset`."""

    weights: Floats
    offset: float
    rests: Floats  # How far above it each foot stands.
    has_steps: bool


class _Span(NamedTuple):
    floors: list[float]
    contacts: list[list[int]]  # These have an entry for each foot, and run from each frame to the next.
    starts: list[Points]
    ends: list[Points]
    is_standing: Mask


class Clip:
    """It reads only the frames that it needs, and no answer depends on what was asked before."""

    def __init__(self, read: Callable[[Sequence[int]], list[Sample]], rate: float) -> None:
        self.read, self.rate, self.span = read, rate, max(round(_SPAN * rate), 1)
        self._samples = lru_cache(maxsize=64)(lambda index: read(range(index * self.span, (index + 1) * self.span)))
        self._floor, self._span = remembered(self._find_floor), remembered(self._judge)
        self.stance, self._down = remembered(self._stance), remembered(self._find_down)

    def frames(self, seconds: float) -> int:
        return max(round(seconds * self.rate), 1)

    def at(self, frame: int) -> Sample:
        return self._samples(frame // self.span)[frame % self.span]

    def floor(self, frame: int) -> float:
        return self._span(frame // self.span).floors[frame % self.span]

    def has_steps(self, frame: int) -> bool:
        """Tell whether any foot lifts within about a second of this frame."""
        return any(self._floor(frame // self.span + later).has_steps for later in (0, 1))

    def is_down(self, foot: int, frame: int) -> bool:
        """Tell whether a foot is down from this frame to the next."""
        if self._judged(foot, frame) != _SKIDS:
            return self._judged(foot, frame) == _HOLDS
        near = range(1, self.frames(_LONGEST_SKID) + 1)
        for way in (-1, 1):
            around = (self._judged(foot, frame + way * step) for step in near)
            if next((each for each in around if each != _SKIDS), None) == _HOLDS:
                return True
        return False

    def _judged(self, foot: int, frame: int) -> int:
        return self._span(frame // self.span).contacts[foot][frame % self.span]

    def is_standing(self, frame: int) -> bool:
        return bool(self._span(frame // self.span).is_standing[frame % self.span])

    def touching(self, foot: int, frame: int) -> tuple[Vector, Vector]:
        """Return where the part that touches is, and where that skin is a frame later."""
        span, index = self._span(frame // self.span), frame % self.span
        return span.starts[foot][index].tolist(), span.ends[foot][index].tolist()

    def carried(self, point: Vector, start: int, end: int) -> Vector:
        """Return where the ground takes a point between two frames."""
        before, after = self.at(start).ground, self.at(end).ground
        return point if before == after else transform(change_between(before, after), point)

    def travel(self, frame: int) -> Vector:
        """Return how far the body goes over the ground in a frame. Over a whole second, its sway adds up to nothing."""
        start, end = frame - self.span, frame + self.span
        return scaled(subtract(self.at(end).middle, self.carried(self.at(start).middle, start, end)), 1 / (end - start))

    def _stance(self, foot: int, frame: int) -> range | None:
        """Return the frames for which a foot is down round this one. A brief touch next to a longer one is a scrape."""
        if (own := self._down(foot, frame)) is None or len(own) > (brief := self.frames(_BRIEF)):
            return own

        def longest(gap: int) -> range:
            others = (self._down(foot, each) for each in range(own.start - gap, own.stop + gap))
            return max(filter(None, others), key=len)

        # The steps of a mouse are all brief and close together, so further off it takes one that is much longer.
        return own if longest(self.frames(_LONGEST_SKID)) == own and len(longest(brief)) < 2 * len(own) else None

    def _find_down(self, foot: int, frame: int) -> range | None:
        first = last = frame
        most = self.frames(_LONGEST_STANCE)
        while last - first <= most and self.is_down(foot, first - 1):
            first -= 1
        while last - first <= most and self.is_down(foot, last):
            last += 1
        return range(first, last + 1) if 0 < last - first <= most else None

    def _find_floor(self, index: int) -> _Floor:
        """A root may climb a hill, or bob with the clip. The floor goes with whatever the lowest foot keeps to."""
        samples = self._samples(index - 1) + self._samples(index)
        lows, size = np.array([[leg.low for leg in each.legs] for each in samples]), samples[0].size
        roots = np.array([each.roots for each in samples])
        lowest, _, bottom, top = _at_shares(lows.min(axis=1)[:, None] - roots, _SHARES)
        spreads = top - bottom + NOTICEABLE * size + TINY
        weights = (spreads.min() / spreads) ** 6
        weights /= weights.sum()
        # A root that is nearly level with where any foot stands was meant to be on the floor.
        stands = _at_shares(lows[:, :, None] - roots[:, None], _SHARES[:2])
        is_on_floor = np.abs(np.clip(0, *stands)).min(axis=0) < LOW * size
        offset = float(weights @ np.where(is_on_floor, 0, lowest))
        heights = lows - (roots @ weights + offset)[:, None]
        rests = np.clip(_at_shares(heights, _SHARES[:1])[0], 0, 2 * LOW * size)
        return _Floor(weights, offset, rests, bool(np.ptp(heights, axis=0).max() > LOW * size / 2))

    def _judge(self, index: int) -> _Span:
        span, first = self.span, index * self.span
        frames = range(first, first + span + 1)
        samples, near = [self.at(frame) for frame in frames], (self._floor(index), self._floor(index + 1))
        roots, later = np.array([each.roots for each in samples]), np.arange(span + 1) / span
        before, after = (roots @ each.weights + each.offset for each in near)
        floors, size = before + later * (after - before), samples[0].size
        travels = np.array([self.travel(frame) for frame in frames[:-1]])
        found = _Span(floors.tolist(), [], [], [], np.hypot(*travels.T[:2]) * self.rate <= SLOWEST * size)
        # Just after it sets out, and before it stops, the body is up to twice as fast as that mean.
        steps = [
            dist(self.carried(self.at(at).middle, at, at + 1)[:2], self.at(at + 1).middle[:2]) for at in frames[:-1]
        ]
        haste = np.clip(_STEADY * np.array(steps) / (np.hypot(*travels.T[:2]) + TINY), 1, 2)
        travels *= np.where(found.is_standing, 1, haste)[:, None]
        for foot, rest in enumerate(np.minimum(near[0].rests, near[1].rests)):
            lows, starts, ends = touch(soles := [each.legs[foot].sole for each in samples])
            still = [self.carried(start, at, at + 1) for at, start in enumerate(starts.tolist(), first)]
            may_hold = ~turns_round(soles) & self.has_steps(first)
            judge = partial(is_down, lows - floors - rest, ends - still, travels, size, self.rate)
            found.contacts.append((np.where(judge(), _HOLDS, _SKIDS * judge(may_skid=True)) * may_hold).tolist())
            found.starts.append(starts)
            found.ends.append(ends)
        return found


def _at_shares(values: Floats, shares: Sequence[float]) -> Floats:
    """Return quantiles of each column."""
    return np.sort(values, axis=0)[[int(share * len(values)) for share in shares]]
