"""Orbit: on a sphere or a circle, and turned to its center if asked."""

from dataclasses import replace

import numpy as np

from ...maths.arrays import IDENTITY_3, Floats, Points, cross, dot, norm, unit
from ...maths.geometry.nearest import OBLIQUE
from ...maths.rotation.rotations import from_vectors
from ...maths.tolerances import LEAST_RATIO, NOISE
from ..core import common
from ..core.kernel import Kernel, Settings
from ..core.settings import Menu, Option, Toggle
from ..core.step import Poses, Step
from ..core.stored import Constraint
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
        index = "XYZ".index(step.face_axis[-1])
        facing = unit(poses.linear[:, :, index], np.zeros(3)) * (-1 if step.face_axis.startswith("NEG") else 1)
        inwards = shape_of(step).placement.origin - poses.position
        wanted = unit(inwards, np.zeros(3))
        normal = cross(facing, wanted)
        angle = np.arctan2(norm(normal), dot(facing, wanted)) * step.influence
        turns = step.face_center & (angle > LEAST_RATIO) & (norm(inwards) > LEAST_RATIO) & facing.any(axis=1)
        # With its back to the center every way round is as short, so the owner turns about its own up axis.
        up = poses.linear[:, :, 1 if index == 2 else 2]
        up = unit(cross(cross(facing, up), facing), unit(cross(facing, OBLIQUE), IDENTITY_3[2]))
        axis = np.where(norm(normal)[:, None] > NOISE, unit(normal, up), up)
        linear = np.where(turns[:, None, None], from_vectors(axis * angle[:, None]) @ poses.linear, poses.linear)
        return replace(poses, linear=linear, counts_turns=poses.counts_turns & ~turns)

    def progress(self, poses: Poses, step: Step) -> Floats | None:
        return shape_of(step).progress(poses.position)

    def under_ray(self, origins: Points, directions: Points, near: Points, step: Step) -> Points:
        return place_under_ray(origins, directions, near, step)

    def shows(self, name: str, constraint: Constraint) -> bool:
        return bool(constraint.face_center) if name == "face_axis" else super().shows(name, constraint)

    def mirror(self, constraint: Constraint) -> None:
        super().mirror(constraint)
        if constraint.face_axis.endswith("X"):
            constraint.face_axis = "NEG_X" if constraint.face_axis == "X" else "X"
