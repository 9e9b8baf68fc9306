"""A control swaps drawings, and scrubs a clip."""

import bpy
import numpy as np
import pytest
import tether
from fresh_process import run_in_fresh_blender
from limb_scenes import camera, card, layer_points, layered, select
from scenes import armature, assert_near, at_frame, codes, empty, key, shown, shown_vertices, upright
from tether.addon.data.animation import all_curves, drivers_of
from tether.addon.engine.meshes.strokes import strokes_in
from tether.operators.drivers import _sweep_of

pytestmark = pytest.mark.usefixtures("scene")


def slider(knob=None):
    """Return the first arguments of a drive, for a knob whose X is its progress."""
    knob = knob or empty("Knob")
    return knob, tether.add(knob, "KEEP_ON_SHAPE", geometry={"type": "LINE", "start": (0, 0, 0)}).name, "PROGRESS"


def mouths():
    return [card(f'Mouth "{x}"', (x - 0.4, 0, 0), (x + 0.4, 0, 0), width=4) for x in (-1, 0, 1)]


def flipbook(frames=(1, 4, 30)):
    """One layer, whose stroke is as high as the number of its frame."""
    drawing = layered("Book", {"Pages": ((0, 0, 1), (1, 0, 1)), "Cover": ((0, 0, -1), (1, 0, -1))})
    stored = drawing.data.layers["Pages"].frames
    for number in frames[1:]:
        places = (0, 0, number, 1, 0, number)
        if bpy.app.version < (4, 3):
            (frame := stored.copy(stored[0])).frame_number = number
            frame.strokes[0].points.foreach_set("co", places)
        else:
            stored.copy(1, number).drawing.attributes["position"].data.foreach_set("vector", places)
    return drawing


def heights(drawing):
    depsgraph = bpy.context.evaluated_depsgraph_get()
    return sorted(round(each.points[0, 2], 3) for each in strokes_in(drawing.evaluated_get(depsgraph), depsgraph))


def seen(objects):
    bpy.context.view_layer.update()
    return [index for index, each in enumerate(objects) if each.visible_get()]


def test_one_object_is_seen_and_rendered_on_the_frame_of_its_key(scene, tmp_path):
    drive, art = slider(), mouths()
    art[2].hide_set(True)
    tether.drive_drawings(*drive, art)
    key(drive[0], "location", {1: (9, 0, 0), 2: (0.2, 0, 0), 3: (0.55, 0, 0)})
    for frame, index in ((3, 1), (1, 2), (2, 0)):
        scene.frame_set(frame)
        assert seen(art) == [index]
    scene.camera = camera("Camera", (0, -5, 0), kind="ORTHO")
    scene.camera.data.ortho_scale, scene.frame_end = 3, 3
    render = scene.render
    render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 1, False
    render.resolution_x, render.resolution_y, render.film_transparent = 15, 4, True
    render.filepath = str(tmp_path / "#")
    bpy.ops.render.render(animation=True)
    alphas = [bpy.data.images.load(str(tmp_path / f"{frame}.png")).pixels[:][11:60:20] for frame in (1, 2, 3)]
    assert_near(alphas, np.identity(3)[[2, 0, 1]])


def test_layers_and_frames_are_swapped_and_other_layers_stay(scene):
    drive, book = slider(), flipbook()
    sheet = layered("Sheet", {name: ((0, 0, z), (1, 0, z)) for z, name in enumerate(("Body", 'A"', "B"))})
    tether.drive_drawings(*drive, [book], ["Pages"])
    tether.drive_drawings(*drive, [sheet], ['A"', "B"], start=1, end=0)
    key(drive[0], "location", {1: (1, 0, 0), 2: (0, 0, 0), 3: (0.6, 0, 0)})
    for frame, page, layer in ((3, 4, 1), (2, 1, 2), (1, 30, 1), (2, 1, 2)):
        scene.frame_set(frame)
        assert (heights(book), heights(sheet)) == ([-1, page], [0, layer])


def test_swap_drawings_gives_a_slider_with_a_stop_for_each_in_the_order_of_their_names():
    art = [card(f"Mouth {number}", (0, 0, 0), (1, 0, 0)) for number in (2, 9, 10)]
    select(*art[::-1])
    bpy.ops.tether.swap_drawings()
    knob = bpy.context.object
    length = knob.tether.constraints[0].geometry.end[0]
    for share, index in ((0, 0), (0.4, 1), (3, 2)):
        knob.location.x = share * length
        assert seen(art) == [index]
        assert tether.progress(knob, "Keep on Shape") == pytest.approx(index / 2)


@pytest.mark.parametrize("is_rigged", [False, True])
def test_keys_on_a_swap_slider_cut_unless_another_interpolation_is_chosen(scene, is_rigged):
    art = [card(f"Mouth {number}", (0, 0, 0), (1, 0, 0)) for number in range(3)]
    if is_rigged:
        tether.rig_pieces(art[:1], "FK")
    knob = tether.swap_drawings(art)
    end = tether.stack(knob).constraints[0].geometry.end[:]

    def played(*frames):
        return [scene.frame_set(frame) or seen(art)[0] for frame in frames]

    key(knob, "location", {1: (0, 0, 0), 9: end})
    assert played(5, 8, 9) == [0, 0, 2]
    key(knob, "location", {17: (0, 0, 0)})
    assert played(13, 17) == [2, 0]
    all_curves(knob.id_data.animation_data.action)[0].keyframe_points[0].interpolation = "LINEAR"
    assert played(5, 13) == [1, 2]


@pytest.mark.parametrize("is_busy", [False, True])
def test_a_dial_cuts_between_drawings_unless_it_drives_something_else(scene, is_busy):
    art, dial = [card(f"Mouth {number}", (0, 0, 0), (1, 0, 0)) for number in range(3)], tether.add_control("DIAL")
    key(dial.knob, "rotation_euler", {1: (0, 0, 0), 9: (0, 0, 2)})
    if is_busy:
        tether.add_driver(dial.knob, dial.constraint, "ANGLE", empty(), "location", 0)
    tether.drive_drawings(dial.knob, dial.constraint, "ANGLE", art, end=2)
    assert [scene.frame_set(frame) or seen(art)[0] for frame in (1, 5, 9)] == [0, is_busy, 2]


def test_swap_keys_cut_where_new_keys_are_linear_and_their_bake_is_left_alone(scene):
    art, editing = [card(f"Mouth {number}", (0, 0, 0), (1, 0, 0)) for number in range(3)], bpy.context.preferences.edit
    knob, before = tether.swap_drawings(art), editing.keyframe_new_interpolation_type
    editing.keyframe_new_interpolation_type = "LINEAR"
    try:
        key(knob, "location", {1: (0, 0, 0), 9: (9, 0, 0)})
        for point in all_curves(knob.animation_data.action)[0].keyframe_points:
            point.interpolation = "LINEAR"
        baked = tether.bake([knob], 1, 9).action
        scene.frame_set(5)
        assert seen(art) == [0]
        assert {point.interpolation for curve in all_curves(baked) for point in curve.keyframe_points} == {"LINEAR"}
    finally:
        editing.keyframe_new_interpolation_type = before


@pytest.mark.parametrize("is_drawn", [False, True])
def test_a_spare_hand_joins_the_rigged_one_however_that_is_posed(is_drawn):
    joints = (0, 0, 2), (1, 0, 1.8), (2, 0, 2), (2.4, 0, 2)
    ends = {name: joints[at : at + 2] for name, at in (("Upper", 0), ("Fore", 1), ("Hand", 2), ("Fist", 2))}
    art = [layered("Arm", ends)] if is_drawn else [card(name, *each) for name, each in ends.items()]
    limb = tether.rig_pieces(art[:3], "IK", layers=list(ends)[:3] * is_drawn)
    rig, goal = limb.controls[0].id_data, limb.controls[0].name
    rig.pose.bones[goal].location = (0.3, -0.5, 0.2)

    def places(name):
        return layer_points(art[0], name) if is_drawn else shown_vertices(bpy.data.objects[name])

    hand = places("Hand")
    knob = tether.swap_drawings(art, ["Fist", "Hand"]) if is_drawn else tether.swap_drawings(art[:1:-1])
    assert (knob.id_data, codes(knob)) == (rig, [])
    assert_near(places("Hand"), hand)
    knob.location.x = 0
    assert_near(places("Fist"), hand, 1e-4)
    assert len(heights(art[0])) == 3 if is_drawn else seen(art) == [0, 1, 3]


def test_swapped_shoes_stand_alike_whichever_was_shown_when_they_were_planted(scene):
    foot, drive = empty("Foot"), slider()
    shoes = [card("Shoe", (0, 0, 0), (1, 0, 0), width, parent=foot) for width in (1, 2)]
    tether.drive_drawings(*drive, shoes)
    assert seen(shoes) == [0]
    tether.add(foot, "KEEP_ABOVE", extent="SKIN", geometry={"type": "PLANE"})
    key(drive[0], "location", {1: (0, 0, 0), 2: (1, 0, 0)})
    assert_near([at_frame(frame, foot)[0, 2, 3] for frame in (1, 2, 1)], (1, 1, 1))


def test_baked_they_play_without_tether_and_without_scripts(tmp_path):
    drive, art, lid = slider(), mouths(), empty("Lid")
    key(lid, "location", {1: (0, 0, 0), 5: (0, 0, 4)})
    tether.drive_drawings(*drive, art)
    tether.drive_clip(*drive, lid, lid.animation_data.action)
    key(drive[0], "location", {1: (-3, 0, 0), 3: (9, 0, 0)})
    tether.bake([drive[0]], 1, 3)
    bpy.ops.wm.save_as_mainfile(filepath=(path := str(tmp_path / "baked.blend")))
    source = """import bpy, sys
bpy.ops.wm.open_mainfile(filepath=sys.argv[1], use_scripts=False)
for frame in (3, 1):
    bpy.context.scene.frame_set(frame)
    shown = [each.name[6:] for each in bpy.data.objects if each.type == "MESH" and each.visible_get()]
    print(frame, *shown, round(bpy.data.objects["Lid"].matrix_world[2][3]))"""
    assert '3 "1" 4\n1 "-1" 0' in run_in_fresh_blender(source, path, tether=False)


@pytest.mark.parametrize("kind", ["object", "child", "bone"])
def test_a_scrubbed_clip_shows_what_the_timeline_showed(scene, kind):
    rig = armature({"Knob": upright(0, 0, 0), "Lid": upright(2, 0, 0)})
    rig.location, rig.rotation_euler = (1, 2, 3), (0.3, 0.2, 0.1)
    lid = rig.pose.bones["Lid"] if kind == "bone" else empty("Lid", parent=rig if kind == "child" else None)
    lid.rotation_mode, lid.scale = "XYZ", (1, 2, -1)
    key(lid, "location", {3: (1, 0, 0), 11: (0, 2, 1)})
    key(lid, "rotation_euler", {3: (0, 0.5, 0), 11: (1, 2, 0)})
    expected = [at_frame(frame, lid)[0] for frame in (3, 5, 11)]
    drive = slider(rig.pose.bones["Knob"])
    for _ in range(2):
        tether.drive_clip(*drive, lid.id_data, bpy.data.actions[0])
    for share, matrix in zip((0, 0.25, 1), expected, strict=True):
        drive[0].location.x = share
        assert_near(shown(lid), matrix)
    assert codes(drive[0]) == []


@pytest.mark.parametrize("axis", [0, 2])
def test_a_clip_that_keys_one_angle_keeps_the_others(axis):
    lid = empty("Lid", (1, 2, 3), rotation_euler=(0.7, 0.4, 1))
    for frame in (1, 2):
        lid.rotation_euler[axis] = frame
        lid.keyframe_insert("rotation_euler", index=axis, frame=frame)
    expected = at_frame(1, lid)[0]
    tether.drive_clip(*slider(), lid, lid.animation_data.action)
    assert_near(shown(lid), expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda drive, art: tether.drive_drawings(*drive, art[:1]), "two drawings or more"),
        (lambda drive, art: tether.drive_drawings(*drive, [*art, drive[0]]), "is the control"),
        (lambda drive, art: tether.drive_drawings(*drive, art, ["A"]), "one Grease Pencil object"),
        (lambda drive, art: tether.drive_drawings(*drive, [flipbook()], ["Cover"]), "two drawings or more"),
        (lambda drive, art: tether.drive_drawings(*drive, [flipbook()], ["Pages", "X"]), 'no layer "X"'),
        (lambda drive, art: tether.drive_drawings(*drive[:2], "X", art), "has no X"),
        (lambda drive, art: tether.drive_drawings(*drive, art, end=0), "are the same"),
        (lambda drive, art: tether.drive_clip(*drive, art[0], bpy.data.actions.new("A")), "does not move"),
        (lambda drive, art: tether.swap_drawings([empty("A"), empty("B")]), "any paint"),
        (lambda drive, art: tether.drive_clip(*drive, art[0], "Walk"), "needs an object and an action"),
    ],
)
def test_bad_input_is_named_and_drives_nothing(call, message):
    with pytest.raises(ValueError, match=message):
        call(slider(), mouths())
    assert not any(drivers_of(each) or drivers_of(each.data) for each in bpy.data.objects)


@pytest.mark.parametrize(("sweep", "expected"), [(270, (0, 270)), (720, (0, 720)), (0, None)])
def test_the_drive_dialog_starts_with_a_dials_own_ends(sweep, expected):
    dial = tether.add_control("DIAL", sweep=np.radians(sweep))
    assert _sweep_of(dial.constraint, "ANGLE") == (expected and pytest.approx(expected, abs=1e-3))
