"""Copy evaluated matrices and channels into arrays, and notice which of them changed."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import accumulate
from operator import call, itemgetter
from struct import Struct
from typing import Any

import numpy as np

from ...data.presence import has_data
from ...data.stacks import TransformRef
from ...maths.arrays import IDENTITY_4, Floats, Indices, Mask
from ...maths.scalar import Affine, Vector
from ..model.stamps import Moved, once_per_copy

_VECTOR = slice(1, 4)  # Where the identity has zeros.
_COLUMNS, _BY_ROWS = Struct("3f4x" * 4), itemgetter(0, 3, 6, 9, 1, 4, 7, 10, 2, 5, 8, 11)
_THREE = Struct("4x3f")
# How many bones `foreach_get` reads in the time that one takes by its path, and by a reference that was kept.
_PATH_COST, _KEPT_COST = 12, 3


class RnaBuffer:
    """Rows that each hold a matrix, column by column, or a vector. First `ask`, then `allocate`, then `read`.

    Row 0 is for whatever has nothing to read: the identity, or zeros.
    """

    def __init__(self, depsgraph: Any) -> None:
        self._depsgraph = depsgraph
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
        self.values: Floats = np.tile(IDENTITY_4.astype(np.float32).ravel(), (count, 1))
        self.vectors = self.values[:, _VECTOR]
        self._memory, self._bits = self.values.data, as_bits(self.values)
        self._previous = self._bits.copy()
        for rows, node, key, offset in self._requests:
            rows[node] = start_of[key] + offset
        self._targets: list[tuple[Any, ...]] = [
            (*key, list(block), (self.values if key[1].startswith("matrix") else self.vectors)[start_of[key] :])
            for key, block in self._blocks.items()
        ]
        self._blocks, self._requests = {}, []
        self.move(lambda evaluated: evaluated)
        return self._readers

    def move(self, moved: Moved) -> None:
        """Read from other evaluated objects from now on."""
        self._targets = [(moved(evaluated), *rest) for evaluated, *rest in self._targets]
        self._readers, by_path = {}, dict[Any, list[tuple[str, Floats]]]()
        for evaluated, name, is_for_bones, bones, rows in self._targets:
            readers, target = self._readers.setdefault(evaluated, []), rows[: len(bones)]
            if not is_for_bones:
                # An evaluated object never moves in memory, and is only read once Blender has just listed it.
                readers.append(partial(evaluated.path_resolve(name, False).foreach_get, target[0].data))
            elif _is_quicker_in_bulk(evaluated, len(bones)):
                readers.append(_bulk_reader(evaluated, name, bones, target))
            else:
                paths = (evaluated.pose.bones[bone].path_from_id(name) for bone in bones)
                by_path.setdefault(evaluated, []).extend(zip(paths, target, strict=True))
        for evaluated, listed in by_path.items():
            self._readers[evaluated].append(_path_reader(evaluated, listed))

    def read(self, updated: Iterable[Any]) -> None:
        """Read these evaluated objects again."""
        readers = self._readers
        for evaluated in updated:
            for read in readers.get(evaluated, ()):
                read()

    def changes(self) -> Mask:
        """Return which rows have changed since the last call."""
        changed = differing(self._bits, self._previous)
        self._previous[...] = self._bits
        return changed

    def affine(self, row: int) -> Affine:
        """Return one matrix as floats."""
        matrix: Affine = _BY_ROWS(_COLUMNS.unpack_from(self._memory, 64 * row))
        return matrix

    def copier(self, rows: Indices, target: Floats) -> Callable[[], None]:
        """Return what puts `take` of these rows into an array."""
        places, values = 16 * rows[:, None, None] + np.arange(16).reshape(4, 4).T.copy(), self.values.ravel()

        def copy() -> None:
            target[...] = values.take(places)

        return copy

    def product_reader(self, firsts: Indices, seconds: Indices) -> Callable[[], Floats]:
        """Return what gives the products of the matrices in these rows."""
        both = np.empty((2 * len(firsts), 4, 4))
        copy, (left, right) = self.copier(np.concatenate([firsts, seconds]), both), np.split(both, 2)

        def products() -> Floats:
            copy()
            return left @ right

        return products

    def vector_reader(self, row: int) -> Callable[[], Vector]:
        return partial(_THREE.unpack_from, self._memory, 64 * row)

    def take(self, rows: Indices) -> Floats:
        return self.values.take(rows, 0).reshape(-1, 4, 4).swapaxes(1, 2).astype(np.float64, order="C")


def as_bits(table: Floats) -> np.ndarray:
    """Return a flat view of rows of sixteen single floats, for `differing`."""
    return table.view(np.int64).ravel()


def differing(first: np.ndarray, second: np.ndarray) -> Mask:
    """Return which rows differ in any bit, so that NaN equals itself."""
    rows: Mask = (first != second).view(np.int64).astype(bool)  # A row's eight answers make one number.
    return rows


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
    targets = [row.data for _, row in rows]
    readers = once_per_copy(
        armature.original, lambda each: [each.path_resolve(path, False).foreach_get for path, _ in rows]
    )

    def read() -> None:
        list(map(call, readers(armature), targets))

    return read
