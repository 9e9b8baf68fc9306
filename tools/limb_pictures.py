"""Render the pictures of the limb pages. Run it with: python3 tools/run.py tools/limb_pictures.py [FOLDER]"""

from __future__ import annotations

import math
import runpy
import sys
from pathlib import Path

import bpy
import tether
from toolkit import ROOT
from toolkit.demo_strip import render, save_side_by_side

CUTOUT = runpy.run_path(str(ROOT / "examples" / "cutout_character.py"))
cut, pill = CUTOUT["cut"], CUTOUT["pill"]
WIDTH = 840  # Pixels.
REST = 2  # The limb's rest length.

# Each picture is a grid of limbs: the size of a cell, then rows of a caption, where the second point is, and settings.
GRIDS = {
    "volume": (
        (5, 2.5),
        [
            [(f"Volume {volume:g}, {pose}", (length, 0), {"volume": volume}) for volume in (0, 0.75, 1.5)]
            for pose, length in (("stretched", 4), ("squashed", 1.2))
        ],
    ),
    "skew": ((4, 3.3), [[(f"Skew {skew:g}", (2, 1.4), {"skew": skew}) for skew in (0, 0.5, 1)]]),
    "smoothing": (
        (7, 1.7),
        [
            [
                (f"Smoothing {smoothing:g}, pulled to {reach:g}", (REST * reach, 0), settings)
                for smoothing in (0, 1)
                for settings in [{"distance_max": 1.5, "smoothing": smoothing}]
            ]
            for reach in (1.5, 2, 2.5, 3)
        ],
    ),
    "balance": (
        (5, 1.9),
        [
            [
                (f"Point Balance {balance:g}", (4, 0), {"distance_max": 1, "point_balance": balance})
                for balance in (0, 0.5, 1)
            ]
        ],
    ),
}


def add_limb(left: float, height: float, end: tuple[float, float], settings: dict[str, float]) -> None:
    """Add a chequered card between two dots, and move the second."""
    piece = cut("Piece", square(left, height - 0.4, REST, 0.8), "Jumper", 2)
    for index in range(5):
        cut("Check", square(left + 0.4 * index, height - 0.4 * (index % 2), 0.4, 0.4), "Cream", 1, piece)
    points = [cut("Point", pill((0, 0), (0, 0), 0.12), "Trousers", 0) for _ in range(2)]
    points[0].location, points[1].location = (left, 0, height), (left + REST, 0, height)
    tether.rig_limb(points, [piece], **settings)
    points[1].location = left + end[0], 0, height + end[1]


def square(left: float, bottom: float, width: float, height: float) -> list[tuple[float, float]]:
    return [(left, bottom), (left + width, bottom), (left + width, bottom + height), (left, bottom + height)]


def build_grid(cell: tuple[float, float], rows: list[list[tuple]]) -> bpy.types.Scene:
    """Lay limbs out under the cut-out's camera, with its scenery hidden."""
    scene = bpy.context.scene
    CUTOUT["add_scenery"](scene)
    for each in scene.objects:
        each.hide_render = each.type == "MESH"
    width, height = cell[0] * len(rows[0]), cell[1] * len(rows)
    for row, limbs in enumerate(rows):
        for column, (caption, end, settings) in enumerate(limbs):
            left, bottom = column * cell[0] + 0.5, -(row + 1) * cell[1]
            cut("Cell", square(left - 0.47, bottom + 0.03, cell[0] - 0.06, cell[1] - 0.06), "Night", 9)
            add_limb(left, bottom + (cell[1] - end[1] + 0.55) / 2, end, settings)
            bpy.ops.object.text_add(radius=width / 44, location=(left, 0, bottom + 0.25), rotation=(math.pi / 2, 0, 0))
            bpy.context.object.data.body = caption
            bpy.context.object.active_material = bpy.data.materials["Cream Paper"]
    scene.camera.location, scene.camera.data.ortho_scale = (width / 2, -10, -height / 2), width
    scene.render.resolution_x, scene.render.resolution_y = WIDTH, round(WIDTH * height / width)
    return scene


def save_frames(scene: bpy.types.Scene, frames: tuple[int, ...], path: Path) -> None:
    scene.render.resolution_percentage = round(100 * WIDTH / len(frames) / scene.render.resolution_x)
    scene.render.dither_intensity = 0  # Noise would triple the size of the file.
    pictures = []
    for frame in frames:
        scene.frame_set(frame)
        pictures.append(render(scene))
    save_side_by_side(pictures, str(path))
    scene.render.image_settings.color_mode, scene.render.image_settings.compression = "RGB", 100
    bpy.data.images.load(str(path)).save_render(str(path), scene=scene)


def main(folder: str | Path = ROOT / "docs" / "images") -> None:
    for name, grid in GRIDS.items():
        bpy.ops.wm.read_homefile(use_empty=True)
        save_frames(build_grid(*grid), (1,), Path(folder, f"limb_{name}.png"))
    save_frames(CUTOUT["build"](), (25, 68, 106), Path(folder, "cutout_character.png"))
    scene = runpy.run_path(str(ROOT / "examples" / "skinned_limb.py"))["build"]()
    save_frames(scene, (1, 14, 22), Path(folder, "skinned_limb.png"))


if __name__ == "__main__":
    main(*sys.argv[1:])
