"""Grounds: what lies under a point, straight down. Everything is in the world, and for one owner.

A gap is how far a point is above the ground, along `up`: negative under it, and inf where there is none. The ground is
the highest surface that is no higher than `ceiling`. Failing that, one that `climbs` takes the lowest above.
"""

from abc import ABC, abstractmethod
from math import hypot, inf

import numpy as np

from .. import scalar
from ..arrays import IDENTITY_3, Floats, Points, cross, dot, norm
from ..scalar import Affine, Vector, add, scaled, subtract
from ..shapes.placement import Placement
from ..shapes.surface import Surface
from ..tolerances import IN_LINE, LEAST_RATIO, LEAST_SIZE, NOTICEABLE, ROUNDING, SAME_ANGLE, TINY

# The gap, and how it grows as the point moves. That is the ground's normal, scaled to gain 1 along `up`.
Probe = tuple[float, Vector]
_NO_GROUND: Probe = inf, scalar.ZERO
_MOST_CLIMBS = 16


class Ground(ABC):
    up: Vector
    depth = 0.0  # From its highest point to its lowest, if it has those.
    climbs: bool
    noise: float  # Gaps are no more exact than this.

    @abstractmethod
    def probe(self, point: Vector, ceiling: float) -> Probe:
        """Look under one point."""

    @abstractmethod
    def gaps(self, points: Points, ceiling: float | Floats) -> Floats:
        """Return the gaps of many points."""

    def least_gap(self, corners: Points, spans: Floats, ceiling: float, enough: float) -> float:
        """Return the least gap of a box, whose three edges may have no length. Past `enough` it may be too large."""
        return float(self.gaps(corners, ceiling).min())

    def normal(self, point: Vector, ceiling: float, reach: float) -> Vector:
        """Return the upper normal of the ground within `reach` of a point, or `up` where there is none.

        The slope is taken between heights, not from faces, so it does not pop at their edges.
        """
        up, normal = self.up, self.up
        middle = self.probe(point, ceiling + reach)
        steepest = 0.0
        first = scalar.unit(scalar.cross(up, (1.0, 0.0, 0.0)), (0.0, 1.0, 0.0))
        for side in (first, scalar.cross(up, first)):
            behind, ahead = (self.probe(add(point, side, way), ceiling + reach) for way in (-reach, reach))
            found = [(at, *probe) for at, probe in ((-reach, behind), (0, middle), (reach, ahead)) if probe[0] < inf]
            if found:
                (start, gap, slope), (end, last_gap, _) = found[0], found[-1]
                width = end - start
                normal = add(normal, side, (last_gap - gap) / width if width > self.noise else scalar.dot(slope, side))
                steepest = max(steepest, *(hypot(*subtract(each[2], up)) for each in found))
        # Level treads at different heights are stairs, not a slope.
        tilt = subtract(normal, up)
        return scalar.unit(add(up, tilt, min(1, 2 * steepest / (hypot(*tilt) + TINY))), up)


class PlaneGround(Ground):
    def __init__(self, origin: Vector, normal: Vector, up: Vector, *, climbs: bool = False) -> None:
        self.up, self.climbs, self._origin = up, climbs, origin
        self._slope = scaled(normal, 1 / scalar.dot(normal, up))
        self.noise = LEAST_SIZE * (1 + hypot(*origin))

    def probe(self, point: Vector, ceiling: float) -> Probe:
        (x, y, z), (a, b, c), (u, v, w) = point, self._origin, self._slope
        gap = (x - a) * u + (y - b) * v + (z - c) * w
        return (gap, self._slope) if self.climbs or scalar.dot(point, self.up) - gap <= ceiling else _NO_GROUND

    def gaps(self, points: Points, ceiling: float | Floats) -> Floats:
        gaps: Floats = points @ self._slope - scalar.dot(self._origin, self._slope)
        return gaps if self.climbs else np.where(points @ self.up - gaps <= ceiling, gaps, inf)

    def normal(self, point: Vector, ceiling: float, reach: float) -> Vector:
        return scalar.unit(self.probe(point, ceiling)[1], self.up)


def is_upright(normal: Vector, up: Vector) -> bool:
    """Tell whether a plane is too steep for anything to be above it."""
    return not abs(scalar.dot(normal, up)) > IN_LINE * hypot(*normal)


class MeshGround(Ground):
    """The crossings of a mesh. Rays run in the mesh's own frame, so moving it builds no new tree."""

    def __init__(self, surface: Surface, frame: Affine, up: Vector, *, climbs: bool = False) -> None:
        self.up, self.climbs, self._surface, self._tree = up, climbs, surface, surface.tree(IDENTITY_3)
        self._origin = scalar.transform(frame, surface.center.tolist())
        x, y, z = Placement.of(frame).inverse
        self._inverse = (*x, *y, *z)
        rise = scalar.turn(self._inverse, up)
        self._rate = hypot(*rise)  # Own lengths for each of the world's.
        self._down = scaled(rise, -1 / self._rate)
        half_size = surface.half_size.tolist()
        depth = sum(abs(way) * half for way, half in zip(self._down, half_size, strict=True))
        self._top = depth + NOTICEABLE * max(half_size) + LEAST_SIZE  # Where rays start, against `down`.
        self.depth = 2 * self._top / self._rate
        self.noise = ROUNDING * self._top / self._rate

    def probe(self, point: Vector, ceiling: float) -> Probe:
        own, down = scalar.turn(self._inverse, subtract(point, self._origin)), self._down
        middle, back = scalar.dot(own, down), (ceiling + self.noise - scalar.dot(point, self.up)) * self._rate
        back = min(max(back, middle - self._top), middle + self._top)
        _, normal, _, distance = self._tree.cast_one(start := add(own, down, -back), down)
        if distance is None and self.climbs:
            _, normal, _, distance = self._tree.cast_one(start, scaled(down, -1.0))
            distance = distance and -distance
        if distance is None:
            return _NO_GROUND
        facing = scalar.turn(scalar.transposed(self._inverse), normal[:])
        slope = self.up if is_upright(facing, self.up) else scaled(facing, 1 / scalar.dot(facing, self.up))
        return (distance - back) / self._rate, slope

    def gaps(self, points: Points, ceiling: float | Floats) -> Floats:
        own, down, cast = self._own(points), self._down, self._tree.cast_one
        middles, backs = own @ down, (ceiling + self.noise - points @ self.up) * self._rate
        backs = np.minimum(np.maximum(backs, middles - self._top), middles + self._top)
        starts = own - backs[:, None] * down
        distances = np.array([cast(start, down)[3] for start in starts.tolist()], float)
        if self.climbs and (missed := np.isnan(distances)).any():
            up = scaled(down, -1.0)
            distances[missed] = -np.array([cast(start, up)[3] for start in starts[missed].tolist()], float)
        gaps: Floats = np.where(np.isnan(distances), inf, (distances - backs) / self._rate)
        return gaps

    def least_gap(self, corners: Points, spans: Floats, ceiling: float, enough: float) -> float:
        gap = super().least_gap(corners, spans, ceiling, enough)
        own, down = self._own(corners), np.array(self._down)
        center, halves = own.mean(axis=0), spans @ np.reshape(self._inverse, (3, 3)).T / 2
        radius = float(norm(own - center).max())
        least = (corners @ self.up).min() - ceiling - self.noise
        least += gap if gap < least else 0.0  # It has climbed, and steps on from there.
        # A peak may stand between the corners. Set the box down on those, and climb out of what it then meets.
        for drop in sorted({min(gap, 0), min(gap, enough)} - {inf}):
            for _ in range(_MOST_CLIMBS):
                near = self._tree.within(center + down * (drop * self._rate), radius)
                triangles = self._surface.vertices[self._surface.elements[near]] - center
                gaps = _box_gaps(halves, triangles, -down, -drop * self._rate) / self._rate
                gap = min(gap, float(gaps[gaps >= least].min(initial=inf)))
                if gap >= drop - self.noise:
                    break
                drop = gap
        return gap

    def _own(self, points: Points) -> Points:
        own: Points = (points - self._origin) @ np.reshape(self._inverse, (3, 3)).T
        return own


def _box_gaps(halves: Floats, triangles: Floats, up: Floats, lift: float) -> Floats:
    """Return the gaps between a box round the origin and those triangles that it must clear, once it is lifted.

    The box clears a triangle as soon as they part along one axis: a face's normal, or one across an edge of each.
    """
    triangles = triangles[(triangles @ up).max(axis=1) > lift - np.abs(halves @ up).sum()]
    sides = np.roll(triangles, -1, axis=1) - triangles
    normals = cross(sides[:, :1], sides[:, 1:2])
    edges = np.concatenate([np.broadcast_to(halves, sides.shape), sides], axis=1)
    faces = np.broadcast_to(cross(halves, np.roll(halves, 1, axis=0)), sides.shape)
    axes = np.concatenate([normals, faces, *(cross(half, sides) for half in halves), cross(up, edges)], axis=1)
    rises = axes @ up
    axes, rises = axes * np.where(rises < 0, -1, 1)[..., None], np.abs(rises)
    extents = np.abs(axes @ halves.T).sum(axis=2)
    along = axes @ triangles.transpose(0, 2, 1)
    overlaps = along.max(axis=2) + extents
    is_steep = rises <= np.sqrt(LEAST_RATIO) * norm(axes)
    gaps: Floats = -np.where(is_steep, inf, overlaps / np.where(is_steep, 1, rises)).min(axis=1)
    # The last six axes are level. If one parts them, the box passes beside the triangle.
    is_under = ((overlaps >= 0) & (along.min(axis=2) <= extents))[:, -6:].all(axis=1)
    is_wall = np.abs(dot(normals[:, 0], up)) <= SAME_ANGLE * norm(normals[:, 0])
    return gaps.compress(is_under & ~is_wall)
