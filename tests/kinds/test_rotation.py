"""What all rotation kinds share: influence, soft limits, scale, and the drag's questions."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from kinds_support import by_row, fault_codes, make_poses, make_step, run, step_at
from limb_reference import share_of_turn
from numpy.testing import assert_allclose
from rotation_support import about_axis, angle_between, assert_same, euler_poses, random_rotations, solved, spelt
from tether.addon.kinds.arrays.rotation import RotationConstraint
from tether.addon.kinds.core.step import EULER_ORDERS
from tether.addon.kinds.rotation.free_rotation import FreeRotation
from tether.addon.kinds.rotation.limit_cone import LimitCone
from tether.addon.kinds.rotation.limit_rotation import LimitRotation
from tether.addon.kinds.rotation.lock_axes import LockAxes
from tether.addon.kinds.rotation.snap_angle import SnapAngle


class LimitX(RotationConstraint):
    """A kind as another add-on would write it."""

    kind, label = "LIMIT_X", "Limit X"

    def constrain(self, angles, step):
        return np.clip(angles, (-1, -np.inf, -np.inf), (1, np.inf, np.inf))

    def distance_to_limit(self, angles, step):
        return 1 - np.abs(angles[:, 0])


# Each lets a turn about X reach 1 either way.
LIMITS = [
    (LimitRotation, {"angle_min": (-1, -0.6, -0.3), "angle_max": (1, 0.7, 0.9)}),
    (LimitCone, {"swing_max": (1, 1.2), "twist_min": -0.5, "twist_max": 0.8}),
    (LimitCone, {"swing_max": (1, 0), "twist_min": 0, "twist_max": 0}),
    (LimitX, {}),
]
OTHERS = [(LockAxes, {"axes": (True, False, True)}), (SnapAngle, {"angle_step": (0.7, 0, 1.7)})]
limits = pytest.mark.parametrize(("kind", "settings"), LIMITS)
kinds = pytest.mark.parametrize(("kind", "settings"), LIMITS + OTHERS)
turn_counting = pytest.mark.parametrize("counts_turns", [True, False])
TURNS = random_rotations(np.random.default_rng(0), 100)


def soft(behaviour="SLOW_DOWN", strength=0, band=0.2):
    return {"limit_behaviour": behaviour, "limit_strength": strength, "limit_angle": band}


def unsolved(poses, step):
    return by_row(step.kind.input_for, poses, step)


def x_angles(poses):
    return np.arctan2(poses.linear[:, 2, 1], poses.linear[:, 1, 1])


@kinds
@pytest.mark.parametrize("order", EULER_ORDERS)
def test_results_are_legal_and_stay_bit_for_bit_when_solved_again(kind, settings, order):
    poses = make_poses(linear=TURNS, euler_order=order)
    step = make_step(kind, len(TURNS), reference=(0.3, -2, 1), **settings)
    once = run([step], poses)
    assert angle_between(once.linear, TURNS).max() > 0.3
    assert (by_row(step.kind.room_left, once, step) > -1e-9).all()
    assert_same(run([step], once), once)
    assert once.position is poses.position
    turned = (once.linear != TURNS).any(axis=(1, 2))
    assert_allclose(spelt(once.euler[turned][:10], order), once.linear[turned][:10], atol=1e-9)


@kinds
def test_angles_are_measured_from_the_reference_in_the_owners_order(kind, settings):
    reference = spelt((0.3, -2, 1), "ZXY")
    plain = solved(kind, make_poses(linear=TURNS, euler_order="ZXY"), **settings)
    turned = solved(kind, make_poses(linear=reference @ TURNS, euler_order="ZXY"), reference=(0.3, -2, 1), **settings)
    assert_allclose(turned.linear, reference @ plain.linear, atol=1e-9)


@kinds
@turn_counting
@pytest.mark.parametrize("scale", [(2, 0.5, 3), (1, -1, 1), (-1, -1, 2), (-1, -1, -1), (1, 0, 1), (0, 0, 2), (0, 0, 0)])
def test_scale_and_mirroring_stay_and_do_not_change_the_angles(kind, settings, counts_turns, scale):
    angles = np.random.default_rng(1).uniform(-3, 3, (6, 3))
    plain = solved(kind, euler_poses(angles, counts_turns=counts_turns), **settings)
    result = solved(kind, euler_poses(angles, counts_turns=counts_turns, scale=scale), **settings)
    assert_allclose(result.linear, plain.linear * scale, atol=1e-5)


@kinds
def test_shear_stays(kind, settings):
    linear = TURNS @ np.array([[1, 0.4, 0], [0, 2, 0.3], [0.1, 0, 1]])
    result = solved(kind, make_poses(linear=linear), **settings).linear
    assert_allclose(result.transpose(0, 2, 1) @ result, linear.transpose(0, 2, 1) @ linear, atol=1e-9)
    assert (np.linalg.det(result) > 0).all()


@kinds
def test_influence_is_a_slerp_where_whole_turns_do_not_count(kind, settings):
    poses, shares = make_poses(linear=TURNS[:10]), np.linspace(0, 1, 10)
    rows = zip(poses.linear, solved(kind, poses, **settings).linear, shares, strict=True)
    expected = [share_of_turn(end @ start.T, share) @ start for start, end, share in rows]
    assert_allclose(solved(kind, poses, influence=shares, **settings).linear, expected, atol=1e-8)


def test_influence_goes_angle_by_angle_where_whole_turns_count():
    poses = replace(euler_poses([(9, 0, 0)] * 2), counts_turns=np.array([True, False]))
    result = solved(LimitX, poses, influence=0.25)
    assert_allclose(result.euler[:, 0], (7, 9 - (9 - 2 * np.pi - 1) / 4))
    assert_allclose(result.linear, spelt(result.euler), atol=1e-12)


def test_only_a_turned_row_stops_counting_whole_turns():
    poses = euler_poses([(0.5, 0.1, 7), (1.5, 0.1, 7)])
    result = solved(LimitX, poses)
    assert result.counts_turns.tolist() == [True, False]
    assert np.array_equal(result.linear[0], poses.linear[0])
    assert_allclose(result.euler, [(0.5, 0.1, 7), (1, 0.1, 7)])


def test_channels_that_a_native_constraint_overrode_are_not_trusted():
    poses = replace(euler_poses((0.5, 0, 0)), euler=np.array([[5.0, 0, 0]]))
    assert_same(solved(LimitX, poses), poses)


@limits
@turn_counting
@pytest.mark.parametrize(
    ("behaviour", "strength", "expected"),
    [
        ("SLOW_DOWN", 0, (0.7, 0.8787, 0.9264, 0.9995)),
        ("ELASTIC", 0, (0.7, 0.8667, 0.9, 0.9714)),
        ("DAMPED", 0, (0.7, 0.8586, 0.8845, 0.9445)),
        ("SLOW_DOWN", 0.5, (0.7, 0.8885, 0.9574, 1)),
        ("DAMPED", 1, (0.7, 0.9, 1, 1)),
    ],
)
def test_soft_limits_give_the_documented_values(kind, settings, counts_turns, behaviour, strength, expected):
    poses = euler_poses([(x, 0, 0) for x in (0.7, 0.9, 1, 2)], counts_turns=counts_turns)
    assert_allclose(x_angles(solved(kind, poses, **settings, **soft(behaviour, strength))), expected, atol=6e-5)


SWEEP = euler_poses(about_axis(0, np.arange(-170, 171)), counts_turns=False)


@limits
@pytest.mark.parametrize("softness", [soft(), soft("DAMPED", 0.3), soft("ELASTIC", band=2.5), soft(band=0)])
def test_soft_limits_are_continuous_and_monotonic_even_with_too_deep_a_band(kind, settings, softness):
    slopes = np.diff(x_angles(solved(kind, SWEEP, **settings, **softness))) / np.radians(1)
    assert (slopes > -1e-6).all()
    assert 0.95 < slopes.max() < 1 + 1e-6


@limits
@turn_counting
@pytest.mark.parametrize("softness", [soft(), soft("ELASTIC"), soft("DAMPED", 0.3), soft(band=2.5)])
def test_unsolve_gives_an_input_that_shows_the_pose(kind, settings, counts_turns, softness):
    poses = euler_poses(np.random.default_rng(2).uniform(-1.2, 1.2, (20, 3)), counts_turns=counts_turns)
    step = make_step(kind, 20, **settings, **softness)
    shown = replace(run([step], poses), counts_turns=poses.counts_turns)
    found = unsolved(shown, step)
    assert_allclose(spelt(found.euler), found.linear, atol=1e-9)
    assert_allclose(run([step], found).linear, shown.linear, atol=1e-5)


@pytest.mark.parametrize(("kind", "settings"), LIMITS + OTHERS[:1])
@turn_counting
@pytest.mark.parametrize("softness", [{}, soft("ELASTIC", 0.1)])
def test_unsolve_undoes_partial_influence(kind, settings, counts_turns, softness):
    poses = euler_poses(np.random.default_rng(3).uniform(-1.2, 1.2, (20, 3)), counts_turns=counts_turns)
    step = make_step(kind, 20, influence=np.linspace(0, 0.95, 20), **settings, **softness)
    shown = replace(run([step], poses), counts_turns=poses.counts_turns)
    assert_allclose(unsolved(shown, step).linear, poses.linear, atol=2e-4)


def test_a_constraint_without_influence_does_not_unsolve():
    poses = euler_poses([(0.9, 0, 0)] * 2)
    step = make_step(LimitX, 2, influence=(0, 0.5), **soft())
    assert np.array_equal(unsolved(poses, step).linear[0], poses.linear[0])


@limits
def test_unsolve_at_a_limit_that_is_never_reached_does_not_wrap_round(kind, settings):
    poses, step = euler_poses((1, 0, 0), counts_turns=False), make_step(kind, **settings, **soft("ELASTIC"))
    assert 0.97 < x_angles(run([step], unsolved(poses, step)))[0] < 1


@limits
def test_a_hard_stop_does_not_unsolve(kind, settings):
    poses, step = euler_poses((0.95, 0, 0)), make_step(kind, **settings)
    assert_same(unsolved(poses, step), poses)


@limits
def test_room_is_the_angle_left(kind, settings):
    step = make_step(kind, 3, **settings)
    assert_allclose(
        by_row(step.kind.room_left, euler_poses([(0.9, 0, 0), (-1, 0, 0), (1.2, 0, 0)]), step),
        (0.1, 0, -0.2),
        atol=1e-9,
    )


@pytest.mark.parametrize("kind", [LockAxes, SnapAngle, FreeRotation])
def test_a_kind_without_a_limit_has_endless_room_and_nothing_to_ease(kind):
    poses, step = make_poses(linear=TURNS), make_step(kind, len(TURNS), **soft())
    assert (by_row(step.kind.room_left, poses, step) == np.inf).all()
    assert_allclose(solved(kind, poses, **soft()).linear, solved(kind, poses).linear, atol=1e-12)
    assert_same(unsolved(poses, step), poses)
    assert not kind().shows("limit_behaviour", SimpleNamespace(limit_behaviour="ELASTIC"))


def test_band_and_strength_show_only_for_a_soft_limit():
    for behaviour in ("HARD_STOP", "ELASTIC"):
        constraint = SimpleNamespace(limit_behaviour=behaviour)
        assert LimitX().shows("limit_behaviour", constraint)
        assert LimitX().shows("limit_angle", constraint) == (behaviour == "ELASTIC")


@pytest.mark.parametrize(
    ("kind", "settings", "free"),
    [
        (LimitRotation, {"axes": (True, True, False), "angle_min": 0, "angle_max": (0, 1, 0)}, [False, True, True]),
        (LimitCone, {"swing_max": (0, 1), "twist_min": 0, "twist_max": 0}, [False, False, True]),
        (LockAxes, {"axes": (True, False, True)}, [False, True, False]),
        (SnapAngle, {}, [True, True, True]),
    ],
)
def test_free_axes(kind, settings, free):
    assert list(kind().turning_axes(step_at(make_step(kind, **settings)))) == free


@turn_counting
def test_angles_that_are_not_numbers_are_a_problem(counts_turns):
    class Broken(LimitX):
        def constrain(self, angles, step):
            return angles * np.nan

    assert fault_codes(make_step(Broken), euler_poses((1, 0, 0), counts_turns=counts_turns)) == ["BAD_RESULT"]
