"""The Plant Feet operator."""

from typing import Any

import bpy
from bpy import props
from bpy.types import Operator

from ..addon.api.limb.plant_feet import grounds_among, plant_feet
from ..addon.api.queries import problems
from ..addon.data.groups import stack_of
from ..addon.data.stacks import Owner, ref_of
from .selection import selected_owners


def _meshes(_operator: Any, context: Any, _typed: str) -> list[str]:
    return [each.name for each in grounds_among(context.scene.objects, _feet(context))]


def _feet(context: Any, ground: Any = None) -> list[Owner]:
    """In Object Mode the ground is selected last, and so is the active object."""
    selected = selected_owners(context)
    if context.mode == "OBJECT" and ground is None and len(selected) > 1 and context.active_object:
        ground = context.active_object if context.active_object.type == "MESH" else None
    return [owner for owner in selected if owner != ground]


class TETHER_OT_plant_feet(Operator):
    """Keep the selected feet out of the selected ground, and bend their legs to suit. Every clip plays on as it did"""

    bl_idname = "tether.plant_feet"
    bl_label = "Plant Feet"
    bl_options = {"REGISTER", "UNDO"}

    ground: props.StringProperty(
        name="Ground",
        description="The mesh to stand on. Without one the feet stay above the world's floor",
        search=_meshes,
        options={"SKIP_SAVE"},
    )
    align: props.FloatProperty(
        name="Align",
        description="How far a foot tilts with the slope under it",
        default=1,
        min=0,
        max=1,
        subtype="FACTOR",
    )
    chain_length: props.IntProperty(
        name="Chain Length", description="How many bones of each leg bend", default=2, min=1, soft_max=4, max=255
    )

    @classmethod
    def poll(cls: Any, context: Any) -> bool:
        cls.poll_message_set("Select the ground, then the feet in Pose Mode")
        return context.mode in ("OBJECT", "POSE") and bool(selected_owners(context))

    def draw(self, _context: Any) -> None:
        layout: Any = self.layout
        layout.use_property_split, layout.use_property_decorate = True, False
        layout.prop(self, "ground", icon="MESH_GRID", placeholder="The world's floor")
        layout.prop(self, "align")
        layout.prop(self, "chain_length")

    def invoke(self, context: Any, _event: Any) -> Any:
        if len(grounds_among(context.selected_objects, _feet(context))) == 1:
            return self.execute(context)
        return context.window_manager.invoke_props_dialog(self, confirm_text="Plant")

    def execute(self, context: Any) -> Any:
        try:
            ground = self._ground(context)
            feet = _feet(context, ground)
            if rigs := [foot for foot in feet if getattr(foot, "pose", None)]:
                raise ValueError(f'Select the feet of "{rigs[0].name}" in Pose Mode')
            planted = plant_feet(feet, ground, align=self.align, chain_length=self.chain_length)
        except ValueError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        refs = [ref_of(stack_of(constraint)) for constraint in planted]
        warnings = [
            f"No mesh follows {ref}, so its Margin stands for the height of the ankle"
            for ref, constraint in zip(refs, planted, strict=True)
            if constraint.extent == "ORIGIN"
        ]
        warnings += [f"On {ref}: {problem.message}" for ref in refs for problem in problems(ref.owner)]
        place = f'"{ground.name}"' if ground else "the world's floor"
        self.report({"INFO"}, f"Planted {len(refs)} {'foot' if len(refs) == 1 else 'feet'} on {place}")
        for warning in warnings:
            self.report({"WARNING"}, warning)
        return {"FINISHED"}

    def _ground(self, context: Any) -> Any:
        if not self.properties.is_property_set("ground"):
            grounds = grounds_among(context.selected_objects, _feet(context))
            if len(grounds) > 1:
                raise ValueError("Several meshes are selected. Select only the ground, or choose it by name")
            self.ground = grounds[0].name if grounds else ""
        if self.ground and self.ground not in bpy.data.objects:
            raise ValueError(f'There is no object named "{self.ground}" to be the ground')
        return context.scene.objects.get(self.ground) or bpy.data.objects.get(self.ground)


CLASSES = (TETHER_OT_plant_feet,)
