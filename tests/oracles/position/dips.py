"""Where a limit that is not convex comes nearest to a body between its corners: along an edge, or on a face."""

from collections.abc import Callable

import numpy as np
from tether.addon.maths.arrays import Floats, Points, dot, norm
from tether.addon.maths.tolerances import EXACT

from .placement import Placement

HALVINGS = 12  # An edge is searched down to this many halvings of its length,
_AT_ONCE = 3  # this many at a time.
_SHARES = np.linspace(0, 1, 2**_AT_ONCE + 1)[:, None]
_MOST_DIPS = 12
_FAR = 1e4  # From this many times its size away, a volume's nearest point is its foremost.

Measure = Callable[[Points], tuple[Floats, Points]]  # From offsets to their rooms, and the ways in which those grow.
Touches = tuple[Points, Floats, Points]  # Offsets, rooms and ways.


def cut(starts: Points, ends: Points) -> Floats:
    """Return (E, S, 3) samples along edges."""
    return starts[:, None] * (1 - _SHARES) + ends[:, None] * _SHARES


def dips(measure: Measure, table: Floats, count: int, *, is_exact: bool) -> Touches:
    """Return where edges have the least room between samples. `table` starts with the touches of `count` cut edges.

    Only dips that may overlap are looked into; if `is_exact`, those that may have the least room of all.
    """
    ends, slopes = _brackets(table[: count * len(_SHARES)].reshape(count, len(_SHARES), 7))
    is_near = ends[:, :, 3].min(axis=1) - 2 * np.abs(slopes).max(axis=1) < (table[:, 3].min() if is_exact else 0)
    ends, slopes = ends[is_near], slopes[is_near]
    for _ in range(HALVINGS // _AT_ONCE - 1):
        if not len(ends):
            break
        points = cut(ends[:, 0, :3], ends[:, 1, :3])[:, 1:-1].reshape(-1, 3)
        inner = np.column_stack([points, *measure(points)]).reshape(len(ends), -1, 7)
        ends, slopes = _brackets(np.concatenate([ends[:, :1], inner, ends[:, 1:]], axis=1))
    # The blend that has no slope along the edge is right for a crease too.
    share = (slopes[:, 0] / (slopes[:, 0] - slopes[:, 1]))[:, None]
    found = ends[:, 0] * (1 - share) + ends[:, 1] * share
    return found[:, :3], found[:, 3], found[:, 4:]


def poke(measure: Measure, linear: Floats, low: Floats, high: Floats, size: float, margin: float) -> Touches:
    """Return where a convex obstacle of about this size presses on a face of a box, if it does."""
    box = Placement(linear[None].copy(), np.zeros((1, 3)))
    outwards = np.concatenate([box.normals[0], -box.normals[0]])
    afar = box.place((low + high) / 2) - outwards * _FAR * size
    rooms, normals = measure(afar)
    foremost = afar - normals * (rooms + margin)[:, None]
    gaps = dot(foremost, outwards) - np.concatenate([high, -low]) * np.tile(box.spacings[0], 2)
    face = int(gaps.argmax())
    own = box.own(foremost[face] - outwards[face] * gaps[face])[0]
    faces = [face] if np.delete((own >= low) & (own <= high), face % 3).all() else []
    return foremost[faces], gaps[faces] - margin, -outwards[faces]


def _brackets(table: Floats) -> tuple[Floats, Floats]:
    """Return the neighbours along edges that have a dip between them, and their slopes."""
    spans = table[:, 1:2, :3] - table[:, :1, :3]
    slopes, rooms = dot(table[:, :, 4:], spans), table[:, :, 3]
    falls = slopes < -EXACT * norm(spans)
    edges, pieces = np.nonzero(falls[:, :-1] & ~falls[:, 1:])
    deepest = np.argsort(np.minimum(rooms[edges, pieces], rooms[edges, pieces + 1]), kind="stable")[:_MOST_DIPS]
    pairs = edges[deepest, None], pieces[deepest, None] + (0, 1)
    return table[pairs], slopes[pairs]
