"""Blender's bounding volume hierarchy, searched with arrays."""

from functools import cached_property
from math import dist, inf
from typing import Any

import numpy as np
from mathutils.bvhtree import BVHTree

from ...maths.arrays import Floats, Indices, Points
from ...maths.geometry.triangles import corner_columns, crossings
from ...maths.scalar import ZERO, Vector, add, subtract, unit

_NOWHERE = (np.nan,) * 3, 0
_FEW = 600  # So many triangles are indexed as quickly as some are picked from them.
_GROWTH = 1.3
_LEAST_GROWN = 0.09  # The radius of a patch that has had to grow, as a share of the whole's size.


class Patch:
    """The index of some triangles: all that come within `radius` of `center`, or of a ray from there."""

    def __init__(self, tree: "Tree", numbers: Indices, center: Vector = ZERO, radius: float = inf) -> None:
        self.numbers, self.center, self.radius = numbers, center, radius
        elements = tree.elements.take(numbers, axis=0)
        is_used, renumbered = np.zeros(len(tree.vertices), dtype=bool), np.empty(len(tree.vertices), dtype=int)
        is_used[elements] = True
        used = np.flatnonzero(is_used)
        renumbered[used] = np.arange(len(used))
        self._arrays = tree.vertices.take(used, axis=0), renumbered.take(elements)
        # Rows as lists would keep Python's collector busy for longer than the tree takes.
        vertices, triangles = (list(zip(*each.T.tolist(), strict=True)) for each in self._arrays)
        self.search: Any = BVHTree.FromPolygons(vertices, triangles, all_triangles=True, epsilon=0)

    @cached_property
    def seams(self) -> tuple[Indices, Points, Points]:
        """The pairs of triangles that cut through each other, and the start and span of each cut."""
        vertices, elements = self._arrays
        pairs = np.array(self.search.overlap(self.search) if len(elements) else (), dtype=int).reshape(-1, 2)
        starts, spans = crossings(*vertices[elements[pairs.T]])
        real = np.isfinite(spans).all(axis=1)
        return self.numbers[pairs[real]], starts[real], spans[real]


class Tree:
    """Triangles to search. A segment is the triangle (start, end, start). Rows that are not finite find nothing.

    One that `is_fleeting` serves for a single pose, so it indexes only the patches that are asked about.
    """

    def __init__(self, vertices: Points, elements: Indices, *, is_fleeting: bool = False) -> None:
        self.vertices, self.elements = vertices, elements
        self._patches: dict[tuple[str, Vector], Patch] = {}
        # How many more triangles its patches may hold, before the whole would have been cheaper.
        self._allowance = len(elements) - _FEW if is_fleeting else 0

    @cached_property
    def cast_one(self) -> Any:
        return self._whole.search.ray_cast

    def caster(self, start: Vector, ray: Vector) -> Any:
        """Return a `cast_one` that is good along one ray. It numbers the elements in its own way."""
        return self._patch("ray", start, 0.0, ray).search.ray_cast

    def nearest(self, points: Points) -> tuple[Points, Indices]:
        """Return the nearest points, and the elements that they lie on."""
        found, elements = np.full(points.shape, np.nan), np.zeros(len(points), dtype=int)
        rows = np.flatnonzero(np.isfinite(points).all(axis=1))
        if len(rows):
            hits = [hit or _NOWHERE for hit in map(self.nearest_to, points[rows].tolist())]
            found[rows], elements[rows] = zip(*hits, strict=True)
        return found, elements

    def nearest_to(self, point: Vector) -> tuple[Vector, int] | None:
        """Do what `nearest` does for one point in plain floats."""
        patch = self._patches.get(("near", ZERO)) or self._patch("near", point, self._surely_within(point))
        place, _, element, distance = patch.search.find_nearest(point)
        distance = inf if place is None else distance
        if dist(point, patch.center) + distance > patch.radius:
            patch = self._patch("near", point, min(distance, self._surely_within(point)))
            place, _, element, _ = patch.search.find_nearest(point)
        return None if place is None else (place[:], patch.numbers.item(element))

    def within(self, point: Floats, distance: float) -> Indices:
        """Return the elements that come this near to a point."""
        patch = self._patch("near", center := point.tolist(), distance)
        return patch.numbers.take([hit[2] for hit in patch.search.find_nearest_range(center, distance)])

    def seams(self, point: Floats, distance: float) -> tuple[Indices, Points, Points]:
        """Return `Patch.seams`, with at least those that come this near to a point."""
        return self._patch("seams", point.tolist(), distance).seams

    @cached_property
    def _whole(self) -> Patch:
        self._allowance = 0
        return Patch(self, np.arange(len(self.elements)))

    @cached_property
    def _balls(self) -> tuple[Floats, Floats, float]:
        """Each triangle's first corner as a column, how far it reaches from there, and the size of the whole."""
        first, second, third = corner_columns(self.vertices.astype(np.float32), self.elements)
        widths = np.sqrt(np.maximum(_squares(second - first), _squares(third - first)))
        return first, widths, dist(first.min(axis=1), first.max(axis=1))

    def _surely_within(self, point: Vector) -> float:
        """Return a distance at which there is a triangle."""
        return float(_squares(self._balls[0] - _column(point)).min()) ** 0.5 * 1.01 if self._allowance > 0 else inf

    def _patch(self, use: str, point: Vector, reach: float, ray: Vector = ZERO) -> Patch:
        """Return a patch that holds all within reach of a point, or of a ray from there. Each use has its own."""
        if self._allowance <= 0:
            self._patches[use, ray] = self._whole
        known = self._patches.get((use, ray))
        if known and (known.radius == inf or dist(point, known.center) + reach <= known.radius):
            return known
        firsts, widths, size = self._balls
        if known:
            apart = dist(point, known.center)
            if known.radius + apart > reach:  # Take the ball round both.
                both = (known.radius + apart + reach) / 2
                point, reach = (
                    add(known.center, subtract(point, known.center), (both - known.radius) / apart if apart else 0),
                    both,
                )
            reach = max(_GROWTH * reach, _LEAST_GROWN * size)
        offsets = firsts - _column(point)
        squares = _squares(offsets) - np.maximum(_column(unit(ray, ZERO))[:, 0] @ offsets, 0) ** 2
        # A little more, against rounding. What is not finite takes them all.
        numbers = np.flatnonzero(~(squares > (widths + reach + size / 500) ** 2))
        self._allowance -= len(numbers) + _FEW // 4
        self._patches[use, ray] = Patch(self, numbers, point, reach) if self._allowance > 0 else self._whole
        return self._patches[use, ray]


def _column(vector: Vector) -> Floats:
    return np.array(vector, np.float32)[:, None]


def _squares(columns: Floats) -> Floats:
    squares: Floats = np.einsum("ij,ij->j", columns, columns)
    return squares
