"""Outlines and handles in a real window."""

import math
import tempfile
from pathlib import Path

import bpy
import numpy as np
import tether
from numpy.testing import assert_allclose


def add_owner(window, kind, **geometry):
    with window.context():
        bpy.ops.object.empty_add(radius=0.2)
        tether.add(bpy.context.view_layer.objects.active, kind, geometry=geometry)
        bpy.ops.ed.undo_push()


def geometry():
    return bpy.data.objects["Empty"].tether.constraints[0].geometry


def shows_outline(window, point):
    """Tell whether a cyan pixel lies at a world point."""
    with tempfile.TemporaryDirectory() as folder:
        window.screenshot(Path(folder, "window.png"))
        image = bpy.data.images.load(str(Path(folder, "window.png")))
        pixels = np.empty((*image.size[:][::-1], 4), np.float32)
        image.pixels.foreach_get(pixels.ravel())
        bpy.data.images.remove(image)
    x, y = window.pixel(point)
    near = pixels[y - 2 : y + 3, x - 2 : x + 3]
    return bool((near[..., 1:3].min(axis=-1) > near[..., 0] + 0.25).any())


def pull(window, start, end):
    """Press on a handle and move, and leave the button down."""
    for pixel in (np.add(window.pixel(start), 1), window.pixel(start)):
        window.move([int(each) for each in pixel])
        yield
    window.press()
    yield
    for share in (0.5, 1):
        window.move(window.pixel(np.add(start, share * np.subtract(end, start))))
        yield


def test_outlines_follow_the_selection_the_overlay_switch_deletion_and_undo(window):
    add_owner(window, "KEEP_IN_VOLUME", radius=2)
    window.set_view("ORTHO")
    rim, space = (2**0.5, 0, 2**0.5), window.area.spaces.active
    yield
    assert shows_outline(window, rim)
    bpy.data.objects["Empty"].select_set(False)
    yield
    assert not shows_outline(window, rim)
    bpy.context.window_manager.tether.outlines = "ALL"
    yield
    assert shows_outline(window, rim)
    space.overlay.show_overlays = False
    yield
    assert not shows_outline(window, rim)
    space.overlay.show_overlays = True
    with window.context():
        bpy.ops.ed.undo_push()
    bpy.context.window_manager.tether.inspect = True
    bpy.data.objects["Empty"].select_set(True)
    yield
    window.tap("DEL")
    yield
    assert not shows_outline(window, rim)
    window.tap("Z", ctrl=True)
    yield
    assert shows_outline(window, rim)
    bpy.data.objects.remove(bpy.data.objects["Empty"])
    yield
    assert not shows_outline(window, rim)


def test_a_radius_handle_pulls_cancels_and_undoes(window):
    add_owner(window, "KEEP_IN_VOLUME", radius=2)
    window.set_view("ORTHO")
    bpy.context.window_manager.tether.inspect = True
    yield
    yield from pull(window, (2, 0, 0), (3, 0, 0.5))
    window.release()
    yield
    assert_allclose(pulled := geometry().radius, 3, atol=0.04)
    yield from pull(window, (-3, 0, 0), (-1.5, 0, 0))
    assert_allclose(geometry().radius, 1.5, atol=0.04)
    window.tap("ESC")
    window.release()
    yield
    assert geometry().radius == pulled
    window.tap("Z", ctrl=True)
    yield
    assert geometry().radius == 2
    yield from pull(window, (0, 0, 0), (1, 0, -1))
    window.release()
    yield
    assert_allclose(geometry().center, (1, 0, -1), atol=0.04)


def test_an_arcs_end_follows_the_pointer_in_perspective(window):
    add_owner(window, "KEEP_ON_SHAPE", type="SECTOR", radius=3)
    window.set_view("PERSP", eye=(2, -7, 10))
    bpy.context.window_manager.tether.inspect = True
    yield
    yield from pull(window, (0, 3, 0), (-2, -2, 0))
    window.release()
    yield
    assert_allclose(geometry().angle_end, math.radians(225), atol=0.03)


def test_a_planes_arrow_slides_it_and_its_bow_tilts_it(window):
    add_owner(window, "KEEP_ON_SHAPE", type="PLANE")
    window.set_view("ORTHO")
    bpy.context.window_manager.tether.inspect = True
    yield
    gizmo_size = bpy.context.preferences.view.gizmo_size / (window.pixel((1, 0, 0))[0] - window.pixel((0, 0, 0))[0])
    on_bow = -0.7 * gizmo_size / 2**0.5
    yield from pull(window, (on_bow, 0, on_bow), (0, 0, -3))
    window.release()
    yield
    assert_allclose(geometry().rotation, (0, -math.pi / 4, 0), atol=0.03)
    on_arrow = np.array((1, 0, 1)) / 2**0.5 * gizmo_size
    yield from pull(window, on_arrow, on_arrow + np.array((2, 0, 0)))
    window.release()
    yield
    assert_allclose(geometry().center, (1, 0, 1), atol=0.06)
