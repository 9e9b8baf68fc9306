"""Find where a body has the least room between its points: along its edges, and on its faces."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from math import hypot

from ..scalar import ZERO, Linear, Vector, add, dot, scaled, subtract, turn
from ..tolerances import EXACT, TINY
from .bodies import CUTS, Extent, Field
from .placement import AXES, Placement, combined

_ROUNDS = 3  # How many times a piece with a dip is cut again.
_EDGE_HALVINGS = 12
_MOST_DIPS = 12
_FAR = 1e4  # From this many times its size away, a volume's nearest point is its foremost.

Touch = tuple[Vector, float, Vector]  # An offset from the origin, its room, and the way in which that grows.
Touches = Callable[[Sequence[Vector]], list[Touch]]  # For some offsets.


def along_edges(touches: Touches, extent: Extent, linear: Linear, limit: Field, *, is_exact: bool) -> list[Touch]:
    """Return where edges have the least room. Only dips that may overlap are looked into, or all if `is_exact`."""
    # The distance from a convex obstacle has at most one dip along an edge.
    points, edges = extent.ends if limit.is_obstacle else extent.cuts
    found = touches([turn(linear, point) for point in (points + extent.on_faces if limit.is_mesh else points)])
    bar = min(touch[1] for touch in found) if is_exact else 0.0
    dips = _dips([found[number] for number in edge] for edge in edges)
    if limit.is_obstacle:
        return found + [_lowest(*_halved(touches, *dip, bar)) for dip in dips]
    dips = [dip for dip in dips if _floor(*dip) < bar]
    for _ in range(_ROUNDS if dips else 0):  # A mesh is measured far more quickly in few calls.
        ways = [(low[0], subtract(high[0], low[0])) for low, high in dips]
        inner = touches([add(start, span, cut / CUTS) for start, span in ways for cut in range(1, CUTS)])
        runs = (inner[start : start + CUTS - 1] for start in range(0, len(inner), CUTS - 1))
        dips = _dips([low, *run, high] for (low, high), run in zip(dips, runs, strict=True))
    return found + [_lowest(*dip) for dip in dips]


def _dips(runs: Iterable[Sequence[Touch]]) -> list[tuple[Touch, Touch]]:
    """Return the neighbours along straight runs between which the room stops falling."""
    dips = []
    for run in runs:
        span = subtract(run[-1][0], run[0][0])
        level = -EXACT * hypot(*span)
        dips += [(low, high) for low, high in pairwise(run) if dot(low[2], span) < level <= dot(high[2], span)]
    return sorted(dips, key=lambda dip: min(dip[0][1], dip[1][1]))[:_MOST_DIPS]


def _floor(low: Touch, high: Touch) -> float:
    """Return a room that a dip surely does not go below."""
    span = subtract(high[0], low[0])
    return min(low[1], high[1]) - 2 * max(-dot(low[2], span), dot(high[2], span))


def _halved(touches: Touches, low: Touch, high: Touch, bar: float) -> tuple[Touch, Touch]:
    """Narrow a dip, until it is tiny or surely stays above the bar."""
    span = subtract(high[0], low[0])
    level = -EXACT * hypot(*span)
    for _ in range(_EDGE_HALVINGS):
        if low[1] > bar and high[1] > bar and _floor(low, high) > bar:
            break
        (x, y, z), (u, v, w) = low[0], high[0]
        (middle,) = touches((((x + u) / 2, (y + v) / 2, (z + w) / 2),))
        low, high = (middle, high) if dot(middle[2], span) < level else (low, middle)
    return low, high


def _lowest(low: Touch, high: Touch) -> Touch:
    """Return the blend of a dip's ends that has no slope along the edge, which is right for a crease too."""
    span, change = subtract(high[0], low[0]), subtract(high[2], low[2])
    share = -dot(low[2], span) / (dot(change, span) + TINY)
    return add(low[0], span, share), low[1] + (high[1] - low[1]) * share, add(low[2], change, share)


def poke(touches: Touches, extent: Extent, linear: Linear, size: float, wanted: float) -> list[Touch]:
    """Return where a convex obstacle of about this size presses on a face of a box, if it does."""
    x, y, z = (turn(linear, axis) for axis in AXES)
    box, (low, high) = Placement((x, y, z), ZERO), extent.bounds
    outwards = [scaled(normal, side) for side in (1, -1) for normal in box.normals]
    heights = [end * spacing for end, spacing in zip((*high, *scaled(low, -1)), box.spacings * 2, strict=True)]
    center = combined(box.axes, scaled(add(low, high), 0.5))
    afar = touches([add(center, way, -_FAR * size) for way in outwards])
    foremost = [add(offset, normal, -room - wanted) for offset, room, normal in afar]
    gaps = [dot(place, way) - height for place, way, height in zip(foremost, outwards, heights, strict=True)]
    face = gaps.index(max(gaps))
    own = box.own(add(foremost[face], outwards[face], -gaps[face]))
    is_on_face = all(low[axis] <= own[axis] <= high[axis] for axis in range(3) if axis != face % 3)
    return [(foremost[face], gaps[face] - wanted, scaled(outwards[face], -1))] if is_on_face else []
