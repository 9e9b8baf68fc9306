"""Run Reach on chains given as matrices, without Blender; and a plain second Reach to check it against."""

from itertools import pairwise

import numpy as np
from kinds_support import make_step, step_at
from limb_reference import about, normalised
from tether.addon.kinds.core.chain import Chain
from tether.addon.kinds.limb.reach import Reach
from tether.addon.maths.arrays import as_floats, as_matrix


def placed(position, linear=None):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = np.eye(3) if linear is None else linear, position
    return matrix


def poses_at(joints, linears=None):
    return np.array([placed(joint, None if linears is None else linears[i]) for i, joint in enumerate(joints)])


def as_affines(matrices):
    return tuple(as_floats(np.asarray(matrix, dtype=float)[:3]) for matrix in matrices)


def make_chain(poses, target=None, pole=None, rests=None, connected=False):
    """`target` and `pole` are places or matrices."""
    given = {"target": target, "pole_target": pole}
    frames = {name: each if np.ndim(each) == 2 else placed(each) for name, each in given.items() if each is not None}
    return Chain(
        as_affines(poses),
        None if rests is None else as_affines(rests),
        (connected,) * len(poses),
        dict(zip(frames, as_affines(frames.values()), strict=True)),
    )


def make_settings(**settings):
    return step_at(make_step(Reach, **settings))


def bent(poses, target=None, pole=None, *, rests=None, connected=False, lift=None, **settings):
    """Return the kind's `Bent`. `lift` moves the wanted end, as a constraint above would."""
    chain, settings = make_chain(poses, target, pole, rests, connected), make_settings(**settings)
    wanted = settings.kind.aim(chain, settings)
    if lift is not None:
        (wanted,) = as_affines([placed(lift) @ as_matrix(wanted)])
    return settings.kind.bend(chain, wanted, settings)


def reach(poses, *references, **settings):
    """Return the matrices that are shown."""
    result = bent(poses, *references, **settings)
    return np.array(poses) if result is None else np.array([as_matrix(pose) for pose in result.poses])


def joints_of(matrices):
    return np.asarray(matrices)[:, :3, 3]


def lengths_of(matrices):
    return np.linalg.norm(np.diff(joints_of(matrices), axis=0), axis=1)


def angle_between(first, second):
    return np.arctan2(np.linalg.norm(np.cross(first, second)), np.dot(first, second))


def bends_of(matrices):
    segments = np.diff(joints_of(matrices), axis=0)
    return np.array([angle_between(*pair) for pair in pairwise(segments)])


def _arc(start, end, share=1):
    axis = np.cross(start, end)
    return about(axis, share * angle_between(start, end)) if np.linalg.norm(axis) > 1e-12 else np.eye(3)


def plain_reach(poses, target, pole=None, *, ik=1, influence=1, softness=0, stretch=0, distance_max=0, bend_max=np.pi,
                volume=0.75, volume_mode="FLAT"):  # fmt: skip
    """Return Reach for two clearly bent segments, one turn after another, with the fold found by bisection."""
    base, middle, end = joints_of(poses)
    upper, lower, chord = middle - base, end - middle, end - base
    full, span, share = sum(lengths_of(poses)), np.linalg.norm(chord), ik * influence
    distance = span + share * (np.linalg.norm(target - base) - span)
    direction = _arc(chord, target - base, share) @ chord / span

    band = softness * full
    band = (1 - share) * min(band, full - span) + share * band
    bent_for = min(distance, full)
    if band > 0 and distance > full - band:
        bent_for = full - band * np.exp((full - band - distance) / band)
    hinge, angle = np.cross(upper, lower), angle_between(upper, lower)
    low, high = 0, (1 - share) * max(angle, bend_max) + share * bend_max
    for _ in range(60):
        half = (low + high) / 2
        is_too_long = np.linalg.norm(upper + about(hinge, half - angle) @ lower) > bent_for
        low, high = (half, high) if is_too_long else (low, half)
    fold = about(hinge, low - angle)
    folded = upper + fold @ lower
    turn = _arc(chord, direction) @ _arc(folded, chord)
    if pole is not None:
        side, wanted = np.cross(direction, turn @ hinge), pole - base
        turn = about(direction, share * np.arctan2(np.cross(side, wanted) @ direction, side @ wanted)) @ turn

    factor = np.clip(
        1 + stretch * (distance / np.linalg.norm(folded) - 1), 1, max(distance_max, 1) if distance_max else None
    )
    width = np.clip(factor ** (-volume / (2 if volume_mode == "ROUND" else 1)), 0.25, 2)
    results, joint, normal = [], base, turn @ normalised(hinge)
    for pose, rotation, segment in ((poses[0], turn, upper), (poses[1], turn @ fold, lower)):
        along = normalised(rotation @ segment)
        axes = np.column_stack([along, np.cross(normal, along), normal])
        scale = axes @ np.diag([factor, width, width if volume_mode == "ROUND" else 1]) @ axes.T
        results.append(placed(joint, scale @ rotation @ pose[:3, :3]))
        joint = joint + factor * rotation @ segment
    return np.array([*results, placed(joint, poses[2][:3, :3])])
