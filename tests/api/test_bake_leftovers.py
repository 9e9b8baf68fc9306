"""What a bake was not asked for plays as before: other actions of objects, limbs, and the user's drivers."""

import bpy
import pytest
import tether
from bake_support import all_keys, character, cut_out_arm, leashed, motion, played
from clip_files import add_strip, assign, gap, hero, scene_motion, stretch, to_rest
from scenes import armature, assert_near, cube, empty, key, save_and_reload

pytestmark = pytest.mark.usefixtures("scene")


def reach_arm():
    thigh = cube("Thigh", location=(0, 0, 2), parent=empty("Hips", (1, 0, 0)))
    shin = cube("Shin", location=(0, 0.3, -1), parent=thigh)
    foot, goal = cube("Foot", location=(0, -0.3, -1), parent=shin), empty("Goal")
    key(goal, "location", {1: (0, 0, 0.5), 6: (1, 1, -1)})
    tether.add(foot, "REACH", target=goal, stretch=1)
    return thigh, shin, foot


@pytest.mark.parametrize("build", [lambda: cut_out_arm()[:2], reach_arm])
@pytest.mark.parametrize("ends_live", [False, True])
def test_sheared_objects_are_live_while_none_of_their_limb_plays_a_bake(build, ends_live, tmp_path):
    limb = build()
    names, before, parents = [each.name for each in limb], motion(*limb), [each.parent for each in limb]
    assert tether.bake(limb, 1, 3).helpers
    bakes = [each.animation_data.action for each in limb]
    for each, action in zip(limb, bakes, strict=True):
        action.use_fake_user = True
        assign(each, None)
        bpy.context.view_layer.update()
    assert_near(motion(*limb), before, 1e-4)
    assert [each.parent for each in limb] == parents
    if not ends_live:
        for each, action in zip(limb, bakes, strict=True):
            assign(each, action)
        assert_near(motion(*limb)[:3], before[:3], 1e-4)
        assert not tether.stack(limb[-1]).enabled
    save_and_reload(tmp_path / "shot.blend")
    limb, count = [bpy.data.objects[name] for name in names], 6 if ends_live else 3
    assert_near(motion(*limb)[:count], before[:count], 1e-4)
    if not ends_live:
        assert tether.bake(limb, 1, 6).error < 1e-4
    tether.unbake(limb)
    assert_near(motion(*limb), before, 1e-4)
    if shielded := [each for each in bpy.data.actions if each.use_fake_user and "Baked" in each.name]:
        assert any(each.name.startswith("Shear") for each in bpy.data.objects)
        bpy.data.batch_remove(shielded)
        tether.unbake(limb)
    assert not [each for each in bpy.data.objects if each.name.startswith("Shear") or "tether_helper" in each]


def test_a_live_object_with_a_helper_is_baked_again():
    limb = cut_out_arm()[:2]
    before, helpers = motion(*limb), tether.bake(limb, 1, 3).helpers
    for each in limb:
        assign(each, None)
    bpy.context.view_layer.update()
    assert tether.bake(limb, 1, 6).helpers == helpers
    assert_near(motion(*limb), before, 1e-4)


def test_a_helper_in_native_ik_is_refused_only_if_a_clip_would_be_left_unbaked():
    bones = {
        "root": ((0, -1, 0), (0, 0, 0)),
        "top": ((0, 0, 0), (0, 1, 0), "root"),
        "low": ((0, 1, 0), (0.3, 2, 0), "top"),
    }
    rig = armature(bones)
    root, _, low = rig.pose.bones
    solver = low.constraints.new("IK")
    solver.target, solver.chain_count = empty("Goal", (1, 1, 0.5)), 2
    tether.add(low, "LIMIT_CONE")
    key(root, "scale", {1: (1, 1, 1), 3: (1, 2, 0.5)})
    source, before = rig.animation_data.action, motion(low)
    (other := source.copy()).name, other.use_fake_user = "Other", True
    with pytest.raises(ValueError, match=r'without "Other".*Bake all clips'):
        tether.bake(rig, 1, 3)
    assert (len(rig.data.bones), len(bpy.data.actions), solver.enabled) == (3, 2, True)
    assert all(each.error < 1e-4 and "until Unbake" in each.warning for each in tether.bake_clips(rig).values())
    (marked := rig.animation_data.action.pose_markers).new("Edited")
    with pytest.raises(ValueError, match="Cannot unbake"):
        tether.unbake(rig)
    assert_near(motion(rig.pose.bones["low"]), before, 1e-4)
    marked.remove(marked[0])
    tether.unbake(rig)
    assign(rig, source)
    assert_near(motion(rig.pose.bones["low"]), before, 1e-4)


@pytest.mark.parametrize("setting", ["radius", "center[0]"])
def test_a_driver_goes_on_reading_a_keyed_setting(setting):
    ball, reader = leashed(), empty("Reader")
    geometry = tether.stack(ball).constraints[0].geometry
    key(geometry, "radius", {1: 1, 6: 2})
    key(geometry, "center", {1: (0, 0, 0), 6: (1, 0, 0)})
    driver = reader.driver_add("location", 0).driver
    driver.type, target = "SUM", driver.variables.new().targets[0]
    target.id, target.data_path = ball, f"{geometry.path_from_id()}.{setting}"
    before = motion(ball, reader)
    result = tether.bake(ball, 1, 6)
    assert_near(motion(ball, reader), before, 1e-4)
    assert result.error < 1e-4 and "drivers read" in result.warning


def test_an_earlier_bake_of_the_scene_does_not_hold_up_keep_skeleton(scene):
    rig, scene.frame_end = character(), 7
    names = rig.data.bones.keys()
    tether.bake_clips(rig)
    assign(rig, None)
    tether.bake(rig, 1, 3)
    played(rig, "Run Baked", [1])
    tether.bake_clips(rig, keep_skeleton=True)
    assert rig.data.bones.keys() == names


def test_a_clip_that_keys_mostly_controls_is_still_a_clip_once_they_are_put_away():
    rig, _, (kick, nod, _) = hero()
    assign(rig, nod)
    for side in "LR":
        tether.match(rig.pose.bones[f"Foot.{side}"], "IK", range(1, 4))
    assign(rig, kick)
    assert tether.bake_clips(rig, keep_skeleton=True).keys() == tether.bake_clips(rig).keys() == {"Kick", "Nod", "Idle"}


def test_unbake_leaves_the_held_keys_of_an_edited_bake():
    rig, _, (kick, nod, _) = hero()
    action = tether.bake_clips(rig, [kick], keep_skeleton=True)["Kick"].action
    assign(rig, nod)
    tether.add(rig.pose.bones["Jaw"], "LIMIT_CONE")
    assert '"Kick Baked"' in tether.bake(rig, 1, 3).warning
    action.pose_markers.new("Step")
    before = all_keys(action)
    tether.unbake(rig)
    assert all_keys(action) == before


@pytest.mark.parametrize(("chosen", "layer"), [(None, 0), (None, 1), (["Idle"], 0), (["Idle"], 1)])
def test_a_clip_that_is_layered_over_a_baked_strip_plays_live(chosen, layer, tmp_path, scene):
    rig, body, clips = hero()
    scene.frame_end = 7
    stretch(rig)
    assign(rig, None)
    add_strip(rig, clips[2])

    def play(action):
        assign(body.parent, action and bpy.data.actions[action])
        to_rest(body)
        return scene_motion(body), body.parent.animation_data.nla_tracks[0].strips[0].action.name

    name = clips[layer].name
    (layered, _), (alone, _) = play(name), play(None)
    tether.bake_clips(rig, chosen)
    for is_reloaded in (False, True):
        shown, _ = play(name)
        assert gap(shown, layered) < 1e-4
        if is_reloaded:
            save_and_reload(tmp_path / "shot.blend")
            body = bpy.data.objects["Hero Body"]
            assert gap(play(name)[0], layered) < 1e-4
        shown, below = play(None)
        assert gap(shown, alone) < 1e-4 and below == "Idle Baked"
    play(name)
    tether.unbake(body.parent)
    assert play(None)[1] == "Idle" and "tether_stand_ins" not in body.parent


def test_a_correction_over_a_baked_strip_leaves_the_rig_baked(scene):
    rig, _, clips = hero()
    scene.frame_end = 7
    assign(rig, None)
    add_strip(rig, clips[2])
    tether.bake_clips(rig)
    key(rig.pose.bones["Head"], "rotation_quaternion", {1: (0.8, 0.6, 0, 0)})
    scene.frame_set(2)
    assert not tether.stack(rig.pose.bones["Head"]).enabled


@pytest.mark.parametrize("tool", [tether.unbake, tether.bake_clips])
def test_a_live_rig_that_has_just_been_given_a_bake_keeps_its_constraints(tool):
    rig = character()
    live = played(rig, "Walk", range(1, 7))
    action = tether.bake_clips(rig)["Walk"].action
    played(rig, "Look", [1])
    assign(rig, action)
    tool(rig)
    assert_near(played(rig, rig.animation_data.action.name, range(1, 7)), live, 1e-4)
