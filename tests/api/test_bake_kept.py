"""Every bake that stays in a file plays as it did, and so does a live clip that is layered with one."""

import bpy
import pytest
import tether
from bake_support import cut_out_arm, leashed, motion
from clip_files import add_strip, assign, clip_motion, contents, gap, hero, scene_motion, stretch, to_rest, turned
from scenes import assert_near, cube, empty, key, leash, save_and_reload
from tether.addon.data.animation import all_curves

pytestmark = pytest.mark.usefixtures("scene")
NEAR = 1e-4


def stretched_hero():
    bpy.context.scene.frame_end = 14
    rig, body, clips = hero()
    stretch(rig)
    leash(rig.pose.bones["Hips"], radius=0.3, influence=0.5)  # This would show if it acted twice.
    return rig, body, clips


def edit(action, bone="Foot.L"):
    curve = next(each for each in all_curves(action) if each.data_path == f'pose.bones["{bone}"].scale')
    for point in curve.keyframe_points:
        point.co.y += 0.3
    return action


def shown(body):
    to_rest(body)
    return scene_motion(body)


def test_unbake_takes_untouched_bakes_that_need_helpers_and_the_others_play_on(tmp_path, capfd):
    rig, body, clips = stretched_hero()
    bones, live = rig.data.bones.keys(), [clip_motion(body, each) for each in clips]
    idle = tether.bake_clips(rig)["Idle"].action
    before = clip_motion(body, idle)
    rig.select_set(True)
    bpy.ops.tether.unbake()
    assert '"Kick Baked" went' in capfd.readouterr().out and not bpy.ops.tether.unbake.poll()
    assert rig.data.bones.keys() == bones and "Kick Baked" not in bpy.data.actions
    save_and_reload(tmp_path / "shot.blend")
    body, actions = bpy.data.objects["Hero Body"], bpy.data.actions
    assert gap(clip_motion(body, actions["Idle Baked"]), before) < NEAR
    for name, motion_of_clip in zip(("Kick", "Nod", "Idle"), live, strict=True):
        assert gap(clip_motion(body, actions[name], after=actions["Idle Baked"]), motion_of_clip) < NEAR


@pytest.mark.parametrize("keep_skeleton", [False, True])
def test_an_edited_bake_keeps_what_it_needs_until_it_is_deleted(keep_skeleton, tmp_path):
    rig, body, (kick, *_) = stretched_hero()
    bones, live = {bone.name: bone.use_connect for bone in rig.data.bones}, clip_motion(body, kick)
    edited = edit(tether.bake_clips(rig, keep_skeleton=keep_skeleton)["Kick"].action)
    before, keys = clip_motion(body, edited), contents(edited)
    for tool in (tether.unbake, tether.bake_clips, tether.unbake, tether.unbake):
        tool(rig)
        assert gap(clip_motion(body, edited), before) < NEAR and contents(edited) == keys
        assert gap(clip_motion(body, kick, after=edited), live) < NEAR
    bpy.data.batch_remove([each for each in bpy.data.actions if "Baked" in each.name])
    tether.unbake(rig)
    assert {bone.name: bone.use_connect for bone in rig.data.bones} == bones and not rig.animation_data.nla_tracks
    assert not any("tether_live" in bone for bone in rig.pose.bones) and gap(shown(body), live) < NEAR


def test_keep_skeleton_refuses_to_spoil_an_edited_bake():
    rig, body, _ = stretched_hero()
    edited = edit(tether.bake_clips(rig)["Kick"].action)
    before = clip_motion(body, edited)
    with pytest.raises(ValueError, match='your own work in "Kick Baked"'):
        tether.bake_clips(rig, keep_skeleton=True)
    assert gap(clip_motion(body, edited), before) < NEAR


def test_a_bake_after_unbake_takes_in_only_what_it_is_given():
    rig, body, (_, nod, _) = stretched_hero()
    idle = tether.bake_clips(rig)["Idle"].action
    before = clip_motion(body, idle)
    tether.unbake(rig)
    assign(rig, nod)
    live = shown(body)
    assert [each.name for each in tether.bake(rig.pose.bones["Head"], 1, 14).owners] == ["Head"]
    assert gap(shown(body), live) < NEAR and gap(clip_motion(body, idle), before) < NEAR


def test_an_edited_bake_of_a_limb_of_objects_plays_after_unbake():
    limb = cut_out_arm()[:2]
    live = motion(*limb)
    tether.bake(limb, 1, 6)
    key(limb[1], "location", {3: (0, 0, 1)})
    bakes, before = [each.animation_data.action for each in limb], motion(*limb)
    tether.unbake(limb)
    assert_near(motion(*limb), live, NEAR)
    for each, action in zip(limb, bakes, strict=True):
        assign(each, action)
        bpy.context.view_layer.update()
    assert_near(motion(*limb), before, NEAR)


def layered(kind):
    """Return a rig that plays a bake that cannot give way to its source, in a strip."""
    rig, body, clips = stretched_hero()
    kick, nod, idle = clips
    live = {each: clip_motion(body, each) for each in clips}
    if kind == "scene":
        assign(rig, None)
        add_strip(rig, kick), add_strip(rig, nod)
        bake = tether.bake(rig, 1, 14).action
        rig.animation_data.nla_tracks[0].mute = True
    else:
        bake = edit(tether.bake_clips(rig)["Kick"].action)
        if kind == "kept":
            tether.unbake(rig)
    assign(rig, None)
    add_strip(rig, bake)
    return rig, body, live, idle, nod


@pytest.mark.parametrize("kind", ["edited", "scene", "kept"])
def test_a_clip_takes_its_limbs_over_from_a_bake_while_it_plays(kind, tmp_path):
    rig, body, live, idle, nod = layered(kind)
    baked, tracks = shown(body), len(rig.animation_data.nla_tracks)
    legs, head = slice(12, 36), slice(4, 12)
    assign(rig, nod)
    assert gap(shown(body)[:, legs], baked[:, legs]) < NEAR and gap(shown(body)[:, head], live[nod][:, head]) < NEAR
    assign(rig, None)
    strip = add_strip(rig, idle, 3, extrapolation="NOTHING")
    for start in (3, 5):
        strip.frame_start_ui = start
        save_and_reload(tmp_path / "shot.blend") if start == 5 and kind == "kept" else None
        now, during = shown(body := bpy.data.objects["Hero Body"]), list(range(start - 1, start + 5))
        others = [row for row in range(14) if row not in during]
        alone = next(reversed(live.values()))
        assert gap(now[during][:, legs], alone[:6, legs]) < NEAR and gap(now[others], baked[others]) < NEAR
    animation = body.parent.animation_data
    animation.nla_tracks.remove(
        next(each for each in animation.nla_tracks if each.strips[0].action.name == "Idle" and not each.mute)
    )
    assert gap(shown(body), baked) < NEAR and len(animation.nla_tracks) == tracks
    assert not [each for each in bpy.data.actions if "Layers" in each.name]


@pytest.mark.parametrize("tool", [lambda rig: tether.bake(rig, 1, 14), tether.bake_clips, tether.unbake])
def test_the_tools_work_during_a_takeover(tool):
    rig, body, live, idle, _ = layered("edited")
    add_strip(rig, idle, 3, extrapolation="NOTHING")
    before = shown(body)
    tool(rig)
    assert tool is tether.unbake or gap(shown(body), before) < NEAR
    assert tool is tether.bake_clips or not [each for each in bpy.data.actions if "Layers" in each.name]
    assert gap(clip_motion(body, idle), live[idle]) < NEAR


def test_an_object_is_live_only_where_a_source_covers_its_edited_bake():
    ball = leashed()
    tether.stack(ball).constraints[0].influence = 0.5
    source, live = ball.animation_data.action, motion(ball)
    bake = tether.bake(ball, 1, 6).action
    key(ball, "location", {1: (5, 0, 0)})
    baked = motion(ball)
    assign(ball, None)
    add_strip(ball, bake), add_strip(ball, source, 7, extrapolation="NOTHING")
    assert_near(motion(ball, frames=range(1, 13)), [*baked, *live], NEAR)


def test_a_layer_that_keys_a_goal_moves_its_limb_over_a_baked_strip():
    rig, body, (kick, *_) = stretched_hero()
    assign(rig, None)
    add_strip(rig, kick)

    def with_new_layer():
        key(
            rig.pose.bones[tether.stack(rig.pose.bones["Foot.L"]).constraints[0].subtarget],
            "location",
            {1: (0, 0, 0.2)},
        )
        found = shown(body)
        bpy.data.actions.remove(rig.animation_data.action)
        return found

    live = with_new_layer()
    tether.bake_clips(rig)
    assert gap(with_new_layer(), live) < NEAR


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_new_action_on_one_part_has_its_limb_of_objects_live(is_edited, tmp_path):
    thigh = cube("Thigh", location=(0, 0, 2))
    shin = cube("Shin", location=(0, 0.3, -1), parent=thigh)
    foot, goal = cube("Foot", location=(0, -0.3, -1), parent=shin), empty("Goal")
    key(goal, "location", {1: (0, 0, 0.5), 6: (1, 1, -1)})
    tether.add(foot, "REACH", target=goal, stretch=1)
    thigh.rotation_mode = "QUATERNION"
    key(thigh, "rotation_quaternion", {1: turned(0, 2), 6: turned(1, 2)})
    limb, new = [thigh, shin, foot], thigh.animation_data.action
    new.use_fake_user, live = True, motion(*limb)
    thigh.animation_data_clear()
    thigh.rotation_quaternion = turned(0)
    tether.bake(limb, 1, 6)
    if is_edited:
        key(shin, "scale", {3: (2, 2, 2)})
    baked = motion(*limb)
    thigh.animation_data.action.use_fake_user = True
    assign(thigh, new)
    assert_near(motion(*limb), live, NEAR)
    save_and_reload(tmp_path / "shot.blend")
    limb = [bpy.data.objects[name] for name in ("Thigh", "Shin", "Foot")]
    assert_near(motion(*limb), live, NEAR)
    assign(limb[0], bpy.data.actions["Thigh Baked"])
    assert_near(motion(*limb), baked, NEAR)


def test_each_bake_of_an_object_brings_its_own_action_of_the_helper():
    piece = cut_out_arm()[0]
    bakes = {}
    for name in ("Low", "High"):
        assign(piece, None)
        key(piece, "scale", {1: (1, 1, 1), 6: (1, len(name), 1)})
        key(bpy.data.objects["Point 1"], "location", {6: (1, 0, len(name))})
        piece.animation_data.action.name = name
        action = tether.bake(piece, 1, 6).action
        action.use_fake_user, bakes[action] = True, motion(piece)
    for action, before in bakes.items():
        assign(piece, action)
        assert_near(motion(piece), before, NEAR)


def test_a_clip_is_matched_and_undone_over_an_edited_bake():
    rig, body, _, idle, _ = layered("edited")
    baked = shown(body)
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo_push()
    assign(rig, idle)
    before = shown(body)
    assert tether.match(rig.pose.bones["Foot.L"], "IK", range(1, 7)) < NEAR and gap(shown(body), before) < NEAR
    bpy.ops.ed.undo_push()
    for step, expected in ((bpy.ops.ed.undo, baked), (bpy.ops.ed.redo, before)):
        step()
        assert gap(shown(bpy.data.objects["Hero Body"]), expected) < NEAR


def test_an_edited_bake_holds_a_later_helper_still_without_tether_until_that_goes():
    rig, body, (kick, _, idle) = stretched_hero()
    assign(rig, idle)
    edited = edit(tether.bake_clips(rig, [idle])["Idle"].action)
    before, count = clip_motion(body, edited), len(all_curves(edited))
    tether.unbake(rig)
    later = tether.bake_clips(rig, [kick])["Kick"]
    assert later.helpers and '"Idle Baked"' in later.warning
    assign(rig, later.action)
    bpy.context.scene.frame_set(4)
    tether.unregister()
    try:
        assert gap(clip_motion(body, edited, after=later.action), before) < NEAR
    finally:
        tether.register()
    tether.unbake(rig)
    assert len(all_curves(edited)) == count
    assert 'added to "Idle Baked Edited"' in tether.bake_clips(rig)["Idle"].warning


def test_a_constraint_that_is_newer_than_a_kept_bake_acts_on_it_through_keep_skeleton():
    rig, body, (_, _, idle) = stretched_hero()
    edited = edit(tether.bake_clips(rig, [idle])["Idle"].action)
    tether.unbake(rig)
    plain = clip_motion(body, edited)
    leash(rig.pose.bones["Jaw"], empty("Post"), 0.1)
    limited = clip_motion(body, edited)
    tether.bake_clips(rig, keep_skeleton=True)
    assert gap(clip_motion(body, edited), limited) < NEAR < gap(limited, plain)


@pytest.mark.parametrize("keep_skeleton", [False, True])
@pytest.mark.parametrize("is_in_strip", [False, True])
def test_no_bake_takes_the_place_of_an_edited_one(is_in_strip, keep_skeleton):
    rig, body, (_, nod, idle) = stretched_hero()
    assign(rig, idle)
    final = edit(tether.bake_clips(rig, [idle])["Idle"].action)
    tether.unbake(rig)
    assign(rig, None if is_in_strip else final)
    user = add_strip(rig, final) if is_in_strip else rig.animation_data
    before = shown(body)
    tools = [lambda: tether.bake_clips(rig, [nod], keep_skeleton), lambda: tether.bake_clips(rig, None, keep_skeleton)]
    for tool in (
        tools + [lambda: tether.unbake(rig), lambda: tether.bake(rig, 1, 14), lambda: tether.unbake(rig)] * is_in_strip
    ):
        tool()
        assert user.action == final and gap(shown(body), before) < NEAR


def test_a_clip_is_not_given_the_error_of_the_scenes_bake():
    rig, body, (kick, nod, _) = stretched_hero()
    assign(rig, None)
    add_strip(rig, kick, repeat=2), add_strip(rig, nod, 3)
    before = shown(body)
    result = tether.bake_clips(rig, keep_skeleton=True)["Nod"]
    assert result.error < NEAR and f"Its error is {gap(shown(body), before):.3g}," in result.warning
    assert "until Unbake" in result.warning


def test_keep_skeleton_refuses_to_take_the_goals_from_a_clip_over_an_edited_bake():
    rig, body, (kick, nod, idle) = stretched_hero()
    assign(rig, idle)
    edited = edit(tether.bake_clips(rig, [idle])["Idle"].action)
    assign(rig, None)
    add_strip(rig, edited), add_strip(rig, kick), add_strip(rig, nod)
    before = shown(body)
    with pytest.raises(ValueError, match="would lose their goals"):
        tether.bake_clips(rig, keep_skeleton=True)
    assert gap(shown(body), before) < NEAR
