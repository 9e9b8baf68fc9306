"""Match changes the active action and nothing else, in files as animators leave them."""

import bpy
import clip_files as files
import numpy as np
import pytest
import tether
from reach_scenes import activate, apart_leg, key_goal, make_leg, offset_leg, play, swinging_leg, walk
from scenes import armature, assert_near, empty, key, mesh, shown_vertices, skin, upright
from tether import match
from tether.addon.data.animation import all_curves
from tether.addon.data.clips import clips_of

pytestmark = pytest.mark.usefixtures("scene")
FRAMES = range(1, 10)


@pytest.fixture(autouse=True)
def short_scene(scene):
    scene.frame_end = 20


def played(leg, frames=FRAMES):
    return np.array([leg.poses(frame) for frame in frames])


def all_keys(*left_out):
    return {
        (action.name, curve.data_path, curve.array_index): (
            [(*each.co, *each.handle_left, each.interpolation) for each in curve.keyframe_points],
            len(curve.modifiers),
        )
        for action in bpy.data.actions
        if action not in left_out
        for curve in all_curves(action)
    }


def push_down(rig, start=1, **settings):
    animation = rig.animation_data
    action, animation.action = animation.action, None
    strip = animation.nla_tracks.new().strips.new(action.name, start, action)
    for name, value in settings.items():
        setattr(strip, name, value)
    return strip


def new_clip(rig, bone, name):
    rig.animation_data_create().action = None
    key(bone, "location", {1: (0, 0, 0), 9: (0, 0.2, 0)})
    action = rig.animation_data.action
    action.name, action.use_fake_user = name, True
    return action


def repeat(action, travelling=""):
    for curve in all_curves(action):
        cycles = curve.modifiers.new("CYCLES")
        if travelling and travelling in curve.data_path:
            cycles.mode_before = cycles.mode_after = "REPEAT_OFFSET"


def test_only_the_active_action_gets_keys_and_the_layers_play_as_before():
    leg = make_leg()
    walk(leg)
    push_down(leg.root)
    new_clip(leg.root, leg.hips, "Upper")
    push_down(leg.root)
    new_clip(leg.root, leg.chain[0], "Pose").asset_mark()
    leg.chain[0].location, leg.root.animation_data.action = (0, 0, 0), None
    leg.add(ik=0)
    before, keys = played(leg, range(12)), all_keys()
    assert match(leg.foot, "IK", FRAMES) < 1e-4
    assert all_keys(leg.root.animation_data.action) == keys
    assert_near(played(leg, range(12)), before, 1e-4)
    leg.root.animation_data.action = None
    assert_near(played(leg, range(12)), before, 1e-4)
    assert leg.reach.ik == 0


def test_pose_assets_constraints_actions_and_another_characters_spares_are_no_clips():
    leg = make_leg()
    rig, names = leg.root, ("Hips", "Thigh", "Shin", "Tail")
    walk(leg).asset_mark()
    rig.animation_data.action = None
    leg.hips.keyframe_insert("location")
    rig.animation_data.action.asset_mark()
    leg.goal.constraints.new("ACTION").action = corrective = new_clip(rig, leg.hips, "Corrective")
    if hasattr(corrective, "slots"):
        leg.goal.constraints[0].action_slot = corrective.slots[0]
    wolf = armature({name: upright(0, 0, 0) for name in names}, "Wolf")
    new_clip(wolf, wolf.pose.bones[0], "Howl")
    for bone in wolf.pose.bones:
        bone.keyframe_insert("scale")
    rig.animation_data.action = wolf.animation_data.action = None
    assert [clip.action.name for clip in clips_of(rig)] == ["Walk"]
    assert [clip.action.name for clip in clips_of(rig, of_others=True)] == ["Howl", "Walk"]
    leg.add(ik=0)
    play(rig, corrective)
    with pytest.raises(ValueError, match="An Action constraint"):
        match(leg.foot, "IK", FRAMES)


def test_a_linked_clip_plays_as_before(tmp_path):
    leg, path = make_leg(), str(tmp_path / "clips.blend")
    bpy.data.libraries.write(path, {walk(leg, "Idle", 0.2)})
    with bpy.data.libraries.load(path, link=True) as (there, here):
        here.actions = there.actions
    kick = walk(leg, "Kick")
    leg.add(ik=0)
    play(leg.root, here.actions[0])
    before = played(leg)
    play(leg.root, kick)
    match(leg.foot, "IK", FRAMES)
    play(leg.root, here.actions[0])
    assert_near(played(leg), before)


@pytest.mark.parametrize("frames", [FRAMES, range(3, 7), range(-3, 15)], ids=str)
@pytest.mark.parametrize("travels", [False, True])
def test_a_cycle_goes_to_ik_and_back_on_every_lap(travels, frames):
    leg, laps = make_leg(), range(-8, 30)
    action = walk(leg)
    for curve in all_curves(action) if travels else ():
        curve.keyframe_points[-1].co_ui.y = curve.keyframe_points[0].co.y
    key(leg.hips, "location", {1: (0, 0, 0), 9: (0, 0.7, 0)})
    repeat(action, "location" * travels)
    leg.add(ik=0)
    before = played(leg, laps)
    for to in ("IK", "FK"):
        assert match(leg.foot, to, frames) < 1e-4
        assert_near(played(leg, laps), before, 1e-4)
        if to == "IK" and (len(frames) >= len(FRAMES) or not travels):
            leg.poses(20)
            assert (leg.reach.ik, action.frame_range[:]) == (1, (1, 9))


def test_a_cycle_that_the_goal_cannot_repeat_goes_on_in_fk():
    leg = make_leg()
    repeat(walk(leg), "Hips")
    leg.add(ik=0)
    before = played(leg, range(1, 30))
    assert match(leg.foot, "IK", FRAMES) < 1e-4
    assert_near(played(leg, range(1, 30)), before, 1e-4)
    assert [leg.poses(frame) is None or leg.reach.ik for frame in (5, 13)] == [1, 0]


@pytest.mark.parametrize("extrapolation", ["HOLD", "NOTHING"])
@pytest.mark.parametrize("to", ["IK", "FK"])
def test_a_part_of_a_strip_is_matched_and_the_rest_still_shows_under_the_new_action(to, extrapolation):
    leg = make_leg()
    walk(leg)
    key_goal(leg, {1: (0, 0, 0.4), 9: (0, 1, 0.8)})
    push_down(leg.root, repeat=2)
    leg.root.animation_data.action_extrapolation = extrapolation
    leg.add(ik=float(to == "FK"))
    before = played(leg, range(-2, 22))
    assert match(leg.foot, to, range(6, 9)) < 1e-4
    assert_near(played(leg, range(-2, 22)), before, 1e-4)
    assert leg.root.animation_data.action_extrapolation == extrapolation


@pytest.mark.parametrize(("blend_type", "influence"), [("COMBINE", 1), ("ADD", 1), ("REPLACE", 0.5)])
def test_an_action_that_blends_with_strips_is_allowed_for(blend_type, influence):
    leg = make_leg()
    walk(leg)
    push_down(leg.root)
    animation = leg.root.animation_data
    animation.action_blend_type, animation.action_influence = blend_type, influence
    leg.add(ik=0)
    before = played(leg)
    assert match(leg.foot, "IK", FRAMES) < 1e-4
    assert_near(played(leg), before, 1e-4)
    assert_near(leg.reach.ik, 1)


def test_an_auto_keyed_switch_over_a_repeating_strip_holds(scene):
    leg = make_leg()
    walk(leg)
    push_down(leg.root, repeat=3)
    leg.add(ik=0)
    before = played(leg, range(1, 13))
    scene.tool_settings.use_keyframe_insert_auto = True
    activate(leg.goal)
    bpy.ops.tether.match(to="IK")
    assert_near(played(leg, range(1, 13)), before, 1e-4)
    assert_near(played(leg, (13, 24))[:, 2, :3, 3], [before[-1, 2, :3, 3]] * 2, 1e-4)
    assert leg.root.animation_data.action_extrapolation == "HOLD"


def test_a_clip_that_starts_and_ends_between_frames_keeps_its_length():
    leg = make_leg()
    action = walk(leg, frames=(0.8, 5, 8.4))
    leg.add(ik=0)
    before = played(leg, range(11))
    activate(leg.foot)
    bpy.ops.tether.match(to="IK", whole_clip=True)
    assert_near(played(leg, range(11)), before, 1e-4)
    assert_near(action.frame_range, (0.8, 8.4))


def test_noise_is_not_added_twice():
    leg = make_leg()
    for curve in all_curves(walk(leg)):
        curve.modifiers.new("NOISE").strength = 0.2
    key_goal(leg, {1: (0, 0, 0.4), 9: (0, 1, 0.8)})
    leg.add()
    before = played(leg, range(1, 14))
    match(leg.foot, "FK", range(3, 8))
    assert_near(played(leg, range(1, 14)), before, 1e-4)


@pytest.mark.parametrize("frames", [None, FRAMES])
@pytest.mark.parametrize("controls", ["offset", "swinging pole", "foot apart"])
def test_other_controls_go_both_ways(controls, frames):
    if controls == "offset":
        leg = offset_leg("connected")[0]
        leg.goal.location = (0.1, 0, 0.3)
    elif controls == "swinging pole":
        walk(leg := swinging_leg())
        leg.reach.ik = 0
    else:
        (leg := apart_leg()).add(last_member=leg.chain[1])
        key_goal(leg, {1: (0.2, 0.1, 0.5), 9: (0, 0.5, 0.3)})
    before = played(leg, frames or [4])
    for to in ("IK", "FK", "IK"):
        assert match(leg.foot, to, frames) < 1e-4
        assert_near(played(leg, frames) if frames else [leg.poses()], before, 1e-4)
    assert not any(each.influence for each in tether.stack(leg.goal).constraints)


def lengths(leg):
    return np.linalg.norm(np.diff(leg.joints(), axis=0), axis=1)


@pytest.mark.parametrize("frames", [None, [1, 2]])
@pytest.mark.parametrize("style", ["connected", "objects"])
def test_a_stretch_leaves_the_channels_again_in_ik(style, frames):
    leg = make_leg(style)
    leg.add(stretch=1)
    own = lengths(leg)
    leg.move(leg.goal, (0.5, 0.5, -1))
    before = leg.poses()
    match(leg.foot, "FK", frames)
    match(leg.foot, "IK", frames)
    assert_near(leg.poses()[:, :3, 3], before[:, :3, 3], 1e-3)
    leg.move(leg.goal, (-0.5, -0.5, 1.3))
    assert_near(lengths(leg), own, 1e-4)


def test_a_stretch_that_was_bent_in_fk_stays():
    leg = make_leg()
    leg.add(stretch=1)
    leg.move(leg.goal, (0.5, 0.5, -1))
    match(leg.foot, "FK")
    leg.chain[1].rotation_quaternion = (0.8, 0.6, 0, 0)
    before = leg.joints()
    match(leg.foot, "IK")
    assert_near(leg.joints(), before, 1e-3)


@pytest.mark.parametrize("frames", [None, FRAMES])
def test_a_stretch_stays_out_of_other_clips(frames):
    leg = make_leg()
    other = walk(leg, "Other")
    leg.add(ik=0, stretch=1)
    before = played(leg)
    leg.root.animation_data.action = None
    key(leg.reach, "ik", {1: 1})
    key_goal(leg, {1: (0.5, 0.5, -1), 9: (0, 0, -1)})
    match(leg.foot, "FK", frames)
    play(leg.root, other)
    assert_near(played(leg), before, 1e-4)


@pytest.mark.parametrize("frames", [FRAMES, [1, 9]], ids=str)
def test_what_is_returned_is_how_far_the_skin_has_moved(frames):
    leg = make_leg()
    corners = [(0.2 + x, y, z) for z in (1.6, 0.6, 0) for x, y in ((0.3, 0), (0, 0.3), (-0.3, -0.3))]
    skin(body := mesh("Body", corners), leg.root, {"Thigh": range(3), "Shin": range(3, 6), "Foot": range(6, 9)})
    key_goal(leg, {1: (1, 0.5, -0.5), 9: (0, -1, 0.5)})
    leg.add(stretch=1)

    def points():
        return np.array([[*leg.poses(frame)[:, :3, 3], *shown_vertices(body)] for frame in range(1, 21)])

    before = points()
    error = match(leg.foot, "FK", frames)
    assert error > 1e-3
    assert_near(error, np.linalg.norm(points() - before, axis=2).max())


def test_progress_runs_to_one_and_a_run_that_is_stopped_changes_nothing():
    leg, told = make_leg(), []
    walk(leg)
    leg.add(ik=0)
    before, keys = played(leg), all_keys()

    def stop(share):
        if share > 0.7:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        match(leg.foot, "IK", FRAMES, on_progress=stop)
    assert (all_keys(), leg.reach.ik, leg.reach.resting, leg.goal.location.length) == (keys, 0, "", 0)
    assert_near(played(leg), before)
    match(leg.foot, "IK", FRAMES, on_progress=told.append)
    assert len(told) > len(FRAMES)
    assert (told, told[-1]) == (sorted(told), 1)


def _solo(leg):
    push_down(leg.root)
    leg.root.animation_data.nla_tracks[0].is_solo = True


def _no_influence(leg):
    push_down(leg.root)
    leg.root.animation_data.action_influence = 0


def _in_a_strip_of_another(leg):
    empty("Twin").animation_data_create().nla_tracks.new().strips.new("Walk", 1, leg.root.animation_data.action)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (_solo, "plays solo"),
        (_no_influence, "no influence"),
        (_in_a_strip_of_another, '"Twin" plays'),
        (lambda leg: setattr(all_curves(leg.root.animation_data.action)[0], "lock", True), "locked or muted"),
        (lambda leg: repeat(leg.root.animation_data.action), "repeats frames 1 to 9"),
    ],
)
def test_what_cannot_be_keyed_safely_is_refused_and_nothing_changes(spoil, message):
    leg = make_leg()
    walk(leg)
    leg.add()
    spoil(leg)
    keys = all_keys()
    with pytest.raises(ValueError, match=message):
        match(leg.foot, "FK", range(7, 13))
    assert (all_keys(), leg.reach.ik, leg.reach.resting) == (keys, 1, "")


def test_removing_a_matched_limb_leaves_no_trace():
    leg = make_leg("objects")
    walk(leg)
    leg.add(ik=0)
    match(leg.foot, "IK", FRAMES)
    tether.remove(leg.foot, leg.reach)
    assert not [each for each in bpy.data.objects if each.is_property_set("tether")]


def test_the_error_covers_every_frame_between_the_matched_ones():
    leg = make_leg()
    leg.add(ik=0)
    key(leg.chain[0], "location", {1: (0, 0, 0), 136: (0, 0, 0), 137: (0.3, 0, 0), 138: (0, 0, 0)})
    before = leg.poses(137)
    error = match(leg.foot, "IK", [1, 200])
    assert error + 1e-4 > np.linalg.norm((leg.poses(137) - before)[:, :3, 3], axis=-1).max() > 0.1


@pytest.mark.parametrize("frames", [range(7), range(1, 7), range(1, 8)])
def test_a_clip_keeps_its_length_whichever_way_its_ends_are_rounded(frames):
    rig, _, _ = files.hero()
    clip = files.new_clip(rig, "Step", {("Shin.L", files.TURN): {0.4: files.turned(0.2), 6.8: files.turned(0.9)}})
    files.assign(rig, clip)
    assert tether.match(rig.pose.bones["Foot.L"], "IK", frames) < 1e-4
    assert clip.frame_range[:] == pytest.approx((0.4, 6.8))
