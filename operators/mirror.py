"""The Mirror operator."""

from typing import Any

from bpy.types import Operator

from ..addon.api.limb_parts import limbs_of
from ..addon.api.mirror import mirror
from ..addon.data.groups import stack_of
from ..addon.data.sides import side_of, twin_of
from ..addon.data.stacks import TransformRef, find_stack, ref_of
from ..addon.maths.tolerances import NOTICEABLE
from .selection import selected_owners
from .stack_operator import active_ref


class TETHER_OT_mirror(Operator):
    """Copy the selected bones' constraints and limbs to the other side, as mirror images"""

    bl_idname = "tether.mirror"
    bl_label = "Mirror Tether Constraints"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls: Any, context: Any) -> bool:
        cls.poll_message_set("Select the bones to mirror, in Pose Mode")
        return bool(context.mode == "POSE" and context.selected_pose_bones)

    def execute(self, context: Any) -> Any:
        try:
            done = mirror([ref.owner for ref in _sources(context)])
        except ValueError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        if done.cautions:
            self.report({"WARNING"}, " ".join(done.cautions))
        else:
            self.report({"INFO"}, f"Mirrored to {', '.join(twin.name for twin in done.twins)}")
        for area in context.screen.areas if context.screen else ():
            area.tag_redraw()
        return {"FINISHED"}


def _sources(context: Any) -> list[TransformRef]:
    """Return the selected bones that have constraints, and the owners of their limbs. Of twins, the active side's."""
    selected, depsgraph = list(map(TransformRef.of, selected_owners(context))), context.evaluated_depsgraph_get()
    ends = [ref_of(stack_of(limb)) for ref in selected for limb in limbs_of(ref, depsgraph)]
    refs = [
        ref
        for ref in dict.fromkeys([*selected, *ends])
        if ref.bone and (stack := find_stack(ref)) and stack.constraints
    ]
    if not refs:
        raise ValueError("The selected bones have no Tether constraints to mirror")
    active = active_ref(context)

    def gives_way(ref: TransformRef, twin: Any) -> bool:
        if not active or TransformRef(ref.object, twin.name) not in refs:
            return False
        if side := side_of(active.bone):
            return side_of(twin.name) == side
        own, other = ((each.head_local - active.owner.bone.head_local).length for each in (ref.owner.bone, twin))
        return bool(other < (1 - NOTICEABLE) * own)

    # Bones in the middle are passed over, unless there is nothing else to say why nothing happens.
    twins = {ref: twin_of(ref.owner.bone) for ref in refs}
    return [
        ref for ref, twin in twins.items() if (not gives_way(ref, twin) if twin else side_of(ref.bone) or ref in ends)
    ] or refs


CLASSES = (TETHER_OT_mirror,)
