"""Grease Pencil layers as pieces. Blender 4.2 stores them one way, and later versions another."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Matrix

from ...data.animation import animated_paths
from ...data.grease_pencil import GREASE_PENCIL, HOOK, OLD_GREASE_PENCIL, rigid_hooks
from ...data.stacks import TransformRef
from ...engine.graph.parenting import read_pose
from ...maths.arrays import Floats, transform
from ...maths.limb.pivots import Paint
from .changes import change

# Blender 4.3 draws a parented layer in the wrong place, and keeps a pointer to the parent after that is freed.
_HOOKS_LAYERS = (4, 3) <= bpy.app.version < (4, 5)
_OLD_WIDTH = 2000  # Blender 4.2's line width of a stroke whose radius is 1.


class Layer(NamedTuple):
    """A layer of a Grease Pencil object, or a group of layers."""

    object: Any
    name: str

    @property
    def members(self) -> list[Any]:
        return [layer for layer in self.object.data.layers if self.name in _names_over(layer)]

    def __str__(self) -> str:
        return f'layer "{self.name}" of "{self.object.name}"'


def layers_in(drawing: Any) -> list[Any]:
    """Return an object's Grease Pencil layers, from the bottom up. Other objects have none."""
    return list(drawing.data.layers) if drawing.type in GREASE_PENCIL else []


def name_of(layer: Any) -> str:
    return str(layer.info if hasattr(layer, "info") else layer.name)


def choices_in(drawing: Any) -> list[Layer]:
    """Return the layers and groups that could become pieces, from the top down."""
    free = [layer for layer in layers_in(drawing)[::-1] if not is_parented(layer)]
    names = (name for layer in free for name in list(_names_over(layer))[::-1])
    return [Layer(drawing, name) for name in dict.fromkeys(names)]


def bone_of_layer(layer: Any) -> TransformRef | None:
    """Return the bone that a layer hangs from."""
    bone = _parent_of(layer)[0]
    return bone if bone and bone.bone and bone.exists() else None


def is_parented(layer: Any) -> bool:
    return _parent_of(layer)[0] is not None


def is_animated(layer: Any) -> bool:
    """Tell whether a layer's own transform is keyed or driven."""
    return not animated_paths(layer.id_data).isdisjoint(map(layer.path_from_id, _channels(layer)))


def strokes_of(drawing: Any, layer: Any, depsgraph: Any) -> Iterator[Paint]:
    """Yield what a layer shows now, in the world."""
    evaluated = drawing.evaluated_get(depsgraph)
    if drawing.type == OLD_GREASE_PENCIL:
        frame = evaluated.data.layers[layer.info].active_frame
        scale = drawing.data.pixel_factor / _OLD_WIDTH
        for stroke in frame.strokes if frame else ():
            radii = read_all(stroke.points, "pressure", 1) * stroke.line_width * scale
            yield _placed(np.array(evaluated.matrix_world), read_all(stroke.points, "co", 3), radii)
    elif frame := layer.get_frame_at(depsgraph.scene.frame_current):
        attributes = frame.drawing.attributes
        if "position" in attributes:
            points = read_all(attributes["position"].data, "vector", 3)
            has_radii = "radius" in attributes and attributes["radius"].domain == "POINT"
            radii = read_all(attributes["radius"].data, "value", 1) if has_radii else np.zeros(len(points))
            yield _placed(_placement(drawing, layer, depsgraph), points, radii)


def hang_layer(drawing: Any, layer: Any, bone: TransformRef, depsgraph: Any, rollback: ExitStack) -> None:
    """Parent a layer to a bone without moving it. A parented layer no longer takes its object's transform."""
    placement = Matrix(_placement(drawing, layer, depsgraph).tolist())
    inverse = Matrix(read_pose(bone, bone.object.evaluated_get(depsgraph)).tolist()).inverted_safe() @ placement
    if _HOOKS_LAYERS:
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


def read_all(items: Any, name: str, width: int) -> Floats:
    """Return one property of every item in a collection."""
    values = np.empty((len(items), width), np.float32)
    items.foreach_get(name, values.ravel())
    return values if width > 1 else values[:, 0]


def _follow_updates(drawing: Any, rig: Any, rollback: ExitStack) -> None:
    """Add an Armature modifier that deforms nothing, so that Blender evaluates the strokes after what moves them.

    Else 4.2's parented layers miss their object's matrix, and 4.3's hooks miss their bones.
    """
    is_old = drawing.type == OLD_GREASE_PENCIL
    modifiers = drawing.grease_pencil_modifiers if is_old else drawing.modifiers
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


def _parent_of(layer: Any) -> tuple[TransformRef | None, Any]:
    """Return what a layer hangs from, and its parent inverse."""
    if layer.parent:
        inverse = layer.matrix_inverse if hasattr(layer, "info") else layer.matrix_parent_inverse
        return TransformRef.referred(layer.parent, layer.parent_bone), inverse
    drawings: list[Any] = [each for each in bpy.data.objects if each.data == layer.id_data] if _HOOKS_LAYERS else []
    for hook in (hook for each in drawings for hook in rigid_hooks(each)):
        if hook.layer_filter == layer.name and hook.object:
            return TransformRef.referred(hook.object, hook.subtarget), hook.matrix_inverse
    return None, None


def _placement(drawing: Any, layer: Any, depsgraph: Any) -> Floats:
    above = np.array(drawing.evaluated_get(depsgraph).matrix_world)
    parent, inverse = _parent_of(layer)
    if parent and parent.exists():
        above = read_pose(parent, parent.object.evaluated_get(depsgraph)) @ np.array(inverse)
    return np.asarray(above @ np.array(Matrix.LocRotScale(*(getattr(layer, name) for name in _channels(layer)))))


def _placed(matrix: Floats, points: Floats, radii: Floats) -> Paint:
    return Paint(transform(matrix, points), radii * np.linalg.norm(matrix[:3, :3]) / np.sqrt(3))
