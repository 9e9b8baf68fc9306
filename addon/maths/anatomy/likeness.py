"""Choose, along a line of bones, the base, the joints and the end of a limb.

Each choice is measured for the ways in which it is unlike a limb. Its cost is their weighted sum, and the odds of two
choices go as the exponential of the difference. A plain arm or leg costs about 0.
"""

from itertools import combinations
from math import radians
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats, Mask, cross, dot, norm, unit
from ..tolerances import TINY
from .joints import BENT, Line
from .skeleton import NO_BONE, angles_between

UNLIKE = 9.0  # The cost of taking a line for no limb at all.
_STILL = radians(3)
_MOST = 3  # Steps of one measure, so that no one oddity outweighs all else.
_ZERO = np.zeros(3)

# For an arm, a biped's leg and an animal's. They are a logistic fit: docs/reference/limbs.md says to what.
_WEIGHTS = {
    "uneven segments": (1.0, 0.5, 1.4),
    "short first segment": (0.7, 0.3, 0.5),
    "long girdle": (0.9, 1.3, 1.5),
    "base at the spine": (2.2, 1.7, 2.1),
    "starts sideways": (0.9, 1.3, 1.5),
    "base without skin": (1.5, 1.0, 0.7),
    "no end bone": (1.9, 1.9, 1.3),
    "leaves a loose foot": (1.9, 1.9, 2.0),
    "skips a bend": (2.2, 2.3, 2.5),
    "skips in one segment": (2.3, 2.7, 2.6),
    "ends on a twist": (2.4, 2.3, 2.2),
    "starts on a twist": (2.8, 2.9, 2.7),
    "skips a wrist": (2.0, 1.9, 1.9),
    "ends before the hand": (0.9, 0.0, 0.0),
    "much beyond the end": (0.7, 0.6, 1.9),
    "ends far up": (0.0, 0.3, 0.6),
    "knee at the ground": (0.0, 1.2, 1.6),
    "knee named as an ankle": (0.0, 2.5, 2.5),
    "flat last segment": (0.0, 0.1, 0.1),
    "ends like a foot": (0.0, 2.0, 2.0),
    "stub of a segment": (0.0, 2.7, 3.2),
    "no zigzag": (0.0, 2.6, 1.7),
    "knee points back": (0.0, 1.4, 1.4),
    "only knee points back": (0.0, 1.4, 1.5),
    "skips a swing": (0.9, 0.8, 1.0),
    "still joint": (2.0, 2.2, 2.0),
    "stiff base": (1.1, 0.4, 0.0),
    "ball joint": (0.4, 0.5, 0.3),
    "named upper elsewhere": (2.5, 2.4, 2.2),
    "named lower elsewhere": (2.4, 2.5, 2.5),
    "named end elsewhere": (1.8, 2.1, 0.7),
    "bends a named end": (1.3, 1.0, 0.5),
    "skips a named end": (2.6, 2.6, 2.6),
    "named girdle": (2.6, 2.6, 2.7),
    "named as further down": (2.5, 2.5, 2.5),
    "named digit": (1.5, 1.6, 0.5),
    "named twist": (2.5, 2.6, 2.6),
}

Measures = dict[str, Any]  # A number or a truth value for each choice.


class Stance(NamedTuple):
    """What is known of a limb before its joints are."""

    middle: Floats  # A place on the body's plane of symmetry,
    across: Floats  # and that plane's normal.
    up: Floats | None = None  # For a limb that stands on the ground.
    is_quadruped: bool = False
    knee: Floats = _ZERO  # Where such a leg's first joint sticks out.


def costs_of(line: Line, stance: Stance) -> dict[tuple[int, ...], float]:
    """Return each way to make a limb of two segments, or a leg of three, by the numbers of its joints."""
    ends = range(min(sum(bone in line.members for bone in line.bones) + 1, len(line.bones)))
    choices = [each for count in ((3,) if stance.up is None else (3, 4)) for each in combinations(ends, count)]
    if not choices:
        return {}
    kind, costs = 0 if stance.up is None else 1 + stance.is_quadruped, np.zeros(len(choices))
    for name, measure in _Choices(line, stance, choices).measures().items():
        costs += _WEIGHTS[name][kind] * measure
    return dict(zip(choices, costs.tolist(), strict=True))


class _Choices:
    """Rows are choices, and columns the joints of the line. With two segments, the first joint is also the last."""

    def __init__(self, line: Line, stance: Stance, choices: list[tuple[int, ...]]) -> None:
        self.line, self.stance = line, stance
        self.base, self.first, self.last, self.end = np.array([(*each[:2], *each[-2:]) for each in choices]).T
        self.has_three, at = self.first != self.last, np.arange(len(line.bones))
        self.chosen = (at == self.first[:, None]) | (at == self.last[:, None])
        self.skipped = (at > self.base[:, None]) & (at < self.end[:, None]) & ~self.chosen
        self.length = line.distances[self.end] - line.distances[self.base] + TINY
        starts, stops = (self.base, self.first, self.last), (self.first, np.where(self.has_three, self.last, self.end))
        segments = line.places[np.array([*stops, self.end])] - line.places[np.array(starts)]
        self.ways, self.lengths = unit(segments, _ZERO), norm(segments) + TINY

    def measures(self) -> Measures:
        up = self.stance.up
        return self._shape() | (self._arm() if up is None else self._leg(up)) | self._motion() | self._names()

    def named(self, *hints: str) -> Mask:
        return np.array([not each.isdisjoint(hints) for each in self.line.hints])

    def _shape(self) -> Measures:
        line, skeleton, ratio = self.line, self.line.skeleton, np.log(self.lengths[1] / self.lengths[0])
        aside = np.abs((line.places - self.stance.middle) @ self.stance.across)
        girdle, sideways = line.distances[self.base] / self.length, np.abs(self.ways @ self.stance.across)
        is_tip = np.array([bone == NO_BONE or skeleton.is_leaf(bone) for bone in line.ends])
        is_loose = np.array([bone not in (NO_BONE, *line.members) for bone in line.ends])
        is_bare = np.array(
            [
                skeleton.has_skin and not any(len(skeleton.skins[b]) for b in each)
                for each in zip(line.bones, line.ends, strict=True)
            ]
        )
        is_straight = (np.maximum(line.bends, line.swings) < _STILL) & ~is_tip
        left, done = line.distances[self.end, None] - line.distances, line.distances - line.distances[self.last, None]
        return {
            "uneven segments": ~self.has_three * _past(np.abs(ratio), 0.15, 0.4),
            "short first segment": _past(ratio, 0.1, 0.4),
            "long girdle": _past(girdle, 0.3, 0.3) + _past(girdle, 0.7, 0.3),
            # A collar or hip bone starts at the spine, and runs more to the side than what hangs from it.
            "base at the spine": _past(
                1 - aside[self.base] / (aside[self.first] + TINY), 0.5 if self.stance.up is not None else 0.65, 0.2
            ),
            "starts sideways": _past(sideways[0] - sideways[1], 0.2, 0.3),
            "base without skin": is_bare[self.base],
            "no end bone": is_tip[self.end],
            "leaves a loose foot": is_loose.any() & ~is_loose[self.end],
            # Twist bones lie straight, and where one segment has them the next tends to.
            "skips a bend": (self.skipped * _past(line.bends, radians(4), BENT)).sum(axis=1),
            "skips in one segment": self.first - self.base != self.end - self.last,
            "ends on a twist": is_straight[self.end]
            & ((self.first - self.base > self.end - self.last) | (ratio < -0.5)),
            "starts on a twist": (self.base > (self.stance.up is None))
            & is_straight[self.base],  # A collar bone may be in line.
            "skips a wrist": (self.skipped & ~self.named("twist") & (left < done / 2)).sum(axis=1),
        }

    def _arm(self) -> Measures:
        line, at = self.line, np.arange(len(self.line.known) - 1)
        # What a hand holds is no part of it: that turns off sharply, or is longer than a segment.
        is_held = np.cumsum((at > self.end[:, None]) & (line.bends[at] > 4 * BENT), axis=1) > 0
        parts = np.minimum(np.diff(line.distances)[at], self.lengths.max(axis=0)[:, None])
        hand = (parts * ((at >= self.end[:, None]) & ~is_held)).sum(axis=1)
        return {
            "much beyond the end": _past(hand / self.length, 0.35, 0.2),
            "ends before the hand": line.has_fingers & (self.end < len(line.bones) - 2),
        }

    def _leg(self, up: Floats) -> Measures:
        (first, second, third), across = self.ways, self.stance.across
        bends = np.minimum(angles_between(first, second), angles_between(second, third))
        zigzag = bends * (dot(cross(first, second), across) * dot(cross(second, third), across) < 0)
        heights = self.line.places @ up - (self.line.flesh @ up).min()
        backwards = _past((second - first) @ self.stance.knee, 0.1, 0.3)
        is_ankle = self.named("end")[self.first] & ~self.named("end")[self.base] & ~self.has_three
        return {
            "much beyond the end": _past(heights[self.end] / self.length, 0.15, 0.15),
            "ends far up": _past(heights[self.end] / self.length, 0.55, 0.2),
            # A leg without a knee has only its ankle to bend at.
            "knee at the ground": _past(-heights[self.first] / (heights[self.base] + TINY), -0.4, 0.1),
            "knee named as an ankle": is_ankle * _past(angles_between(first, second), BENT, BENT),
            "flat last segment": _past(third @ up, -0.75, 0.3),
            "ends like a foot": _past((third - first) @ up, 0.15, 0.3),
            "stub of a segment": self.has_three
            * _past(np.log(self.lengths[:2].sum(axis=0) / self.lengths[2]), 1.3, 0.4),
            "no zigzag": self.has_three * _past(-zigzag, -radians(20), radians(20)),
            # As it does where a shoulder blade or a pelvis is taken for the first segment.
            "knee points back": self.has_three * backwards,
            "only knee points back": ~self.has_three * backwards,
        }

    def _motion(self) -> Measures:
        """Joints swing, and an elbow in one plane. In a soft limb the other bones give too, though far less."""
        swings, wobbles = self.line.swings, self.line.wobbles
        give = np.maximum(BENT, np.minimum(swings[self.first], swings[self.last]) / 2.5)
        found = {"skips a swing": (self.skipped * _past(swings, _STILL, give[:, None])).sum(axis=1)}
        if swings[1:].max() < BENT:
            return found
        return found | {
            "still joint": (self.chosen & (swings < _STILL)).sum(axis=1),
            "stiff base": _past(1 - swings[self.base] / swings.max(), 0.5, 0.3),
            "ball joint": _past((self.chosen * wobbles).max(axis=1) / (wobbles.max() + 0.02), 0.3, 0.4),
        }

    def _names(self) -> Measures:
        upper, lower, end, digit, twist = map(self.named, ("upper", "lower", "end", "digit", "twist"))
        girdle = self.named("girdle") | (self.named("shoulder") & ~upper & _follows(upper[::-1])[::-1])
        low = (lower | end | digit) & _follows(self.named("upper", "arm", "leg"))
        digit &= _follows(end)
        in_line = (self.line.bends < BENT) & _follows(
            self.named("upper", "arm", "leg")
        )  # A thigh may start with its twist bone.
        return {
            "named upper elsewhere": upper.any() & ~upper[self.base],
            "named lower elsewhere": lower.any() & ~(self.chosen & lower).any(axis=1),
            "named end elsewhere": end.any() & ~end[self.end],
            "bends a named end": (self.chosen & end & ~lower).any(axis=1),  # An animal's hock may be called its foot.
            "skips a named end": (self.skipped & end & ~twist & ~_follows(end)).any(axis=1),
            "named girdle": girdle[self.base] | (self.chosen & girdle).any(axis=1),
            "named as further down": low[self.base],
            "named digit": (self.chosen & digit).sum(axis=1) + digit[self.end],
            "named twist": (self.chosen & twist).sum(axis=1) + twist[self.end] + (twist & in_line)[self.base],
        }


def _follows(marked: Mask) -> Mask:
    """Tell which joints come after a marked one."""
    return np.asarray(np.cumsum(marked) > marked)


def _past(value: Floats, usual: float, step: float | Floats) -> Floats:
    """Return by how many steps a value exceeds the usual."""
    return np.asarray(np.clip((value - usual) / step, 0, _MOST))
