"""The nearest cell of a grid, among those that some test accepts."""

from collections.abc import Callable
from itertools import product

import numpy as np

from ..arrays import Floats, Indices, Linears, Mask, Points, dot, norm, turn
from ..detents import detent, undetent
from ..tolerances import NO_EXTENT, NOISE, SAME_VALUE
from .placement import Placement

# The search looks no further than this many cells round an owner.
MOST_CANDIDATES = 50_000
_CELLS_AT_ONCE = 200_000
_GROWTH = 1.5

# Takes rows, cell centers and the places in those cells; returns the places, perhaps moved, and which will do.
Accept = Callable[[Indices, Points, Points], tuple[Points, Mask]]


class Grid:
    """N boxes, each cut into `cells`. An axis with no cells is free, and an endless grid repeats past its box."""

    def __init__(self, placement: Placement, half_size: Points, cells: Indices, endless: bool) -> None:
        self._placement = placement
        self._free = cells <= 0
        extents = half_size * norm(placement.linear.transpose(0, 2, 1))
        single = self._free | (extents <= NO_EXTENT * np.maximum(extents.max(axis=1, keepdims=True), 1e-3))
        counts = np.where(single, 1, cells)
        self._pitch = np.where(single, 1, 2 * half_size / counts)
        self._first = (1 - counts) / 2 * self._pitch
        self._spacing = np.where(single, np.inf, self._pitch * placement.spacings)
        unbounded = endless & ~single
        self._lowest, self._highest = np.where(unbounded, -np.inf, 0), np.where(unbounded, np.inf, counts - 1)
        # Projects on the directions in which the owner is free.
        self.freedom: Linears = np.zeros_like(placement.linear)
        if self._free.any():
            columns = placement.linear / norm(placement.linear.transpose(0, 2, 1))[:, None] * self._free[:, None]
            self.freedom = columns @ np.linalg.pinv(columns)

    def nearest(self, points: Points, rows: Mask, hull: Points, accept: Accept | None, most: Indices) -> Points:
        """Return the nearest accepted places for these rows, and NaN where there is none.

        `hull` is the nearest point of some convex body that holds every accepted cell's center. No more than
        `most` cells round each point are tried.
        """
        found = np.full_like(points, np.nan)
        pending = np.flatnonzero(rows & np.isfinite(hull + self._first).all(axis=1))
        rounded = np.clip(np.floor(self._numbers(points) + 0.5), self._lowest, self._highest)
        places, fits = self._places(pending, rounded[pending], points, accept)
        found[pending[fits]] = places[fits]
        if accept is not None:
            fits &= (places == self._places(pending, rounded[pending], points, None)[0]).all(axis=1)
        pending = pending[~(fits & self._placement.square[pending])]

        # A cell further than `reach` from the hull's point is further than this from the owner: Pythagoras.
        hull = np.where(self._free.any(axis=1)[:, None], points, hull)
        gaps, middles = dot(points - hull, points - hull), self._numbers(hull)
        reach = np.minimum(self._spacing.min(axis=1), 1e30)
        while len(pending):
            middle, spread = middles[pending], reach[pending, None] / self._spacing[pending]
            lowest, highest = self._lowest[pending], self._highest[pending]
            low = np.clip(np.floor(middle - spread + 0.5), lowest, highest)
            sizes = np.clip(np.floor(middle + spread + 0.5), lowest, highest) - low + 1
            small = sizes.prod(axis=1) <= most[pending]
            batches = np.cumsum(sizes.prod(axis=1) * small) // _CELLS_AT_ONCE
            for batch in np.unique(batches[small]):
                some = small & (batches == batch)
                self._search(pending[some], low[some], sizes[some].astype(int), points, accept, found)
            misses = found[pending] - points[pending]
            certain = dot(misses, misses) <= gaps[pending] + reach[pending] ** 2
            pending = pending[small & ~certain & (sizes <= highest - lowest).any(axis=1) & (reach[pending] < 1e30)]
            reach = reach * _GROWTH
        return found

    def eased(
        self, points: Points, softness: Floats, rows: Mask, nearest: Callable[[Points, Mask], Points] | None
    ) -> Points:
        """Return the places that a soft snap shows. `nearest` finds stand-ins for cells that will not do."""
        numbers = self._numbers(points) - SAME_VALUE
        within = np.clip(numbers, self._lowest, self._highest)
        cells = np.rint(within)
        shown = cells + np.sign(within - cells) * detent(2 * np.abs(within - cells), softness[:, None]) / 2
        places = self._at(shown + (numbers - within) * softness[:, None], points)
        low = np.floor(shown)
        # A cell that will not do hands its share of the pull on to the nearest that will.
        for corner in product((0, 1), repeat=3) if nearest else ():
            shares = np.where(corner, shown - low, 1 - (shown - low)).prod(axis=1) * (1 - softness)
            if nearest and (pulls := rows & (shares > 0)).any():
                center = self._at(low + corner, points)
                places = places + np.where(pulls[:, None], (nearest(center, pulls) - center) * shares[:, None], 0)
        return places

    def uneased(self, shown: Points, softness: Floats) -> Points:
        """Return the inputs for which `eased` gives these places, where every cell will do."""
        numbers = self._numbers(shown) - SAME_VALUE
        within = np.clip(numbers, self._lowest, self._highest)
        cells = np.rint(within)
        offsets = np.where(np.abs(within - cells) > SAME_VALUE, within - cells, 0)
        inputs = cells + np.sign(offsets) * undetent(2 * np.abs(offsets), softness[:, None]) / 2
        return self._at(inputs + (numbers - within) / np.maximum(softness[:, None], NOISE), shown)

    def _at(self, numbers: Floats, points: Points) -> Points:
        return self._places(np.arange(len(points)), numbers, points, None)[0]

    def _numbers(self, points: Points) -> Floats:
        """Return cell numbers, which are whole at the centers."""
        return (self._placement.own(points) - self._first) / self._pitch + SAME_VALUE

    def _places(self, rows: Indices, numbers: Floats, points: Points, accept: Accept | None) -> tuple[Points, Mask]:
        placement = self._placement
        centers = placement.origin[rows] + turn(placement.linear[rows], self._first[rows] + numbers * self._pitch[rows])
        places = centers + turn(self.freedom[rows], points[rows] - centers) if self._free.any() else centers
        return (places, np.ones(len(rows), dtype=bool)) if accept is None else accept(rows, centers, places)

    def _search(
        self, rows: Indices, low: Floats, sizes: Indices, points: Points, accept: Accept | None, found: Points
    ) -> None:
        """Write into `found` the best of each row's block of cells, where that is nearer than what it holds."""
        counts = sizes.prod(axis=1)
        block = np.arange(len(rows)).repeat(counts)
        serial, (_, height, depth) = np.arange(len(block)) - (np.cumsum(counts) - counts)[block], sizes[block].T
        numbers = low[block] + np.stack([serial // (height * depth), serial // depth % height, serial % depth], axis=1)
        places, fits = self._places(rows[block], numbers, points, accept)
        owners, places = rows[block][fits], places[fits]
        distances = norm(places - points[owners])
        least = np.full(len(points), np.inf)
        np.minimum.at(least, owners, distances)
        better = ~(norm(found - points) <= least * (1 + NOISE / 10))
        # Of cells that tie, the last one written stays.
        best = better[owners] & (distances <= least[owners] * (1 + NOISE / 10))
        found[owners[best]] = places[best]
