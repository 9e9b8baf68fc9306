"""Drive any property by a value of a constraint."""

import secrets
from math import isfinite
from numbers import Real
from typing import Any

import bpy
import numpy as np

from ..data.stacks import Owner, TransformRef, has_shared_geometry
from ..engine.read.measures import source_of
from ..engine.results.owner import plan_of, problems_of, solved
from ..engine.upkeep import readouts
from ..kinds import READOUT_KIND
from ..kinds.core.stored import Constraint
from ..kinds.readout import RESTING, VALUES
from .arguments import constraint_in, editable_ref, entry_for
from .editing import add

_NEEDS = {
    "PROGRESS": "a line, arc, circle or curve",
    "X": "a rectangle or disc",
    "Y": "a rectangle or disc",
    "ROOM": "a limit",
    "STRETCH": "a limb",
    "ANGLE": "one free axis of rotation",
}


def add_driver(owner: Owner, constraint: Constraint | str, value: str, data: Any, path: str, index: int = -1) -> Any:
    """Drive the property at `path` of `data` by a constraint's value, such as PROGRESS, in place of any driver.

    Returns what Blender's `driver_add` does: the F-curve, or a list of them for a whole vector. Its expression is the
    value's name in lower case. Raises ValueError, and changes nothing, if there is no such value or property.
    """
    ref = editable_ref(owner)
    source = constraint_in(ref, constraint)
    _check_value(ref, source, value)
    _check_property(data, path, index)
    try:
        data.driver_remove(path, index)
        added = data.driver_add(path, index)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path!r} cannot be driven: {error}") from None
    readout = _ensure_readout(ref, source, value)
    for curve in added if isinstance(added, list) else [added]:
        curve.driver.type, curve.driver.expression = "SCRIPTED", value.lower()
        # Without the keys or the modifier that Blender starts a driver with, the value passes as it is.
        curve.keyframe_points.clear()
        for modifier in list(curve.modifiers):
            curve.modifiers.remove(modifier)
        for variable_name, read in ((value.lower(), readout), (readouts.OWNER_VARIABLE, ref.object)):
            variable = curve.driver.variables.new()
            variable.name, variable.type, variable.targets[0].id = variable_name, "TRANSFORMS", read
    return added


def checked_share(owner: Owner, constraint: Constraint | str, value: str, start: float, end: float) -> str:
    """Return `ranged_expression`, once it is sure that `add_driver` will take this value."""
    ref = editable_ref(owner)
    _check_value(ref, constraint_in(ref, constraint), value)
    if not all(isinstance(each, Real) and isfinite(each) for each in (start, end)):
        raise ValueError(f"start and end must be numbers, not {start!r} and {end!r}")
    return ranged_expression(value, start, end)


def ranged_expression(value: str, start: float, end: float) -> str:
    """Return the expression that is 0 where a value is `start`, and 1 where it is `end`."""
    if start == end:
        raise ValueError("From and To are the same, so nothing would ever change. Set them apart")
    name, span = value.lower(), f"{abs(end - start):.6g}"
    sum_ = f"{name} {'-' if start > 0 else '+'} {abs(start):.6g}" if end > start else f"{start:.6g} - {name}"
    moved = sum_ if start else name if end > start else f"-{name}"
    return moved if span == "1" else f"({moved}) / {span}" if start else f"{moved} / {span}"


def shown_values(ref: TransformRef, constraint: str, depsgraph: Any) -> dict[str, float]:
    """Return the values that a constraint has, as it was last solved. Drawing may call this."""
    plan = plan_of(depsgraph)
    with np.errstate(all="ignore"):
        found = {each.identifier: plan.value(ref, constraint, each.identifier) for each in VALUES} if plan else {}
    return {name: value for name, value in found.items() if value is not None}


def _check_value(ref: TransformRef, constraint: Constraint, value: str) -> None:
    if not isinstance(value, str) or value not in _NEEDS:
        raise ValueError(f"value cannot be {value!r}; choose from {', '.join(_NEEDS)}")
    entry = entry_for(constraint.kind)
    is_waiting = constraint.source == "SHARED" and not (constraint.target and has_shared_geometry(constraint.target))
    is_offered = not is_waiting and entry.kind.offers(value, entry.view(constraint))
    if is_offered and value == "ANGLE":  # Which axes are free depends on the whole stack.
        with solved(ref) as depsgraph:
            shown = shown_values(ref, constraint.name, depsgraph)
            is_offered = value in shown or not constraint.enabled or bool(problems_of(ref, depsgraph))
    if not is_offered:
        raise ValueError(f'"{constraint.name}" has no {value}. That needs {_NEEDS[value]}')


def _check_property(data: Any, path: str, index: int) -> None:
    if not isinstance(data, bpy.types.bpy_struct) or data.id_data is None:
        raise ValueError(f"data must be something that can be animated, such as a shape key or an object, not {data!r}")
    if data.id_data.library:
        raise ValueError(f'"{data.id_data.name}" is linked from a library; make a library override to drive it')
    if not (isinstance(path, str) and isinstance(index, int)):
        raise ValueError(f"path must be text and index a whole number, not {path!r} and {index!r}")
    try:
        present = data.path_resolve(path)
    except ValueError:
        raise ValueError(f"{data!r} has no property {path!r}") from None
    size = 1 if isinstance(present, str) or not hasattr(present, "__len__") else len(present)
    if not -1 <= index < size:
        raise ValueError(f"index must be from -1 to {size - 1} for {path!r}, not {index}")


def _ensure_readout(ref: TransformRef, constraint: Constraint, value: str) -> Any:
    if source_of(ref, constraint.readout_key) != constraint:
        constraint.readout_key = 1 + secrets.randbelow(2**31 - 1)
    key = constraint.readout_key
    if (readout := readouts.find_readout((ref, key, value))) is None:
        readout = bpy.data.objects.new(readouts.NAME, None)
        readout[readouts.ROLE], readout.location.x = True, RESTING.get(value, 0.0)
        add(readout, READOUT_KIND, target=ref.owner, readout_value=value).readout_key = key
    if not readout.library:
        readout.use_fake_user = True
    return readout
