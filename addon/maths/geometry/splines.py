"""Bezier and NURBS splines as the polylines that Blender makes of them."""

import numpy as np

from ..arrays import Floats, Points
from ..tolerances import TINY


def bezier_polyline(knots: Points, left: Points, right: Points, cyclic: bool, resolution: int) -> Points:
    """Return `resolution` points for each stretch between knots, given their handles, and an open spline's end."""
    controls = np.stack([knots, right, np.roll(left, -1, axis=0), np.roll(knots, -1, axis=0)], axis=1)
    share = np.arange(resolution)[:, None] / resolution
    weights = (1, 3, 3, 1) * share ** np.arange(4) * (1 - share) ** np.arange(3, -1, -1)
    points: Points = (weights @ controls).reshape(-1, 3)
    return points if cyclic else points[: len(points) - resolution + 1]


def nurbs_polyline(controls: Floats, order: int, cyclic: bool, endpoint: bool, bezier: bool, resolution: int) -> Points:
    """Return `resolution` points for each stretch between (x, y, z, weight) controls, or those if too few."""
    count, degree = len(controls), order - 1
    if count < order or (bezier and (count % degree if cyclic else count == order and not endpoint)):
        return controls[:, :3]
    knots = _knots(count, order, cyclic, endpoint, bezier)
    last = count + degree if cyclic else count
    times = np.linspace(knots[degree], knots[last], resolution * (count if cyclic else count - 1), endpoint=not cyclic)
    spans = np.searchsorted(knots, np.minimum(times, knots[last] - 1e-9), side="right") - 1

    # De Boor's algorithm, on weighted points.
    weighted = np.concatenate([controls[:, :3] * controls[:, 3:], controls[:, 3:]], axis=1)
    indices = spans[:, None] + np.arange(-degree, 1)
    points = weighted[indices % count]
    for level in range(1, order):
        low, high = knots[indices[:, level:]], knots[indices[:, level:] + order - level]
        share = ((times[:, None] - low) / (high - low))[:, :, None]
        points = points[:, :-1] * (1 - share) + points[:, 1:] * share
    polyline: Points = points[:, 0, :3] / np.maximum(points[:, 0, 3:], TINY)
    return polyline


def _knots(count: int, order: int, cyclic: bool, endpoint: bool, bezier: bool) -> Floats:
    """Return whole-numbered knots. Bezier repeats each inner one, and Endpoint the outer ones."""
    repeats = order - 1 if bezier else 1
    clamped = [0] + [1] * (order - 1) if cyclic else [0] * order
    opening = clamped if endpoint else [0] * min(2, repeats)
    knots: Floats = np.concatenate([opening, opening[-1] + 1.0 + np.arange(count + 2 * order) // repeats])
    if cyclic:  # Each turn repeats the spacing of the first.
        turns, within = np.divmod(np.arange(count + 2 * order), count)
        knots = knots[within] + turns * knots[count]
    return np.minimum(knots, knots[count]) if endpoint and not cyclic else knots
