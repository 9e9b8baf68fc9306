"""Rig the art on a cut-out's other side, so that Mirror has bones to copy a limb to."""

from typing import Any

import bpy

from ...data.grease_pencil import layers_in
from ...data.sides import flipped, twin_of
from ...data.stacks import TransformRef
from .carried import bones_skinning
from .hose import bones_bending
from .layers import Layer, bone_of_layer, choices_in
from .parts import limb_at
from .rigging import rig_pieces
from .roots import is_cutout


def rig_twin_art(end: TransformRef) -> None:
    """Do nothing unless this is the end of a cut-out's limb that has no twin. Raises ValueError if its art has none."""
    limb = limb_at(end) if is_cutout(end.object) and not twin_of(end.owner.bone) else None
    if not limb or end != limb.chain[-1]:
        return
    scene: Any = bpy.context.scene
    bones = set(limb.chain)
    above = twin_of(parent) or parent if (parent := limb.chain[0].owner.bone.parent) else None
    options: dict[str, Any] = {"parent": above and above.name, "end": "LAST" if end.owner.bone.use_deform else "TIP"}
    art = [each for each in end.object.children_recursive if each.type != "LATTICE"]
    objects = [each for each in art if _is_piece(each, bones)]
    if objects:
        names = [each.name for each in objects]
        twins = [scene.objects.get(flipped(name)) for name in names]
        options["bendy"] = end.owner.parent.bone.bbone_segments > 1
    else:
        drawing = next((each for each in art if _layers_on(each, bones)), None)
        names = _layers_on(drawing, bones) if drawing else []
        free = [each.name for each in choices_in(drawing)] if drawing else []
        twins, options["layers"] = [drawing] * all(flipped(name) in free for name in names), [*map(flipped, names)]
    if not (names and twins and all(twins)) or any(name == flipped(name) for name in names):
        listed = ", ".join(f'"{name}"' for name in names)
        raise ValueError(
            f"The limb of {end} has no art on the other side. Draw or copy it there, and end the names of {listed} and "
            "of their twins in .L and .R"
        )
    rig_pieces(twins, "HOSE" if limb.reach.hose else "IK", **options)


def _is_piece(art: Any, bones: set[TransformRef]) -> bool:
    """Tell whether a whole object is one of a limb's pieces, and not a watch that hangs from one."""
    hoses = [its for its in bones_bending(art).values() if not bones.isdisjoint(its)]
    is_bent = not bones.isdisjoint(bones_skinning(art)) or len(hoses) == len(layers_in(art)) > 0
    return is_bent or (TransformRef(art.parent, art.parent_bone) in bones and art.name == art.parent_bone)


def _layers_on(drawing: Any, bones: set[TransformRef]) -> list[str]:
    """Name the layers, or the groups of them, that are a limb's pieces."""
    hoses = [name for name, its in bones_bending(drawing).items() if not bones.isdisjoint(its)]
    carriers = {bone_of_layer(layer) for layer in layers_in(drawing)} & bones
    return hoses + [bone.bone for bone in carriers if bone and Layer(drawing, bone.bone).members]
