"""Carry poses from their parents; for few nodes, one by one in plain floats."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, lru_cache, partial
from math import hypot, sqrt

from ...maths.arrays import as_floats
from ...maths.scalar import compose, invert
from ...maths.tolerances import LARGEST, UNSCALED
from .pose_table import PoseTable, pack, unpack

FOLLOWING_CROWD = 16  # From this many nodes on, following parents is quicker with arrays.


def following(table: PoseTable, nodes: list[int], *, is_computed: bool, uses_kernels: bool) -> list[Callable[[], None]]:
    """Return what has the nodes of one wave follow their parents."""
    if len(nodes) < FOLLOWING_CROWD and uses_kernels:
        return [_follower(table, node, is_computed=is_computed) for node in nodes]
    return [partial(table.follow_parents, table.parent_group(nodes, is_computed=is_computed))] if nodes else []


def following_if_asked(table: PoseTable, nodes: list[int]) -> Callable[[], None]:
    """Do so for computed nodes, and hold no memory until then. Most families never need it."""
    tasks = cache(partial(following, table, nodes, is_computed=True, uses_kernels=True))

    def follow() -> None:
        for task in tasks():
            task()

    return follow


def _follower(table: PoseTable, node: int, *, is_computed: bool) -> Callable[[], None]:
    """Return `PoseTable.follow_parents` for one node. What is rare is left to that."""
    changed, parent, read = table.flags, int(table.parent[node]), table.buffer.affine
    world, inputs, frames = table.memories
    here, above, inverse_row = 128 * node, 128 * parent, int(table.inverse_row[node])
    offset = None if table.parentings[table.refs[node]][1].offset is None else unpack(table.offset, here)
    is_under_piece, channels = bool(table.is_under_piece[node]), table.channels_reader(node)
    is_rare = table.is_irregular[node] and not table.may_hang_simply(node)
    inherits_all = scale_test(table, node)
    rests_above = table.at_rest if table.is_under_piece[parent] else frames
    rest_offset = as_floats((table.parent_rest[node] @ table.offset[node])[:3]) if is_under_piece else None

    def follow() -> None:
        if not (changed[node] or changed[parent]):
            return
        if table.any_broken or is_rare or (inherits_all and not inherits_all()):
            table.follow_parent(node, is_computed=is_computed)
            return
        changed[node], local = True, unpack(world, above)
        if offset:
            local = compose(local, offset)
        if inverse_row:
            local = compose(local, read(inverse_row))
        pack(frames, here, *local)
        if rest_offset:
            at_rest = compose(unpack(rests_above, above), rest_offset)
            pack(table.at_rest, here, *(compose(at_rest, read(inverse_row)) if inverse_row else at_rest))
        if is_computed:
            pose = compose(local, channels())
            pack(inputs, here, *pose)
            pack(world, here, *pose)
            if not hypot(*pose) <= LARGEST:
                table.follow_parent(node, is_computed=is_computed)

    return follow


def scale_test(table: PoseTable, node: int) -> Callable[[], bool] | None:
    """For a bone that inherits only some of its parent's scale: return what tells whether that is all there is."""
    if (mode := table.inherit_scale.get(node)) is None:
        return None
    world, parent, armature = table.memories[0], 128 * int(table.parent[node]), 128 * int(table.armature[node])
    takes_even_scale = not mode.startswith("NONE")

    def inherits_all() -> bool:
        if not (to_armature := _inverse(unpack(world, armature))):
            return False
        a, b, c, _, d, e, f, _, g, h, i, _ = compose(to_armature, unpack(world, parent))
        first = a * a + d * d + g * g
        size = sqrt(first) if takes_even_scale else 1.0
        area = size * size
        errors = first - area, b * b + e * e + h * h - area, a * b + d * e + g * h
        third = d * h - g * e - c * size, g * b - a * h - f * size, a * e - d * b - i * size
        return hypot(*errors, *third) < UNSCALED * area

    return inherits_all


_inverse = lru_cache(maxsize=1)(invert)  # One armature's bones ask in turn.
