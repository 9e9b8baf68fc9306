"""What a mesh encloses. Each hole is closed by a cap, and parts that are mere sheets enclose nothing."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from ...maths.arrays import Floats, Indices, Mask, Points, norm
from ...maths.geometry.topology import components, numbered, sides_of
from ...maths.geometry.triangles import corner_columns
from ...maths.tolerances import TINY

# An island is a sheet if its largest hole has more than this share of its own area. A hemisphere's has half.
_LARGEST_HOLE = 0.55
# A mesh is a sheet if what it encloses spans less than this share of it, as a rock on a terrain does.
_LEAST_SPAN = 0.5


class Island(NamedTuple):
    """A closed, connected part of a mesh."""

    triangles: Indices  # Their numbers in the mesh.
    oriented: bool  # Whether all its normals point to the same side.
    volume: float  # Negative if they point inwards.
    low: Floats
    high: Floats


class Enclosure(NamedTuple):
    """A mesh with its holes capped and its sheets left out. If it has neither, the arrays are the mesh's own."""

    vertices: Points
    triangles: Indices
    islands: list[Island]  # The largest first.


class Topology:
    """How triangles hang together. It holds for every pose in which the same seams are shut."""

    def __init__(self, triangles: Indices) -> None:
        self.triangles = triangles
        starts, ends, faces = sides_of(triangles)
        edges = numbered(np.minimum(starts, ends), np.maximum(starts, ends))
        # An edge with an odd number of faces joins none of them, so a fin or an inner wall is an island of its own.
        shut = np.bincount(edges)[edges] % 2 == 0
        first = np.unique(edges, return_index=True)[1][edges]
        labels = components(len(triangles), faces[shut], faces[first[shut]])
        self.island_of: Indices = np.unique(labels, return_inverse=True)[1]
        islands = self.island_of[faces]

        _, first, edges = np.unique(numbered(edges, islands), return_index=True, return_inverse=True)
        balance, is_rim = np.bincount(edges, np.sign(ends - starts)), np.bincount(edges) % 2 == 1
        count = int(self.island_of.max()) + 1
        self.oriented: Mask = np.bincount(islands[first], np.abs(balance) > 1, count) == 0
        self.has_edges: Mask = np.bincount(islands, minlength=count) > 0

        rim = first[is_rim]
        sides = np.sort([starts[rim], ends[rim]], axis=0)
        self.rims: Indices = np.where(balance[is_rim] > 0, sides[::-1], sides).T  # As their caps run along them.
        self.rim_islands: Indices = islands[rim]
        corners = numbered(self.rims.ravel(), self.rim_islands.repeat(2)).reshape(-1, 2)
        self.holes: Indices = np.unique(components(2 * len(rim), *corners.T)[corners[:, 0]], return_inverse=True)[1]

        # The triangles and then their caps, island by island.
        with_caps = np.concatenate([self.island_of, self.rim_islands])
        self._order = np.argsort(with_caps, kind="stable")
        self._starts = np.searchsorted(with_caps[self._order], np.arange(count))
        self._members = np.split(self._order, self._starts[1:])

    def enclosure(self, vertices: Points, triangles: Indices) -> Enclosure | None:
        """Return what the mesh encloses in this pose, or None for a sheet. `triangles` are those before welding."""
        count, solid = len(triangles), self.has_edges
        if len(self.rims):
            vertices, triangles = self._capped(vertices, triangles)
        first, second, third = corners = corner_columns(vertices, triangles.take(self._order, axis=0))
        (a, b, c), (d, e, f) = second - first, third - first
        x, y, z = b * f - c * e, c * d - a * f, a * e - b * d
        volumes = np.add.reduceat(first[0] * x + first[1] * y + first[2] * z, self._starts) / 6
        lows = np.minimum.reduceat(corners, self._starts, axis=2).min(axis=0).T
        highs = np.maximum.reduceat(corners, self._starts, axis=2).max(axis=0).T
        members = self._members
        if len(self.rims):
            areas = np.empty(len(triangles))
            areas[self._order] = np.sqrt(x * x + y * y + z * z)
            largest = np.zeros(len(solid))
            np.maximum.at(largest, self.rim_islands, np.bincount(self.holes, areas[count:])[self.holes])
            solid = largest < _LARGEST_HOLE * np.bincount(self.island_of, areas[:count])
            if not solid.all():
                kept = solid[np.concatenate([self.island_of, self.rim_islands])]
                triangles, numbers = triangles.compress(kept, axis=0), kept.cumsum() - 1
                members = [numbers[each] for each in members]
        if not solid.any():
            return None
        if norm(highs[solid].max(axis=0) - lows[solid].min(axis=0)) < _LEAST_SPAN * norm(
            highs.max(axis=0) - lows.min(axis=0)
        ):
            return None
        islands = compress(map(Island, members, self.oriented.tolist(), volumes.tolist(), lows, highs), solid)
        return Enclosure(vertices, triangles, sorted(islands, key=lambda island: -abs(island.volume)))

    def _capped(self, vertices: Points, triangles: Indices) -> tuple[Points, Indices]:
        """Return vertices and triangles with a fan across each hole."""
        starts, ends = vertices.take(self.rims.T, axis=0)
        lengths = norm(ends - starts) + TINY
        sums = [np.bincount(self.holes, lengths * middles) for middles in (starts + ends).T / 2]
        centers = np.stack(sums, axis=1) / np.bincount(self.holes, lengths)[:, None]
        caps = np.column_stack([self.rims, len(vertices) + self.holes])
        return np.concatenate([vertices, centers]), np.concatenate([triangles, caps])
