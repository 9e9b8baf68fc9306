"""Turns that take axes onto axes."""

from itertools import permutations, product

import numpy as np

from .arrays import IDENTITY_3, Floats, norm
from .tolerances import TINY

_SIGNED = np.array(
    [np.multiply(axes, signs) for axes in permutations(IDENTITY_3) for signs in product((1, -1), repeat=3)]
)
QUARTER_TURNS: Floats = _SIGNED[np.linalg.det(_SIGNED) > 0] + 0.0


def nearest_quarter_turns(rotation: Floats) -> Floats:
    """Return the nearest of the 24 rotations that take each axis onto an axis."""
    nearest: Floats = QUARTER_TURNS[(QUARTER_TURNS * rotation).sum(axis=(1, 2)).argmax()]
    return nearest


def spanned_by(x: Floats, y: Floats) -> Floats:
    """Return the rotation whose X axis runs along `x`, and whose XY plane holds `y`."""
    z = np.cross(x, y)
    axes = np.array([x, np.cross(z, x), z])
    rotation: Floats = (axes / (norm(axes)[:, None] + TINY)).T
    return rotation
