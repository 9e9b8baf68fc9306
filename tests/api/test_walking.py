"""Plant Feet's Follow and Lock, measured on the skin against the same clip on a flat floor."""

import runpy
from pathlib import Path

import bpy
import numpy as np
import pytest
import tether
from ground_support import clearance
from scenes import assert_near, at_frame, codes, empty, key, rendered, save_and_reload, shown_vertices
from walk_support import BIPED, HILL, LAP, LEVEL, QUADRUPED, STRIDE, Take, assert_walks, carry, stairs, strip, walker

pytestmark = pytest.mark.usefixtures("scene")
FRAMES, FEW = range(1, 118), range(1, 41)


def flat_take(rig, body, frames, legs=BIPED):
    """The clip repeats, so one lap is read."""
    lap = Take.of(rig, body, range(LAP), legs)
    return Take(*(each[np.array(frames) % LAP] for each in lap))


def planted(outline, frames=FEW, share=1.0, legs=BIPED, **options):
    (rig, body), ground = walker(legs, **options), strip(outline)
    flat = flat_take(rig, body, frames, legs)
    carry(rig, share)
    tether.plant_feet(rig, ground, follow=True, lock=True)
    return rig, body, ground, flat


def kinds(owner):
    return [each.kind for each in tether.stack(owner).constraints]


@pytest.mark.parametrize(("outline", "has_ik"), [(HILL, False), (stairs(), False), (stairs(start=0.9), True)])
def test_a_biped_keeps_every_bound_up_and_down(outline, has_ik):
    rig, body, ground, flat = planted(outline, FRAMES, has_ik=has_ik)
    assert kinds(rig.pose.bones["Control.L" if has_ik else "Foot.L"]) == ["FOOTFALL", *["REACH"] * (not has_ik)]
    take = Take.of(rig, body, FRAMES)
    assert_walks(take, flat, ground)
    assert take.hips.max() > 1.45
    assert (kinds(rig), codes(rig)) == (["WALK"], [])


def test_a_knee_does_not_reverse_where_its_foot_climbs_past_the_pole():
    rig, _ = walker()
    tether.rig_character(rig, control="OFFSET")
    tether.plant_feet(rig, strip(LEVEL), lock=True)
    bones = [rig.pose.bones[f"{name}.L"] for name in ("Thigh", "Shin", "Foot")]
    rig.location.z = -0.75  # Without Follow, the leading foot is then lifted to the height of its hip.
    hip, knee, ankle = at_frame(LAP, *bones)[:, :3, 3]
    assert ankle[2] > hip[2] - 0.1
    assert np.cross(knee - hip, ankle - knee)[0] > 0


def test_stairs_neither_snap_a_knee_straight_nor_fold_it_shut():
    rig, body, _, flat = planted(stairs())
    knees, own = np.degrees(Take.of(rig, body, range(20, 100)).knees), np.degrees(flat.knees)
    assert knees.max() < 125, knees.max()
    jerks = [np.abs(np.diff(each, 2, axis=0)).max() for each in (knees, own)]
    assert jerks[0] < 1.5 * jerks[1], jerks


def test_parts_that_hang_from_a_leg_make_no_foot_of_its_knee_or_pole():
    rig, _ = walker()
    for side in BIPED:
        part = empty(f"Part.{side}", parent=rig)
        part.parent_type, part.parent_bone = "BONE", f"Thigh.{side}"
        part.location.y = -1.5
    tether.rig_character(rig)
    footfalls = tether.plant_feet(rig, strip(LEVEL), follow=True, lock=True)
    assert len(footfalls) == 2
    assert [kinds(rig.pose.bones[f"Foot.{side}"])[0] for side in BIPED] == ["FOOTFALL"] * 2


def test_the_goal_that_rig_character_leaves_selected_stands_for_the_character():
    (rig, _), ground = walker(), strip(LEVEL)
    rig.select_set(True)
    bpy.context.view_layer.objects.active = rig
    bpy.ops.tether.rig_character()
    assert len(bpy.context.selected_pose_bones) == 1
    bpy.ops.tether.plant_feet(ground=ground.name, follow=True, lock=True)
    assert [kinds(rig.pose.bones[f"Foot.{side}"])[0] for side in BIPED] == ["FOOTFALL"] * 2


def test_a_body_whose_origin_is_on_the_floor_is_no_foot():
    rig, _ = walker()
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    child = rig.data.edit_bones["Hips"]
    for name in ("Body", "Facing", "Root"):
        child.parent = child = rig.data.edit_bones.new(name)
        child.tail, child.use_deform = (0, 0.1, 0), False
    bpy.ops.object.mode_set(mode="OBJECT")
    tether.rig_character(rig)
    tether.plant_feet(rig, strip(LEVEL), follow=True, lock=True)
    assert [kinds(rig.pose.bones[f"Foot.{side}"])[0] for side in BIPED] == ["FOOTFALL"] * 2


@pytest.mark.parametrize("share", [0.7, 1.3])
def test_a_foot_holds_at_another_speed_than_the_clips(share):
    rig, body, ground, flat = planted(LEVEL, share=share)
    assert_walks(Take.of(rig, body, FEW), flat, ground)
    rig.tether.constraints[0].lock = False
    assert Take.of(rig, body, range(1, 20)).slide(Take(*(each[:19] for each in flat))) > 0.2


@pytest.mark.parametrize("share", [0, 1])
def test_little_changes_on_the_clips_own_floor_at_its_own_speed_or_on_the_spot(share):
    rig, body, _, flat = planted(LEVEL, range(LAP), share)
    way = np.arange(LAP)[:, None, None, None] * (0, -share * STRIDE / LAP, 0)
    assert_near(Take.of(rig, body, range(LAP)).soles, flat.soles + way, 0.01 if share else 1e-4)


def test_a_root_bone_may_take_the_clip_uphill():
    frames = range(10, 50)
    rig, body, ground, flat = planted([(-20, -4), (30, 6)], frames, share=0)
    bpy.ops.object.mode_set(mode="EDIT")
    root = rig.data.edit_bones["Hips"].parent = rig.data.edit_bones.new("Root")
    root.tail = 0, 1, 0
    bpy.ops.object.mode_set(mode="OBJECT")
    way = np.array((0, -1, 0.2)) * STRIDE / LAP
    key(rig.pose.bones["Root"], "location", {frame: way * frame for frame in range(-30, 90, 3)})
    assert_walks(Take.of(rig, body, frames), flat, ground)


def test_a_standing_foot_does_not_slew_on_a_curve():
    rig, body, _, flat = planted(LEVEL)
    rig.parent, rig.location.x = empty("Middle"), -1.5
    key(rig.parent, "rotation_euler", {frame: (0, 0, frame * STRIDE / LAP / 1.5) for frame in range(-90, 130, 10)})
    take = Take.of(rig, body, FEW)
    is_flat = flat.soles[..., ::2, 2].max(axis=2) < 0.001
    assert_near(np.diff(take.soles, axis=0)[is_flat[1:] & is_flat[:-1]], 0, 0.001)


def test_a_quadruped_pitches_with_the_slope():
    frames = range(20, 60)
    rig, body, ground, flat = planted([(-20, -20 * 0.364), (30, 30 * 0.364)], frames, legs=QUADRUPED)
    take = Take.of(rig, body, frames, QUADRUPED)
    assert_walks(take, flat, ground)
    _, ahead, rise = (take.joints[:, 2, 0] - take.joints[:, 0, 0]).T
    assert_near(np.degrees(np.arctan2(rise, -ahead)), 20, 3)


def test_a_quadruped_stands_on_a_steep_slope_with_all_its_feet():
    (rig, body), ground = walker(QUADRUPED), strip([(-20, -12), (30, 18)])
    rig.animation_data.action = None
    for bone in rig.pose.bones:
        bone.matrix_basis.identity()
    tether.plant_feet(rig, ground, follow=True)
    assert_near(Take.of(rig, body, [1], QUADRUPED).gaps(ground), 0, 0.005)


@pytest.mark.parametrize("outline", [HILL, stairs((0.14,) * 8)])
def test_the_root_may_be_on_a_shrinkwrap(outline):
    frames = range(10, 60)
    rig, body, ground, flat = planted(outline, frames)
    wrap = rig.parent.constraints.new("SHRINKWRAP")
    wrap.target, wrap.shrinkwrap_type, wrap.project_axis, wrap.use_project_opposite = ground, "PROJECT", "POS_Z", True
    assert_walks(Take.of(rig, body, frames), flat, ground)


def test_it_climbs_solid_stairs_on_a_floor_under_a_ceiling_in_any_frame_order(tmp_path):
    rig, body = walker()
    carry(rig)
    tether.plant_feet(rig, strip(LEVEL, stairs((0.17,) * 8)[1:], [(-20, 4), (30, 4)]), follow=True, lock=True)
    jumped = Take.of(rig, body, frames := [110, 3, 57, 56])
    assert_near(jumped.soles[0, ..., 2].min(), 8 * 0.17, 0.005)
    save_and_reload(tmp_path / "walk.blend")
    rig, body = bpy.data.objects["Rig"], bpy.data.objects["Body"]
    assert_near(Take.of(rig, body, sorted(frames)).soles, jumped.soles[np.argsort(frames)], 1e-5)
    assert_near(rendered([57], rig.pose.bones["Foot.L"])[57][0, :3, 3], jumped.joints[2, 0, 2], 1e-5)


def test_one_keyed_influence_fades_it_all():
    rig, body, _, flat = planted([(-20, 0.5), (30, 0.5)], range(1, 4))
    key(rig.tether.constraints[0], "influence", {1: 1, 2: 0.5, 3: 0})
    assert_near((Take.of(rig, body, range(1, 4)).soles - flat.soles)[..., 2].mean(axis=(1, 2)), (0.5, 0.25, 0), 0.003)


def test_a_foot_holds_on_a_ground_that_moves():
    rig, body, ground, flat = planted(LEVEL)
    key(ground, "location", {-60: (-0.5, -1, -0.5), 100: (0.5, 1, 0.5)})
    places = np.array([at_frame(frame, ground)[0, :3, 3] for frame in FEW])[:, None, None]
    take = Take(*(each - places for each in Take.of(rig, body, FEW)))
    assert_walks(take, flat, strip(LEVEL))


def test_a_character_on_a_deck_that_rocks_stays_on_it():
    rig, body, deck, flat = planted(LEVEL)
    rig.parent.parent = deck
    key(deck, "rotation_euler", {-40: (-0.1, 0.2, 0), 20: (0.25, -0.1, 0.2), 80: (0, 0.1, 0)})
    to_deck = np.linalg.inv([at_frame(frame, deck)[0] for frame in FEW])[:, None, :3, :3].swapaxes(2, 3)
    take = Take(*(each @ to_deck for each in Take.of(rig, body, FEW)))
    gaps, lifts = take.soles[..., 2].min(axis=2), flat.soles[..., 2].min(axis=2)
    assert_near(gaps[lifts < 0.001], 0, 0.005)
    assert take.slide(flat) < 0.01


def test_a_skin_beside_its_armature_is_taken_along():
    rig, body = walker()
    rig.parent = body.parent = empty("Holder", (0.2, 2, 0), rotation_euler=(0, 0, 1))
    rig.location = body.location = 0.5, 0, 0
    before = Take.of(rig, body, [3]).soles
    tether.plant_feet(rig, strip([(-20, 1), (30, 1)]), follow=True)
    assert_near(Take.of(rig, body, [3]).soles - before - (0, 0, 1), 0, 1e-3)


def test_ground_that_ends_is_named_and_the_level_stays():
    frames = range(10, 60)
    rig, body, _, flat = planted([(-20, 0.4), (1.5, 0.4)], frames)
    assert_walks(Take.of(rig, body, frames), flat, strip([(-20, 0.4), (30, 0.4)]))
    assert codes(rig) == ["NO_GROUND"]


@pytest.mark.parametrize("share", [0, 1])
def test_a_clip_with_no_steps_is_named_and_follows_steadily(share):
    rig, body, ground, _ = planted([(-20, -2), (30, 3)], share=share)
    at_frame(1, rig)
    rig.animation_data.action = None
    take = Take.of(rig, body, range(1, 15))
    assert_near(np.diff(take.soles, 2, axis=0), 0, 1e-3)
    assert_near(take.gaps(ground), 0, 0.005)
    assert codes(rig) == ["NO_STEPS"]


def test_the_hips_drop_a_third_of_the_leg_for_a_foot_over_a_pit():
    rig, body = walker()
    rig.animation_data.action = None
    for bone in rig.pose.bones:
        bone.matrix_basis.identity()
    standing = Take.of(rig, body, [1])
    ledge = strip([(-5, 0), (0, 0), (0, -3), (5, -3)])
    ledge.rotation_euler.z = np.pi / 2
    tether.plant_feet(rig, ledge, follow=True)
    take = Take.of(rig, body, [1])
    assert_near(standing.hips - take.hips, 0.86 / 3, 0.005)
    assert_near(take.soles[0, 1, :, 2].min(), 0, 0.001)


def test_a_character_that_is_mirrored_in_mid_step_keeps_its_feet_straight():
    rig, body, _, _ = planted(LEVEL)
    key(rig, "scale", {5: (1, 1, 1), 6: (1, -1, 1)})
    assert_near(np.ptp(Take.of(rig, body, range(1, 12)).soles[..., 0], axis=2), 0.1, 1e-3)


def test_lock_alone_leaves_the_hips():
    rig, body, ground, flat = planted(LEVEL, share=0.7)
    tether.plant_feet(rig, ground, lock=True)
    take = Take.of(rig, body, FEW)
    assert_near(take.hips, flat.hips)
    assert take.slide(flat) < 0.01


def test_the_button_finds_the_feet_and_a_second_press_replaces_the_first():
    (rig, body), ground = walker(), strip(HILL)
    foot = rig.pose.bones["Foot.R"]
    for each in (rig, body, ground):
        each.select_set(True)
    for options, own, above in (
        ({}, "KEEP_ABOVE", []),
        ({"follow": True, "lock": True}, "FOOTFALL", ["WALK"]),
        ({"follow": True}, "FOOTFALL", ["WALK"]),
        ({}, "KEEP_ABOVE", []),
    ):
        assert bpy.ops.tether.plant_feet(**options) == {"FINISHED"}
        assert (kinds(foot), kinds(rig)) == ([own, "REACH"], above)


def test_the_travel_empty_stands_for_its_character():
    (rig, _), ground = walker(), strip(LEVEL)
    bpy.context.scene.frame_end = LAP
    rig.select_set(True)
    assert bpy.ops.tether.travel() == {"FINISHED"}
    for each in bpy.context.scene.objects:
        each.select_set(each in (rig.parent, ground))
    assert bpy.ops.tether.plant_feet(follow=True) == {"FINISHED"}
    assert kinds(rig) == ["WALK"]


def test_what_cannot_walk_is_refused_and_nothing_changes():
    (rig, body), ground = walker(), strip(LEVEL)
    body.parent = ground
    with pytest.raises(ValueError, match='"Body" would stay behind'):
        tether.plant_feet(rig, ground, follow=True)
    body.parent = ground.parent = rig
    with pytest.raises(ValueError, match="cannot be its ground"):
        tether.plant_feet(rig, ground, follow=True)
    bpy.ops.object.armature_add()
    with pytest.raises(ValueError, match="Found no legs"):
        tether.plant_feet(bpy.context.object, ground, follow=True)
    assert kinds(rig) == []


def test_a_bake_keeps_the_walk_through_gltf(tmp_path):
    rig, body, _, _ = planted(stairs())
    bpy.context.scene.frame_end = FEW[-1]
    before = Take.of(rig, body, FEW[::3]).joints
    assert tether.bake([rig], FEW[0], FEW[-1]).error < 1e-3
    path = str(tmp_path / "walk.glb")
    bpy.ops.export_scene.gltf(filepath=path, export_animation_mode="SCENE", export_anim_scene_split_object=False)
    bpy.data.batch_remove([*bpy.data.objects, *bpy.data.actions])
    bpy.ops.import_scene.gltf(filepath=path)
    rig = next(each for each in bpy.data.objects if each.pose)
    bones = [rig.pose.bones[f"{name}.{side}"] for side in BIPED for name in ("Thigh", "Shin", "Foot")]
    assert_near([at_frame(frame, *bones)[:, :3, 3] for frame in FEW[::3]], before.reshape(-1, 6, 3), 1e-3)


def test_the_examples_robot_walks_with_a_tail_that_follows_through():
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "terrain_walk.py"))["build"]()
    rig, robot, ground = (bpy.data.objects[name] for name in ("Robot Rig", "Robot", "Ground"))
    gaps, swings = [], []
    for frame in range(50, 75, 4):
        hips, tip = at_frame(frame, rig.pose.bones["Hips"], rig.pose.bones["Tail.3"])
        gaps.append(clearance(ground, shown_vertices(robot)))
        swings.append((np.linalg.inv(hips) @ tip)[:3, 3])
    assert_near([min(gaps), np.median(gaps)], 0, 0.01)
    assert hips[2, 3] > 1.25
    assert np.ptp(swings, axis=0).max() > 0.03
    assert codes(rig) == codes(rig.pose.bones["Tail.3"]) == []
