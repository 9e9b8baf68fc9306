"""Frames that ride along a path without a flip. Their columns are the tangent, the side and the up direction."""

from typing import NamedTuple

import numpy as np
from oracles.rotation_maths import partial_turns, transposed
from tether.addon.maths.arrays import IDENTITY_3, Linears, Points, cross, dot, norm, turn, unit
from tether.addon.maths.shapes.surface import track_of
from tether.addon.maths.tolerances import NOISE, TINY

from .arcs import Arc
from .meshes import Curve
from .nearest import share_along

_X, _, _Z = IDENTITY_3
SMOOTH_BEND = np.radians(20)  # A joint that bends more is a corner, and is rounded over less of its segments.
# An owner's axis with less than the first cosine to the path's Z has a top; with more than the second it has none.
LEVEL, UPRIGHT = 0.8, 0.95


class Ride(NamedTuple):
    frames: Linears  # At the nearest places.
    start: Points  # The tangent where the path starts.
    up: Points  # The path's own Z.


def ride_along(path: Arc | Curve, points: Points) -> Ride:
    """Return the frames at the places that are nearest to these points."""
    placement = path.placement
    up = placement.normals[:, 2]
    if isinstance(path, Arc):  # It counts as starting at +Y, as its mirror image does too.
        return Ride(_frames(path.tangents(points), up), -unit(placement.linear[:, :, 0], _X), up)
    track, segments = track_of(path.surface), path.nearest_elements(points)
    shares = np.clip(share_along(points, *path.segments(segments)), 0, 1)
    others = track.neighbours[segments, (shares > 0.5).astype(int)]
    here, there, length = track.frames[segments], track.frames[others], track.lengths[segments]
    bend = np.arccos(np.clip(dot(here[:, :, 0], there[:, :, 0]), -1, 1))
    rounded = np.minimum(length, track.lengths[others]) / 2 * SMOOTH_BEND / np.maximum(bend, SMOOTH_BEND)
    blend = np.maximum(1 - np.minimum(shares, 1 - shares) * length / (rounded + TINY), 0) / 2
    own = partial_turns(there @ transposed(here), blend) @ here
    tangent, start = (turn(placement.linear, each[:, :, 0]) for each in (own, track.frames[track.starts[segments]]))
    return Ride(_frames(unit(tangent, _X), turn(transposed(placement.inverse), own[:, :, 2])), unit(start, _X), up)


def turns_onto(ride: Ride, axes: Points) -> Linears:
    """Return the rotations that lay unit axes along the tangents, with what was on top kept on the path's top."""
    height = dot(axes, ride.up)
    # An axis that stands upright tips over towards the start, the shortest way.
    tipping = np.clip((np.abs(height) - LEVEL) / (UPRIGHT - LEVEL), 0, 1) * np.sign(height)
    return ride.frames @ transposed(_frames(axes, ride.up - ride.start * tipping[:, None]))


def _frames(tangents: Points, ups: Points) -> Linears:
    sides = cross(unit(ups, _Z), tangents)
    spare = unit(cross(tangents, _X), IDENTITY_3[1])
    sides = np.where(norm(sides)[:, None] > NOISE, unit(sides, spare), spare)
    return np.stack([tangents, sides, cross(tangents, sides)], axis=2)
