"""Turn one of an owner's axes to a direction, a surface's normal or a path's tangent."""

from math import atan2, hypot

import numpy as np

from ...maths import scalar
from ...maths.arrays import IDENTITY_3, Floats, Points, cross, dot, norm, turn, unit
from ...maths.geometry.arcs import Arc
from ...maths.geometry.fills import FilledCurve
from ...maths.geometry.meshes import Curve, Mesh
from ...maths.geometry.nearest import OBLIQUE
from ...maths.geometry.normals import smooth_normals
from ...maths.geometry.shape import Shape, Volume
from ...maths.geometry.shapes import Line
from ...maths.geometry.tracks import ride_along, turns_onto
from ...maths.rotation.rotations import to_vectors
from ...maths.rotation.scalar import about
from ...maths.scalar import Vector
from ...maths.tolerances import LEAST_RATIO, NOISE
from ..core.old_step import Poses, Step
from ..core.step import Pose
from .extent import turned

_COLUMNS = {
    prefix + name: (index, sign) for index, name in enumerate("XYZ") for prefix, sign in (("", 1), ("NEG_", -1))
}


def aligned(poses: Poses, inputs: Points, shape: Shape, step: Step) -> Poses:
    """Return poses that stand on a shape turned to it. They came from `inputs`."""
    name, shares = step.align_axis, step.align * step.influence
    if isinstance(shape, Arc | Curve) and not isinstance(shape, FilledCurve):
        axes = _axes(poses, name)
        turns = to_vectors(turns_onto(ride_along(shape, poses.position), axes))
        return turned(poses, turns * (shares * axes.any(axis=1) * (norm(turns) > LEAST_RATIO))[:, None])
    if isinstance(shape, Line):
        directions = turn(shape.placement.linear, shape.end - shape.start)
    elif isinstance(shape, Mesh) and not isinstance(shape, FilledCurve):
        directions = smooth_normals(shape, inputs) if shape.surface.has_faces else np.zeros_like(inputs)
    elif isinstance(shape, Volume):  # Seen from outside, a box's normal turns smoothly round its edges.
        directions = shape.contact(inputs).normal
    else:
        directions = shape.placement.normals[:, 2]
    return facing(poses, name, directions, shares)


def facing(poses: Poses, name: str, directions: Points, shares: Floats) -> Poses:
    """Return the poses with the named axis turned these shares of the shortest way to some directions."""
    axes, wanted = _axes(poses, name), unit(directions, np.zeros(3))
    normal = cross(axes, wanted)
    angle = np.arctan2(norm(normal), dot(axes, wanted)) * shares
    turns = (angle > LEAST_RATIO) & (norm(directions) > LEAST_RATIO) & axes.any(axis=1)
    # Facing away, every way round is as short, so the owner turns about its own up axis.
    up = poses.linear[:, :, 1 if name.endswith("Z") else 2]
    up = unit(cross(cross(axes, up), axes), unit(cross(axes, OBLIQUE), IDENTITY_3[2]))
    hinges = np.where(norm(normal)[:, None] > NOISE, unit(normal, up), up)
    return turned(poses, np.where(turns[:, None], hinges * angle[:, None], 0))


def faced(pose: Pose, name: str, direction: Vector, share: float) -> Pose | None:
    """Return `facing` for one pose in plain floats, or None where it faces away."""
    axis, linear = axis_of(pose, name), pose.linear
    x, y, z = scalar.cross(axis, direction)
    sine, cosine = hypot(x, y, z), scalar.dot(axis, direction)
    angle = atan2(sine, cosine) * share
    if angle <= LEAST_RATIO or hypot(*direction) <= LEAST_RATIO or not any(axis):
        return pose
    if sine <= -NOISE * cosine:
        return None
    return pose.turned(scalar.multiply(about(x / sine, y / sine, z / sine, angle), linear), pose.euler)


def axis_of(pose: Pose, name: str) -> Vector:
    (index, sign), linear = _COLUMNS[name], pose.linear
    return scalar.unit((linear[index] * sign, linear[index + 3] * sign, linear[index + 6] * sign), scalar.ZERO)


def mirrored_axis(name: str, *, is_reversed: bool = False) -> str:
    """Return the axis of a mirrored owner that points as this one did, or against that."""
    if name.endswith("X") == is_reversed:
        return name
    return name[-1] if name.startswith("NEG") else f"NEG_{name}"


def _axes(poses: Poses, name: str) -> Points:
    index, sign = _COLUMNS[name]
    return unit(poses.linear[:, :, index], np.zeros(3)) * sign
