"""Read the orientation of poses and give them a new one, with scale, shear and mirroring kept."""

from dataclasses import replace

import numpy as np

from ...maths.arrays import Linears, Mask, Points, norm
from ...maths.rotation import euler
from ...maths.rotation.orientation import orientation
from ...maths.tolerances import SAME_POSE
from .old_step import Poses


def orientation_of(poses: Poses) -> tuple[Linears, Mask]:
    """Return the poses' rotations, and where their `euler` spells them."""
    spelt = euler.from_euler(poses.euler, poses.euler_order)
    rotations = orientation(poses.linear, poses.mirrored, spelt)
    return rotations, norm((spelt - rotations).reshape(-1, 9)) < SAME_POSE


def with_turn(poses: Poses, turned: Mask, linear: Linears, angles: Points) -> Poses:
    """Return the poses with this linear map and its Euler angles on the `turned` rows."""
    return replace(
        poses,
        linear=np.where(turned[:, None, None], linear, poses.linear),
        euler=np.where(turned[:, None], angles, poses.euler),
        counts_turns=poses.counts_turns & ~turned,
    )
