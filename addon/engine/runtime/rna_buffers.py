"""Copy evaluated matrices and channels into arrays, and notice which of them changed."""

from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import accumulate
from operator import itemgetter
from struct import Struct
from typing import Any

import numpy as np

from ...data.stacks import TransformRef
from ...maths.arrays import IDENTITY_4, Floats, Indices, Mask
from ...maths.scalar import Affine
from .stamps import once_per_copy

_COLUMNS, _BY_ROWS = Struct("3f4x" * 4), itemgetter(0, 3, 6, 9, 1, 4, 7, 10, 2, 5, 8, 11)
BULK_SPEED_UP = 12  # About how many bones `foreach_get` reads in the time that one takes by its path.


class RnaBuffer:
    """Rows of one width, each a property of an object or bone. First `ask`, then `allocate`, then `read`."""

    def __init__(self, depsgraph: Any, blank: Floats) -> None:
        self._depsgraph = depsgraph
        self._blank = blank  # Row 0, for whatever has nothing to read.
        # By evaluated object and property: the bones to read it from, or "" for the object, with their offsets.
        self._blocks: dict[tuple[Any, str, bool], dict[str, int]] = {}
        self._requests: list[tuple[Indices, int, tuple[Any, str, bool], int]] = []
        self._readers: dict[Any, list[tuple[Callable[[Floats], None], Floats]]] = {}

    def ask(self, ref: TransformRef, name: str, rows: Indices, node: int) -> None:
        """Have a property read. `allocate` puts its row into `rows[node]`."""
        key = ref.object.evaluated_get(self._depsgraph), name, bool(ref.bone)
        block = self._blocks.setdefault(key, {})
        self._requests.append((rows, node, key, block.setdefault(ref.bone, len(block))))

    def allocate(self) -> Iterable[Any]:
        """Make the arrays, and return the evaluated objects that they read."""
        *starts, count = accumulate(map(len, self._blocks.values()), initial=1)
        start_of = dict(zip(self._blocks, starts, strict=True))
        self.values: Floats = np.tile(self._blank.astype(np.float32).ravel(), (count, 1))
        self._rows = as_bytes(self.values)
        self._previous = self._rows.copy()
        for rows, node, key, offset in self._requests:
            rows[node] = start_of[key] + offset
        for key, block in self._blocks.items():
            evaluated, name, is_for_bones = key
            target = self.values[start_of[key] : start_of[key] + len(block)]
            # An evaluated object never moves in memory, and is only read once Blender has just listed it.
            reader = (
                (_bone_reader(evaluated, name, list(block), self._blank.size), target)
                if is_for_bones
                else (evaluated.path_resolve(name, False).foreach_get, target[0])
            )
            self._readers.setdefault(evaluated, []).append(reader)
        self._blocks, self._requests = {}, []
        return self._readers

    def read(self, updated: Iterable[Any]) -> Mask:
        """Read these evaluated objects again, and return which rows changed."""
        readers = self._readers
        for evaluated in updated:
            for read, row in readers.get(evaluated, ()):
                read(row)
        changed: Mask = self._rows != self._previous
        self._previous[:] = self._rows
        return changed


class MatrixBuffer(RnaBuffer):
    """Readings of 4x4 matrices, which Blender stores column by column."""

    def __init__(self, depsgraph: Any) -> None:
        super().__init__(depsgraph, IDENTITY_4)

    def affine(self, row: int) -> Affine:
        """Return one matrix as floats."""
        matrix: Affine = _BY_ROWS(_COLUMNS.unpack_from(self.values, 64 * row))
        return matrix

    def take(self, rows: Indices) -> Floats:
        return self._matrices.take(rows, axis=0).swapaxes(1, 2).astype(np.float64, order="C")

    @cached_property
    def _matrices(self) -> Floats:
        return self.values.reshape(-1, 4, 4)


def as_bytes(table: Floats) -> np.ndarray:
    """Return a view with one string for each row. These compare bit by bit, so that NaN equals itself."""
    return table.view(f"S{table.strides[0]}")[:, 0]


def _bone_reader(armature: Any, name: str, bones: list[str], width: int) -> Callable[[Floats], None]:
    """Return a function that reads a property of these bones into its rows."""
    indices = {bone: index for index, bone in enumerate(armature.pose.bones.keys())}
    wanted, everything = np.array([indices[bone] for bone in bones]), np.empty((len(indices), width), np.float32)
    flat = everything.ravel()
    paths = [armature.pose.bones[bone].path_from_id(name) for bone in bones]
    readers = once_per_copy(
        armature.original, lambda each: [each.path_resolve(path, False).foreach_get for path in paths]
    )

    def read_each(rows: Floats) -> None:
        for read, row in zip(readers(armature), rows, strict=True):
            read(row)

    def read_all(rows: Floats) -> None:
        armature.pose.bones.foreach_get(name, flat)
        everything.take(wanted, axis=0, out=rows, mode="clip")  # The default mode would copy first.

    return read_each if len(bones) * BULK_SPEED_UP < len(indices) else read_all
