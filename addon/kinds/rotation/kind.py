"""The base of every kind that changes orientation only."""

from typing import ClassVar

from ..core.kind import Kind
from ..core.step import Step


class RotationKind(Kind):
    has_euler_angles: ClassVar[bool] = True  # False for a kind that goes by swing and twist.

    def turning_axes(self, step: Step) -> tuple[bool, bool, bool]:
        """Tell about which axes the owner can still turn."""
        return True, True, True
