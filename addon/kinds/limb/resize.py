"""Resize: scale an owner from one corner, as far as the knob in the opposite one has been moved."""

from collections.abc import Mapping

from ...maths.scalar import ONES, ZERO, add, affine, compose, inverse, subtract
from ..core.common import TARGET
from ..core.kind import Kind
from ..core.step import Pose, Solve, Step


class Resize(Kind):
    """The knob's track hangs from the owner, and so goes wherever that does. A Resize of its own keeps its size."""

    kind = "RESIZE"
    label = "Resize"
    description = "Scale the owner from one corner, so that the opposite one follows a knob"
    icon = "CON_SIZELIKE"
    group = ""
    since_format = 3
    is_offset = True

    settings = {"target": TARGET}

    def references(self, menus: Mapping[str, str]) -> tuple[str, ...]:
        return ()  # The knob's pose depends on the result. Its channels do not.

    def measures(self, menus: Mapping[str, str]) -> tuple[str, ...]:
        return ("resizing",)

    def prepare(self, step: Step) -> Solve:
        def solve(pose: Pose) -> Pose:
            corner, scale = step.measured["resizing"]
            if scale == ONES:
                return pose
            x, y, z = add(ONES, subtract(scale, ONES), step.influence)
            change = compose(compose(corner, affine((x, 0.0, 0.0, 0.0, y, 0.0, 0.0, 0.0, z), ZERO)), inverse(corner))
            return pose.placed(compose(pose.matrix, change))

        return solve
