"""What riggers do to a rig: undo, duplicate, rename, delete, mirror, and meddle with the carrier."""

import math

import bpy
import numpy as np
import pytest
import tether
from mathutils import Matrix
from scenes import (
    armature,
    assert_near,
    at_frame,
    codes,
    cube,
    empty,
    key,
    leash,
    position,
    save_and_reload,
    shown,
    upright,
)

pytestmark = pytest.mark.usefixtures("scene")
ODD_NAMES = ['say "hi"', "back\\slash", "手首.L", 'a"].b["c', "Tether"]


def select(*objects):
    bpy.context.view_layer.update()
    for each in bpy.context.view_layer.objects:
        each.select_set(each in objects)
    bpy.context.view_layer.objects.active = objects[0]


def leashed_rig():
    """The bone Owner is held within 1 of the bone Post, which is 5 above it."""
    rig = armature({"Owner": upright(0, 0, 0), "Post": upright(0, 0, 5)})
    leash(rig.pose.bones["Owner"], rig.pose.bones["Post"])
    return rig


def edit_bones(rig, operator, *names):
    select(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    for bone in rig.data.edit_bones:
        bone.select = bone.select_head = bone.select_tail = bone.name in names
    operator()
    bpy.ops.object.mode_set(mode="OBJECT")


def test_add_undo_redo_and_scrub_fifty_times():
    key(empty("Owner"), "location", {1: (0, 0, 100), 51: (100, 0, 0)})
    bpy.ops.ed.undo_push()
    reach = None
    for count in range(50):
        earlier, reach = reach, 60 - count
        leash(bpy.data.objects["Owner"], radius=reach)
        bpy.ops.ed.undo_push()
        for step, radius in ((bpy.ops.ed.undo, earlier), (bpy.ops.ed.redo, reach)):
            step()
            owner = bpy.data.objects["Owner"]
            assert_near(np.linalg.norm(position(owner)), radius or 100, 1e-4)
        free = at_frame(count + 2, owner)[0, :3, 3]
        assert_near(free, np.array(owner.location) / owner.location.length * reach, 1e-4)


def test_a_duplicated_rig_follows_its_own_targets():
    rig, post, owner = leashed_rig(), empty("Post", (5, 0, 0)), empty("Owner")
    leash(owner, post)
    select(rig, post, owner)
    bpy.ops.object.duplicate()
    copies = bpy.data.objects
    copies["Post.001"].location.x = 9
    copies["Rig.001"].pose.bones["Post"].location.z = 4
    assert_near([position(owner), position(copies["Owner.001"])], [(4, 0, 0), (8, 0, 0)])
    assert_near([position(each.pose.bones["Owner"]) for each in (rig, copies["Rig.001"])], [(0, 0, 4), (0, 0, 8)])
    assert rig.tether.anchor != copies["Rig.001"].tether.anchor


@pytest.mark.parametrize("name", ODD_NAMES)
@pytest.mark.parametrize("mode", ["OBJECT", "EDIT"])
def test_renaming_changes_nothing(name, mode, tmp_path):
    rig, follower = leashed_rig(), empty("Follower")
    leash(follower, rig.pose.bones["Owner"], 0)
    key(tether.stack(rig.pose.bones["Owner"]).constraints[0].geometry, "radius", {1: 1, 2: 2})
    bpy.ops.object.mode_set(mode=mode)
    bones = rig.data.edit_bones if mode == "EDIT" else rig.data.bones
    bones["Owner"].name, bones["Post"].name, rig.name = name, "Owner", name
    bpy.ops.object.mode_set(mode="OBJECT")
    constraint = tether.stack(rig.pose.bones[name]).constraints[0]
    constraint.name = name
    assert constraint.subtarget == "Owner"
    assert_near(at_frame(2, rig.pose.bones[name], follower)[:, 2, 3], (3, 3))
    save_and_reload(tmp_path / "renamed.blend")
    assert_near(at_frame(1, bpy.data.objects["Follower"])[:, 2, 3], [4])


def test_a_bone_renamed_while_tether_was_off_is_followed():
    rig = leashed_rig()
    tether.unregister()
    rig.data.bones["Post"].name = "Pole"
    tether.register()
    assert codes(rig.pose.bones["Owner"]) == []
    assert_near(position(rig.pose.bones["Owner"]), (0, 0, 4))


@pytest.mark.parametrize("how", ["operator", "data"])
def test_a_deleted_target_is_a_named_problem(how):
    post, owner = empty("Post", (5, 0, 0)), empty("Owner")
    leash(owner, post)
    assert_near(position(owner), (4, 0, 0))
    select(post)
    bpy.ops.object.delete() if how == "operator" else bpy.data.objects.remove(post)
    assert codes(owner) == ["MISSING_TARGET"]
    assert_near(position(owner), (0, 0, 0))


def test_a_deleted_bone_is_a_named_problem_and_a_deleted_owner_none():
    rig = leashed_rig()
    edit_bones(rig, bpy.ops.armature.delete, "Post")
    assert codes(rig.pose.bones["Owner"]) == ["MISSING_BONE"]
    assert '"Post"' in tether.problems(rig.pose.bones["Owner"])[0].message
    edit_bones(rig, bpy.ops.armature.delete, "Owner")
    assert codes(rig) == []


def test_a_bone_that_is_made_again_gets_its_stack_back():
    rig = leashed_rig()
    edit_bones(rig, bpy.ops.armature.delete, "Owner")
    edit_bones(rig, lambda: setattr(rig.data.edit_bones.new("Owner"), "tail", (0, 1, 0)))
    assert_near(position(rig.pose.bones["Owner"]), (0, 0, 4))


def test_a_duplicated_bone_gets_a_stack_of_its_own():
    rig = leashed_rig()
    edit_bones(rig, bpy.ops.armature.duplicate, "Owner")
    shown(rig)
    tether.stack(rig.pose.bones["Owner.001"]).constraints[0].geometry.radius = 2
    assert_near([position(rig.pose.bones[name]) for name in ("Owner", "Owner.001")], [(0, 0, 4), (0, 0, 3)])


def test_symmetrize_mirrors_targets_geometry_angles_and_rests():
    left = {
        "Start.L": ((1, 0, 0), (1, 0.3, 0.2)),
        "End.L": ((3, 0.5, 1), (3.2, 1, 1)),
        "Limb.L": ((1, 0, 0), (3, 0.5, 1)),
    }
    rig = armature(left)
    bones = rig.pose.bones
    tether.add(bones["Limb.L"], "TWO_POINTS", target=bones["Start.L"], second_target=bones["End.L"])
    wedge = {"type": "SECTOR", "center": (0.3, 0.1, 0), "rotation": (0.2, 0.5, 0.7), "angle_start": 0.2, "angle_end": 1}
    tether.add(bones["End.L"], "KEEP_ON_SHAPE", geometry=wedge, enabled=False)
    tether.add(bones["End.L"], "LIMIT_ROTATION", angle_min=(-0.1, -0.2, 0.1), angle_max=(0.3, 0.6, 0.4))
    for radius in (2, 0.5):  # The second time, the other side exists and is replaced.
        tether.stack(bones["End.L"]).constraints[0].geometry.radius = radius
        edit_bones(rig, bpy.ops.armature.symmetrize, *left)
        shown(rig)
    bones = rig.pose.bones
    assert tether.stack(bones["Limb.R"]).constraints[0].second_subtarget == "End.R"
    assert_near(shown(bones["Limb.R"]), bones["Limb.R"].bone.matrix_local)
    mirror = np.diag((-1, 1, 1, 1))
    for side, sign in (("L", 1), ("R", -1)):
        end = bones[f"End.{side}"]
        end.rotation_mode, end.location, end.rotation_euler = "XYZ", (2 * sign, 1, 1), (1, -sign, sign)
        tether.stack(end).constraints[0].enabled = True
    for name in ("End", "Limb"):
        assert codes(bones[f"{name}.R"]) == []
        assert_near(shown(bones[f"{name}.R"]), mirror @ shown(bones[f"{name}.L"]) @ mirror, 1e-4)


MEDDLING = {
    "delete carrier": lambda owner: owner.constraints.remove(owner.constraints[-1]),
    "rename carrier": lambda owner: setattr(owner.constraints[-1], "name", "Mine"),
    "unmute carrier": lambda owner: setattr(owner.constraints[-1], "mute", False),
    "weaken carrier": lambda owner: setattr(owner.constraints[-1], "influence", 0.3),
    "offset carrier": lambda owner: setattr(owner.constraints[-1], "inverse_matrix", Matrix.Translation((1, 2, 3))),
    "clear target": lambda owner: setattr(owner.constraints[-1], "target", None),
    "move carrier up": lambda owner: owner.constraints.move(len(owner.constraints) - 1, 0),
    "copy carrier": lambda owner: owner.constraints.copy(owner.constraints[-1]),
    "delete anchor": lambda owner: bpy.data.objects.remove(owner.id_data.tether.anchor),
    "move anchor": lambda owner: setattr(owner.id_data.tether.anchor, "location", (1, 2, 3)),
    "link anchor": lambda owner: bpy.context.scene.collection.objects.link(owner.id_data.tether.anchor),
    "purge": lambda _: bpy.data.orphans_purge(do_recursive=True),
}


@pytest.mark.parametrize("meddle", MEDDLING)
@pytest.mark.parametrize("is_bone", [False, True])
@pytest.mark.parametrize("has_native", [False, True])
def test_an_edited_carrier_or_anchor_is_repaired(meddle, is_bone, has_native):
    owner = armature({"Bone": upright(0, 0, 0)}).pose.bones["Bone"] if is_bone else empty("Owner")
    owner.location.x = 9
    if has_native:
        limit = owner.constraints.new("LIMIT_LOCATION")
        limit.use_max_x, limit.max_x = True, 3
    key(leash(owner, influence=0.5).geometry, "radius", {1: 1, 2: 2})
    at_frame(1, owner)
    MEDDLING[meddle](owner)
    assert_near(at_frame(2, owner)[0, :3, 3], (2.5 if has_native else 5.5, 0, 0))
    assert [each.mute for each in owner.constraints] == [False] * has_native + [True]
    assert len(bpy.context.scene.objects) == 1
    assert codes(owner) == []


def test_blenders_own_move_rotate_and_scale_edit_the_channels_as_ever():
    owner, control = empty("Owner", (3, 0, 0)), empty("Control", (3, 0, 0))
    leash(owner)
    tether.add(owner, "LOCK_AXES", axes=(True, True, True), reference=(0.5, 0.2, 1))
    for each in (owner, control):
        select(each)
        bpy.ops.transform.translate(value=(0, 1, 2))
        bpy.ops.transform.resize(value=(2, 2, 2))
        bpy.ops.transform.rotate(value=math.pi / 3, orient_axis="Z")
    assert_near(owner.matrix_basis, control.matrix_basis)


def test_keyed_visibility_and_duplicating_then_editing_do_not_crash():
    """Both crash Blender 4 if anything is tagged before the first nested update."""
    owner, target = cube("Owner"), empty("Target", (5, 0, 0))
    owner.constraints.new("LIMIT_SCALE")
    leash(owner, target)
    key(owner, "hide_viewport", {1: False, 2: True, 3: False})
    key(target, "location", {1: (5, 0, 0), 3: (7, 0, 0)})
    for frame in (1, 2, 3) * 5:
        bpy.context.scene.frame_set(frame)
    select(owner)
    bpy.ops.object.duplicate()
    copy = bpy.context.object
    copy.tether.constraints[0].geometry.radius = 2
    copy.location.x = -1
    assert_near([position(owner), position(copy)], [(6, 0, 0), (5, 0, 0)])


def test_setting_the_frame_beside_driven_visibility_does_not_crash(scene):
    """As the Timeline does it, with no `frame_set`."""
    owner, blinking = cube("Owner"), cube("Blinking")
    owner.constraints.new("LIMIT_SCALE")
    leash(owner)
    key(owner, "location", {1: (0, 0, 0), 20: (5, 0, 0)})
    variable = blinking.driver_add("hide_viewport").driver.variables.new()
    variable.type, variable.targets[0].id = "TRANSFORMS", owner
    blinking.animation_data.drivers[0].driver.expression = "var > 9"
    select(owner)
    for frame in (10, 18, 15, 12):
        scene.frame_current = frame
        assert_near(position(owner), (1, 0, 0))
        blinking.location.y = frame
        assert_near(position(blinking), (0, frame, 0))
    assert bpy.context.selected_objects == [owner]


def test_an_owner_that_may_carry_a_simulation_zone_shares_its_anchor_with_no_other():
    owners = [empty(f"Owner {index}") for index in range(40)]
    for owner in owners:
        leash(owner)
    cube("Cape", parent=owners[0]).modifiers.new("Nodes", "NODES")
    shown(owners[0])
    anchors = [owner.tether.anchor for owner in owners]
    assert anchors.count(anchors[0]) == 1
    assert len(set(anchors)) < len(owners)


def test_an_opened_file_is_solved_before_any_edit(tmp_path):
    leash(empty("Owner", (5, 0, 0)))
    save_and_reload(tmp_path / "opened.blend")
    assert_near(bpy.data.objects["Owner"].matrix_world.translation, (1, 0, 0))


def test_applying_an_armatures_scale_is_noticed():
    rig = armature({"Owner": upright(5, 0, 0)}, scale=(2, 2, 2))
    leash(rig.pose.bones["Owner"])
    tether.stack(rig.pose.bones["Owner"]).space = "WORLD"
    select(rig)
    bpy.ops.object.transform_apply()
    assert_near(position(rig.pose.bones["Owner"]), (1, 0, 0))


def test_a_bone_that_takes_a_deleted_ones_name_keeps_its_own_stack():
    rig = leashed_rig()
    tether.add(rig.pose.bones["Post"], "HOLD_POSITION", position=(1, 0, 0))
    edit_bones(rig, bpy.ops.armature.delete, "Owner")
    rig.data.bones["Post"].name = "Owner"
    assert tether.distance_to_limit(rig.pose.bones["Owner"], "Hold Position") == float("inf")
    assert_near(position(rig.pose.bones["Owner"]), (1, 0, 5))


def test_copying_native_constraints_to_a_bone_leaves_its_stack():
    rig = leashed_rig()
    tether.add(rig.pose.bones["Post"], "HOLD_POSITION", position=(1, 0, 0))
    bpy.ops.object.mode_set(mode="POSE")
    bpy.ops.pose.select_all(action="SELECT")
    rig.data.bones.active = rig.data.bones["Owner"]
    bpy.ops.pose.constraints_copy()
    assert_near(position(rig.pose.bones["Post"]), (1, 0, 5))


def test_an_active_rigid_body_is_reported():
    select(owner := cube("Owner", location=(5, 0, 0)))
    leash(owner)
    bpy.ops.rigidbody.object_add()
    assert codes(owner) == ["RIGID_BODY"]
    owner.rigid_body.kinematic = True
    assert codes(owner) == []
    assert_near(position(owner), (1, 0, 0))


def test_keys_may_name_their_constraint():
    owner = empty("Owner", (5, 0, 0))
    constraint = leash(owner, name="Reach")
    for frame, constraint.geometry.radius in ((1, 1), (2, 2)):
        owner.keyframe_insert('tether.slots["Reach"].geometry.radius', frame=frame)
    assert_near([at_frame(frame, owner)[0, 0, 3] for frame in (1, 2, 1)], (1, 2, 1))
