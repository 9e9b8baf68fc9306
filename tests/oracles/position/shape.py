"""What every shape and volume answers. Each holds N of its type, and takes one point for each."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from tether.addon.maths.arrays import IDENTITY_3, Floats, Linears, Mask, Points, dot, norm, turn
from tether.addon.maths.tolerances import LEAST_RATIO, NOISE

from .placement import Placement
from .walls import Wall, straight_wall

# Seen along a ray, depth counts this much against distance across it: enough to break ties, and no more.
DEPTH_WEIGHT = 5e-3
_RAY_PASSES = 3
# Of two places under the pointer that are about as near, the one in view wins, by this share of the pointer's move.
_FRONT_BIAS = 0.25


@dataclass(frozen=True)
class Shape(ABC):
    """A set of points without thickness."""

    placement: Placement

    @abstractmethod
    def nearest(self, points: Points) -> Points:
        """Return the nearest points on the shape."""

    def walls(self, points: Points, band: Floats) -> list[Wall]:
        """Return the ends or rims that hold the points on the shape; for a volume, in it."""
        return []

    def room(self, points: Points) -> Floats:
        """Return the distance to the nearest of the walls: negative past it, inf if there is none."""
        none = np.full(len(points), np.inf)
        return np.min([none, *(wall.room for wall in self.walls(points, np.zeros(len(points))))], axis=0)

    def progress(self, points: Points) -> Floats | None:
        """Return the share of the shape's length before each nearest point, or None if it is no path."""
        return None

    def under_ray(self, origins: Points, directions: Points, near: Points) -> Points:
        """Return the places on or nearest to rays of unit direction, and of several the nearest to `near`."""
        found = self.nearest_to_line(self._aim(origins, directions, near), directions)
        behind = dot(found - origins, directions) < 0
        if not behind.any():
            return found
        ahead = self.nearest_to_line(origins + directions * norm(found - origins)[:, None], directions)
        ahead = np.where(dot(ahead - origins, directions)[:, None] < 0, self.nearest(origins), ahead)
        return np.where(behind[:, None], ahead, found)

    def nearest_to_line(self, points: Points, directions: Points) -> Points:
        """Return the places nearest to the lines through `points`, and of several the nearest to those."""
        # Squashed along the line, the shape's nearest point is the one nearest to the line.
        squash = depth_scaling(directions, DEPTH_WEIGHT)
        placement = Placement(squash @ self.placement.linear, turn(squash, self.placement.origin - points))
        squashed, restore = replace(self, placement=placement), depth_scaling(directions, 1 / DEPTH_WEIGHT)
        found = np.zeros_like(points)
        for _ in range(_RAY_PASSES):  # Each pass takes out most of the pull that depth still has.
            found = squashed.nearest(directions * dot(found, directions)[:, None])
        return self.nearest(points + turn(restore, found))

    def _aim(self, origins: Points, directions: Points, near: Points) -> Points:
        """Return the points of the rays that ties are measured from."""
        return origins + directions * np.maximum(dot(near - origins, directions), 0)[:, None]


class Contact(NamedTuple):
    """The nearest points on a volume's surface."""

    place: Points
    normal: Points  # Outwards.
    room: Floats  # The distance to `place`: positive inside.


class Volume(Shape):
    """A solid. As a shape it is its surface."""

    @abstractmethod
    def contact(self, points: Points) -> Contact:
        """Return where the surface is nearest."""

    @abstractmethod
    def clamp(self, points: Points) -> Points:
        """Return the nearest points inside. Those that are inside come back bit for bit."""

    @abstractmethod
    def half_size(self) -> Points:
        """Return half the size of the bounding box, which is centered in the volume's own frame."""

    def contains(self, points: Points) -> Mask:
        """Tell which points are inside."""
        return norm(self.clamp(points) - points) <= NOISE * norm(points) + LEAST_RATIO

    def nearest(self, points: Points) -> Points:
        return self.contact(points).place

    def room(self, points: Points) -> Floats:
        return self.contact(points).room

    def outer_walls(self, points: Points, band: Floats) -> list[Wall]:
        """Return the walls that keep the points out."""
        contact = self.contact(points)
        return [straight_wall(-contact.room, np.full(len(points), np.inf), -contact.normal)]

    def _aim(self, origins: Points, directions: Points, near: Points) -> Points:
        level = super()._aim(origins, directions, near)
        return level - directions * _FRONT_BIAS * norm(level - near)[:, None]


class Everywhere(Volume):
    """Stands in for geometry that cannot be used: every point is on it."""

    def contact(self, points: Points) -> Contact:
        return Contact(points, np.zeros_like(points), np.full(len(points), np.inf))

    def clamp(self, points: Points) -> Points:
        return points

    def outer_walls(self, points: Points, band: Floats) -> list[Wall]:
        return []

    def half_size(self) -> Points:
        return np.zeros_like(self.placement.origin)


def depth_scaling(directions: Points, factor: float) -> Linears:
    """Return the maps that scale along unit directions and leave the rest."""
    return IDENTITY_3 + (factor - 1) * directions[:, :, None] * directions[:, None]
