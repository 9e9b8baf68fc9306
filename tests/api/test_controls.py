"""Add Control, for objects and bones."""

import math

import bpy
import numpy as np
import pytest
import tether
from drag_support import FRONT, grab, odd_parent, ortho
from limb_scenes import card, select
from mathutils import Matrix
from scenes import (
    armature,
    assert_near,
    cube,
    empty,
    key,
    position,
    save_and_reload,
    shown,
    shown_vertices,
    skin,
    upright,
)
from tether.addon.api.drag.owners import suited_mode

pytestmark = pytest.mark.usefixtures("scene")
AT = np.array((1, 2, 3))
PLACE = Matrix.Translation(AT) @ Matrix.Rotation(math.pi / 2, 4, "X")


def on_a_bone():
    rig = armature({"Board": ((0, 0, 0), (30, 20, 100))}, scale=(-0.01, 0.01, 0.01), rotation_euler=(1, 2, 3))
    rig.pose.bones[0].rotation_quaternion = 0.8, 0.2, -0.4, 0.4
    return {"armature": rig, "parent": rig.pose.bones[0]}


HOMES = {"alone": dict, "odd parent": lambda: {"parent": odd_parent()}, "bones": on_a_bone}


def pulled(owner, start, *points):
    drag = grab(owner, ortho(FRONT), at=start, mode=suited_mode(owner), continuous=True)
    drag.to(*points)
    drag.confirm()


def reader(control, value):
    driven = empty("Driven")
    tether.add_driver(control.knob, control.constraint, value, driven, "location", 0)
    return lambda: position(driven)[0]


def track_points(control):
    """In the world."""
    bpy.context.view_layer.update()
    mesh = getattr(control.track, "custom_shape", control.track).data
    return np.array([(*vertex.co, 1) for vertex in mesh.vertices]) @ shown(control.track)[:3].T


@pytest.mark.parametrize("home", HOMES)
def test_a_slider_runs_between_its_stops_and_its_track_follows_edits(home):
    slider = tether.add_control("SLIDER", matrix=PLACE, size=2, angle=math.pi / 2, stops=5, **HOMES[home]())
    progress = reader(slider, "PROGRESS")
    assert_near([*position(slider.knob), progress()], [*AT, 0], 1e-4)
    pulled(slider.knob, AT, np.add(AT, (0.4, 0, 1.6)))
    assert_near([*position(slider.knob), progress()], [*(np.add(AT, (0, 0, 1.5))), 0.75], 1e-4)
    assert_near(track_points(slider).max(axis=0), np.add(AT, (0.06, 0, 2.06)), 1e-4)
    slider.constraint.geometry.line_length *= 2
    assert_near(track_points(slider).max(axis=0), np.add(AT, (0.06, 0, 4.06)), 1e-4)


@pytest.mark.parametrize("home", HOMES)
@pytest.mark.parametrize(("settings", "start", "shown_turn"), [({"stops": 5}, -135, 270), ({"sweep": 0}, 0, 500)])
def test_a_dial_turns_clockwise_from_its_start(home, settings, start, shown_turn):
    dial = tether.add_control("DIAL", matrix=PLACE, **settings, **HOMES[home]())
    angle, turns = reader(dial, "ANGLE"), np.radians(np.linspace(start, start + 500, 11))
    way = np.column_stack((np.sin(turns), 0 * turns, np.cos(turns)))
    pointer = shown(dial.knob)[:3, 1]
    assert_near(pointer / np.linalg.norm(pointer), way[0], 1e-4)
    pulled(dial.knob, *(AT + way / 3))
    assert_near([*position(dial.knob), angle()], [*AT, math.radians(shown_turn)], 1e-3)


@pytest.mark.parametrize("home", HOMES)
@pytest.mark.parametrize(("is_round", "expected"), [(False, (-1, 1)), (True, (-0.6, 0.8))])
def test_a_joystick_reads_right_and_up(home, is_round, expected):
    stick = tether.add_control("JOYSTICK", matrix=PLACE, is_round=is_round, **HOMES[home]())
    x, y = reader(stick, "X"), reader(stick, "Y")
    pulled(stick.knob, AT, np.add(AT, (-3, 0, 4)))
    assert_near((x(), y()), expected, 1e-3)


def skinned_box():
    rig = armature({"Root": upright(0, 0, -1), "Box": (*upright(0, 0, 0), "Root")}, scale=(-2, 2, 2))
    box = cube()
    skin(box, rig, {"Box": range(8)})
    return rig.pose.bones["Box"], box


RESIZED = {
    "cube": lambda: [cube(location=AT, scale=(-2, 0.5, 1), parent=empty(scale=(1, 3, 2)))] * 2,
    "card": lambda: [card("Card", (0, 0, 0), (2, 0, 0), width=1)] * 2,
    "bone": skinned_box,
}


def box_round(shaped):
    points = shown_vertices(shaped)
    return points.min(axis=0), np.ptp(points, axis=0)


@pytest.mark.parametrize("name", RESIZED)
@pytest.mark.parametrize("keep_aspect", [True, False])
def test_a_resizer_scales_from_the_opposite_corner_within_its_bounds(name, keep_aspect):
    owner, shaped = RESIZED[name]()
    low, size = box_round(shaped)
    resizer = tether.add_control("RESIZER", owner, keep_aspect=keep_aspect)
    assert not tether.problems(owner)
    assert_near(box_round(shaped), (low, size), 1e-4)
    for aim, free in (((1.5, 0, 1.5), (1.5, 1, 1.5)), ((9, 0, 9), (2, 1, 2)), ((-5, 0, -5), (0.25, 1, 0.25))):
        pulled(resizer.knob, position(resizer.knob), low + size * aim)
        now_low, now_size = box_round(shaped)
        assert_near(now_low[::2], low[::2], 1e-3)
        assert_near(now_size, size * (free[0] if keep_aspect else free), 1e-3)
        assert_near(position(resizer.knob)[::2], (now_low + now_size)[::2], 1e-3)
    pulled(owner, now_low, np.add(now_low, (1, 0, 2)))  # Near the fixed corner, the whole is moved.
    assert_near(box_round(shaped), (np.add(now_low, (1, 0, 2)), now_size), 1e-3)


@pytest.mark.parametrize("name", RESIZED)
@pytest.mark.parametrize("is_baked", [False, True])
def test_a_resizer_goes_with_its_owners_keys(name, is_baked):
    owner, shaped = RESIZED[name]()
    owner.rotation_mode = "XYZ"
    key(owner, "location", {1: owner.location[:], 3: (2, 1, -1)})
    key(owner, "rotation_euler", {1: (0, 0, 0), 3: (0.3, 1, 0)})
    key(owner, "scale", {1: owner.scale[:], 3: owner.scale * 2})

    def played():
        return np.array([bpy.context.scene.frame_set(frame) or shown_vertices(shaped) for frame in (3, 2, 1)])

    plain = played()
    resizer = tether.add_control("RESIZER", owner)
    fixed, held = (np.linalg.norm(plain[-1] - position(each), axis=1).argmin() for each in resizer[1::-1])
    key(resizer.knob, "location", {1: (0, 0, 0), 3: resizer.constraint.geometry.end[:]})
    if is_baked:
        assert tether.bake([owner], 1, 3).error < 1e-3
    grown = np.array([2, 1.5, 1])[:, None, None]
    assert_near(played(), plain[:, [fixed]] + grown * (plain - plain[:, [fixed]]), 1e-3)
    for frame in (1, 2, 3):
        bpy.context.scene.frame_set(frame)
        assert_near([position(resizer.track), position(resizer.knob)], shown_vertices(shaped)[[fixed, held]], 1e-3)
    assert not any(map(tether.problems, (owner, *resizer[:2])))


def test_a_resizer_goes_with_a_native_constraint_and_is_no_skin():
    box = cube()
    resizer = tether.add_control("RESIZER", box)
    resizer.knob.location = 1, 1, 1
    box.constraints.new("COPY_LOCATION").target = empty(location=(5, 0, -4))
    tether.add(box, "KEEP_ABOVE", geometry={"type": "PLANE"}, extent="SKIN")
    low, size = box_round(box)
    assert_near([low[::2], size[::2], position(resizer.knob)[::2]], [(4, 0), (3, 3), (7, 3)], 1e-4)


@pytest.mark.parametrize("edit", ["transform_apply", "origin_set"])
def test_a_resizer_stays_on_its_corner_when_the_origin_moves(edit):
    box = cube(location=(3, 0, 1), scale=(2, 1, 1))
    knob = tether.add_control("RESIZER", box, keep_aspect=False).knob
    knob.location = 2, -1, 0
    select(box)
    getattr(bpy.ops.object, edit)(**{"type": "ORIGIN_CURSOR"} if edit == "origin_set" else {})
    for location, corner in ((knob.location[:], (7, 1)), ((0, 0, 0), (5, 2))):
        bpy.context.view_layer.update()
        knob.location = location
        assert_near([shown_vertices(box).max(axis=0)[::2], position(knob)[::2]], [corner] * 2, 1e-4)


def test_a_resizer_comes_back_from_being_muted_or_baked():
    box = cube()
    knob, track, _ = tether.add_control("RESIZER", box)
    knob.location, resize = (1, 1, 1), tether.stack(box).constraints[0]
    for resize.enabled, corner in ((False, 1), (True, 2)):
        assert_near([box_round(box)[1][0] - 1, position(knob)[0]], corner, 1e-4)
    tether.bake([box, track, knob], 1, 2)
    tether.unbake([box, track, knob])
    assert_near([box_round(box)[1][0] - 1, position(knob)[0]], 2, 1e-4)


def test_a_free_resizer_takes_each_side_apart_and_is_saved(tmp_path):
    box = cube("Box")
    tether.add_control("RESIZER", box, keep_aspect=False).knob.location = 1, -1, 5
    save_and_reload(tmp_path / "resizer.blend")
    assert_near(box_round(bpy.data.objects["Box"]), [(-1, -1, -1), (3, 2, 1)])
    assert bpy.data.objects["Box Resizer Track"].data.edges


REFUSED = {
    "choose from": lambda: (["LEVER"], {}),
    "2 or more": lambda: (["SLIDER"], {"stops": 1}),
    "size must be": lambda: (["DIAL"], {"size": math.nan}),
    "Unknown setting": lambda: (["JOYSTICK"], {"stops": 3}),
    "4x4": lambda: (["SLIDER"], {"matrix": Matrix.Scale(0, 4)}),
    "needs the object": lambda: (["RESIZER"], {}),
    "no corners": lambda: (["RESIZER", empty()], {}),
    "scaled flat": lambda: (["SLIDER"], {"parent": empty(scale=(1, 0, 1))}),
    "must be an armature": lambda: (["SLIDER"], {"armature": cube()}),
    "Connected": lambda: (
        ["RESIZER", armature({"A": upright(0, 0, 0), "B": (*upright(0, 0, 1), "A", True)}).pose.bones[1]],
        {},
    ),
}


@pytest.mark.parametrize("words", REFUSED)
def test_bad_input_is_named_and_changes_nothing(words):
    arguments, options = REFUSED[words]()
    before = bpy.data.objects.keys(), bpy.data.meshes.keys()
    with pytest.raises(ValueError, match=words):
        tether.add_control(*arguments, **options)
    assert (bpy.data.objects.keys(), bpy.data.meshes.keys()) == before


def test_in_pose_mode_controls_hang_side_by_side_from_the_active_bone():
    rig = bpy.context.view_layer.objects.active = armature({"Board": upright(0, 0, 0)})
    bpy.ops.object.mode_set(mode="POSE")
    bpy.ops.pose.select_all(action="SELECT")
    rig.data.bones.active = rig.data.bones[0]
    for kind in ("SLIDER", "SLIDER", "DIAL"):
        bpy.ops.tether.add_control(type=kind, name="Brow.L" * (kind == "SLIDER"))
    assert rig.data.bones[0].children.keys() == ["Brow Track.L", "Brow Track 2.L", "Dial Track"]
    assert [bone.name for bone in bpy.context.selected_pose_bones] == ["Dial"]
    assert [bone.name for bone in rig.data.bones if bone.use_deform] == ["Board"]


def test_a_symmetrized_slider_runs_the_other_way_on_a_track_of_its_own():
    rig = bpy.context.view_layer.objects.active = armature({"Board": upright(0, 0, 0)})
    left = track_points(tether.add_control("SLIDER", name="Brow.L", matrix=PLACE, armature=rig))
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.armature.select_all(action="SELECT")
    bpy.ops.armature.symmetrize(direction="POSITIVE_X")
    bpy.ops.object.mode_set(mode="POSE")
    for side, x in (("L", 1), ("R", -1)):
        points = track_points(tether.Control(None, rig.pose.bones[f"Brow Track.{side}"], None))
        assert_near(np.sort(points[:, 0] * x), np.sort(left[:, 0]))
