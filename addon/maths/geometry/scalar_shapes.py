"""The shapes without thickness in plain floats. Each takes the scales along its axes, then its settings."""

from collections.abc import Sequence
from math import asin, atan2, copysign, cos, dist, hypot, pi, sin, tau

from ..scalar import ZERO, RareCaseError, Vector, dot, scaled, subtract, unit
from ..tolerances import LEAST_RATIO, NOISE, TINY
from .scalar_regions import Region, Wall
from .scalar_volumes import UNSCALED_AXES, Box, Convex, Cylinder, even, less


class Plane(Region):
    def __init__(self, scales: Vector) -> None:
        """No scale changes a plane."""

    def nearest(self, point: Vector) -> Vector:
        return point[0], point[1], 0.0


class _Plate(Region):
    """A convex volume without height. Its last face, the top, is no limit."""

    def __init__(self, volume: Convex) -> None:
        self._volume = volume

    def nearest(self, point: Vector) -> Vector:
        return self._volume.nearest(point)

    def walls(self, point: Vector, held: Vector) -> Sequence[Wall]:
        return self._volume.walls(point, held)[:-1]


class Rectangle(_Plate):
    def __init__(self, scales: Vector, size: Vector) -> None:
        super().__init__(Box(scales, (size[0], size[1], 0.0)))

    def inset(self, margin: float) -> Region:
        x, y = less(margin, *self._volume.half_size[:2])
        return Rectangle(UNSCALED_AXES, (2 * x, 2 * y, 0.0))


class Disc(_Plate):
    def __init__(self, scales: Vector, radius: float) -> None:
        super().__init__(Cylinder(scales, radius, 0.0))

    def inset(self, margin: float) -> Region:
        return Disc(UNSCALED_AXES, less(margin, self._volume.half_size[0])[0])


class Line(Region):
    def __init__(self, scales: Vector, start: Vector, end: Vector, infinite: bool) -> None:
        x, y, z = scales
        self._start = x * start[0], y * start[1], z * start[2]
        span = subtract((x * end[0], y * end[1], z * end[2]), self._start)
        self.direction, self._length, self._infinite = unit(span, ZERO), hypot(*span), infinite

    def nearest(self, point: Vector) -> Vector:
        (x, y, z), (u, v, w), length = self._start, self.direction, self._length
        along = (point[0] - x) * u + (point[1] - y) * v + (point[2] - z) * w
        if not self._infinite:
            along = 0.0 if along < 0 else length if along > length else along
        return x + along * u, y + along * v, z + along * w

    def walls(self, point: Vector, held: Vector) -> Sequence[Wall]:
        if self._infinite:
            return ()
        half = self._length / 2
        from_middle = dot(subtract(point, self._start), self.direction) - half
        return ((half - abs(from_middle), half, scaled(self.direction, copysign(1, from_middle))),)


class _Round(Region):
    def __init__(self, scales: Vector, radius: float, angle_start: float = 0.0, angle_end: float = tau) -> None:
        self._radius, self._start = radius * even(scales[0], scales[1]), angle_start
        self._span = tau if abs(angle_end - angle_start) >= tau - NOISE else (angle_end - angle_start) % tau

    def _spoke(self, angle: float, length: float = 1.0) -> Vector:
        return cos(self._start + angle) * length, sin(self._start + angle) * length, 0.0

    def _polar(self, point: Vector) -> tuple[float, float]:
        """Return the radius, and the angle from the start that counts outwards from the nearer end."""
        distance, shift = hypot(point[0], point[1]), pi - self._span / 2 + LEAST_RATIO
        if distance <= NOISE * self._radius:
            return distance, 0.0
        return distance, (atan2(point[1], point[0]) - self._start + shift) % tau - shift

    def _clipped(self, angle: float) -> float:
        return 0.0 if angle < 0 else self._span if angle > self._span else angle


class Arc(_Round):
    """Without angles it is a whole circle."""

    def nearest(self, point: Vector) -> Vector:
        return self._spoke(self._clipped(self._polar(point)[1]), self._radius)

    def walls(self, point: Vector, held: Vector) -> Sequence[Wall]:
        if self._span >= tau:
            return ()
        distance, angle = self._polar(point)
        radius, angle = self._radius, self._clipped(angle)
        if distance <= NOISE * radius:
            raise RareCaseError
        half, side = self._span / 2, copysign(1, angle - self._span / 2)
        x, y, _ = self._spoke(angle)
        straight = max((point[1] * x - point[0] * y) * side, 0.0)
        bent = radius * atan2(straight, point[0] * x + point[1] * y)

        def slide(held: Vector, gain: float) -> Vector:
            return self._spoke(self._clipped(angle - side * gain / radius), radius)

        return ((radius * (half - abs(angle - half)) - max(straight, bent), radius * half, slide),)


class Sector(_Round):
    def nearest(self, point: Vector) -> Vector:
        level, radius = (point[0], point[1], 0.0), self._radius
        distance, angle = self._polar(level)
        if 0 <= angle <= self._span or self._span >= tau:
            return level if distance <= radius else scaled(level, radius / distance)
        side = self._spoke(self._clipped(angle))
        return scaled(side, min(max(dot(level, side), 0.0), radius))

    def walls(self, point: Vector, held: Vector) -> Sequence[Wall]:
        distance, angle = self._polar(held)
        angle, overshoot = self._clipped(angle), subtract(point, held)

        def room(left: float, outwards: Vector) -> float:
            return left - max(dot(overshoot, outwards), 0.0) if left <= NOISE * self._radius else left

        spoke = self._spoke(angle)
        rim = room(self._radius - distance, spoke), self._radius, spoke
        if self._span >= tau:
            return (rim,)
        side = copysign(1, angle - self._span / 2)
        end = self._span if side > 0 else 0.0
        sine = sin(min(abs(angle - end), pi / 2))

        def slide(held: Vector, gain: float) -> Vector:
            turned = asin(min(max(sine + gain / max(distance, TINY), 0.0), 1.0))
            return self._spoke(end - side * turned, dist(held, ZERO))

        depth = distance * sin(min(self._span, pi) / 2)
        return rim, (room(distance * sine, self._spoke(end + side * pi / 2)), depth, slide)
