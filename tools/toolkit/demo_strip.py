"""Runs inside Blender: build the example arm, save it, and render some of its frames side by side."""

import math
import runpy
import sys
import tempfile
from pathlib import Path

import bpy
import numpy as np

from toolkit import ROOT

CAPTIONS = {1: "At rest", 13: "Bends", 25: "Stretches, thins", 37: "Stops at its limit", 49: "Slides along it"}
GAP = 4  # Pixels between frames.


def label(text: str, place: tuple[float, float], size: float, material: bpy.types.Material) -> bpy.types.Object:
    bpy.ops.object.text_add(radius=size, location=(place[0], -1, place[1]), rotation=(math.pi / 2, 0, 0))
    added = bpy.context.object
    added.data.body, added.data.align_x = text, "CENTER"
    added.data.materials.append(material)
    return added


def render(scene: bpy.types.Scene) -> np.ndarray:
    """Return the present frame's pixels, as (height, width, 4)."""
    with tempfile.TemporaryDirectory() as temp:
        scene.render.filepath = str(Path(temp, "frame.png"))
        bpy.ops.render.render(write_still=True)
        image = bpy.data.images.load(scene.render.filepath)
        return np.array(image.pixels[:], dtype=np.float32).reshape(image.size[1], image.size[0], 4)


def save_side_by_side(frames: list[np.ndarray], path: str) -> None:
    gap = np.full((len(frames[0]), GAP, 4), (0.3, 0.33, 0.4, 1), dtype=np.float32)
    pixels = np.hstack([part for frame in frames for part in (gap, frame)][1:])
    strip = bpy.data.images.new("Strip", pixels.shape[1], pixels.shape[0])
    strip.pixels.foreach_set(pixels.ravel())
    strip.save(filepath=path)


def main(blend: str, strip: str) -> None:
    print(f"[3/4] Rigging the arm in Blender {bpy.app.version_string}", file=sys.stderr)
    bpy.ops.wm.read_homefile(use_empty=True)
    empty_scene = bpy.context.scene
    arm = runpy.run_path(str(ROOT / "examples" / "arm.py"))
    scene = arm["build"]()
    bpy.data.scenes.remove(empty_scene)
    for area in bpy.context.window.screen.areas:
        if area.type == "VIEW_3D":
            area.spaces.active.region_3d.view_perspective = "CAMERA"
    bpy.context.preferences.filepaths.save_version = 0
    bpy.ops.wm.save_as_mainfile(filepath=blend, compress=True)

    bpy.ops.mesh.primitive_plane_add(size=6, location=(1.55, -0.9, -4.6), rotation=(math.pi / 2, 0, 0))
    arm["finish"]("Caption Band", arm["paint"]("Caption Band", (0.005, 0.007, 0.014), flat=True))
    caption = label("", (1.55, -2.12), 0.52, arm["paint"]("Caption", (0.9, 0.9, 0.9), flat=True))
    label("limit", (1.75, 2.55), 0.4, bpy.data.materials["Limit"])
    follow = label("goal", (0.2, 0.52), 0.4, bpy.data.materials["Goal"]).constraints.new("COPY_LOCATION")
    follow.target, follow.use_offset = scene.objects["Goal"], True
    frames = []
    for number, (frame, text) in enumerate(CAPTIONS.items(), start=1):
        print(f"[4/4] Rendering frame {number} of {len(CAPTIONS)}", file=sys.stderr)
        caption.data.body = text
        scene.frame_set(frame)
        frames.append(render(scene))
    save_side_by_side(frames, strip)


if __name__ == "__main__":
    main(*sys.argv[1:])
