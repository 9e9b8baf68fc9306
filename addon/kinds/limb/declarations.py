"""The settings that the limb kinds share."""

from ...maths.scalar import Vector
from ..core.settings import Menu, Number, Off, Option, Reference, Section, Setting


def ratio(label: str, description: str, default: float, slider_max: float, *, on_value: float = 0.0) -> Number:
    """Declare a share of a rest length or width. With `on_value` it is a limit, which 0 turns off."""
    off = Off("No Limit", on_value) if on_value else None
    return Number(label, description, default, unit="FACTOR", minimum=0, slider=(0, slider_max), off=off)


def crossed_message(name: str) -> str:
    """Word the problem MIN_ABOVE_MAX, for the Length or the Width."""
    return f"Min {name} is above Max {name}. Lower it, or set the maximum to 0 for none."


SECOND_POINT = Reference("Second Point", "The second object or bone that the piece follows", "second_subtarget")
POLE = Reference("Pole", "The object or bone that the limb's bend or width points at", "pole_subtarget")

DISTANCE_MAX = ratio("Max Length", "The most length, as a share of the rest length; 0 for none", 0.0, 4, on_value=1.5)

DEPTH_AXIS = Menu(
    "Depth Axis",
    "The normal of the drawing plane, with the rig at rest",
    (
        Option("Y", 1, "Y", "Art that faces the front view"),
        Option("X", 0, "X", "Art that faces the side view"),
        Option("Z", 2, "Z", "Art that faces the top view"),
    ),
)
AXES: dict[str, Vector] = {"X": (1.0, 0.0, 0.0), "Y": (0.0, 1.0, 0.0), "Z": (0.0, 0.0, 1.0)}

VOLUME: dict[str, Setting] = {
    "volume": Number(
        "Volume",
        "0 keeps the width, 1 keeps the area or volume, more exaggerates and less than 0 reverses",
        0.75,
        unit="FACTOR",
        slider=(-1, 2),
    ),
    "volume_min": ratio(
        "Min Width", "The least width, as a share of the rest width; 0 for none", 0.25, 1, on_value=0.25
    ),
    "volume_max": ratio("Max Width", "The most width, as a share of the rest width; 0 for none", 2.0, 4, on_value=2.0),
    "volume_mode": Menu(
        "Volume Mode",
        "Which axes thin and bulge",
        (
            Option("FLAT", 0, "Flat", "Only the width in the plane of the drawing, or of the bend"),
            Option("ROUND", 1, "Round", "Both axes across the limb"),
        ),
    ),
}
VOLUME_SECTION = Section("Volume", ("volume", "volume_mode", "volume_min", "volume_max"))
