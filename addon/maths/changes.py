"""The changes between two lists of affine matrices, in as few numpy calls as will do. Each counts on a small rig."""

from collections.abc import Callable

import numpy as np

from .arrays import Matrices, identities
from .tolerances import FLAT_RATIO


def _adjugate_factors() -> np.ndarray:
    """Return where a, b, c and d stand in a matrix, for each entry a * c - b * d of its linear part's adjugate."""
    places = np.full((4, 4, 4), 12)  # A zero of the last row.
    for row, column in np.ndindex(3, 3):
        (i, j), (k, m) = (((index + 1) % 3, (index + 2) % 3) for index in (column, row))
        places[:, row, column] = 4 * i + k, 4 * i + m, 4 * j + m, 4 * j + k
    return places


_FACTORS = _adjugate_factors()


def change_finder(before: Matrices, after: Matrices) -> Callable[[], Matrices | None]:
    """Return what gives after @ inverse(before) for what these arrays then hold; or None if any is nearly flat.

    Where two matrices are equal, the change is exactly the identity. Each call overwrites the last one's result.
    """
    places, identity = _FACTORS[:, None] + 16 * np.arange(len(before))[:, None, None], identities(len(before))
    factors = np.empty(places.shape)
    products, others = factors[:2], factors[2:]
    inverses, undone = products  # In the end: of the linear parts, and those times the whole matrices.
    entries, inverted, determinants = others[0].ravel(), inverses.ravel(), undone[:, :1, :1]
    found: Matrices = others[1]  # Spent by the time that the result is due.

    def changes() -> Matrices | None:
        before.take(places, None, factors, "clip")  # The default mode would copy first.
        np.multiply(products, others, products)
        np.subtract(inverses, undone, inverses)
        np.matmul(inverses, before, undone)
        np.divide(products, determinants.copy(), products)
        if not entries.dot(entries) * inverted.dot(inverted) < FLAT_RATIO**-2:
            return None
        np.subtract(identity, undone, undone)
        np.add(undone, inverses, inverses)
        np.subtract(after, before, undone)
        np.matmul(undone, inverses, found)
        np.add(found, identity, found)
        return found

    return changes
