"""Tether's place in Blender's own Constraints tabs, where its carrier stands."""

from typing import Any

from bpy.types import Panel

from ..addon.data.stacks import TransformRef, find_stack, is_newer
from ..addon.engine.helpers.carriers import carriers_of
from ..addon.engine.results.owner import problems_of
from ..operators.translation import Layout
from .sidebar.stack import draw_constraint_row
from .sidebar.widgets import draw_message


class _StackPanel(Panel):
    bl_space_type = "PROPERTIES"
    bl_region_type = "WINDOW"
    bl_label = "Tether"
    member = ""  # The owner's name in the context.

    @classmethod
    def poll(cls, context: Any) -> bool:
        owner = getattr(context, cls.member)
        return owner is not None and bool(carriers_of(owner))

    def draw(self, context: Any) -> None:
        layout, owner = Layout(self.layout), getattr(context, self.member)
        ref = TransformRef.of(owner)
        stack = None if is_newer(ref.object) else find_stack(ref)
        constraints = stack.constraints.values() if stack else []
        source = "the constraints below" if constraints else "a limb that this is a part of"
        message = (
            f'"{carriers_of(owner)[-1].name}" carries the result of {source}. It only looks muted: leave it as it is, '
            "and last. The settings are in the Tether tab of the 3D Viewport's sidebar."
        )
        draw_message(layout, context, message, "INFO")
        for constraint in constraints:
            draw_constraint_row(layout.row(), context, constraint)
        for problem in problems_of(ref, context.view_layer.depsgraph):
            draw_message(layout, context, problem.message, "ERROR")


class TETHER_PT_object_constraints(_StackPanel):
    bl_context = "constraint"
    member = "object"


class TETHER_PT_bone_constraints(_StackPanel):
    bl_context = "bone_constraint"
    member = "pose_bone"


CLASSES = (TETHER_PT_object_constraints, TETHER_PT_bone_constraints)
