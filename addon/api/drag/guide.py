"""What G's keys do to a drag: hold it to axes, step it, or give it by numbers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...maths.arrays import IDENTITY_3, Floats, Mask, cross, norm, unit
from ...maths.geometry.rays import Ray
from .channels import gimbal_axis
from .grip import Grip

ORIENTATIONS = ("GLOBAL", "LOCAL", "GIMBAL")
_EDGE_ON = 0.05  # The sine of the angle below which an axis or a plane is seen too flat to aim at.


@dataclass(frozen=True)
class Guide:
    axes: str = ""  # One for a line or a turn's axis, two for a plane, or none.
    orientation: str | Floats = "GLOBAL"  # Or the axes themselves, as columns.
    increment: float = 0.0
    values: tuple[float, ...] | None = None  # In the pointer's place.

    @property
    def free(self) -> Mask:
        return np.array([name in (self.axes or "XYZ") for name in "XYZ"])

    def frame(self, grip: Grip) -> Floats:
        """Return an owner's three axes in the world, as unit columns."""
        channels = grip.rotation
        if not isinstance(self.orientation, str):
            columns = self.orientation
        elif self.orientation == "GLOBAL":
            columns = IDENTITY_3
        elif self.orientation == "GIMBAL" and channels.is_euler and grip.joint is None:
            columns = grip.turning @ np.transpose([gimbal_axis(channels.start, channels.order, i) for i in range(3)])
        else:
            columns = (grip.shown if grip.joint is None else grip.joint)[:3, :3]
        return unit(columns.T, IDENTITY_3).T

    def turn_axis(self, grip: Grip) -> Floats | None:
        """Return the axis that a turn is held to. A plane turns about the axis that it lacks."""
        return self.frame(grip)[:, (self.free == (len(self.axes) == 1)).argmax()] if self.axes else None

    def stepped(self, amounts: Floats) -> Floats:
        return np.rint(amounts / self.increment) * self.increment if self.increment else amounts


def along_axes(
    sight: Callable[[Floats], Ray], start: Floats, axes: Floats, shift: Floats, normal: Floats
) -> Floats | None:
    """Return how far along one or two axes a shift in the plane that faces `normal` leads, as Blender measures it."""
    if len(axes) == 1:
        if norm(cross(axes[0], normal)) < _EDGE_ON:  # Seen end on, up is away.
            up = IDENTITY_3[1 if abs(normal[2]) > 1 - _EDGE_ON else 2]
            return np.array([shift @ up * np.sign(axes[0] @ normal)])
        beside = unit(cross(sight(start).direction, axes[0]), np.zeros(3))
        length = sight(start + shift - beside * (shift @ beside)).along_line(start, axes[0])
        return None if length is None else np.array([length])
    across = unit(cross(*axes), normal)
    if abs(slope := float(across @ normal)) > _EDGE_ON:
        if (place := sight(start + shift).on_plane(start, across * np.sign(slope))) is None:
            return None
        shift = place - start
    return np.asarray(shift @ np.linalg.pinv(axes))
