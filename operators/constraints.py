"""Add, reorder, copy and remove the active owner's constraints."""

from contextlib import suppress
from typing import Any

from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Operator

from ..addon.api import editing, fitting
from ..addon.api.arguments import editable_ref, entry_for
from ..addon.api.limb.joint_limits import can_fit_to_clips, fit_to_clips
from ..addon.api.limb_parts import limbs_of
from ..addon.data.edits import note_structure_edit
from ..addon.data.groups import stack_of
from ..addon.data.registry import entries
from ..addon.data.stacks import Owner, TransformRef, ref_of
from ..addon.engine.rests.binding import can_bind
from ..addon.kinds import DEFAULT_KIND
from ..addon.kinds.core.settings import Integer, Number
from ..addon.kinds.core.stored import Constraint
from .selection import active_owner, selected_owners
from .stack_operator import StackOperator, active_constraint, active_limbs, active_stack, require_trait, view_rotation


class TETHER_OT_add_constraint(StackOperator):
    """Add a Tether constraint, centered and sized on the active object or bone"""

    bl_idname = "tether.add_constraint"
    bl_label = "Add Tether Constraint"
    needs_constraint = False

    kind: StringProperty(name="Kind", default=DEFAULT_KIND, options={"HIDDEN"})

    @classmethod
    def description(cls, _context: Any, properties: Any) -> str:
        return entries[properties.kind].kind.description if properties.kind in entries else ""

    def edit(self, context: Any, owner: Owner, constraint: Constraint) -> None:
        was_locked = context.scene.render.use_lock_interface
        added = fitting.add_fitted(owner, self.kind, view_rotation(context))
        if TransformRef.of(owner).bone and can_fit_to_clips(added):
            with suppress(ValueError):  # Where the clips say nothing, it stays centered on the pose.
                fit_to_clips(owner, added)
        if context.scene.render.use_lock_interface and not was_locked:
            self.report({"INFO"}, "Turned on Render > Lock Interface, which keeps renders with Tether safe")


class TETHER_OT_remove_constraint(StackOperator):
    """Remove the active constraint, with its keys and drivers"""

    bl_idname = "tether.remove_constraint"
    bl_label = "Remove Tether Constraint"

    def edit(self, context: Any, owner: Owner, constraint: Constraint) -> None:
        editing.remove(owner, constraint)


class TETHER_OT_move_constraint(StackOperator):
    """Move the active constraint in its stack, which runs from top to bottom"""

    bl_idname = "tether.move_constraint"
    bl_label = "Move Tether Constraint"

    direction: EnumProperty(
        name="Direction",
        items=[
            ("UP", "Up", "One place up", 0),
            ("DOWN", "Down", "One place down", 1),
            ("TOP", "Top", "To the top", 2),
            ("BOTTOM", "Bottom", "To the bottom", 3),
        ],
    )

    @classmethod
    def require(cls, context: Any, constraint: Constraint) -> None:
        if len(active_stack(context).constraints) < 2:
            raise ValueError("The stack has only one constraint")

    def edit(self, context: Any, owner: Owner, constraint: Constraint) -> None:
        constraints = active_stack(context).constraints
        index, last = constraints.find(constraint.name), len(constraints) - 1
        goals = {"UP": max(index - 1, 0), "DOWN": min(index + 1, last), "TOP": 0, "BOTTOM": last}
        editing.move(owner, constraint, goals[self.direction])


class TETHER_OT_duplicate_constraint(StackOperator):
    """Put a copy of the active constraint, without its keys, below it"""

    bl_idname = "tether.duplicate_constraint"
    bl_label = "Duplicate Tether Constraint"

    def edit(self, context: Any, owner: Owner, constraint: Constraint) -> None:
        below = active_stack(context).constraints.find(constraint.name) + 1
        editing.move(owner, editing.copy(owner, constraint), below)


class TETHER_OT_copy_to_selected(StackOperator):
    """Copy constraints, without their keys, to the other selected objects or bones"""

    bl_idname = "tether.copy_to_selected"
    bl_label = "Copy Tether Constraints to Selected"

    whole_stack: BoolProperty(
        name="Whole Stack", description="Copy every constraint, not only the active one", options={"SKIP_SAVE"}
    )
    fit: BoolProperty(name="Fit to Each", description="Center and size each copy on its new owner")

    @classmethod
    def require(cls, context: Any, constraint: Constraint) -> None:
        if not _others(context):
            raise ValueError("Select the objects or bones to copy to, and this one last")

    def edit(self, context: Any, owner: Owner, constraint: Constraint) -> None:
        names = active_stack(context).constraints.keys() if self.whole_stack else [constraint.name]
        manner = {name: getattr(active_stack(context), name) for name in ("space", "meet_all", "affect_transform")}
        refs = [editable_ref(other) for other in _others(context)]  # Refuses before anything is copied.
        for ref in refs:
            # In another space the same numbers would mean another place.
            stack = editing.stack(ref.owner)
            for name, value in manner.items():
                if not stack.constraints and getattr(stack, name) != value:
                    setattr(stack, name, value)
            for name in names:
                copy = editing.copy(owner, name, ref.owner)
                if self.fit and copy.kind in entries and fitting.can_fit(copy):
                    fitting.fit(ref.owner, copy)
        self.report({"INFO"}, f"Copied to {len(refs)} selected")


class TETHER_OT_fit_constraint(StackOperator):
    """Center and size the active constraint on its owner. A sphere on a target is sized to reach the owner"""

    bl_idname = "tether.fit_constraint"
    bl_label = "Fit to Owner"

    @classmethod
    def require(cls, context: Any, constraint: Constraint) -> None:
        if not fitting.can_fit(constraint):
            raise ValueError(f'"{constraint.name}" has no place, size or angles of its own to fit')

    def edit(self, context: Any, owner: Owner, constraint: Constraint) -> None:
        fitting.fit(owner, constraint, view_rotation(context))


class TETHER_OT_fit_to_clips(StackOperator):
    """Set the active limit so that it holds all of its owner's clips, with a margin"""

    bl_idname = "tether.fit_to_clips"
    bl_label = "Fit to Clips"

    @classmethod
    def require(cls, context: Any, constraint: Constraint) -> None:
        if not can_fit_to_clips(constraint):
            raise ValueError(f'"{constraint.name}" is no limit of angles')

    def edit(self, context: Any, owner: Owner, constraint: Constraint) -> None:
        fit_to_clips(owner, constraint)


class TETHER_OT_rebind(StackOperator):
    """Take the present pose as the rest of the active constraint, or of the pieces that follow the active point"""

    bl_idname = "tether.rebind"
    bl_label = "Rebind"

    selected: BoolProperty(
        name="All Selected",
        description="Rebind every limb of the selected objects or bones",
        options={"SKIP_SAVE"},
    )

    @classmethod
    def description(cls, _context: Any, properties: Any) -> str:
        return "Take the present pose as the rest of every selected limb" if properties.selected else ""

    @classmethod
    def subject(cls, context: Any) -> tuple[Owner | None, Any]:
        if limbs := _meant_limbs(context):
            return ref_of(stack_of(limbs[0])).owner, limbs[0]
        return super().subject(context)

    @classmethod
    def require(cls, context: Any, constraint: Constraint) -> None:
        require_trait(constraint, "bind_points", "rest pose")
        if not can_bind(constraint):
            raise ValueError("Choose all its points first")

    def edit(self, context: Any, owner: Owner, constraint: Constraint) -> None:
        limbs = _meant_limbs(context)
        if self.selected:
            depsgraph = context.evaluated_depsgraph_get()
            for ref in map(TransformRef.of, selected_owners(context)):
                limbs += filter(can_bind, limbs_of(ref, depsgraph))
        for ref, name in dict.fromkeys((editable_ref(ref_of(stack_of(each)).owner), each.name) for each in limbs):
            editing.bind(ref.owner, name)


class TETHER_OT_add_switch_slider(StackOperator):
    """Give the switch a stack, whose influence then fades this constraint"""

    bl_idname = "tether.add_switch_slider"
    bl_label = "Add Slider to Switch"

    @classmethod
    def require(cls, context: Any, constraint: Constraint) -> None:
        if not (constraint.switch and TransformRef.referred(constraint.switch, constraint.switch_subtarget).exists()):
            raise ValueError("Choose a switch first")

    def edit(self, context: Any, owner: Owner, constraint: Constraint) -> None:
        switch = editable_ref(TransformRef.referred(constraint.switch, constraint.switch_subtarget).owner)
        stack = editing.stack(switch.owner)
        stack.influence = stack.influence  # Blender stores only what was set.
        note_structure_edit(switch.object)


class TETHER_OT_set_number(StackOperator):
    """Turn this limit on or off"""

    bl_idname = "tether.set_number"
    bl_label = "Toggle Limit"
    bl_options = {"UNDO", "INTERNAL"}

    setting: StringProperty(name="Setting", options={"HIDDEN"})
    index: IntProperty(name="Index", default=-1, options={"HIDDEN", "SKIP_SAVE"})
    value: FloatProperty(name="Value", options={"HIDDEN"})

    def edit(self, context: Any, owner: Owner, constraint: Constraint) -> None:
        entry = entry_for(constraint.kind)
        setting, view = entry.settings.get(self.setting), entry.view(constraint)
        if not isinstance(setting, Number | Integer):
            raise ValueError(f'"{constraint.name}" has no number named {self.setting!r}')
        value = round(self.value) if isinstance(setting, Integer) else self.value
        if isinstance(setting.default, tuple):
            getattr(view, self.setting)[self.index] = value
        else:
            setattr(view, self.setting, value)


class TETHER_OT_lock_interface(Operator):
    """Lock the interface during renders. Without that, editing while Tether solves a render can crash Blender"""

    bl_idname = "tether.lock_interface"
    bl_label = "Lock Interface"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls: Any, context: Any) -> bool:
        cls.poll_message_set("The scene is linked; turn on Lock Interface in its own file")
        return context.scene.library is None

    def execute(self, context: Any) -> Any:
        context.scene.render.use_lock_interface = True
        return {"FINISHED"}


def _meant_limbs(context: Any) -> list[Constraint]:
    """Return the active constraint if it binds, and else those that follow the active owner."""
    constraint = active_constraint(context)
    return [constraint] if constraint and can_bind(constraint) else list(filter(can_bind, active_limbs(context)))


def _others(context: Any) -> list[Any]:
    active = active_owner(context)
    return [owner for owner in selected_owners(context) if owner != active]


CLASSES = (
    TETHER_OT_add_constraint,
    TETHER_OT_remove_constraint,
    TETHER_OT_move_constraint,
    TETHER_OT_duplicate_constraint,
    TETHER_OT_copy_to_selected,
    TETHER_OT_fit_constraint,
    TETHER_OT_fit_to_clips,
    TETHER_OT_rebind,
    TETHER_OT_add_switch_slider,
    TETHER_OT_set_number,
    TETHER_OT_lock_interface,
)
