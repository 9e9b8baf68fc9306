"""How a point meets the simplest limits: a wall, a segment, a ball and an ellipsoid."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import atan2, copysign, cos, hypot, sin, sqrt
from typing import NamedTuple

import numpy as np

from ..scalar import ZERO, Vector, add, dot, scaled, unit
from ..tolerances import EXACT, LEAST_SIZE, NOISE, TINY, UNSCALED
from .placement import AXES, Axes, Placement, combined, is_right_angle

OBLIQUE: Vector = (0.8017, 0.5117, 0.3089)  # In line with no axis or diagonal that a scene is likely to hold.
_NEWTON_STEPS = 80


class Wall(NamedTuple):
    """One limit of a region, seen from a point. Soft limits ease each wall apart."""

    room: float  # Negative past the limit, and inf where there is none.
    depth: float  # The room in the middle of the region, which no band may pass.
    normal: Vector  # The direction in which the room shrinks.
    outwards: Vector  # The move that uses up one unit of this wall's room, and none of any other's.
    bent_slide: Callable[[Vector, float], Vector] | None = None  # For a region in which no straight move does that.

    def slide(self, place: Vector, gain: float) -> Vector:
        """Return a legal place moved so that it gains this much room, and keeps the room of the other walls."""
        if not gain:
            return place
        return self.bent_slide(place, gain) if self.bent_slide else add(place, self.outwards, -gain)


def first_least(lengths: Sequence[float]) -> int:
    """Return the index of the least length; of those that only noise parts, the first."""
    least = min(lengths)
    return next((index for index, length in enumerate(lengths) if length <= least + NOISE * abs(least)), 0)


def across(vector: Vector, direction: Vector) -> Vector:
    """Return the part of a vector that is at right angles to a unit direction."""
    return add(vector, direction, -dot(vector, direction))


def share_along(point: Vector, start: Vector, span: Vector) -> float:
    """Return where a point lies along a line: 0 at the start and 1 a span further. A line without length gives 0."""
    x, y, z = span
    along = (point[0] - start[0]) * x + (point[1] - start[1]) * y + (point[2] - start[2]) * z
    return along / (x * x + y * y + z * z + TINY)


def nearest_on_segment(point: Vector, start: Vector, span: Vector) -> Vector:
    share = share_along(point, start, span)
    return start if share <= 0 else add(start, span, 1.0 if share > 1 else share)


def clamp_to_ball(point: Vector, center: Vector, radius: float) -> Vector:
    """Return the nearest point within a radius of the center: the very same one, if it is."""
    (x, y, z), (u, v, w) = point, center
    x, y, z = x - u, y - v, z - w
    distance = hypot(x, y, z)
    if distance <= radius:
        return point
    share = radius / distance
    return u + x * share, v + y * share, w + z * share


def ball_wall(offset: Vector, radius: float, tie: Vector) -> Wall:
    """Return the surface of a ball, seen from this offset to its center. The very center looks along `tie`."""
    x, y, z = offset
    distance = hypot(x, y, z)
    if distance <= NOISE * radius:
        return Wall(radius - dot(offset, tie), radius, tie, tie)
    normal = x / distance, y / distance, z / distance
    return Wall(radius - distance, radius, normal, normal)


class Ellipsoid:
    """It has unit axes at right angles. With only two, it is an endless tube whose section is an ellipse."""

    def __init__(self, axes: Sequence[Vector], radii: Sequence[float], center: Vector = ZERO) -> None:
        self.center, self.least, self.most = center, min(radii), max(radii)
        self.axes: Axes = axes[0], axes[1], axes[2] if len(axes) == 3 else ZERO
        self.radii: Vector = radii[0], radii[1], radii[2] if len(axes) == 3 else self.most
        self.shortest = self.radii.index(self.least)

    @classmethod
    def spanned_by(cls, spans: Sequence[Vector], radius: float, center: Vector) -> Ellipsoid:
        """Return what the map with these two or three columns makes of a ball."""
        x, y, z = spans[0], spans[1], spans[-1]
        if not is_right_angle(x, y) or (len(spans) == 3 and not (is_right_angle(x, z) and is_right_angle(y, z))):
            spans = [scaled(span, copysign(1, dot(span, OBLIQUE))) for span in _principal(spans)]
        scales = [hypot(*span) + TINY for span in spans]
        least = min(scales)
        radii = [max(radius * (scale if scale > least * (1 + UNSCALED) else least), LEAST_SIZE) for scale in scales]
        return cls([scaled(span, 1 / scale) for span, scale in zip(spans, scales, strict=True)], radii, center)

    @classmethod
    def section(cls, placement: Placement, radius: float) -> Ellipsoid:
        """Return what a placement makes of a circle round Z."""
        if not placement.is_even:
            return cls.spanned_by(placement.axes[:2], radius, placement.origin)
        (x, y, _), scale = placement.axes, placement.scale
        return cls((scaled(x, 1 / scale), scaled(y, 1 / scale)), (radius * scale or LEAST_SIZE,) * 2, placement.origin)

    def measure(self, point: Vector) -> Wall:
        """Return the surface where it is nearest. Its depth is how far in another part of it becomes nearer."""
        own = self.own(point)
        if self.least == self.most:
            return ball_wall(combined(self.axes, own), self.least, self.axes[0])
        (p, q, r), (a, b, c) = self.foot(own), self.radii
        steepness = hypot(p / a, q / b, r / c)
        x, y, z = p / a / steepness, q / b / steepness, r / c / steepness
        room = (a * p - own[0]) * x + (b * q - own[1]) * y + (c * r - own[2]) * z
        normal = combined(self.axes, (x, y, z))
        return Wall(room, self.least**2 * steepness, normal, normal)

    def clamp(self, point: Vector) -> Vector:
        """Return the nearest point inside: the very same one, if it is."""
        (x, y, z), (a, b, c) = self.own(point), self.radii
        if (length := hypot(x / a, y / b, z / c)) <= 1:
            return point
        p, q, r = (x / a / length, y / a / length, z / a / length) if self.least == self.most else self.foot((x, y, z))
        return add(point, combined(self.axes, (a * p - x, b * q - y, c * r - z)))

    def own(self, point: Vector) -> Vector:
        (a, b, c), (d, e, f), (g, h, i) = self.axes
        (x, y, z), (u, v, w) = point, self.center
        x, y, z = x - u, y - v, z - w
        return a * x + b * y + c * z, d * x + e * y + f * z, g * x + h * y + i * z

    def foot(self, own: Vector, *, is_far: bool = False) -> Vector:
        """Return the nearest point of the surface, as shares of the radii.

        Near the middle of an ellipse the distance has a second dip, across the long axis. `is_far` asks for that;
        where there is none, the answer is of no use.
        """
        (a, b, c), least = self.radii, self.least
        pulls = [a * own[0], b * own[1], c * own[2]] if hypot(*own) >= NOISE * least else [0.0, 0.0, 0.0]
        if abs(pulls[self.shortest]) < (nudge := LEAST_SIZE * least * least):  # This settles the ties in the middle.
            pulls[self.shortest] = nudge
        # The foot is pulls / (root + excess), for a root that gives it length 1. The reciprocal of that length is
        # concave, so Newton's method reaches the root from where the length is too great.
        (x, y, z), squared = pulls, least * least
        e, f, g, widest = a * a - squared, b * b - squared, c * c - squared, self.most * self.most - squared
        root = max(abs(x) - e, abs(y) - f, abs(z) - g, hypot(x, y, z) - widest)
        root, p, q, r = -abs(pulls[self.shortest]) if is_far else root, *AXES[0]
        for _ in range(_NEWTON_STEPS):
            if root <= -widest:
                break
            p, q, r = x / (root + e), y / (root + f), z / (root + g)
            length = sqrt(p * p + q * q + r * r)
            slope = p * p / (root + e) + q * q / (root + f) + r * r / (root + g)
            if not (length > 1 + EXACT and slope * root > 0):
                break
            root += (length - 1) * length * length / slope
        return p, q, r


def _principal(spans: Sequence[Vector]) -> list[Vector]:
    """Return the half axes of the ellipse or ellipsoid that some vectors span, from the longest on."""
    if len(spans) == 3:
        _, scales, axes = np.linalg.svd(spans)
        return [scaled(axis, scale) for axis, scale in zip(axes.tolist(), scales.tolist(), strict=True)]
    x, y = spans
    angle = atan2(2 * dot(x, y), dot(x, x) - dot(y, y)) / 2
    longest = add(scaled(x, cos(angle)), y, sin(angle))
    return [longest, across(add(scaled(y, cos(angle)), x, -sin(angle)), unit(longest, ZERO))]
