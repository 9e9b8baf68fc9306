"""Rotation constraints as the sidebar starts them."""

from math import pi, radians

import numpy as np
import pytest
import tether
from drag_support import FRONT, grab, ortho
from mathutils import Euler, Matrix
from scenes import assert_near, empty, shown
from tether.addon.api.fitting import add_fitted, fit

pytestmark = pytest.mark.usefixtures("scene")


def tracking_head(kind):
    head, target = empty("Head"), empty("Target", (0, 5, 0))
    track = head.constraints.new(kind)
    track.target, track.track_axis = target, "TRACK_Y"
    if kind == "TRACK_TO":
        track.up_axis = "UP_Z"
    return head, target


@pytest.mark.parametrize("kind", ["TRACK_TO", "DAMPED_TRACK"])
@pytest.mark.parametrize("height", [-3, 0.2, 1, 4])
def test_a_tracking_head_stays_upright_as_its_target_passes_behind(kind, height):
    head, target = tracking_head(kind)
    add_fitted(head, "LIMIT_CONE")
    for angle in np.radians(np.arange(5, 360, 10)):
        target.location = 5 * np.sin(angle), 5 * np.cos(angle), height
        # How far its ears are from level. A swing of 45 degrees between two axes tilts them by 8 on its own.
        assert abs(shown(head)[2][0]) < np.sin(radians(12))
        assert shown(head)[2][2] > 0.7


def test_a_fitted_cone_leaves_a_tracking_head_alone_inside_it():
    head, target = tracking_head("TRACK_TO")
    cone = add_fitted(head, "LIMIT_CONE")
    target.location = 2, 4, 2
    limited, cone.enabled = shown(head), False
    assert_near(limited, shown(head))


def test_scripts_and_chosen_twists_keep_their_values():
    owner = empty()
    cone = tether.add(owner, "LIMIT_CONE")
    assert (cone.twist_max, cone.stay_upright) == (pytest.approx(pi), False)
    cone.twist_max = 0.25
    fit(owner, cone)
    assert (cone.twist_max, cone.stay_upright) == (0.25, False)


def upright_plane(mode="XYZ"):
    plane = empty(rotation_mode=mode, rotation_euler=(pi / 2, 0, 0))
    plane.rotation_quaternion = Euler((pi / 2, 0, 0)).to_quaternion()
    return plane


def assert_points_at(plane, degrees):
    assert_near(shown(plane), Matrix.Rotation(radians(degrees), 4, "Y") @ Matrix.Rotation(pi / 2, 4, "X"), 1e-4)


@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION"])
def test_an_upright_plane_with_y_free_turns_like_a_clock_hand(mode):
    plane = upright_plane(mode)
    add_fitted(plane, "LOCK_AXES").axes = True, False, True
    for degrees in (0, 30, 90, 150, 180, 260):
        plane.rotation_euler = pi / 2, radians(degrees), 0
        plane.rotation_quaternion = plane.rotation_euler.to_quaternion()
        assert_points_at(plane, degrees)
    plane.rotation_euler = pi / 2 + 0.2, radians(150), -0.1
    plane.rotation_quaternion = plane.rotation_euler.to_quaternion()
    assert_points_at(plane, 150)


@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION"])
def test_a_drag_takes_that_clock_hand_all_the_way_round(mode):
    plane = upright_plane(mode)
    add_fitted(plane, "LOCK_AXES").axes = True, False, True
    for start in range(0, 360, 60):
        points = [(np.sin(angle), 0, np.cos(angle)) for angle in np.radians(start + np.arange(0, 61, 15))]
        drag = grab(plane, ortho(FRONT), at=points[0], mode="ROTATE")
        drag.to(*points)
        drag.confirm()
        assert_points_at(plane, start + 60)


def test_an_upright_plane_snapped_about_y_ticks_like_a_clock_hand():
    plane = upright_plane()
    add_fitted(plane, "SNAP_ANGLE").angle_step = radians(40), radians(30), 0
    for given, expected in ((10, 0), (50, 60), (100, 90), (200, 210)):
        plane.rotation_euler.y = radians(given)
        assert_points_at(plane, expected)
