"""Swing a chain's links after their deflected tips: with their lengths kept, within an angle, and out of capsules."""

from collections.abc import Sequence
from math import acos, asin, atan2, cos, dist, hypot, sin
from typing import NamedTuple

import numpy as np

from .holding_back import Earlier, held_back
from .limb.directions import across, any_across, flattened
from .limb.turns import carrying
from .rotation.rotations import about
from .scalar import (
    IDENTITY_LINEAR,
    ZERO,
    Affine,
    Linear,
    Vector,
    add,
    cross,
    dot,
    origin_of,
    scaled,
    subtract,
    turn,
    unit,
)
from .shapes.nearest import nearest_on_segment
from .tolerances import LEAST_SIZE, SAME_ANGLE, TINY

# A tip that is pushed towards its head counts as at least this share of the link away, or the link would flip over.
_LEAST_REACH = 0.2
_ROUNDS = 16  # Of pushing a link out of one capsule after another.


class Collider(NamedTuple):
    """A capsule."""

    start: Vector
    span: Vector
    radius: float

    @classmethod
    def filling(cls, frame: Affine) -> "Collider":
        """Return the capsule along a frame's Z that reaches as far as its axes do. Under even scale it is a sphere."""
        radius, axis = max(hypot(*frame[0::4]), hypot(*frame[1::4])), (frame[2], frame[6], frame[10])
        half = scaled(unit(axis, ZERO), max(hypot(*axis) - radius, 0.0))
        return cls(subtract(origin_of(frame), half), scaled(half, 2.0), radius)


class Swinging(NamedTuple):
    """What bounds a swing."""

    greatest_angle: float  # From a link's animated direction.
    normal: Vector | None  # Of the plane that the links stay in.
    colliders: Sequence[Collider]
    share: float

    def layout(self, joints: Sequence[Vector]) -> list[Vector]:
        """Return how a chain stands among the colliders, as `Earlier` holds it. That is empty if there are none."""
        if not self.colliders:
            return []
        starts = [subtract(each.start, joints[0]) for each in self.colliders]
        vectors = *map(subtract, joints[1:], joints), *starts, *(each.span for each in self.colliders)
        return [flattened(each, self.normal) for each in vectors]

    def changes(
        self, joints: Sequence[Vector], deflections: Sequence[Vector], earlier: Earlier | None = None
    ) -> list[Affine] | None:
        """Return the map that swings each link between two joints, or None if none moves. The first joint stays."""
        links = list(map(subtract, joints[1:], joints))
        flats = [flattened(link, self.normal) for link in links]
        leans = list(map(self._leaned, flats, map(subtract, deflections, (ZERO, *deflections))))
        if self.colliders:
            radii = np.array([each.radius for each in self.colliders])
            if (held := held_back(np.array(self.layout(joints)), radii, np.array(leans), earlier)) is not None:
                leans = [(x, y, z) for x, y, z in held.tolist()]
        changes, has_moved = [], False
        head = shown_head = joints[0]  # The second is that under the share.
        rotation = shown = IDENTITY_LINEAR
        for start, link, flat, leaned in zip(joints, links, flats, leans, strict=False):
            if hypot(*flat) > LEAST_SIZE:  # Otherwise it turns as its parent does.
                rotation, shown = self._turns(head, flat, leaned)
                has_moved = has_moved or shown is not IDENTITY_LINEAR
            changes.append(carrying(shown, start, shown_head))
            head = add(head, turn(rotation, link))
            shown_head = head if self.share >= 1 else add(shown_head, turn(shown, link))
        return changes if has_moved else None

    def _leaned(self, link: Vector, deflection: Vector) -> Vector:
        """Return a link turned after its tip's deflection; the very same one if that does not turn it."""
        length, animated, deflection = hypot(*link), unit(link, ZERO), flattened(deflection, self.normal)
        if length <= LEAST_SIZE or not (side := across(deflection, animated)):
            return link
        reach = max(length + dot(deflection, animated), _LEAST_REACH * length)
        return scaled(_leaning(animated, side, min(atan2(dot(deflection, side), reach), self.greatest_angle)), length)

    def _turns(self, head: Vector, link: Vector, leaned: Vector) -> tuple[Linear, Linear]:
        """Return a link's whole turn, and its share of that."""
        length, animated = hypot(*link), unit(link, ZERO)
        direction = animated if leaned is link else unit(leaned, animated)
        for _ in range(_ROUNDS if self.colliders else 0):
            earlier = direction
            for collider in self.colliders:
                direction = self._clear_of(collider, head, direction, length)
            if direction is earlier:
                break
        if direction is animated:
            return IDENTITY_LINEAR, IDENTITY_LINEAR
        axis = cross(animated, direction)
        angle, axis = atan2(hypot(*axis), dot(animated, direction)), unit(axis, self.normal or any_across(animated))
        whole = about(*axis, angle)
        return whole, whole if self.share >= 1 else about(*axis, angle * self.share)

    def _clear_of(self, collider: Collider, head: Vector, direction: Vector, length: float) -> Vector:
        """Turn a link out of the nearest ball of a capsule. One whose head is inside may go no deeper."""
        start, span = flattened(subtract(collider.start, head), self.normal), flattened(collider.span, self.normal)
        depth = hypot(*nearest_on_segment(ZERO, start, span))
        if depth >= length + collider.radius:
            return direction
        link, radius = scaled(direction, length), min(collider.radius, depth)
        center = _nearest_to_link(start, span, direction, length)
        if dist(center, nearest_on_segment(center, ZERO, link)) >= radius:
            return direction
        distance = hypot(*center)
        inward = scaled(center, 1 / distance)
        if distance * distance - radius * radius <= length * length:  # The link's side touches the ball, not its tip.
            angle = asin(min(radius / distance, 1.0))
        else:
            angle = acos(min((distance * distance + length * length - radius * radius) / (2 * distance * length), 1.0))
        if dot(direction, inward) <= cos(max(angle - SAME_ANGLE, 0.0)):
            return direction
        side = across(direction, inward) or (cross(self.normal, inward) if self.normal else any_across(inward))
        return _leaning(inward, side, angle)


def _nearest_to_link(start: Vector, span: Vector, direction: Vector, length: float) -> Vector:
    """Return the point of a segment that is nearest to a link from the origin."""
    seen_start, seen_span = flattened(start, direction), flattened(span, direction)
    share = min(max(-dot(seen_start, seen_span) / (dot(seen_span, seen_span) + TINY), 0.0), 1.0)
    return nearest_on_segment(nearest_on_segment(add(start, span, share), ZERO, scaled(direction, length)), start, span)


def _leaning(direction: Vector, side: Vector, angle: float) -> Vector:
    return add(scaled(direction, cos(angle)), side, sin(angle))
