"""Ground that is drawn from the side: flat, upright art, which counts by its top edge at any depth."""

from itertools import combinations
from math import inf
from weakref import WeakKeyDictionary

import numpy as np

from .. import scalar
from ..arrays import Floats, Indices, Points, as_matrix, cross, mean_scale, norm, transform, unit
from ..scalar import ZERO, Affine, Vector, add
from ..shapes.surface import Surface, splines_of
from ..tolerances import LEAST_SIZE, ROUNDING, TINY
from .ground import Ground, Probe
from .topology import border_vertices, numbered, sides_of, welded

_LEAN = 0.05  # The sine by which flat art may be off upright.
_WAVER = 0.2  # How deep a line may be, as a share of its width.
_MITRED = 1.4  # The two unit normals at a right angle add up to a little more.
_GLANCE = 16  # So many triangles tell of nearly any terrain that it is not flat.
_COLUMN = 16  # Points of a picture's outline for each point of its top edge, which evens out the pixels.

_outlines: WeakKeyDictionary[Surface, tuple[Indices, Indices]] = WeakKeyDictionary()


def is_backdrop(surface: Surface, frame: Affine, up: Vector) -> bool:
    """Tell whether a surface is lines in an upright plane, or faces that are all upright and parallel."""
    if not len(surface.elements):
        return False
    linear = as_matrix(frame)[:3, :3]
    if not surface.has_faces:
        points = surface.vertices[surface.elements[:, :2].ravel()] @ linear.T
        along = _along(points, up)
        return bool(np.ptp(points @ cross(along, np.array(up))) < _WAVER * np.ptp(points @ along))
    for stride in (len(surface.elements) // _GLANCE + 1, 1):
        a, b, c = (surface.vertices[surface.elements[::stride]] @ linear.T).transpose(1, 0, 2)
        areas = norm(normals := cross(b - a, c - a))
        if np.abs(normals @ up).sum() > _LEAN * areas.sum():
            return False
    return bool(norm(cross(normals, normals[areas.argmax()])).sum() < _LEAN * areas.max() * areas.sum())


class Skyline(Ground):
    """Open lines count all along. Of faces and closed lines, only the edges that have them underneath do."""

    def __init__(self, surface: Surface, frame: Affine, up: Vector, *, climbs: bool = False) -> None:
        self.up, self.climbs = up, climbs
        points = transform(matrix := as_matrix(frame), surface.vertices + surface.center)
        along = _along(points[surface.elements[:, :2].ravel()], up)
        self._axes = np.array([along, up]).T
        flat = points @ self._axes
        if surface.paint is not None:
            edges = _top_of_paint(transform(matrix, surface.paint + surface.center) @ self._axes)
        elif surface.radii is not None:
            lifts = _upwards(flat, surface.elements) * surface.radii[:, None] * mean_scale(matrix)
            edges = (flat + lifts)[_top_edges(surface, flat)]
        else:
            edges = flat[_top_edges(surface, flat)]
        edges = edges[edges[:, 0, 0] != edges[:, 1, 0]]
        edges = np.where(edges[:, :1, :1] < edges[:, 1:, :1], edges, edges[:, ::-1])
        (self._lefts, self._heights), (self._rights, ends) = edges.transpose(1, 2, 0)
        self._slopes = (ends - self._heights) / (self._rights - self._lefts)
        self.depth, self.noise = float(np.ptp(flat[:, 1])), ROUNDING * float(np.abs(flat).max()) + LEAST_SIZE

    def probe(self, point: Vector, ceiling: float) -> Probe:
        (gap,), (slope,) = (each.tolist() for each in self._under(np.array([point]), ceiling))
        return (gap, add(self.up, self._axes[:, 0].tolist(), -slope)) if gap < inf else (inf, ZERO)

    def gaps(self, points: Points, ceiling: float | Floats) -> Floats:
        return self._under(points, ceiling)[0]

    def least_gap(self, corners: Points, spans: Floats, ceiling: float, enough: float) -> float:
        """A peak may stand between the corners, so also look where the lines between those pass over each."""
        starts, ends = np.array(list(combinations(corners, 2))).transpose(1, 0, 2)
        first, last = starts @ self._axes[:, 0], ends @ self._axes[:, 0]
        peaks = np.union1d(*(side[self._near(np.append(first, last))] for side in (self._lefts, self._rights)))
        shares = np.clip((peaks[:, None] - first) / (last - first + TINY), 0, 1)
        points = (starts + shares[..., None] * (ends - starts)).reshape(-1, 3)
        return float(self.gaps(np.concatenate([corners, points]), ceiling).min())

    def _near(self, places: Floats) -> Indices:
        return np.flatnonzero((self._rights >= places.min() - self.noise) & (self._lefts <= places.max() + self.noise))

    def _under(self, points: Points, ceiling: float | Floats) -> tuple[Floats, Floats]:
        """Return the points' gaps, and the ground's slope under each."""
        places, levels = (points @ self._axes).T
        if not len(near := self._near(places)):
            return np.full(len(points), inf), np.zeros(len(points))
        lefts, widths, slopes = self._lefts[near, None], (self._rights - self._lefts)[near, None], self._slopes[near]
        runs = np.clip(places - lefts, 0, widths)
        heights = self._heights[near, None] + runs * slopes[:, None]
        is_over = np.abs(places - lefts - runs) <= self.noise
        is_low = is_over & (heights <= ceiling + self.noise)
        chosen, is_found = np.where(is_low, heights, -inf).argmax(axis=0), is_low.any(axis=0)
        if self.climbs:
            chosen = np.where(is_found, chosen, np.where(is_over, heights, inf).argmin(axis=0))
            is_found = is_over.any(axis=0)
        return np.where(is_found, levels - heights[chosen, np.arange(len(points))], inf), slopes[chosen]


def _along(points: Points, up: Vector) -> Floats:
    """Return the level direction in which points spread most."""
    first = np.array(scalar.unit(scalar.cross(up, (1.0, 0.0, 0.0)), (0.0, 1.0, 0.0)))
    sides = np.array([first, cross(np.array(up), first)])
    level = (points - points.mean(axis=0)) @ sides.T
    along: Floats = np.linalg.eigh(level.T @ level)[1][:, -1] @ sides
    return along


def _top_edges(surface: Surface, flat: Floats) -> Indices:
    """Return pairs of vertices. `flat` has how far along and how high each vertex is."""
    x, y = flat.T
    if surface.has_faces:
        starts, ends, inner = _outline(surface).T
        sides = (x[ends] - x[starts]) * (y[inner] - y[starts]) - (y[ends] - y[starts]) * (x[inner] - x[starts])
    else:
        (starts, ends, _), (splines, _, is_closed) = surface.elements.T, splines_of(surface)
        sides = np.bincount(splines, x[starts] * y[ends] - x[ends] * y[starts])[splines] * is_closed
    # `sides` is positive where the inside is on an edge's left.
    return np.asarray(np.stack([starts, ends], axis=1)[sides * (x[ends] - x[starts]) <= 0])


def _upwards(flat: Floats, segments: Indices) -> Floats:
    """Return the way from each point of a line to its upper edge, for a radius of 1."""
    sides = unit((flat[segments[:, 1]] - flat[segments[:, 0]])[:, ::-1] * (-1, 1), np.zeros(2))
    sums = np.zeros_like(flat)
    np.add.at(sums, segments[:, :2], sides[:, None])
    # Corners are mitred up to about a right angle. Sharper ones, and the ends, have the radius itself.
    lengths = norm(sums)[:, None]
    ways = np.where(lengths > _MITRED, 2 * sums / (lengths**2 + TINY), unit(sums, np.array((0.0, 1.0))))
    return np.asarray(ways * np.copysign(1, ways[:, 1:]))


def _top_of_paint(flat: Floats) -> Floats:
    """Return the two ends of each edge between the highest paint of neighbouring columns."""
    if not len(flat):
        return np.empty((0, 2, 2))
    x, y = flat.T
    columns = ((x - x.min()) / (np.ptp(x) + TINY) * (len(flat) // _COLUMN + 1)).round()
    order = np.lexsort((-y, columns))
    numbers, firsts = np.unique(columns[order], return_index=True)
    tops = flat[order[firsts]]
    return np.asarray(np.stack([tops[:-1], tops[1:]], axis=1)[np.diff(numbers) == 1])


def _outline(surface: Surface) -> Indices:
    """Return the two ends of each edge that has only one triangle, and that triangle's third corner."""
    if surface not in _outlines or _outlines[surface][0] is not surface.elements:
        triangles = welded(surface.vertices, border_vertices(surface.elements))[surface.elements]
        starts, ends, faces = sides_of(triangles)
        edges = numbered(np.minimum(starts, ends), np.maximum(starts, ends))
        thirds = triangles.sum(axis=1)[faces] - starts - ends
        _outlines[surface] = surface.elements, np.stack([starts, ends, thirds], axis=1)[np.bincount(edges)[edges] == 1]
    return _outlines[surface][1]
