"""Work out a node's input, and the frame of its channels, from its parent's pose.

Most hang simply: pose = parent @ offset (@ an object's parent inverse) @ channels. A bone that inherits only part of
its parent's pose still moves in that frame, but turns in another, which only Blender can give.
"""

from collections.abc import Callable
from functools import lru_cache
from math import hypot, sqrt

import numpy as np

from ...maths.arrays import IDENTITY_4, as_affine, as_matrix
from ...maths.scalar import ONES, Affine, Vector, affine, compose, inverse, invert, linear_of, origin_of, transform
from ...maths.tolerances import LARGEST, TINY, UNSCALED
from ..graph.parenting import pose_bone_from, read_local_frame
from ..model.vertices import ref_in
from .pose_table import PoseTable, reader, writer


def follower(table: PoseTable, node: int, *, is_computed: bool) -> Callable[[], None]:
    """Return what does so if the node or its parent has changed. Unless `is_computed`, Blender gives the input."""
    changed, parent = table.flags, int(table.parent[node])
    above, hung, channels = reader(table.world, parent), table.hanging(node), table.channels_reader(node)
    set_shown, set_input, set_local = (writer(each, node) for each in table.poses)
    inherits_all = inheritance_test(table, node)
    follow_rest = _rest_follower(table, node) if table.is_under_piece[node] else None

    def follow() -> None:
        if not (changed[node] or changed[parent]):
            return
        changed[node] = True
        local = hung(above())
        if inherits_all is None or inherits_all():
            pose = compose(local, channels())
        else:
            own, moving = channels(), local
            local, scale = _ask_blender(table, node, above())
            origin = transform(moving if ref_in(table.refs[node]).bone else local, origin_of(own))
            pose = affine(linear_of(_resized(compose(local, own), scale)), origin)
        set_local(*local)
        if follow_rest:
            follow_rest()
        if is_computed:
            if table.any_broken or not hypot(*pose) <= LARGEST:
                pose = as_affine(table.checked(np.array([node]), as_matrix(pose)[None])[0])
            set_input(*pose)
            set_shown(*pose)

    return follow


def inheritance_test(table: PoseTable, node: int) -> Callable[[], bool] | None:
    """Return what tells whether a node hangs simply at present; None if it always does.

    Under a parent without scale all ways to inherit scale agree, and asking Blender is slow.
    """
    if not table.takes_parents_turn[node]:
        return lambda: False
    if (mode := table.inherit_scale.get(node)) is None:
        return None
    parent, armature = (reader(table.world, int(each[node])) for each in (table.parent, table.armature))
    takes_even_scale = not mode.startswith("NONE")

    def inherits_all() -> bool:
        if not (to_armature := _inverse(armature())):
            return False
        a, b, c, _, d, e, f, _, g, h, i, _ = compose(to_armature, parent())
        first = a * a + d * d + g * g
        size = sqrt(first) if takes_even_scale else 1.0
        area = size * size
        errors = first - area, b * b + e * e + h * h - area, a * b + d * e + g * h
        third = d * h - g * e - c * size, g * b - a * h - f * size, a * e - d * b - i * size
        return hypot(*errors, *third) < UNSCALED * area

    return inherits_all


_inverse = lru_cache(maxsize=1)(invert)  # One armature's bones ask in turn.


def _rest_follower(table: PoseTable, node: int) -> Callable[[], None]:
    """Return what works out `at_rest` for a node that hangs from a piece."""
    parent, hung, write = int(table.parent[node]), table.hanging(node), writer(table.at_rest, node)
    frame = reader(table.at_rest if table.is_under_piece[parent] else table.local, parent)
    rest, is_simple = table.parent_rests[node], inheritance_test(table, node) is None

    def follow() -> None:
        above = compose(frame(), rest)
        write(*(hung(above) if is_simple else _ask_blender(table, node, above)[0]))

    return follow


def _ask_blender(table: PoseTable, node: int, parent: Affine) -> tuple[Affine, Vector]:
    """Return the frame in which a node's channels turn it, and the scale that it takes along its own axes."""
    ref = ref_in(table.refs[node])
    evaluated = ref.object.evaluated_get(table.depsgraph)
    if not ref.bone:
        return as_affine(read_local_frame(ref, evaluated)), ONES
    armature = as_affine(table.world[table.armature[node]])
    above = as_matrix(compose(inverse(armature), parent))
    frame, scale = as_affine(pose_bone_from(ref.within(evaluated).bone, above, [IDENTITY_4])[0]), ONES
    if table.inherit_scale.get(node) == "ALIGNED":  # The parent's scale then comes after the bone's own turn.
        x, y, z = scale = hypot(*frame[0::4]), hypot(*frame[1::4]), hypot(*frame[2::4])
        frame = _resized(frame, (1 / max(x, TINY), 1 / max(y, TINY), 1 / max(z, TINY)))
    return compose(armature, frame), scale


def _resized(matrix: Affine, scale: Vector) -> Affine:
    x, y, z = scale
    return compose(matrix, (x, 0.0, 0.0, 0.0, 0.0, y, 0.0, 0.0, 0.0, 0.0, z, 0.0))
