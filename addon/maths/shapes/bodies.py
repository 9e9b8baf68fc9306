"""The two sides of a contact: what is tested of an owner, and a limit as points meet it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import product
from math import hypot, inf
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Points, norm
from ..geometry.half_spaces import HalfSpace
from ..geometry.wires import BOX_EDGES
from ..scalar import ZERO, Linear, Vector, add, dot, scaled, subtract, turn
from ..tolerances import TINY
from .placement import Placement

CUTS = 8  # An edge is cut into so many pieces.
MOST_CLEAR = 24  # Of the points that are clear, only the tightest steer a step.
LEVERS = (0.25, 0.6)  # As shares of the reach: where points start to have a say in a steady turn, and have it in full.
_LATTICE = np.array(list(product(np.linspace(0, 1, 5), repeat=3)))
_ON_FACES = _LATTICE[(_LATTICE % 1 == 0).sum(axis=1) == 1]


class Field(NamedTuple):
    """One limit, as any number of points meet it."""

    # Gives each point's faces: the way in which the room grows, then the room, which is negative past the limit.
    measure: Callable[[Sequence[Vector]], Sequence[Sequence[HalfSpace]]]
    size: float  # Of what bounds it.
    depth: float = inf  # About the most room that a point can have. A symmetric convex field need not say.
    is_convex: bool = False  # Whether an edge is legal wherever its ends are. If not, it has one face.
    is_mesh: bool = False  # Whether it is slow to measure, and in single precision.
    is_distance: bool = False  # Whether no move changes a room by more than its length.
    is_obstacle: bool = False  # Whether it is the outside of a convex volume.
    normal: Vector | None = None  # For a limit within a plane, that plane's.
    middle: Callable[[], Vector] | None = None  # For the inside of a mesh or curve: gives a point deep within it.
    up: Vector | None = None  # For uneven ground, the way out of it.

    def room(self, point: Vector) -> float:
        return min([face[3] for face in self.measure([point])[0]])


class Extent:
    """What is tested of an owner, in its own frame: "POINTS", the "BONE" between two, or the "BOX" round them."""

    def __init__(self, array: Points, form: str = "POINTS") -> None:
        self.array, self.form, self.is_many = array, form, len(array) > MOST_CLEAR
        self.radius = float(norm(array).max())

    @cached_property
    def points(self) -> list[Vector]:
        return _vectors(self.array)

    @cached_property
    def bounds(self) -> list[Vector]:
        return _vectors(np.array([self.array.min(axis=0), self.array.max(axis=0)]))

    @cached_property
    def corners(self) -> list[Vector]:
        return [(x, y, z) for x, y, z in product(*zip(*self.bounds, strict=True))]

    @cached_property
    def blends(self) -> Floats:
        """(K, 8): each point as shares of the corners."""
        low, high = np.array(self.bounds)
        shares = ((self.array - low) / (high - low + TINY)).T
        x, y, z = np.stack([1 - shares, shares], axis=2)
        blends: Floats = np.einsum("ki,kj,kl->kijl", x, y, z).reshape(-1, 8)
        return blends

    @cached_property
    def edges(self) -> Floats:
        """(E, 2, 3)"""
        if self.form != "BOX":
            return self.array[None] if self.form == "BONE" else np.empty((0, 2, 3))
        edges: Floats = np.unique(np.where(BOX_EDGES < 0, *self.bounds), axis=0)
        return edges[norm(edges[:, 1] - edges[:, 0]) > 0]

    @cached_property
    def ends(self) -> tuple[list[Vector], list[list[int]]]:
        """The ends of the edges, and the numbers of each edge's. A bone has its first cut too, which a swing moves."""
        return _numbered(self._along([0, 1 / CUTS, 1] if self.form == "BONE" else [0, 1]))

    @cached_property
    def cuts(self) -> tuple[list[Vector], list[list[int]]]:
        """Points along the edges, and the numbers of each edge's."""
        return _numbered(self._along([cut / CUTS for cut in range(CUTS + 1)]))

    def _along(self, shares: list[float]) -> Floats:
        points: Floats = np.array([(1 - share, share) for share in shares]) @ self.edges
        return points

    @cached_property
    def on_faces(self) -> list[Vector]:
        low, high = np.array(self.bounds)
        return _vectors(np.unique(low + _ON_FACES * (high - low), axis=0)) if self.form == "BOX" else []


ORIGIN_ALONE = Extent(np.zeros((1, 3)))


class Body:
    """An extent, and the linear map that takes its points to offsets from the owner's origin."""

    def __init__(self, extent: Extent, linear: Linear) -> None:
        self.extent, self.linear, self.is_point = extent, linear, len(extent.array) == 1

    @cached_property
    def offsets(self) -> list[Vector]:
        return [turn(self.linear, point) for point in self.extent.points]

    @cached_property
    def array(self) -> Points:
        """The offsets, for where they are many."""
        offsets: Points = self.extent.array @ np.reshape(self.linear, (3, 3)).T
        return offsets

    @cached_property
    def furthest(self) -> Vector:
        if self.extent.is_many:
            return turn(self.linear, self.extent.array[norm(self.array).argmax()].tolist())
        return max(self.offsets, key=lambda offset: hypot(*offset))

    @cached_property
    def reach(self) -> float:
        return hypot(*self.furthest)

    @cached_property
    def tip(self) -> Vector | None:
        """The offset of its far end, if it hangs to one side of its origin."""
        if hypot(*self.center) <= LEVERS[0] * self.reach:
            return None
        along = self.array @ self.center
        x, y, z = np.average(self.array, axis=0, weights=np.maximum(along / along.max() - 0.8, 0)).tolist()
        return x, y, z

    @property
    def center(self) -> Vector:
        """The offset of the middle of its bounds."""
        low, high = self.extent.bounds
        return turn(self.linear, scaled(add(low, high), 0.5))

    def centered(self, placement: Placement, *, is_flat: bool = False) -> tuple[Placement, Vector]:
        """Return a placement moved against the middle of the body's bounds in it, and the widths of those bounds."""
        if not self.extent.radius:
            return placement, ZERO
        if self.extent.is_many:
            own = self.array @ np.array(placement.inverse).T
            low, high = own.min(axis=0).tolist(), own.max(axis=0).tolist()
        else:
            along = [[dot(row, offset) for offset in self.offsets] for row in placement.inverse]
            low, high = [*map(min, along)], [*map(max, along)]
        x, y, z = add(low, high)
        return Placement(placement.axes, placement.place((-x / 2, -y / 2, 0 if is_flat else -z / 2))), subtract(
            high, low
        )


def _vectors(points: Points) -> list[Vector]:
    return [(x, y, z) for x, y, z in points.tolist()]


def _numbered(runs: Floats) -> tuple[list[Vector], list[list[int]]]:
    numbers: dict[Vector, int] = {}
    numbered = [[numbers.setdefault(point, len(numbers)) for point in _vectors(run)] for run in runs]
    return list(numbers), numbered
