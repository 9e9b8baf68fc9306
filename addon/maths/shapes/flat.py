"""Plane, line, rectangle, disc, arc and sector. Under uneven scale round ones are parts of an ellipse."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from math import asin, atan2, copysign, cos, dist, hypot, pi, sin, tau

import numpy as np

from ..arrays import Floats, norm
from ..geometry import wires
from ..geometry.half_spaces import HalfSpace
from ..geometry.wires import Wire
from ..scalar import ZERO, Vector, add, cross, dot, scaled, subtract, unit
from ..tolerances import LEAST_RATIO, NOISE, TINY
from .bodies import Body, Field
from .nearest import Ellipsoid, Wall, across, first_least, nearest_on_segment, share_along
from .paths import Path
from .shape import Contact, Inset, Shape, between_faces, by_contacts
from .volumes import Box

_LENGTH_PIECES = 256
_LENGTH_SHARES = np.linspace(0, 1, _LENGTH_PIECES + 1)


class Plane(Shape):
    def nearest(self, point: Vector) -> Vector:
        return self.placement.level(point)


@dataclass(eq=False)
class Line(Shape):
    start: Vector
    end: Vector
    infinite: bool
    turns_about = ""

    def __post_init__(self) -> None:
        self._start, self._span = self.placement.place(self.start), self.placement.turn(subtract(self.end, self.start))

    def nearest(self, point: Vector) -> Vector:
        if self.infinite:
            return add(self._start, self._span, share_along(point, self._start, self._span))
        return nearest_on_segment(point, self._start, self._span)

    def walls(self, point: Vector, band: float) -> Sequence[Wall]:
        if self.infinite:
            return ()
        from_middle, length = share_along(point, self._start, self._span) - 0.5, hypot(*self._span)
        normal = scaled(unit(self._span, ZERO), copysign(1, from_middle))
        return (Wall((0.5 - abs(from_middle)) * length, length / 2, normal, normal),)

    def progress(self, point: Vector) -> float:
        return min(max(share_along(point, self._start, self._span), 0.0), 1.0)

    def path(self) -> Path:
        start, span = self._start, self._span
        return Path(partial(add, start, span), lambda point: share_along(point, start, span), is_endless=self.infinite)

    def facing(self, point: Vector) -> Vector:
        return self._span

    def wire(self, detail: int) -> Wire:
        return np.array([[self._start, add(self._start, self._span)]])


@dataclass(eq=False)
class Rectangle(Shape):
    """A box without height, whose top is no limit."""

    size: Vector
    is_boxy = True

    def __post_init__(self) -> None:
        self._box = Box(self.placement.flat, (self.size[0], self.size[1], 0.0))

    def nearest(self, point: Vector) -> Vector:
        return self._box.clamp(point)

    def walls(self, point: Vector, band: float) -> Sequence[Wall]:
        return self._box.walls(point, band)[:2]

    def inset(self, margin: float, body: Body) -> Inset:
        (moved, widths), spacings = body.centered(self._box.placement, is_flat=True), self._box.placement.spacings
        x, y = ((self.size[axis] - widths[axis]) * spacings[axis] - 2 * margin for axis in range(2))
        return Inset(Rectangle(moved, (max(x, 0.0) / spacings[0], max(y, 0.0) / spacings[1], 0.0)), True, -min(x, y))

    def inside(self) -> Field:
        def measure(points: Sequence[Vector]) -> list[list[HalfSpace]]:
            return [between_faces(self._box.faces(each)[:2], subtract(each, self.placement.origin)) for each in points]

        return Field(
            measure, self._size(self._box.half_size), is_convex=True, is_distance=True, normal=self.placement.up
        )

    def wire(self, detail: int) -> Wire:
        return self.placement.place_all(wires.SQUARE_EDGES * self._box.half_size)


@dataclass(eq=False)
class Disc(Shape):
    radius: float
    turns_about = "xy"

    def __post_init__(self) -> None:
        self._rim = Ellipsoid.section(self.placement, self.radius)

    def nearest(self, point: Vector) -> Vector:
        return self._rim.clamp(self.placement.level(point))

    def walls(self, point: Vector, band: float) -> Sequence[Wall]:
        return (self._rim.measure(point),)

    def inset(self, margin: float, body: Body) -> Inset:
        section = Ellipsoid.section(self.placement, 1.0)
        radius = self.radius - margin / section.least
        smaller = Disc(body.centered(self.placement.flat, is_flat=True)[0], max(radius, 0.0))
        # An ellipse does not shrink to an ellipse, until only its center is left.
        is_exact = body.is_point and (section.least == section.most or radius <= 0)
        return Inset(smaller, is_exact, -radius * section.least)

    def inside(self) -> Field:
        def measure(points: Sequence[Vector]) -> list[list[HalfSpace]]:
            return [between_faces(self.walls(each, 0.0), subtract(each, self.placement.origin)) for each in points]

        size = self._size((self.radius, self.radius, 0.0))
        return Field(measure, size, is_convex=True, is_distance=True, normal=self.placement.up)

    def wire(self, detail: int) -> Wire:
        return self.placement.place_all(wires.ring(detail) * self.radius)


def arc_span(start: float, end: float) -> float:
    """Return the angle that an arc covers. An end below the start lies in the next turn."""
    return tau if abs(end - start) >= tau - NOISE else (end - start) % tau


@dataclass(eq=False)
class _Round(Shape):
    """It runs from the start angle towards +Y to the end angle, in its own frame. Angles here count from the start."""

    radius: float
    angle_start: float = 0.0
    angle_end: float = tau

    def __post_init__(self) -> None:
        self.span, self._flat = arc_span(self.angle_start, self.angle_end), self.placement.flat
        self._has_ends = self.span < tau

    def _spoke(self, angle: float) -> Vector:
        """Return the offset of the rim at an angle, for a radius of 1."""
        (a, b, c), (d, e, f), _ = self.placement.axes
        x, y = cos(self.angle_start + angle), sin(self.angle_start + angle)
        return a * x + d * y, b * x + e * y, c * x + f * y

    def _rim(self, angle: float) -> Vector:
        return add(self.placement.origin, self._spoke(angle), self.radius)

    def _polar(self, point: Vector) -> tuple[float, float]:
        """Return the own radius, and the angle that counts outwards from the nearer end."""
        x, y, _ = self._flat.own(point)
        distance, shift = hypot(x, y), pi - self.span / 2 + LEAST_RATIO
        if distance <= NOISE * self.radius:
            return distance, 0.0
        return distance, (atan2(y, x) - self.angle_start + shift) % tau - shift

    def _clipped(self, angle: float) -> float:
        return 0.0 if angle < 0 else self.span if angle > self.span else angle

    @cached_property
    def _ellipse(self) -> Ellipsoid:
        return Ellipsoid.section(self.placement, self.radius)

    def _nearest_angle(self, point: Vector) -> float:
        if self._flat.is_even:
            return self._clipped(self._polar(point)[1])
        own = self._ellipse.own(point)
        nearest = self._dip(own, is_far=False)
        if nearest <= self.span and abs(own[self._ellipse.shortest]) > NOISE * self._ellipse.least:
            return nearest
        dips = sorted(dip for dip in (nearest, self._dip(own, is_far=True)) if LEAST_RATIO < dip <= self.span)
        angles = [*dips, 0.0, self.span]
        distances = [dist(self._rim(angle), point) for angle in angles]
        # Round a dip the distance hardly changes, so only a point in the very middle may count as a tie.
        is_tie = dist(point, self.placement.origin) <= NOISE * self.radius
        return angles[first_least(distances) if is_tie else distances.index(min(distances))]

    def _dip(self, own: Vector, *, is_far: bool) -> float:
        """Return an angle at which the whole ellipse comes nearest."""
        shares, short, (start, sense) = self._ellipse.foot(own, is_far=is_far), self._ellipse.shortest, self._long_axis
        return max((start + sense * atan2(shares[short], shares[1 - short]) + LEAST_RATIO) % tau - LEAST_RATIO, 0.0)

    @cached_property
    def _long_axis(self) -> tuple[float, float]:
        """The angle of the ellipse's long axis, and the way from there to its short one.

        The placement's inverse would do, but for a flattened ellipse it magnifies rounding.
        """
        (x, y, _), axes, short = self.placement.axes, self._ellipse.axes, self._ellipse.shortest
        angle = atan2(dot(axes[1 - short], y), dot(axes[1 - short], x))
        return angle - self.angle_start, copysign(1, dot(cross(axes[1 - short], axes[short]), cross(x, y)))

    def wire(self, detail: int) -> Wire:
        return wires.polyline(self.placement.place_all(wires.rim(self.angle_start, self.span, detail) * self.radius))


class Arc(_Round):
    def nearest(self, point: Vector) -> Vector:
        return self._rim(self._nearest_angle(point))

    def tangent(self, point: Vector) -> Vector:
        """Return the way that it runs at the nearest point."""
        return unit(self._spoke(self._nearest_angle(point) + pi / 2), ZERO)

    def progress(self, point: Vector) -> float:
        return self._length_to(self._nearest_angle(point)) / (self._length_to(self.span) + TINY)

    def path(self) -> Path:
        length = self._length_to(self.span)
        return Path(lambda share: self._rim(self._angle_at(share * length)), self.progress, has_laps=not self._has_ends)

    def walls(self, point: Vector, band: float) -> Sequence[Wall]:
        if not self._has_ends:
            return ()
        angle = self._nearest_angle(point)
        along, half = self._length_to(angle), self._length_to(self.span) / 2
        side, spoke, velocity = copysign(1, along - half), self._spoke(angle), self._spoke(angle + pi / 2)
        normal, overshoot = scaled(unit(velocity, ZERO), side), subtract(point, self._rim(angle))
        past = max(dot(overshoot, normal), 0.0)
        if past > 0 and angle in (0.0, self.span):
            # Measure on round the circle that bends as the end does, or along its tangent if that is more.
            bend = self.radius * hypot(*velocity) ** 3 / (hypot(*cross(spoke, velocity)) + TINY)
            past = max(past, bend * atan2(past, bend + dot(overshoot, unit(across(spoke, normal), ZERO))))

        def slide(_place: Vector, gain: float) -> Vector:
            return self._rim(self._angle_at(along - side * gain))

        return (Wall(half - abs(along - half) - past, half, normal, normal, slide),)

    @cached_property
    def _lengths(self) -> Floats:
        """Along an ellipse, the length up to each of some evenly spaced angles."""
        middles = self.angle_start + self.span * (_LENGTH_SHARES[1:] - 0.5 / _LENGTH_PIECES)
        speeds = norm(np.array([-np.sin(middles), np.cos(middles)]).T @ self.placement.axes[:2])
        return np.concatenate([[0.0], speeds.cumsum()]) * (self.radius * self.span / _LENGTH_PIECES)

    def _length_to(self, angle: float) -> float:
        if self._flat.is_even:
            return angle * self.radius * self._flat.scale
        return float(np.interp(angle / (self.span + TINY), _LENGTH_SHARES, self._lengths))

    def _angle_at(self, length: float) -> float:
        if self._flat.is_even:
            return self._clipped(length / (self.radius * self._flat.scale + TINY))
        return self.span * float(np.interp(length, self._lengths, _LENGTH_SHARES))


class Circle(Arc):
    turns_about = "xy"


class Sector(_Round):
    """Soft limits ease its radius and its angle apart, so that its corners stay in reach."""

    def nearest(self, point: Vector) -> Vector:
        return self._held(self.placement.level(point))

    def _held(self, level: Vector) -> Vector:
        distance, angle = self._polar(level)
        is_between = 0 <= angle <= self.span or not self._has_ends
        if is_between and distance <= self.radius:
            return level
        if self._flat.is_even:
            return nearest_on_segment(
                level, self.placement.origin, scaled(self._spoke(self._clipped(angle)), self.radius)
            )
        return min(self._outline(level), key=lambda place: dist(place, level))

    @cached_property
    def _sides(self) -> list[Vector]:
        return [scaled(self._spoke(end), self.radius) for end in (0.0, self.span) if self._has_ends]

    def _outline(self, point: Vector) -> list[Vector]:
        """Return the nearest points on the rim and on each side."""
        sides = [nearest_on_segment(point, self.placement.origin, side) for side in self._sides]
        return [self._rim(self._nearest_angle(point)), *sides]

    def _right_of(self, run: Vector) -> Vector:
        """Return the outward normal of a stretch of the outline, which runs from +X towards +Y."""
        return unit(cross(run, cross(*self.placement.axes[:2])), ZERO)

    @cached_property
    def _side_normals(self) -> tuple[Vector, Vector]:
        return self._right_of(self._spoke(0.0)), self._right_of(self._spoke(self.span + pi))

    def _contact(self, point: Vector) -> Contact:
        level = self.placement.level(point)
        gap, part, place = min((dist(place, level), part, place) for part, place in enumerate(self._outline(level)))
        side = 1.0 if self._held(level) is level else -1.0
        if gap > LEAST_RATIO * (hypot(*level) + self.radius):
            return Contact(place, scaled(subtract(place, level), side / gap), gap * side)
        normals = self._right_of(self._spoke(self._nearest_angle(level) + pi / 2)), *self._side_normals
        return Contact(place, normals[part], gap * side)

    def room(self, point: Vector) -> float:
        return self._contact(point).room

    def walls(self, point: Vector, band: float) -> Sequence[Wall]:
        held = self.nearest(point)
        distance, angle = self._polar(held)
        angle, overshoot = self._clipped(angle), subtract(point, held)

        def edge(run: Vector, outwards: Vector, own_room: float) -> tuple[float, Vector, float]:
            """Return the room at an edge, its normal, and how far from it one step `outwards` goes."""
            normal = unit(cross(run, self.placement.up), ZERO)
            spacing = dot(normal, outwards)
            normal, spacing = scaled(normal, copysign(1, spacing)), abs(spacing) + TINY
            past = max(dot(overshoot, outwards), 0.0) / spacing if own_room <= NOISE * self.radius else 0.0
            return own_room * spacing - past, normal, spacing

        spoke = self._spoke(angle)
        room, normal, spacing = edge(self._spoke(angle + pi / 2), spoke, self.radius - distance)
        rim = Wall(room, self.radius * spacing, normal, scaled(spoke, 1 / spacing))
        if not self._has_ends:
            return (rim,)
        side = copysign(1, angle - self.span / 2)
        end = self.span if side > 0 else 0.0
        sine = sin(min(abs(angle - end), pi / 2))
        room, normal, spacing = edge(self._spoke(end), self._spoke(end + side * pi / 2), distance * sine)

        def slide(place: Vector, gain: float) -> Vector:
            turned = asin(min(max(sine + gain / (distance * spacing + TINY), 0.0), 1.0))
            return add(self.placement.origin, self._spoke(end - side * turned), self._polar(place)[0])

        return rim, Wall(room, distance * spacing * sin(min(self.span, pi) / 2), normal, normal, slide)

    def inside(self) -> Field:
        sine, up, center = sin(min(self.span, pi) / 2), self.placement.up, self.placement.origin
        size = self._size((self.radius, self.radius, 0.0))
        depth = self.radius * min(self._flat.spacings[:2]) * sine / (1 + sine)
        if self.span > pi:
            to_outline = by_contacts(lambda points: [self._contact(point) for point in points], 1.0)
            return Field(to_outline, size, depth, is_distance=True, normal=up)
        # With at most half a turn it is a disc, cut by the lines of its sides.
        disc, inwards = Disc(self.placement, self.radius).inside(), [scaled(each, -1) for each in self._side_normals]

        def measure(points: Sequence[Vector]) -> list[list[HalfSpace]]:
            return [
                [*faces, *((*way, dot(subtract(point, center), way)) for way in inwards)]
                for point, faces in zip(points, disc.measure(points), strict=True)
            ]

        return Field(measure, size, depth, is_convex=True, is_distance=True, normal=up)

    def wire(self, detail: int) -> Wire:
        center = self.placement.origin
        sides = np.reshape([(center, add(center, side)) for side in self._sides], (-1, 2, 3))
        return np.concatenate([super().wire(detail), sides])
