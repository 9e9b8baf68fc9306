"""The drag and Clamp Keys under limits on more than an origin."""

import math

import bpy
import numpy as np
import pytest
import tether
from drag_support import FRONT, grab, ortho, perspective
from scenes import armature, assert_near, cube, empty, key, leash, mesh, position, shown

pytestmark = pytest.mark.usefixtures("scene")
BOX = {"type": "BOX", "size": (4, 4, 4)}


def hill(owner):
    corners = [(x, y, z) for x, z in ((-9, 0), (0.5, 0), (1, 2), (1.5, 0), (2, 0), (9, 7)) for y in (-9, 9)]
    ground = mesh("Ground", corners, [(i, i + 2, i + 3, i + 1) for i in range(0, 10, 2)])
    tether.add(owner, "KEEP_ABOVE", geometry={"object": ground})


def lens(owner):
    for z in (-0.6, 0.6):
        tether.add(owner, "KEEP_IN_VOLUME", geometry={"type": "SPHERE", "center": (0, 0, z)})
    tether.stack(owner).meet_all = True


def lens_in_a_composite(owner):
    lens(rules := empty("Rules"))
    tether.stack(rules).meet_all = False
    tether.add(owner, "COMPOSITE", target=rules)
    tether.stack(owner).meet_all = True


# What to add, where the pointer or key goes, and where the owner stops.
LIMITS = {
    "margin": (lambda owner: leash(owner, margin=0.25), (3, 0, 0), (0.75, 0, 0)),
    "bounds": (
        lambda owner: tether.add(owner, "KEEP_IN_VOLUME", geometry=BOX, extent="BOUNDS"),
        (5, 0, 1),
        (1.5, 0, 1),
    ),
    "floor": (lambda owner: tether.add(owner, "KEEP_ABOVE", extent="BOUNDS"), (2, 0, -3), (2, 0, 0.5)),
    "terrain": (hill, (3, 0, -2), (3, 0, 1)),
    "meet all": (lens, (5, 0, 0), (0.8, 0, 0)),
    "meet all in a composite": (lens_in_a_composite, (5, 0, 0), (0.8, 0, 0)),
    "offset and align": (
        lambda owner: leash(owner, region="ON_SURFACE", offset=0.5, align=1),
        (4, 0, 3),
        (1.2, 0, 0.9),
    ),
}


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize("name", LIMITS)
def test_a_drag_lets_go_at_the_limit(name, continuous):
    add, goal, stop = LIMITS[name]
    add(owner := cube(half=0.5, location=(0.1, 0, 0.2)))
    drag = grab(owner, ortho(FRONT), continuous=continuous)
    assert_near(drag.to(goal), stop, 1e-3)
    drag.confirm()
    assert_near([position(owner), owner.location], [stop] * 2, 1e-3)
    assert_near(owner.rotation_euler, 0)


@pytest.mark.parametrize("name", LIMITS)
def test_a_key_stops_at_the_limit(name):
    add, goal, stop = LIMITS[name]
    add(owner := cube(half=0.5))
    key(owner, "location", {1: goal})
    before = shown(owner)
    assert tether.clamp_keys(owner)
    assert_near(owner.location, stop, 1e-3)
    assert_near(shown(owner), before, 1e-4)


def flap():
    """A bone of length 1 along X, hinged 0.3 above a floor, and keyed to hang into it."""
    bone = armature({"Flap": ((0, 0, 0.3), (1, 0, 0.3))}).pose.bones[0]
    bone.rotation_mode = "XYZ"
    key(bone, "rotation_euler", {1: (-1.2, 0, 0)})
    tether.add(bone, "KEEP_ABOVE", extent="TAIL", response="TURN")
    return bone


def test_a_flaps_key_stops_where_its_tip_touches():
    bone = flap()
    assert tether.clamp_keys(bone) == 1
    assert_near(bone.rotation_euler, (-math.asin(0.3), 0, 0), 1e-4)


def test_a_flap_leaves_the_floor_at_once_and_is_let_go_on_it():
    bone = flap()
    for way, expected in (([0.2], 0.2), ([-0.7, -1.4, -2.1], 0)):
        drag = grab(bone, ortho(FRONT), at=(1, 0, 0.3), mode="ROTATE")
        drag.to(*[(math.cos(angle), 0, 0.3 + math.sin(angle)) for angle in way])
        drag.confirm()
        assert_near(bone.rotation_euler, (expected - math.asin(0.3), 0, 0), 1e-4)


def test_a_body_with_thickness_does_not_tunnel():
    owner = cube(half=0.5, location=(-2, 0, 0))
    wall = {"type": "BOX", "size": (0.2, 9, 9)}
    tether.add(owner, "KEEP_IN_VOLUME", region="OUTSIDE", geometry=wall, extent="BOUNDS", margin=0.1)
    assert_near(grab(owner, continuous=True).to((3, 1, 0)), (-0.7, 1, 0), 1e-3)


def test_an_owner_that_stands_off_a_plane_stays_under_the_pointer():
    owner = empty()
    tether.add(owner, "KEEP_ON_SHAPE", geometry={"type": "PLANE"}, offset=0.5)
    assert_near(grab(owner, perspective(4, -6, 5), continuous=True).to((2, 1, 0.5)), (2, 1, 0.5), 1e-3)


def test_a_detent_keeps_its_keys_and_has_no_jump_on_grab_or_release():
    owner = empty()
    key(owner, "location", {1: (0.4, 0.1, 0.3)})
    tether.add(owner, "SNAP_TO_GRID", snap_softness=0.5)
    assert tether.clamp_keys(owner) == 0
    start = position(owner)
    drag = grab(owner)
    assert_near(drag.to(start), start, 1e-4)
    end = drag.to(np.add(start, (0.6, 0, 0)))
    drag.confirm()
    assert_near(position(owner), end, 1e-4)
    assert end[0] > 0.7


def test_the_keys_of_a_foot_that_a_leg_lifts_out_of_the_ground_stay():
    joints = (0, 0, 2), (0, -0.3, 1), (0, 0, 0), (0, -0.4, 0)
    bones = armature({"Thigh": joints[:2], "Shin": (*joints[1:3], "Thigh"), "Foot": (*joints[2:], "Shin")}).pose.bones
    key(bones["Foot"], "location", {1: (0, 0, -0.3)})
    tether.add(bones["Foot"], "KEEP_ABOVE")
    tether.add(bones["Foot"], "REACH")
    bpy.context.scene.frame_set(1)
    assert_near(position(bones["Foot"])[2], 0)
    assert tether.clamp_keys(bones["Foot"]) == 0
