"""Choose the drawings that a control swaps."""

import re
from typing import Any

from bpy.props import BoolProperty, CollectionProperty, StringProperty
from bpy.types import Operator, PropertyGroup

from ..addon.api.drag.handles import is_art
from ..addon.api.drawings import drive_drawings, swap_drawings
from ..addon.api.limb.layers import all_layers
from ..addon.data.grease_pencil import layers_in
from ..addon.data.stacks import Owner, TransformRef
from ..addon.kinds.core.stored import Constraint
from .drivers import RangedDrive
from .selection import set_selected
from .translation import Layout


class TetherDrawingChoice(PropertyGroup):
    object: StringProperty(name="Object")
    layer: StringProperty(name="Layer")
    is_chosen: BoolProperty(name="Swap", description="This is one of the drawings", default=True)


class _Choosing:
    drawings: CollectionProperty(name="Drawings", type=TetherDrawingChoice, options={"SKIP_SAVE", "HIDDEN"})

    def offer(self, context: Any, control: Any = None) -> None:
        """List the selected art, or else all of it. Of a single Grease Pencil object, that is its layers."""
        selected = _art_among(context.selected_objects, control)
        for art in selected or _art_among(context.scene.objects, control):
            layers = [layer.name for layer in all_layers(art)] if len(selected) < 2 else []
            for name in [""] * (len(selected) != 1 or not layers) + layers:
                choice = self.drawings.add()
                choice.object, choice.layer = art.name, name
                choice.is_chosen = len(selected) > 1 or (bool(selected) and len(layers) == 1)

    def draw_choices(self, layout: Any) -> None:
        if any(each.layer for each in self.drawings):
            layout.label(text="Tick several layers, or one for its frames")
        flow = layout.column_flow(columns=1 + len(self.drawings) // 20, align=True)
        for each in self.drawings:
            flow.prop(each, "is_chosen", text=each.layer or each.object, translate=False)

    def chosen(self, context: Any, control: Any = None) -> tuple[list[Any], list[str]]:
        """Return the objects and the names of the layers."""
        if not self.drawings:
            self.offer(context, control)
        ticked = [each for each in self.drawings if each.is_chosen]
        objects = [context.scene.objects.get(name) for name in dict.fromkeys(each.object for each in ticked)]
        return objects, [each.layer for each in ticked if each.layer]


class TETHER_OT_drive_drawings(_Choosing, RangedDrive):
    """Let this value choose which one of some drawings is shown"""

    bl_idname = "tether.drive_drawings"
    bl_label = "Drive Drawings"

    def guess(self, context: Any, owner: Owner) -> None:
        self.offer(context, owner.id_data)
        if not self.drawings:
            raise ValueError("The scene has no drawings. Add some image planes or Grease Pencil layers first")

    def draw(self, context: Any) -> None:
        self.draw_choices(Layout(self.layout).column())
        super().draw(context)

    def edit(self, context: Any, owner: Owner, constraint: Constraint) -> None:
        drive_drawings(owner, constraint, self.value, *self.chosen(context, owner.id_data), *self.span())


class TETHER_OT_swap_drawings(_Choosing, Operator):
    """Add a slider that shows one drawing at a time: of the selected objects, of some layers, or of a layer's frames"""

    bl_idname = "tether.swap_drawings"
    bl_label = "Swap Drawings"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls: Any, context: Any) -> bool:
        cls.poll_message_set("In Object Mode, select two drawings or more, or a Grease Pencil object")
        art = list(filter(is_art, context.selected_objects))
        return bool(context.mode == "OBJECT" and (len(art) > 1 or any(map(layers_in, art))))

    def invoke(self, context: Any, _event: Any) -> Any:
        self.offer(context)
        if all(each.is_chosen for each in self.drawings):
            return self.execute(context)
        return context.window_manager.invoke_props_dialog(self)

    def draw(self, _context: Any) -> None:
        self.draw_choices(Layout(self.layout))

    def execute(self, context: Any) -> Any:
        try:
            knob = TransformRef.of(swap_drawings(*self.chosen(context)))
        except ValueError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        for each in context.selected_objects:
            each.select_set(False)
        set_selected(knob.object, True)
        context.view_layer.objects.active = knob.object
        self.report({"INFO"}, f"Slide {knob}{' in Pose Mode' * bool(knob.bone)} to swap the drawings")
        return {"FINISHED"}


def _art_among(objects: Any, control: Any) -> list[Any]:
    """Sort by name, with "Mouth 2" before "Mouth 10"."""
    found = [each for each in objects if is_art(each) and each != control]
    return sorted(found, key=lambda each: re.sub(r"\d+", lambda digits: digits[0].zfill(12), each.name.casefold()))


CLASSES = (TetherDrawingChoice, TETHER_OT_drive_drawings, TETHER_OT_swap_drawings)
