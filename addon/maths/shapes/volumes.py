"""Sphere, box, cylinder and capsule. Under shear they are ellipsoids, parallelepipeds and slanted cylinders."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import copysign, dist, hypot

import numpy as np

from ..geometry import wires
from ..geometry.half_spaces import HalfSpace
from ..geometry.wires import Wire
from ..scalar import ZERO, Vector, add, cross, dot, scaled, subtract, unit
from ..tolerances import LEAST_RATIO, NOISE
from .bodies import Body, Field
from .nearest import OBLIQUE, Ellipsoid, Wall, across, ball_wall, clamp_to_ball, first_least, nearest_on_segment
from .placement import AXES, Placement
from .shape import DEPTH_WEIGHT, Contact, Inset, Volume, between_faces, depth_scaled

_BISECTIONS = 45
_OTHER_AXES = ((1, 2), (2, 0), (0, 1))
_TO_XZ, _TO_YZ = [0, 2, 1], [2, 0, 1]
_UPRIGHTS = np.array([[(x, y, -1.0), (x, y, 1.0)] for x, y in ((1, 0), (0, 1), (-1, 0), (0, -1))])


class Convex(Volume):
    """A volume that follows from `clamp` and its faces."""

    def faces(self, point: Vector) -> Sequence[Wall]:
        """Return the smooth parts of the surface, each as if it had no edge; of two opposite ones, the nearer."""
        raise NotImplementedError

    def walls(self, point: Vector, band: float) -> Sequence[Wall]:
        if self.placement.is_square or (held := self.clamp(point)) is point:
            return self.faces(point)
        # An overshoot is a sum of normals, and `outwards` picks out each face's part of it.
        overshoot = subtract(point, held)
        return [
            Wall(room - abs(dot(overshoot, outwards)), depth, normal, outwards)
            for room, depth, normal, outwards, _ in self.faces(held)
        ]

    def contact(self, point: Vector) -> Contact:
        held = self.clamp(point)
        past = dist(point, held)
        if past > LEAST_RATIO:
            return Contact(held, scaled(subtract(point, held), 1 / past), -past)
        faces = self.faces(held)
        room, _, normal, _, _ = faces[first_least([face.room for face in faces])]
        return Contact(held, normal, -past) if past else Contact(add(point, normal, room), normal, max(room, 0.0))

    def inside(self) -> Field:
        def measure(points: Sequence[Vector]) -> list[list[HalfSpace]]:
            return [between_faces(self.faces(point), subtract(point, self.placement.origin)) for point in points]

        return Field(measure, self._size(self.half_size), is_convex=True, is_distance=True)

    def _slab(self, own: Vector, axis: int, half: float) -> Wall:
        """Return the nearer of two parallel faces."""
        spacing, ahead, behind = self.placement.slabs[axis]
        if (along := own[axis]) < -NOISE * half:
            return Wall((half + along) * spacing, half * spacing, *behind)
        return Wall((half - along) * spacing, half * spacing, *ahead)


class _Smooth(Convex):
    """It has one face, which measures from outside too."""

    def walls(self, point: Vector, band: float) -> Sequence[Wall]:
        return self.faces(point)

    def contact(self, point: Vector) -> Contact:
        ((room, _, normal, _, _),) = self.faces(point)
        return Contact(add(point, normal, room), normal, room)

    def outside(self) -> Field:
        def measure(points: Sequence[Vector]) -> list[list[HalfSpace]]:
            return [[(x, y, z, -room)] for ((room, _, (x, y, z), _, _),) in map(self.faces, points)]

        return Field(measure, self._size(self.half_size), is_distance=True, is_obstacle=True)


@dataclass(eq=False)
class Sphere(_Smooth):
    radius: float
    turns_about = ""

    @cached_property
    def _ellipsoid(self) -> Ellipsoid:
        return Ellipsoid.spanned_by(self.placement.axes, self.radius, self.placement.origin)

    @property
    def half_size(self) -> Vector:
        return self.radius, self.radius, self.radius

    def clamp(self, point: Vector) -> Vector:
        if (placement := self.placement).is_even:
            return clamp_to_ball(point, placement.origin, self.radius * placement.scale)
        return self._ellipsoid.clamp(point)

    def faces(self, point: Vector) -> Sequence[Wall]:
        if (placement := self.placement).is_even:
            return (ball_wall(subtract(point, placement.origin), self.radius * placement.scale, AXES[0]),)
        return (self._ellipsoid.measure(point),)

    def inset(self, margin: float, body: Body) -> Inset:
        placement = self.placement
        scale = placement.scale if placement.is_even else Ellipsoid.spanned_by(placement.axes, 1.0, ZERO).least
        radius = self.radius - margin / scale
        smaller = Sphere(body.centered(placement)[0], max(radius, 0.0))
        # An ellipsoid does not shrink to an ellipsoid, until only its center is left.
        return Inset(smaller, body.is_point and (placement.is_even or radius <= 0), -radius * scale)

    def wire(self, detail: int) -> Wire:
        ring = wires.ring(detail) * self.radius
        return self.placement.place_all(np.concatenate([ring, ring[..., _TO_XZ], ring[..., _TO_YZ]]))


@dataclass(eq=False)
class Box(Convex):
    size: Vector
    is_boxy = True

    @property
    def half_size(self) -> Vector:
        x, y, z = self.size
        return x / 2, y / 2, z / 2

    def clamp(self, point: Vector) -> Vector:
        own = self.placement.own(point)
        if (clipped := self._clipped(own)) == own:
            return point
        return self.placement.place(clipped) if self.placement.is_square else self._clamp_sheared(point, own)

    def _clipped(self, own: Vector) -> Vector:
        (x, y, z), (u, v, w) = own, self.size
        u, v, w = u / 2, v / 2, w / 2
        return (
            u if x > u else -u if x < -u else x,
            v if y > v else -v if y < -v else y,
            w if z > w else -w if z < -w else z,
        )

    def _clamp_sheared(self, point: Vector, own: Vector) -> Vector:
        """The nearest point is on a face that the point is past: straight across, or on an edge that this is past."""
        placement, half, candidates = self.placement, self.half_size, []
        for axis in range(3):
            if abs(own[axis]) > half[axis]:
                face = self._slab(own, axis, half[axis])
                foot = placement.own(add(point, face.normal, face.room))
                x, y, z = self._clipped(foot)
                first, second = _OTHER_AXES[axis]
                edges = [along for past, along in ((first, second), (second, first)) if abs(foot[past]) > half[past]]
                if not edges:
                    return placement.place((x, y, z))
                for along in edges:
                    start = placement.place(add((x, y, z), AXES[along], -half[along] - (x, y, z)[along]))
                    candidates.append(nearest_on_segment(point, start, scaled(placement.axes[along], 2 * half[along])))
        return min(candidates, key=lambda place: dist(place, point), default=point)

    def faces(self, point: Vector) -> Sequence[Wall]:
        own, (x, y, z) = self.placement.own(point), self.size
        return self._slab(own, 0, x / 2), self._slab(own, 1, y / 2), self._slab(own, 2, z / 2)

    def inset(self, margin: float, body: Body) -> Inset:
        (moved, widths), spacings = body.centered(self.placement), self.placement.spacings
        lefts = [(self.size[axis] - widths[axis]) * spacings[axis] - 2 * margin for axis in range(3)]
        x, y, z = (max(left, 0.0) / spacing for left, spacing in zip(lefts, spacings, strict=True))
        return Inset(Box(moved, (x, y, z)), True, -min(lefts))

    def wire(self, detail: int) -> Wire:
        return self.placement.place_all(wires.BOX_EDGES * self.half_size)


@dataclass(eq=False)
class Cylinder(Convex):
    radius: float
    length: float
    turns_about = "xy"

    @cached_property
    def _side(self) -> Ellipsoid:
        if self.placement.is_square:
            return Ellipsoid.section(self.placement, self.radius)
        x, y, z = self.placement.axes
        along = unit(z, AXES[2])
        section = Ellipsoid.spanned_by([across(x, along), across(y, along)], self.radius, ZERO)
        axes = [across(axis, along) for axis in section.axes[:2]]  # Rounding tilts those of a flattened one.
        return Ellipsoid(axes, section.radii[:2], self.placement.origin)

    @property
    def half_size(self) -> Vector:
        return self.radius, self.radius, self.length / 2

    def clamp(self, point: Vector) -> Vector:
        placement, in_tube = self.placement, self._side.clamp(point)
        up = placement.up
        height, half = dot(subtract(in_tube, placement.origin), up), self.length / 2 * dot(placement.axes[2], up)
        if -half <= height <= half:
            return in_tube
        if placement.is_square:
            return add(in_tube, up, copysign(half, height) - height)
        to_cap = scaled(placement.axes[2], copysign(self.length / 2, height))
        return add(Ellipsoid.section(placement, self.radius).clamp(placement.level(subtract(point, to_cap))), to_cap)

    def faces(self, point: Vector) -> Sequence[Wall]:
        cap = self._slab(self.placement.own(point), 2, self.length / 2)
        side = self._side.measure(point)
        if not self.placement.is_square:
            side = side._replace(outwards=add(side.normal, cap.outwards, -dot(side.normal, cap.normal)))
        return side, cap

    def inset(self, margin: float, body: Body) -> Inset:
        placement, section = self.placement, Ellipsoid.section(self.placement, 1.0)
        moved, widths = body.centered(placement)
        radius = self.radius - margin / section.least
        length = self.length - widths[2] - 2 * margin / placement.spacings[2]
        is_exact = body.is_point and placement.is_square and (section.least == section.most or radius <= 0)
        return Inset(
            Cylinder(moved, max(radius, 0.0), max(length, 0.0)), is_exact, -min(radius, length) * section.least
        )

    def wire(self, detail: int) -> Wire:
        return self.placement.place_all(_tube(self.radius, self.length / 2, detail))


@dataclass(eq=False)
class Capsule(_Smooth):
    """It stays round under any scale, with the larger of the scales across it."""

    radius: float
    length: float
    turns_about = "xy"

    def __post_init__(self) -> None:
        placement = self.placement
        self._scale = placement.scale if placement.is_even else Ellipsoid.section(placement, 1.0).most
        self._span = scaled(placement.axes[2], self.length)
        self._start, self._radius = add(placement.origin, self._span, -0.5), self.radius * self._scale

    @cached_property
    def _sideways(self) -> Vector:
        return unit(cross(*self.placement.axes[1:]), OBLIQUE)

    @property
    def half_size(self) -> Vector:
        x, y, z = self.placement.spacings
        return self._radius / x, self._radius / y, self._radius / z + self.length / 2

    def clamp(self, point: Vector) -> Vector:
        return clamp_to_ball(point, nearest_on_segment(point, self._start, self._span), self._radius)

    def faces(self, point: Vector) -> Sequence[Wall]:
        offset = subtract(point, nearest_on_segment(point, self._start, self._span))
        return (ball_wall(offset, self._radius, self._sideways),)

    def inset(self, margin: float, body: Body) -> Inset:
        smaller = Capsule(body.centered(self.placement)[0], max(self.radius - margin / self._scale, 0.0), self.length)
        return Inset(smaller, body.is_point, margin - self._radius)

    def nearest_to_line(self, point: Vector, direction: Vector) -> Vector:
        # Squashing would not keep it round. Go from the line's nearest approach to the spine out to the surface.
        spine = (depth_scaled(each, direction, DEPTH_WEIGHT**2) for each in (subtract(self._start, point), self._span))
        inner = dot(nearest_on_segment(ZERO, *spine), direction) / DEPTH_WEIGHT**2
        outer = inner - copysign(hypot(*self._span) + 2 * self._radius, inner)
        for _ in range(_BISECTIONS):
            probe = add(point, direction, middle := (inner + outer) / 2)
            inner, outer = (middle, outer) if self.clamp(probe) is probe else (inner, middle)
        return self.nearest(add(point, direction, inner))

    def wire(self, detail: int) -> Wire:
        half, along = hypot(*self._span) / 2, unit(self.placement.axes[2], AXES[2])
        dome = wires.ring(detail)[: detail // 2] * self._radius
        cap = np.concatenate([dome[..., _TO_XZ], dome[..., _TO_YZ]]) + np.array((0, 0, half))
        unscaled = Placement((self._sideways, cross(along, self._sideways), along), self.placement.origin)
        return unscaled.place_all(np.concatenate([_tube(self._radius, half, detail), cap, cap * (1, 1, -1)]))


def _tube(radius: float, half: float, detail: int) -> Wire:
    ring = wires.ring(detail)
    own: Wire = np.concatenate([ring + AXES[2], ring - AXES[2], _UPRIGHTS]) * (radius, radius, half)
    return own
