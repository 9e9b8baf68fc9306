"""Stacks, their keys and what refers to them follow bones that are joined or separated into another armature."""

import bpy
import pytest
import tether
from scenes import armature, assert_near, at_frame, codes, drive, empty, key, leash, save_and_reload, upright


def select(*objects):
    bpy.context.view_layer.update()
    for each in bpy.context.scene.objects:
        each.select_set(each in objects)
    bpy.context.view_layer.objects.active = objects[0]


def rig(name, height, radius):
    made = armature({"Hand": upright(0, 0, height), "Post": upright(0, 0, height)}, name)
    made.pose.bones["Hand"].location.x = 9
    leash(made.pose.bones["Hand"], radius=radius)
    return made


def reaches(armature, *names):
    return at_frame(2, *(armature.pose.bones[name] for name in names))[:, 0, 3]


@pytest.mark.parametrize("has_stacks", [True, False])
def test_a_joined_armatures_stacks_come_along(scene, tmp_path, has_stacks):
    body, arm = rig("Body", 0, 1), rig("Arm", 3, 2)
    if not has_stacks:
        tether.remove(body.pose.bones["Hand"], "Keep in Volume")
    select(body, arm)
    bpy.ops.object.join()
    for _ in range(2):
        assert_near(reaches(bpy.data.objects["Body"], "Hand", "Hand.001"), (1 if has_stacks else 9, 2))
        save_and_reload(tmp_path / "joined.blend")
    assert "Arm" not in bpy.data.objects


def test_references_keys_and_drivers_follow_a_join(scene):
    body, arm, prop = rig("Body", 0, 1), rig("Arm", 3, 20), empty("Prop", (9, 0, 3))
    key(leash(arm.pose.bones["Hand"], arm.pose.bones["Post"]).geometry, "radius", {1: 1, 2: 4})
    drive(
        tether.stack(arm.pose.bones["Hand"]).constraints[0].geometry, "radius", empty("Dial", (7, 0, 0)), "location.x"
    )
    leash(prop, arm.pose.bones["Hand"], 0.5)
    select(body, arm)
    bpy.ops.object.join()
    assert_near(reaches(body, "Hand", "Hand.001"), (1, 4))
    assert_near(at_frame(2, prop)[0, :3, 3], (4.5, 0, 3))
    bpy.data.objects["Dial"].location.x = 3
    assert_near(reaches(body, "Hand", "Hand.001"), (1, 3))


def test_a_joined_duplicate_keeps_its_own_settings(scene):
    select(body := rig("Body", 0, 1))
    bpy.ops.object.duplicate()
    twin = bpy.data.objects["Body.001"]
    tether.stack(twin.pose.bones["Hand"]).constraints[0].geometry.radius = 5
    select(body, twin)
    bpy.ops.object.join()
    assert_near(reaches(body, "Hand", "Hand.001"), (1, 5))


def test_a_separated_bone_keeps_its_stack_and_its_target(scene):
    body = rig("Body", 0, 20)
    leash(body.pose.bones["Hand"], body.pose.bones["Post"], 2)
    select(body)
    bpy.ops.object.mode_set(mode="EDIT")
    for bone in body.data.edit_bones:
        bone.select = bone.select_head = bone.select_tail = bone.name == "Hand"
    bpy.ops.armature.separate()
    bpy.ops.object.mode_set(mode="OBJECT")
    (part,) = (each for each in scene.objects if "Hand" in each.pose.bones)
    assert_near(reaches(part, "Hand"), (2,))
    assert codes(part.pose.bones["Hand"]) == []


def test_adding_straight_after_a_rename_finds_the_bones_own_stack(scene):
    body = armature({name: upright(0, 0, 0) for name in ("A", "B", "Switch")})
    bones = body.pose.bones
    for name in "AB":
        leash(bones[name], name=name)
    tether.stack(bones["Switch"]).influence = 0.5
    bones["Switch"].name = "Dimmer"
    leash(bones["Dimmer"])
    bones["A"].name, bones["B"].name = "C", "A"
    leash(bones["A"], name="New")
    assert [tether.stack(bones[name]).constraints.keys() for name in "AC"] == [["B", "New"], ["A"]]
    assert tether.stack(bones["Dimmer"]).influence == 0.5
