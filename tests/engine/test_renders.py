"""Real Cycles pixels, against a control that is keyed natively to do the same."""

import bpy
import numpy as np
import pytest
from fresh_process import run_in_fresh_blender
from render_scenes import FRAMES, build_shot, pixels, render
from scenes import cube, empty, key


def assert_same_pictures(actual, expected):
    assert np.abs(actual - expected).max() < 0.02
    assert min(np.abs(expected[index] - expected[index - 1]).max() for index in range(len(expected))) > 0.1


def both(tmp_path, tweak, **options):
    pictures = []
    for is_tethered in (True, False):
        bpy.ops.wm.read_homefile(use_empty=True)
        tweak(build_shot(is_tethered))
        pictures.append(render(tmp_path / str(is_tethered), **options))
    return pictures


def keep_data(scene):
    scene.render.use_persistent_data = True


def blur(scene):
    scene.render.use_motion_blur, scene.render.motion_blur_shutter, scene.cycles.samples = True, 1.0, 4


def hide_what_is_not_seen(scene):
    for name in ("Goal", "Post", "Runner"):
        scene.objects[name].hide_render = scene.objects[name].hide_viewport = True


def render_a_second_layer_without_the_targets(scene):
    layer = scene.view_layers.new("Second")
    layer.layer_collection.children["Targets"].exclude = True
    layer.material_override = bpy.data.materials.new("Plain")
    scene.view_layers[0].use = False


@pytest.mark.parametrize(
    "tweak", [lambda _: None, keep_data, blur, hide_what_is_not_seen, render_a_second_layer_without_the_targets]
)
def test_an_animation_equals_the_control(scene, tmp_path, tweak):
    assert_same_pictures(*both(tmp_path, tweak))


def test_stills_in_any_order_equal_the_control(scene, tmp_path):
    assert_same_pictures(*both(tmp_path, keep_data, stills=FRAMES[::-1]))


def test_each_of_two_view_layers_is_solved(scene):
    seen = {}

    class Recorder(bpy.types.RenderEngine):
        bl_idname = bl_label = "LAYER_RECORDER"

        def render(self, depsgraph):
            ball = bpy.data.objects["Ball"].evaluated_get(depsgraph)
            seen[depsgraph.view_layer.name] = round(ball.matrix_world.translation.x, 4)

    render_a_second_layer_without_the_targets(build_shot(is_tethered=True))
    scene.view_layers[0].use = True
    scene.frame_set(3)
    bpy.utils.register_class(Recorder)
    try:
        scene.render.engine = "LAYER_RECORDER"
        bpy.ops.render.render()
    finally:
        bpy.utils.unregister_class(Recorder)
    assert seen == {"ViewLayer": 1, "Second": 1}


def test_frames_split_across_processes_equal_one_run(scene, tmp_path):
    blur(build_shot(is_tethered=True))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    worker = """
        import bpy, sys
        bpy.ops.wm.open_mainfile(filepath=sys.argv[1])
        scene = bpy.context.scene
        scene.render.filepath, scene.frame_start, scene.frame_end = sys.argv[2], int(sys.argv[3]), int(sys.argv[4])
        bpy.ops.render.render(animation=True)
    """
    for first, last in ((3, 3), (1, 2)):
        run_in_fresh_blender(worker, tmp_path / "shot.blend", tmp_path / "farm", first, last)
    assert_same_pictures(pixels(tmp_path / "farm"), render(tmp_path / "whole"))


def shader_of(shaded):
    material = bpy.data.materials.new("Shade")
    material.use_nodes = True
    shaded.data.materials.append(material)
    return material.node_tree, material.node_tree.nodes["Principled BSDF"].inputs["Base Color"]


COLOURS = {1: (1, 0, 0, 1), 2: (0, 1, 0, 1), 3: (0, 0, 1, 1)}


def object_colour(prop):
    tree, colour = shader_of(prop)
    tree.links.new(tree.nodes.new("ShaderNodeObjectInfo").outputs["Color"], colour)
    key(prop, "color", COLOURS)


def custom_property(prop, kind="OBJECT", holder=None):
    tree, colour = shader_of(prop)
    attribute, holder = tree.nodes.new("ShaderNodeAttribute"), holder or prop
    attribute.attribute_type, attribute.attribute_name = kind, "tint"
    tree.links.new(attribute.outputs["Color"], colour)
    for frame, value in COLOURS.items():
        holder["tint"] = [float(each) for each in value]
        holder.keyframe_insert('["tint"]', frame=frame)


def instancers_property(prop):
    prop.users_collection[0].objects.unlink(prop)
    (collection := bpy.data.collections.new("Props")).objects.link(prop)
    custom_property(prop, "INSTANCER", empty("Instancer", instance_type="COLLECTION", instance_collection=collection))


def scene_property(prop):
    custom_property(prop, "VIEW_LAYER", bpy.context.scene)


def node_input(prop):
    key(shader_of(prop)[1], "default_value", COLOURS)


def group_input(prop):
    tree, colour = shader_of(prop)
    group = bpy.data.node_groups.new("Tint", "ShaderNodeTree")
    group.interface.new_socket("Colour", in_out="OUTPUT", socket_type="NodeSocketColor")
    key(source := group.nodes.new("ShaderNodeRGB").outputs[0], "default_value", COLOURS)
    group.links.new(source, group.nodes.new("NodeGroupOutput").inputs[0])
    (node := tree.nodes.new("ShaderNodeGroup")).node_tree = group
    tree.links.new(node.outputs[0], colour)


def light_colour(_prop):
    key(bpy.data.lights["Sun"], "color", {frame: value[:3] for frame, value in COLOURS.items()})


def world_colour(_prop):
    world = bpy.context.scene.world = bpy.data.worlds.new("Sky")
    world.use_nodes = True
    key(world.node_tree.nodes["Background"].inputs["Color"], "default_value", COLOURS)


def visibility(prop):
    key(prop, "hide_render", {1: False, 2: True, 3: False})


def ray_visibility(prop):
    key(prop, "visible_camera", {1: True, 2: False, 3: True})


def shape_key(prop):
    prop.shape_key_add()
    prop.shape_key_add().data[0].co.z = -2
    key(prop.data.shape_keys.key_blocks[1], "value", {1: 0, 3: 1})


def lens(_prop):
    key(bpy.data.cameras["Camera"], "lens", {1: 30, 3: 60})


LOOKS = [object_colour, custom_property, instancers_property, scene_property, node_input, group_input]
LOOKS += [light_colour, world_colour, visibility, ray_visibility, shape_key, lens]


@pytest.mark.parametrize("look", LOOKS)
def test_with_persistent_data_what_tether_does_not_constrain_renders_as_without_it(scene, tmp_path, look):
    def add_prop(scene):
        keep_data(scene)
        bpy.data.lights["Sun"].animation_data_clear()
        look(cube("Prop", 0.5, location=(0, 0, 0.9)))

    assert_same_pictures(*both(tmp_path, add_prop))
