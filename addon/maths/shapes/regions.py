"""Where an origin may be: in or out of a volume, off a surface, near a shape, or clear with a whole body."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import copysign, dist, hypot
from typing import cast

from ..scalar import IDENTITY_LINEAR, ZERO, Vector, add, cross, scaled, subtract, unit
from ..tolerances import LEAST_RATIO, NOISE, SAME_VALUE, TINY
from .bodies import ORIGIN_ALONE, Body
from .clearance import Clearance
from .meshes import Mesh
from .nearest import Wall, clamp_to_ball
from .shape import Contact, Region, Shape, Volume

BARE = Body(ORIGIN_ALONE, IDENTITY_LINEAR)
_RAY_PASSES = 12


class Everywhere(Region):
    def nearest(self, point: Vector) -> Vector:
        return point


@dataclass
class Inside(Region):
    volume: Volume

    def nearest(self, point: Vector) -> Vector:
        return self.volume.clamp(point)

    def walls(self, point: Vector, band: float) -> Sequence[Wall]:
        return self.volume.walls(point, band)

    def room(self, point: Vector) -> float:
        return self.volume.room(point)


@dataclass
class Outside(Region):
    volume: Volume
    margin: float = 0.0  # Only a convex volume may have one.

    def nearest(self, point: Vector) -> Vector:
        if not (self.margin or self.volume.contains(point)):
            return point
        place, normal, room = self.volume.contact(point)
        return add(place, normal, self.margin) if room > -self.margin else point

    def walls(self, point: Vector, band: float) -> Sequence[Wall]:
        room, depth, normal, outwards, _ = self.volume.outer_wall(point, band)
        return (Wall(room - self.margin, depth, normal, outwards),)

    def room(self, point: Vector) -> float:
        return -self.volume.room(point) - self.margin


@dataclass
class OnSurface(Region):
    """The points at a distance from a surface: on its outer side, or if that is negative, on its inner one."""

    surface: Shape  # With an offset, a volume or a mesh.
    offset: float = 0.0

    def _contact(self, point: Vector) -> Contact:
        surface = self.surface
        return surface.sides([point])[0] if isinstance(surface, Mesh) else cast(Volume, surface).contact(point)

    def nearest(self, point: Vector) -> Vector:
        surface, offset, is_mesh = self.surface, self.offset, isinstance(self.surface, Mesh)
        if not offset:
            return surface.nearest(point)
        place, normal, _ = self._contact(point)
        held, self.is_misfit = add(place, normal, offset), False
        if offset > 0 and not is_mesh:
            return held
        slack = (NOISE if is_mesh else LEAST_RATIO) * (hypot(*held) + abs(offset)) + TINY
        if abs(offset) + copysign(1, offset) * self._contact(held).room <= slack:
            return held
        # In a hollow, another part of the surface is nearer than that.
        clearance = Clearance(BARE, surface.inside() if offset < 0 else surface.outside(), abs(offset))
        move = clearance.shift(point)
        self.is_misfit = not clearance.is_slight(move.overlap, point)
        if any(move.vector) or move.overlap:
            return add(point, move.vector)
        return point if clearance.room(point)[0] <= slack else held

    def under_ray(self, origin: Vector, direction: Vector, near: Vector) -> Vector:
        if not self.offset:
            return self.surface.under_ray(origin, direction, near)
        lift = subtract(self.nearest(near), self.surface.nearest(near))
        for _ in range(_RAY_PASSES):
            place = self.surface.under_ray(subtract(origin, lift), direction, subtract(near, lift))
            lift, before = scaled(self._contact(add(place, lift)).normal, self.offset), lift
            if dist(lift, before) <= SAME_VALUE * abs(self.offset):
                break
        return self.nearest(add(place, lift))


@dataclass
class Near(Region):
    """The tube or slab within a reach of a region."""

    region: Region
    reach: float
    # For one that is on one side only: gives a point's height over where it ends, and the way up.
    floor: Callable[[Vector], tuple[float, Vector]] | None = None

    def nearest(self, point: Vector) -> Vector:
        if self.floor:
            point = _lifted(point, *self.floor(point))
        center, self.is_misfit = self.region.nearest(point), self.region.is_misfit
        return clamp_to_ball(point, center, self.reach)

    def walls(self, point: Vector, band: float) -> Sequence[Wall]:
        height, up = self.floor(point) if self.floor else (0.0, ZERO)
        lifted, reach = _lifted(point, height, up), self.reach
        offset = subtract(lifted, self.region.nearest(lifted))
        distance, down = hypot(*offset), scaled(up, -1)
        normal = unit(offset, ZERO) if distance > LEAST_RATIO * hypot(*lifted) else ZERO
        if not self.floor:
            return (Wall(reach - distance, reach, normal, normal),)
        # Past the shape's edge the slab gets thinner, and so must the floor's band.
        sideways = hypot(*cross(offset, up)) * reach / max(distance, reach)
        return Wall(reach - distance, reach / 2, normal, normal), Wall(height, max(reach - sideways, 0) / 2, down, down)


def _lifted(point: Vector, height: float, up: Vector) -> Vector:
    return add(point, up, -height) if height < 0 else point


@dataclass
class Clear(Region):
    """The places from which a body is clear of a shape's limit. They are found by a search."""

    shape: Shape
    clearance: Clearance

    def nearest(self, point: Vector) -> Vector:
        clearance, limit = self.clearance, self.clearance.limit
        level = self.shape.placement.level(point) if limit.normal else point
        if clearance.is_far(level):
            self.is_misfit = False
            return level
        move = clearance.shift(level)
        self.is_misfit = not clearance.is_slight(move.overlap, level)
        return add(level, move.vector) if any(move.vector) else level

    def room(self, point: Vector) -> float:
        return self.clearance.room(point)[0]

    def walls(self, point: Vector, band: float) -> Sequence[Wall]:
        room, inwards = self.clearance.room(point)

        def slide(place: Vector, gain: float) -> Vector:
            """Room is gained as a wider margin would give it, so there is no pop where another point gets nearest."""
            if gain < 0:
                return add(place, inwards, gain)
            return add(place, self.clearance.shift(place, max(room, 0.0) + gain).vector)

        normal = scaled(inwards, -1)
        return (Wall(room, self.clearance.depth(self.shape.placement.origin), normal, normal, slide),)

    def nearest_to_line(self, point: Vector, direction: Vector) -> Vector:
        guide = self.shape.inset(self.clearance.margin, self.clearance.body).shape
        return self.nearest(guide.nearest_to_line(point, direction))


def within(shape: Shape, margin: float, body: Body) -> Region:
    """Return where a body stays a margin within a volume or a flat area: a smaller one of those, if that is exact."""
    lacking = 0.0
    if margin or body is not BARE:
        smaller, is_exact, lacking = shape.inset(margin, body) if body.is_point or shape.is_boxy else (shape, False, 0)
        if not is_exact:
            return Clear(shape, Clearance(body, shape.inside(), margin))
        shape = smaller
    region = Inside(shape) if isinstance(shape, Volume) else shape
    region.is_misfit = lacking > 0 and lacking > SAME_VALUE * (margin + 2 * body.reach * (not body.is_point))
    return region


def outside(volume: Volume, margin: float, body: Body) -> Region:
    """Return where a body stays a margin out of a volume."""
    if body is BARE and not (margin and isinstance(volume, Mesh)):
        return Outside(volume, margin)
    if body.is_point and not isinstance(volume, Mesh):
        return Outside(volume.shifted(scaled(body.offsets[0], -1)), margin)
    return Clear(volume, Clearance(body, volume.outside(), margin))
