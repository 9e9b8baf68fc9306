"""The Travel operator."""

from typing import Any

import bpy
from bpy import props
from bpy.types import Operator

from ..addon.api.limb.carried import bones_carrying
from ..addon.api.limb.travel import PATH_TYPES, travel


def _rigs(context: Any) -> list[Any]:
    """Return the armatures that are selected, or whose skins or art are."""
    chosen = [context.object] if context.mode == "POSE" else context.selected_objects
    found = [each for each in chosen if each.pose] or [bone.object for each in chosen for bone in bones_carrying(each)]
    return list(dict.fromkeys(found))


def _paths(objects: Any) -> list[str]:
    return [each.name for each in objects if each.type in PATH_TYPES and not bones_carrying(each)]


class TETHER_OT_travel(Operator):
    """Repeat the playing clip, and carry the character at the speed of its feet: ahead, or along the selected curve"""

    bl_idname = "tether.travel"
    bl_label = "Travel"
    bl_options = {"REGISTER", "UNDO"}

    path: props.StringProperty(
        name="Path",
        description="The curve to follow. Without one the character goes straight ahead",
        search=lambda _operator, context, _typed: _paths(context.scene.objects),
        options={"SKIP_SAVE"},
    )

    @classmethod
    def poll(cls: Any, context: Any) -> bool:
        cls.poll_message_set("Select a character that plays a walk or a run")
        return context.mode in ("OBJECT", "POSE") and bool(_rigs(context))

    def draw(self, _context: Any) -> None:
        layout: Any = self.layout
        layout.use_property_split, layout.use_property_decorate = True, False
        layout.prop(self, "path", icon="CURVE_DATA", placeholder="Straight ahead")

    def execute(self, context: Any) -> Any:
        try:
            if len(rigs := _rigs(context)) > 1:
                raise ValueError("Several characters are selected. Select one")
            made = travel(rigs[0], self._path(context))
        except ValueError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        utils: Any = bpy.utils
        units = context.scene.unit_settings
        way = utils.units.to_string(units.system, "LENGTH", made.speed * units.scale_length, precision=3)
        self.report({"INFO"}, f'"{made.parent.name}" carries the character at {way} a second')
        if made.warning:
            self.report({"WARNING"}, made.warning)
        return {"FINISHED"}

    def _path(self, context: Any) -> Any:
        if not self.properties.is_property_set("path"):
            if len(paths := _paths(context.selected_objects)) > 1:
                raise ValueError("Several curves are selected. Select only the path")
            self.path = paths[0] if paths else ""
        if self.path and self.path not in bpy.data.objects:
            raise ValueError(f'There is no object named "{self.path}" to be the path')
        return bpy.data.objects.get(self.path)


CLASSES = (TETHER_OT_travel,)
