"""Blender's own G, R and gizmos on owners with Affect Transform."""

import math

import bpy
import tether
from drag_support import channels, round_z
from hand_support import keys_on, start_posing, type_in, undo
from scenes import armature, assert_near, empty, key, leash, position, upright

PIXEL = 0.04


def joystick(owner=None, **settings):
    owner = owner or empty("Stick")
    leash(owner, radius=0.5, **settings)
    tether.stack(owner).affect_transform = True
    return owner


def assert_stands_at(x):
    stick = bpy.data.objects["Stick"]
    assert_near(stick.location, position(stick))
    assert_near(keys_on(stick, "location")[1], stick.location.x)
    assert_near(stick.location.x, x, 1e-3)  # The pointer may be a pixel off the axis.


def grab(window, *points):
    window.move(window.center)
    window.tap("G")
    for point in points:
        window.move(window.pixel(point))
    yield


def test_g_stops_at_the_limit_and_comes_back_at_once(window):
    stick = joystick()
    yield from start_posing(window, stick)
    yield from grab(window, (2, 0, 0))
    assert_near([stick.location.length, stick.location.x], (0.5, position(stick)[0]))
    window.tap()
    yield
    assert_stands_at(0.5)
    yield from grab(window, (-0.75, 0, 0))
    assert_near(position(stick), (-0.25, 0, 0), PIXEL)
    window.move(window.pixel((-3, 0, 0)))
    window.tap()  # With the last move, so that Blender keys first.
    yield
    assert_stands_at(-0.5)
    for is_redo, x in ((False, 0.5), (True, -0.5)):
        yield from undo(window, redo=is_redo)
        assert_stands_at(x)


def test_a_typed_value_and_the_redo_panel_are_clamped_as_one_undo_step(window):
    yield from start_posing(window, joystick())
    type_in(window, "gx2\n")
    yield
    assert_stands_at(0.5)
    for value, x in ((0.3, 0.3), (-4, -0.5)):
        bpy.context.window_manager.operators[-1].properties.value = (value, 0, 0)
        with window.context():
            bpy.ops.ed.undo_redo("EXEC_DEFAULT", True)  # With an undo step, as from the panel.
        yield
        assert_stands_at(x)
    yield from undo(window)
    assert bpy.data.objects["Stick"].location.x == 0
    assert not keys_on(bpy.data.objects["Stick"], "location")
    yield from undo(window, redo=True)
    assert_stands_at(-0.5)


def test_repeat_last_stops_at_the_limit_as_g_does(window):
    yield from start_posing(window, joystick())
    type_in(window, "gx0.3\n")
    yield
    for _ in range(2):
        window.tap("R", shift=True)
        yield
        assert_stands_at(0.5)


def test_cancel_and_other_edits_leave_channels_past_the_limit(window):
    stick = joystick()
    stick.location = (3, 0.1, 0)
    before = channels(stick)
    yield from start_posing(window, stick)
    yield from grab(window, (1, 0, 1))
    assert_near(stick.location.length, 0.5)
    window.tap("ESC")
    yield
    assert channels(stick) == before
    assert not keys_on(stick, "location")
    type_in(window, "r20\n")
    yield
    assert stick.location.x == 3
    stick.location.x = 4
    yield
    assert stick.location.x == 4


def test_each_of_several_owners_has_its_own_stop(window):
    hard, soft, off, unselected = joystick(), joystick(limit_behaviour="ELASTIC"), joystick(), joystick()
    tether.stack(off).affect_transform = False
    unselected.location.x = 2
    yield from start_posing(window, hard, soft, off)
    type_in(window, "gx2\n")
    yield
    assert_near([each.location.x for each in (hard, soft, off, unselected)], (0.5, 2, 2, 2))


def test_the_gizmo_stops_at_the_limit(window):
    yield from start_posing(window, joystick())
    window.area.spaces.active.show_gizmo_object_translate = True
    yield
    x, y = window.center
    for offset in (60, 62):
        window.move((x + offset, y))
        yield
    window.press()
    for offset in (80, 150, 300):
        window.move((x + offset, y + 20))
        yield
    window.release()
    yield
    assert_stands_at(0.5)


def test_r_holds_its_stop_however_far_the_pointer_goes_round(window):
    lever = empty("Lever")
    tether.add(lever, "LIMIT_ROTATION")
    tether.stack(lever).affect_transform = True
    yield from start_posing(window, lever)
    window.move(window.pixel((2, 0, 0)))
    window.tap("R")
    for point in round_z(0, -320, 2)[1:, (0, 2, 1)]:
        window.move(window.pixel(point))
        yield
    window.tap()
    yield
    assert_near([lever.rotation_euler.y, keys_on(lever, "rotation_euler", 1)[1]], [math.pi / 4] * 2)
    type_in(window, "ry-200\n")
    yield
    assert_near([lever.rotation_euler.y, keys_on(lever, "rotation_euler", 1)[1]], [-math.pi / 4] * 2)


def test_bones_and_their_mirrored_twins_stop(window):
    rig = armature({"Brow.L": upright(1, 0, 0), "Brow.R": upright(-1, 0, 0)})
    left, right = map(joystick, rig.pose.bones)
    tether.add(left, "LIMIT_ROTATION")
    rig.pose.use_mirror_x = True
    yield from start_posing(window, left)
    yield from grab(window, (2, 0, 0))
    window.tap("RIGHTMOUSE")
    yield
    assert left.location.x == right.location.x == 0
    type_in(window, "gx2\n")
    yield
    assert_near([keys_on(each, "location")[1] for each in (left, right)], (0.5, -0.5))
    type_in(window, "ry80\n")
    yield
    assert_near(keys_on(left, "rotation_quaternion", 2)[1], math.sin(math.pi / 8))
    yield from undo(window)
    assert_near([each.location.x for each in bpy.data.objects["Rig"].pose.bones], (0.5, -0.5))


def test_keys_recorded_in_playback_are_clamped_and_older_ones_are_not(window):
    stick = joystick()
    key(stick, "location", {-5: (3, 0, 0), 1: (0, 0, 0)})
    yield from start_posing(window, stick)
    with window.context():
        bpy.ops.screen.animation_play()
    try:
        yield from grab(window, (2, 0, 0))
        while len(keys_on(stick, "location")) < 6:
            window.move(window.pixel((2 + bpy.context.scene.frame_current % 9 / 10, 0, 0.2)))
            yield
        window.tap()
        yield
    finally:
        with window.context():
            bpy.ops.screen.animation_cancel()
    oldest, *recorded = keys_on(stick, "location").values()
    assert_near([oldest, max(recorded)], (3, 0.5), 0.01)
    yield from undo(window)
    assert len(keys_on(bpy.data.objects["Stick"], "location")) == 2
    yield from undo(window, redo=True)
    assert_near(list(keys_on(bpy.data.objects["Stick"], "location").values()), [oldest, *recorded])


def test_g_and_r_take_a_held_prop_the_way_that_they_point(window):
    holder, cup = empty("Holder"), empty("Cup")
    key(holder, "rotation_euler", {1: (0, 0, 0), 10: (math.pi / 2, 0, 0)})
    tether.add(cup, "ATTACH", target=holder, frame_start=1)
    bpy.context.scene.frame_set(10)
    yield from start_posing(window, cup, auto_key=False)
    yield from grab(window, (0, 0, 1))
    assert_near(position(cup), (0, 0, 1), PIXEL)
    window.tap("ESC")
    yield
    assert_near(position(cup), (0, 0, 0))
    type_in(window, "gz2\n")
    yield
    assert_near(position(cup), (0, 0, 2))
    type_in(window, "rz90\n")
    yield
    assert_near(cup.matrix_world.col[0][:3], (0, 1, 0))
    assert_near(position(cup), (0, 0, 2))
    yield from undo(window)
    cup = bpy.data.objects["Cup"]
    assert_near([cup.matrix_world.col[0][:3], position(cup)], [(1, 0, 0), (0, 0, 2)])
    cup.select_set(False)
    yield from start_posing(window, holder := bpy.data.objects["Holder"], auto_key=False)
    yield from grab(window, (1, 0, 0))
    assert_near(position(cup) - position(holder), (0, 0, 2))
    window.tap("ESC")
    yield
