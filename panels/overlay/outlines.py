"""Draw the outlines of limits in the viewport."""

from collections.abc import Iterable
from contextlib import suppress
from math import hypot, isfinite
from typing import Any

import bpy
import numpy as np

from ...addon.api.limb_parts import limbs_of
from ...addon.api.parts import shared_geometry
from ...addon.data.groups import stack_of
from ...addon.data.stacks import TransformRef, holders, is_newer, ref_of
from ...addon.engine.results.groups import outlined, shared_step, solved_owners
from ...addon.engine.results.sizes import own_extents
from ...addon.kinds.core.run import as_seen
from ...addon.kinds.core.sketch import Sketch
from ...addon.kinds.core.step import Pose, Step, UnsolvableError
from ...addon.maths.scalar import origin_of
from ...operators.selection import selected_owners
from .paint import paint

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
        refs += [ref_of(stack_of(limb)) for ref in refs for limb in limbs_of(ref, depsgraph)]
    with np.errstate(all="ignore"):
        for ref, shown, steps in outlined((ref for ref in refs if _is_visible(ref, context)), depsgraph):
            size = max(hypot(*shown.linear[axis::3]) * extent for axis, extent in enumerate(own_extents(ref).tolist()))
            _sketch_steps(sketch, steps, shown, size)
        for holder in sharing:
            is_shown = shared_geometry(holder) and not is_newer(holder) and _is_visible(TransformRef(holder), context)
            if is_shown and (step := shared_step(holder, depsgraph)):
                step.kind.sketch(sketch, step, Pose(origin_of(step.frames["geometry"])), 1.0)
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


def _sketch_steps(sketch: Sketch, steps: Iterable[Step], shown: Pose, size: float) -> None:
    for step in steps:
        if step.is_on and isfinite(size):
            _sketch_steps(sketch, step.inner, shown, size)
            with suppress(UnsolvableError):  # The sidebar names it.
                step.kind.sketch(sketch, step, as_seen(shown, step), size)


def _draw() -> None:
    context: Any = bpy.context
    if context.space_data.overlay.show_overlays and context.mode in ("OBJECT", "POSE"):
        sketch = sketch_scene(context)
        if sketch.lines or sketch.markers:
            paint(sketch, context.preferences.system.ui_scale)


def register() -> None:
    _handlers.append(bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_VIEW"))


def unregister() -> None:
    bpy.types.SpaceView3D.draw_handler_remove(_handlers.pop(), "WINDOW")
