"""Legs that know their side, from straight to folded shut, with the pole fixed or riding."""

from itertools import pairwise

import numpy as np
import pytest
from limb_reference import about, normalised
from numpy.testing import assert_allclose
from reach_support import bends_of, joints_of, lengths_of, make_chain, make_settings, placed, poses_at, reach
from tether.addon.kinds.limb.reach.hinges import SIDES
from tether.addon.kinds.limb.reach.ride import _neutral_pole

X, Y, Z = np.eye(3)
LEGS = {"plain": (1,), "zigzag": (1, -1), "curled": (1, 1), "long zigzag": (1, -1, 1)}


def leg(lengths, degrees):
    """A leg down Z. Each joint is turned about X, where its knee points to -Y, then sideways, then about itself."""
    turns, joints = [np.eye(3)], [np.zeros(3)]
    for length, (x, y, z) in zip(lengths, np.radians([*degrees, (0, 0, 0)]), strict=True):
        joints.append(joints[-1] - length * turns[-1] @ Z)
        turns.append(turns[-1] @ about(X, x) @ about(Y, y) @ about(Z, z))
    return poses_at(joints, turns)


def any_leg(random, signs):
    """Return its lengths, and the settings of its Reach."""
    lengths = random.uniform(0.7, 1.2, len(signs) + 1)
    return lengths, {"rests": leg(lengths, np.outer(signs * random.uniform(20, 70, len(signs)), X)), "bend_side": -Y}


def riding_pole(poses, target, rests, **settings):
    return _neutral_pole(make_chain(poses, target, None, rests), make_settings(**settings))


@pytest.mark.parametrize("name", LEGS)
@pytest.mark.parametrize("is_riding", [False, True])
def test_small_changes_of_the_clip_and_the_goal_move_the_joints_little(name, is_riding):
    """The clip takes one joint through straight, a little out of its plane, while the others are well bent."""
    signs = np.array(LEGS[name])
    for seed in range(3):
        random = np.random.default_rng(seed)
        lengths, settings = any_leg(random, signs)
        start, end = (np.outer(signs * random.uniform(40, 70, len(signs)), X) for _ in range(2))
        end[seed % len(signs)] = -8 * signs[seed % len(signs)] * X
        wobble, (lift, later) = random.uniform(-4, 4, start.shape) * (0, 1, 1), random.uniform(0.1, 0.3, 2)
        shown = []
        for share in np.linspace(0, 1, 41):  # Under two degrees a step.
            poses = leg(lengths, start + share * (end - start) + wobble)
            target = (1 - lift - share * (later - lift)) * poses[-1, :3, 3]
            pole = riding_pole(poses, target, **settings) if is_riding else -5 * Y
            shown.append(joints_of(reach(poses, target, pole, **settings)))
            assert_allclose(shown[-1][-1], target, atol=1e-6)
        assert np.linalg.norm(np.diff(shown, axis=0), axis=2).max() < 0.025 * sum(lengths), seed


@pytest.mark.parametrize("name", LEGS)
@pytest.mark.parametrize("side", [-Y, (0, 0, 0)], ids=["stored side", "none"])
def test_a_riding_pole_swivels_nothing(name, side):
    random, signs = np.random.default_rng(0), np.array(LEGS[name])
    for most in (8, 60):
        lengths, settings = any_leg(random, signs)
        settings["bend_side"] = side
        poses = leg(lengths, np.outer(signs * random.uniform(0, most, len(signs)), X) + random.uniform(-3, 3, 3))
        target = 0.7 * poses[-1, :3, 3]
        ridden = reach(poses, target, riding_pole(poses, target, **settings), **settings)
        assert_allclose(ridden, reach(poses, target, poses[0], **settings), atol=1e-6)  # On the base, it has no side.


@pytest.mark.parametrize("name", ["zigzag", "curled"])
@pytest.mark.parametrize("planar", [False, True])
def test_three_segments_follow_their_goal_smoothly_all_the_way_to_the_hip(name, planar):
    signs = np.array(LEGS[name])
    for seed in range(5):
        random = np.random.default_rng(seed)
        lengths, settings = any_leg(random, signs)
        bends = np.outer(signs * random.uniform(10, 90, 2), X) + random.uniform(-5, 5, (2, 3)) * (not planar)
        poses = leg(lengths, bends)
        targets = np.outer(np.linspace(1, 0.02, 50), poses[-1, :3, 3])
        shown = [joints_of(reach(poses, each, planar=planar, depth_axis="X", **settings)) for each in targets]
        assert_allclose(np.array(shown)[:, -1], targets, atol=1e-6)
        assert np.linalg.norm(np.diff(shown, axis=0), axis=2).max() < 0.1 * sum(lengths), seed


def test_a_zigzag_with_max_bend_stops_there():
    poses = leg((1, 1, 1), np.outer((50, -50), X))
    shown = reach(poses, 0.1 * normalised(poses[-1, :3, 3]), rests=poses, bend_side=-Y, bend_max=2)
    assert_allclose([*bends_of(shown), *lengths_of(shown)], (2, 2, 1, 1, 1))


def sided(signs, shares=(1, 1, 1)):
    """Return the settings for joints that fold about X, each the way of its sign."""
    return {name: -sign * share * Y for name, sign, share in zip(SIDES, signs, shares, strict=False)}


def hinge_angles(shown):
    """Return each joint's bend in degrees, about the X, Y and Z of the member before it."""
    segments = np.diff(joints_of(shown), axis=0)
    axes = [pose[:3, :3].T @ np.cross(*pair) for pose, pair in zip(shown, pairwise(segments), strict=False)]
    return np.array([normalised(axis) for axis in axes]) * np.degrees(bends_of(shown))[:, None]


def ridden(poses, share, **settings):
    """Return an Offset limb whose end is taken to this share of its distance from the base."""
    target, rests = share * poses[-1, :3, 3], settings.pop("rests", poses)
    shown = reach(poses, target, riding_pole(poses, target, rests, **settings), rests=rests, **settings)
    assert_allclose(shown[-1, :3, 3], target, atol=1e-5)
    return shown


def largest_step(poses):
    return np.linalg.norm(np.diff([joints_of(each) for each in poses], axis=0), axis=2).max()


@pytest.mark.parametrize("name", LEGS)
def test_an_offset_of_zero_keeps_any_pose_and_a_tiny_one_nearly_so(name):
    random, signs = np.random.default_rng(0), np.array(LEGS[name])
    for _ in range(20):
        poses = leg(random.uniform(0.7, 1.2, len(signs) + 1), random.uniform(-60, 60, (len(signs), 3)))
        assert_allclose(ridden(poses, 1, **sided(signs)), poses, atol=1e-6)
        assert_allclose(ridden(poses, 1 - 2e-5, **sided(signs)), poses, atol=0.01)


@pytest.mark.parametrize("name", LEGS)
def test_a_joint_that_the_clip_overextends_folds_forwards_and_never_sideways(name):
    random, signs = np.random.default_rng(1), np.array(LEGS[name])
    for _ in range(20):
        degrees = random.uniform(0, 25, len(signs))
        degrees[random.integers(len(signs))] = random.uniform(-20, 0)
        poses = leg(random.uniform(0.7, 1.2, len(signs) + 1), np.outer(signs * degrees, X))
        angles = hinge_angles(ridden(poses, 0.75, **sided(signs)))
        assert (signs * angles[:, 0] > 20).all()
        assert_allclose(angles[:, 1:], 0, atol=1e-6)


@pytest.mark.parametrize("share", [0.9, 0.75, 0.5])
@pytest.mark.parametrize("direction", np.radians([0, 45, 90, 180, -90]))
def test_a_ball_joint_goes_from_straight_to_bent_any_way_without_a_pop(share, direction):
    way = np.array([np.cos(direction), np.sin(direction), 0])
    shown = [ridden(leg((1, 1), [degrees * way]), share, **sided((1,))) for degrees in range(80)]
    assert largest_step(shown) < 0.1  # Half a turn round the line would be over 0.8.


@pytest.mark.parametrize("degrees", [-10, -40, -80])
def test_a_backward_knee_comes_round_smoothly_and_away_from_the_body(degrees):
    for x in (0.2, -0.2):
        poses, rests = leg((1, 1), [degrees * X]), placed(x * X) @ leg((1, 1), [0 * X])
        shares = 1 - 0.8 * np.linspace(0, 1, 120) ** 3
        shown = [ridden(poses, share, rests=rests, **sided((1,))) for share in shares]
        knees = np.array(shown)[:, 1, :3, 3]
        assert largest_step(shown) < 0.15
        assert hinge_angles(shown[0])[0, 0] < 0 < hinge_angles(shown[-1])[0, 0]
        assert (knees[:, 0] * x > -1e-9).all()


def test_a_deeply_folded_joint_folds_further_and_the_others_take_their_shares():
    settings = sided((1, -1), (1, 2))
    before = leg((1, 1, 0.7), np.outer((20, -94), X))
    assert (hinge_angles(ridden(before, 0.85, **settings))[:, 0] * (1, -1) > (20, 94)).all()
    first, second = hinge_angles(ridden(leg((1, 1, 0.7), np.zeros((2, 3))), 0.8, **settings))[:, 0]
    assert second == pytest.approx(-2 * first)


def test_a_lower_hinge_turns_with_the_member_before_it():
    poses = leg((1, 1, 1), [(0, 0, 50), (0, 0, 0)])
    assert_allclose(hinge_angles(ridden(poses, 0.8, **sided((1, -1))))[:, 1:], 0, atol=1e-6)


def test_three_segments_reach_the_hip_from_any_pose():
    random = np.random.default_rng(2)
    for _ in range(60):
        signs = np.array([1, random.choice([1, -1])])
        bends = np.outer(signs * random.uniform(-20, 150, 2), X) + random.uniform(-15, 15, (2, 3))
        poses = leg(random.uniform(0.7, 1.2, 3), bends)
        ridden(poses, random.uniform(0.02, 1), **sided(signs, (1, random.uniform(0.3, 3))))
