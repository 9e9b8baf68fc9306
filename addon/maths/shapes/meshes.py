"""Evaluated curves and meshes as shapes. The engine holds their search trees, which need Blender."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from math import copysign, dist, hypot, inf, nan

import numpy as np

from ..arrays import IDENTITY_3, Floats, Indices, Mask, Points, norm
from ..geometry.topology import components
from ..geometry.triangles import nearest_on_segments, shares_along
from ..scalar import ZERO, Vector, add, cross, dot, scaled, subtract, unit
from ..tolerances import CLEARANCE, LEAST_RATIO, NOISE, NOTICEABLE, SAME_POSE, SAME_VALUE, TINY
from .bodies import Field
from .flat import Plane
from .nearest import Wall, nearest_on_segment, share_along
from .placement import AXES, Placement, as_axes, combined
from .shape import DEPTH_WEIGHT, Contact, Shape, Volume, by_contacts
from .surface import Surface, shading_of, splines_of

_FEW = 8  # So many points are tested for containment as quickly as they are grouped.
_ALONG = 0.9  # A direction with this cosine to a face's normal tells by itself which side it is on.
# Points of a box of half size 1, from its center outwards.
_INNER_LATTICE = np.array(sorted(product(np.linspace(-0.75, 0.75, 7), repeat=3), key=lambda point: hypot(*point)))


@dataclass(eq=False)
class Mesh(Shape):
    """The triangles of a mesh, or its edges if it has no faces. It holds while the surface has the same vertices."""

    surface: Surface

    def __post_init__(self) -> None:
        # The placement is a stretch, which needs a tree of its own, and then a frame that keeps what is nearest.
        self._stretch, self._frame = IDENTITY_3, self.placement
        if not self.placement.is_even:
            left, scales, right = np.linalg.svd(self.placement.axes)
            self._stretch = left * (scales / scales[0]) @ left.T
            self._frame = Placement(as_axes(left @ right * scales[0]), self.placement.origin)

    @cached_property
    def _search(self) -> Callable[[Vector], tuple[Vector, int] | None]:
        return self.surface.tree(self._stretch).nearest_to

    @property
    def half_size(self) -> Vector:
        x, y, z = self.surface.half_size.tolist()
        return x, y, z

    def locate(self, point: Vector) -> tuple[Vector, int]:
        """Return the nearest point, and the number of the triangle or segment that it lies on."""
        found, element = self._search(self._frame.own(point)) or ((nan, nan, nan), 0)
        return self._from_tree(found, point), element

    def _from_tree(self, found: Vector, point: Vector) -> Vector:
        """Place what a tree found. It is single precision, so a point that near to it is on it."""
        placed = self._frame.place(found)
        slack = NOISE * (hypot(*found) * self._frame.scale + hypot(*point) / 10)
        return point if dist(placed, point) <= slack else placed

    def nearest(self, point: Vector) -> Vector:
        return self.locate(point)[0]

    def nearest_to_line(self, point: Vector, direction: Vector) -> Vector:
        frame, cast = self._frame, self.surface.tree(self._stretch).cast_one
        x, y, z = (dot(axis, direction) / frame.scale for axis in frame.axes)
        hits = [(cast(frame.own(point), scaled((x, y, z), side))[3], side) for side in (-1.0, 1.0)]
        if hits := [hit for hit in hits if hit[0] is not None]:
            distance, side = min(hits)
            return add(point, direction, side * distance * frame.scale)
        vertices = self.placement.place_all(self.surface.vertices) - point
        return add(point, _edge_nearest_to_line(vertices, self.surface.elements, np.array(direction)).tolist())

    def facing(self, point: Vector) -> Vector:
        return self._normals(*self.locate(point))[1] if self.surface.has_faces else ZERO

    def _normals(self, place: Vector, element: int) -> tuple[Vector, Vector, bool]:
        """Return the outward normal of a place's face and that of smooth shading, and whether it is on a rim."""
        shading, own, to_space = shading_of(self.surface), self.placement.own(place), self.placement.inverse
        a, b, c = (subtract(corner, own) for corner in shading.corners[element].tolist())
        areas = hypot(*cross(b, c)) + TINY, hypot(*cross(c, a)) + TINY, hypot(*cross(a, b)) + TINY
        weights = scaled(areas, 1 / sum(areas))
        at_corners = shading.at_vertices[shading.winding.triangles[element]].tolist()
        smooth = unit(combined(to_space, combined(at_corners, weights)), ZERO)
        face = unit(combined(to_space, shading.faces[element].tolist()), smooth)
        # At a corner of the rim, the nearest triangle may have no side on it.
        is_on_rim = any(
            (weight < SAME_POSE and shading.winding.rims[element, (corner + 1) % 3])
            or (weight > 1 - SAME_POSE and shading.winding.is_on_rim[element, corner])
            for corner, weight in enumerate(weights)
        )
        return face, unit(smooth, face), is_on_rim

    def sides(self, points: Sequence[Vector]) -> list[Contact]:
        """Return the nearest places, with outward normals that hold on the surface too. Room is positive underneath.

        Past the rim of an open mesh, both go by the plane of its last face.
        """
        contacts = []
        for point in points:
            place, element = self.locate(point)
            (normal, smooth, is_on_rim), offset = self._normals(place, element), subtract(point, place)
            if not is_on_rim and hypot(*cross(normal, offset)) >= CLEARANCE * self._coarseness(point):
                away = unit(offset, normal)
                side = dot(away, normal) if abs(dot(away, normal)) > _ALONG else dot(away, smooth)
                normal = scaled(away, -1.0 if side < 0 else 1.0)
            contacts.append(Contact(place, normal, -dot(offset, normal)))
        return contacts

    @cached_property
    def _own_size(self) -> float:
        return hypot(*(half / spacing for half, spacing in zip(self.half_size, self.placement.spacings, strict=True)))

    def _coarseness(self, point: Vector) -> float:
        """Return the length of which single precision resolves only a share."""
        return self._own_size + hypot(*point) / 10

    @property
    def _half_widths(self) -> list[float]:
        return [half * spacing for half, spacing in zip(self.half_size, self.placement.spacings, strict=True)]

    def inside(self) -> Field:
        """Of an open mesh, this is its underside."""
        half, middle = self._half_widths, partial(self._deepest, self.sides, self.half_size)
        return Field(
            by_contacts(self.sides, 1.0), hypot(*half), min(half), is_mesh=True, is_distance=True, middle=middle
        )

    def outside(self) -> Field:
        return Field(by_contacts(self.sides, -1.0), hypot(*self._half_widths), is_mesh=True, is_distance=True)

    def _deepest(self, contacts: Callable[[Sequence[Vector]], list[Contact]], half: Vector) -> Vector:
        """Return the point of a lattice in these bounds that has most room; of about equal ones, the most central."""
        points = [(x, y, z) for x, y, z in self.placement.place_all(_INNER_LATTICE * half).tolist()]
        rooms = np.array([contact.room for contact in contacts(points)])
        return points[np.argmax(rooms >= rooms.max() - NOTICEABLE * self._size(half))]


def _edge_nearest_to_line(vertices: Points, elements: Indices, direction: Floats) -> Floats:
    """Return the point on any edge that is nearest to a line through the origin."""
    along = np.outer(direction, direction)
    squashed = vertices @ (IDENTITY_3 + (DEPTH_WEIGHT**2 - 1) * along)
    # No point of an element is nearer than its first corner by more than the element's width.
    corners = [squashed.take(numbers, axis=0) for numbers in elements.T]
    distances, widths = norm(corners[0]), np.maximum(norm(corners[1] - corners[0]), norm(corners[2] - corners[0]))
    elements = elements[distances - widths <= distances.min() + DEPTH_WEIGHT * np.ptp(vertices)]
    starts, ends = elements.ravel(), np.roll(elements, -1, axis=1).ravel()
    shares = np.clip(shares_along(np.zeros(3), squashed[starts], squashed[ends] - squashed[starts]), 0, 1)
    points = vertices[starts] + (vertices[ends] - vertices[starts]) * shares[:, None]
    best: Floats = points[norm(points @ (IDENTITY_3 + (DEPTH_WEIGHT / 10 - 1) * along)).argmin()]
    return best


class ClosedMesh(Mesh, Volume):
    """What a mesh encloses. Its surface is the one whose holes are capped."""

    def contains(self, point: Vector) -> bool:
        return self._encloses([point])[0]

    def _encloses(self, points: Sequence[Vector]) -> list[bool]:
        owns, (u, v, w) = [self.placement.own(point) for point in points], self.half_size
        if not any(abs(x) <= u and abs(y) <= v and abs(z) <= w for x, y, z in owns):
            return [False] * len(points)
        enclosed: list[bool] = self.surface.contains(np.array(owns)).tolist()
        return enclosed

    def _encloses_many(self, points: Sequence[Vector], nearest: Sequence[Vector]) -> list[bool]:
        """Points whose empty balls overlap are on one side, so the one with most room answers for the others."""
        array = np.array(points)
        radii = norm(array - nearest) - 10 * CLEARANCE * self._coarseness(points[0])
        order = np.argsort(-radii)
        offsets, radii = array[order] - array[0], radii[order]
        squares = (offsets**2).sum(axis=1)
        meet = squares[:, None] + squares - 2 * offsets @ offsets.T < np.maximum(radii[:, None] + radii, 0) ** 2
        np.fill_diagonal(meet, val=True)
        labels = components(len(points), np.arange(len(points)), meet.argmax(axis=1))
        leaders, groups = np.unique(labels, return_inverse=True)
        answers = self._encloses([points[leader] for leader in order[leaders].tolist()])
        return [answers[group] for group in groups[order.argsort()].tolist()]

    def clamp(self, point: Vector) -> Vector:
        return point if self.contains(point) else self.locate(point)[0]

    def nearest(self, point: Vector) -> Vector:
        return self.contact(point).place

    def contact(self, point: Vector) -> Contact:
        return self._contacts([point])[0]

    def _contacts(self, points: Sequence[Vector]) -> list[Contact]:
        """From inside, only the parts of the surface count that are not buried where the mesh overlaps itself."""
        places, contacts = [self.locate(point)[0] for point in points], []
        enclosed = self._encloses(points) if len(points) <= _FEW else self._encloses_many(points, places)
        inner = [self._frame.own(point) for point, is_inside in zip(points, enclosed, strict=True) if is_inside]
        exposed = iter(self.surface.nearest_exposed(self._stretch, np.array(inner)).tolist() if inner else ())
        for point, nearest, is_inside in zip(points, places, enclosed, strict=True):
            place = self._from_tree(next(exposed), point) if is_inside else nearest
            room = dist(place, point) if is_inside else -dist(place, point)
            contacts.append(Contact(place, scaled(subtract(place, point), 1 / room) if room else ZERO, room))
        return contacts

    def sides(self, points: Sequence[Vector]) -> list[Contact]:
        contacts = self._contacts(points)
        for index, (place, normal, room) in enumerate(contacts):
            # This near, single precision leaves the way to the surface rough.
            if abs(room) < 10 * NOTICEABLE * (size := self._coarseness(points[index])):
                face = self._across(self.locate(place)[1]) or normal
                if hypot(*cross(face, normal)) * abs(room) < CLEARANCE * size:
                    is_flipped = dot(face, normal) < 0 if room else self.contains(add(place, face, SAME_POSE * size))
                    contacts[index] = Contact(place, scaled(face, -1.0 if is_flipped else 1.0), room)
        return contacts

    def _across(self, element: int) -> Vector | None:
        """Return a triangle's normal, to either side, if it has an area."""
        a, b, c = self.surface.vertices.take(self.surface.elements[element], axis=0).tolist()
        own = unit(cross(subtract(b, a), subtract(c, a)), ZERO)
        return unit(combined(self.placement.inverse, own), ZERO) if any(own) else None

    def walls(self, point: Vector, band: float) -> Sequence[Wall]:
        thinnest = min(self._half_widths)
        return (self._rounded_wall(point, min(band, thinnest), 1.0)._replace(depth=thinnest),)

    def outer_wall(self, point: Vector, band: float) -> Wall:
        return self._rounded_wall(point, band, -1.0)

    def _rounded_wall(self, point: Vector, band: float, side: float) -> Wall:
        """Push along the room's slope over a whole band: the normal on a face, turning smoothly round an edge."""
        place, normal, room = self.contact(point)
        room, slope = side * room, ZERO
        if room < band and band > 0:
            held = place if room < 0 else point
            a, b, c, d, e, f = self._contacts([add(held, axis, reach) for reach in (band, -band) for axis in AXES])
            slope = scaled((a.room - d.room, b.room - e.room, c.room - f.room), -side / (2 * band))
        return Wall(room, inf, unit(scaled(normal, side), unit(slope, ZERO)), scaled(slope, 1 / max(hypot(*slope), 1)))


class Curve(Mesh):
    """Polylines. Lengths run along the spline that a point is nearest to."""

    @cached_property
    def _splines(self) -> tuple[Indices, Indices, Mask]:
        return splines_of(self.surface)

    @cached_property
    def _lengths(self) -> Floats:
        """The length up to each segment, and to the end."""
        starts, ends, _ = self.surface.elements.T
        spans = (self.surface.vertices[ends] - self.surface.vertices[starts]) @ np.array(self.placement.axes)
        return np.append(0, np.cumsum(norm(spans)))

    def segment(self, number: int) -> tuple[Vector, Vector]:
        """Return a segment's start and span."""
        first, second, _ = self.surface.elements[number].tolist()
        start, end = self.surface.vertices[first].tolist(), self.surface.vertices[second].tolist()
        return self.placement.place(start), self.placement.turn(subtract(end, start))

    def nearest(self, point: Vector) -> Vector:
        return nearest_on_segment(point, *self.segment(self.locate(point)[1]))

    def _along(self, point: Vector) -> tuple[int, float, float, float]:
        """Return the nearest segment, the share along it, and the lengths along and of its spline."""
        number, (firsts, lasts, _) = self.locate(point)[1], self._splines
        start, span = self.segment(number)
        share = share_along(point, start, span)
        before, here, after = self._lengths[[firsts[number], number, lasts[number] + 1]].tolist()
        return number, share, here - before + min(max(share, 0.0), 1.0) * hypot(*span), after - before

    def progress(self, point: Vector) -> float | None:
        _, _, along, length = self._along(point)
        return min(along / (length + TINY), 1.0)

    def walls(self, point: Vector, band: float) -> Sequence[Wall]:
        number, share, along, length = self._along(point)
        first, last, is_cyclic = (each[number] for each in self._splines)
        span, side = self.segment(number)[1], copysign(1, along - length / 2)
        room = inf if is_cyclic else min(along, length - along)
        if room <= NOISE * length:
            room -= max(share - 1 if side > 0 else -share, 0.0) * hypot(*span)

        def slide(_place: Vector, gain: float) -> Vector:
            wanted = float(self._lengths[first]) + along - side * gain
            reached = min(max(int(self._lengths.searchsorted(wanted, "right")) - 1, first), last)
            start, span = self.segment(reached)
            return add(start, span, min(max((wanted - float(self._lengths[reached])) / (hypot(*span) + TINY), 0), 1))

        normal = scaled(unit(span, ZERO), side)
        return (Wall(room, length / 2, normal, normal, slide),)


class FilledCurve(Mesh):
    """The area within a flat curve's closed splines. One inside another is a hole, as Blender fills them."""

    @cached_property
    def _edges(self) -> Floats:
        """(E, 2, 3), in the curve's own frame."""
        edges = self.surface.vertices[self.surface.elements[splines_of(self.surface)[2], :2]] * (1, 1, 0)
        real: Floats = edges[(edges[:, 0] != edges[:, 1]).any(axis=1)]
        return real

    @property
    def is_fillable(self) -> bool:
        return len(self._edges) > 2 and self.half_size[2] <= SAME_VALUE * max(self.half_size)

    def _covers(self, points: Sequence[Vector]) -> list[bool]:
        x, y, _ = np.array([*map(self.placement.flat.own, points)]).T[:, :, None]
        (x0, y0, _), (x1, y1, _) = self._edges.transpose(1, 2, 0)
        crossed = ((y0 > y) != (y1 > y)) & ((x - x0) < (y - y0) * (x1 - x0) / np.where(y1 == y0, TINY, y1 - y0))
        covered: list[bool] = (crossed.sum(axis=1) % 2 == 1).tolist()
        return covered

    def _contacts(self, points: Sequence[Vector]) -> list[Contact]:
        """Return where the outline is nearest, within the plane."""
        if not points:
            return []
        levels, edges, contacts = [*map(self.placement.level, points)], self.placement.place_all(self._edges), []
        starts, spans, asked = edges[:, 0], edges[:, 1] - edges[:, 0], np.array(levels)[:, None]
        nearest = norm(nearest_on_segments(asked, starts, spans) - asked).argmin(axis=1)
        found = zip(levels, self._covers(levels), starts[nearest].tolist(), spans[nearest].tolist(), strict=True)
        for level, is_covered, (x, y, z), span in found:
            place = nearest_on_segment(level, (x, y, z), span)
            normal = scaled(unit(subtract(place, level), ZERO), 1.0 if is_covered else -1.0)
            if dist(place, level) < LEAST_RATIO * (hypot(*level) + hypot(*span)):
                normal = unit(cross(span, self.placement.up), ZERO)
                beside = add(add((x, y, z), span, 0.5), normal, SAME_VALUE * hypot(*span))
                normal = scaled(normal, -1.0 if self._covers([beside])[0] else 1.0)
            contacts.append(Contact(place, normal, dot(subtract(place, level), normal)))
        return contacts

    def nearest(self, point: Vector) -> Vector:
        ((place, _, room),) = self._contacts([point])
        return self.placement.level(point) if room > 0 else place

    def room(self, point: Vector) -> float:
        return self._contacts([point])[0].room

    def facing(self, point: Vector) -> Vector:
        return self.placement.up

    def inside(self) -> Field:
        (x, y, _), (u, v, _) = self.half_size, self.placement.flat.spacings
        measure, middle = by_contacts(self._contacts, 1.0), partial(self._deepest, self._contacts, (x, y, 0.0))
        return Field(measure, self._size((x, y, 0.0)), min(x * u, y * v), normal=self.placement.up, middle=middle)

    def nearest_to_line(self, point: Vector, direction: Vector) -> Vector:
        level = Plane(self.placement).nearest_to_line(point, direction)
        return level if self._covers([level])[0] else super().nearest_to_line(point, direction)
