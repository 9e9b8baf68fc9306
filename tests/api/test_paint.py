"""Extents, Bendy and rays go by the paint, and strokes serve as curves."""

import math

import bpy
import numpy as np
import pytest
import tether
from limb_scenes import card, layer_points, layered, painted_canvas, parent_in_place
from scenes import assert_near, empty, position, shown_vertices
from tether.addon.engine.meshes.paint import painted_points

pytestmark = pytest.mark.usefixtures("scene")
SOLE = (1.5, 0, 2), (2.5, 0, 2)
RADIUS = 0.15
LEG = {"Thigh": ((0, 0, 2), (0.1, 0, 1)), "Shin": ((0.1, 0, 1), (0, 0, 0.2)), "Shoe": ((0, 0, 0.2), (0.6, 0, 0.2))}


def keep_above(owner, height, extent="SKIN"):
    return tether.add(owner, "KEEP_ABOVE", extent=extent, geometry={"type": "PLANE", "center": (0, 0, height)})


def blank_canvas():
    return painted_canvas("Blank", *SOLE, radius=0, pixels=8)


def follow(drawing):
    bead = empty("Bead")
    tether.add(bead, "KEEP_ON_SHAPE", geometry={"object": drawing})
    return bead


@pytest.mark.parametrize("extent", ["SKIN", "BOUNDS"])
@pytest.mark.parametrize("is_drawn", [False, True])
def test_a_tilted_shoe_stands_on_its_paint(extent, is_drawn):
    shoe = layered("Shoe", {"Shoe": SOLE}) if is_drawn else painted_canvas("Shoe", *SOLE)
    shoe.rotation_euler.y = tilt = math.radians(20)
    keep_above(shoe, 3, extent)
    cap = RADIUS if extent == "SKIN" else RADIUS * (math.cos(tilt) + math.sin(tilt))
    assert position(shoe)[2] == pytest.approx(3 - (2 * math.cos(tilt) - 2.5 * math.sin(tilt) - cap), abs=0.015)


def test_a_repainted_canvas_is_measured_again():
    shoe = painted_canvas("Shoe", *SOLE, pixels=64)
    keep_above(shoe, 3)
    assert position(shoe)[2] == pytest.approx(3 - 30 / 16, abs=0.02)  # The lowest painted row is the 30th.
    image = bpy.data.images["Shoe"]
    image.pixels.foreach_set(np.ones(len(image.pixels), np.float32))
    image.update_tag()
    assert position(shoe)[2] == pytest.approx(3)


def test_a_foot_is_planted_on_the_strokes_of_its_own_layer():
    drawing = layered("Leg", LEG)
    limb = tether.rig_pieces([drawing], "IK", layers=list(LEG))
    ground = card("Ground", (-3, 0, 0.4), (3, 0, 0.4), width=4, normal=(0, 0, 1))
    tether.plant_feet([limb.controls[0]], ground)
    assert layer_points(drawing, "Shoe")[:, 2].min() == pytest.approx(0.4 + RADIUS, abs=0.005)


@pytest.mark.parametrize(("extent", "code"), [("SKIN", "NO_SKIN"), ("BOUNDS", "NO_EXTENT")])
@pytest.mark.parametrize("is_drawn", [False, True])
def test_art_with_no_paint_is_named_and_stays(extent, code, is_drawn):
    art = layered("Blank", {}) if is_drawn else blank_canvas()
    if is_drawn:
        art.data.layers.new("Layer").frames.new(1)
    keep_above(art, 3, extent)
    assert [(each.code, "paint" in each.message) for each in tether.problems(art)] == [(code, True)]
    assert_near(position(art), (0, 0, 0))


def test_a_blank_canvas_is_not_rigged():
    blank = blank_canvas()
    with pytest.raises(ValueError, match='"Blank" has no'):
        tether.rig_pieces([blank])
    assert list(bpy.data.objects) == [blank]


def test_a_full_canvas_bends_as_the_same_art_cropped():
    joints = np.array([(1, 0, 2), (2, 0, 1.9), (3, 0, 2)])
    pieces = [painted_canvas(name, *joints[at : at + 2]) for at, name in enumerate(("Upper", "Fore"))]
    limb = tether.rig_pieces(pieces, bendy=True)
    limb.controls[-1].matrix = limb.controls[-1].matrix.Translation((1.8, 0, 3))
    shown = pieces[1].evaluated_get(bpy.context.evaluated_depsgraph_get())
    vertices, paint = shown_vertices(pieces[1]), painted_points(shown, shown.data)
    edges = np.array([edge.vertices for edge in shown.data.edges])
    assert np.linalg.norm(np.diff(vertices[edges], axis=1), axis=-1).max() < 0.2
    assert np.linalg.norm(vertices[:, None] - paint[::7], axis=-1).min(axis=1).max() < 0.25
    assert sum(face.area for face in pieces[1].data.polygons) == pytest.approx(16)


def test_a_refusal_gives_the_canvas_back_uncut():
    upper, fore = painted_canvas("Upper", (1, 0, 2), (2, 0, 2)), card("Fore", (2, 0, 2), (3, 0, 2))
    parent_in_place(fore, upper)
    bpy.data.objects.new("Twin", fore.data)
    with pytest.raises(ValueError, match="shares its data"):
        tether.rig_pieces([upper, fore], bendy=True)
    assert (len(upper.data.vertices), len(upper.modifiers), len(upper.vertex_groups)) == (4, 0, 0)


def test_a_stroke_is_a_path_wherever_its_layer_and_object_go():
    drawing = layered("Path", {"Path": ((0, 0, 1), (2, 0, 1), (2, 0, 3)), "Sketch": ((0, 0, 0), (3, 0, 0))})
    drawing.data.layers["Sketch"].hide = True
    bead = follow(drawing)
    bead.location = (1, 0, 0)
    assert_near(position(bead), (1, 0, 1))
    assert tether.progress(bead, "Keep on Shape") == pytest.approx(0.25)
    drawing.scale, drawing.hide_viewport = (-1, 1, 2), True
    bead.location.x = -1
    assert_near(position(bead), (-1, 0, 2))
    layer = drawing.data.layers["Path"]
    setattr(layer, "location" if bpy.app.version < (4, 3) else "translation", (0, 0, 1))
    assert_near(position(bead), (-1, 0, 4))


def test_a_path_changes_with_the_frames_of_its_drawing(scene):
    drawing = layered("Path", {"Path": ((-1, 0, 1), (1, 0, 1))})
    frames = drawing.data.layers[0].frames
    if bpy.app.version < (4, 3):
        (frame := frames.copy(frames[0])).frame_number = 5
        frame.strokes[0].points.foreach_set("co", (-1, 0, 2, 1, 0, 2))
    else:
        frames.copy(1, 5).drawing.attributes["position"].data.foreach_set("vector", (-1, 0, 2, 1, 0, 2))
    bead = follow(drawing)
    for number, height in ((5, 2), (1, 1), (9, 2)):
        scene.frame_set(number)
        assert_near(position(bead), (0, 0, height))


@pytest.mark.skipif(bpy.app.version < (4, 3), reason="Strokes had no types")
def test_a_cyclic_bezier_stroke_is_the_circle_that_it_shows():
    knots = np.array([(1, 0, 0), (0, 0, 1), (-1, 0, 0), (0, 0, -1.0)])
    drawing = layered("Ring", {"Ring": knots})
    drawn = drawing.data.layers[0].frames[0].drawing
    drawn.strokes[0].cyclic = True
    drawn.attributes["curve_type"].data[0].value = 2
    for side, sign in (("left", -1), ("right", 1)):
        handles = knots + sign * 0.552 * np.roll(knots, -1, axis=0)
        drawn.attributes.new(f"handle_{side}", "FLOAT_VECTOR", "POINT").data.foreach_set("vector", handles.ravel())
    bead = follow(drawing)
    bead.location = (2, 0, -2)
    assert_near(position(bead), (0.707, 0, -0.707), 0.005)
