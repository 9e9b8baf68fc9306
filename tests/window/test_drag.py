"""The drag tool and menu entry, driven with the mouse."""

import math

import bpy
import numpy as np
import tether
from drag_support import channels, playground, round_z
from limb_scenes import camera, card, follow
from scenes import armature, assert_near, cube, empty, key, leash, position, shown
from tether.addon.data.animation import curves_in

PIXEL = 0.04  # What rounding to pixels may cost, as a length.


def take_tool(window, **settings):
    overlay = window.area.spaces.active.overlay
    overlay.show_floor = overlay.show_ortho_grid = False  # Slow to draw without a graphics card.
    with window.context():
        bpy.ops.wm.tool_set_by_id(name="tether.drag_tool")
    tool = window.native.workspace.tools.from_space_view3d_mode(bpy.context.mode)
    for name, value in settings.items():
        setattr(tool.operator_properties("tether.drag"), name, value)
    yield


def press_at(window, point):
    window.move(window.pixel(point))
    window.press()


def move_to(window, *points, **modifiers):
    for point in points:
        window.move(window.pixel(point), **modifiers)
    yield


def drag(window, start, *points):
    press_at(window, start)
    for point in points:
        window.move(window.pixel(point))
    window.release()
    yield


def knob(window, projection="PERSP", **settings):
    """A cube on a disc of radius 2 that faces the front."""
    made = cube("Knob", 0.3)
    tether.add(made, "KEEP_ON_SHAPE", geometry={"type": "DISC", "radius": 2, "rotation": (math.pi / 2, 0, 0)})
    window.set_view(projection)
    yield from take_tool(window, **settings)
    return made


def is_dragging(window):
    return "TETHER_OT_drag" in [operator.bl_idname for operator in window.native.modal_operators]


def keys(animated):
    animation = animated.animation_data
    curves = curves_in(animation.action, animation) if animation and animation.action else ()
    return {(each.data_path, each.array_index): [point.co.x for point in each.keyframe_points] for each in curves}


def test_a_knob_goes_round_its_circle_in_every_view(window):
    made = yield from knob(window)
    bpy.context.scene.camera = lens = camera("Camera", (0, -16, 0))
    for projection, lens.data.type in (
        ("PERSP", "PERSP"),
        ("ORTHO", "PERSP"),
        ("CAMERA", "PERSP"),
        ("CAMERA", "ORTHO"),
    ):
        made.location, lens.data.ortho_scale = (0, 0, 0), 12
        window.set_view(projection, eye=(3, -11, 2))
        yield
        press_at(window, (0, 0, 0))
        for point in round_z(0, 360, 1.9)[2::4, (0, 2, 1)]:
            yield from move_to(window, point)
            assert_near(position(made), point, PIXEL)
        window.move(window.pixel((2.6, 0, 0)))
        window.release()
        yield
        assert_near(made.location, (2, 0, 0), 3 * PIXEL)
        assert_near(made.location.length, 2)


def test_a_release_outside_the_view_ends_the_drag(window):
    made = yield from knob(window)
    press_at(window, (0, 0, 0))
    window.move((window.native.width - 20, window.pointer[1]))
    yield
    assert is_dragging(window)
    window.release()
    yield
    assert not is_dragging(window)
    assert_near(made.location, (2, 0, 0), PIXEL)


def test_escape_and_right_click_cancel(window):
    made = yield from knob(window)
    made.location = (0.1, 0.7, 0)
    before = channels(made)
    for cancel in ("ESC", "RIGHTMOUSE"):
        press_at(window, (0.1, 0, 0))
        yield from move_to(window, (1, 0, 1))
        assert channels(made) != before
        window.tap(cancel)
        window.release()
        yield
        assert channels(made) == before
        assert not is_dragging(window)


def test_a_drag_is_one_undo_step(window):
    yield from knob(window)
    with window.context():
        bpy.ops.ed.undo_push()
    yield from drag(window, (0, 0, 0), (0.5, 0, 0), (1, 0, 0))
    yield from drag(window, (1, 0, 0), (1, 0, 1), (0, 0, 3))
    for expected, shift in (((1, 0, 0), False), ((0, 0, 0), False), ((1, 0, 0), True)):
        window.tap("Z", ctrl=True, shift=shift)
        window.release("LEFT_CTRL")  # Blender remembers the modifiers of the last key event.
        yield
        assert_near(position(bpy.data.objects["Knob"]), expected, PIXEL)


def test_shift_is_precise_and_centring_takes_the_origin_to_the_pointer(window):
    made = yield from knob(window, "ORTHO", center_on_pointer=True)
    press_at(window, (0.2, 0, 0.2))
    yield from move_to(window, (1, 0, 0))
    assert_near(position(made), (1, 0, 0), PIXEL)
    yield from move_to(window, (1, 0, 2), shift=True)
    window.release(shift=True)
    yield
    assert_near(made.location, (1, 0, 0.2), PIXEL)


def test_follow_speed_goes_on_while_the_pointer_rests(window):
    made = yield from knob(window, follow_speed=0.05)
    press_at(window, (0, 0, 0))
    yield from move_to(window, (1.5, 0, 0))
    early = position(made)[0]
    while position(made)[0] == early:
        yield
    window.release()
    yield
    assert early < made.location.x < 1.4


def test_a_click_only_selects_and_a_press_on_the_selection_drags_all_of_it(window):
    made = yield from knob(window, "ORTHO")
    other, board = cube("Other", 0.3, location=(-2, 0, 2)), cube("Board", 1, location=(0, 3, 0))
    yield
    for _ in range(2):  # Blender's own second click would select the board behind.
        yield from drag(window, (0, 0, 0), (0.02, 0, 0))
        assert bpy.context.selected_objects == [made]
    assert made.location.length == 0
    other.select_set(True)
    yield from drag(window, (0, 0, 0), (3, 0, 0))
    assert_near([made.location, other.location, board.location], [(2, 0, 0), (1, 0, 2), (0, 3, 0)], PIXEL)
    yield from drag(window, (-3, 0, -2), (-2.5, 0, -1.5), (0, 0, 0))
    assert bpy.context.selected_objects == [board], bpy.context.selected_objects


def test_the_menu_entry_drags_the_selection_until_a_click(window):
    made = cube("Knob", 0.3)
    leash(made)
    made.select_set(True)
    window.set_view("ORTHO")
    yield from move_to(window, (-2, 0, 1))
    with window.context():
        bpy.ops.wm.call_menu(name="VIEW3D_MT_transform_object")
    yield
    window.tap("UP_ARROW")  # The last entry.
    yield
    window.tap("RET")
    yield
    assert is_dragging(window)
    yield from move_to(window, (-2, 0, -2))
    window.tap()
    yield
    assert not is_dragging(window)
    assert_near(made.location, (0, 0, -1), PIXEL)


def test_auto_keying_keys_what_blenders_own_move_keys(window):
    yield from knob(window)
    scene, preferences = bpy.context.scene, bpy.context.preferences.edit
    cases = [
        (scene.tool_settings, "use_keyframe_insert_auto", False),
        (scene.tool_settings, "use_keyframe_insert_auto", True),
        (scene.tool_settings, "auto_keying_mode", "REPLACE_KEYS"),
        (scene.tool_settings, "use_keyframe_insert_keyingset", True),
        (preferences, "use_auto_keyframe_insert_needed", not preferences.use_auto_keyframe_insert_needed),
        (preferences, "use_keyframe_insert_available", not preferences.use_keyframe_insert_available),
    ]
    scene.tool_settings.use_keyframe_insert_auto = True
    scene.keying_sets_all.active = scene.keying_sets_all["Location & Scale"]
    for settings, name, value in cases:
        usual = getattr(settings, name)
        setattr(settings, name, value)
        try:
            ours, theirs = ([cube(half=0.3, location=(x, 0, z)) for x in (-1, 1)] for z in (2, -2))
            for each in (ours[0], theirs[0]):  # The other of each pair has no keys yet.
                each.keyframe_insert("location", index=0, frame=-5)
            for each in ours:
                each.select_set(True)
            yield from drag(window, (-1, 0, 2), (0, 0, 2))
            for each in (*ours, *theirs):
                each.select_set(each in theirs)
            window.tap("G")
            window.move(window.pixel((1, 0, 2)))
            window.tap()
            yield
            assert min(ours[1].location.x, theirs[1].location.x) > 1.5
            assert [keys(each) for each in ours] == [keys(each) for each in theirs], name
            bpy.data.batch_remove((*ours, *theirs))
        finally:
            setattr(settings, name, usual)


def test_a_bone_is_dragged_and_keyed_at_its_limit_and_a_connected_one_turns(window):
    rig = armature({"Upper": ((0, 0, -1), (0, 0, 0.5)), "Lower": ((0, 0, 0.5), (0, 0, 2), "Upper", True)})
    upper, lower = rig.pose.bones
    leash(upper)
    key(upper, "location", {1: (0, 0, 0)})
    bpy.context.scene.frame_set(9)
    bpy.context.scene.tool_settings.use_keyframe_insert_auto = True
    with window.context():
        bpy.ops.object.mode_set(mode="POSE")
    window.set_view("ORTHO")
    yield from take_tool(window)
    yield from drag(window, (0, 0, -0.6), (3, 0, -0.6))
    yield from drag(window, (1, 0, 1.2), (2, 0, 1.5), (3, 0, 0.5))
    bpy.context.scene.frame_set(1)
    assert_near(position(upper), (0, 0, -1))
    bpy.context.scene.frame_set(9)
    assert_near(upper.location, (1, 0, 0), PIXEL)
    assert_near(shown(lower)[:3, 1], (1, 0, 0), PIXEL)


def test_a_limb_piece_is_dragged_by_its_nearer_point(window):
    piece, shoulder, hand = (
        card("Arm", (-2, 0, 0), (1, 0, 0), 0.6),
        empty("Shoulder", (-2, 0, 0)),
        empty("Hand", (1, 0, 0)),
    )
    follow(piece, shoulder, hand)
    bpy.context.scene.tool_settings.use_keyframe_insert_auto = True
    window.set_view("PERSP")
    yield from take_tool(window)
    yield from drag(window, (0, 0, 0), (1, 0, 2))
    assert_near([shoulder.location, hand.location], [(-2, 0, 0), (2, 0, 2)], 0.2)
    assert keys(hand)
    assert not keys(piece)


def test_deleting_the_owner_ends_the_drag(window):
    made = yield from knob(window)
    press_at(window, (0, 0, 0))
    yield from move_to(window, (1, 0, 0))
    bpy.data.objects.remove(made)
    yield from move_to(window, (1, 0, 1))
    assert not is_dragging(window)
    window.release()


def test_the_playgrounds_wheel_turns_to_its_stop_and_its_slider_slides(window):
    toys = playground()
    yield
    window.set_view("CAMERA")
    yield from take_tool(window)
    wheel, slider = toys["Steering Wheel"], toys["Slanted Slider"]
    yield from drag(window, *round_z(0, 600, 0.98, np.add(position(wheel), (0, 0, 0.1)))[::2])
    assert_near(wheel.rotation_euler, (0, 0, math.radians(450)))
    yield from drag(window, position(slider), np.add(position(slider), (0.5, 0.4, 0)))
    assert abs(tether.progress(slider, "Keep on Shape") - 0.75) < PIXEL
