"""`tracks` and `normals` for one point in plain floats. Points are in the frame of the surface's vertices."""

from math import acos, copysign, hypot

from ..rotation.scalar import partial_turn
from ..scalar import ZERO, Linear, RareCaseError, Vector, add, cross, dot, multiply, subtract, transposed, unit
from ..tolerances import NOISE, TINY
from .meshes import Surface
from .normals import corner_normals
from .tracks import LEVEL, SMOOTH_BEND, UPRIGHT, track_of

UP: Vector = (0.0, 0.0, 1.0)


def smooth_normal(surface: Surface, place: Vector, element: int) -> Vector:
    """Return the normal at a place on a triangle, as smooth shading has it."""
    a, b, c = (subtract(corner, place) for corner in surface.vertices[surface.elements[element]].tolist())
    normal = ZERO
    for each, spokes in zip(corner_normals(surface, element).tolist(), ((b, c), (c, a), (a, b)), strict=True):
        normal = add(normal, each, hypot(*cross(*spokes)))
    if hypot(*normal) <= TINY:
        raise RareCaseError
    return unit(normal, ZERO)


def ride_on_curve(surface: Surface, point: Vector, segment: int) -> tuple[Linear, Vector]:
    """Return the frame at a segment's nearest place to a point, and the tangent where its spline starts."""
    track = track_of(surface)
    start, end, _ = surface.vertices[surface.elements[segment]].tolist()
    span = subtract(end, start)
    share = min(max(dot(subtract(point, start), span) / max(dot(span, span), TINY), 0.0), 1.0)
    rows = [segment, track.neighbours[segment, int(share > 0.5)], track.starts[segment]]
    here, there, first = (tuple(frame) for frame in track.frames[rows].reshape(3, 9).tolist())
    length, other, _ = track.lengths[rows].tolist()
    bend = acos(min(max(dot(_tangent(here), _tangent(there)), -1.0), 1.0))
    rounded = min(length, other) / 2 * SMOOTH_BEND / max(bend, SMOOTH_BEND)
    blend = max(1 - min(share, 1 - share) * length / (rounded + TINY), 0.0) / 2
    if (turn := partial_turn(multiply(there, transposed(here)), blend)) is None:
        raise RareCaseError
    return multiply(turn, here), _tangent(first)


def ride_on_circle(place: Vector) -> tuple[Linear, Vector]:
    return _frame(unit((-place[1], place[0], 0.0), ZERO), UP), (-1.0, 0.0, 0.0)


def turn_onto(frame: Linear, start: Vector, axis: Vector) -> Linear:
    """Return the rotation that lays a unit axis along a frame's tangent, with what was on top kept on top."""
    tipping = copysign(min(max((abs(axis[2]) - LEVEL) / (UPRIGHT - LEVEL), 0.0), 1.0), axis[2])
    return multiply(frame, transposed(_frame(axis, add(UP, start, -tipping))))


def _tangent(frame: Linear) -> Vector:
    return frame[0], frame[3], frame[6]


def _frame(tangent: Vector, up: Vector) -> Linear:
    side = cross(unit(up, UP), tangent)
    if hypot(*side) <= NOISE:
        raise RareCaseError
    side = unit(side, ZERO)
    return transposed((*tangent, *side, *cross(tangent, side)))
