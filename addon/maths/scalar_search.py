"""The cells of a lattice in plain floats, from the nearest outwards."""

from collections.abc import Callable, Iterator, Sequence
from heapq import heappop, heappush
from itertools import islice
from math import inf

from .scalar import RareCaseError, Vector
from .tolerances import SAME_VALUE

Choices = Sequence[tuple[float, float]]  # Along one axis: squared distances and places, from the nearest on.
_MOST_TRIES = 40


def nearest_allowed(choices: Sequence[Choices], allows: Callable[[Vector], bool], horizon: float = inf) -> Vector:
    """Return the nearest allowed cell, if it has no tie and is nearer than the squared distance `horizon`."""
    best = None
    for distance, place in islice(_nearest_first(*choices), _MOST_TRIES):
        if distance > horizon:
            break
        if allows(place):
            if best or distance * (1 + SAME_VALUE) > horizon:
                raise RareCaseError
            best, horizon = place, distance * (1 + SAME_VALUE)
    if best is None:
        raise RareCaseError
    return best


def _nearest_first(along_x: Choices, along_y: Choices, along_z: Choices) -> Iterator[tuple[float, Vector]]:
    """Yield each combination of the axes' places, with its squared distance."""
    pending = [(along_x[0][0] + along_y[0][0] + along_z[0][0], 0, 0, 0)]
    while pending:
        distance, i, j, k = heappop(pending)
        yield distance, (along_x[i][1], along_y[j][1], along_z[k][1])
        # Each cell is reached by one path only: along X, then Y, then Z.
        if k + 1 < len(along_z):
            heappush(pending, (along_x[i][0] + along_y[j][0] + along_z[k + 1][0], i, j, k + 1))
        if not k and j + 1 < len(along_y):
            heappush(pending, (along_x[i][0] + along_y[j + 1][0] + along_z[0][0], i, j + 1, 0))
        if not (k or j) and i + 1 < len(along_x):
            heappush(pending, (along_x[i + 1][0] + along_y[0][0] + along_z[0][0], i + 1, 0, 0))
