"""Compose a hierarchy of any depth in a few numpy calls. Views are made once, since each call counts on a small rig."""

import numpy as np

from ...maths.arrays import Indices, Matrices, identities
from ...maths.changes import change_finder
from ...maths.tolerances import LARGEST
from .corrections import Corrections
from .pose_table import PoseTable, pack


class Hierarchy:
    """Computed nodes that hang simply. Between `read` and `compose`, the caller fills in each owner's `limited`."""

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
