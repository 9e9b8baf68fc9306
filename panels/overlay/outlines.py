"""Draw the outlines of limits in the viewport."""

from typing import Any

import bpy
import numpy as np

from ...addon.api.parts import shared_geometry
from ...addon.data.stacks import TransformRef, holders, is_newer
from ...addon.engine.results.groups import group_results, own_extents, pieces_following, shared_step, solved_owners
from ...addon.kinds.core.step import Poses, Step
from ...addon.kinds.position.hold_position import HoldPosition
from ...addon.kinds.rotation.base import RotationConstraint
from ...addon.maths.arrays import Floats, norm
from ...addon.maths.geometry import wires
from ...addon.maths.geometry.nearest import pick
from ...operators.selection import selected_owners
from .angle_outlines import sketch_angles
from .geometry_outlines import sketch_geometry
from .sketch import FAINT, LIMB, LIMB_POINT, SNAP_POINT, Sketch

_handlers: list[Any] = []


def sketch_scene(context: Any) -> Sketch:
    """Return the outlines that the user has asked to see. This updates and stores nothing."""
    sketch, wanted, depsgraph = Sketch(), context.window_manager.tether.outlines, context.view_layer.depsgraph
    if wanted == "NONE" or depsgraph is None:
        return sketch
    if wanted == "ALL":
        refs, sharing = solved_owners(depsgraph), holders(context.view_layer.objects)
    else:
        refs = [TransformRef.of(owner) for owner in selected_owners(context)]
        sharing = [ref.object for ref in refs if not ref.bone]
        refs += pieces_following(refs, depsgraph)
    with np.errstate(all="ignore"):
        for group in group_results((ref for ref in refs if _is_visible(ref, context)), depsgraph):
            extents = np.array([own_extents(ref) for ref in group.refs])
            reach = (norm(group.shown.linear.transpose(0, 2, 1)) * extents).max(axis=1)
            _sketch_steps(sketch, group.steps, group.shown, reach)
        for holder in sharing:
            is_shown = shared_geometry(holder) and not is_newer(holder) and _is_visible(TransformRef(holder), context)
            if is_shown and (step := shared_step(holder, depsgraph)):
                sketch_geometry(sketch, step, step.frames["geometry"][:, :3, 3], np.ones(1))
    return sketch


def _is_visible(ref: TransformRef, context: Any) -> bool:
    if not ref.object.visible_get(viewport=context.space_data):
        return False
    if not ref.bone:
        return True
    if not ref.exists():
        return False
    bone = ref.owner.bone
    is_hidden = (ref.owner if bpy.app.version >= (5, 0) else bone).hide
    return not is_hidden and (not bone.collections or any(each.is_visible_effectively for each in bone.collections))


def _sketch_steps(sketch: Sketch, steps: tuple[Step, ...], shown: Poses, reach: Floats) -> None:
    for step in steps:
        acts = step.active & np.isfinite(reach)
        for fault in step.faults:
            acts = acts & ~fault.rows
        if acts.any():
            rows = np.flatnonzero(acts)
            _sketch_step(sketch, step.take(rows), shown.take(rows), reach[rows])


def _sketch_step(sketch: Sketch, step: Step, shown: Poses, reach: Floats) -> None:
    kind, spaces = step.kind, step.frames.get("space")
    _sketch_steps(sketch, step.inner, shown, reach)
    if kind.geometry_types:
        sketch_geometry(sketch, step, shown.position, reach)
    if kind.has_points and step.points.size:
        sketch.add_markers(SNAP_POINT, step.points, spaces)
        if "snap_range" in step.values and step.snap_range.any():
            # One range tells all, and a sphere on every point would hide them.
            nearest = pick(step.points, norm(step.points - shown.position[:, None]).argmin(axis=1))
            sketch.add_lines(
                FAINT, wires.outline("SPHERE", {"radius": step.snap_range}, 32) + nearest[:, None, None], spaces
            )
    if isinstance(kind, HoldPosition):
        sketch.add_markers(SNAP_POINT, step.position, spaces)
    if isinstance(kind, RotationConstraint):
        sketch_angles(sketch, step, shown, reach)
    if kind.is_limb:
        ends = np.stack([step.frames[name][:, :3, 3] for name in ("target", "second_target")], axis=1)
        sketch.add_lines(LIMB, ends)
        sketch.add_markers(LIMB_POINT, ends)


def _draw() -> None:
    context: Any = bpy.context
    if context.space_data.overlay.show_overlays and context.mode in ("OBJECT", "POSE"):
        sketch = sketch_scene(context)
        if sketch.lines or sketch.markers:
            sketch.paint(context.preferences.system.ui_scale)


def register() -> None:
    _handlers.append(bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_VIEW"))


def unregister() -> None:
    bpy.types.SpaceView3D.draw_handler_remove(_handlers.pop(), "WINDOW")
