"""The cut-out tutorial's art: one picture for each part of a character, with no rig.

With Tether installed, open this in Blender's Text Editor and run it: it adds a scene.
"""

import runpy
from pathlib import Path

import bpy
from bpy.types import Scene

EXAMPLES = Path(bpy.context.window_manager.tether.api.__file__).parent / "examples"
CUTOUT = runpy.run_path(str(EXAMPLES / "cutout_character.py"))


def build() -> Scene:
    bpy.ops.scene.new()
    scene = bpy.context.scene
    scene.name = "Tether Cut-out Art"
    CUTOUT["add_scenery"](scene)
    CUTOUT["cut"]("Floor", [(-6, 0), (6, 0), (6, -2), (-6, -2)], "Hill", 15)
    scene.camera.location.x = 0
    scene.camera.hide_set(True)  # From the front, its frame would cross the art.
    for scenery in scene.objects:
        scenery.hide_select = True
    CUTOUT["draw_planes"](CUTOUT["artwork"]())
    CUTOUT["face_the_art"](scene, 0.5)
    return scene


if __name__ == "__main__":
    build()
