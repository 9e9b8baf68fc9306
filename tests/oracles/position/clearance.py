"""Keep the points and edges of one owner clear of a limit, by the least shift or the least swing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from math import hypot, pi, sin

import numpy as np
from oracles.rotation_maths import from_vectors
from tether.addon.maths.arrays import IDENTITY_3, Floats, Points, cross, norm, unit
from tether.addon.maths.geometry.half_spaces import HalfSpace, overlap
from tether.addon.maths.geometry.least_move import AXES, Move, Reading, Search
from tether.addon.maths.geometry.wires import BOX_EDGES
from tether.addon.maths.scalar import Vector, scaled
from tether.addon.maths.tolerances import EXACT, NOISE, NOTICEABLE, SAME_VALUE, TINY

from .dips import Touches, cut, dips, poke

STRIDE = 0.7  # In radians.
SWING_STARTS = (pi / 3, 3 * pi / 4)
PRECISION = 10 * EXACT  # Of rooms that are measured in double precision, as a share of the lengths at hand.

_MOST_CLEAR = 24  # Of the points that are clear, only the tightest steer a step.
_ALWAYS = 8  # So many of the tightest are measured even on a mesh.
_PROBE = 0.01  # How far round a place the walls that hold it are looked for, as a share of the size.
_FREE = 0.05  # A way is free if the walls push along it with less than this share of their strength.
_HALVINGS = 16
_FADING = 0.05  # An overlap, as a share of the reach.
_LATTICE = np.array(list(product(np.linspace(0, 1, 5), repeat=3)))
_ON_FACES = _LATTICE[(_LATTICE % 1 == 0).sum(axis=1) == 1]


@dataclass(frozen=True)
class Field:
    """One limit, as any number of points meet it."""

    # Gives (K, F) rooms, negative past the limit, and the (K, F, 3) ways in which they grow: F faces for each point.
    measure: Callable[[Points], tuple[Floats, Floats]]
    size: float  # Of what bounds it.
    depth: float = np.inf  # About the most room that a point can have. A symmetric convex field need not say.
    is_convex: bool = False  # Whether an edge is legal wherever its ends are. If not, it has one face.
    is_mesh: bool = False  # Whether it is slow to measure, and in single precision.
    is_distance: bool = False  # Whether no move changes a room by more than its length.
    is_obstacle: bool = False  # Whether it is the outside of a convex volume.
    normal: Floats | None = None  # For a limit within a plane, that plane's.
    middle: Callable[[], Floats] | None = None  # For the inside of a mesh or curve: gives a point deep within it.


@dataclass(frozen=True)
class Body:
    """What is tested of an owner: points in its own frame, and the linear map that takes them to offsets."""

    own: Points
    linear: Floats
    form: str = "POINTS"  # Or "BONE", all between two points; or "BOX", all within their bounds.

    @cached_property
    def offsets(self) -> Points:
        return self.own @ self.linear.T

    @cached_property
    def reach(self) -> float:
        return float(norm(self.offsets).max())

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        return self.own.min(axis=0), self.own.max(axis=0)

    @cached_property
    def center(self) -> Floats:
        """The offset of the middle of its bounds."""
        center: Floats = self.linear @ np.mean(self.bounds, axis=0)
        return center

    @cached_property
    def edges(self) -> Floats:
        """(E, 2, 3) offsets."""
        if self.form != "BOX":
            return self.offsets[None] if self.form == "BONE" else np.empty((0, 2, 3))
        low, high = self.bounds
        edges: Floats = np.unique(np.where(BOX_EDGES < 0, low, high), axis=0) @ self.linear.T
        return edges[norm(edges[:, 1] - edges[:, 0]) > 0]


@dataclass
class Clearance:
    """A body, a field, and the room that is to stay between them."""

    body: Body
    limit: Field
    margin: float
    # For a mesh: where each point was last measured, and its room there.
    _known: list[Floats] = field(default_factory=list)

    def room(self, origin: Floats, *, swings: bool = False) -> tuple[float, Floats]:
        """Return the least room, and the way in which it grows."""
        self._known.clear()
        _, rooms, normals = self._measure(origin, IDENTITY_3, swings, is_exact=True)
        return (float(rooms.min()), normals[rooms.argmin()]) if len(rooms) else (np.inf, np.zeros(3))

    def depth(self, center: Floats) -> float:
        """Return about the most room that the body can have. A convex field is deepest at this center."""
        if not self.limit.is_convex or self.limit.depth < np.inf:
            return max(self.limit.depth - self.margin, 0)
        return max(self.room(center - self.body.center)[0], 0)

    def is_slight(self, overlap: float, origin: Floats) -> bool:
        """Tell whether an overlap is only the rounding of stored values."""
        return overlap <= SAME_VALUE * (self._size + float(norm(origin)) / 10)

    def shift(self, origin: Floats, extra: float = 0.0) -> Move:
        """Return the least shift that leaves this much more room than the margin."""
        width = 2 * self.body.reach + self.margin + extra
        radii = () if self.limit.is_convex else (width + self.limit.size / 8, width + 2 * self.limit.size)
        move = self._shifting(origin, extra, radii).least_move()
        if self.limit.middle is None or self.is_slight(move.overlap, origin):
            return move
        # Where that search ends among many faces is chance, and would jitter with the input.
        place = self._steady_place(origin, self.limit.middle(), extra)
        return Move(tuple((place - origin).tolist()), overlap(self._limits(place, extra)))

    def _shifting(self, origin: Floats, extra: float, radii: Sequence[float] = ()) -> Search:
        def read(move: Vector) -> Reading:
            return Reading(self._limits(origin + move, extra))

        axes = AXES if self.limit.normal is None else _directions(_across(self.limit.normal))
        return Search(read, self._slack(origin), radii, axes, is_costly=self._is_costly, is_rough=self.limit.is_mesh)

    def _limits(self, origin: Floats, extra: float) -> list[HalfSpace]:
        _, rooms, normals = self._measure(origin, IDENTITY_3, False, extra)
        return _tightest(normals, rooms)

    def _steady_place(self, origin: Floats, middle: Floats, extra: float) -> Floats:
        """Return a place of least overlap that is found without the input, slid towards that as far as is free."""
        start = middle - self.body.center
        place: Floats = start + self._shifting(start, extra).easiest_move()
        probes = place + _PROBE * self._size * np.vstack([IDENTITY_3, -IDENTITY_3])
        met = [self._measure(probe, IDENTITY_3, False, extra)[1:] for probe in probes]
        pushes = np.concatenate([normals[rooms < 0] for rooms, normals in met])
        strengths, ways = np.linalg.eigh(pushes.T @ pushes)
        free = ways[:, strengths < _FREE**2 * strengths.max()]
        slide, most = free @ free.T @ (origin - place), overlap(self._limits(place, extra)) + NOTICEABLE * self._size
        if overlap(self._limits(place + slide, extra)) <= most:
            return place + slide
        for _ in range(_HALVINGS if slide.any() else 0):
            slide = slide / 2
            place = place + slide * (overlap(self._limits(place + slide, extra)) <= most)
        return place

    def swing(self, origin: Floats, extra: float = 0.0) -> Move:
        """Return the least turn about the origin, as a rotation vector, that leaves this much more room."""
        reach, freedom = max(self.body.reach, TINY), self._freedom()

        def read(move: Vector) -> Reading:
            turn = np.array(move)
            torques, rooms, _ = self._measure(origin, from_vectors(turn[None])[0], True, extra)
            return Reading(_tightest(torques @ (_turn_slopes(turn) @ freedom / reach), rooms / reach))

        axes = _directions(unit(self.body.linear.T, np.zeros(3)) @ freedom)
        rooms, normals = self.limit.measure(origin[None])
        is_in_reach = (rooms + reach * np.maximum(norm(normals), 1)).min() >= self.margin + extra
        radii = SWING_STARTS if is_in_reach else ()
        move = Search(
            read,
            self._slack(origin) / reach,
            radii,
            axes,
            STRIDE,
            is_costly=self._is_costly,
            is_rough=self.limit.is_mesh,
        ).least_move()
        # Which of many faces a tail overlaps least is chance, so where no turn clears it the turn fades out.
        is_tail = self.body.form == "BONE" or len(self.body.own) == 1
        share = max(1 - move.overlap / _FADING, 0.0) if is_tail and self.limit.middle else 1.0
        return Move(scaled(move.vector, share), move.overlap * reach)

    def _freedom(self) -> Floats:
        """Return the projection on the axes about which turning is of use."""
        if self.limit.normal is not None:
            return np.outer(self.limit.normal, self.limit.normal)
        offsets = self.body.offsets
        along = unit(offsets[norm(offsets).argmax()], np.zeros(3))
        return _across(along) if norm(cross(offsets, along)).max() <= NOISE * self.body.reach else IDENTITY_3

    @property
    def _size(self) -> float:
        return self.body.reach + self.margin + self.limit.size

    def _slack(self, origin: Floats) -> float:
        precision = NOISE / 2 if self.limit.is_mesh else PRECISION * (1e3 if self._has_edges else 1)
        return precision * (self._size + float(norm(origin)) / 10)

    @property
    def _is_costly(self) -> bool:
        return self.limit.is_mesh and len(self._samples) > _MOST_CLEAR

    @cached_property
    def _has_edges(self) -> bool:
        return not self.limit.is_convex and len(self.body.edges) > 0

    @cached_property
    def _samples(self) -> Points:
        """The offsets that are always measured. Those along the edges come first."""
        body = self.body
        if not self._has_edges:
            return body.offsets
        along = cut(body.edges[:, 0], body.edges[:, 1]).reshape(-1, 3)
        if body.form == "BONE" or not self.limit.is_mesh:
            return along
        low, high = body.bounds
        return np.concatenate([along, np.unique(low + _ON_FACES * (high - low), axis=0) @ body.linear.T])

    def _measure(
        self, origin: Floats, rotation: Floats, swings: bool, extra: float = 0.0, *, is_exact: bool = False
    ) -> tuple[Points, Floats, Points]:
        """Return how each room grows by turning, the rooms past what is wanted, and how they grow by shifting."""
        offsets, wanted = self._samples @ rotation.T, self.margin + extra
        rooms, normals = self._rooms(origin + offsets, wanted)
        found: list[Touches] = [
            (offsets.repeat(rooms.shape[1], axis=0), rooms.ravel() - wanted, normals.reshape(-1, 3))
        ]
        if self._has_edges:

            def measure(points: Points) -> tuple[Floats, Floats]:
                rooms, normals = self.limit.measure(origin + points)
                return rooms[:, 0] - wanted, normals[:, 0]

            found.append(dips(measure, np.column_stack(found[0]), len(self.body.edges), is_exact=is_exact))
            if self.body.form == "BOX" and self.limit.is_obstacle:
                found.append(poke(measure, rotation @ self.body.linear, *self.body.bounds, self._size, wanted))
        offsets, left, normals = map(np.concatenate, zip(*found, strict=True))
        keep = np.isfinite(left)
        if swings:
            levers = norm(offsets)
            keep &= levers > NOISE * self.body.reach
            if self.body.form == "BONE" and not keep.all():
                # No turn helps a head that is past the limit, so only the tail must do better than the head.
                left = left - min(left[levers.argmin()], 0) * (levers < (1 - NOISE) * self.body.reach)
        return cross(offsets[keep], normals[keep]), left[keep], normals[keep]

    def _rooms(self, points: Points, wanted: float) -> tuple[Floats, Floats]:
        """Measure the samples. On a mesh, those that cannot have come near since last time are left out."""
        if not (self._is_costly and self.limit.is_distance) or self._has_edges:
            return self.limit.measure(points)
        if not self._known:
            center = points.mean(axis=0, keepdims=True)
            self._known += [each.repeat(len(points), axis=0) for each in (center, self.limit.measure(center)[0][:, 0])]
        places, known = self._known
        least = known - norm(points - places)
        due = least <= max(wanted, np.partition(least, _ALWAYS)[_ALWAYS])
        rooms, normals = np.full((len(points), 1), np.inf), np.zeros((len(points), 1, 3))
        rooms[due], normals[due] = self.limit.measure(points[due])
        places[due], known[due] = points[due], rooms[due, 0]
        return rooms, normals


def _tightest(slopes: Points, rooms: Floats) -> list[HalfSpace]:
    table = np.column_stack([slopes, rooms])
    if len(table) > _MOST_CLEAR:
        table = table[np.argsort(rooms, kind="stable")[: np.count_nonzero(rooms < 0) + _MOST_CLEAR]]
    limits: list[HalfSpace] = table.tolist()
    return limits


def _turn_slopes(turn: Floats) -> Floats:
    """Return the map from a change of a rotation vector to the further turn that it makes."""
    angle = max(hypot(*turn), SAME_VALUE)
    crossing = cross(IDENTITY_3, turn)
    slopes: Floats = IDENTITY_3 + 2 * (sin(angle / 2) / angle) ** 2 * crossing
    return slopes + (angle - sin(angle)) / angle**3 * (crossing @ crossing)


def _across(direction: Floats) -> Floats:
    return IDENTITY_3 - np.outer(direction, direction)


def _directions(vectors: Points) -> Sequence[Vector]:
    """Return the vectors at length 1, without those that are short or repeat one."""
    kept: list[Floats] = []
    for vector in unit(vectors[norm(vectors) > 0.3], np.zeros(3)):
        if all(abs(vector @ other) < 0.99 for other in kept):
            kept.append(vector)
    return [(float(x), float(y), float(z)) for x, y, z in kept]
