"""Solve a hierarchy of owners that go by their own channels alone, whatever its depth, and then compose it at once.

Such an owner's stack is not solved again when only its parent has moved.
"""

from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import compress
from operator import call, itemgetter
from typing import Any

import numpy as np

from ..model.vertices import ref_in
from .corrections import Corrections
from .follower import follower, inheritance_test
from .hierarchy import Hierarchy
from .pose_table import PoseTable, pack, unpack
from .stacks import StackSolver

LEAST_FAMILY = 6  # Fewer nodes are quicker one by one.


class Family:
    """`members` are computed nodes that may hang simply, parents first. `solvers` are the owners among them.

    `guests` hang likewise, but their stacks need more. They are given their inputs, and solved later.

    It goes node by node while a pose is flat or broken, or a bone refuses a scale that its parent has.
    """

    def __init__(self, table: PoseTable, members: list[int], guests: list[int], solvers: list[StackSolver]) -> None:
        owners = {solver.node: solver for solver in solvers}
        plain = [node for node in members if node not in owners]
        self._hierarchy = Hierarchy(table, list(owners), plain, guests)
        self._rows_first = itemgetter(*owners, *plain, *guests)
        members = members + guests
        self._table, self._members, self._owners = table, np.array(members), owners
        self._links = [(node, int(table.parent[node])) for node in members]
        self._watched = itemgetter(*{node for link in self._links for node in link})
        with_inverses = (node for node in members if table.inverse_row[node])  # These are read with the child.
        self._watched_frames = itemgetter(0, *{parent for _, parent in self._links}, *with_inverses)
        self._scale_tests = [test for node in members if (test := inheritance_test(table, node))]
        self._limits = [
            (solver.limit_channels, bool(ref_in(table.refs[solver.node]).bone), channels, limited)
            for solver, channels, limited in zip(
                solvers, self._hierarchy.channels, self._hierarchy.limited, strict=True
            )
        ]
        self._is_composed = False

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
        for node, follow in () if self._is_composed else self._followers:
            follow()
            if node in self._owners:
                self._owners[node].update(corrections)

    @cached_property
    def _followers(self) -> list[tuple[int, Callable[[], None]]]:
        """Most families never need these."""
        return [(node, follower(self._table, node, is_computed=True)) for node in self._members.tolist()]

    def limited_channels(self) -> Iterable[tuple[int, tuple[Any, Any]]]:
        """Solve the stacks ahead of the poses. Return by node the memories of its channels before and after."""
        pairs = zip(self._hierarchy.channels, self._hierarchy.limited, strict=True)
        return zip(self._owners, pairs, strict=True) if self._limit() else ()

    def _limit(self) -> bool:
        """Solve the stacks whose channels or settings changed, and tell whether that could be done."""
        table, hierarchy = self._table, self._hierarchy
        if table.any_broken:
            return False
        if not any(due := self._rows_first(table.unsolved_flags)):
            return True
        hierarchy.read()
        for limit, is_bone, channels, limited in compress(self._limits, due):
            pack(limited, 0, *limit(unpack(channels, 0), is_bone))
        table.unsolved[self._members] = False
        return True

    def _compose(self, corrections: Corrections, has_new_frames: bool) -> bool:
        if has_new_frames:
            self._hierarchy.place_frames()
        return self._hierarchy.compose(corrections) and all(map(call, self._scale_tests))
