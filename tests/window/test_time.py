"""Springs and holds under G, and in a render on its own thread."""

import tempfile
from pathlib import Path

import bpy
import numpy as np
import tether
from hand_support import start_posing
from render_scenes import build_shot, pixels, render, render_on_a_thread
from scenes import assert_near, empty


def test_g_keeps_the_old_history_and_its_end_brings_the_new(window):
    post, cup = empty("Post"), empty("Cup")
    tether.add(cup, "ATTACH", target=post)
    bpy.context.scene.frame_set(5)
    yield from start_posing(window, post)
    bpy.context.scene.tool_settings.use_keyframe_insert_auto = False
    window.move(window.center)
    window.tap("G")
    window.move(window.pixel((2, 0, 0)))
    yield
    assert_near(cup.matrix_world.translation, (2, 0, 0), 0.05)
    window.tap()
    yield
    while bpy.app.timers.is_registered(tether.addon.engine.frames.history._after_transform):
        yield
    yield
    assert_near([post.location, cup.matrix_world.translation], [(2, 0, 0), (0, 0, 0)], 0.05)


def test_a_threaded_render_equals_one_on_the_main_thread(window):
    scene = build_shot(is_tethered=True)
    with tempfile.TemporaryDirectory() as folder:
        plain = render(Path(folder, "plain"))
        tether.add(scene.objects["Runner"], "SPRING", spring_mode="MOVE", frequency=5)
        scene.render.filepath = str(Path(folder, "threaded"))
        yield
        yield from render_on_a_thread(window)
        threaded = pixels(scene.render.filepath)
        assert np.abs(threaded - render(Path(folder, "main"))).max() < 0.02 < 0.1 < np.abs(threaded - plain).max()
