"""The axis keys, typed numbers and increments of a drag, as Blender's G and R have them."""

import math
from typing import Any

import numpy as np

from ...addon.api.drag.drag import MOST_TURN, Drag
from ...addon.api.drag.guide import ORIENTATIONS
from ...addon.data.stacks import TransformRef
from ...addon.engine.graph.parenting import read_pose
from ...addon.engine.graph.relations import parent_of
from ...addon.maths.tolerances import LARGEST
from .keymap import TransformKeys
from .numbers import TypedNumbers, typed_unit

_AXES = {"AXIS_X": "X", "AXIS_Y": "Y", "AXIS_Z": "Z", "PLANE_X": "YZ", "PLANE_Y": "XZ", "PLANE_Z": "XY"}
_GRID_PIXELS = 12  # Blender steps by the first power of ten that is wider than half of this.


class Guidance:
    def __init__(self, context: Any, keys: TransformKeys, region: Any, drag: Drag) -> None:
        self._keys, self._drag, self._numbers = keys, drag, TypedNumbers()
        self._axes, self._presses = "", 0  # How often the key of these axes has been pressed.
        slots = context.scene.transform_orientation_slots
        own = slots[1 if drag.mode == "MOVE" else 2]
        slot = own if own.use else slots[0]
        self._names = slot.type, "LOCAL" if slot.type == "GLOBAL" else "GLOBAL"
        self._orientations = _orientation(context, slot, region, TransformRef.of(drag.owners[0])), self._names[1]
        self._increments = _increments(context, region, drag.mode)
        settings = context.scene.tool_settings
        affects = settings.use_snap_translate if drag.mode == "MOVE" else settings.use_snap_rotate
        self._snaps = bool(
            settings.use_snap and affects and not settings.snap_elements.isdisjoint({"INCREMENT", "GRID"})
        )
        self._increment = 0.0

    def take(self, context: Any, event: Any, actions: list[str]) -> bool:
        """Guide the drag by an event, and tell whether it was a key that changed the guide."""
        before = self._increment
        self._snaps ^= "SNAP_TOGGLE" in actions
        is_stepped = self._snaps != self._keys.is_held("SNAP_INV_ON", event)
        self._increment = self._increments[self._keys.is_held("PRECISION", event)] * is_stepped
        is_changed = "SNAP_TOGGLE" not in actions and self._numbers.take(event, self._count)
        if not is_changed and (axes := next((_AXES[each] for each in actions if each in _AXES), "")):
            self._presses = (self._presses if axes == self._axes else 0) + 1
            self._axes, self._presses = (axes, self._presses) if self._presses <= 2 else ("", 0)
            is_changed = True
        elif "CONS_OFF" in actions:
            self._axes, self._presses, is_changed = "", 0, True
        values = None
        if self._numbers:
            most = LARGEST if self._drag.mode == "MOVE" else MOST_TURN
            values = np.multiply(self._numbers.values(self._count), typed_unit(context, self._drag.mode)).clip(
                -most, most
            )
        self._drag.guide(self._axes, self._orientations[self._presses == 2], self._increment, values)
        return is_changed or before != self._increment

    @property
    def is_typed(self) -> bool:
        return bool(self._numbers)

    def text(self) -> str:
        """Return what the header says of it."""
        parts = [self._numbers.text(self._count)] if self._numbers else []
        if self._axes:
            word = "along" if self._drag.mode == "MOVE" or len(self._axes) == 2 else "about"
            parts.append(f"{word} {self._names[self._presses == 2].lower()} {' and '.join(self._axes)}")
        return " ".join(parts)

    @property
    def _count(self) -> int:
        return (len(self._axes) or 3) if self._drag.mode == "MOVE" else 1


def _orientation(context: Any, slot: Any, region: Any, ref: TransformRef) -> Any:
    """Return a transform orientation as `Drag.guide` takes it."""
    if slot.custom_orientation:
        return slot.custom_orientation.matrix.copy()
    if slot.type == "VIEW":
        return region.data.view_rotation.to_matrix()
    if slot.type == "CURSOR":
        return context.scene.cursor.matrix.to_3x3()
    if slot.type == "PARENT":
        parent = parent_of(ref)
        if parent is None:
            return "GLOBAL"
        return read_pose(parent, parent.object.evaluated_get(context.evaluated_depsgraph_get()))[:3, :3]
    return slot.type if slot.type in ORIENTATIONS else "LOCAL"


def _increments(context: Any, region: Any, mode: str) -> tuple[float, float]:
    """Return the usual step and the precise one."""
    settings, view = context.scene.tool_settings, region.data
    if mode == "ROTATE":
        return settings.snap_angle_increment_3d, settings.snap_angle_increment_3d_precision
    unit_settings, step = context.scene.unit_settings, context.space_data.overlay.grid_scale
    if unit_settings.system != "NONE":
        step *= (0.3048 if unit_settings.system == "IMPERIAL" else 1) / unit_settings.scale_length
    if not view.is_perspective and view.is_orthographic_side_view and step:
        step *= 10 ** math.ceil(math.log10(_GRID_PIXELS / (region.width * view.window_matrix[0][0]) / step))
    return step, step / 10
