"""Find where overlapping pieces hinge: as a puppet maker would pin them, in the plane of the drawing."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..arrays import IDENTITY_3, Floats, Points, cross, norm, unit

_ANGLES = np.radians(np.arange(360))
_AROUND = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_GRID = np.stack(np.meshgrid(*[np.linspace(-1, 1, 41)] * 2), axis=-1).reshape(-1, 2)
_FULL_OVERLAP = 0.6  # An overlap this wide, as a share of the narrower piece, was drawn to hide a joint.
_SLIVER = 0.15  # Pieces that overlap by less of their width only touch at a corner, which is no joint.
_ASTRAY = 0.25  # Axes that meet this many half widths outside the pieces' overlap do not meet at the joint.
_ROUND = 0.125  # In radii, how far an end may be from a circle and be a cap. A square end is twice as far.
_AT_JOINT = 1.5  # An origin within this many half widths of a joint was put there on purpose.


class Paint(NamedTuple):
    """What is seen of a piece: discs round points. Only strokes have radii."""

    points: Points
    radii: Floats


def pivots_of(
    paints: Sequence[Paint], joints: Points, normal: Floats, origins: Sequence[Floats | None], *, is_flat: bool = True
) -> Points:
    """Return the N + 1 joints of N pieces, given those where their axes meet. Flat ones keep their depth.

    A piece turns about its origin if that lies near its joint; else about the middle of its overlap with the piece
    before; else about the center of a round cap. `origins` has None for those that the artist never moved.
    """
    plane = _plane(normal)
    rough = (joints - joints[0]) @ plane.T
    hulls = [_hull((paint.points - joints[0]) @ plane.T, paint.radii) for paint in paints]
    widths = [_deepest(hull)[1] for hull in hulls]
    inwards = unit(np.diff(rough, axis=0), _AROUND[0])

    found = rough.copy()
    found[0] = _first_of(_cap(hulls[0], inwards[0]), rough[0])
    for index, (before, after) in enumerate(pairwise(hulls), start=1):
        overlap, narrowest = np.minimum(before, after), min(widths[index - 1 : index + 1])
        middle, width = _deepest(overlap)
        if width > _FULL_OVERLAP * narrowest:
            found[index] = middle
            continue
        is_astray = width > _SLIVER * narrowest and _depths(overlap, rough[index, None])[0] < -_ASTRAY * narrowest
        caps = _cap(before, -inwards[index - 1]), _cap(after, inwards[index])
        found[index] = _first_of(*caps, middle if is_astray else rough[index])
    pivots: Points = joints + (found - rough) @ plane
    for index, origin in enumerate(origins):
        if origin is not None:
            place = (origin - joints[0]) @ plane.T
            apart = norm(place - found[index])
            if apart < max(_AT_JOINT * widths[index], float(norm(place - found[index + 1])) / 2):
                pivots[index] = joints[index] + (place - rough[index]) @ plane if is_flat else origin
    return pivots


def seat_of(paint: Paint, others: Sequence[Paint], normal: Floats, hips: Floats) -> tuple[int, Floats] | None:
    """Return which of the others a piece sits on, as a head does on a body, and the middle of their overlap.

    That lies towards the hips, is widest and overlaps it most, but is no face within it. A sole other always counts.
    """
    plane, middle = _plane(normal), paint.points.mean(axis=0)
    hull, seats = _hull((paint.points - middle) @ plane.T, paint.radii), []
    for index, other in enumerate(others):
        its = _hull((other.points - middle) @ plane.T, other.radii)
        opposite = np.roll(its, len(its) // 2)
        gap, half_width = -(hull + opposite).min(), (its + opposite).min() / 2
        if len(others) > 1 and gap > _ASTRAY * half_width:
            continue
        center, width = _deepest(its)
        if len(others) == 1 or _depths(hull, center[None])[0] < 0:
            place, depth = _deepest(np.minimum(hull, its))
            is_inwards = bool(norm(middle + center @ plane - hips) < norm(middle - hips))
            seats.append(((is_inwards, width + depth), index, middle + place @ plane))
    return max(seats, key=lambda seat: seat[0])[1:] if seats else None


def _plane(normal: Floats) -> Floats:
    side = unit(cross(normal, IDENTITY_3[np.abs(normal).argmin()]), IDENTITY_3[0])
    return np.array([side, cross(normal, side)])


def _first_of(*places: Floats | None) -> Floats:
    return next(place for place in places if place is not None)


def _hull(points: Floats, radii: Floats) -> Floats:
    """Return a convex outline, as how far it reaches in each direction."""
    return np.array([(points @ direction + radii).max() for direction in _AROUND])


def _depths(hull: Floats, places: Floats) -> Floats:
    """Return how far inside an outline each place is."""
    return np.asarray((hull[:, None] - _AROUND @ places.T).min(axis=0))


def _deepest(hull: Floats) -> tuple[Floats, float]:
    """Return the center and radius of the largest circle in an outline; where it can slide, half way along."""
    high, low = hull[[0, 90]], -hull[[180, 270]]
    center, half = (high + low) / 2, np.abs(high - low) / 2
    for _ in range(3):
        places = center + _GRID * half
        depths = _depths(hull, places)
        best = places[depths >= depths.max() - norm(half) / 20]
        center, half = (best.max(axis=0) + best.min(axis=0)) / 2, np.ptp(best, axis=0) / 2 + half / 20
    return center, float(depths.max())


def _cap(hull: Floats, inwards: Floats) -> Floats | None:
    """Return the center of the end that lies against `inwards`, if that end is round."""
    facing = -_AROUND @ inwards
    directions, reaches = _AROUND[facing > 0.2], hull[facing > 0.2]
    # A circle reaches its center plus its radius in every direction.
    *place, radius = np.linalg.lstsq(np.column_stack([directions, np.ones(len(reaches))]), reaches, rcond=None)[0]
    center = np.array(place)
    misfit = reaches - directions @ center - radius
    return center if radius > 0 and np.ptp(misfit) < _ROUND * radius else None
