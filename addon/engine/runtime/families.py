"""Solve a hierarchy of owners that go by their own channels alone, whatever its depth, and then compose it at once.

Such an owner's stack is not solved again when only its parent has moved.
"""

from collections.abc import Callable

import numpy as np

from ...kinds.core.settings import LARGEST
from ...maths.arrays import IDENTITY_4, Indices, identities
from ...maths.tolerances import FLAT_RATIO
from .corrections import Corrections
from .pose_table import PoseTable, pack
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
        self._members = np.array(members, np.intp)
        self._parents = table.parent[self._members]
        self._watched = np.union1d(self._members, self._parents)
        place = {node: index for index, node in enumerate(members)}
        self._rows = [
            (row.node, row.limit, table.channels_reader(row.node), 128 * index) for index, row in enumerate(rows)
        ]
        self._owners = np.array([row.node for row in rows], np.intp)
        self._owner_places = np.array([place[row.node] for row in rows], np.intp)
        self._limited = identities(len(rows))
        self._read = table.hierarchy_reader(self._members)
        self._declined: set[int] = set()
        # Each step multiplies a member by the ancestor that is twice as far up. The last entry stands for none.
        above = np.array([*(place.get(parent, len(members)) for parent in self._parents.tolist()), len(members)])
        self._tops = np.flatnonzero(above[:-1] == len(members))
        self._top_parents = self._parents[self._tops]
        self._steps: list[Indices] = []
        while (above < len(members)).any():
            self._steps.append(above)
            above = above[above]
        self._products = identities(len(members) + 1)

    def solve(self, corrections: Corrections) -> None:
        table, limited, declined = self._table, self._limited, self._declined
        if not np.count_nonzero(table.changed[self._watched]):
            return
        changed = table.flags
        for node, limit, channels, offset in self._rows:
            if changed[node] or node in declined:
                if own := limit(channels()):
                    pack(limited, offset, *own)
                    declined.discard(node)
                else:
                    declined.add(node)
        if declined or table.any_broken or not self._compose(corrections):
            # The two routes round differently, and a pose must not depend on the frames before it.
            table.changed[self._members] = True
            for task in self._one_by_one:
                task()

    def _compose(self, corrections: Corrections) -> bool:
        table, members, places = self._table, self._members, self._owner_places
        offsets, channels = self._read()
        own = channels.copy()
        own[places] = self._limited
        products, world = self._products, table.world
        np.matmul(offsets, own, out=products[:-1])
        products[self._tops] = world.take(self._top_parents, axis=0) @ products.take(self._tops, axis=0)
        for above in self._steps:
            products = products.take(above, axis=0) @ products
        shown = products[:-1]
        if not np.vdot(shown, shown) <= LARGEST**2:
            return False
        moved = world.take(members, axis=0).reshape(-1, 16).view("S128") != shown.reshape(-1, 16).view("S128")
        world[members] = shown
        local = world.take(self._parents, axis=0) @ offsets
        inputs = local @ channels
        if len(places):
            owned = inputs.take(places, axis=0)
            try:
                inverses = np.linalg.inv(owned)
            except np.linalg.LinAlgError:
                return False
            linears, inverted = owned[:, :3, :3], inverses[:, :3, :3]
            if not np.vdot(linears, linears) * np.vdot(inverted, inverted) < FLAT_RATIO**-2:
                return False
            # As a change, so that an owner within its limits has no correction at all.
            changes = (local @ (own - channels)).take(places, axis=0)
            corrections.want(self._owners, IDENTITY_4 + changes @ inverses)
        table.local[members], table.input[members] = local, inputs
        table.changed[members] |= moved.ravel()
        return True
