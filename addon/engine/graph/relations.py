"""What depends on what in Blender itself. Python cannot read the depsgraph's relations, so this derives them."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

import bpy
from bpy.types import Collection, NodeTree, Object

from ...data.animation import drivers_of, indexed_path
from ...data.stacks import TransformRef
from ..helpers.anchors import is_anchor
from .active_constraints import ActiveConstraints
from .vertices import GeometryOf, Value, Vertex

_BONE_PATH = re.compile(r'pose\.bones\["((?:[^"\\]|\\.)*)"\]\.?(.*)', re.DOTALL)
_EVALUATED_POSE = re.compile(r"(matrix(_world|_local|_channel)?|head|tail|center|vector|length|[xyz]_axis)\b")
_MOVES_OWNER = re.compile(r"(delta_)?(location|rotation|scale)|constraints\[")
_READ_GEOMETRY = {"SHRINKWRAP", "FOLLOW_PATH", "CLAMP_TO", "SPLINE_IK", "GEOMETRY_ATTRIBUTE"}
_CONSTRAINT_TARGETS = (
    ("target", "subtarget"),
    ("pole_target", "pole_subtarget"),
    ("space_object", "space_subtarget"),
    ("camera", ""),
    ("depth_object", ""),
)


class Relations:
    """Answers from original data, remembered for as long as one plan is being made."""

    def __init__(self, active: ActiveConstraints) -> None:
        self._active = active
        self._drivers = cache(_drivers_by_path)
        self._pose_drivers = cache(self._find_pose_drivers)
        self._chains = cache(find_chains)

    def sources(self, vertex: Vertex) -> list[Vertex]:
        """Return what Blender evaluates before this, Tether's own references left out."""
        if isinstance(vertex, TransformRef):
            return [*self._pose_sources(vertex), *self.channel_sources(vertex)]
        if isinstance(vertex, GeometryOf):
            return list(self._shape_sources(vertex.object))
        return [source for curve in self._drivers(vertex.holder).get(vertex.path, ()) for source in _read_by(curve)]

    def channel_sources(self, ref: TransformRef) -> list[Vertex]:
        """Return the driven values among a frame's channels and native constraints."""
        return self._pose_drivers(ref.object).get(ref.bone, [])

    def is_driven(self, holder: Any, path: str) -> bool:
        return path in self._drivers(holder)

    def ik_solvers(self, ref: TransformRef) -> list[tuple[str, str]]:
        """Return the bone and name of each IK or Spline IK constraint whose chain holds this frame."""
        return [(chain[0].name, name) for name, chain in self._chains_through(ref)]

    def _chains_through(self, ref: TransformRef) -> list[tuple[str, list[Any]]]:
        return self._chains(ref.object).get(ref.bone, []) if ref.bone else []

    def _pose_sources(self, ref: TransformRef) -> Iterator[Vertex]:
        if not ref.exists():
            return
        if parent := parent_of(ref):
            yield parent
            if not ref.bone and (ref.object.parent_type.startswith("VERTEX") or follows_path(ref.object)):
                yield GeometryOf(parent.object)
        chained = [bone for _, chain in self._chains_through(ref) for bone in chain]
        for owner in (ref.owner, *chained):
            for constraint in owner.constraints:
                sources = _constraint_sources(constraint, self._active)
                yield from (source for source in sources if source != ref)
        for bone in chained:
            yield from self.channel_sources(TransformRef(ref.object, bone.name))

    def _shape_sources(self, shaped: Any) -> Iterator[Vertex]:
        others = [source for modifier in shaped.modifiers for source in _modifier_sources(shaped, modifier)]
        if shaped.parent and shaped.parent_type in {"ARMATURE", "LATTICE"}:
            others += [*_whole(shaped.parent), *_skinning_bones(shaped, shaped.parent, use_envelopes=True)]
        if others:
            yield from (TransformRef(shaped), *others)
        yield from (Value(shaped, path) for path in self._drivers(shaped) if path.startswith("modifiers["))
        for holder in (shaped.data, getattr(shaped.data, "shape_keys", None)):
            yield from (Value(holder, path) for path in self._drivers(holder))

    def _find_pose_drivers(self, holder: Any) -> dict[str, list[Vertex]]:
        found: dict[str, list[Vertex]] = {}
        for path in self._drivers(holder):
            bone, rest = _split_bone(path)
            if _MOVES_OWNER.match(rest):
                found.setdefault(bone, []).append(Value(holder, path))
        return found


def parent_of(ref: TransformRef) -> TransformRef | None:
    """Return the frame that this one hangs from. A root bone hangs from its armature."""
    if ref.bone:
        parent = ref.owner.parent
        return TransformRef(ref.object, parent.name if parent else "")
    child = ref.object
    if not child.parent:
        return None
    bone = TransformRef.referred(child.parent, child.parent_bone if child.parent_type == "BONE" else "")
    return bone if bone.exists() else TransformRef(child.parent)


def ancestors_of(ref: TransformRef) -> Iterator[TransformRef]:
    """Yield the parent, then its parent, and so on."""
    while parent := parent_of(ref):
        yield (ref := parent)


def follows_path(child: Any) -> bool:
    return bool(child.parent.type == "CURVE" and child.parent.data.use_path)


def _split_bone(path: str) -> tuple[str, str]:
    found = _BONE_PATH.fullmatch(path)
    return (bpy.utils.unescape_identifier(found[1]), found[2]) if found else ("", path)


def _drivers_by_path(holder: Any) -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = {}
    for curve in drivers_of(holder):
        found.setdefault(indexed_path(holder, curve.data_path), []).append(curve)
    return found


def _read_by(curve: Any) -> Iterator[Vertex]:
    for variable in curve.driver.variables:
        for target in variable.targets:
            if not target.id:
                continue
            if variable.type == "SINGLE_PROP":
                yield from _property_sources(target.id, target.data_path)
            elif isinstance(target.id, Object):
                ref = TransformRef.referred(target.id, target.bone_target)
                if variable.type == "ROTATION_DIFF" or target.transform_space != "TRANSFORM_SPACE":
                    yield ref
                else:  # Raw channels, which no constraint touches.
                    stem = ref.owner.path_from_id() + "." if ref.bone and ref.exists() else ""
                    yield from (Value(target.id, stem + name) for name in ("location", "rotation_euler", "scale"))


def _property_sources(holder: Any, path: str) -> Iterator[Vertex]:
    bone, rest = _split_bone(path)
    if isinstance(holder, Object) and rest.startswith("dimensions"):
        yield from _whole(holder)
    elif isinstance(holder, Object) and _EVALUATED_POSE.match(rest):
        yield TransformRef(holder, bone)
    else:
        yield Value(holder, indexed_path(holder, re.sub(r"(\[\d+\]|\.[xyzw])$", "", path)))


def find_chains(armature: Any) -> dict[str, list[tuple[str, list[Any]]]]:
    """By bone: the name of each IK constraint that moves it, with its chain from the constraint's bone up."""
    chains: dict[str, list[tuple[str, list[Any]]]] = {}
    for tip in armature.pose.bones:
        for constraint in tip.constraints:
            if constraint.type in {"IK", "SPLINE_IK"}:
                moved = [tip, *tip.parent_recursive][0 if getattr(constraint, "use_tail", True) else 1 :]
                moved = moved[: constraint.chain_count or None]
                for bone in moved:
                    chains.setdefault(bone.name, []).append((constraint.name, [tip, *moved]))
    return chains


def _constraint_sources(constraint: Any, active: ActiveConstraints) -> Iterator[Vertex]:
    if is_anchor(getattr(constraint, "target", None)) or not active.holds(constraint):
        return
    listed = enumerate(getattr(constraint, "targets", ()))
    targets = [(each.target, each.subtarget) for index, each in listed if active.holds(constraint, index)]
    targets += [(getattr(constraint, name, None), getattr(constraint, bone, "")) for name, bone in _CONSTRAINT_TARGETS]
    for target, subtarget in targets:
        if target:
            ref = TransformRef.referred(target, subtarget)
            yield ref
            if ref.bone and ref.exists() and getattr(constraint, "use_bbone_shape", constraint.type == "ARMATURE"):
                yield from _bendy_handles(ref)
            if not ref.bone and (subtarget or constraint.type in _READ_GEOMETRY):
                yield GeometryOf(target)


def _bendy_handles(ref: TransformRef) -> Iterator[TransformRef]:
    if ref.owner.bone.bbone_segments > 1:
        bone = ref.owner.bone
        start, end = bone.bbone_custom_handle_start, bone.bbone_custom_handle_end
        ends = (
            [child for child in bone.children if child.use_connect] if bone.bbone_handle_type_end == "AUTO" else [end]
        )
        yield from (TransformRef(ref.object, handle.name) for handle in (start, *ends) if handle)


def _skinning_bones(skinned: Any, armature: Any, *, use_envelopes: bool) -> Iterator[TransformRef]:
    for bone in armature.data.bones if armature.type == "ARMATURE" else ():
        ref = TransformRef(armature, bone.name)
        if bone.use_deform and (use_envelopes or bone.name in skinned.vertex_groups) and ref.exists():
            yield ref
            yield from _bendy_handles(ref)


def _modifier_sources(shaped: Any, modifier: Any) -> Iterator[Vertex]:
    if modifier.type == "ARMATURE":
        if modifier.object:
            yield TransformRef(modifier.object)
            yield from _skinning_bones(shaped, modifier.object, use_envelopes=modifier.use_bone_envelopes)
        return
    used = list(_pointers(modifier))
    bones = [getattr(modifier, name, "") for name in ("subtarget", "bone_from", "bone_to", "texture_coords_bone")]
    trees = set()
    while used:
        each = used.pop()
        if isinstance(each, Object) and each != shaped:
            yield from (TransformRef.referred(each, bone) for bone in bones)
            if modifier.type != "HOOK":
                yield GeometryOf(each)
        elif isinstance(each, Collection):
            used += each.all_objects
        elif isinstance(each, NodeTree) and each not in trees:
            trees.add(each)
            yield from (Value(each, curve.data_path) for curve in drivers_of(each))
            for node in each.nodes:
                used += [
                    getattr(node, "node_tree", None),
                    *(getattr(put, "default_value", None) for put in node.inputs),
                ]
                if node.bl_idname == "GeometryNodeSelfObject":
                    yield TransformRef(shaped)


def _pointers(struct: Any) -> Iterator[Any]:
    """Yield the IDs that a modifier points to, among them the inputs of a node tree."""
    with_inputs = getattr(struct, "type", "") == "NODES" and not hasattr(struct, "properties")
    yield from struct.values() if with_inputs else ()
    for description in struct.bl_rna.properties:
        if description.type == "POINTER" and description.identifier != "rna_type":
            value = getattr(struct, description.identifier)
            if isinstance(value, bpy.types.ID):
                yield value
            elif value and (description.identifier == "properties" or not isinstance(struct, bpy.types.Modifier)):
                yield from _pointers(value)


def _whole(other: Any) -> tuple[TransformRef, GeometryOf]:
    return TransformRef(other), GeometryOf(other)
