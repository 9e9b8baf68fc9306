"""Baked scenes come back from glTF and FBX, and live ones from Alembic, USD and Blender's own visual keys."""

import json

import bpy
import numpy as np
import pytest
import tether
from bake_support import (
    CLIPS,
    FRAMES,
    LEG,
    character,
    cut_out_arm,
    leashed,
    motion,
    played,
    skewed_limb,
    skinned_arm,
    vertex_motion,
)
from fresh_process import run_in_fresh_blender
from scenes import armature, assert_near, cube, empty, key, leash, upright
from tether.addon.api.bake.clips import bake_clips

pytestmark = pytest.mark.usefixtures("scene")
ops = bpy.ops


def export_gltf(path, **options):
    options |= {"filepath": str(path), "export_format": "GLTF_SEPARATE"}
    if bpy.app.version >= (4, 3):
        ops.export_scene.gltf(**options)
        return
    # The 4.2 wheel crashes at exit once it has exported glTF, with or without Tether.
    ops.wm.save_as_mainfile(filepath=f"{path}.blend", copy=True)
    opening = "import bpy, sys; bpy.ops.wm.open_mainfile(filepath=sys.argv[1])"
    run_in_fresh_blender(f"{opening}; bpy.ops.export_scene.gltf(**{options!r})", f"{path}.blend")


def through_gltf(folder, mode="SCENE"):
    path = str(folder / "scene.gltf")
    export_gltf(path, export_animation_mode=mode, export_anim_scene_split_object=False)
    ops.wm.read_homefile(use_empty=True)
    ops.import_scene.gltf(filepath=path)


def through_active_actions(folder):
    through_gltf(folder, "ACTIVE_ACTIONS")


def through_fbx(folder):
    path = str(folder / "scene.fbx")
    ops.export_scene.fbx(
        filepath=path,
        add_leaf_bones=False,
        bake_anim_use_all_actions=False,
        bake_anim_use_nla_strips=False,
        bake_anim_simplify_factor=0,
    )
    ops.wm.read_homefile(use_empty=True)
    ops.import_scene.fbx(filepath=path, anim_offset=0)


def through_alembic(folder):
    if not bpy.app.build_options.alembic:
        pytest.skip("This Blender was built without Alembic")
    ops.wm.alembic_export(filepath=str(folder / "scene.abc"), start=FRAMES[0], end=FRAMES[-1])
    ops.wm.read_homefile(use_empty=True)
    ops.wm.alembic_import(filepath=str(folder / "scene.abc"))


def through_usd(folder):
    if not bpy.app.build_options.usd:
        pytest.skip("This Blender was built without USD")
    ops.wm.usd_export(filepath=str(folder / "scene.usdc"), export_animation=True, export_armatures=False)
    ops.wm.read_homefile(use_empty=True)
    ops.wm.usd_import(filepath=str(folder / "scene.usdc"))


def ball(scene):
    """A leashed owner with a keyed radius and a hidden target."""
    scene.frame_start, scene.frame_end = FRAMES[0], FRAMES[-1]
    owner = leashed()
    key(leash(owner, empty("Post", (0, 0.5, 0), hide_viewport=True)).geometry, "radius", {1: 0.4, 6: 0.8})
    return owner


def gaps_after(round_trip, folder):
    """By mesh, how far any vertex is from the nearest on the other side. Formats reorder and split vertices."""
    before = {each.name: vertex_motion(each) for each in bpy.data.objects if each.type == "MESH"}
    round_trip(folder)
    assert not [each.name for each in bpy.data.objects if "Tether" in each.name]
    gaps = {}
    for name, vertices in before.items():
        after = vertex_motion(next(each for each in bpy.data.objects if each.type == "MESH" and name in each.name))
        distances = np.linalg.norm(vertices[:, :, None] - after[:, None], axis=-1)
        gaps[name] = max(distances.min(axis=1).max(), distances.min(axis=2).max())
    return gaps


@pytest.mark.parametrize(
    "round_trip", [through_gltf, through_active_actions, through_fbx, through_alembic, through_usd]
)
def test_a_baked_scene_comes_back_with_its_shear_and_its_mirror(scene, tmp_path, round_trip):
    root = empty("Root", scale=(-1, 1.5, 1))
    owners = [ball(scene), *cut_out_arm(root)[:2], skinned_arm(root)[0]]
    assert len(tether.bake(owners, 1, 6).helpers) == 4
    gaps = gaps_after(round_trip, tmp_path)
    assert len(gaps) == 5 and max(gaps.values()) < 1e-3, gaps


@pytest.mark.parametrize(
    ("round_trip", "writes_vertices"),
    [(through_alembic, True), (through_usd, True), (through_gltf, False), (through_fbx, False)],
)
def test_a_live_scene_comes_back_but_for_shear_in_transforms(scene, tmp_path, round_trip, writes_vertices):
    ball(scene), skinned_arm()
    skewed_limb([cube("Stretched", 0.4)], skew=0)
    skewed_limb([cube("Skewed", 0.4)])
    gaps = gaps_after(round_trip, tmp_path)
    lost = {name for name, gap in gaps.items() if gap > 1e-3}
    assert len(gaps) == 4 and lost == ({"Skewed"} if writes_vertices else {"Skewed", "Sleeve"}), gaps


@pytest.mark.parametrize("keep_skeleton", [True, False])
def test_a_characters_clips_go_through_gltf_and_fbx_in_a_blender_without_tether(tmp_path, keep_skeleton):
    rig = character()
    for name in ("Run", "Look"):  # Exporters sample whole frames from a clip's start.
        bpy.data.actions[name].use_frame_range = True
        bpy.data.actions[name].frame_range = CLIPS["Walk"]
    names, bones = ("Head", *LEG), sorted(rig.data.bones.keys())
    live = {name: played(rig, name, FRAMES)[..., :3, 3] for name in CLIPS}
    bake_clips(rig, keep_skeleton=keep_skeleton)
    for name in CLIPS:
        bpy.data.actions.remove(bpy.data.actions[name])
    ops.wm.save_as_mainfile(filepath=str(tmp_path / "baked.blend"))
    source = """
        import json, sys, bpy
        folder, found = sys.argv[1], {}
        bpy.ops.wm.open_mainfile(filepath=folder + "/baked.blend")
        assert "tether" not in bpy.types.Object.bl_rna.properties
        bpy.ops.export_scene.gltf(filepath=folder + "/rig.glb")
        bpy.ops.export_scene.fbx(filepath=folder + "/rig.fbx", add_leaf_bones=False, bake_anim_simplify_factor=0)
        for kind, file, options in (("gltf", "/rig.glb", {}), ("fbx", "/rig.fbx", {"anim_offset": 1})):
            bpy.ops.wm.read_homefile(use_empty=True)
            getattr(bpy.ops.import_scene, kind)(filepath=folder + file, **options)
            rig = next(each for each in bpy.data.objects if each.type == "ARMATURE")
            clips = {}
            for action in bpy.data.actions:
                rig.animation_data.action, joints = action, clips.setdefault(action.name, [])
                if hasattr(action, "slots"):
                    rig.animation_data.action_slot = action.slots[0]
                for frame in range(6):
                    bpy.context.scene.frame_set(round(action.frame_range[0]) + frame)
                    joints.append([(rig.matrix_world @ rig.pose.bones[name].head)[:] for name in sys.argv[2:]])
            found[kind] = sorted(rig.data.bones.keys()), clips
        with open(folder + "/found.json", "w") as file:
            json.dump(found, file)
    """
    run_in_fresh_blender(source, tmp_path, *names, tether=False)
    for kind, (found_bones, clips) in json.loads((tmp_path / "found.json").read_text()).items():
        assert (found_bones == bones) == keep_skeleton and len(clips) == len(CLIPS), kind
        for name, joints in live.items():
            (found,) = [each for clip, each in clips.items() if f"{name} Baked" in clip]
            assert np.abs(found - joints).max() < 1e-3, (kind, name)


def test_gltf_holds_no_helper_data_and_takes_stacks_as_custom_properties(scene, tmp_path):
    ball(scene), skinned_arm()
    path = tmp_path / "scene.gltf"
    export_gltf(path)
    assert "tether" not in path.read_text().lower()
    export_gltf(path, export_extras=True)
    names = {node["name"] for node in json.loads(path.read_text())["nodes"]}
    assert names == {*scene.objects.keys(), *bpy.data.armatures["Rig"].bones.keys()}


def live_owner(is_bone):
    if is_bone:
        owner = leashed(armature({"bone": upright(1, 0, 0)}, location=(0, 1, 0)).pose.bones[0])
        ops.object.mode_set(mode="POSE")
        ops.pose.select_all(action="SELECT")
    else:
        owner = bpy.context.view_layer.objects.active = leashed()
        owner.select_set(True)
    tether.add(owner, "LIMIT_CONE", swing_max=(0.3, 0.3))
    return owner


@pytest.mark.parametrize("is_bone", [False, True])
def test_blenders_bake_action_sees_a_live_owner(is_bone):
    owner = live_owner(is_bone)
    before = motion(owner)
    ops.nla.bake(frame_start=1, frame_end=6, visual_keying=True, bake_types={"POSE" if is_bone else "OBJECT"})
    tether.stack(owner).enabled = False
    assert_near(motion(owner), before, 1e-4)


@pytest.mark.parametrize("is_bone", [False, True])
def test_a_visual_key_holds_the_shown_pose(is_bone):
    owner = live_owner(is_bone)
    before = motion(owner, frames=[4])
    for name in ("location", "rotation_quaternion" if is_bone else "rotation_euler", "scale"):
        owner.keyframe_insert(name, options={"INSERTKEY_VISUAL"})
    tether.stack(owner).enabled = False
    assert_near(motion(owner, frames=[1, 4])[1:], before, 1e-4)
