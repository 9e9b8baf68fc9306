"""What the operators that edit the active owner's stack have in common."""

from typing import Any, cast

import numpy as np
from bpy.types import Operator

from ..addon.api.arguments import editable_ref, entry_for
from ..addon.api.limb_parts import is_limb, limbs_of
from ..addon.data.groups import stack_of
from ..addon.data.stacks import Owner, TransformRef, find_stack, ref_of
from ..addon.kinds.core.stored import Constraint
from ..addon.maths.arrays import Floats
from .selection import active_owner


def active_ref(context: Any) -> TransformRef | None:
    owner = active_owner(context)
    return None if owner is None else TransformRef.of(owner)


def active_stack(context: Any) -> Any:
    ref = active_ref(context)
    return ref and find_stack(ref)


def active_constraint(context: Any) -> Any:
    """Return the constraint whose button was pressed, else the one that the list highlights, else the top one."""
    if (drawn := getattr(context, "tether_constraint", None)) is not None:
        return drawn
    if (stack := active_stack(context)) is None:
        return None
    if 0 <= stack.active_slot < len(stack.slots) and stack.slots[stack.active_slot].kind:
        return stack.slots[stack.active_slot]
    return next(iter(stack.constraints), None)


def active_limbs(context: Any) -> list[Constraint]:
    """Return the constraints of the limbs that the active owner is a part of."""
    ref = active_ref(context)
    return limbs_of(ref, context.view_layer.depsgraph) if ref else []


def view_rotation(context: Any) -> Floats | None:
    """Return how the 3D view that the user works in is turned in the world."""
    view = getattr(context.space_data, "region_3d", None)
    return np.array(view.view_matrix.to_3x3().normalized()).T if view else None


class StackOperator(Operator):
    """Write `edit`, and `require` for what else it needs. Their ValueError becomes a report, or the poll's message."""

    bl_options = {"REGISTER", "UNDO"}
    needs_constraint = True
    acts_on_limb = False  # Whether any part of a limb stands for that limb's constraint.

    @classmethod
    def require(cls, context: Any, constraint: Constraint) -> None:
        pass

    def edit(self, context: Any, owner: Owner, constraint: Constraint) -> None:
        raise NotImplementedError

    @classmethod
    def subject(cls, context: Any) -> tuple[Owner | None, Any]:
        """Return the owner and the constraint that it acts on."""
        constraint = active_constraint(context)
        if cls.acts_on_limb and not (constraint and is_limb(constraint)):
            limbs = active_limbs(context)
            constraint = limbs[0] if len(limbs) == 1 else constraint
        return ref_of(stack_of(constraint)).owner if constraint else active_owner(context), constraint

    @classmethod
    def poll(cls: Any, context: Any) -> bool:
        try:
            owner, constraint = cls.subject(context)
            if owner is None:
                raise ValueError("Select an object, or a bone in Pose Mode")
            if context.mode.startswith("EDIT"):
                raise ValueError("Leave Edit Mode first")
            editable_ref(owner)
            if cls.needs_constraint and constraint is None:
                raise ValueError("Add a Tether constraint first")
            cls.require(context, constraint)
        except ValueError as error:
            cls.poll_message_set(str(error))
            return False
        return True

    def execute(self, context: Any) -> Any:
        owner, constraint = self.subject(context)
        try:
            self.edit(context, cast(Owner, owner), constraint)
        except ValueError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        for area in context.screen.areas if context.screen else ():
            area.tag_redraw()
        return {"FINISHED"}


def require_trait(constraint: Constraint, trait: str, what: str) -> None:
    """Refuse a constraint whose kind does not declare a trait, such as `has_points`."""
    if not getattr(entry_for(constraint.kind).kind, trait):
        raise ValueError(f'"{constraint.name}" has no {what}')
