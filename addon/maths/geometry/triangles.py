"""Many segments, or triangles given as (T, 3, 3) corners: their nearest points, and where they meet."""

import numpy as np

from ..arrays import Floats, Indices, Points, cross, dot, norm, unit
from ..tolerances import TINY

_NEXT = [1, 2, 0]


def shares_along(points: Floats, starts: Floats, spans: Floats) -> Floats:
    """Return where points lie along lines: 0 at the start and 1 a span further. The arrays broadcast."""
    return dot(points - starts, spans) / np.maximum(dot(spans, spans), TINY)


def nearest_on_segments(points: Floats, starts: Floats, spans: Floats) -> Floats:
    return starts + np.clip(shares_along(points, starts, spans), 0, 1)[..., None] * spans


def corner_columns(vertices: Points, triangles: Indices) -> Floats:
    """Return (3, 3, T): by corner, coordinate and triangle. Sums over many are far quicker so than in rows."""
    return np.ascontiguousarray(vertices.T).take(triangles.T, axis=1).swapaxes(0, 1)


def normals_of(corners: Floats) -> Points:
    """Return unit normals, and zero for triangles without area."""
    return unit(cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), np.zeros(3))


def nearest_on_triangles(point: Floats, corners: Floats) -> Points:
    """Return each triangle's nearest point to one point."""
    spans, normals = corners[:, _NEXT] - corners, normals_of(corners)
    candidates = nearest_on_segments(point, corners, spans)
    on_edges = candidates[np.arange(len(corners)), norm(candidates - point).argmin(axis=1)]
    over = (dot(cross(spans, point - corners), normals[:, None]) > 0).all(axis=1)
    return np.where(over[:, None], point - normals * dot(point - corners[:, 0], normals)[:, None], on_edges)


def crossings(first: Floats, second: Floats) -> tuple[Points, Points]:
    """Return the start and span of the segment in which each pair of triangles meets, given that it does."""
    direction = cross(normals_of(first), normals_of(second))
    lows, highs = [], []
    for corners, other in ((first, second), (second, first)):
        heights = dot(corners - other[:, :1], normals_of(other)[:, None])
        drops = heights - heights[:, _NEXT]
        cuts = (heights * heights[:, _NEXT] <= 0) & (drops != 0)
        points = corners + (corners[:, _NEXT] - corners) * (heights / np.where(cuts, drops, 1))[:, :, None]
        along = dot(points, direction[:, None])
        lows.append(np.where(cuts, along, np.inf).min(axis=1))
        highs.append(np.where(cuts, along, -np.inf).max(axis=1))
    low, high = np.maximum(*lows), np.minimum(*highs)
    meet = low <= high
    on_line = points[np.arange(len(points)), cuts.argmax(axis=1)]
    step = direction / np.maximum(dot(direction, direction), TINY)[:, None]
    low, high = np.where(meet, low, np.nan), np.where(meet, high, np.nan)
    return on_line + step * (low - dot(on_line, direction))[:, None], step * (high - low)[:, None]
