"""Ways in which Blender carries one object's pose to another. Each takes the source, and returns what it moves."""

import bpy
from scenes import armature, drive, empty, link, mesh, skin, upright

MECHANISMS = {}
PATCH = [(-3, -3, 0), (3, -3, 0), (3, 3, 0), (-3, 3, 0)], [(0, 1, 2, 3)]


def mechanism(function):
    MECHANISMS[function.__name__] = function
    return function


def child_of(parent, location=(0, 0, 0), **attributes):
    child = empty("Child", location, parent=parent)
    for name, value in attributes.items():
        setattr(child, name, value)
    return child


def driven_by(kind, *objects, struct=None, name="location", index=2, **settings):
    moved = struct or empty("Driven")
    variable = moved.driver_add(name, index).driver.variables.new()
    moved.id_data.animation_data.drivers[-1].driver.type, variable.type = "SUM", kind
    for target, each in zip(variable.targets, objects or [None], strict=False):
        for setting, value in ({"id": each} if each else {}).items() | settings.items():
            setattr(target, setting, value)
    return moved


def height_into(struct, name, source, index=-1):
    drive(struct, name, source, "matrix_world[3][2]", index)


def on_vertices(shaped):
    """What moves with a mesh. The last mechanism of a link may offer the mesh itself instead."""
    child = child_of(shaped, parent_type="VERTEX_3", parent_vertices=(0, 1, 2))
    child["surface"] = shaped.name
    return child


def modified(kind, **settings):
    shaped = mesh("Patch", *PATCH)
    modifier = shaped.modifiers.new(kind, kind)
    for name, value in settings.items():
        setattr(modifier, name, value)
    return shaped, modifier


def constrained(kind, location=(0.5, 0, 0), **settings):
    moved = empty(kind, location)
    constraint = moved.constraints.new(kind)
    for name, value in settings.items():
        setattr(constraint, name, value)
    return moved


def hooked(source):
    shaped, hook = modified("HOOK", object=source)
    hook.vertex_indices_set(range(4))
    hook.matrix_inverse.identity()
    return shaped


def posed_rig(source):
    rig = armature({"Bone": upright(0, 0, 0)})
    rig.pose.bones["Bone"].constraints.new("COPY_TRANSFORMS").target = source
    return rig


def with_nodes(info_kind, output, **inputs):
    """A patch that is lifted by what an info node gives."""
    tree = bpy.data.node_groups.new("Lift", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    kinds = "NodeGroupInput", info_kind, "GeometryNodeSetPosition", "NodeGroupOutput"
    start, info, lift, end = map(tree.nodes.new, kinds)
    for name, value in inputs.items():
        info.inputs[name].default_value = value
    offset = info.outputs[output]
    if offset.type == "GEOMETRY":
        realize, box = tree.nodes.new("GeometryNodeRealizeInstances"), tree.nodes.new("GeometryNodeBoundBox")
        tree.links.new(offset, realize.inputs[0])
        tree.links.new(realize.outputs[0], box.inputs[0])
        offset = box.outputs["Max"]
    for source, sink in (
        (start.outputs[0], lift.inputs[0]),
        (offset, lift.inputs["Offset"]),
        (lift.outputs[0], end.inputs[0]),
    ):
        tree.links.new(source, sink)
    return on_vertices(modified("NODES", node_group=tree)[0])


def collection_with(source):
    collection = bpy.data.collections.new("Things")
    mesh("Thing", *PATCH, parent=source, collection=collection)
    return collection


def path_under(source):
    curve = bpy.data.curves.new("Path", "CURVE")
    curve.dimensions, curve.use_path, curve.eval_time = "3D", True, 40
    points = curve.splines.new("POLY").points
    points.add(1)
    points[1].co = (2, 1, 0, 1)
    return link("Path", curve, parent=source)


@mechanism
def single_property(source):
    return driven_by("SINGLE_PROP", source, data_path="matrix_world[3][2]")


@mechanism
def world_transform(source):
    return driven_by("TRANSFORMS", source, transform_type="LOC_Z")


@mechanism
def local_transform(source):
    return driven_by("TRANSFORMS", source, transform_type="LOC_Z", transform_space="LOCAL_SPACE")


@mechanism
def distance(source):
    return driven_by("LOC_DIFF", source, empty("Mark", (1, 1, 1)))


@mechanism
def rotational_difference(source):
    return driven_by("ROTATION_DIFF", constrained("DAMPED_TRACK", target=source), empty("Mark"))


@mechanism
def context_property(source):
    name = f"source {len(bpy.data.objects)}"
    bpy.context.scene[name] = source
    return driven_by("CONTEXT_PROP", data_path=f'["{name}"].matrix_world[3][2]')


@mechanism
def property_of_data(source):
    camera = link("Lens", bpy.data.cameras.new("Lens"))
    camera.data["p"] = 0.0
    height_into(camera.data, '["p"]', source)
    return driven_by("SINGLE_PROP", camera, data_path='data["p"]')


@mechanism
def driven_quaternion(source):
    turned = empty("Turned", rotation_mode="QUATERNION")
    height_into(turned, "rotation_quaternion", source, 1)
    return driven_by("TRANSFORMS", turned, transform_type="ROT_X", transform_space="TRANSFORM_SPACE")


@mechanism
def bendy_bone(source):
    rig = armature({"Bone": upright(0, 0, 0)})
    rig.data.bones["Bone"].bbone_segments = 4
    height_into(rig.pose.bones["Bone"], "bbone_curveinx", source)
    return constrained("COPY_LOCATION", target=rig, subtarget="Bone", head_tail=0.5, use_bbone_shape=True)


@mechanism
def driven_influence(source):
    moved = constrained("COPY_LOCATION", target=empty("Mark", (0, 0, 3)))
    height_into(moved.constraints[0], "influence", source)
    return moved


@mechanism
def shape_key(source):
    shaped = mesh("Patch", *PATCH)
    shaped.shape_key_add()
    raised = shaped.shape_key_add()
    raised.slider_min, raised.slider_max = -10, 10
    for point in raised.data:
        point.co.z += 1
    height_into(raised, "value", source)
    return on_vertices(shaped)


@mechanism
def hook(source):
    return on_vertices(hooked(source))


@mechanism
def skinning(source):
    skin(shaped := mesh("Patch", *PATCH), posed_rig(source), {"Bone": range(4)})
    return on_vertices(shaped)


@mechanism
def warp(source):
    return on_vertices(modified("WARP", object_from=empty("From"), object_to=source, falloff_type="NONE")[0])


@mechanism
def cast(source):
    return on_vertices(modified("CAST", object=source)[0])


@mechanism
def driven_modifier(source):
    shaped, lift = modified("DISPLACE", mid_level=0)
    height_into(lift, "strength", source)
    return on_vertices(shaped)


@mechanism
def shrinkwrap_modifier(source):
    return on_vertices(modified("SHRINKWRAP", target=hooked(source))[0])


@mechanism
def object_info(source):
    return with_nodes("GeometryNodeObjectInfo", "Location", Object=source)


@mechanism
def collection_info(source):
    return with_nodes("GeometryNodeCollectionInfo", "Instances", Collection=collection_with(source))


@mechanism
def instancer(source):
    instance = empty("Instancer", instance_type="COLLECTION", instance_collection=collection_with(source))
    return with_nodes("GeometryNodeObjectInfo", "Geometry", Object=instance)


if hasattr(bpy.types, "GeometryNodeBoneInfo"):

    @mechanism
    def bone_info(source):
        moved = with_nodes("GeometryNodeBoneInfo", "Pose", Armature=posed_rig(source), **{"Bone Name": "Bone"})
        tree = moved.parent.modifiers[0].node_group
        pose = next(each for each in tree.links if each.to_socket.name == "Offset")
        parts, offset = tree.nodes.new("FunctionNodeSeparateTransform"), pose.to_socket
        tree.links.new(pose.from_socket, parts.inputs[0])
        tree.links.new(parts.outputs["Translation"], offset)
        return moved


@mechanism
def copy_location(source):
    return constrained("COPY_LOCATION", target=source, use_offset=True)


@mechanism
def limit_distance(source):
    return constrained("LIMIT_DISTANCE", (9, 0, 0), target=source, distance=1)


@mechanism
def custom_space(source):
    return constrained("LIMIT_LOCATION", (9, 0, 0), owner_space="CUSTOM", space_object=source, use_max_x=True)


@mechanism
def follow_path(source):
    return constrained("FOLLOW_PATH", target=path_under(source))


@mechanism
def shrinkwrap(source):
    return constrained("SHRINKWRAP", (0.5, 0, 9), target=hooked(source))


@mechanism
def inverse_kinematics(source):
    rig = armature({"Upper": ((0, 0, 0), (0.2, 0, 2)), "Lower": ((0.2, 0, 2), (0, 0, 4), "Upper", True)})
    rig.pose.bones["Lower"].constraints.new("IK").target = source
    return child_of(rig, parent_type="BONE", parent_bone="Lower")


@mechanism
def object_parent(source):
    return child_of(source, (0.5, 0, 0))


@mechanism
def bone_parent(source):
    return child_of(posed_rig(source), parent_type="BONE", parent_bone="Bone")


@mechanism
def vertex_parent(source):
    return child_of(hooked(source), parent_type="VERTEX")


@mechanism
def path_parent(source):
    return child_of(path_under(source))
