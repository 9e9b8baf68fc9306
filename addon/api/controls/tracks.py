"""A control's track: a wire mesh on the knob's parent, which is drawn anew when the knob's limits are edited."""

import zlib
from math import pi, tau
from typing import Any
from weakref import WeakKeyDictionary

import bpy
import numpy as np
from mathutils import Matrix

from ...data import edits
from ...data.animation import animated_paths
from ...data.stacks import TransformRef, holders, stacks_in
from ...engine.handler_lists import Handler, install, uninstall
from ...engine.model.rules import plain
from ...engine.results.owner import OwnerResult, plan_of
from ...engine.threads import is_main_thread, is_rendering, is_users_update
from ...kinds.core import common
from ...kinds.core.step import Step
from ...kinds.core.stored import Constraint, Stack
from ...kinds.position.keep_on_shape import KeepOnShape
from ...kinds.position.shaped import shape_of
from ...maths.arrays import Floats, transform
from ...maths.geometry import wires
from ...maths.geometry.wires import Wire
from ...maths.tolerances import SAME_VALUE
from ..limb.pieces import constraints_of
from .cuts import hold_swap_keys

SIZE = "tether_track"  # On the mesh: how large the control was made.
KNOB = "tether_knob"  # On the object or pose bone, since other things may hang from a track too.
_DRAWN = "tether_drawn"  # A checksum of the last wire, so that edits by hand stay until the limits change.
_DETAIL = 48
_NOTCH = 0.03  # Of the size.
_MOST_NOTCHES = 200
_caught_up = [0]  # With this count of edits.
_resizers: WeakKeyDictionary[Any, list[TransformRef]] = WeakKeyDictionary()  # Their tracks, by plan.


def track_of(knob: TransformRef) -> TransformRef | None:
    """Return the track that a knob runs on, if it is one that Add Control has made."""
    parent = KNOB in knob.owner and knob.owner.parent
    track = parent and (knob._replace(bone=parent.name) if knob.bone else TransformRef(parent))
    return track if track and is_track(track) else None


def is_track(ref: TransformRef) -> bool:
    shown = shown_by(ref)
    return bool(shown and shown.type == "MESH" and SIZE in shown.data)


def draw_track(knob: TransformRef, track: TransformRef, stack: Stack) -> None:
    shown = shown_by(track)
    acting = {each.kind: each for each in stack.constraints if each.enabled}
    size, rest = shown.data[SIZE], _rest_in_track(knob)
    parts = _slide(acting, size) if "KEEP_ON_SHAPE" in acting else _dial(acting, size)
    parts = [transform(rest, part.reshape(-1, 3)) for part in parts]
    if np.abs(rest[:3, 3]).max() > _NOTCH * size:  # A resizer's fixed corner.
        parts.append(wires.spokes(np.eye(3)[:2] * size / 5).reshape(-1, 3))
    points = np.concatenate(parts).round(6)
    if shown.data.get(_DRAWN) == (digest := zlib.crc32(points.tobytes()) >> 1) or shown.data.library:
        return
    if track.bone and shown.users > 1:  # A duplicated control shares it with the original.
        shown = track.owner.custom_shape = shown.copy()
    if shown.data.users > 1:
        shown.data = shown.data.copy()
    shown.data.clear_geometry()
    shown.data.from_pydata(points.tolist(), np.arange(len(points)).reshape(-1, 2).tolist(), [])
    shown.data[_DRAWN] = digest


def shown_by(ref: TransformRef) -> Any:
    return ref.owner.custom_shape if ref.bone else ref.object


def _rest_in_track(knob: TransformRef) -> Floats:
    if not knob.bone:
        return np.array(knob.object.matrix_parent_inverse)
    bone = knob.owner.bone
    return np.array(bone.parent.matrix_local.inverted_safe() @ bone.matrix_local)


def _slide(acting: dict[str, Constraint], size: float) -> list[Wire]:
    geometry = acting["KEEP_ON_SHAPE"].geometry
    names = common.GEOMETRY_SETTINGS[geometry.type]
    if "object" in names or geometry.type == "PLANE" or acting["KEEP_ON_SHAPE"].source != "INLINE":
        return [wires.ring(4) * _NOTCH * size]  # The shape is another object's, or has no end.
    values = {f"geometry.{name}": plain(getattr(geometry, name)) for name in names}
    shape = shape_of(Step(KeepOnShape(), {"geometry.type": geometry.type}, values))
    count = acting["SNAP_ON_TRACK"].stops if "SNAP_ON_TRACK" in acting else 2
    stops = path.stops(count) if (path := shape.path()) and count <= _MOST_NOTCHES else ()
    return [shape.wire(_DETAIL), *(wires.ring(8) * _NOTCH * size + stop for stop in stops)]


def _dial(acting: dict[str, Constraint], size: float) -> list[Wire]:
    limit, snap = acting.get("LIMIT_ROTATION"), acting.get("SNAP_ANGLE")
    low, high = (limit.angle_min[2], limit.angle_max[2]) if limit and limit.axes[2] else (0.0, tau)
    span, step, notches = min(max(high - low, 0.0), tau), snap.angle_step[2] if snap else 0.0, np.array([low, high])
    if snap and step * _MOST_NOTCHES > span:
        first = low + (snap.angle_offset[2] - low + step / 1000) % step - step / 1000
        notches = np.arange(first, low + span + step / 1000, step)
    # The knob points along its Y.
    ways = np.column_stack((-np.sin(notches), np.cos(notches), 0 * notches))
    rim = wires.polyline(wires.rim(low + pi / 2, span, _DETAIL))
    return [rim * size / 2, np.stack((ways / 2, ways * (0.5 + 2 * _NOTCH)), axis=1) * size]


def _follow_edits(*_: Any) -> None:
    log, before = edits.log, _caught_up[0]
    # Also in the solver's own passes: it is there that a symmetrized stack is mirrored.
    if log.count == before or not is_main_thread() or is_rendering():
        return
    _caught_up[0], meshes = log.count, bpy.data.meshes
    for holder in holders(bpy.data.objects) if any(SIZE in mesh for mesh in meshes) else ():
        if max(log.last_structure_edit, log.last_number_edit.get(holder.session_uid, 0)) > before:
            for knob, _path, stack in stacks_in(holder):
                if stack.constraints and knob.exists() and (track := track_of(knob)):
                    draw_track(knob, track, stack)


def _follow_new_origins(_scene: Any, depsgraph: Any) -> None:
    """Keep a resizer on its corner through Apply and Set Origin, which write what a child shows into its channels.

    Its track shows without the size that it inherits, and would then lose that twice. So its channels are kept clear.
    """
    if not (is_users_update() and (plan := plan_of(depsgraph))):
        return
    if plan not in _resizers:
        _resizers[plan] = [
            ref for ref in plan.solvers if not ref.bone and is_track(ref) and constraints_of(ref, "RESIZE")
        ]
    for track in (ref.object for ref in _resizers[plan]):
        is_clear = np.allclose(track.matrix_basis, np.eye(4), atol=SAME_VALUE)
        if not (is_clear or animated_paths(track)) and track.parent and track.is_editable:
            result = OwnerResult(plan, TransformRef(track))
            inherited = Matrix((np.linalg.pinv(result.shown) @ result.input).tolist())
            track.matrix_parent_inverse @= track.matrix_basis @ inherited
            track.matrix_basis = Matrix()
            depsgraph.update()  # Blender's own next pass would call no handler.
            return


_HANDLERS = (
    Handler("depsgraph_update_post", _follow_new_origins),
    Handler("depsgraph_update_pre", _follow_edits),
    *(Handler(event, hold_swap_keys) for event in ("depsgraph_update_pre", "frame_change_pre", "render_init")),
)


def register() -> None:
    install(_HANDLERS)


def unregister() -> None:
    uninstall(_HANDLERS)
