"""Evenly scaled curves and meshes for one point. Their ends and soft walls are left to the arrays."""

from collections.abc import Sequence
from math import dist, hypot

import numpy as np

from ..arrays import IDENTITY_3
from ..scalar import ZERO, RareCaseError, Vector, add, dot, scaled, subtract
from ..tolerances import NOISE, TINY
from .meshes import Surface
from .scalar_regions import Region, Solid, Wall
from .scalar_volumes import even


class Mesh(Region):
    """It holds for as long as the surface has the very same vertices."""

    def __init__(self, scales: Vector, surface: Surface) -> None:
        if surface.is_hidden_by_bevel or not len(surface.elements):
            raise RareCaseError
        self._scale, self._surface, self._tree = even(*scales), surface, surface.tree(IDENTITY_3)
        self._center: Vector = tuple(surface.center.tolist())

    def nearest(self, point: Vector) -> Vector:
        return self._from_tree(self.search(self.to_tree(point))[0], point)

    def search(self, own: Vector) -> tuple[Vector, int]:
        found = self._tree.nearest_to(own)
        if found is None:
            raise RareCaseError
        return found

    def to_tree(self, point: Vector) -> Vector:
        (x, y, z), (u, v, w), scale = point, self._center, self._scale
        return x / scale - u, y / scale - v, z / scale - w

    def _from_tree(self, found: Vector, point: Vector) -> Vector:
        """Place what the tree found. It is single precision, so a point that near to it is on it."""
        placed = scaled(add(found, self._center), self._scale)
        return point if dist(placed, point) <= NOISE * hypot(*found) * self._scale else placed


class Curve(Mesh):
    def nearest(self, point: Vector) -> Vector:
        own, vertices = self.to_tree(point), self._surface.vertices
        first, second, _ = self._surface.elements[self.search(own)[1]].tolist()
        start = vertices[first].tolist()
        span = subtract(vertices[second].tolist(), start)
        share = min(max(dot(subtract(own, start), span) / max(dot(span, span), TINY), 0.0), 1.0)
        return scaled(add(add(start, span, share), self._center), self._scale)

    def walls(self, point: Vector, held: Vector) -> Sequence[Wall]:
        raise RareCaseError


class ClosedMesh(Mesh, Solid):
    def __init__(self, scales: Vector, surface: Surface) -> None:
        if not len(surface.elements) or not surface.is_closed:
            raise RareCaseError
        super().__init__(scales, surface.capped)
        self._half_size = self._surface.half_size.tolist()

    def contains(self, point: Vector) -> bool:
        own, (u, v, w) = self.to_tree(point), self._half_size
        is_boxed = abs(own[0]) <= u and abs(own[1]) <= v and abs(own[2]) <= w
        return is_boxed and bool(self._surface.contains(np.array([own]))[0])

    def nearest(self, point: Vector) -> Vector:
        return point if self.contains(point) else super().nearest(point)

    def contact(self, point: Vector) -> tuple[Vector, Vector, float]:
        """The normal is left out, as only soft walls need it."""
        if not self.contains(point):
            place = super().nearest(point)
            return place, ZERO, -dist(place, point)
        found = self._surface.nearest_exposed(IDENTITY_3, np.array([self.to_tree(point)]))
        place = self._from_tree(found[0].tolist(), point)
        return place, ZERO, dist(place, point)
