"""Rig a limb in one step: make its points, as empties or control bones, and bind its pieces to them."""

import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ...data.animation import curves_in, drivers_of, played_actions
from ...data.stacks import Owner, TransformRef
from ...engine.graph.parenting import read_local_frame, read_pose
from ...engine.graph.relations import parent_of
from ...engine.results.owner import solved
from ...maths.arrays import invert, norm, transform
from ...maths.tolerances import SAME_POSE
from .layout import Layout, lay_out
from .pieces import checked_pieces, rig_limb, suitable_settings

_SIDE = re.compile(r"(.*?)([._\- ](?:l|r|left|right))?(\.\d+)?\Z", re.IGNORECASE | re.DOTALL)
_NAME_BYTES = 63
_WIDGET = "WGT-Tether Point"


def rig_pieces(
    pieces: Iterable[Owner], *, reverse: bool, disconnect: bool, point_size: float, **settings: Any
) -> list[TransformRef]:
    """Rig objects, or bones of one armature, given in any order. Return the new points, from base to tip.

    `point_size` is a share of the mean segment. Raises ValueError, and changes nothing, if that cannot be done.
    """
    parts = checked_pieces(pieces)
    with solved(*parts) as depsgraph:
        layout = lay_out(parts, depsgraph)
    layout = layout.reversed() if reverse else layout
    with ExitStack() as rollback:
        if layout.top.bone:
            points = _add_bones(layout, point_size, rollback, disconnect=disconnect)
        else:
            points = _add_empties(layout, point_size, rollback)
        settings = suitable_settings(points, layout.pieces) | settings
        # A round limb may point anywhere, and the plane's roll would spin it as it passes the depth axis.
        settings.setdefault("roll", "SWING" if settings["volume_mode"] == "ROUND" else "PLANE")
        rig_limb([point.owner for point in points], [piece.owner for piece in layout.pieces], **settings)
        rollback.pop_all()
    return points


def _add_empties(layout: Layout, size: float, rollback: ExitStack) -> list[TransformRef]:
    top, context = layout.top.object, bpy.context
    with solved(layout.top) as depsgraph:
        local = read_local_frame(layout.top, top.evaluated_get(depsgraph))
    editable = [each for each in top.users_collection if not (each.library or each.override_library)]
    collection = next((each for each in editable if context.scene.user_of_id(each)), context.scene.collection)
    points = []
    for name, joint in zip(_names(layout, bpy.data.objects), layout.joints, strict=True):
        point = bpy.data.objects.new(name, None)
        rollback.callback(bpy.data.objects.remove, point)
        collection.objects.link(point)
        if top.parent:
            for setting in ("parent", "parent_type", "parent_bone", "parent_vertices"):
                setattr(point, setting, getattr(top, setting))
            # As Ctrl P does: however the root is scaled or mirrored now, the point is round and moves as it is told.
            point.matrix_parent_inverse = top.matrix_parent_inverse @ Matrix(invert(local[None])[0].tolist())
        point.location, point.show_in_front = joint, True
        point.empty_display_type = "SPHERE"
        point.empty_display_size = size * float(norm(np.diff(layout.joints, axis=0)).mean())
        points.append(TransformRef(point))
    return points


def _add_bones(layout: Layout, size: float, rollback: ExitStack, *, disconnect: bool) -> list[TransformRef]:
    rig, root = layout.top.object, parent_of(layout.top) or TransformRef(layout.top.object)
    if rig.data.library or rig.data.override_library:
        raise ValueError(f'The bones of "{rig.name}" belong to a library; rig the limb in that file')
    connected = [piece for piece in layout.pieces if piece.owner.bone.use_connect]
    if connected and not disconnect:
        raise ValueError(f"Cannot rig {connected[0]}: it is connected, so its head cannot move. Turn Disconnect on.")
    if moved := next(filter(_has_animated_offset, connected), None):
        raise ValueError(
            f"Cannot rig {moved}: its location is keyed or driven, and would move it once it is disconnected. "
            "Clear those keys or drivers, which Blender ignores now."
        )
    with solved(root) as depsgraph:
        to_root = invert(read_pose(root, rig.evaluated_get(depsgraph))[None])[0]
    # The rests that the root's present pose takes to the joints, so that the points' channels start at zero.
    heads = transform(np.array(root.owner.bone.matrix_local) @ to_root if root.bone else to_root, layout.joints)
    lengths = norm(np.diff(heads, axis=0))
    if not lengths.all():
        raise ValueError(f"Cannot rig {layout.pieces[lengths.argmin()]}: its joints are in the same place")
    names = list(_names(layout, rig.data.bones))
    rollback.callback(_remove_bones, rig, names, connected)
    with _editing(rig) as bones:
        for piece in connected:
            bones[piece.bone].use_connect = False
        for name, head in zip(names, heads, strict=True):
            bone = bones.new(name)
            # Blender drops bones that have no length.
            bone.head, bone.tail = head, Vector(head) + Vector((0, max(size * float(lengths.mean()), 1e-4), 0))
            bone.parent, bone.use_deform = bones.get(root.bone), False
            for collection in bones[layout.top.bone].collections:
                collection.assign(bone)
    for piece in connected:
        # Blender ignored these while the bone was connected.
        rollback.callback(_set_location, piece, piece.owner.location.copy())
        _set_location(piece, Vector())
    widget = _widget(rollback)
    for name in names:
        rig.pose.bones[name].custom_shape, rig.data.bones[name].color.palette = widget, "THEME09"
    return [TransformRef(rig, name) for name in names]


def _has_animated_offset(bone: TransformRef) -> bool:
    path, noise = bone.owner.path_from_id("location"), SAME_POSE * bone.owner.bone.length
    curves = [curve for action, user in played_actions(bone.object) for curve in curves_in(action, user)]
    keys = [key for curve in curves if curve.data_path == path and not curve.mute for key in curve.keyframe_points]
    is_driven = any(curve.data_path == path and not curve.mute for curve in drivers_of(bone.object))
    return is_driven or any(abs(key.co.y) > noise for key in keys)


def _set_location(bone: TransformRef, location: Vector) -> None:
    bone.owner.location = location


def _remove_bones(rig: Any, names: list[str], to_connect: list[TransformRef]) -> None:
    with _editing(rig) as bones:
        for name in set(names).intersection(bones.keys()):
            bones.remove(bones[name])
        for piece in to_connect:
            bones[piece.bone].use_connect = True


@contextmanager
def _editing(rig: Any) -> Iterator[Any]:
    mode, mirrors = rig.mode, rig.data.use_mirror_x
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.use_mirror_x = False  # It would drag the other side's points along.
    try:
        yield rig.data.edit_bones
    finally:
        rig.data.use_mirror_x = mirrors
        bpy.ops.object.mode_set(mode=mode)


def _widget(rollback: ExitStack) -> Any:
    objects: Any = bpy.data.objects
    if (widget := objects.get((_WIDGET, None))) is None:
        widget = objects.new(_WIDGET, None)
        widget.empty_display_type = "SPHERE"
        rollback.callback(objects.remove, widget)
    return widget


def _names(layout: Layout, taken: Any) -> Iterator[str]:
    """Yield a free name for each point. Its side stays last, where Symmetrize and Paste Flipped look for it."""
    given = set()
    for piece, role in (*((piece, " Start") for piece in layout.pieces), (layout.pieces[-1], " End")):
        stem, side, copy = _SIDE.findall(piece.bone or piece.object.name)[0]
        for number in count(1):
            ending = f"{role}{f' {number}' * (number > 1)}{side}"
            name = (stem + copy).encode()[: _NAME_BYTES - len(ending)].decode(errors="ignore") + ending
            if name not in taken and name not in given:
                break
        given.add(name)
        yield name
