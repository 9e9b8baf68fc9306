"""A character's clips are baked each under its name, with helpers or on the skeleton as it is."""

import bpy
import numpy as np
import pytest
import tether
from bake_support import (
    CLIPS,
    LEG,
    all_keys,
    character,
    cut_out_arm,
    frames_of,
    leashed,
    motion,
    played,
    skinned_arm,
)
from scenes import armature, assert_near, cube, drive, empty, key, leash, link, shown_vertices, upright
from tether.addon.api.bake.clips import bake_clips
from tether.addon.api.bake.export_shear import SHEARED, shear_note
from tether.addon.api.bake.unbake import unbake
from tether.addon.data.animation import play, slot_in_use
from tether.addon.data.stacks import TransformRef
from tether.addon.engine.solver.solver import Solver
from tether.addon.maths.rotation.channels import shear_of

pytestmark = pytest.mark.usefixtures("scene")
has_slots = pytest.mark.skipif(bpy.app.version < (4, 4), reason="Actions have slots from Blender 4.4 on")


def live_clips(rig):
    return {name: played(rig, name, frames_of(name)) for name in CLIPS}


def skin_in(body, action, clip):
    return np.array([(played(body.parent, action, [frame]), shown_vertices(body))[1] for frame in frames_of(clip)])


def skeleton_of(rig):
    return {bone.name: bone.parent and bone.parent.name for bone in rig.data.bones}


def assert_same_joints(actual, expected):
    assert_near(actual[..., :3, 3], expected[..., :3, 3], 1e-4)
    directions = [
        each[..., :3, 1] / np.linalg.norm(each[..., :3, 1], axis=-1)[..., None] for each in (actual, expected)
    ]
    assert_near(*directions, 1e-4)


def test_every_clip_is_baked_over_its_own_range_under_its_own_name():
    rig = character()
    live, shares = live_clips(rig), []
    results = bake_clips(rig, on_progress=shares.append)
    assert results.keys() == CLIPS.keys() and shares == sorted(shares) and shares[-1] == 1
    assert rig.animation_data.action.name == "Look Baked"
    assert [track.strips[0].action.name for track in rig.animation_data.nla_tracks[:3]] == list(CLIPS)
    for name, result in results.items():
        assert (result.action.name, result.action.frame_range[:]) == (f"{name} Baked", CLIPS[name])
        assert result.error < 1e-4 and result.helpers and result.action.use_fake_user
        assert_near(played(rig, result.action.name, frames_of(name)), live[name], 1e-4)


def test_a_spring_that_swings_on_past_a_clips_end_is_no_error_of_the_clip(scene):
    rig = armature({"body": upright(0, 0, 0), "tail": (*upright(0, 1, 0), "body")})
    key(rig.pose.bones["body"], "location", {1: (0, 0, 0), 4: (1, 0, 0)})
    tether.add_spring([rig.pose.bones["tail"]])
    scene.frame_set(8)
    assert all(result.error < 1e-4 for result in bake_clips(rig).values())


def test_a_clip_is_baked_and_plays_alike_whichever_came_before():
    rig = character()
    live = played(rig, "Walk", frames_of("Walk"))
    played(rig, "Run", [4])
    results = bake_clips(rig, keep_skeleton=True)
    rig.animation_data.action = results["Walk"].action
    assert_same_joints(motion(*(rig.pose.bones[name] for name in ("Head", *LEG))), live)


def test_clips_that_are_baked_in_turn_all_keep_their_limits():
    rig = character()
    live = live_clips(rig)
    for name, (start, end) in CLIPS.items():
        played(rig, name, [start])
        assert tether.bake(rig, int(start), int(end) + 1).action.name == f"{name} Baked"
    for name in CLIPS:
        whole = [row for row, frame in enumerate(frames_of(name)) if frame % 1 == 0]
        assert_near(played(rig, f"{name} Baked", frames_of(name))[whole], live[name][whole], 1e-4)


@pytest.mark.parametrize(
    ("inherit_scale", "inherits_rotation", "is_plain"),
    [("FULL", True, False), ("FULL", True, True), ("ALIGNED", True, False), ("FULL", False, False)],
)
def test_the_clips_that_were_not_baked_play_as_before(inherit_scale, inherits_rotation, is_plain, scene, monkeypatch):
    monkeypatch.setattr(Solver, "is_plain", is_plain)
    rig, scene.frame_end = character(), 7
    rig.pose.bones["Hips"].scale, shin = (1, 1.3, 0.8), rig.data.bones["Shin"]
    shin.inherit_scale, shin.use_inherit_rotation = inherit_scale, inherits_rotation
    live = live_clips(rig)
    result = bake_clips(rig, ["Walk"])["Walk"]
    assert result.helpers and result.error < 1e-4 and not result.warning
    assert rig.animation_data.action.name == "Look" and len(bpy.data.actions) == 4
    for name in ("Look", "Walk Baked", "Run", "Walk", "Walk Baked"):
        clip = name.removesuffix(" Baked")
        assert_near(played(rig, name, frames_of(clip)), live[clip], 1e-4)
        assert tether.stack(rig.pose.bones["Foot"]).enabled == (name == clip)


@pytest.mark.parametrize("inherits_rotation", [True, False])
def test_a_helper_for_a_later_clip_does_not_spoil_an_earlier_bake(inherits_rotation):
    rig = character()
    rig.data.bones["Foot"].use_inherit_rotation = inherits_rotation
    rig.data.bones["Shin"].use_inherit_rotation = inherits_rotation
    reach = tether.stack(rig.pose.bones["Foot"]).constraints[-1]
    reach.stretch = 0
    before = played(rig, "Walk", frames_of("Walk"))
    assert not bake_clips(rig, "Walk")["Walk"].helpers
    tether.stack(rig.pose.bones["Foot"]).constraints[-1].stretch = 1
    look = played(rig, "Look", [7])
    assert bake_clips(rig, "Look")["Look"].helpers
    for _ in range(2):
        assert_near(played(rig, "Look Baked", [7]), look, 1e-4)
        assert_near(played(rig, "Walk Baked", frames_of("Walk")), before, 1e-4)


def test_keep_skeleton_keeps_the_bones_the_joints_and_the_sources():
    rig = character()
    live, skeleton = live_clips(rig), skeleton_of(rig)
    sources = [all_keys(bpy.data.actions[name]) for name in CLIPS]
    body = bpy.data.objects["Body"]
    skins = {name: skin_in(body, name, name) for name in CLIPS}
    results = bake_clips(rig, keep_skeleton=True)
    assert skeleton_of(rig) == skeleton and rig.data.bones["Head"].use_connect
    assert [all_keys(bpy.data.actions[name]) for name in CLIPS] == sources
    for name, result in results.items():
        baked = played(rig, result.action.name, frames_of(name))
        assert_same_joints(baked, live[name])
        assert not result.helpers and shear_of(baked[..., :3, :3]).max() < 1e-4
        lost = np.linalg.norm(skin_in(body, result.action.name, name) - skins[name], axis=-1).max()
        assert result.error == pytest.approx(lost, abs=1e-4) and lost > 0.05


@pytest.mark.parametrize("inherit_scale", ["FULL", "NONE", "ALIGNED"])
def test_keep_skeleton_under_a_mirrored_root_with_any_inheritance(inherit_scale):
    rig, _ = skinned_arm(empty("Root", scale=(-1, 1, 1)))
    rig.data.bones["hand"].inherit_scale = rig.data.bones["lower"].inherit_scale = inherit_scale
    before = motion(*rig.pose.bones)
    tether.bake(rig, 1, 6, keep_skeleton=True)
    after = motion(*rig.pose.bones)
    assert_same_joints(after, before)
    assert shear_of((np.linalg.inv(after[:, :-1]) @ after[:, 1:])[..., :3, :3]).max() < 1e-4


def test_keep_skeleton_leaves_an_uneven_scale_that_shears_nothing():
    rig = armature({"bone": upright(0, 0, 0)})
    assert tether.bake(leashed(rig.pose.bones[0]), 1, 6, keep_skeleton=True).error < 1e-4


def test_keep_skeleton_keeps_objects_under_their_parents_and_in_their_places():
    arm = upper, lower, glove = cut_out_arm()
    before = motion(*arm)
    assert not tether.bake(upper, 1, 6, keep_skeleton=True).helpers
    assert (upper.parent, lower.parent, glove.parent) == (None, upper, lower)
    assert_near(motion(*arm)[..., 3], before[..., 3], 1e-4)
    unbake(upper)
    assert_near(motion(*arm), before, 1e-4)


def test_keep_skeleton_takes_the_helpers_of_an_earlier_bake_away_if_no_clip_needs_them():
    rig = character()
    live, skeleton = live_clips(rig), skeleton_of(rig)
    bake_clips(rig)
    with pytest.raises(ValueError, match="was baked with helper bones"):
        bake_clips(rig, ["Walk"], keep_skeleton=True)
    bake_clips(rig, keep_skeleton=True)
    assert skeleton_of(rig) == skeleton and len(bpy.data.actions) == 6
    assert_same_joints(played(rig, "Run Baked", frames_of("Run")), live["Run"])


@pytest.mark.parametrize("chosen", ["Thigh", "Foot"])
def test_a_limb_is_baked_as_a_whole_from_any_of_its_bones(chosen):
    rig = character()
    before = motion(*rig.pose.bones)
    bones = rig.pose.bones.keys()
    result = tether.bake(rig.pose.bones[chosen], 1, 6)
    assert {each.name for each in result.owners} == {"Thigh", "Shin", "Foot"}
    assert_near(motion(*(rig.pose.bones[name] for name in bones)), before, 1e-4)


def test_strips_that_played_a_clip_play_its_bake_until_unbake():
    rig = character()
    animation = rig.animation_data
    animation.action, animation.nla_tracks["Walk"].mute = None, False
    head = rig.pose.bones["Head"]
    before = motion(head)
    bake_clips(rig, keep_skeleton=True)
    assert animation.action is None and animation.use_nla
    assert_near(motion(rig.pose.bones["Head"]), before, 1e-4)
    unbake(rig)
    assert animation.nla_tracks["Walk"].strips[0].action.name == "Walk"


def test_the_clips_of_another_rig_are_baked_only_if_they_are_asked_for():
    rig = character()
    twin = link("Twin", rig.data)
    track = rig.animation_data.nla_tracks["Run"]
    play(twin.animation_data_create(), track.strips[0].action, slot_in_use(track.strips[0]))
    rig.animation_data.nla_tracks.remove(track)
    key(cube("Prop"), "location", {1: (0, 0, 0)})
    assert bake_clips(rig, keep_skeleton=True).keys() == {"Walk", "Look"}
    assert bake_clips(rig, [bpy.data.actions["Run"]], keep_skeleton=True)["Run"].action.name == "Run Baked"
    assert twin.animation_data.action.name == "Run"


@has_slots
def test_a_target_in_another_slot_changes_clips_with_the_rig():
    rig, post = character(), empty("Post")
    leash(rig.pose.bones["Hips"], post, radius=0)
    for number, name in enumerate(CLIPS):
        action = post.animation_data_create().action = bpy.data.actions[name]
        post.animation_data.action_slot = action.slots.new("OBJECT", "Post")
        key(post, "location", {3: (number, 0, 2)})
    bake_clips(rig, keep_skeleton=True)
    assert post.animation_data.action.name == "Look"
    for number, name in enumerate(CLIPS):
        assert_near(played(rig, f"{name} Baked", [3], ["Hips"])[0, 0, :3, 3], (number, 0, 2), 1e-4)


@has_slots
def test_an_additive_action_with_two_slots_keeps_its_unbaked_channels(scene):
    other, owner = cube("Other"), leashed()
    animation = owner.animation_data
    animation.nla_tracks.new().strips.new("Below", 1, animation.action)
    key(other, "location", {100: (0, 0, 0), 101: (1, 0, 0)})
    action = animation.action = other.animation_data.action
    animation.action_slot = action.slots.new("OBJECT", "Second")
    owner["glow"] = 0.0
    for frame, value in {1: 1.0, 3: 10.0, 6: 20.0}.items():
        owner["glow"] = value
        owner.keyframe_insert('["glow"]', frame=frame)
    animation.action_blend_type = "ADD"
    assert tether.bake(owner, 1, 6).error < 1e-4
    assert_near([(scene.frame_set(frame), owner["glow"])[1] for frame in (1, 3, 6)], (1, 10, 20))


def test_the_error_covers_channels_that_were_not_baked():
    owner, lamp = cube("Owner"), link("Lamp", bpy.data.lights.new("Lamp", "POINT"))
    key(owner, "location", {1: (0, 0, 0), 6: (3, 0, 0)})
    leash(owner)
    drive(lamp.data, "energy", owner, "location.x")
    result = tether.bake(owner, 1, 6)
    assert (result.error, result.error_channel, result.error_frame) == (pytest.approx(2), 'energy of "Lamp"', 6)


def test_drivers_keep_the_values_that_they_read_in_each_clip(scene):
    rig, gauge = character(), empty("Gauge")
    foot = rig.pose.bones["Foot"]
    tether.add_driver(foot, tether.stack(foot).constraints[-1], "STRETCH", gauge, "empty_display_size")

    def readings(suffix=""):
        found = []
        for name in CLIPS:
            played(rig, name + suffix, [4])
            found.append(gauge.evaluated_get(bpy.context.evaluated_depsgraph_get()).empty_display_size)
        return found

    live = readings()
    assert len(set(live)) == 3
    for _ in range(2):
        assert max(result.error for result in bake_clips(rig).values()) < 1e-4
        assert_near(readings(" Baked"), live, 1e-4)
        assert_near(readings(), live, 1e-4)
    unbake(rig)
    assert_near(readings(), live, 1e-4)
    assert not [name for name in rig.keys() if name.startswith("tether_")]  # noqa: SIM118


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (lambda rig: ("Rig",), "rig must be an armature"),
        (lambda rig: (cube(),), "rig must be an armature"),
        (lambda rig: (rig, 3), "actions must be a list"),
        (lambda rig: (rig, ["Fly"]), "'Fly' is no clip of \"Rig\"; it has .*Walk"),
        (lambda rig: (rig, []), "no clip"),
        (lambda rig: (rig, None, "yes"), "keep_skeleton takes True or False"),
        (lambda rig: (armature({"other": upright(0, 0, 0)}, "Bare"),), 'no clip of "Bare"'),
    ],
)
def test_bad_arguments(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        bake_clips(*arguments(character()))
    assert len(bpy.data.actions) == 3


def test_the_operator_bakes_chosen_clips_or_all():
    rig = character()
    rig.select_set(True)
    with pytest.raises(RuntimeError, match="No clip is chosen"):
        bpy.ops.tether.bake(clips="CHOSEN")
    bpy.ops.tether.bake(clips="CHOSEN", actions=[{"name": "Run"}], keep_skeleton=True)
    assert [name for name in bpy.data.actions.keys() if "Baked" in name] == ["Run Baked"]  # noqa: SIM118
    bpy.ops.tether.bake(clips="ALL", keep_skeleton=True)
    assert (len(bpy.data.actions), len(rig.data.bones)) == (6, 7)


def test_the_note_on_shear_shows_only_where_there_is_some(scene):
    rig, (upper, *_), plain = character(), cut_out_arm(), leashed()

    def note(owner):
        scene.frame_set(6)
        return shear_note(TransformRef.of(owner), bpy.context.evaluated_depsgraph_get())

    assert (note(rig.pose.bones["Foot"]), note(upper), note(plain)) == (SHEARED, SHEARED, "")
    tether.stack(rig.pose.bones["Foot"]).constraints[-1].ik = 0
    tether.bake(upper, 1, 6)
    assert (note(rig.pose.bones["Foot"]), note(upper)) == ("", "")
