"""Three Points: give a piece the affine map that takes three points from their rests to where they are."""

from collections.abc import Callable
from math import sqrt

import numpy as np

from ...maths import scalar
from ...maths.arrays import Floats, Linears, Matrices, affine, cross, invert_linear, norm, turn, unit
from ...maths.rotation.rotations import partial_maps
from ...maths.scalar import Affine, Vector
from ...maths.tolerances import IN_LINE, ROUNDING, TINY
from ..core.common import TARGET
from ..core.kernel import Settings
from ..core.old_step import Step
from ..core.settings import Reference
from .declarations import SECOND_POINT
from .piece import Piece, rest_settings


class ThreePoints(Piece):
    kind = "THREE_POINTS"
    label = "Three Points"
    description = "Move, turn, stretch and shear the owner so that it follows three points, as a torso or a face does"
    icon = "OUTLINER_DATA_MESH"
    since_format = 2

    settings = {
        "target": TARGET,
        "second_target": SECOND_POINT,
        "third_target": Reference("Third Point", "The object or bone at the piece's third corner", "third_subtarget"),
        **rest_settings(target="first point", second_target="second point", third_target="third point"),
    }
    bind_points = ("target", "second_target", "third_target")

    def rig_map(self, step: Step, to_rig: Matrices) -> Matrices:
        rests = np.stack([step.values[f"rest_{name}"][:, 3:12:4] for name in self.bind_points], axis=1)
        points = np.stack([turn(to_rig[:, :3], step.frames[name][:, :, 3]) for name in self.bind_points], axis=1)
        has_size = np.linalg.det(step.rest_frame.reshape(-1, 4, 4)) != 0
        step.report(~step.is_bound, "NOT_BOUND", "The piece has no rest pose. Set all three points, then Rebind.")
        message = "The owner's parent had zero scale at bind. Give it a size, then Rebind."
        step.report(step.is_bound & ~has_size, "ZERO_SCALE_AT_BIND", message)
        message = "The three points were in line at bind. Move one aside, then Rebind."
        step.report(step.is_bound & has_size & (_openness(rests) < IN_LINE), "POINTS_IN_LINE", message)

        at_rest = _axes(rests, np.zeros(3))
        linear = _axes(points, at_rest[:, :, 2]) @ invert_linear(at_rest)
        rest_center, center = rests.mean(axis=1), points.mean(axis=1)
        if step.influence.min() < 1:
            linear = np.where(step.influence[:, None, None] < 1, partial_maps(linear, step.influence), linear)
            center = rest_center + step.influence[:, None] * (center - rest_center)
        return affine(linear, center - turn(linear, rest_center))

    def rig_kernel(self, settings: Settings) -> Callable[[Affine], Affine | None] | None:
        frames, names = settings.frames, self.bind_points
        at_rest = _triangle([scalar.origin_of(settings.values[f"rest_{name}"]) for name in names])
        if settings.influence < 1 or not (from_rest := at_rest and scalar.invert(at_rest)):
            return None

        def rig_map(to_rig: Affine) -> Affine | None:
            posed = _triangle([scalar.transform(to_rig, scalar.origin_of(frames[name])) for name in names])
            return posed and scalar.compose(posed, from_rest)

        return rig_map


def _openness(points: Floats) -> Floats:
    """Return each triangle's least height, as a share of its longest side."""
    sides = points - np.roll(points, 1, axis=1)
    return norm(cross(sides[:, 0], sides[:, 1])) / np.maximum(norm(sides).max(axis=1) ** 2, TINY)


def _axes(points: Floats, fallback: Floats) -> Linears:
    """Return as columns two sides of each triangle, and its unit normal; `fallback` where it has none."""
    first, second = points[:, 1] - points[:, 0], points[:, 2] - points[:, 0]
    normals = np.where(_openness(points)[:, None] > ROUNDING, unit(cross(first, second), fallback), fallback)
    return np.stack([first, second, normals], axis=2)


def _triangle(points: list[Vector]) -> Affine | None:
    """Return `_axes` for one triangle, from its first point; None if it is nearly a line."""
    origin, second, third = points
    (a, d, g), (b, e, h) = sides = scalar.subtract(second, origin), scalar.subtract(third, origin)
    x, y, z = scalar.cross(*sides)
    area = sqrt(x * x + y * y + z * z)
    if area <= 4 * IN_LINE * max(a * a + d * d + g * g, b * b + e * e + h * h):
        return None
    return scalar.affine((a, b, x / area, d, e, y / area, g, h, z / area), origin)
