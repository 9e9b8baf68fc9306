"""Legs that know their side, from straight to folded shut, with the pole fixed or riding."""

import numpy as np
import pytest
from limb_reference import about, normalised
from numpy.testing import assert_allclose
from reach_support import bends_of, joints_of, lengths_of, make_chain, make_settings, poses_at, reach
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
