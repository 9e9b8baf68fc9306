"""A continuous drag jumps no gap and passes no wall, however fast the pointer goes."""

import math

import bpy
import numpy as np
import pytest
import tether
from drag_support import TOP, grab, ortho, perspective, round_z
from scenes import assert_near, cube, empty, link, position

pytestmark = pytest.mark.usefixtures("scene")
VIEWS = [ortho(TOP), perspective(4, -6, 7)]


def at(degrees, radius=1):
    return round_z(degrees, degrees, radius)[0]


def on_arc(end=170, kind="ARC", **settings):
    owner = empty(location=at(90))
    geometry = {"type": kind, "angle_start": -math.radians(end), "angle_end": math.radians(end)}
    tether.add(owner, "KEEP_ON_SHAPE", name="Arc", geometry=geometry, **settings)
    return owner


def outside(owner, settings=None, **geometry):
    tether.add(owner, "KEEP_IN_VOLUME", region="OUTSIDE", geometry=geometry, **settings or {})
    return owner


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("end", [170, 179.5])
@pytest.mark.parametrize("way", [range(95, 240, 7), [225]])
def test_an_arcs_end_holds_and_lets_go_at_once(view, end, way):
    owner = on_arc(end)
    drag = grab(owner, view, continuous=True)
    assert_near(drag.to(*map(at, way)), at(end), 1e-4)
    assert_near(drag.to(at(150)), at(150), 1e-4)
    drag.to(at(210))
    drag.confirm()
    assert_near(tether.progress(owner, "Arc"), 1)


def test_without_it_the_owner_takes_the_nearest_place():
    assert_near(grab(on_arc()).to(at(200)), at(200), 1e-4)


@pytest.mark.parametrize(
    ("kind", "settings", "options"),
    [
        ("ARC", {"limit_behaviour": "ELASTIC"}, {}),
        ("ARC", {"max_distance": 0.05}, {}),
        ("ARC", {}, {"follow_speed": 60}),
        ("SECTOR", {}, {}),
    ],
)
def test_other_gaps_hold_too(kind, settings, options):
    drag = grab(on_arc(kind=kind, **settings), continuous=True, **options)
    heights = [drag.to(at(degrees))[1] for degrees in range(100, 240, 10)]
    assert 0 < heights[-1] < 0.3
    assert min(heights) > 0


def test_an_axis_does_not_lead_across_a_gap():
    owner = on_arc()
    owner.location = at(150)
    drag = grab(owner, continuous=True)
    drag.guide("Y")
    assert_near(drag.to(at(210)), at(170), 1e-4)


@pytest.mark.parametrize("view", VIEWS)
def test_a_whole_circle_has_no_end(view):
    owner = empty(location=at(0))
    tether.add(owner, "KEEP_ON_SHAPE", geometry={"type": "CIRCLE"})
    drag = grab(owner, view, continuous=True)
    for degrees in (-5, 30, 200, 350, 400):
        assert_near(drag.to(at(degrees)), at(degrees), 1e-4)


def test_an_owner_keeps_to_its_stretch_of_a_curve():
    data = bpy.data.curves.new("Hairpin", "CURVE")
    points = data.splines.new("POLY").points
    points.add(3)
    points.foreach_set("co", (0, 0, 0, 1, 4, 0, 0, 1, 4, 0.2, 0, 1, 0, 0.2, 0, 1))
    owner = empty(location=(1, 0, 0))
    tether.add(owner, "KEEP_ON_SHAPE", geometry={"object": link("Hairpin", data)})
    drag = grab(owner, continuous=True)
    assert_near(drag.to((2.5, 2, 0)), (2.5, 0, 0), 1e-3)
    assert_near(drag.to((4.5, -0.1, 0), (4.5, 0.5, 0), (1, 0.3, 0)), (1, 0.2, 0), 1e-3)


@pytest.mark.parametrize("thickness", [1, 0.01])
@pytest.mark.parametrize("way", [[(30, 2, 0)], np.linspace((-2, 0, 0), (3, 2, 0), 12)])
@pytest.mark.parametrize("is_mesh", [False, True])
def test_a_wall_stops_the_owner_which_slides_along_it(thickness, way, is_mesh):
    wall = (
        {"object": cube(half=0.5, scale=(thickness, 8, 8))} if is_mesh else {"type": "BOX", "size": (thickness, 8, 8)}
    )
    owner = outside(empty(location=(-2, 0, 0)), **wall)
    drag = grab(owner, continuous=True)
    assert_near(drag.to(*way), (-thickness / 2, 2, 0), 5e-3)
    assert_near(drag.to((-3, 1, 0)), (-3, 1, 0))
    assert_near(drag.to((3, 6, 0), (3, 0, 0)), (3, 0, 0))
    drag.to((-3, 0, 0))
    drag.confirm()
    assert_near(owner.location, (thickness / 2, 0, 0), 1e-4)


def test_a_ball_stops_an_owner_head_on_and_lets_it_slide_round_otherwise():
    drag = grab(outside(empty(location=(-2, 0, 0))), continuous=True)
    assert_near(drag.to((0.5, 0, 0), (3, 0, 0)), (-1, 0, 0))
    assert_near(drag.to((3, 1, 0)), (3, 1, 0))


def test_a_soft_wall_goes_on_slowing_and_a_typed_value_passes_it():
    owner = outside(empty(location=(-2, 0, 0)), {"limit_behaviour": "SLOW_DOWN"}, type="BOX", size=(1, 8, 8))
    drag = grab(owner, continuous=True)
    way = [drag.to((x, 0, 0))[0] for x in np.arange(-0.95, 1, 0.1)]
    assert (np.diff(way) > -1e-5).all()
    assert -0.52 < way[-1] <= -0.5
    drag.guide("X", values=5)
    drag.to((0, 0, 0))
    assert_near(position(owner), (3, 0, 0))


def test_sliding_along_one_thin_wall_ends_at_another():
    owner = outside(empty(location=(-2, -2, 0)), type="BOX", size=(0.02, 40, 8))
    outside(owner, type="BOX", size=(40, 0.02, 8))
    assert_near(grab(owner, continuous=True).to((9, 5, 0)), (-0.01, -0.01, 0), 5e-3)
