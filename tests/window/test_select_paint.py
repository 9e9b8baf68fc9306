"""Blender's own select clicks go by the paint."""

import bpy
from limb_scenes import painted_canvas


def click_through_canvases(window, tool):
    low = painted_canvas("Low", (0.5, 0, 0.5), (1.5, 0, 0.5), radius=0.3, pixels=64, location=(-2, 0, -2))
    high = painted_canvas("High", (0.5, 0, 3), (1.5, 0, 3), radius=0.3, pixels=64, location=(-2, -0.1, -2))
    window.set_view("ORTHO")
    window.area.spaces.active.overlay.show_overlays = False  # Slow to draw without a graphics card.
    with window.context():
        bpy.ops.wm.tool_set_by_id(name=tool)
    yield
    for place, shift, selected in (
        ((-1, 0, -1.5), False, {low}),
        ((-1, 0, 1), False, {high}),
        ((-1.3, 0, -1.5), True, {high, low}),
        ((1, 0, 0), True, {high, low}),
        ((1, 0, -1), False, set()),
    ):
        window.move(window.pixel(place))
        yield
        window.tap("LEFTMOUSE", shift=shift)
        yield
        assert set(bpy.context.selected_objects) == selected
        assert set(bpy.context.visible_objects) == {high, low}


def test_with_select_box(window):
    yield from click_through_canvases(window, "builtin.select_box")
    for start, end, modifiers, selected in (
        ((-1.9, 0, -1), (1.5, 0, -1.9), {}, {"Low"}),
        ((1, 0, 0.5), (-1, 0, 1.9), {"shift": True}, {"Low", "High"}),
        ((-1.2, 0, 0.9), (-0.8, 0, 1.1), {"ctrl": True}, {"Low"}),
    ):
        window.tap("F13", **modifiers)  # A sweep has the modifiers of the last key event.
        window.move(window.pixel(start))
        window.press(**modifiers)
        yield
        window.move(window.pixel(end), **modifiers)
        yield
        window.release(**modifiers)
        yield
        assert {each.name for each in bpy.context.selected_objects} == selected
    window.release("LEFT_CTRL")


def test_with_tweak(window):
    yield from click_through_canvases(window, "builtin.select")
    window.move(window.pixel((-1, 0, -1.5)))
    window.press()
    for x in (-0.8, 0.2):
        yield
        window.move(window.pixel((x, 0, -1.5)))
    yield
    window.release()
    yield
    window.move(window.pixel((3, 0, -1.5)))
    yield
    assert [round(bpy.data.objects[name].location.x) for name in ("Low", "High")] == [-1, -2]


def test_with_the_drag_tool(window):
    yield from click_through_canvases(window, "tether.drag_tool")
