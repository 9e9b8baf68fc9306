"""The published base of the kinds that limit where an owner is."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from math import hypot, isfinite

import numpy as np

from ...maths.arrays import Floats, Points
from ...maths.scalar import ZERO, Vector, add, unit
from ...maths.shapes.nearest import Wall
from ...maths.shapes.placement import AXES
from ...maths.shapes.shape import Region
from ...maths.tolerances import NUDGE
from ..core.step import Step
from ..core.stored import Constraint
from ..position.kind import PositionKind, Regions
from .kind import ArrayKind
from .step import ArrayStep, only_row


class PositionConstraint(ArrayKind, PositionKind):
    """Write `constrain`, and `distance_to_limit` for soft limits. Influence and dragging follow from those.

    Positions are (N, 3) arrays in the stack's space, with a row for each owner. Never write into them.
    """

    @abstractmethod
    def constrain(self, positions: Points, step: ArrayStep) -> Points:
        """Return the nearest legal positions."""

    def distance_to_limit(self, positions: Points, step: ArrayStep) -> Floats:
        """Return the room left: positive where legal, negative past the limit, inf where there is none."""
        return np.full(len(positions), np.inf)

    def has_limit(self, constraint: Constraint) -> bool:
        return type(self).distance_to_limit is not PositionConstraint.distance_to_limit

    def regions(self, step: Step) -> Regions:
        region = _Described(self, ArrayStep(step))
        return lambda _pose: region


@dataclass
class _Described(Region):
    kind: PositionConstraint
    step: ArrayStep

    def nearest(self, point: Vector) -> Vector:
        place: Vector = only_row(self.kind.constrain(np.array([point]), self.step), 3)
        return place

    def room(self, point: Vector) -> float:
        return float(only_row(self.kind.distance_to_limit(np.array([point]), self.step)))

    def walls(self, point: Vector, band: float) -> Sequence[Wall]:
        """It has one, across the slope of the room."""
        if not isfinite(room := self.room(point)):
            return ()
        reach = NUDGE * (1 + hypot(*point))
        falls = (self.room(add(point, axis, -reach)) - self.room(add(point, axis, reach)) for axis in AXES)
        x, y, z = (fall if isfinite(fall) else 0.0 for fall in falls)
        normal = unit((x, y, z), ZERO)
        # Where a band's width inwards has less room than that, the middle of the region lies halfway between.
        inner = self.room(add(point, normal, room - band))
        return (Wall(room, max((band + inner) / 2, 0.0), normal, normal),)
