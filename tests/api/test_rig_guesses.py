"""What Rig Limb, Plant Feet and Mirror make of an imported skeleton, and how a user corrects it."""

import math

import bpy
import numpy as np
import pytest
import tether
from limb_scenes import select
from mathutils import Euler, Quaternion
from scenes import armature, assert_near, at_frame, codes, key, mesh, position, shown, skin
from skeletons import PLAIN, contents, generate, move
from tether.addon.api.limb.rigging import suggested_options
from tether.addon.data.sides import twin_of
from tether.addon.data.stacks import TransformRef

pytestmark = pytest.mark.usefixtures("scene")

ARM = "upper_arm.L", "forearm.L", "hand.L"


def straight(*names, length=0.3):
    """A lone chain along X."""
    bones = {name: ((at * length, 0, 1), ((at + 1) * length, 0, 1), *names[:at][-1:]) for at, name in enumerate(names)}
    rig = armature(bones)
    return rig, list(rig.pose.bones)


def bends(bones):
    segments = np.diff([position(bone) for bone in bones], axis=0)
    segments /= np.linalg.norm(segments, axis=1)[:, None]
    return np.degrees(np.arccos(np.clip((segments[:-1] * segments[1:]).sum(axis=1), -1, 1)))


@pytest.mark.parametrize(("depth", "is_flat"), [(0.05, False), (0, True)])
def test_flat_or_round_goes_by_the_limbs_own_skin_though_the_whole_is_slim(depth, is_flat):
    rig, bones = straight("Body", "Upper", "Fore", "Hand")
    boxes = [
        (0.3 * at + x, y, 1 + z) for at in range(4) for x in (0, 0.3) for y in (-depth, depth) for z in (-0.05, 0.05)
    ]
    weights = {bone.name: range(8 * at, 8 * at + 8) for at, bone in enumerate(bones)} | {"Body": [*range(8), 32]}
    skin(mesh("Skin", [*boxes, (0, 0, -1)]), rig, weights)
    limb = tether.rig_pieces(bones[1:], "IK")
    assert limb.guesses.is_flat == limb.constraints[0].planar == is_flat
    move(limb.controls[0], (-0.2, 0.3, 0))
    assert_near(position(limb.pieces[-1]), (0.7, 0.3 * (not is_flat), 1))


@pytest.mark.parametrize("way", [1, -1])
def test_the_clips_outrank_a_slight_bend_at_rest_and_anatomy(way):
    character = generate(0, **PLAIN, clips=False, wobble=3, arms=0)
    rig, forward = character.rig, -character.limbs[0].sides[0]
    upper, fore, hand = (rig.pose.bones[name] for name in ARM)
    hinge = np.linalg.solve(shown(fore)[:3, :3], np.cross(position(hand) - position(upper), forward))
    key(fore, "rotation_quaternion", {9: Quaternion(hinge, way), 1: Quaternion()})
    limb = tether.rig_pieces([upper, fore, hand], "IK")
    assert limb.guesses.bend_source == "CLIPS"
    assert_near(limb.guesses.bend, -way * forward, 0.07)
    assert (position(limb.controls[1]) - position(limb.pieces[1])) @ forward * -way > 0.2


@pytest.mark.parametrize(
    ("names", "chosen", "options"),
    [
        (("Upper", "Upper Twist", "Fore", "ForeRoll", "Hand"), range(5), {}),
        ("ABCDE", (0, 2, 4), {}),
        ("ABCDE", range(5), {"twists": True}),
    ],
    ids=["named", "passed over", "corrected"],
)
def test_twist_bones_stay_straight(names, chosen, options):
    _, bones = straight(*names)
    limb = tether.rig_pieces([bones[at] for at in chosen], "IK", **options)
    move(limb.controls[0], (-0.45 * 1.2, 0, 0))
    assert_near(bends(limb.pieces), (0, 2 * math.degrees(math.acos(0.55)), 0), 0.1)


def test_every_bone_of_a_tail_bends():
    limb = tether.rig_pieces(straight(*"ABCDE")[1], "IK")
    move(limb.controls[0], (-0.5, 0, 0))
    assert bends(limb.pieces).min() > 20


def test_an_arm_with_no_hand_ends_at_its_tail():
    limb = tether.rig_pieces(straight("A", "B")[1], "IK")
    move(limb.controls[0], (-0.2, 0.1, 0))
    assert_near(position(limb.pieces[-1]), (0.4, 0.1, 1))
    assert_near(shown(limb.pieces[1]) @ (0, 0.3, 0, 1), (0.4, 0.1, 1, 1))


def test_the_sidebar_starts_with_offset_for_clips_and_goes_on_to_a_hand_that_was_not_selected():
    for has_clips, count, expected in ((False, 3, {"control": "IK"}), (True, 2, {"control": "OFFSET", "end": "TIP"})):
        rig = generate(1, **PLAIN, clips=has_clips).rig
        assert suggested_options([TransformRef(rig, name) for name in ARM[:count]]) == expected
    assert tether.rig_pieces([rig.pose.bones[name] for name in ARM[:2]], **expected).pieces[-1].name == "hand.L"


@pytest.mark.parametrize("chosen", [2, 3])
def test_a_foot_that_is_not_the_legs_child_is_its_end(chosen):
    rig = generate(2, **PLAIN | {"loose_feet": True, "skin": True, "clips": False}).rig
    limb = tether.rig_pieces([rig.pose.bones[name] for name in ("thigh.L", "shin.L", "foot.L")[:chosen]], "IK")
    _, shin, foot = limb.pieces
    ankle, start = np.linalg.inv(shown(shin)) @ shown(foot)[:, 3], position(foot)
    move(limb.controls[0], (0.05, 0.1, 0.2))
    assert_near([position(foot), (shown(shin) @ ankle)[:3]], [np.add(start, (0.05, 0.1, 0.2))] * 2, 1e-4)


@pytest.mark.parametrize("traits", [{"loose_feet": True}, {"twist": "in line"}], ids=str)
def test_a_planted_leg_bends_at_the_knee_and_forwards(traits):
    character = generate(3, **PLAIN | {"skin": True, "clips": False, "wobble": 3} | traits)
    rig = character.rig
    rig.location.z -= 0.15
    tether.plant_feet([rig.pose.bones["foot.L"]])
    hip, knee, ankle = (position(rig.pose.bones[name]) for name in ("thigh.L", "shin.L", "foot.L"))
    sticks_out = knee - hip - (ankle - hip) * ((knee - hip) @ (ankle - hip)) / ((ankle - hip) @ (ankle - hip))
    assert sticks_out @ character.limbs[1].sides[0] > 0.95 * np.linalg.norm(sticks_out) > 0.1
    assert codes(rig.pose.bones["foot.L"]) == []


def test_goals_hang_from_a_top_bone_of_any_name_that_also_carries_a_prop():
    rig = generate(4, **PLAIN | {"extras": True, "root": True, "clips": False}).rig
    limb = tether.rig_pieces([rig.pose.bones[name] for name in ("thigh.L", "shin.L", "foot.L")], "IK")
    before = np.array([position(bone) for bone in limb.pieces])
    start = position(master := rig.pose.bones["master"])
    master.location.x = 2 / rig.scale.x
    assert_near([position(bone) for bone in limb.pieces], before + position(master) - start, 1e-4)


def test_each_guess_can_be_corrected_in_the_operator():
    rig = generate(5, **PLAIN, clips=False, arms=0, root=True).rig
    select(*(rig.pose.bones[name] for name in ARM))
    bpy.ops.tether.rig_limb(control="IK", bend="-Z", holder="hips", end="TIP", twists="NONE", shape="ROUND")
    goal = bpy.context.active_pose_bone
    assert goal.parent.name == "hips"
    assert np.linalg.norm(position(goal) - position(rig.pose.bones["hand.L"])) > 0.03
    assert position(rig.pose.bones["forearm Pole.L"])[2] < position(goal)[2] - 0.2


def test_what_is_no_limb_is_refused_and_left_alone():
    rig = generate(6, **PLAIN, clips=False).rig
    before = contents(rig)
    for names, options, cause in (
        (("hips", "thigh.L", "foot.L"), {}, "also carries"),
        (("thigh.L", "thigh.R"), {}, "no chain"),
        (ARM, {"holder": "forearm.L"}, "which the limb moves"),
        (ARM, {"holder": "Nobody"}, "There is no"),
        (ARM, {"bend": (0, 0, 0)}, "Choose another Bend"),
        (ARM, {"bend": "up"}, "three numbers"),
        (ARM, {"end": "HAND"}, "LAST, TIP"),
    ):
        with pytest.raises(ValueError, match=cause):
            tether.rig_pieces([rig.pose.bones[name] for name in names], "OFFSET", **options)
        assert contents(rig) == before


def test_the_try_finds_a_limit_that_keeps_the_end_from_its_goal():
    _, bones = straight("Upper", "Fore", "Hand")
    tether.add(bones[1], "LOCK_AXES")
    assert 'on "Fore" acts against the limb' in tether.rig_pieces(bones, "IK").warning


@pytest.mark.parametrize("control", ["IK", "OFFSET"])
@pytest.mark.parametrize("traits", [{"naming": "numbered"}, {"hands": False, "leaves": False, "skin": True}], ids=str)
def test_a_mirrored_limb_is_red_and_bends_alike_whatever_the_names_and_rolls(control, traits):
    character = generate(7, **PLAIN | {"clips": False, "wobble": 0, "toes": True} | traits)
    rig, left, right = character.rig, character.limbs[0], character.limbs[2]
    limb = tether.rig_pieces([rig.pose.bones[name] for name in (*left.joints, left.end) if name], control)
    names = [each.name for each in (*limb.controls, limb.pieces[-1])]
    for _ in range(2):
        tether.mirror(rig.pose.bones[names[-1]])
    goal, pole, end = (rig.pose.bones[twin_of(rig.data.bones[name]).name] for name in names)
    assert sum("Goal" in bone.name for bone in rig.pose.bones) == 2
    assert [np.argmax(each.bone.color.custom.normal) for each in (goal, pole)] == [0, 0]
    shoulder, elbow = (rig.pose.bones[name] for name in right.joints)
    start, before = position(end), position(elbow)
    move(goal, offset := 0.3 * (position(shoulder) - start))
    assert_near(position(end), start + offset, 1e-4)
    assert (position(elbow) - before) @ right.sides[0] > 0.1
    assert codes(end) == codes(goal) == codes(pole) == []


@pytest.mark.parametrize("kind", ["LIMIT_ROTATION", "LIMIT_CONE"])
@pytest.mark.parametrize("axis", [(1, 0, 0), (0, 1, 0), (1, 0.3, -1)], ids=str)
def test_a_limit_from_the_sidebar_holds_the_clips(kind, axis):
    _, (_, knee) = straight("Thigh", "Shin")
    turns = {frame: Quaternion(axis, math.radians(angle)) for frame, angle in ((1, 4), (5, 128), (9, 56))}
    key(
        knee,
        "rotation_quaternion",
        {frame: turn @ Euler((0.02, 0, frame / 99)).to_quaternion() for frame, turn in turns.items()},
    )
    before = [at_frame(frame, knee) for frame in range(1, 10)]
    select(knee)
    knee.id_data.data.bones.active = knee.bone
    bpy.ops.tether.add_constraint(kind=kind)
    assert_near([at_frame(frame, knee) for frame in range(1, 10)], before)
    knee.rotation_quaternion = Quaternion(axis, math.radians(-50))
    assert np.abs(shown(knee) - knee.bone.matrix_local @ knee.matrix_basis).max() > 0.1


def test_fit_to_clips_says_why_it_cannot():
    _, (thigh, knee) = straight("Thigh", "Shin")
    key(knee, "rotation_quaternion", {1: (1, 0, 0, 0), 5: (1, 1, 0, 0)})
    with pytest.raises(ValueError, match="No clip turns"):
        tether.fit_to_clips(thigh, tether.add(thigh, "LIMIT_ROTATION"))
    with pytest.raises(ValueError, match="no Limit Rotation or Limit Cone"):
        tether.fit_to_clips(knee, tether.add(knee, "SNAP_ANGLE"))
    knee.constraints.new("LIMIT_ROTATION")
    with pytest.raises(ValueError, match="a constraint of Blender's"):
        tether.fit_to_clips(knee, tether.add(knee, "LIMIT_CONE"))
