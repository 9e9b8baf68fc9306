"""Find the line down the middle of a drawn hose, and share the hose out among the bones along it."""

import numpy as np

from ..arrays import IDENTITY_3, Floats, Points, dot, norm, unit
from .pivots import Paint

# For each round, the slices each way that one is held against. Round a sharp elbow several have only its outer side,
# but widths say little until the line has found the paint.
_BESIDE = (1, 1, 4, 4, 4)
_STRAIGHT = 0.02  # A hose that strays from its chord by less than this share of its length was meant to be straight.
_IN_CAP = 0.9  # A slice that is nearer to a tip than this share of its half width is in the cap.
_NARROW = 0.7
_SMOOTHING = 0.85  # Of the half width.
_MOST_POINTS = 20_000


def spine_of(paint: Paint, ends: Points, normal: Floats, count: int) -> Points:
    """Return the joints of `count` equal bones through the paint. Straight paint has them level with these `ends`."""
    step = len(paint.points) // _MOST_POINTS + 1
    points, radii = paint.points[::step], paint.radii[::step]
    points = points - np.outer((points - ends[0]) @ normal, normal)
    spine = straight = _evenly(ends, count)
    for beside in _BESIDE:
        middles, caps = _middles(spine, points, radii, normal, beside)
        if len(middles) < 3:
            return straight
        spine = _smoothed(_evenly(middles, count), float(caps.max()))
        # Out to the ends of the paint, less the radius of each cap.
        along, length = _measured(spine, points)[0] / count, _length(spine)
        reaches = np.array([(radii - along * length).max(), (radii + (along - 1) * length).max()]) - caps
        outwards = unit(spine[[0, -1]] - spine[[1, -2]], IDENTITY_3[0])
        first, last = spine[[0, -1]] + outwards * np.maximum(reaches, -length / count / 2)[:, None]
        spine = _evenly(np.vstack([first, spine[1:-1], last]), count)
    offsets = np.cross(spine - spine[0], unit(spine[-1] - spine[0], IDENTITY_3[0]))
    if norm(offsets).max() >= _STRAIGHT * _length(spine):
        return spine
    # Off the middle of the paint, the bones would stretch it in one bend and squash it in the other.
    return np.asarray(straight + _measured(straight, spine)[1].mean(axis=0))


def weights_along(joints: Points, points: Points) -> Floats:
    """Return each bone's share of each point, as (points, bones). It passes from the middle of one to the next."""
    count = len(joints) - 1
    along = np.clip(_measured(joints, points)[0], 0.5, count - 0.5)
    return np.asarray(np.maximum(1 - np.abs(along[:, None] - np.arange(count) - 0.5), 0))


def _middles(spine: Points, points: Points, radii: Floats, normal: Floats, beside: int) -> tuple[Points, Floats]:
    """Return the middle of the paint beside each joint, but for the caps. Also their radii, since a hose may taper."""
    along, offsets, directions = _measured(spine, points)
    across, spacing = dot(offsets, np.cross(normal, directions)), _length(spine) / (len(spine) - 1)
    joints, slices = np.rint(along), []
    for joint in np.unique(joints):
        here = joints == joint
        low, high = (across - radii)[here].min(), (across + radii)[here].max()
        side = unit(np.cross(normal, directions[here].mean(axis=0)), IDENTITY_3[0])
        middle = (points - offsets)[here].mean(axis=0) + side * (low + high) / 2
        slices.append((middle, (high - low) / 2, along[here].mean() * spacing))
    middles, halves, places = map(np.array, zip(*slices, strict=True))
    to_tip = np.minimum(places - (along * spacing - radii).min(), (along * spacing + radii).max() - places)
    # A slice that is much narrower than those beside it has points on one side only.
    widest = np.array([halves[max(at - beside, 0) : at + beside + 1].max() for at in range(len(halves))])
    is_whole = (to_tip >= _IN_CAP * halves) & (halves >= _NARROW * widest)
    return middles[is_whole], halves[is_whole][[0, -1]] if is_whole.any() else np.zeros(2)


def _smoothed(line: Points, half_width: float) -> Points:
    """Even out changes of curvature that are short beside the hose's width. An even bend stays as it is."""
    changes = np.diff(np.eye(len(line)), 3, axis=0)
    stiffness = (_SMOOTHING * half_width / _length(line) * (len(line) - 1)) ** 4
    return np.linalg.solve(np.eye(len(line)) + stiffness * changes.T @ changes, line)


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
