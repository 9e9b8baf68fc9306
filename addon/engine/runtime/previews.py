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
from .rows import LoneStack

_ROTATIONS = {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}


class Preview:
    """One bone."""

    def __init__(self, ref: TransformRef, evaluated: Any, batch: Batch) -> None:
        self.ref, self.evaluated, self.node = ref, evaluated, int(batch.owners[0])
        self._stack = LoneStack(
            batch.part(slice(None), batch.nodes.aimed, is_pinned=batch.is_pinned), uses_kernels=True
        )
        self._channels = batch.nodes.channels_reader(self.node)
        # Without Local Location, a bone's location runs along its parent's axes.
        offset = np.array(parenting_of(ref).offset)[:3, :3]
        self._to_parent: Linear | None = None if ref.owner.bone.use_local_location else as_floats(offset)

    def limited_channels(self) -> Affine | None:
        """Return the matrix of the channels that show what the stack does, or None if those are the bone's own."""
        own = self._channels()
        if self._to_parent:
            own = affine(linear_of(own), turn(transposed(self._to_parent), origin_of(own)))
        if (solved := self._stack.solve(own, IDENTITY)) is own:
            return None
        return affine(linear_of(solved), turn(self._to_parent, origin_of(solved))) if self._to_parent else solved


@contextmanager
def shown_in_channels(limited: list[tuple[Preview, Affine]], corrections: Corrections) -> Iterator[None]:
    """Put these matrices into the evaluated channels of their bones for a while."""
    saved: list[tuple[Preview, list[tuple[Any, Any]]]] = []
    try:
        for preview, (a, b, c, x, d, e, f, y, g, h, i, z) in limited:
            bone = preview.evaluated.pose.bones[preview.ref.bone]
            names = "location", _ROTATIONS.get(bone.rotation_mode, "rotation_euler"), "scale"
            channels = [bone.path_resolve(name, False) for name in names]
            saved.append((preview, [(each, each[:]) for each in channels]))
            # Plain assignment would tag the original.
            bone.path_resolve("matrix_basis", False).foreach_set((a, d, g, 0, b, e, h, 0, c, f, i, 0, x, y, z, 1))
        yield
    finally:
        _restore(saved, corrections)


def _restore(saved: list[tuple[Preview, list[tuple[Any, Any]]]], corrections: Corrections) -> None:
    # A copy that Blender has made afresh meanwhile has its own channels, and ours are freed.
    intact = set(filter(corrections.is_intact, {preview.evaluated for preview, _ in saved}))
    for preview, channels in saved:
        for channel, values in channels if preview.evaluated in intact else ():
            channel.foreach_set(values)
