"""One of N shapes as a `Field`, which measures any number of points."""

from collections.abc import Callable
from dataclasses import fields, replace
from functools import cache, partial
from itertools import product
from math import hypot
from typing import TypeVar

import numpy as np
from tether.addon.maths.arrays import Floats, Points, dot, norm
from tether.addon.maths.tolerances import NOTICEABLE

from .arcs import Sector
from .clearance import Field
from .fills import FilledCurve
from .meshes import Mesh
from .normals import side_contact
from .placement import Placement
from .shape import Contact, Shape
from .shapes import Disc, Plane, Plate
from .volumes import ConvexVolume, Face

Some = TypeVar("Some", bound=Shape)
Filled = Plate | Sector | FilledCurve
# Points of a box of half size 1, from its center outwards.
_INNER_LATTICE = np.array(sorted(product(np.linspace(-0.75, 0.75, 7), repeat=3), key=lambda point: hypot(*point)))


def volume_field(volume: ConvexVolume | Mesh, row: int, *, is_inside: bool) -> Field:
    """Return the inside or outside of a volume; or the underside or top of an open mesh."""
    side = 1 if is_inside else -1
    if isinstance(volume, Mesh):
        meshes, half = _copies(volume, row), volume.surface.half_size * volume.placement.spacings[row]
        measure = _of_contacts(lambda points: side_contact(meshes(len(points)), points), side)
        size = float(norm(half))
        if not is_inside:
            return Field(measure, size, is_mesh=True, is_distance=True)
        middle = partial(_deepest, measure, volume.placement, row, volume.surface.half_size)
        return Field(measure, size, float(half.min()), is_mesh=True, is_distance=True, middle=middle)
    volumes, size = _copies(volume, row), _size(volume.placement, row, volume.half_size()[row])
    if not is_inside:
        return Field(_of_contacts(lambda points: volumes(len(points)).contact(points), side), size, is_obstacle=True)
    center = volume.placement.origin[row]
    return Field(lambda points: _of_faces(volumes(len(points)).faces(points), points - center), size, is_convex=True)


def area_field(shape: Filled, row: int) -> Field:
    """Return what lies within a filled flat shape's outline, seen along its normal."""
    placement = shape.placement
    center, normal = placement.origin[row], placement.normals[row, 2]
    if isinstance(shape, Plate):
        volumes = _copies(shape.volume, row)

        def measure(points: Points) -> tuple[Floats, Floats]:
            volume = volumes(len(points))
            level = Plane(volume.placement).nearest(points)
            return _of_faces(volume.faces(level)[:-1], level - center)

        return Field(measure, _size(placement, row, shape.volume.half_size()[row]), is_convex=True, normal=normal)
    if isinstance(shape, Sector):
        sine = np.sin(min(shape.span[row], np.pi) / 2)
        half, share = np.full(3, shape.radius[row]), sine / (1 + sine)
    else:
        half, share = shape.surface.half_size, 1
    shapes, depth = _copies(shape, row), float((half * placement.flat.spacings[row])[:2].min() * share)
    size = _size(placement, row, half * (1, 1, 0))
    if isinstance(shape, Sector) and shape.span[row] <= np.pi:
        return Field(_of_wedge(shape, row), size, depth, is_convex=True, normal=normal)
    to_rim = _of_contacts(lambda points: shapes(len(points)).rim(points), 1)
    middle = None if isinstance(shape, Sector) else partial(_deepest, to_rim, placement, row, half * (1, 1, 0))
    return Field(to_rim, size, depth, normal=normal, middle=middle)


def _deepest(
    measure: Callable[[Points], tuple[Floats, Floats]], placement: Placement, row: int, half: Floats
) -> Floats:
    """Return the point of a lattice in these bounds that has most room; of about equal ones, the most central."""
    points = (_INNER_LATTICE * half) @ placement.linear[row].T + placement.origin[row]
    rooms = measure(points)[0][:, 0]
    deepest: Floats = points[np.argmax(rooms >= rooms.max() - NOTICEABLE * _size(placement, row, half))]
    return deepest


def _of_wedge(sector: Sector, row: int) -> Callable[[Points], tuple[Floats, Floats]]:
    """A sector of at most half a turn is a disc, cut by the lines of its sides."""
    disc, inwards = area_field(Disc(sector.placement, sector.radius), row), -sector.side_normals[row]

    def measure(points: Points) -> tuple[Floats, Floats]:
        rooms, normals = disc.measure(points)
        sides = (points - sector.placement.origin[row]) @ inwards.T
        return np.hstack([rooms, sides]), np.hstack([normals, np.broadcast_to(inwards, (len(points), 2, 3))])

    return measure


def _size(placement: Placement, row: int, half: Floats) -> float:
    return float(norm(norm(placement.linear[row].T) * half))


def _copies(shape: Some, row: int) -> Callable[[int], Some]:
    """Return what gives one row of a shape any number of times."""

    @cache
    def copies(count: int) -> Some:
        rows = np.full(count, row)
        values = {each.name: getattr(shape, each.name) for each in fields(shape)}
        taken = {name: value[rows] for name, value in values.items() if isinstance(value, np.ndarray)}
        return replace(shape, placement=Placement(shape.placement.linear[rows], shape.placement.origin[rows]), **taken)

    return copies


def _of_contacts(contacts: Callable[[Points], Contact], side: int) -> Callable[[Points], tuple[Floats, Floats]]:
    def measure(points: Points) -> tuple[Floats, Floats]:
        _, normal, room = contacts(points)
        return side * room[:, None], -side * normal[:, None]

    return measure


def _of_faces(faces: list[Face], offsets: Points) -> tuple[Floats, Floats]:
    """Each face comes with the opposite one, so that what is too wide ends up between them."""
    rooms, normals = np.stack([face.room for face in faces], axis=1), np.stack([face.normal for face in faces], axis=1)
    opposite = rooms + 2 * dot(normals, offsets[:, None])
    return np.concatenate([rooms, opposite], axis=1), np.concatenate([-normals, normals], axis=1)
