"""Hold Position."""

from ...maths.arrays import Floats, Points
from ..core import common
from ..core.arrival import Arrival, tidy
from ..core.kernel import Kernel, Settings
from ..core.old_step import Poses, Step
from ..core.reorientation import Reorientation
from ..core.settings import Number
from ..core.sketch import SNAP_POINT, Sketch
from ..core.stored import Constraint
from .base import PositionConstraint
from .kernels import hold_position


class HoldPosition(PositionConstraint):
    kind = "HOLD_POSITION"
    label = "Hold Position"
    description = "Hold the owner at one position"
    icon = "PINNED"
    ignores_space = is_fixed = True
    settings = {"position": Number("Position", "Where to hold it, in the stack's space", common.ORIGIN, unit="LENGTH")}

    def constrain(self, positions: Points, step: Step) -> Points:
        return step.values["position"]

    def kernel(self, settings: Settings) -> Kernel | None:
        return hold_position(settings)

    def fit(self, constraint: Constraint, arrival: Arrival) -> None:
        constraint.position = tidy(arrival.place)

    def mirror(self, constraint: Constraint) -> None:
        constraint.position[0] = -constraint.position[0]

    def reorient(self, constraint: Constraint, change: Reorientation) -> bool:
        constraint.position = change.place(constraint.position)
        return True

    def outline(self, sketch: Sketch, step: Step, shown: Poses, sizes: Floats) -> None:
        sketch.add_markers(SNAP_POINT, step.position, step.frames.get("space"))
