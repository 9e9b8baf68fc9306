"""What a kind is told when it is fitted to its owner."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...maths.arrays import Floats, norm, transform
from ...maths.tolerances import ROUNDING
from ..arrays.step import Poses
from .step import Pose, Step


class Arrival(NamedTuple):
    """An owner as it reaches one of its constraints."""

    pose: Pose  # In the stack's space.
    step: Step | None  # At full influence. None while the constraint has a lasting problem.
    to_geometry: Floats  # From the stack's space into the frame that the geometry is laid out in.
    extents: Floats  # How large the owner looks along each of its own axes, before its scale.
    again: Callable[[], "Arrival"]  # Looks again, after settings have been changed.
    # The rotation, in the geometry's frame, whose X and Y run right and up in the user's view. None if that is oblique.
    facing: Floats | None = None

    @property
    def place(self) -> Floats:
        """Where the owner stands in the geometry's frame; without geometry, in the stack's space."""
        return transform(self.to_geometry, np.array(self.pose.position))

    @property
    def poses(self) -> Poses:
        """The pose, for a kind that is written on arrays."""
        return Poses.of(self.pose)


def fitting_radius(extents: Floats, linear: Floats) -> float:
    """Return a round radius that clears an owner of these extents under a linear map."""
    longest = float((norm(linear.T) * extents).max())
    return float(f"{longest:.2g}") if longest > ROUNDING else 1.0


def tidy(values: Floats) -> Floats:
    """Return values without the noise round zero, which a panel would show as -0 or 3e-08."""
    return np.where(np.isfinite(values) & (np.abs(values) > ROUNDING), values, 0.0)
