"""Match switches a limb between IK and FK without a jump."""

import bpy
import numpy as np
import pytest
import tether
from reach_scenes import JOINTS, STYLES, activate, key_goal, make_leg, play, turn, walk
from scenes import assert_near, drive, empty, position
from tether import match
from tether.addon.data.animation import curves_in

pytestmark = pytest.mark.usefixtures("scene")
FRAMES = range(1, 10)


def played(leg, frames=FRAMES):
    return np.array([leg.poses(frame) for frame in frames])


def keys_of(holder):
    animation = holder.animation_data
    curves = curves_in(animation.action, animation) if animation and animation.action else ()
    return {(each.data_path, each.array_index): [key.co[:] for key in each.keyframe_points] for each in curves}


def posed(style="connected", **settings):
    leg = make_leg(style)
    for owner, angles in zip(leg.chain, [(-0.7, 0.3, 0.4), (0.9, 0, 0.2), (0.2, 0.3, 0.5)], strict=True):
        turn(owner, angles)
    leg.add(**{"ik": 0} | settings)
    return leg


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"end_rotation": "TARGET", "twist": 0.5, "stretch": 1},
        {"end_rotation": "FOLLOW"},
        {"pole_target": None},
        {"softness": 0.4},
        {"pin": 1},
        {"flip": True},
        {"ik": 0.4},
        {"influence": 0.5, "ik": 0.6, "end_rotation": "TARGET"},
        {"chain_length": 3},
        {"chain_length": 1},
        {"planar": True},
    ],
    ids=str,
)
def test_both_ways_keep_the_pose(style, settings):
    leg = posed(style, **settings)
    before = leg.poses()
    assert match(leg.foot, "IK") < 1e-4
    assert leg.reach.ik == 1
    assert_near(leg.poses(), before, 1e-4)

    leg.move(leg.pole, (0.3, 0, 0) if "pin" not in settings else (0, 0, 0))
    leg.move(leg.goal, (0.1 * (JOINTS[0] - position(leg.goal))) * ("pin" not in settings))
    turn(leg.goal, (0.2, 0.1, 0.4))
    moved = leg.poses()
    assert np.abs(moved - before).max() > 0.01 or "pin" in settings
    assert match(leg.foot, "FK") < 1e-4
    assert leg.reach.ik == 0
    assert_near(leg.poses(), moved, 1e-4)
    assert not keys_of(leg.root)


@pytest.mark.parametrize("mode", ["XYZ", "ZXY", "QUATERNION", "AXIS_ANGLE"])
@pytest.mark.parametrize("style", STYLES)
def test_an_untidy_rig_matches_too(style, mode):
    leg = make_leg(style)
    leg.root.parent = empty("Above", (1, 2, 3), rotation_euler=(0.4, 0.5, 0.6), scale=(-2, 1, 1.5))
    for owner in (*leg.chain, leg.goal):
        owner.rotation_mode = mode
    leg.chain[1].scale, leg.goal.scale = (-1, 1, 1), (2, 2, 2)
    if style == "objects":
        leg.pole.parent = leg.goal
        leg.goal.delta_location, leg.chain[0].delta_rotation_euler = (0.1, 0.2, 0.3), (0.2, 0, 0.1)
        leg.goal.hide_viewport = True
    else:
        leg.chain[1].bone.use_inherit_rotation = leg.goal.bone.use_local_location = False
    turn(leg.chain[0], (-0.7, 0.3, 0.4))
    leg.add(ik=0, end_rotation="TARGET")
    before = leg.poses()
    match(leg.foot, "IK")
    assert_near(leg.poses(), before, 2e-4)
    turn(leg.hips, (0.1, 0.2, 0.3))
    leg.move(leg.hips, 0.2 * (before[2, :3, 3] - before[0, :3, 3]))
    before = leg.poses()
    match(leg.foot, "FK")
    assert_near(leg.poses(), before, 2e-4)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("settings", [{}, {"softness": 0.3}, {"pin": 1}], ids=str)
def test_a_stretched_limb_keeps_its_joints_in_fk_and_the_shear_that_is_lost_is_told(style, settings):
    leg = make_leg(style)
    leg.add(stretch=1, **settings)
    leg.move(leg.goal, (0.5, 0.5, -0.5))
    before = leg.poses()
    moved = match(leg.foot, "FK")
    assert_near(leg.joints(), before[:, :3, 3], 1e-4)
    assert moved > 1e-3


@pytest.mark.parametrize("style", STYLES)
def test_a_goal_in_another_space_is_placed_through_it(style):
    leg = posed(style, end_rotation="TARGET")
    leg.goal.constraints.new("CHILD_OF").target = space = empty("Space")
    before = leg.poses()
    space.location, space.rotation_euler = (0.3, 0.2, 0.1), (0.1, 0.2, 0.3)
    match(leg.foot, "IK")
    assert_near(leg.poses(), before, 1e-4)


def test_move_joints_goes_to_fk_exactly():
    leg = make_leg("imported")
    leg.add(stretch=1, softness=0.3, stretch_mode="MOVE_JOINTS")
    leg.move(leg.goal, (0.5, 0.5, -0.5))
    before = leg.poses()
    assert match(leg.foot, "FK") < 1e-4
    assert_near(leg.poses(), before, 1e-4)


@pytest.mark.parametrize("behaviour", ["HARD_STOP", "SLOW_DOWN"])
def test_a_limit_above_does_not_act_twice(behaviour):
    leg = make_leg()
    geometry = {"type": "BOX", "size": (100, 100, 100), "center": (0, 0, 50.4)}
    tether.add(leg.foot, "KEEP_IN_VOLUME", geometry=geometry, limit_behaviour=behaviour, limit_distance=0.3)
    tether.stack(leg.foot).space = "WORLD"
    leg.add()
    leg.move(leg.goal, (0.2, 0.2, 0.2))
    before = leg.poses()
    for to in ("FK", "IK"):
        match(leg.foot, to)
        assert_near(leg.poses(), before, 1e-4)


@pytest.mark.parametrize("style", STYLES)
def test_a_clip_goes_onto_the_controls_and_back(style, scene):
    leg = make_leg(style)
    walk(leg)
    leg.add(ik=0, end_rotation="TARGET", stretch=1)
    before = played(leg)
    scene.frame_set(3)
    assert match(leg.foot, "IK", FRAMES) < 1e-4
    assert (scene.frame_current, leg.reach.ik) == (3, 1)
    assert_near(played(leg), before, 1e-4)

    # The pole is in front even where the knee is overextended, so a crouch bends it forwards.
    leg.poses(1)
    leg.move(leg.hips, (0, 0.2, -0.3))
    crouched = played(leg)
    assert_near(crouched[0, 2], before[0, 2], 1e-4)
    assert crouched[0, 1, 1, 3] < crouched[0, [0, 2], 1, 3].mean() - 0.2
    match(leg.foot, "FK", FRAMES)
    assert leg.reach.ik == 0
    assert_near(played(leg)[:, :, :3, 3], crouched[:, :, :3, 3], 1e-4)


@pytest.mark.parametrize("is_stashed", [False, True])
def test_the_other_clips_play_as_they_did(is_stashed):
    leg = make_leg("imported")
    run, clip = walk(leg, "Run", 1.0, (2, 4, 7)), walk(leg)
    if is_stashed:
        for action in (run, clip):
            track = leg.root.animation_data.nla_tracks.new()
            track.strips.new(action.name, 1, action)
            track.mute = True
    stranger = make_leg()
    strangers_keys = walk(stranger, "Stranger's") and keys_of(stranger.root)
    leg.add(ik=0)
    play(leg.root, run)
    before = played(leg)
    play(leg.root, clip)
    match(leg.foot, "IK", FRAMES)
    play(leg.root, run)
    assert_near(played(leg), before)
    assert run.frame_range[:] == (2, 7)
    assert keys_of(stranger.root) == strangers_keys


def test_a_clip_in_ik_stays_so_when_another_goes_to_fk():
    leg = make_leg()
    leg.add(stretch=1)
    key_goal(leg, {1: (0, 0, 0.4), 9: (0, 1, 0.5)})
    first, before = leg.root.animation_data.action, played(leg)
    first.use_fake_user, leg.root.animation_data.action = True, None
    key_goal(leg, {1: (1, 0, 0), 9: (1, -1, -1)})
    match(leg.foot, "FK", FRAMES)
    leg.poses(9)
    play(leg.root, first)
    assert_near(played(leg), before)


@pytest.mark.parametrize("frames", [[4], range(3, 7), [1, 2], [8, 9]], ids=str)
@pytest.mark.parametrize("to", ["IK", "FK"])
def test_the_frames_outside_a_range_stay(to, frames):
    leg = make_leg()
    walk(leg)
    key_goal(leg, {1: (0, 0, 0.4), 5: (0.3, 0, 0.8), 9: (0, 1, 0.5)})
    leg.add(ik=float(to == "FK"))
    before = played(leg)
    match(leg.foot, to, frames)
    assert_near(played(leg), before, 1e-4)
    for frame in FRAMES:
        leg.poses(frame)
        assert leg.reach.ik == ((frame in frames) == (to == "IK"))


def test_a_flipped_clip_goes_to_fk_and_back():
    leg = make_leg()
    key_goal(leg, {1: (0, 0, 0.4), 9: (0, 1, 0.8)})
    leg.add(flip=True, pole_target=None)
    before = played(leg)
    for to in ("FK", "IK"):
        match(leg.foot, to, FRAMES)
        assert_near(played(leg), before, 1e-4)


def test_old_keys_between_the_frames_are_replaced():
    leg = make_leg()
    walk(leg, frames=(1, 4.5, 9))
    leg.add()
    match(leg.foot, "FK", FRAMES)
    assert [time for time, _ in keys_of(leg.root)['pose.bones["Shin"].rotation_quaternion', 1]] == list(FRAMES)


@pytest.mark.parametrize("is_tweaked", [False, True])
def test_a_clip_that_a_strip_plays_is_matched_where_it_plays(is_tweaked):
    leg = make_leg()
    action, animation = walk(leg), leg.root.animation_data
    animation.action = None
    animation.nla_tracks.active = track = animation.nla_tracks.new()
    track.strips.new("Walk", 11, action).select = True
    leg.add(ik=0)
    before = played(leg, range(8, 23))
    animation.use_tweak_mode = is_tweaked
    activate(leg.foot)
    assert bpy.ops.tether.match(to="IK", whole_clip=True) == {"FINISHED"}
    assert (animation.action == action) == is_tweaked
    assert_near(played(leg, range(8, 23)), before, 1e-4)
    leg.poses(15)
    assert leg.reach.ik == 1


def test_time_stretching_is_allowed_for(scene):
    leg = make_leg()
    walk(leg)
    leg.add(ik=0)
    scene.render.frame_map_new = 200
    before = played(leg, range(2, 19))
    activate(leg.foot)
    bpy.ops.tether.match(to="IK", whole_clip=True)
    assert_near(played(leg, range(2, 19)), before, 1e-4)
    assert leg.reach.ik == 1


def test_the_button_works_from_the_goal_and_auto_keys_a_switch_that_lasts(scene):
    leg = make_leg()
    walk(leg)
    leg.add(ik=0, end_rotation="TARGET")
    before = played(leg)
    scene.frame_set(5)
    scene.tool_settings.use_keyframe_insert_auto = True
    activate(leg.goal)
    assert bpy.ops.tether.match(to="IK") == {"FINISHED"}
    assert_near(played(leg)[:5], before[:5], 1e-4)
    assert leg.reach.ik == 1


def _share_action(leg):
    other = empty("Other")
    other.animation_data_create()
    play(other, leg.root.animation_data.action)


@pytest.mark.parametrize(
    ("spoil", "arguments", "message"),
    [
        (None, ("ik",), '"IK" or "FK"'),
        (None, ("IK", 5), "list or range"),
        (None, ("IK", []), "from 1 to"),
        (None, ("IK", range(10**9)), "from 1 to"),
        (None, ("IK", [1.5]), "whole numbers"),
        (None, ("IK", [float("nan")]), "whole numbers"),
        (lambda leg: tether.remove(leg.foot, leg.reach), ("FK",), "no Reach"),
        (lambda leg: setattr(leg.reach, "target", None), ("IK",), "no target"),
        (lambda leg: setattr(leg.reach, "enabled", False), ("IK", FRAMES), "does not act"),
        (lambda leg: setattr(leg.reach, "chain_length", 9), ("IK", FRAMES), "Chain Length"),
        (lambda leg: setattr(leg.reach, "subtarget", "Gone"), ("IK",), "Gone"),
        (lambda leg: drive(leg.reach, "ik", empty(), "location.x"), ("IK", FRAMES), "IK of .* is driven"),
        (lambda leg: setattr(leg.root.data, "pose_position", "REST"), ("IK",), "Rest Position"),
        (_share_action, ("IK", FRAMES), "a copy of its own"),
    ],
)
def test_what_cannot_be_matched_is_refused_and_nothing_changes(spoil, arguments, message):
    leg = make_leg()
    walk(leg)
    leg.add(ik=0)
    if spoil:
        spoil(leg)
    keys = keys_of(leg.root)
    with pytest.raises(ValueError, match=message):
        match(leg.foot, *arguments)
    assert keys_of(leg.root) == keys
    assert leg.goal.location.length == 0
