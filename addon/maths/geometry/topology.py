"""How the triangles of a mesh hang together."""

import numpy as np

from ..arrays import Indices, Points
from ..tolerances import SAME_VALUE, TINY


def border_vertices(triangles: Indices) -> Indices:
    """Return the vertices along holes and split seams."""
    starts, ends, _ = sides_of(triangles)
    edges = numbered(np.minimum(starts, ends), np.maximum(starts, ends))
    loose = np.bincount(edges)[edges] % 2 == 1
    return np.unique([starts[loose], ends[loose]])


def welded(vertices: Points, candidates: Indices) -> Indices:
    """Return for each vertex the one that stands for it, when coincident candidates are joined."""
    cells = (vertices[candidates] - vertices.min(axis=0)) / max(2 * SAME_VALUE * float(np.ptp(vertices)), TINY)
    twins = []
    for shift in (0.1, 0.35, 0.6, 0.85):  # A pair that one grid parts shares a cell of another.
        keys = (cells + shift).astype(np.int64) @ (1 << 40, 1 << 20, 1)
        _, first, cell = np.unique(keys, return_index=True, return_inverse=True)
        twins.append(candidates[first[cell]])
    return components(len(vertices), np.tile(candidates, len(twins)), np.concatenate(twins))


def sides_of(triangles: Indices) -> tuple[Indices, Indices, Indices]:
    """Return the start, end and triangle of each side that has two ends."""
    starts, ends = triangles.ravel().astype(np.int64), np.roll(triangles, -1, axis=1).ravel().astype(np.int64)
    sides = np.flatnonzero(starts != ends)
    return starts[sides], ends[sides], sides // 3


def numbered(firsts: Indices, seconds: Indices) -> Indices:
    """Return the same number, from 0 up, for pairs that are the same."""
    numbers: Indices = np.unique((firsts.astype(np.int64) << 32) + seconds, return_inverse=True)[1]
    return numbers


def components(count: int, starts: Indices, ends: Indices) -> Indices:
    """Return for each node the lowest one that links connect it to."""
    labels = np.arange(count)
    while (apart := labels[starts] != labels[ends]).any():
        starts, ends = labels[starts[apart]], labels[ends[apart]]
        labels[np.maximum(starts, ends)] = np.minimum(starts, ends)
        while not np.array_equal(labels, labels[labels]):
            labels = labels[labels]
    return labels
