"""Find the bones that carry a piece of art."""

from typing import Any

from ...data.grease_pencil import layers_in
from ...data.stacks import TransformRef
from ...engine.graph.relations import ancestors_of
from .layers import bone_of_layer


def bones_carrying(art: Any) -> list[TransformRef]:
    """Return the bones that move an object: its layers' parents, those that skin it, and the one that it hangs from."""
    parents = [bone for layer in layers_in(art) if (bone := bone_of_layer(layer))]
    above = [parent for parent in ancestors_of(TransformRef(art)) if parent.bone]
    return list(dict.fromkeys([*parents, *bones_skinning(art), *above[:1]]))


def bones_skinning(art: Any) -> list[TransformRef]:
    """Return the bones that have a vertex group in an object which their armature deforms."""
    modifiers = (*art.modifiers, *getattr(art, "grease_pencil_modifiers", ()))
    rigs = [each.object for each in modifiers if each.type.endswith("ARMATURE") and each.use_vertex_groups]
    rigs += [art.parent] if art.parent and art.parent_type == "ARMATURE" else []
    bones = [TransformRef.referred(rig, group.name) for rig in filter(None, rigs) for group in art.vertex_groups]
    return [bone for bone in bones if bone.bone and bone.exists()]
