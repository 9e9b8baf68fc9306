"""Triangles, given as (T, 3, 3) corners or (T, 3) vertex numbers: what they enclose, and where they meet."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Indices, Mask, Points, cross, dot, unit
from ..tolerances import SAME_VALUE, TINY
from .nearest import nearest_of, nearest_on_segments

_NEXT = [1, 2, 0]


class Island(NamedTuple):
    """A closed, connected part of a mesh."""

    triangles: Indices  # Their numbers in the mesh.
    oriented: bool  # Whether all its normals point to the same side.
    volume: float  # Negative if they point inwards.
    low: Floats
    high: Floats


def normals_of(corners: Floats) -> Points:
    """Return unit normals, and zero for triangles without area."""
    return unit(cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), np.zeros(3))


def nearest_on_triangles(point: Floats, corners: Floats) -> Points:
    """Return each triangle's nearest point to one point."""
    spans, normals = corners[:, _NEXT] - corners, normals_of(corners)
    on_edges = nearest_of(point[None], nearest_on_segments(point, corners, spans))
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


def closed_islands(vertices: Points, triangles: Indices) -> list[Island]:
    """Return the islands, largest first; none if the mesh has a hole."""
    starts, ends = _edges(triangles)
    loose = _unpaired(starts, ends)
    if loose.any():
        triangles = _welded(vertices, np.unique([starts[loose], ends[loose]]))[triangles]
        starts, ends = _edges(triangles)
    if not len(starts) or _unpaired(starts, ends).any():
        return []
    labels = _components(len(vertices), starts, ends)
    edge_numbers = _edge_numbers(starts, ends)
    unbalanced = np.bincount(edge_numbers, np.sign(ends - starts))[edge_numbers] != 0
    disoriented = set(labels[starts[unbalanced]].tolist())
    of_triangle = labels[triangles[:, 0]]
    order = np.argsort(of_triangle, kind="stable")
    islands = []
    for members in np.split(order, np.flatnonzero(np.diff(of_triangle[order])) + 1):
        corners = vertices[triangles[members]]
        volume = float(dot(corners[:, 0], cross(corners[:, 1], corners[:, 2])).sum() / 6)
        oriented = of_triangle[members[0]] not in disoriented
        islands.append(Island(members, oriented, volume, corners.min(axis=(0, 1)), corners.max(axis=(0, 1))))
    return sorted(islands, key=lambda island: -abs(island.volume))


def _edges(triangles: Indices) -> tuple[Indices, Indices]:
    starts, ends = triangles.ravel().astype(np.int64), triangles[:, _NEXT].ravel().astype(np.int64)
    return starts[starts != ends], ends[starts != ends]


def _edge_numbers(starts: Indices, ends: Indices) -> Indices:
    pairs: Indices = (np.minimum(starts, ends) << 32) + np.maximum(starts, ends)
    return np.unique(pairs, return_inverse=True)[1]


def _unpaired(starts: Indices, ends: Indices) -> Mask:
    numbers = _edge_numbers(starts, ends)
    unpaired: Mask = np.bincount(numbers)[numbers] % 2 == 1
    return unpaired


def _welded(vertices: Points, candidates: Indices) -> Indices:
    """Return for each vertex the one that stands for it, when coincident candidates are joined."""
    cells = (vertices[candidates] - vertices.min(axis=0)) / max(2 * SAME_VALUE * float(np.ptp(vertices)), TINY)
    twins = []
    for shift in (0.1, 0.35, 0.6, 0.85):  # A pair that one grid parts shares a cell of another.
        _, first, cell = np.unique(np.floor(cells + shift), axis=0, return_index=True, return_inverse=True)
        twins.append(candidates[first[cell.ravel()]])
    return _components(len(vertices), np.tile(candidates, len(twins)), np.concatenate(twins))


def _components(count: int, starts: Indices, ends: Indices) -> Indices:
    """Return for each vertex the lowest one that edges connect it to."""
    labels = np.arange(count)
    while (apart := labels[starts] != labels[ends]).any():
        starts, ends = labels[starts[apart]], labels[ends[apart]]
        labels[np.maximum(starts, ends)] = np.minimum(starts, ends)
        while not np.array_equal(labels, labels[labels]):
            labels = labels[labels]
    return labels
