"""Unit vectors in plain floats: turning them, and measuring between them."""

from math import atan2, cos, sin, sqrt

from ..scalar import Vector, add, cross, dot, scaled
from ..tolerances import LEAST_RATIO


def across(vector: Vector, direction: Vector, least_sine: float = LEAST_RATIO) -> Vector | None:
    """Return the unit part of a vector that lies across a direction, or None if they are in line."""
    x, y, z = vector
    u, v, w = direction
    along = x * u + y * v + z * w
    x, y, z = x - along * u, y - along * v, z - along * w
    length = sqrt(x * x + y * y + z * z)
    return (x / length, y / length, z / length) if length > least_sine * abs(along) else None


def flattened(offset: Vector, normal: Vector | None) -> Vector:
    """Return an offset without its part along a plane's normal, if there is a plane."""
    return add(offset, normal, -dot(offset, normal)) if normal else offset


def any_across(direction: Vector) -> Vector:
    return across((1.0, 0.0, 0.0), direction, 1.0) or across((0.0, 0.0, 1.0), direction) or (0.0, 1.0, 0.0)


def rolled(side: Vector, axis: Vector, angle: float) -> Vector:
    """Return a vector that lies across an axis, turned about it."""
    x, y, z = side
    u, v, w = axis
    c, s = cos(angle), sin(angle)
    return c * x + s * (v * z - w * y), c * y + s * (w * x - u * z), c * z + s * (u * y - v * x)


def turned(vector: Vector, axis: Vector, angle: float) -> Vector:
    """Return any vector, turned about an axis."""
    return add(rolled(vector, axis, angle), axis, dot(vector, axis) * (1 - cos(angle)))


def angle_about(axis: Vector, start: Vector, end: Vector) -> float:
    """Return the turn from one vector to another as seen along an axis, which `start` lies across."""
    x, y, z = start
    u, v, w = axis
    a, b, c = end
    return atan2(a * (v * z - w * y) + b * (w * x - u * z) + c * (u * y - v * x), a * x + b * y + c * z)


def swung(vector: Vector, start: Vector, end: Vector, axis: Vector) -> Vector:
    """Return a vector after the shortest turn from one direction to another. Half a turn goes about `axis`."""
    x, y, z = vector
    a, b, c = start
    u, v, w = a + end[0], b + end[1], c + end[2]
    squared = u * u + v * v + w * w
    if squared < LEAST_RATIO * LEAST_RATIO:
        axis = across(axis, start) or any_across(start)
        return add(scaled(vector, -1.0), axis, 2 * dot(vector, axis))
    # Two mirrors make the turn: one across `start`, and one across the direction halfway.
    along = 2 * (x * a + y * b + z * c)
    x, y, z = x - along * a, y - along * b, z - along * c
    along = 2 * (x * u + y * v + z * w) / squared
    return x - along * u, y - along * v, z - along * w


def part_way(start: Vector, end: Vector, share: float, axis: Vector | None = None) -> Vector:
    """Return an offset between two others, with direction and length blended apart. Half a turn goes about `axis`."""
    near, far = sqrt(dot(start, start)), sqrt(dot(end, end))
    if not near * far:
        return add(scaled(start, 1 - share), end, share)
    direction, normal = scaled(start, 1 / near), cross(start, end)
    if (sine := sqrt(dot(normal, normal))) > LEAST_RATIO * near * far:
        normal = scaled(normal, 1 / sine)
    else:
        normal = (axis and across(axis, direction)) or any_across(direction)
    return scaled(rolled(direction, normal, share * atan2(sine, dot(start, end))), near + share * (far - near))
