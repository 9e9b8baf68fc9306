"""Limits of Tether that bite on a given owner. They are not problems: the stack is still solved."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import bpy

from ..data.stacks import TransformRef, find_stack
from ..engine.results.owner import plan_of
from ..engine.state import state
from .bake.export_shear import shear_note

# Simulation zones are exact, so Geometry Nodes is not among these.
_LAGGING = {"CLOTH", "SOFT_BODY", "PARTICLE_SYSTEM", "COLLISION"}


class Caution(NamedTuple):
    message: str
    operator: str = ""  # The id of the operator that fixes it.


LINKED = Caution("Linked from a library, so read-only. Make a library override to edit it.")
OVERRIDE = Caution("Blender drops edits on this override if the file is saved without Tether.")
UNLOCKED = Caution("Lock Interface is off, so working during a render can crash Blender.", "tether.lock_interface")
SIMULATED = Caution("A simulation depends on this, and sees it one frame late. Bake before simulating.", "tether.bake")
MOTION_PATHS = Caution("Blender's own motion path update ignores Tether.", "tether.update_motion_paths")


def cautions(ref: TransformRef, depsgraph: Any) -> Iterator[Caution]:
    """Yield what a user should know about an owner. This updates nothing, so drawing may call it."""
    holder, stack = ref.object, find_stack(ref)
    if holder.library:
        yield LINKED
    if stack is None or not stack.constraints:
        return
    if holder.override_library and not holder.library:
        yield OVERRIDE
    if not depsgraph.scene.render.use_lock_interface:
        yield UNLOCKED
    if stack.enabled and plan_of(depsgraph):
        if (scene := depsgraph.scene) not in state.behind_simulations:
            state.behind_simulations[scene] = _behind_simulations(scene)
        if holder in state.behind_simulations[scene]:
            yield SIMULATED
        if bpy.app.version >= (5, 0) and ref.owner.motion_path:
            yield MOTION_PATHS
        if note := shear_note(ref, depsgraph):
            yield Caution(note, "tether.bake")


def _behind_simulations(scene: Any) -> set[Any]:
    """Return the simulated objects, and all that moves them as a parent, a deformer or a target."""
    pending = [
        each for each in scene.objects if each.rigid_body or any(part.type in _LAGGING for part in each.modifiers)
    ]
    found = set()
    while pending:
        if (each := pending.pop()) is not None and each not in found:
            found.add(each)
            pending += [each.parent, *(getattr(modifier, "object", None) for modifier in each.modifiers)]
            pending += [getattr(constraint, "target", None) for constraint in each.constraints]
    return found
