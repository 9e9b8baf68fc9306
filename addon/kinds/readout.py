"""Readout: stand along X at a value of another owner's constraint, where a driver can read it on the same frame."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..maths import scalar
from ..maths.arrays import Floats, invert, norm, turn
from ..maths.rotation.scalar import from_euler
from ..maths.scalar import Vector
from ..maths.tolerances import TINY
from .core.chain import ChainConstraint
from .core.common import TARGET
from .core.kernel import Kernel, Settings, solve_by_kernels
from .core.kind import Kind
from .core.settings import LARGEST, Integer, Menu, Option
from .core.step import Poses, Step
from .core.stored import Constraint
from .limb.segment_rest import rest_of
from .limb.two_points import TwoPoints
from .position.geometry import shape_of, stored_geometry

VALUES = (
    Option("PROGRESS", 0, "Progress", "From 0 to 1 along a line, arc, circle or curve"),
    Option("X", 1, "X", "From -1 to 1 across a rectangle or disc"),
    Option("Y", 2, "Y", "From -1 to 1 up a rectangle or disc"),
    Option("ROOM", 3, "Room", "The length or angle left before a limit"),
    Option("STRETCH", 4, "Stretch", "A limb's length, as a share of its rest length"),
)
RESTING = {"STRETCH": 1.0}  # What a value reads while there is none, if not 0.
_PATHS = ("LINE", "ARC", "CIRCLE", "CURVE")
_BOARDS = ("RECTANGLE", "DISC", "CIRCLE", "SECTOR", "ARC")


class Solved(NamedTuple):
    """One constraint, and what became of its owner."""

    step: Step
    shown: Poses
    matrices: tuple[Floats, Floats]  # The owner's input and what is shown, in the world.
    stretch: float  # Of the chain that it ends.


class Readout(Kind):
    """Only `add_driver` makes these, on hidden Empties."""

    kind = "READOUT"
    label = "Readout"
    description = "Carry a value of the target's constraint to drivers"
    group = ""
    since_format = 2
    crowd = 2**31  # Its `solve` only calls the kernels.

    settings = {
        "target": TARGET,
        "readout_value": Menu("Value", "What is read", VALUES),
        # Every constraint can store one. Unlike a name or a slot, it outlasts renames and changes in a library.
        "readout_key": Integer("Readout Key", "The same on a constraint and on its readouts", hidden=True),
    }

    def measures(self, menus: Mapping[str, str]) -> tuple[str, ...]:
        return ("value",)

    def kernel(self, settings: Settings) -> Kernel:
        return lambda pose: pose.moved((settings.measured["value"], 0.0, 0.0))

    def solve(self, poses: Poses, step: Step) -> Poses:
        return solve_by_kernels(poses, step)


def offers(kind: Kind, constraint: Constraint, name: str) -> bool:
    """Tell whether a stored constraint has one of `VALUES`."""
    shape = stored_geometry(constraint).type if kind.geometry_types else None
    if name == "PROGRESS":
        return type(kind).progress is not Kind.progress and shape in (*_PATHS, None)
    if name == "ROOM":
        return type(kind).room is not Kind.room and kind.shows("limit_behaviour", constraint)
    return isinstance(kind, ChainConstraint | TwoPoints) if name == "STRETCH" else shape in _BOARDS


def value_of(name: str, solved: Solved) -> float | None:
    """Return one of `VALUES`, or None if the constraint has no such thing or cannot be solved."""
    step, shown = solved.step, solved.shown
    found: Any
    if name == "PROGRESS":
        found = step.kind.progress(shown, step)
    elif name == "ROOM":
        found = step.kind.room(shown, step)
    elif name == "STRETCH":
        found = [solved.stretch] if isinstance(step.kind, ChainConstraint) else _piece_stretch(solved)
    else:
        found = _across(step, shown, "XY".index(name))
    is_sound = found is not None and np.isfinite(found[0]) and not any(fault.passes_input for fault in step.faults)
    return float(found[0]) if is_sound else None


def _across(step: Step, shown: Poses, axis: int) -> Floats | None:
    if step.menus.get("geometry.type") not in _BOARDS:
        return None
    is_rectangle = step.menus["geometry.type"] == "RECTANGLE"
    half = step.values["geometry.size"][:, axis] / 2 if is_rectangle else step.values["geometry.radius"]
    own = shape_of(step).placement.flat.own(shown.position)[:, axis]
    return np.where(half > 0, np.clip(own / np.maximum(half, TINY), -1, 1), 0)


def value_kernel(name: str, menus: Mapping[str, str], values: Mapping[str, Any]) -> Callable[[Vector], float] | None:
    """Return `value_of` for a place in the stack's space, in plain floats: for the inline sliders of a face board."""
    shape = menus.get("geometry.type") if menus.get("source") == "INLINE" else None
    if shape == "LINE" and name == "PROGRESS":
        start, low = values["geometry.start"], 0.0
        span = scalar.subtract(values["geometry.end"], start)
    elif shape in _BOARDS and name in ("X", "Y"):
        half = values["geometry.size"]["XY".index(name)] / 2 if shape == "RECTANGLE" else values["geometry.radius"]
        start, span, low = scalar.ZERO, (half, 0.0, 0.0) if name == "X" else (0.0, half, 0.0), -1.0
    else:
        return None
    if not TINY < (squared := scalar.dot(span, span)) < LARGEST:
        return None
    turned = from_euler(values["geometry.rotation"], 0)
    origin = scalar.add(values["geometry.center"], scalar.turn(turned, start))
    slope = scalar.scaled(scalar.turn(turned, span), 1 / squared)
    return lambda place: min(max(scalar.dot(scalar.subtract(place, origin), slope), low), 1.0)


def _piece_stretch(solved: Solved) -> Floats | None:
    step, (given, shown) = solved.step, solved.matrices
    if not isinstance(step.kind, TwoPoints):
        return None
    rest = rest_of(step, None)
    step.faults.extend(rest.faults)
    to_rig = step.rest_frame.reshape(-1, 4, 4) @ invert(step.frames["at_rest"])
    in_rig = to_rig @ shown @ invert(given[None]) @ step.frames["local"] @ rest.frame_inverse
    return norm(turn(in_rig[:, :3, :3], rest.axes[:, :, 0]))
