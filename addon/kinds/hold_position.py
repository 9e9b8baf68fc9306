"""Hold Position."""

from ..maths.arrays import Points
from . import common
from .position import PositionConstraint
from .settings import Number
from .step import Step


class HoldPosition(PositionConstraint):
    kind = "HOLD_POSITION"
    label = "Hold Position"
    description = "Hold the owner at one position"
    icon = "PINNED"
    settings = {"position": Number("Position", "Where to hold it, in the stack's space", common.ORIGIN, unit="LENGTH")}

    def constrain(self, positions: Points, step: Step) -> Points:
        return step.values["position"]
