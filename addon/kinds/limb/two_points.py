"""Two Points: move, turn and stretch a piece so that it follows two points."""

from collections.abc import Mapping
from math import hypot
from typing import Any

import numpy as np

from ...maths.arrays import Floats, invert
from ...maths.scalar import compose, inverse, linear_of, turn
from ..core.common import TARGET, share
from ..core.settings import Menu, Option, Reference, Section, Toggle
from ..core.step import Pose, Step
from ..core.stored import Constraint
from .declarations import DEPTH_AXIS, DISTANCE_MAX, POLE, SECOND_POINT, VOLUME, VOLUME_SECTION, ratio
from .piece import Piece, RigMap, as_rows, matrix_setting, rest_settings
from .segment import prepare_map, prepare_rest

_ORIENTATION = ("skew", "roll", "pole_target", "depth_axis", "flatten", "camera", "transform_type")


class TwoPoints(Piece):
    kind = "TWO_POINTS"
    label = "Two Points"
    description = "Move, turn and stretch the owner so that it follows two points"
    icon = "CON_STRETCHTO"

    settings = {
        "target": TARGET,
        "second_target": SECOND_POINT,
        "primary": Menu(
            "Primary",
            "The point that the limb starts from",
            (Option("FIRST", 0, "First", "The first point"), Option("SECOND", 1, "Second", "The second point")),
        ),
        "distance_min": ratio(
            "Min Length", "The least length, as a share of the rest length; 0 for none", 0.0, 1, on_value=0.5
        ),
        "distance_max": DISTANCE_MAX,
        "smoothing": ratio(
            "Smoothing", "The share of the rest length over which stretching tapers off past the maximum", 0.0, 2
        ),
        "point_balance": share(
            "Point Balance", "Where a limited limb sits: 0 at the primary point, 1 at the other", 0.0
        ),
        **VOLUME,
        "skew": share("Skew", "0 turns the piece to follow the points, 1 shears it", 0.0),
        "flatten": Menu(
            "Flatten",
            "What happens when the points differ in depth",
            (
                Option("ALLOW_3D", 0, "Allow 3D", "Follow the points in space"),
                Option("IGNORE_3D", 1, "Ignore 3D", "Stay at the depth of the primary point"),
                Option("PROJECT", 2, "Project", "Follow the points as the camera sees them"),
            ),
        ),
        "camera": Reference("Camera", "The camera to project through; the scene's if empty", object_types=("CAMERA",)),
        "depth_axis": DEPTH_AXIS,
        "roll": Menu(
            "Roll",
            "How the piece turns about the limb",
            (
                Option("PLANE", 0, "Plane", "Turn about the depth axis, then tilt, so flat art never shows its back"),
                Option("SWING", 1, "Swing", "Take the shortest arc"),
                Option("POLE", 2, "Pole", "The side that faced the pole at bind keeps facing it"),
            ),
        ),
        "pole_target": POLE,
        "transform_type": Menu(
            "Transform Type",
            "What the piece takes from the primary point",
            (
                Option("TRANSLATE", 0, "Translate", "Only its position"),
                Option("TRANSFORM", 1, "Transform", "Also its rotation, scale and shear, after stretching"),
                Option(
                    "LOCAL_TRANSFORM", 2, "Local Transform", "Also its rotation, scale and shear, before stretching"
                ),
            ),
        ),
        **rest_settings(target="first point", second_target="second point", pole_target="pole"),
        "rest_camera": matrix_setting("Rest of the Camera", "The camera's matrix at bind"),
        "has_rest_pole_target": Toggle("Pole Bound", "The pole's rest is stored", hidden=True),
        "has_rest_camera": Toggle("Camera Bound", "The camera's rest is stored", hidden=True),
        "rest_orthographic": Toggle("Orthographic at Rest", "The camera was orthographic at bind", hidden=True),
    }

    sections = (
        Section("Length", ("distance_min", "distance_max", "smoothing", "point_balance")),
        VOLUME_SECTION,
        Section("Orientation", _ORIENTATION, is_closed=True),
    )
    bind_points = ("target", "second_target")

    def bind(self, frames: Mapping[str, Floats], is_orthographic: bool) -> dict[str, Any]:
        return {
            **super().bind(frames, is_orthographic),
            "has_rest_pole_target": "pole_target" in frames,
            "has_rest_camera": "camera" in frames,
            "rest_orthographic": is_orthographic,
        }

    def bind_late(
        self, constraint: Constraint, name: str, frames: Mapping[str, Floats], is_orthographic: bool
    ) -> dict[str, Any]:
        if name not in ("pole_target", "camera"):
            return {}
        in_rig = np.reshape(constraint.rest_frame, (4, 4)) @ invert(frames["at_rest"][None])[0] @ frames[name]
        settings = {f"rest_{name}": as_rows(in_rig), f"has_rest_{name}": True}
        return {**settings, "rest_orthographic": is_orthographic} if name == "camera" else settings

    def drag_handles(self, constraint: Constraint) -> tuple[str, ...]:
        return self.bind_points if constraint.primary == "FIRST" else self.bind_points[::-1]

    def draw_buttons(self, layout: Any, constraint: Constraint) -> None:
        if not (constraint.target and constraint.second_target):
            layout.operator("tether.add_points", icon="ADD")

    def references(self, menus: Mapping[str, str]) -> tuple[str, ...]:
        pole = ("pole_target",) if menus["roll"] == "POLE" else ()
        camera = ("camera",) if menus["flatten"] == "PROJECT" else ()
        return ("target", "second_target", *pole, *camera)

    def shows(self, name: str, constraint: Constraint) -> bool:
        match name:
            case "smoothing":
                return bool(constraint.distance_max > 0)
            case "point_balance":
                return bool(constraint.distance_min > 0 or constraint.distance_max > 0)
            case "camera":
                return bool(constraint.flatten == "PROJECT")
            case "pole_target":
                return bool(constraint.roll == "POLE")
            case "depth_axis":
                swings_flat = constraint.roll == "SWING" and constraint.volume_mode == "FLAT"
                return bool(swings_flat or constraint.roll == "PLANE" or constraint.flatten == "IGNORE_3D")
        return True

    def prepare_map(self, step: Step) -> RigMap:
        return prepare_map(step)

    def offers(self, name: str, constraint: Constraint) -> bool:
        return name == "STRETCH"

    def value(self, name: str, pose: Pose, step: Step) -> float | None:
        if name != "STRETCH":
            return None
        to_rig = compose(step.rest_frame[:12], inverse(step.frames["at_rest"]))
        return hypot(*turn(linear_of(step.kept(prepare_map)(to_rig)), step.kept(prepare_rest)(to_rig).along))
