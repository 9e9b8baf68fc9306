"""Sphere, box, cylinder and capsule. Under shear they are ellipsoids, parallelepipeds and slanted cylinders."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
from tether.addon.maths.arrays import IDENTITY_3, Floats, Points, cross, dot, norm, turn, unit
from tether.addon.maths.tolerances import LEAST_RATIO, NOISE, TINY

from .nearest import OBLIQUE, Ellipsoid, first_least, nearest_of, nearest_on_segments, pick
from .shape import DEPTH_WEIGHT, Contact, Volume, depth_scaling
from .walls import Wall, straight_wall

_BISECTIONS = 45
# The 12 edges of the box from -1 to 1: where each starts, and the axis that it runs along.
_EDGE_AXES = np.repeat(np.arange(3), 4)
_EDGE_STARTS = np.array([np.roll((-1, *signs), axis) for axis in range(3) for signs in product((-1, 1), repeat=2)])


class Face(NamedTuple):
    """A smooth part of a convex surface, seen from points inside. The fields are those of `straight_wall`."""

    room: Floats
    depth: Floats
    normal: Points
    outwards: Points  # Uses up one unit of this face's room, and none of any other's.


class ConvexVolume(Volume):
    """A volume that follows from `clamp` and its faces."""

    @abstractmethod
    def faces(self, points: Points) -> list[Face]:
        """Return the faces; of two opposite ones, the nearer."""

    def walls(self, points: Points, band: Floats) -> list[Wall]:
        held = self.clamp(points)
        # An overshoot is a sum of normals, and `outwards` picks out each face's part of it.
        return [
            straight_wall(room - np.abs(dot(points - held, outwards)), depth, normal, outwards)
            for room, depth, normal, outwards in self.faces(held)
        ]

    def contact(self, points: Points) -> Contact:
        held = self.clamp(points)
        faces = self.faces(held)
        rooms = np.stack([face.room for face in faces], axis=1)
        nearest = first_least(rooms)
        room, normal = pick(rooms, nearest), pick(np.stack([face.normal for face in faces], axis=1), nearest)
        past = norm(points - held)
        outside = past > 0
        place = np.where(outside[:, None], held, points + normal * room[:, None])
        normal = np.where(past[:, None] > LEAST_RATIO, unit(points - held, normal), normal)
        return Contact(place, normal, np.where(outside, -past, np.maximum(room, 0)))

    def _slab(self, own: Points, axis: int, half: Floats) -> Face:
        """Return the nearer of two parallel faces."""
        spacing = self.placement.spacings[:, axis]
        side = np.where(own[:, axis] < -NOISE * half, -1.0, 1.0)
        normal = self.placement.normals[:, axis] * side[:, None]
        outwards = self.placement.linear[:, :, axis] * (side / spacing)[:, None]
        return Face((half - side * own[:, axis]) * spacing, half * spacing, normal, outwards)


def clamp_to_balls(points: Points, centers: Points, radii: Floats) -> Points:
    """Return the nearest points within a radius of the centers; the same array if all are."""
    offsets = points - centers
    distances = norm(offsets)
    outside = distances > radii
    if not outside.any():
        return points
    return np.where(outside[:, None], centers + offsets * (radii / (distances + TINY))[:, None], points)


def ball_face(offsets: Points, radii: Floats, tie: Floats) -> Face:
    """Return the surface of balls as seen from offsets to their centers. The very center looks along `tie`."""
    distances = norm(offsets)
    normal = np.where((distances > NOISE * radii)[:, None], unit(offsets, tie), tie)
    return Face(radii - dot(offsets, normal), radii, normal, normal)


@dataclass(frozen=True)
class Sphere(ConvexVolume):
    radius: Floats

    @cached_property
    def _ellipsoid(self) -> Ellipsoid:
        axes, radii = Ellipsoid.spanned_by(self.placement.linear, self.radius)
        # An even row breaks its tie the same way, whichever rows it is solved with.
        return Ellipsoid(np.where(self.placement.even[:, None, None], IDENTITY_3, axes), radii)

    def clamp(self, points: Points) -> Points:
        center = self.placement.origin
        if self.placement.all_even:
            return clamp_to_balls(points, center, self.radius * self.placement.even_scale)
        room, normal, _ = self._ellipsoid.measure(points - center)
        return points + normal * np.minimum(room, 0)[:, None]

    def faces(self, points: Points) -> list[Face]:
        offsets = points - self.placement.origin
        if self.placement.all_even:
            return [ball_face(offsets, self.radius * self.placement.even_scale, IDENTITY_3[0])]
        room, normal, depth = self._ellipsoid.measure(offsets)
        return [Face(room, depth, normal, normal)]

    def half_size(self) -> Points:
        return np.stack([self.radius] * 3, axis=1)


@dataclass(frozen=True)
class Box(ConvexVolume):
    size: Points

    def clamp(self, points: Points) -> Points:
        own, half = self.placement.own(points), self.size / 2
        clipped = np.clip(own, -half, half)
        held = self.placement.place(clipped)
        if not self.placement.square.all():
            held = np.where(self.placement.square[:, None], held, self._nearest_when_sheared(points, own))
        return np.where((clipped == own).all(axis=1)[:, None], points, held)

    def _nearest_when_sheared(self, points: Points, own: Points) -> Points:
        """Return the nearest of the points on the edges and the points straight across on the faces."""
        placement, half = self.placement, self.size / 2
        halves = (placement.linear * half[:, None]).transpose(0, 2, 1)
        starts = placement.origin[:, None] + _EDGE_STARTS @ halves
        candidates = [nearest_on_segments(points[:, None], starts, 2 * halves[:, _EDGE_AXES])]
        for axis in range(3):
            face = self._slab(own, axis, half[:, axis])
            across = placement.own(points + face.normal * face.room[:, None])
            candidates.append(placement.place(np.clip(across, -half, half))[:, None])
        return nearest_of(points, np.concatenate(candidates, axis=1))

    def faces(self, points: Points) -> list[Face]:
        own = self.placement.own(points)
        return [self._slab(own, axis, self.size[:, axis] / 2) for axis in range(3)]

    def half_size(self) -> Points:
        return self.size / 2


@dataclass(frozen=True)
class Cylinder(ConvexVolume):
    radius: Floats
    length: Floats

    @cached_property
    def _cap(self) -> Ellipsoid:
        return Ellipsoid.spanned_by(self.placement.linear[:, :, :2], self.radius)

    @cached_property
    def _side(self) -> Ellipsoid:
        linear = self.placement.linear
        across = depth_scaling(unit(linear[:, :, 2], IDENTITY_3[2]), 0)
        axes, radii = Ellipsoid.spanned_by(across @ linear[:, :, :2], self.radius)
        return Ellipsoid(axes @ across, radii)  # Rounding tilts the axes of a flattened one.

    def clamp(self, points: Points) -> Points:
        placement, half = self.placement, self.length / 2
        room, normal, _ = self._side.measure(points - placement.origin)
        in_tube = points + normal * np.minimum(room, 0)[:, None]
        height = placement.own(in_tube)[:, 2]
        past_cap = np.abs(height) > half
        if not past_cap.any():
            return in_tube
        center = placement.origin + placement.linear[:, :, 2] * np.copysign(half, height)[:, None]
        level = turn(self._cap.axes.transpose(0, 2, 1), turn(self._cap.axes, points - center))
        return np.where(past_cap[:, None], center + self._cap.clamp(level), in_tube)

    def faces(self, points: Points) -> list[Face]:
        cap = self._slab(self.placement.own(points), 2, self.length / 2)
        room, normal, depth = self._side.measure(points - self.placement.origin)
        return [Face(room, depth, normal, normal - cap.outwards * dot(normal, cap.normal)[:, None]), cap]

    def half_size(self) -> Points:
        return np.stack([self.radius, self.radius, self.length / 2], axis=1)


@dataclass(frozen=True)
class Capsule(ConvexVolume):
    """It stays round under any scale, with the larger of the scales across it."""

    radius: Floats
    length: Floats

    @cached_property
    def _round_radius(self) -> Floats:
        return Ellipsoid.spanned_by(self.placement.linear[:, :, :2], self.radius).radii.max(axis=1)

    @cached_property
    def _spine(self) -> tuple[Points, Points]:
        span = self.placement.linear[:, :, 2] * self.length[:, None]
        return self.placement.origin - span / 2, span

    def clamp(self, points: Points) -> Points:
        return clamp_to_balls(points, nearest_on_segments(points, *self._spine), self._round_radius)

    def faces(self, points: Points) -> list[Face]:
        linear = self.placement.linear
        across = unit(cross(linear[:, :, 1], linear[:, :, 2]), OBLIQUE)
        return [ball_face(points - nearest_on_segments(points, *self._spine), self._round_radius, across)]

    def half_size(self) -> Points:
        return self.length[:, None] * (0, 0, 0.5) + self._round_radius[:, None] / self.placement.spacings

    def nearest_to_line(self, points: Points, directions: Points) -> Points:
        # Squashing would not keep it round. Go from the line's nearest approach to the spine out to the surface.
        start, span = self._spine
        squash = depth_scaling(directions, DEPTH_WEIGHT**2)
        squashed = nearest_on_segments(np.zeros(3), turn(squash, start - points), turn(squash, span))
        inner = dot(squashed, directions) / DEPTH_WEIGHT**2
        outer = inner - np.copysign(norm(span) + 2 * self._round_radius, inner)
        for _ in range(_BISECTIONS):
            middle = (inner + outer) / 2
            probes = points + directions * middle[:, None]
            inside = norm(probes - nearest_on_segments(probes, start, span)) <= self._round_radius
            inner, outer = np.where(inside, middle, inner), np.where(inside, outer, middle)
        return self.nearest(points + directions * inner[:, None])
