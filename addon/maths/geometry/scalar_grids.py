"""`Grid` for one point in plain floats."""

from collections.abc import Callable
from itertools import product
from math import copysign, dist, floor, hypot, inf

from ..detents import detent
from ..scalar import RareCaseError, Vector
from ..scalar_search import Choices, nearest_allowed
from ..tolerances import LEAST_RATIO, NO_EXTENT, NOISE, SAME_VALUE
from .scalar_volumes import Box, Convex

Axis = tuple[float, float, float, float]  # The first center, the pitch, and the lowest and highest number.
_REACH = 4  # The search takes this many cells along each axis. The arrays go further.


class Grid:
    """The cells of a volume's bounding box. Those of a box repeat past it."""

    def __init__(self, volume: Convex, cells: tuple[int, int, int]) -> None:
        self._volume, self._is_endless = volume, isinstance(volume, Box)
        least = NO_EXTENT * max(*volume.half_size, 1e-3)
        self._axes: list[Axis | None] = []  # None leaves an axis free.
        for half, count in zip(volume.half_size, cells, strict=True):
            if count <= 0 or half <= least:
                self._axes.append((0.0, 1.0, 0, 0) if count > 0 else None)
            else:
                low, high = (-inf, inf) if self._is_endless else (0, count - 1)
                self._axes.append((half / count - half, 2 * half / count, low, high))
        self.free = [axis is None for axis in self._axes]

    def nearest(self, point: Vector, allows: Callable[[Vector], bool] | None) -> Vector:
        """Return the place in the nearest cell that lies in the volume and is allowed."""
        first, second, third = self._axes
        center = _center(point[0], first), _center(point[1], second), _center(point[2], third)
        if self._fits(center, allows):
            return center
        choices, sure = zip(*map(_choices, point, self._axes), strict=True)
        horizon = min(sure) + sum(each[0][0] for each in choices)
        return nearest_allowed(choices, lambda place: self._fits(place, allows), horizon)

    def eased(self, point: Vector, softness: float, allows: Callable[[Vector], bool] | None) -> Vector:
        """Return the place that a soft snap shows."""
        (x, along_x), (y, along_y), (z, along_z) = map(_eased, point, self._axes, (softness,) * 3)
        if allows or not self._is_endless:
            self.nearest(point, allows)
            # A cell that will not do hands its share of the pull on to the nearest that will.
            for (u, first), (v, second), (w, third) in product(along_x, along_y, along_z):
                if share := first * second * third * (1 - softness):
                    a, b, c = self.nearest((u, v, w), allows)
                    x, y, z = x + (a - u) * share, y + (b - v) * share, z + (c - w) * share
        return x, y, z

    def _fits(self, place: Vector, allows: Callable[[Vector], bool] | None) -> bool:
        if not self._is_endless:
            free_x, free_y, free_z = self.free
            center = 0.0 if free_x else place[0], 0.0 if free_y else place[1], 0.0 if free_z else place[2]
            past = dist(self._volume.nearest(center), center)
            if past > LEAST_RATIO:
                if past <= SAME_VALUE * hypot(*center) + NOISE:  # On the surface, but for rounding.
                    raise RareCaseError
                return False
        return allows is None or allows(place)


def _number(place: float, axis: Axis) -> float:
    first, pitch, low, high = axis
    number = floor((place - first) / pitch + SAME_VALUE + 0.5)
    return low if number < low else high if number > high else number


def _center(place: float, axis: Axis | None) -> float:
    return place if axis is None else axis[0] + axis[1] * _number(place, axis)


def _eased(place: float, axis: Axis | None, softness: float) -> tuple[float, list[tuple[float, float]]]:
    """Return the place that is shown along one axis, and the centers round it with the share that each has in it."""
    if axis is None:
        return place, [(place, 1.0)]
    first, pitch, low, high = axis
    number = (place - first) / pitch
    within = min(max(number, low), high)
    cell = round(within)
    away = copysign(detent(2 * abs(within - cell), softness) / 2, within - cell)
    center = first + pitch * cell
    centers = [(center, 1 - abs(away)), (center + copysign(pitch, away), abs(away))]
    return center + pitch * (away + (number - within) * softness), centers


def _choices(place: float, axis: Axis | None) -> tuple[Choices, float]:
    """Return the centers round a place, and how much further than the nearest are those that were left out."""
    if axis is None:
        return [(0.0, place)], inf
    first, pitch, low, high = axis
    middle = int(_number(place, axis))
    numbers = range(int(max(middle - _REACH, low)), int(min(middle + _REACH, high)) + 1)
    choices = sorted([((first + pitch * number - place) ** 2, first + pitch * number) for number in numbers])
    if len(choices) <= _REACH:
        return choices, inf
    return choices[:_REACH], choices[_REACH][0] - choices[0][0]
