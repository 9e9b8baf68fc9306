"""Find the line down the middle of a drawn hose, and share the hose out among the bones along it."""

import numpy as np

from ..arrays import IDENTITY_3, Floats, Points, dot, norm, unit
from .pivots import Paint

_ROUNDS = 5
_STRAIGHT = 0.02  # A hose that strays from its chord by less than this share of its length was meant to be straight.
_MOST_POINTS = 20_000


def spine_of(paint: Paint, ends: Points, normal: Floats, count: int) -> Points:
    """Return the joints of `count` equal bones through the paint. Straight paint has them between these `ends`."""
    step = len(paint.points) // _MOST_POINTS + 1
    points, radii = paint.points[::step], paint.radii[::step]
    points = points - np.outer((points - ends[0]) @ normal, normal)
    spine = straight = _evenly(ends, count)
    for _ in range(_ROUNDS):
        middles, half_width = _middles(spine, points, radii, normal)
        if len(middles) < 3:
            return straight
        spine = _evenly(middles, count)
        # Out to the ends of the paint, less the radius of a cap.
        along, spacing = _measured(spine, points)[0] / count, _length(spine)
        reaches = np.array([(radii - along * spacing).max(), (radii + (along - 1) * spacing).max()]) - half_width
        outwards = unit(spine[[0, -1]] - spine[[1, -2]], IDENTITY_3[0])
        first, last = spine[[0, -1]] + outwards * reaches[:, None]
        spine = _evenly(np.vstack([first, spine[1:-1], last]), count)
    offsets = np.cross(spine - spine[0], unit(spine[-1] - spine[0], IDENTITY_3[0]))
    return straight if norm(offsets).max() < _STRAIGHT * _length(spine) else spine


def weights_along(joints: Points, points: Points) -> Floats:
    """Return each bone's share of each point, as (points, bones). It passes from the middle of one to the next."""
    count = len(joints) - 1
    along = np.clip(_measured(joints, points)[0], 0.5, count - 0.5)
    return np.asarray(np.maximum(1 - np.abs(along[:, None] - np.arange(count) - 0.5), 0))


def _middles(spine: Points, points: Points, radii: Floats, normal: Floats) -> tuple[Points, float]:
    """Return the middle of the paint beside each joint, but for the caps. Also half its width."""
    along, offsets, directions = _measured(spine, points)
    across = dot(offsets, np.cross(normal, directions))
    joints, middles, halves = np.rint(along), [], []
    for joint in np.unique(joints):
        here = joints == joint
        low, high = (across - radii)[here].min(), (across + radii)[here].max()
        side = unit(np.cross(normal, directions[here].mean(axis=0)), IDENTITY_3[0])
        middles.append((points - offsets)[here].mean(axis=0) + side * (low + high) / 2)
        halves.append((high - low) / 2)
    half_width = float(np.median(halves))
    return np.array(middles)[np.array(halves) >= 0.8 * half_width], half_width


def _measured(joints: Points, points: Points) -> tuple[Floats, Points, Points]:
    """Return how far along a line of joints each point is, counted in bones; its offset; and the line's direction.

    The line runs on beyond its ends.
    """
    spans = np.diff(joints, axis=0)
    offsets = points[:, None] - joints[:-1]
    shares = dot(offsets, spans) / dot(spans, spans)
    distances = norm(offsets - np.clip(shares, 0, 1)[..., None] * spans)
    rows, nearest = np.arange(len(points)), distances.argmin(axis=1)
    own = shares[rows, nearest]
    return nearest + own, offsets[rows, nearest] - own[:, None] * spans[nearest], unit(spans, IDENTITY_3[0])[nearest]


def _evenly(line: Points, count: int) -> Points:
    places = np.concatenate([[0], np.cumsum(norm(np.diff(line, axis=0)))])
    return np.column_stack([np.interp(np.linspace(0, places[-1], count + 1), places, axis) for axis in line.T])


def _length(line: Points) -> float:
    return float(norm(np.diff(line, axis=0)).sum())
