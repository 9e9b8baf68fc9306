"""Which vertices of an evaluated mesh belong to some vertex groups."""

from collections.abc import Collection
from typing import Any

import numpy as np

from ...maths.arrays import Floats
from ..model.stamps import edition_of


class Weights:
    """The weights of one object. Python reads them a vertex at a time, so they are kept while the mesh only moves."""

    def __init__(self, shaped: Any) -> None:
        self._shaped = shaped
        self._key: object = None
        self._table: Floats = np.empty((3, 0))  # The vertex, group and weight of each entry.
        self._names: list[str] = []
        self._count = 0

    def refresh(self, mesh: Any, depsgraph: Any, *, may_vary: bool = False) -> bool:
        """Read the object's evaluated mesh if its weights may have changed, and tell whether they were read."""
        key = edition_of(self._shaped.data.evaluated_get(depsgraph)), len(mesh.vertices), len(mesh.loops)
        if key == self._key and not (may_vary or self._shaped.data.is_editmode):
            return False
        self._key, self._count = key, len(mesh.vertices)
        self._names = self._shaped.evaluated_get(depsgraph).vertex_groups.keys()
        entries = [(at, each.group, each.weight) for at, vertex in enumerate(mesh.vertices) for each in vertex.groups]
        self._table = np.reshape(entries, (-1, 3)).T
        return True

    def total(self, groups: Collection[str]) -> Floats:
        """Return the sum of each vertex's weights in these groups."""
        vertices, numbers, weights = self._table
        counts = np.isin(numbers, [number for number, name in enumerate(self._names) if name in groups])
        totals: Floats = np.bincount(vertices.astype(int), weights * counts, self._count).astype(float)
        return totals
