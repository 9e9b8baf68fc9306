"""Which way a mesh faces: its outer side, and normals that turn smoothly across its edges."""

from typing import NamedTuple

import numpy as np
from tether.addon.maths.arrays import Mask, Points, cross, dot, norm, turn, unit
from tether.addon.maths.shapes.surface import shading_of
from tether.addon.maths.tolerances import CLEARANCE, NOTICEABLE, SAME_POSE, TINY

from .meshes import ClosedMesh, Mesh
from .shape import Contact

_NEXT, _LAST = [1, 2, 0], [2, 0, 1]
_ALONG = 0.9  # A direction with this cosine to a face's normal tells by itself which side it is on.


class _Spot(NamedTuple):
    face: Points
    smooth: Points
    is_on_rim: Mask


def smooth_normals(mesh: Mesh, points: Points) -> Points:
    """Return the outward normals at the nearest places, as smooth shading has them."""
    return _spots(mesh, mesh.nearest(points)).smooth


def side_contact(mesh: Mesh, points: Points) -> Contact:
    """Return the nearest places, with outward normals that hold on the surface too. Room is positive underneath.

    Past the rim of an open mesh, both go by the plane of its last face.
    """
    size = norm(mesh.surface.half_size / mesh.placement.spacings) + norm(points) / 10
    if isinstance(mesh, ClosedMesh):
        place, normal, room = mesh.contact(points)
        near = np.abs(room) < 10 * NOTICEABLE * size
        if near.any():
            face = _spots(mesh, np.where(near[:, None], place, np.nan)).face
            cosine = dot(face, normal)
            # This near, single precision leaves the way to the surface rough.
            is_rough = near & (norm(cross(face, normal)) * np.abs(room) < CLEARANCE * size)
            if (is_on := near & (room == 0)).any():
                probes = np.where(is_on[:, None], place + face * (SAME_POSE * size)[:, None], np.nan)
                cosine = np.where(is_on & mesh.contains(probes), -1, cosine)
            normal = np.where(is_rough[:, None], face * np.where(cosine < 0, -1, 1)[:, None], normal)
        return Contact(place, normal, room)
    place = mesh.nearest(points)
    face, smooth, is_on_rim = _spots(mesh, place)
    away = unit(points - place, face)
    side = np.where(np.abs(dot(away, face)) > _ALONG, dot(away, face), dot(away, smooth))
    is_square = is_on_rim | (norm(cross(face, points - place)) < CLEARANCE * size)
    normal = np.where(is_square[:, None], face, away * np.where(side < 0, -1, 1)[:, None])
    return Contact(place, normal, dot(place - points, normal))


def _spots(mesh: Mesh, places: Points) -> _Spot:
    surface, placement = mesh.surface, mesh.placement
    shading, elements = shading_of(surface), mesh.nearest_elements(places)
    spokes = surface.vertices[surface.elements[elements]] - placement.own(places)[:, None]
    areas = norm(cross(spokes[:, _NEXT], spokes[:, _LAST])) + TINY
    weights = areas / areas.sum(axis=1, keepdims=True)
    smooth = np.einsum("nk,nki->ni", weights, shading.at_vertices[shading.winding.triangles[elements]])
    # At a corner of the rim, the nearest triangle may have no side on it.
    on_side = shading.winding.rims[elements] & (weights[:, _LAST] < SAME_POSE)
    at_corner = (weights > 1 - SAME_POSE) & shading.winding.is_on_rim[elements]
    to_space = placement.inverse.transpose(0, 2, 1)
    smooth = unit(turn(to_space, smooth), np.zeros(3))
    face = unit(turn(to_space, shading.faces[elements]), smooth)
    return _Spot(face, unit(smooth, face), (on_side | at_corner).any(axis=1))
