"""Sphere, box, cylinder and capsule in plain floats. Each takes the scales along its axes, then its settings."""

from collections.abc import Sequence
from math import copysign, dist, hypot

from ..scalar import ZERO, RareCaseError, Vector, add, scaled, subtract
from ..tolerances import LEAST_RATIO, NOISE, UNSCALED
from .scalar_regions import Solid, Wall

Face = tuple[float, float, Vector]  # Room, depth and normal. In the very middle of a round one the normal is ZERO.
UNSCALED_AXES: Vector = (1.0, 1.0, 1.0)
_X, _Y, _Z = (
    ((-1.0, 0.0, 0.0), (1.0, 0.0, 0.0)),
    ((0.0, -1.0, 0.0), (0.0, 1.0, 0.0)),
    ((0.0, 0.0, -1.0), (0.0, 0.0, 1.0)),
)


def even(*scales: float) -> float:
    """Return the one scale that keeps a round shape round."""
    if max(scales) - min(scales) > UNSCALED * scales[0]:
        raise RareCaseError
    return scales[0]


def less(margin: float, *sizes: float) -> list[float]:
    """Return sizes less a margin, which must leave something of each."""
    if min(sizes) < margin:
        raise RareCaseError
    return [size - margin for size in sizes]


class Convex(Solid):
    half_size: Vector

    def faces(self, point: Vector) -> Sequence[Face]:
        """Return the faces, seen from inside; of two opposite ones, the nearer."""
        raise NotImplementedError

    def walls(self, point: Vector, held: Vector) -> Sequence[Wall]:
        if held is point:
            return self.faces(held)
        x, y, z = point[0] - held[0], point[1] - held[1], point[2] - held[2]
        walls: list[Wall] = []
        for room, depth, normal in self.faces(held):
            past = x * normal[0] + y * normal[1] + z * normal[2]
            walls.append((room - past if past > 0 else room, depth, normal))
        return walls

    def contact(self, point: Vector) -> tuple[Vector, Vector, float]:
        held = self.nearest(point)
        past = dist(point, held)
        if past > LEAST_RATIO:
            return held, scaled(subtract(point, held), 1 / past), -past
        faces = self.faces(held)
        room, _, normal = faces[0]
        for other, _, other_normal in faces[1:]:
            if other + NOISE * abs(other) < room:
                room, normal = other, other_normal
        if normal is ZERO:
            raise RareCaseError
        return add(point, normal, room), normal, room


def _slab(place: float, half: float, normals: tuple[Vector, Vector]) -> Face:
    return (half + place, half, normals[0]) if place < -NOISE * half else (half - place, half, normals[1])


def _round_face(x: float, y: float, z: float, radius: float) -> Face:
    distance = hypot(x, y, z)
    if distance <= NOISE * radius:
        return radius, radius, ZERO
    return radius - distance, radius, (x / distance, y / distance, z / distance)


class Box(Convex):
    def __init__(self, scales: Vector, size: Vector) -> None:
        self.half_size = scales[0] * size[0] / 2, scales[1] * size[1] / 2, scales[2] * size[2] / 2

    def inset(self, margin: float) -> Solid:
        x, y, z = less(margin, *self.half_size)
        return Box(UNSCALED_AXES, (2 * x, 2 * y, 2 * z))

    def nearest(self, point: Vector) -> Vector:
        (x, y, z), (u, v, w) = point, self.half_size
        if -u <= x <= u and -v <= y <= v and -w <= z <= w:
            return point
        return (
            u if x > u else -u if x < -u else x,
            v if y > v else -v if y < -v else y,
            w if z > w else -w if z < -w else z,
        )

    def faces(self, point: Vector) -> Sequence[Face]:
        (x, y, z), (u, v, w) = point, self.half_size
        return _slab(x, u, _X), _slab(y, v, _Y), _slab(z, w, _Z)


class Cylinder(Convex):
    def __init__(self, scales: Vector, radius: float, length: float) -> None:
        radius *= even(scales[0], scales[1])
        self.half_size = radius, radius, scales[2] * length / 2

    def inset(self, margin: float) -> Solid:
        radius, _, half = less(margin, *self.half_size)
        return Cylinder(UNSCALED_AXES, radius, 2 * half)

    def nearest(self, point: Vector) -> Vector:
        (x, y, z), (radius, _, half) = point, self.half_size
        distance = hypot(x, y)
        if distance > radius:
            x, y = x * radius / distance, y * radius / distance
        elif -half <= z <= half:
            return point
        return x, y, half if z > half else -half if z < -half else z

    def faces(self, point: Vector) -> Sequence[Face]:
        (x, y, z), (radius, _, half) = point, self.half_size
        return _round_face(x, y, 0.0, radius), _slab(z, half, _Z)


class Capsule(Convex):
    def __init__(self, scales: Vector, radius: float, length: float) -> None:
        self._radius, self._half = radius * max(scales[0], scales[1]), scales[2] * length / 2
        self.half_size = self._radius, self._radius, self._radius + self._half

    def inset(self, margin: float) -> Solid:
        return Capsule(UNSCALED_AXES, less(margin, self._radius)[0], 2 * self._half)

    def nearest(self, point: Vector) -> Vector:
        (x, y, z), half = point, self._half
        level = z if -half <= z <= half else copysign(half, z)
        distance = hypot(x, y, z - level)
        if distance <= self._radius:
            return point
        share = self._radius / distance
        return x * share, y * share, level + (z - level) * share

    def walls(self, point: Vector, held: Vector) -> Sequence[Wall]:
        return self.faces(point)  # A round face measures from outside too.

    def contact(self, point: Vector) -> tuple[Vector, Vector, float]:
        ((room, _, normal),) = self.faces(point)
        if normal is ZERO:
            raise RareCaseError
        return add(point, normal, room), normal, room

    def faces(self, point: Vector) -> Sequence[Face]:
        (x, y, z), half = point, self._half
        return (_round_face(x, y, 0.0 if -half <= z <= half else z - copysign(half, z), self._radius),)


def sphere(scales: Vector, radius: float) -> Capsule:
    even(*scales)
    return Capsule(scales, radius, 0.0)
