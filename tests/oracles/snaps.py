"""The position snaps on arrays, which try whole blocks of cells: a second method for `kinds.position`."""

from collections.abc import Callable, Iterable, Iterator
from itertools import product

import numpy as np
from oracles.position.kinds import PositionConstraint, acting, volume_of
from oracles.position.nearest import first_least, pick
from oracles.position.placement import Placement
from oracles.position.shape import Everywhere
from oracles.position.volumes import Box, ConvexVolume
from oracles.rotation_maths import detent
from oracles.steps import Step
from tether.addon.kinds.core import common
from tether.addon.maths.arrays import IDENTITY_3, Floats, Indices, Linears, Mask, Points, dot, norm, turn
from tether.addon.maths.tolerances import NO_EXTENT, NOISE, SAME_VALUE, TINY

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


_SLIDES = 10
_PLACES_AT_ONCE = 20_000


class LimitsAbove:
    """The position constraints that act above a snap, on the rows that stay within them."""

    def __init__(self, step: Step) -> None:
        self._limits = list(_position_steps(step.above, acting(step) & step.stay_within_limits))

    def __bool__(self) -> bool:
        return bool(self._limits)

    def allow(self, rows: Indices, places: Points) -> Mask:
        """Tell whether each place is legal for the owner in its row."""
        allowed = np.ones(len(rows), dtype=bool)
        for limit in self._limits:
            asked = np.flatnonzero(allowed)
            allowed[asked] = _is_slight(_push(*limit, rows[asked], places[asked]), places[asked])
        return allowed

    def slide_in(self, rows: Indices, places: Points, freedom: Linears) -> Points:
        """Return the places moved to where they are legal, if the directions that `freedom` projects on get there."""
        places, moving = places.copy(), np.flatnonzero(freedom.any(axis=(1, 2)))
        for _ in range(_SLIDES):
            moved = np.zeros(len(moving), dtype=bool)
            for limit in self._limits:
                push = _push(*limit, rows[moving], places[moving])
                free = turn(freedom[moving], push)
                # Go as far as the limit's tangent plane. A push nearly across the freedom leads nowhere.
                useful = (norm(free) > 1e-2 * norm(push)) & ~_is_slight(100 * push, places[moving])
                places[moving] += free * (useful * dot(push, push) / np.maximum(dot(free, free), TINY))[:, None]
                moved |= useful
            moving = moving[moved]
        return places


def _position_steps(steps: Iterable[Step], rows: Mask) -> Iterator[tuple[PositionConstraint, Step, Mask]]:
    """Yield the steps that limit places, those inside composites too, with the rows among `rows` that each acts on."""
    for step in steps:
        acts = rows & acting(step)
        if acts.any():
            if isinstance(step.kind, PositionConstraint):
                yield step.kind, step, acts
            yield from _position_steps(step.inner, acts)


def _push(kind: PositionConstraint, step: Step, acts: Mask, rows: Indices, places: Points) -> Points:
    """Return how a step would move each place, as a hard stop."""
    pushes, asked = np.zeros_like(places), np.flatnonzero(acts[rows])
    at_once = _PLACES_AT_ONCE // (1 + step.values["points"].shape[1] // 50 if "points" in step.values else 1)
    for start in range(0, len(asked), at_once):
        some = asked[start : start + at_once]
        pushes[some] = kind.constrain(places[some], step.take(rows[some])) - places[some]
    return pushes


def _is_slight(pushes: Points, places: Points) -> Mask:
    return norm(pushes) <= SAME_VALUE * (1 + norm(places) / 10)


class Snap(PositionConstraint):
    def snapped(self, positions: Points, step: Step, limits: LimitsAbove) -> Points:
        """Return where the snap puts these positions, with its softness."""

    def constrain(self, positions: Points, step: Step) -> Points:
        limits = LimitsAbove(step)
        places, soft = self.snapped(positions, step, limits), np.flatnonzero(step.snap_softness)
        if limits and len(soft):  # The way from one stop to the next may cut a bend of the limits.
            places = places.copy()
            places[soft] = limits.slide_in(soft, places[soft], IDENTITY_3[None].repeat(len(soft), axis=0))
        return places


_FEW_CANDIDATES = 1_000
_NO_CELL = (
    "None of the cells round the owner lies in the volume and within the limits above. "
    "Change the cells, widen the limits, or turn off Stay Within Limits."
)


class SnapToGrid(Snap):
    geometry_types = common.VOLUMES

    def snapped(self, positions: Points, step: Step, limits: LimitsAbove) -> Points:
        volume = volume_of(step)
        if isinstance(volume, Everywhere):
            return positions
        endless, half_size = isinstance(volume, Box), volume.half_size()
        grid = Grid(volume.placement, half_size, step.cells, endless)

        def accept(rows: Indices, centers: Points, places: Points) -> tuple[Points, Mask]:
            fits = np.ones(len(rows), dtype=bool)
            if not endless and len(rows):
                fits = volume_of(step.take(rows)).contains(centers)
            if limits:
                places = places.copy()
                places[fits] = limits.slide_in(rows[fits], places[fits], grid.freedom[rows[fits]])
                fits[fits] = limits.allow(rows[fits], places[fits])
            return places, fits

        hull = volume if isinstance(volume, ConvexVolume) else Box(volume.placement, 2 * half_size)
        rows = acting(step) & step.cells.any(axis=1)
        # A stack pays for one long search that fails, and not for one in each of its snaps.
        most = np.where(_has_no_place(step.above, len(rows)), _FEW_CANDIDATES, MOST_CANDIDATES)

        def nearest(points: Points, rows: Mask) -> Points:
            if endless:
                return grid.nearest(points, rows, points, accept if limits else None, most)
            return grid.nearest(points, rows, hull.clamp(points), accept, most)

        found = nearest(positions, rows)
        missing = np.isnan(found[:, 0])
        step.report(rows & missing, "NO_PLACE", _NO_CELL)
        if (soft := ~missing & (step.snap_softness > 0)).any():
            eased = grid.eased(positions, step.snap_softness, soft, nearest if limits or not endless else None)
            found = np.where(soft[:, None] & np.isfinite(eased), eased, found)
        return np.where(missing[:, None], positions, found)


def _has_no_place(steps: tuple[Step, ...], count: int) -> Mask:
    rows = np.zeros(count, dtype=bool)
    for step in steps:
        rows |= _has_no_place(step.inner, count)
        for fault in step.faults:
            rows |= fault.rows & (fault.code == "NO_PLACE")
    return rows


_NO_POINT = "The constraints above allow none of the points. Widen them, or turn off Stay Within Limits."


class SnapToPoints(Snap):
    def snapped(self, positions: Points, step: Step, limits: LimitsAbove) -> Points:
        if not step.points.shape[1]:
            step.report(True, "NO_POINTS", "There are no points to snap to. Add one.")
            return positions
        distances = _distances(positions, step, limits)
        nearest = first_least(distances)
        distance, point = pick(distances, nearest), pick(step.points, nearest)
        step.report(np.isinf(distance), "NO_PLACE", _NO_POINT)
        snaps = np.isfinite(distance) & ((step.snap_range == 0) | (distance <= step.snap_range))
        if step.snap_softness.any():
            point = point + (positions - point) * _share_left(point, distance, distances, step)[:, None]
        return np.where(snaps[:, None], point, positions)


def _distances(positions: Points, step: Step, limits: LimitsAbove) -> Floats:
    """Return how far each point is; inf for one that matters and is not allowed."""
    points = step.values["points"]
    count, distances = points.shape[1], norm(points - positions[:, None])
    if limits:
        # Mostly the nearest point is allowed, and for a hard snap the others need no test.
        is_allowed = limits.allow(np.arange(len(points)), pick(points, first_least(distances)))
        rows = np.flatnonzero(~is_allowed | (step.snap_softness > 0))
        allowed = limits.allow(rows.repeat(count), points[rows].reshape(-1, 3)).reshape(-1, count)
        distances[rows] = np.where(allowed, distances[rows], np.inf)
    return distances


def _share_left(point: Points, distance: Floats, distances: Floats, step: Step) -> Floats:
    """Return how much of the distance from its point a soft snap leaves. It lets go where another is as near."""
    is_twin = norm(step.points - point[:, None]) <= SAME_VALUE * norm(point)[:, None]
    rival, reach = np.where(is_twin, np.inf, distances).min(axis=1), np.where(step.snap_range, step.snap_range, np.inf)
    offset = np.minimum(np.maximum(2 * distance / (distance + rival + TINY), distance / reach), 1)
    softness: Floats = step.snap_softness
    return np.where(offset > 0, detent(offset, softness) / np.maximum(offset, TINY), softness)
