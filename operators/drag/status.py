"""What the header and the status bar say during a drag."""

import math
from typing import Any

from bpy.utils import units  # type: ignore[attr-defined]

from ...addon.api.drag.drag import Drag
from ...addon.api.queries import shown_value
from ...addon.data.stacks import TransformRef
from ...addon.engine.results.owner import inspect
from ...addon.maths.arrays import invert
from .keymap import TransformKeys

_ACTIONS = (
    ("Confirm", "CONFIRM"),
    ("Cancel", "CANCEL"),
    ("Axis", "AXIS_X", "AXIS_Y", "AXIS_Z"),
    ("Plane", "PLANE_X", "PLANE_Y", "PLANE_Z"),
    ("Increments", "SNAP_INV_ON"),
    ("Precise", "PRECISION"),
    ("Move", "TRANSLATE"),
    ("Rotate", "ROTATE"),
)


def show_keys(context: Any, keys: TransformKeys) -> None:
    bound = {text: ", ".join(filter(None, map(keys.label, actions))) for text, *actions in _ACTIONS}
    context.workspace.status_text_set("      ".join(f"{text}: {names}" for text, names in bound.items() if names))


def show_reading(context: Any, drag: Drag, guidance: str = "") -> None:
    context.area.header_text_set(f"{reading(context, drag)}     {guidance}".rstrip())


def clear_status(context: Any) -> None:
    context.window.workspace.status_text_set(None)
    if context.area:
        context.area.header_text_set(None)


def reading(context: Any, drag: Drag) -> str:
    """Return the first owner's angle, or its position in its stack's space and the value of each slider."""
    owner = drag.owners[0]
    if drag.mode == "ROTATE":
        return f"{owner.name}     Turned: {_without_minus_zero(math.degrees(drag.angle), 1):.1f}°"
    position, sliders = owner.location, []
    if result := inspect(TransformRef.of(owner), context.evaluated_depsgraph_get()):
        position = (invert(result.space[None])[0] @ result.shown)[:3, 3]
        values = {name: shown_value(result, name, "PROGRESS") for name in result.names}
        sliders = [f"{name}: {value:.0%}" for name, value in values.items() if value is not None]
    lengths = [f"{axis}: {length_text(context, value)}" for axis, value in zip("XYZ", position, strict=True)]
    return "     ".join([owner.name, *lengths, *sliders])


def length_text(context: Any, value: float) -> str:
    settings = context.scene.unit_settings
    scale = 1 if settings.system == "NONE" else settings.scale_length
    return str(units.to_string(settings.system, "LENGTH", _without_minus_zero(value, 4) * scale, precision=4))


def _without_minus_zero(value: float, digits: int) -> float:
    return round(float(value), digits) + 0.0
