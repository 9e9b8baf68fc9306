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


def test_g_while_playing_loses_no_pose_and_names_no_problem(window):
    ball = empty("Ball", parent=(cart := empty("Cart")))
    tether.add_spring(ball, "LAG")
    scene = bpy.context.scene
    scene.render.fps = 2  # The window idles between frames.
    yield from start_posing(window, cart)
    scene.tool_settings.use_keyframe_insert_auto = False
    window.move(window.center)
    window.tap("SPACE")
    window.tap("G")
    for step in (1, 2):
        window.move(window.pixel((step, 0, 0)))
        frame = scene.frame_current
        yield
        while scene.frame_current == frame:
            yield
        assert not tether.problems(ball)
    window.tap()
    window.tap("SPACE")
    yield
    while bpy.app.timers.is_registered(tether.addon.engine.frames.history._after_transform):
        yield
    yield
    assert_near([cart.location, ball.matrix_world.translation], [(2, 0, 0)] * 2, 0.05)
    assert not bpy.context.screen.is_animation_playing and not tether.problems(ball)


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
