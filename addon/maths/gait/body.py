"""Where the body goes: on a smooth path that keeps the knee over each standing foot near the clip's."""

from cmath import sqrt as complex_root
from collections.abc import Callable
from functools import lru_cache
from math import ceil, cos, pi
from operator import mul

import numpy as np

from ..arrays import Floats, Points
from ..scalar import Vector, subtract, turn
from ..tolerances import TINY
from .change import UP, Change, Move, heading_of, in_plan, tilt_to
from .clip import Clip, remembered
from .fairing import FIRM, Wish, Wishes, along, at_least, changes, faired, near
from .feet import Foot
from .knees import knee_wishes

_GLIDE = 0.4  # In seconds, each way: over these a body on four legs takes up a slope.
_MARGIN, _KNOT = 0.75, 1 / 12  # In seconds: how far a path looks past the frames that it is for, and its finest detail.
# In legs: how far the body reaches down below a level that a foot keeps all the while, and below any foot.
_DEEPEST, _LEDGE = 1 / 3, 1.0
# How fast the hips' vertical speed may change: in legs a second squared, or as a share of the clip's own.
_JOLT, _OWN_JOLT = 12.0, 0.92
_PITCH_SHARE = 0.6  # Of that, the most that is set aside for the pitch.
# What a miss weighs: in a value, in its speed and in its acceleration. Lengths are in legs, and knees in radians.
_SHIFT, _LEVEL, _KNEE = (3.0, 100.0, 3000.0), (0.05, 0.0, 1200.0), (0.4, 12.0, 20.0)
_SOON = 1 / 24  # In seconds: a foot counts so long before it lands, or its knee would turn back on the spot.
_OVER, _OVER_WEIGHT = 0.25, 100.0  # In legs, how far a hip stays above its ankle. A knee would bend as well below it.


class Body:
    def __init__(self, clip: Clip, feet: Callable[[int], list[Foot]]) -> None:
        self._clip, self._feet = clip, feet
        self._slope, self._pitch = remembered(self._find_slope), remembered(self._find_pitch)
        self._pitched = remembered(self._find_pitched)
        self._path, self.at = remembered(self._find_path), remembered(self._place)

    def _place(self, frame: int) -> Change:
        """Fade from one path to the next. Each is worked out by itself, so the order of frames has no say."""
        clip = self._clip
        index, at = divmod(frame, clip.span)
        share = (1 - cos(pi * at / clip.span)) / 2
        x, y, level = ((1 - share) * self._path(index)[clip.span + at] + share * self._path(index + 1)[at]).tolist()
        return Change(clip.at(frame).middle, Move(complex(x, y), self._pitch(frame)), level - clip.floor(frame))

    def _find_path(self, index: int) -> Points:
        """Return the body's shift and level, for one of the clip's spans each way from the start of this one."""
        clip, margin, middle = self._clip, self._clip.frames(_MARGIN), index * self._clip.span
        frames = range(middle - clip.span - margin, middle + clip.span + margin)
        sample, path = clip.at(middle), np.zeros((len(frames), 3))
        size, feet = sample.size, self._feet(len(sample.legs))
        # As if the pitch had tilted the ground the other way, and not the body.
        pitched = np.array([self._pitched(frame) for frame in frames]).swapaxes(0, 1) / size
        levels = np.array([[foot.at(frame).level for frame in frames] for foot in feet]) / size - pitched[:, :, 2]
        lowest = np.maximum(levels.min(axis=1).max() - _DEEPEST, levels.max(axis=0) - _LEDGE)
        course = np.maximum(levels, lowest).mean(axis=0)
        heights = [*near(course, clip.rate, _LEVEL), self._steady(frames, size, pitched[:, :, 2])]
        # To the side, the body would only sway away from a knee that has to bend.
        ways = [] if clip.is_standing(middle) else [heading_of(clip.travel(middle))]
        wishes: Wishes = [(along(way), near(path[:, 0], clip.rate, _SHIFT)) for way in ways]
        for foot, own, moved in zip(feet, levels, pitched, strict=True):
            legs, placed = [foot.leg(frame) for frame in frames], [foot.at(frame) for frame in frames]
            # The shift and level that would take the hip on to the ankle.
            ankles = np.array([self._from_hip(foot, frame) for frame in frames]) / size - moved * (1, 1, 0)
            ankles[:, 2] += np.maximum(own - [each.spare / size for each in placed], lowest)
            over = ankles[:, 2] + np.minimum([(leg.hip[2] - leg.ankle[2]) / size for leg in legs], _OVER)
            heights.append(at_least(over, _OVER_WEIGHT))
            course = np.maximum(course, over)
            bears = np.array([each.bears for each in placed], float)
            counts = np.convolve(bears, np.ones(1 + (soon := clip.frames(_SOON))))[soon:].clip(0, 1)
            wishes += knee_wishes(legs, ankles, size, clip.rate, _KNEE, counts)
        shapes, fit = _splines(len(frames), max(_KNOT * clip.rate, 2))
        path[:, 2] = fit @ course
        return faired(path, shapes, [*ways, UP], [*wishes, (along(UP), heights)])[margin:-margin] * size

    def _find_pitched(self, frame: int) -> list[Vector]:
        """Return how far the body's pitch moves each hip."""
        sample, linear = self._clip.at(frame), Move(0j, self._pitch(frame)).linear
        hips = (subtract(leg.hip, sample.middle) for leg in sample.legs)
        return [subtract(turn(linear, hip), hip) for hip in hips]

    def _from_hip(self, foot: Foot, frame: int) -> Vector:
        """Return the line to a foot's ankle, if it kept to the clip's floor."""
        leg, floor = foot.leg(frame), self._clip.floor(frame)
        return subtract(foot.at(frame)._replace(level=floor).ankle(leg, floor), leg.hip)

    def _steady(self, frames: range, size: float, pitched: Floats) -> Wish:
        """Keep each hip from a jolt. `pitched` has how far the pitch lifts each."""
        clip = self._clip
        rows = changes(len(frames), 2, clip.rate)
        own = rows @ [clip.at(frame).middle[2] - clip.floor(frame) for frame in frames] / size
        most = np.maximum(_JOLT / 24**2, _OWN_JOLT * np.maximum(np.abs(own), np.sort(np.abs(own))[-len(own) // 10]))
        ends = own + np.clip(pitched @ rows.T, -most * _PITCH_SHARE, most * _PITCH_SHARE)
        return Wish(rows, 10 * FIRM, -most - ends.min(axis=0), most - ends.max(axis=0))

    def _find_pitch(self, frame: int) -> complex:
        if len(self._clip.at(frame).legs) <= 2:
            return 0j
        steps = range(-(half := self._clip.frames(_GLIDE)), half + 1)
        slope = sum((1 + cos(pi * step / (half + 1))) * self._slope(frame + step) for step in steps) / (2 * half + 2)
        return tilt_to((-slope.real, -slope.imag, 1.0))

    def _find_slope(self, frame: int) -> complex:
        """Return how the feet's levels rise along the body."""
        sample = self._clip.at(frame)
        levels = [foot.at(frame).level for foot in self._feet(len(sample.legs))]
        hips = [in_plan(subtract(leg.hip, sample.middle)) for leg in sample.legs]
        axis = complex_root(sum(hip * hip for hip in hips))
        places = [(hip * axis.conjugate()).real for hip in hips]
        slope: complex = axis * sum(map(mul, places, levels)) / (sum(map(mul, places, places)) + TINY)
        return slope


@lru_cache(maxsize=4)
def _splines(count: int, spacing: float) -> tuple[Floats, Floats]:
    """Return cubic B-splines through so many frames, and what takes any values to the nearest sum of those."""
    knots = ceil((count - 1) / spacing)
    away = np.abs(np.linspace(0, knots, count)[:, None] - np.arange(-1, knots + 2))
    shapes = np.linalg.svd(np.maximum(2 - away, 0) ** 3 - 4 * np.maximum(1 - away, 0) ** 3, full_matrices=False)[0]
    return shapes, shapes @ shapes.T
