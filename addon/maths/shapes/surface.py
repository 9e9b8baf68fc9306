"""What the engine hands over of an evaluated curve or mesh, and what is worked out for all of it at once."""

from functools import cached_property
from typing import Any, NamedTuple, Protocol
from weakref import WeakKeyDictionary

import numpy as np

from ..arrays import IDENTITY_3, Floats, Indices, Linears, Mask, Points, cross, dot, norm, unit
from ..geometry.topology import border_vertices, components, numbered, welded
from ..scalar import Vector
from ..tolerances import IN_LINE, NOISE

_NEXT, _LAST = [1, 2, 0], [2, 0, 1]
_X, _, _Z = IDENTITY_3


class Tree(Protocol):
    """A surface, stretched in some way, to search. Rows that are not finite find NaN."""

    @property
    def cast_one(self) -> Any:
        """Takes one ray in plain floats. Gives its first hit's place, normal, element and distance, or four Nones."""

    def nearest(self, points: Points) -> tuple[Points, Indices]:
        """Return the nearest points, and the elements that they lie on."""

    def nearest_to(self, point: Vector) -> tuple[Vector, int] | None:
        """Do what `nearest` does for one point in plain floats."""

    def within(self, point: Floats, distance: float) -> Indices:
        """Return the elements that come this near to a point."""


class Surface(Protocol):
    """A curve or mesh in its object's frame, moved so that `center`, its bounding box's, is at the origin."""

    center: Floats
    half_size: Floats
    vertices: Points
    # (E, 3) vertex numbers. A segment is (start, end, start); those of a curve come in order, spline by spline.
    elements: Indices
    radii: Floats | None  # Of a stroke or a bevelled curve, at each vertex.
    paint: Points | None  # Of a picture that has clear parts, points round the rest.
    has_faces: bool
    is_hidden_by_bevel: bool  # Whether it is a curve whose deformed center line cannot be read.

    @property
    def is_closed(self) -> bool:
        """Whether it is a mesh that has an inside, once its holes are capped."""

    @property
    def capped(self) -> "Surface":
        """The surface round that inside, in the same frame."""

    def tree(self, stretch: Floats) -> Tree:
        """Return the surface under a symmetric 3x3 map."""

    def contains(self, points: Points) -> Mask:
        """Tell which points a capped surface encloses."""

    def nearest_exposed(self, stretch: Floats, points: Points) -> Points:
        """Return `tree(stretch)`'s nearest points that are not buried where parts of the mesh overlap."""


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


class Shading:
    """The outward normals of one pose of a surface."""

    def __init__(self, surface: Surface, earlier: "Shading | None") -> None:
        self.vertices, self.elements = surface.vertices, surface.elements
        same = earlier if earlier and np.array_equal(earlier.elements, self.elements) else None
        self.border: Indices = same.border if same else border_vertices(self.elements)
        triangles = welded(self.vertices, self.border)[self.elements] if len(self.border) else self.elements
        is_known = same and np.array_equal(same.winding.triangles, triangles)
        self.winding: _Winding = same.winding if same and is_known else _Winding(triangles)
        self.corners = self.vertices[self.elements]
        spans = self.corners[:, 1:] - self.corners[:, :1]
        self.faces = unit(cross(spans[:, 0], spans[:, 1]), np.zeros(3)) * self.winding.signs(self.corners)[:, None]

    @cached_property
    def at_vertices(self) -> Points:
        """Each face counts by its angle there, so that how it was cut into triangles does not matter."""
        ahead, behind = self.corners[:, _NEXT] - self.corners, self.corners[:, _LAST] - self.corners
        weighted = np.arctan2(norm(cross(ahead, behind)), dot(ahead, behind))[:, :, None] * self.faces[:, None]
        numbers = self.winding.triangles.ravel()
        sums = [np.bincount(numbers, column, len(self.vertices)) for column in weighted.reshape(-1, 3).T]
        return unit(np.stack(sums, axis=1), np.zeros(3))


class Track(NamedTuple):
    """Frames that ride along a curve without a flip. Their columns are the tangent, the side and the up direction."""

    vertices: Points
    frames: Linears  # Of each segment.
    lengths: Floats
    neighbours: Indices  # (E, 2): the segments before and after. At an end, the segment itself.
    starts: Indices  # The first segment of each one's spline.


# Both are kept for as long as the surface keeps its shape.
_shadings: WeakKeyDictionary[Surface, Shading] = WeakKeyDictionary()
_tracks: WeakKeyDictionary[Surface, Track] = WeakKeyDictionary()


def shading_of(surface: Surface) -> Shading:
    shading = _shadings.get(surface)
    if shading is None or shading.vertices is not surface.vertices:
        shading = _shadings[surface] = Shading(surface, shading)
    return shading


def track_of(surface: Surface) -> Track:
    track = _tracks.get(surface)
    if track is None or track.vertices is not surface.vertices:
        track = _tracks[surface] = _laid(surface)
    return track


def splines_of(surface: Surface) -> tuple[Indices, Indices, Mask]:
    """Return for each segment of a curve its spline's first and last segments, and whether that is cyclic."""
    starts, ends, _ = surface.elements.T
    opens = np.append(True, starts[1:] != ends[:-1])
    firsts, spline = np.flatnonzero(opens), np.cumsum(opens) - 1
    lasts = np.append(firsts[1:], len(starts)) - 1
    return firsts[spline], lasts[spline], (starts[firsts] == ends[lasts])[spline]


def _frames(tangents: Points, ups: Points) -> Linears:
    sides = cross(unit(ups, _Z), tangents)
    spare = unit(cross(tangents, _X), IDENTITY_3[1])
    sides = np.where(norm(sides)[:, None] > NOISE, unit(sides, spare), spare)
    return np.stack([tangents, sides, cross(tangents, sides)], axis=2)


def _laid(surface: Surface) -> Track:
    """Carry Z along each spline with the least twist. A closed one spreads what is left over its length."""
    vertices, elements = surface.vertices, surface.elements
    firsts, lasts, cyclic = splines_of(surface)
    spans = vertices[elements[:, 1]] - vertices[elements[:, 0]]
    lengths, numbers = norm(spans), np.arange(len(elements))
    frames, neighbours = _frames(unit(spans, _X), _Z), np.stack([numbers, numbers], axis=1)
    for first in np.unique(firsts).tolist():
        spline = numbers[first : lasts[first] + 1]
        # Doubled points make segments that have no direction.
        real = spline[lengths[spline] > NOISE * lengths[spline].sum()]
        if not len(real):
            continue
        before, after = np.roll(real, 1), np.roll(real, -1)
        if not cyclic[first]:
            before[0], after[-1] = real[0], real[-1]
        neighbours[real] = np.stack([before, after], axis=1)
        frames[real] = _untwisted(frames[real], frames[before], lengths[real])
        frames[spline] = frames[real[np.minimum(np.searchsorted(real, spline), len(real) - 1)]]
    return Track(vertices, frames, lengths, neighbours, firsts)


def _untwisted(frames: Linears, before: Linears, lengths: Floats) -> Linears:
    """Return one spline's frames, each rolled about its tangent so that it follows on from the one before."""
    relative = frames.transpose(0, 2, 1) @ before
    twists = np.arctan2(relative[:, 2, 1] - relative[:, 1, 2], relative[:, 1, 1] + relative[:, 2, 2])
    rolls = np.cumsum(twists)
    left_over = (rolls[-1] + np.pi) % (2 * np.pi) - np.pi if (before[0] != frames[0]).any() else 0
    rolls -= left_over * np.cumsum(lengths) / lengths.sum()
    rolls -= rolls[np.argmax(norm(frames[:, :2, 0]) > IN_LINE)]  # The first that is not upright has Z on top.
    ups = frames[:, :, 2] * np.cos(rolls)[:, None] - frames[:, :, 1] * np.sin(rolls)[:, None]
    return _frames(frames[:, :, 0], ups)
