"""Turn a stack's kernel into a limit, which takes and gives the matrices that the tables hold."""

from __future__ import annotations

from collections.abc import Callable
from math import hypot

from ...kinds.core.kernel import Kernel, Mover, Pose
from ...kinds.core.settings import LARGEST
from ...maths.rotation.scalar import Rotation
from ...maths.scalar import ZERO, Affine, Linear, Vector
from .batches import Batch

Limit = Callable[[Affine], Affine | None]  # In the stack's space. It answers as a kernel does.
Reader = Callable[[], Vector] | None
_ONES: Vector = (1.0, 1.0, 1.0)


def limit_of(kernel: Kernel, batch: Batch, row: int, *, takes_bones_channels: bool) -> Limit:
    """A bone's channels are a plain rotation unless it is scaled. An object's also hold its delta scale."""
    if isinstance(kernel, Mover):
        return _by_position(kernel.place)
    nodes, node = batch.nodes, batch.owners[row]
    euler, scale = (
        nodes.buffer.vector_reader(int(rows[node])) if rows[node] else None
        for rows in (nodes.euler_row, nodes.scale_row)
    )
    order, counts_turns = int(batch.euler_order[row]), bool(batch.counts_turns[row])
    return _by_pose(kernel, euler, scale, order, counts_turns, takes_bones_channels)


def decline(own: Affine) -> None:
    """Be the limit of a stack that has no kernel."""


def _by_position(place: Callable[[Vector], Vector | None]) -> Limit:
    def limit(own: Affine) -> Affine | None:
        a, b, c, x, d, e, f, y, g, h, i, z = own
        held = place(position := (x, y, z))
        if held is position or held is None:
            return held and own
        x, y, z = held
        return a, b, c, x, d, e, f, y, g, h, i, z

    return limit


def _by_pose(
    kernel: Kernel, read_euler: Reader, read_scale: Reader, order: int, counts_turns: bool, takes_bones_channels: bool
) -> Limit:
    def limit(own: Affine) -> Affine | None:
        a, b, c, x, d, e, f, y, g, h, i, z = own
        linear: Linear = a, b, c, d, e, f, g, h, i
        euler, mirrored = ZERO, _ONES
        if read_euler and not hypot(*(euler := read_euler())) <= LARGEST:
            return None
        if read_scale:
            if (scale := read_scale()) == _ONES:
                linear = Rotation(linear) if takes_bones_channels else linear
            elif min(scale) < 0:
                mirrored = tuple(-1.0 if factor < 0 else 1.0 for factor in scale)  # type: ignore[assignment]
        pose = Pose((x, y, z), linear, mirrored, order, euler, counts_turns)
        solved = kernel(pose)
        if solved is pose or solved is None:
            return None if solved is None else own
        (a, b, c, d, e, f, g, h, i), (x, y, z) = solved.linear, solved.position
        return a, b, c, x, d, e, f, y, g, h, i, z

    return limit
