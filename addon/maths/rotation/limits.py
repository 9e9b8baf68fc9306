"""Limits and stops for three angles.

`counts` says whether whole turns count. Where they do not, an angle goes round the circle to the nearer bound or stop.
"""

from collections.abc import Callable, Iterable
from math import copysign, floor, inf, isfinite, pi, remainder, tau

from ..scalar import ZERO, Vector, add, scaled, unit
from ..shapes.placement import AXES
from ..tolerances import NUDGE, SAME_ANGLE, SAME_VALUE, TINY

# One limit: the room before it, which is negative past it; the most room that there is behind it, which no band may
# pass; and the direction in which the room shrinks. Edges stand at right angles, so each eases on its own.
Edge = tuple[float, float, Vector]
Range = tuple[int, float, float]  # An axis, the middle of its range, and half its width.

_OUTWARDS = [(scaled(axis, -1.0), axis) for axis in AXES]
_WHOLE = pi - SAME_ANGLE  # With this half width, a range goes all the way round.


def between(axis: int, low: float, high: float) -> Range:
    return axis, (low + high) / 2, (high - low) / 2


def range_edges(ranges: Iterable[Range], angles: Vector, counts: bool, within: float) -> list[Edge]:
    """Return the nearer end of each range, if there is less room before it than `within`."""
    edges = []
    for axis, middle, depth in ranges:
        if counts or depth < _WHOLE:
            offset = angles[axis] - middle if counts else remainder(angles[axis] - middle, tau)
            if (room := depth - abs(offset)) < within:
                edges.append((room, depth, _OUTWARDS[axis][offset > 0]))
    return edges


def probe_edge(room_at: Callable[[Vector], float], angles: Vector, band: float) -> Edge:
    """Return the one limit that a signed distance describes, sounding its depth as far as `band`."""
    if not isfinite(room := room_at(angles)):
        return inf, 0.0, ZERO
    x, y, z = (room_at(add(angles, axis, -NUDGE)) - room_at(add(angles, axis, NUDGE)) for axis in AXES)
    normal = unit((x, y, z), ZERO)
    # In a shallow region the probe passes the middle, and loses as much room as it has overshot.
    return room, max((band + room_at(add(angles, normal, room - band))) / 2, 0.0), normal


def nearest_stop(angle: float, step: float, counts: bool) -> float:
    """Return the nearest multiple of a step. A step of 0 leaves the angle free.

    Without whole turns, stops go half way round in each direction, which may leave an odd gap at the back.
    """
    if step <= TINY:
        return angle
    if counts:
        return round(angle / step) * step
    facing = remainder(angle, tau)
    move = round(facing / step) * step - facing
    if abs(facing) > pi - step:
        across = remainder(-copysign(round(pi / step) * step, facing) - facing, tau)
        move = across if abs(across) < abs(move) else move
    return angle + move


def gap_beside(stop: float, side: float, step: float, counts: bool) -> float:
    """Return how far it is from a stop to the next one, upwards if `side` is 1 and downwards if it is -1."""
    if counts or abs(stop) < pi - 2 * step or step <= TINY:
        return step
    start, last = remainder(side * stop + SAME_VALUE, tau), round(pi / step) * step
    return min((floor(start / step) + 1) * step - start, (last - start) % tau, (-last - start) % tau) + SAME_VALUE
