"""Lay an owner along a path without a flip. A frame's columns are the tangent, the side and the up direction."""

from math import acos, copysign, hypot, radians

from ..rotation.rotations import partial_turn
from ..scalar import Linear, Vector, add, cross, dot, multiply, scaled, transposed, turn, unit
from ..tolerances import NOISE, TINY
from .flat import Arc
from .meshes import Curve
from .nearest import share_along
from .placement import AXES, combined
from .surface import track_of

_X, _Y, _Z = AXES
_SMOOTH_BEND = radians(20)  # A joint that bends more is a corner, and is rounded over less of its segments.
# An owner's axis with less than the first cosine to the path's Z has a top; with more than the second it has none.
_LEVEL, _UPRIGHT = 0.8, 0.95


def turn_onto(path: Arc | Curve, point: Vector, axis: Vector) -> Linear:
    """Return the rotation that lays a unit axis along a path near a point, with what was on top kept on its top."""
    up = path.placement.up
    if isinstance(path, Arc):  # It counts as starting at +Y, as its mirror image does too.
        frame, start = _frame(path.tangent(point), up), scaled(unit(path.placement.axes[0], _X), -1)
    else:
        frame, start = _ride(path, point)
    # An axis that stands upright tips over towards the start, the shortest way.
    height = dot(axis, up)
    tipping = copysign(min(max((abs(height) - _LEVEL) / (_UPRIGHT - _LEVEL), 0.0), 1.0), height)
    return multiply(frame, transposed(_frame(axis, add(up, start, -tipping))))


def _ride(curve: Curve, point: Vector) -> tuple[Linear, Vector]:
    """Return the frame at a curve's nearest place, and the tangent where its spline starts."""
    track, number, placement = track_of(curve.surface), curve.locate(point)[1], curve.placement
    share = min(max(share_along(point, *curve.segment(number)), 0.0), 1.0)
    rows = [number, track.neighbours[number, int(share > 0.5)], track.starts[number]]
    here, there, first = map(tuple, track.frames[rows].reshape(3, 9).tolist())
    length, other, _ = track.lengths[rows].tolist()
    bend = acos(min(max(dot(turn(here, _X), turn(there, _X)), -1.0), 1.0))
    rounded = min(length, other) / 2 * _SMOOTH_BEND / max(bend, _SMOOTH_BEND)
    blend = max(1 - min(share, 1 - share) * length / (rounded + TINY), 0.0) / 2
    own = multiply(partial_turn(multiply(there, transposed(here)), blend), here)
    tangent, start = (unit(placement.turn(turn(frame, _X)), _X) for frame in (own, first))
    return _frame(tangent, combined(placement.inverse, turn(own, _Z))), start


def _frame(tangent: Vector, up: Vector) -> Linear:
    side = cross(unit(up, _Z), tangent)
    side = unit(side if hypot(*side) > NOISE else cross(tangent, _X), _Y)
    return transposed((*tangent, *side, *cross(tangent, side)))
