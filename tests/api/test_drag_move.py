"""Drags in MOVE mode."""

import math

import bpy
import numpy as np
import pytest
import tether
from drag_support import FRONT, ODD_OWNERS, TOP, channels, grab, ortho, perspective
from scenes import armature, assert_near, at_frame, cube, empty, key, leash, position, shown, upright

pytestmark = pytest.mark.usefixtures("scene")
VIEWS = [ortho(TOP), ortho((0.4, 0.7, -0.5)), perspective(4, -6, 5), perspective(-1, 2, -7)]
SOFT = ["SLOW_DOWN", "ELASTIC", "DAMPED"]


def on_shape(owner, **geometry):
    return tether.add(owner, "KEEP_ON_SHAPE", geometry=geometry)


def test_a_free_owner_keeps_its_grab_offset_in_the_plane_that_faces_the_first_ray():
    owner = empty(location=(0.5, 0, 0.2))
    drag = grab(owner, perspective(0, -10, 0), at=(0, 0, 0))
    assert_near(drag.to((4, 10, 2)), (2.5, 0, 1.2))
    drag.move((0, -10, 0), (0, -1, 0))  # Away from the plane.
    drag.confirm()
    assert_near(owner.location, (2.5, 0, 1.2))
    assert not owner.is_property_set("tether")


def test_press_changes_nothing_and_centring_starts_with_the_first_move():
    owner = empty(location=(3, 0, 0))
    leash(owner, when="DRAG", radius=2)
    before = channels(owner)
    drag = grab(owner, at=(0, 1, 0), center_on_pointer=True)
    assert_near(position(owner), (3, 0, 0))
    drag.confirm()
    assert channels(owner) == before
    assert_near(grab(owner, at=(0, 1, 0), center_on_pointer=True).to((0, 1, 0)), (0, 1, 0))


@pytest.mark.parametrize("view", VIEWS)
def test_an_owner_on_a_plane_goes_under_the_pointer_and_keeps_its_offset(view):
    owner = empty(location=(0.2, 0.1, 0))
    on_shape(owner, type="PLANE")
    drag = grab(owner, view, at=(0, 0, 0))
    assert_near(drag.to((0, 0, 0)), (0.2, 0.1, 0))
    assert_near(drag.to((2, -1.5, 0)), (2.2, -1.4, 0), 1e-4)


@pytest.mark.parametrize("view", VIEWS)
def test_an_owner_goes_to_the_place_nearest_to_a_ray_that_misses(view):
    owner = empty(location=(1, 0, 0))
    on_shape(owner, type="CIRCLE")
    origin, direction = view((1.2, 1.7, 0.4))
    angles = np.linspace(0, math.tau, 20000)
    samples = np.stack((np.cos(angles), np.sin(angles), 0 * angles), axis=1)
    nearest = samples[np.linalg.norm(np.cross(samples - origin, direction), axis=1).argmin()]
    assert_near(grab(owner, view).to((1.2, 1.7, 0.4)), nearest, 1e-3)


def test_an_owner_slides_over_a_mesh_through_a_composite():
    rules, owner = empty("Rules"), empty(location=(0, -1, 0))
    on_shape(rules, object=cube())
    tether.add(owner, "COMPOSITE", target=rules)
    assert_near(grab(owner, perspective(3, -6, 5)).to((0.4, -0.6, 1)), (0.4, -0.6, 1), 1e-4)


@pytest.mark.parametrize("when", ["ALWAYS", "DRAG"])
@pytest.mark.parametrize(
    ("settings", "expected"),
    [({}, 1), ({"influence": 0.5}, 1.5), ({"limit_behaviour": "ELASTIC"}, 0.97143)],
)
def test_each_constraint_acts_once_and_release_and_a_new_grab_change_nothing(when, settings, expected):
    owner = empty()
    leash(owner, when=when, **settings)
    drag = grab(owner)
    assert_near(drag.to((0.5, 0, 0), (2, 0, 0), (2, 0, 0)), (expected, 0, 0))
    drag.confirm()
    assert_near(position(owner), (expected, 0, 0))
    assert_near(owner.location, (2 if when == "ALWAYS" and settings else expected, 0, 0), 1e-4)
    assert_near(grab(owner).to((expected, 0, 0)), (expected, 0, 0))


def test_drag_only_constraints_stop_with_the_drag():
    owner = empty()
    leash(owner, when="DRAG")
    for end in ("confirm", "cancel"):
        owner.location = (0, 0, 0)
        drag = grab(owner)
        drag.to((3, 0, 0))
        getattr(drag, end)()
        owner.location = (5, 0, 0)
        assert_near(position(owner), (5, 0, 0))


@pytest.mark.parametrize("settings", [{}, {"influence": 0.9}, *({"limit_behaviour": each} for each in SOFT)])
@pytest.mark.parametrize("geometry", [{"type": "SPHERE"}, {"type": "BOX"}])
def test_a_new_drag_away_from_a_limit_has_no_dead_zone(settings, geometry):
    owner = empty(location=(3, 0, 0))
    tether.add(owner, "KEEP_IN_VOLUME", geometry=geometry, **settings)
    start = position(owner)
    drag = grab(owner)
    for back in (0.01, 0.1, 0.6):
        assert_near(drag.to(start - (back, 0, 0)), start - (back, 0, 0), 1e-4)


def test_a_drag_from_inside_a_soft_band_slows_towards_the_limit_and_is_free_along_it():
    owner = empty(location=(0.9, 0, 0))
    leash(owner, limit_behaviour="SLOW_DOWN")
    start = position(owner)
    assert_near(grab(owner).to(np.add(start, (0.1, 0, 0))), (0.9264, 0, 0), 1e-4)
    owner.location = (30, 0, 0)
    tether.stack(owner).constraints[0].limit_behaviour = "ELASTIC"
    radius = position(owner)[0]
    assert_near(grab(owner).to((0, radius, 0)), (0, radius, 0), 1e-4)


def test_a_soft_slider_goes_on_easing_as_the_pointer_passes_its_end():
    owner = empty()
    on_shape(owner, type="LINE").limit_behaviour = "SLOW_DOWN"
    drag = grab(owner)
    for pointer, expected in ((0.7, 0.7), (1, 0.9264), (2, 0.9995), (0.9, 0.8787)):
        assert_near(drag.to((pointer, 0.3, 0)), (expected, 0, 0), 1e-4)


def test_follow_speed_closes_a_share_of_the_gap_whatever_the_step():
    owner = empty()
    leash(owner, limit_behaviour="ELASTIC")
    drag = grab(owner, follow_speed=5)
    assert_near(drag.to((2, 0, 0), dt=0.05), (2 * (1 - math.exp(-0.25)), 0, 0))
    rest = math.log(2) / 5 - 0.05  # Until the input is half way, at the limit.
    assert_near(drag.to(*[(2, 0, 0)] * 10, dt=rest / 10), (0.9, 0, 0))


def test_a_key_after_a_drag_far_past_a_limit_moves_from_the_first_frame():
    owner = empty()
    leash(owner)
    for frame, goal in ((1, 4), (21, 0)):
        bpy.context.scene.frame_set(frame)
        drag = grab(owner)
        drag.to((goal, 0, 0))
        drag.confirm()
        owner.keyframe_insert("location")
    path = np.array([at_frame(frame, owner)[0, 0, 3] for frame in range(1, 22)])
    assert_near(path[[0, -1]], (1, 0))
    assert (np.diff(path) < -1e-3).all()


@pytest.mark.parametrize("when", ["ALWAYS", "DRAG"])
@pytest.mark.parametrize("hidden", [False, True])
def test_keyed_channels_keep_the_dragged_value(when, hidden):
    owner = empty(hide_viewport=hidden)
    leash(owner, when=when)
    key(owner, "location", {9: (0, 0.5, 0), 1: (0, 0, 0)})
    bpy.context.scene.frame_set(1)
    drag = grab(owner, at=(0, 0, 0))
    drag.to((3, 0, 0))
    drag.confirm()
    bpy.context.view_layer.update()
    assert_near(owner.location, (1, 0, 0))


def test_a_lock_holds_both_the_channel_and_what_is_shown():
    owner = empty(location=(0, 0, 0.6), lock_location=(False, False, True))
    leash(owner)
    height = owner.location.z
    drag = grab(owner, ortho(FRONT))
    assert_near(drag.to((5, 0, 3)), (0.8, 0, 0.6))
    drag.confirm()
    assert_near(owner.location, (0.8, 0, 0.6))
    assert owner.location.z == height


def test_steps_that_undo_each_other_give_no_jump_on_grab_or_release():
    owner = empty(location=(3, 0, 0))
    leash(owner)
    tether.add(owner, "KEEP_IN_VOLUME", region="OUTSIDE", geometry={"radius": 0.5, "center": (0.9, -0.1, 0)})
    tether.add(owner, "KEEP_IN_VOLUME", geometry={"type": "BOX", "center": (0, 1.5, 0), "size": (9, 2, 2)})
    start = position(owner)
    drag = grab(owner)
    assert_near(drag.to(start), start)
    assert_near(drag.to((-0.5, 0.7, 0)), (-0.5, 0.7, 0))
    end = drag.to((4, -0.1, 0))
    drag.confirm()
    assert_near(position(owner), end)


def test_an_owner_pulled_off_its_shape_by_a_later_step_does_not_jump_on_grab():
    owner = empty(location=(0.5, 0.2, 0))
    on_shape(owner, type="PLANE")
    tether.add(owner, "HOLD_POSITION", position=(0, 0, 1), influence=0.5)
    assert_near(grab(owner, perspective(4, -6, 5)).to((0.25, 0.1, 0.5)), (0.25, 0.1, 0.5))


@pytest.mark.parametrize("space", [None, "WORLD", "LOCAL"])
@pytest.mark.parametrize("name", ODD_OWNERS)
def test_any_owner_stays_under_the_pointer_and_lets_go_in_place(name, space):
    owner = ODD_OWNERS[name]()
    start = position(owner)
    if space:
        leash(owner, radius=20)
        tether.stack(owner).space = space
    before = channels(owner)
    drag = grab(owner)
    assert channels(owner) == before
    assert_near(drag.to(np.add(start, (0.7, -0.4, 0))), np.add(start, (0.7, -0.4, 0)), 1e-4)
    drag.cancel()
    assert channels(owner) == before
    drag = grab(owner)
    far = drag.to(np.add(start, (300, 0, 0)))
    drag.confirm()
    assert_near(position(owner), far, 1e-3)
    if space:
        tether.stack(owner).enabled = False
        assert_near(position(owner), far, 1e-3)


def test_a_connected_bone_does_not_move():
    rig = armature({"Upper": upright(0, 0, 0), "Lower": (*upright(0, 1, 0), "Upper", True)})
    lower = rig.pose.bones["Lower"]
    drag = grab(lower)
    drag.to((2, 2, 0))
    drag.confirm()
    assert drag.is_locked
    assert lower.location[:] == (0, 0, 0)


def test_release_keeps_the_turn_of_a_drag_only_orbit_but_leaves_a_lasting_one_to_its_constraint():
    for when in ("DRAG", "ALWAYS"):
        owner = empty(location=(0, -1, 0))
        tether.add(owner, "ORBIT", geometry={"type": "CIRCLE"}, face_center=True, when=when)
        drag = grab(owner)
        drag.to((2, 0, 0))
        pose = shown(owner)
        drag.confirm()
        assert_near(shown(owner), pose)
        assert_near(owner.rotation_euler, (0, 0, math.pi / 2 * (when == "DRAG")))
