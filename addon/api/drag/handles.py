"""Find what a drag moves in the place of a piece, a limb's member, or art."""

from typing import Any, NamedTuple

import bpy

from ...data.references import listed_points, references_of
from ...data.registry import entries
from ...data.stacks import TransformRef, find_stack, holders, is_newer, stacks_in
from ...engine.graph.relations import ancestors_of
from ...engine.helpers.members import chain_members
from ...engine.results.owner import inspect
from ...kinds.core.chain import ChainRider
from ...kinds.core.run import run_steps
from ...kinds.core.stored import Constraint
from ..limb.carried import bones_skinning
from .picking import Hit

_ART = {"MESH", "CURVE", "SURFACE", "FONT", "META", "GPENCIL", "GREASEPENCIL"}


class Handled(NamedTuple):
    """A constraint that has handles, or bends a chain."""

    owner: TransformRef
    name: str
    handles: list[TransformRef]  # From the base on.
    members: list[TransformRef]
    others: list[TransformRef]  # What else it reads, such as a pole.
    turns_with_handle: bool


class Handles:
    """The file's limbs, as they are now."""

    def __init__(self) -> None:
        self._by_part: dict[TransformRef, list[Handled]] = {}
        self._by_handle: dict[TransformRef, list[Handled]] = {}
        for holder in holders(bpy.data.objects):
            for owner, _, stack in () if is_newer(holder) else stacks_in(holder):
                for constraint in stack.constraints if owner.exists() else ():
                    if limb := _limb(owner, constraint):
                        for part in (owner, *limb.members):
                            self._by_part.setdefault(part, []).append(limb)
                        for handle in limb.handles:
                            self._by_handle.setdefault(handle, []).append(limb)

    def is_part(self, ref: TransformRef) -> bool:
        """Tell whether a frame is a limb's piece, member or handle."""
        return ref in self._by_part or ref in self._by_handle

    def limb_of(self, part: TransformRef, depsgraph: Any) -> Handled | None:
        """Return the limb that places a frame now."""
        return next((limb for limb in self._by_part.get(part, ()) if _acts(limb, depsgraph)), None)

    def beyond(self, point: TransformRef, depsgraph: Any) -> list[TransformRef]:
        """Return the other handles of the pieces that start at a point."""
        limbs = [limb for limb in self._by_handle.get(point, ()) if limb.handles[0] == point]
        return [each for limb in limbs if _acts(limb, depsgraph) for each in limb.handles[1:]]

    def carrier_of(self, ref: TransformRef, hit: Hit | None = None) -> TransformRef:
        """Return the bone, point or piece that carries mere art, at the place where it was hit; else the frame."""
        for each in (ref, *ancestors_of(ref)):
            if each.bone or self.is_part(each):
                return each
            stack = find_stack(each)
            if not is_art(each.object) or (stack and stack.constraints):
                break
            if hit and (bone := hit.layer_bone or (hit.skin_bone if hit.skin_bone in self._by_part else None)):
                return bone
            if len(bones := bones_skinning(each.object)) == 1:
                return bones[0]
        return ref


def is_art(candidate: Any) -> bool:
    return bool(candidate.type in _ART or (candidate.type == "EMPTY" and candidate.empty_display_type == "IMAGE"))


def _limb(owner: TransformRef, constraint: Constraint) -> Handled | None:
    if (entry := entries.get(constraint.kind)) is None:
        return None
    view = entry.view(constraint)
    names, members = entry.kind.drag_handles(view), chain_members(owner, constraint)
    if not (names or members):
        return None
    found = {each.name: each.ref for each in references_of(constraint) if each.name in entry.settings}
    found = {name: ref for name, ref in (found | listed_points(constraint)).items() if ref.exists()}
    handles = [found.pop(name) for name in names if name in found]
    turns_with_handle = "end_rotation" in entry.settings and view.end_rotation == "TARGET"
    others = [ref for ref in found.values() if ref not in members and not _rides(ref)]
    return Handled(owner, constraint.name, handles, members, others, turns_with_handle)


def _rides(ref: TransformRef) -> bool:
    """Tell whether a control swings with its limb by itself."""
    stacks = filter(None, map(find_stack, (ref, *ancestors_of(ref))))
    acting = [
        entries.get(each.kind) for stack in stacks for each in stack.constraints if each.enabled and each.influence
    ]
    return any(entry and isinstance(entry.kind, ChainRider) for entry in acting)


def _acts(limb: Handled, depsgraph: Any) -> bool:
    result = inspect(limb.owner, depsgraph)
    if result is None or limb.name not in result.names:
        return False
    steps = result.steps(dragging=True)
    run_steps(steps, result.pose(result.input))  # Only solving finds the faults.
    return steps[result.names.index(limb.name)].acts
