"""Blender calls no handler for a depsgraph's first evaluation."""

import tempfile
from pathlib import Path

import bpy
from scenes import assert_near, empty, leash, position


def test_an_opened_file_and_a_new_view_layer_are_solved(window):
    leash(empty("Owner", (5, 0, 0)))
    with tempfile.TemporaryDirectory() as folder:
        bpy.ops.wm.save_as_mainfile(filepath=str(Path(folder, "opened.blend")))
        bpy.ops.wm.open_mainfile(filepath=str(Path(folder, "opened.blend")))
        yield
    assert_near(position(bpy.data.objects["Owner"]), (1, 0, 0))
    window.native.view_layer = bpy.context.scene.view_layers.new("Second")
    yield
    yield
    with window.context():
        assert bpy.context.view_layer.name == "Second"
        assert_near(position(bpy.data.objects["Owner"]), (1, 0, 0))
