"""Frames that ride along a path without a flip. Their columns are the tangent, the side and the up direction."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ..arrays import IDENTITY_3, Floats, Indices, Linears, Points, cross, dot, norm, turn, unit
from ..rotation.rotations import partial_turns, transposed
from ..tolerances import IN_LINE, NOISE, TINY
from .arcs import Arc
from .meshes import Curve, Surface
from .nearest import share_along
from .placement import Placement

_X, _, _Z = IDENTITY_3
SMOOTH_BEND = np.radians(20)  # A joint that bends more is a corner, and is rounded over less of its segments.
# An owner's axis with less than the first cosine to the path's Z has a top; with more than the second it has none.
LEVEL, UPRIGHT = 0.8, 0.95


class Ride(NamedTuple):
    frames: Linears  # At the nearest places.
    start: Points  # The tangent where the path starts.
    up: Points  # The path's own Z.


class Track(NamedTuple):
    vertices: Points
    frames: Linears  # Of each segment.
    lengths: Floats
    neighbours: Indices  # (E, 2): the segments before and after. At an end, the segment itself.
    starts: Indices


_tracks: WeakKeyDictionary[Surface, Track] = WeakKeyDictionary()


def track_of(surface: Surface) -> Track:
    """Return the frames along a curve, which are kept for as long as it keeps its shape."""
    track = _tracks.get(surface)
    if track is None or track.vertices is not surface.vertices:
        track = _tracks[surface] = _laid(Curve(Placement(IDENTITY_3[None], np.zeros((1, 3))), surface))
    return track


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


def _laid(curve: Curve) -> Track:
    """Carry Z along each spline with the least twist. A closed one spreads what is left over its length."""
    vertices, elements = curve.surface.vertices, curve.surface.elements
    firsts, lasts, cyclic = curve.splines
    spans = vertices[elements[:, 1]] - vertices[elements[:, 0]]
    lengths, numbers = norm(spans), np.arange(len(elements))
    frames, neighbours = _frames(unit(spans, _X), _Z), np.stack([numbers, numbers], axis=1)
    for first in np.unique(firsts).tolist():
        spline = numbers[first : lasts[first] + 1]
        # Doubled points make segments that have no direction.
        real = spline[lengths[spline] > NOISE * lengths[spline].sum()]
        if not len(real):
            continue
        before, after = np.roll(real, 1), np.roll(real, -1)
        if not cyclic[first]:
            before[0], after[-1] = real[0], real[-1]
        neighbours[real] = np.stack([before, after], axis=1)
        frames[real] = _untwisted(frames[real], frames[before], lengths[real])
        frames[spline] = frames[real[np.minimum(np.searchsorted(real, spline), len(real) - 1)]]
    return Track(vertices, frames, lengths, neighbours, firsts)


def _untwisted(frames: Linears, before: Linears, lengths: Floats) -> Linears:
    """Return one spline's frames, each rolled about its tangent so that it follows on from the one before."""
    relative = transposed(frames) @ before
    twists = np.arctan2(relative[:, 2, 1] - relative[:, 1, 2], relative[:, 1, 1] + relative[:, 2, 2])
    rolls = np.cumsum(twists)
    left_over = (rolls[-1] + np.pi) % (2 * np.pi) - np.pi if (before[0] != frames[0]).any() else 0
    rolls -= left_over * np.cumsum(lengths) / lengths.sum()
    rolls -= rolls[np.argmax(norm(frames[:, :2, 0]) > IN_LINE)]  # The first that is not upright has Z on top.
    ups = frames[:, :, 2] * np.cos(rolls)[:, None] - frames[:, :, 1] * np.sin(rolls)[:, None]
    return _frames(frames[:, :, 0], ups)
