"""Mirror to the other side. The right answer is the first side's pose, reflected."""

import math
from itertools import pairwise

import bpy
import numpy as np
import pytest
import tether
from mathutils import Euler, Matrix
from scenes import armature, assert_near, at_frame, codes, empty, key, leash, position, shown
from tether.addon.api.mirror import mirror
from tether.addon.data.sides import flipped, side_of, twin_of
from tether.operators.selection import set_selected

ACROSS_X = Matrix.Diagonal((-1, 1, 1, 1))
# What the right side's axes are turned by, against Blender's own mirror image.
HABITS = {
    "blender": (0, 0, 0),
    "half roll": (0, math.pi, 0),
    "reversed": (math.pi, 0, 0),
    "quarter roll": (0, math.pi / 2, 0),
    "any roll": (0, 0.7, 0),
}
JOINTS = {"upper": (0.3, 0, 2), "fore": (1.3, 0.2, 1.9), "hand": (2.2, 0, 1.7), "tip": (2.6, -0.1, 1.6)}


def two_arms(habit="blender", names="{}.L", connected=False, **attributes):
    bones, parent = {"spine": ((0, 0, 0), (0, 0.3, 2))}, "spine"
    for (name, head), (_, tail) in pairwise(JOINTS.items()):
        joined = connected and parent != "spine"
        bones[name := names.format(name)] = head, tail, parent, joined
        bones[flipped(name)] = (-head[0], *head[1:]), (-tail[0], *tail[1:]), flipped(parent), joined
        parent = name
    rig = armature(bones, **attributes)
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones["spine"].roll = 0.4
    for bone in [bone for bone in rig.data.edit_bones if side_of(bone.name) == "L"]:
        bone.roll = 0.9
        turn = Euler(HABITS[habit]).to_matrix().to_4x4()
        rig.data.edit_bones[flipped(bone.name)].matrix = ACROSS_X @ bone.matrix @ ACROSS_X @ turn
    bpy.ops.object.mode_set(mode="POSE")
    for bone in rig.pose.bones:
        bone.rotation_mode = "XYZ"
    bpy.context.view_layer.update()
    return rig


def into_twin(rig, name):
    """The map from a bone's own axes to its twin's."""
    bones = rig.data.bones
    return bones[flipped(name)].matrix_local.inverted() @ ACROSS_X @ bones[name].matrix_local


def pose_both(rig, name, location, angles=(0, 0, 0)):
    bone, own = rig.pose.bones[name], into_twin(rig, name)
    bone.location, bone.rotation_euler = location, angles
    rig.pose.bones[flipped(name)].matrix_basis = own @ bone.matrix_basis @ own.inverted()


def assert_mirror_images(rig, name):
    left, right = (np.linalg.inv(shown(rig)) @ shown(rig.pose.bones[each]) for each in (name, flipped(name)))
    assert_near(right @ np.array(into_twin(rig, name)), np.array(ACROSS_X) @ left, 2e-4)


PLACED = {"center": (0.1, 0.2, -0.1), "rotation": (0.3, -0.5, 0.8)}
RANGES = {"angle_min": (-0.1, -0.3, 0.2), "angle_max": (0.6, 0.1, 0.5)}
TWIST = {"twist_min": -0.1, "twist_max": 0.4, "reference": (0.2, 0.1, -0.3)}
SQUARE, UNSWAPPED = tuple(HABITS)[:4], tuple(HABITS)[:3]
# Each with the habits under which it can be exact.
SAMPLES = {
    "box": ("KEEP_IN_VOLUME", {"geometry": {"type": "BOX", "size": (0.2, 0.5, 0.3), **PLACED}}, HABITS),
    "sector": ("KEEP_ON_SHAPE", {"geometry": {"type": "SECTOR", "angle_start": 0.4, "radius": 0.5, **PLACED}}, HABITS),
    "line": ("KEEP_ON_SHAPE", {"geometry": {"type": "LINE", "start": (0.1, 0.3, 0), **PLACED}}, HABITS),
    "on the spine": ("KEEP_IN_VOLUME", {"source": "TARGET", "target": "spine", "geometry": PLACED}, HABITS),
    "on the arm": ("KEEP_IN_VOLUME", {"source": "TARGET", "target": "upper.L", "geometry": PLACED}, HABITS),
    "orbit": ("ORBIT", {"geometry": PLACED, "face_center": True, "face_axis": "X"}, SQUARE),
    "aligned": ("KEEP_ON_SHAPE", {"geometry": {"type": "PLANE", **PLACED}, "align": 1, "align_axis": "Z"}, SQUARE),
    "hold": ("HOLD_POSITION", {"position": (0.3, 0.2, 0.1)}, HABITS),
    "points": ("SNAP_TO_POINTS", {"points": [(0.3, 0.2, 0.1), (-0.4, 0, 0.2)]}, HABITS),
    "ranges": ("LIMIT_ROTATION", {"axes": (True, False, True), **RANGES}, UNSWAPPED),
    "oval cone": ("LIMIT_CONE", {"swing_max": (0.2, 0.6), **TWIST}, SQUARE),
    "round cone": ("LIMIT_CONE", {"swing_max": (0.3, 0.3), **TWIST}, HABITS),
    "hinge": ("LOCK_AXES", {"axes": (False, True, True), "reference": (0.2, 0.1, -0.3)}, UNSWAPPED),
    "steps": ("SNAP_ANGLE", {"angle_step": (0.5, 0, 0.3)}, UNSWAPPED),
}


@pytest.mark.parametrize("space", ["LOCAL", "WORLD"])
@pytest.mark.parametrize("habit", HABITS)
def test_mirrored_poses_show_as_mirror_images_or_it_says_that_they_do_not(scene, habit, space):
    rig = two_arms(habit, location=(3, 1, 0), rotation_euler=(0.5, 0, 0.6))
    random = np.random.default_rng(1)
    for sample, (kind, settings, exact_under) in SAMPLES.items():
        hand = rig.pose.bones["hand.L"]
        tether.stack(hand).space = space
        target = {"target": rig.pose.bones[settings["target"]]} if "target" in settings else {}
        tether.add(hand, kind, name="Limit", **settings | target)
        (twin,), cautions = mirror(hand)
        assert bool(cautions) == (habit not in exact_under), sample
        for _ in range(3 * (habit in exact_under)):
            pose_both(rig, "hand.L", *random.uniform(-0.9, 0.9, (2, 3)))
            assert codes(twin) == []
            assert_mirror_images(rig, "hand.L")
        for bone in (hand, twin):
            tether.remove(bone, "Limit")


def test_mirroring_again_updates_the_twin_and_keeps_its_keys_and_its_own_constraints(scene):
    bones = two_arms().pose.bones
    tether.add(bones["hand.R"], "LIMIT_CONE", name="Own")
    leash(bones["hand.L"], name="Leash.L")
    mirror(bones["hand.L"])
    key(tether.stack(bones["hand.R"]).constraints["Leash.R"], "influence", {1: 1, 2: 0.5})
    tether.stack(bones["hand.L"]).constraints[0].geometry.radius = 2
    mirror(bones["hand.L"])
    assert tether.stack(bones["hand.R"]).constraints.keys() == ["Leash.R", "Own"]
    start = position(bones["hand.R"])
    bones["hand.R"].location.y = 4
    assert_near([np.linalg.norm(at_frame(frame, bones["hand.R"])[0, :3, 3] - start) for frame in (1, 2)], (2, 3))


def add_controls(rig, **heads):
    bpy.ops.object.mode_set(mode="EDIT")
    for name, head in heads.items():
        bone = rig.data.edit_bones.new(f"{name}.L")
        bone.tail.y, bone.use_deform = 0.2, False
        bone.matrix = rig.data.edit_bones["hand.L"].matrix if name == "goal" else Matrix.Translation(head)
    bpy.ops.object.mode_set(mode="POSE")
    return [rig.pose.bones[f"{name}.L"] for name in heads]


@pytest.mark.parametrize("habit", ["blender", "reversed", "any roll"])
def test_a_reach_gets_a_goal_and_a_pole_of_its_own_with_only_its_goal_selected(scene, habit):
    rig = two_arms(habit)
    goal, pole = add_controls(rig, goal=None, pole=(1.3, 2, 1.9))
    goal.bone.color.palette, goal.rotation_mode = "THEME04", "XYZ"
    tether.add(rig.pose.bones["hand.L"], "REACH", target=goal, pole_target=pole, end_rotation="TARGET", stretch=1)
    leash(goal, radius=1.5)
    for bone in rig.pose.bones:
        set_selected(bone, bone == goal)
    bpy.ops.tether.mirror()
    assert (rig.mode, rig.data.bones["goal.R"].color.palette) == ("POSE", "THEME01")
    for location in ((0.3, -0.6, 0.2), (0, 2, 0.4)):
        pose_both(rig, "goal.L", location, (0.3, 0.2, 0.5))
        assert_near(position(rig.pose.bones["hand.R"]), position(rig.pose.bones["goal.R"]), 1e-4)
        for name in ("upper.L", "fore.L", "hand.L"):
            assert_mirror_images(rig, name)


def test_a_limb_of_points_is_disconnected_and_bound_and_keeps_that_rest_when_mirrored_again(scene):
    rig = two_arms(connected=True)
    add_controls(rig, elbow=JOINTS["fore"], wrist=JOINTS["hand"])
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones["fore.L"].use_connect = False
    bpy.ops.object.mode_set(mode="POSE")
    bones = rig.pose.bones
    tether.add(bones["fore.L"], "TWO_POINTS", target=bones["elbow.L"], second_target=bones["wrist.L"], roll="SWING")
    for _ in range(2):
        mirror(rig.pose.bones["fore.L"])
        pose_both(rig, "wrist.L", (0.8, 0.1, 0.5))
        assert codes(rig.pose.bones["fore.R"]) == []
        assert_mirror_images(rig, "fore.L")


def test_with_both_sides_selected_the_active_side_leads(scene):
    rig = two_arms()
    for name, radius in (("hand.L", 1), ("hand.R", 2), ("spine", 3)):
        leash(rig.pose.bones[name], radius=radius)
    bpy.ops.pose.select_all(action="SELECT")
    rig.data.bones.active = rig.data.bones["upper.R"]
    bpy.ops.tether.mirror()
    assert [each.geometry.radius for each in tether.stack(rig.pose.bones["hand.L"]).constraints] == [2]


def test_a_floor_stays_level_whatever_the_twins_roll(scene):
    bones = two_arms("any roll", rotation_euler=(0, 0, 0.6)).pose.bones
    tether.add(bones["hand.L"], "KEEP_ABOVE", geometry={"center": (1, 2, 3)})
    mirror(bones["hand.L"])
    assert_near(position(bones["hand.R"])[2], 3)


def test_objects_are_flipped_by_name_and_one_without_a_twin_is_named(scene):
    hand, posts = two_arms().pose.bones["hand.L"], [empty(name) for name in ("Post.L", "Post.R", "Peg.L")]
    leash(hand, posts[0])
    leash(hand, posts[2])
    (twin,), (caution,) = mirror(hand)
    assert [each.target for each in tether.stack(twin).constraints] == posts[1:]
    assert '"Peg.L"' in caution


@pytest.mark.parametrize(
    "names",
    [("mixamorig:LeftArm", "mixamorig:RightArm"), ("leg_L_1", "leg_R_1"), ("b_LeftLeg01_015", "b_RightLeg01_019")],
)
def test_twins_are_found_under_the_names_that_importers_leave(scene, names):
    places = dict(zip((*names, "upright"), (1, -1, 0), strict=True))
    bones = armature({name: ((x, 0, 0), (x, 0, 1)) for name, x in places.items()}).data.bones
    assert [twin_of(bone) for bone in bones] == [bones[1], bones[0], None]


def test_an_exporters_numbers_do_not_pair_a_hand_with_an_elbow(scene):
    left, right = ("arm_L__4_", "arm_L__3_", "arm_L__2_"), ("arm_R", "arm_R__2_", "arm_R__3_")
    bones = {}
    for names, x in ((left, 1), (right, -1)):
        bones |= {name: ((x, 0, -z), (x, 0, -z - 1), *names[:z][-1:]) for z, name in enumerate(names)}
    bones = armature(bones).data.bones
    assert [twin_of(bones[name]).name for name in (*left, *right)] == [*right, *left]


def test_a_rig_that_faces_along_x_is_mirrored_across_its_own_middle(scene):
    bones = armature({"eye.L": ((0, 1, 0), (0, 1, 1)), "eye.R": ((0, -1, 0), (0, -1, 1))}).pose.bones
    tether.add(bones["eye.L"], "HOLD_POSITION", position=(0.1, 0.2, 0.3))
    mirror(bones["eye.L"])
    assert_near(position(bones["eye.R"]), position(bones["eye.L"]) * (1, -1, 1))


def test_what_cannot_be_mirrored_is_refused_before_anything_changes(scene):
    rig = two_arms()
    bones = rig.pose.bones
    leash(bones["upper.L"])
    leash(bones["spine"])
    tether.add(bones["hand.L"], "REACH", target=empty("Goal", (2, 0, 1)))
    for others, named in (("spine", "End its name"), ("fore.L", "no Tether constraints"), ("hand.L", '"Goal"')):
        with pytest.raises(ValueError, match=named):
            mirror([bones["upper.L"], bones[others]])
    with pytest.raises(ValueError, match="only bones"):
        mirror(rig)
    assert not any(stack.bone.endswith(".R") for stack in rig.tether.bones)
