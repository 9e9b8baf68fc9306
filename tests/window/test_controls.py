"""Each control, made from the sidebar and worked with Blender's own keys and with the drag, under auto-key and undo."""

import math

import bpy
import numpy as np
import tether
from drag_support import channels
from hand_support import keys_on, start_posing, type_in, undo
from scenes import armature, assert_near, cube, empty, position, shown_vertices, upright
from sidebar_support import click_tool
from tether.addon.data.animation import animated_paths
from tether.addon.data.stacks import TransformRef
from tether.operators.selection import active_owner

PIXEL = 0.04


def add_control(window, letter):
    """Return what finds the knob, which undo replaces."""
    yield from window.open_sidebar("Tether")
    yield from click_tool(window, "Add Control")
    window.tap(letter)
    yield
    window.area.spaces.active.show_region_ui = False
    with window.context():
        holder, bone = TransformRef.of(active_owner(bpy.context))
    name = holder.name
    yield
    return lambda: TransformRef(bpy.data.objects[name], bone).owner


def move_through(window, points):
    for point in points:
        window.move(window.pixel(point))
        yield


def transform(window, key, start, *points, end="LEFTMOUSE"):
    window.move(window.pixel(start))
    window.tap(key)
    yield from move_through(window, points)
    window.tap(end)
    yield


def drag(window, start, *points, cancels=False):
    with window.context():
        bpy.ops.wm.tool_set_by_id(name="tether.drag_tool")
    yield from move_through(window, [start])
    window.press()
    yield from move_through(window, points)
    if cancels:
        window.tap("ESC")
    window.release()
    yield
    with window.context():
        bpy.ops.wm.tool_set_by_id(name="builtin.select_box")


def round_front(start, end, radius):
    """Points on the way from one angle to another, in degrees anticlockwise from the right."""
    angles = np.radians(np.linspace(start, end, int(abs(end - start) // 70) + 2))
    return np.column_stack((np.cos(angles), 0 * angles, np.sin(angles))) * radius


def work(window, gestures, read, keyed, tolerance=PIXEL):
    """Make each gesture on a frame of its own, and check what it shows and keys. Then undo each, and redo them."""
    states = []
    for frame, (gesture, expected) in enumerate(gestures, 2):
        bpy.context.scene.frame_set(frame)
        with window.context():
            bpy.ops.ed.undo_push()
        before = read(), keyed()
        yield from gesture
        assert_near(read(), expected, tolerance)
        states.append((before, after := (read(), keyed())))
        assert set(after[1]) == {*before[1], frame}
        for is_redo, (shown, keys) in ((False, before), (True, after)):
            yield from undo(window, redo=is_redo)
            assert_near(read(), shown)
            assert keyed() == keys
    for frame, (_, (shown, _)) in enumerate(states, 2):
        bpy.context.scene.frame_set(frame)
        assert_near(read(), shown)


def slide(window, letter, places):
    """`places` has where G and then the drag aim, each with where the knob stops."""
    knob = yield from add_control(window, letter)
    (aim, stop), (other_aim, other_stop) = places
    start = position(knob())
    gestures = [(transform(window, "G", start, aim), stop), (drag(window, stop, other_aim), other_stop)]
    yield from work(window, gestures, lambda: position(knob()), lambda: keys_on(knob(), "location"))
    assert_near(keys_on(knob(), "location")[2], stop[0] - start[0], PIXEL)


def test_a_slider(window):
    yield from start_posing(window)
    yield from slide(window, "S", [((3, 0, 1), (1, 0, 0)), ((0.4, 0, -1), (0.4, 0, 0))])


def test_a_joystick_of_bones(window):
    yield from start_posing(window, armature({"Board": upright(-3, 0, 0)}).pose.bones[0])
    yield from slide(window, "J", [((3, 0, 0.2), (0.5, 0, 0.2)), ((-2, 0, -2), (-0.5, 0, -0.5))])
    assert bpy.data.objects["Rig"].pose.bones["Joystick Track"].parent.name == "Board"


def test_a_resizer(window):
    yield from start_posing(window, cube("Box"))
    yield from slide(window, "R", [((4, 0, 4), (3, -3, 3)), ((0, 0, 0), (0, 0, 0))])
    assert_near(np.ptp(shown_vertices(bpy.data.objects["Box"]), axis=0), (1, 1, 1), PIXEL)


def test_a_dial(window):
    yield from start_posing(window)
    knob = yield from add_control(window, "D")
    lamp = empty("Lamp", (0, 0, -3))
    tether.add_driver(knob(), "Limit Rotation", "ANGLE", lamp, "location", 0)
    gestures = [
        (transform(window, "R", *round_front(225, -130, 2)), 1.5 * math.pi),
        (drag(window, (0.2, 0, 0), *round_front(0, 180, 2)), 0.5 * math.pi),
    ]
    yield from work(
        window, gestures, lambda: position(bpy.data.objects["Lamp"])[0], lambda: keys_on(knob(), "rotation_euler", 2)
    )
    yield from transform(window, "G", (0, 0, 0), (1, 0, 1))
    assert_near(position(knob()), (0, 0, 0))


def rider(owner):
    tether.add(
        owner,
        "KEEP_ON_SHAPE",
        geometry={"type": "CIRCLE", "radius": 2, "rotation": (math.pi / 2, 0, 0)},
        use_path_progress=True,
    )
    name, bone = owner.id_data.name, TransformRef.of(owner).bone

    def find():
        return TransformRef(bpy.data.objects[name], bone).owner

    return find, lambda: tether.stack(find()).constraints[0]


def ride_round(window, owner):
    knob, track = rider(owner)
    yield from start_posing(window, owner)
    before = channels(owner)
    gestures = [
        (transform(window, "G", *round_front(0, 270, 2)), 0.75),
        (transform(window, "G", *round_front(270, 630, 2)), 1.75),
        (drag(window, *round_front(630, 360, 2)), 1),
    ]
    yield from work(window, gestures, lambda: track().path_progress, lambda: keys_on(track(), "path_progress"), 0.01)
    assert channels(knob()) == before
    assert animated_paths(knob().id_data) == {track().path_from_id("path_progress")}
    progress, keys = track().path_progress, keys_on(track(), "path_progress")
    yield from transform(window, "G", *round_front(0, 200, 2), end="ESC")
    yield from drag(window, *round_front(0, 200, 2), cancels=True)
    assert (track().path_progress, keys_on(track(), "path_progress"), channels(knob())) == (progress, keys, before)


def test_g_and_the_drag_set_and_key_path_progress_alone(window):
    yield from ride_round(window, cube("Knob", 0.3))


def test_a_bone_rides_alike(window):
    yield from ride_round(window, armature({"Knob": ((0, 0, 0), (0, 1, 0))}).pose.bones[0])


def test_insert_keyframe_keys_a_rider_and_a_typed_move_leaves_its_other_keys(window):
    knob, track = rider(cube("Knob", 0.3))
    yield from start_posing(window, knob())
    window.tap("I")
    yield
    assert keys_on(track(), "path_progress") == {1: 0}
    knob().keyframe_insert("location", frame=9)
    for frame in (1, 5):
        bpy.context.scene.frame_set(frame)
        type_in(window, "gz2\n")
        yield
        assert keys_on(knob(), "location", 2) == {1: 0, 9: 0}
    second = math.atan2(2 + math.sqrt(2), math.sqrt(2)) / math.tau
    assert_near(list(keys_on(track(), "path_progress").items()), [(1, 0.125), (5, second)])
    bpy.context.window_manager.operators[-1].properties.value = (0, 0, -math.sqrt(2))
    with window.context():
        bpy.ops.ed.undo_redo("EXEC_DEFAULT", True)  # As from the redo panel.
    yield
    assert_near(keys_on(track(), "path_progress")[bpy.context.scene.frame_current], 0)
    assert keys_on(knob(), "location", 2) == {1: 0, 9: 0}
