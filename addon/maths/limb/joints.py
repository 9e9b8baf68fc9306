"""Find the order and the joints of a limb from the shapes of its pieces alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import IDENTITY_3, Floats, Indices, Points, cross, dot, norm, unit
from ..tolerances import IN_LINE

FLAT = 0.25  # Art no thicker than this share of its width is a drawing.
_STUBBY = 0.3  # A limb may run along any side of a piece that is at least this share of the longest.
_ROUND = 0.8  # With two sides this alike, a piece has no direction of its own.
_PULL_TO_ENDS = 0.02  # Places a joint whose two axes are too nearly parallel to cross.
_AT_TAIL = 0.3  # A child this near a tail, as a share of its own distance from the head, vouches for that tail.
_WILD_TAIL = 4  # A bone this many times longer than its neighbour was guessed by an importer.
_STRAIGHT = np.radians(2)  # Art that is bent by less than this was meant to be straight.
_PROBES = np.random.default_rng(0).normal(size=(64, 3))


class Bounds(NamedTuple):
    """A box that fits closely round a piece."""

    center: Floats
    axes: Floats  # Unit rows, the longest side's first.
    sizes: Floats

    @property
    def is_flat(self) -> bool:
        return bool(self.sizes[2] <= FLAT * self.sizes[1] + 1e-4 * self.sizes[0])


def box_round(vertices: Points, own_axes: Floats) -> Bounds:
    """Fit a box to vertices. `own_axes` are the columns of the piece's matrix, which art is often drawn along."""
    # Only the outline counts, so that dense detail on one side cannot tilt the box.
    heights = (vertices @ probe for probe in _PROBES)
    outline = vertices[np.unique([(each.argmin(), each.argmax()) for each in heights])]
    outline = outline - outline.mean(axis=0)
    own = _box_along(vertices, np.linalg.qr(own_axes)[0].T)
    principal = _box_along(vertices, np.linalg.eigh(outline.T @ outline)[1].T)
    return own if own.sizes.sum() <= 1.02 * principal.sizes.sum() else principal


def _box_along(vertices: Points, axes: Floats) -> Bounds:
    seen = vertices @ axes.T
    low, high = seen.min(axis=0), seen.max(axis=0)
    order = np.argsort(low - high, kind="stable")
    return Bounds((low + high) / 2 @ axes, axes[order], (high - low)[order])


def spines_of(boxes: Sequence[Bounds]) -> list[Floats]:
    """Return for each piece the ways in which a limb could run through it, as (ways, 2, 3): in, then out."""
    centers = np.array([box.center for box in boxes])
    spines: list[Floats] = []
    for index, box in enumerate(boxes):
        spans = (box.axes * box.sizes[:, None])[box.sizes >= _STUBBY * box.sizes[0]]
        if len(boxes) > 1 and box.sizes[1] >= _ROUND * box.sizes[0]:
            others = np.delete(centers, index, axis=0) - box.center
            spans = np.vstack([spans, unit(others[norm(others).argmin()], box.axes[0]) * box.sizes[1]])
        halves = np.vstack([spans, -spans]) / 2
        spines.append(np.stack([box.center - halves, box.center + halves], axis=1))
    return spines


def chain_through(spines: Sequence[Floats]) -> tuple[Indices, Floats]:
    """Return the order of the pieces, and the spine of each in that order, that join up best."""
    piece = np.repeat(np.arange(len(spines)), [len(each) for each in spines])
    ways = np.concatenate(spines)
    spans = ways[:, 1] - ways[:, 0]
    lengths, directions = norm(spans), unit(spans, IDENTITY_3[0])
    # Besides gaps, count running across a piece and doubling back: overlapping art makes both look close.
    crossing = (np.array([lengths[piece == each].max() for each in piece]) - lengths) / 2
    doubling = np.minimum.outer(lengths, lengths) * (1 - directions @ directions.T) / 4
    costs = norm(ways[:, None, 1] - ways[None, :, 0]) + doubling + crossing

    # One greedy walk from every way, all at once.
    walks, totals = [np.arange(len(ways))], crossing.copy()
    used = piece[:, None] == piece
    for _ in spines[1:]:
        steps = np.where(used, np.inf, costs[walks[-1]])
        walks.append(steps.argmin(axis=1))
        totals += steps.min(axis=1)
        used |= piece[walks[-1], None] == piece
    best = np.array(walks)[:, totals.argmin()]
    return piece[best], ways[best]


def joints_of(spines: Floats) -> Points:
    """Return the N + 1 joints of N spines in order: the two outer ends, and between them where the axes meet."""
    directions = unit(spines[:, 1] - spines[:, 0], IDENTITY_3[0])
    # Least squares: near each axis, and a little nearer the two ends.
    weights = (1 + _PULL_TO_ENDS) * IDENTITY_3 - directions[:, :, None] * directions[:, None]
    pulls = weights[:-1] @ spines[:-1, 1, :, None] + weights[1:] @ spines[1:, 0, :, None]
    inner = np.linalg.solve(weights[:-1] + weights[1:], pulls)[:, :, 0]
    return np.vstack([spines[0, 0], inner, spines[-1, 1]])


def depth_axis_for(joints: Points, boxes: Sequence[Bounds]) -> int:
    """Return the world axis that the limb runs along least and its flat art faces most; Y where that is open."""
    along = np.abs(unit(np.diff(joints, axis=0), IDENTITY_3[0])).max(axis=0)
    faces = [np.abs(box.axes[2]) for box in boxes if box.is_flat and box.sizes[1] > 1e-3 * box.sizes[0]]
    scores = along - (np.mean(faces, axis=0) if faces else 0) - (0, 0.05, 0)
    return int(scores.argmin())


def normal_of(joints: Points, boxes: Sequence[Bounds]) -> Floats:
    """Return the normal of the plane that a limb's flat art lies in; else of its bend; else its depth axis."""
    axis = IDENTITY_3[depth_axis_for(joints, boxes)]
    faces = [box.axes[2] for box in boxes if box.is_flat and box.sizes[1] > IN_LINE * box.sizes[0]]
    directions = unit(np.diff(joints, axis=0), IDENTITY_3[0])
    bends = [bend for bend in cross(directions[:-1], directions[1:]) if norm(bend) > 10 * IN_LINE]
    faces = faces if all(box.is_flat for box in boxes) else []
    normal = next(iter([*faces, *bends]), axis - (axis @ directions[0]) * directions[0])
    return unit(normal if normal @ axis >= 0 else -normal, axis)


def tip_of(spines: Floats, children: Points) -> Floats:
    """Return where a chain of bones ends, given their heads and tails and the heads of the last one's children.

    Formats such as glTF have no tails, so a tail counts only if the joints round it bear it out.
    """
    head, tail = spines[-1]
    length, distances = norm(tail - head), norm(children - head)
    children, distances = children[distances > 0], distances[distances > 0]
    if len(children):
        is_along = norm(children - head - np.outer(distances / length, tail - head)) < _AT_TAIL * distances
        # Such as fingers round a palm's tail, or a twist bone half way down a forearm.
        vouches = is_along & (distances < length * (1 + _AT_TAIL)) & (length < _WILD_TAIL * distances)
        is_only_joint = len(children) == 1 and distances[0] > length * (1 - _AT_TAIL)
        return np.asarray(tail if vouches.any() and not is_only_joint else children[distances.argmax()])
    before = head - spines[-2, 0] if len(spines) > 1 else tail - head
    return np.asarray(head + before / 2 if length > _WILD_TAIL * norm(before) > 0 else tail)


def hinged(joints: Points, normal: Floats, outwards: float) -> tuple[Points, Floats]:
    """Return the joints of a drawn limb, and the side of the normal about which it folds counterclockwise.

    A limb that is all but straight is made so. Its knee points where its foot does; else `outwards` along X, or down.
    """
    directions = unit(np.diff(joints, axis=0), IDENTITY_3[0])
    bends = cross(directions[:-1], directions[1:])
    if len(joints) > 3 and norm(bends[:-1]).max() < _STRAIGHT:
        chord = unit(joints[-2] - joints[0], directions[0])
        joints = np.vstack([joints[0] + np.outer((joints[:-1] - joints[0]) @ chord, chord), joints[-1]])
        toes = directions[-1] - (directions[-1] @ chord) * chord
        knee = toes if norm(toes) > 10 * _STRAIGHT else np.array((outwards, -1, -2))
        bends = cross(knee, chord)[None]
    return joints, -normal if len(bends) and dot(bends[0], normal) < 0 else normal


def pole_for(joints: Points, hinge: Floats) -> Floats:
    """Return where a pole leaves a chain as it is. A straight chain folds counterclockwise about `hinge`."""
    middle, length = joints[(len(joints) - 1) // 2], norm(np.diff(joints, axis=0)).sum()
    chord = unit(joints[-1] - joints[0], IDENTITY_3[0])
    offset = middle - joints[0] - ((middle - joints[0]) @ chord) * chord
    side = offset if norm(offset) > IN_LINE * length / 4 else cross(chord, hinge)
    return np.asarray(middle + unit(side, IDENTITY_3[np.abs(chord).argmin()]) * length * 0.75)
