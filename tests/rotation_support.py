"""Rotations built the plain way, and poses that have them."""

import numpy as np
from kinds_support import make_poses, make_step, run
from limb_reference import about


def spelt(angles, order="XYZ"):
    """Return the rotations of Euler angles, as three turns one after the other."""
    angles = np.asarray(angles, dtype=float)
    if angles.ndim > 1:
        return np.array([spelt(row, order) for row in angles])
    first, middle, last = (about(np.eye(3)["XYZ".index(axis)], angles["XYZ".index(axis)]) for axis in order)
    return last @ middle @ first


def random_rotations(rng, count):
    return np.array([about(rng.normal(size=3), rng.uniform(0, np.pi)) for _ in range(count)])


def euler_poses(angles, order="XYZ", *, counts_turns=True, scale=(1, 1, 1)):
    """Return the poses of owners with these Euler and scale channels."""
    mirrored = np.where(np.less(scale, 0), -1, 1)
    linear = spelt(angles, order) * scale
    return make_poses(linear=linear, mirrored=mirrored, euler_order=order, euler=angles, counts_turns=counts_turns)


def about_axis(axis, degrees):
    """Return Euler angles that turn about one axis only."""
    return np.outer(np.radians(degrees), np.eye(3)[axis])


def solved(kind, poses, **settings):
    return run([make_step(kind, len(poses.position), **settings)], poses)


def angle_between(first, second):
    """Return the angles between rotations."""
    return 2 * np.arcsin(np.minimum(np.linalg.norm(first - second, axis=(-2, -1)) / np.sqrt(8), 1))


def assert_same(found, poses):
    """Check that poses have not changed by a bit."""
    for name, values in vars(poses).items():
        assert np.array_equal(getattr(found, name), values), name
