"""Each toy of the playground, dragged as seen from above and at a slant."""

import math

import bpy
import numpy as np
import pytest
import tether
from drag_support import TOP, grab, ortho, perspective, playground, round_z
from scenes import assert_near, position, shown, shown_vertices
from tether.operators.drag.keys import auto_key
from tether.operators.drag.status import reading

pytestmark = pytest.mark.usefixtures("scene")
SLANT = perspective(0, -9, 20.5)
RIM = 0.95 / math.hypot(3, 4)
# By toy: a place on its shape, then a place off it with where that leaves the handle. All are on its board.
SLIDES = {
    "Circle": ((0.5, -0.7), (3, 4), (0.66, 0.88)),
    "Soft Rectangle": ((-0.8, 0.4), (1.1, -5), (1.1 - 0.2 / math.e, -0.7)),
    "Ellipse": ((1, 0.2), (1.2 * 0.6 + 0.36, 0.6 * 0.8 + 0.96), (0.72, 0.48)),
    "Pie Wedge": ((0.6, 0.5), (1, -0.8), (0.5, -0.3)),
    "Slanted Slider": ((-0.5, -0.4), (0.5 - 0.8, 0.4 + 1), (0.5, 0.4)),
    "Off-Center Start": ((0.9, 0.4), (0.2 - 3, 0.1 + 4), (0.2 - 3 * RIM, 0.1 + 4 * RIM)),
    "Bead on a Curve": ((0.55, -0.8), (1.6, 3), (1.1, 0.8)),
    "Peg Board": ((0.44, -0.88), (-4, 0.3), (-0.88, 0.44)),
}


@pytest.mark.parametrize("name", SLIDES)
def test_a_knob_follows_the_pointer_on_its_shape_and_stops_at_the_edge(name):
    handle = playground()[name]
    assert not tether.problems(handle)
    on_shape, off_shape, held = (np.add(position(handle.parent), (*place, 0)) for place in SLIDES[name])
    start, aside = position(handle), np.array((0.05, -0.08, 0))
    drag = grab(handle, ortho(TOP), at=start + aside)
    assert_near(drag.to(start + aside), start, 1e-4)
    assert_near(drag.to(off_shape + aside), held, 1e-4)
    drag.confirm()
    assert_near(position(handle), held, 1e-4)
    assert_near(grab(handle, SLANT).to(on_shape), on_shape, 1e-3)


@pytest.mark.parametrize(("name", "expected"), [("Clock Hand", -750), ("Steering Wheel", -450)])
def test_a_wheel_counts_turns_up_to_its_stop(name, expected):
    handle = playground()[name]
    path = round_z(40, 40 - 750, 0.8, position(handle))
    drag = grab(handle, SLANT, at=path[0], mode="ROTATE")
    drag.to(*path)
    drag.confirm()
    assert_near(handle.rotation_euler, (0, 0, math.radians(expected)), 1e-4)


def dragged(handle, *points, **options):
    """Drag through places on the handle's board, and return where on it the handle is left."""
    board = position(bpy.data.objects[f"{handle.name} Base"])
    drag = grab(handle, continuous=True, **options)
    drag.to(*(np.add(board, (*point, 0)) for point in points))
    drag.confirm()
    return (position(handle) - board)[:2]


def test_the_ready_made_controls_resize_fill_and_scrub():
    toys, objects = playground(), bpy.data.objects
    assert not any(map(tether.problems, bpy.context.scene.objects))
    dragged(toys["Resizer"], (5, -0.6))
    assert_near(np.ptp(shown_vertices(objects["Picture"]), axis=0)[:2], (2.2, 0.45), 1e-4)
    toys["Dial"].rotation_euler.z = math.radians(92)
    assert_near(shown(objects["Level"])[1, 1], 0.05 + 0.95 / 3)
    dragged(toys["Clip Scrubber"], (0, -0.95))
    assert_near(position(objects["Tumbler"]) - position(objects["Clip Scrubber Base"]), (0, 0.9, 0), 1e-3)


def test_the_marble_enters_the_jar_only_by_its_mouth_and_the_pucks_block_each_other():
    toys = playground()
    assert_near(dragged(toys["Jar"], (0, -0.6)), (0.81, -0.6), 1e-2)
    assert_near(dragged(toys["Jar"], (1, 1), (0, 1), (0, -0.6)), (0, -0.6), 1e-3)
    assert_near(dragged(toys["Jar"], (-1.1, -0.6)), (-0.33, -0.6), 1e-2)
    assert_near(dragged(toys["Pucks"], (0.5, -0.5)), (0, -0.5), 1e-2)


def test_the_header_reads_what_is_shown_and_auto_keying_keys_it(monkeypatch):
    toys = playground()
    slider, wheel = toys["Slanted Slider"], toys["Steering Wheel"]
    drag = grab(slider)
    drag.to(np.add(position(slider), (5, 4, 0)))
    assert reading(bpy.context, drag) == "Slanted Slider     X: 1 m     Y: 80 cm     Z: 0 m     Keep on Shape: 100%"
    path = round_z(0, 500, 1, position(wheel))
    drag = grab(wheel, at=path[0], mode="ROTATE")
    drag.to(*path)
    assert reading(bpy.context, drag) == "Steering Wheel     Turned: 450.0°"
    drag.confirm()
    bpy.context.scene.tool_settings.use_keyframe_insert_auto = True
    monkeypatch.setattr(bpy.context.preferences.edit, "use_keyframe_insert_available", True)
    assert "Only Insert Available" in auto_key(bpy.context, drag.changed_channels())
    assert wheel.animation_data is None
    monkeypatch.setattr(bpy.context.preferences.edit, "use_keyframe_insert_available", False)
    assert not auto_key(bpy.context, drag.changed_channels())
    wheel.rotation_euler.z = 0
    bpy.context.scene.frame_set(2)
    assert_near(wheel.rotation_euler, (0, 0, math.radians(450)))
