"""Nearest points on segments and ellipsoids, and the choice among candidates."""

from typing import NamedTuple

import numpy as np
from tether.addon.maths.arrays import Floats, Indices, Points, dot, norm, turn
from tether.addon.maths.tolerances import EXACT, LEAST_SIZE, NOISE, TINY

from .placement import perpendicular

_NEWTON_STEPS = 80
# In line with no axis or diagonal that a scene is likely to hold.
OBLIQUE = np.array([0.8017, 0.5117, 0.3089])


def first_least(lengths: Floats) -> Indices:
    """Return the index of the least length along the last axis; of those that only noise parts, the first."""
    least = lengths.min(axis=-1, keepdims=True)
    return np.argmax(lengths <= least + NOISE * np.abs(least), axis=-1)


def pick(values: Floats, choices: Indices) -> Floats:
    """Return one of each row's values."""
    return values[np.arange(len(choices)), choices]


def nearest_of(points: Points, candidates: Floats) -> Points:
    """Return the nearest of each point's (K, 3) candidates."""
    return pick(candidates, norm(candidates - points[:, None]).argmin(axis=1))


def share_along(points: Floats, starts: Floats, spans: Floats) -> Floats:
    """Return where points lie along lines: 0 at the start and 1 a span further. A line without length gives 0."""
    return dot(points - starts, spans) / np.maximum(dot(spans, spans), TINY)


def nearest_on_segments(points: Floats, starts: Floats, spans: Floats) -> Floats:
    """Return the point of each segment nearest to each point. The arrays broadcast."""
    return starts + np.clip(share_along(points, starts, spans), 0, 1)[..., None] * spans


class Ellipsoid(NamedTuple):
    """N ellipsoids round the origin. With two axes they are endless tubes of elliptical section."""

    axes: Floats  # (N, K, 3): unit rows at right angles.
    radii: Floats  # (N, K)

    @classmethod
    def spanned_by(cls, columns: Floats, radius: Floats) -> "Ellipsoid":
        """Return what the (N, 3, K) maps make of balls."""
        scales = np.linalg.norm(columns, axis=1)
        axes = columns.transpose(0, 2, 1) / scales[:, :, None]
        skewed = ~perpendicular(columns)
        if skewed.any():
            _, scales[skewed], found = np.linalg.svd(columns[skewed].transpose(0, 2, 1), full_matrices=False)
            axes[skewed] = found * np.where(found @ OBLIQUE < 0, -1, 1)[:, :, None]
        least = scales.min(axis=1, keepdims=True)
        scales = np.where(scales <= least * (1 + NOISE), least, scales)
        return cls(axes, np.maximum(scales * radius[:, None], LEAST_SIZE))

    def measure(self, offsets: Points) -> tuple[Floats, Points, Floats]:
        """Return the room inside the surface, the outward normal at its nearest point, and the depth under that.

        The depth is how far the normal runs inwards before another part of the surface is nearer.
        """
        radii = self.radii
        least = radii.min(axis=1, keepdims=True)
        own = turn(self.axes, offsets)
        own[norm(own) < NOISE * least[:, 0]] = 0
        # A nudge along the shortest axis settles the ties in the middle.
        shortest = np.arange(radii.shape[1]) == radii.argmin(axis=1)[:, None]
        own = np.where(shortest & (np.abs(own) < LEAST_SIZE * least), LEAST_SIZE * least, own)

        # The nearest point is radii * pulls / (root + excess), for the root that gives that quotient length 1.
        # The reciprocal of the length is concave, so Newton's method climbs to the root from below.
        pulls, excess = radii * own, radii**2 - least**2
        root = (np.abs(pulls) - excess).max(axis=1, keepdims=True)
        for _ in range(_NEWTON_STEPS):
            on_ball = pulls / (root + excess)
            length = norm(on_ball)
            if not np.any(length > 1 + EXACT):
                break
            root = root + ((length - 1) * length**2 / dot(on_ball, on_ball / (root + excess)))[:, None]
        gradient = on_ball / radii
        steepness = norm(gradient)
        normal = gradient / steepness[:, None]
        room = dot(radii * on_ball, normal) - dot(turn(self.axes, offsets), normal)
        return room, np.einsum("nk,nki->ni", normal, self.axes), least[:, 0] ** 2 * steepness

    def clamp(self, offsets: Points) -> Points:
        """Return the nearest offsets inside."""
        room, normal, _ = self.measure(offsets)
        return offsets + normal * np.minimum(room, 0)[:, None]
