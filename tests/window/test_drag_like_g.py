"""The drag takes G's keys, poses limbs, and grabs what is seen."""

import math

import bpy
import numpy as np
import tether
from hand_support import half_painted, ik_arm, keys_on, points_arm, start_posing, type_in, undo
from limb_scenes import camera, card
from scenes import armature, assert_near, cube, empty, key, leash, position, upright

PIXEL = 0.04


def start_drag(window, **settings):
    with window.context():
        bpy.ops.tether.drag("INVOKE_DEFAULT", True, **settings)


def take_tool(window, *selected):
    yield from start_posing(window, *selected)
    with window.context():
        bpy.ops.wm.tool_set_by_id(name="tether.drag_tool")
    yield


def pull(window, start, end):
    window.move(window.pixel(start))
    window.press()
    window.move(window.pixel(end))
    window.release()
    yield


def perform(window, keys, end, modifiers):
    """Press the keys, where a capital is one with Shift, then move and confirm."""
    for letter in keys:
        if letter.isupper():
            window.tap(letter, shift=True)
            window.release("LEFT_SHIFT")
        else:
            type_in(window, letter)
    if modifiers:
        window.press("LEFT_CTRL", **modifiers)
    window.move(window.pixel(end), **modifiers)
    window.tap("RET", **modifiers)
    window.release("LEFT_CTRL")
    window.move(window.pixel((1, 0, 0)))


def compare_with_blender(window, *typed, projection="PERSP", eye=(3, -10, 4), **modifiers):
    """Each text starts with the key of one of Blender's transforms."""
    owner, misses = empty("Owner"), {}
    yield from start_posing(window, owner, auto_key=False)
    window.set_view(projection, eye)
    window.move(window.pixel((1, 0, 0)))
    yield
    for keys in typed:
        poses = []
        for is_ours in (False, True):
            owner.location, owner.rotation_euler = (0, 0, 0), (0.3, 0.2, 0.6)
            bpy.context.view_layer.update()
            if is_ours:
                start_drag(window, mode="MOVE")
            perform(window, keys, (2.33, 0, 1.27), modifiers)
            yield
            poses.append([*owner.location, *owner.rotation_euler])
        if np.abs(np.subtract(*poses)).max() > 0.02:
            misses[keys] = poses
    assert not misses
    bpy.data.objects.remove(owner)


def test_axis_keys_and_numbers_do_what_they_do_in_g(window):
    yield from compare_with_blender(window, "gx", "gyy", "gxxx", "gZ", "gYY", "gzz-1.5", "g1\t\t4/")


def test_axis_keys_and_numbers_do_what_they_do_in_r(window):
    yield from compare_with_blender(window, "r", "r30", "rx-200", "rzz45")


def test_ctrl_gives_blenders_increments(window):
    yield from compare_with_blender(window, "g", "gxx", "r", ctrl=True)
    yield from compare_with_blender(window, "g", projection="ORTHO", eye=(0, -10, 0), ctrl=True)


def test_the_users_own_keys_and_units_with_cancel_undo_and_auto_key(window):
    leash(stick := empty("Stick"), radius=0.5)
    bpy.context.scene.unit_settings.length_unit = "CENTIMETERS"
    yield from start_posing(window, stick)
    items = bpy.context.window_manager.keyconfigs.user.keymaps["Transform Modal Map"].keymap_items
    item = next(each for each in items if each.propvalue == "AXIS_Z")
    item.type = "K"
    try:
        start_drag(window)
        type_in(window, "k20")
        yield
        assert_near(position(stick), (0, 0, 0.2))
        type_in(window, "0\n")
        yield
    finally:
        next(each for each in items if each.propvalue == "AXIS_Z").type = "Z"
    assert_near(keys_on(stick, "location", 2)[1], 0.5)
    start_drag(window)
    type_in(window, "x-30")
    window.tap("ESC")
    yield
    assert_near(stick.location, (0, 0, 0.5))
    yield from undo(window)
    assert bpy.data.objects["Stick"].location.length == 0


def test_a_twin_is_keyed_and_undone(window):
    rig = armature({"Brow.L": upright(1, 0, 0), "Brow.R": upright(-1, 0, 0)})
    rig.pose.use_mirror_x = True
    leash(rig.pose.bones[0], radius=0.5)
    yield from start_posing(window, rig.pose.bones[0])
    start_drag(window)
    type_in(window, "x2\n")
    yield
    assert_near([keys_on(each, "location")[1] for each in rig.pose.bones], (0.5, -0.5))
    yield from undo(window)
    assert [each.location.x for each in bpy.data.objects["Rig"].pose.bones] == [0, 0]


def test_a_drag_records_in_playback(window):
    leash(stick := empty("Stick"), radius=0.5)
    key(stick, "location", {1: (0, 0, 0)})
    yield from start_posing(window, stick)
    with window.context():
        bpy.ops.screen.animation_play()
    try:
        start_drag(window)
        for height in (0, 1, 2, 3):
            window.move(window.pixel((2, 0, height)))
            frame = bpy.context.scene.frame_current
            while bpy.context.scene.frame_current - frame < 2:
                yield
        window.tap("RET")
        yield
    finally:
        with window.context():
            bpy.ops.screen.animation_cancel()
    xs, zs = (keys_on(stick, "location", index) for index in (0, 2))
    frames = [frame for frame in xs if frame in zs and frame > 1]
    assert len(frames) >= 3
    assert_near([math.hypot(xs[frame], zs[frame]) for frame in frames], 0.5)
    yield from undo(window)
    assert keys_on(bpy.data.objects["Stick"], "location") == {1: 0}


def test_the_tool_holds_an_arcs_end_and_stops_at_a_wall(window):
    knob, ball = cube("Knob", 0.2, location=(0, 0, 1)), cube("Ball", 0.2, location=(-2, 0, -2))
    arc = {"type": "ARC", "rotation": (math.pi / 2, 0, 0), "angle_start": -3, "angle_end": 3}
    tether.add(knob, "KEEP_ON_SHAPE", name="Arc", geometry=arc)
    tether.add(ball, "KEEP_IN_VOLUME", region="OUTSIDE", geometry={"type": "BOX", "size": (0.2, 9, 9)})
    yield from take_tool(window)
    yield from pull(window, (0, 0, 1), (-1, 0, -0.7))
    yield from pull(window, (-2, 0, -2), (2, 0, -2))
    assert_near([tether.progress(knob, "Arc"), ball.location.x], (1, -0.1))


def test_a_piece_is_grabbed_where_it_is_seen_and_its_point_keeps_its_depth_and_is_selected(window):
    wrist = points_arm()[2][2]
    empty("Hip", (1.7, 0.2, 0), empty_display_type="SPHERE", empty_display_size=0.1, show_in_front=True)
    card("Pelvis", (1, 0.1, 0), (3, 0.1, 0), 2)
    canvas = half_painted("Canvas", (-3, -0.1, 0), (3, -0.1, 0))
    bpy.context.scene.camera = camera("Camera", (0, -12, 0))
    yield from take_tool(window)
    window.set_view("CAMERA")
    yield
    yield from pull(window, (1.7, 0, 0), (0.7, 0, 1))
    assert_near(wrist.location, (1, 0, 1), PIXEL)
    assert_near(wrist.location.y, 0)
    assert bpy.context.selected_objects == [wrist] == [bpy.context.active_object]
    assert keys_on(wrist, "location")
    yield from pull(window, (1.7, 0.2, 0), (1.7, 0.2, 0))
    assert bpy.context.active_object.name == "Hip"
    yield from pull(window, (-1, 0, 0), (-1, 0, 0))
    assert bpy.context.selected_objects == [canvas]


def test_an_arm_is_posed_by_its_art_in_ik_and_fk(window):
    bones, _ = ik_arm()
    rig = bones["Hand"].id_data
    rig.data.display_type, rig.show_in_front = "WIRE", True
    yield from take_tool(window)
    yield from pull(window, (2.3, 0, 0), (1.3, 0, 1))
    assert_near(position(bones["Hand"]), (1, 0, 1), PIXEL)
    assert (bpy.context.selected_objects, rig.data.bones.active.name) == ([rig], "Goal")
    assert keys_on(bones["Goal"], "location")
    tether.stack(bones["Hand"]).constraints[0].ik = 0
    yield from take_tool(window, bones["Goal"])
    yield from pull(window, (0.6, 0, 0), (0, 0, 0.6))
    assert_near(position(bones["Hand"]), (0, 0, 2), 3 * PIXEL)
    assert bpy.context.selected_pose_bones == [bones["Upper"]]
    yield from undo(window)
    assert_near(position(bpy.data.objects["Rig"].pose.bones["Hand"]), (2, 0, 0))
