"""Ask the hooks of a position kind for each row of a step, and hold their answers against the oracle's."""

from dataclasses import replace
from functools import partial

import numpy as np
from kernel_support import COUNT, random_frames
from kinds_support import by_row, make_poses, pose_at, run_steps, step_at
from numpy.testing import assert_allclose
from oracles.position import kinds as oracles
from oracles.steps import run_oracles
from rotation_support import random_rotations
from tether.addon.maths.arrays import affine

FRAMES = ("even", "stretched", "sheared", "flat")


def progress(poses, step):
    return by_row(partial(step.kind.value, "PROGRESS"), poses, step)


def under_rays(origins, directions, near, step):
    rays, poses = zip(map(tuple, origins.tolist()), map(tuple, directions.tolist()), strict=True), make_poses(near)
    return np.array(
        [step.kind.place_under_ray(*ray, pose_at(poses, row), step_at(step, row)) for row, ray in enumerate(rays)]
    )


def frames_that_are(sort, rng):
    """Return frames of one of the sorts in FRAMES. Some of each are mirrored."""
    if sort == "even":
        return random_frames(rng)
    scales = rng.uniform(0.5, 2, (COUNT, 3)) * rng.choice([1, 1, -1], (COUNT, 3))
    if sort == "flat":
        scales[np.arange(COUNT), rng.integers(3, size=COUNT)] = 0
    linear = random_rotations(rng, COUNT) * scales[:, None]
    if sort != "stretched":
        linear = linear @ random_rotations(rng, COUNT)
    return {"geometry": affine(linear, rng.normal(size=(COUNT, 3)) / 3)}


def oracle_of(step, poses):
    kind = getattr(oracles, type(step.kind).__name__)()
    kind.kind, kind.geometry_types = step.kind.kind, step.kind.geometry_types
    return replace(step, kind=kind, faults=[], memory={}, owner_linear=poses.linear)


def assert_agrees(step, poses, tolerance=1e-7):
    """Check a step's results, problems, room and progress. A row that does not fit has no one right place."""
    oracle = oracle_of(step, poses)
    expected, found = run_oracles([oracle], poses), run_steps([step], poses)
    assert _faults(step) == _faults(oracle)
    fits = np.array([(row, "CANNOT_FIT") not in _faults(step) for row in range(len(poses.position))])
    assert_allclose(found.position[fits], expected.position[fits], atol=tolerance)
    assert_allclose(found.linear[fits], expected.linear[fits], atol=tolerance)
    assert np.array_equal(found.euler, poses.euler)
    with np.errstate(all="ignore"):
        assert_allclose(by_row(step.kind.room_left, poses, step), oracle.kind.room(poses, oracle), atol=tolerance)
        if hasattr(oracle.kind, "progress") and (shares := oracle.kind.progress(poses, oracle)) is not None:
            gaps = progress(poses, step) - shares  # A circle ends where it starts.
            assert_allclose(gaps - gaps.round() * (step.menus["geometry.type"] == "CIRCLE"), 0, atol=tolerance)
    return fits


def assert_rays_agree(step, rng, tolerance):
    near, origins = rng.normal(size=(COUNT, 3)), rng.normal(size=(COUNT, 3)) * 5
    directions = rng.normal(size=(COUNT, 3)) - origins * rng.choice([1, 1, 1, -1], (COUNT, 1))
    oracle = oracle_of(step, make_poses(near))
    with np.errstate(all="ignore"):
        expected = oracle.kind.under_ray(origins, directions, near, oracle)
    # Beside an edge of a surface with an offset, the passes of both methods need not settle.
    misses = np.linalg.norm(np.cross(expected - origins, directions), axis=1) > 1e-2
    rows = ~(misses & (step.offset != 0))
    assert rows.any()
    assert_allclose(under_rays(origins, directions, near, step)[rows], expected[rows], atol=tolerance)


def _faults(step):
    return {(row, fault.code) for fault in step.faults for row in np.flatnonzero(fault.rows).tolist()}
