"""Copy evaluated matrices and channels into arrays, and notice which of them changed."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from ..data.stacks import Frame
from ..maths.arrays import IDENTITY_4, Floats, Mask


class Readings:
    """Rows of one width, each a property of an object or bone. Ask for all rows, `allocate`, then `read`."""

    def __init__(self, depsgraph: Any, blank: Floats) -> None:
        self._depsgraph = depsgraph
        self._blank = blank  # Row 0, for whatever has nothing to read.
        self._count = 1
        self._blocks: dict[tuple[Any, str, bool], slice] = {}
        self._bone_indices: dict[Any, dict[str, int]] = {}
        self._readers: dict[Any, list[tuple[Callable[[Floats], None], Floats]]] = {}

    def row(self, frame: Frame, name: str) -> int:
        """Return the row for a property. All of an armature's bones are read in one call."""
        evaluated = frame.object.evaluated_get(self._depsgraph)
        if frame.bone and evaluated not in self._bone_indices:
            self._bone_indices[evaluated] = {bone: index for index, bone in enumerate(evaluated.pose.bones.keys())}
        key = evaluated, name, bool(frame.bone)
        if key not in self._blocks:
            size = len(self._bone_indices[evaluated]) if frame.bone else 1
            self._blocks[key] = slice(self._count, self._count + size)
            self._count += size
        return int(self._blocks[key].start + (self._bone_indices[evaluated][frame.bone] if frame.bone else 0))

    def allocate(self) -> Iterable[Any]:
        """Make the arrays, and return the evaluated objects that they read."""
        self.values = np.tile(self._blank.astype(np.float32).ravel(), (self._count, 1))
        self._previous = self.values.copy()
        for (evaluated, name, is_for_bones), block in self._blocks.items():
            # An evaluated object never moves in memory, and is only read once Blender has just listed it.
            read = (
                partial(_read_bones, evaluated, name)
                if is_for_bones
                else evaluated.path_resolve(name, False).foreach_get
            )
            self._readers.setdefault(evaluated, []).append((read, self.values[block].ravel()))
        return self._readers

    def read(self, updated: Iterable[Any]) -> Mask:
        """Read these evaluated objects again, and return which rows changed."""
        readers = self._readers
        for evaluated in updated:
            for read, row in readers.get(evaluated, ()):
                read(row)
        changed = differing_rows(self.values, self._previous)
        self._previous[:] = self.values
        return changed


class MatrixReadings(Readings):
    """Readings of 4x4 matrices, which Blender stores column by column."""

    def __init__(self, depsgraph: Any) -> None:
        super().__init__(depsgraph, IDENTITY_4)

    def take(self, rows: Any) -> Floats:
        return self.values.take(rows, axis=0).reshape(-1, 4, 4).transpose(0, 2, 1).astype(np.float64, order="C")


def differing_rows(first: Floats, second: Floats) -> Mask:
    """Compare two float32 tables bit by bit, so that NaN equals itself."""
    differs = first.view(np.uint32) != second.view(np.uint32)
    if differs.shape[1] != 16:
        return np.asarray(differs.any(axis=1))
    # Eight flags at a time: `any` along so short an axis is ten times slower.
    halves = differs.view(np.uint64)
    return np.asarray((halves[:, 0] | halves[:, 1]) != 0)


def _read_bones(armature: Any, name: str, rows: Floats) -> None:
    armature.pose.bones.foreach_get(name, rows)
