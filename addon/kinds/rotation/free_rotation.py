"""Free Rotation: a placeholder that changes nothing."""

from ...maths.arrays import Points
from ..core.kernel import Kernel, Settings
from ..core.old_step import Poses, Step
from ..core.stored import Constraint
from .base import RotationConstraint


class FreeRotation(RotationConstraint):
    kind = "FREE_ROTATION"
    label = "Free Rotation"
    description = "Leave the rotation as it is: a placeholder"
    ignores_space = True
    is_limit = False
    icon = "ORIENTATION_GIMBAL"

    def shows(self, name: str, constraint: Constraint) -> bool:
        return name not in self.family_settings

    def constrain(self, angles: Points, step: Step) -> Points:
        return angles

    def solve(self, poses: Poses, step: Step) -> Poses:
        return poses

    def kernel(self, settings: Settings) -> Kernel:
        return lambda pose: pose
