"""Blender's bounding volume hierarchy, searched with arrays."""

from functools import cached_property
from typing import Any

import numpy as np
from mathutils.bvhtree import BVHTree

from ...maths.arrays import Floats, Indices, Points
from ...maths.geometry.triangles import crossings
from ...maths.scalar import Vector

_NOWHERE = (np.nan,) * 3, None, 0, np.inf


class Tree:
    """Triangles to search. A segment is the triangle (start, end, start). Rows that are not finite find nothing."""

    def __init__(self, vertices: Points, elements: Indices) -> None:
        self.vertices, self.elements = vertices, elements
        # Rows as lists would keep Python's collector busy for longer than the tree takes.
        rows = (list(zip(*each.T.tolist(), strict=True)) for each in (vertices, elements))
        self.search: Any = BVHTree.FromPolygons(*rows, all_triangles=True, epsilon=0)
        self.cast_one: Any = self.search.ray_cast

    def nearest(self, points: Points) -> tuple[Points, Indices]:
        """Return the nearest points, and the elements that they lie on."""
        found, elements = np.full(points.shape, np.nan), np.zeros(len(points), dtype=int)
        rows = np.flatnonzero(np.isfinite(points).all(axis=1))
        if len(rows):
            hits = [_NOWHERE if hit[0] is None else hit for hit in map(self.search.find_nearest, points[rows].tolist())]
            found[rows], elements[rows] = [hit[0][:] for hit in hits], [hit[2] for hit in hits]
        return found, elements

    def nearest_to(self, point: Vector) -> tuple[Vector, int] | None:
        """Do what `nearest` does for one point in plain floats."""
        place, _, element, _ = self.search.find_nearest(point)
        return None if place is None else (place[:], element)

    def within(self, point: Floats, distance: float) -> Indices:
        """Return the elements that come this near to a point."""
        return np.array([hit[2] for hit in self.search.find_nearest_range(point.tolist(), distance)], dtype=int)

    @cached_property
    def seams(self) -> tuple[Indices, Points, Points]:
        """The pairs of triangles that cut through each other, and the start and span of each cut."""
        pairs = np.array(self.search.overlap(self.search), dtype=int).reshape(-1, 2)
        starts, spans = crossings(*self.vertices[self.elements[pairs.T]])
        real = np.isfinite(spans).all(axis=1)
        return pairs[real], starts[real], spans[real]
