"""The evaluated shape of a curve or mesh object, with search trees that all its users share."""

from collections.abc import Callable
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...maths.arrays import IDENTITY_3, Floats, Indices, Mask, Points
from ...maths.geometry.topology import border_vertices, welded
from ...maths.tolerances import NOISE
from .bvh import Tree
from .containment import Solid
from .instances import read_instances, realized
from .islands import Enclosure, Island, Topology
from .mesh_reader import fingerprint, positions, read_curve, read_mesh
from .paint import Canvas, images_of

# Each uneven scale needs its own tree, and one that is animated never comes back. The oldest go first.
MOST_TREES = 32
MOST_ELEMENTS_IN_TREES = 2_000_000
_NOTHING = np.empty((0, 3)), np.empty((0, 3), dtype=int)
_WORKED_OUT = "_enclosure", "_capped", "_solid"


class Surface:
    """What `maths.meshes.Surface` describes. It keeps copies, and nothing of Blender's data."""

    def __init__(self) -> None:
        self.builds = 0  # How many trees it has built.
        self.is_hidden_by_bevel = False
        self._known: tuple[NDArray[Any], ...] = ()
        # These two outlast a change of pose: the last triangles with their borders, and how they hung together.
        self._borders: tuple[Indices, Indices] = _NOTHING[1], np.empty(0, dtype=int)
        self._topology: Topology | None = None
        self._is_deforming = False
        self._canvas = Canvas()
        self.paint: Points | None
        self._store(*_NOTHING)

    def refresh(self, evaluated: Any, depsgraph: Any, part: Callable[[Any], Mask] | None = None) -> None:
        """Read an evaluated object. The trees stay if its geometry is what it was.

        `part` picks the vertices of a mesh that count. Instances have none of those.
        """
        if evaluated.original.type != "MESH":
            outline = read_curve(evaluated, depsgraph)
            self.is_hidden_by_bevel = outline is None
            if self._is_new(outline or _NOTHING):
                self._store(*outline or _NOTHING)
            return
        mesh = evaluated.to_mesh()  # Unlike `data`, this has its arrays in Edit Mode too.
        try:
            kept = (part(mesh),) if part else ()
            instances = [] if part else read_instances(evaluated, depsgraph)
            paint = () if part or instances else self._paint_on(evaluated, mesh)
            if self._is_new((*fingerprint(mesh), *kept, *chain(*instances), *paint)):
                own = read_mesh(mesh, *kept)
                self._store(*realized(own, instances) if instances else own)
                self.paint = paint[0] - self.center if paint else None
        finally:
            evaluated.to_mesh_clear()

    def _paint_on(self, evaluated: Any, mesh: Any) -> tuple[Points, ...]:
        if not images_of(evaluated):
            return ()
        self._canvas.refresh(evaluated, mesh)
        return (self._canvas.at(positions(mesh)),) if self._canvas.has_clear_parts else ()

    def _is_new(self, arrays: tuple[NDArray[Any], ...]) -> bool:
        """Tell whether these arrays differ from those of the last call."""
        known, self._known = self._known, arrays
        is_new = len(known) != len(arrays) or not all(map(np.array_equal, known, arrays))
        self._is_deforming = is_new and bool(known)
        return is_new

    def _store(self, vertices: Points, elements: Indices, radii: Floats | None = None) -> None:
        self.radii, self.paint = radii, None
        self.elements = elements if np.isfinite(vertices).all() else elements[:0]
        # Trees are single precision, which serves best round the origin. Loose vertices are no part of the shape.
        used = np.zeros(len(vertices), dtype=bool)
        used[self.elements] = True
        columns = np.ascontiguousarray(vertices.compress(used, axis=0).T, dtype=float)
        low, high = (columns.min(axis=1), columns.max(axis=1)) if used.any() else np.zeros((2, 3))
        self.center: Floats = (low + high) / 2
        self.half_size: Floats = (high - low) / 2
        self.vertices: Points = vertices - self.center
        self.vertices[~used] = 0
        self.has_faces = bool((self.elements[:, 0] != self.elements[:, 2]).any())
        self._trees: list[tuple[Floats, Tree]] = []  # The one used last comes last.
        for name in _WORKED_OUT:
            vars(self).pop(name, None)

    def tree(self, stretch: Floats) -> Tree:
        """Return the surface under a symmetric 3x3 map."""
        for index in reversed(range(len(self._trees))):
            if self._trees[index][0] is stretch or np.abs(self._trees[index][0] - stretch).max() <= NOISE:
                self._trees.append(self._trees.pop(index))
                break
        else:
            kept = stretch if stretch is IDENTITY_3 else stretch.copy()
            self._trees.append((kept, self._build(self.vertices @ stretch, self.elements)))
            del self._trees[: -min(MOST_TREES, 2 + MOST_ELEMENTS_IN_TREES // len(self.elements))]
        return self._trees[-1][1]

    @property
    def is_closed(self) -> bool:
        """Whether it is a mesh that has an inside, once its holes are capped."""
        return self._enclosure is not None

    @property
    def capped(self) -> "Surface":
        """The surface round that inside, in the same frame."""
        return self._capped or self

    def contains(self, points: Points) -> Mask:
        """Tell which points a capped surface encloses."""
        return self._solid.contains(points)

    def nearest_exposed(self, stretch: Floats, points: Points) -> Points:
        """Return `tree(stretch)`'s nearest points that are not buried where parts of the mesh overlap."""
        return self._solid.nearest_exposed(self.tree(stretch), stretch, points)

    @cached_property
    def _enclosure(self) -> Enclosure | None:
        if not self.has_faces:
            return None
        if not np.array_equal(self._borders[0], self.elements):
            self._borders = self.elements, border_vertices(self.elements)
        joined = welded(self.vertices, self._borders[1]).take(self.elements)
        if self._topology is None or not np.array_equal(self._topology.triangles, joined):
            self._topology = Topology(joined)
        return self._topology.enclosure(self.vertices, self.elements)

    @cached_property
    def _capped(self) -> "Surface | None":
        if self._enclosure is None or self._enclosure.triangles is self.elements:
            return None
        capped = Surface()
        capped.vertices, capped.elements, _ = capped._enclosure = self._enclosure
        capped.center, capped.half_size, capped.has_faces = self.center, self.half_size, True
        capped._is_deforming = self._is_deforming
        return capped

    @cached_property
    def _solid(self) -> Solid:
        assert self._enclosure
        return Solid(*self._enclosure, self._island_tree)

    def _island_tree(self, island: Island) -> Tree:
        if len(island.triangles) == len(self.elements):
            return self.tree(IDENTITY_3)
        return self._build(self.vertices, self.elements.take(island.triangles, axis=0))

    def _build(self, vertices: Points, elements: Indices) -> Tree:
        self.builds += 1
        return Tree(vertices, elements, is_fleeting=self._is_deforming)
