"""Pull a handle of the geometry that is being inspected."""

from typing import Any, NamedTuple

import numpy as np
from bpy.props import StringProperty
from bpy.types import Operator

from ..addon.api.parts import shared_geometry
from ..addon.data.groups import stack_of
from ..addon.data.stacks import is_newer, ref_of
from ..addon.engine.model.rules import plain
from ..addon.engine.results.groups import shared_step
from ..addon.engine.results.owner import inspect
from ..addon.kinds.core import common
from ..addon.kinds.core.stored import Geometry
from ..addon.maths.arrays import Floats, as_matrix
from ..addon.maths.geometry.handles import Handle, Pull, Settings, handles_of
from ..addon.maths.scalar import IDENTITY
from .drag.pointer import Pointer
from .drag.status import length_text
from .stack_operator import active_constraint


class Inspected(NamedTuple):
    geometry: Geometry
    settings: Settings  # Those that act, as they were last evaluated.
    frame: Floats  # The world matrix that it is laid out in.
    handles: dict[str, Handle]


def inspected(context: Any) -> Inspected | None:
    """Return the active constraint's geometry, or else the active object's shared one. Drawing may call this."""
    depsgraph, constraint, holder = context.view_layer.depsgraph, active_constraint(context), context.active_object
    if depsgraph is None or context.mode not in ("OBJECT", "POSE") or holder is None or not holder.visible_get():
        return None
    geometry = step = None
    result = constraint and inspect(ref_of(stack_of(constraint)), depsgraph)
    if result and constraint.name in result.names:
        step = result.steps()[result.names.index(constraint.name)]
        is_shared = step.menus.get("source") == "SHARED" and constraint.target
        geometry = constraint.target.tether.geometry if is_shared else constraint.geometry
    if not (step and step.kind.geometry_types) and context.mode == "OBJECT" and (geometry := shared_geometry(holder)):
        step = shared_step(holder, depsgraph)
    if not (geometry and step and "geometry.center" in step.values) or step.has_failed:
        return None
    if geometry.is_property_readonly("center") or geometry.id_data.library or is_newer(geometry.id_data):
        return None
    name = step.menus["geometry.type"]
    settings = {key: np.array(step.values[f"geometry.{key}"], float) for key in common.GEOMETRY_SETTINGS[name]}
    frame = as_matrix(step.frames.get("geometry", step.frames.get("space", IDENTITY)))
    return Inspected(geometry, settings, frame, handles_of(name, settings))


class TETHER_OT_pull_handle(Operator):
    """Drag to edit the geometry"""

    bl_idname = "tether.pull_handle"
    bl_label = "Edit Tether Geometry"
    bl_options = {"UNDO", "INTERNAL", "BLOCKING"}

    handle: StringProperty(name="Handle", options={"HIDDEN"})

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        found = inspected(context)
        handle = found.handles.get(properties.handle) if found else None
        return common.GEOMETRY[handle.setting].description if handle else ""

    @classmethod
    def poll(cls: Any, context: Any) -> bool:
        cls.poll_message_set("Needs a 3D view, and an active constraint or object with geometry that can be edited")
        return bool(context.area and context.area.type == "VIEW_3D" and inspected(context))

    def invoke(self, context: Any, event: Any) -> Any:
        found = inspected(context)
        if found is None or self.handle not in found.handles:
            self.report({"ERROR"}, f"This geometry has no handle {self.handle!r}")
            return {"CANCELLED"}
        self._geometry, self._setting = found.geometry, found.handles[self.handle].setting
        self._before, self._pointer = plain(getattr(found.geometry, self._setting)), Pointer(context, event)
        self._pull = Pull(found.handles[self.handle], found.settings, found.frame, self._ray(context))
        context.workspace.status_text_set("Release: Confirm     Esc, Right Click: Cancel     Shift: Precise")
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> Any:
        if event.type in ("ESC", "RIGHTMOUSE"):
            self.cancel(context)
            return {"CANCELLED"}
        if event.type == "LEFTMOUSE" and event.value == "RELEASE":
            self._clear_texts(context)
            is_changed = plain(getattr(self._geometry, self._setting)) != self._before
            return {"FINISHED" if is_changed else "CANCELLED"}
        if event.type == "MOUSEMOVE":
            self._pointer.follow(event, is_precise=event.shift)
            value = self._pull.value(self._ray(context))
            setattr(self._geometry, self._setting, value.tolist())
            context.area.header_text_set(self._header(context, value))
        return {"RUNNING_MODAL"}

    def cancel(self, context: Any) -> None:
        setattr(self._geometry, self._setting, self._before)
        self._clear_texts(context)

    def _ray(self, context: Any) -> Any:
        return np.array(self._pointer.ray(context))

    def _header(self, context: Any, value: Floats) -> str:
        setting = common.GEOMETRY[self._setting]
        is_angle, numbers = getattr(setting, "unit", "") == "ANGLE", np.ravel(value).tolist()
        texts = [f"{np.degrees(each):.1f}°" if is_angle else length_text(context, each) for each in numbers]
        return f"{setting.label}: {'  '.join(texts)}"

    def _clear_texts(self, context: Any) -> None:
        context.area.header_text_set(None)
        context.workspace.status_text_set(None)


CLASSES = (TETHER_OT_pull_handle,)
