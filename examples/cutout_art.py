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
    for space in (area.spaces.active for screen in bpy.data.screens for area in screen.areas if area.type == "VIEW_3D"):
        space.shading.light, space.shading.color_type = "FLAT", "TEXTURE"  # Or the pictures are blank cards.
        view = space.region_3d
        view.view_perspective, view.view_rotation = "ORTHO", scene.camera.rotation_euler.to_quaternion()
        view.view_location, view.view_distance = (0.5, 0, 1.8), 7
    return scene


if __name__ == "__main__":
    build()
