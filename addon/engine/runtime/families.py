"""Solve a hierarchy of owners that go by their own channels alone, whatever its depth, and then compose it at once.

Such an owner's stack is not solved again when only its parent has moved.
"""

from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import compress
from operator import call, itemgetter
from typing import Any

import numpy as np

from ...maths.arrays import Indices, Matrices, identities
from ...maths.changes import change_finder
from ...maths.tolerances import LARGEST
from ..model.vertices import ref_in
from .corrections import Corrections
from .follower import follower, inheritance_test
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


class Hierarchy:
    """Composes nodes that hang simply in a few numpy calls, whatever their depth.

    Between `read` and `compose`, the caller fills in each owner's `limited`.
    """

    def __init__(self, table: PoseTable, owners: list[int], plain: list[int], guests: list[int]) -> None:
        others, members = plain + guests, owners + plain + guests
        count, parents = len(members), table.parent[members].tolist()
        outside = [*set(parents).difference(members)]
        place = {node: index for index, node in enumerate(outside + members)}
        self._table, self._owners = table, np.array(owners, np.intp)
        self._outside, self._parents = np.array(outside, np.intp), np.array([place[each] for each in parents], np.intp)
        self._offsets = table.offsets_reader(np.array(members))

        # The poses of the parents that are no members, the channels as their stacks leave them, and as they are.
        self._own = identities(len(outside) + 2 * count)
        self._both = self._own[len(outside) :].reshape(2, count, 4, 4)
        memories = [each.ravel().data for each in self._both]
        self.limited, self.channels = ([each[16 * row :][:16] for row in range(len(owners))] for each in memories)
        rows, first = table.pose_row[others + members], len(outside) + len(owners)
        self._read = table.buffer.copier(rows, self._own[first:])
        self._turned = [
            (table.channels_reader(node), self._own[index].data)
            for index, node in enumerate(others + members, first)
            if table.moves_as_parent[node]
        ]

        poses = np.stack([identities(count)] * 3)  # As in `PoseTable.poses`.
        self._placed, self._shown, self._local = poses[:2], poses[0].ravel(), poses[2]
        self._sources, self._targets = _whole(poses), _whole(table.poses)
        pose_rows = len(table.refs) * np.arange(3)[:, None] + members
        pose_rows[0, count - len(guests) :] += len(table.refs)  # What a guest shows is not ours to say.
        self._pose_rows = pose_rows.ravel()
        self._changes = change_finder(poses[1, : len(owners)], poses[0, : len(owners)])

        # Each step multiplies a member by the ancestor that is twice as far up. The last entry stands for none.
        above = np.append(np.where(self._parents < len(outside), count, self._parents - len(outside)), count)
        self._hung, self._steps = identities(count + 1), list[Indices]()
        while (above < count).any():
            self._steps.append(above)
            above = above[above]

    def read(self) -> None:
        """Take the channels from the table."""
        self._read()
        for read, target in self._turned:
            pack(target, 0, *read())

    def place_frames(self) -> None:
        """Work out the frames of the channels, which is due whenever a parent has changed."""
        frames = self._hung
        self._table.world.take(self._outside, 0, self._own[: len(self._outside)], "clip")
        np.matmul(self._own.take(self._parents, 0), self._offsets(), frames[:-1])
        for above in self._steps:
            frames = frames.take(above, 0) @ frames
        self._local[:] = frames[:-1]

    def compose(self, corrections: Corrections) -> bool:
        """Show the poses, unless one is flat or huge. Tell whether it has."""
        np.matmul(self._local, self._both, self._placed)
        if not self._shown.dot(self._shown) <= LARGEST**2 or (changes := self._changes()) is None:
            return False
        corrections.want(self._owners, changes)
        self._targets[self._pose_rows] = self._sources
        return True


def _whole(matrices: Matrices) -> np.ndarray:
    """Return a flat view with one item for each matrix, which numpy copies much faster by index."""
    return matrices.ravel().view(f"S{16 * matrices.itemsize}")
