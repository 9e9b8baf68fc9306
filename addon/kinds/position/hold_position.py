"""Hold Position."""

from dataclasses import dataclass

import numpy as np

from ...maths.scalar import Vector
from ...maths.shapes.shape import Region
from ..core import common
from ..core.arrival import Arrival, tidy
from ..core.reorientation import Reorientation
from ..core.settings import Number
from ..core.sketch import SNAP_POINT, Sketch
from ..core.step import Pose, Step
from ..core.stored import Constraint
from .kind import PositionKind, Regions


@dataclass
class _Spot(Region):
    place: Vector

    def nearest(self, point: Vector) -> Vector:
        return self.place


class HoldPosition(PositionKind):
    kind = "HOLD_POSITION"
    label = "Hold Position"
    description = "Hold the owner at one position"
    icon = "PINNED"
    ignores_space = is_fixed = True
    settings = {"position": Number("Position", "Where to hold it, in the stack's space", common.ORIGIN, unit="LENGTH")}

    def regions(self, step: Step) -> Regions:
        spot = _Spot(step.position)
        return lambda _pose: spot

    def fit(self, constraint: Constraint, arrival: Arrival) -> None:
        constraint.position = tidy(arrival.place)

    def mirror(self, constraint: Constraint) -> None:
        constraint.position[0] = -constraint.position[0]

    def reorient(self, constraint: Constraint, change: Reorientation) -> bool:
        constraint.position = change.place(constraint.position)
        return True

    def sketch(self, sketch: Sketch, step: Step, shown: Pose, size: float) -> None:
        sketch.add_markers(SNAP_POINT, np.array(step.position), step.frames.get("space"))
