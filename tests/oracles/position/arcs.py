"""Circles, arcs and sectors. Under uneven scale they are parts of an ellipse, with angles in its own frame."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from tether.addon.maths.arrays import Floats, Mask, Points, cross, dot, norm, unit
from tether.addon.maths.tolerances import LEAST_RATIO, NOISE, TINY

from .nearest import first_least, nearest_of, nearest_on_segments, pick
from .placement import Placement
from .shape import Contact, Shape
from .shapes import Plane
from .walls import Wall, straight_wall

TURN = 2 * np.pi
_SEARCH_SHARES = np.linspace(0, 1, 65)
_BISECTIONS = 40
_LENGTH_PIECES = 256


def arc_span(start: Floats, end: Floats) -> Floats:
    """Return the angle that an arc covers. An end below the start lies in the next turn."""
    return np.where(np.abs(end - start) >= TURN - NOISE, TURN, (end - start) % TURN)


@dataclass(frozen=True)
class _Round(Shape):
    """Runs from the start angle towards +Y to the end angle. An end below the start lies in the next turn."""

    radius: Floats
    angle_start: Floats
    angle_end: Floats

    @cached_property
    def span(self) -> Floats:
        return arc_span(self.angle_start, self.angle_end)

    @cached_property
    def _has_ends(self) -> Mask:
        return self.span < TURN

    @cached_property
    def _axes(self) -> Floats:
        """(N, 2, 3): the offsets of the rim at the start, and a quarter turn on, for a radius of 1."""
        x, y = self.placement.linear[:, :, 0], self.placement.linear[:, :, 1]
        cos, sin = np.cos(self.angle_start)[:, None], np.sin(self.angle_start)[:, None]
        return np.stack([cos * x + sin * y, cos * y - sin * x], axis=1)

    def _spoke(self, angle: Floats) -> Points:
        """Return the offsets of the rim at angles from the start, for a radius of 1."""
        return self._axes[:, 0] * np.cos(angle)[:, None] + self._axes[:, 1] * np.sin(angle)[:, None]

    def _rim(self, angle: Floats) -> Points:
        return self.placement.origin + self._spoke(angle) * self.radius[:, None]

    def _polar(self, points: Points) -> tuple[Floats, Floats]:
        """Return own radii, and angles from the start that count outwards from the nearer end."""
        x, y, _ = self.placement.flat.own(points).T
        distance, middle = np.hypot(x, y), self.span / 2
        angle = (np.arctan2(y, x) - self.angle_start - middle + np.pi + LEAST_RATIO) % TURN - LEAST_RATIO
        return distance, np.where(distance > NOISE * self.radius, angle + middle - np.pi, 0)

    def _nearest_angle(self, points: Points) -> Floats:
        on_circle = np.clip(self._polar(points)[1], 0, self.span)
        even = self.placement.flat.even
        return on_circle if even.all() else np.where(even, on_circle, self._nearest_on_ellipse(points))

    def _nearest_on_ellipse(self, points: Points) -> Floats:
        """Return the best of the two ends and the two dips that the distance can have between them."""
        first, second = (self._axes * self.radius[:, None, None]).transpose(1, 0, 2)
        offsets = points - self.placement.origin
        pull_first, pull_second = dot(offsets, first)[:, None], dot(offsets, second)[:, None]
        skew, stretch = dot(first, second)[:, None], (dot(second, second) - dot(first, first))[:, None]

        def falling(angles: Floats) -> Mask:
            cos, sin = np.cos(angles), np.sin(angles)
            slope: Floats = (stretch * cos + pull_first) * sin + skew * (cos**2 - sin**2) - pull_second * cos
            return slope < 0

        samples = self.span[:, None] * _SEARCH_SHARES
        falls = falling(samples)
        dips = falls[:, :-1] & ~falls[:, 1:]
        outermost = np.stack([dips.argmax(axis=1), dips.shape[1] - 1 - dips[:, ::-1].argmax(axis=1)], axis=1)
        low, width = np.take_along_axis(samples, outermost, axis=1), samples[:, 1:2]
        for _ in range(_BISECTIONS):
            width = width / 2
            low = low + width * falling(low + width)
        angles = np.concatenate([low, samples[:, [0, -1]]], axis=1)
        distances = np.stack([norm(self._rim(angle) - points) for angle in angles.T], axis=1)
        # Round a dip the distance hardly changes, so only a point in the very middle may count as a tie.
        tied = norm(offsets) <= NOISE * self.radius
        return pick(angles, np.where(tied, first_least(distances), distances.argmin(axis=1)))


class Arc(_Round):
    def nearest(self, points: Points) -> Points:
        return self._rim(self._nearest_angle(points))

    @cached_property
    def _lengths(self) -> Floats:
        """The length from the start to each of some evenly spaced angles. A true circle needs only its ends."""
        pieces = 1 if self.placement.flat.all_even else _LENGTH_PIECES
        middles = self.span[:, None] * (np.arange(pieces) + 0.5) / pieces
        speeds = norm(np.stack([-np.sin(middles), np.cos(middles)], axis=2) @ self._axes)
        lengths = np.cumsum(speeds, axis=1) * (self.radius * self.span / pieces)[:, None]
        return np.concatenate([np.zeros((len(lengths), 1)), lengths], axis=1)

    @cached_property
    def _angles(self) -> Floats:
        return self.span[:, None] * np.linspace(0, 1, self._lengths.shape[1])

    def tangents(self, points: Points) -> Points:
        """Return the way that it runs at the nearest points."""
        return unit(self._spoke(self._nearest_angle(points) + np.pi / 2), np.zeros(3))

    def progress(self, points: Points) -> Floats:
        along = _interpolate(self._nearest_angle(points), self._angles, self._lengths)
        return along / np.maximum(self._lengths[:, -1], TINY)

    def walls(self, points: Points, band: Floats) -> list[Wall]:
        if not self._has_ends.any():
            return []
        angle = self._nearest_angle(points)
        along, half = _interpolate(angle, self._angles, self._lengths), self._lengths[:, -1] / 2
        side = np.copysign(1, along - half)
        velocity = self._spoke(angle + np.pi / 2)
        normal = unit(velocity, np.zeros(3)) * side[:, None]

        # Past an end, measure on round the circle that bends as the end does, or along its tangent if that is more.
        spoke, overshoot = self._spoke(angle), points - self._rim(angle)
        bend_radius = self.radius * norm(velocity) ** 3 / norm(cross(spoke, velocity))
        outwards = unit(spoke - normal * dot(spoke, normal)[:, None], np.zeros(3))
        straight = np.maximum(dot(overshoot, normal), 0)
        bent = bend_radius * np.arctan2(straight, bend_radius + dot(overshoot, outwards))
        room = half - np.abs(along - half) - np.maximum(straight, bent)

        def slide(held: Points, gain: Floats) -> Points:
            slid = self._rim(_interpolate(along - side * gain, self._lengths, self._angles))
            return np.where((gain != 0)[:, None], slid, held)

        return [Wall(room, half, normal, slide).only(self._has_ends)]


def circle(placement: Placement, radius: Floats) -> Arc:
    """Return whole circles."""
    return Arc(placement, radius, np.zeros_like(radius), np.full_like(radius, TURN))


class Sector(_Round):
    """Soft limits ease its radius and its angle apart, so that its corners stay in reach."""

    def _outline(self, points: Points) -> Floats:
        """Return (N, 3, 3): the nearest points on the rim and on both sides."""
        rim, center = self._rim(self._nearest_angle(points)), self.placement.origin
        sides = [nearest_on_segments(points, center, self._rim(end) - center) for end in (0 * self.span, self.span)]
        return np.stack([rim, *(np.where(self._has_ends[:, None], side, rim) for side in sides)], axis=1)

    def _covers(self, points: Points) -> Mask:
        distance, angle = self._polar(points)
        return (distance <= self.radius) & (((angle >= 0) & (angle <= self.span)) | ~self._has_ends)

    def nearest(self, points: Points) -> Points:
        level = Plane(self.placement).nearest(points)
        return np.where(self._covers(level)[:, None], level, nearest_of(level, self._outline(level)))

    def _right_of(self, runs: Floats) -> Floats:
        """Return the outward normals of (N, K, 3) stretches of the outline, which runs from +X towards +Y."""
        return unit(cross(runs, cross(self._axes[:, :1], self._axes[:, 1:])), np.zeros(3))

    @cached_property
    def side_normals(self) -> Floats:
        """(N, 2, 3): outwards from the side at the start, and from the one at the end."""
        return self._right_of(np.stack([self._axes[:, 0], -self._spoke(self.span)], axis=1))

    def rim(self, points: Points) -> Contact:
        """Return where the outline is nearest, within the plane."""
        level = Plane(self.placement).nearest(points)
        outline, side = self._outline(level), np.where(self._covers(level), 1, -1)
        best = norm(outline - level[:, None]).argmin(axis=1)
        place = pick(outline, best)
        gap = norm(place - level)
        normal = unit(place - level, np.zeros(3)) * side[:, None]
        if (is_on := gap < LEAST_RATIO * (norm(level) + self.radius)).any():
            on_rim = self._right_of(self._spoke(self._nearest_angle(level) + np.pi / 2)[:, None])
            normal = np.where(is_on[:, None], pick(np.hstack([on_rim, self.side_normals]), best), normal)
        return Contact(place, normal, gap * side)

    def room(self, points: Points) -> Floats:
        return self.rim(points).room

    def walls(self, points: Points, band: Floats) -> list[Wall]:
        held = self.nearest(points)
        distance, angle = self._polar(held)
        angle, up = np.clip(angle, 0, self.span), self.placement.normals[:, 2]
        spoke, tangent = self._spoke(angle), self._spoke(angle + np.pi / 2)

        def across(edge: Points, outwards: Points) -> tuple[Points, Floats]:
            """Return the normal of an edge, and how far from it one step `outwards` goes."""
            normal = unit(cross(edge, up), np.zeros(3))
            spacing = dot(normal, outwards)
            return normal * np.sign(spacing)[:, None], np.maximum(np.abs(spacing), TINY)

        def room(own_room: Floats, spacing: Floats, outwards: Points) -> Floats:
            past = np.maximum(dot(points - held, outwards), 0) / spacing
            return own_room * spacing - np.where(own_room <= NOISE * self.radius, past, 0)

        normal, spacing = across(tangent, spoke)
        rim_room = room(self.radius - distance, spacing, spoke)
        rim = straight_wall(rim_room, self.radius * spacing, normal, spoke / spacing[:, None])

        side = np.copysign(1, angle - self.span / 2)
        end = np.where(side > 0, self.span, 0)
        outwards = self._spoke(end + side * np.pi / 2)
        normal, spacing = across(self._spoke(end), outwards)
        sine = np.sin(np.minimum(np.abs(angle - end), np.pi / 2))

        def slide(held: Points, gain: Floats) -> Points:
            turned = np.arcsin(np.clip(sine + gain / np.maximum(distance * spacing, TINY), 0, 1))
            slid = self.placement.origin + self._spoke(end - side * turned) * self._polar(held)[0][:, None]
            return np.where((gain != 0)[:, None], slid, held)

        depth = distance * spacing * np.sin(np.minimum(self.span, np.pi) / 2)
        return [rim, Wall(room(distance * sine, spacing, outwards), depth, normal, slide).only(self._has_ends)]


def _interpolate(values: Floats, known: Floats, results: Floats) -> Floats:
    """Do what `np.interp` does, with a rising table for each row."""
    index = (known[:, 1:-1] <= values[:, None]).sum(axis=1)
    low, high = pick(known, index), pick(known, index + 1)
    share = np.clip((values - low) / np.maximum(high - low, TINY), 0, 1)
    return pick(results, index) * (1 - share) + pick(results, index + 1) * share
