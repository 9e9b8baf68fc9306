"""The meshes that Geometry Nodes instance on an object, such as rocks on a terrain. They are part of its surface."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Matrix

from ...maths.arrays import Indices, Matrices, Points, norm
from .mesh_reader import Elements, read_mesh

# In all of an object's instances. The largest meshes come first, so a meadow's rocks count and its grass does not.
MOST_INSTANCED_TRIANGLES = 500_000


class Instances(NamedTuple):
    """One mesh, and where it stands in the object's space."""

    vertices: Points
    triangles: Indices
    places: Matrices


def read_instances(evaluated: Any, depsgraph: Any) -> list[Instances]:
    if not any(modifier.type == "NODES" for modifier in evaluated.modifiers):
        return []
    if bpy.app.version >= (4, 5):
        found = list(_within(evaluated.evaluated_geometry(), np.identity(4)[None], depsgraph))
    else:
        found = _drawn(evaluated, depsgraph)
    kept, room = [], MOST_INSTANCED_TRIANGLES
    for each in sorted(found, key=_size, reverse=True):
        if (count := len(each.triangles) * len(each.places)) <= room:
            kept.append(each)
            room -= count
    return kept


def realized(own: Elements, instances: list[Instances]) -> Elements:
    """Return one mesh of them all. An object without faces only says where its instances stand."""
    points, faces = [own[0]], [own[1][own[1][:, 0] != own[1][:, 2]]]
    for vertices, triangles, places in instances:
        firsts = sum(map(len, points)) + len(vertices) * np.arange(len(places))
        is_mirrored = np.linalg.det(places)[:, None, None] < 0
        faces.append((np.where(is_mirrored, triangles[:, ::-1], triangles) + firsts[:, None, None]).reshape(-1, 3))
        points.append((vertices @ places[:, :3, :3].swapaxes(1, 2) + places[:, None, :3, 3]).reshape(-1, 3))
    return np.concatenate(points), np.concatenate(faces)


def _size(each: Instances) -> float:
    return float(norm(each.places[:, :3, :3] @ np.ptp(each.vertices, axis=0)).mean())


def _within(geometry: Any, places: Matrices, depsgraph: Any) -> Iterator[Instances]:
    """Yield the instances, however deeply nested, of geometry that stands in these places."""
    if not (cloud := geometry.instances_pointcloud()):
        return
    own, numbers = np.empty((len(cloud.points), 4, 4), np.float32), np.empty(len(cloud.points), np.int32)
    cloud.attributes["instance_transform"].data.foreach_get("value", own.ravel())
    cloud.attributes[".reference_index"].data.foreach_get("value", numbers)
    for number, source in enumerate(geometry.instance_references()):
        if 0 < len(chosen := own[numbers == number].swapaxes(1, 2)) * len(places) <= MOST_INSTANCED_TRIANGLES:
            for inner, offset in _parts(source, depsgraph):
                nested = (places[:, None] @ chosen @ np.array(offset)).reshape(-1, 4, 4)
                if inner.mesh and inner.mesh.polygons:
                    yield Instances(*read_mesh(inner.mesh), nested)
                yield from _within(inner, nested, depsgraph)


def _parts(source: Any, depsgraph: Any) -> Iterator[tuple[Any, Matrix]]:
    """Yield the geometry that an instance stands for, each with its place in the instance."""
    kind = getattr(source, "id_type", None)
    if kind == "COLLECTION":
        for member in source.original.all_objects:
            place = Matrix.Translation(-source.instance_offset) @ member.evaluated_get(depsgraph).matrix_world
            yield from ((geometry, place) for geometry, _ in _parts(member, depsgraph))
    elif kind == "OBJECT":
        if source.type in {"MESH", "CURVE", "FONT", "SURFACE"} and source.evaluated_get(depsgraph).is_evaluated:
            yield source.evaluated_get(depsgraph).evaluated_geometry(), Matrix()
    elif source:
        yield source, Matrix()


def _drawn(evaluated: Any, depsgraph: Any) -> list[Instances]:
    """Before 4.5, Blender gives only the instances of visible objects, among those of the whole scene."""
    found: dict[int, tuple[Elements, list[Matrix]]] = {}
    for each in depsgraph.object_instances:
        is_ours = each.is_instance and each.parent == evaluated and not each.particle_system
        if is_ours and each.object.type == "MESH" and (mesh := each.object.data).polygons:
            if (key := mesh.as_pointer()) not in found:
                found[key] = read_mesh(mesh), []
            found[key][1].append(each.matrix_world.copy())
    to_own = np.array(evaluated.matrix_world.inverted_safe())
    return [Instances(*mesh, to_own @ np.array(places)) for mesh, places in found.values()]
