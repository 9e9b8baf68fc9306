"""Keep a swung chain out of capsules, on the side that its animated pose is on, however far it has swung.

Each point of the chain meets a wall where a capsule faces its animated place. Beside the capsule that wall falls away
at 45°, so a chain slides round it with no jump, and is never in its shadow. Where the animation itself has just changed
sides, the chain may rightly be behind, so there the wall is drawn back. What is still inside is then pushed out.

On a capsule's axis there is no telling which way is out. So both wall and push fade to nothing as the chain nears it.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from .arrays import Floats, Indices, dot, norm, unit
from .scalar import Vector
from .springs import fade
from .tolerances import NOTICEABLE, SAME_POSE, TINY

_SHARES = np.linspace(0, 1, 25)[1:, None]  # The points of a link that are looked at.
_MOST_ROUNDS = 12
_CORE = 0.4  # The share of a capsule's radius within which it gives way.
_LEAST_GRIP = 0.35  # A push along a link hardly turns it. It is made up for, by no more than one over this.
_MOST_GAIN = 4.0  # A wall turns a chain by no more than so many times the angle that it was behind.


class Earlier(NamedTuple):
    """The animation at some frames before this one."""

    layouts: Floats  # For each: the links, then the capsules' starts from the chain's base, then their spans.
    parents: Floats  # How the chain's parent was turned, and last how it is now.
    weights: Floats  # From 1 for the present, down to 0.


def girth_at(shares: Floats, radii: Vector) -> Floats:
    """Return a chain's radius at shares of its length, from those at its base, its middle and its tip."""
    return np.asarray(np.interp(shares, (0, 0.5, 1), radii))


def held_back(
    layout: Floats, at_rest: Floats | None, radii: Floats, girth: Vector, swung: Floats, earlier: Earlier | None
) -> Floats | None:
    """Return which way the swung links point after the capsules have stopped them, or None if none does.

    `at_rest` is the layout of the rest pose, and `girth` has the chain's own radii.
    """
    links, starts, spans = _parts(layout, len(radii))
    base = norm(_from_axes(np.zeros((1, 1, 3)), starts, spans)).ravel()
    if not len(near := np.flatnonzero(base < radii + max(girth) + norm(links).sum())):
        return None
    contact = _Contact(links, starts[near], spans[near])
    wanted = radii[near, None, None] + girth_at(contact.ways / contact.reaches[-1], girth)
    # A base that is inside cannot be helped, and the chain leads out from it in a curve.
    pushed_to = np.hypot(base[near, None, None], contact.ways / 2)
    if at_rest is not None:
        rest_links, rest_starts, rest_spans = _parts(at_rest, len(radii))
        distances = norm(_from_axes(_points(rest_links), rest_starts[near], rest_spans[near]))
        pushed_to = np.minimum(pushed_to, distances * (1 - NOTICEABLE))
    floors = np.minimum(wanted, np.maximum(contact.distances(links), pushed_to))
    # Short of its tip, a link may be as deep anywhere as it is somewhere. Or one that leads out could not swing.
    floors[..., :-1] = np.maximum(wanted - (wanted - floors).max(axis=-1, keepdims=True), 0)[..., :-1]
    walled, share = contact.walled(swung, floors, partial(_changed_sides, earlier, near, len(radii)))
    held = contact.pushed_out(walled, floors)
    if share < 1:
        held = share * held + (1 - share) * contact.pushed_out(swung, floors)
    return None if held is swung else held


class _Contact:
    """An animated chain, and the capsules in its reach. Arrays run over capsules, links and points.

    `floors` are the least distances from the axes. Links that nothing stops are returned as they came.
    """

    def __init__(self, links: Floats, starts: Floats, spans: Floats) -> None:
        self._links, self._axes, self._lengths = links, (starts, spans), norm(links)
        self.reaches = np.cumsum(self._lengths) + TINY
        self.ways = self.reaches[:, None] - self._lengths[:, None] * (1 - _SHARES.T)  # From the base to each point.

    def distances(self, links: Floats) -> Floats:
        return norm(_from_axes(_points(links), *self._axes))

    def walled(
        self, swung: Floats, floors: Floats, changed_sides: Callable[[int, Floats], Floats]
    ) -> tuple[Floats, float]:
        """Return the links in front of the walls, and the share with which that is to count."""
        animated, offsets = _points(self._links), _offsets(self._links, *self._axes)
        normals, widths = unit(offsets, np.zeros(3)), np.maximum(floors, self._lengths[:, None] * _SHARES[0])
        gaps, was_met = np.maximum(norm(offsets) - floors, 0), np.zeros(len(floors), bool)

        def behind_walls(points: Floats) -> Floats:
            depths = dot(animated - points, normals) - gaps
            for at in np.flatnonzero((depths > SAME_POSE * self.ways).any(axis=(1, 2)) & ~was_met).tolist():
                slack = 2 * self.ways * changed_sides(at, normals[at])
                gaps[at], depths[at], was_met[at] = gaps[at] + slack, depths[at] - slack, True
            beside = norm(_from_axes(points + depths[..., None] * normals, *self._axes)) - widths
            return np.asarray(np.maximum(depths - np.maximum(beside, 0), 0))

        if (behind := behind_walls(free := _points(swung)) / self.ways).max() < SAME_POSE:
            return swung, 1.0
        firmness = self._firmness(self._links, floors)
        share = (firmness * behind).max() / behind.max()
        firmness = np.minimum(firmness / (share + TINY), 1)
        held = self._settled(swung, lambda points: (firmness * behind_walls(points), normals))
        # Turning back takes a tip further behind the wall that it had all but left.
        turned = (norm(_points(held) - free) / self.ways).max()
        return held, share * min(_MOST_GAIN * behind.max() / (turned + TINY), 1)

    def pushed_out(self, links: Floats, floors: Floats) -> Floats:
        if (depths := np.maximum(floors - self.distances(links), 0)).max() <= 0:
            return links
        firmness = self._firmness(links, floors)
        floors = floors - (1 - firmness) * depths

        def inside(points: Floats) -> tuple[Floats, Floats]:
            distances = norm(outward := _from_axes(points, *self._axes))
            return firmness * (floors - distances), outward / (distances[..., None] + TINY)

        return self._settled(links, inside)

    def _firmness(self, links: Floats, floors: Floats) -> Floats:
        """Return 0 for a capsule whose axis the chain crosses, or runs into with its tip; and 1 outside its core."""
        starts, spans = self._axes
        along = (norm(_offsets(links, starts, spans)) + TINY) / (floors + TINY)
        last = floors[:, -1, -1] + TINY
        ahead = norm(_between(links.sum(axis=0) - starts, unit(links[-1], np.zeros(3)) * last[:, None], spans)) / last
        return 1 - fade(np.minimum(along.min(axis=(1, 2)), ahead) / _CORE)[:, None, None]

    def _settled(self, links: Floats, pushes_at: Callable[[Floats], tuple[Floats, Floats]]) -> Floats:
        """Turn the links until no point has further to go. `pushes_at` tells how far each has, and which way."""
        lengths, reaches, ways = self._lengths, self.reaches, self.ways
        levers = ways - lengths[:, None] * (_SHARES * (1 - _SHARES)).T  # A contact's own link turns only in part.
        for _ in range(_MOST_ROUNDS):
            depths, normals = pushes_at(_points(links))
            angles = np.maximum(depths / ways - SAME_POSE, 0)
            if angles.max() < SAME_POSE:
                break
            directions = np.einsum("clp,clpi->ci", angles, normals) / (angles.sum(axis=(1, 2))[:, None] + TINY)
            grips = 1 - np.cumsum((directions @ links.T) ** 2 / (lengths + TINY), axis=1) / reaches
            turns = angles * ways / levers / np.maximum(grips, _LEAST_GRIP)[..., None]
            # The links up to a contact turn as one, and those after it keep their directions.
            before = np.maximum.accumulate(turns.max(axis=2)[:, :0:-1], axis=1)[:, ::-1] * reaches[:-1]
            moves = np.maximum.accumulate((turns * ways).max(axis=2), axis=1)
            moves[:, :-1] = np.maximum(moves[:, :-1], before)
            moves = moves.T @ directions
            links = unit(links + np.diff(moves, axis=0, prepend=0), links) * lengths[:, None]
        return links


def _changed_sides(earlier: Earlier | None, near: Indices, count: int, at: int, normals: Floats) -> Floats:
    """Return from 0 to 1 for each point, by how far and how lately it went round a capsule, seen from the parent."""
    if earlier is None:
        return np.zeros(1)
    links, starts, spans = _parts(earlier.layouts, count)
    offsets = _offsets(links, starts[:, near[at]], spans[:, near[at]])
    sides = unit(np.concatenate([offsets, normals[None]]) @ earlier.parents[:, None], np.zeros(3))
    turned = np.clip(0.5 - 2 * dot(sides[:-1], sides[-1]), 0, 1)
    return np.asarray((turned * earlier.weights[:, None, None]).max(axis=0))


def _parts(layouts: Floats, count: int) -> list[Floats]:
    return np.split(layouts, [-2 * count, -count], axis=-2)


def _points(links: Floats) -> Floats:
    return np.asarray(np.cumsum(links, axis=-2)[..., None, :] - (1 - _SHARES) * links[..., None, :])


def _from_axes(points: Floats, starts: Floats, spans: Floats) -> Floats:
    offsets, spans = points - starts[:, None, None], spans[:, None, None]
    return np.asarray(offsets - _share(dot(offsets, spans), dot(spans, spans)) * spans)


def _offsets(links: Floats, starts: Floats, spans: Floats) -> Floats:
    """Each point stands for the stretch of the link that ends in it, so that no capsule slips between two."""
    return _between(_points(links) - starts[:, None, None], -links[..., None, :] * _SHARES[0], spans[:, None, None])


def _between(offsets: Floats, steps: Floats, spans: Floats) -> Floats:
    """Return the shortest way from an axis, which starts at the origin, to a step from an offset."""
    step, span, both = dot(steps, steps), dot(spans, spans), dot(steps, spans)
    on_step, on_span = dot(offsets, steps), dot(offsets, spans)
    share = _share(both * on_span - span * on_step, step * span - both * both)[..., 0]
    offsets = offsets - _share(both * share + on_span, span) * spans
    return np.asarray(offsets + _share(-dot(offsets, steps), step) * steps)


def _share(part: Floats, whole: Floats) -> Floats:
    return np.asarray(np.minimum(np.maximum(part, 0) / (np.abs(whole) + TINY), 1)[..., None])
