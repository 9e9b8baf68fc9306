"""Baked scenes come back from glTF and FBX, and live ones from Alembic, USD and Blender's own visual keys."""

import json

import bpy
import clip_files as files
import numpy as np
import pytest
import tether
from bake_support import (
    FRAMES,
    cut_out_arm,
    leashed,
    motion,
    skewed_limb,
    skinned_arm,
    vertex_motion,
)
from fresh_process import run_in_fresh_blender
from scenes import armature, assert_near, cube, empty, key, leash, upright
from tether.addon.api.bake.clips import bake_clips
from time_support import played, tail_rig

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
    export_gltf(
        path, export_animation_mode=mode, export_anim_scene_split_object=False, export_anim_single_armature=False
    )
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
    rig, body = files.biped()
    clips, skeleton = files.add_clips(rig), {bone.name: bone.parent and bone.parent.name for bone in rig.data.bones}
    expected = {clip.name: files.clip_motion(body, clip, frames=range(1, 6)) for clip in clips}
    files.assign(rig, clips[0])
    files.rig_legs(rig)
    files.stretch(rig)
    expected["Kick"] = files.clip_motion(body, clips[0], frames=range(1, 6))
    errors = {name: result.error for name, result in bake_clips(rig, keep_skeleton=keep_skeleton).items()}
    assert max(errors["Nod"], errors["Idle"]) < 1e-4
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
            body = next(each for each in bpy.data.objects if each.find_armature())
            rig, clips = body.find_armature(), {}
            for action in (each for each in bpy.data.actions if "Baked" in each.name):
                rig.animation_data.action, skin = action, clips.setdefault(action.name, [])
                if hasattr(action, "slots"):
                    rig.animation_data.action_slot = action.slots[0]
                for frame in range(5):
                    bpy.context.scene.frame_set(round(action.frame_range[0]) + frame)
                    shown = body.evaluated_get(bpy.context.evaluated_depsgraph_get())
                    skin.append([(shown.matrix_world @ vertex.co)[:] for vertex in shown.data.vertices])
            found[kind] = {bone.name: bone.parent and bone.parent.name for bone in rig.data.bones}, clips
        with open(folder + "/found.json", "w") as file:
            json.dump(found, file)
    """
    run_in_fresh_blender(source, tmp_path, tether=False)
    for kind, (bones, baked) in json.loads((tmp_path / "found.json").read_text()).items():
        assert (bones == skeleton) == keep_skeleton and len(baked) == len(clips), kind
        for name, shapes in expected.items():
            (skin,) = [np.array(each) for clip, each in baked.items() if f"{name} Baked" in clip]
            distances = np.linalg.norm(shapes[:, :36, None] - skin[:, None], axis=-1)
            assert distances.min(axis=2).max() < errors[name] + 1e-3, (kind, name)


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


def test_a_baked_cycle_loops_through_gltf(tmp_path):
    rig, tail = tail_rig()
    tether.add_spring(tail, loop=True)
    live = played([1, 10, 25], *tail)[..., :3, 3]
    tether.bake_clips(rig)
    through_active_actions(tmp_path)
    bones = bpy.data.objects["Rig"].pose.bones
    imported = played([1, 10, 25], *(bones[f"Tail{index}"] for index in range(4)))
    assert_near(imported[..., :3, 3], live, 1e-4)
    assert_near(imported[0], imported[-1], 1e-4)
