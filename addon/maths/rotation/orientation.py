"""Tell a pose's orientation apart from its scale, shear and mirroring."""

import numpy as np

from ..arrays import Linears, Points, cross, dot, norm
from ..tolerances import HINT_WEIGHT, ROUNDING, TINY
from .rotations import transposed


def orientation(linears: Linears, mirrored: Points, hints: Linears) -> Linears:
    """Return the rotation in each linear map. Under shear it keeps Y, the axis of a bone.

    The axes that `mirrored` marks with -1 count as reversed, and X takes the blame for any other mirror.
    The rotations `hints` settle what zero scale leaves open.
    """
    axes = transposed(linears)
    axes = axes * (mirrored / np.maximum(norm(axes), TINY))[:, :, None]
    x, y, z = axes.transpose(1, 0, 2)
    normal = cross(y, z)
    volumes = dot(x, normal)
    across = (x - dot(x, y)[:, None] * y) * np.sign(volumes)[:, None]
    # X goes halfway between its own direction and the one that Z asks for.
    x = across / np.maximum(norm(across), TINY)[:, None] + normal / np.maximum(norm(normal), TINY)[:, None]
    x /= np.maximum(norm(x), TINY)[:, None]
    rotations = np.stack((x, y, cross(x, y)), axis=2)
    if (flat := np.abs(volumes) < ROUNDING).any():
        left, _, right = np.linalg.svd(transposed(axes[flat]) + HINT_WEIGHT * np.nan_to_num(hints[flat]))
        left[:, :, 2] *= np.linalg.det(left @ right)[:, None]
        rotations[flat] = left @ right
    return rotations
