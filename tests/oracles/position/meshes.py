"""Evaluated curves and meshes as shapes. The engine holds their search trees, which need Blender."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from tether.addon.maths.arrays import IDENTITY_3, Floats, Indices, Linears, Mask, Points, norm, turn, unit
from tether.addon.maths.shapes.surface import Surface
from tether.addon.maths.tolerances import NOISE, TINY

from .nearest import nearest_on_segments, share_along
from .placement import Placement
from .shape import DEPTH_WEIGHT, Contact, Shape, Volume, depth_scaling
from .walls import Wall, gradient, straight_wall


@dataclass(frozen=True)
class Mesh(Shape):
    """The triangles of a mesh, or its edges if it has no faces."""

    surface: Surface

    @cached_property
    def _split(self) -> tuple[Linears, Linears, Floats]:
        """The placement as rotation x stretch x scale. Only the stretch changes which point is nearest."""
        placement = self.placement
        scale = np.where(placement.even, placement.even_scale, 1)
        rotation, stretch = placement.linear / scale[:, None, None], np.repeat(IDENTITY_3[None], len(scale), axis=0)
        if not placement.all_even:
            uneven = ~placement.even
            left, scales, right = np.linalg.svd(placement.linear[uneven])
            rotation[uneven], scale[uneven] = left @ right, scales[:, 0]
            stretch[uneven] = right.transpose(0, 2, 1) * (scales / scales[:, :1])[:, None] @ right
        return rotation, stretch, scale

    def _groups(self, points: Points) -> Iterator[tuple[Floats, Mask, Points]]:
        """Yield each stretch with its rows, and their points in the frame of its tree."""
        rotation, stretches, scale = self._split
        own = turn(rotation.transpose(0, 2, 1), points - self.placement.origin) / scale[:, None]
        left = np.ones(len(points), dtype=bool)
        while left.any():
            stretch = stretches[left.argmax()]
            rows = left & (np.abs(stretches - stretch).max(axis=(1, 2)) <= NOISE)
            left = left & ~rows
            yield stretch, rows, own[rows]

    def _from_trees(self, found: Points, points: Points) -> Points:
        """Place what the trees found. They are single precision, so a point that near to them is on them."""
        rotation, _, scale = self._split
        placed = self.placement.origin + turn(rotation, found) * scale[:, None]
        slack = NOISE * (norm(found) * scale + norm(points) / 10)
        return np.where((norm(placed - points) <= slack)[:, None], points, placed)

    def nearest(self, points: Points) -> Points:
        found = np.empty_like(points)
        for stretch, rows, own in self._groups(points):
            found[rows] = self.surface.tree(stretch).nearest(own)[0]
        return self._from_trees(found, points)

    def nearest_elements(self, points: Points) -> Indices:
        """Return the number of the triangle or segment that is nearest to each point."""
        elements = np.empty(len(points), dtype=int)
        for stretch, rows, own in self._groups(points):
            elements[rows] = self.surface.tree(stretch).nearest(own)[1]
        return elements

    def nearest_to_line(self, points: Points, directions: Points) -> Points:
        rotation, _, scale = self._split
        own_directions, distances = turn(rotation.transpose(0, 2, 1), directions), np.empty(len(points))
        for stretch, rows, own in self._groups(points):
            tree = self.surface.tree(stretch)
            ahead, behind = _cast(tree, own, own_directions[rows]), _cast(tree, own, -own_directions[rows])
            distances[rows] = np.where(ahead < behind, ahead, -behind) * scale[rows]
        hit = np.isfinite(distances)
        found = points + directions * np.where(hit, distances, 0)[:, None]
        for row in np.flatnonzero(~hit):
            placed = self.surface.vertices @ self.placement.linear[row].T + self.placement.origin[row]
            found[row] += _edge_nearest_to_line(placed - points[row], self.surface.elements, directions[row])
        return found


def _cast(tree, origins, directions):
    hits = map(tree.cast_one, origins.tolist(), directions.tolist())
    return np.array([np.inf if hit[3] is None else hit[3] for hit in hits])


def _edge_nearest_to_line(vertices: Points, elements: Indices, direction: Floats) -> Floats:
    """Return the point on any edge that is nearest to a line through the origin."""
    squashed = vertices @ depth_scaling(direction[None], DEPTH_WEIGHT**2)[0]
    # No point of an element is nearer than its first corner by more than the element's width.
    corners = [squashed.take(numbers, axis=0) for numbers in elements.T]
    distances, widths = norm(corners[0]), np.maximum(norm(corners[1] - corners[0]), norm(corners[2] - corners[0]))
    elements = elements[distances - widths <= distances.min() + DEPTH_WEIGHT * np.ptp(vertices)]
    starts, ends = elements.ravel(), np.roll(elements, -1, axis=1).ravel()
    shares = np.clip(share_along(np.zeros(3), squashed[starts], squashed[ends] - squashed[starts]), 0, 1)
    points = vertices[starts] + (vertices[ends] - vertices[starts]) * shares[:, None]
    best: Floats = points[norm(points @ depth_scaling(direction[None], DEPTH_WEIGHT / 10)[0]).argmin()]
    return best


class Curve(Mesh):
    """Polylines. Lengths run along the spline that a point is nearest to."""

    @cached_property
    def splines(self) -> tuple[Indices, Indices, Mask]:
        """For each segment: its spline's first and last segments, and whether that is cyclic."""
        starts, ends, _ = self.surface.elements.T
        opens = np.append(True, starts[1:] != ends[:-1])
        firsts, spline = np.flatnonzero(opens), np.cumsum(opens) - 1
        lasts = np.append(firsts[1:], len(starts)) - 1
        return firsts[spline], lasts[spline], (starts[firsts] == ends[lasts])[spline]

    def segments(self, segments: Indices) -> tuple[Points, Points]:
        start, end = (self.placement.place(self.surface.vertices[self.surface.elements[segments, i]]) for i in (0, 1))
        return start, end - start

    def nearest(self, points: Points) -> Points:
        return nearest_on_segments(points, *self.segments(self.nearest_elements(points)))

    @cached_property
    def _lengths(self) -> list[tuple[Mask, Floats]]:
        """For each group of rows, the length up to each segment and to the end, at a scale of 1."""
        starts, ends, _ = self.surface.elements.T
        spans = self.surface.vertices[ends] - self.surface.vertices[starts]
        groups = self._groups(self.placement.origin)
        return [(rows, np.append(0, np.cumsum(norm(spans @ stretch)))) for stretch, rows, _ in groups]

    def _length_at(self, places: Floats) -> Floats:
        """Return the length up to places, which count segments and shares of them."""
        lengths = np.empty(len(places))
        for rows, table in self._lengths:
            lengths[rows] = np.interp(places[rows], np.arange(len(table)), table)
        return lengths * self._split[2]

    def _locate(self, points: Points) -> tuple[Indices, Floats, Floats, Floats]:
        """Return the nearest segments, the share along them, and the lengths along and of their splines."""
        segments = self.nearest_elements(points)
        shares = share_along(points, *self.segments(segments))
        firsts, lasts, _ = self.splines
        before = self._length_at(firsts[segments].astype(float))
        along = self._length_at(segments + np.clip(shares, 0, 1)) - before
        return segments, shares, along, self._length_at(lasts[segments] + 1.0) - before

    def progress(self, points: Points) -> Floats:
        _, _, along, length = self._locate(points)
        return np.clip(along / np.maximum(length, TINY), 0, 1)

    def walls(self, points: Points, band: Floats) -> list[Wall]:
        segments, shares, along, length = self._locate(points)
        firsts, lasts, cyclic = self.splines
        first, last = firsts[segments], lasts[segments]
        span, side = self.segments(segments)[1], np.copysign(1, along - length / 2)
        room = np.minimum(along, length - along)
        past = np.maximum(np.where(side > 0, shares - 1, -shares), 0) * norm(span)

        def slide(held: Points, gain: Floats) -> Points:
            lengths = (self._length_at(first.astype(float)) + along - side * gain) / self._split[2]
            places = np.empty(len(held))
            for rows, table in self._lengths:
                places[rows] = np.interp(lengths[rows], table, np.arange(len(table)))
            reached = np.clip(np.nan_to_num(places).astype(int), first, last)
            start, span = self.segments(reached)
            return np.where((gain != 0)[:, None], start + span * (places - reached)[:, None], held)

        room = room - np.where(room <= NOISE * length, past, 0)
        return [Wall(room, length / 2, unit(span, np.zeros(3)) * side[:, None], slide).only(~cyclic[segments])]


class ClosedMesh(Mesh, Volume):
    """What a mesh encloses. Its holes are capped."""

    def __init__(self, placement: Placement, surface: Surface) -> None:
        super().__init__(placement, surface.capped)

    def contains(self, points: Points) -> Mask:
        return self.surface.contains(self.placement.own(points))

    def clamp(self, points: Points) -> Points:
        inside = self.contains(points)[:, None]
        return np.where(inside, points, Mesh.nearest(self, np.where(inside, np.nan, points)))

    def nearest(self, points: Points) -> Points:
        return self.contact(points).place

    def contact(self, points: Points) -> Contact:
        inside, found = self.contains(points), np.empty_like(points)
        for stretch, rows, own in self._groups(points):
            within = inside[rows]
            own[~within] = self.surface.tree(stretch).nearest(own[~within])[0]
            own[within] = self.surface.nearest_exposed(stretch, own[within])
            found[rows] = own
        place, side = self._from_trees(found, points), np.where(inside, 1, -1)
        return Contact(place, unit(place - points, np.zeros(3)) * side[:, None], norm(place - points) * side)

    def walls(self, points: Points, band: Floats) -> list[Wall]:
        thinnest = (self.half_size() * self.placement.spacings).min(axis=1)
        return [self._rounded_wall(points, np.minimum(band, thinnest), 1)._replace(depth=thinnest)]

    def outer_walls(self, points: Points, band: Floats) -> list[Wall]:
        return [self._rounded_wall(points, band, -1)]

    def _rounded_wall(self, points: Points, band: Floats, side: int) -> Wall:
        """Push along the room's slope over a whole band: the normal on a face, turning smoothly round an edge."""
        contact = self.contact(points)
        room = side * contact.room
        held = np.where(room[:, None] < 0, contact.place, points)
        slope = -side * gradient(self.room, np.where((room < band)[:, None], held, np.nan), band)
        normal = unit(side * contact.normal, unit(slope, np.zeros(3)))
        return straight_wall(room, np.full(len(points), np.inf), normal, slope / np.maximum(norm(slope), 1)[:, None])

    def half_size(self) -> Points:
        return np.broadcast_to(self.surface.half_size, self.placement.origin.shape)
