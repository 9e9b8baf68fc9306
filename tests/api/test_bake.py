"""A bake keeps the shown motion, however the owner is built."""

import bpy
import numpy as np
import pytest
import tether
from bake_support import (
    FRAMES,
    bake_and_compare,
    curves_of,
    cut_out_arm,
    keys_of,
    leashed,
    motion,
    skewed_limb,
    skinned_arm,
    vertex_motion,
)
from fresh_process import run_in_fresh_blender
from mathutils import Matrix
from scenes import armature, assert_near, cube, drive, empty, key, leash, link, shown, skin, upright

pytestmark = pytest.mark.usefixtures("scene")
MODES = ("XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX", "QUATERNION", "AXIS_ANGLE")
DELTAS = {
    "delta_rotation_euler": (0.3, -0.6, 1),
    "delta_rotation_quaternion": (2, 1, 0, 1),
    "delta_scale": (2, -1, 0.5),
}


def moving_parent():
    parent = cube("Parent", rotation_euler=(0.3, 0.2, 0.1), scale=(2, 1, -0.5))
    key(parent, "location", {1: (0, 0, 0), 6: (1, -1, 2)})
    return parent


def test_objects_in_every_rotation_mode_with_deltas_and_a_parent_inverse():
    parent, owners = moving_parent(), []
    for mode in MODES:
        owners.append(owner := leashed(cube(mode, parent=parent, rotation_mode=mode, **DELTAS)))
        owner.matrix_parent_inverse = Matrix.Translation((1, 2, 3)) @ Matrix.Rotation(1, 4, "X")
        key(owner, "delta_location", {1: (0, 0, 0), 6: (0, 0, 1)})
    assert not bake_and_compare(owners).helpers
    assert tuple(owner.rotation_mode for owner in owners) == MODES


def test_sheared_objects_in_every_rotation_mode_with_deltas():
    pieces = [cube(mode, rotation_mode=mode, delta_location=(0, 1, 0), **DELTAS) for mode in MODES]
    skewed_limb(pieces)
    assert len(bake_and_compare(pieces).helpers) == len(MODES)


def test_bones_in_every_rotation_mode_with_odd_names():
    rig = armature({f'a"\\].{mode} ñ': ((index, 0, 0), (index, 1, 1)) for index, mode in enumerate(MODES)})
    for bone, mode in zip(rig.pose.bones, MODES, strict=True):
        bone.rotation_mode = mode
        leashed(bone)
    assert not bake_and_compare(list(rig.pose.bones)).helpers


@pytest.mark.parametrize("is_sheared", [False, True])
def test_bones_with_every_way_of_inheriting(is_sheared):
    ways = [{"inherit_scale": way} for way in ("FULL", "FIX_SHEAR", "ALIGNED", "AVERAGE", "NONE", "NONE_LEGACY")]
    ways += [{"use_inherit_rotation": False}, {"use_local_location": False}]
    rig = armature({"top": upright(0, 0, 0)} | {str(i): ((i, 0, 0), (i + 1, 1, 0), "top") for i in range(len(ways))})
    top, *bones = (rig.pose.bones[name] for name in ("top", *map(str, range(len(ways)))))
    for bone, way in zip(bones, ways, strict=True):
        for name, value in way.items():
            setattr(bone.bone, name, value)
    if is_sheared:
        skewed_limb(bones)
    else:
        bones = [leashed(bone) for bone in bones]
    key(top, "scale", {1: (1, 1, 1), 6: (2, 0.7, 1.2)})
    key(top, "rotation_quaternion", {1: (1, 0, 0, 0), 6: (1, 0.3, 0.2, 0)})
    assert len(bake_and_compare(bones).helpers) == len(bones) * is_sheared


@pytest.mark.parametrize(("space", "helpers"), [("LOCAL", 0), ("WORLD", 1)])
def test_a_connected_bendy_bone(space, helpers):
    rig = armature({"top": upright(0, 0, 0), "low": ((0, 1, 0), (0.5, 2, 0), "top", True)})
    top, low = rig.pose.bones
    top.bone.bbone_segments = low.bone.bbone_segments = 4
    top.scale = (2, 1, 0.5)
    sleeve = cube(half=0.5, location=(0, 1, 0))
    skin(sleeve, rig, {"top": (0, 1, 4, 5), "low": (2, 3, 6, 7)})
    key(low, "rotation_quaternion", {1: (1, 0, 0, 0), 6: (1, 0.8, 0, 0.6)})
    tether.add(low, "LIMIT_CONE", swing_max=(0.4, 0.4))
    tether.stack(low).space = space
    before = vertex_motion(sleeve)
    assert len(bake_and_compare([low]).helpers) == helpers
    assert low.bone.use_connect == (not helpers)
    assert_near(vertex_motion(sleeve), before, 1e-4)


@pytest.mark.parametrize("is_sheared", [False, True])
def test_objects_that_hang_from_bones_vertices_and_paths(is_sheared):
    rig = armature({"plain": ((0, 0, 0), (0, 1, 1)), "relative": ((1, 0, 0), (1, 1, 1))})
    rig.data.bones["relative"].use_relative_parent = True
    for bone in rig.pose.bones:
        key(bone, "rotation_quaternion", {1: (1, 0, 0, 0), 6: (1, 1, 0, 0)})
    path = link("Path", bpy.data.curves.new("Path", "CURVE"))
    path.data.splines.new("POLY").points.add(1)
    path.data.splines[0].points[1].co = (1, 2, 0, 1)
    path.data.use_path = True
    key(path.data, "eval_time", {1: 0, 6: 100})
    owners = [cube(parent=rig, parent_type="BONE", parent_bone=name) for name in ("plain", "relative")]
    owners += [cube(parent=moving_parent(), parent_type="VERTEX_3", parent_vertices=(0, 3, 5)), cube(parent=path)]
    for owner in owners:
        owner.matrix_parent_inverse = Matrix.Translation((0, 1, 0))
        skewed_limb([owner]) if is_sheared else leashed(owner)
    assert len(bake_and_compare(owners).helpers) == len(owners) * is_sheared


def test_a_parent_that_is_scaled_to_nothing_makes_no_helper():
    parent = empty()
    key(parent, "scale", {1: (0, 0, 0), 3: (1, 0, 1), 6: (1, 1, 1)})
    assert not bake_and_compare([leashed(cube(parent=parent))]).helpers


def test_native_constraints_act_once():
    owner, target = leashed(), moving_parent()
    offset = owner.constraints.new("COPY_LOCATION")
    offset.target, offset.use_offset = target, True
    key(offset, "enabled", {1: True, 4: False, 5: True})
    owner.constraints.new("TRACK_TO").target = target
    bake_and_compare([owner])
    assert [constraint.mute for constraint in owner.constraints] == [True] * 3


def test_the_rest_of_an_ik_chain_is_baked_with_its_tip():
    rig = armature({"top": upright(0, 0, 0), "low": ((0, 1, 0), (0.3, 2, 0), "top", True), "other": upright(5, 0, 0)})
    top, low, other = (rig.pose.bones[name] for name in ("top", "low", "other"))
    low.constraints.new("IK").target = moving_parent()
    tether.add(low, "LIMIT_CONE")
    assert bake_and_compare([low], top, other).owners == [low, top]


@pytest.mark.parametrize("chosen", [[0], [1], [0, 1]])
def test_a_parent_its_child_or_both(chosen):
    parent = leashed()
    family = [parent, leashed(cube("Child", parent=parent))]
    follower = leashed(cube("Follower"))
    leash(follower, family[1], 0.3)
    assert bake_and_compare([family[index] for index in chosen], *family, follower).owners == [
        family[index] for index in chosen
    ]
    assert tether.stack(follower).enabled


@pytest.mark.parametrize(("chosen", "baked"), [([0], [0, 1]), ([1], [1]), ([0, 1], [0, 1])])
def test_a_sheared_piece_takes_the_pieces_below_it_along(chosen, baked):
    arm = cut_out_arm()
    assert bake_and_compare([arm[index] for index in chosen], *arm).owners == [arm[index] for index in baked]


def test_a_piece_without_shear_leaves_the_piece_below_it_live():
    upper = cube("Upper")
    lower = cube("Lower", parent=upper)
    skewed_limb([upper, lower], skew=0)
    result = bake_and_compare([upper], lower)
    assert (result.owners, result.helpers) == ([upper], [])


def test_a_skewed_limb_under_a_mirrored_root_plays_without_tether(tmp_path):
    root = empty("Root", scale=(-1, 1.5, 1), rotation_euler=(0, 0.4, 0.2))
    arm, (rig, sleeve) = cut_out_arm(root), skinned_arm(root)
    before = vertex_motion(*arm, sleeve)
    assert len(tether.bake([*arm, rig], 1, 6).helpers) == 4
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "baked.blend"))
    source = """
        import sys, bpy, numpy
        bpy.ops.wm.open_mainfile(filepath=sys.argv[1] + "/baked.blend")
        assert "tether" not in bpy.types.Object.bl_rna.properties
        found = []
        for frame in range(1, 7):
            bpy.context.scene.frame_set(frame)
            depsgraph = bpy.context.evaluated_depsgraph_get()
            meshes = [bpy.data.objects[name].evaluated_get(depsgraph) for name in sys.argv[2:]]
            found.append([each.matrix_world @ vertex.co for each in meshes for vertex in each.data.vertices])
        numpy.save(sys.argv[1] + "/found.npy", found)
    """
    run_in_fresh_blender(source, tmp_path, *(each.name for each in (*arm, sleeve)), tether=False)
    assert_near(np.load(tmp_path / "found.npy"), before, 1e-4)


def test_a_limb_that_skews_flat_and_mirrors_stays_smooth_between_frames(scene):
    piece, start, end = cube(location=(0.5, 0, 0)), empty(), empty(location=(1, 0, 0), parent=(hub := empty()))
    tether.add(piece, "TWO_POINTS", target=start, second_target=end, skew=1)
    key(hub, "rotation_euler", {1: (0, 0, 0), 81: (0, 2 * np.pi, 0)})

    def between_frames():
        found = []
        for frame in range(1, 81):
            scene.frame_set(frame, subframe=0.5)
            found.append(shown(piece))
        return found

    before = between_frames()
    assert min(np.linalg.det(before)) < -0.5
    bake_and_compare([piece], frames=range(1, 82))
    assert_near(between_frames(), before, 0.02)


@pytest.mark.parametrize(
    ("mode", "name"), [("ZXY", "euler"), ("QUATERNION", "quaternion"), ("AXIS_ANGLE", "axis_angle")]
)
def test_rotation_curves_are_continuous_through_whole_turns(mode, name):
    owner, spinner = cube(rotation_mode=mode), empty()
    key(spinner, "rotation_euler", {1: (0, 0, 0), 60: (4 * np.pi, 0, 0)})
    owner.constraints.new("COPY_ROTATION").target = spinner
    leash(owner)
    bake_and_compare([owner], frames=range(1, 61))
    assert np.abs(np.diff(keys_of(owner, f"rotation_{name}"), axis=0)).max() < 0.35


def test_a_mirrored_owner_keeps_its_own_channels_where_tether_left_them():
    owner = cube(rotation_euler=(0.2, 0.3, 7), scale=(1, -2, 1), location=(3, 0, 0))
    leash(owner)
    bake_and_compare([owner])
    for name, values in {"location": (1, 0, 0), "rotation_euler": (0.2, 0.3, 7), "scale": (1, -2, 1)}.items():
        assert_near(keys_of(owner, name), [values] * len(FRAMES))


def test_drivers_on_the_channels_are_muted_and_others_are_not():
    owner, source = leashed(), moving_parent()
    drive(owner, "location", source, "location.z", 0)
    drive(owner, "color", source, "location.x", 0)
    bake_and_compare([owner])
    assert [driver.mute for driver in owner.animation_data.drivers] == [True, False]


def test_a_shared_action_stays_as_it_was_and_other_animation_is_kept():
    owner, twin = leashed(), cube("Twin")
    key(owner, "color", {1: (0, 0, 0, 1), 6: (1, 0.5, 0, 1)})
    earlier = twin.animation_data_create().action = owner.animation_data.action
    if hasattr(twin.animation_data, "action_slot"):
        twin.animation_data.action_slot = owner.animation_data.action_slot
    colours, locations = keys_of(owner, "color"), keys_of(owner, "location")
    bake_and_compare([owner], twin)
    assert twin.animation_data.action == earlier != owner.animation_data.action
    assert_near(keys_of(twin, "location"), locations, 0)
    assert_near(keys_of(owner, "color"), colours, 0)


@pytest.mark.skipif(bpy.app.version < (4, 4), reason="Actions have slots from Blender 4.4 on")
def test_objects_that_use_two_slots_of_one_action():
    first, second = leashed(), cube("Second")
    action = second.animation_data_create().action = first.animation_data.action
    second.animation_data.action_slot = action.slots.new("OBJECT", "Other")
    key(second, "location", {1: (0, -3, 0), 6: (0, 0, 0.5)})
    key(second, "pass_index", {1: 3, 6: 9})
    leash(second)
    bake_and_compare([first, second])
    assert (len(action.slots), len(second.animation_data.action.slots)) == (2, 1)
    assert keys_of(second, "pass_index").tolist() == [[3], [9]]


def test_the_earlier_action_survives_saving(tmp_path):
    owner = leashed()
    name = owner.animation_data.action.name
    tether.bake(owner, 1, 6)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "saved.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "saved.blend"))
    assert set(bpy.data.actions.keys()) == {name, "Ball Baked"}


@pytest.mark.parametrize(("blend", "influence"), [("REPLACE", 1), ("REPLACE", 0.5), ("ADD", 1), ("COMBINE", 0.7)])
def test_nla_strips_under_an_active_action(blend, influence):
    owner = leashed()
    key(tether.stack(owner), "enabled", {1: True, 5: False, 6: True})
    key(owner, "empty_display_size", {1: 1, 6: 2})
    animation = owner.animation_data
    animation.nla_tracks.new().strips.new("Below", 1, animation.action)
    animation.action = None
    key(owner, "location", {2: (0, 0, 1), 6: (0, -2, 0)})
    key(owner, "empty_display_size", {2: 3, 6: 5})
    animation.action_blend_type, animation.action_influence = blend, influence

    def sizes():
        return [(bpy.context.scene.frame_set(frame), owner.empty_display_size)[1] for frame in FRAMES]

    before = sizes()
    bake_and_compare([owner])
    assert_near(sizes(), before)
    assert not tether.stack(owner).enabled


@pytest.mark.parametrize("is_driven", [False, True])
def test_a_stack_that_is_switched_on_and_off_stays_off(is_driven):
    owner = leashed()
    if is_driven:
        key(source := empty(), "pass_index", {1: 1, 4: 0, 6: 1})
        drive(tether.stack(owner), "enabled", source, "pass_index")
    else:
        key(tether.stack(owner), "enabled", {1: True, 4: False, 6: True})
    bake_and_compare([owner])
    assert not tether.stack(owner).enabled


def test_a_baked_stack_still_serves_as_a_switch_and_a_rule_set():
    owner, switched, composed = leashed(), cube(location=(4, 0, 0)), cube(location=(0, 4, 0))
    key(tether.stack(owner), "influence", {1: 1, 6: 0.3})
    leash(switched, switch=owner)
    tether.add(composed, "COMPOSITE", target=owner)
    bake_and_compare([owner], switched, composed)
    assert_near(motion(switched, composed)[-1, :, :3, 3], [(3.1, 0, 0), (0, 3.1, 0)])


@pytest.mark.parametrize("way", ["disabled", "keyed", "excluded"])
def test_hidden_owners(scene, way):
    ball, (rig, _) = leashed(), skinned_arm()
    owners = [ball, *rig.pose.bones]
    before = motion(*owners)
    scene.collection.children.link(collection := bpy.data.collections.new("Away"))
    layer = bpy.context.view_layer.layer_collection.children["Away"]
    for holder in (ball, rig):
        collection.objects.link(holder)
        scene.collection.objects.unlink(holder)
        key(holder, "hide_viewport", {1: False, 2: True}) if way == "keyed" else None
        holder.hide_viewport = way == "disabled"
    for child in rig.children:
        bpy.data.objects.remove(child)
    layer.exclude = way == "excluded"
    scene.frame_set(1)
    assert tether.bake([ball, rig], 1, 6).error < 1e-4
    layer.exclude = False
    for holder in (ball, rig):
        if way == "keyed":
            curves_of(holder).remove(curves_of(holder).find("hide_viewport"))
        holder.hide_viewport = False
    assert_near(motion(*owners), before, 1e-4)


def test_baking_twice_uses_the_same_helpers():
    (upper, lower, glove), (rig, sleeve) = cut_out_arm(), skinned_arm()
    owners = [upper, lower, rig.pose.bones["upper"], rig.pose.bones["lower"]]
    before, first = vertex_motion(glove, sleeve), bake_and_compare(owners)
    counts = len(bpy.data.objects), len(rig.data.bones), len(curves_of(rig))
    assert bake_and_compare(owners).helpers == first.helpers
    assert counts == (len(bpy.data.objects), len(rig.data.bones), len(curves_of(rig)))
    assert_near(vertex_motion(glove, sleeve), before, 1e-4)


def test_helper_bones_reach_no_other_user_of_the_armature_data():
    rig, _ = skinned_arm()
    twin = link("Twin", rig.data)
    tether.bake(rig, 1, 6)
    assert (len(twin.data.bones), len(rig.data.bones)) == (3, 5)


def test_helper_bones_leave_the_armature_data_its_name_and_its_drivers():
    rig, sleeve = skinned_arm()
    rig.data["size"] = 2.0
    driver = drive(sleeve, "empty_display_size", rig, '["size"]')
    driver.variables[0].targets[0].id_type = "ARMATURE"
    driver.variables[0].targets[0].id = rig.data
    tether.bake(rig, 1, 6)
    assert (bpy.data.armatures.keys(), bpy.data.scenes.keys()) == (["Rig"], ["Scene"])
    assert driver.variables[0].targets[0].id == rig.data


def test_time_stretching_and_the_present_frame(scene):
    owner = leashed()
    scene.render.frame_map_new = 200
    bake_and_compare([owner], frames=range(1, 13))
    scene.frame_set(3, subframe=0.25)
    tether.bake(owner, -2, 2)
    assert (scene.frame_current, scene.frame_subframe) == (3, 0.25)


def test_the_error_names_what_a_bake_moved():
    owner, reader = cube("Owner"), empty("Reader")
    key(owner, "location", {1: (0, 0, 0), 6: (3, 0, 0)})
    leash(owner)
    drive(reader, "location", owner, "location.x", 1)
    result = tether.bake(owner, 1, 6)
    assert (result.error, result.error_owner, result.error_frame) == (pytest.approx(2), reader, 6)


def test_a_helper_that_a_second_bake_keys_differently_is_no_error():
    rig, _ = skinned_arm()
    tether.bake(rig, FRAMES[0], FRAMES[-1])
    bones = [rig.pose.bones["upper"], rig.pose.bones["lower"]]
    bpy.context.scene.frame_set(3)
    key(bones[1], "scale", {3: (1, 2, 1)})
    assert bake_and_compare(bones, rig.pose.bones["hand"]).helpers
