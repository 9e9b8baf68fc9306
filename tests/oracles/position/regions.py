"""Where N origins may be, as shapes: in or out of a volume, clear of a limit with a whole body, or off a surface."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from tether.addon.maths.arrays import Floats, Mask, Points, norm, turn
from tether.addon.maths.tolerances import LEAST_RATIO, NOISE, SAME_VALUE, TINY

from .clearance import Body, Clearance
from .fields import Some, volume_field
from .meshes import Mesh
from .normals import side_contact
from .placement import Placement
from .shape import Contact, Shape, Volume
from .shapes import Disc, Plane, Rectangle
from .volumes import Box, Capsule, ConvexVolume, Cylinder, Sphere
from .walls import Wall, straight_wall

_RAY_PASSES = 12


@dataclass(frozen=True)
class Inside(Shape):
    volume: Volume

    def nearest(self, points: Points) -> Points:
        return self.volume.clamp(points)

    def walls(self, points: Points, band: Floats) -> list[Wall]:
        return self.volume.walls(points, band)

    def room(self, points: Points) -> Floats:
        return self.volume.room(points)


@dataclass(frozen=True)
class Outside(Shape):
    volume: Volume
    margin: Floats  # Only a convex volume may have one.

    def nearest(self, points: Points) -> Points:
        place, normal, room = self.volume.contact(points)
        return np.where((room > -self.margin)[:, None], place + normal * self.margin[:, None], points)

    def walls(self, points: Points, band: Floats) -> list[Wall]:
        return [wall._replace(room=wall.room - self.margin) for wall in self.volume.outer_walls(points, band)]

    def room(self, points: Points) -> Floats:
        return -self.volume.room(points) - self.margin


@dataclass(frozen=True)
class Clear(Shape):
    """The places from which some rows' bodies are clear of a limit. The other rows keep to `others`."""

    others: Shape
    clearances: Mapping[int, Clearance]
    misfits: set[int] = field(default_factory=set)  # The rows for which `nearest` has found no such place.

    def _levelled(self, points: Points) -> Points:
        is_flat = any(each.limit.normal is not None for each in self.clearances.values())
        return Plane(self.placement).nearest(points) if is_flat else points

    def _has_others(self, points: Points) -> bool:
        return len(self.clearances) < len(points)

    def nearest(self, points: Points) -> Points:
        level = self._levelled(points)
        held = (self.others.nearest(points) if self._has_others(points) else points).copy()
        for row, clearance in self.clearances.items():
            move = clearance.shift(level[row])
            held[row] = level[row] + move.vector
            if not clearance.is_slight(move.overlap, level[row]):
                self.misfits.add(row)
        return held

    def room(self, points: Points) -> Floats:
        rooms = self.others.room(points).copy() if self._has_others(points) else np.empty(len(points))
        for row, clearance in self.clearances.items():
            rooms[row] = clearance.room(points[row])[0]
        return rooms

    def walls(self, points: Points, band: Floats) -> list[Wall]:
        rooms, depths, normals = np.full(len(points), np.inf), np.zeros(len(points)), np.zeros_like(points)
        for row, clearance in self.clearances.items():
            rooms[row], inwards = clearance.room(points[row])
            depths[row], normals[row] = clearance.depth(self.placement.origin[row]), -inwards
        wall = straight_wall(rooms, depths, normals)

        def slide(held: Points, gain: Floats) -> Points:
            """Room is gained as a wider margin would give it, so there is no pop where another point gets nearest."""
            slid = wall.slide(held, gain)
            for row, clearance in self.clearances.items():
                if gain[row] > 0:
                    slid[row] = held[row] + clearance.shift(held[row], max(rooms[row], 0) + gain[row]).vector
            return slid

        others = self.others.walls(points, band) if self._has_others(points) else []
        rest = ~np.isin(np.arange(len(points)), list(self.clearances))
        return [wall._replace(slide=slide), *(other.only(rest) for other in others)]

    def nearest_to_line(self, points: Points, directions: Points) -> Points:
        return self.nearest(self.others.nearest_to_line(points, directions))


def inset(shape: Shape, margin: Floats, low: Points, high: Points) -> tuple[Shape, Mask, Mask]:
    """Return a primitive shrunk by a margin, and by bodies with these bounds in its own frame.

    Also returns the rows on which that is exact, and those on which nothing is left.
    """
    placement = own_placement(shape)
    if not isinstance(shape, Volume):  # A flat shape holds the origin in its plane.
        low, high = low * (1, 1, 0), high * (1, 1, 0)
    moved = Placement(placement.linear, placement.place(-(low + high) / 2))
    widths = high - low + 2 * margin[:, None] / placement.spacings
    is_point = (low == high).all(axis=1)
    if isinstance(shape, Box | Rectangle):
        sizes, exact, scale = {"size": shape.size - widths}, np.ones(len(margin), dtype=bool), placement.spacings
        if isinstance(shape, Rectangle):
            sizes["size"][:, 2] = 0
    elif isinstance(shape, Capsule):
        scale = np.linalg.norm(placement.linear[:, :, :2], 2, axis=(1, 2))
        sizes, exact = {"radius": shape.radius - margin / scale}, is_point
    elif isinstance(shape, Sphere | Disc | Cylinder):
        round_axes = placement.linear[:, :, : 3 if isinstance(shape, Sphere) else 2]
        scale = np.linalg.svd(round_axes, compute_uv=False)[:, -1]
        sizes = {"radius": shape.radius - margin / scale}
        # An ellipse does not shrink to an ellipse, until only its center is left.
        exact = is_point & (
            (placement.even if isinstance(shape, Sphere) else placement.flat.even) | (sizes["radius"] <= 0)
        )
        if isinstance(shape, Cylinder):
            sizes["length"], exact = shape.length - widths[:, 2], exact & placement.square
    else:
        return shape, np.zeros(len(margin), dtype=bool), np.zeros(len(margin), dtype=bool)
    lacking = np.max([(-size * scale).reshape(len(margin), -1).max(axis=1) for size in sizes.values()], axis=0)
    is_empty = lacking > SAME_VALUE * (margin + norm(turn(placement.linear, high - low)))
    kept: dict[str, Any] = {name: np.maximum(size, 0) for name, size in sizes.items()}
    return replace(shape, placement=moved, **kept), exact, exact & is_empty


def own_placement(shape: Shape) -> Placement:
    """Return the frame in which `inset` wants bounds."""
    return shape.placement if isinstance(shape, Volume) else shape.placement.flat


def shifted(shape: Some, offsets: Points) -> Some:
    return replace(shape, placement=Placement(shape.placement.linear, shape.placement.origin + offsets))


def surface_contact(surface: ConvexVolume | Mesh, points: Points) -> Contact:
    return side_contact(surface, points) if isinstance(surface, Mesh) else surface.contact(points)


@dataclass(frozen=True)
class Offset(Shape):
    """The points at a distance from a surface: on its outer side, or if that is negative, on its inner one."""

    surface: ConvexVolume | Mesh
    offset: Floats
    misfits: set[int] = field(default_factory=set)

    def nearest(self, points: Points) -> Points:
        place, normal, _ = surface_contact(self.surface, points)
        held, is_mesh = place + normal * self.offset[:, None], isinstance(self.surface, Mesh)
        if not is_mesh and (self.offset >= 0).all():
            return held
        # In a hollow, another part of the surface is nearer than that.
        lacking = np.abs(self.offset) + np.sign(self.offset) * surface_contact(self.surface, held).room
        slack = (NOISE if is_mesh else LEAST_RATIO) * (norm(held) + np.abs(self.offset)) + TINY
        for row in np.flatnonzero(lacking > slack).tolist():
            limit = volume_field(self.surface, row, is_inside=self.offset[row] < 0)
            clearance = Clearance(Body(np.zeros((1, 3)), np.eye(3)), limit, abs(self.offset[row]))
            move = clearance.shift(points[row])
            if any(move.vector) or move.overlap:
                held[row] = points[row] + move.vector
            elif clearance.room(points[row])[0] <= slack[row]:
                held[row] = points[row]
            if not clearance.is_slight(move.overlap, points[row]):
                self.misfits.add(row)
        return held

    def under_ray(self, origins: Points, directions: Points, near: Points) -> Points:
        lift = self.nearest(near) - self.surface.nearest(near)
        for _ in range(_RAY_PASSES):
            place = self.surface.under_ray(origins - lift, directions, near - lift)
            lift, before = surface_contact(self.surface, place + lift).normal * self.offset[:, None], lift
            if (norm(lift - before) <= SAME_VALUE * np.abs(self.offset)).all():
                break
        return self.nearest(place + lift)
