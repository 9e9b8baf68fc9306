"""A render on its own thread, while the viewport has a depsgraph of its own."""

import tempfile
from pathlib import Path

import bpy
import numpy as np
from render_scenes import build_shot, pixels, render_on_a_thread


def test_a_threaded_animation_render_equals_the_control(window):
    pictures = []
    with tempfile.TemporaryDirectory() as folder:
        for is_tethered in (True, False):
            for each in list(bpy.data.objects):
                bpy.data.objects.remove(each)
            scene = build_shot(is_tethered)
            scene.render.filepath = str(Path(folder, str(is_tethered)))
            scene.render.use_persistent_data = True
            yield
            yield from render_on_a_thread(window)
            pictures.append(pixels(scene.render.filepath))
    assert np.abs(pictures[0] - pictures[1]).max() < 0.02
    assert np.abs(pictures[0][0] - pictures[0][2]).max() > 0.1
