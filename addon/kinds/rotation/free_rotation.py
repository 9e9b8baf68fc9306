"""Free Rotation: a placeholder that changes nothing."""

from ..core.step import Solve, Step
from ..core.stored import Constraint
from .kind import RotationKind


class FreeRotation(RotationKind):
    kind = "FREE_ROTATION"
    label = "Free Rotation"
    description = "Leave the rotation as it is: a placeholder"
    ignores_space = True
    holds_snaps = False
    icon = "ORIENTATION_GIMBAL"

    def shows(self, name: str, constraint: Constraint) -> bool:
        return name not in self.family_settings

    def prepare(self, step: Step) -> Solve:
        return lambda pose: pose
