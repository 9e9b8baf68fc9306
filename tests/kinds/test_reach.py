"""Reach's rules, on chains given as matrices."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from limb_reference import about, normalised
from numpy.testing import assert_allclose
from reach_support import (
    angle_between,
    bends_of,
    bent,
    joints_of,
    lengths_of,
    make_chain,
    make_settings,
    placed,
    plain_reach,
    poses_at,
    reach,
)
from tether.addon.kinds.core.step import UnsolvableError
from tether.addon.kinds.limb.reach import solve
from tether.addon.kinds.limb.reach.bending import bend_many, bend_two
from tether.addon.maths.arrays import as_matrix

X, Y, Z = np.eye(3)
ARM = poses_at([(0, 0, 0), (1, 0.5, 0), (2, 0, 0)])
FLAT_ARM = poses_at([(0, 0, 0), (1, 0, 0.5), (2, 0, 0)])
DOG_LEG = poses_at([(0, 0, 0), (0, -0.5, -1), (0, 0.4, -1.8), (0, 0.3, -2.6)])
seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def any_turn(random):
    return about(random.normal(size=3), random.uniform(0, np.pi))


def any_chain(random, count=2, bends=(0.4, 2.4)):
    """Return poses that are turned, scaled and sheared anyhow, whose joints together bend by an angle in a range."""
    joints, direction = [random.normal(size=3)], normalised(random.normal(size=3))
    for _ in range(count):
        joints.append(joints[-1] + random.uniform(0.5, 1.5) * direction)
        axis = np.cross(direction, random.normal(size=3))
        direction = about(axis, random.uniform(*bends) / max(count - 1, 1)) @ direction
    return poses_at(joints, [any_turn(random) @ (np.eye(3) + random.uniform(-0.2, 0.2, (3, 3))) for _ in joints])


def near(random, poses, spread=1.2):
    return poses[0, :3, 3] + random.normal(size=3) * spread


def any_settings(random):
    shares = {name: random.choice([0, 1, random.uniform()]) for name in ("softness", "stretch")}
    shares |= {name: random.choice([1, 1, random.uniform()]) for name in ("ik", "influence")}
    return shares | {
        "distance_max": random.choice([0, 1.2]),
        "bend_max": random.choice([np.pi, 1.5]),
        "volume": random.uniform(-1, 2),
        "volume_mode": str(random.choice(["FLAT", "ROUND"])),
    }


def leg(degrees, sideways=0):
    """A leg down Z whose knee points forwards, to -Y, when it is bent by a positive angle. It folds about X."""
    knee = about(Z, np.radians(sideways)) @ about(X, np.radians(degrees)) @ about(Z, np.radians(-sideways))
    return poses_at([(0, 0, 0), -Z, -Z - knee @ Z], [np.eye(3), knee, knee])


def knee_side(matrices):
    base, knee, *_, end = joints_of(matrices)
    chord = normalised(end - base)
    return knee - base - ((knee - base) @ chord) * chord


@given(seeds, st.booleans())
def test_two_segments_agree_with_a_plain_implementation(random, has_pole):
    poses, settings = any_chain(random), any_settings(random)
    target, pole = near(random, poses), near(random, poses) if has_pole else None
    # The bisection finds a full fold, where the span hardly changes, to only half its digits.
    assert_allclose(reach(poses, target, pole, **settings), plain_reach(poses, target, pole, **settings), atol=1e-5)


@given(seeds, st.booleans(), st.booleans(), st.sampled_from([0.001, 0.05, 1]))
def test_the_closed_form_is_the_general_one(random, has_pole, flip, spread):
    poses = any_chain(random, bends=(0, 0.6))
    target = poses[-1, :3, 3] + spread * random.normal(size=3)
    chain = make_chain(poses, target, near(random, poses) if has_pole else None, any_chain(random))
    settings = make_settings(flip=flip, **any_settings(random))
    limb = solve.measure(chain, settings)
    goal, _ = solve.goal_of(limb, chain, settings.kind.aim(chain, settings), settings, None)
    for quick, general in zip(bend_two(limb, goal), bend_many(limb, goal), strict=True):
        assert_allclose(quick, general, atol=1e-6)


@given(seeds, st.integers(1, 6), st.booleans())
def test_lengths_hold_and_every_joint_stays_on_its_parent(random, count, planar):
    poses, settings = any_chain(random, count, (0, 2.4)), any_settings(random)
    settings |= {"twist": random.uniform(), "flip": random.uniform() < 0.3, "end_rotation": "TARGET"}
    target = placed(near(random, poses, count / 2), any_turn(random))
    result = bent(poses, target, near(random, poses), planar=planar, **settings)
    shown = np.array([as_matrix(pose) for pose in result.poses])
    if not planar or result.stretch == 1:
        assert_allclose(lengths_of(shown), result.stretch * lengths_of(poses), rtol=1e-9)
    assert_allclose(shown[0, :3, 3], poses[0, :3, 3])
    carried = shown[:-1] @ np.linalg.inv(poses[:-1]) @ poses[1:]
    assert_allclose(joints_of(carried), joints_of(shown[1:]), atol=1e-9)
    for plain, before in zip(result.unstretched or result.poses, poses, strict=True):
        turn = as_matrix(plain)[:3, :3] @ np.linalg.inv(before[:3, :3])
        assert_allclose([*(turn @ turn.T).ravel(), np.linalg.det(turn)], [*np.eye(3).ravel(), 1], atol=1e-9)


@given(seeds, st.integers(2, 6), st.sampled_from([0, 0.1, 2]))
def test_a_goal_within_reach_is_reached(random, count, bend):
    poses = any_chain(random, count, (bend / 2, bend))
    target = poses[0, :3, 3] + normalised(random.normal(size=3)) * random.uniform(0.9, 1) * sum(lengths_of(poses))
    assert_allclose(reach(poses, target, near(random, poses))[-1, :3, 3], target, atol=1e-5)


@given(seeds, st.integers(1, 5), st.booleans(), st.sampled_from([0, 0.05, 0.3, 2]))
def test_the_pose_is_continuous_in_the_goal(random, count, planar, bend):
    """Halving the worst step of a path again and again must shrink it to nothing."""
    poses, settings = any_chain(random, count, (bend / 2, bend)), any_settings(random)
    rests, pole = any_chain(random, count), None
    if not planar and random.uniform() < 0.5:
        pole, settings = near(random, poses), settings | {"ik": 1, "influence": 1}
    start = poses[-1, :3, 3]
    way = normalised(random.normal(size=3)) * 0.8 * np.linalg.norm(start - poses[0, :3, 3])
    low, high = -0.05, 1.0
    for parts in (12, *[2] * 24):
        shares = np.linspace(low, high, parts + 1)
        shown = [reach(poses, start + each * way, pole, rests=rests, planar=planar, **settings) for each in shares]
        steps = np.abs(np.diff(shown, axis=0)).max(axis=(1, 2, 3))
        low, high = shares[steps.argmax() : steps.argmax() + 2]
    assert steps.max() < 2e-3


@given(seeds, st.integers(1, 5))
def test_a_chain_that_is_moved_turned_and_scaled_bends_alike(random, count):
    poses, settings = (
        any_chain(random, count, (0.1, 2)),
        any_settings(random) | {"end_rotation": "TARGET", "twist": 0.5},
    )
    given = np.array([placed(near(random, poses), any_turn(random)) for _ in range(2)])
    root = placed(random.normal(size=3), any_turn(random) * random.choice([0.01, 1, 100]))
    moved = reach(root @ poses, *(root @ given), **settings)
    assert_allclose(np.linalg.inv(root) @ moved, reach(poses, *given, **settings), atol=1e-4)


@given(seeds, st.integers(1, 5), st.booleans(), st.sampled_from([0, 0.05, 0.3, 2]))
def test_nothing_changes_while_nothing_moves_the_end(random, count, planar, bend):
    poses, rests = any_chain(random, count, (bend / 2, bend)), any_chain(random, count)
    settings = any_settings(random) | {"planar": planar, "rests": rests, "twist": 1, "flip": True, "volume_min": 1.5}
    assert bent(poses, **settings) is None
    assert bent(poses, near(random, poses), near(random, poses), **settings | {"ik": 0}) is None
    assert_allclose(reach(poses, lift=(0, 0, 1e-9), **settings), poses, atol=1e-6)
    assert_allclose(reach(poses, poses[-1], rests=rests, planar=planar, stretch=1, twist=1), poses, atol=1e-6)


def test_the_rounding_of_a_target_does_not_bend_a_straight_limb():
    assert_allclose(reach(leg(0), (0, 0, -2 + 2e-7)), leg(0), atol=1e-6)


@pytest.mark.parametrize("setting", ["ik", "influence"])
def test_a_blend_swings_the_limb_and_does_not_collapse_it(setting):
    shown = reach(ARM, (-1.2, 1.6, 0), **{setting: 0.5})
    assert_allclose(shown[-1, :3, 3], 2 * normalised(np.array([0.8, 1.6, 0])), atol=1e-9)


def test_the_constraints_above_see_the_end_at_the_target():
    assert_allclose(reach(ARM, (1, 1, 0), lift=(0, 0, 0.5))[-1, :3, 3], (1, 1, 0.5), atol=1e-9)


def test_softness_follows_its_formula():
    full = sum(lengths_of(ARM))
    assert_allclose(reach(ARM, (full, 0, 0), softness=0.1)[-1, 0, 3], full * (1 - 0.1 / np.e))
    assert_allclose(reach(ARM, (0.89 * full, 0, 0), softness=0.1)[-1, 0, 3], 0.89 * full)
    assert_allclose(reach(ARM, (full, 0, 0), softness=0.1, stretch=1)[-1, 0, 3], full)


def test_stretch_scales_the_segments_and_never_the_end():
    straight = poses_at([(0, 0, 0), (1, 0, 0), (2, 0, 0)])
    result = bent(straight, (8, 0, 0), stretch=1, volume=1, volume_mode="ROUND")
    assert result.stretch == 4
    assert_allclose(as_matrix(result.poses[1]), placed((4, 0, 0), np.diag([4, 0.5, 0.5])), atol=1e-9)
    assert_allclose(as_matrix(result.poses[2]), placed((8, 0, 0)), atol=1e-9)
    assert_allclose(as_matrix(result.unstretched[1]), placed((4, 0, 0)), atol=1e-9)


def test_move_joints_scales_nothing():
    shown = reach(ARM, (5, 0, 0), stretch=1, stretch_mode="MOVE_JOINTS")
    assert_allclose(joints_of(shown), [(0, 0, 0), (2.5, 0, 0), (5, 0, 0)], atol=1e-6)
    assert_allclose(np.linalg.svd(shown[:, :3, :3])[1], 1)


@pytest.mark.parametrize("poses", [ARM, DOG_LEG])
def test_no_joint_folds_past_max_bend(poses):
    shown = reach(poses, (0.1, 0, -0.1), bend_max=1.6)
    assert_allclose(bends_of(shown), 1.6)
    assert_allclose(normalised(shown[-1, :3, 3]), normalised(X - Z), atol=1e-9)


def test_pin_takes_the_middle_joint_to_the_pole():
    target, pole = np.array([1.0, 0, 3]), np.array([0.2, 0.3, 0])
    assert_allclose(joints_of(reach(ARM, target, pole, pin=1)), [(0, 0, 0), pole, target], atol=1e-9)
    free = joints_of(reach(ARM, target, pole))
    assert_allclose(joints_of(reach(ARM, target, pole, pin=0.25))[1], 0.75 * free[1] + 0.25 * pole, atol=1e-9)


def test_the_end_keeps_its_rotation_or_takes_the_targets_or_follows():
    poses = ARM @ np.diag([1, 2, 3, 1])
    target = placed((0, 1, 1), about((1, 2, 3), 1.2) * 5)
    assert_allclose(reach(poses, target)[-1, :3, :3], poses[-1, :3, :3])
    for fade in ({"ik": 0.5}, {"influence": 0.5}):
        halfway = reach(poses, target, end_rotation="TARGET", **fade)[-1, :3, :3]
        assert_allclose(halfway, about((1, 2, 3), 0.6) @ poses[-1, :3, :3], atol=1e-9)
    _, last, end = reach(poses, target, end_rotation="FOLLOW")
    assert_allclose(np.linalg.inv(last) @ end, np.linalg.inv(poses[1]) @ poses[2], atol=1e-9)


def test_half_a_turn_of_the_target_can_be_blended():
    shown = reach(ARM, placed((2, 0, 0), np.diag([1, -1, -1])), end_rotation="TARGET", ik=0.5)
    assert_allclose(np.abs(shown[-1, :3, :3]), np.abs(about(X, np.pi / 2)), atol=1e-9)


def test_the_last_segment_takes_its_share_of_the_ends_roll():
    along = ARM[2, :3, 3] - ARM[1, :3, 3]
    shown = reach(ARM, placed((2, 0, 0), about(along, 2.0)), end_rotation="TARGET", twist=0.25)
    assert_allclose(shown[:, :3, :3], [np.eye(3), about(along, 0.5), about(along, 2.0)], atol=1e-9)


@pytest.mark.parametrize("fade", ["ik", "influence"])
@pytest.mark.parametrize("share", [0.25, 0.5])
def test_twist_fades_with_ik_on_top_of_the_ends_own_fade(fade, share):
    along = ARM[2, :3, 3] - ARM[1, :3, 3]
    shown = reach(ARM, placed((2, 0, 0), about(along, 2.0)), end_rotation="TARGET", twist=1, **{fade: share})
    assert_allclose(shown[1:, :3, :3], [about(along, 2 * share * share), about(along, 2 * share)], atol=1e-9)


def marked(*indices):
    return [index in indices for index in range(16)]


def with_twist_bones(random, poses):
    """Put a member of any turn about half way along each of two segments, and a little off it."""
    between = (joints_of(poses[:-1]) + joints_of(poses[1:])) / 2 + 0.02 * random.normal(size=(2, 3))
    return np.insert(poses, (1, 2), poses_at(between, [any_turn(random), any_turn(random)]), axis=0)


@given(seeds, st.booleans(), st.sampled_from(["SCALE", "MOVE_JOINTS"]))
def test_twist_bones_leave_the_joints_as_they_are_without_them_and_stay_on_their_parents(random, planar, mode):
    poses, settings = any_chain(random), any_settings(random) | {"planar": planar, "stretch_mode": mode}
    settings |= {"twist": random.uniform(), "pin": random.choice([0, 0.5]), "end_rotation": "TARGET"}
    references, longer = (
        (placed(near(random, poses), any_turn(random)), near(random, poses)),
        with_twist_bones(random, poses),
    )
    shown = reach(longer, *references, twist_bones=marked(0, 2), **settings)
    plain = reach(poses, *references, **settings)
    assert_allclose(joints_of(shown[::2]), joints_of(plain), atol=1e-9)
    assert_allclose(shown[-1], plain[-1], atol=1e-9)
    if mode == "SCALE":
        assert_allclose(
            joints_of(shown[:-1] @ np.linalg.inv(longer[:-1]) @ longer[1:]), joints_of(shown[1:]), atol=1e-9
        )


@pytest.mark.parametrize(("twist", "rolls"), [(0, (0, 0.5, 2)), (0.5, (1, 1.25, 2))])
def test_a_twist_bone_takes_the_ends_roll_by_how_far_along_it_stands(twist, rolls):
    along = ARM[2, :3, 3] - ARM[1, :3, 3]
    poses = np.insert(ARM, 2, placed(ARM[1, :3, 3] + along / 4), axis=0)
    target = placed((2, 0, 0), about(along, 2.0))
    shown = reach(poses, target, end_rotation="TARGET", twist=twist, twist_bones=marked(0))
    assert_allclose(shown[1:, :3, :3], [about(along, roll) for roll in rolls], atol=1e-9)


@pytest.mark.parametrize("height", [0.25, 0])
def test_the_roll_of_the_first_segment_builds_up_to_its_last_twist_bone(height):
    poses = np.insert(leg(0), 1, placed(-height * Z), axis=0)
    shown = reach(poses, poses[-1], about(Z, 1.0) @ -Y, rests=poses, twist_bones=marked(1), bend_side=-Y)
    assert_allclose(shown[:3, :3, :3], [about(Z, height), about(Z, 1.0), about(Z, 1.0)], atol=1e-9)


@given(seeds, st.sampled_from(["bones", "objects", "mirrored"]))
def test_no_wobble_of_a_straight_knee_swings_it_from_its_stored_side(random, style):
    """Neither the bones' axes nor a slight bend at rest say which way that is."""
    axes, mirror = (
        [placed((0, 0, 0), any_turn(random)) for _ in range(3)],
        np.diag([-1 if style == "mirrored" else 1, 1, 1, 1]),
    )
    poses, rests = (leg(random.uniform(0, most), random.uniform(0, 360)) @ axes for most in (11.9, 3))
    side = axes[0][:3, :3].T @ -Y
    shown = reach(mirror @ poses, rests=None if style == "objects" else rests, lift=(0, 0, 0.3), bend_side=side)
    assert angle_between(knee_side(shown), -Y) < 0.25
    assert_allclose(reach(poses, poses[-1], rests=rests, bend_side=side), poses, atol=1e-9)


def three_segments(first, second):
    """A leg down Z, whose joints are bent about X and about Y by pairs of degrees."""
    turns, joints = [np.eye(3)], [np.zeros(3)]
    for x, y in np.radians([first, second, (0, 0)]):
        joints.append(joints[-1] - turns[-1] @ Z)
        turns.append(turns[-1] @ about(X, x) @ about(Y, y))
    return poses_at(joints, turns)


STRAIGHT_LEG = three_segments((0, 0), (0, 0))


@pytest.mark.parametrize("planar", [False, True])
def test_a_lower_joint_folds_to_its_own_side_or_else_as_the_first(planar):
    settings = {"rests": STRAIGHT_LEG, "planar": planar, "depth_axis": "X", "bend_side": Y}
    for side, signs in ((0 * Y, [-1, -1]), (-Y, [-1, 1])):
        segments = np.diff(joints_of(reach(STRAIGHT_LEG, -2.5 * Z, second_side=side, **settings)), axis=0)
        assert_allclose(segments.sum(axis=0), -2.5 * Z, atol=1e-9)
        assert np.sign(np.cross(segments[:-1], segments[1:])[:, 0]).tolist() == signs


@pytest.mark.parametrize("shorter", [0.1, 0.4, 0.7])
def test_a_lower_joint_that_is_folded_far_against_its_side_does_not_unfold(shorter):
    pose = three_segments((100, 0), (-90, 0))
    end = joints_of(pose)[-1]
    settings = {"rests": STRAIGHT_LEG, "bend_side": -Y, "second_side": -0.3 * Y}
    shown = reach(pose, lift=-shorter * end / np.linalg.norm(end), **settings)
    own, bent = (np.diff(np.unwrap(np.angle(np.diff(joints_of(each), axis=0) @ (0, 1j, -1)))) for each in (pose, shown))
    assert (bent / own > 0.9).all(), np.degrees(bent)


@pytest.mark.parametrize("other", [0, 40, -40])
@pytest.mark.parametrize("joint", [0, 1])
@pytest.mark.parametrize(("planar", "way"), [(False, (1, 0)), (False, (0, 1)), (True, (1, 0))])
@pytest.mark.parametrize("bend_max", [np.pi, 1])
def test_three_segments_are_smooth_while_a_joint_goes_through_straight(other, joint, planar, way, bend_max):
    settings = {"rests": STRAIGHT_LEG, "planar": planar, "depth_axis": "X", "bend_max": bend_max}
    bends = [[degrees * np.array(way), (other, 0)][:: 1 - 2 * joint] for degrees in np.arange(-4, 4.1, 0.5)]
    shown = np.array([joints_of(reach(three_segments(*each), -2.3 * Z, -3 * Y, **settings)) for each in bends])
    assert np.linalg.norm(np.diff(shown, axis=0), axis=2).max() < 0.04
    assert_allclose(shown[:, -1] + 2.3 * Z, 0, atol=1e-6)


@pytest.mark.parametrize("rests", [leg(5), leg(0), None], ids=["bent rest", "straight rest", "objects"])
@pytest.mark.parametrize("degrees", [-5, -0.5, 0, 0.5, 5, 60])
@pytest.mark.parametrize("planar", [False, True])
def test_a_knee_that_is_straight_or_overextended_bends_forwards(rests, degrees, planar):
    shown = reach(leg(degrees), rests=rests, lift=(0, 0, 0.3), planar=planar, depth_axis="X")
    assert_allclose(shown[-1, :3, 3], leg(degrees)[-1, :3, 3] + 0.3 * Z, atol=1e-9)
    assert knee_side(shown)[1] < -0.4
    assert_allclose(shown[:, :3, 0], [X] * 3, atol=1e-9)  # No bone has rolled.


def test_the_rest_pose_names_the_hinge_before_the_bones_x_does():
    assert knee_side(reach(leg(2), rests=leg(-20), lift=(0, 0, 0.3)))[1] > 0.4


@pytest.mark.parametrize(("degrees", "sideways", "rests"), [(-40, 0, leg(5)), (30, 90, leg(5)), (4, 90, leg(0))])
def test_a_clear_bend_keeps_its_own_plane(degrees, sideways, rests):
    poses = leg(degrees, sideways)
    shown = reach(poses, 0.7 * poses[-1, :3, 3], rests=rests)
    assert_allclose(normalised(knee_side(shown)), normalised(knee_side(poses)), atol=1e-9)


@pytest.mark.parametrize("height", [0.02, -0.02])
@pytest.mark.parametrize("along", [X, Y])
def test_objects_bend_as_their_origins_were_laid_out(height, along):
    shown = reach(poses_at([(0, 0, 0), along + height * Z, 2 * along]), 1.5 * along)
    assert_allclose(normalised(knee_side(shown)), np.sign(height) * Z, atol=1e-9)


def test_a_pole_in_front_of_an_overextended_knee_does_not_roll_the_leg():
    poses, pole = leg(-4), (0, -3, -1)
    assert_allclose(reach(poses, poses[-1], pole, rests=leg(5)), poses, atol=1e-9)
    shown = reach(poses, (0, 0, -1.5), pole, rests=leg(5))
    assert knee_side(shown)[1] < -0.4
    assert_allclose(shown[:, :3, 0], [X] * 3, atol=1e-9)


@pytest.mark.parametrize("planar", [False, True])
def test_flip_bends_to_the_other_side_without_rolling(planar):
    shown = reach(FLAT_ARM, (2, 0, 0), flip=True, planar=planar)
    assert_allclose(shown[1, :3, 3], (1, 0, -0.5), atol=1e-9)
    assert_allclose(shown[:, :3, 1], [Y] * 3, atol=1e-9)


@given(seeds, st.integers(1, 4), st.booleans())
def test_flat_art_keeps_its_depths_and_never_shows_its_back(random, count, is_straight):
    joints = [(index, 0.01 * (index % 2), 0 if is_straight else 0.3 * (index % 2)) for index in range(count + 1)]
    poses, target = poses_at(joints), placed(random.normal(size=3) * count, any_turn(random))
    settings = any_settings(random) | {
        "volume_mode": "FLAT",
        "end_rotation": "TARGET",
        "twist": 1,
        "pin": random.uniform(),
    }
    shown = reach(poses, target, random.normal(size=3), planar=True, **settings)
    assert_allclose(shown[:, 1], poses[:, 1], atol=1e-9)
    assert (np.linalg.det(shown) > 0).all()


def test_a_flat_limb_reaches_behind_itself_and_bends_to_its_pole():
    for height in (2, -2):
        shown = reach(FLAT_ARM, (-2, 5, 0), (0, 1, height), planar=True)
        assert_allclose(joints_of(shown), [(0, 0, 0), (-1, 0, height / 4), (-2, 0, 0)], atol=1e-9)


def test_a_flat_limb_turns_in_the_plane_of_its_own_bend():
    assert_allclose(reach(ARM, (0, 1.5, 4), planar=True)[-1, :3, 3], (0, 1.5, 0), atol=1e-9)


def test_straight_flat_arms_bend_as_each_others_mirror():
    left = poses_at([(1, 0, 0), (2, 0, 0), (3, 0, 0)])
    right = poses_at(-joints_of(left))
    elbows = [reach(arm, 0.8 * arm[-1, :3, 3], rests=arm, planar=True)[1, :3, 3] for arm in (left, right)]
    assert_allclose(elbows[0] * (-1, 1, 1), elbows[1], atol=1e-9)


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("distance", [1.8, 2.9])
def test_a_longer_chain_shares_the_change_as_its_joints_are_bent(planar, distance):
    shown = reach(DOG_LEG, (0, 0, -distance), planar=planar, depth_axis="X")
    assert_allclose(shown[-1, :3, 3], (0, 0, -distance), atol=1e-9)
    first, second = bends_of(shown) / bends_of(DOG_LEG)
    assert first == pytest.approx(second)
    assert abs(first - 1) > 0.1


def test_a_straight_tail_curls_evenly_and_to_its_pole():
    tail = poses_at([(0, index, 0) for index in range(9)])
    shown = reach(tail, (0, 3, 0), (1, 0, 1))
    assert_allclose(shown[-1, :3, 3], (0, 3, 0), atol=1e-9)
    assert_allclose(bends_of(shown), bends_of(shown)[0])
    assert angle_between(knee_side(shown), X + Z) < 1e-9


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("target", [(0, 0, 0), (-2, 0, 0), (0, 0, 1e9)])
@pytest.mark.parametrize("elbow", [(1, 0, 0), (1, 0, 0.5)])
@pytest.mark.parametrize("rest", [[(2, 0, 0)], [(0, 0, 0)], [(2, 0, 0), (0, 0, 0)]])
def test_poses_with_no_answer_still_give_a_whole_limb(planar, target, elbow, rest):
    poses = poses_at([(0, 0, 0), elbow, *rest])
    for pole in (None, (0, 0, 0), target):
        for ik in (0.5, 1):
            shown = reach(poses, target, pole, planar=planar, ik=ik, twist=1)
            assert_allclose(lengths_of(shown), lengths_of(poses), atol=1e-6)
            assert_allclose(np.linalg.det(shown), 1, atol=1e-6)
            assert np.isfinite(reach(poses, target, pole, planar=planar, ik=ik, stretch=1, pin=1)).all()


@pytest.mark.parametrize(
    ("joints", "settings", "code"),
    [
        ([(0, 0, 0), (0, 0, 0), (1, 0, 0)], {}, "ZERO_LENGTH"),
        ([(0, 0, 0), (1, 0, 0), (1, 1e-8, 0)], {}, "ZERO_LENGTH"),
        ([(0, 0, 0), (0, 1, 0), (0, 2, 0)], {"planar": True}, "ALONG_DEPTH_AXIS"),
        (joints_of(ARM), {"stretch_mode": "MOVE_JOINTS", "connected": True}, "CONNECTED_CHAIN"),
        (joints_of(ARM), {"volume_min": 3}, "MIN_ABOVE_MAX"),
    ],
)
def test_what_cannot_be_solved_is_named(joints, settings, code):
    with pytest.raises(UnsolvableError) as raised:
        bent(poses_at(joints), (1, 1, 1), **settings)
    assert raised.value.args[0] == code
