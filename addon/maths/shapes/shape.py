"""What every region, shape and volume answers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import dist, hypot, inf
from typing import ClassVar, NamedTuple, Self

from ..geometry.half_spaces import HalfSpace
from ..geometry.wires import Wire
from ..scalar import ZERO, Vector, add, dot, scaled, subtract
from ..tolerances import LEAST_RATIO, NOISE
from .bodies import Body, Field
from .nearest import Wall
from .paths import Path
from .placement import Placement

# Seen along a ray, depth counts this much against distance across it: enough to break ties, and no more.
DEPTH_WEIGHT = 5e-3
_RAY_PASSES = 3
# Of two places under the pointer that are about as near, the one in view wins, by this share of the pointer's move.
_FRONT_BIAS = 0.25


class Region:
    """The places where an origin may be."""

    is_misfit = False  # Whether there are none, so that the last answer of `nearest` only overlaps least.

    def nearest(self, point: Vector) -> Vector:
        raise NotImplementedError

    def walls(self, point: Vector, band: float) -> Sequence[Wall]:
        """Return the ends, rims or faces that hold a point in, as a soft limit this wide meets them."""
        return ()

    def room(self, point: Vector) -> float:
        """Return the distance to the nearest wall: negative past it, inf if there is none."""
        return min((wall.room for wall in self.walls(point, 0.0)), default=inf)

    def under_ray(self, origin: Vector, direction: Vector, near: Vector) -> Vector:
        """Return the place on or nearest to a ray of unit direction, and of several the nearest to `near`."""
        found = self.nearest_to_line(self._aim(origin, direction, near), direction)
        if dot(subtract(found, origin), direction) >= 0:
            return found
        ahead = self.nearest_to_line(add(origin, direction, dist(found, origin)), direction)
        return ahead if dot(subtract(ahead, origin), direction) >= 0 else self.nearest(origin)

    def nearest_to_line(self, point: Vector, direction: Vector) -> Vector:
        """Return the place nearest to the line through a point, and of several the nearest to that point."""
        raise NotImplementedError

    def _aim(self, origin: Vector, direction: Vector, near: Vector) -> Vector:
        """Return the point of a ray that ties are measured from."""
        return add(origin, direction, max(dot(subtract(near, origin), direction), 0.0))


class Inset(NamedTuple):
    """A shape less a margin and an owner's extent."""

    shape: Shape
    is_exact: bool  # If not, it is only a guide.
    lacking: float  # By how much it is too small to leave anything.


@dataclass(eq=False)
class Shape(Region):
    """Points without thickness. After its placement, a primitive takes its sizes under the names of their settings."""

    placement: Placement
    turns_about: ClassVar[str] = "xyz"  # The axes about which it gets handles to turn it.
    is_boxy: ClassVar[bool] = False  # Whether `inset` is exact for any extent, and not only for a single point.

    def shifted(self, offset: Vector) -> Self:
        return replace(self, placement=Placement(self.placement.axes, add(self.placement.origin, offset)))

    def progress(self, point: Vector) -> float | None:
        """Return the share of the shape's length before its nearest point, or None if it is no path."""
        return None

    def path(self) -> Path | None:
        """Return it as something to ride along, if it is that."""
        return None

    def facing(self, point: Vector) -> Vector:
        """Return the direction that an owner is aligned to, if it comes from this point."""
        return self.placement.up

    def inset(self, margin: float, body: Body) -> Inset:
        """Return where the origin may be, if all of a body is to stay this far within the walls."""
        return Inset(self, False, 0.0)

    def inside(self) -> Field:
        """Return what a volume encloses, or what lies within a flat area's outline, seen along its normal."""
        raise NotImplementedError

    def outside(self) -> Field:
        """Return all that a volume does not enclose, or the top of an open mesh."""
        raise NotImplementedError

    def wire(self, detail: int) -> Wire:
        """Return a primitive's outline, with `detail` segments to a circle."""
        raise NotImplementedError

    def nearest_to_line(self, point: Vector, direction: Vector) -> Vector:
        # Squashed along the line, the shape's nearest point is the one nearest to the line.
        spans = (*self.placement.axes, subtract(self.placement.origin, point))
        x, y, z, origin = (depth_scaled(span, direction, DEPTH_WEIGHT) for span in spans)
        squashed, found = replace(self, placement=Placement((x, y, z), origin)), ZERO
        for _ in range(_RAY_PASSES):  # Each pass takes out most of the pull that depth still has.
            found = squashed.nearest(scaled(direction, dot(found, direction)))
        return self.nearest(add(point, depth_scaled(found, direction, 1 / DEPTH_WEIGHT)))

    def _size(self, half: Vector) -> float:
        """Return half the diagonal of a box in the shape's own frame."""
        x, y, z = self.placement.axes
        return hypot(hypot(*x) * half[0], hypot(*y) * half[1], hypot(*z) * half[2])


class Contact(NamedTuple):
    """The nearest point of a volume's surface, or of an area's outline."""

    place: Vector
    normal: Vector  # Outwards.
    room: float  # The distance to `place`: positive inside.


class Volume(Shape):
    """A solid. As a shape it is its surface, while its walls and its room are those of its inside."""

    @property
    def half_size(self) -> Vector:
        """Half the size of the bounding box, which is centered in the volume's own frame."""
        raise NotImplementedError

    def contact(self, point: Vector) -> Contact:
        raise NotImplementedError

    def clamp(self, point: Vector) -> Vector:
        """Return the nearest point inside: the very same one, if it is."""
        raise NotImplementedError

    def contains(self, point: Vector) -> bool:
        """Tell whether a point is inside, or only noise parts it from there."""
        return dist(self.clamp(point), point) <= NOISE * hypot(*point) + LEAST_RATIO

    def nearest(self, point: Vector) -> Vector:
        return self.contact(point).place

    def room(self, point: Vector) -> float:
        return self.contact(point).room

    def facing(self, point: Vector) -> Vector:
        return self.contact(point).normal  # Seen from outside, a box's normal turns smoothly round its edges.

    def outer_wall(self, point: Vector, band: float) -> Wall:
        """Return the wall that keeps a point out."""
        _, normal, room = self.contact(point)
        inwards = scaled(normal, -1)
        return Wall(-room, inf, inwards, inwards)

    def outside(self) -> Field:
        def measure(points: Sequence[Vector]) -> list[list[HalfSpace]]:
            return [[(x, y, z, -room)] for _, (x, y, z), room in map(self.contact, points)]

        return Field(measure, self._size(self.half_size), is_distance=True, is_obstacle=True)

    def _aim(self, origin: Vector, direction: Vector, near: Vector) -> Vector:
        level = super()._aim(origin, direction, near)
        return add(level, direction, -_FRONT_BIAS * dist(level, near))


def depth_scaled(vector: Vector, direction: Vector, factor: float) -> Vector:
    """Return a vector scaled along a unit direction, and not across it."""
    return add(vector, direction, (factor - 1) * dot(vector, direction))


def between_faces(faces: Sequence[Wall], offset: Vector) -> list[HalfSpace]:
    """Return each face of a symmetric shape with the opposite one, so that what is too wide ends up between them."""
    (u, v, w), found = offset, list[HalfSpace]()
    for room, _, (x, y, z), _, _ in faces:
        found += (-x, -y, -z, room), (x, y, z, room + 2 * (x * u + y * v + z * w))
    return found


def by_contacts(
    contacts: Callable[[Sequence[Vector]], Sequence[Contact]], side: float
) -> Callable[[Sequence[Vector]], list[list[HalfSpace]]]:
    """Return a field's measure: for the inner side if `side` is 1, and for the outer if it is -1."""
    return lambda points: [[(-side * x, -side * y, -side * z, side * room)] for _, (x, y, z), room in contacts(points)]
