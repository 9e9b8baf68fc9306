"""The shapes with straight edges or none: plane, rectangle, disc and line."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from tether.addon.maths.arrays import Floats, Points, dot, norm, turn, unit

from .nearest import share_along
from .shape import Shape
from .volumes import Box, ConvexVolume, Cylinder
from .walls import Wall, straight_wall


class Plane(Shape):
    def nearest(self, points: Points) -> Points:
        normal = self.placement.normals[:, 2]
        return points - normal * dot(points - self.placement.origin, normal)[:, None]


class Plate(Shape):
    """A convex volume without height. Its last face, the top, is no limit."""

    @property
    @abstractmethod
    def volume(self) -> ConvexVolume: ...

    def nearest(self, points: Points) -> Points:
        return self.volume.clamp(points)

    def walls(self, points: Points, band: Floats) -> list[Wall]:
        return self.volume.walls(points, band)[:-1]


@dataclass(frozen=True)
class Rectangle(Plate):
    size: Points

    @cached_property
    def volume(self) -> Box:
        return Box(self.placement.flat, self.size * (1, 1, 0))


@dataclass(frozen=True)
class Disc(Plate):
    radius: Floats

    @cached_property
    def volume(self) -> Cylinder:
        return Cylinder(self.placement.flat, self.radius, np.zeros_like(self.radius))


@dataclass(frozen=True)
class Line(Shape):
    start: Points
    end: Points
    infinite: np.ndarray

    @cached_property
    def _segment(self) -> tuple[Points, Points]:
        return self.placement.place(self.start), turn(self.placement.linear, self.end - self.start)

    def nearest(self, points: Points) -> Points:
        start, span = self._segment
        share = share_along(points, start, span)
        return start + span * np.where(self.infinite, share, np.clip(share, 0, 1))[:, None]

    def walls(self, points: Points, band: Floats) -> list[Wall]:
        start, span = self._segment
        from_middle, length = share_along(points, start, span) - 0.5, norm(span)
        normal = unit(span, np.zeros(3)) * np.copysign(1, from_middle)[:, None]
        return [straight_wall((0.5 - np.abs(from_middle)) * length, length / 2, normal).only(~self.infinite)]

    def progress(self, points: Points) -> Floats:
        return np.clip(share_along(points, *self._segment), 0, 1)
