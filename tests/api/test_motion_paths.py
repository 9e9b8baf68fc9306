"""Motion paths show Tether's result: by themselves on Blender 4, and through the operator on all."""

import bpy
import numpy as np
import pytest
from bake_support import leashed, motion
from scenes import armature, assert_near, key, link

pytestmark = pytest.mark.usefixtures("scene")
FRAMES = range(2, 7)


def with_path(place):
    """Return an owner whose path Blender has calculated, and the points that it should have."""
    bpy.context.scene.frame_start, bpy.context.scene.frame_end = FRAMES[0], FRAMES[-1]
    if place == "OBJECT":
        owner = bpy.context.view_layer.objects.active = leashed()
        owner.select_set(True)
        bpy.ops.object.paths_calculate(range="SCENE")
    else:
        owner = leashed(armature({"bone": ((0, 0, 0), (0, 0, 2))}, location=(1, 0, 0), scale=(1, 2, -1)).pose.bones[0])
        bpy.ops.object.mode_set(mode="POSE")
        bpy.ops.pose.select_all(action="SELECT")
        bpy.ops.pose.paths_calculate(range="SCENE", bake_location=place)
    return owner, (motion(owner, frames=FRAMES)[:, 0] @ (0, 2 * (place == "TAILS"), 0, 1))[:, :3]


def points_of(owner):
    return np.array([point.co for point in owner.motion_path.points])[: len(FRAMES)]


@pytest.mark.skipif(bpy.app.version >= (5,), reason="Blender 5 calculates paths without calling add-ons")
@pytest.mark.parametrize("place", ["OBJECT", "HEADS", "TAILS"])
def test_blender_4_calculates_the_shown_path(place):
    owner, expected = with_path(place)
    assert_near(points_of(owner), expected)


@pytest.mark.parametrize("place", ["OBJECT", "HEADS", "TAILS"])
def test_the_operator_writes_the_shown_path(scene, place):
    owner, expected = with_path(place)
    for point in owner.motion_path.points:
        point.co = (9, 9, 9)
    scene.frame_set(3)
    assert bpy.ops.tether.update_motion_paths() == {"FINISHED"}
    assert scene.frame_current == 3
    assert_near(points_of(owner), expected)
    evaluated = owner.id_data.evaluated_get(bpy.context.evaluated_depsgraph_get())
    assert_near(points_of(evaluated if place == "OBJECT" else evaluated.pose.bones[0]), expected)


def test_a_path_in_camera_space(scene):
    scene.camera = link("Camera", bpy.data.cameras.new("Camera"))
    key(scene.camera, "location", {1: (0, 0, 5), 6: (2, 0, 5)})
    owner, in_world = with_path("OBJECT")
    owner.animation_visualization.motion_path.use_camera_space_bake = True
    bpy.ops.tether.update_motion_paths()
    assert_near(points_of(owner), in_world - motion(scene.camera, frames=FRAMES)[:, 0, :3, 3])


def test_the_operator_needs_a_path():
    leashed().select_set(True)
    with pytest.raises(RuntimeError, match="calculate one first"):
        bpy.ops.tether.update_motion_paths()
