"""What Geometry Nodes instance on a mesh is part of its surface. Blender's own Realize Instances is the control."""

import bpy
import numpy as np
import pytest
import tether
from scenes import assert_near, at_frame, cube, empty, key, mesh, position, rendered
from tether.addon.engine.meshes import instances

CORNERS = [(-4, -4, 0), (4, -4, 0), (4, 4, 0), (-4, 4, 0)]


def scatter(ground, source, *, scale=(1, 1, 1), is_realized=False):
    """Put an object, a collection or a cube of the tree's own on each vertex."""
    tree = bpy.data.node_groups.new("Scatter", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    new, link = tree.nodes.new, tree.links.new
    given, place, join = new("NodeGroupInput"), new("GeometryNodeInstanceOnPoints"), new("GeometryNodeJoinGeometry")
    if source is None:
        shape = new("GeometryNodeMeshCube").outputs["Mesh"]
    elif isinstance(source, bpy.types.Collection):
        (info := new("GeometryNodeCollectionInfo")).inputs[0].default_value = source
        shape = info.outputs[0]
    else:
        (info := new("GeometryNodeObjectInfo")).inputs[0].default_value = source
        info.inputs["As Instance"].default_value, shape = True, info.outputs["Geometry"]
    place.inputs["Scale"].default_value, place.inputs["Rotation"].default_value = scale, (0.2, 0.1, 0.5)
    link(given.outputs[0], place.inputs["Points"])
    link(shape, place.inputs["Instance"])
    link(given.outputs[0], join.inputs[0])
    link(place.outputs[0], join.inputs[0])
    (realize := new("GeometryNodeRealizeInstances")).mute = not is_realized
    link(join.outputs[0], realize.inputs[0])
    link(realize.outputs[0], new("NodeGroupOutput").inputs[0])
    ground.modifiers.new("Scatter", "NODES").node_group = tree
    return ground


def terrain(**attributes):
    return mesh("Ground", CORNERS, [(0, 1, 2, 3)], **attributes)


def stander(ground, place=(4, 4, 0.1), **geometry):
    owner = empty("Owner", place)
    tether.add(owner, "KEEP_ABOVE", geometry={"type": "MESH", "object": ground, **geometry})
    return owner


def rocks(scene):
    collection = bpy.data.collections.new("Rocks")
    scene.collection.children.link(collection)
    cube("Rock", 0.5, location=(20.2, 0, 0.3), collection=collection)
    collection.instance_offset = (20, 0, 0)
    return collection


def rock_with_pebbles(_):
    return scatter(cube("Rock", 0.2, location=(30, 0, 0)), None)


@pytest.mark.parametrize("source", [lambda _: None, lambda _: cube("Rock", 0.5), rocks, rock_with_pebbles])
@pytest.mark.parametrize("scale", [(1, 1, 1), (-1, 2, 1.5)])
def test_an_owner_stands_on_instances_as_if_they_were_real(scene, source, scale):
    shape, owners = source(scene), []
    for is_realized in (False, True):
        ground = scatter(terrain(scale=(1, 1, 2), location=(0.1, 0, 0)), shape, scale=scale, is_realized=is_realized)
        key(ground, "location", {1: (0.1, 0, 0), 2: (0, 0.2, 1)})
        owners.append(stander(ground))
    for ours, control in (at_frame(1, *owners), *rendered([1, 2], *owners).values()):
        assert control[2, 3] > 0.5
        assert_near(ours, control, 1e-4)


def test_an_edit_of_the_instanced_object_is_followed(scene):
    owner = stander(scatter(terrain(), rock := cube("Rock", 0.5)))
    before = position(owner)[2]
    rock.data.transform(np.diag([2, 2, 2, 1]).tolist())
    rock.data.update()
    assert_near(position(owner)[2], 2 * before)


@pytest.mark.skipif(bpy.app.version < (4, 5), reason="Blender lists no instances of a hidden object")
def test_hidden_ground_keeps_its_instances(scene):
    shown, hidden = (stander(scatter(terrain(hide_viewport=flag, hide_render=flag), None)) for flag in (False, True))
    assert position(hidden)[2] == position(shown)[2] > 0.5
    assert_near(*rendered([1], shown, hidden)[1])


def test_a_vertex_group_leaves_instances_out(scene):
    ground = scatter(terrain(), None)
    ground.vertex_groups.new(name="Soil").add(range(4), 1, "REPLACE")
    assert_near(position(stander(ground, (3.9, 3.9, -1), vertex_group="Soil")), (3.9, 3.9, 0))


def test_past_the_limit_the_smallest_instances_are_left_out(scene, monkeypatch):
    monkeypatch.setattr(instances, "MOST_INSTANCED_TRIANGLES", 4 * 12)
    both = rocks(scene)
    cube("Pebble", 0.1, location=(20, 0, 3), collection=both)
    alone = stander(scatter(terrain(), rocks(scene)), (4.2, 4, 0.1))
    assert_near(position(stander(scatter(terrain(), both), (4.2, 4, 0.1))), position(alone))
    evaluated = bpy.data.objects["Ground.001"].evaluated_get(depsgraph := bpy.context.evaluated_depsgraph_get())
    assert [np.ptp(each.vertices) for each in instances.read_instances(evaluated, depsgraph)] == [1]
