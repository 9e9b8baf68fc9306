"""Grease Pencil layers as pieces. Blender 4.2 stores them one way, and later versions another."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np
from mathutils import Matrix

from ...data.animation import animated_paths
from ...data.grease_pencil import (
    HOOK,
    HOOKS_LAYERS,
    OLD_GREASE_PENCIL,
    layers_in,
    modifiers_of,
    name_of,
    parent_of_layer,
)
from ...data.stacks import TransformRef
from ...engine.graph.parenting import read_pose
from ...engine.meshes.strokes import strokes_in
from ...maths.arrays import Floats
from ...maths.limb.pivots import Paint
from .changes import change


class Layer(NamedTuple):
    """A layer of a Grease Pencil object, or a group of layers."""

    object: Any
    name: str

    @property
    def members(self) -> list[Any]:
        return [layer for layer in self.object.data.layers if self.name in _names_over(layer)]

    def __str__(self) -> str:
        return f'layer "{self.name}" of "{self.object.name}"'


def all_layers(drawing: Any) -> list[Layer]:
    """Return the layers and groups from the bottom up."""
    names = (name for layer in layers_in(drawing) for name in list(_names_over(layer))[::-1])
    return [Layer(drawing, name) for name in dict.fromkeys(names)]


def choices_in(drawing: Any) -> list[Layer]:
    """Return the layers and groups that could become pieces, from the top down."""
    free = [layer for layer in layers_in(drawing)[::-1] if not is_parented(layer)]
    names = (name for layer in free for name in list(_names_over(layer))[::-1])
    return [Layer(drawing, name) for name in dict.fromkeys(names)]


def bone_of_layer(layer: Any) -> TransformRef | None:
    """Return the bone that a layer hangs from."""
    bone = parent_of_layer(layer)[0]
    return bone if bone and bone.bone and bone.exists() else None


def is_parented(layer: Any) -> bool:
    return parent_of_layer(layer)[0] is not None


def is_animated(layer: Any) -> bool:
    """Tell whether a layer's own transform is keyed or driven."""
    return not animated_paths(layer.id_data).isdisjoint(map(layer.path_from_id, _channels(layer)))


def strokes_of(drawing: Any, layer: Any, depsgraph: Any) -> Iterator[Paint]:
    """Yield what a layer shows now, in the world."""
    for stroke in strokes_in(drawing.evaluated_get(depsgraph), depsgraph, [name_of(layer)]):
        yield Paint(stroke.points, stroke.radii)


def hang_layer(drawing: Any, layer: Any, bone: TransformRef, depsgraph: Any, rollback: ExitStack) -> None:
    """Parent a layer to a bone without moving it. A parented layer no longer takes its object's transform."""
    placement = Matrix(_placement(drawing, layer, depsgraph).tolist())
    inverse = Matrix(read_pose(bone, bone.object.evaluated_get(depsgraph)).tolist()).inverted_safe() @ placement
    if HOOKS_LAYERS:
        if layer.matrix_local != Matrix():
            raise ValueError(f'Layer "{layer.name}" has a transform of its own. Clear it, or use Blender 4.5 or later.')
        hook = drawing.modifiers.new(layer.name, HOOK)
        rollback.callback(drawing.modifiers.remove, hook)
        hook.layer_filter, hook.falloff_type, hook.object, hook.subtarget = layer.name, "NONE", *bone
        hook.strength, hook.matrix_inverse = 1, inverse
        _follow_updates(drawing, bone.object, rollback)
        return
    if drawing.type == OLD_GREASE_PENCIL:
        change(rollback, layer, parent=bone.object, parent_type="BONE", parent_bone=bone.bone, matrix_inverse=inverse)
        _follow_updates(drawing, bone.object, rollback)
        # Unless the data can hold properties, Blender 4.2 leaves its layers pointing to a parent that it has freed.
        drawing.data.id_properties_ensure()
        placement = Matrix()
    else:
        change(rollback, layer, parent=bone.object, parent_bone=bone.bone)
    location, rotation, scale = placement.decompose()
    change(rollback, layer, **dict(zip(_channels(layer), (location, rotation.to_euler(), scale), strict=True)))


def _follow_updates(drawing: Any, rig: Any, rollback: ExitStack) -> None:
    """Add an Armature modifier that deforms nothing, so that Blender evaluates the strokes after what moves them.

    Else 4.2's parented layers miss their object's matrix, and 4.3's hooks miss their bones.
    """
    is_old = drawing.type == OLD_GREASE_PENCIL
    modifiers = modifiers_of(drawing)
    if not any(each.type.endswith("ARMATURE") and each.object == rig for each in modifiers):
        modifier = modifiers.new("Follow Bones", "GP_ARMATURE" if is_old else "GREASE_PENCIL_ARMATURE")
        rollback.callback(modifiers.remove, modifier)
        modifier.object, modifier.use_vertex_groups = rig, False


def _names_over(layer: Any) -> Iterator[str]:
    """Yield a layer's name, then those of the groups round it."""
    while layer:
        yield name_of(layer)
        layer = getattr(layer, "parent_group", None)


def _channels(layer: Any) -> tuple[str, str, str]:
    return "translation" if hasattr(layer, "translation") else "location", "rotation", "scale"


def _placement(drawing: Any, layer: Any, depsgraph: Any) -> Floats:
    above = np.array(drawing.evaluated_get(depsgraph).matrix_world)
    parent, inverse = parent_of_layer(layer)
    if parent and parent.exists():
        above = read_pose(parent, parent.object.evaluated_get(depsgraph)) @ np.array(inverse)
    return np.asarray(above @ np.array(Matrix.LocRotScale(*(getattr(layer, name) for name in _channels(layer)))))
