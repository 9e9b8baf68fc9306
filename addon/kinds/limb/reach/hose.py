"""Bend a chain as a rubber hose: along an arc, or with less roundness at an elbow. All is in rig space."""

from cmath import phase, rect
from itertools import accumulate, pairwise
from math import copysign, radians, tau
from operator import mul

from ....maths.limb.directions import across, angle_about, rolled, swung
from ....maths.scalar import Vector, cross, dot, scaled
from ....maths.tolerances import ROUNDING
from .bending import Bending, Goal, Segments
from .hinges import hinge_of

_STRAIGHT = radians(1)  # A chain that turns by less than this in all has no shape of its own.
_HALVINGS = 30


def bend_hose(segments: Segments, goal: Goal, plane: Vector | None, roundness: float) -> Bending:
    """Bend a chain of two segments or more. A flat one is given the normal of its `plane`."""
    limb, directions, lengths, chord, span = segments
    hinge = hinge_of(limb, 1, directions[0]).axis
    normal = scaled(plane, copysign(1, dot(hinge, plane))) if plane else across(hinge, chord) or hinge
    marks = [across(normal, direction) or hinge for direction in directions]
    own = [angle_about(mark, *pair) for mark, pair in zip(marks, pairwise(directions), strict=False)]
    shape, sign = _profile(lengths, roundness), 1.0
    if (turn := sum(map(abs, own))) > _STRAIGHT:
        # A hose that is drawn or posed bent keeps that side, and that shape for as long as its ends stay.
        sign, length = copysign(1, sum(map(mul, own, _profile(lengths, 1.0)))), sum(lengths)
        kept = goal.span / span * (length - span) / (length - goal.span) if goal.span < span else 1.0
        kept *= 1 - goal.share * (1 - roundness)
        shape = [(1 - kept) * ideal + kept * sign * angle / turn for ideal, angle in zip(shape, own, strict=True)]

    facing = normal if plane else swung(normal, chord, goal.direction, normal)
    side = scaled(cross(goal.direction, facing), sign)
    if goal.pole and (pole_side := across(goal.pole, goal.direction, ROUNDING)):
        if not plane:
            facing = rolled(facing, goal.direction, goal.pole_share * angle_about(goal.direction, side, pole_side))
        elif dot(pole_side, side) < 0:
            sign *= 1 - 2 * goal.pole_share

    headings = list(accumulate(shape, initial=0.0))
    factor = sign * _turn_for(lengths, headings, goal.span) * (1 - 2 * goal.share * goal.flip)
    headings = [factor * (heading - headings[-1] / 2) for heading in headings]
    end = sum(map(rect, lengths, headings))
    lean = phase(end) if abs(end) > ROUNDING * lengths[0] else 0.0
    swings = [
        (direction, mark, rolled(goal.direction, facing, heading - lean), facing)
        for direction, mark, heading in zip(directions, marks, headings, strict=True)
    ]
    return Bending(swings, abs(end), side)


def _profile(lengths: list[float], roundness: float) -> list[float]:
    """Return each joint's share of the turn, which is spread evenly over the middle part of the hose."""
    places, length = list(accumulate(lengths[:-1])), sum(lengths)
    elbow = min(places, key=lambda place: abs(place - length / 2))
    start, end = elbow * (1 - roundness) - ROUNDING * length, elbow + (length - elbow) * roundness + ROUNDING * length
    parts = [
        max(min(place + after / 2, end) - max(place - before / 2, start), 0.0)
        for place, (before, after) in zip(places, pairwise(lengths), strict=True)
    ]
    total = sum(parts)
    return [part / total for part in parts]


def _turn_for(lengths: list[float], headings: list[float], span: float) -> float:
    """Return the factor of these headings at which the ends are this far apart, or as near to that as they come."""
    low, high = 0.0, tau if span < sum(lengths) else 0.0
    centered = [heading - headings[-1] / 2 for heading in headings]
    for _ in range(_HALVINGS):
        half = (low + high) / 2
        end = sum(map(rect, lengths, [half * heading for heading in centered]))
        # Once its ends have crossed, the chord runs backwards.
        low, high = (half, high) if end.real > 0 and abs(end) > span else (low, half)
    return low
