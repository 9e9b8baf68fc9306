"""Rotations as matrices, quaternions (w, x, y, z) and rotation vectors, and blends between them."""

import numpy as np

from ..arrays import IDENTITY_3, Floats, Linears, Points, dot, norm
from ..tolerances import FLAT_RATIO

_CROSS_MATRICES = np.cross(IDENTITY_3[:, None], IDENTITY_3).transpose(0, 2, 1).reshape(3, 9)


def transposed(linears: Linears) -> Linears:
    """Return the transposes, which for rotations are the inverses."""
    return linears.transpose(0, 2, 1)


def to_quaternions(rotations: Linears) -> Floats:
    """Return unit quaternions with w >= 0."""
    trace = np.einsum("nii->n", rotations)
    # Each row of this table is a multiple of the quaternion, and the longest is the most exact.
    table = np.empty((len(rotations), 4, 4))
    table[:, 0, 0] = 1 + trace
    table[:, 0, 1:] = table[:, 1:, 0] = rotations.reshape(-1, 9) @ _CROSS_MATRICES.T
    table[:, 1:, 1:] = rotations + transposed(rotations) + (1 - trace)[:, None, None] * IDENTITY_3
    longest: Floats = table[np.arange(len(table)), np.einsum("nii->ni", table).argmax(axis=1)]
    return longest / np.copysign(norm(longest), longest[:, 0])[:, None]


def to_vectors(rotations: Linears) -> Points:
    """Return each rotation's axis times its angle, which is at most half a turn."""
    quaternions = to_quaternions(rotations)
    half_angles = np.arctan2(norm(quaternions[:, 1:]), quaternions[:, 0])
    return quaternions[:, 1:] * (2 / np.sinc(half_angles / np.pi))[:, None]


def from_vectors(vectors: Points) -> Linears:
    """Return the rotations about these vectors by their lengths."""
    half_turns = norm(vectors)[:, None, None] / np.pi
    crossing: Linears = (vectors @ _CROSS_MATRICES).reshape(-1, 3, 3)
    change: Linears = np.sinc(half_turns) * crossing + np.sinc(half_turns / 2) ** 2 / 2 * (crossing @ crossing)
    return IDENTITY_3 + change


def partial_turns(rotations: Linears, shares: Floats) -> Linears:
    """Return these shares of the rotations, the short way round."""
    return from_vectors(to_vectors(rotations) * shares[:, None])


def partial_maps(linears: Linears, shares: Floats) -> Linears:
    """Return these shares of any linear maps: their turn by slerp, and their stretch and mirror linearly."""
    left, stretches, right = np.linalg.svd(np.nan_to_num(linears, posinf=0, neginf=0))
    turns = left @ right
    mirrors = np.linalg.det(turns) < 0
    if mirrors.any():
        # Blame the mirror on the direction that it reverses, or on a flattened one, where it is free.
        reversed_axes = np.linalg.eigh(turns + transposed(turns))[1][:, :, 0]
        flat = stretches[:, 2] <= FLAT_RATIO * stretches[:, 0]
        normals = np.where(flat[:, None], right[:, 2], reversed_axes) * mirrors[:, None]
        turns = turns - 2 * dot(turns, normals[:, None])[:, :, None] * normals[:, None]
    stretch = IDENTITY_3 + shares[:, None, None] * (transposed(turns) @ linears - IDENTITY_3)
    return partial_turns(turns, shares) @ stretch
