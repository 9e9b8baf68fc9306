"""Solve a hierarchy of owners that go by their own channels alone, whatever its depth, and then compose it at once.

Such an owner's stack is not solved again when only its parent has moved.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from itertools import compress
from operator import call, itemgetter
from typing import Any

import numpy as np

from .corrections import Corrections
from .follower import scale_test
from .hierarchy import Hierarchy
from .pose_table import PoseTable, pack, unpack
from .rows import Row

LEAST_FAMILY = 6  # Fewer nodes are quicker one by one.


class Family:
    """`members` are computed nodes that may hang simply, parents first. `rows` are the owners among them.

    `guests` hang likewise, but their stacks need more. They are given their inputs, and solved later.

    `one_by_one` does the same node by node, and takes over while a kernel declines, a pose is flat or broken, or
    a bone refuses a scale that its parent has.
    """

    def __init__(
        self,
        table: PoseTable,
        members: list[int],
        guests: list[int],
        rows: list[Row],
        one_by_one: list[Callable[[], None]],
    ) -> None:
        owners = dict.fromkeys(row.node for row in rows)
        plain = [node for node in members if node not in owners]
        self._hierarchy = Hierarchy(table, list(owners), plain, guests)
        self._rows_first = itemgetter(*owners, *plain, *guests)
        members = members + guests
        self._table, self._members, self._rows, self._one_by_one = table, np.array(members), rows, one_by_one
        self._links = [(node, int(table.parent[node])) for node in members]
        self._watched = itemgetter(*{node for link in self._links for node in link})
        with_inverses = (node for node in members if table.inverse_row[node])  # These are read with the child.
        self._watched_frames = itemgetter(0, *{parent for _, parent in self._links}, *with_inverses)
        self._scale_tests = [test for node in members if (test := scale_test(table, node))]
        self._limits: list[Callable[[], object]] = []
        self._edit_count, self._is_composed = -1, False

    def solve(self, corrections: Corrections) -> None:
        table, changed, was_composed = self._table, self._table.flags, self._is_composed
        if not any(self._watched(changed)):
            return
        has_new_frames = not was_composed or any(self._watched_frames(changed))
        is_limited = self._limit()
        self._is_composed = is_limited and self._compose(corrections, has_new_frames)
        if was_composed and self._is_composed:
            for node, parent in self._links if has_new_frames else ():
                if changed[parent]:
                    changed[node] = True
            return
        # The two routes round differently, and a pose must not depend on the frames before it.
        if was_composed or is_limited:
            table.changed[self._members] = True
        for task in [row.forget_problems for row in self._rows] if self._is_composed else self._one_by_one:
            task()

    def limited_channels(self) -> Iterable[tuple[int, tuple[Any, Any]]]:
        """Solve the stacks ahead of the poses. Return by node the memories of its channels before and after."""
        pairs = zip(self._hierarchy.channels, self._hierarchy.limited, strict=True)
        return zip((row.node for row in self._rows), pairs, strict=True) if self._limit() else ()

    def _limit(self) -> bool:
        """Solve the stacks whose channels or settings changed, and tell whether the kernels took them all."""
        table, hierarchy = self._table, self._hierarchy
        if table.any_broken:
            return False
        if not any(due := self._rows_first(table.unsolved_flags)):
            return True
        if self._edit_count != table.edit_count:
            self._limits = list(map(_limiter, self._rows, hierarchy.channels, hierarchy.limited))
            self._edit_count = table.edit_count
        hierarchy.read()
        try:
            if not all(map(call, compress(self._limits, due))):
                return False
        except Exception:  # Its row meets that again, and deals with it.
            return False
        table.unsolved[self._members] = False
        return True

    def _compose(self, corrections: Corrections, has_new_frames: bool) -> bool:
        if has_new_frames:
            self._hierarchy.place_frames()
        return self._hierarchy.compose(corrections) and all(map(call, self._scale_tests))


def _limiter(row: Row, channels: Any, limited: Any) -> Callable[[], object]:
    """Return what solves a row from one matrix's memory into another's, and gives None if it declines."""
    limit, store = row.bare_limit(), partial(pack, limited, 0)
    if place := row.place:

        def move() -> object:
            limited[:] = channels
            if held := place((channels[3], channels[7], channels[11])):
                limited[3], limited[7], limited[11] = held
            return held

        return move

    def solve() -> object:
        if solved := limit(unpack(channels, 0)):
            store(*solved)
        return solved

    return solve
