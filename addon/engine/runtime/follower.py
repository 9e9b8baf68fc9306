"""Carry a pose from its parent for one node, in plain floats."""

from collections.abc import Callable
from functools import cache
from math import hypot

from ...kinds.core.kernel import as_floats
from ...kinds.core.settings import LARGEST
from ...maths import scalar
from ...maths.scalar import Affine, compose, linear_of, origin_of
from ...maths.tolerances import UNSCALED
from .pose_table import PoseTable, pack, unpack


def follower(table: PoseTable, node: int, *, is_computed: bool) -> Callable[[], None]:
    """Return `PoseTable.follow_parents` for one node. What is rare is left to that."""
    group = cache(lambda: table.parent_group([node], is_computed=is_computed))
    changed, parent, read = table.flags, int(table.parent[node]), table.matrices.affine
    world, inputs, frames = table.world, table.input, table.local
    here, above, pose_row, inverse_row = (
        128 * node,
        128 * parent,
        int(table.pose_row[node]),
        int(table.inverse_row[node]),
    )
    offset = None if table.parentings[table.refs[node]][1].offset is None else unpack(table.offset, here)
    is_irregular, is_under_piece = bool(table.is_irregular[node]), bool(table.is_under_piece[node])
    may_be_simple = bool(table.inherits_rotation[node]) and not is_under_piece
    armature, moves_as_parent = 128 * int(table.armature[node]), is_irregular and not table.has_local_location[node]
    rests_above = table.at_rest if table.is_under_piece[parent] else frames
    rest_offset = as_floats((table.parent_rest[node] @ table.offset[node])[:3]) if is_under_piece else None

    def follow() -> None:
        if not (changed[node] or changed[parent]):
            return
        local = carrying = unpack(world, above)
        if table.any_broken or (
            is_irregular and not (may_be_simple and _is_unscaled(carrying, unpack(world, armature)))
        ):
            table.follow_parents(group())
            return
        changed[node] = True
        if offset:
            local = compose(local, offset)
        if inverse_row:
            local = compose(local, read(inverse_row))
        pack(frames, here, *local)
        if rest_offset:
            at_rest = compose(unpack(rests_above, above), rest_offset)
            pack(table.at_rest, here, *(compose(at_rest, read(inverse_row)) if inverse_row else at_rest))
        if is_computed:
            pose = compose(local, channels := read(pose_row))
            if moves_as_parent:
                moved = scalar.turn(linear_of(carrying), origin_of(channels))
                pose = scalar.affine(linear_of(pose), scalar.add(origin_of(local), moved))
            pack(inputs, here, *pose)
            pack(world, here, *pose)
            if not hypot(*pose) <= LARGEST:
                table.follow_parents(group())

    return follow


def _is_unscaled(bone: Affine, armature: Affine) -> bool:
    """Tell whether a bone's pose in its armature is a mere turn and move."""
    if not (to_armature := scalar.invert(armature)):
        return False
    a, b, c, _, d, e, f, _, g, h, i, _ = compose(to_armature, bone)
    errors = a * a + d * d + g * g - 1, b * b + e * e + h * h - 1, a * b + d * e + g * h
    return hypot(*errors, d * h - g * e - c, g * b - a * h - f, a * e - d * b - i) < UNSCALED
