"""The hinges that Rig Limb learns from clips."""

import bpy
import numpy as np
import pytest
import tether
from scenes import armature, assert_near, at_frame, key

pytestmark = pytest.mark.usefixtures("scene")
FRAMES = range(1, 10)


def keyed_leg(rest, folded, *, in_heap=False):
    """Return a leg whose joints rest bent about X by these degrees, and whose clip goes from there to `folded`."""
    headings = np.radians(np.cumsum([0, *rest, -80]))
    joints = np.cumsum([(0.5, 0, 4), *[(0, np.sin(each), -np.cos(each)) for each in headings]], axis=0)
    names = [f"Part{number}.L" for number in range(len(headings))]
    bones = {}
    for at, name in enumerate(names):
        shift = (joints[0] - joints[1]) * (in_heap and at > 0)
        bones[name] = (tuple(joints[at] + shift), tuple(joints[at + 1] + shift), *names[max(at - 1, 0) : at])
    leg = list(map(armature(bones).pose.bones.get, names))
    if in_heap:
        leg[1].location = (joints[1] - joints[0]) @ np.array(leg[1].bone.matrix_local)[:3, :3]
    for bone, start, end in zip(leg[1:], rest, folded, strict=False):
        bone.rotation_mode = "AXIS_ANGLE"
        axis = bone.bone.matrix_local[0][:3]
        key(bone, "rotation_axis_angle", {1: (0, *axis), FRAMES[-1]: (np.radians(end - start), *axis)})
    bpy.context.scene.frame_set(1)
    return leg


def lifted(limb, frame):
    """Return the degrees by which the joints bend about X, with the foot a quarter of the way to the hip."""
    goal = limb.controls[0]
    goal.location = (0, 0, 0)
    hip, *_, foot = at_frame(frame, *limb.pieces)[:, :3, 3]
    goal.location = (hip - foot) / 4
    joints = at_frame(frame, *limb.pieces)[:, :3, 3]
    assert_near(joints[-1], foot + (hip - foot) / 4, 1e-4)
    assert_near(joints[:, 0], hip[0], 1e-4)
    _, y, z = np.diff(joints, axis=0).T
    return np.degrees(np.diff(np.unwrap(np.arctan2(y, -z))))


@pytest.mark.parametrize(
    ("rest", "folded"),
    [((-15,), (70,)), ((-20, -16), (-60, 90)), ((20, 16, 16), (60, -70, 50))],
    ids=["two segments", "three", "four"],
)
def test_each_joint_folds_as_its_clip_does_though_it_rests_the_other_way(rest, folded):
    limb = tether.rig_pieces(keyed_leg(rest, folded), "OFFSET", end="LAST", twists=False)
    for frame in FRAMES:
        assert (lifted(limb, frame) * np.sign(folded) > 20).all(), frame


def test_many_poses_at_rest_do_not_outvote_a_few_deep_folds():
    leg = keyed_leg((-40, -25), (-40, -25))
    axis = leg[2].bone.matrix_local[0][:3]
    key(leg[2], "rotation_axis_angle", {FRAMES[-1]: (0, *axis), 10: (np.radians(120), *axis)})
    limb = tether.rig_pieces(leg, "OFFSET", end="LAST", twists=False)
    assert lifted(limb, 1)[1] > 0


def test_a_knee_that_rests_on_its_hip_and_is_posed_into_place_has_its_clips_hinge():
    limb = tether.rig_pieces(keyed_leg((0,), (60,), in_heap=True), "OFFSET", end="LAST")
    assert all(lifted(limb, frame) > 60 for frame in FRAMES)


def test_mirror_gives_each_side_in_the_axes_of_its_own_twin():
    leg = keyed_leg((20, -20), (60, -90))
    rig, names = leg[0].id_data, [bone.name for bone in leg]
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.armature.select_all(action="SELECT")
    bpy.ops.armature.symmetrize(direction="POSITIVE_X")
    for roll, name in enumerate(names, 1):
        rig.data.edit_bones[name.replace(".L", ".R")].roll += roll
    bpy.ops.object.mode_set(mode="POSE")
    tether.add(rig.pose.bones[names[-1]], "REACH", chain_length=3, bend_side=(0.3, 0, 1), second_side=(1, 0, -2))
    tether.mirror([rig.pose.bones[names[-1]]])

    def sides(end):
        reach, middle = tether.stack(end).constraints[0], end.parent.parent
        pairs = (middle.parent, reach.bend_side), (middle, reach.second_side)
        return np.array([np.array(bone.bone.matrix_local)[:3, :3] @ side for bone, side in pairs])

    assert_near(sides(rig.pose.bones["Part3.R"]), sides(rig.pose.bones["Part3.L"]) * (-1, 1, 1))
