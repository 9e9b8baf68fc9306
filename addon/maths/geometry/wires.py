"""Line drawings of N shapes, each in its own frame. A wire is (N, S, 2, 3): S segments, each with two ends."""

from collections.abc import Mapping
from functools import cache
from itertools import product

import numpy as np

from ..arrays import IDENTITY_3, Floats
from .arcs import TURN, arc_span

Wire = Floats

BOX_EDGES = np.array(
    [[np.roll((end, *signs), axis) for end in (-1, 1)] for axis in range(3) for signs in product((-1.0, 1.0), repeat=2)]
)
SQUARE_EDGES = BOX_EDGES[(BOX_EDGES[:, :, 2] > 0).all(axis=1)] * (1, 1, 0)
_UPRIGHTS = np.array([[(x, y, -1.0), (x, y, 1.0)] for x, y in ((1, 0), (0, 1), (-1, 0), (0, -1))])
_TO_XZ, _TO_YZ = [0, 2, 1], [2, 0, 1]


def joined(*wires: Wire) -> Wire:
    return np.concatenate(wires, axis=1)


def carried(matrices: Floats, places: Floats) -> Floats:
    """Return (N, ..., 3) places under N matrices. With many places to a matrix this is far faster than `transform`."""
    turned = places.reshape(len(matrices), -1, 3) @ matrices[:, :3, :3].transpose(0, 2, 1)
    return (turned + matrices[:, None, :3, 3]).reshape(places.shape)


def polyline(points: Floats) -> Wire:
    """Return the segments through (..., K, 3) points."""
    return np.stack((points[..., :-1, :], points[..., 1:, :]), axis=-2)


def spokes(points: Floats) -> Wire:
    """Return segments from the origin to (..., 3) points."""
    return np.stack((np.zeros_like(points), points), axis=-2)


def rim(start: float, span: float, detail: int) -> Floats:
    """Return `detail` + 1 points along an arc of radius 1 round Z."""
    angles = start + np.arange(detail + 1) * (span / detail)
    return np.array([np.cos(angles), np.sin(angles), 0 * angles]).T


@cache
def ring(detail: int) -> Wire:
    """Return a circle of radius 1 round Z. Never write into it."""
    return polyline(rim(0.0, 2 * np.pi, detail))


def divided(wire: Wire, pieces: int) -> Wire:
    """Return the wire with each segment cut into equal pieces."""
    shares = np.linspace(0, 1, pieces + 1)[:, None]
    return polyline(wire[..., :1, :] * (1 - shares) + wire[..., 1:, :] * shares).reshape(*wire.shape[:-3], -1, 2, 3)


def outline(name: str, sizes: Mapping[str, Floats], detail: int) -> Wire:
    """Return a primitive's outline, with `detail` segments to a circle. A plane is drawn with the size given."""
    if name == "LINE":
        return np.stack((sizes["start"], sizes["end"]), axis=1)[:, None]
    if "size" in sizes:
        return (BOX_EDGES if name == "BOX" else SQUARE_EDGES) * sizes["size"][:, None, None] / 2
    radius = sizes["radius"]
    if name in ("ARC", "SECTOR"):
        span = arc_span(sizes["angle_start"], sizes["angle_end"])
        rim = _rim(radius, sizes["angle_start"], span, detail)
        if name == "ARC":
            return polyline(rim)
        return joined(polyline(rim), spokes(rim[:, [0, -1]]) * (span < TURN)[:, None, None, None])
    ring = polyline(_rim(radius, 0 * radius, 0 * radius + TURN, detail))
    if name == "SPHERE":
        return joined(ring, ring[..., _TO_XZ], ring[..., _TO_YZ])
    if name in ("CIRCLE", "DISC"):
        return ring
    up = sizes["length"][:, None, None, None] * IDENTITY_3[2] / 2
    tube = joined(ring + up, ring - up, _UPRIGHTS * (radius[:, None, None, None] * (1, 1, 0) + up))
    if name == "CYLINDER":
        return tube
    dome = polyline(_rim(radius, 0 * radius, 0 * radius + TURN / 2, detail // 2))
    cap = joined(dome[..., _TO_XZ], dome[..., _TO_YZ]) + up
    return joined(tube, cap, cap * (1, 1, -1))


def cell_centers(half_size: Floats, cells: Floats) -> Floats:
    """Return the centers of one grid's cells, as (K, 3). A free axis has one cell."""
    axes = [(2 * np.arange(count) + 1) / count - 1 for count in np.maximum(cells, 1)]
    centers: Floats = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 3) * half_size
    return centers


def cell_borders(half_size: Floats, cells: Floats) -> Floats:
    """Return, as (S, 2, 3), the loops round one box where its cells meet. They lie flat along a free axis."""
    loops = [
        np.roll(SQUARE_EDGES + IDENTITY_3[2] * (2 * border / count - 1), axis + 1, axis=-1)
        for axis, count in enumerate(cells)
        for border in range(1, count)
    ]
    borders: Floats = np.reshape(loops, (-1, 2, 3)) * half_size * ((cells > 0) | (np.count_nonzero(cells) < 2))
    return borders


def _rim(radius: Floats, start: Floats, span: Floats, detail: int) -> Floats:
    angles = start[:, None] + span[:, None] * np.linspace(0, 1, detail + 1)
    return np.stack((np.cos(angles), np.sin(angles), 0 * angles), axis=2) * radius[:, None, None]
