"""The rotation kinds give what their oracles give, for ordinary poses and for rare ones."""

from dataclasses import replace

import numpy as np
import pytest
from kernel_support import COUNT, random_poses, soft_limits, some_of
from kinds_support import by_row, link, make_poses, make_step, run, run_steps
from numpy.testing import assert_allclose
from oracles import rotation_kinds
from oracles.rotation_maths import wrap
from oracles.steps import run_oracles
from rotation_support import euler_poses, spelt
from tether.addon.kinds.core.step import EULER_ORDERS
from tether.addon.kinds.rotation import LimitCone, LimitRotation, LockAxes, SnapAngle


@pytest.fixture
def rng(seed):
    return np.random.default_rng(seed)


def seeds(count):
    return pytest.mark.parametrize("seed", range(count))


def oracle_of(step):
    return replace(step, kind=getattr(rotation_kinds, type(step.kind).__name__)(), faults=[], memory={})


def problems(steps):
    return [{(fault.code, row) for fault in step.faults for row in np.flatnonzero(fault.rows)} for step in steps]


def assert_agrees(steps, poses, tolerance=1e-7):
    oracles = list(map(oracle_of, steps))
    link(steps), link(oracles)
    found, expected = run_steps(steps, poses), run_oracles(oracles, poses)
    assert problems(steps) == problems(oracles)
    assert_allclose(found.linear, expected.linear, atol=tolerance)
    assert np.array_equal(found.counts_turns, expected.counts_turns)
    # Half a turn from the input is as near one way round as the other.
    gaps, is_tie = found.euler - expected.euler, np.isclose(np.abs(expected.euler - poses.euler), np.pi)
    assert_allclose(np.where(is_tie, wrap(gaps), gaps), 0, atol=tolerance)


def flat_poses(rng):
    poses = random_poses(rng)
    return replace(poses, linear=poses.linear * (rng.random((COUNT, 1, 3)) < 0.6))


def locked_poses(rng):
    order, angles = rng.choice(EULER_ORDERS), rng.uniform(-3, 3, (COUNT, 3))
    angles[:, "XYZ".index(order[1])] = rng.choice([-1, 1], COUNT) * np.pi / 2
    return euler_poses(angles, order, counts_turns=False)


def backward_poses(rng):
    """Y points nearly straight back, where a swing is hard to tell from a twist."""
    angles = np.column_stack((np.pi - 10 ** rng.uniform(-5, -2, COUNT), rng.uniform(-3, 3, COUNT), np.zeros(COUNT)))
    return make_poses(linear=spelt(angles, "YXZ"))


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


@pytest.mark.parametrize("make", [cone, limit, lock, snap])
@pytest.mark.parametrize("posed", [random_poses, flat_poses, locked_poses, backward_poses])
@seeds(4)
def test_a_kind_agrees_with_its_oracle(make, posed, rng):
    assert_agrees([make(rng)], posed(rng), 1e-7 if posed is random_poses else 1e-5)


@pytest.mark.parametrize("make", [cone, limit])
@seeds(4)
def test_room_agrees(make, rng):
    step, poses = make(rng), random_poses(rng)
    oracle = oracle_of(step)
    assert_allclose(by_row(step.kind.room_left, poses, step), oracle.kind.room(poses, oracle), atol=1e-7)


@pytest.mark.parametrize("make", [cone, limit, lock, snap])
@seeds(2)
def test_the_input_for_a_drag_shows_the_pose_wherever_the_oracles_does(make, rng):
    step, poses = make(rng), euler_poses(rng.uniform(-1.2, 1.2, (COUNT, 3)), counts_turns=rng.random() < 0.5)
    oracle, shown = oracle_of(step), replace(run([step], poses), counts_turns=poses.counts_turns)
    with np.errstate(all="ignore"):
        inputs = by_row(step.kind.input_for, shown, step), oracle.kind.unsolve(shown, oracle)
    missed, allowed = (np.abs(run([step], each).linear - shown.linear).max(axis=(1, 2)) for each in inputs)
    assert missed[allowed < 1e-5].max() < 2e-5


def narrow_limit(rng):
    low, high = np.sort(rng.uniform(-1.5, 1.5, (2, COUNT, 3)), axis=0)
    return make_step(LimitRotation, COUNT, angle_min=low, angle_max=high, **shared(rng))


def even_snap(rng):
    steps = some_of(rng, [0], 2 * np.pi / rng.integers(1, 25, (COUNT, 3)), 0.2)
    return make_step(SnapAngle, COUNT, angle_step=steps, **shared(rng))


@pytest.mark.parametrize("make", [narrow_limit, lock, even_snap])
@seeds(10)
def test_a_spelling_goes_untried_only_where_it_would_lose(make, rng):
    poses = euler_poses(rng.uniform(-3, 3, (COUNT, 3)), rng.choice(EULER_ORDERS), counts_turns=False)
    assert_agrees([make(rng)], poses)


def test_a_snap_whose_step_does_not_divide_half_a_turn_tries_the_other_spelling():
    step, poses = (
        make_step(SnapAngle, angle_step=np.radians([50] * 3)),
        euler_poses(np.radians([150, 100, 150]), counts_turns=False),
    )
    assert_agrees([step], poses)


@pytest.mark.parametrize("make", [cone, limit, lock])
@seeds(4)
def test_a_snap_below_any_limit_agrees(make, rng):
    assert_agrees([make(rng), snap(rng, 0.5)], random_poses(rng))


@seeds(4)
def test_a_snap_below_a_full_limit_agrees(rng):
    bounds = {"angle_min": -rng.uniform(0, 1.2, (COUNT, 3)), "angle_max": rng.uniform(0, 1.2, (COUNT, 3))}
    below = make_step(SnapAngle, COUNT, angle_step=(0.5, 0, 0.3), snap_softness=some_of(rng, [0], rng.random(COUNT)))
    assert_agrees([make_step(LimitRotation, COUNT, **bounds), below], random_poses(rng))


def test_noise_round_a_zero_angle_does_not_choose_the_spelling():
    poses = euler_poses([(-3.47, noise, -2.2) for noise in (-1e-8, 0, 1e-8)], "YXZ", counts_turns=False)
    step = make_step(LimitRotation, 3, angle_min=(-0.6, -0.2, -0.1), angle_max=(0.6, 0.97, 0.1))
    assert np.ptp(run([step], poses).linear, axis=0).max() < 1e-6


@pytest.mark.parametrize("order", EULER_ORDERS)
def test_a_snap_into_gimbal_lock_spells_its_result_as_the_oracle_does(order):
    angles = np.random.default_rng(1).uniform(-1.3, 1.3, (COUNT, 3))
    step = make_step(SnapAngle, COUNT, angle_step=np.pi / 2 * np.eye(3)["XYZ".index(order[1])])
    assert_agrees([step], euler_poses(angles, order, counts_turns=False))


@pytest.mark.parametrize(
    ("step", "poses"),
    [
        (make_step(LimitRotation), make_poses(linear=np.diag([1, 0, 1]))),
        (make_step(LimitRotation), euler_poses((1, np.pi / 2, 0), counts_turns=False)),
        (make_step(LockAxes, influence=0.5), make_poses(linear=np.diag([1, -1, -1]))),
        (make_step(LimitCone), euler_poses((np.pi, 0, 0))),
    ],
    ids=["flat", "gimbal lock", "half a turn", "backwards"],
)
def test_a_pose_without_clear_angles_agrees(step, poses):
    assert_agrees([step], poses)
