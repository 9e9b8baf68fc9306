"""A bake changes its own copies and no other action, and what it writes plays as the source did without Tether."""

import bpy
import clip_files as files
import pytest
import tether
from clip_files import (
    LAST,
    TURN,
    add_strip,
    assign,
    clip_motion,
    contents,
    gap,
    hero,
    reach_of,
    scene_motion,
    stretch,
    turned,
)
from scenes import cube, drive, key, leash, position, save_and_reload
from tether.addon.api import shown
from tether.addon.api.bake.owners import played_frames
from tether.addon.data.animation import all_curves

pytestmark = pytest.mark.usefixtures("scene")
NEAR = 1e-4


@pytest.fixture(autouse=True)
def short_scene(scene):
    scene.frame_end = LAST


def stretched_hero(**options):
    """The kick is on IK, and pulls the left leg long."""
    rig, body, clips = hero(**options)
    stretch(rig)
    return rig, body, clips


def joints(motion):
    return motion[:, 36:]


def test_no_other_action_is_changed_or_taken_for_a_clip():
    rig, _, _ = stretched_hero()
    files.add_pose_asset(rig), files.add_action_constraint(rig)
    other, _ = files.biped("Other")
    other.data.bones["Jaw"].name = "Beak"
    files.new_clip(other, "Peck", {(bone, TURN): {1: turned(0), 3: turned(1)} for bone in ("Head", "Hips", "Beak")})
    before = {action: contents(action) for action in bpy.data.actions}
    assert tether.bake(rig, 1, 7).helpers
    assert tether.bake_clips(rig).keys() == {"Kick", "Nod", "Idle"}
    assert {action: contents(action) for action in before} == before


@pytest.mark.parametrize("mode", ["REPEAT", "MIRROR", "REPEAT_OFFSET"])
@pytest.mark.parametrize("bake", [lambda rig: tether.bake(rig, 1, 7), lambda rig: tether.bake_clips(rig)["Kick"]])
def test_a_bake_keeps_cycles_and_markers(mode, bake):
    rig, body, (kick, *_) = stretched_hero()
    for bone in ("Hips", reach_of(rig).subtarget):
        for frame, step in {1: 0, 7: 0.1}.items():
            bpy.context.scene.frame_set(frame)
            rig.pose.bones[bone].location.x += step
            rig.pose.bones[bone].keyframe_insert("location")
    files.make_cyclic(kick, mode)
    kick.pose_markers.new("Contact").frame = 4
    laps = range(-11, 20)
    before, result = scene_motion(body, laps), bake(rig)
    assert gap(scene_motion(body, laps), before) < NEAR and result.error < NEAR
    assert [(each.name, each.frame) for each in result.action.pose_markers] == [("Contact", 4)]


def test_a_cycle_that_a_bake_cannot_follow_shows_in_the_error():
    rig, _, (kick, *_) = hero()
    key(rig.pose.bones["Head"], TURN, {1: turned(0), 2: turned(0.6), 5: turned(0)})
    files.make_cyclic(kick)
    result = tether.bake_clips(rig)["Kick"]
    assert result.error > 0.01 and result.error_frame > 7


def rename_bones(rig):
    rig.data.bones["Shin.L"].name, rig.data.bones["Head"].name = "Calf.L", 'The "Head"'


def rename_constraint(rig):
    rig.pose.bones["Head"].constraints[0].name = "Follow"


@pytest.mark.parametrize("rename", [rename_bones, rename_constraint])
@pytest.mark.parametrize("keep_skeleton", [False, True])
def test_renames_reach_the_source_and_the_other_bakes(rename, keep_skeleton):
    rig, body, _ = stretched_hero()
    copying = rig.pose.bones["Head"].constraints.new("COPY_ROTATION")
    copying.target, copying.subtarget = rig, "Thigh.L"
    key(copying, "influence", {1: 0.1, 7: 0.3})
    files.to_rest(body)
    live = scene_motion(body)
    results = tether.bake_clips(rig, keep_skeleton=keep_skeleton)
    baked_nod, baked = clip_motion(body, results["Nod"].action), scene_motion(body)
    rename(rig)
    assert gap(clip_motion(body, results["Nod"].action), baked_nod) < NEAR
    tether.bake(rig, 1, 7, keep_skeleton=keep_skeleton)
    assert gap(scene_motion(body), baked) < NEAR and len(bpy.data.actions) == 6
    tether.unbake(rig)
    assert gap(scene_motion(body), live) < NEAR and gap(clip_motion(body, results["Nod"].action), baked_nod) < NEAR


def test_a_source_that_a_rename_could_not_reach_is_refused():
    rig, body, (kick, *_) = hero()
    assign(files.biped("Twin")[0], kick)
    action = tether.bake(rig, 1, 7).action
    rig.data.bones["Shin.L"].name = "Calf.L"
    before = scene_motion(body)
    for tool in (lambda: tether.bake(rig, 1, 7), lambda: tether.unbake(rig)):
        with pytest.raises(ValueError, match=r'"Kick" keys a bone "Shin.L"'):
            tool()
        assert rig.animation_data.action == action and gap(scene_motion(body), before) == 0


def test_a_rig_never_takes_the_bakes_of_another_that_had_its_name():
    first, _, (kick, *_) = hero()
    bakes = {each.action: contents(each.action) for each in tether.bake_clips(first).values()}
    first.name = "Veteran"
    second, _ = files.biped("Hero")
    assign(second, kick)
    tether.add(second.pose.bones["Head"], "LIMIT_CONE", swing_max=(0.1, 0.1))
    assert tether.bake_clips(second).keys() == {"Kick", "Nod", "Idle"}
    assert {action: contents(action) for action in bakes} == bakes and len(bpy.data.actions) == 9


def delete_curve(action):
    curves = action.fcurves if bpy.app.version < (4, 4) else action.layers[0].strips[0].channelbags[0].fcurves
    curves.remove(curves[0])


EDITS = {
    "interpolation": lambda action: setattr(all_curves(action)[0].keyframe_points[0], "interpolation", "CONSTANT"),
    "handle": lambda action: setattr(all_curves(action)[0].keyframe_points[0].handle_right, "y", 9),
    "mute": lambda action: setattr(all_curves(action)[0], "mute", True),
    "modifier": lambda action: all_curves(action)[0].modifiers.new("NOISE"),
    "path": lambda action: setattr(all_curves(action)[0], "data_path", f'pose.bones["Jaw"].{TURN}'),
    "deletion": delete_curve,
    "marker": lambda action: action.pose_markers.new("Step"),
    "asset": lambda action: action.asset_mark(),
    "name": lambda action: setattr(action, "name", "kick_final"),
    "property": lambda action: action.__setitem__("loops", True),
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_bake_that_was_edited_in_any_way_stays(edit):
    rig, _ = files.biped()
    assign(rig, files.add_clips(rig)[0])
    tether.add(rig.pose.bones["Thigh.L"], "LIMIT_CONE", swing_max=(0.4, 0.4))
    for bake in (lambda: tether.bake(rig, 1, 7), lambda: tether.bake_clips(rig, "Kick")["Kick"]):
        EDITS[edit](action := bake().action)
        edited = contents(action)
        assert bake().action != action and contents(action) == edited and action.use_fake_user


@pytest.mark.parametrize("bone", ["Hips", "Head"])
def test_a_bake_that_took_over_edits_stays_too(bone):
    rig, _, _ = hero()
    tether.bake_clips(rig)
    key(rig.pose.bones[bone], "scale", {3: (2, 2, 2)})
    edited = rig.animation_data.action
    for _ in range(2):
        result = tether.bake(rig, 1, 7)
        assert "play without" not in result.warning and len(bpy.data.actions) == 7
    bpy.data.actions.remove(edited)
    carrying = contents(result.action)
    assert "Edited" in tether.bake_clips(rig)["Kick"].warning and contents(result.action) == carrying


@pytest.mark.parametrize("angle", [0.2, 0.8])
def test_a_channel_that_a_clip_does_not_key_keeps_its_pose_though_another_clip_has_that_pose_too(angle):
    rig, body, _ = hero()
    rig.pose.bones["Head"].rotation_quaternion = turned(angle)
    before = scene_motion(body)
    for _ in range(2):
        results = tether.bake_clips(rig)
        assert results["Kick"].error < NEAR and gap(scene_motion(body), before) < NEAR
        assert 'that they have now: "Head".' in results["Kick"].warning
    tether.unbake(rig)
    assert gap(scene_motion(body), before) < NEAR


def test_the_pose_of_the_playing_clip_gets_into_no_other_but_the_rest_of_its_vector_does():
    rig, body, (_, nod, _) = hero()
    hips = rig.pose.bones["Hips"]
    hips.location = (0.3, 0, 0)
    hips.keyframe_insert("location", index=1)
    bpy.context.scene.frame_set(4)
    for _ in range(2):  # The second time, the nod plays, and only the first bake knows that the leg was the kick's.
        assign(rig, tether.bake_clips(rig)["Nod"].action)
        baked = scene_motion(body)
        assert hips.location.x == pytest.approx(0.3) and rig.pose.bones["Thigh.L"].rotation_quaternion.w == 1
    tether.unbake(rig)
    assert rig.animation_data.action == nod and gap(scene_motion(body), baked) < NEAR


def limited_and_natively_constrained():
    rig, body, clips = stretched_hero()
    head = rig.pose.bones["Head"]
    copying = head.constraints.new("COPY_ROTATION")
    copying.target, copying.subtarget, copying.influence, copying.name = rig, "Thigh.L", 0.3, "Copying"
    drive(head, "scale", rig, 'pose.bones["Shin.L"].scale[0]', 0)
    return rig, body, clips


def test_a_clip_that_was_not_baked_keeps_its_constraints_and_the_saved_bake_needs_no_tether(tmp_path):
    rig, body, (kick, nod, _) = limited_and_natively_constrained()
    live = [clip_motion(body, each) for each in (kick, nod)]
    baked = tether.bake(rig, 1, LAST).action
    assert gap(clip_motion(body, nod, after=baked), live[1]) < NEAR
    assign(rig, nod)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "baked.blend"))
    assert rig.pose.bones["Head"].constraints["Copying"].enabled
    tether.unregister()
    try:
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "baked.blend"))
        assert gap(clip_motion(bpy.data.objects["Hero Body"], bpy.data.actions["Kick Baked"]), live[0]) < NEAR
    finally:
        tether.register()
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "baked.blend"))
    files.to_rest(body := bpy.data.objects["Hero Body"])
    assert gap(scene_motion(body), live[1]) < NEAR


def test_what_is_switched_off_or_posed_in_a_clip_that_was_not_baked_stays_so():
    rig, body, (_, nod, _) = limited_and_natively_constrained()
    baked = tether.bake(rig, 1, LAST).action
    assign(rig, nod)
    scene_motion(body, [1])
    rig.pose.bones["Head"].constraints["Copying"].enabled = False
    assert gap(clip_motion(body, nod), clip_motion(body, nod, after=baked)) < NEAR
    rig.pose.bones["Foot.L"].rotation_quaternion = turned(0.5)
    before = scene_motion(body)
    tether.unbake(rig)
    assert gap(scene_motion(body), before) < NEAR and not rig.pose.bones["Head"].constraints["Copying"].enabled


def test_an_earlier_bake_keeps_the_constraints_that_only_a_later_one_took_in():
    rig, body, (kick, nod, _) = hero()
    live = clip_motion(body, nod)
    assign(rig, nod)
    earlier = tether.bake(rig.pose.bones["Foot.L"], 1, LAST).action
    assign(rig, kick)
    for _ in range(2):
        later = tether.bake(rig, 1, LAST).action
        assert gap(clip_motion(body, earlier, after=later), live) < NEAR


def test_the_playing_clip_is_baked_unasked_if_its_controls_are_put_away():
    rig, body, (_, nod, _) = stretched_hero()
    before = scene_motion(body)
    result = tether.bake_clips(rig, [nod], keep_skeleton=True)["Nod"]
    assert gap(joints(scene_motion(body)), joints(before)) < NEAR and '"Hero Baked"' in result.warning


def test_a_setting_with_no_resting_value_is_not_passed_from_one_take_to_the_next(tmp_path):
    rig, body, (_, nod, _) = hero()
    stack = tether.stack(rig.pose.bones["Head"])
    key(stack, "influence", {1: 1, 7: 0})
    scene_motion(body, [1])
    assign(rig, nod)
    scene_motion(body, [1])
    stack.property_unset("resting")
    save_and_reload(tmp_path / "old.blend")
    live = clip_motion(body := bpy.data.objects["Hero Body"], bpy.data.actions["Nod"])
    assert gap(clip_motion(body, tether.bake_clips(body.parent)["Nod"].action), live) < NEAR


def test_a_problem_during_a_bake_is_named_with_its_first_frame():
    rig, _, _ = hero()
    key(leash(rig.pose.bones["Jaw"], source="TARGET", name="Lost"), "enabled", {1: False, 3: True})
    tether.set_resting_value(tether.stack(rig.pose.bones["Jaw"]).constraints[0], "enabled", False)
    for warning, place in ((tether.bake(rig, 1, 7).warning, ""), (tether.bake_clips(rig)["Nod"].warning, ' of "Kick"')):
        assert warning.count("MISSING_TARGET") == 1 and '"Lost"' in warning and f"frame 3{place}:" in warning


@pytest.mark.parametrize("keep_skeleton", [False, True])
def test_rigs_share_their_bones_again_after_unbake(keep_skeleton):
    rig, _, _ = stretched_hero()
    bpy.context.scene.collection.objects.link(twin := rig.copy())
    data = rig.data
    for tool in (lambda each: tether.bake(each, 1, 7, keep_skeleton=keep_skeleton), tether.unbake):
        for each in (rig, twin):
            tool(each)
            assert each.data == data if tool is tether.unbake else each.data != data
    assert list(bpy.data.armatures) == [data]


@pytest.mark.parametrize("renamed", [0, 1])
@pytest.mark.parametrize("bone", ["Shin.L", "Hips"])
def test_a_rename_reaches_both_rigs_while_a_bake_has_parted_their_bones(renamed, bone):
    rig, body, (kick, _, idle) = stretched_hero()
    twin, twin_body = files.biped("Twin")
    twin.data = rig.data
    assign(twin, idle), add_strip(rig, idle, mute=True)
    before, live = scene_motion(twin_body), [clip_motion(body, each) for each in (kick, idle)]
    tether.bake_clips(rig, keep_skeleton=True)
    (rig, twin)[renamed].data.bones[bone].name = "Renamed"
    bpy.context.view_layer.update()
    assert gap(scene_motion(twin_body), before) < NEAR and "Renamed" in twin.pose.bones and "Renamed" in rig.pose.bones
    tether.unbake(rig)
    assert rig.data == twin.data
    assert all(gap(clip_motion(body, each), motion) < NEAR for each, motion in zip((kick, idle), live, strict=True))


def test_a_bake_that_was_only_saved_is_replaced(tmp_path):
    rig, _, (kick, *_) = stretched_hero()
    files.make_cyclic(kick)
    tether.bake_clips(rig)
    save_and_reload(tmp_path / "baked.blend")
    assert not tether.bake_clips(bpy.data.objects["Hero"])["Kick"].warning and len(bpy.data.actions) == 6


def test_a_later_bake_holds_its_helpers_still_in_earlier_ones_and_says_so():
    rig, body, (_, nod, idle) = hero()
    earlier = tether.bake_clips(rig, [nod])["Nod"]
    before = clip_motion(body, earlier.action)
    key(tether.stack(rig.pose.bones["Foot.L"]), "influence", {1: 1})
    reach_of(rig).ik = 1
    rig.pose.bones[reach_of(rig).subtarget].location.z = -0.3
    later = tether.bake_clips(rig, [idle])["Idle"]
    assert later.helpers and 'were added to "Nod Baked"' in later.warning
    tether.unregister()
    try:
        assert gap(clip_motion(body, earlier.action, after=later.action), before) < NEAR
    finally:
        tether.register()


def test_a_setting_that_another_clip_keys_does_not_leak_into_a_bake():
    rig, body, (kick, _, idle) = hero()
    before = clip_motion(body, kick)
    assign(rig, idle)
    key(reach_of(rig), "ik", {1: 1, 6: 1})
    bpy.context.scene.frame_set(3)
    assert gap(clip_motion(body, tether.bake_clips(rig)["Kick"].action), before) < NEAR


@pytest.mark.parametrize("blend_type", ["REPLACE", "COMBINE", "ADD"])
def test_layered_strips_play_as_before_and_each_clip_is_baked_alone(blend_type):
    rig, body, (kick, nod, _) = hero()
    assign(rig, None)
    add_strip(rig, kick, repeat=2), add_strip(rig, nod, 3, blend_type=blend_type)
    alone, before = clip_motion(body, nod), scene_motion(body)
    for _ in range(2):
        results = tether.bake_clips(rig)
        assert gap(scene_motion(body), before) < NEAR and max(each.error for each in results.values()) < NEAR
        assert gap(clip_motion(body, results["Nod"].action, after=results["Kick"].action), alone) < NEAR
        is_baked_on_top = "Hero Baked" in results["Nod"].warning
        assert is_baked_on_top == (blend_type != "COMBINE") and len(bpy.data.actions) == 6 + is_baked_on_top
    tether.unbake(rig)
    assert gap(scene_motion(body), before) < NEAR and not (rig.animation_data and rig.animation_data.action)


def test_a_rig_that_plays_no_clip_goes_on_showing_its_constraints():
    rig, body, _ = hero()
    assign(rig, None)
    key(post := cube(), "location", {1: (0, 0, 0), 9: (1, 0, 0)})
    leash(rig.pose.bones["Hips"], post, 0.5)
    files.to_rest(body)
    before = scene_motion(body)
    for _ in range(2):
        tether.bake_clips(rig)
        assert gap(scene_motion(body), before) < NEAR and rig.animation_data.action.name == "Hero Baked"
    tether.unbake(rig)
    assert gap(scene_motion(body), before) < NEAR and not (rig.animation_data and rig.animation_data.action)


def test_a_clip_is_not_given_the_error_of_the_strip_before_it():
    rig, _, (kick, _, idle) = stretched_hero()
    assign(rig, None)
    add_strip(rig, kick), add_strip(rig, idle, 8, extrapolation="NOTHING")
    results = tether.bake_clips(rig, keep_skeleton=True)
    assert results["Kick"].error > 0.005 and results["Idle"].error < NEAR


def test_keys_stay_for_a_constraint_that_is_still_live():
    rig, body, _ = stretched_hero()
    before = scene_motion(body)
    result = tether.bake(rig.pose.bones["Head"], 1, 7)
    assert gap(scene_motion(body), before) < NEAR and "still live" in result.warning
    result = tether.bake(rig, 1, 7)
    assert not [curve for curve in all_curves(result.action) if curve.data_path.startswith("tether")]


def test_a_stack_that_strips_switch_on_stays_off_without_a_key():
    key(tether.stack(ball := cube(location=(3, 0, 0))), "enabled", {1: True})
    leash(ball, influence=0.5)
    add_strip(ball, ball.animation_data.action)
    ball.animation_data.action = None
    for _ in range(2):
        result = tether.bake(ball, 1, 2)
        assert result.error < NEAR and not tether.stack(ball).enabled
        assert not [curve for curve in all_curves(result.action) if curve.data_path.startswith("tether")]
    tether.unbake(ball)
    assert tether.stack(ball).enabled and not ball.animation_data.drivers


def test_keep_skeleton_leaves_the_keys_and_uneven_scale_of_a_clip_that_tether_does_not_change():
    rig, body, (_, _, idle) = stretched_hero()
    assign(rig, idle)
    key(rig.pose.bones["Foot.L"], "scale", {1: (1, 1, 1)})
    key(rig.pose.bones["Thigh.L"], "scale", {1: (1, 1, 1), 6: (1.4, 1, 0.7)})
    before, result = clip_motion(body, idle), tether.bake_clips(rig, keep_skeleton=True)["Idle"]
    assert gap(clip_motion(body, result.action), before) < NEAR and result.error < NEAR
    own = [curve for curve in contents(idle)[0] if "Hips" in curve[0] or "Thigh" in curve[0]]
    assert len(own) == 6 and all(curve in contents(result.action)[0] for curve in own)


def bones_of(rig):
    return {
        bone.name: (
            bone.parent and bone.parent.name,
            [round(value, 5) + 0 for row in bone.bone.matrix_local for value in row],
            (bone.bone.use_deform, bone.bone.use_local_location, bone.bone.color.custom.normal[:]),
            (bone.custom_shape and bone.custom_shape.name, bone.rotation_mode, bone.lock_scale[:]),
            (bone.bone.collections.keys(), list(bone.bone.keys())),
        )
        for bone in rig.pose.bones
    }


def test_keep_skeleton_puts_goals_and_poles_away_until_unbake(tmp_path):
    rig, body = files.biped()
    skeleton = rig.data.bones.keys()
    assign(rig, files.add_clips(rig)[0])
    files.rig_legs(rig)
    stretch(rig)
    rig.data.collections.new("Controls").assign(rig.data.bones[reach_of(rig).subtarget])
    rig.pose.bones[reach_of(rig).pole_subtarget].rotation_mode = "ZXY"
    bones, before = bones_of(rig), scene_motion(body)
    for _ in range(2):
        tether.bake(rig, 1, 7, keep_skeleton=True)
        assert rig.data.bones.keys() == skeleton and gap(joints(scene_motion(body)), joints(before)) < NEAR
    save_and_reload(tmp_path / "baked.blend")
    tether.unbake(rig := bpy.data.objects["Hero"])
    assert bones_of(rig) == bones and gap(scene_motion(bpy.data.objects["Hero Body"]), before) < NEAR


def test_keep_skeleton_puts_away_the_bones_of_an_offset_and_of_a_limb_without_an_end():
    rig, body = files.biped()
    assign(rig, files.add_clips(rig)[0])
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones.remove(rig.data.edit_bones["Foot.R"])
    bpy.ops.object.mode_set(mode="OBJECT")
    body.vertex_groups.remove(body.vertex_groups["Foot.R"])
    skeleton = rig.data.bones.keys()
    stump = tether.rig_pieces([rig.pose.bones["Thigh.R"], rig.pose.bones["Shin.R"]], control="IK", ik=1)
    key(stump.controls[0], "location", {1: (0, 0, 0), 7: (0, 0, 0.2)})
    leg = tether.rig_pieces([rig.pose.bones[f"{part}.L"] for part in ("Thigh", "Shin", "Foot")], control="OFFSET")
    key(leg.controls[0], "location", {1: (0, 0, 0), 7: (0, 0, 0.2)})
    before, count = scene_motion(body), len(rig.data.bones)
    assert tether.bake(rig, 1, 7, keep_skeleton=True).error < NEAR and rig.data.bones.keys() == skeleton
    assert gap(scene_motion(body), before) < NEAR
    tether.unbake(rig)
    assert gap(scene_motion(body), before) < NEAR and len(rig.data.bones) == count


def test_a_control_that_something_else_uses_stays():
    rig, _, _ = hero()
    goal, pole = reach_of(rig).subtarget, reach_of(rig).pole_subtarget
    cube(parent=rig, parent_type="BONE", parent_bone=goal)
    rig.pose.bones[pole]["note"] = "mine"
    tether.bake(rig, 1, 7, keep_skeleton=True)
    assert len(rig.data.bones) == 12 and {goal, pole} < set(rig.data.bones.keys())


def test_the_dialog_offers_the_frames_of_what_plays():
    rig, _, _ = hero()
    key(rig.pose.bones["Head"], TURN, {595.5: turned(1)})
    ball = cube()
    assert (played_frames([rig]), played_frames([ball])) == (range(1, 597), range(1, LAST + 1))
    leash(ball, rig)
    assert played_frames([ball]) == range(1, 597)
    bpy.context.scene.frame_end = 595
    assert played_frames([rig]) == range(1, 596)


@pytest.mark.parametrize("keep_skeleton", [False, True])
def test_an_override_that_stretches_and_drives_a_shape_key_plays_without_tether(tmp_path, keep_skeleton):
    rig, body, _ = stretched_hero()
    body.shape_key_add()
    body.shape_key_add(name="Strain").slider_max = 9
    tether.add_driver(rig.pose.bones["Foot.L"], reach_of(rig), "STRETCH", body.data.shape_keys.key_blocks[1], "value")
    objects = files.as_library(tmp_path / "library.blend")

    def played():
        body = next(each for each in bpy.context.scene.objects if each.type == "MESH")
        motion = scene_motion(body, [1, 4])
        return body.parent, joints(motion), body.data.shape_keys.evaluated_get(bpy.context.view_layer.depsgraph)

    def assert_as_before():
        rig, motion, keys = played()
        assert gap(motion, before) < NEAR and keys.key_blocks[1].value == pytest.approx(strain, abs=NEAR)
        return rig

    rig, before, keys = played()
    strain = keys.key_blocks[1].value
    assert strain > 0.1
    tether.bake(rig, 1, 7, keep_skeleton=keep_skeleton)
    objects["Hero"].name = "Renamed"
    bpy.ops.wm.save_as_mainfile(filepath=(path := str(tmp_path / "shot.blend")))
    tether.unregister()
    try:
        bpy.ops.wm.open_mainfile(filepath=path)
        assert_as_before()
    finally:
        tether.register()
    bpy.ops.wm.open_mainfile(filepath=path)
    tether.unbake(assert_as_before())
    save_and_reload(path)
    rig = assert_as_before()
    assert tether.stack(rig.pose.bones["Foot.L"]).enabled and rig.data.library
    assert not [name for name, _ in bpy.context.scene.items() if name.startswith("tether")]


def test_an_object_is_live_in_another_action_and_keeps_its_pose_through_a_save(tmp_path):
    ball = cube()
    key(ball, "location", {1: (5, 0, 0)})
    other = ball.animation_data.action
    assign(ball, None)
    key(ball, "location", {1: (0, 5, 0)})
    leash(ball)
    tether.add(ball, "LIMIT_CONE", swing_max=(0.1, 0.1))
    ball.rotation_euler.x = 1
    tether.bake(ball, 1, 3)
    assert ball.rotation_euler.x == pytest.approx(0.1, abs=NEAR)
    assign(ball, other)
    assert position(ball) == pytest.approx((1, 0, 0), abs=NEAR) and ball.rotation_euler.x == 1
    ball.rotation_euler.x, ball.location.z = 0.05, 2
    position(ball)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "ball.blend"))
    assert position(ball)[2] > 0.3 and ball.rotation_euler.x == pytest.approx(0.05)


def test_the_error_is_the_same_when_the_samples_do_not_fit_in_memory(monkeypatch):
    rig, _, _ = stretched_hero()
    error = tether.bake(rig, 1, 7, keep_skeleton=True).error
    monkeypatch.setattr(shown, "_IN_MEMORY", 1000)
    assert tether.bake(rig, 1, 7, keep_skeleton=True).error == pytest.approx(error, abs=NEAR) and error > 0.001


def test_a_spring_whose_history_cannot_be_trusted_is_named(scene):
    ball = cube(parent=(cart := cube("Cart")))
    target = drive(cart, "location", cart, "", 0).variables[0].targets[0]
    target.id_type, target.id, target.data_path = "SCENE", scene, "frame_current"
    tether.add(ball, "SPRING", spring_mode="MOVE")
    assert "UNTRUSTED_HISTORY" in tether.bake(ball, 1, 4).warning
