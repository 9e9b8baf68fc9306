"""The buttons of a limb: Match, and the fixes of its problems."""

from contextlib import ExitStack
from math import dist
from typing import Any

from bpy.props import BoolProperty, EnumProperty

from ..addon.api.arguments import entry_for
from ..addon.api.limb.connections import disconnect_bones
from ..addon.api.limb.match import clip_frames, match, switch_from_now
from ..addon.api.limb_parts import is_limb
from ..addon.api.limb_repair import repair_limb
from ..addon.data.groups import stack_of
from ..addon.data.stacks import Owner, TransformRef, ref_of
from ..addon.engine.graph.parenting import read_pose
from ..addon.engine.helpers.members import chain_members
from ..addon.kinds.core.chain import ChainConstraint
from ..addon.kinds.core.stored import Constraint
from ..addon.maths.tolerances import NOTICEABLE
from .progress import showing_progress
from .stack_operator import StackOperator, active_limbs, require_trait

_DESCRIPTIONS = {
    "IK": "Place the target and the pole on the limb, and let them lead",
    "FK": "Write the limb's pose into its own channels, and let those lead",
}
_CAUSES = {
    "IK": "Look at Softness, Max Bend, and constraints on the controls",
    "FK": "Channels cannot hold the shear of a stretch, nor undo a native constraint",
}


class ChainOperator(StackOperator):
    acts_on_limb = True

    @classmethod
    def require(cls, context: Any, constraint: Constraint) -> None:
        if not isinstance(entry_for(constraint.kind).kind, ChainConstraint):
            raise ValueError("Select a part of a limb that has Reach")


class TETHER_OT_match(ChainOperator):
    """Switch the limb between IK and FK without a jump"""

    bl_idname = "tether.match"
    bl_label = "Match"

    to: EnumProperty(name="To", items=[(name, name, text) for name, text in _DESCRIPTIONS.items()])
    whole_clip: BoolProperty(
        name="Whole Clip",
        description="Match and key every frame of the clip that is playing. The other clips play as before",
        options={"SKIP_SAVE"},
    )

    @classmethod
    def description(cls, _context: Any, properties: Any) -> str:
        return _DESCRIPTIONS[properties.to] + (
            ", with a key at every frame of the clip" if properties.whole_clip else ""
        )

    def edit(self, context: Any, owner: Owner, constraint: Constraint) -> None:
        if self.whole_clip:
            frames = clip_frames(owner)
            with showing_progress(context) as show:
                moved = match(owner, self.to, frames, on_progress=show)
            self.report({"INFO"}, f"Keyed frames {frames[0]} to {frames[-1]} in {self.to}")
        elif context.scene.tool_settings.use_keyframe_insert_auto:
            moved = switch_from_now(owner, self.to)
        else:
            moved = match(owner, self.to)
        if moved > NOTICEABLE * _span(owner, constraint):
            cause = _CAUSES[self.to]
            self.report({"WARNING"}, f"{self.to} cannot show this pose exactly, and moved it by {moved:.3g}. {cause}")


class TETHER_OT_disconnect_chain(ChainOperator):
    """Turn off Connected on the limb's bones, so that its joints can move apart. The pose stays"""

    bl_idname = "tether.disconnect_chain"
    bl_label = "Disconnect Chain"

    def edit(self, context: Any, owner: Owner, constraint: Constraint) -> None:
        if (end := TransformRef.of(owner)).bone:
            with ExitStack() as rollback:
                disconnect_bones([*chain_members(end, constraint), end][1:], rollback)
                rollback.pop_all()


class TETHER_OT_repair_limb(StackOperator):
    """Take back a pose that was applied to the limb's pieces, and move its points to joints that have left them"""

    bl_idname = "tether.repair_limb"
    bl_label = "Repair Limb"

    @classmethod
    def subject(cls, context: Any) -> tuple[Owner | None, Any]:
        """A point belongs to two pieces, and either will do."""
        owner, constraint = super().subject(context)
        if not (constraint and is_limb(constraint)) and (limbs := active_limbs(context)):
            return ref_of(stack_of(limbs[0])).owner, limbs[0]
        return owner, constraint

    @classmethod
    def require(cls, context: Any, constraint: Constraint) -> None:
        require_trait(constraint, "bind_points", "rest pose")

    def edit(self, context: Any, owner: Owner, constraint: Constraint) -> None:
        repair_limb(owner)


def _span(end: Owner, constraint: Constraint) -> float:
    ref = TransformRef.of(end)
    joints = [read_pose(each, each.object)[:3, 3] for each in (*chain_members(ref, constraint), ref)]
    return sum(map(dist, joints, joints[1:]))


CLASSES = (TETHER_OT_match, TETHER_OT_disconnect_chain, TETHER_OT_repair_limb)
