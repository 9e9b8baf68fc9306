"""Rig Character, on the oddities of imported skeletons."""

import bpy
import numpy as np
import pytest
import tether
from mathutils import Matrix, Quaternion, Vector
from scenes import assert_near, at_frame, key, link, shown
from skeletons import FRAMES, PLAIN, _Design, generate, show, traits_for
from tether.addon.data.animation import play
from tether.addon.data.clips import clips_of
from tether.addon.maths.anatomy.ends import tip_of
from tether.addon.maths.anatomy.joints import Line
from tether.addon.maths.anatomy.likeness import Stance, costs_of
from tether.addon.maths.anatomy.skeleton import Skeleton

pytestmark = pytest.mark.usefixtures("scene")


BARE = PLAIN | {"clips": False, "skin": False, "scale": 1, "tails": True, "leaves": False, "fingers": False}
BARE |= {"collar": True, "toes": True}


def with_legs(*steps):
    """Return a biped whose legs go by these steps, from the hip to the tip of the toe."""
    design = _Design(0, traits_for(0, **BARE | {"leaves": True}))
    for side, way in (("L", 1), ("R", -1)):
        head = design.bones[f"thigh.{side}"][0]
        for word, (x, y, z) in zip(("thigh", "shin", "foot", "foot toe"), steps, strict=True):
            name, tail = f"{word}.{side}", head + Vector((way * x, y, z))
            design.bones[name], head = (head, tail, *design.bones[name][2:]), tail
    return design.built().rig


def found_in(rigged):
    return sorted([piece.name[:-2] for piece in limb.pieces] for limb in rigged.limbs)


def test_shoes_that_are_longer_than_the_legs_are_no_legs():
    rig = with_legs((0, 0, -0.24), (0, 0, -0.16), (0, -0.45, -0.2), (0, -0.4, -0.05))
    for side in "LR":
        rig.data.bones[f"shin.{side}"].name = f"leg.{side}"
    assert found_in(tether.rig_character(rig))[:2] == [["thigh", "leg", "foot"]] * 2


def test_a_leaf_that_rests_anywhere_and_is_posed_into_place_says_nothing():
    character = generate(0, **BARE | {"skin": True, "leaves": True, "hands": False})
    rig, leaves = character.rig, [bone.name for bone in character.rig.data.bones if not bone.children]
    places = {name: rig.pose.bones[name].matrix.copy() for name in leaves}
    bpy.ops.object.mode_set(mode="EDIT")
    for bone in map(rig.data.edit_bones.get, leaves):
        bone.use_connect = False
        bone.translate(-bone.head)
    bpy.ops.object.mode_set(mode="OBJECT")
    for name, place in places.items():
        rig.pose.bones[name].matrix = place
    arms = tether.rig_character(rig).limbs[:2]
    assert [arm.pieces[1].name[:-2] for arm in arms] == ["forearm"] * 2
    for arm in arms:
        end = rig.data.bones[arm.pieces[-1].name].head_local
        assert_near(end, places[f"{arm.pieces[1].name}_end"].translation, 0.03)


def test_a_loose_foot_is_found_though_a_clip_has_no_keys_for_it():
    character = generate(0, **PLAIN | {"loose_feet": True, "clips": True, "skin": True, "root": True})
    play(
        character.rig.animation_data,
        clip := character.clips[0],
        clip.slots[0].identifier if hasattr(clip, "slots") else None,
    )
    for frame in range(FRAMES[0], FRAMES[-1] + 1):
        for channel in ("location", "rotation_quaternion"):
            character.rig.pose.bones["foot.R"].keyframe_delete(channel, frame=frame)
    key(character.rig.pose.bones["thigh.R"], "location", {1: [3 / character.rig.scale.x] * 3})
    rigged = tether.rig_character(character.rig)
    assert found_in(rigged)[:2] == [["thigh", "shin", "foot"]] * 2
    assert "Left" not in rigged.warning


def test_a_loose_foot_stands_on_its_shin_in_a_clip_that_has_no_keys_for_it():
    character = generate(0, **PLAIN | {"loose_feet": True, "clips": True, "skin": True, "root": True})
    rig, walk = character.rig, character.clips[0]
    rig.animation_data.action, walk.use_fake_user = None, True
    for bone in rig.pose.bones:
        key(bone, "rotation_quaternion", {1: Quaternion((1, 0, 0), 0.6 * (bone.name == "shin.R"))})
    still = rig.animation_data.action
    still.use_fake_user = True
    tether.rig_character(rig)
    for clip in (walk, still):
        play(rig.animation_data, clip, clip.slots[0].identifier if hasattr(clip, "slots") else None)
        bpy.context.scene.frame_set(FRAMES[1])
    shin, foot = rig.pose.bones["shin.R"], rig.pose.bones["foot.R"]
    assert_near(foot.head, shin.matrix @ shin.bone.matrix_local.inverted() @ foot.bone.head_local, 0.002 / rig.scale.x)


def test_a_leg_does_not_end_at_the_twist_bone_of_its_foot():
    rig = generate(0, **BARE | {"quadruped": True, "clips": True, "toes": False}).rig
    bpy.ops.object.mode_set(mode="EDIT")
    bones = rig.data.edit_bones
    for side in "LR":
        for name in ("thigh", "shin", "hock"):
            bone, half = bones[f"{name}.{side}"], bones.new(f"{name} 2.{side}")
            half.head, half.tail = bone.center, bone.tail
            for child in bone.children:
                child.parent = half
            half.parent = bone
    bpy.ops.object.mode_set(mode="OBJECT")
    for side in "LR":
        for old, new in (("foot", "toe"), ("hock", "foot"), ("hock 2", "foot 2")):
            rig.data.bones[f"{old}.{side}"].name = f"{new}.{side}"
    assert {limb[-1] for limb in found_in(tether.rig_character(rig))} <= {"hand", "foot", "toe"}


def swing(rig, name, *angles):
    """Key a bone's turns about the line from hip to hip."""
    across = (rig.data.bones["thigh.L"].head_local - rig.data.bones["thigh.R"].head_local).normalized()
    axis = (bone := rig.pose.bones[name]).bone.matrix_local.to_3x3().transposed() @ across
    key(bone, "rotation_quaternion", {1 + 4 * at: Quaternion(axis, angle) for at, angle in enumerate(angles)})


@pytest.mark.parametrize("has_clip", [False, True])
@pytest.mark.parametrize("bow", [-0.07, 0.045])
def test_knock_knees_and_bow_legs_fold_forwards(bow, has_clip):
    rig = with_legs((bow, 0, -0.4), (-bow, 0, -0.4), (0, -0.14, -0.06), (0, -0.07, 0))
    for side in "LR" * has_clip:
        swing(rig, f"shin.{side}", -0.25, 0, 0.5)
    legs = tether.rig_character(rig).limbs[2:]
    assert len(legs) == 2
    for leg in legs:
        (hip, knee, foot), goal = leg.pieces, leg.controls[0]
        up, toes = rig.matrix_world.inverted().col[2].xyz.normalized(), foot.bone.tail_local - foot.bone.head_local
        toes -= toes.project(up)
        for frame in (1, 5, 9):
            goal.location.zero()
            bpy.context.scene.frame_set(frame)
            goal.location = 0.25 * up @ goal.parent.bone.matrix_local.to_3x3() if goal.parent else 0.25 * up
            bpy.context.view_layer.update()
            out = knee.head - hip.head
            out = (out - out.project(foot.head - hip.head)).normalized()
            assert out.dot(toes) > 0
            assert abs(out.dot(up.cross(toes).normalized())) < 0.3  # A deep bend keeps some of its own plane.


@pytest.mark.parametrize(("back", "control", "is_named"), [(0.7, None, True), (0.3, None, False), (0.7, "IK", False)])
def test_a_knee_that_a_clip_bends_backwards_is_named_with_that_clip(back, control, is_named):
    rig = with_legs((0, 0, -0.4), (0, 0, -0.4), (0, -0.14, -0.06), (0, -0.07, 0))
    swing(rig, "shin.L", -back, 1.5, 1.5)
    swing(rig, "shin.R", 0, 1.5, 1.5)
    rig.animation_data.action.name = "Kick"
    rigged = tether.rig_character(rig, control)
    assert ('swing "shin.L" round in "Kick"' in rigged.warning) == is_named
    assert sum("swing" in limb.warning for limb in rigged.limbs) == is_named


def test_a_hind_leg_that_a_clip_folds_far_sideways_is_named():
    rig = generate(0, **BARE | {"quadruped": True, "clips": True}).rig
    bones = rig.data.bones
    shin, across = bones["shin.L"], bones["shin.L"].head_local - bones["shin.R"].head_local
    axis = (shin.tail_local - shin.head_local).cross(across) @ shin.matrix_local.to_3x3()
    key(rig.pose.bones["shin.L"], "rotation_quaternion", {9: Quaternion(axis, 1.7)})
    assert 'swing "shin.L" round' in tether.rig_character(rig).warning


def knee_when_lifted(rig, leg):
    """Return where a knee points in the armature, with its foot a third of the way to its hip."""
    (hip, knee, foot), goal = leg.pieces, leg.controls[0]
    to_goal = rig.convert_space(pose_bone=goal, matrix=Matrix(), from_space="LOCAL", to_space="POSE").to_3x3()
    goal.location = to_goal.inverted() @ (hip.head - foot.head) / 3
    bpy.context.view_layer.update()
    out = knee.head - hip.head
    return (out - out.project(foot.head - hip.head)).normalized()


def test_a_skeleton_that_rests_in_one_point_bends_its_knees_as_its_clip_does():
    rig = with_legs((0.006, 0, -0.4), (-0.006, 0, -0.4), (0, -0.14, -0.06), (0, -0.07, 0))
    for side in "LR":
        swing(rig, f"shin.{side}", 0, 1.5, 1.5)
    bpy.context.scene.frame_set(5)
    hip, knee, foot = (rig.pose.bones[f"{name}.L"].head.copy() for name in ("thigh", "shin", "foot"))
    forward = (knee - foot - (knee - foot).project(knee - hip)).normalized()
    heads = {bone.name: bone.head_local.copy() for bone in rig.data.bones}
    bpy.ops.object.mode_set(mode="EDIT")
    for bone in rig.data.edit_bones:
        bone.use_connect = False
    for bone in rig.data.edit_bones:
        bone.translate(-bone.head)
    bpy.ops.object.mode_set(mode="OBJECT")
    for bone in rig.pose.bones:
        bone.location = (heads[bone.name] - (heads[bone.parent.name] if bone.parent else Vector())) @ (
            bone.bone.matrix_local.to_3x3()
        )
    bpy.context.scene.frame_set(1)
    legs = tether.rig_character(rig).limbs[2:]
    assert len(legs) == 2
    for leg in legs:
        assert knee_when_lifted(rig, leg).dot(forward) > 0.9
        assert leg.controls[0].length > 0.01 * (hip - foot).length


def test_a_shin_that_carries_its_foot_ends_at_its_tail_and_not_at_its_toes():
    heads, tails = np.array([(0, 0, 2.0), (0, -0.3, 1)]), np.array([(0, -0.3, 1), (0, -0.3, 0)])
    shin, toes = np.linspace(heads[1], tails[1], 9), np.array([(0, -0.8, 0), (0.1, -0.9, -0.1)])
    skins, still = [heads[:1], np.vstack([shin, toes])], np.tile(np.eye(4), (1, 2, 1, 1))
    leg = Skeleton(["a", "b"], ["", ""], [-1, 0], heads, tails, np.ones(2, bool), skins, still, still[0], np.eye(3))
    assert_near(tip_of(leg, 1).place, tails[1])


def test_a_shin_and_a_foot_are_no_leg():
    rig = with_legs((0, 0, -0.4), (0, -0.2, -0.17), (0, -0.15, -0.02), (0, -0.05, 0))
    for side in "LR":
        swing(rig, f"shin.{side}", 0, 0.8, 0.8)
    for side in "LR":
        for old, new in (("thigh", "leg"), ("shin", "foot 1")):
            rig.data.bones[f"{old}.{side}"].name = f"{new}.{side}"
    bpy.ops.object.mode_set(mode="EDIT")
    for bone in [each for each in rig.data.edit_bones if "toe" in each.name]:
        rig.data.edit_bones.remove(bone)
    bpy.ops.object.mode_set(mode="OBJECT")
    rigged = tether.rig_character(rig)
    assert not rigged.feet, found_in(rigged)
    assert "Found no legs" in rigged.warning


def test_a_soft_arm_of_four_bones_bends_at_its_elbow():
    rig = generate(0, **BARE).rig
    bpy.ops.object.mode_set(mode="EDIT")
    bones, arm = rig.data.edit_bones, [each.name for each in rig.data.edit_bones["hand.L"].parent_recursive[1::-1]]
    for name in [each[:-1] + side for each in arm for side in "LR"]:
        bone, half = bones[name], bones.new(f"soft {name}")
        half.head, half.tail = bone.center, bone.tail
        for child in bone.children:
            child.parent = half
        half.parent = bone
    bpy.ops.object.mode_set(mode="OBJECT")
    for side in "LR":
        for name, angle in ((f"soft {arm[0]}", 0.5), (arm[1], 1.7), (f"soft {arm[1]}", 0.5)):
            turns = {1: Quaternion(), 9: Quaternion((1, 0, 0), angle)}
            key(rig.pose.bones[name[:-1] + side], "rotation_quaternion", turns)
    arms = tether.rig_character(rig).limbs[:2]
    joints = [[piece.name[:-2] for piece in each.pieces if piece.name not in each.guesses.twist_bones] for each in arms]
    assert joints == [["upper_arm", "forearm", "hand"]] * 2


def test_shins_that_hang_beside_their_thighs_do_not_bend_at_their_twist_bones():
    rig = generate(0, **BARE | {"quadruped": True, "skin": True, "twist": "in line", "wobble": 0}).rig
    bpy.ops.object.mode_set(mode="EDIT")
    for bone in rig.data.edit_bones:
        if bone.name.endswith((".L", ".R")) and not bone.name.startswith("forearm twist"):
            bone.use_connect, bone.parent = False, rig.data.edit_bones["hips"]
    bpy.ops.object.mode_set(mode="OBJECT")
    rigged = tether.rig_character(rig, join_up=True)
    assert "new parents" in rigged.warning
    joints = [
        [piece.name[:-2] for piece in each.pieces if piece.name not in each.guesses.twist_bones]
        for each in rigged.limbs
    ]
    assert sorted(joints) == [["thigh", "shin", "hock", "foot"]] * 2 + [["upper_arm", "forearm", "hand"]] * 2


SCATTERED = PLAIN | {"scattered": True, "skin": True, "clips": True, "root": True, "fingers": False}


def hierarchy_and_keys(character):
    curves = [(each.data_path, len(each.keyframe_points)) for clip in clips_of(character.rig) for each in clip.curves]
    return [
        bone.parent and bone.parent.name
        for bone in map(character.rig.data.bones.get, sorted(character.rig.data.bones.keys()))
    ], curves


def test_limbs_in_pieces_are_not_joined_up_unasked():
    before = hierarchy_and_keys(character := generate(0, **SCATTERED))
    with pytest.raises(ValueError, match="join_up=True"):
        tether.rig_character(character.rig)
    assert hierarchy_and_keys(character) == before


def test_whole_limbs_are_rigged_and_those_in_pieces_named():
    rig = generate(0, **BARE | {"skin": True}).rig
    bpy.ops.object.mode_set(mode="EDIT")
    for side in "LR":
        rig.data.edit_bones[f"forearm.{side}"].parent = None
    bpy.ops.object.mode_set(mode="OBJECT")
    rigged = tether.rig_character(rig)
    assert found_in(rigged) == [["thigh", "shin", "foot"]] * 2
    assert 'in pieces: "forearm' in rigged.warning
    assert rig.data.bones["forearm.L"].parent is None
    assert found_in(tether.rig_character(rig, join_up=True)) == [["upper_arm", "forearm", "hand"]] * 2


def test_limbs_in_pieces_are_left_so_if_another_object_plays_their_clip():
    character = generate(0, **SCATTERED)
    link("Twin", character.rig.data.copy()).animation_data_create()
    show(bpy.data.objects["Twin"], character.clips[-1], 1)
    before = hierarchy_and_keys(character)
    with pytest.raises(ValueError, match="another object plays it"):
        tether.rig_character(character.rig, join_up=True)
    assert hierarchy_and_keys(character) == before


def test_joining_limbs_up_is_taken_back_if_they_cannot_be_rigged():
    character = generate(0, **SCATTERED)
    character.rig.pose.bones["master"].scale = 1, 1.2, 1  # That shears the pieces, as no new parent could.
    before = hierarchy_and_keys(character)
    with pytest.raises(ValueError, match="would change its pose"):
        tether.rig_character(character.rig, join_up=True)
    assert hierarchy_and_keys(character) == before


@pytest.mark.parametrize("mode", ["XZY", "AXIS_ANGLE"])
def test_pieces_that_stretch_keep_their_pose_when_they_are_joined_up(mode):
    rig = generate(0, **SCATTERED | {"clips": False, "scale": 1}).rig
    for bone in rig.pose.bones:
        bone.rotation_mode = mode
    key(rig.pose.bones["thigh.L"], "scale", {1: (1, 1, 1), 9: (0.9, 1.1, 0.9)})
    channel, turns = ("rotation_euler", (0.3, 0, 0.4)) if mode == "XZY" else ("rotation_axis_angle", (0.5, 1, 0, 0))
    key(rig.pose.bones["shin.L"], channel, {1: np.multiply(turns, 0.5), 9: turns})

    def poses():
        return [(at_frame(frame), shown(rig.pose.bones["shin.L"]))[1] for frame in FRAMES]

    before = poses()
    assert len(tether.rig_character(rig, join_up=True).limbs) == 4
    assert rig.data.bones["shin.L"].parent.name == "thigh.L"
    assert_near(poses(), before, 1e-4)


def test_a_pair_whose_names_both_say_right_is_rigged():
    rig = generate(0, **BARE | {"quadruped": True}).rig
    for name in ("thigh", "shin", "hock", "foot"):
        rig.data.bones[f"{name}.L"].name = f"{name} 2.R"
    assert len(tether.rig_character(rig).feet) == 4


def test_a_hub_of_muscle_bones_on_a_thigh_is_no_hand():
    rig = generate(0, **BARE).rig
    bpy.ops.object.mode_set(mode="EDIT")
    bones = rig.data.edit_bones
    for side in "LR":
        parent = thigh = bones[f"thigh.{side}"]
        for number, offset in enumerate(0.07 * np.vstack([np.zeros(3), np.eye(3), -np.eye(3)])):
            bone = bones.new(f"muscle {number}.{side}")
            bone.head, bone.parent = thigh.head + Vector(offset), parent
            bone.tail, parent = bone.head + Vector((0, 0, 0.02)), bones[f"muscle 0.{side}"]
    bpy.ops.object.mode_set(mode="OBJECT")
    assert found_in(tether.rig_character(rig))[:2] == [["thigh", "shin", "foot"]] * 2


def test_a_loose_foot_without_skin_is_the_end_and_not_its_nearest_toe():
    rig = generate(0, **BARE | {"skin": True, "loose_feet": True, "bare_ends": True, "root": True}).rig
    bpy.ops.object.mode_set(mode="EDIT")
    bones = rig.data.edit_bones
    for side in "LR":
        foot, toe, other = bones[f"foot.{side}"], bones[f"foot toe.{side}"], bones.new(f"claw.{side}")
        other.head, other.tail, other.parent = toe.head, toe.tail, foot
        toe.use_connect, toe.head = False, foot.head
        foot.head += (foot.tail - foot.head) / 5
    bpy.ops.object.mode_set(mode="OBJECT")
    for side in "LR":
        bpy.data.objects["Skin"].vertex_groups.new(name=f"claw.{side}").add([int(side == "L")], 1, "REPLACE")
    bpy.data.objects["Skin"].vertex_groups["hips"].remove([0, 1])
    assert found_in(tether.rig_character(rig))[:2] == [["thigh", "shin", "foot"]] * 2


def test_the_half_of_a_hoof_that_the_goal_does_not_turn_is_named():
    rig = generate(0, **BARE | {"skin": True}).rig
    bpy.ops.object.mode_set(mode="EDIT")
    bones = rig.data.edit_bones
    for side in "LR":
        toe, foot = bones[f"foot toe.{side}"], bones[f"foot.{side}"]
        toe.use_connect, toe.parent, toe.head = False, foot.parent, foot.head
    bpy.ops.object.mode_set(mode="OBJECT")
    assert 'Turning a goal does not turn "foot' in tether.rig_character(rig).warning


def test_toes_that_would_stay_behind_are_named():
    rig = generate(0, **BARE | {"skin": True}).rig
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones["foot toe.L"].parent = None
    bpy.ops.object.mode_set(mode="OBJECT")
    assert 'Check "foot toe.L"' in tether.rig_character(rig).warning


def test_a_short_hem_is_not_named_as_a_limb_that_was_left():
    rig = generate(0, **BARE).rig
    bpy.ops.object.mode_set(mode="EDIT")
    bones = rig.data.edit_bones
    upper, hand, parent = bones["upper_arm.L"].head, bones["hand.L"].head, bones["hips"]
    for at in range(3):
        bone = bones.new(f"Suso {at}")
        bone.head = bones["thigh.L"].head + 0.3 * at * (hand - upper)
        bone.tail, bone.parent, parent = bone.head + 0.1 * (hand - upper), parent, bone
    bpy.ops.object.mode_set(mode="OBJECT")
    assert "Left" not in tether.rig_character(rig).warning


def test_nameless_hair_is_not_named_as_a_limb_that_was_left():
    rig = generate(0, **BARE | {"extras": True, "naming": "numbered"}).rig
    assert "Left" not in tether.rig_character(rig).warning


def test_a_collar_bone_is_no_upper_arm_though_the_arm_has_no_hand_and_is_misnamed():
    rig = generate(0, **BARE).rig
    bpy.ops.object.mode_set(mode="EDIT")
    bones = rig.data.edit_bones
    for side in "LR":
        hand = bones[f"hand.{side}"]
        lower, upper, collar = hand.parent_recursive[:3]
        bones.remove(hand)
        spine = (bones["thigh.L"].head + bones["thigh.R"].head) / 2
        out = bones[f"thigh.{side}"].head - spine
        rise = upper.head - spine - (upper.head - spine).project(out)
        collar.head = spine + rise
        collar.tail = upper.head = collar.head + out.normalized() * 0.27
        upper.tail = lower.head = upper.head - rise.normalized() * 0.34
        lower.tail = lower.head - rise.normalized() * 0.36
        for bone, name in ((lower, "arm"), (upper, "forearm"), (collar, "shoulder")):
            bone.name = f"{name}.{side}"
    bpy.ops.object.mode_set(mode="OBJECT")
    arms = tether.rig_character(rig).limbs[:2]
    assert [[piece.name[:-2] for piece in arm.pieces[:2]] for arm in arms] == [["forearm", "arm"]] * 2


def test_a_stub_of_a_foot_is_no_third_segment_of_an_animals_leg():
    steps = [(0, 0, 1.7), (0, -0.24, -0.96), (0, 0.13, -0.55), (0, -0.05, -0.17), (0, -0.2, -0.02)]
    joints, names = np.cumsum(steps, axis=0) + np.array([0.5, 0, 0]), ["leg", "foreleg", "foot", "foot b"]
    still = np.tile(np.eye(4), (1, 4, 1, 1))
    skins = [np.empty((0, 3))] * 4
    leg = Skeleton(
        names, [""] * 4, [-1, 0, 1, 2], joints[:-1], joints[1:], np.ones(4, bool), skins, still, still[0], np.eye(3)
    )
    costs = costs_of(Line(leg, [0, 1, 2, 3]), Stance(np.zeros(3), np.eye(3)[0], np.eye(3)[2], is_quadruped=True))
    assert min(costs, key=costs.get) == (0, 1, 2)


@pytest.mark.parametrize(("swing", "way"), [(0, -1), (13, 1)])
def test_an_animals_slight_bend_at_rest_is_doubted_if_a_clip_bends_it_as_usual(swing, way):
    design = _Design(0, traits_for(0, **BARE | {"quadruped": True, "wobble": 0, "tails": True}))
    for side in "LR":
        upper, lower = design.bones[f"upper_arm.{side}"], design.bones[f"forearm.{side}"]
        upper[1][1] = lower[0][1] = lower[0][1] - 0.05 * (upper[0][2] - upper[1][2])  # 6 degrees the wrong way.
    character = design.built()
    rig, back = character.rig, Vector(character.limbs[0].sides[0])
    elbow = rig.pose.bones["forearm.L"]
    axis = (rig.matrix_world @ elbow.bone.matrix_local).to_quaternion().inverted() @ back.cross(Vector((0, 0, -1)))
    key(elbow, "rotation_quaternion", {1: (1, 0, 0, 0), 9: Quaternion(axis, np.radians(swing))})
    (limb,) = (each for each in tether.rig_character(rig, "IK").limbs if each.pieces[1].name == "forearm.L")
    stored = rig.matrix_world @ limb.pieces[0].bone.matrix_local
    assert (stored.to_quaternion() @ Vector(limb.constraints[0].bend_side)).dot(back) * way > 0.5
