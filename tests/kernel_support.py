"""Random poses, frames and soft limits, for many owners at once."""

import numpy as np
from hypothesis import strategies as st
from kinds_support import make_poses
from rotation_support import random_rotations, spelt
from tether.addon.kinds.core.step import EULER_ORDERS
from tether.addon.maths.arrays import affine

COUNT = 24
generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def soft_limits(rng, band):
    """Return random soft limits and influences; `band` names the setting of their width."""
    return {
        "limit_behaviour": rng.choice(["HARD_STOP", "HARD_STOP", "SLOW_DOWN", "ELASTIC", "DAMPED"]),
        "limit_strength": some_of(rng, [0, 0, 1], rng.uniform(0, 1, COUNT)),
        band: some_of(rng, [0], rng.uniform(0, 0.8, COUNT), 0.1),
        "influence": influences(rng),
    }


def influences(rng):
    return some_of(rng, [1], rng.uniform(0.01, 1, COUNT), 0.6)


def some_of(rng, special, values, share=0.5):
    """Return the values, with about this share of them replaced by special ones."""
    return np.where(rng.random(np.shape(values)) < share, rng.choice(special, np.shape(values)), values)


def random_poses(rng, spread=2.0):
    """Return owners in Euler and quaternion modes, some scaled, mirrored, sheared, hinged or turned natively."""
    order = rng.choice(EULER_ORDERS)
    angles = some_of(rng, [0], rng.normal(size=(COUNT, 3)) * rng.choice([0.3, 1, 4], (COUNT, 1)), 0.25)
    scale = some_of(rng, [1, 1, 1, -1, -0.3], rng.uniform(0.2, 3, (COUNT, 3)), 0.8)
    shear = np.eye(3) + rng.normal(size=(COUNT, 3, 3)) * rng.choice([0, 0, 0, 0.1], (COUNT, 1, 1))
    mode = rng.choice(["EULER", "EULER", "QUATERNION", "NATIVE"], COUNT)
    return make_poses(
        rng.normal(size=(COUNT, 3)) * rng.choice([0.2, 1], (COUNT, 1)) * spread,
        spelt(angles, order) @ shear * scale[:, None],
        mirrored=np.sign(scale),
        euler_order=order,
        euler=angles * (mode != "QUATERNION")[:, None] + 0.3 * (mode == "NATIVE")[:, None],
        counts_turns=mode != "QUATERNION",
    )


def random_frames(rng, is_stretched=False):
    """Return the frames of geometry that is inline or on a target, in a world or local stack; some are mirrored."""

    def frames(scales):
        signs = rng.choice([1, 1, -1], (COUNT, 1, 3))
        return affine(random_rotations(rng, COUNT) * scales * signs, rng.normal(size=(COUNT, 3)) / 3)

    space = frames(rng.uniform(0.7, 1.4, (COUNT, 1, 1)))
    geometry = frames(rng.uniform(0.5, 2, (COUNT, 1, 3 if is_stretched else 1)))
    return [{}, {"space": space}, {"geometry": geometry}, {"geometry": geometry, "space": space}][rng.integers(4)]
