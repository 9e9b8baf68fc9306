"""Blender's own looped playback, which does not go through `frame_set`."""

import bpy
import numpy as np
from scenes import assert_near, empty, key, leash


def test_each_frame_is_drawn_solved_on_every_loop(window):
    scene, owner, drawn = bpy.context.scene, empty("Owner"), []
    leash(owner)
    key(owner, "location", {1: (5, 0, 0), 4: (0, 5, 0)})
    scene.frame_end = 4

    def look():
        drawn.append((scene.frame_current, np.array(owner.location), np.array(owner.matrix_world.translation)))

    handler = bpy.types.SpaceView3D.draw_handler_add(look, (), "WINDOW", "POST_VIEW")
    try:
        with window.context():
            bpy.ops.screen.animation_play()
        while [frame for frame, *_ in drawn].count(3) < 3:
            yield
        with window.context():
            bpy.ops.screen.animation_cancel()
    finally:
        bpy.types.SpaceView3D.draw_handler_remove(handler, "WINDOW")
    for _, channels, shown in drawn:
        assert_near(shown, channels / np.linalg.norm(channels))
