"""Rotations, their limits and their stops on arrays: a second method for `maths.rotation`."""

from __future__ import annotations

from collections.abc import Callable
from itertools import permutations
from math import pi, tau
from typing import NamedTuple

import numpy as np
from tether.addon.maths.arrays import IDENTITY_3, Floats, Indices, Linears, Mask, Points, cross, dot, norm, unit
from tether.addon.maths.tolerances import (
    FLAT_RATIO,
    GIMBAL_LOCK,
    HINT_WEIGHT,
    NUDGE,
    ROUNDING,
    SAME_ANGLE,
    SAME_VALUE,
    TINY,
)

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


class Edges(NamedTuple):
    """K limits for each of N rows, at right angles to each other so that each eases on its own."""

    rooms: Floats  # (N, K): negative past the limit, inf where there is none.
    normals: Floats  # (N, K, 3): the unit direction in which the room grows.
    depths: Floats  # (N, K): the most room that this direction leads to. No band is deeper.

    @property
    def least_room(self) -> Floats:
        """The room before the nearest limit, as (N,)."""
        least: Floats = self.rooms.min(axis=1)
        return least


def facing_range(angles: Points, low: Points, high: Points, counts_turns: Mask) -> Points:
    """Return the angles, taken round the circle to the side of their range where whole turns do not count."""
    middle = (low + high) / 2
    return np.where(counts_turns[:, None], angles, middle + wrap(angles - middle))


def clamp(angles: Points, low: Points, high: Points, counts_turns: Mask) -> Points:
    """Return the angles moved to the nearer bound of their range, if they are outside it."""
    facing = facing_range(angles, low, high, counts_turns)
    return angles + (np.clip(facing, low, high) - facing)


def range_edges(angles: Points, low: Points, high: Points, counts_turns: Mask) -> Edges:
    """Return the nearer end of each angle's range."""
    offsets = facing_range(angles, low, high, counts_turns) - (low + high) / 2
    depths = (high - low) / 2
    rooms = depths - np.abs(offsets)
    whole_circle = (depths >= np.pi - SAME_ANGLE) & ~counts_turns[:, None]
    # An axis that is held still is no stop for a hinge's motion about another.
    held = (depths == 0) & (rooms >= -SAME_ANGLE)
    normals = np.where(offsets > 0, -1.0, 1.0)[:, :, None] * IDENTITY_3
    return Edges(np.where(whole_circle | held, np.inf, rooms), normals, depths)


def probe_edges(room_at: Callable[[Points], Floats], angles: Points, bands: Floats) -> Edges:
    """Return the one limit that a signed distance describes, sounding its depth as far as `bands`."""
    rooms = room_at(angles)
    with np.errstate(invalid="ignore"):  # Endless room has no slope.
        slopes = [room_at(angles + nudge) - room_at(angles - nudge) for nudge in NUDGE * IDENTITY_3]
        normals = unit(np.stack(slopes, axis=1), np.zeros(3))
    # In a shallow region the probe passes the middle, and loses as much room as it has overshot.
    depths = (bands + room_at(angles + normals * np.where(np.isfinite(rooms), bands - rooms, 0)[:, None])) / 2
    return Edges(rooms[:, None], normals[:, None], np.maximum(depths, 0)[:, None])


def nearest_stops(angles: Points, steps: Points, counts_turns: Mask) -> Points:
    sizes, counts = np.maximum(steps, TINY), counts_turns[:, None]
    facing = np.where(counts, angles, wrap(angles))
    moves = np.rint(facing / sizes) * sizes - facing
    across = wrap(-np.sign(facing) * np.rint(pi / sizes) * sizes - facing)
    moves = np.where((np.abs(across) < np.abs(moves)) & ~counts, across, moves)
    return np.where(steps > 0, angles + moves, angles)


def gaps_beside(stops: Points, sides: Floats, steps: Points, counts_turns: Mask) -> Points:
    """Return how far it is from stops to the next ones, upwards where `sides` is 1 and downwards where it is -1."""
    sizes, start = np.maximum(steps, TINY), wrap(sides * stops + SAME_VALUE)
    last = np.rint(pi / sizes) * sizes
    gaps = np.min([(np.floor(start / sizes) + 1) * sizes - start, (last - start) % tau, (-last - start) % tau], axis=0)
    return np.where(counts_turns[:, None] | (steps <= 0), steps, gaps + SAME_VALUE)


def detent(offset: Floats, softness: Floats) -> Floats:
    """Return the offset that is shown for an input's, both from 0 to 1."""
    past = offset - (1 - softness)
    shown: Floats = ((past + abs(past)) / (2 * softness + TINY)) ** (2 - softness)
    return shown


def undetent(shown: Floats, softness: Floats) -> Floats:
    """Return the input's offset that shows this one. The stop itself gives the stop."""
    offset: Floats = (shown > 0) * (1 - softness + softness * shown ** (1 / (2 - softness)))
    return offset
