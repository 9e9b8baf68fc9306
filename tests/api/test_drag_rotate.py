"""Drags in ROTATE mode."""

import math

import numpy as np
import pytest
import tether
from drag_support import FRONT, channels, grab, ortho, perspective, round_z
from mathutils import Euler, Matrix
from scenes import armature, assert_near, empty, shown

pytestmark = pytest.mark.usefixtures("scene")
MODES = ["XYZ", "ZXY", "YZX", "QUATERNION", "AXIS_ANGLE"]


def turn(owner, start, *ends, view=None):
    drag = grab(owner, view, at=round_z(start, start)[0], mode="ROTATE")
    for end in ends:
        drag.to(*round_z(start, end))
        start = end
    return drag


def assert_turned(owner, degrees, axis="Z"):
    assert_near(shown(owner), Matrix.Rotation(math.radians(degrees), 4, axis), 1e-4)


def hinge(owner, low, high, **settings):
    bounds = {"angle_min": (0, 0, math.radians(low)), "angle_max": (0, 0, math.radians(high))}
    return tether.add(owner, "LIMIT_ROTATION", **bounds, **settings)


@pytest.mark.parametrize("mode", MODES)
def test_a_free_owner_turns_about_the_view_axis_with_whole_turns(mode):
    owner = empty(rotation_mode=mode)
    before = channels(owner)
    drag = turn(owner, 70, 70)
    assert_turned(owner, 0)
    drag.to(*round_z(70, 520))
    assert_turned(owner, 450)
    assert drag.angle == pytest.approx(math.radians(450))
    if mode == "AXIS_ANGLE":
        assert_near(owner.rotation_axis_angle[0] * owner.rotation_axis_angle[3], math.radians(450))
    elif mode == "QUATERNION":
        assert_near(owner.rotation_quaternion, (-(0.5**0.5), 0, 0, -(0.5**0.5)))
    else:
        assert_near(owner.rotation_euler, (0, 0, math.radians(450)))
    drag.cancel()
    assert channels(owner) == before


def test_turns_about_the_middle_euler_axis_stay_in_one_channel():
    owner = empty()
    drag = grab(owner, perspective(0, -10, 0), at=(1, 0, 0), mode="ROTATE", view_axis=FRONT)
    drag.to(*round_z(0, -400)[:, (0, 2, 1)])
    drag.confirm()
    assert_near(owner.rotation_euler, (0, math.radians(400), 0))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("held_by", ["constraint", "locks", "4D locks", "both"])
@pytest.mark.parametrize("view", [perspective(3, -5, 4), ortho((0.3, 0.5, 0.6))])
def test_an_owner_turns_about_its_one_free_axis_from_any_view(mode, held_by, view):
    owner = empty(rotation_mode=mode, rotation_axis_angle=(0, 0, 0, 1), lock_rotations_4d=held_by == "4D locks")
    owner.lock_rotation = (held_by != "constraint", "locks" in held_by, False)
    if "locks" not in held_by:
        tether.add(owner, "LOCK_AXES", axes=(held_by == "constraint", True, False))
    turn(owner, 20, 250, view=view).confirm()
    assert_turned(owner, 230)


def test_a_wheel_seen_edge_on_turns_as_the_pointer_goes_round_it():
    owner = empty(lock_rotation=(True, True, False))
    grab(owner, ortho(FRONT), at=(1, 0, 0), mode="ROTATE").to((1, 0, 1))
    assert_near(np.abs(owner.rotation_euler), (0, 0, math.pi / 4))


def test_the_free_axis_follows_the_reference_and_a_cone_leaves_its_twist():
    tilt = Euler((0.4, 0.2, 0)).to_matrix()
    for kind, settings, plane in (
        ("LOCK_AXES", {"axes": (True, True, False)}, (0, 1, 2)),
        ("LIMIT_CONE", {"swing_max": (0, 0)}, (1, 2, 0)),
    ):
        owner = empty(rotation_euler=(0.4, 0.2, 0))
        tether.add(owner, kind, reference=(0.4, 0.2, 0), **settings)
        path = round_z(0, 100)[:, plane] @ np.array(tilt).T
        drag = grab(owner, perspective(2, -6, 7), at=path[0], mode="ROTATE")
        drag.to(*path)
        drag.confirm()
        expected = tilt @ Matrix.Rotation(math.radians(100), 3, "Z" if kind == "LOCK_AXES" else "Y")
        assert_near(shown(owner)[:3, :3], expected, 1e-4)


@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION"])
@pytest.mark.parametrize("is_bone", [False, True])
def test_a_hand_stays_on_the_pointer_under_a_squashed_and_mirrored_parent(mode, is_bone):
    parent = empty("Parent", scale=(-2, 0.5, 1), rotation_euler=(0, 0, 0.6))
    if is_bone:
        owner = armature({"Hand": ((0, 0, 0), (1, 1, 0))}, parent=parent).pose.bones[0]
    else:
        owner = empty(parent=parent, delta_rotation_euler=(0, 0, 1), delta_rotation_quaternion=(0.6, 0, 0, 0.8))
    owner.rotation_mode = mode
    tether.add(owner, "LOCK_AXES", axes=(True, True, False))
    drag = grab(owner, perspective(1, -4, 6), at=shown(owner)[:3, 1], mode="ROTATE")
    drag.to((0.6, -0.8, 0))
    drag.confirm()
    pointing = shown(owner)[:3, 1]
    assert_near(pointing / np.linalg.norm(pointing), (0.6, -0.8, 0), 1e-4)


@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION", "AXIS_ANGLE"])
@pytest.mark.parametrize("space", ["LOCAL", "WORLD"])
def test_a_stop_holds_however_far_the_pointer_goes_round(mode, space):
    owner = empty(rotation_mode=mode)
    hinge(owner, -30, 100)
    tether.stack(owner).space = space
    drag = turn(owner, 0, 0)
    for point in round_z(100, 800):
        drag.to(point)
        assert_turned(owner, 100)
    assert drag.angle == pytest.approx(math.radians(100), abs=1e-4)
    drag.confirm()
    turn(owner, 0, -1).confirm()
    tether.stack(owner).enabled = False
    assert_turned(owner, 99)


def test_release_writes_the_stop_with_its_whole_turns():
    owner = empty()
    hinge(owner, -540, 540)
    turn(owner, 0, -900).confirm()
    assert_near(owner.rotation_euler, (0, 0, math.radians(-540)))


@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION"])
@pytest.mark.parametrize("when", ["ALWAYS", "DRAG"])
@pytest.mark.parametrize(("settings", "expected"), [({"influence": 0.5}, 105), ({"limit_behaviour": "ELASTIC"}, 86.25)])
def test_a_yielding_limit_acts_once_and_has_no_jump_or_dead_zone(mode, when, settings, expected):
    owner = empty(rotation_mode=mode)
    hinge(owner, -90, 90, when=when, **settings)
    drag = turn(owner, 0, 120)
    assert_turned(owner, expected)
    drag.confirm()
    assert_turned(owner, expected)
    drag = turn(owner, 0, 0)
    for back in (0, 1, 10, 60):
        drag.to(*round_z(-back, -back))
        assert_turned(owner, expected - back)


def test_snapped_angles_are_written_as_shown():
    owner = empty()
    tether.add(owner, "SNAP_ANGLE", angle_step=(0, 0, math.radians(30)), when="DRAG")
    turn(owner, 0, 400).confirm()
    assert_near(owner.rotation_euler, (0, 0, math.radians(390)))


def test_follow_speed_and_a_grab_on_the_axis():
    owner = empty()
    drag = grab(owner, mode="ROTATE", follow_speed=2)
    drag.to((0, 1, 0))
    assert_turned(owner, 0)
    drag.to((-1, 0, 0), dt=math.log(2) / 2)
    assert_turned(owner, 45)


@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION"])
def test_one_locked_angle_holds(mode):
    owner = empty(rotation_euler=(0.3, 0.2, 0.1), lock_rotation=(True, False, False), lock_rotations_4d=False)
    owner.rotation_mode = mode
    grab(owner, perspective(4, -3, 5), at=(0, 1, 0), mode="ROTATE").to((-1, 0.5, 0))
    angles = owner.matrix_basis.to_euler()
    assert angles.x == pytest.approx(0.3, abs=1e-5)
    assert abs(angles.z - 0.1) > 0.2


def test_a_world_limit_under_a_squashed_parent_gives_no_jump_on_grab_or_release():
    owner = empty(parent=empty("Parent", scale=(-2, 1, 0.5), rotation_euler=(1, 0, 0.4)), rotation_euler=(0.9, 1, 0))
    tether.add(owner, "LIMIT_CONE", swing_max=(0.3, 0.3))
    tether.stack(owner).space = "WORLD"
    pose = shown(owner)
    drag = turn(owner, 0, 0)
    assert_near(shown(owner), pose)
    drag.to((0, 1, 0))
    pose = shown(owner)
    drag.confirm()
    assert_near(shown(owner), pose)
