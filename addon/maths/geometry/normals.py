"""Which way a mesh faces: its outer side, and normals that turn smoothly across its edges."""

from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ..arrays import Floats, Indices, Mask, Points, cross, dot, norm, turn, unit
from ..tolerances import CLEARANCE, NOTICEABLE, SAME_POSE, TINY
from .meshes import ClosedMesh, Mesh, Surface
from .shape import Contact
from .topology import border_vertices, components, numbered, welded

_NEXT, _LAST = [1, 2, 0], [2, 0, 1]
_ALONG = 0.9  # A direction with this cosine to a face's normal tells by itself which side it is on.


class _Winding:
    """How welded triangles must be turned over, so that neighbours agree."""

    def __init__(self, triangles: Indices) -> None:
        self.triangles, count = triangles, len(triangles)
        starts, ends = triangles.ravel(), triangles[:, _NEXT].ravel()
        edges = numbered(np.minimum(starts, ends), np.maximum(starts, ends))
        uses = np.bincount(edges)[edges]
        self.rims: Mask = (uses == 1).reshape(-1, 3)
        self.is_on_rim: Mask = np.isin(triangles, [starts[uses == 1], ends[uses == 1]])  # For each corner.
        paired = np.flatnonzero(uses == 2)
        first, second = paired[np.argsort(edges[paired], kind="stable")].reshape(-1, 2).T
        # Each triangle is two nodes: as it is, and turned over.
        clash = starts[first] == starts[second]
        here, there = 2 * (first // 3), 2 * (second // 3) + clash
        labels = components(2 * count, np.concatenate([here, here + 1]), np.concatenate([there, there ^ 1]))[::2]
        self._islands, self._signs = labels // 2, 1 - 2 * (labels % 2)

    def signs(self, corners: Floats) -> Floats:
        """Return 1 or -1 for each triangle. A closed part faces out; an open one as most of its faces do."""
        islands, signs = self._islands, self._signs
        volumes = np.bincount(islands, signs * dot(corners[:, 0], cross(corners[:, 1], corners[:, 2])))
        votes = np.where(np.bincount(islands, self.rims.any(axis=1)) > 0, np.bincount(islands, signs), volumes)
        return np.where(votes[islands] < 0, -1.0, 1.0) * signs


class _Shading:
    """The outward normals of one pose of a surface."""

    def __init__(self, surface: Surface, earlier: "_Shading | None") -> None:
        self.vertices, self.elements = surface.vertices, surface.elements
        same = earlier if earlier and np.array_equal(earlier.elements, self.elements) else None
        self.border: Indices = same.border if same else border_vertices(self.elements)
        triangles = welded(self.vertices, self.border)[self.elements] if len(self.border) else self.elements
        is_known = same and np.array_equal(same.winding.triangles, triangles)
        self.winding: _Winding = same.winding if same and is_known else _Winding(triangles)
        self._corners = self.vertices[self.elements]
        spans = self._corners[:, 1:] - self._corners[:, :1]
        self.faces = unit(cross(spans[:, 0], spans[:, 1]), np.zeros(3)) * self.winding.signs(self._corners)[:, None]

    @cached_property
    def at_vertices(self) -> Points:
        """Each face counts by its angle there, so that how it was cut into triangles does not matter."""
        ahead, behind = self._corners[:, _NEXT] - self._corners, self._corners[:, _LAST] - self._corners
        weighted = np.arctan2(norm(cross(ahead, behind)), dot(ahead, behind))[:, :, None] * self.faces[:, None]
        numbers = self.winding.triangles.ravel()
        sums = [np.bincount(numbers, column, len(self.vertices)) for column in weighted.reshape(-1, 3).T]
        return unit(np.stack(sums, axis=1), np.zeros(3))


_shadings: WeakKeyDictionary[Surface, _Shading] = WeakKeyDictionary()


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


def corner_normals(surface: Surface, element: int) -> Points:
    """Return the smooth normals at one triangle's corners, in the surface's own frame."""
    shading = _shading_of(surface)
    normals: Points = shading.at_vertices[shading.winding.triangles[element]]
    return normals


def _shading_of(surface: Surface) -> _Shading:
    shading = _shadings.get(surface)
    if shading is None or shading.vertices is not surface.vertices:
        shading = _shadings[surface] = _Shading(surface, shading)
    return shading


def _spots(mesh: Mesh, places: Points) -> _Spot:
    surface, placement = mesh.surface, mesh.placement
    shading, elements = _shading_of(surface), mesh.nearest_elements(places)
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
