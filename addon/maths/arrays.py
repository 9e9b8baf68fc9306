"""Array types and the small operations on vectors and matrices that everything else shares."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .scalar import Affine
from .tolerances import FLAT_RATIO, LARGEST, TINY

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Points = Floats  # (N, 3)
Linears = Floats  # (N, 3, 3), acting on column vectors
Matrices = Floats  # (N, 4, 4), affine

FEW_ROWS = 32  # Up to here one call of LAPACK's beats a dozen of numpy's.

IDENTITY_3 = np.eye(3)
IDENTITY_4 = np.eye(4)
_NEXT, _LAST = np.array([1, 2, 0]), np.array([2, 0, 1])


def as_floats(values: Any) -> Any:
    """Return a numpy scalar as Python's, and an array as a flat tuple."""
    return tuple(values.ravel().tolist()) if values.ndim else values.item()


def as_affine(matrix: Any) -> Affine:
    """Return a 4x4 matrix in plain floats."""
    return tuple(np.asarray(matrix, float)[:3].ravel().tolist())


def as_matrix(matrix: Affine) -> Floats:
    """Return a 4x4 array."""
    return np.array((*matrix, 0.0, 0.0, 0.0, 1.0)).reshape(4, 4)


def out_of_range(values: np.ndarray) -> Mask | None:
    """Return the rows that hold NaN, infinity or a huge number, or None if none does."""
    if np.vdot(values, values) <= LARGEST**2:
        return None
    rows: Mask = ~(np.abs(values) <= LARGEST).reshape(len(values), -1).all(axis=1)
    return rows if rows.any() else None


def dot(first: Floats, second: Floats) -> Floats:
    """Return dot products along the last axis."""
    products: Floats = np.einsum("...i,...i->...", first, second)
    return products


def norm(vectors: Floats) -> Floats:
    """Return lengths along the last axis."""
    return np.sqrt(dot(vectors, vectors))


def cross(first: Floats, second: Floats) -> Floats:
    """Return cross products along the last axis, several times faster than `np.cross` on few rows."""
    return first[..., _NEXT] * second[..., _LAST] - first[..., _LAST] * second[..., _NEXT]


def unit(vectors: Floats, fallback: Floats) -> Floats:
    """Return the vectors at length 1, and `fallback` for those without length."""
    lengths = norm(vectors)[..., None]
    return np.where(lengths > TINY, vectors / np.maximum(lengths, TINY), fallback)


def turn(linears: Linears, vectors: Floats) -> Floats:
    """Return each vector under its linear map."""
    turned: Floats = np.einsum("...ij,...j->...i", linears, vectors)
    return turned


def transform(matrices: Matrices, points: Floats) -> Floats:
    """Return each point under its affine matrix."""
    return turn(matrices[..., :3, :3], points) + matrices[..., :3, 3]


def mean_scale(matrix: Floats) -> float:
    """Return how much a matrix scales what has no direction, such as a stroke's radius."""
    return float(np.linalg.norm(matrix[:3, :3]) / np.sqrt(3))


def identities(count: int) -> Matrices:
    """Return `count` writable identity matrices."""
    return IDENTITY_4[None].repeat(count, axis=0)


def affine(linears: Linears, translations: Points) -> Matrices:
    """Return the matrices with these linear parts and translations."""
    matrices = identities(len(translations))
    matrices[:, :3, :3] = linears
    matrices[:, :3, 3] = translations
    return matrices


def invert_linear(linears: Linears) -> Linears:
    """Return the inverses; for a flattened map its pseudo-inverse, and for a broken one NaN."""
    if len(linears) <= FEW_ROWS:
        with suppress(np.linalg.LinAlgError):
            direct: Linears = np.linalg.inv(linears)
            if np.vdot(linears, linears) * np.vdot(direct, direct) < FLAT_RATIO**-2:
                return direct
    adjugates = cross(linears[:, _NEXT], linears[:, _LAST])
    determinants = dot(linears[:, 0], adjugates[:, 0])
    sizes = np.einsum("nij,nij->n", linears, linears) * np.einsum("nij,nij->n", adjugates, adjugates)
    regular = determinants**2 > np.maximum(FLAT_RATIO**2 * sizes, TINY**4)
    inverses = adjugates.transpose(0, 2, 1) / np.where(regular, determinants, np.nan)[:, None, None]
    if not regular.all():
        flat = ~regular & np.isfinite(sizes)
        inverses[flat] = np.linalg.pinv(linears[flat], FLAT_RATIO)
    return inverses


def invert(matrices: Matrices) -> Matrices:
    """Return the inverses of affine matrices, as `invert_linear` does for linear ones."""
    linears = invert_linear(matrices[:, :3, :3])
    return affine(linears, -turn(linears, matrices[:, :3, 3]))
