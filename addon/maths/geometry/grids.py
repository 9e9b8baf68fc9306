"""The nearest cell of a grid, among those that some test accepts."""

from collections.abc import Callable, Iterator
from heapq import heappop, heappush
from itertools import product
from math import copysign, dist, floor, hypot, inf, isfinite, sqrt

from ..detents import detent, undetent
from ..scalar import ZERO, Vector, add, dot, subtract, unit
from ..shapes.placement import Placement
from ..tolerances import NO_EXTENT, NOISE, SAME_VALUE

MOST_TRIES = 5_000  # A search gives up after this many cells,
_MOST_CELLS = 50_000  # and looks no further than a block of this many reaches.
_TIE = 1 + NOISE / 10

# Takes a cell's center and the place in that cell. Returns that place, which it may move along the free axes. If the
# cell will not do, it returns a distance from the center within which no other will.
Accept = Callable[[Vector, Vector], Vector | float]
Block = tuple[float, ...]  # The lowest and the highest cell number along X, then along Y, then along Z.


class Grid:
    """A box that is cut into `cells`. An axis with no cells is free, and an endless grid repeats past its box.

    Cells are numbered along each axis, so that their centers have whole numbers.
    """

    def __init__(self, placement: Placement, half_size: Vector, cells: tuple[int, ...], *, is_endless: bool) -> None:
        self._placement = placement
        self.free_ways: list[Vector] = []  # Unit directions at right angles, which span the free axes.
        extents = [half * hypot(*axis) for half, axis in zip(half_size, placement.axes, strict=True)]
        least = NO_EXTENT * max(*extents, 1e-3)
        self._first, self._pitch, self._spacing = [0.0] * 3, [1.0] * 3, [0.0] * 3
        self._all: Block = ()
        for axis, count in enumerate(cells):
            if count <= 0:
                way = placement.axes[axis]
                self.free_ways.append(unit(subtract(way, self.free_part(way)), ZERO))
            if count <= 0 or extents[axis] <= least:
                self._all += 0, 0
            else:
                pitch = self._pitch[axis] = 2 * half_size[axis] / count
                self._first[axis], self._spacing[axis] = pitch / 2 - half_size[axis], pitch * placement.spacings[axis]
                self._all += (-inf, inf) if is_endless else (0, count - 1)

    def free_part(self, move: Vector) -> Vector:
        """Return the part of a move that runs along the free axes."""
        part = ZERO
        for way in self.free_ways:
            part = add(part, way, dot(way, move))
        return part

    def nearest(
        self, point: Vector, accept: Accept | None, hull: Callable[[Vector], Vector] | None, most: int = MOST_TRIES
    ) -> Vector | None:
        """Return the nearest accepted place, or None if `most` tries find none. Of cells that tie, the highest wins.

        `hull` gives the nearest point of some convex body that holds the center of every cell that will do.
        """
        numbers = self._numbers(point)
        if not isfinite(sum(numbers)):
            return None
        cell = _nearest_cell(self._all, numbers)
        center, place = self._place(cell, point)
        found = accept(center, place) if accept else place
        if found is place and self._placement.is_square:
            return place
        start = hull(point) if hull and not self.free_ways else point
        return self._search(point, start, accept, {cell: found}, most)

    def eased(
        self, point: Vector, softness: float, stand_in: Callable[[Vector], Vector | None] | None
    ) -> Vector | None:
        """Return the place that a soft snap shows. `stand_in` finds the nearest cell that will do, if not all will."""
        shown, pulls = [], []
        for cell, offset, past in self._offsets(point):
            away = copysign(detent(2 * abs(offset), softness) / 2, offset)
            shown.append(cell + away + past * softness)
            pulls.append(((cell, 1 - abs(away)), (cell + copysign(1, away), abs(away))))
        place = self._place((shown[0], shown[1], shown[2]), point)[1]
        if stand_in is None:
            return place
        # A cell that will not do hands its share of the pull on to the nearest that will.
        for (i, first), (j, second), (k, third) in product(*pulls):
            if share := first * second * third * (1 - softness):
                center = self._place((i, j, k), point)[1]
                if (other := stand_in(center)) is None:
                    return None
                place = add(place, subtract(other, center), share)
        return place

    def uneased(self, shown: Vector, softness: float) -> Vector:
        """Return the input for which `eased` gives this place, where every cell will do."""
        i, j, k = (
            cell
            + copysign(undetent(2 * abs(offset), softness) / 2, offset) * (abs(offset) > SAME_VALUE)
            + past / max(softness, NOISE)
            for cell, offset, past in self._offsets(shown)
        )
        return self._place((i, j, k), shown)[1]

    def _search(
        self, point: Vector, start: Vector, accept: Accept | None, known: dict[Vector, Vector | float], most: int
    ) -> Vector | None:
        """Try the cell of a block that is nearest to `start`, and cut the rest of it into blocks; the nearest first."""
        numbers, middle, gap = self._numbers(point), self._numbers(start), dist(point, start)
        cut_axes = sum(spacing > 0 for spacing in self._spacing)
        horizon = max(self._spacing) * _MOST_CELLS ** (1 / max(cut_axes, 1)) / 2
        best, best_cell, least = None, ZERO, inf
        pending = [(0.0, self._all)]
        while pending and most > 0:
            reach, block = heappop(pending)
            # `start` is the hull's nearest point, so a cell this far from it is further than this from the point.
            if reach > horizon or hypot(gap, reach) > least * _TIE:
                break
            if gap and self._distance(block, numbers) > least * _TIE:
                continue
            cell, most = _nearest_cell(block, middle), most - 1
            if (found := known.get(cell)) is None:
                center, place = self._place(cell, point)
                found = accept(center, place) if accept else place
            if isinstance(found, tuple):
                distance = dist(found, point)
                if distance * _TIE < least or (distance <= least * _TIE and cell > best_cell):
                    best, best_cell, least = found, cell, min(distance, least)
            for rest in self._without(block, cell, 0.0 if isinstance(found, tuple) else found):
                heappush(pending, (self._distance(rest, middle), rest))
        return best

    def _without(self, block: Block, cell: Vector, radius: float) -> Iterator[Block]:
        """Yield blocks that hold all of a block but this cell, and some of those within a radius of its center."""
        half_side = radius / (sqrt(3) if self._placement.is_square else 3)
        for axis, number in enumerate(cell):
            before, (low, high), after = block[: 2 * axis], block[2 * axis : 2 * axis + 2], block[2 * axis + 2 :]
            width = half_side // (self._pitch[axis] * hypot(*self._placement.axes[axis])) if radius else 0
            if low < number - width:
                yield (*before, low, number - width - 1, *after)
                low = number - width
            if high > number + width:
                yield (*before, number + width + 1, high, *after)
                high = number + width
            block = (*before, low, high, *after)

    def _distance(self, block: Block, numbers: Vector) -> float:
        """Return a distance from the point with these numbers, within which no cell of a block lies."""
        (x, y, z), (u, v, w), (left, right, front, back, bottom, top) = numbers, self._spacing, block
        x = u * (left - x if x < left else x - right if x > right else 0.0)
        y = v * (front - y if y < front else y - back if y > back else 0.0)
        z = w * (bottom - z if z < bottom else z - top if z > top else 0.0)
        return hypot(x, y, z) if self._placement.is_square else max(x, y, z)

    def _numbers(self, point: Vector) -> Vector:
        (x, y, z), (a, b, c), (u, v, w) = self._placement.own(point), self._first, self._pitch
        return (x - a) / u, (y - b) / v, (z - c) / w

    def _offsets(self, point: Vector) -> Iterator[tuple[int, float, float]]:
        """Yield for each axis the nearest cell, the offset from it up to the last center, and the rest past that."""
        for number, low, high in zip(self._numbers(point), self._all[::2], self._all[1::2], strict=True):
            within = min(max(number, low), high)
            yield round(within), within - round(within), number - within

    def _place(self, numbers: Vector, point: Vector) -> tuple[Vector, Vector]:
        """Return the center with these numbers, and the place nearest to a point on the free axes through it."""
        (x, y, z), (a, b, c), (u, v, w) = numbers, self._first, self._pitch
        center = self._placement.place((a + x * u, b + y * v, c + z * w))
        return center, add(center, self.free_part(subtract(point, center))) if self.free_ways else center


def _nearest_cell(block: Block, numbers: Vector) -> Vector:
    """Halfway between two cells, the higher one is taken whatever the noise."""
    (x, y, z), (left, right, front, back, bottom, top), half = numbers, block, 0.5 + SAME_VALUE
    x, y, z = floor(x + half), floor(y + half), floor(z + half)
    return (
        left if x < left else right if x > right else x,
        front if y < front else back if y > back else y,
        bottom if z < bottom else top if z > top else z,
    )
