"""Grease Pencil objects and their layers, alike in every Blender. In 4.3 and 4.4, Rig Limb holds layers by hooks."""

from typing import Any

import bpy

from .stacks import TransformRef

OLD_GREASE_PENCIL = "GPENCIL"
GREASE_PENCIL = (OLD_GREASE_PENCIL, "GREASEPENCIL")
HOOK = "GREASE_PENCIL_HOOK"
# Blender 4.3 draws a parented layer in the wrong place, and keeps a pointer to the parent after that is freed.
HOOKS_LAYERS = (4, 3) <= bpy.app.version < (4, 5)


def layers_in(drawing: Any) -> list[Any]:
    """Return an object's Grease Pencil layers, from the bottom up. Other objects have none."""
    return list(drawing.data.layers) if drawing.type in GREASE_PENCIL else []


def name_of(layer: Any) -> str:
    return str(layer.info if hasattr(layer, "info") else layer.name)


def modifiers_of(art: Any) -> Any:
    return art.grease_pencil_modifiers if art.type == OLD_GREASE_PENCIL else art.modifiers


def filter_of(modifier: Any) -> str:
    """Return the name of the property that confines a modifier to one layer."""
    return next(name for name in ("tree_node_filter", "layer_filter", "layer") if hasattr(modifier, name))


def parent_of_layer(layer: Any) -> tuple[TransformRef | None, Any]:
    """Return what a layer hangs from, and its parent inverse."""
    if layer.parent:
        inverse = layer.matrix_inverse if hasattr(layer, "info") else layer.matrix_parent_inverse
        return TransformRef.referred(layer.parent, layer.parent_bone), inverse
    drawings: list[Any] = [each for each in bpy.data.objects if each.data == layer.id_data] if HOOKS_LAYERS else []
    for hook in (hook for each in drawings for hook in rigid_hooks(each)):
        if hook.layer_filter == layer.name and hook.object:
            return TransformRef.referred(hook.object, hook.subtarget), hook.matrix_inverse
    return None, None


def rigid_hooks(drawing: Any) -> list[Any]:
    """Return the hooks of an object that have no falloff, and so act as parents."""
    return [each for each in drawing.modifiers if each.type == HOOK and each.falloff_type == "NONE"]
