"""Euler angles in Blender's six orders. Angles are always listed as X, Y, Z, whatever their order."""

from itertools import permutations

import numpy as np

from ..arrays import IDENTITY_3, Indices, Linears, Points, dot
from ..tolerances import GIMBAL_LOCK
from .rotations import transposed

# For XYZ, XZY, YXZ, YZX, ZXY and ZYX: the axes, as rows, in the order in which they act. Renaming the axes so
# makes every order XYZ. An odd renaming is a mirror, and reverses the angles.
_RENAMINGS = np.array(list(permutations(IDENTITY_3)))
_PARITIES = np.rint(np.linalg.det(_RENAMINGS))


def wrap(angles: Points) -> Points:
    """Return the angles without whole turns, from -pi to pi."""
    return angles - 2 * np.pi * np.rint(angles / (2 * np.pi))


def from_euler(angles: Points, orders: Indices) -> Linears:
    """Return the rotations that these angles spell."""
    renamings = _RENAMINGS[orders]
    acting = dot(renamings, angles[:, None]).T * _PARITIES[orders]
    (sx, sy, sz), (cx, cy, cz) = np.sin(acting), np.cos(acting)
    entries = (
        *(cy * cz, sx * sy * cz - cx * sz, cx * sy * cz + sx * sz),
        *(cy * sz, sx * sy * sz + cx * cz, cx * sy * sz - sx * cz),
        *(-sy, sx * cy, cx * cy),
    )
    rotations: Linears = transposed(renamings) @ np.stack(entries, axis=1).reshape(-1, 3, 3) @ renamings
    return rotations


def to_euler(rotations: Linears, orders: Indices) -> tuple[Points, Points]:
    """Return both spellings of each rotation: with the middle angle within a quarter turn, and beyond."""
    renamings = _RENAMINGS[orders]
    m = (renamings @ rotations @ transposed(renamings)).transpose(1, 2, 0)
    cosine = np.hypot(m[0, 0], m[1, 0])
    last = np.where(cosine > GIMBAL_LOCK**2, np.arctan2(m[1, 0], m[0, 0]), 0)
    # Taken from what the last angle leaves, the first makes up for its noise near gimbal lock.
    sz, cz = np.sin(last), np.cos(last)
    first = np.arctan2(sz * m[0, 2] - cz * m[1, 2], cz * m[1, 1] - sz * m[0, 1])
    acting = np.stack((first, np.arctan2(-m[2, 0], cosine), last), axis=1) * _PARITIES[orders, None]
    angles = dot(transposed(renamings), acting[:, None])
    return angles, wrap(np.pi + angles * (1 - 2 * renamings[:, 1]))


def gimbal_slides(angles: Points, orders: Indices) -> Points:
    """Return the change of angles that leaves a gimbal-locked rotation as it is; zero for other rows."""
    first, middle, last = _RENAMINGS[orders].transpose(1, 0, 2)
    tilts = dot(angles, middle)
    locked = np.abs(np.cos(tilts)) < GIMBAL_LOCK
    return np.where(locked[:, None], first + (np.sign(np.sin(tilts)) * _PARITIES[orders])[:, None] * last, 0)


def nearest_spelling(spellings: tuple[Points, ...], near: Points) -> Points:
    """Return the spelling, with whole turns added, that is nearest to these angles."""
    gaps = wrap(np.stack(spellings) - near)
    return near + gaps[dot(gaps, gaps).argmin(axis=0), np.arange(len(near))]


def nearest_euler(rotations: Linears, orders: Indices, near: Points) -> Points:
    """Return the angles of these rotations that are nearest to `near`."""
    angles = nearest_spelling(to_euler(rotations, orders), near)
    slides = gimbal_slides(angles, orders)
    return angles + slides * dot(slides, near - angles)[:, None] / 2
