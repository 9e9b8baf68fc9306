"""What a mesh encloses. Each hole is closed by a cap, and parts that are mere sheets enclose nothing."""

from typing import NamedTuple

import numpy as np

from ...maths.arrays import Floats, Indices, Mask, Points, cross, dot, norm
from ...maths.geometry.topology import components, numbered, sides_of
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

    def enclosure(self, vertices: Points, triangles: Indices) -> Enclosure | None:
        """Return what the mesh encloses in this pose, or None for a sheet. `triangles` are those before welding."""
        island_of, solid = self.island_of, self.has_edges
        if len(self.rims):
            vertices, triangles, island_of, solid = self._capped(vertices, triangles)
        if not solid.any():
            return None
        order = np.argsort(island_of, kind="stable")
        islands = []
        for members in np.split(order, np.flatnonzero(np.diff(island_of[order])) + 1):
            if solid[number := island_of[members[0]]]:
                corners = vertices.take(triangles.take(members, axis=0), axis=0)
                volume = float(dot(corners[:, 0], cross(corners[:, 1], corners[:, 2])).sum() / 6)
                columns = np.ascontiguousarray(corners.reshape(-1, 3).T)  # Far quicker to search than rows.
                low, high = columns.min(axis=1), columns.max(axis=1)
                islands.append(Island(members, bool(self.oriented[number]), volume, low, high))
        span = np.ptp([corner for island in islands for corner in (island.low, island.high)], axis=0)
        if norm(span) < _LEAST_SPAN * norm(np.ptp(vertices, axis=0)):
            return None
        return Enclosure(vertices, triangles, sorted(islands, key=lambda island: -abs(island.volume)))

    def _capped(self, vertices: Points, triangles: Indices) -> tuple[Points, Indices, Indices, Mask]:
        """Return vertices and triangles with a fan across each hole, their islands, and which of those are solid."""
        ends = vertices[self.rims]
        lengths = norm(ends[:, 1] - ends[:, 0]) + TINY
        sums = [np.bincount(self.holes, lengths * middles) for middles in ends.mean(axis=1).T]
        centers = np.stack(sums, axis=1) / np.bincount(self.holes, lengths)[:, None]
        caps = np.column_stack([self.rims, len(vertices) + self.holes])
        vertices = np.concatenate([vertices, centers])
        largest = np.zeros(len(self.oriented))
        np.maximum.at(largest, self.rim_islands, np.bincount(self.holes, _areas(vertices[caps]))[self.holes])
        solid = largest < _LARGEST_HOLE * np.bincount(self.island_of, _areas(vertices.take(triangles, axis=0)))
        island_of = np.concatenate([self.island_of, self.rim_islands])
        kept = solid[island_of]
        return vertices, np.concatenate([triangles, caps])[kept], island_of[kept], solid


def _areas(corners: Floats) -> Floats:
    return norm(cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])) / 2
