"""Line drawings of shapes. A wire is (S, 2, 3): S segments, each with two ends."""

from functools import cache
from itertools import product

import numpy as np

from ..arrays import IDENTITY_3, Floats

Wire = Floats

BOX_EDGES = np.array(
    [[np.roll((end, *signs), axis) for end in (-1, 1)] for axis in range(3) for signs in product((-1.0, 1.0), repeat=2)]
)
SQUARE_EDGES = BOX_EDGES[(BOX_EDGES[:, :, 2] > 0).all(axis=1)] * (1, 1, 0)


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
