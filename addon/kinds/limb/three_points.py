"""Three Points: give a piece the affine map that takes three points from their rests to where they are."""

from math import dist, hypot
from typing import Any

from ...maths.limb.turns import carrying, partial_map
from ...maths.scalar import (
    Affine,
    Vector,
    add,
    affine,
    compose,
    cross,
    inverse,
    linear_of,
    origin_of,
    scaled,
    subtract,
    transform,
)
from ...maths.tolerances import IN_LINE, ROUNDING
from ..core.common import TARGET
from ..core.settings import Reference
from ..core.step import Step, UnsolvableError
from ..core.stored import Constraint
from .declarations import SECOND_POINT
from .piece import Piece, RigMap, check_rest_frame, rest_settings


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

    def prepare_map(self, step: Step) -> RigMap:
        if not step.is_bound:
            raise UnsolvableError("NOT_BOUND", "The piece has no rest pose. Set all three points, then Rebind.")
        check_rest_frame(step)
        first, second, third = (origin_of(step.values[f"rest_{name}"]) for name in self.bind_points)
        if not (normal := _normal(first, second, third, IN_LINE)):
            message = "The three points were in line at bind. Move one aside, then Rebind."
            raise UnsolvableError("POINTS_IN_LINE", message)
        at_rest = _triangle(first, second, third, normal)
        from_rest, rest_center = inverse(at_rest), origin_of(at_rest)

        def rig_map(to_rig: Affine) -> Affine:
            first, second, third = (transform(to_rig, origin_of(step.frames[name])) for name in self.bind_points)
            posed = _triangle(first, second, third, _normal(first, second, third, ROUNDING) or normal)
            return faded(compose(posed, from_rest), rest_center, step.influence)

        return rig_map

    def draw_buttons(self, layout: Any, constraint: Constraint) -> None:
        if not all(getattr(constraint, name) for name in self.bind_points):
            layout.operator("tether.add_points", icon="ADD")


def faded(change: Affine, center: Vector, share: float) -> Affine:
    """Return a share of a map, under which this center goes straight."""
    if share == 1:
        return change
    moved = add(center, subtract(transform(change, center), center), share)
    return carrying(partial_map(linear_of(change), share), center, moved)


def _normal(first: Vector, second: Vector, third: Vector, least_height: float) -> Vector | None:
    """Return a triangle's normal, or None if it is no higher than this share of its longest side."""
    normal = cross(subtract(second, first), subtract(third, first))
    longest = max(dist(first, second), dist(second, third), dist(third, first))
    return scaled(normal, 1 / area) if (area := hypot(*normal)) > least_height * longest * longest else None


def _triangle(first: Vector, second: Vector, third: Vector, normal: Vector) -> Affine:
    """Return the frame at a triangle's center whose axes are two of its sides and the normal."""
    (a, d, g), (b, e, h), (c, f, i) = subtract(second, first), subtract(third, first), normal
    return affine((a, b, c, d, e, f, g, h, i), scaled(add(add(first, second), third), 1 / 3))
