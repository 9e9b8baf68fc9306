"""Limits of Tether that bite on a given owner. They are not problems: the stack is still solved."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import bpy

from ..data.stacks import TransformRef, find_stack
from ..engine.frames.ahead import is_seen_late
from ..engine.results.owner import plan_of
from .bake.export_shear import shear_note


class Caution(NamedTuple):
    message: str
    operator: str = ""  # The id of the operator that fixes it.


LINKED = Caution("Linked from a library, so read-only. Make a library override to edit it.")
UNLOCKED = Caution("Lock Interface is off, so working during a render can crash Blender.", "tether.lock_interface")
SEEN_LATE = Caution(
    "A simulation sees this late, as it follows a simulation itself, or a driver that reads the scene. Bake it first.",
    "tether.bake",
)
MOTION_PATHS = Caution("Blender's own motion path update ignores Tether.", "tether.update_motion_paths")


def cautions(ref: TransformRef, depsgraph: Any) -> Iterator[Caution]:
    """Yield what a user should know about an owner. This updates nothing, so drawing may call it."""
    holder, stack = ref.object, find_stack(ref)
    if holder.library:
        yield LINKED
    if stack is None or not stack.constraints:
        return
    if not depsgraph.scene.render.use_lock_interface:
        yield UNLOCKED
    if stack.enabled and plan_of(depsgraph):
        if is_seen_late(ref, depsgraph.scene):
            yield SEEN_LATE
        if bpy.app.version >= (5, 0) and ref.owner.motion_path:
            yield MOTION_PATHS
        if note := shear_note(ref, depsgraph):
            yield Caution(note, "tether.bake")
