"""Copy evaluated matrices and channels into arrays, and notice which of them changed."""

from collections.abc import Callable, Iterable
from functools import cached_property, partial
from itertools import accumulate
from operator import itemgetter
from struct import Struct
from typing import Any

import numpy as np

from ...data.presence import has_data
from ...data.stacks import TransformRef
from ...maths.arrays import IDENTITY_4, Floats, Indices, Mask
from ...maths.scalar import Affine
from .stamps import once_per_copy

_COLUMNS, _BY_ROWS = Struct("3f4x" * 4), itemgetter(0, 3, 6, 9, 1, 4, 7, 10, 2, 5, 8, 11)
# How many bones `foreach_get` reads in the time that one takes by its path, and by a reference that was kept.
_PATH_COST, _KEPT_COST = 12, 3


class RnaBuffer:
    """Rows of one width, each a property of an object or bone. First `ask`, then `allocate`, then `read`."""

    def __init__(self, depsgraph: Any, blank: Floats) -> None:
        self._depsgraph = depsgraph
        self._blank = blank  # Row 0, for whatever has nothing to read.
        # By evaluated object and property: the bones to read it from, or "" for the object, with their offsets.
        self._blocks: dict[tuple[Any, str, bool], dict[str, int]] = {}
        self._requests: list[tuple[Indices, int, tuple[Any, str, bool], int]] = []
        self._readers: dict[Any, list[Callable[[], None]]] = {}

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
        by_path: dict[Any, list[tuple[str, Floats]]] = {}
        for key, block in self._blocks.items():
            evaluated, name, is_for_bones = key
            target = self.values[start_of[key] : start_of[key] + len(block)]
            readers = self._readers.setdefault(evaluated, [])
            if not is_for_bones:
                # An evaluated object never moves in memory, and is only read once Blender has just listed it.
                readers.append(partial(evaluated.path_resolve(name, False).foreach_get, target[0]))
            elif _is_quicker_in_bulk(evaluated, len(block)):
                readers.append(_bulk_reader(evaluated, name, list(block), target))
            else:
                paths = (evaluated.pose.bones[bone].path_from_id(name) for bone in block)
                by_path.setdefault(evaluated, []).extend(zip(paths, target, strict=True))
        for evaluated, listed in by_path.items():
            self._readers[evaluated].append(_path_reader(evaluated, listed))
        self._blocks, self._requests = {}, []
        return self._readers

    def read(self, updated: Iterable[Any]) -> None:
        """Read these evaluated objects again."""
        readers = self._readers
        for evaluated in updated:
            for read in readers.get(evaluated, ()):
                read()

    def changes(self) -> Mask:
        """Return which rows have changed since the last call."""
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


def _is_quicker_in_bulk(armature: Any, count: int) -> bool:
    return bool(count * (_KEPT_COST if has_data(armature.original) else _PATH_COST) >= len(armature.pose.bones))


def _bulk_reader(armature: Any, name: str, bones: list[str], rows: Floats) -> Callable[[], None]:
    indices = {bone: index for index, bone in enumerate(armature.pose.bones.keys())}
    everything = np.empty((len(indices), rows.shape[1]), np.float32)
    wanted, flat = np.array([indices[bone] for bone in bones]), everything.ravel()

    def read() -> None:
        armature.pose.bones.foreach_get(name, flat)
        everything.take(wanted, 0, rows, "clip")  # The default mode would copy first.

    return read


def _path_reader(armature: Any, rows: list[tuple[str, Floats]]) -> Callable[[], None]:
    readers = once_per_copy(
        armature.original, lambda each: [(each.path_resolve(path, False).foreach_get, row) for path, row in rows]
    )

    def read() -> None:
        for get, row in readers(armature):
            get(row)

    return read
