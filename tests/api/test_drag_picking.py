"""The art that a ray sees."""

import bpy
import numpy as np
import pytest
import tether
from drag_support import FRONT, grab, ortho
from hand_support import half_painted
from limb_scenes import layered
from tether.addon.api.drag.picking import hit_on
from tether.addon.maths.geometry.rays import Ray

pytestmark = pytest.mark.usefixtures("scene")


def depth_at(art, x, z):
    ray = Ray(np.array((x, -10.0, z)), np.array(FRONT, float))
    hit = hit_on(art, ray, bpy.context.evaluated_depsgraph_get())
    return hit and round(hit.depth, 4)


def add_stroke(drawing, name, corners, *, is_filled):
    """Draw on a new layer, with a radius of 0.1."""
    material = bpy.data.materials.new(name)
    bpy.data.materials.create_gpencil_data(material)
    drawing.data.materials.append(material)
    layer = drawing.data.layers.new(name)
    frame, places = layer.frames.new(1), [(x, 0, z) for x, z in corners]
    if bpy.app.version < (4, 3):
        stroke = frame.strokes.new()
        stroke.points.add(len(corners))
        stroke.points.foreach_set("co", np.ravel(places))
        stroke.line_width = 200
    else:
        frame.drawing.add_strokes([len(corners)])
        stroke = frame.drawing.strokes[0]
        for point, place in zip(stroke.points, places, strict=True):
            point.position, point.radius = place, 0.1
    stroke.material_index = len(drawing.data.materials) - 1
    if hasattr(stroke, "fill_id"):
        stroke.fill_id = int(is_filled)
    else:
        material.grease_pencil.show_fill = is_filled
    return layer


def test_a_canvas_is_seen_only_where_it_is_painted():
    canvas = half_painted("Canvas", (0, 1, 0), (2, 1, 0))
    canvas.scale = (-2, 1, 1)
    assert [depth_at(canvas, x, 0) for x in (-1, -3, 1)] == [11, None, None]


def test_a_drawing_is_seen_on_its_lines_and_in_its_fills():
    drawing = layered("Drawing", {})
    add_stroke(drawing, "Outline", [(0, 0), (2, 0), (2, 2), (0, 2)], is_filled=False)
    filled = add_stroke(drawing, "Filled", [(3, 0), (5, 0), (5, 2), (3, 2)], is_filled=True)
    assert [depth_at(drawing, *place) for place in ((1, 0.08), (1, 0.2), (1, 1), (4, 1))] == [10, None, None, 10]
    filled.hide = True
    assert depth_at(drawing, 4, 1) is None


def test_the_top_layer_under_the_pointer_hands_over_to_its_limb():
    joints = (0, 0, 0), (1, 0, -0.2), (2, 0, 0), (2.4, 0, 0)
    strokes = {name: joints[index : index + 2] for index, name in enumerate(("Upper", "Fore", "Hand"))}
    drawing = layered("Arm", strokes)
    limb = tether.rig_pieces([drawing], "IK", layers=list(strokes))
    assert grab(drawing, ortho(FRONT), at=(0.5, 0, -0.1)).owners == [limb.controls[0]]
    limb.constraints[0].ik = 0
    held = [grab(drawing, ortho(FRONT), at=(x, 0, -0.15), mode="ROTATE").owners[0] for x in (0.5, 0.95)]
    assert held == list(limb.pieces[:2])
