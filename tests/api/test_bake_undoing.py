"""Unbake brings the live rig back, and a later bake starts from it."""

import bpy
import pytest
import tether
from bake_support import (
    CLIPS,
    all_keys,
    assert_same_keys,
    character,
    cut_out_arm,
    frames_of,
    keys_of,
    leashed,
    motion,
    played,
    skewed_limb,
    skinned_arm,
)
from mathutils import Matrix
from scenes import armature, assert_near, codes, cube, drive, empty, key, leash, save_and_reload, upright
from tether.addon.api.bake.clips import bake_clips
from tether.addon.api.bake.unbake import unbake

pytestmark = pytest.mark.usefixtures("scene")


def bones_of(rig):
    names = ("use_connect", "inherit_scale", "bbone_handle_type_start", "bbone_handle_type_end")
    return {
        bone.name: [bone.parent and bone.parent.name, *(getattr(bone, name) for name in names)]
        for bone in rig.data.bones
    }


@pytest.mark.parametrize("keep_skeleton", [False, True])
def test_bake_unbake_and_bake_give_the_same_keys_through_a_reload(tmp_path, keep_skeleton):
    rig = character()
    rig.data.bones["Thigh"].bbone_segments = rig.data.bones["Shin"].bbone_segments = 3
    live = {name: played(rig, name, frames_of(name)) for name in CLIPS}
    bones, sources = bones_of(rig), {name: all_keys(bpy.data.actions[name]) for name in CLIPS}
    first = {name: all_keys(each.action) for name, each in bake_clips(rig, None, keep_skeleton).items()}
    save_and_reload(tmp_path / "baked.blend")
    rig = bpy.data.objects["Rig"]
    assert len(unbake(rig)) >= 4
    assert (bones_of(rig), rig.animation_data.action.name, len(rig.data.collections)) == (bones, "Look", 0)
    assert not [name for bone in rig.pose.bones for name in bone.keys()]  # noqa: SIM118
    assert codes(rig.pose.bones["Foot"]) == []
    for name in CLIPS:
        assert all_keys(bpy.data.actions[name]) == sources[name]
        assert_near(played(rig, name, frames_of(name)), live[name], 1e-4)
    for name, result in bake_clips(rig, None, keep_skeleton).items():
        assert result.action.name == f"{name} Baked"
        assert_same_keys(first[name], all_keys(result.action))
    assert len(bpy.data.actions) == 6


def test_objects_get_their_parents_constraints_drivers_and_blending_back():
    root, ball = empty("Root", scale=(1, 2, 1)), leashed()
    upper, lower, glove = cut_out_arm(root)
    upper.matrix_parent_inverse = Matrix.Translation((0, 0.1, 0))
    animation = ball.animation_data
    animation.nla_tracks.new().strips.new("Below", 1, source := animation.action)
    animation.action_blend_type = "ADD"
    ball.constraints.new("TRACK_TO").target = root
    ball.constraints.new("COPY_SCALE").mute = True
    drive(ball, "scale", root, "scale.y", 0)
    before, names = motion(ball, upper, lower, glove), bpy.data.objects.keys()
    first = all_keys(tether.bake([upper, ball], 1, 6).action)
    assert set(unbake([ball, lower])) == {ball, upper, lower}
    assert (bpy.data.objects.keys(), upper.parent, lower.parent, upper.animation_data) == (names, root, upper, None)
    assert (animation.action, animation.action_blend_type, len(animation.nla_tracks)) == (source, "ADD", 1)
    assert [ball.constraints[name].mute for name in ("Track To", "Copy Scale")] == [False, True]
    assert not (animation.drivers[0].mute or source.use_fake_user or codes(upper) or codes(lower))
    assert_near(motion(ball, upper, lower, glove), before, 1e-5)
    assert_same_keys(first, all_keys(tether.bake([upper, ball], 1, 6).action))


@pytest.mark.parametrize("frame", [1, 4])
def test_pieces_keep_their_rest_whatever_the_frame(scene, frame):
    upper = cube("Upper", parent=empty("Root"))
    upper.matrix_parent_inverse = Matrix.Translation((0.5, 0, 0))
    skewed_limb([upper])
    before = motion(upper)
    for _ in range(2):
        scene.frame_set(frame)
        tether.bake(upper, 1, 6)
        bpy.context.view_layer.update()
    unbake(upper)
    bpy.context.view_layer.update()
    assert_near(motion(upper), before)
    assert codes(upper) == []


def test_a_limb_of_objects_is_baked_and_unbaked_as_a_whole():
    thigh = cube("Thigh", location=(0, 0, 2))
    shin = cube("Shin", location=(0, 0.3, -1), parent=thigh)
    foot, goal = cube("Foot", location=(0, -0.3, -1), parent=shin), empty("Goal")
    key(goal, "location", {1: (0, 0, 0.5), 6: (1, 1, -1)})
    tether.add(foot, "REACH", target=goal, stretch=1)
    before = motion(thigh, shin, foot)
    for chosen in (foot, thigh):
        assert set(tether.bake(chosen, 1, 6).owners) == {thigh, shin, foot}
        assert_near(motion(thigh, shin, foot), before, 1e-4)
    unbake(shin)
    assert (foot.parent, shin.parent, codes(foot)) == (shin, thigh, [])
    assert_near(motion(thigh, shin, foot), before, 1e-4)


def test_renamed_bones_and_actions_are_unbaked():
    rig, _ = skinned_arm()
    key(rig.pose.bones["hand"], "scale", {1: (1, 1, 1), 6: (2, 2, 2)})
    before, source = motion(*rig.pose.bones), rig.animation_data.action
    tether.bake(rig, 1, 6)
    rig.name, source.name, rig.data.bones["lower"].name = "Hero", "Wave", "forearm"
    unbake(rig)
    assert (rig.pose.bones.keys(), rig.animation_data.action) == (["upper", "forearm", "hand"], source)
    assert_near(motion(*rig.pose.bones), before, 1e-4)


def test_a_later_bake_sees_a_changed_setting_and_applies_it_once():
    owner = cube("Ball", location=(5, 0, 0))
    limit = leash(owner, influence=0.5)
    tether.bake(owner, 1, 2)
    limit.geometry.radius = 3
    tether.bake(owner, 1, 4)
    assert_near(keys_of(owner, "location"), [(4, 0, 0)] * 4)
    assert bpy.data.actions.keys() == ["Ball Baked"]


def test_bones_that_are_baked_one_after_the_other_both_stay_baked():
    rig = armature({"one": upright(0, 0, 0), "other": upright(1, 0, 0)})
    bones = [leashed(bone) for bone in rig.pose.bones]
    before = motion(*bones)
    for bone in bones:
        tether.bake(bone, 1, 6)
    assert not any(tether.stack(bone).enabled for bone in bones)
    assert_near(motion(*bones), before, 1e-4)


def test_keys_that_were_added_to_a_bake_count_in_later_ones():
    rig = armature({"post": upright(0, 0, 0), "ball": upright(3, 0, 0)})
    post, ball = rig.pose.bones
    leash(ball, post)
    tether.bake(rig, 1, 6)
    key(post, "location", {1: (0, 0, 0), 6: (-2, 0, 0)})
    for _ in range(2):
        tether.bake(rig, 1, 6)
        assert_near(motion(ball)[[0, -1], 0, 0, 3], (1, -1))
    assert bpy.data.actions.keys() == ["Rig Baked", "Rig Baked Edited"]


def test_an_edited_bake_is_not_thrown_away():
    rig = character()
    bake_clips(rig, keep_skeleton=True)
    key(rig.pose.bones["Head"], "scale", {3: (2, 2, 2)})
    edited = all_keys(rig.animation_data.action)
    bake_clips(rig, keep_skeleton=True)
    assert all_keys(bpy.data.actions["Look Baked Edited"]) == edited != all_keys(bpy.data.actions["Look Baked"])


def test_a_stack_that_the_user_switched_off_stays_off():
    owner = leashed()
    tether.stack(owner).enabled = False
    before = motion(owner)
    for _ in range(2):
        tether.bake(owner, 1, 6)
        assert_near(motion(owner), before, 1e-4)
    unbake(owner)
    assert not tether.stack(owner).enabled


def test_what_is_not_baked_is_refused():
    with pytest.raises(ValueError, match="nothing to unbake"):
        unbake(leashed())


def test_the_operator_is_one_undo_step():
    character().select_set(True)
    assert not bpy.ops.tether.unbake.poll()
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo_push()
    bpy.ops.tether.bake("EXEC_DEFAULT", True, clips="ALL")
    bpy.ops.tether.unbake("EXEC_DEFAULT", True)
    states = []
    for _ in range(3):
        rig = bpy.data.objects["Rig"]
        states.append((rig.animation_data.action.name, len(rig.data.bones) > 7, len(bpy.data.actions)))
        bpy.ops.ed.undo()
    assert states == [("Look", False, 3), ("Look Baked", True, 6), ("Look", False, 3)]
