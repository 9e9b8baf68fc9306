"""Resize: scale a piece from the origin of a frame, so that one of its corners follows a handle."""

from math import hypot

from ...maths.limb.turns import carrying, partial_map
from ...maths.scalar import (
    ZERO,
    Affine,
    add,
    affine,
    compose,
    inverse,
    invert,
    linear_of,
    origin_of,
    subtract,
    transform,
)
from ...maths.tolerances import IN_LINE
from ..core.common import TARGET
from ..core.step import Step, UnsolvableError
from .declarations import SECOND_POINT
from .piece import Piece, RigMap, check_rest_frame, rest_settings


class Resize(Piece):
    """The first point is the frame, which carries the piece along; the second is the handle."""

    kind = "RESIZE"
    label = "Resize"
    description = "Scale the owner from one corner, so that the opposite one follows a handle"
    icon = "CON_SIZELIKE"
    group = ""
    since_format = 3

    settings = {
        "target": TARGET,
        "second_target": SECOND_POINT,
        **rest_settings(target="first point", second_target="second point"),
    }
    bind_points = ("target", "second_target")

    def prepare_map(self, step: Step) -> RigMap:
        if not (step.is_bound and (from_rest := invert(step.rest_target[:12]))):
            raise UnsolvableError("NOT_BOUND", "The piece has no rest pose. Give it both points, then Rebind.")
        check_rest_frame(step)
        corner, anchor = transform(from_rest, origin_of(step.rest_second_target)), origin_of(step.rest_target)

        def rig_map(to_rig: Affine) -> Affine:
            frame = step.frames["target"]
            handle = transform(inverse(frame), origin_of(step.frames["second_target"]))
            x, y, z = (
                now / rest if abs(rest) > IN_LINE * hypot(*corner) else 1.0
                for now, rest in zip(handle, corner, strict=True)
            )
            posed = compose(compose(to_rig, frame), affine((x, 0.0, 0.0, 0.0, y, 0.0, 0.0, 0.0, z), ZERO))
            change = compose(posed, from_rest)
            if step.influence == 1:
                return change
            moved = add(anchor, subtract(origin_of(posed), anchor), step.influence)
            return carrying(partial_map(linear_of(change), step.influence), anchor, moved)

        return rig_map
