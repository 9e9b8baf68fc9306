"""The common routes from one owner to another are derived, and nothing that Blender can do is refused."""

import bpy
import pytest
import tether
from scenes import armature, assert_near, at_frame, codes, cube, drive, empty, key, leash, link, mesh, position, upright
from tether.addon.engine.read.cameras import scene_camera
from tether.addon.engine.results.owner import solver_of

needs_5_2 = pytest.mark.skipif(bpy.app.version < (5, 2), reason="Older Blenders lack it")


def held_back(owner):
    """It is keyed 5 high, then 5 low, and shows at 1, then -1."""
    key(owner, "location", {1: (0, 0, 5), 2: (0, 0, -5)})
    leash(owner)
    return owner


def drive_by_height(struct, name, source, index=-1):
    driver = struct.driver_add(name, index).driver
    driver.type = "SUM"
    variable = driver.variables.new()
    variable.type, variable.targets[0].id, variable.targets[0].transform_type = "TRANSFORMS", source, "LOC_Z"
    return variable


def nodes_on(shaped, reader_type, output):
    """Give an object nodes that shift it by an output of a node, and return that node."""
    tree = bpy.data.node_groups.new("Shift", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    kinds = "NodeGroupInput", reader_type, "GeometryNodeTransform", "NodeGroupOutput"
    start, reader, shift, end = map(tree.nodes.new, kinds)
    tree.links.new(start.outputs[0], shift.inputs["Geometry"])
    tree.links.new(shift.outputs[0], end.inputs[0])
    moved = reader.outputs[output]
    if moved.type == "MATRIX":
        tree.links.new(moved, (parts := tree.nodes.new("FunctionNodeSeparateTransform")).inputs[0])
        moved = parts.outputs["Translation"]
    tree.links.new(moved, shift.inputs["Translation"])
    shaped.modifiers.new("Shift", "NODES").node_group = tree
    return reader


def sheet():
    return mesh("Sheet", [(-9, -9, 0), (9, -9, 0), (9, 9, 0), (-9, 9, 0)], [(0, 1, 2, 3)])


def on_surface(surface):
    tether.add(follower := empty("Follower"), "KEEP_ON_SHAPE", geometry={"type": "MESH", "object": surface})
    return follower


def following(target):
    leash(follower := empty("Follower"), target, 0)
    return follower


def by_object_node():
    reader = nodes_on(surface := sheet(), "GeometryNodeObjectInfo", "Location")
    pick = reader.id_data.nodes.new("GeometryNodeInputObject")
    pick.object = held_back(empty("Held"))
    reader.id_data.links.new(pick.outputs[0], reader.inputs["Object"])
    return on_surface(surface)


def by_bone_info_node():
    held_back((rig := armature({"Held": upright(0, 0, 0)})).pose.bones[0])
    reader = nodes_on(surface := sheet(), "GeometryNodeBoneInfo", "Pose")
    reader.inputs["Armature"].default_value, reader.inputs["Bone Name"].default_value = rig, "Held"
    return on_surface(surface)


def by_context_property():
    bpy.context.scene["height"] = 0.0
    drive_by_height(bpy.context.scene, '["height"]', held_back(empty("Held")))
    variable = drive_by_height(target := empty("Target"), "location", None, 2)
    variable.type = "CONTEXT_PROP"
    variable.targets[0].data_path = '["height"]'
    return following(target)


def by_a_path_into_other_data():
    (between := link("Between", bpy.data.cameras.new("Between"))).data["height"] = 0.0
    drive_by_height(between.data, '["height"]', held_back(empty("Held")))
    drive(target := empty("Target"), "location", between, 'data["height"]', 2)
    return following(target)


def by_a_quaternion():
    drive_by_height(
        between := empty("Between", rotation_mode="QUATERNION"), "rotation_quaternion", held_back(empty()), 1
    )
    variable = drive_by_height(target := empty("Target"), "location", between, 2)
    variable.targets[0].transform_type, variable.targets[0].transform_space = "ROT_X", "TRANSFORM_SPACE"
    return following(target)


def by_a_bendy_bone():
    bone = (rig := armature({"Bendy": upright(0, 0, 0)})).pose.bones[0]
    bone.bone.bbone_segments = 8
    drive_by_height(bone, "bbone_curveinz", held_back(empty("Held")))
    native = (target := empty("Target")).constraints.new("COPY_LOCATION")
    native.target, native.subtarget, native.head_tail, native.use_bbone_shape = rig, "Bendy", 0.3, True
    return following(target)


@pytest.mark.parametrize(
    "build",
    [
        pytest.param(by_object_node, marks=needs_5_2),
        pytest.param(by_bone_info_node, marks=needs_5_2),
        by_context_property,
        by_a_path_into_other_data,
        by_a_quaternion,
        by_a_bendy_bone,
    ],
)
def test_a_common_route_is_derived_and_need_not_be_learned(scene, build):
    follower = build()
    up, down, up_again = (at_frame(frame, follower)[0, 2, 3] for frame in (1, 2, 1))
    assert up > 0.2
    assert_near((down, up_again), (-up, up), 1e-4)
    assert not solver_of(bpy.context.view_layer.depsgraph)._learned.sources


def hooked_to(owner):
    (hooked := cube("Hooked")).modifiers.new("Hook", "HOOK").object = owner
    return hooked


@pytest.mark.parametrize(
    ("kind", "name"), [("MIRROR", "mirror_object"), ("ARRAY", "offset_object"), ("CAST", "object"), ("NODES", "")]
)
def test_a_modifier_that_reads_only_a_place_closes_no_loop(scene, kind, name):
    owner = on_surface(surface := sheet())
    owner.location.z = 3
    if kind == "NODES":
        nodes_on(surface, "GeometryNodeObjectInfo", "Location").inputs["Object"].default_value = hooked_to(owner)
    else:
        setattr(modifier := surface.modifiers.new("Modifier", kind), name, hooked_to(owner))
        if kind == "CAST":
            modifier.factor = 0
    assert codes(owner) == []
    assert_near(position(owner), (0, 0, 0))


def test_a_modifier_or_driver_closes_a_loop_only_while_it_is_on(scene):
    owner = on_surface(surface := sheet())
    (hook := surface.modifiers.new("Hook", "HOOK")).object = owner
    assert codes(owner) == ["DEPENDENCY_LOOP"]
    hook.show_viewport = False
    assert codes(owner) == []
    drive_by_height(surface, "location", owner, 2)
    assert codes(owner) == ["DEPENDENCY_LOOP"]
    surface.animation_data.drivers[0].mute = True
    assert codes(owner) == []


def test_a_space_object_counts_only_in_custom_space(scene):
    owner = following(target := empty("Target", (0, 0, 2)))
    native = target.constraints.new("LIMIT_LOCATION")
    native.space_object = owner
    assert codes(owner) == []
    assert_near(position(owner), (0, 0, 2))
    native.owner_space, native.space_object = "CUSTOM", owner
    assert codes(owner) == ["DEPENDENCY_LOOP"]


@pytest.mark.parametrize("kind", ["IK", "SPLINE_IK"])
def test_ik_with_no_target_overrides_nothing(scene, kind):
    bones = armature({"Upper": upright(0, 0, 0), "Lower": (*upright(0, 1, 0), "Upper")}).pose.bones
    bones["Upper"].location.x = 3
    solver = bones["Lower"].constraints.new(kind)
    solver.chain_count = 2
    leash(bones["Upper"])
    assert codes(bones["Upper"]) == []
    assert_near(position(bones["Lower"]), (1, 1, 0))
    curve = bpy.data.curves.new("Curve", "CURVE")
    curve.splines.new("POLY").points.add(1)
    curve.splines[0].points[1].co = (0, 2, 0, 1)
    solver.target = link("Goal", curve, (0, 1, 1))
    assert codes(bones["Upper"]) == ["IK_OVERRIDE"]


def test_a_rigid_body_is_refused_only_while_its_world_is_on(scene):
    bpy.context.view_layer.objects.active = body = cube(location=(3, 0, 0))
    bpy.ops.rigidbody.object_add()
    leash(body)
    assert codes(body) == ["RIGID_BODY"]
    scene.rigidbody_world.enabled = False
    assert_near(at_frame(5, body)[0, :3, 3], (1, 0, 0))
    assert codes(body) == []


def hung_twins():
    rig = armature({"Arm": ((0, 0, 0), (0, 2, 0))})
    return [
        empty(name, (x, 0, 0), parent=rig, parent_type="BONE", parent_bone="Arm") for name, x in [("A", 3), ("B", 1)]
    ]


@needs_5_2
@pytest.mark.parametrize("is_keyed", [False, True])
def test_an_object_hangs_anywhere_along_its_parent_bone(scene, is_keyed):
    owner, twin = twins = hung_twins()
    leash(owner)
    for each in twins if is_keyed else ():
        key(each, "scale", {1: (1, 1, 1)})  # Blender does not move an object for this setting's keys alone.
        key(each, "parent_bone_head_tail_factor", {1: 0, 2: 0.5, 3: 1})
    for frame, factor in ((1, 0), (2, 0.5), (3, 1), (1, 0)):
        for each in () if is_keyed else twins:
            each.parent_bone_head_tail_factor = factor
        assert_near(at_frame(frame, owner, twin)[:, :3, 3], [(1, 2 * factor, 0)] * 2)
    tether.bake([owner], 1, 3)
    assert_near(*at_frame(2, owner, twin))


@pytest.mark.parametrize(("old", "new"), [(100, 200), (200, 100)])
def test_marker_cameras_are_blenders_under_time_stretching(scene, old, new):
    for frame in (1, 10):
        scene.timeline_markers.new("Cut", frame=frame).camera = link("Camera", bpy.data.cameras.new("Camera"))
    scene.render.frame_map_old, scene.render.frame_map_new = old, new
    for frame in (4, 5, 9, 12, 19, 20):
        scene.frame_set(frame)
        assert scene_camera(scene) == scene.camera


@pytest.mark.parametrize("name", ["to_space", "above", "frames", "influence", "name", "keys", "_own", "two words"])
def test_a_setting_whose_name_is_taken_is_refused(scene, name):
    class Clashing(tether.PositionConstraint):
        kind, label = "CLASHING", "Clashing"
        settings = {name: tether.Number("Number", "", 2.0)}

    with pytest.raises(ValueError, match=f"Setting '{name}' of CLASHING"):
        tether.register_kind(Clashing)
