"""Grease Pencil layers as pieces. Blender 4.2 stores them one way, and later versions another."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np
from mathutils import Matrix

from ...data.animation import animated_paths
from ...data.stacks import TransformRef
from ...engine.graph.parenting import read_pose
from ...maths.arrays import Floats, transform
from ...maths.limb.pivots import Paint
from .changes import change

OLD_GREASE_PENCIL = "GPENCIL"
GREASE_PENCIL = (OLD_GREASE_PENCIL, "GREASEPENCIL")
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
    free = [layer for layer in layers_in(drawing)[::-1] if not bone_of_layer(layer)]
    names = (name for layer in free for name in list(_names_over(layer))[::-1])
    return [Layer(drawing, name) for name in dict.fromkeys(names)]


def bone_of_layer(layer: Any) -> TransformRef | None:
    """Return the bone that a layer is parented to."""
    bone = layer.parent and TransformRef.referred(layer.parent, layer.parent_bone)
    return bone if bone and bone.bone and bone.exists() else None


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
    if drawing.type == OLD_GREASE_PENCIL:
        pose = Matrix(read_pose(bone, bone.object.evaluated_get(depsgraph)).tolist())
        change(rollback, layer, parent=bone.object, parent_type="BONE", parent_bone=bone.bone)
        change(rollback, layer, matrix_inverse=pose.inverted_safe() @ placement)
        placement = Matrix()
        _wait_for_transform(drawing, bone.object, rollback)
    else:
        change(rollback, layer, parent=bone.object, parent_bone=bone.bone)
    location, rotation, scale = placement.decompose()
    change(rollback, layer, **dict(zip(_channels(layer), (location, rotation.to_euler(), scale), strict=True)))


def read_all(items: Any, name: str, width: int) -> Floats:
    """Return one property of every item in a collection."""
    values = np.empty((len(items), width), np.float32)
    items.foreach_get(name, values.ravel())
    return values if width > 1 else values[:, 0]


def _wait_for_transform(drawing: Any, rig: Any, rollback: ExitStack) -> None:
    """Blender 4.2 places parented layers by their object's matrix, but waits for that only if a modifier reads it."""
    modifiers = drawing.grease_pencil_modifiers
    if not any(each.type == "GP_ARMATURE" for each in modifiers):
        modifier = modifiers.new("Layer Parents", "GP_ARMATURE")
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
    if layer.parent:
        parent = bone_of_layer(layer) or TransformRef(layer.parent)
        inverse = layer.matrix_inverse if drawing.type == OLD_GREASE_PENCIL else layer.matrix_parent_inverse
        above = read_pose(parent, parent.object.evaluated_get(depsgraph)) @ np.array(inverse)
    return np.asarray(above @ np.array(Matrix.LocRotScale(*(getattr(layer, name) for name in _channels(layer)))))


def _placed(matrix: Floats, points: Floats, radii: Floats) -> Paint:
    return Paint(transform(matrix, points), radii * np.linalg.norm(matrix[:3, :3]) / np.sqrt(3))
