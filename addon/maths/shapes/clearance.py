"""Keep the points and edges of one owner clear of a limit, by the least shift or the least swing."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, product
from math import dist, hypot, inf, isfinite, pi, sin, sqrt
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Points, norm
from ..geometry.half_spaces import HalfSpace, easing_step, overlap, push_of
from ..geometry.least_move import Move, Reading, Search
from ..geometry.wires import BOX_EDGES
from ..rotation.rotations import from_vector, to_vector
from ..scalar import IDENTITY_LINEAR, ZERO, Linear, Vector, add, cross, dot, multiply, scaled, subtract, turn, unit
from ..tolerances import EXACT, NOISE, NOTICEABLE, SAME_VALUE, TINY
from .nearest import across
from .placement import AXES, Placement, combined

_STRIDE = 0.7  # In radians.
_SWING_STARTS = (pi / 3, 3 * pi / 4)
_LEVERS = (0.25, 0.6)  # As shares of the reach: where points start to have a say in a steady turn, and have it in full.
_STEADY_STEPS, _DAMPING = 16, 0.03
_TIP_HOLD, _TIP_LEAD = 100, 2  # What the far end counts for while the root is cleared, for each unit of depth.
# The room round the origin, as shares of the reach. Over the first, points near it gain a say in a steady turn. Over
# the second the least turn takes its place again, where the two are alike.
_BURIED, _FREE_PIVOT = (-0.1, -0.04), (0.06, 0.09)
_ALIKE = (0.4, 0.2)  # In radians.
_PRECISION = 10 * EXACT  # Of rooms that are measured in double precision, as a share of the lengths at hand.
_MOST_CLEAR = 24  # Of the points that are clear, only the tightest steer a step.
_ALWAYS = 8  # Of many points, so many of the tightest are measured however clear they are.
_PROBE = 0.01  # How far round a place the walls that hold it are looked for, as a share of the size.
_FREE = 0.05  # A way is free if the walls push along it with less than this share of their strength.
_SLIDE_HALVINGS = 16
_FADING = 0.05  # An overlap, as a share of the reach.
_CUTS, _ROUNDS = 8, 3  # An edge is cut into so many pieces, and a piece with a dip again so many times.
_EDGE_HALVINGS = 12
_MOST_DIPS = 12
_FAR = 1e4  # From this many times its size away, a volume's nearest point is its foremost.
_LATTICE = np.array(list(product(np.linspace(0, 1, 5), repeat=3)))
_ON_FACES = _LATTICE[(_LATTICE % 1 == 0).sum(axis=1) == 1]

Touch = tuple[Vector, float, Vector]  # An offset from the origin, its room, and the way in which that grows.
Touches = Callable[[Sequence[Vector]], list[Touch]]  # For some offsets.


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
        self.array, self.form, self.is_many = array, form, len(array) > _MOST_CLEAR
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
        return _numbered(self._along([0, 1 / _CUTS, 1] if self.form == "BONE" else [0, 1]))

    @cached_property
    def cuts(self) -> tuple[list[Vector], list[list[int]]]:
        """Points along the edges, and the numbers of each edge's."""
        return _numbered(self._along([cut / _CUTS for cut in range(_CUTS + 1)]))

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
        if hypot(*self.center) <= _LEVERS[0] * self.reach:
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


@dataclass
class Clearance:
    """A body, a field, and the room that is to stay between them."""

    body: Body
    limit: Field
    margin: float
    _known: tuple[Points, Floats] | None = None  # Of many points: where each was last measured, and its room there.
    _is_thorough: bool = False

    def is_far(self, origin: Vector, extra: float = 0.0) -> bool:
        """Tell from one measurement that the body has this much more room than the margin, however it is turned."""
        if not self.limit.is_distance or not (self._has_edges or len(self.body.extent.array) > 2):
            return False
        return self.limit.room(origin) >= self.margin + extra + self.body.extent.radius * hypot(*self.body.linear)

    def room(self, origin: Vector, *, swings: bool = False) -> tuple[float, Vector]:
        """Return the least room, and the way in which it grows. A swing counts only the points that it can move."""
        touches = self._measure(origin, self.body.linear, 0.0, swings=swings, is_exact=True)
        return min(touches, key=itemgetter(1))[1:] if touches else (inf, ZERO)

    def depth(self, center: Vector) -> float:
        """Return about the most room that the body can have. A convex field is deepest at this center."""
        if not self.limit.is_convex or self.limit.depth < inf:
            return max(self.limit.depth - self.margin, 0.0)
        return max(self.room(subtract(center, self.body.center))[0], 0.0)

    def is_slight(self, overlap: float, origin: Vector) -> bool:
        """Tell whether an overlap is only the rounding of stored values."""
        return overlap <= 0 or overlap <= SAME_VALUE * (self._size + hypot(*origin) / 10)

    def shift(self, origin: Vector, extra: float = 0.0) -> Move:
        """Return the least shift that leaves this much more room than the margin."""
        width = 2 * self.body.reach + self.margin + extra
        radii = () if self.limit.is_convex else (width + self.limit.size / 8, width + 2 * self.limit.size)
        move = self._least_move(self._shifting(origin, extra, radii))
        if self.limit.middle is None or self.is_slight(move.overlap, origin):
            return move
        # Where that search ends among many faces is chance, and would jitter with the input.
        place = self._steady_place(origin, self.limit.middle(), extra)
        return Move(subtract(place, origin), overlap(self._limits(place, extra)))

    def _shifting(self, origin: Vector, extra: float, radii: Sequence[float] = ()) -> Search:
        def read(move: Vector) -> Reading:
            return Reading(self._limits(add(origin, move), extra))

        normal = self.limit.normal
        axes = _directions(across(axis, normal) for axis in AXES) if normal else AXES
        return Search(read, self._slack(origin), radii, axes, is_costly=self._is_costly, is_rough=self.limit.is_mesh)

    def _limits(self, origin: Vector, extra: float) -> list[HalfSpace]:
        return [(x, y, z, room) for _, room, (x, y, z) in _tightest(self._measure(origin, self.body.linear, extra))]

    def _steady_place(self, origin: Vector, middle: Vector, extra: float) -> Vector:
        """Return a place of least overlap that is found without the input, slid towards that as far as is free."""
        start = subtract(middle, self.body.center)
        place = add(start, self._shifting(start, extra).easiest_move())
        probes = [add(place, axis, side * _PROBE * self._size) for side in (1, -1) for axis in AXES]
        pushes = np.reshape(
            [limit[:3] for probe in probes for limit in self._limits(probe, extra) if limit[3] < 0], (-1, 3)
        )
        strengths, ways = np.linalg.eigh(pushes.T @ pushes)
        free = ways[:, strengths < _FREE**2 * strengths.max()]
        slide = tuple((free @ free.T @ subtract(origin, place)).tolist())
        most = overlap(self._limits(place, extra)) + NOTICEABLE * self._size
        if overlap(self._limits(add(place, slide), extra)) <= most:
            return add(place, slide)
        for halvings in range(1, 1 + _SLIDE_HALVINGS * any(slide)):
            if overlap(self._limits(further := add(place, slide, 0.5**halvings), extra)) <= most:
                place = further
        return place

    def swing(self, origin: Vector, extra: float = 0.0) -> Move:
        """Return the turn about the origin, as a rotation vector, that leaves this much more room.

        It is the least turn; but among bumps, or for a skin rooted at an obstacle, that comes and goes with a hair's
        move. There it gives way to a steady one.
        """
        body, limit = self.body, self.limit
        if body.extent.form == "BONE" or body.is_point or limit.is_convex or not body.reach:
            return self._least_swing(origin, extra)
        share, pivot = 1.0, (limit.room(origin) - self.margin) / body.reach
        if limit.up is None:
            root = (body.array[norm(body.array) < _LEVERS[0] * body.reach] + origin).tolist()
            room = min((face[3] for faces in (limit.measure(root) if root else ()) for face in faces), default=inf)
            share = _ramp(room - self.margin - extra, 0.0, -_FADING * body.reach / 2)
        if not share:
            return self._least_swing(origin, extra)
        vector = self._stepped(origin, extra, self._tip_swing(origin, extra), for_root=False)
        if say := _ramp(pivot, *_BURIED):
            vector = add(scaled(vector, 1 - say), self._stepped(origin, extra, vector, for_root=True), say)
            vector = self._stepped(origin, extra, vector, for_root=False)  # What is left is left at the root.
        if limit.up is None and ((free := _ramp(pivot, *_FREE_PIVOT)) or share < 1):
            least = self._least_swing(origin, extra).vector
            share *= 1 - free * _ramp(dist(least, vector), *_ALIKE)
            vector = add(scaled(vector, share), least, 1 - share)
            vector = self._stepped(origin, extra, vector, for_root=True) if share and say == 1 else vector
        left = self._measure(origin, multiply(from_vector(vector), body.linear), extra, swings=True)
        return Move(vector, -min([0.0, *(touch[1] for touch in left)]))

    def _tip_swing(self, origin: Vector, extra: float) -> Vector:
        """Return the turn that clears the far end's middle. By its own points, a flat end could hang straight in."""
        if (tip := self.body.tip) is None:
            return ZERO
        tail = Clearance(Body(Extent(np.array([tip])), IDENTITY_LINEAR), self.limit, self.margin)
        return tail.swing(origin, extra).vector

    def _stepped(self, origin: Vector, extra: float, vector: Vector, *, for_root: bool) -> Vector:
        """Turn on in short steps until the far points just touch; or `for_root`, those near the origin too."""
        body, slack = self.body, self._slack(origin)
        for _ in range(_STEADY_STEPS):
            turned = from_vector(vector)
            touches = self._measure(origin, multiply(turned, body.linear), extra, swings=True)
            offset, room, normal = min(touches, key=itemgetter(1), default=(ZERO, inf, ZERO))
            if room > slack and any(vector):  # It has gone too far, and takes back a share of the turn.
                gain = max(dot(vector, cross(offset, normal)), _LEVERS[0] * body.reach * hypot(*vector))
                vector = scaled(vector, 1 - room / gain) if room < gain else ZERO
                continue
            sunk = [(scaled(at, 1 / body.reach), room / body.reach, way) for at, room, way in touches if room < -slack]
            step = self._root_step(sunk, turned) if for_root else self._far_step(sunk)
            if not any(step):
                break
            vector = to_vector(multiply(from_vector(step), turned))
        return vector

    def _far_step(self, sunk: list[Touch]) -> Vector:
        """Here and in `_root_step`, lengths are shares of the reach."""
        heard = [(scaled(at, say), room * say, way) for at, room, way in sunk if (say := _ramp(hypot(*at), *_LEVERS))]
        return self._step_out(heard, _DAMPING - min(touch[1] for touch in heard)) if heard else ZERO

    def _root_step(self, sunk: list[Touch], turned: Linear) -> Vector:
        """A short lever asks for a wide turn, which could as well go either way. The far end settles that."""
        root = min((room * (1 - _ramp(hypot(*at), *_LEVERS)) for at, room, _ in sunk), default=0.0)
        if not root:
            return ZERO
        depth, springs = -min(touch[1] for touch in sunk), []
        tip = scaled(turn(turned, self.body.tip or ZERO), 1 / self.body.reach)
        if self.limit.up:  # On a ground it is held, so that the body rolls and does not rear.
            springs = [scaled(cross(tip, axis), sqrt(_TIP_HOLD * depth)) for axis in AXES]
        else:  # From an obstacle it leads the way out.
            sunk = [(add(at, tip, -_TIP_LEAD * room), room, way) for at, room, way in sunk]
        return scaled(self._step_out(sunk, depth / 2, springs), -root / depth)

    def _step_out(self, sunk: list[Touch], damping: float, springs: Sequence[Vector] = ()) -> Vector:
        """Each point has a say by its depth, so that one which comes to touch changes nothing at once."""
        deepest, freed, limits = min(touch[1] for touch in sunk), self._freedom(), []
        for offset, room, normal in sunk:
            say = sqrt(room / deepest)
            limits.append((*scaled(freed(cross(offset, self.limit.up or normal)), say), room * say))
        return easing_step(push_of(limits), [*(limit[:3] for limit in limits), *springs], damping)

    def _least_swing(self, origin: Vector, extra: float) -> Move:
        at_start = self._measure(origin, self.body.linear, extra, swings=True)
        if all(touch[1] >= 0 for touch in at_start):
            return Move(ZERO, 0.0)
        reach, linear, freed = max(self.body.reach, TINY), self.body.linear, self._freedom()

        def read(move: Vector) -> Reading:
            # A change of the rotation vector is not quite a further turn about that change.
            angle, limits = max(hypot(*move), SAME_VALUE), []
            once, twice = -2 * (sin(angle / 2) / angle) ** 2, (angle - sin(angle)) / angle**3
            touches = at_start
            if move is not ZERO or self._is_thorough:
                touches = self._measure(origin, multiply(from_vector(move), linear), extra, swings=True)
            for offset, room, normal in _tightest(touches):
                twisted = cross(move, torque := cross(offset, normal))
                x, y, z = freed(add(add(torque, twisted, once), cross(move, twisted), twice))
                limits.append((x / reach, y / reach, z / reach, room / reach))
            return Reading(limits)

        faces = self.limit.measure([origin])[0]
        is_in_reach = min(room + reach * max(hypot(x, y, z), 1) for x, y, z, room in faces) >= self.margin + extra
        axes = _directions(freed(unit(turn(linear, axis), ZERO)) for axis in AXES)
        radii, slack = _SWING_STARTS if is_in_reach else (), self._slack(origin) / reach
        search = Search(read, slack, radii, axes, _STRIDE, is_costly=self._is_costly, is_rough=self.limit.is_mesh)
        move = self._least_move(search)
        # Which of many faces a tail overlaps least is chance, so where no turn clears it the turn fades out.
        is_tail = self.body.extent.form == "BONE" or self.body.is_point
        share = max(1 - move.overlap / _FADING, 0.0) if is_tail and self.limit.middle else 1.0
        return Move(scaled(move.vector, share), move.overlap * reach)

    def _freedom(self) -> Callable[[Vector], Vector]:
        """Return the projection on the axes about which turning is of use."""
        if normal := self.limit.normal:
            return lambda axis: scaled(normal, dot(axis, normal))
        body, along = self.body, unit(self.body.furthest, ZERO)
        sideways = (hypot(*cross(turn(body.linear, point), along)) for point in body.extent.points)
        is_straight = all(length <= NOISE * body.reach for length in sideways)
        return (lambda axis: across(axis, along)) if is_straight else lambda axis: axis

    @property
    def _size(self) -> float:
        return self.body.reach + self.margin + self.limit.size

    def _slack(self, origin: Vector) -> float:
        precision = NOISE / 2 if self.limit.is_mesh else _PRECISION * (1e3 if self._has_edges else 1)
        return precision * (self._size + hypot(*origin) / 10)

    @property
    def _is_costly(self) -> bool:
        return self.limit.is_mesh and (self.body.extent.is_many or self.body.extent.form == "BOX")

    @cached_property
    def _has_edges(self) -> bool:
        return not self.limit.is_convex and len(self.body.extent.edges) > 0

    def _measure(
        self, origin: Vector, linear: Linear, extra: float, *, swings: bool = False, is_exact: bool = False
    ) -> list[Touch]:
        """Return how the body meets the limit under a linear map. Rooms are those past the margin and the extra."""
        extent, limit, wanted = self.body.extent, self.limit, self.margin + extra
        u, v, w = origin

        def touches(offsets: Sequence[Vector]) -> list[Touch]:
            found = limit.measure([(u + x, v + y, w + z) for x, y, z in offsets])
            return [
                (offset, room - wanted, (x, y, z))
                for offset, faces in zip(offsets, found, strict=False)
                for x, y, z, room in faces
            ]

        if self._has_edges:
            found = _along_edges(touches, extent, linear, limit, is_exact=is_exact)
            if extent.form == "BOX" and limit.is_obstacle:
                found += _poke(touches, extent, linear, self._size, wanted)
        elif extent.is_many and limit.is_distance:
            found = self._near_touches(touches, origin, linear, wanted, is_exact=is_exact)
        else:
            offsets = self.body.offsets if linear is self.body.linear else [turn(linear, at) for at in extent.points]
            found = touches(offsets[1:] if swings and extent.form == "BONE" and not any(offsets[0]) else offsets)
        if not limit.is_distance:
            found = [touch for touch in found if isfinite(touch[1])]
        return self._with_levers(found) if swings else found

    def _near_touches(
        self, touches: Touches, origin: Vector, linear: Linear, wanted: float, *, is_exact: bool
    ) -> list[Touch]:
        """Of many points, measure those that may be the deepest, or if none overlaps, all that may."""
        extent, limit = self.body.extent, self.limit
        offsets = extent.array @ np.reshape(linear, (3, 3)).T
        if limit.is_convex or limit.is_obstacle:
            corners = touches([turn(linear, corner) for corner in extent.corners])
            if limit.is_convex:  # The room is no less than a blend of the corners',
                least = extent.blends @ _least_rooms(corners, len(extent.corners))
            else:  # or than any of their tangents says.
                rises = offsets @ np.array([way for _, _, way in corners]).T
                least = (rises + [room - dot(offset, way) for offset, room, way in corners]).max(axis=1)
            order = least.argsort()
            found = touches(offsets[order[:_ALWAYS]].tolist())
            deepest = min([touch[1] for touch in found])
            bar = deepest if is_exact else 0.0 if self._is_thorough else min(deepest, 0.0)
            return found + touches(offsets[order[_ALWAYS : np.count_nonzero(least < bar)]].tolist())
        # Otherwise it has shrunk by no more than the point has moved since it was last measured.
        points = offsets + origin
        if self._known is None:
            center = points.mean(axis=0)
            self._known = np.tile(center, (len(points), 1)), np.full(len(points), limit.room(center.tolist()))
        places, rooms = self._known
        least = rooms - norm(points - places)
        due = least <= max(wanted, np.partition(least, _ALWAYS)[_ALWAYS])
        found = touches(offsets[due].tolist())
        places[due], rooms[due] = points[due], [touch[1] + wanted for touch in found]
        if is_exact and not limit.is_mesh:
            found += touches(offsets[~due & (least < rooms[due].min())].tolist())
        return found

    def _least_move(self, search: Search) -> Move:
        """Where nothing is clear, the least overlap is that of all points, and not only of the deepest."""
        move = search.least_move()
        if move.overlap and self.body.extent.is_many and (self.limit.is_convex or self.limit.is_obstacle):
            self._is_thorough = True
            move = replace(search, _tries=0).least_move()
        return move

    def _with_levers(self, touches: list[Touch]) -> list[Touch]:
        reach = self.body.reach
        moved = [touch for touch in touches if hypot(*touch[0]) > NOISE * reach]
        if self.body.extent.form != "BONE" or len(moved) == len(touches):
            return moved
        # No turn helps a head that is past the limit, so only the tail must do better than the head.
        sunk = next((min(room, 0.0) for offset, room, _ in touches if hypot(*offset) <= NOISE * reach), 0.0)
        return (
            [(at, room - sunk * (hypot(*at) < (1 - NOISE) * reach), way) for at, room, way in moved] if sunk else moved
        )


def _ramp(value: float, at_zero: float, at_one: float) -> float:
    return min(max((value - at_zero) / (at_one - at_zero), 0.0), 1.0)


def _along_edges(touches: Touches, extent: Extent, linear: Linear, limit: Field, *, is_exact: bool) -> list[Touch]:
    """Return where edges have the least room. Only dips that may overlap are looked into, or all if `is_exact`."""
    # The distance from a convex obstacle has at most one dip along an edge.
    points, edges = extent.ends if limit.is_obstacle else extent.cuts
    found = touches([turn(linear, point) for point in (points + extent.on_faces if limit.is_mesh else points)])
    bar = min(touch[1] for touch in found) if is_exact else 0.0
    dips = _dips([found[number] for number in edge] for edge in edges)
    if limit.is_obstacle:
        return found + [_lowest(*_halved(touches, *dip, bar)) for dip in dips]
    dips = [dip for dip in dips if _floor(*dip) < bar]
    for _ in range(_ROUNDS if dips else 0):  # A mesh is measured far more quickly in few calls.
        ways = [(low[0], subtract(high[0], low[0])) for low, high in dips]
        inner = touches([add(start, span, cut / _CUTS) for start, span in ways for cut in range(1, _CUTS)])
        runs = (inner[start : start + _CUTS - 1] for start in range(0, len(inner), _CUTS - 1))
        dips = _dips([low, *run, high] for (low, high), run in zip(dips, runs, strict=True))
    return found + [_lowest(*dip) for dip in dips]


def _dips(runs: Iterable[Sequence[Touch]]) -> list[tuple[Touch, Touch]]:
    """Return the neighbours along straight runs between which the room stops falling."""
    dips = []
    for run in runs:
        span = subtract(run[-1][0], run[0][0])
        level = -EXACT * hypot(*span)
        dips += [(low, high) for low, high in pairwise(run) if dot(low[2], span) < level <= dot(high[2], span)]
    return sorted(dips, key=lambda dip: min(dip[0][1], dip[1][1]))[:_MOST_DIPS]


def _floor(low: Touch, high: Touch) -> float:
    """Return a room that a dip surely does not go below."""
    span = subtract(high[0], low[0])
    return min(low[1], high[1]) - 2 * max(-dot(low[2], span), dot(high[2], span))


def _halved(touches: Touches, low: Touch, high: Touch, bar: float) -> tuple[Touch, Touch]:
    """Narrow a dip, until it is tiny or surely stays above the bar."""
    span = subtract(high[0], low[0])
    level = -EXACT * hypot(*span)
    for _ in range(_EDGE_HALVINGS):
        if low[1] > bar and high[1] > bar and _floor(low, high) > bar:
            break
        (x, y, z), (u, v, w) = low[0], high[0]
        (middle,) = touches((((x + u) / 2, (y + v) / 2, (z + w) / 2),))
        low, high = (middle, high) if dot(middle[2], span) < level else (low, middle)
    return low, high


def _lowest(low: Touch, high: Touch) -> Touch:
    """Return the blend of a dip's ends that has no slope along the edge, which is right for a crease too."""
    span, change = subtract(high[0], low[0]), subtract(high[2], low[2])
    share = -dot(low[2], span) / (dot(change, span) + TINY)
    return add(low[0], span, share), low[1] + (high[1] - low[1]) * share, add(low[2], change, share)


def _poke(touches: Touches, extent: Extent, linear: Linear, size: float, wanted: float) -> list[Touch]:
    """Return where a convex obstacle of about this size presses on a face of a box, if it does."""
    x, y, z = (turn(linear, axis) for axis in AXES)
    box, (low, high) = Placement((x, y, z), ZERO), extent.bounds
    outwards = [scaled(normal, side) for side in (1, -1) for normal in box.normals]
    heights = [end * spacing for end, spacing in zip((*high, *scaled(low, -1)), box.spacings * 2, strict=True)]
    center = combined(box.axes, scaled(add(low, high), 0.5))
    afar = touches([add(center, way, -_FAR * size) for way in outwards])
    foremost = [add(offset, normal, -room - wanted) for offset, room, normal in afar]
    gaps = [dot(place, way) - height for place, way, height in zip(foremost, outwards, heights, strict=True)]
    face = gaps.index(max(gaps))
    own = box.own(add(foremost[face], outwards[face], -gaps[face]))
    is_on_face = all(low[axis] <= own[axis] <= high[axis] for axis in range(3) if axis != face % 3)
    return [(foremost[face], gaps[face] - wanted, scaled(outwards[face], -1))] if is_on_face else []


def _least_rooms(touches: list[Touch], count: int) -> Floats:
    """Return the least room of each of so many points, which all have as many faces."""
    least: Floats = np.reshape([touch[1] for touch in touches], (count, -1)).min(axis=1)
    return least


def _tightest(touches: list[Touch]) -> list[Touch]:
    if len(touches) <= _MOST_CLEAR:
        return touches
    return sorted(touches, key=itemgetter(1))[: sum(touch[1] < 0 for touch in touches) + _MOST_CLEAR]


def _directions(vectors: Iterable[Vector]) -> Iterator[Vector]:
    """Yield the vectors at length 1, without those that are short or repeat one."""
    kept: list[Vector] = []
    for vector in vectors:
        way = unit(vector, ZERO)
        if hypot(*vector) > 0.3 and all(abs(dot(way, other)) < 0.99 for other in kept):
            kept.append(way)
            yield way


def _vectors(points: Points) -> list[Vector]:
    return [(x, y, z) for x, y, z in points.tolist()]


def _numbered(runs: Floats) -> tuple[list[Vector], list[list[int]]]:
    numbers: dict[Vector, int] = {}
    numbered = [[numbers.setdefault(point, len(numbers)) for point in _vectors(run)] for run in runs]
    return list(numbers), numbered
