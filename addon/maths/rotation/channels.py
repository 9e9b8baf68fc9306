"""Turn a run of linear maps into continuous rotation and scale curves. Arrays are (frames, owners, ...)."""

import numpy as np

from ..arrays import IDENTITY_3, Floats, Indices, dot, norm
from ..tolerances import HINT_WEIGHT, ROUNDING, SHEAR_TOLERANCE, TINY
from .rotations import nearest_euler, nearest_rotations, to_quaternion

_MAX_SWEEPS = 12
_PAIRS = ((0, 1), (1, 2), (0, 2))
_FLIPS = 1 - 2 * IDENTITY_3


def shear_of(linears: Floats) -> Floats:
    """Return how far an axis has to move to stand square to another, as a share of the longest axis."""
    return np.asarray(np.max([_lean(linears, *pair) for pair in _PAIRS], axis=0))


def squaring_turns(linears: Floats) -> Floats:
    """Return rotations V that leave `linears @ V` without shear, each as near as can be to the one before.

    A plain SVD swaps and flips its axes from frame to frame. Jacobi's, started from the last answer, does not.
    """
    first_sheared = (shear_of(linears) > SHEAR_TOLERANCE).argmax(axis=0)
    turns = np.empty_like(linears)
    turn = _squared(linears[first_sheared, np.arange(linears.shape[1])], np.broadcast_to(IDENTITY_3, linears[0].shape))
    for frame, linear in enumerate(linears):
        turns[frame] = turn = _squared(linear, turn)
    return turns


def without_shear(linears: Floats, kept: int) -> Floats:
    """Return maps whose axes stand square. The axis `kept` stays as it is, and the next stays in its plane with it."""
    square = linears.copy()
    order = [(kept + turn) % 3 for turn in range(3)]
    for count, axis in enumerate(order):
        for earlier in (square[..., each] for each in order[:count]):
            square[..., axis] -= earlier * (dot(square[..., axis], earlier) / (dot(earlier, earlier) + TINY))[..., None]
    return square


def evening_factors(linears: Floats) -> Floats:
    """Return what gives each axis the middle one of the three lengths, so that a stretched limb keeps its thickness."""
    lengths = norm(np.swapaxes(linears, -1, -2))
    return np.where(lengths > TINY, np.median(lengths, axis=-1, keepdims=True) / np.maximum(lengths, TINY), 1.0)


def rotations_and_scales(linears: Floats, signs: Floats, start: Floats) -> tuple[Floats, Floats]:
    """Split maps without shear. Scales have these `signs` where they can; `start` is near the first rotations.

    Any other mirror goes to the axis that turns the owner least, and a flattened owner keeps its last rotation.
    """
    lengths = norm(np.swapaxes(linears, -1, -2))
    longest = np.maximum(lengths.max(axis=-1, keepdims=True), TINY)
    cleaned = linears * (signs * (lengths > ROUNDING * longest) / longest)[..., None, :]
    rotations, rotation, flips = np.empty_like(linears), start, np.ones(signs.shape[1:])
    for frame, linear in enumerate(cleaned):
        axes = np.swapaxes(linear * flips[:, None], 1, 2)
        agreement = dot(axes, np.swapaxes(rotation, 1, 2)) / np.maximum(norm(axes), TINY)
        flips = flips * np.where((np.linalg.det(axes) < 0)[:, None], _FLIPS[agreement.argmin(axis=1)], 1)
        rotations[frame] = rotation = nearest_rotations(linear * flips[:, None] + HINT_WEIGHT * rotation)
    return rotations, np.einsum("...ij,...ij->...j", rotations, linears)


def euler_curves(rotations: Floats, orders: Indices, start: Floats) -> Floats:
    """Return Euler angles without jumps, beginning with the spelling nearest to `start`."""
    angles, previous = np.empty(rotations.shape[:-1]), start.tolist()
    for frame, turns in enumerate(rotations):
        angles[frame] = previous = list(map(nearest_euler, turns.reshape(-1, 9).tolist(), orders.tolist(), previous))
    return angles


def quaternion_curves(rotations: Floats, start: Floats) -> Floats:
    """Return quaternions that never change sign between frames, beginning on the side of `start`."""
    multiples = np.reshape(
        [to_quaternion(tuple(each)) for each in rotations.reshape(-1, 9).tolist()], (*rotations.shape[:2], 4)
    )
    return _without_flips(multiples / norm(multiples)[..., None], start)


def axis_angle_curves(rotations: Floats, start: Floats) -> Floats:
    """Return (angle, x, y, z) without jumps, beginning near `start`. Where nothing is turned, the axis is held."""
    quaternions = quaternion_curves(rotations, np.array([1.0, 0, 0, 0]))
    vectors = quaternions[..., 1:]
    has_axis = norm(vectors) > ROUNDING
    frames = np.arange(len(rotations))[:, None]
    latest = np.maximum.accumulate(np.where(has_axis, frames, has_axis.argmax(axis=0)), axis=0)
    axes = np.where(has_axis.any(axis=0)[:, None], vectors[latest, np.arange(len(start))], start[:, 1:])
    axes = _without_flips(axes / np.maximum(norm(axes), TINY)[..., None], start[:, 1:])
    angles = np.unwrap(2 * np.arctan2(dot(vectors, axes), quaternions[..., 0]), axis=0)
    angles += 2 * np.pi * np.rint((start[:, 0] - angles[0]) / (2 * np.pi))
    return np.concatenate([angles[..., None], axes], axis=-1)


def _without_flips(vectors: Floats, start: Floats) -> Floats:
    previous = np.concatenate([np.broadcast_to(start, vectors[:1].shape), vectors[:-1]])
    return np.asarray(vectors * np.cumprod(np.where(dot(vectors, previous) < 0, -1, 1), axis=0)[..., None])


def _lean(linears: Floats, first: int, second: int) -> Floats:
    lengths = norm(np.swapaxes(linears, -1, -2))
    size = np.maximum(lengths[..., first], lengths[..., second]) * lengths.max(axis=-1)
    return np.asarray(np.abs(dot(linears[..., first], linears[..., second])) / np.maximum(size, TINY))


def _squared(linears: Floats, start: Floats) -> Floats:
    turns: Floats = start.copy()
    for _ in range(_MAX_SWEEPS):
        is_square = True
        for first, second in _PAIRS:
            turned = linears @ turns
            if (leans := _lean(turned, first, second) > ROUNDING).any():
                is_square = False
                one, other = turned[..., first], turned[..., second]
                gaps = dot(one, one) - dot(other, other)
                # The smaller of the two angles that square this pair: at most an eighth of a turn.
                angles = (leans * np.arctan2(2 * dot(one, other) * np.copysign(1, gaps), np.abs(gaps)) / 2)[:, None]
                u, v, sines, cosines = turns[..., first], turns[..., second], np.sin(angles), np.cos(angles)
                turns[..., first], turns[..., second] = cosines * u + sines * v, cosines * v - sines * u
        if is_square:
            break
    return turns
