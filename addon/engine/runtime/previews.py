"""Show limited bones through their evaluated channels for a pass, so that one pass places a whole rig.

A correction is a matrix in the world, so it needs its owner's parent. Where native constraints lead from owner to
owner, each would take a pass of its own. But a Local stack that refers to nothing gives the same channels whatever
its parent does. Those are put into the evaluated copy for the passes of one update, and taken out after each.
Blender then shows every parent, the corrections follow, and they are written with no further pass.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ...data.stacks import TransformRef
from ...kinds.core.kernel import as_floats
from ...maths.scalar import IDENTITY, Affine, Linear, affine, linear_of, origin_of, transposed, turn
from ..graph.parenting import parenting_of
from .batches import Batch
from .corrections import Corrections
from .rows import LoneStack, Row
from .stamps import once_per_copy, stamp_of

_ROTATIONS = {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}
_PROPERTIES = ("matrix_basis", "location", "scale", "rotation_euler", *_ROTATIONS.values())
Saved = list[tuple[Any, Any]]  # Channels, with their values.


class Preview:
    """One bone. `row` is the one that the sweep solves it by."""

    def __init__(self, ref: TransformRef, evaluated: Any, batch: Batch, row: Row) -> None:
        self.evaluated, self.node = evaluated, row.node
        self._row, row.remembers = row, True
        whole = batch.part(slice(None), batch.nodes.aimed, is_pinned=batch.is_pinned)
        self._stack = LoneStack(whole, uses_kernels=False)
        self._channels = batch.nodes.channels_reader(self.node)
        # Without Local Location, a bone's location runs along its parent's axes.
        offset = np.array(parenting_of(ref).offset)[:3, :3]
        self._to_parent: Linear | None = None if ref.owner.bone.use_local_location else as_floats(offset)
        self._only_moves = False  # Whether the last channels differ from the bone's own in location alone.
        self._find = once_per_copy(ref.object, lambda copy: _with_properties(ref.within(copy)))

    def limited_channels(self) -> Affine | None:
        """Return the matrix of the channels that show what the stack does, or None if those are the bone's own."""
        own = self._channels()
        if self._to_parent:
            own = affine(linear_of(own), turn(transposed(self._to_parent), origin_of(own)))
        if (solved := self._row.limit(own) or self._stack.solve(own, IDENTITY)) is own:
            return None
        self._only_moves = linear_of(solved) == linear_of(own)
        return affine(linear_of(solved), turn(self._to_parent, origin_of(solved))) if self._to_parent else solved

    def show(self, channels: Affine) -> Saved:
        """Put this matrix into the evaluated channels, and return what they held."""
        bone, found = self._find(self.evaluated)
        location, (a, b, c, x, d, e, f, y, g, h, i, z) = found["location"], channels
        saved = [(location, location[:])]
        # Plain assignment would tag the original.
        if self._only_moves:
            location.foreach_set((x, y, z))
        else:
            rotation, scale = found[_ROTATIONS.get(bone.rotation_mode, "rotation_euler")], found["scale"]
            saved += (rotation, rotation[:]), (scale, scale[:])
            found["matrix_basis"].foreach_set((a, d, g, 0.0, b, e, h, 0.0, c, f, i, 0.0, x, y, z, 1.0))
        return saved


def _with_properties(bone: Any) -> tuple[Any, dict[str, Any]]:
    return bone, {name: bone.path_resolve(name, False) for name in _PROPERTIES}


@contextmanager
def shown_in_channels(limited: list[tuple[Preview, Affine]], corrections: Corrections) -> Iterator[None]:
    """Put these matrices into the evaluated channels of their bones for a while."""
    stamps = {each: corrections.stamp(each) for each in {preview.evaluated for preview, _ in limited}}
    saved: dict[Any, Saved] = {evaluated: [] for evaluated in stamps}
    try:
        for preview, channels in limited:
            saved[preview.evaluated] += preview.show(channels)
        yield
    finally:
        for evaluated, stamp in stamps.items():
            # A copy that Blender has made afresh meanwhile has its own channels, and ours are freed.
            for channel, values in saved[evaluated] if stamp_of(evaluated) == stamp else ():
                channel.foreach_set(values)
