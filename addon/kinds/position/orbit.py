"""Orbit: on a sphere or a circle, and turned to its center if asked."""

from ...maths.scalar import subtract
from ..core import common
from ..core.settings import Menu, Option, Toggle
from ..core.step import Pose, Solve, Step
from ..core.stored import Constraint
from .align import faced, mirrored_axis
from .shaped import ShapedKind, shape_of


class Orbit(ShapedKind):
    kind = "ORBIT"
    label = "Orbit"
    description = "Keep the owner on a sphere or a circle, and optionally turn it to face the center"
    icon = "ORIENTATION_GIMBAL"
    geometry_types = ("SPHERE", "CIRCLE")
    settings = {
        **common.PLACEMENT,
        "face_center": Toggle("Face Center", "Turn the owner, the shortest way, to face the center"),
        "face_axis": Menu(
            "Face Axis",
            "The owner's axis that points at the center",
            (
                Option("Y", 0, "Y"),
                Option("X", 1, "X"),
                Option("Z", 2, "Z"),
                Option("NEG_Y", 3, "-Y"),
                Option("NEG_X", 4, "-X"),
                Option("NEG_Z", 5, "-Z"),
            ),
        ),
    }

    def prepare(self, step: Step) -> Solve:
        hold, axis = self.holding(step), step.menus["face_axis"]

        def facing(pose: Pose) -> Pose:
            held = hold(pose)
            return faced(held, axis, subtract(shape_of(step).placement.origin, held.position), step.influence)

        return facing if step.values["face_center"] else hold

    def holds_to_shape(self, step: Step) -> bool:
        return True

    def shows(self, name: str, constraint: Constraint) -> bool:
        return bool(constraint.face_center) if name == "face_axis" else super().shows(name, constraint)

    def mirror(self, constraint: Constraint) -> None:
        super().mirror(constraint)
        if constraint.face_axis.endswith("X"):
            constraint.face_axis = mirrored_axis(constraint.face_axis)
