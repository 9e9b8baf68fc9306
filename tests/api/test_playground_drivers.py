"""The playground's face board and flipbook."""

import bpy
from drag_support import playground
from scenes import assert_near, shown_vertices


def test_the_joystick_and_sliders_shape_the_face_and_the_flipbook_shows_one_drawing(scene):
    toys, objects = playground(), bpy.data.objects
    pupils, mouth = shown_vertices(objects["Pupils"]), shown_vertices(objects["Mouth"])
    toys["Face Board"].location, objects["Smile"].location.y = (-5, 0.45, 0), 5
    assert_near(shown_vertices(objects["Pupils"]) - pupils, [(-0.15, 0.075, 0)] * len(pupils))
    assert_near((shown_vertices(objects["Mouth"]) - mouth)[:, 1].min(), -0.3 + 1.7 * 0.025**2)
    for x, page in ((-3, 1), (0.1, 3), (0.6, 4), (9, 5), (-0.4, 2)):
        toys["Flipbook"].location.x = x
        drawn = [each.object.name for each in bpy.context.evaluated_depsgraph_get().object_instances]
        assert [name for name in drawn if name.startswith("Drawing")] == [f"Drawing {page}"]
