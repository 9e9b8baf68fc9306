"""When a foot is down, and which part of it touches."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Mask, Points, dot, norm
from ..tolerances import TINY

LOW = 0.04  # In legs: a foot that is higher above its floor is in the air.
SLOWEST = 0.1  # In legs a second: a body that is slower stands.
_GIVE = 0.015  # Of a foot's size: skin that is this far above the lowest still bears some weight.
# As shares of the body's motion, how far a standing foot may slip with it and against it. One that scrapes is faster.
_AHEAD, _BACK = 0.6, 1.5
_PRESSED, _SKID = 0.004, 1.1  # In legs, the height of a foot that surely touches; and how much faster that may skid.


class Touch(NamedTuple):
    """One foot through some frames."""

    lows: Floats  # The height of its lowest point at each.
    starts: Points  # From each frame to the next: where the part that touches was,
    ends: Points  # and where that same skin went.


def touch(soles: Sequence[Points]) -> Touch:
    """`soles` has a foot's skin at consecutive frames, point for point."""
    lows = np.array([sole[:, 2].min() for sole in soles])
    give = _GIVE * float(norm(np.ptp(soles[0], axis=0))) + TINY
    starts, ends = [], []
    for (before, after), low in zip(pairwise(soles), pairwise(lows), strict=True):
        after = after if len(after) == len(before) else before - before.mean(axis=0) + after.mean(axis=0)
        heights = np.maximum(before[:, 2] - low[0], after[:, 2] - low[1])
        weights = np.exp((heights.min() - heights) / give)
        weights /= weights.sum()
        starts.append(weights @ before)
        ends.append(weights @ after)
    return Touch(lows, np.array(starts), np.array(ends))


def turns_round(soles: Sequence[Points]) -> Mask:
    """Tell, from each frame to the next, whether a foot is suddenly reversed, as when a cut-out is mirrored."""
    along = soles[0][:, np.ptp(soles[0][:, :2], axis=0).argmax()]
    lines = np.array([sole[along.argmax() % len(sole)] - sole[along.argmin() % len(sole)] for sole in soles])
    return dot(lines[:-1], lines[1:]) < 0


def is_down(
    heights: Floats, slips: Points, travels: Points, leg: float, rate: float, *, may_skid: bool = False
) -> Mask:
    """Tell, from each frame to the next, whether a foot bears a body that is on its way.

    `heights` are above the floor, at each frame. `slips` and `travels` are how far the part that touches and the body
    go over the ground. `rate` is frames in a second.
    """
    slips, travels = slips[..., :2], travels[..., :2]
    speeds, highest = norm(travels), np.maximum(heights[:-1], heights[1:])
    leeway = (_BACK + _AHEAD) / 2 + (_SKID if may_skid else 0.0) * (highest < _PRESSED * leg)
    is_slow = norm(slips + travels * (_BACK - _AHEAD) / 2) < speeds * leeway
    found: Mask = is_slow & (speeds * rate > SLOWEST * leg) & (highest < LOW * leg)
    return found
