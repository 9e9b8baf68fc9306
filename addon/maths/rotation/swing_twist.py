"""A rotation as a twist about Y followed by a swing of Y.

The three angles are the swing about X, the twist, and the swing about Z; the swing is a rotation vector.
"""

import numpy as np

from ..arrays import IDENTITY_3, Linears, Points
from .rotations import from_vectors, to_quaternions

SWING, TWIST = np.array([0, 2]), 1


def to_swing_twist(rotations: Linears) -> Points:
    """Return the swing and twist of each rotation."""
    w, x, y, z = to_quaternions(rotations).T
    half_twist = np.arctan2(y, w)
    sine, cosine = np.sin(half_twist), np.cos(half_twist)
    scale = 2 / np.sinc(np.arctan2(np.hypot(x, z), np.hypot(w, y)) / np.pi)
    return np.stack((scale * (x * cosine + z * sine), 2 * half_twist, scale * (z * cosine - x * sine)), axis=1)


def from_swing_twist(angles: Points) -> Linears:
    """Return the rotations with these swings and twists."""
    twists = angles * IDENTITY_3[TWIST]
    return from_vectors(angles - twists) @ from_vectors(twists)
