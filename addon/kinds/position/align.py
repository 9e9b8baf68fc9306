"""Turn one of an owner's axes to a direction, a surface's normal or a path's tangent."""

from math import atan2, hypot

from ...maths.rotation.rotations import from_vector, to_vector
from ...maths.scalar import ZERO, Vector, cross, dot, multiply, scaled, unit
from ...maths.shapes.flat import Arc
from ...maths.shapes.meshes import Curve
from ...maths.shapes.nearest import OBLIQUE, across
from ...maths.shapes.placement import AXES
from ...maths.shapes.shape import Shape
from ...maths.shapes.tracks import turn_onto
from ...maths.tolerances import LEAST_RATIO, NOISE
from ..core.step import Pose

_COLUMNS = {
    prefix + name: (index, sign) for index, name in enumerate("XYZ") for prefix, sign in (("", 1), ("NEG_", -1))
}


def aligned(pose: Pose, name: str, shape: Shape, given: Vector, share: float) -> Pose:
    """Return a pose that stands on a shape, with the named axis turned to it. It came from the position `given`."""
    if not isinstance(shape, Arc | Curve):
        return faced(pose, name, shape.facing(given), share)
    axis = _axis(pose, name)
    return turned(pose, scaled(to_vector(turn_onto(shape, pose.position, axis)), share)) if any(axis) else pose


def faced(pose: Pose, name: str, direction: Vector, share: float) -> Pose:
    """Return a pose with the named axis turned this share of the shortest way to a direction."""
    axis, length = _axis(pose, name), hypot(*direction)
    if length <= LEAST_RATIO or not any(axis):
        return pose
    hinge, cosine = cross(axis, direction), dot(axis, direction)
    sine = hypot(*hinge)
    if sine <= -NOISE * cosine:  # Facing away, every way round is as short, so the owner turns about its own up axis.
        hinge = across(_axis(pose, "Y" if name.endswith("Z") else "Z"), axis)
        hinge = hinge if hypot(*hinge) > LEAST_RATIO else cross(axis, OBLIQUE)
    return turned(pose, scaled(unit(hinge, AXES[2]), atan2(sine, cosine) * share))


def turned(pose: Pose, vector: Vector) -> Pose:
    """Return a pose turned about its origin by a rotation vector."""
    return pose.turned(multiply(from_vector(vector), pose.linear), pose.euler) if hypot(*vector) > LEAST_RATIO else pose


def mirrored_axis(name: str, *, is_reversed: bool = False) -> str:
    """Return the axis of a mirrored owner that points as this one did, or against that."""
    if name.endswith("X") == is_reversed:
        return name
    return name[-1] if name.startswith("NEG") else f"NEG_{name}"


def _axis(pose: Pose, name: str) -> Vector:
    (index, sign), linear = _COLUMNS[name], pose.linear
    return unit((linear[index] * sign, linear[index + 3] * sign, linear[index + 6] * sign), ZERO)
