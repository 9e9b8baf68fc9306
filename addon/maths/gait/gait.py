"""The whole walk: the body follows its feet smoothly, and drops as far as every leg needs."""

from cmath import sqrt as complex_root
from collections.abc import Callable, Sequence
from math import cos, dist, floor, hypot, pi, sqrt
from operator import itemgetter, mul
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..arrays import Floats
from ..geometry.ground import Ground
from ..scalar import Affine, Vector, add, compose, subtract, transform
from ..springs import fade
from ..tolerances import NOISE, TINY
from .change import Change, Move, in_plan, tilt_to
from .clip import Clip, remembered
from .feet import Foot, Style
from .samples import Leg, Sample
from .terrain import STEP, Terrain

_GLIDE, _DIP = 0.4, 0.17  # In seconds, each way: over these the body takes up a rise, and a drop for a leg.
_DEEPEST, _SETTLED = 1 / 3, 0.8  # In legs, how far the body drops below a level that a foot keeps for so many seconds.
_LEDGE = 0.5  # In legs: the most that the other feet take the body below the highest, before any drop.
# How fast the hips' vertical speed may change: in legs a second squared, or as a share of the clip's own.
_JOLT, _OWN_JOLT = 18.0, 0.97
_EASE, _EASINGS = 0.25, 50  # Over how many seconds each way that is seen to, and in at most how many rounds.
_FOLDING, _FOLDED = 0.85, 0.6  # A leg in the air may fold to this share of its span in the clip, or of so many legs.
_STRAIGHT = 0.995  # Of a leg's length.
# The share of the clip's slack that a leg gives up before the body drops, and at most. All would snap the knee.
_UNBENDING, _MOST_UNBENDING = 0.6, 0.85
# A nearly straight knee turns fast for a small change of span. So in legs, a stride keeps this far from straight, by
# the time that its foot is so far above or below the body's level, or shifted by half of that.
_CUSHION, _UNEVEN = 0.05, 0.2
# On a slope a biped's hips move towards the lower foot, which spares them a crouch: by so many legs for a rise of 1 in
# 1, and for no steeper a slope than this. That fades out below a speed, in legs a second.
_DOWNHILL, _STEEPEST, _AMBLE = 0.5, 0.5, 0.3


class Stride(NamedTuple):
    """What takes the clip's pose at one frame on to the ground."""

    righting: Change  # This comes before each of the others.
    body: Change
    feet: tuple[Change, ...]
    has_ground: bool
    has_steps: bool

    def matrix(self, change: Change, share: float) -> Affine:
        matrix = change.matrix(share)
        return compose(matrix, self.righting.matrix(share)) if self.righting.move.tilt else matrix


class Gait:
    """A pure function of the samples and the ground, which remembers what it has worked out."""

    def __init__(
        self,
        read: Callable[[Sequence[int]], list[Sample]],
        ground_at: Callable[[Affine], Ground],
        rate: float,
        start: int,
        style: Style,
    ) -> None:
        self._clip = clip = Clip(read, rate)
        self._terrain = terrain = Terrain(clip, ground_at, start)
        self._feet = remembered(lambda count: [Foot(clip, terrain, index, style) for index in range(count)])
        self._follows, self._glide, self._dip = style.follow, _bell(clip.frames(_GLIDE)), _bell(clip.frames(_DIP))
        self._support, self._course = remembered(self._find_support), remembered(self._find_course)
        self._drop, self._levels = remembered(self._find_drop), remembered(self._find_levels)
        self._climb, self._stride = remembered(self._find_climb), remembered(self._find_stride)

    def at(self, frame: float) -> Stride:
        stride, share = self._stride(floor(frame)), frame % 1
        if not share:
            return stride
        later = self._stride(floor(frame) + 1)
        feet = tuple(foot.towards(other, share) for foot, other in zip(stride.feet, later.feet, strict=True))
        righting = stride.righting.towards(later.righting, share)
        return stride._replace(righting=righting, body=stride.body.towards(later.body, share), feet=feet)

    def _find_stride(self, frame: int) -> Stride:
        sample, ground = self._clip.at(frame), self._clip.floor(frame)
        body = Change(sample.middle, Move(), 0.0)
        if self._follows:
            index, at = divmod(frame, self._clip.span)
            body = Change(sample.middle, self._course(frame)[1], self._levels(index)[at] - ground)
        matrix, feet, changes = body.matrix(), self._feet(len(sample.legs)), []
        for leg, foot in zip(sample.legs, feet, strict=True):
            move, level, _, slack, spare = foot.at(frame)
            hip, ankle = transform(matrix, leg.hip), _ankle(leg, move, level, ground)
            reach = _reach(leg, _MOST_UNBENDING)
            reach = min(reach, max(self._cushioned(frame, leg, move, level), reach - slack))
            if (within := reach / (dist(hip, ankle) + TINY)) < 1 - NOISE:
                ankle = add(hip, subtract(ankle, hip), within)
                move = move._replace(shift=in_plan(subtract(ankle, leg.ankle)))
                ankle = max(ankle, _ankle(leg, move, foot.lowest(frame, move), ground), key=itemgetter(2))
            elif spare:
                ankle = _ankle(leg, move, level - min(max(_fold(leg, hip, ankle), 0.0), spare), ground)
            if leg.shin:
                lift = leg.shin.lift(hip, ankle, self._terrain.ground(frame), level + STEP * sample.size)
                ankle = add(ankle, (0.0, 0.0, lift))
            changes.append(Change(leg.ankle, move, ankle[2] - leg.ankle[2]))
        has_ground = all(foot.at(frame).has_ground for foot in feet)
        return Stride(sample.righting, body, tuple(changes), has_ground, self._clip.has_steps(frame))

    def _find_levels(self, index: int) -> list[float]:
        """Return the body's level through one of the clip's spans."""
        clip, margin, half = self._clip, self._clip.frames(_EASE), len(self._dip) // 2
        frames = range(index * clip.span - margin, (index + 1) * clip.span + margin)
        drops = [self._drop(each) for each in range(frames.start - 2 * half, frames.stop + 2 * half)]
        # Widening each dip before it is smoothed keeps the body as low as the deepest needs.
        dips = np.convolve(sliding_window_view(drops, len(self._dip)).max(axis=1), self._dip, "valid")
        own = np.array([clip.at(each).middle[2] - clip.floor(each) for each in frames])
        heights = own + [self._course(each)[0] for each in frames] - dips
        most = np.maximum(_JOLT * clip.at(frames[0]).size / clip.rate**2, _OWN_JOLT * np.abs(np.diff(own, 2)))
        levels: list[float] = (_eased(heights, most) - own)[margin:-margin].tolist()
        return levels

    def _find_support(self, frame: int) -> tuple[float, complex]:
        """Return the feet's mean level, and with more than two the slope along the body."""
        sample = self._clip.at(frame)
        levels = [foot.at(frame).level for foot in self._feet(len(sample.legs))]
        mean = sum(levels) / len(levels)
        if len(levels) <= 2:
            return max(mean, max(levels) - _LEDGE * sample.size), 0j
        hips = [in_plan(subtract(leg.hip, sample.middle)) for leg in sample.legs]
        axis = complex_root(sum(hip * hip for hip in hips))
        along = [(hip * axis.conjugate()).real for hip in hips]
        return mean, axis * sum(map(mul, along, levels)) / (sum(map(mul, along, along)) + TINY)

    def _find_course(self, frame: int) -> tuple[float, Move]:
        """Return the body's level, and its shift and pitch, before any leg asks for a drop."""
        half = len(self._glide) // 2
        supports: Any = zip(*map(self._support, range(frame - half, frame + half + 1)), strict=True)
        level, slope = (sum(map(mul, self._glide, each)) for each in supports)
        return level, Move(self._downhill(frame), tilt_to((-slope.real, -slope.imag, 1.0)))

    def _downhill(self, frame: int) -> complex:
        clip, half = self._clip, len(self._glide) // 2
        if len((sample := clip.at(frame)).legs) > 2:
            return 0j
        # A least-squares fit. Where the walk turns back, the mean rise over the mean way would be 0 over 0.
        climbs: Any = zip(*map(self._climb, range(frame - half, frame + half + 1)), strict=True)
        uphill, square = (sum(map(mul, self._glide, each)) for each in climbs)
        slope: complex = uphill / (square + (_AMBLE * sample.size / clip.rate) ** 2)
        return -_DOWNHILL * sample.size * slope / max(abs(slope) / _STEEPEST, 1.0)

    def _find_climb(self, frame: int) -> tuple[complex, float]:
        """Return a frame's way times the feet's rise, and its square. A ground that rises with them adds nothing."""
        clip = self._clip
        x, y, _ = clip.at(frame - 1).middle
        rise = self._support(frame)[0] - clip.carried((x, y, self._support(frame - 1)[0]), frame - 1, frame)[2]
        way = in_plan(clip.travel(frame))
        return rise * way, abs(way) ** 2

    def _find_drop(self, frame: int) -> float:
        clip, (level, course) = self._clip, self._course(frame)
        sample, ground, near = clip.at(frame), clip.floor(frame), clip.frames(_SETTLED)
        matrix, drop = Change(sample.middle, course, level - ground).matrix(), 0.0
        legs = list(zip(sample.legs, self._feet(len(sample.legs)), strict=True))
        for leg, foot in legs:
            move, own, _, slack, _ = foot.at(frame)
            x, y, z = subtract(transform(matrix, leg.hip), _ankle(leg, move, own, ground))
            reach = min(_reach(leg, _UNBENDING), self._cushioned(frame, leg, move, own))
            drop = max(drop, z - slack - sqrt(max(reach**2 - x * x - y * y, 0.0)))
        for leg, foot in legs:
            room = transform(matrix, leg.hip)[2] - leg.hip[2] + ground + _DEEPEST * leg.length
            levels = (foot.at(each).level for each in range(frame - near, frame + near + 1))
            if room - foot.at(frame).level < drop:  # Seldom so, and looking further costs samples.
                drop = min(drop, room - min(levels))
        return drop

    def _cushioned(self, frame: int, leg: Leg, move: Move, level: float) -> float:
        """Return the longest span at which a leg takes a step to this level without snapping its knee."""
        if not self._follows or self._clip.is_standing(frame):
            return leg.length
        away = hypot(level - self._course(frame)[0], 2 * abs(move.shift))
        evenness = float(fade(away / (_UNEVEN * leg.length)))
        return leg.length * (1 - _CUSHION * (1 - evenness))


def _ankle(leg: Leg, move: Move, level: float, ground: float) -> Vector:
    """Return where an ankle is wanted. A foot that the clip digs into its floor is lifted out."""
    return move.shifted(leg.ankle, level - min(ground, leg.low))


def _reach(leg: Leg, unbending: float) -> float:
    span = dist(leg.hip, leg.ankle)
    return span + unbending * max(_STRAIGHT * leg.length - span, 0.0)


def _fold(leg: Leg, hip: Vector, ankle: Vector) -> float:
    """Return how far an ankle must sink for the leg to be folded little more than in the clip."""
    x, y, z = subtract(hip, ankle)
    room = (_FOLDING * min(dist(leg.hip, leg.ankle), _FOLDED * leg.length)) ** 2 - x * x - y * y
    return sqrt(max(room, 0.0)) - z


def _eased(heights: Floats, most: Floats) -> Floats:
    """Smooth some heights, just where their speed changes by more than this from one to the next."""
    for _ in range(_EASINGS):
        bends = np.diff(heights, 2)
        if not (excess := bends - np.clip(bends, -most, most)).any():
            break
        heights[1:-1] += excess / 3
    return heights


def _bell(half: int) -> list[float]:
    """Return weights for so many frames each way, which add up to 1."""
    return [(1 + cos(pi * step / (half + 1))) / (2 * half + 2) for step in range(-half, half + 1)]
