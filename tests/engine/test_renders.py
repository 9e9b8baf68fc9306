"""Real Cycles pixels, against a control that is keyed natively to do the same."""

import bpy
import numpy as np
import pytest
from fresh_process import run_in_fresh_blender
from render_scenes import FRAMES, build_shot, pixels, render


def assert_same_pictures(actual, expected):
    assert np.abs(actual - expected).max() < 0.02
    assert min(np.abs(expected[index] - expected[index - 1]).max() for index in range(len(expected))) > 0.1


def both(tmp_path, tweak, **options):
    pictures = []
    for is_tethered in (True, False):
        bpy.ops.wm.read_homefile(use_empty=True)
        tweak(build_shot(is_tethered))
        pictures.append(render(tmp_path / str(is_tethered), **options))
    return pictures


def keep_data(scene):
    scene.render.use_persistent_data = True


def blur(scene):
    scene.render.use_motion_blur, scene.render.motion_blur_shutter, scene.cycles.samples = True, 1.0, 4


def hide_what_is_not_seen(scene):
    for name in ("Goal", "Post", "Runner"):
        scene.objects[name].hide_render = scene.objects[name].hide_viewport = True


def render_a_second_layer_without_the_targets(scene):
    layer = scene.view_layers.new("Second")
    layer.layer_collection.children["Targets"].exclude = True
    layer.material_override = bpy.data.materials.new("Plain")
    scene.view_layers[0].use = False


@pytest.mark.parametrize(
    "tweak", [lambda _: None, keep_data, blur, hide_what_is_not_seen, render_a_second_layer_without_the_targets]
)
def test_an_animation_equals_the_control(scene, tmp_path, tweak):
    assert_same_pictures(*both(tmp_path, tweak))


def test_stills_in_any_order_equal_the_control(scene, tmp_path):
    assert_same_pictures(*both(tmp_path, keep_data, stills=FRAMES[::-1]))


def test_each_of_two_view_layers_is_solved(scene):
    seen = {}

    class Recorder(bpy.types.RenderEngine):
        bl_idname = bl_label = "LAYER_RECORDER"

        def render(self, depsgraph):
            ball = bpy.data.objects["Ball"].evaluated_get(depsgraph)
            seen[depsgraph.view_layer.name] = round(ball.matrix_world.translation.x, 4)

    render_a_second_layer_without_the_targets(build_shot(is_tethered=True))
    scene.view_layers[0].use = True
    scene.frame_set(3)
    bpy.utils.register_class(Recorder)
    try:
        scene.render.engine = "LAYER_RECORDER"
        bpy.ops.render.render()
    finally:
        bpy.utils.unregister_class(Recorder)
    assert seen == {"ViewLayer": 1, "Second": 1}


def test_frames_split_across_processes_equal_one_run(scene, tmp_path):
    blur(build_shot(is_tethered=True))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    worker = """
        import bpy, sys
        bpy.ops.wm.open_mainfile(filepath=sys.argv[1])
        scene = bpy.context.scene
        scene.render.filepath, scene.frame_start, scene.frame_end = sys.argv[2], int(sys.argv[3]), int(sys.argv[4])
        bpy.ops.render.render(animation=True)
    """
    for first, last in ((3, 3), (1, 2)):
        run_in_fresh_blender(worker, tmp_path / "shot.blend", tmp_path / "farm", first, last)
    assert_same_pictures(pixels(tmp_path / "farm"), render(tmp_path / "whole"))
