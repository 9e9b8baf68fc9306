"""Find the art that is seen along a ray: not a transparent part of a canvas, nor the gaps in a drawing."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from mathutils import Vector
from mathutils.interpolate import poly_3d_calc

from ...data.grease_pencil import layers_in, name_of
from ...data.stacks import TransformRef
from ...engine.meshes.mesh_reader import positions
from ...engine.meshes.paint import Canvas, images_of, is_painted, uv_map_of
from ...engine.meshes.strokes import strokes_in
from ...maths.arrays import IDENTITY_3, Floats, Points, cross, norm
from ...maths.geometry.rays import Ray
from ...maths.geometry.triangles import nearest_on_segments
from ...maths.limb.joints import box_round
from ...maths.tolerances import CLEARANCE
from ..limb.carried import bones_skinning
from ..limb.hose import bones_bending
from ..limb.layers import bone_of_layer

_MOST_FACES = 16  # The transparent faces of one mesh that a ray passes through.


class Hit(NamedTuple):
    depth: float  # Along the ray.
    layer_bone: TransformRef | None = None
    skin_bone: TransformRef | None = None  # The one with the most weight there.


def can_be_hit(art: Any) -> bool:
    """Tell whether `hit_on` knows where an object is seen."""
    if art.type == "MESH":
        return art.display_type not in ("WIRE", "BOUNDS") and bool(art.data.polygons or art.modifiers)
    return bool(layers_in(art))


def hit_on(art: Any, ray: Ray, depsgraph: Any) -> Hit | None:
    """Return where a ray meets the paint of a mesh or a Grease Pencil object."""
    return _mesh_hit(art, ray, depsgraph) if art.type == "MESH" else _drawing_hit(art, ray, depsgraph)


def is_on_canvas(art: Any, ray: Ray, depsgraph: Any) -> bool:
    """Tell whether a ray meets a mesh at all, painted or not."""
    return art.type == "MESH" and any(_faces_hit(art.evaluated_get(depsgraph), ray, depsgraph))


def is_seen_through(art: Any, ray: Ray, depsgraph: Any) -> bool:
    """Tell whether a ray meets a canvas, but only where that is clear."""
    return is_picture(art) and is_on_canvas(art, ray, depsgraph) and hit_on(art, ray, depsgraph) is None


def is_picture(art: Any) -> bool:
    """Tell whether an object is a flat mesh with an image that may have clear parts."""
    has_image = art.type == "MESH" and art.data.vertices and can_be_hit(art) and images_of(art)
    return bool(has_image) and box_round(positions(art.data), IDENTITY_3).is_flat


def has_paint_in(picture: Any, box: Floats, to_view: Floats, ray: Ray, depsgraph: Any) -> bool:
    """Tell whether any of a picture's paint shows between two corners of the view. `ray` runs through that box."""
    shown, canvas = picture.evaluated_get(depsgraph), Canvas()
    if hit_on(picture, ray, depsgraph):
        return True
    canvas.refresh(shown, shown.data)
    seen = np.insert(canvas.at(positions(shown.data)), 3, 1, axis=1) @ (to_view @ np.array(shown.matrix_world)).T
    is_inside = (box[0] * seen[:, 3:] <= seen[:, :2]) & (seen[:, :2] <= box[1] * seen[:, 3:])
    return bool(is_inside.all(axis=1).any()) or not canvas.has_clear_parts


def _mesh_hit(art: Any, ray: Ray, depsgraph: Any) -> Hit | None:
    evaluated = art.evaluated_get(depsgraph)
    for place, face in _faces_hit(evaluated, ray, depsgraph):
        corners = [evaluated.data.vertices[each] for each in face.vertices]
        weights = poly_3d_calc([corner.co for corner in corners], place)
        if _is_opaque(evaluated, face, weights):
            depth = float((np.array(evaluated.matrix_world @ place) - ray.origin) @ ray.direction)
            return Hit(depth, skin_bone=_heaviest_bone(art, corners, weights))
    return None


def _faces_hit(evaluated: Any, ray: Ray, depsgraph: Any) -> Iterator[tuple[Any, Any]]:
    """Yield each place where a ray meets a mesh, in the mesh's own frame, with its face."""
    to_own = evaluated.matrix_world.inverted_safe()
    origin, direction = to_own @ Vector(ray.origin.tolist()), to_own.to_3x3() @ Vector(ray.direction.tolist())
    direction.normalize()
    for _ in range(_MOST_FACES if evaluated.is_evaluated and evaluated.data.polygons else 0):
        is_hit, place, _, index = evaluated.ray_cast(origin, direction, depsgraph=depsgraph)
        if not is_hit:
            return
        yield place, evaluated.data.polygons[index]
        origin = place + direction * CLEARANCE * (1 + place.length + (place - origin).length)


def _is_opaque(evaluated: Any, face: Any, weights: list[float]) -> bool:
    if not (evaluated.data.uv_layers and (image := images_of(evaluated).get(face.material_index))):
        return True
    uv_map = uv_map_of(evaluated.data)
    return bool(is_painted(image, *np.dot(weights, [uv_map.uv[corner].vector for corner in face.loop_indices])))


def _heaviest_bone(art: Any, corners: list[Any], weights: list[float]) -> TransformRef | None:
    bones = {art.vertex_groups[bone.bone].index: bone for bone in bones_skinning(art)}
    totals: dict[int, float] = {}
    for corner, weight in zip(corners, weights, strict=True):
        for each in corner.groups:
            if each.group in bones:
                totals[each.group] = totals.get(each.group, 0) + each.weight * weight
    return bones[max(totals, key=totals.__getitem__)] if totals else None


def _drawing_hit(art: Any, ray: Ray, depsgraph: Any) -> Hit | None:
    layers = {name_of(layer): layer for layer in layers_in(art)}
    for stroke in list(strokes_in(art.evaluated_get(depsgraph), depsgraph))[::-1]:
        depths = (stroke.points - ray.origin) @ ray.direction
        offsets = stroke.points - ray.origin - ray.direction * depths[:, None]
        spans = np.diff(offsets, axis=0, append=offsets[:1] if stroke.is_cyclic else offsets[-1:])
        is_on_line = norm(nearest_on_segments(np.zeros_like(offsets), offsets, spans)) <= stroke.radii
        if depths.max() > 0 and (is_on_line.any() or (stroke.is_filled and _surrounds(offsets, ray.direction))):
            layer, hose = layers.get(stroke.layer), bones_bending(art).get(stroke.layer)  # A modifier may have made it.
            return Hit(float(depths[norm(offsets).argmin()]), hose[-1] if hose else layer and bone_of_layer(layer))
    return None


def _surrounds(offsets: Points, direction: Floats) -> bool:
    """Tell whether a closed outline winds round the ray."""
    following = np.roll(offsets, -1, axis=0)
    return bool(abs(np.arctan2(cross(offsets, following) @ direction, (offsets * following).sum(axis=1)).sum()) > np.pi)
