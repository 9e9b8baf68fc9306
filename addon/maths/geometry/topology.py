"""How the triangles of a mesh hang together."""

import numpy as np

from ..arrays import Indices, Points, norm
from ..tolerances import SAME_VALUE

_OBLIQUE = np.array((0.5377, 0.3188, 0.7805))  # No row of a mesh's vertices is likely to lie across it.


def border_vertices(triangles: Indices) -> Indices:
    """Return the vertices along holes and split seams."""
    starts, ends, _ = sides_of(triangles)
    edges = numbered(np.minimum(starts, ends), np.maximum(starts, ends))
    loose = np.bincount(edges)[edges] % 2 == 1
    return np.unique([starts[loose], ends[loose]])


def welded(vertices: Points, candidates: Indices) -> Indices:
    """Return for each vertex the one that stands for it, when coincident candidates are joined."""
    slack, points = SAME_VALUE * float(np.ptp(vertices)), vertices.take(candidates, axis=0)
    order = np.argsort(along := points @ _OBLIQUE)
    links, step = [np.empty((2, 0), dtype=int)], 1
    # Twins are nearly neighbours along a line. Each that has found one leaves, so that a crowd is soon through.
    while len(near := np.flatnonzero(along[order[step:]] - along[order[:-step]] <= slack)):
        near = near[norm(points.take(order[near + step], axis=0) - points.take(order[near], axis=0)) <= slack]
        links.append(candidates[order[np.stack([near, near + step])]])
        order, step = np.delete(order, near + step), 1 if len(near) else step + 1
    return components(len(vertices), *np.concatenate(links, axis=1))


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
