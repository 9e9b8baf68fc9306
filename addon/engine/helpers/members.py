"""Members: the parents that a chain constraint moves along with its owner, the end.

A member needs a carrier though it may have no constraint. A bone gets an empty stack, which gives its carrier a key.
"""

from ...data.registry import entries
from ...data.stacks import TransformRef, find_stack
from ...kinds.core.chain import ChainConstraint
from ...kinds.core.stored import Constraint, Stack
from ..state import state

SHEAR_HELPER = "tether_shear_helper"  # Marks a parent that a bake has put in. It is no joint of a chain.
_WHOLE_OBJECT = {"OBJECT", "ARMATURE", "LATTICE"}  # The parent types that hang a child from the object itself.


def chain_members(ref: TransformRef, constraint: Constraint) -> list[TransformRef]:
    """Return the parents that an owner's constraint moves, base first. There may be fewer than it asks for."""
    entry = entries.get(constraint.kind)
    if entry is None or not isinstance(entry.kind, ChainConstraint) or not ref.exists():
        return []
    members: list[TransformRef] = []
    member = ref.owner
    if constraint.last_member:
        last = TransformRef.referred(constraint.last_member.original, constraint.last_subtarget)
        if not last.exists() or (last.bone and last.object) != (ref.bone and ref.object):
            return []
        members, member = [last], last.owner
    for _ in range(len(members), entry.kind.moved_parents(entry.view(constraint))):
        if member.parent and SHEAR_HELPER in (member.parent.bone if ref.bone else member.parent):
            member = member.parent
        if not member.parent or not (ref.bone or member.parent_type in _WHOLE_OBJECT):
            break
        member = member.parent
        members.insert(0, TransformRef(ref.object, member.name) if ref.bone else TransformRef(member))
    return members


def moved_by(ref: TransformRef, stack: Stack) -> list[TransformRef]:
    """Return the members of all of a stack's constraints, which may be switched off."""
    return [member for constraint in stack.slots for member in chain_members(ref, constraint)]


def note_members(end: TransformRef, members: list[TransformRef]) -> None:
    """Remember an end for each of its members, so that `is_member` need not search the file."""
    for member in members:
        state.chain_ends.setdefault(member, set()).add(end)


def is_member(ref: TransformRef) -> bool:
    """Tell whether an end that was noted still moves this parent. The next repair finds any other."""
    return any(_moves(end, ref) for end in state.chain_ends.get(ref, ()))


def _moves(end: TransformRef, ref: TransformRef) -> bool:
    try:
        stack = find_stack(end)
    except ReferenceError:  # It has been deleted.
        return False
    return stack is not None and ref in moved_by(end, stack)
