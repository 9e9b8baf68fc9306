import bmesh
import bpy
import numpy as np
import pytest
import tether
from ground_support import sole, terrain
from mathutils import Matrix
from numpy.testing import assert_allclose
from scenes import empty, position, shown_vertices
from tether.addon.api.bake.digests import action_digest
from tether.addon.data import animation as shim
from travel_support import LAP, STRIDE, biped, key_walk, onwards

SPEED = STRIDE / LAP
FRAMES = range(1, 51)


@pytest.fixture(autouse=True)
def _short(scene):
    scene.frame_end = FRAMES[-1]


def places_of(rig, frames=FRAMES, bone="Hips"):
    places = []
    for frame in frames:
        bpy.context.scene.frame_set(int(frame), subframe=frame % 1)
        places.append(position(rig.pose.bones[bone]))
    return np.array(places)


def steps(rig, frames=FRAMES):
    return np.diff(places_of(rig, frames), axis=0)


def assert_steady(rig, step=(0, -SPEED, 0), frames=FRAMES, atol=2e-3):
    assert_allclose(steps(rig, frames), np.tile(step, (len(frames) - 1, 1)), atol=atol)


def ring(radius=2):
    bpy.ops.curve.primitive_bezier_circle_add(location=(5, 1, 0.5))
    path = bpy.context.object
    path.scale, path.data.resolution_u = (radius,) * 3, 64
    return path


def push_down(rig, start, **settings):
    animation = rig.animation_data
    track = animation.nla_tracks.new()
    strip, animation.action = track.strips.new("Strip", start, animation.action), None
    for name, value in settings.items():
        setattr(strip, name, value)
    return strip


@pytest.mark.parametrize("as_imported", [False, True])
def test_standing_feet_do_not_slide_and_the_action_stays(as_imported, scene):
    rig, body = biped(as_imported=as_imported)
    digest = action_digest(action := key_walk(rig, first=7))
    made = tether.travel(rig)
    assert made.speed == pytest.approx(SPEED * 24, rel=0.01) and not made.warning
    soles = np.array([(scene.frame_set(frame), sole(body))[1] for frame in FRAMES])
    is_down = np.abs(soles[:, :, 2].min(axis=1)) < 2e-3
    assert 20 < is_down.sum() < 32
    assert np.abs(np.diff(soles, axis=0)[is_down[1:] & is_down[:-1]]).max() < 2e-3
    assert action_digest(action) == digest
    assert {len(curve.keyframe_points) for curve in shim.all_curves(made.parent.animation_data.action)} == {2}


def test_a_placed_character_sets_out_from_where_it_stands_with_a_skin_that_is_not_its_child(scene):
    rig, body = biped()
    key_walk(rig)
    holder = empty("Holder", location=(3, 2, 1), rotation_euler=(0, 0, np.pi / 2), scale=(-2, 2, 2))
    rig.parent = body.parent = holder
    empty("Lamp", parent=holder)
    scene.frame_set(1)
    before = shown_vertices(body)
    tether.travel(rig)
    assert_allclose(shown_vertices(body), before, atol=1e-4)
    scene.frame_set(1 + LAP)
    assert_allclose(shown_vertices(body), np.add(before, (2 * STRIDE, 0, 0)), atol=0.02)
    assert {each.name for each in holder.children} == {"Lamp", f"{rig.name} Travel"}


@pytest.mark.parametrize(("first", "lap"), [(1, LAP), (0.8, 12.8), (0.2, 9.6)])
def test_a_clip_that_travels_goes_on_from_where_each_lap_ended(first, lap):
    rig, _ = biped()
    key_walk(rig, own=onwards, first=first, lap=lap)
    tether.travel(rig)
    assert_steady(rig, (0, -STRIDE / lap, 0), atol=0.01)
    assert_steady(rig, (0, -STRIDE / lap / 4, 0), np.arange(8, 20, 0.25), atol=0.01)


def test_a_clip_that_turns_and_climbs_goes_on_so():
    def spiral(phase):
        return Matrix.Translation((2, 0, 0.3 * phase)) @ Matrix.Rotation(phase, 4, "Z") @ Matrix.Translation((-2, 0, 0))

    rig, _ = biped()
    key_walk(rig, own=spiral)
    tether.travel(rig)
    wanted = [(spiral((frame - 1) / LAP) @ Matrix.Translation((0, 0, 0.9))).translation for frame in FRAMES]
    assert_allclose(places_of(rig), wanted, atol=2e-3)


@pytest.mark.parametrize("own", [lambda _: Matrix(), onwards])
def test_a_clip_that_lacks_its_last_frame_does_not_hitch(own):
    rig, _ = biped()
    key_walk(rig, own=own, last=LAP - 1)
    tether.travel(rig)
    assert_steady(rig)
    assert rig.animation_data.nla_tracks[0].strips[0].action_frame_end == 1 + LAP


@pytest.mark.parametrize("own", [lambda _: Matrix(), onwards])
def test_along_a_curve_it_keeps_to_the_line_and_faces_along_it(own):
    rig, body = biped()
    key_walk(rig, own=own)
    tether.travel(rig, ring())
    hips = places_of(rig) - (5, 1, 0.5)
    assert_allclose(np.hypot(*hips.T[:2]), 2, atol=0.01)
    assert_allclose(hips[:, 2], 0.9, atol=1e-3)
    assert_allclose(np.linalg.norm(np.diff(hips, axis=0), axis=1), SPEED, rtol=0.03)
    toes, way = sole(body)[0] - sole(body)[6], hips[-1] - hips[-2]
    assert toes @ way > 0.99 * np.linalg.norm(toes) * np.linalg.norm(way)


def test_past_the_end_of_a_curve_it_goes_straight_on_and_says_so():
    rig, _ = biped()
    key_walk(rig)
    bpy.ops.curve.primitive_nurbs_path_add(radius=0.5)
    assert "ends at frame 4" in tether.travel(rig, bpy.context.object).warning
    assert_steady(rig, (SPEED, 0, 0))


@pytest.mark.parametrize("own", [lambda _: Matrix(), onwards])
def test_each_strip_has_its_own_speed_and_the_last_repeats(own):
    rig, _ = biped()
    key_walk(rig, "Stand", stride=0)
    push_down(rig, 1)
    key_walk(rig, own=own)
    push_down(rig, 10, scale=0.5, extrapolation="HOLD_FORWARD")
    rig.pose.bones["Toe.L"].keyframe_insert("scale", frame=1)  # A layer that is no walk.
    tether.travel(rig)
    assert_steady(rig, (0, 0, 0), range(1, 11))
    assert_steady(rig, (0, -2 * SPEED, 0), range(10, 51), atol=4e-3)
    assert rig.animation_data.action and len(rig.animation_data.nla_tracks) == 2


def test_a_second_travel_replaces_the_first_whatever_the_ground(scene):
    rig, _ = biped()
    key_walk(rig)
    parent = tether.travel(rig, ring()).parent
    planted = tether.plant_feet([rig.pose.bones[f"Foot.{side}"] for side in "LR"], terrain(lambda _, y: 1 + y / 3))
    counts, scene.frame_end = (len(bpy.data.objects), len(bpy.data.actions)), 70
    scene.frame_set(30)
    assert tether.travel(rig).parent == parent and counts == (len(bpy.data.objects), len(bpy.data.actions))
    assert all(each.enabled for each in planted)
    assert_steady(rig, frames=range(1, 71))
    edited = parent.animation_data.action
    shim.all_curves(edited)[0].keyframe_points[0].co.y += 1
    key_walk(rig, "Amble", stride=STRIDE / 2)
    assert tether.travel(rig).speed == pytest.approx(SPEED * 12, rel=0.01)
    assert len(rig.animation_data.nla_tracks) == 1 and edited.users and bpy.data.actions["Walk"].users


def test_what_cannot_travel_is_refused_and_nothing_changes():
    rig, body = biped()
    with pytest.raises(ValueError, match="No clip plays"):
        tether.travel(rig)
    action, objects = key_walk(rig, "Stamp", stride=0), bpy.data.objects[:]
    for arguments, message in {(rig,): 'no steps in "Stamp"', (body,): "armature", (rig, body): "curve"}.items():
        with pytest.raises(ValueError, match=message):
            tether.travel(*arguments)
    assert rig.animation_data.action == action and not rig.parent and bpy.data.objects[:] == objects


@pytest.mark.parametrize("own", [lambda _: Matrix(), onwards])
def test_it_survives_bake_and_gltf(own, tmp_path):
    rig, body = biped()
    (edited := bmesh.new()).from_mesh(body.data)
    edited.faces.new(edited.verts[:3])  # glTF leaves out a skin without faces, and its armature.
    edited.to_mesh(body.data)
    key_walk(rig, own=own)
    tether.travel(rig, ring())
    tether.plant_feet([rig.pose.bones[f"Foot.{side}"] for side in "LR"], terrain(lambda *_: 0.55, 2, 9))

    before = places_of(rig, bone="Foot.L")
    assert tether.bake([rig], FRAMES[0], FRAMES[-1]).error < 1e-3
    path = str(tmp_path / "walk.glb")
    bpy.ops.export_scene.gltf(filepath=path, export_animation_mode="SCENE", export_anim_scene_split_object=False)
    bpy.data.batch_remove([*bpy.data.objects, *bpy.data.actions])
    bpy.ops.import_scene.gltf(filepath=path)
    assert_allclose(places_of(next(each for each in bpy.data.objects if each.pose), bone="Foot.L"), before, atol=1e-3)


def test_the_button_takes_the_selected_curve_and_the_skin_stands_for_its_rig():
    rig, body = biped()
    key_walk(rig)
    ring()
    body.select_set(True)
    assert bpy.ops.tether.travel() == {"FINISHED"}
    assert_allclose(np.hypot(*(places_of(rig) - (5, 1, 0)).T[:2]), 2, atol=0.01)
