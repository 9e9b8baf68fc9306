"""Keep the points and edges of one owner clear of a limit, by the least shift or the least swing."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import dist, hypot, inf, isfinite, pi, sin, sqrt
from operator import itemgetter

import numpy as np

from ..arrays import Floats, Points, norm
from ..geometry.half_spaces import HalfSpace, easing_step, overlap, push_of
from ..geometry.least_move import Move, Reading, Search
from ..rotation.rotations import from_vector, to_vector
from ..scalar import IDENTITY_LINEAR, ZERO, Linear, Vector, add, cross, dot, multiply, scaled, subtract, turn, unit
from ..tolerances import EXACT, NOISE, NOTICEABLE, SAME_VALUE, TINY
from .bodies import LEVERS, MOST_CLEAR, Body, Extent, Field
from .dips import Touch, Touches, along_edges, poke
from .nearest import across
from .placement import AXES

_STRIDE = 0.7  # In radians.
_SWING_STARTS = (pi / 3, 3 * pi / 4)
_STEADY_STEPS, _DAMPING = 16, 0.03
_TIP_HOLD, _TIP_LEAD = 100, 2  # What the far end counts for while the root is cleared, for each unit of depth.
# The room round the origin, as shares of the reach. Over the first, points near it gain a say in a steady turn. Over
# the second the least turn takes its place again, where the two are alike.
_BURIED, _FREE_PIVOT = (-0.1, -0.04), (0.06, 0.09)
_ALIKE = (0.4, 0.2)  # In radians.
_PRECISION = 10 * EXACT  # Of rooms that are measured in double precision, as a share of the lengths at hand.
_ALWAYS = 8  # Of many points, so many of the tightest are measured however clear they are.
_PROBE = 0.01  # How far round a place the walls that hold it are looked for, as a share of the size.
_FREE = 0.05  # A way is free if the walls push along it with less than this share of their strength.
_SLIDE_HALVINGS = 16
_FADING = 0.05  # An overlap, as a share of the reach.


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
            root = (body.array[norm(body.array) < LEVERS[0] * body.reach] + origin).tolist()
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
                gain = max(dot(vector, cross(offset, normal)), LEVERS[0] * body.reach * hypot(*vector))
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
        heard = [(scaled(at, say), room * say, way) for at, room, way in sunk if (say := _ramp(hypot(*at), *LEVERS))]
        return self._step_out(heard, _DAMPING - min(touch[1] for touch in heard)) if heard else ZERO

    def _root_step(self, sunk: list[Touch], turned: Linear) -> Vector:
        """A short lever asks for a wide turn, which could as well go either way. The far end settles that."""
        root = min((room * (1 - _ramp(hypot(*at), *LEVERS)) for at, room, _ in sunk), default=0.0)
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
            found = along_edges(touches, extent, linear, limit, is_exact=is_exact)
            if extent.form == "BOX" and limit.is_obstacle:
                found += poke(touches, extent, linear, self._size, wanted)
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


def _least_rooms(touches: list[Touch], count: int) -> Floats:
    """Return the least room of each of so many points, which all have as many faces."""
    least: Floats = np.reshape([touch[1] for touch in touches], (count, -1)).min(axis=1)
    return least


def _tightest(touches: list[Touch]) -> list[Touch]:
    if len(touches) <= MOST_CLEAR:
        return touches
    return sorted(touches, key=itemgetter(1))[: sum(touch[1] < 0 for touch in touches) + MOST_CLEAR]


def _directions(vectors: Iterable[Vector]) -> Iterator[Vector]:
    """Yield the vectors at length 1, without those that are short or repeat one."""
    kept: list[Vector] = []
    for vector in vectors:
        way = unit(vector, ZERO)
        if hypot(*vector) > 0.3 and all(abs(dot(way, other)) < 0.99 for other in kept):
            kept.append(way)
            yield way
