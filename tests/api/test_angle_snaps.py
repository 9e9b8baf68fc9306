"""Snap Angle within the limits above it, and with a detent: in scenes, drags and older files."""

from math import radians
from pathlib import Path

import bpy
import numpy as np
import pytest
import tether
from drag_support import grab, round_z
from mathutils import Euler, Matrix
from scenes import assert_near, codes, empty, save_and_reload, shown

pytestmark = pytest.mark.usefixtures("scene")
FORMAT_1 = Path(__file__).parents[1] / "stored" / "format_1.blend"


def dial(low=0, high=80, step=30, mode="XYZ", **settings):
    owner = empty("Dial", rotation_mode=mode)
    tether.add(owner, "LIMIT_ROTATION", angle_min=(0, 0, radians(low)), angle_max=(0, 0, radians(high)))
    tether.add(owner, "SNAP_ANGLE", angle_step=(0, 0, radians(step)), **settings)
    return owner


def turn(owner, degrees):
    owner.rotation_euler = 0, 0, radians(degrees)
    owner.rotation_quaternion = Euler((0, 0, radians(degrees))).to_quaternion()


def assert_shows(owner, degrees, given=None):
    if given is not None:
        turn(owner, given)
    assert_near(shown(owner), Matrix.Rotation(radians(degrees), 4, "Z"), 1e-4)


@pytest.mark.parametrize("mode", ["XYZ", "ZYX", "QUATERNION"])
def test_a_snap_takes_the_nearest_step_that_the_limit_allows(mode):
    owner = dial(mode=mode)
    for given, expected in ((85, 60), (78, 60), (50, 60), (40, 30), (-20, 0)):
        assert_shows(owner, expected, given)
    owner.tether.constraints["Snap Angle"].stay_within_limits = False
    assert_shows(owner, 90, 85)


def test_a_step_on_the_limit_is_allowed():
    assert_shows(dial(high=90), 90, 120)


@pytest.mark.parametrize("given", [525, 600])
def test_a_limit_of_several_turns_holds_the_snap_too(given):
    assert_shows(dial(high=530, step=45), 495, given)


def test_a_limit_at_part_of_its_influence_still_bounds_the_steps():
    owner = dial()
    owner.tether.constraints["Limit Rotation"].influence = 0.1
    assert_shows(owner, 60, 170)


def test_a_limit_with_no_step_inside_is_a_problem_and_still_holds():
    owner = dial(low=5, high=20)
    assert_shows(owner, 20, 40)
    assert codes(owner) == ["NO_PLACE"]


@pytest.mark.parametrize("softness", [0, 0.6])
def test_a_snap_stays_in_a_cone(softness):
    owner = empty()
    tether.add(owner, "LIMIT_CONE", swing_max=(radians(40), radians(40)))
    tether.add(owner, "SNAP_ANGLE", snap_softness=softness)
    for owner.rotation_euler in np.random.default_rng(0).uniform(-1.2, 1.2, (60, 3)):
        matrix = Matrix(shown(owner))
        assert matrix[1][1] >= np.cos(radians(40)) - 1e-5
        steps = np.degrees(matrix.to_euler()) / 15
        assert softness or np.abs(steps - steps.round()).max() < 1e-4
    assert codes(owner) == []


def sweep(owner, angles):
    return np.array([turn(owner, angle) or np.degrees(Matrix(shown(owner)).to_euler().z) for angle in angles])


def test_softness_goes_from_a_step_through_a_detent_to_no_snap():
    owner, angles = dial(snap_softness=0.5), np.arange(0, 80.5, 0.5)
    seen = sweep(owner, angles)
    assert_near(seen[np.abs(angles - 30) <= 7.5], 30, 1e-3)
    assert_near(seen[angles == 45], 45, 1e-3)
    assert_near(seen[(angles >= 60) & (angles <= 75)], 60, 1e-3)
    assert -1e-3 < np.diff(seen).min() <= np.diff(seen).max() < 1.6
    assert 60 < seen[-1] < 80
    owner.tether.constraints["Snap Angle"].snap_softness = 1
    assert_near(sweep(owner, angles), angles, 1e-3)


def test_a_detent_has_no_jump_at_the_back_of_a_circle_that_its_step_does_not_divide():
    owner = empty(rotation_mode="QUATERNION")
    tether.add(owner, "SNAP_ANGLE", angle_step=(0, 0, radians(50)), snap_softness=0.5)
    rises = np.diff(np.unwrap(sweep(owner, np.arange(120, 240, 0.5)), period=360))
    assert -1e-3 < rises.min() <= rises.max() < 1.6


@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION"])
@pytest.mark.parametrize("influence", [1, 0.6])
def test_a_drag_of_a_soft_snap_shows_what_keys_would_and_keeps_it(mode, influence):
    owner = dial(mode=mode, snap_softness=0.5, influence=influence)
    angles = [5, 11, 14, 19, 33, 43, 70, 79]
    expected = sweep(owner, angles)
    turn(owner, 0)
    drag = grab(owner, at=(1, 0, 0), mode="ROTATE")
    for angle, wanted in zip(angles, expected, strict=True):
        drag.to(round_z(angle, angle)[0])
        assert_shows(owner, wanted)
    drag.confirm()
    assert_shows(owner, expected[-1])


def old_snap(objects):
    return next(each for owner in objects for each in owner.tether.constraints if each.kind == "SNAP_ANGLE")


def test_an_older_file_snaps_as_it_did_and_new_snaps_in_it_stay_within_limits(tmp_path):
    bpy.ops.wm.open_mainfile(filepath=str(FORMAT_1))
    old = old_snap(bpy.data.objects)
    assert not old.stay_within_limits
    name = old.id_data.name
    tether.add(old.id_data, "SNAP_ANGLE")
    dial()
    save_and_reload(tmp_path / "again.blend")
    assert [each.stay_within_limits for each in bpy.data.objects[name].tether.constraints] == [False, True]
    assert_shows(bpy.data.objects["Dial"], 60, 85)


@pytest.mark.parametrize("link", [True, False])
def test_a_snap_from_an_older_library_snaps_as_it_did(scene, tmp_path, link):
    with bpy.data.libraries.load(str(FORMAT_1), link=link) as (stored, wanted):
        wanted.objects = [name for name in stored.objects if name.startswith("SNAP_ANGLE")]
    scene.collection.objects.link(wanted.objects[0])
    shown(wanted.objects[0])
    assert not old_snap(bpy.data.objects).stay_within_limits
    save_and_reload(tmp_path / "shot.blend")
    assert not old_snap(bpy.data.objects).stay_within_limits
