"""Orbit: on a sphere or a circle, and turned to its center if asked."""

from ...maths.arrays import Floats, Points
from ..core import common
from ..core.kernel import Kernel, Settings
from ..core.old_step import Poses, Step
from ..core.settings import Menu, Option, Toggle
from ..core.stored import Constraint
from .align import facing, mirrored_axis
from .geometry import onto_shape, place_under_ray, shape_of
from .kernels import orbit
from .with_geometry import GeometryConstraint


class Orbit(GeometryConstraint):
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

    def constrain(self, positions: Points, step: Step) -> Points:
        return onto_shape(positions, shape_of(step))

    def kernel(self, settings: Settings) -> Kernel | None:
        return orbit(settings)

    def solve(self, poses: Poses, step: Step) -> Poses:
        poses = super().solve(poses, step)
        if not step.face_center.any():
            return poses
        inwards = shape_of(step).placement.origin - poses.position
        return facing(poses, step.face_axis, inwards, step.influence * step.face_center)

    def progress(self, poses: Poses, step: Step) -> Floats | None:
        return shape_of(step).progress(poses.position)

    def under_ray(self, origins: Points, directions: Points, near: Points, step: Step) -> Points:
        return place_under_ray(origins, directions, near, step)

    def shows(self, name: str, constraint: Constraint) -> bool:
        return bool(constraint.face_center) if name == "face_axis" else super().shows(name, constraint)

    def mirror(self, constraint: Constraint) -> None:
        super().mirror(constraint)
        if constraint.face_axis.endswith("X"):
            constraint.face_axis = mirrored_axis(constraint.face_axis)
