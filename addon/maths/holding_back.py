"""Keep a swung chain on the side of each capsule that its animated pose is on, however far it has swung.

Each point of the chain meets a wall where the capsule faces its animated place. Beside the capsule that wall falls away
at 45°, so a chain slides round it with no jump, and is never in its shadow. Where the animation itself has just changed
sides, the chain may rightly be behind, so there the wall is drawn back.
"""

from typing import NamedTuple

import numpy as np

from .arrays import Floats, dot, norm, unit
from .tolerances import SAME_POSE, TINY

_SHARES = np.linspace(0, 1, 25)[1:, None]  # The points of a link that are looked at.
_MOST_ROUNDS = 12


class Earlier(NamedTuple):
    """The animation at some frames before this one."""

    layouts: Floats  # For each: the links, then the capsules' starts from the chain's base, then their spans.
    parents: Floats  # How the chain's parent was turned, and last how it is now.
    weights: Floats  # From 1 for the present, down to 0.


def held_back(layout: Floats, radii: Floats, swung: Floats, earlier: Earlier | None) -> Floats | None:
    """Return the swung links after the capsules have stopped them, or None if none does."""
    links, starts, spans = _parts(layout, len(radii))
    lengths = norm(links)
    reaches, animated = np.cumsum(lengths) + TINY, _points(links)
    ways = reaches[:, None] - lengths[:, None] * (1 - _SHARES.T)  # From the base to each point.
    base = norm(_from_axes(np.zeros((1, 1, 3)), starts, spans))
    if not len(near := np.flatnonzero(base.ravel() < radii + reaches[-1])):
        return None
    # From here on, arrays run over the capsules that are in reach, links and points.
    count, base, starts, spans, radii = len(radii), base[near], starts[near], spans[near], radii[near, None, None]
    offsets = _offsets(links, starts, spans)
    normals, gaps = unit(offsets, np.zeros(3)), np.maximum(norm(offsets) - radii, 0)
    widths = np.maximum(norm(offsets) - gaps, lengths[:, None] * _SHARES[0])  # What is animated inside goes no deeper.
    held, was_met = None, np.zeros(len(near), bool)
    for _ in range(_MOST_ROUNDS):
        points = _points(swung)
        depths = dot(animated - points, normals) - gaps
        for at in np.flatnonzero((depths > SAME_POSE * ways).any(axis=(1, 2)) & ~was_met):
            slack = 2 * ways * (_changed_sides(earlier, near[at], count, normals[at]) if earlier else 0)
            gaps[at], depths[at], was_met[at] = gaps[at] + slack, depths[at] - slack, True
        depths -= np.maximum(norm(_from_axes(points + depths[..., None] * normals, starts, spans)) - widths, 0)
        # What is inside is pushed out here too. One link alone would have to jerk aside where its head is near.
        outward = _from_axes(points, starts, spans)
        distances = norm(outward)
        inside = np.minimum(radii, np.concatenate([base, distances[:, :-1, -1:]], axis=1)) - distances
        angles = np.maximum(np.array([depths, inside]) / ways - SAME_POSE, 0)
        if angles.max() < SAME_POSE:
            break
        # The links up to a contact turn as one, and those after it keep their directions.
        pushes = (angles.max(axis=(0, 3))[..., None] * np.minimum.outer(reaches, reaches)).max(axis=1)
        directions = np.einsum("kclp,kclpi->ci", angles, [normals, outward / (distances[..., None] + TINY)])
        directions /= angles.sum(axis=(0, 2, 3))[:, None] + TINY
        held = swung = unit(swung + np.diff(pushes.T @ directions, axis=0, prepend=0), swung) * lengths[:, None]
    return held


def _changed_sides(earlier: Earlier, capsule: int, count: int, normals: Floats) -> Floats:
    """Return from 0 to 1 for each point, by how far and how lately it went round a capsule, seen from the parent."""
    links, starts, spans = _parts(earlier.layouts, count)
    offsets = _offsets(links, starts[:, capsule], spans[:, capsule])
    sides = unit(np.concatenate([offsets, normals[None]]) @ earlier.parents[:, None], np.zeros(3))
    turned = np.clip(0.5 - 2 * dot(sides[:-1], sides[-1]), 0, 1)
    return np.asarray((turned * earlier.weights[:, None, None]).max(axis=0))


def _parts(layouts: Floats, count: int) -> list[Floats]:
    return np.split(layouts, [-2 * count, -count], axis=-2)


def _points(links: Floats) -> Floats:
    return np.asarray(np.cumsum(links, axis=-2)[..., None, :] - (1 - _SHARES) * links[..., None, :])


def _from_axes(points: Floats, starts: Floats, spans: Floats) -> Floats:
    offsets, spans = points - starts[:, None, None], spans[:, None, None]
    return np.asarray(offsets - np.clip(dot(offsets, spans) / (dot(spans, spans) + TINY), 0, 1)[..., None] * spans)


def _offsets(links: Floats, starts: Floats, spans: Floats) -> Floats:
    """Each point stands for its stretch of the link, so that no capsule slips between two."""
    offsets, steps = _from_axes(_points(links), starts, spans), links[..., None, :] * _SHARES[0]
    return np.asarray(offsets - np.clip(dot(offsets, steps) / (dot(steps, steps) + TINY), -0.5, 0.5)[..., None] * steps)
