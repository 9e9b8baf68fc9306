"""The scenarios' helpers, checked against Blender's own tools."""

import math
import tempfile
from pathlib import Path

import bpy
from numpy.testing import assert_allclose


def add_cube(window):
    with window.context():
        bpy.ops.mesh.primitive_cube_add(size=1)
    return bpy.context.view_layer.objects.active


def test_grab_moves_an_object_to_the_pointer_in_every_projection(window):
    cube = add_cube(window)
    scene = bpy.context.scene
    scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    scene.camera.location, scene.camera.rotation_euler = (0, -12, 0), (math.pi / 2, 0, 0)
    scene.collection.objects.link(scene.camera)
    yield
    for projection, goal in (("PERSP", (2, 0, 1)), ("ORTHO", (-1, 0, 2)), ("CAMERA", (1, 0, -1))):
        window.set_view(projection)
        yield
        window.move(window.pixel(cube.location))
        window.tap("G")
        yield
        window.move(window.pixel(goal))
        yield
        window.tap()
        yield
        assert_allclose(cube.location, goal, atol=0.03, err_msg=projection)


def test_a_screenshot_shows_the_region_as_drawn(window):
    add_cube(window).color = (1, 0, 0, 1)
    shading = window.area.spaces.active.shading
    shading.light, shading.color_type = "FLAT", "OBJECT"
    window.set_view("ORTHO", eye=(1, -10, -2), target=(1, 0, -2))
    yield from window.open_sidebar("View")
    assert window.region("UI").active_panel_category == "View"
    region = window.region()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "view.png")
        window.screenshot(path, region)
        image = bpy.data.images.load(str(path))
        assert tuple(image.size) == (region.width, region.height)
        x, y = window.pixel((0.3, 0, 0.3))
        start = 4 * ((y - region.y) * region.width + x - region.x)
        assert_allclose(image.pixels[start : start + 3], (1, 0, 0), atol=0.05)
