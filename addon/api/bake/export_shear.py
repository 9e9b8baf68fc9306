"""Tell whether an export would lose shear that a live owner has."""

from typing import Any

import numpy as np

from ...data.registry import entries
from ...data.stacks import TransformRef, find_stack
from ...engine.graph.parenting import read_pose
from ...engine.graph.relations import parent_of
from ...engine.helpers.members import moved_by
from ...maths.arrays import invert
from ...maths.rotation.channels import shear_of
from ...maths.tolerances import NOTICEABLE

SHEARED = "This has shear, which glTF and FBX lose. Bake it; for a game, with Keep Skeleton."


def shear_note(ref: TransformRef, depsgraph: Any) -> str:
    """Return what to tell the user, if anything. This updates nothing, so drawing may call it."""
    stack = find_stack(ref)
    if not (stack and stack.enabled):
        return ""
    acting = [each for each in stack.constraints if each.enabled and each.kind in entries]
    below = [TransformRef.of(child) for child in ref.owner.children] if ref.bone else []
    is_skewed = any("skew" in entries[each.kind].settings and each.skew for each in acting)
    is_sheared = is_skewed or any(_has_shear(each, depsgraph) for each in (*moved_by(ref, stack), ref, *below))
    return SHEARED if acting and is_sheared else ""


def _has_shear(ref: TransformRef, depsgraph: Any) -> bool:
    """Exporters write a pose against its parent's."""
    pose, above = (
        read_pose(each, each.object.evaluated_get(depsgraph)) if each else np.eye(4) for each in (ref, parent_of(ref))
    )
    with np.errstate(all="ignore"):
        return bool(shear_of((invert(above[None]) @ pose)[0, :3, :3]) > NOTICEABLE)
