"""What drags and Meet All ask of a kind that limits where its owner is."""

from collections.abc import Callable
from typing import ClassVar, NamedTuple

from ...maths.scalar import Vector
from .kind import Kind
from .step import Pose, Step


class Wall(NamedTuple):
    """One limit of a region, as a point meets it. Soft limits ease each wall apart."""

    room: float  # Negative past the limit, and inf where there is none.
    depth: float  # The room in the middle of the region, which no band may pass.
    normal: Vector  # The direction in which the room shrinks.
    slide: Callable[[Vector, float], Vector]  # Moves a legal point to gain this much room, and keep the other walls'.


class PlaceLimit(Kind):
    """Places are in the stack's space. The nearest legal one is what `step.hard()` solves to."""

    is_snap: ClassVar[bool] = False  # Whether it has separate places, and chooses among those that the others allow.
    is_fixed: ClassVar[bool] = False  # Whether it leaves the owner nowhere to move, so that a drag turns it.

    def walls_at(self, pose: Pose, step: Step) -> list[Wall]:
        """Return the limits that are eased apart, always in the same order."""
        return []

    def place_under_ray(self, origin: Vector, direction: Vector, near: Pose, step: Step) -> Vector | None:
        """Return the place on the step's shape under or nearest to a ray, or None if it holds its owner to no shape.

        Of several such places, the one nearest to `near` wins.
        """
        return None
