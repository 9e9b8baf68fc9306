"""Keep bound pieces right when their rig is edited: bones moved in Edit Mode, or a pose or a transform applied.

A piece stores how it and its points hung at bind. A change of that is carried into its rest, so that the pose stays.
What cannot be carried is noted on the constraint, whose kind names it. This writes originals, and only after an edit.
"""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import bpy
import numpy as np

from ...data import edits
from ...data.registry import entries
from ...data.stacks import TransformRef, find_stack, holders, is_newer, stacks_in
from ...kinds.core.stored import Constraint
from ...kinds.limb.piece import Piece, as_rows
from ...maths.arrays import Floats, norm
from ...maths.rotation.channels import shear_of
from ...maths.tolerances import NOTICEABLE, SAME_VALUE, TINY
from ..graph.relations import ancestors_of, parent_of
from ..plan.plan import Plan
from ..results.owner import OwnerResult, inspect
from ..solver.solver import Solver
from ..threads import is_main_thread
from .binding import hangings_of, store, store_quietly, stored_rows
from .bone_edits import as_matrices, inverse, is_same, rest_after_bone_edit, stored

# By plan and holder: the pieces, with their channels as they were after the last edit.
_channels: WeakKeyDictionary[Plan, dict[Any, dict[TransformRef, Any]]] = WeakKeyDictionary()


class _Before(NamedTuple):
    """What the last solve showed of the objects that an edit has touched."""

    plan: Plan | None
    armatures: dict[Any, Floats]  # Their world matrices.
    pieces: dict[TransformRef, OwnerResult]  # Only those whose channels have changed.


def solve_and_follow(solver: Solver, depsgraph: Any, *, is_edit: bool, settles: bool) -> None:
    """Solve an update. A frame change is no edit, but it may be the first to see one."""
    plan = solver.plan
    before = _look_back(plan, depsgraph) if is_edit and _may_write(depsgraph) else None
    solver.run(settles=settles)
    if before or (solver.plan is not plan and _may_write(depsgraph)):
        _follow(before or _Before(plan, {}, {}), solver, depsgraph)


def _may_write(depsgraph: Any) -> bool:
    return bool(depsgraph.mode == "VIEWPORT" and is_main_thread())


def _follow(before: _Before, solver: Solver, depsgraph: Any) -> None:
    count, candidates = edits.log.count, list(before.pieces)
    if solver.plan and solver.plan is not before.plan:
        _channels[solver.plan] = listed = _list_pieces()
        candidates = [ref for pieces in listed.values() for ref in pieces]
    edited = [
        (ref, limb, old) for ref in candidates for limb in _pieces_in(ref) if (old := _earlier_hangings(ref, limb))
    ]
    for ref, limb, old in sorted(edited, key=lambda each: len(list(ancestors_of(each[0])))):
        if ref.bone:
            store(limb, rest_after_bone_edit(ref, limb, old, before.plan, before.armatures.get(ref.object), depsgraph))
        else:
            _follow_new_parent_inverse(ref, limb, before, solver, depsgraph)
        store(limb, hangings_of(ref, limb))
    for ref in before.pieces.keys() - {ref for ref, *_ in edited}:
        for limb in _pieces_in(ref):
            _note_applied(ref, limb, before.pieces[ref])
    if edits.log.count != count:
        solver.run(settles=True)


def _list_pieces() -> dict[Any, dict[TransformRef, Any]]:
    listed: dict[Any, dict[TransformRef, Any]] = {}
    for holder in filter(_is_own, holders(bpy.data.objects)):
        for ref, _, stack in stacks_in(holder):
            if any(each.is_bound for each in stack.slots) and ref.exists():
                listed.setdefault(holder, {})[ref] = ref.owner.matrix_basis.copy()
    return listed


def _is_own(holder: Any) -> bool:
    """A library has followed its own edits."""
    return not (
        holder.library or holder.override_library or is_newer(holder) or (holder.pose and holder.mode == "EDIT")
    )


def _pieces_in(ref: TransformRef) -> list[Constraint]:
    stack = find_stack(ref) if ref.exists() else None
    bound = [each for each in (stack.slots if stack else ()) if each.is_bound and each.kind in entries]
    return [each for each in bound if isinstance(entries[each.kind].kind, Piece)]


def _look_back(plan: Plan | None, depsgraph: Any) -> _Before:
    before = _Before(plan, {}, {})
    if not (plan and (listed := _channels.get(plan))):
        return before
    for holder in {update.id.original for update in depsgraph.updates} & listed.keys():
        if node := holder.pose and plan.nodes.index.get(TransformRef(holder)):
            before.armatures[holder] = plan.nodes.world[node].copy()
        for ref, known in listed[holder].items():
            owner = holder.pose.bones.get(ref.bone) if ref.bone else holder
            if owner and owner.matrix_basis != known and ref in plan.solvers:
                listed[holder][ref], before.pieces[ref] = owner.matrix_basis.copy(), OwnerResult(plan, ref)
    return before


def _note_applied(ref: TransformRef, limb: Constraint, result: OwnerResult) -> None:
    """Notice channels that have just been given the pose that was shown, as Apply Visual Transform does."""
    to_local, channels = inverse(result.local), np.array(ref.owner.matrix_basis)
    earlier, shown = to_local @ result.input, to_local @ result.shown
    # Channels hold no shear, but they keep the origin and the length of each axis.
    is_shown = is_same(channels[:3, 3], shown[:3, 3]) and is_same(norm(channels.T[:3]), norm(shown.T[:3]))
    slack = NOTICEABLE + 2 * float(shear_of(shown[:3, :3]))
    if is_shown and is_same(channels[:3, :3], shown[:3, :3], slack) and not is_same(channels, earlier, NOTICEABLE):
        store(limb, {"applied_local": as_rows(channels), "unapplied_local": as_rows(earlier)})


def _earlier_hangings(ref: TransformRef, limb: Constraint) -> dict[str, Floats] | None:
    """Return how a piece and its points hung, if that has changed."""
    now = hangings_of(ref, limb)
    if (known := {name: stored_rows(limb, name) for name in now}) == now:
        return None
    if not all(values[15] for values in known.values()):  # It was bound by a version that did not record this.
        store_quietly(limb, now)
        return None
    old = as_matrices(known)
    # Edit Mode rounds every bone afresh.
    return None if all(is_same(old[name], new, SAME_VALUE) for name, new in as_matrices(now).items()) else old


def _follow_new_parent_inverse(
    ref: TransformRef, limb: Constraint, before: _Before, solver: Solver, depsgraph: Any
) -> None:
    """Applying a parent's transform, or keeping it for a new parent, writes what was shown into the channels."""
    old, channels = before.pieces.get(ref), np.array(ref.owner.matrix_basis)
    if not (old and is_same(channels[:3, 3], old.shown[:3, 3])):
        return
    if (parent := parent_of(ref)) and (above := before.pieces.pop(parent, None)):
        change = inverse(above.input) @ above.local @ np.array(parent.owner.matrix_basis)
        for each in _pieces_in(parent):
            store(each, {"rest_local": as_rows(stored(each, "local") @ change)})
    solver.run(settles=True)
    if (new := inspect(ref, depsgraph)) is None:
        return
    # Its own scale may have gone into its mesh at the same time.
    resized = np.diag([*norm(channels.T[:3]) / np.maximum(norm(old.shown.T[:3]), TINY), 1])
    to_new = inverse(new.at_rest) @ old.at_rest
    earlier = to_new @ inverse(old.local) @ old.input @ resized
    rests = {
        "rest_frame": stored(limb, "frame") @ inverse(to_new),
        "rest_local": to_new @ stored(limb, "local") @ resized,
    }
    if not is_same(channels, earlier, NOTICEABLE):
        rests |= {"applied_local": channels, "unapplied_local": earlier}
    store(limb, {name: as_rows(matrix) for name, matrix in rests.items()})
    del before.pieces[ref]
