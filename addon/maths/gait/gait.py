"""The whole walk: the body follows its feet smoothly, and drops as far as every leg needs."""

from cmath import sqrt as complex_root
from collections.abc import Callable, Sequence
from math import cos, dist, floor, pi, sqrt
from operator import mul
from typing import Any, NamedTuple

from ..geometry.ground import Ground
from ..limb.turns import carrying
from ..scalar import Affine, Vector, add, subtract, transform
from ..tolerances import TINY
from .clip import Clip, Leg, Sample, remembered
from .feet import Foot, Move, Style, tilt_to
from .terrain import Terrain

_GLIDE, _DIP = 0.4, 0.17  # In seconds, each way: over these the body takes up a rise, and a drop for a leg.
_DEEPEST = 1 / 3  # In legs.
_STRAIGHT = 0.995  # Of a leg's length.
_UNBENDING = 0.6  # The share of the clip's slack that a leg may give up. Taking it all would snap the knee.


class Change(NamedTuple):
    """A rigid motion in the world."""

    pivot: Vector
    move: Move
    lift: float

    def towards(self, other: "Change", share: float) -> "Change":
        pivot, lift = add(self.pivot, subtract(other.pivot, self.pivot), share), other.lift - self.lift
        return Change(pivot, self.move.towards(other.move, share), self.lift + share * lift)

    def matrix(self, share: float = 1.0) -> Affine:
        move = Move().towards(self.move, share)
        return carrying(move.linear, self.pivot, add(self.pivot, (move.shift.real, move.shift.imag, share * self.lift)))


class Stride(NamedTuple):
    """What takes the clip's pose at one frame on to the ground."""

    body: Change
    feet: tuple[Change, ...]
    has_ground: bool
    has_steps: bool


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
        terrain = Terrain(clip, ground_at, start)
        self._feet = remembered(lambda count: [Foot(clip, terrain, index, style) for index in range(count)])
        self._follows, self._glide, self._dip = style.follow, _bell(clip.frames(_GLIDE)), _bell(clip.frames(_DIP))
        self._support, self._course = remembered(self._find_support), remembered(self._find_course)
        self._drop, self._stride = remembered(self._find_drop), remembered(self._find_stride)

    def at(self, frame: float) -> Stride:
        stride, share = self._stride(floor(frame)), frame % 1
        if not share:
            return stride
        later = self._stride(floor(frame) + 1)
        feet = tuple(foot.towards(other, share) for foot, other in zip(stride.feet, later.feet, strict=True))
        return stride._replace(body=stride.body.towards(later.body, share), feet=feet)

    def _find_stride(self, frame: int) -> Stride:
        sample, ground = self._clip.at(frame), self._clip.floor(frame)
        body = Change(sample.middle, Move(), 0.0)
        if self._follows:
            # Widening each dip before it is smoothed keeps the body as low as the deepest needs.
            half = len(self._dip) // 2
            drops = [self._drop(each) for each in range(frame - 2 * half, frame + 2 * half + 1)]
            drop = sum(weight * max(drops[at : at + len(self._dip)]) for at, weight in enumerate(self._dip))
            level, pitch = self._course(frame)
            body = Change(sample.middle, Move(0j, pitch), level - drop - ground)
        placed, matrix, feet = [foot.at(frame) for foot in self._feet(len(sample.legs))], body.matrix(), []
        for leg, (move, level, _) in zip(sample.legs, placed, strict=True):
            hip, ankle = transform(matrix, leg.hip), add(leg.ankle, (move.shift.real, move.shift.imag, level - ground))
            within = min(_reach(leg) / (dist(hip, ankle) + TINY), 1.0)
            x, y, z = subtract(add(hip, subtract(ankle, hip), within), leg.ankle)
            feet.append(Change(leg.ankle, move._replace(shift=complex(x, y)), z))
        return Stride(body, tuple(feet), all(each.has_ground for each in placed), self._clip.has_steps(frame))

    def _find_support(self, frame: int) -> tuple[float, complex]:
        """Return the feet's mean level, and with more than two the slope along the body."""
        sample = self._clip.at(frame)
        levels = [foot.at(frame).level for foot in self._feet(len(sample.legs))]
        mean = sum(levels) / len(levels)
        if len(levels) <= 2:
            return mean, 0j
        hips = [complex(*subtract(leg.hip, sample.middle)[:2]) for leg in sample.legs]
        axis = complex_root(sum(hip * hip for hip in hips))
        along = [(hip * axis.conjugate()).real for hip in hips]
        return mean, axis * sum(map(mul, along, levels)) / (sum(map(mul, along, along)) + TINY)

    def _find_course(self, frame: int) -> tuple[float, complex]:
        """Return the body's level and pitch, before any leg asks for a drop."""
        half = len(self._glide) // 2
        supports: Any = zip(*map(self._support, range(frame - half, frame + half + 1)), strict=True)
        level, slope = (sum(map(mul, self._glide, each)) for each in supports)
        return level, tilt_to((-slope.real, -slope.imag, 1.0))

    def _find_drop(self, frame: int) -> float:
        sample, (level, pitch), drop = self._clip.at(frame), self._course(frame), 0.0
        matrix = Change(sample.middle, Move(0j, pitch), level).matrix()
        for leg, foot in zip(sample.legs, self._feet(len(sample.legs)), strict=True):
            placed, (x, y, z) = foot.at(frame), subtract(transform(matrix, leg.hip), leg.ankle)
            aside = abs(complex(x, y) - placed.move.shift)
            drop = max(drop, z - placed.level - sqrt(max(_reach(leg) ** 2 - aside**2, 0.0)))
        return min(drop, _DEEPEST * sample.size)


def _reach(leg: Leg) -> float:
    span = dist(leg.hip, leg.ankle)
    return span + _UNBENDING * max(_STRAIGHT * leg.length - span, 0.0)


def _bell(half: int) -> list[float]:
    """Return weights for so many frames each way, which add up to 1."""
    return [(1 + cos(pi * step / (half + 1))) / (2 * half + 2) for step in range(-half, half + 1)]
