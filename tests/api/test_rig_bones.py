"""Rig Limb with IK on bones, built with the traits of imported characters."""

import bpy
import numpy as np
import pytest
import tether
from limb_scenes import select, under
from mathutils import Euler, Matrix
from scenes import armature, assert_near, at_frame, codes, empty, key, position, shown

pytestmark = pytest.mark.usefixtures("scene")

LEG = np.array([(0.1, 0, 1), (0.1, -0.04, 0.55), (0.1, 0, 0.1), (0.1, -0.15, 0)])
NAMES = "Thigh", "Shin", "Foot"
FRAMES = 1, 4, 7.0, 10


def character(joints=LEG, root="Root", guessed=False, sides=(".L", ".R"), **attributes):
    """Return an armature and its left leg. Bones whose tails are `guessed` point anywhere."""
    bones = {root: ((0, 0, 0), (0, 0.3, 0))} if root else {}
    bones["Pelvis"] = ((0, 0, 1), (0, 0, 1.2), *filter(None, [root]))
    for suffix, side in zip(sides, (1, -1), strict=True):
        places, parent = joints * (side, 1, 1), "Pelvis"
        for index, name in enumerate(NAMES):
            tail = places[index] + (3, index, 1) if guessed else places[index + 1]
            bones[name + suffix], parent = (places[index], tail, parent, index and not guessed), name + suffix
    rig = armature(bones, **attributes)
    return rig, [rig.pose.bones[name + sides[0]] for name in NAMES]


def add_clip(rig, seed):
    random = np.random.default_rng(seed)
    rig.animation_data_create().action = None
    for bone in rig.pose.bones:
        turns = {frame: Euler(random.uniform(-0.5, 0.5, 3)).to_quaternion() for frame in (1, 10)}
        key(bone, "rotation_quaternion", turns)
    return rig.animation_data.action


def played(rig, action, names):
    rig.animation_data.action = action
    if hasattr(action, "slots"):
        rig.animation_data.action_slot = action.slots[0]
    return [at_frame(int(frame), *(rig.pose.bones[name] for name in names)) for frame in FRAMES]


def move(control, offset):
    control.location += (
        shown_linear(control.parent or control.id_data).inverted() @ Matrix.Translation(offset).translation
    )


def shown_linear(owner):
    rest = owner.bone.matrix_local.inverted() if isinstance(owner, bpy.types.PoseBone) else Matrix()
    return (Matrix(shown(owner).tolist()) @ rest).to_3x3()


@pytest.mark.parametrize("guessed", [False, True])
def test_every_clip_plays_as_before_and_after_match_the_goal_leads(guessed):
    rig, leg = character(LEG * 100, guessed=guessed, scale=(0.01,) * 3, rotation_euler=(np.pi / 2, 0, 0))
    names, clips = rig.pose.bones.keys(), [add_clip(rig, seed) for seed in (1, 2)]
    before = [played(rig, clip, names) for clip in clips]
    limb = tether.rig_pieces(leg[::-1], "IK")
    assert (limb.constraints[0].ik, "Match" in limb.warning) == (0, True)
    assert_near(shown(limb.controls[0]), shown(limb.pieces[-1]))
    assert_near([played(rig, clip, names) for clip in clips], before, 1e-6)

    leg, goal = limb.pieces, limb.controls[0]
    tether.match(leg[-1], "IK")
    resting = np.array([shown(bone) for bone in leg])
    assert_near(resting, before[1][-1][2:5], 1e-4)
    move(goal, resting[2, :3, 3] - resting[0, :3, 3])
    changes = [shown(bone) for bone in leg] @ np.linalg.inv(resting)
    for index in (1, 2):
        assert_near(under(changes[index - 1], resting[index, :3, 3]), position(leg[index]), 1e-4)
    assert_near(shown(leg[-1]), shown(goal), 1e-4)


def test_a_clip_that_nothing_plays_just_now_counts_too():
    rig, leg = character()
    add_clip(rig, 1).use_fake_user = True
    rig.animation_data.action = None
    assert tether.rig_pieces(leg, "IK").constraints[0].ik == 0


@pytest.mark.parametrize("is_posed", [False, True])
@pytest.mark.parametrize("knee", [-0.04, -0.001, 0, 0.01], ids=["bent", "barely", "straight", "backwards"])
def test_nothing_moves_and_the_goal_leads_at_once(knee, is_posed):
    joints = LEG.copy()
    joints[1, 1] = knee
    rig, leg = character(joints)
    for bone in rig.pose.bones if is_posed else ():
        bone.rotation_quaternion = (1, 0.1, 0.2, 0.1)
    resting, connected = [shown(bone) for bone in leg], [bone.bone.use_connect for bone in leg]
    limb = tether.rig_pieces(leg, "IK")
    assert (limb.constraints[0].ik, limb.constraints[0].stretch, limb.warning) == (1, 1, "")
    assert_near([shown(bone) for bone in limb.pieces], resting, 1e-3)
    assert [bone.bone.use_connect for bone in limb.pieces] == connected
    assert is_posed or all(control.matrix_basis == Matrix() for control in limb.controls)
    move(limb.controls[0], (0.1, 0, 0.3))
    assert_near(position(limb.pieces[-1]), resting[-1][:3, 3] + (0.1, 0, 0.3))


@pytest.mark.parametrize("root", ["Root", "Master", ""])
def test_the_controls_hang_above_the_hips_so_the_feet_stay_down(root):
    rig, leg = character(root=root)
    limb = tether.rig_pieces(leg, "IK")
    goal, pole = limb.controls  # A hidden bone swings the pole with the leg.
    assert [each.parent.name if each.parent else "" for each in (goal, pole.parent)] == [root] * 2
    rig.pose.bones["Pelvis"].location.y = -0.3
    assert_near(position(limb.pieces[-1]), LEG[2])
    assert position(limb.pieces[1])[1] < -0.3


@pytest.mark.parametrize("sides", [(".L", ".R"), ("_L_1", "_R_1"), ("Left", "Right"), ("", " 2")], ids=str)
def test_controls_have_shapes_and_the_colour_of_their_side(sides):
    rig, _ = character(sides=sides)
    names = []
    for suffix in sides:
        names += [
            each.name for each in tether.rig_pieces([rig.pose.bones[name + suffix] for name in NAMES], "IK").controls
        ]
    controls = [rig.pose.bones[name] for name in names]
    assert [np.argmax(each.bone.color.custom.normal) for each in controls] == [2, 2, 0, 0]  # Blue, then red.
    assert [len(each.custom_shape.data.vertices) for each in controls] == [8, 6] * 2
    assert not any(each.bone.use_deform for each in controls)
    assert sides[0] != ".L" or names == ["Foot Goal.L", "Shin Pole.L", "Foot Goal.R", "Shin Pole.R"]


def test_bones_between_the_selected_ones_bend_too():
    _, leg = character()
    select(leg[0], leg[2])
    assert bpy.ops.tether.rig_limb(control="IK") == {"FINISHED"}
    assert tether.stack(leg[2]).constraints[0].chain_length == 2
    assert [bone.name for bone in bpy.context.selected_pose_bones] == ["Foot Goal.L"]


def test_two_keyed_bones_make_a_limb_of_one_segment():
    rig, leg = character()
    names, clip = rig.pose.bones.keys(), add_clip(rig, 3)
    before = played(rig, clip, names)
    assert tether.rig_pieces(leg[:2], "IK").constraints[0].chain_length == 1
    assert_near(played(rig, clip, names), before, 1e-6)


def segments_of(bone):
    evaluated = bone.id_data.evaluated_get(bpy.context.evaluated_depsgraph_get()).pose.bones[bone.name]
    count = bone.bone.bbone_segments + 1
    return np.array([evaluated.matrix @ evaluated.bbone_segment_matrix(index, rest=False) for index in range(count)])


def test_a_bendy_limb_has_no_corner_at_the_knee_and_spreads_the_twist():
    _, leg = character()
    limb = tether.rig_pieces(leg, "IK", bendy=True)
    resting = segments_of(limb.pieces[1])
    limb.controls[0].matrix = (
        Matrix.Translation(LEG[2])
        @ Matrix.Rotation(1, 4, "Z")
        @ Matrix.Translation(-LEG[2])
        @ limb.controls[0].bone.matrix_local
    )
    turns = np.arccos(np.einsum("ni,ni->n", segments_of(limb.pieces[1])[:, :3, 0], resting[:, :3, 0]).clip(-1, 1))
    assert_near(turns, np.linspace(0, 1, len(turns)), 0.1)
    move(limb.controls[0], (0, 0, 0.35))
    thigh, shin = (segments_of(bone) for bone in limb.pieces[:2])
    assert shown(limb.pieces[0])[:3, 1] @ shown(limb.pieces[1])[:3, 1] < 0
    assert thigh[-1, :3, 1] @ shin[0, :3, 1] > 0.99


def test_bones_that_make_no_ik_limb_are_refused_and_left_alone():
    rig, leg = character(guessed=True)
    before = rig.pose.bones.keys(), bpy.data.objects.keys()

    def refused(cause, names, **options):
        with pytest.raises(ValueError, match=cause):
            tether.rig_pieces([rig.pose.bones[name] for name in names], "IK", **options)
        assert (rig.pose.bones.keys(), bpy.data.objects.keys()) == before

    names = [bone.name for bone in leg]
    refused("no chain", [*names, "Shin.R"])
    refused("cannot be reversed", names, reverse=True)
    refused("tail is not at the next joint", names, bendy=True)
    rig.pose.bones["Shin.L"].constraints.new("IK").target = empty("Native Goal")
    before = rig.pose.bones.keys(), bpy.data.objects.keys()
    refused("IK constraint", names)
    tether.rig_pieces([rig.pose.bones[f"{name}.R"] for name in NAMES], "IK")
    before = rig.pose.bones.keys(), bpy.data.objects.keys()
    refused("already ends an IK limb", ["Thigh.R", "Foot.R"])
    refused("Cannot rig", ["Thigh.R", "Shin.R"])
    assert codes(rig.pose.bones["Foot.R"]) == []
