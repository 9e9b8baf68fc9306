"""Render the README's animations from the examples. Needs ImageMagick.

Run it with: python3 tools/run.py tools/animations.py [walk] [cutout] [controls]
"""

import runpy
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import bpy
import tether
from mathutils import Vector
from toolkit import ROOT

SIZE = 360, 300
STEP = 2  # Frames to a picture.
# The playground's knobs, each with the pointer's way from where it is pressed. The pointer strays, and they do not.
DRAGS = {
    "Face Board": ((0, 0), (1.4, 0.5), (0.3, 1.3), (-1.5, 0.6), (-0.7, -0.4)),
    "Smile": ((0, 0), (0.4, 1), (0.3, 2.2)),
    "Clip Scrubber": ((0, 0), (1, 0.4), (2.2, -0.3)),
    "Resizer": ((0, 0), (1.3, 1.3), (1, 0.3)),
}
ARROW = ((0, 0), (0, -0.6), (0.15, -0.46), (0.27, -0.7), (0.37, -0.65), (0.25, -0.42), (0.44, -0.42))


def example(name: str) -> Any:
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))["build"]()


def play(scene: Any) -> Iterator[None]:
    for frame in range(scene.frame_start, scene.frame_end + 1, STEP):
        scene.frame_set(frame)
        yield


def walk() -> Iterator[None]:
    scene = example("terrain_walk")
    scene.camera.data.lens = 56
    scene.world.color, scene.view_settings.exposure = (0.25, 0.33, 0.45), 1
    yield from play(scene)


def cutout() -> Iterator[None]:
    scene = example("cutout_character")
    scene.display.shading.light, scene.display.shading.color_type = "FLAT", "TEXTURE"
    yield from play(scene)


def controls() -> Iterator[None]:
    example("playground")
    scene = bpy.context.scene
    scene.display.shading.light = "FLAT"
    scene.camera.location, scene.camera.rotation_euler = (-3, -3.4, 10), (0, 0, 0)
    scene.camera.data.type, scene.camera.data.ortho_scale = "ORTHO", 9.1
    for each in scene.objects:
        if each.parent is None and each.location.y > 0:
            for part in (each, *each.children_recursive):
                part.hide_render = True
    pointer = bpy.data.objects.new("Pointer", bpy.data.meshes.new("Pointer"))
    pointer.data.from_pydata([(x, y, 0) for x, y in ARROW], [], [range(len(ARROW))])
    pointer.active_material, pointer.location = bpy.data.materials["Toy Mark"], (-3, -3, 2)
    scene.collection.objects.link(pointer)

    def glide(start: Vector, end: Vector) -> Iterator[None]:
        for step in range(1, 6):
            pointer.location = start.lerp(end, step / 5)
            yield

    for name, way in DRAGS.items():
        bpy.context.view_layer.update()
        knob = scene.objects[name]
        places = [(knob.matrix_world.translation.xy + Vector(shift)).to_3d() + Vector((0, 0, 2)) for shift in way]
        yield from glide(pointer.location.copy(), places[0])
        drag = tether.Drag(knob, places[0], (0, 0, -1), mode="MOVE")
        for start, end in pairwise(places):
            for _ in glide(start, end):
                drag.move(pointer.location, (0, 0, -1))
                bpy.context.view_layer.update()
                yield
        drag.confirm()


def save(pictures: Iterator[None], path: Path) -> None:
    """Render the scene each time that a generator has posed it, and join the pictures."""
    with tempfile.TemporaryDirectory() as folder:
        for number, _ in enumerate(pictures):
            scene = bpy.context.scene
            scene.render.engine, scene.display.render_aa = "BLENDER_WORKBENCH", "OFF"
            scene.view_settings.view_transform, scene.render.dither_intensity = "Standard", 0
            (scene.render.resolution_x, scene.render.resolution_y), scene.render.resolution_percentage = SIZE, 200
            scene.render.filepath = f"{folder}/{number:03}.png"
            bpy.ops.render.render(write_still=True)
        timing = ["-delay", f"{STEP}x{scene.render.fps}", "-loop", "0"]
        shrink = ["-alpha", "off", "-scale", "50%", "-quality", "80"]  # Cheaper than Workbench's own antialiasing.
        subprocess.run(["convert", *timing, f"{folder}/*.png", *shrink, path], check=True)


def main(*names: str) -> None:
    for animation in (walk, cutout, controls):
        if not names or animation.__name__ in names:
            bpy.ops.wm.read_homefile(use_empty=True)
            save(animation(), ROOT / "docs" / "animations" / f"{animation.__name__}.webp")


if __name__ == "__main__":
    main(*sys.argv[1:])
