"""Attach Here and Release Here: start and end a hold at the present frame."""

from typing import Any

import bpy

from ...data import resting
from ...data.groups import stack_of
from ...data.stacks import Owner, TransformRef, existing_stack, ref_of
from ...kinds.core.run import CONNECTED_MESSAGE
from ...kinds.core.stored import Constraint
from ...kinds.limb.reach import Reach
from ...kinds.time.attach import NO_END, Attach
from ..arguments import check_editable, constraint_in, ref_for
from ..editing import add, move, remove
from ..limb.pieces import constraints_of
from ..limb_parts import limbs_of
from ..queries import problems


@resting.rigging()
def attach_here(owner: Owner, target: Owner | None = None, **settings: Any) -> Constraint:
    """Hold an owner to a target, or to the world, from the present frame on.

    A limb's goal stands for its end, whether it is held or holds. A hold that the owner is in is released here, and the
    new one ends where that did, or where the next starts. Raises ValueError, and changes nothing, if it cannot be held.
    """
    check_editable(ref := held_for(ref_for(owner)))
    if isinstance(target, bpy.types.Object | bpy.types.PoseBone):
        target = _holder_for(ref_for(target), ref).owner
    reaches = [each.name for each in constraints_of(ref, Reach.kind)]
    if ref.bone and ref.owner.bone.use_connect and not reaches:
        raise ValueError(f"{ref} cannot be held. {CONNECTED_MESSAGE}")
    earlier, frame = [each.name for each in holds_at(ref)], bpy.context.scene.frame_current
    later = {each.name: each.frame_start for each in constraints_of(ref, Attach.kind) if each.frame_start > frame}
    name = add(ref.owner, Attach.kind, **{"target": target, "frame_start": frame, **settings}).name
    if below := [*later, *reaches]:  # A hold starts from what those above it give.
        move(ref.owner, name, min(map(existing_stack(ref).constraints.find, below)))
    if any((each.code, each.constraint) == ("DEPENDENCY_LOOP", name) for each in problems(ref.owner)):
        remove(ref.owner, name)
        raise ValueError(f"The target follows {ref}, if only at other frames, so it cannot hold it. Bake that first")
    ends = [*later.values(), *(constraint_in(ref, each).frame_end for each in earlier)]
    hold = constraint_in(ref, name)
    if min(ends, default=NO_END) < hold.frame_end == NO_END:
        _end(ref, hold, min(ends))
    for each in earlier:
        release_here(ref.owner, each)
    return hold


@resting.rigging()
def release_here(owner: Owner, constraint: Constraint | str | None = None) -> Constraint:
    """End a hold at the present frame: this one, or else the last that the owner is in. Return it.

    A prop then stays where it is let go, and a limb returns to its own motion, unless `release` was chosen before.
    """
    check_editable(ref := held_for(ref_for(owner)))
    frame = bpy.context.scene.frame_current
    begun = [each for each in constraints_of(ref, Attach.kind) if each.frame_start <= frame]
    if constraint is not None:
        begun = [each for each in begun if each == constraint_in(ref, constraint)]
    if not begun:
        raise ValueError(f"{ref} has no such hold that starts by frame {frame}. Go to a later frame, or Attach Here")
    hold = max(begun, key=lambda each: (each.frame_end >= frame, each.frame_start, each.order))
    _end(ref, hold, frame)
    return hold


def _end(ref: TransformRef, hold: Constraint, frame: int) -> None:
    if hold.frame_end == NO_END and not hold.is_property_set("release"):
        hold.release = "RETURN" if ref.bone or constraints_of(ref, Reach.kind) else "STAY"
    hold.frame_end = frame


def holds_at(ref: TransformRef) -> list[Constraint]:
    """Return the holds that an owner is in at the present frame."""
    frame = bpy.context.scene.frame_current
    return [each for each in constraints_of(ref, Attach.kind) if each.frame_start <= frame < each.frame_end]


def held_for(ref: TransformRef) -> TransformRef:
    """Return the end of the limb whose goal this is, or else the owner itself. Drawing may call this."""
    limb = None if constraints_of(ref, Attach.kind) else _limb_led_by(ref)
    return ref_of(stack_of(limb)) if limb else ref


def _holder_for(target: TransformRef, held: TransformRef) -> TransformRef:
    """A hand leaves its goal on a rail, or out of reach, and what it carries must go with the hand.

    A prop that a limb reaches for holds by itself, and so does a goal for the parts of its own limb.
    """
    limb = _limb_led_by(target) if target.bone or target.object.type == "EMPTY" else None
    return ref_of(stack_of(limb)) if limb and limb not in limbs_of(held, bpy.context.view_layer.depsgraph) else target


def _limb_led_by(goal: TransformRef) -> Constraint | None:
    for limb in limbs_of(goal, bpy.context.view_layer.depsgraph):
        if limb.kind == Reach.kind and limb.target and TransformRef.referred(limb.target, limb.subtarget) == goal:
            return limb
    return None
