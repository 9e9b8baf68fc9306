"""Hold Position."""

from ...maths.arrays import Points
from ..core import common
from ..core.settings import Number
from ..core.step import Step
from .base import PositionConstraint


class HoldPosition(PositionConstraint):
    kind = "HOLD_POSITION"
    label = "Hold Position"
    description = "Hold the owner at one position"
    icon = "PINNED"
    settings = {"position": Number("Position", "Where to hold it, in the stack's space", common.ORIGIN, unit="LENGTH")}

    def constrain(self, positions: Points, step: Step) -> Points:
        return step.values["position"]
