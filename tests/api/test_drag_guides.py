"""What a drag shares with G and R: the view's plane, axes, increments, values and X-Mirror."""

import math

import bpy
import numpy as np
import pytest
from drag_support import FRONT, ODD_OWNERS, channels, grab, ortho, perspective, round_z
from mathutils import Matrix
from scenes import armature, assert_near, empty, leash, position, shown, upright

pytestmark = pytest.mark.usefixtures("scene")
OBLIQUE = perspective(4, -9, 5)


@pytest.mark.parametrize("axis", [FRONT, (0, -1, 0)])
def test_an_owner_grabbed_off_center_keeps_its_depth_and_its_offset(axis):
    wrist = empty(location=(3, 0, 1))
    drag = grab(wrist, perspective(0, -6, 0), at=(3.3, 0, 1.2), view_axis=axis)
    assert_near(drag.to((0.3, 0, 0.2)), (0, 0, 0))


@pytest.mark.parametrize("view", [OBLIQUE, ortho((0.4, 0.7, -0.5))])
@pytest.mark.parametrize(("axes", "goal"), [("X", (2, 0, 0)), ("Z", (0, 0, -1)), ("XY", (1, 2, 0)), ("YZ", (0, 1, 2))])
def test_an_owner_stays_under_the_pointer_on_an_axis_or_plane(view, axes, goal):
    drag = grab(empty(), view)
    drag.guide(axes)
    assert_near(drag.to(goal), goal)
    assert_near(drag.to((1, 1, 1))[[name not in axes for name in "XYZ"]], 0)
    drag.guide()
    assert_near(drag.to((0, 0, 0)), (0, 0, 0))


def test_an_axis_or_plane_that_is_seen_edge_on_still_follows():
    drag = grab(empty(), ortho(FRONT))
    for axes, expected in (("Y", (0, 2, 0)), ("XY", (1, 0, 0))):
        drag.guide(axes)
        assert_near(drag.to((1, 0, 2)), expected)


def test_each_owner_goes_along_its_own_local_axis():
    first, second = empty(rotation_euler=(0, 0, math.pi / 4)), empty(rotation_euler=(0, -math.pi / 2, 0))
    drag = grab([first, second])
    drag.guide("X", "LOCAL")
    drag.to((2, 0, 0))
    assert_near([first.location, second.location], [(1, 1, 0), (0, 0, math.sqrt(2))])


def test_increments_count_from_the_start_and_values_replace_the_pointer():
    owner = empty(location=(0.1, 0.1, 0))
    leash(owner, radius=3)
    drag = grab(owner)
    for guide, expected in (
        ({"increment": 0.5}, (1.6, -0.4, 0)),
        ({"axes": "X", "increment": 1}, (1.1, 0.1, 0)),
        ({"values": (1, 0, 2)}, (1.1, 0.1, 2)),
        ({"axes": "YZ", "values": -1}, (0.1, -0.9, 0)),
        ({"axes": "X", "orientation": Matrix.Rotation(math.pi / 2, 3, "Z"), "values": 1}, (0.1, 1.1, 0)),
    ):
        drag.guide(**guide)
        assert_near(drag.to((1.5, -0.3, 0)), expected)
    drag.guide("X", values=50)
    drag.to((0, 0, 0))
    drag.confirm()
    assert_near(owner.location.length, 3)


@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION"])
@pytest.mark.parametrize("mirror", [1, -1])
def test_a_typed_turn_is_about_the_named_axis_however_the_owner_hangs(mode, mirror):
    parent = empty("Parent", rotation_euler=(0.3, 1, -2), scale=(2 * mirror, 2, 2))
    owner = empty(parent=parent, rotation_euler=(0.5, 0.2, 0.1), rotation_mode=mode)
    before, turn = shown(owner), np.array(Matrix.Rotation(2, 4, "X"))
    drag = grab(owner, at=(1, 0, 0), mode="ROTATE")
    drag.guide("YZ", values=2)
    drag.to((0, 1, 0))
    assert_near(shown(owner), turn @ before)
    drag.guide("X", "LOCAL", values=2 * mirror)
    drag.to((0, 1, 0))
    assert_near(shown(owner), before @ turn)


def test_a_turn_keeps_its_angle_when_the_axis_changes_and_goes_in_steps():
    owner = empty(rotation_euler=(0.2, 0.3, 0.4))
    drag = grab(owner, at=(1, 0, 0), mode="ROTATE")
    drag.to(*round_z(0, 400))
    drag.guide("Z", "GIMBAL", increment=math.radians(15))
    drag.to(*round_z(400, 410))
    assert_near(owner.rotation_euler, (0.2, 0.3, 0.4 + math.radians(405)))


@pytest.mark.parametrize("name", ODD_OWNERS)
def test_a_typed_length_is_in_the_world(name):
    owner = ODD_OWNERS[name]()
    start, drag = position(owner), grab(owner)
    drag.guide("Z", values=0.5)
    assert_near(drag.to(start), np.add(start, (0, 0, 0.5)), 1e-4)


@pytest.mark.parametrize(
    ("argument", "value"),
    [("axes", "W"), ("orientation", "UP"), ("orientation", [(1, 0)] * 3), ("increment", -1), ("values", math.nan)],
)
def test_a_bad_guide_is_named(argument, value):
    with pytest.raises(ValueError, match=argument):
        grab(empty()).guide(**{argument: value})


def brows(**pose):
    rig = armature(
        {"Brow.L": ((1, 0, 0), (1.5, 1, 0.3)), "Brow.R": ((-1, 0, 0), (-1.5, 1, 0.3)), "Nose": upright(0, 0, 0)}
    )
    for name, value in {"use_mirror_x": True, **pose}.items():
        setattr(rig.pose, name, value)
    return [rig.pose.bones[name] for name in ("Brow.L", "Brow.R", "Nose")]


@pytest.mark.parametrize("mode", ["MOVE", "ROTATE"])
@pytest.mark.parametrize("twin_mode", ["QUATERNION", "ZXY"])
def test_a_twin_is_the_mirror_image_and_cancels_too(mode, twin_mode):
    left, right, nose = brows()
    right.rotation_mode, right.location, left.scale = twin_mode, (0.1, 0, 0), (1, 2, 1)
    before, flip = channels(right), np.diag((-1, 1, 1, 1))
    drag = grab([left, right, nose], OBLIQUE, at=(2, 0, 0), mode=mode)
    drag.to((2, 1, 1))
    assert_near(shown(right), flip @ shown(left) @ flip)
    assert {ref.bone for ref, _ in drag.changed_channels()} == {"Brow.L", "Brow.R", "Nose"}
    drag.cancel()
    assert channels(right) == before


@pytest.mark.parametrize("is_relative", [False, True])
def test_a_twin_gets_what_blenders_own_move_gives_it(is_relative):
    poses = []
    for is_ours in (True, False):
        left, right, _ = brows(use_mirror_relative=is_relative)
        right.location, right.rotation_quaternion, left.location = (0.1, 0.2, 0), (0.8, 0, 0.6, 0), (0, 0, 0.3)
        if is_ours:
            drag = grab(left)
            drag.to(np.add(position(left), (1, 2, 0)))
            drag.confirm()
        else:
            bpy.ops.object.mode_set(mode="POSE")
            bpy.ops.pose.select_all(action="DESELECT")
            (left if hasattr(left, "select") else left.bone).select = True
            bpy.ops.transform.translate(value=(1, 2, 0), mirror=True)
        poses.append(shown(right))
    assert_near(*poses)


def test_a_twin_stops_at_its_own_limit():
    left, right, _ = brows()
    leash(left)
    leash(right, radius=0.5)
    drag = grab(left)
    drag.to((5, 0, 0))
    drag.confirm()
    assert_near([left.location.length, right.location.length], (1, 0.5))


def test_settling_holds_the_limit_and_the_drag_goes_on():
    owner = empty()
    leash(owner, when="DRAG")
    drag = grab(owner)
    drag.to((3, 0, 0))
    drag.settle()
    assert_near(owner.location, (1, 0, 0))
    assert_near(drag.to((0, 3, 0)), (0, 1, 0))
    drag.cancel()
    assert owner.location.length == 0
