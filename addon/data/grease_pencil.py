"""Blender's names for Grease Pencil objects, and the hooks by which Rig Limb holds their layers in 4.3 and 4.4."""

from typing import Any

OLD_GREASE_PENCIL = "GPENCIL"
GREASE_PENCIL = (OLD_GREASE_PENCIL, "GREASEPENCIL")
HOOK = "GREASE_PENCIL_HOOK"


def rigid_hooks(drawing: Any) -> list[Any]:
    """Return the hooks of an object that have no falloff, and so act as parents."""
    return [each for each in drawing.modifiers if each.type == HOOK and each.falloff_type == "NONE"]
