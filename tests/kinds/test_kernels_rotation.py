"""The kernels of the rotation kinds and of Composite give what `solve` gives, and take every ordinary pose."""

import numpy as np
import pytest
from hypothesis import given, settings
from kernel_support import COUNT, declined, generators, influences, random_poses, soft_limits, some_of
from kinds_support import make_poses, make_step, run
from rotation_support import euler_poses
from tether.addon.kinds.composite import Composite
from tether.addon.kinds.core.step import EULER_ORDERS
from tether.addon.kinds.rotation import FreeRotation, LimitCone, LimitRotation, LockAxes, SnapAngle


def shared(rng):
    reference = rng.normal(size=(COUNT, 3)) * rng.integers(0, 2, (COUNT, 1))
    return {"reference": reference, **soft_limits(rng, "limit_angle")}


def cone(rng):
    swings = some_of(rng, [0, np.pi], rng.uniform(0.05, 2.5, (COUNT, 2)), 0.1)
    swings = np.where(rng.random((COUNT, 1)) < 0.4, swings[:, :1], swings)
    twists = np.sort(some_of(rng, [0], rng.uniform(-3, 3, (2, COUNT)), 0.2), axis=0)
    low, high = np.where(rng.random(COUNT) < 0.4, [[-np.pi], [np.pi]], twists)
    chosen = {"swing_max": swings, "twist_min": low, "twist_max": high, "stay_upright": rng.random(COUNT) < 0.5}
    return make_step(LimitCone, COUNT, **chosen, **shared(rng))


def limit(rng):
    low, high = np.sort(some_of(rng, [0, 0, -7, 7], rng.uniform(-3, 3, (2, COUNT, 3)), 0.3), axis=0)
    axes = rng.random((COUNT, 3)) < 0.7
    return make_step(LimitRotation, COUNT, axes=axes, angle_min=low, angle_max=high, **shared(rng))


def offsets(rng):
    return rng.normal(size=(COUNT, 3)) * rng.choice([0, 2], (COUNT, 1))


def lock(rng):
    return make_step(LockAxes, COUNT, axes=rng.random((COUNT, 3)) < 0.5, angle_offset=offsets(rng), **shared(rng))


def snap(rng, widest=2):
    steps, softness = (
        some_of(rng, [0], rng.uniform(0.05, widest, (COUNT, 3))),
        some_of(rng, [0, 0, 0, 1], rng.random(COUNT)),
    )
    return make_step(
        SnapAngle, COUNT, angle_step=steps, snap_softness=softness, angle_offset=offsets(rng), **shared(rng)
    )


def free(rng):
    return make_step(FreeRotation, COUNT, **shared(rng))


def composite(rng):
    return make_step(Composite, COUNT, inner=[rng.choice([cone, limit])(rng), limit(rng)], influence=influences(rng))


@pytest.mark.parametrize("make", [cone, limit, lock, snap, free, composite])
@settings(max_examples=10)
@given(generators)
def test_a_kernel_takes_ordinary_poses_and_agrees_with_solve(make, rng):
    assert declined([make(rng)], random_poses(rng)) == []


def narrow_limit(rng):
    low, high = np.sort(rng.uniform(-1.5, 1.5, (2, COUNT, 3)), axis=0)
    return make_step(LimitRotation, COUNT, angle_min=low, angle_max=high, **shared(rng))


def even_snap(rng):
    steps = some_of(rng, [0], 2 * np.pi / rng.integers(1, 25, (COUNT, 3)), 0.2)
    return make_step(SnapAngle, COUNT, angle_step=steps, **shared(rng))


@pytest.mark.parametrize("make", [narrow_limit, lock, even_snap])
@settings(max_examples=25)
@given(generators)
def test_a_spelling_goes_untried_only_where_it_would_lose(make, rng):
    poses = euler_poses(rng.uniform(-3, 3, (COUNT, 3)), rng.choice(EULER_ORDERS), counts_turns=False)
    assert declined([make(rng)], poses) == []


def test_a_snap_whose_step_does_not_divide_half_a_turn_tries_the_other_spelling():
    step, poses = (
        make_step(SnapAngle, angle_step=np.radians([50] * 3)),
        euler_poses(np.radians([150, 100, 150]), counts_turns=False),
    )
    assert declined([step], poses) == []


@pytest.mark.parametrize("make", [cone, limit, composite])
@settings(max_examples=10)
@given(generators)
def test_a_snap_below_any_limit_agrees_with_solve(make, rng):
    assert len(declined([make(rng), snap(rng, 0.5)], random_poses(rng))) < COUNT


@settings(max_examples=10)
@given(generators)
def test_a_snap_below_a_full_limit_is_taken(rng):
    bounds = {"angle_min": -rng.uniform(0, 1.2, (COUNT, 3)), "angle_max": rng.uniform(0, 1.2, (COUNT, 3))}
    below = make_step(SnapAngle, COUNT, angle_step=(0.5, 0, 0.3), snap_softness=some_of(rng, [0], rng.random(COUNT)))
    assert declined([make_step(LimitRotation, COUNT, **bounds), below], random_poses(rng)) == []


def test_noise_round_a_zero_angle_does_not_choose_the_spelling():
    poses = euler_poses([(-3.47, noise, -2.2) for noise in (-1e-8, 0, 1e-8)], "YXZ", counts_turns=False)
    step = make_step(LimitRotation, 3, angle_min=(-0.6, -0.2, -0.1), angle_max=(0.6, 0.97, 0.1))
    assert np.ptp(run([step], poses).linear, axis=0).max() < 1e-6


@pytest.mark.parametrize("order", EULER_ORDERS)
def test_a_snap_into_gimbal_lock_spells_its_result_as_solve_does(order):
    angles = np.random.default_rng(1).uniform(-1.3, 1.3, (COUNT, 3))
    step = make_step(SnapAngle, COUNT, angle_step=np.pi / 2 * np.eye(3)["XYZ".index(order[1])])
    assert declined([step], euler_poses(angles, order, counts_turns=False)) == []


@pytest.mark.parametrize(
    ("step", "poses"),
    [
        (make_step(LimitRotation), make_poses(linear=np.diag([1, 0, 1]))),
        (make_step(LimitCone), euler_poses((np.pi, 0, 0))),
    ],
    ids=["flat", "backwards"],
)
def test_a_pose_without_clear_angles_agrees_with_solve(step, poses):
    assert declined([step], poses) == []


def test_crossed_bounds_are_left_to_solve_to_report():
    for step in (make_step(LimitCone, twist_min=1, twist_max=0), make_step(LimitRotation, angle_min=1, angle_max=0)):
        assert declined([step], make_poses()) == []
        assert step.faults
