"""What depends on what in Blender itself. Python cannot read the depsgraph's relations, so this derives them.

A dependency that is missing here costs time, since the check after a solve has to find it. One too many may refuse
a constraint as a loop. So where there is doubt, it is left out.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from ...data.stacks import TransformRef
from ..helpers.anchors import is_anchor
from ..model.vertices import GeometryOf, Value, Vertex
from .active_constraints import ActiveConstraints
from .drivers import drivers_by_path, read_by, split_bone
from .modifiers import modifier_sources

_MOVES_OWNER = re.compile(r"(delta_)?(location|rotation|scale)|constraints\[")
_SHAPES_BONE = re.compile("bbone_")
_READ_GEOMETRY = {"SHRINKWRAP", "FOLLOW_PATH", "CLAMP_TO", "SPLINE_IK", "GEOMETRY_ATTRIBUTE"}
_TARGETS = (("target", "subtarget"), ("pole_target", "pole_subtarget"), ("camera", ""), ("depth_object", ""))


class Relations:
    """Answers from original data, remembered for as long as one plan is being made."""

    def __init__(self, active: ActiveConstraints) -> None:
        self._active = active
        self._drivers = cache(drivers_by_path)
        self._bone_drivers = cache(self._find_bone_drivers)
        self._chains = cache(find_chains)

    def sources(self, vertex: TransformRef | GeometryOf | Value) -> list[Vertex]:
        """Return what Blender evaluates before this, Tether's own references left out."""
        if isinstance(vertex, TransformRef):
            return [*self._pose_sources(vertex), *self.channel_sources(vertex)]
        if isinstance(vertex, GeometryOf):
            return list(self._shape_sources(vertex.object))
        curves = filter(self._active.drives, self._drivers(vertex.holder).get(vertex.path, ()))
        return [source for curve in curves for source in read_by(curve, self._active.scene)]

    def channel_sources(self, ref: TransformRef) -> list[Vertex]:
        """Return the driven values among a frame's channels and native constraints."""
        return self._bone_drivers(ref.object, _MOVES_OWNER).get(ref.bone, [])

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
                sources = self._constraint_sources(constraint)
                yield from (source for source in sources if source != ref)
        for bone in chained:
            yield from self.channel_sources(TransformRef(ref.object, bone.name))

    def _shape_sources(self, shaped: Any) -> Iterator[Vertex]:
        others: list[Vertex] = []
        for modifier in filter(self._active.modifies, shaped.modifiers):
            if modifier.type != "ARMATURE":
                others += modifier_sources(shaped, modifier)
            elif modifier.object:
                others += self._skin_sources(shaped, modifier.object, use_envelopes=modifier.use_bone_envelopes)
        if shaped.parent and shaped.parent_type in {"ARMATURE", "LATTICE"}:
            others += [GeometryOf(shaped.parent), *self._skin_sources(shaped, shaped.parent, use_envelopes=True)]
        if others:
            yield from (TransformRef(shaped), *others)
        yield from (Value(shaped, path) for path in self._drivers(shaped) if path.startswith("modifiers["))
        for holder in (shaped.data, getattr(shaped.data, "shape_keys", None)):
            yield from (Value(holder, path) for path in self._drivers(holder))

    def _constraint_sources(self, constraint: Any) -> Iterator[Vertex]:
        if is_anchor(getattr(constraint, "target", None)) or not self._active.holds(constraint):
            return
        listed = enumerate(getattr(constraint, "targets", ()))
        targets = [(each.target, each.subtarget) for index, each in listed if self._active.holds(constraint, index)]
        targets += [(getattr(constraint, name, None), getattr(constraint, bone, "")) for name, bone in _TARGETS]
        if "CUSTOM" in (constraint.owner_space, constraint.target_space):
            targets.append((constraint.space_object, constraint.space_subtarget))
        for target, subtarget in targets:
            if target:
                yield (ref := TransformRef.referred(target, subtarget))
                if ref.bone and ref.exists() and getattr(constraint, "use_bbone_shape", constraint.type == "ARMATURE"):
                    yield from self._bendy_sources(ref)
                if not ref.bone and (subtarget in target.vertex_groups or constraint.type in _READ_GEOMETRY):
                    yield GeometryOf(target)

    def _skin_sources(self, skinned: Any, armature: Any, *, use_envelopes: bool) -> Iterator[Vertex]:
        yield TransformRef(armature)
        for bone in armature.data.bones if armature.type == "ARMATURE" else ():
            ref = TransformRef(armature, bone.name)
            if bone.use_deform and (use_envelopes or bone.name in skinned.vertex_groups) and ref.exists():
                yield ref
                yield from self._bendy_sources(ref)

    def _bendy_sources(self, ref: TransformRef) -> Iterator[Vertex]:
        """Yield the handles and driven settings that shape a B-Bone."""
        if (bone := ref.owner.bone).bbone_segments > 1:
            is_automatic = bone.bbone_handle_type_end == "AUTO"
            ends = (
                [child for child in bone.children if child.use_connect]
                if is_automatic
                else [bone.bbone_custom_handle_end]
            )
            handles = filter(None, (bone.bbone_custom_handle_start, *ends))
            yield from (TransformRef(ref.object, handle.name) for handle in handles)
            yield from self._bone_drivers(ref.object, _SHAPES_BONE).get(ref.bone, ())

    def _find_bone_drivers(self, holder: Any, pattern: re.Pattern[str]) -> dict[str, list[Vertex]]:
        found: dict[str, list[Vertex]] = {}
        for path in self._drivers(holder):
            bone, rest = split_bone(path)
            if pattern.match(rest):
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


def find_chains(armature: Any) -> dict[str, list[tuple[str, list[Any]]]]:
    """By bone: the name of each IK constraint that moves it, with its chain from the constraint's bone up."""
    chains: dict[str, list[tuple[str, list[Any]]]] = {}
    for tip in armature.pose.bones:
        for constraint in tip.constraints:
            if constraint.type in {"IK", "SPLINE_IK"} and _has_goal(constraint):
                moved = [tip, *tip.parent_recursive][0 if getattr(constraint, "use_tail", True) else 1 :]
                moved = moved[: constraint.chain_count or None]
                for bone in moved:
                    chains.setdefault(bone.name, []).append((constraint.name, [tip, *moved]))
    return chains


def _has_goal(solver: Any) -> bool:
    """Without one, IK acts only while the user drags the bone."""
    return bool(solver.target and solver.is_valid and (solver.target.type != "ARMATURE" or solver.subtarget))
