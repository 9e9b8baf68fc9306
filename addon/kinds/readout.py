"""Readout: stand along X at a value of another owner's constraint, where a driver can read it on the same frame."""

from collections.abc import Mapping

from .core.common import TARGET
from .core.kind import Kind
from .core.settings import Integer, Menu, Option
from .core.step import Solve, Step

VALUES = (
    Option("PROGRESS", 0, "Progress", "From 0 to 1 along a line, arc, circle or curve"),
    Option("X", 1, "X", "From -1 to 1 across a rectangle or disc"),
    Option("Y", 2, "Y", "From -1 to 1 up a rectangle or disc"),
    Option("ROOM", 3, "Room", "The length or angle left before a limit"),
    Option("STRETCH", 4, "Stretch", "A limb's length, as a share of its rest length"),
    Option("ANGLE", 5, "Angle", "The turn about the one free axis, with whole turns", since_format=3),
)
RESTING = {"STRETCH": 1.0}  # What a value reads while there is none, if not 0.


class Readout(Kind):
    """Only `add_driver` makes these, on hidden Empties."""

    kind = "READOUT"
    label = "Readout"
    description = "Carry a value of the target's constraint to drivers"
    group = ""
    since_format = 2

    settings = {
        "target": TARGET,
        "readout_value": Menu("Value", "What is read", VALUES),
        # Every constraint can store one. Unlike a name or a slot, it outlasts renames and changes in a library.
        "readout_key": Integer("Readout Key", "The same on a constraint and on its readouts", hidden=True),
    }

    def measures(self, menus: Mapping[str, str]) -> tuple[str, ...]:
        return ("value",)

    def prepare(self, step: Step) -> Solve:
        return lambda pose: pose.moved((step.measured["value"], 0.0, 0.0))
