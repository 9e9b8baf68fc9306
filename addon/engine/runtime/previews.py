"""Show limited bones through their evaluated channels for a pass, so that one pass places a whole rig.

A correction is a matrix in the world, so it needs its owner's parent. Where native constraints lead from owner to
owner, each would take a pass of its own. But a Local stack that refers to nothing gives the same channels whatever
its parent does. Those are put into the evaluated copy for the passes of one update, and taken out after each.
Blender then shows every parent, the corrections follow, and they are written with no further pass.
"""

from array import array
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from math import hypot
from operator import call
from typing import Any

from ...data.stacks import TransformRef
from ...maths.arrays import as_floats
from ...maths.scalar import Linear, linear_of, turn
from ...maths.tolerances import LARGEST
from ..model.stamps import once_per_copy, stamp_of
from .corrections import Corrections
from .pose_table import PoseTable, unpack
from .stacks import StackSolver

_ROTATIONS = {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}
_CHANNELS = ("location", "scale", "rotation_euler", *_ROTATIONS.values())
_Channel = tuple[Callable[[], None], Callable[[], None], Callable[[Any], None]]  # These save, restore and write it.
Limited = tuple["Preview", tuple[float, ...]]  # With a location, or a matrix column by column.


class Preview:
    """One bone."""

    def __init__(self, ref: TransformRef, evaluated: Any, solver: StackSolver, table: PoseTable) -> None:
        self.ref, self.evaluated, self.node, self._solver = ref, evaluated, solver.node, solver
        self._channels = table.channels_reader(self.node)
        offset = table.offset[self.node, :3, :3]
        self._to_parent: Linear | None = as_floats(offset) if table.moves_as_parent[self.node] else None
        self._find = once_per_copy(ref.object, lambda copy: _with_channels(ref.within(copy)))

    def limited_channels(self, known: tuple[Any, Any] | None) -> Limited | None:
        """Return the channels that show what the stack does, or None if those are the bone's own.

        `known` is from `Family.limited_channels`.
        """
        if known:
            own, solved = unpack(known[0], 0), unpack(known[1], 0)
        else:
            solved = self._solver.limit_channels(own := self._channels(), is_bone=True)
        if solved == own or not hypot(*solved) <= LARGEST:
            return None
        a, b, c, x, d, e, f, y, g, h, i, z = solved
        place = turn(self._to_parent, (x, y, z)) if self._to_parent else (x, y, z)
        if linear_of(solved) == linear_of(own):
            return self, place
        return self, (a, d, g, 0.0, b, e, h, 0.0, c, f, i, 0.0, *place, 1.0)

    def show(self, values: tuple[float, ...], undo: list[Callable[[], None]]) -> None:
        """Put a location or a whole matrix into the evaluated channels, and list what puts their own back."""
        bone, found, write_matrix = self._find(self.evaluated)
        save, restore, write = found["location"]
        save()
        undo.append(restore)
        if len(values) > 3:
            write = write_matrix
            for save, restore, _ in found["scale"], found[_ROTATIONS.get(bone.rotation_mode, "rotation_euler")]:
                save()
                undo.append(restore)
        write(values)  # Plain assignment would tag the original.


def _with_channels(bone: Any) -> tuple[Any, dict[str, _Channel], Callable[[Any], None]]:
    channels = {name: _channel(bone, name) for name in _CHANNELS}
    return bone, channels, bone.path_resolve("matrix_basis", False).foreach_set


def _channel(bone: Any, name: str) -> _Channel:
    channel = bone.path_resolve(name, False)
    saved, write = array("f", channel), channel.foreach_set
    return partial(channel.foreach_get, saved), partial(write, saved), write


@contextmanager
def shown_in_channels(limited: list[Limited], corrections: Corrections) -> Iterator[None]:
    """Put these values into the evaluated channels of their bones for a while."""
    copies: dict[Any, tuple[int, list[Callable[[], None]]]] = {
        each: (corrections.stamp(each), []) for each in {preview.evaluated for preview, _ in limited}
    }
    try:
        for preview, values in limited:
            _, undo = copies[preview.evaluated]
            preview.show(values, undo)
        yield
    finally:
        for evaluated, (stamp, undo) in copies.items():
            # A copy that Blender has made afresh meanwhile has its own channels, and ours are freed.
            if stamp_of(evaluated) == stamp:
                list(map(call, undo))
