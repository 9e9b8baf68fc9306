"""Multi Points: give a piece the map that best fits the motion of any number of points."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...maths.arrays import Floats
from ...maths.limb.best_fit import BestFit
from ...maths.scalar import Affine, origin_of, transform
from ..core.settings import Menu, Option
from ..core.sketch import LIMB, LIMB_POINT, Sketch
from ..core.step import Pose, Step, UnsolvableError
from ..core.stored import Constraint
from .piece import Piece, RigMap, as_rows, check_rest_frame, rest_settings
from .three_points import faded


class MultiPoints(Piece):
    """The location of each of its `points` holds that point's rest."""

    kind = "MULTI_POINTS"
    label = "Multi Points"
    description = "Move the owner so that it follows three or more points as closely as it can, as a patch or a face"
    icon = "POINTCLOUD_DATA"
    since_format = 3
    has_points = True
    least_points = 3

    settings = {
        "fit": Menu(
            "Fit",
            "What the piece may do to follow its points",
            (
                Option("RIGID", 0, "Rigid", "Move and turn"),
                Option("EVEN_SCALE", 1, "Even Scale", "Also grow and shrink, keeping its shape"),
                Option("AFFINE", 2, "Affine", "Also stretch and shear"),
            ),
        ),
        **rest_settings(),
    }
    bind_points = ("points",)

    def point_names(self, constraint: Constraint) -> tuple[str, ...]:
        return _names(max(len(constraint.points), self.least_points))

    def bind(self, frames: Mapping[str, Floats], is_orthographic: bool) -> dict[str, Any]:
        rests = {f"rest_{name}": as_rows(frame) for name, frame in frames.items() if name.startswith("point.")}
        return super().bind(frames, is_orthographic) | rests

    def prepare_map(self, step: Step) -> RigMap:
        names = _names(len(rests := np.reshape(step.points, (-1, 3))))
        if len(names) < self.least_points:
            message = f"It needs three points or more, and has {len(names)}. Add some, or press Make Points."
            raise UnsolvableError("TOO_FEW_POINTS", message)
        if not step.is_bound:
            raise UnsolvableError("NOT_BOUND", "The piece has no rest pose. Set all its points, then Rebind.")
        check_rest_frame(step)
        if (best := BestFit(rests)).is_in_line:
            raise UnsolvableError("POINTS_IN_LINE", "The points were in line at bind. Move one aside, then Rebind.")
        fit = {"RIGID": best.rigid, "EVEN_SCALE": best.even_scale, "AFFINE": best.affine}[step.fit]

        def rig_map(to_rig: Affine) -> Affine:
            places = np.array([transform(to_rig, origin_of(step.frames[name])) for name in names])
            return faded(fit(places), best.center, step.influence)

        return rig_map

    def draw_buttons(self, layout: Any, constraint: Constraint) -> None:
        if len(constraint.points) < self.least_points or not all(each.object for each in constraint.points):
            layout.operator("tether.add_points", icon="ADD")

    def sketch(self, sketch: Sketch, step: Step, shown: Pose, size: float) -> None:
        if points := [origin_of(step.frames[name]) for name in _names(len(step.points) // 3)]:
            sketch.add_lines(LIMB, np.array([(point, np.mean(points, axis=0)) for point in points]))
            sketch.add_markers(LIMB_POINT, np.array(points))


def _names(count: int) -> tuple[str, ...]:
    return tuple(f"point.{index}" for index in range(count))
