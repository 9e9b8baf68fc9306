"""Path Progress, Snap on Track, lines by length and angle, the Angle value, and things that block each other."""

import math

import bpy
import numpy as np
import pytest
import tether
from drag_support import ODD_OWNERS, TOP, channels, grab, ortho, round_z
from hand_support import keys_on
from scenes import armature, assert_near, codes, cube, empty, key, link, position, upright
from tether.addon.api import fitting
from tether.addon.api.drag.owners import suited_mode
from tether.addon.api.drivers import shown_values
from tether.addon.data.animation import animated_paths
from tether.addon.data.stacks import TransformRef
from tether.addon.engine.results.owner import inspect
from tether.operators.drag.keys import auto_key

pytestmark = pytest.mark.usefixtures("scene")
TURNS = np.linspace(0, math.tau, 97)[:-1]
EIGHT = np.column_stack((2 * np.cos(TURNS), np.sin(2 * TURNS), 0 * TURNS))
SQUARE = [(0, 0, 0), (2, 0, 0), (2, 2, 0), (0, 2, 0)]


def polyline(*splines, cyclic=False):
    data = bpy.data.curves.new("Track", "CURVE")
    data.dimensions = "3D"
    for points in splines:
        spline = data.splines.new("POLY")
        spline.points.add(len(points) - 1)
        spline.points.foreach_set("co", np.column_stack((points, np.ones(len(points)))).ravel())
        spline.use_cyclic_u = cyclic
    return link("Track", data)


def rider(owner=None, **geometry):
    owner = owner or empty("Knob")
    return owner, tether.add(owner, "KEEP_ON_SHAPE", geometry=geometry or {"type": "CIRCLE"}, use_path_progress=True)


def angle_of(owner, constraint):
    return shown_values(TransformRef.of(owner), constraint.name, bpy.context.evaluated_depsgraph_get()).get("ANGLE")


TRACKS = {
    "line": (lambda: {"type": "LINE"}, {0.25: (-0.5, 0, 0), 7: (1, 0, 0), -1: (-1, 0, 0)}),
    "endless": (lambda: {"type": "LINE", "infinite": True}, {2: (3, 0, 0), -1: (-3, 0, 0)}),
    "arc": (lambda: {"type": "ARC", "angle_end": math.pi}, {0.5: (0, 1, 0), 1.5: (-1, 0, 0)}),
    "circle": (lambda: {"type": "CIRCLE"}, {0.75: (0, -1, 0), 2.25: (0, 1, 0), -0.25: (0, -1, 0)}),
    "curve": (lambda: {"object": polyline(SQUARE, EIGHT + 9)}, {0.5: (2, 1, 0), 3: (0, 2, 0)}),
    "loop": (lambda: {"object": polyline(SQUARE, cyclic=True)}, {0.875: (0, 1, 0), 1.125: (1, 0, 0)}),
}


@pytest.mark.parametrize("name", TRACKS)
def test_the_number_places_the_owner_whatever_its_location(name):
    geometry, places = TRACKS[name]
    knob, track = rider(empty(location=(9, 9, 9)), **geometry())
    track.limit_behaviour, track.max_distance = "SLOW_DOWN", 0.3
    for track.path_progress, place in places.items():
        assert_near(position(knob), place)
    track.influence = 0.5
    assert_near(position(knob), np.add(place, 9) / 2)


def test_progress_reads_the_number_back_on_a_squashed_arc():
    board = empty("Board", scale=(3, 0.7, 1), rotation_euler=(0.3, 0.2, 1))
    knob, track = rider(type="ARC", angle_start=0.4, angle_end=5)
    free = empty("Free")
    plain = tether.add(free, "KEEP_ON_SHAPE", geometry={"type": "ARC", "angle_start": 0.4, "angle_end": 5})
    for each in (track, plain):
        each.source, each.target = "TARGET", board
    for track.path_progress in np.random.default_rng(1).random(8):
        free.location = position(knob)
        assert_near(tether.progress(free, plain), track.path_progress, 1e-4)


def test_a_knob_that_was_dragged_round_a_circle_plays_the_way_it_went(scene, monkeypatch):
    knob, track = rider()
    scene.tool_settings.use_keyframe_insert_auto = True
    monkeypatch.setattr(bpy.context.preferences.edit, "use_auto_keyframe_insert_needed", False)
    track.keyframe_insert("path_progress", frame=1)
    scene.frame_set(21)
    before, drag = channels(knob), grab(knob, continuous=True)
    drag.to(*round_z(0, 630, 1.3))
    drag.confirm()
    assert not auto_key(bpy.context, drag.changed_channels())
    assert_near(list(keys_on(track, "path_progress").values()), (0, 1.75), 1e-4)
    assert channels(knob) == before
    assert animated_paths(knob) == {track.path_from_id("path_progress")}
    scene.frame_set(11)
    assert_near(position(knob), round_z(315, 315)[0], 1e-3)


@pytest.mark.parametrize("name", ODD_OWNERS)
def test_any_rider_follows_the_pointer_and_cancelling_restores_the_number(name):
    knob, track = rider(ODD_OWNERS[name]())
    places = []
    for track.path_progress in (0.1, 0.3, 0.5, 0.7, 0.9, 1.1, 0.1):
        places.append(position(knob))
    normal = np.cross(places[1] - places[0], places[2] - places[0])
    before, drag = (channels(knob), track.path_progress), grab(knob, ortho(normal / np.linalg.norm(normal)))
    assert_near(drag.to(*places[1:6]), places[0], 1e-3)
    assert_near(track.path_progress, 1.1, 1e-3)
    drag.cancel()
    assert (channels(knob), track.path_progress) == before


def test_a_drag_keeps_to_its_own_part_where_a_curve_crosses_itself():
    knob, track = rider(object=polyline(EIGHT, cyclic=True))
    drag = grab(knob, continuous=True)
    for number in range(4, 100, 4):
        drag.to(EIGHT[number % 96])
        if number % 24 == 0:
            assert_near(track.path_progress, number / 96, 1e-3)


def test_a_twin_rides_the_mirrored_way():
    bones = armature({"Knob.L": upright(2, 0, 0), "Knob.R": upright(-2, 0, 0)}).pose.bones
    left, track = rider(bones[0], type="ARC", angle_end=2)
    track.path_progress = 0.2
    tether.mirror([left])
    assert_near(position(bones[1]), position(left) * (-1, 1, 1))
    left.id_data.pose.use_mirror_x = True
    drag = grab(left)
    drag.to((2, 3, 0))
    drag.confirm()
    assert_near([position(left), position(bones[1])], [(2, 1, 0), (-2, 1, 0)], 1e-3)


def test_turning_it_on_and_changing_the_track_move_nothing():
    knob = empty(location=(1, 2, 3))
    track = fitting.add_fitted(knob, "KEEP_ON_SHAPE")
    fitting.set_geometry_type(knob, track, "CIRCLE")
    fitting.ride_if_round(knob, track)
    assert track.use_path_progress
    assert_near(position(knob), (1, 2, 3))
    track.path_progress += 0.3
    place = position(knob)
    assert np.linalg.norm(place - (1, 2, 3)) > 1
    fitting.fit(knob, track)
    assert_near(position(knob), place)
    for name in ("ARC", "LINE", "DISC"):
        fitting.set_geometry_type(knob, track, name)
        assert_near(position(knob), place)


def test_a_keyed_location_keeps_its_say():
    knob = empty()
    key(knob, "location", {1: (1, 0, 0)})
    fitting.ride_if_round(knob, track := tether.add(knob, "KEEP_ON_SHAPE", geometry={"type": "CIRCLE"}))
    assert not track.use_path_progress


def places_reached(knob, points):
    found = set()
    for knob.location in points:
        found.add(tuple((position(knob) + 3e-4).round(2) + 0))
    return sorted(found)


def test_stops_are_spread_over_the_track_and_follow_its_edits():
    knob = empty()
    track, snap = tether.add(knob, "KEEP_ON_SHAPE", geometry={"type": "LINE"}), tether.add(knob, "SNAP_ON_TRACK")
    snap.stops, track.geometry.line_length, track.geometry.line_angle = 4, 3, math.pi / 2
    assert_near(track.geometry.end, (-1, 3, 0))
    assert places_reached(knob, np.linspace((0, -2, 1), (0, 5, 1), 20)) == [(-1, y, 0) for y in range(4)]
    track.geometry.type = "CIRCLE"
    assert places_reached(knob, round_z(0, 360, 2)) == [(-1, 0, 0), (0, -1, 0), (0, 1, 0), (1, 0, 0)]
    tether.add(knob, "SNAP_TO_POINTS", points=[(0.6, 0.8, 0), (-1, 0, 0)])
    assert_near(position(knob), (-1, 0, 0))
    track.geometry.type = "DISC"
    assert "NO_TRACK" in codes(knob)


def test_a_rider_is_let_go_at_the_number_of_its_stop():
    knob, track = rider()
    tether.add(knob, "SNAP_ON_TRACK", stops=8)
    drag = grab(knob, continuous=True)
    drag.to(*round_z(0, 460))
    drag.confirm()
    assert_near(track.path_progress, 1.25)


@pytest.mark.parametrize("end", [(5.5, 0, 0), (1, -2, 3)])
def test_a_grid_that_is_added_below_a_line_has_a_stop_for_each_cell(end):
    knob = cube(half=0.25)
    tether.add(knob, "KEEP_ON_SHAPE", geometry={"type": "LINE", "start": (0, 0, 0), "end": end})
    grid = fitting.add_fitted(knob, "SNAP_TO_GRID")
    for grid.cells[0] in (4, 7):
        assert len(places_reached(knob, np.outer(np.linspace(-0.3, 1.3, 25), end))) == grid.cells[0]


@pytest.mark.parametrize("axis", range(3))
def test_angle_counts_the_turns_that_are_shown(axis):
    dial, only = empty(), np.eye(3)[axis]
    limit = tether.add(dial, "LIMIT_ROTATION", angle_min=only * -10, angle_max=only * 10)
    for turn, shown in ((2, 2), (2 + math.tau, 2 + math.tau), (-30, -10)):
        dial.rotation_euler = only * turn
        assert_near(angle_of(dial, limit), shown)
    snap = tether.add(dial, "SNAP_ANGLE", angle_step=only * 0.7)
    assert_near([angle_of(dial, limit), angle_of(dial, snap)], [-9.8, -9.8])


def test_angle_needs_one_axis_and_is_read_from_a_quaternion_too():
    dial = empty(rotation_mode="QUATERNION", rotation_quaternion=(math.cos(1), 0, math.sin(1), 0))
    lock = tether.add(dial, "LOCK_AXES", axes=(True, False, True))
    assert_near(angle_of(dial, lock), 2)
    lock.axes = True, False, False
    assert angle_of(dial, lock) is None


@pytest.mark.parametrize("settings", [{}, {"axes": (False, False, True)}])
def test_a_dial_with_a_limit_and_steps_is_turned(settings):
    dial = empty()
    tether.add(dial, "LIMIT_ROTATION", **settings)
    tether.add(dial, "SNAP_ANGLE")
    assert suited_mode(dial) == "ROTATE"
    drag = grab(dial, ortho((0.3, 0.4, -1) if settings else TOP), at=(1, 0, 0), mode="ROTATE")
    drag.to(*round_z(0, 33))
    drag.confirm()
    assert_near(dial.rotation_euler, (0, 0, math.radians(30)))


def pucks(owners, **geometry):
    for puck in owners:
        for other in (each for each in owners if each != puck):
            shape = {"object": other} if geometry else {"radius": 1}
            tether.add(
                puck, "KEEP_IN_VOLUME", source="TARGET", target=other, region="OUTSIDE", when="DRAG", geometry=shape
            )
    return owners


@pytest.mark.parametrize("sort", ["objects", "bones", "meshes"])
def test_things_that_are_kept_outside_each_other_while_dragging_block_each_other(sort):
    if sort == "bones":
        owners = pucks(list(armature({str(x): upright(x, 0, 0) for x in (0, 3, 9)}).pose.bones))
    else:
        owners = pucks([cube(location=(x, 0, 0)) for x in (0, 3, 9)], **({"type": "MESH"} if sort == "meshes" else {}))
    first, second, _ = owners
    assert not any(map(tether.problems, owners))
    assert len(inspect(TransformRef.of(first), bpy.context.evaluated_depsgraph_get()).names) == 2
    for puck, aim, stop in ((first, 2.8, 2), (second, 2.2, 3), (second, 8.5, 8), (first, 7.6, 7)):
        drag = grab(puck, continuous=True)
        assert_near(drag.to((aim, 0, 0)), (stop, 0, 0), 1e-3)
        assert not any(map(tether.problems, owners))
        drag.confirm()
        assert_near(position(puck), (stop, 0, 0), 1e-3)


def test_two_that_are_dragged_together_are_blocked_only_by_a_third():
    first, second, _ = owners = pucks([empty(location=(x, 0, 0)) for x in (0, 2, 9)])
    drag = grab([first, second], continuous=True)
    assert_near([drag.to((4, 0, 0)), position(second)], [(4, 0, 0), (6, 0, 0)])
    drag.to((6.5, 0, 0))
    assert_near(position(second), (8, 0, 0), 1e-3)
    assert not any(map(tether.problems, owners))
    drag.cancel()
    assert_near(grab(first).to((1.5, 0, 0)), (1, 0, 0))
