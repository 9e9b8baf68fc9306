"""Where one point may be, in plain floats: what every shape answers, and what is built on any of them.

Points are in the shape's own frame, with its scale taken into its sizes, so lengths are those of the stack's space.
"""

from collections.abc import Callable, Sequence
from math import dist, hypot, inf

from ..scalar import ZERO, RareCaseError, Vector, add, subtract, unit
from ..scalar_soft import Ease
from ..tolerances import LEAST_RATIO

# The room and depth of a `Wall`; then its normal, or for a bent one its `slide`.
Wall = tuple[float, float, Vector | Callable[[Vector, float], Vector]]


class Region:
    """The places that a constraint allows."""

    def nearest(self, point: Vector) -> Vector:
        """Return the nearest place."""
        raise NotImplementedError

    def walls(self, point: Vector, held: Vector) -> Sequence[Wall]:
        """Return the limits that are eased apart, for a point and its nearest place."""
        return ()

    def inset(self, margin: float) -> "Region":
        """Return the region less a margin within its walls."""
        raise RareCaseError

    def eased(self, point: Vector, band: float, ease: Ease) -> Vector:
        """Return the place that is shown under soft limits."""
        shown = held = self.nearest(point)
        for room, depth, way in self.walls(point, held):
            if room < band and room < depth:
                gain = ease(room, band if band < depth else depth) - (room if room > 0 else 0.0)
                if gain:
                    shown = add(shown, way, -gain) if isinstance(way, tuple) else way(shown, gain)
        # In a sharp corner, the way back from one wall may lead through another.
        return held if shown is held else self.nearest(shown)


class Solid(Region):
    """A volume. Points inside it come back as they are."""

    def contact(self, point: Vector) -> tuple[Vector, Vector, float]:
        """Return the nearest place on the surface, the outward normal there, and the room: positive inside."""
        raise NotImplementedError

    def contains(self, point: Vector) -> bool:
        return self.nearest(point) is point


class Outside(Region):
    def __init__(self, solid: Solid, margin: float) -> None:
        self._solid, self._margin = solid, margin

    def nearest(self, point: Vector) -> Vector:
        if not (self._margin or self._solid.contains(point)):
            return point
        place, normal, room = self._solid.contact(point)
        return add(place, normal, self._margin) if room > -self._margin else point

    def walls(self, point: Vector, held: Vector) -> Sequence[Wall]:
        _, (x, y, z), room = self._solid.contact(point)
        return ((-room - self._margin, inf, (-x, -y, -z)),)


class OnSurface(Region):
    def __init__(self, solid: Solid, offset: float = 0.0) -> None:
        self._solid, self._offset = solid, offset

    def nearest(self, point: Vector) -> Vector:
        (place, normal, _), offset = self._solid.contact(point), self._offset
        held = add(place, normal, offset) if offset else place
        # On the inner side, another part of the surface may be nearer than that.
        if offset < 0 and self._solid.contact(held)[2] < -offset * (1 - LEAST_RATIO):
            raise RareCaseError
        return held


class Raised(Region):
    """A flat region, moved along Z."""

    def __init__(self, region: Region, height: float) -> None:
        self._region, self._height = region, height

    def nearest(self, point: Vector) -> Vector:
        x, y, z = self._region.nearest((point[0], point[1], point[2] - self._height))
        return x, y, z + self._height

    def eased(self, point: Vector, band: float, ease: Ease) -> Vector:
        x, y, z = self._region.eased((point[0], point[1], point[2] - self._height), band, ease)
        return x, y, z + self._height


class Near(Region):
    """The tube or slab within a reach of a shape. A one-sided one ends at the XY plane."""

    def __init__(self, shape: Region, reach: float, is_one_sided: bool) -> None:
        self._shape, self._reach, self._is_one_sided = shape, reach, is_one_sided

    def nearest(self, point: Vector) -> Vector:
        point = self._lifted(point)
        center = self._shape.nearest(point)
        distance = dist(point, center)
        return point if distance <= self._reach else add(center, subtract(point, center), self._reach / distance)

    def walls(self, point: Vector, held: Vector) -> Sequence[Wall]:
        lifted, reach = self._lifted(point), self._reach
        offset = subtract(lifted, self._shape.nearest(lifted))
        distance, normal = hypot(*offset), unit(offset, ZERO)
        if not self._is_one_sided:
            return ((reach - distance, reach, normal),)
        sideways = hypot(offset[0], offset[1]) * reach / max(distance, reach)
        return (reach - distance, reach / 2, normal), (point[2], max(reach - sideways, 0.0) / 2, (0.0, 0.0, -1.0))

    def _lifted(self, point: Vector) -> Vector:
        return (point[0], point[1], 0.0) if self._is_one_sided and point[2] < 0 else point
