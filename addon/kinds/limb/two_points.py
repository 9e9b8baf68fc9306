"""Two Points: move, turn and stretch a piece so that it follows two points."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ...maths.arrays import Floats, Matrices, invert, norm, turn
from ...maths.scalar import Affine
from ..core.common import TARGET, share
from ..core.kernel import Settings
from ..core.old_kind import on_arrays
from ..core.old_step import Step
from ..core.settings import Menu, Option, Reference, Section
from ..core.step import Pose
from ..core.stored import Constraint
from .declarations import DEPTH_AXIS, DISTANCE_MAX, POLE, SECOND_POINT, VOLUME, VOLUME_SECTION, ratio
from .piece import Piece, as_rows
from .segment_kernel import limb_kernel
from .segment_map import limb_map
from .segment_rest import REST_SETTINGS, rest_of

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
            (Option("FIRST", 0, "First", "The target"), Option("SECOND", 1, "Second", "The second point")),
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
        **REST_SETTINGS,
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

    def rig_map(self, step: Step, to_rig: Matrices) -> Matrices:
        cameras = to_rig @ step.frames["camera"] if step.flatten == "PROJECT" else None
        rest = rest_of(step, cameras)
        step.faults.extend(rest.faults)
        return limb_map(step, rest, to_rig, cameras)

    def rig_kernel(self, settings: Settings) -> Callable[[Affine], Affine | None] | None:
        return limb_kernel(settings)

    def offers(self, name: str, constraint: Constraint) -> bool:
        return name == "STRETCH"

    def value(self, name: str, pose: Pose, step: Settings) -> float | None:
        def stretch(old: Step) -> float:
            rest = rest_of(old, None)
            old.faults.extend(rest.faults)
            change = self.rig_map(old, old.rest_frame.reshape(-1, 4, 4) @ invert(old.frames["at_rest"]))
            return float(norm(turn(change[:, :3, :3], rest.axes[:, :, 0]))[0])

        return on_arrays(step, stretch) if name == "STRETCH" else None
