"""What drags and Meet All ask of a kind that limits where its owner is."""

from collections.abc import Sequence
from typing import ClassVar

from ...maths.scalar import Vector
from ...maths.shapes.nearest import Wall
from .kind import Kind
from .step import Pose, Step


class PlaceLimit(Kind):
    """Places are in the stack's space. The nearest legal one is what `step.hard()` solves to."""

    is_snap: ClassVar[bool] = False  # Whether it has separate places, and chooses among those that the others allow.
    is_fixed: ClassVar[bool] = False  # Whether it leaves the owner nowhere to move, so that a drag turns it.

    def walls_at(self, pose: Pose, step: Step) -> Sequence[Wall]:
        """Return the limits that are eased apart, always in the same order."""
        return ()

    def place_under_ray(self, origin: Vector, direction: Vector, near: Pose, step: Step) -> Vector | None:
        """Return the place on the step's shape under or nearest to a ray, or None if it holds its owner to no shape.

        Of several such places, the one nearest to `near` wins.
        """
        return None
