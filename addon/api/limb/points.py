"""Make a limb's points, as empties or control bones, and bind its pieces to them."""

from collections.abc import Container
from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...data import resting
from ...data.stacks import Owner, TransformRef
from ...engine.graph.parenting import read_local_frame, read_pose
from ...engine.graph.relations import parent_of
from ...engine.rests.binding import references_by_name
from ...engine.results.owner import solved
from ...kinds.core.stored import Constraint
from ...kinds.limb.follow_end import FollowEnd
from ...kinds.limb.multi_points import MultiPoints
from ...kinds.limb.three_points import ThreePoints
from ...kinds.limb.two_points import TwoPoints
from ...maths.arrays import IDENTITY_3, Points, cross, invert, norm, transform, unit
from ..arguments import constraint_in, editable_ref, entry_for
from .art import box_of
from .changes import add_bones, check_bones_editable, copy_parent, link_beside
from .connections import disconnect_bones, has_animated_offset
from .controls import color_for, dress, free_name, name_of_piece
from .layout import Layout, lay_out_art, lay_out_bones
from .pieces import add_checked, is_free, rig_limb, suitable_settings
from .skeleton import to_rest_under

POINT_SIZE = 0.15
# Across and up a piece, from -1 to 1. Three are the hips and shoulders of a torso.
_CORNERS = {ThreePoints.kind: ((0, -1), (1, 1), (-1, 1)), MultiPoints.kind: ((-1, -1), (1, -1), (1, 1), (-1, 1))}
_AT_END = 0.85  # A child this far along the last piece is a hand or a shoe, and not a pattern on the sleeve.


def rig_with_points(
    layout: Layout[TransformRef], size: float, settings: dict[str, Any], rollback: ExitStack, *, disconnect: bool
) -> list[TransformRef]:
    """Have the pieces follow new points, and return those from base to tip."""
    ends = _ends_of(layout)
    points = _add_points(layout, size, rollback, disconnect=disconnect)
    settings = suitable_settings(points, layout.pieces) | settings
    # A round limb may point anywhere, and the plane's roll would spin it as it passes the depth axis.
    settings.setdefault("roll", "SWING" if settings["volume_mode"] == "ROUND" else "PLANE")
    for end in ends:
        if end.bone and end.owner.bone.use_connect:
            if not disconnect or has_animated_offset(end):
                continue
            disconnect_bones([end], rollback)
        add_checked({end: {"target": points[-1].owner}}, FollowEnd.kind, rollback)
    rig_limb([point.owner for point in points], [piece.owner for piece in layout.pieces], **settings)
    return points


@resting.rigging()
def add_points(owner: Owner, constraint: Constraint | str) -> list[Owner]:
    """Give a piece the points that it lacks, at the ends or the corners of its paint, and return all its points.

    Raises ValueError, and changes nothing, if that cannot be done.
    """
    piece = editable_ref(owner)
    name = (limb := constraint_in(piece, constraint)).name
    if limb.kind not in (TwoPoints.kind, *_CORNERS):
        raise ValueError(f'"{name}" is a {limb.kind}, which has no points to make')
    kind, known = entry_for(limb.kind).kind, references_by_name(limb)
    given = [known.get(each) for each in kind.point_names(limb)]
    if all(given):
        raise ValueError(f'"{name}" has {"both" if len(given) == 2 else "all"} its points; clear one to have it made')
    given += [None] * (len(_CORNERS.get(limb.kind, ())) - len(given))
    with solved(piece, *filter(None, given)) as depsgraph:
        layout = (lay_out_bones if piece.bone else lay_out_art)([piece], depsgraph)
        free = _corners(layout, _CORNERS[limb.kind], depsgraph) if limb.kind in _CORNERS else layout.joints
        places = [each and read_pose(each, each.object.evaluated_get(depsgraph))[:3, 3] for each in given]
    missing = [index for index, point in enumerate(given) if point is None]
    if len(missing) > len(free):
        raise ValueError(f'"{name}" lacks {len(missing)} points, and at most {len(free)} can be made. Remove some rows')
    for place in [each for each in places if each is not None][: len(free) - len(missing)]:
        free = np.delete(free, norm(free - place).argmin(), axis=0)
    spare = iter(free)
    layout = layout._replace(joints=np.array([next(spare) if each is None else each for each in places]))
    with ExitStack() as rollback:
        made = iter(_add_points(layout, POINT_SIZE, rollback, disconnect=True, only=missing))
        points = [point or next(made) for point in given]
        rollback.pop_all()
    limb = constraint_in(piece, name)
    for setting, value in suitable_settings(points, [piece]).items() if limb.kind == TwoPoints.kind else ():
        if not limb.is_property_set(setting):
            setattr(limb, setting, value)
    while kind.least_points and len(limb.points) < len(points):
        limb.points.add()
    for index, (point, slot) in enumerate(zip(points, kind.point_names(limb), strict=True)):
        group, slot = (limb.points[index], "object") if kind.least_points else (limb, slot)
        setattr(group, slot.replace("object", "target").replace("target", "subtarget"), point.bone)
        setattr(group, slot, point.object)
    return [point.owner for point in points]


def _corners(layout: Layout[TransformRef], shares: Any, depsgraph: Any) -> Points:
    """Return places in the box round the paint, or in a square round a bare bone."""
    if box := box_of(layout.top, layout.pieces, depsgraph):
        center, sides = box.center, box.axes[:2] * box.sizes[:2, None] / 2
    else:
        center, half = layout.joints.mean(axis=0), np.diff(layout.joints, axis=0)[0] / 2
        sides = np.array([half, cross(half, layout.normal)])
    # The more upright side comes second, and points up. Art in the top view has Y for that.
    rises = unit(sides, IDENTITY_3[0]) @ (0, 0.1, 1)
    order = np.argsort(np.abs(rises))
    return np.asarray(center + np.array(shares) @ (sides * np.copysign(1, rises)[:, None])[order])


def _ends_of(layout: Layout[TransformRef]) -> list[TransformRef]:
    """Return the hands and shoes: the children of the last piece that lie at its tip."""
    last, (start, tip) = layout.pieces[-1], layout.joints[-2:]
    children = [TransformRef.of(child) for child in last.owner.children]
    ends = []
    with solved(last) as depsgraph:
        for child in (each for each in children if each not in layout.pieces and is_free(each)):
            box = None if child.bone else box_of(child, layout.pieces, depsgraph)
            place = box.center if box else read_pose(child, child.object.evaluated_get(depsgraph))[:3, 3]
            if (place - start) @ (tip - start) > _AT_END * norm(tip - start) ** 2:
                ends.append(child)
    return ends


def _add_points(
    layout: Layout[TransformRef], size: float, rollback: ExitStack, *, disconnect: bool, only: list[int] | None = None
) -> list[TransformRef]:
    top = layout.top
    taken: Any = top.object.data.bones if top.bone else bpy.data.objects
    names = _names(layout, taken)
    chosen = {names[index]: index for index in only or range(len(names))}
    if not top.bone:
        return _add_empties(layout, chosen, size, rollback)
    check_bones_editable(top.object)
    if not disconnect and (held := [piece for piece in layout.pieces if piece.owner.bone.use_connect]):
        raise ValueError(f"Cannot rig {held[0]}: it is connected, so its head cannot move. Turn Disconnect on.")
    disconnect_bones(layout.pieces, rollback)
    return _add_bones(layout, chosen, size, rollback)


def _add_empties(
    layout: Layout[TransformRef], names: dict[str, int], size: float, rollback: ExitStack
) -> list[TransformRef]:
    top = layout.top.object
    with solved(layout.top) as depsgraph:
        local = read_local_frame(layout.top, top.evaluated_get(depsgraph))
    points = []
    for name, index in names.items():
        point = link_beside(rollback, name, None, top)
        copy_parent(top, point)
        # As Ctrl P does: however the root is scaled or mirrored now, the point is round and moves as it is told.
        point.matrix_parent_inverse @= Matrix(invert(local[None])[0].tolist())
        point.location, point.show_in_front = layout.joints[index], True
        point.empty_display_type = "SPHERE"
        point.empty_display_size = size * float(norm(np.diff(layout.joints, axis=0)).mean())
        points.append(TransformRef(point))
    return points


def _add_bones(
    layout: Layout[TransformRef], names: dict[str, int], size: float, rollback: ExitStack
) -> list[TransformRef]:
    rig, root = layout.top.object, parent_of(layout.top) or TransformRef(layout.top.object)
    heads = transform(to_rest_under(root), layout.joints)  # So that the points' channels start at zero.
    lengths = norm(np.diff(heads, axis=0))
    if not lengths.all():
        piece = layout.pieces[lengths.argmin() % len(layout.pieces)]
        raise ValueError(f"Cannot rig {piece}: its joints are in the same place")
    length = size * float(lengths.mean())
    rests = {name: (Matrix.Translation(heads[index]), length, root.bone) for name, index in names.items()}
    add_bones(rollback, rig, rests, use_deform=False)
    points = [TransformRef(rig, name) for name in names]
    for point in points:
        dress(point, "Point", rollback, color_for(layout.pieces), beside=layout.top)
    return points


def _names(layout: Layout[TransformRef], taken: Container[str]) -> list[str]:
    names: list[str] = []
    roles = [*((piece, "Start") for piece in layout.pieces), (layout.pieces[-1], "End")]
    if len(layout.joints) > len(roles):
        roles = [(layout.top, f"Point {index + 1}") for index in range(len(layout.joints))]
    for piece, role in roles:
        names.append(free_name(name_of_piece(piece), role, taken, names))
    return names
