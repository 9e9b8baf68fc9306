"""Swing a chain's links after their deflected tips: with their lengths kept, within an angle, and out of capsules."""

from collections.abc import Sequence
from itertools import product
from math import atan2, cos, hypot, sin
from typing import NamedTuple

import numpy as np

from .arrays import Floats, norm
from .holding_back import Earlier, girth_at, held_back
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
from .tolerances import LEAST_SIZE, TINY

# A tip that is pushed towards its head counts as at least this share of the link away, or the link would flip over.
_LEAST_REACH = 0.2
_SHAPES = np.array([(base, 1, tip) for base, tip in product(np.geomspace(0.25, 4, 17), repeat=2)])  # To fit to a skin.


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
    radii: Vector = ZERO  # The chain's own, at its base, its middle and its tip.
    rest: tuple[Sequence[Vector], Sequence[Collider]] | None = None  # The joints and the colliders in the rest pose.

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
            layout, radii = np.array(self.layout(joints)), np.array([each.radius for each in self.colliders])
            at_rest = np.array(self._replace(colliders=self.rest[1]).layout(self.rest[0])) if self.rest else None
            if (held := held_back(layout, at_rest, radii, self.radii, np.array(leans), earlier)) is not None:
                leans = [(x, y, z) for x, y, z in held.tolist()]
        changes, has_moved, head, rotation = [], False, joints[0], IDENTITY_LINEAR
        for start, link, flat, leaned in zip(joints, links, flats, leans, strict=False):
            if hypot(*flat) > LEAST_SIZE:  # Otherwise it turns as its parent does.
                rotation = self._turn(flat, leaned)
                has_moved = has_moved or rotation is not IDENTITY_LINEAR
            changes.append(carrying(rotation, start, head))
            head = add(head, turn(rotation, link))
        return changes if has_moved else None

    def _leaned(self, link: Vector, deflection: Vector) -> Vector:
        """Return a link turned after its tip's deflection; the very same one if that does not turn it."""
        length, animated, deflection = hypot(*link), unit(link, ZERO), flattened(deflection, self.normal)
        if length <= LEAST_SIZE or not (side := across(deflection, animated)):
            return link
        reach = max(length + dot(deflection, animated), _LEAST_REACH * length)
        angle = min(atan2(dot(deflection, side), reach), self.greatest_angle)
        return add(scaled(link, cos(angle)), side, length * sin(angle))

    def _turn(self, link: Vector, leaned: Vector) -> Linear:
        """Return the share of a link's turn."""
        if leaned is link:
            return IDENTITY_LINEAR
        axis = cross(link, leaned)
        angle = atan2(hypot(*axis), dot(link, leaned))
        return about(*unit(axis, self.normal or any_across(unit(link, ZERO))), angle * self.share)


def fitted_radii(joints: Floats, skins: Sequence[Floats]) -> Floats:
    """Return a chain's slimmest radii that hold half of the points round each half of each link.

    Holding more would have a tail that is tall and narrow pushed by what it never touches.
    """
    links, parts = np.diff(joints, axis=0), []
    lengths = norm(links) + TINY
    for head, link, length, end, skin in zip(joints, links, lengths, np.cumsum(lengths), skins, strict=False):
        shares = (skin - head) @ link / length**2
        ways, widths = end - np.clip(1 - shares, 0, 1) * length, norm(skin - head - shares[:, None] * link)
        halves = [half for half in (shares < 0.5, shares >= 0.5) if half.any()]
        parts += [(ways[half].mean() / lengths.sum(), np.median(widths[half])) for half in halves]
    if not parts:
        return np.zeros(3)
    known, widths = np.transpose(parts)
    if (is_later := known > lengths[0] / lengths.sum()).any():  # The first link's skin flares into the body.
        widths = np.where(is_later, widths, np.minimum(widths, widths[is_later][0]))
    widths = np.interp(ways := np.linspace(0, 1, 17), known, widths)
    sizes = (widths / np.array([girth_at(ways, shape) for shape in _SHAPES])).max(axis=1)
    volumes = sizes**2 * (_SHAPES**2 @ (1, 2, 1))
    return np.asarray((sizes[:, None] * _SHAPES)[volumes.argmin()])
