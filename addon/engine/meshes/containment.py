"""The inside of a closed mesh: all that any of its islands encloses, less the cavities.

Normals do not say what is inside, so they may be flipped. They only mark a cavity: an island within a larger one
that faces the other way, as Solidify and Boolean make it.
"""

from collections.abc import Callable, Collection
from functools import cache, cached_property
from math import dist

import numpy as np

from ...maths.arrays import Floats, Indices, Mask, Points, dot, norm, unit
from ...maths.geometry.triangles import nearest_on_segments, nearest_on_triangles, normals_of
from ...maths.scalar import Vector, add
from ...maths.tolerances import CLEARANCE
from .bvh import Tree
from .islands import Island

# Oblique, so that they seldom graze an edge. Two rays vote, and a third settles a difference.
_RAYS = ((0.5377, 0.3188, 0.7805), (-0.6143, 0.7562, -0.2254), (0.2147, -0.8813, -0.4210))
_MOST_CROSSINGS = 1000
# Tests for burial stand this share of the way from a point to the middle of its triangle, clear of the edges.
_INSET = 1e-2
_BURIED = 40  # In clearances: deeper than this under an island, no test for burial is needed.


class Solid:
    """Answers in the frame of `vertices`. `build` makes the tree of an island."""

    def __init__(
        self, vertices: Points, triangles: Indices, islands: list[Island], build: Callable[[Island], Tree]
    ) -> None:
        self._vertices, self._triangles, self._islands = vertices, triangles, islands
        self._island_tree = cache(lambda number: build(islands[number]))
        self._lows, self._highs = np.array([[island.low, island.high] for island in islands]).transpose(1, 0, 2)
        self._size = dist(self._lows.min(axis=0), self._highs.max(axis=0))
        self._clearance = CLEARANCE * float(np.abs(vertices).max())
        self._island_of = np.empty(len(triangles), dtype=int)
        for number, island in enumerate(islands):
            self._island_of[island.triangles] = number

    def contains(self, points: Points) -> Mask:
        """Tell which points are inside."""
        layers = np.zeros(len(points), dtype=int)
        outermost: dict[int, Island] = {}
        boxed = ((points[:, None] >= self._lows) & (points[:, None] <= self._highs)).all(axis=2)
        for row, number in np.argwhere(boxed).tolist():
            if self._encloses(number, points[row].tolist()):
                island = self._islands[number]
                outer = outermost.setdefault(row, island)
                layers[row] += -1 if _is_cavity(island, outer) else 1
        return layers > 0

    def _encloses(self, number: int, point: Vector) -> bool:
        first, second = self._ray_leaves(number, point, _RAYS[0]), self._ray_leaves(number, point, _RAYS[1])
        return first if first == second else self._ray_leaves(number, point, _RAYS[2])

    def _ray_leaves(self, number: int, point: Vector, ray: Vector) -> bool:
        """Tell whether a ray goes out of an island more often than in."""
        cast, winding, previous = self._island_tree(number).caster(point, ray), 0, None
        for _ in range(_MOST_CROSSINGS):
            place, normal, triangle, _ = cast(point, ray)
            if place is None:
                break
            if triangle != previous:
                winding += 1 if normal.dot(ray) > 0 else -1
            point, previous = add(place[:], ray, self._clearance), triangle
        # Where an island passes through itself only the winding is right, but it needs normals that agree.
        return winding != 0 if self._islands[number].oriented else winding % 2 == 1

    def nearest_exposed(self, tree: Tree, stretch: Floats, points: Points) -> Points:
        """Return the nearest points of a stretched tree that have the outside next to them."""
        if not len(points):
            return points
        found, triangles = tree.nearest(points)
        restore = np.linalg.inv(stretch)
        for row in np.flatnonzero(~self._exposed(found @ restore, np.stack([triangles] * 2, axis=1), points @ restore)):
            found[row] = self._search(tree, restore, points[row], found[row])
        return found

    def _exposed(self, points: Points, pairs: Indices, inside: Floats) -> Mask:
        """Tell which points have the outside next to them. Each lies on two triangles, or twice on one.

        The side that faces away from `inside` is the likeliest, and is tried first.
        """
        corners = self._vertices[self._triangles[pairs.T]]
        normals = normals_of(corners.reshape(-1, 3, 3)).reshape(2, -1, 3)
        first, second = np.where(dot(normals, points - inside)[..., None] < 0, -normals, normals)
        on_seam = pairs[:, 0] != pairs[:, 1]
        points = np.where(on_seam[:, None], points, points + _INSET * (corners[0].mean(axis=1) - points))
        exposed = np.zeros(len(points), dtype=bool)
        for side in (first + second, -first - second, first - second, second - first):
            rows = ~exposed & (norm(side) > 0)
            if not rows.any():
                continue
            # Between two faces that meet at a narrow angle, clearance comes only further out.
            steps = unit(side[rows], first[rows]) * (4 * self._clearance * np.where(on_seam[rows], 10, 1)[:, None])
            exposed[rows] = ~self.contains(points[rows] + steps)
        return exposed

    def _search(self, tree: Tree, restore: Floats, point: Floats, buried: Floats) -> Floats:
        """Return the nearest exposed point: the nearest point of a triangle, or of a seam where two cross."""
        depth = self._cover(origin := point @ restore, ())
        searched, reach = -1.0, max(1.5 * float(norm(buried - point)), 1.05 * depth, self._size / 64)
        while searched < self._size:
            triangles, (seam_pairs, starts, spans) = tree.within(point, reach), tree.seams(point, reach)
            on_faces = nearest_on_triangles(point, tree.vertices[tree.elements[triangles]])
            places = np.concatenate([on_faces, nearest_on_segments(point, starts, spans)])
            distances = norm(places - point)
            order = np.flatnonzero((distances >= 0.99 * searched) & (distances <= reach))
            order = order[np.argsort(distances[order])]
            pairs = np.concatenate([np.stack([triangles] * 2, axis=1), seam_pairs])[order]
            places = places[order]
            own = places @ restore
            is_open = norm(own - origin) >= depth
            while is_open.any():
                best = is_open.argmax()
                cover = self._cover(own[best], self._island_of[pairs[best]].tolist())
                if not cover and self._exposed(own[best, None], pairs[best, None], origin)[0]:
                    exposed: Floats = places[best]
                    return exposed
                is_open &= norm(own - own[best]) > cover
            searched, reach = reach, 1.5 * reach
        return buried

    def _cover(self, point: Floats, ignored: Collection[int]) -> float:
        """Return a distance within which all is buried round a point, under the islands that are not ignored."""
        place = point.tolist()

        def depth(number: int) -> float:
            found = self._island_tree(number).nearest_to(place)
            return dist(found[0], place) if found else 0.0

        boxed = np.flatnonzero(((point >= self._lows) & (point <= self._highs)).all(axis=1)).tolist()
        around = [number for number in boxed if number not in ignored and self._encloses(number, place)]
        if not around or any(number in self._cavities for number in around):
            return 0.0
        return max(min([max(map(depth, around)), *map(depth, self._cavities)]) - _BURIED * self._clearance, 0.0)

    @cached_property
    def _cavities(self) -> list[int]:
        """The islands that may be cavities."""
        turned = [[each for each in self._islands if each.volume * side > 0] for side in (1, -1)]
        return [
            number
            for number, island in enumerate(self._islands)
            if any(_is_cavity(island, outer) for outer in turned[island.volume > 0])
        ]


def _is_cavity(island: Island, outer: Island) -> bool:
    opposed = island.oriented and outer.oriented and island.volume * outer.volume < 0
    return bool(opposed and (island.low > outer.low).all() and (island.high < outer.high).all())
