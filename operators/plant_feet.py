"""The Plant Feet operator."""

from typing import Any

import bpy
from bpy import props
from bpy.types import Operator

from ..addon.api.arguments import refs_of
from ..addon.api.limb.legs import ends_by_goal
from ..addon.api.limb.plant_feet import grounds_among, plant_feet
from ..addon.api.limb.travel_parent import MARK
from ..addon.api.queries import problems
from ..addon.data.groups import stack_of
from ..addon.data.stacks import Owner, TransformRef, ref_of
from .selection import selected_owners


def _grounds(_operator: Any, context: Any, _typed: str) -> list[str]:
    return [each.name for each in grounds_among(context.scene.objects, _feet(context))]


def _feet(context: Any, ground: Any = None) -> list[Owner]:
    """Return the selected bones, or else armatures, also by their Travel Empty. Else the active mesh is ground."""
    selected = selected_owners(context)
    if context.mode == "POSE":
        return selected or [context.object]
    carried = [child for each in context.selected_objects if MARK in each for child in each.children_recursive]
    if rigs := [each for each in dict.fromkeys(selected + carried) if getattr(each, "type", "") == "ARMATURE"]:
        return rigs
    if ground is None and len(selected) > 1 and context.active_object:
        ground = context.active_object if context.active_object.type == "MESH" else None
    return [owner for owner in selected if owner != ground]


def _is_lone_goal(owners: list[Owner]) -> bool:
    """Rig Character leaves one goal selected, often a hand's. Nobody means to walk on that alone."""
    refs = refs_of(owners, "feet")
    return len(refs) == 1 and refs[0] in ends_by_goal()


class TETHER_OT_plant_feet(Operator):
    """Walk the selected character, or the selected feet, over the selected ground. No key changes"""

    bl_idname = "tether.plant_feet"
    bl_label = "Plant Feet"
    bl_options = {"REGISTER", "UNDO"}

    ground: props.StringProperty(
        name="Ground",
        description="The mesh or drawing to stand on. Without one the feet stay above the world's floor",
        search=_grounds,
        options={"SKIP_SAVE"},
    )
    follow: props.BoolProperty(
        name="Follow", description="Take the feet down as well as up, and the body with them", options={"SKIP_SAVE"}
    )
    lock: props.BoolProperty(name="Lock", description="Keep a standing foot from sliding", options={"SKIP_SAVE"})
    align: props.FloatProperty(
        name="Align",
        description="How far a foot tilts with the slope under it",
        default=1,
        min=0,
        max=1,
        subtype="FACTOR",
    )
    chain_length: props.IntProperty(
        name="Chain Length",
        description="How many bones of each leg bend. A leg that is found from the armature bends as a whole",
        default=2,
        min=1,
        soft_max=4,
        max=255,
    )

    @classmethod
    def poll(cls: Any, context: Any) -> bool:
        cls.poll_message_set("Select the ground and the armature")
        return context.mode in ("OBJECT", "POSE") and bool(_feet(context))

    def draw(self, _context: Any) -> None:
        layout: Any = self.layout
        layout.use_property_split, layout.use_property_decorate = True, False
        layout.prop(self, "ground", icon="MESH_GRID", placeholder="The world's floor")
        for name in ("follow", "lock", "align", "chain_length"):
            layout.prop(self, name)

    def invoke(self, context: Any, _event: Any) -> Any:
        for name in ("follow", "lock"):  # A script that names neither gets neither.
            if not self.properties.is_property_set(name):
                setattr(self, name, True)
        if len(grounds_among(context.selected_objects, _feet(context))) == 1:
            return self.execute(context)
        return context.window_manager.invoke_props_dialog(self, confirm_text="Plant")

    def execute(self, context: Any) -> Any:
        try:
            ground = self._ground(context)
            options = {"align": self.align, "follow": self.follow, "lock": self.lock}
            feet: list[Any] = _feet(context, ground)
            if (self.follow or self.lock) and context.mode == "POSE" and _is_lone_goal(feet):
                feet = [feet[0].id_data]
            planted = plant_feet(feet, ground, chain_length=self.chain_length, **options)
        except ValueError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        refs = [ref_of(stack_of(constraint)) for constraint in planted]
        warnings = [
            f"No mesh follows {ref}, so its Margin stands for the height of the ankle"
            for ref, constraint in zip(refs, planted, strict=True)
            if constraint.extent == "ORIGIN"
        ]
        bodies = dict.fromkeys(TransformRef(each.target) for each in planted if self.follow or self.lock)
        warnings += [f"On {ref}: {problem.message}" for ref in (*bodies, *refs) for problem in problems(ref.owner)]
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
