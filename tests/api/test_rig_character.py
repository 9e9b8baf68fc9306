"""Rig Character, on generated skeletons whose limbs are known."""

import bpy
import numpy as np
import pytest
import tether
from limb_scenes import select
from mathutils import Matrix, Quaternion, Vector
from scenes import armature, assert_near, at_frame, codes, empty, key, position, shown
from skeletons import FRAMES, PLAIN, contents, generate, move
from tether.addon.api.limb.anatomy import Anatomy
from tether.addon.data.animation import play
from tether.addon.maths.anatomy.body import holder_of
from tether.addon.maths.anatomy.sides import side_of_joint

pytestmark = pytest.mark.usefixtures("scene")


def played(character, names):
    poses = []
    for clip in character.clips:
        play(character.rig.animation_data, clip, clip.slots[0].identifier if hasattr(clip, "slots") else None)
        poses += [at_frame(frame, *(character.rig.pose.bones[name] for name in names)) for frame in (2, *FRAMES[::-1])]
    return np.array(poses)


def by_base(rigged):
    return {limb.pieces[0].name: limb for limb in rigged.limbs}


def is_read_rightly(character):
    anatomy = Anatomy.of(character.rig)
    skeleton, body = anatomy.skeleton, anatomy.body
    found = {anatomy.ref(limb.bones[0]).bone: limb for limb in body.limbs} if body else {}
    for true in character.limbs:
        if not (limb := found.pop(true.joints[0], None)):
            return False
        *joints, end = (anatomy.ref(bone).bone for bone in limb.bones)
        if joints != true.joints or true.end not in (end, None) or true.is_leg != any(limb is leg for leg in body.legs):
            return False
        sides = [skeleton.world @ side_of_joint(skeleton, body, limb, at)[0] for at in range(1, len(joints))]
        holder = anatomy.ref(holder_of(skeleton, body, limb)).bone
        if min(map(np.dot, sides, true.sides)) < 0.9 or holder != character.holder:
            return False
    return not found


def test_limbs_are_found_whatever_the_exporter_did():
    wrong = []
    for seed in range(66):
        given = {"quadruped": True, "collar": True, "level_girdles": True} if seed >= 60 else {}
        wrong += [seed] * (not is_read_rightly(generate(seed, **given)))
        bpy.data.batch_remove([*bpy.data.objects, *bpy.data.actions])
    assert wrong == []


BIPED = {"quadruped": False, "skin": True, "hands": True, "sword": False}
ODD = {
    "bare ends beside twist bones": BIPED
    | {"bare_ends": True, "twist": "beside", "fingers": False, "toes": False, "loose_feet": False},
    "bare shins": BIPED | {"bare_shins": True, "loose_feet": True, "clips": True, "leaves": False, "twist": "none"},
    "sleeves": BIPED | {"sleeves": True, "fingers": True},
    "shoulder blades": {"quadruped": True, "collar": True, "blades": True},
}


@pytest.mark.parametrize("name", ODD)
def test_limbs_are_found_in_odd_exports(name):
    wrong = []
    for seed in range(8):
        wrong += [seed] * (not is_read_rightly(generate(seed, **ODD[name])))
        bpy.data.batch_remove([*bpy.data.objects, *bpy.data.actions])
    assert wrong == []


@pytest.mark.parametrize(
    ("seed", "traits"),
    [
        (0, {"clips": True, "twist": "in line", "wobble": 3, "quadruped": False}),
        (1, {"clips": False, "twist": "in line", "wobble": 3, "quadruped": False, "skin": True, "arms": 0}),
        (2, {"clips": True, "hands": False, "loose_feet": True, "quadruped": False, "skin": True}),
        (3, {"clips": False, "hands": False, "loose_feet": True, "quadruped": False, "skin": True}),
        (4, {"clips": True, "quadruped": True}),
        (5, {"clips": False, "quadruped": True}),
        (10, {"scattered": True, "skin": True, "clips": True, "quadruped": False, "twist": "in line"}),
        (11, {"scattered": True, "skin": True, "clips": True, "quadruped": True, "loose_feet": False}),
        (12, {"scattered": True, "skin": True, "clips": False, "quadruped": False, "tails": True}),
        *((seed, {}) for seed in range(6, 10)),
    ],
)
def test_clips_play_as_before_ends_reach_their_goals_and_joints_bend_their_own_way(seed, traits):
    character = generate(seed, **traits)
    rig, names = character.rig, character.rig.pose.bones.keys()
    before, resting = played(character, names), {name: shown(rig.pose.bones[name]) for name in names}
    rigged = tether.rig_character(rig, join_up=character.traits["scattered"])
    on_return = [rig.matrix_world @ rig.pose.bones[name].head for name in names]
    assert_near(on_return, [resting[name][:3, 3] for name in names], 1e-4)
    assert_near(played(character, names), before, 1e-4 * max(*rig.scale, 1))
    assert_near([position(rig.pose.bones[name]) for name in names], [resting[name][:3, 3] for name in names], 1e-4)
    assert len(rigged.limbs) == 4
    assert len(rigged.feet) == sum(true.is_leg for true in character.limbs)
    random = np.random.default_rng(seed)
    for true in character.limbs:
        limb = by_base(rigged)[true.joints[0]]
        goal, joints = limb.controls[0], [*(rig.pose.bones[name] for name in true.joints), limb.pieces[-1]]
        assert (goal.parent.name if goal.parent else "") == character.holder
        start, base = position(joints[-1]), position(joints[0])
        offset = 0.3 * (base - start) + random.uniform(-0.03, 0.03, 3)
        move(goal, offset)
        assert_near(position(joints[-1]), start + offset, 1e-4)
        assert codes(joints[-1]) == []
        for before_joint, joint, after, side in zip(joints, joints[1:], joints[2:], true.sides, strict=False):
            # Seen from the segment before the joint, taken back to its rest.
            back = np.array(rig.matrix_world @ before_joint.bone.matrix_local) @ np.linalg.inv(shown(before_joint))
            beyond = back[:3, :3] @ (position(joint) - position(after))
            assert beyond @ side > 0.2 * np.linalg.norm(beyond), joint.name


def test_an_offset_is_three_keys_and_shows_in_no_other_clip():
    character = generate(0, **PLAIN, clips=True, root=False)
    before = played(character, ["hand.L"])[:, 0, :3, 3]
    goal = by_base(tether.rig_character(character.rig))["upper_arm.L"].controls[0]
    raised = np.linalg.solve(shown(character.rig)[:3, :3], (0, 0, 0.1))
    key(goal, "location", {1: (0, 0, 0), 9: (0, 0, 0), 5: raised})
    moves = played(character, ["hand.L"])[:, 0, :3, 3] - before
    assert_near(moves[5:], [(0, 0, 0), (0, 0, 0.1), (0, 0, 0)], 1e-4)
    at_frame(5, goal)
    assert_near(played(character, ["hand.L"])[:4, 0, :3, 3], before[:4], 1e-4)


@pytest.mark.parametrize("is_quadruped", [False, True])
def test_with_ik_the_clips_play_as_before_and_match_moves_nothing(is_quadruped):
    character = generate(1, clips=True, quadruped=is_quadruped)
    names = character.rig.pose.bones.keys()
    before = played(character, names)
    rigged = tether.rig_character(character.rig, "IK")
    assert rigged.warning.count("Match to IK") == 1
    assert_near(played(character, names), before, 1e-6)
    at_frame(5)
    assert max(tether.match(limb.pieces[-1], "IK") for limb in rigged.limbs) < 1e-3


def test_the_sides_get_their_colours_without_names_and_facing_any_way():
    for seed in range(3):
        character = generate(seed, **PLAIN | {"naming": "numbered", "toes": True, "clips": False, "skin": False})
        limbs = by_base(tether.rig_character(character.rig))
        colors = [limbs[true.joints[0]].controls[1].bone.color.custom.normal for true in character.limbs]
        assert list(map(np.argmax, colors)) == [2, 2, 0, 0]  # Blue on the left, then red.


@pytest.mark.parametrize("mode", ["QUATERNION", "ZXY"])
def test_limits_hold_the_clips_and_no_more(mode):
    character = generate(2, **PLAIN, clips=True, root=True)
    rig, names = character.rig, character.rig.pose.bones.keys()
    if mode != "QUATERNION":
        rig.pose.bones["shin.L"].rotation_mode = mode
        key(rig.pose.bones["shin.L"], "rotation_euler", {1: (0.1, 0, 0), 9: (4, 0.2, -1)})
        played(character, names)  # The other clip finds the knee as this one left it.
    before = played(character, names)
    tether.rig_character(rig, limits=True)
    assert_near(played(character, names), before, 1e-4 * max(rig.scale))
    limited = {stack.bone for stack in rig.tether.bones if "Limit Rotation" in stack.constraints}
    assert limited == {name for true in character.limbs for name in (*true.joints, true.end)}
    elbow = rig.pose.bones["forearm.R"]
    at_frame(5)
    elbow.rotation_quaternion.invert()  # As far as the clip bends it, backwards.
    assert tether.distance_to_limit(elbow, "Limit Rotation") < 1e-5


def test_limbs_that_are_rigged_already_are_left_and_named():
    rig = generate(3, **PLAIN, clips=False).rig
    native = rig.pose.bones["shin.L"].constraints.new("IK")
    native.target, native.chain_count = empty("Native Goal"), 2
    tether.rig_pieces([rig.pose.bones[f"{name}.R"] for name in ("upper_arm", "forearm", "hand")], "IK")
    rigged = tether.rig_character(rig)
    assert sorted(by_base(rigged)) == ["thigh.R", "upper_arm.L"]
    assert [foot.name for foot in rigged.feet] == ["foot.R"]
    assert all(name in rigged.warning for name in ('"thigh.L"', '"upper_arm.R"'))
    before = contents(rig)
    assert tether.rig_character(rig).limbs == []
    assert contents(rig) == before


def test_an_arm_with_no_twin_is_left_and_named():
    rig = generate(4, **PLAIN, clips=False, skin=False, collar=False).rig
    bpy.ops.object.mode_set(mode="EDIT")
    for bone in [rig.data.edit_bones["upper_arm.R"], *rig.data.edit_bones["upper_arm.R"].children_recursive]:
        rig.data.edit_bones.remove(bone)
    bpy.ops.object.mode_set(mode="OBJECT")
    rigged = tether.rig_character(rig)
    assert sorted(by_base(rigged)) == ["thigh.L", "thigh.R"]
    assert '"upper_arm.L"' in rigged.warning


def test_a_character_that_lies_down_or_shows_its_rest_is_rigged_too():
    character = generate(5, **PLAIN, clips=False, toes=True)
    character.rig.matrix_world = Matrix.Rotation(np.pi / 2, 4, "X") @ character.rig.matrix_world
    character.rig.data.pose_position = "REST"
    rigged = tether.rig_character(character.rig)
    assert sorted(foot.name for foot in rigged.feet) == ["foot.L", "foot.R"]
    assert (len(rigged.limbs), character.rig.data.pose_position) == (4, "REST")
    assert "Rest Position" in rigged.warning


def test_motion_capture_that_rests_in_a_heap_is_read_from_its_clips():
    rig = generate(8, **PLAIN, clips=False, skin=False, tails=True, root=False).rig
    upright = {bone.name: bone.matrix_local.copy() for bone in rig.data.bones}
    bpy.ops.object.mode_set(mode="EDIT")
    for bone in rig.data.edit_bones:
        bone.use_connect = False
    for bone in rig.data.edit_bones:  # Each bone has the axes of the first, as a BVH file may leave them.
        above = bone.parent
        offset = (upright[above.name].inverted() @ upright[bone.name]).translation if above else Vector()
        bone.matrix = Matrix.Translation((above.head if above else Vector()) + offset)
    bpy.ops.object.mode_set(mode="OBJECT")
    for bone in rig.pose.bones:
        turn = upright[bone.parent.name].inverted() @ upright[bone.name] if bone.parent else upright[bone.name]
        key(bone, "rotation_quaternion", {1: turn.to_quaternion()})
    rigged = tether.rig_character(rig)
    assert sorted(limb.pieces[-1].name for limb in rigged.limbs) == ["foot.L", "foot.R", "hand.L", "hand.R"]
    assert sorted(foot.name for foot in rigged.feet) == ["foot.L", "foot.R"]


def test_a_rest_that_an_importer_guessed_wrongly_is_passed_over_for_the_pose():
    rig = generate(9, **PLAIN, clips=False, skin=False, tails=True, toes=True).rig
    meant = {bone.name: bone.matrix_local.copy() for bone in rig.data.bones}
    bpy.ops.object.mode_set(mode="EDIT")
    for bone in rig.data.edit_bones:
        bone.use_connect = False
    for name in ("hand.R", "foot.R"):
        for bone in (wrong := rig.data.edit_bones[name], *wrong.children_recursive):
            bone.translate(30 * meant[name].translation)
    bpy.ops.object.mode_set(mode="OBJECT")
    for name in ("hand.R", "foot.R"):
        rig.pose.bones[name].matrix = meant[name]
    ends = sorted(limb.pieces[-1].name for limb in tether.rig_character(rig).limbs)
    assert ends == ["foot.L", "foot.R", "hand.L", "hand.R"]


def reshaped(rig, places=(), added=()):
    """Move the heads of bones, and add lines of them. Places are those of the design: upright, and on the left."""
    bpy.ops.object.mode_set(mode="EDIT")
    bones = rig.data.edit_bones
    hips, across = bones["hips"].head, (bones["thigh.L"].head - bones["thigh.R"].head).normalized()
    up = (bones["spine 0"].head - hips).normalized()
    for bone in bones:
        bone.use_connect = False
    for side, way in (("L", 1), ("R", -1)):
        axes = Matrix((way * across, up.cross(across), up)).transposed()
        for name, start, offset in places:
            bones[f"{name}.{side}"].translate(
                bones[f"{start}.{side}"].head + axes @ Vector(offset) - bones[f"{name}.{side}"].head
            )
        for name, above, steps in added:
            parent = bones.get(f"{above}.{side}") or bones[above]
            for at, step in enumerate(steps):
                bone = bones.new(f"{name} {at}.{side}")
                bone.head = parent.head + axes @ Vector(step)
                bone.tail, bone.parent, parent = bone.head + axes @ Vector(step) / 2, parent, bone
    bpy.ops.object.mode_set(mode="OBJECT")


BARE = PLAIN | {"clips": False, "skin": False, "scale": 1, "tails": True, "leaves": False, "fingers": False}
BARE |= {"collar": True, "toes": True}
COAT = [(0.05, 0.05, -0.1), *[(0.02, 0.03, -0.2)] * 3]
BUILDS = {
    "wide shoulders": {
        "places": [
            ("upper_arm", "shoulder", (0.33, 0, -0.12)),
            ("forearm", "upper_arm", (0, 0, -0.15)),
            ("hand", "forearm", (0, 0, -0.26)),
        ]
    },
    "tiny arms": {"places": [("forearm", "upper_arm", (0.06, 0, 0)), ("hand", "forearm", (0.06, 0, 0))]},
    "a coat on the shins": {"added": [("Coat", "shin", COAT), ("CoatBack", "shin", np.multiply(COAT, (0, 2, 1)))]},
    "plaits": {"added": [("Hair", "head 1", [(0.1, 0, -0.2)] * 4)]},
    "a head with tufts": {"added": [("Tuft", "head 1", [(0.3, 0, 0.3)])]},
}


@pytest.mark.parametrize("name", BUILDS)
def test_an_odd_build_is_rigged_by_its_names_with_no_warning(name):
    reshaped(rig := generate(0, **BARE).rig, **BUILDS[name])
    rigged = tether.rig_character(rig)
    found = sorted([piece.name[:-2] for piece in limb.pieces] for limb in rigged.limbs)
    assert found == [["thigh", "shin", "foot"]] * 2 + [["upper_arm", "forearm", "hand"]] * 2
    assert rigged.warning == ""


def test_an_odd_build_without_names_is_named_as_doubtful():
    reshaped(rig := generate(0, **BARE).rig, **BUILDS["wide shoulders"])
    for number, bone in enumerate(list(rig.data.bones)):
        bone.name = f"Bone{number}"
    assert "Check the joints" in tether.rig_character(rig).warning


def test_a_flattened_skeleton_without_skin_is_refused_with_its_cause():
    rig = generate(0, **PLAIN, skin=False).rig
    bpy.ops.object.mode_set(mode="EDIT")
    for bone in rig.data.edit_bones:
        bone.parent = None
    bpy.ops.object.mode_set(mode="OBJECT")
    before = contents(rig)
    with pytest.raises(ValueError, match="do not hang from one another"):
        tether.rig_character(rig)
    assert contents(rig) == before


def lines(*starts_and_steps, count=4):
    bones = {"Stem": ((0, 0, 0), (0, 0, 1))}
    for line, (start, step) in enumerate(starts_and_steps):
        for at in range(count):
            head = np.add(start, np.multiply(at, step))
            bones[f"{line}-{at}"] = head, head + step, f"{line}-{at - 1}" if at else "Stem"
    return bones


NO_CHARACTERS = {
    "one bone": lines(),
    "a chain": lines(((0, 0, 1), (0, 0, 1)), count=30),
    "a hand": lines(*(((x, 0, 1), (x / 10, 0, 0.3)) for x in (-0.4, -0.2, 0, 0.2, 0.4))),
    "a hanging hand": lines(*(((x, 0, -1), (x / 10, 0, -0.3)) for x in (-0.3, -0.1, 0.1, 0.3))),
    "a tree": lines(((0, 0, 1), (0, 0, 1)), *(((x, 0, 1), (5 * x, 0, 0.4)) for x in (-0.1, 0.1))),
    "a machine": {
        f"{name}.{side}": ((x, at, 1), (x, at + 1, 1), *[f"arm{at - 1}.{side}"] * (at > 0))
        for side, x, last in (("L", 1, "wrist"), ("R", -1, "arm2"))
        for at, name in enumerate(("arm0", "arm1", last))
    },
    "legs without knees": {"Body": ((0, 0, 1), (0, 0, 2))}
    | {f"leg.{side}": ((x, 0, 1), (x, 0, 0.1), "Body") for side, x in (("L", 0.5), ("R", -0.5))}
    | {f"b.{side}": ((x, 0, 0.1), (x, -0.8, 0), f"leg.{side}") for side, x in (("L", 0.5), ("R", -0.5))},
    "legs on hip bones": {"Body": ((0, 0, 1), (0, 0, 2))}
    | {f"hip.{side}": ((0, 0, 1), (x, 0, 1), "Body") for side, x in (("L", 0.8), ("R", -0.8))}
    | {f"leg.{side}": ((x, 0, 1), (x, 0, 0), f"hip.{side}") for side, x in (("L", 0.8), ("R", -0.8))},
    "wings": lines(*(((x, 0, 1), (5 * x, 0, 0)) for x in (-0.1, 0.1))),
}


@pytest.mark.parametrize("name", NO_CHARACTERS)
def test_what_is_no_character_is_refused_and_left_alone(name):
    before = contents(rig := armature(NO_CHARACTERS[name]))
    with pytest.raises(ValueError, match="no pair of arms or legs"):
        tether.rig_character(rig, limits=True)
    assert contents(rig) == before


def test_bad_arguments_are_named():
    rig = generate(6, **PLAIN).rig
    for given, cause in (((empty(),), "must be an armature"), ((None,), "must be an armature"), ((rig, "FK"), "IK, ")):
        with pytest.raises(ValueError, match=cause):
            tether.rig_character(*given)


def test_the_button_takes_the_skin_for_its_armature_and_leaves_a_goal_ready():
    rig = generate(7, **PLAIN, skin=True).rig
    select(bpy.data.objects["Skin"])
    assert bpy.ops.tether.rig_character() == {"FINISHED"}
    assert (bpy.context.object, rig.mode) == (rig, "POSE")
    assert [bone.name[:-1] for bone in bpy.context.selected_pose_bones] == ["hand Goal."]


def test_an_offset_leg_of_three_segments_shares_the_added_fold_as_at_rest():
    character = generate(4, **PLAIN | {"quadruped": True}, clips=True, tails=True)
    rig, true = character.rig, character.limbs[1]
    goal = by_base(tether.rig_character(rig))[true.joints[0]].controls[0]
    rig.animation_data.action = None
    joints, folded = [rig.pose.bones[name] for name in (*true.joints, true.end)], []
    for bends in ((0.45, 0.02), (0.22, 0.2)):
        goal.location = 0, 0, 0
        for before, joint, after, bend in zip(joints, joints[1:], joints[2:], bends, strict=False):
            rest = joint.bone.matrix_local.to_3x3().inverted()
            first, second = (
                rest @ (b.bone.head_local - a.bone.head_local) for a, b in ((before, joint), (joint, after))
            )
            joint.rotation_quaternion = Quaternion(first.cross(second), bend - first.angle(second))
        move(goal, 0.2 * (position(joints[0]) - position(joints[-1])))
        thigh, shin, hock = map(Vector, np.diff([position(joint) for joint in joints], axis=0))
        folded.append((thigh.angle(shin), shin.angle(hock)))
    assert_near(*folded, 0.6)  # Shared in proportion, the hock would swing by 1.2.


def test_the_pose_that_one_clip_leaves_behind_is_not_read_into_the_others():
    character = generate(2, **PLAIN | {"loose_feet": True}, clips=True, skin=True, scale=1)
    rig, names = character.rig, ("thigh.L", "shin.L", "foot.L")
    rig.animation_data.action = None
    key(rig.pose.bones["hips"], "scale", {1: (1, 1, 1), 60: (1, 1, 1)})
    rig.animation_data.action.use_fake_user = True
    play(rig.animation_data, clip := character.clips[0], clip.slots[0].identifier if hasattr(clip, "slots") else None)
    seen = []
    for frame in FRAMES[:2]:
        at_frame(frame)
        skeleton = Anatomy.of(rig).skeleton
        seen.append(skeleton.motions[:, [skeleton.names.index(name) for name in names]])
    assert_near(*seen)


def test_the_pole_of_a_leg_that_is_not_flat_rests_where_it_changes_nothing():
    character = generate(4, **PLAIN | {"quadruped": True}, clips=False, skin=False, scale=1)
    bpy.ops.object.mode_set(mode="EDIT")
    bones = character.rig.data.edit_bones
    for side, other in ("LR", "RL"):
        bones[f"hock.{side}"].head += 0.1 * (bones[f"thigh.{side}"].head - bones[f"thigh.{other}"].head)
    bpy.ops.object.mode_set(mode="OBJECT")
    leg = by_base(tether.rig_character(character.rig))["thigh.L"]
    assert len(leg.pieces) == 4
    assert_near([control.location for control in leg.controls], np.zeros((2, 3)))
