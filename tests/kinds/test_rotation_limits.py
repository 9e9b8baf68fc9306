"""Each built-in rotation kind against a second method."""

import numpy as np
import pytest
from kinds_support import by_row, fault_codes, make_poses, make_step
from limb_reference import about
from numpy.testing import assert_allclose
from rotation_support import about_axis, angle_between, assert_same, euler_poses, random_rotations, solved, spelt
from tether.addon.kinds.core.step import EULER_ORDERS
from tether.addon.kinds.rotation.free_rotation import FreeRotation
from tether.addon.kinds.rotation.limit_cone import LimitCone
from tether.addon.kinds.rotation.limit_rotation import LimitRotation
from tether.addon.kinds.rotation.lock_axes import LockAxes
from tether.addon.kinds.rotation.snap_angle import SnapAngle

orders = pytest.mark.parametrize("order", EULER_ORDERS)
each_axis = pytest.mark.parametrize("axis", range(3))
Y = np.eye(3)[1]


def lever(axis):
    return {"axes": np.arange(3) == axis, "angle_min": 0, "angle_max": np.pi}


@orders
@pytest.mark.parametrize(("counts_turns", "reach"), [(True, 9), (False, 1.3)])
def test_limit_lock_and_snap_act_on_each_angle(order, counts_turns, reach):
    rng = np.random.default_rng(0)
    angles, axes = rng.uniform(-reach, reach, (20, 3)), rng.random((20, 3)) < 0.7
    low, high, size = rng.uniform(-1, 0, (20, 3)), rng.uniform(0, 1, (20, 3)), rng.uniform(0.1, 0.5, (20, 3))
    poses = euler_poses(angles, order, counts_turns=counts_turns)
    for kind, settings, expected in [
        (LimitRotation, {"axes": axes, "angle_min": low, "angle_max": high}, np.clip(angles, low, high)),
        (LockAxes, {"axes": axes}, 0),
        (SnapAngle, {"angle_step": size * axes}, np.round(angles / size) * size),
    ]:
        result, expected = solved(kind, poses, **settings), np.where(axes, expected, angles)
        assert_allclose(result.linear, spelt(expected, order), atol=1e-9)
        assert_allclose(result.euler, expected, atol=1e-9)


@each_axis
def test_a_lever_keyed_past_its_stop_holds_and_never_flips(axis):
    degrees = np.arange(0, 800, 20)
    result = solved(LimitRotation, euler_poses(about_axis(axis, degrees)), **lever(axis))
    assert_allclose(result.linear, spelt(about_axis(axis, np.minimum(degrees, 180))), atol=1e-9)


@orders
@each_axis
def test_without_whole_turns_a_lever_takes_the_nearer_bound_round_the_circle(order, axis):
    poses = euler_poses(about_axis(axis, [90, 170, 200, 265, 275, 300, 400]), order, counts_turns=False)
    expected = spelt(about_axis(axis, [90, 170, 180, 180, 0, 0, 40]), order)
    assert_allclose(solved(LimitRotation, poses, **lever(axis)).linear, expected, atol=1e-7)


def test_a_reference_stops_whole_turns_from_counting():
    result = solved(LimitRotation, euler_poses(about_axis(2, [310])), reference=about_axis(2, [10]), **lever(2))
    assert_allclose(result.linear, spelt(about_axis(2, [10])), atol=1e-9)


@orders
@pytest.mark.parametrize("tilt", [None, np.pi / 2, -np.pi / 2])
def test_a_pose_that_is_legal_in_any_spelling_never_moves(order, tilt):
    rng = np.random.default_rng(1)
    angles, axes = rng.uniform(-4, 4, (60, 3)), rng.random((60, 3)) < 0.7
    if tilt:
        angles[:, "XYZ".index(order[1])] = tilt
    poses = make_poses(linear=spelt(angles, order), euler_order=order)
    low, high = angles - rng.uniform(0, 1, (60, 3)), angles + rng.uniform(0, 1, (60, 3))
    assert_same(solved(LimitRotation, poses, axes=axes, angle_min=low, angle_max=high), poses)


@orders
def test_a_pose_just_past_a_limit_comes_straight_back_in_either_spelling(order):
    rng = np.random.default_rng(2)
    angles, axes = rng.uniform(-3, 3, (60, 3)), rng.random((60, 3)) < 0.7
    poses = make_poses(linear=spelt(angles, order), euler_order=order)
    result = solved(LimitRotation, poses, axes=axes, angle_min=angles - 1, angle_max=angles - 0.001)
    assert angle_between(result.linear, poses.linear).max() < 0.003


def test_a_range_round_the_whole_circle_is_a_limit_only_where_whole_turns_count():
    step = make_step(LimitRotation, angle_min=np.float32(-np.pi), angle_max=np.float32(np.pi))
    assert by_row(step.kind.room_left, euler_poses((3, 0, 0), counts_turns=False), step) == np.inf
    assert_allclose(by_row(step.kind.room_left, euler_poses((3, 0, 0)), step), np.pi - 3, atol=1e-6)


def test_a_soft_corner_eases_each_axis_apart():
    softness = {"limit_behaviour": "ELASTIC", "limit_angle": 0.2, "angle_min": -1, "angle_max": 1}
    assert_allclose(
        solved(LimitRotation, euler_poses((1, -2, 0.7)), **softness).euler, [(0.9, -0.9714, 0.7)], atol=5e-5
    )


@pytest.mark.parametrize(
    ("kind", "settings"),
    [(LimitRotation, {"angle_min": (0, 1, 0)}), (LimitCone, {"twist_min": 1, "twist_max": 0})],
)
def test_a_minimum_above_its_maximum_is_a_problem(kind, settings):
    assert fault_codes(make_step(kind, **settings), euler_poses((2, 2, 2))) == ["MIN_ABOVE_MAX"]


def test_the_range_of_a_free_axis_does_not_matter():
    settings = {"axes": (True, False, True), "angle_min": (0, 1, 0), "limit_behaviour": "DAMPED", "limit_angle": 0.1}
    poses = euler_poses((0.3, 2, 0.3))
    assert_same(solved(LimitRotation, poses, **settings), poses)


@each_axis
def test_a_snap_that_does_not_divide_the_circle_has_only_its_own_stops(axis):
    poses = euler_poses(about_axis(axis, [20, 80, 81, 130, 179, -145]), counts_turns=False)
    result = solved(SnapAngle, poses, angle_step=about_axis(axis, [50]))
    assert_allclose(result.linear, spelt(about_axis(axis, [0, 100, 100, 150, 160, -150])), atol=1e-7)


@each_axis
def test_a_wheel_with_two_locked_axes_turns_all_the_way_round(axis):
    poses = euler_poses(about_axis(axis, np.arange(0, 360, 15)), counts_turns=False)
    assert_same(solved(LockAxes, poses, axes=np.arange(3) != axis), poses)


def test_free_rotation_changes_nothing():
    poses = euler_poses((1, 2, 3))
    assert_same(solved(FreeRotation, poses), poses)


def swung(heading, swing, twist):
    return about((np.cos(heading), 0, np.sin(heading)), swing) @ about(Y, twist)


@orders
def test_an_eye_stays_within_thirty_degrees_all_round_at_any_twist(order):
    aims = np.random.default_rng(3).uniform((0, 0, -np.pi), (7, np.pi, np.pi), (60, 3))
    poses = make_poses(linear=[swung(*aim) for aim in aims], euler_order=order)
    expected = [swung(heading, min(swing, np.radians(30)), twist) for heading, swing, twist in aims]
    assert_allclose(solved(LimitCone, poses, swing_max=np.radians(30)).linear, expected, atol=1e-9)


def test_an_eye_that_looks_straight_back_lands_on_its_cone():
    poses = make_poses(linear=[np.diag((1, -1, -1)), np.diag((-1, -1, 1))])
    assert_allclose(solved(LimitCone, poses, swing_max=0.5).linear[:, 1, 1], np.cos(0.5))


@pytest.mark.parametrize("radii", [(1.2, 0.3), (0.2, 0.9), (0.8, 0), (0, 0)])
def test_an_oval_cone_gives_the_nearest_swing_and_clamps_the_twist_apart(radii):
    around = np.linspace(0, 2 * np.pi, 20_001)
    rim = np.column_stack((np.cos(around), np.sin(around))) * radii
    aims = np.random.default_rng(4).uniform((0, 1.3, -2.5), (7, 3, 2.5), (20, 3))
    expected = []
    for heading, swing, twist in aims:
        x, z = rim[np.linalg.norm(rim - swing * np.array([np.cos(heading), np.sin(heading)]), axis=1).argmin()]
        expected.append(swung(np.arctan2(z, x), np.hypot(x, z), np.clip(twist, -0.4, 0.6)))
    poses = make_poses(linear=[swung(*aim) for aim in aims])
    assert_allclose(
        solved(LimitCone, poses, swing_max=radii, twist_min=-0.4, twist_max=0.6).linear, expected, atol=5e-4
    )


def test_a_soft_oval_cone_is_continuous_across_its_long_axis():
    poses = make_poses(linear=[swung(heading, 1.05, 0) for heading in np.linspace(-0.1, 0.1, 101)])
    result = solved(LimitCone, poses, swing_max=(1.2, 0.3), limit_behaviour="SLOW_DOWN", limit_angle=0.5).linear
    assert angle_between(result, poses.linear).max() > 0.001
    assert angle_between(result[1:], result[:-1]).max() < 0.004


def test_a_cone_of_half_a_turn_has_no_limit():
    poses = make_poses(linear=random_rotations(np.random.default_rng(5), 50))
    assert_same(solved(LimitCone, poses, swing_max=np.float32(np.pi), limit_behaviour="ELASTIC"), poses)
