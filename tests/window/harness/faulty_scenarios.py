import os

import bpy


def wrong(window):
    answer = 41
    yield
    assert answer == 42


def raises_while_drawing(window):
    handler = bpy.types.SpaceView3D.draw_handler_add(lambda: 1 / 0, (), "WINDOW", "POST_VIEW")
    window.area.tag_redraw()
    yield
    bpy.types.SpaceView3D.draw_handler_remove(handler, "WINDOW")


def crashes(window):
    yield
    os._exit(1)
