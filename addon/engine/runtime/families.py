"""Solve a hierarchy of owners that go by their own channels alone, whatever its depth, and then compose it at once.

Such an owner's stack is not solved again when only its parent has moved.
"""

from collections.abc import Callable
from operator import itemgetter

import numpy as np

from ...kinds.core.settings import LARGEST
from ...maths.arrays import IDENTITY_4, Indices, Matrices, identities
from ...maths.tolerances import FLAT_RATIO
from .corrections import Corrections
from .pose_table import PoseTable, pack, unpack
from .rna_buffers import as_bytes
from .rows import Row

LEAST_FAMILY = 8  # Fewer nodes are quicker one by one.


class Family:
    """`members` are computed nodes that inherit fully, parents first. `rows` are the owners among them.

    `one_by_one` does the same node by node, and takes over while a kernel declines or a pose is flat or broken.
    """

    def __init__(
        self, table: PoseTable, members: list[int], rows: list[Row], one_by_one: list[Callable[[], None]]
    ) -> None:
        self._table, self._one_by_one = table, one_by_one
        self._links = [(node, int(table.parent[node])) for node in members]
        self._watched = itemgetter(*{node for link in self._links for node in link})
        self._rows = [(row.node, row.limit, 128 * place) for place, row in enumerate(rows)]
        self._declined: set[int] = set()
        self._is_composed = False

        # The arrays hold the owners, then the other members, then the parents that are none.
        ordered = list(dict.fromkeys([*(row.node for row in rows), *members]))
        count, parents = len(ordered), table.parent[ordered].tolist()
        place = {node: index for index, node in enumerate(dict.fromkeys([*ordered, *parents]))}
        self._members, self._outside = np.split(np.array(list(place), np.intp), [count])
        self._owners, self._parents = self._members[: len(rows)], np.array([place[each] for each in parents], np.intp)
        self._read_channels, self._offsets = table.hierarchy_readers(self._members)
        self._own = identities(len(place))  # The channels as their stacks leave them, and the poses of those parents.
        self._frames = identities(count + 1)
        self._poses = np.stack([identities(count)] * 3)  # As in `PoseTable.poses`.
        self._pose_rows = (len(table.refs) * np.arange(3)[:, None] + self._members).ravel()
        # Views are made once, since every numpy call counts on a small rig.
        self._shown, self._inputs, self._local = self._poses
        self._limited, self._outer, self._plain = self._own[:count], self._own[count:], self._own[len(rows) : count]
        self._owners_poses = tuple(self._poses[:2, : len(rows)])
        self._own_frames, self._sources, self._targets = self._frames[:count], _whole(self._poses), _whole(table.poses)
        # Each step multiplies a member by the ancestor that is twice as far up. The last entry stands for none.
        above = np.minimum([*self._parents, count], count)
        self._steps: list[Indices] = []
        while (above < count).any():
            self._steps.append(above)
            above = above[above]

    def solve(self, corrections: Corrections) -> None:
        table, limited, declined, changed = self._table, self._own, self._declined, self._table.flags
        if not any(self._watched(changed)):
            return
        channels = self._read_channels()
        for node, limit, offset in self._rows:
            if changed[node] or node in declined:
                if own := limit(unpack(channels, offset)):
                    pack(limited, offset, *own)
                    declined.discard(node)
                else:
                    declined.add(node)
        was_composed = self._is_composed
        self._is_composed = not (declined or table.any_broken) and self._compose(channels, corrections)
        if was_composed and self._is_composed:
            for node, parent in self._links:
                changed[node] |= changed[parent]
            return
        # The two routes round differently, and a pose must not depend on the frames before it.
        table.changed[self._members] = True
        for task in () if self._is_composed else self._one_by_one:
            task()

    def _compose(self, channels: Matrices, corrections: Corrections) -> bool:
        frames, owners, shown, local = self._frames, len(self._rows), self._shown, self._local
        self._plain[:] = channels[owners:]
        self._table.world.take(self._outside, 0, self._outer, "clip")
        np.matmul(self._own.take(self._parents, 0), self._offsets(), self._own_frames)
        for above in self._steps:
            frames = frames.take(above, 0) @ frames
        local[:] = frames[:-1]
        np.matmul(local, self._limited, shown)
        np.matmul(local, channels, self._inputs)
        if not np.vdot(shown, shown) <= LARGEST**2:
            return False
        if owners:
            shown, inputs = self._owners_poses
            try:
                inverses = np.linalg.inv(inputs)
            except np.linalg.LinAlgError:
                return False
            linears, inverted = inputs[:, :3, :3].ravel(), inverses[:, :3, :3].ravel()
            if not linears.dot(linears) * inverted.dot(inverted) < FLAT_RATIO**-2:
                return False
            # As a change, so that an owner within its limits has no correction at all.
            corrections.want(self._owners, (shown - inputs) @ inverses + IDENTITY_4)
        self._targets[self._pose_rows] = self._sources
        return True


def _whole(matrices: Matrices) -> np.ndarray:
    """Return a flat view with one item for each matrix, which numpy copies much faster by index."""
    return as_bytes(matrices.reshape(-1, 16))
