"""Reach in real Blender."""

import bpy
import numpy as np
import pytest
import tether
from mathutils import Vector
from reach_scenes import JOINTS, NAMES, STYLES, activate, key_goal, make_leg, turn, walk
from reach_support import bends_of, lengths_of, plain_reach
from scenes import (
    assert_near,
    codes,
    empty,
    key,
    mesh,
    position,
    rendered,
    save_and_reload,
    shown,
    shown_vertices,
    skin,
)
from tether.addon.data.stacks import TransformRef
from tether.addon.engine.results.groups import outlined
from tether.addon.kinds.core.sketch import FAINT, LIMB, Sketch
from tether.addon.kinds.limb.reach import Reach

pytestmark = pytest.mark.usefixtures("scene")
UP = np.array((0, 0, 1.0))


def floor(owner, height):
    geometry = {"type": "BOX", "size": (100, 100, 100), "center": (0, 0, 50 + height)}
    tether.add(owner, "KEEP_IN_VOLUME", geometry=geometry)
    tether.stack(owner).space = "WORLD"


@pytest.mark.parametrize("has_pole", [False, True])
def test_it_agrees_with_blenders_own_ik(has_pole):
    ours, native = make_leg(), make_leg()
    ours.add(end_rotation="FOLLOW", pole_target=ours.pole if has_pole else None)
    solver = native.chain[1].constraints.new("IK")
    solver.target, solver.subtarget, solver.chain_count = native.root, "Goal", 2
    if has_pole:
        solver.pole_target, solver.pole_subtarget = native.root, "Pole"
        # Blender aims the thigh's X, turned by this angle towards its Z, at the pole.
        x, _, z = np.array(native.chain[0].bone.matrix_local)[:3, :3].T
        solver.pole_angle = np.arctan2(-z[1], -x[1])
    offsets = [(0, 0.3, 0.5), (0, -0.8, 1), (0, 0.2, 0.1)] + [(0.7, 0.1, 0.6), (-0.5, -0.4, 1.2)] * has_pole
    for offset in offsets:
        for leg in (ours, native):
            leg.goal.location = (0, 0, 0)
            leg.move(leg.goal, offset)
            leg.move(leg.pole, (0.2 * has_pole, 0, 0))
        assert_near(ours.poses(), native.poses(), 2e-3)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("offset", [(0.3, 0.2, 0.6), (0.5, 0, -1)], ids=["bent", "stretched"])
def test_it_bends_and_stretches_on_top_of_a_clip(style, offset):
    leg = make_leg(style)
    walk(leg)
    animated = leg.poses(5)
    leg.add(stretch=1, softness=0.1, volume_mode="ROUND")
    leg.move(leg.goal, offset)
    expected = plain_reach(
        animated, position(leg.goal), position(leg.pole), stretch=1, softness=0.1, volume_mode="ROUND"
    )
    assert_near(leg.poses(), expected, 2e-5)
    assert codes(leg.foot) == []
    leg.reach.ik = 0
    assert_near(leg.poses(), animated, 1e-6)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("scale", [(-1, 1, 1), (2, 0.5, 1), (-0.01, -0.02, -0.01)])
def test_a_transformed_root_does_the_same_to_the_result(style, scale):
    leg = make_leg(style)
    leg.add(stretch=1, end_rotation="TARGET", twist=0.5)
    leg.move(leg.goal, (0.6, 0.3, -0.4))
    turn(leg.goal, (0.3, 0.2, 0.9))
    plain = leg.poses()
    leg.root.parent = above = empty("Above", (1, 2, 3), rotation_euler=(0.4, 0.5, 0.6), scale=scale)
    assert_near(np.linalg.inv(shown(above)) @ leg.poses(), plain, 2e-4)


@pytest.mark.parametrize(
    "traits",
    [{"inherit_scale": name} for name in ("NONE", "AVERAGE", "ALIGNED", "FIX_SHEAR", "NONE_LEGACY")]
    + [{"use_inherit_rotation": False}, {"use_local_location": False}],
    ids=str,
)
@pytest.mark.parametrize("style", ["connected", "imported"])
def test_what_a_bone_inherits_makes_no_difference(style, traits):
    leg = make_leg(style)
    for bone in leg.chain:
        for name, value in traits.items():
            setattr(bone.bone, name, value)
    walk(leg)
    leg.hips.scale = (1.2, 1.2, 1.2)
    animated = leg.poses(5)
    leg.add(stretch=1)
    leg.move(leg.goal, (0.8, 0, -1))
    assert_near(leg.poses(), plain_reach(animated, position(leg.goal), position(leg.pole), stretch=1), 1e-3)


@pytest.mark.parametrize("style", STYLES)
def test_a_limit_above_lifts_a_clips_foot_and_the_knee_bends_forwards(style):
    leg = make_leg(style)
    walk(leg, swing=0.1)
    animated = [leg.poses(frame) for frame in range(1, 10)]
    floor(leg.foot, 0.3)
    tether.add(leg.foot, "REACH")
    lifts = 0
    for frame, before in enumerate(animated, 1):
        after, lift = leg.poses(frame), max(0.3 - before[2, 2, 3], 0)
        assert_near(after[2, :3, 3], before[2, :3, 3] + lift * UP)
        assert_near(after[2, :3, :3], before[2, :3, :3])
        assert_near(lengths_of(after), lengths_of(before))
        if lift:
            lifts += 1
            assert after[1, 1, 3] < after[[0, 2], 1, 3].mean() - 0.1
        else:
            assert_near(after, before, 1e-6)
    assert 0 < lifts < 9
    assert codes(leg.foot) == []


def test_a_limited_knee_stays_legal_and_the_foot_falls_short():
    leg = make_leg()
    rest = bends_of(leg.poses())[0]
    tether.add(leg.chain[1], "LIMIT_CONE", swing_max=(0.5, 0.5))
    leg.add()
    leg.move(leg.goal, UP)
    assert_near(bends_of(leg.poses()), rest + 0.5, 1e-4)
    assert_near(lengths_of(leg.poses()), np.linalg.norm(np.diff(JOINTS, axis=0), axis=1))


def test_the_skin_of_a_stretched_leg_stays_closed_and_the_shoe_keeps_its_size():
    leg = make_leg()
    vertices = [JOINTS[1], JOINTS[1], JOINTS[2], JOINTS[2], JOINTS[2] + (0, -0.3, 0)]
    body = mesh("Body", vertices)
    skin(body, leg.root, {"Thigh": [0], "Shin": [1, 2], "Foot": [3, 4]})
    leg.add(stretch=1, softness=0.2)
    leg.move(leg.goal, (1, 1, -1))
    knee, also_knee, ankle, also_ankle, toe = shown_vertices(body)
    assert_near([knee, ankle, ankle, toe - ankle], [also_knee, also_ankle, position(leg.goal), (0, -0.3, 0)])


def test_keyed_settings_hold_in_any_order_in_a_render_and_after_loading(tmp_path):
    leg = make_leg()
    walk(leg)
    key(leg.add(stretch=1), "ik", {1: 0, 4: 1})
    key_goal(leg, {1: (0, 0, 0.5), 4: (0, 1, -0.5)})
    played = {frame: leg.poses(frame) for frame in (1, 2, 3, 4)}
    for frame in (3, 1, 4, 2):
        assert_near(leg.poses(frame), played[frame])
    for frame, poses in rendered([1, 4], *leg.chain).items():
        assert_near(poses, played[frame])
    save_and_reload(tmp_path / "leg.blend")
    assert_near(shown(bpy.data.objects["Rig"].pose.bones["Shin"]), played[2][1])


def test_a_longer_chain_takes_in_more_parents():
    leg = make_leg()
    hips = shown(leg.hips)
    leg.move(leg.goal, (0.3, 0, 0.4))
    leg.add()
    assert_near(shown(leg.hips), hips)
    leg.reach.chain_length = 3
    assert_near(position(leg.foot), position(leg.goal))
    assert np.abs(shown(leg.hips) - hips).max() > 0.05


def _overlap(leg):
    tether.add(leg.chain[1], "REACH", chain_length=1)
    leg.add()


def _native_ik(leg):
    solver = leg.chain[1].constraints.new("IK")
    solver.target, solver.chain_count = empty("Native", JOINTS[2]), 2
    leg.add()


@pytest.mark.parametrize(
    ("spoil", "code"),
    [
        (lambda leg: leg.add(chain_length=5), "CHAIN_TOO_SHORT"),
        (lambda leg: leg.add(target=leg.chain[1]), "TARGET_IN_CHAIN"),
        (lambda leg: leg.add(pole_target=leg.foot), "TARGET_IN_CHAIN"),
        (_overlap, "CHAINS_OVERLAP"),
        (_native_ik, "IK_OVERRIDE"),
        (lambda leg: leg.add(stretch_mode="MOVE_JOINTS"), "CONNECTED_CHAIN"),
        (lambda leg: leg.add(volume_min=3), "MIN_ABOVE_MAX"),
    ],
)
def test_bad_input_is_named_and_the_limb_keeps_its_pose(spoil, code):
    leg = make_leg()
    before = leg.poses()
    leg.move(leg.goal, UP)
    spoil(leg)
    assert code in [each for bone in leg.chain for each in codes(bone)]
    assert_near(leg.poses(), before, 1e-3)


def test_one_click_lets_connected_bones_move_their_joints():
    leg = make_leg()
    leg.chain[1].location = (1, 1, 1)  # Blender ignores it so far.
    leg.add(stretch=1, stretch_mode="MOVE_JOINTS")
    leg.move(leg.goal, -UP)
    activate(leg.goal)
    category, name = Reach.fixes[codes(leg.foot)[0]].split(".")
    assert getattr(getattr(bpy.ops, category), name)() == {"FINISHED"}
    thigh, shin, foot = (leg.root.pose.bones[each] for each in NAMES)
    assert codes(foot) == []
    assert_near([position(each) for each in (thigh, shin, foot)], np.linspace(JOINTS[0], JOINTS[2] - UP, 3), 1e-4)
    assert_near(np.linalg.svd(shown(shin)[:3, :3])[1], 1)


def test_the_outline_runs_through_the_joints_and_to_the_controls():
    leg = make_leg()
    leg.add()
    leg.move(leg.goal, (0, 3, 0))
    joints, sketch = leg.joints(), Sketch()
    ((_, shown, steps),) = outlined([TransformRef.of(leg.foot)], bpy.context.evaluated_depsgraph_get())
    Reach().sketch(sketch, steps[0], shown, 1.0)
    assert_near(np.concatenate(sketch.lines[LIMB]), [joints[:2], joints[1:]])
    assert_near(np.concatenate(sketch.lines[FAINT]), [(joints[2], position(leg.goal)), (joints[1], position(leg.pole))])


@pytest.mark.parametrize("style", ["imported", "objects"])
def test_a_segment_of_no_length_is_named_until_it_has_one(style):
    leg = make_leg(style, JOINTS[[0, 0, 2]])
    leg.add()
    leg.move(leg.goal, 0.2 * UP)
    assert codes(leg.foot) == ["ZERO_LENGTH"]
    assert_near(position(leg.foot), JOINTS[2])
    leg.move(leg.chain[1], (0, -1, 0))
    assert codes(leg.foot) == []
    assert_near(position(leg.foot), position(leg.goal))


def test_a_member_scaled_to_nothing_recovers():
    leg = make_leg()
    leg.add()
    leg.move(leg.goal, 0.5 * UP)
    before = leg.poses()
    for owner in (leg.hips, *leg.chain):
        owner.scale = (0, 0, 0)
        assert np.isfinite(leg.poses()).all()
        owner.scale = Vector((1, 1, 1))
        assert_near(leg.poses(), before)


@pytest.mark.parametrize("kind", ["gltf", "fbx"])
def test_move_joints_reaches_a_game_without_a_bake(kind, tmp_path, scene):
    leg = make_leg("imported")
    skin(mesh("Body", JOINTS, [(0, 1, 2)]), leg.root, {"Thigh": [0], "Shin": [1], "Foot": [2]})
    leg.add(stretch=1, softness=0.2, stretch_mode="MOVE_JOINTS")
    key_goal(leg, {1: (0, 0, 0.5), 3: (0.5, 1, -1), 5: (0, -1.5, 0)})
    scene.frame_end, path = 5, str(tmp_path / ("leg.glb" if kind == "gltf" else "leg.fbx"))
    played = [leg.poses(frame)[:, :3, 3] for frame in range(1, 6)]
    assert lengths_of(leg.poses(3)).sum() > 3
    if kind == "gltf":
        bpy.ops.export_scene.gltf(filepath=path)
    else:
        bpy.ops.export_scene.fbx(filepath=path, bake_anim_use_all_actions=False, bake_anim_use_nla_strips=False)
    bpy.ops.wm.read_homefile(use_empty=True)
    if kind == "gltf":
        bpy.ops.import_scene.gltf(filepath=path)
    else:
        bpy.ops.import_scene.fbx(filepath=path, anim_offset=0)
    rig = next(each for each in bpy.data.objects if each.type == "ARMATURE")
    for frame, joints in enumerate(played, 1):
        bpy.context.scene.frame_set(frame)
        assert_near([position(rig.pose.bones[name]) for name in ("Thigh", "Shin", "Foot")], joints, 2e-3)
