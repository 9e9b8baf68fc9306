"""What a modifier reads."""

from collections.abc import Iterator
from typing import Any

from bpy.types import ID, Collection, Modifier, NodeTree, Object

from ...data.animation import drivers_of
from ...data.stacks import TransformRef
from ..model.vertices import GeometryOf, Value, Vertex

# The settings whose object is read for its place alone. Any other is read for its geometry too.
_PLACES = {"mirror_object", "offset_object", "origin", "object_from", "object_to", "texture_coords_object"}
_PLACES |= {"mask_tex_map_object", "start_position_object", "texture_map_object"}
_READ_PLACES = {"HOOK", "CAST", "SCREW", "NORMAL_EDIT", "UV_PROJECT", "GREASE_PENCIL_HOOK", "GREASE_PENCIL_MIRROR"}
_BONES = ("subtarget", "bone_from", "bone_to", "texture_coords_bone", "mask_tex_map_bone")


def modifier_sources(shaped: Any, modifier: Any) -> Iterator[Vertex]:
    """Yield what any modifier but an Armature reads."""
    if modifier.type == "NODES":
        yield from _node_sources(shaped, [used for _, used in _pointers(modifier)])
        return
    bones = {getattr(modifier, name, "") for name in _BONES}
    reads_geometry = modifier.type not in _READ_PLACES and getattr(modifier, "proximity_mode", "") != "OBJECT"
    for name, used in _pointers(modifier):
        for other in _objects_in(used) - {shaped}:
            yield from (TransformRef.referred(other, bone) for bone in sorted(bones))
            if reads_geometry and name not in _PLACES:
                yield GeometryOf(other)


def _node_sources(shaped: Any, used: list[Any]) -> Iterator[Vertex]:
    """Which object reaches which node is not traced: what any node reads, it is taken to read of them all."""
    nodes: list[Any] = []
    trees, objects = set(), set()
    while used:
        objects |= _objects_in(each := used.pop())
        if isinstance(each, NodeTree) and each not in trees:
            trees.add(each)
            yield from (Value(each, curve.data_path) for curve in drivers_of(each))
            for node in (node for node in each.nodes if not node.mute):
                nodes.append(node)
                used += [getattr(node, name, None) for name in ("node_tree", "object", "collection")]
                used += [getattr(socket, "default_value", None) for socket in node.inputs]
    if any(node.bl_idname == "GeometryNodeSelfObject" for node in nodes):
        yield TransformRef(shaped)
    reads_geometry = any(map(_reads_geometry, nodes))
    bones = {node.inputs["Bone Name"].default_value for node in nodes if node.bl_idname == "GeometryNodeBoneInfo"}
    for other in sorted(objects - {shaped}, key=lambda each: each.name_full):
        yield from (TransformRef.referred(other, bone) for bone in sorted({"", *bones}))
        if reads_geometry:
            yield GeometryOf(other)


def _reads_geometry(node: Any) -> bool:
    if node.bl_idname == "GeometryNodeObjectInfo":
        return bool(node.outputs["Geometry"].is_linked)
    return bool(node.bl_idname == "GeometryNodeCollectionInfo")


def _objects_in(used: Any) -> set[Any]:
    return {used} if isinstance(used, Object) else set(used.all_objects) if isinstance(used, Collection) else set()


def _pointers(struct: Any) -> Iterator[tuple[str, Any]]:
    """Yield the IDs that a modifier points to, by name. Among them are the inputs of a node tree."""
    with_inputs = getattr(struct, "type", "") == "NODES" and not hasattr(struct, "properties")
    yield from struct.items() if with_inputs else ()
    yield from (("object", projector.object) for projector in getattr(struct, "projectors", ()))
    for description in struct.bl_rna.properties:
        if description.type == "POINTER" and (name := description.identifier) != "rna_type":
            value = getattr(struct, name)
            if isinstance(value, ID):
                yield name, value
            elif value and (name == "properties" or not isinstance(struct, Modifier)):
                yield from _pointers(value)
