"""Find a limb from any of its parts: a goal, a pole, a point, a piece, or art that hangs from one."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any
from weakref import WeakKeyDictionary

import bpy

from ..data import edits
from ..data.references import references_of
from ..data.registry import entries
from ..data.stacks import TransformRef, find_stack, holders, is_newer, stacks_in
from ..engine.graph.relations import ancestors_of
from ..engine.helpers.members import chain_members
from ..engine.plan.plan import Plan
from ..engine.results.owner import plan_of
from ..kinds.core.chain import ChainConstraint
from ..kinds.core.stored import Constraint
from .limb.carried import bones_carrying

Index = dict[TransformRef, list[tuple[TransformRef, str]]]  # By part: the owners and names of its limbs' constraints.

# With the count of edits at which each was made. A plan ends when an owner gets another parent.
_indices: WeakKeyDictionary[Plan, tuple[int, Index]] = WeakKeyDictionary()


def is_limb(constraint: Constraint) -> bool:
    """Tell whether a constraint bends a chain to a goal, or follows points that it is bound to."""
    entry = entries.get(constraint.kind)
    kind = entry.kind if entry else None
    return bool(kind and (kind.bind_points or isinstance(kind, ChainConstraint)) and not kind.reads_time)


def parts_used_by(limb: Constraint) -> list[TransformRef]:
    """Return a limb's goal, pole or points. Many limbs may share a switch or a camera, which are no part of any."""
    return [
        each.ref for each in references_of(limb) if each.bone_setting and each.name not in ("switch", "last_member")
    ]


def limbs_of(part: TransformRef, depsgraph: Any) -> list[Constraint]:
    """Return the constraints of the limbs that an object or bone is a part of. Drawing may call this."""
    index = _index(plan_of(depsgraph) if depsgraph else None)
    for refs in _carriers(part):
        if found := dict.fromkeys(limb for ref in refs for limb in index.get(ref, ())):
            stacks = [(find_stack(owner), name) for owner, name in found if owner.exists()]
            return [limb for stack, name in stacks if stack and (limb := stack.constraints.get(name))]
    return []


def _carriers(part: TransformRef) -> Iterator[list[TransformRef]]:
    """Yield a frame itself, and then, for an object, the bones that carry it and the objects that it hangs from."""
    yield [part]
    if not part.bone:
        yield bones_carrying(part.object)
        yield from ([parent] for parent in takewhile(lambda ref: not ref.bone, ancestors_of(part)))


def _index(plan: Plan | None) -> Index:
    if plan is None:
        return _read_index()
    if plan not in _indices or _indices[plan][0] != edits.log.last_structure_edit:
        _indices[plan] = edits.log.last_structure_edit, _read_index()
    return _indices[plan][1]


def _read_index() -> Index:
    index: Index = {}
    for holder in holders(bpy.data.objects):
        for owner, _, stack in () if is_newer(holder) else stacks_in(holder):
            for limb in filter(is_limb, stack.constraints if owner.exists() else ()):
                for part in dict.fromkeys([owner, *parts_used_by(limb), *chain_members(owner, limb)]):
                    index.setdefault(part, []).append((owner, limb.name))
    return index
