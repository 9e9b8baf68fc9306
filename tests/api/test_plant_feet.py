import bpy
import numpy as np
import pytest
import tether
from fresh_process import run_in_fresh_blender
from ground_support import clearance, key_steps, legs, sole, terrain
from scenes import assert_near, at_frame, codes, cube, empty, key, position, shown_vertices
from tether.operators.selection import set_selected

pytestmark = pytest.mark.usefixtures("scene")
FRAMES = range(1, 10)


def kinds(owner):
    return [constraint.kind for constraint in tether.stack(owner).constraints]


def leg_of(rig, side="L"):
    return [rig.pose.bones[f"{name}.{side}"] for name in ("Thigh", "Shin", "Foot")]


def walk(rig, body, ground, frames=FRAMES):
    """Return the joints and the foot's clearance on each frame."""
    found = [(at_frame(frame, *leg_of(rig))[:, :3, 3], clearance(ground, sole(body))) for frame in frames]
    return map(np.array, zip(*found, strict=True))


def add_ik(rig):
    """Give the left leg Blender's own IK, with a control that deforms nothing."""
    control, (_, shin, foot) = empty("Control", (0.12, 0, 0.1)), leg_of(rig)
    solver = shin.constraints.new("IK")
    solver.target, solver.chain_count = control, 2
    control.rotation_euler = foot.matrix.to_euler()
    foot.constraints.new("COPY_ROTATION").target = control
    return control


@pytest.mark.parametrize("align", [0, 1])
def test_a_clip_walks_over_bumps(align):
    (rig, body), ground = legs(), terrain()
    key_steps(rig)
    joints, gaps = walk(rig, body, ground)
    tether.plant_feet(rig.pose.bones["Foot.L"], ground, align=align)
    planted, planted_gaps = walk(rig, body, ground)
    assert np.count_nonzero(gaps < -0.02) > 4
    assert_near(planted_gaps[gaps < 0], 0, 0.004 if align else 1e-4)
    assert planted_gaps.min() > -1e-4
    assert (planted[:, 2, 2] > joints[:, 2, 2] - 1e-6).all()
    assert_near(planted[:, 2, :2], joints[:, 2, :2])
    assert_near(*(np.linalg.norm(np.diff(each, axis=1), axis=2) for each in (planted, joints)))
    assert np.array_equal(planted[6], joints[6])
    bends = [np.cross(each[:, 1] - each[:, 0], each[:, 2] - each[:, 1])[:, 0] for each in (joints, planted)]
    assert bends[0][2] < 0 < bends[1].min()


@pytest.mark.parametrize("as_imported", [False, True])
def test_a_foot_deep_under_a_slope_comes_to_lie_on_it(as_imported):
    (rig, body), slope = legs(as_imported=as_imported), terrain(lambda x, y: 0.3 - 0.35 * y, cells=2)
    tether.plant_feet([rig.pose.bones["Foot.L"]], slope)
    underside, (_, knee, ankle) = sole(body)[::2], map(position, leg_of(rig))
    assert_near(underside[:, 2], 0.3 - 0.35 * underside[:, 1], 1e-4)
    assert_near(ankle[:2], (0.12, 0))
    assert knee[1] < -0.25


def test_the_control_of_a_native_ik_leg_gets_only_keep_above():
    (rig, body), ground = legs(), terrain()
    control = add_ik(rig)
    with pytest.raises(ValueError, match="IK control instead"):
        tether.plant_feet(rig.pose.bones["Foot.L"], ground)
    key(control, "location", {1: (0.12, 0.2, 0.13), 5: (0.12, -0.2, 0.13)})
    tether.plant_feet(control, ground)
    assert kinds(control) == ["KEEP_ABOVE"]
    assert_near(list(walk(rig, body, ground, (1, 4, 2)))[1], 0, 1e-3)


def test_a_reach_that_is_there_is_kept_and_a_second_press_adds_nothing():
    (rig, body), ground = legs(), terrain()
    foot, goal = rig.pose.bones["Foot.L"], empty("Goal", (0.12, -0.1, 0.12))
    tether.add(foot, "REACH", target=goal)
    for chosen in ([goal, foot], foot):
        assert [each.name for each in tether.plant_feet(chosen, ground)] == ["Keep Above"]
        assert (kinds(foot), kinds(goal)) == (["KEEP_ABOVE", "REACH"], [])
    assert_near([clearance(ground, sole(body)), position(foot)[1]], (0, -0.1), 1e-4)


def test_a_bare_skeleton_keeps_its_ankle_as_high_as_it_rests():
    rig, body = legs()
    bpy.data.objects.remove(body)
    rig.location.z = -0.2
    tether.plant_feet(foot := rig.pose.bones["Foot.L"])
    assert_near(position(foot), (0.12, 0, 0.08))


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        ((), lambda body: {}, "Choose the feet"),
        (("Foot.L", "Toe.L"), lambda body: {}, "carries"),
        (("Foot.L", "Thigh.R"), lambda body: {}, "no leg of 2"),
        (("Foot.L",), lambda body: {"ground": body}, "cannot be its ground"),
        (("Foot.L",), lambda body: {"ground": body.parent}, "object"),
        (("Foot.L",), lambda body: {"align": 2}, "align"),
        (("Foot.L",), lambda body: {"chain_length": 0}, "chain_length"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(names, options, message):
    rig, body = legs("LR")
    with pytest.raises(ValueError, match=message):
        tether.plant_feet([rig.pose.bones[name] for name in names], **options(body))
    assert not rig.is_property_set("tether")


def test_the_button_tells_the_ground_from_the_characters_own_mesh():
    (rig, body), ground = legs("LR"), terrain()
    bpy.ops.object.select_all(action="SELECT")
    bpy.ops.object.mode_set(mode="POSE")
    for bone in rig.pose.bones:
        set_selected(bone, bone.name.startswith("Foot"))
    (rock := cube(location=(9, 0, 0))).select_set(True)
    with pytest.raises(RuntimeError, match="Several meshes"):
        bpy.ops.tether.plant_feet()
    rock.select_set(False)
    assert bpy.ops.tether.plant_feet() == {"FINISHED"}
    assert_near([clearance(ground, sole(body, index)) for index in (0, 1)], 0, 1e-4)


def test_the_button_plants_a_leg_of_objects_on_the_active_one():
    thigh = empty("Thigh", (0, 0, 1))
    shoe = cube(half=0.1, location=(0, 0.05, -0.45), parent=empty("Shin", (0, -0.05, -0.45), parent=thigh))
    ground = bpy.context.view_layer.objects.active = terrain()
    for each in (shoe, ground):
        each.select_set(True)
    bpy.ops.tether.plant_feet()
    assert (kinds(shoe), codes(shoe)) == (["KEEP_ABOVE", "REACH"], [])
    assert_near(clearance(ground, shown_vertices(shoe)), 0, 1e-4)


RIGIFY = """
import bpy, numpy as np, tether
from ground_support import FOOT, clearance, key, sole, terrain
from scenes import assert_near, at_frame, codes, mesh, skin
from toolkit.rigify_human import generate_human

rig, ground = generate_human(), terrain()
bones = rig.pose.bones
x = bones["DEF-foot.L"].head.x
shoe = mesh("Shoe", np.add(FOOT, (x, 0.02, 0)).tolist())
toes = [index for index, corner in enumerate(FOOT) if corner[1] < -0.15]
skin(shoe, rig, {"DEF-toe.L": toes, "DEF-foot.L": set(range(len(FOOT))) - set(toes)})
key(bones["foot_ik.L"], "location", {1: (0, 0.2, 0), 2: (0, -0.15, 0), 3: (0, 0, 0.4), 4: (0, -0.3, 0.03)})
key(bones["foot_heel_ik.L"], "rotation_euler", {1: (0.6, 0, 0), 2: (0, 0, 0), 4: (-0.4, 0, 0)})
key(bones["toe_ik.L"], "rotation_quaternion", {1: (1, 0, 0, 0), 2: (1, 0.3, 0, 0), 3: (1, 0, 0, 0)})
bones["torso"].location.z = -0.1


def walk():
    found = [(at_frame(frame, bones["foot_ik.L"])[0, :3, 3], clearance(ground, sole(shoe))) for frame in (1, 4, 2, 3)]
    return map(np.array, zip(*found))


places, gaps = walk()
lifts = [(bpy.context.scene.frame_set(frame), sole(shoe)[:, 2].min())[1] for frame in (1, 4, 2, 3)]
[constraint] = tether.plant_feet(bones["foot_ik.L"], ground)
assert (constraint.extent, len(tether.stack(bones["foot_ik.L"]).constraints)) == ("SKIN", 1)
planted, planted_gaps = walk()
assert_near(planted_gaps, np.maximum(gaps, 0), 0.004)
assert_near(planted[:, :2], places[:, :2])
assert codes(bones["foot_ik.L"]) == []
print("frames lifted:", np.count_nonzero(gaps < 0))

# Given the armature, it finds both controls. The ground is now well above the rig's own floor.
shoe.parent, ground.location.z = rig, 1
footfalls = tether.plant_feet(rig, ground, follow=True, lock=True)
assert [each.path_from_id() for each in footfalls] == [
    tether.stack(bones[f"foot_ik.{side}"]).constraints["Footfall"].path_from_id() for side in "LR"
]
assert_near(list(walk())[1], np.maximum(lifts, 0), 0.02)
"""


def test_a_rigify_foot_is_planted_by_its_ik_control_through_roll_and_toe_bend():
    assert "frames lifted: 3" in run_in_fresh_blender(RIGIFY, timeout=280)
