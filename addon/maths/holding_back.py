"""Keep a swung chain on the side of each capsule that its animated pose is on, however far it has swung.

Each point of the chain meets a wall where the capsule faces its animated place. Beside the capsule that wall falls away
at 45°, so a chain slides round it with no jump, and is never in its shadow.
"""

import numpy as np

from .arrays import Floats, dot, norm, unit
from .tolerances import SAME_VALUE, TINY

_SHARES = np.linspace(0, 1, 25)[1:, None]  # The points of a link that are looked at.
_MOST_ROUNDS = 24


def held_back(links: Floats, swung: Floats, starts: Floats, spans: Floats, radii: Floats) -> Floats | None:
    """Return the swung links after the capsules have stopped them, or None if none does. Both chains start at zero."""
    lengths = norm(links)
    reaches, animated = np.cumsum(lengths) + TINY, _points(links)
    ways = reaches[:, None] - lengths[:, None] * (1 - _SHARES.T)  # From the base to each point.
    # From here on, arrays run over capsules, links and points.
    starts, spans, radii = starts[:, None, None], spans[:, None, None], radii[:, None, None]

    def from_axes(points: Floats) -> Floats:
        offsets = points - starts
        return np.asarray(offsets - np.clip(dot(offsets, spans) / (dot(spans, spans) + TINY), 0, 1)[..., None] * spans)

    # Each point stands for its stretch of the link, so that no capsule slips between two.
    offsets, steps, along = from_axes(animated), lengths[:, None] * _SHARES[0], unit(links, links)[:, None]
    offsets -= np.clip(dot(offsets, along), -steps / 2, steps / 2)[..., None] * along
    normals, gaps = unit(offsets, np.zeros(3)), np.maximum(norm(offsets) - radii, 0)
    widths = np.maximum(norm(offsets) - gaps, steps)  # A point that is animated inside may go no deeper.
    held = None
    for _ in range(_MOST_ROUNDS):
        points = _points(swung)
        depths = np.maximum(dot(animated - points, normals) - gaps, 0)
        aside = np.maximum(norm(from_axes(points + depths[..., None] * normals)) - widths, 0)
        angles = np.maximum(depths - aside, 0) / ways
        if angles.max() < SAME_VALUE:
            break
        # The links up to a contact turn as one, and those after it keep their directions.
        pushes = (angles.max(axis=2)[..., None] * np.minimum.outer(reaches, reaches)).max(axis=1)
        directions = np.einsum("clp,clpi->ci", angles, normals) / (angles.sum(axis=(1, 2))[:, None] + TINY)
        held = swung = unit(swung + np.diff(pushes.T @ directions, axis=0, prepend=0), swung) * lengths[:, None]
    return held


def _points(links: Floats) -> Floats:
    return np.asarray(np.cumsum(links, axis=0)[:, None] - (1 - _SHARES) * links[:, None])
