"""Add Spring, Add Collider, Attach Here and Release Here."""

from typing import Any

from bpy import props
from bpy.types import Operator

from ..addon.api.queries import problems
from ..addon.api.time.holds import attach_here, held_for, release_here
from ..addon.api.time.springs import add_collider, add_spring
from ..addon.data.groups import stack_of
from ..addon.data.stacks import Owner, TransformRef, find_stack, ref_of
from ..addon.kinds.core.stored import Constraint
from ..addon.kinds.time.attach import Attach
from .selection import active_owner, selected_owners


class _Tool(Operator):
    """Write `run`, which returns what to report and the constraints that it made. Its ValueError is reported."""

    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls: Any, context: Any) -> bool:
        cls.poll_message_set("Select an object, or a bone in Pose Mode")
        return context.mode in ("OBJECT", "POSE") and active_owner(context) is not None

    def run(self, context: Any) -> tuple[str, list[Constraint]]:
        raise NotImplementedError

    def execute(self, context: Any) -> Any:
        try:
            done, constraints = self.run(context)
        except ValueError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        self.report({"INFO"}, done)
        for ref, name in [(ref_of(stack_of(each)), each.name) for each in constraints]:
            for problem in (each for each in problems(ref.owner) if each.constraint == name):
                self.report({"WARNING"}, f"On {ref}: {problem.message}")
        return {"FINISHED"}


class TETHER_OT_add_spring(_Tool):
    """Make each selected chain of bones or objects lag, overshoot and settle. It scrubs and renders with no bake"""

    bl_idname = "tether.add_spring"
    bl_label = "Add Spring"

    preset: props.EnumProperty(
        name="Preset",
        items=[
            ("TAIL", "Tail", "Follow through, and settle after a swing or two"),
            ("HAIR", "Hair", "Soft, with some weight, and trailing in the air"),
            ("ANTENNA", "Antenna", "Stiff, and ringing on"),
            ("LAG", "Lag", "Follow the origin smoothly, with no overshoot"),
        ],
    )
    loop: props.BoolProperty(name="Loop", description="Take the clip for a cycle, and close it without a seam")

    def run(self, context: Any) -> tuple[str, list[Constraint]]:
        springs = add_spring(selected_owners(context), self.preset, loop=self.loop)
        return f"Set up {len(springs)} {'spring' if len(springs) == 1 else 'springs'}", springs


class TETHER_OT_add_collider(_Tool):
    """Fit a capsule to the skin of each selected bone, which the armature's springs then keep out of"""

    bl_idname = "tether.add_collider"
    bl_label = "Add Collider"

    @classmethod
    def poll(cls: Any, context: Any) -> bool:
        cls.poll_message_set("Select the body's bones in Pose Mode")
        return context.mode == "POSE" and bool(selected_owners(context))

    def run(self, context: Any) -> tuple[str, list[Constraint]]:
        return "Added " + ", ".join(f'"{each.name}"' for each in add_collider(selected_owners(context))), []


class TETHER_OT_attach_here(_Tool):
    """From this frame on, hold the active object or bone to the other selected one, or else to the world"""

    bl_idname = "tether.attach_here"
    bl_label = "Attach Here"

    def run(self, context: Any) -> tuple[str, list[Constraint]]:
        owner: Any = active_owner(context)
        hold = attach_here(owner, _other_selected(context, owner))
        holder = TransformRef.referred(hold.target, hold.subtarget) if hold.target else "the world"
        return f"Attached {ref_of(stack_of(hold))} to {holder}", [hold]


class TETHER_OT_release_here(_Tool):
    """End the hold at this frame. A prop stays where it is let go, and a limb returns to its own motion"""

    bl_idname = "tether.release_here"
    bl_label = "Release Here"

    @classmethod
    def poll(cls: Any, context: Any) -> bool:
        cls.poll_message_set("Select an object or bone that is attached")
        owner = active_owner(context)
        stack = owner and find_stack(held_for(TransformRef.of(owner)))
        return bool(stack and any(each.kind == Attach.kind for each in stack.slots))

    def run(self, context: Any) -> tuple[str, list[Constraint]]:
        owner: Any = active_owner(context)
        hold = release_here(owner, getattr(context, "tether_constraint", None))
        return f'"{hold.name}" ends at frame {hold.frame_end}', [hold]


def _other_selected(context: Any, owner: Owner) -> Owner | None:
    """Another armature stands for its active bone."""
    others: list[Any] = [each for each in selected_owners(context) if each != owner]
    others = others or [each for each in context.selected_objects if each != owner.id_data and each.mode == "OBJECT"]
    if len(others) > 1:
        raise ValueError("Select only what holds, and then what is held")
    for other in others:
        bone = other.data.bones.active if getattr(other, "pose", None) else None
        target: Owner = other.pose.bones[bone.name] if bone else other
        return target
    return None


CLASSES = (TETHER_OT_add_spring, TETHER_OT_add_collider, TETHER_OT_attach_here, TETHER_OT_release_here)
