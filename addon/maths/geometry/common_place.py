"""The nearest place that lies in several regions, each of which is known only by its nearest points."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from math import dist, hypot

from ..scalar import ZERO, Vector, add, dot, scaled, subtract, unit
from ..tolerances import LEAST_RATIO, NOISE, NOTICEABLE, SAME_VALUE
from .half_spaces import HalfSpace
from .least_move import AXES, Reading, Search

_PROBES = [scaled(axis, side) for axis in AXES for side in (1, -1)]
_ALL_ROUND = [*_PROBES, *(unit((x, y, z), ZERO) for x, y, z in product((1.0, -1.0), repeat=3))]
_SWEEPS = 3
_WORTH_A_LOOK, _APART = 1.25, 0.15  # As shares of the best move so far.
_MOST_STARTS = 4
_LEAST_PUSH = 0.05  # A probe that is pushed back less than this share of its reach tells nothing.
_SAME_WAY = 0.02  # Nor does a push that leaves the line or plane of the others by less than this sine.

Nearest = Callable[[Sequence[Vector]], Sequence[Vector]]
Walls = Callable[[Vector], Sequence[HalfSpace]]


@dataclass
class Regions:
    nearest: Sequence[Nearest]
    roughness: float = 0.0  # The size of any region that is measured in single precision.

    def common_place(self, point: Vector, walls: Walls | None = None) -> tuple[Vector, bool]:
        """Return the nearest place in all regions and within further walls, and whether there is one.

        If not, it is the place that comes nearest to all, put into each region from first to last.
        """
        gap = max(dist(point, nearest([point])[0]) for nearest in self.nearest)
        size = gap + hypot(*point) + self.roughness + LEAST_RATIO
        reach = size * (NOTICEABLE / 4 if self.roughness else SAME_VALUE)

        feelers = [_Feeler(nearest, reach) for nearest in self.nearest]

        def read(move: Vector) -> Reading:
            place = add(point, move)
            readings = [feeler.read(place) for feeler in feelers]
            limits = [*(limit for each in readings for limit in each.limits), *(walls(place) if walls else ())]
            guides = [guide for each in readings for guide in each.guides]
            return Reading(limits, guides, [spring for each in readings for spring in each.springs])

        slack = size * (NOISE if self.roughness else 2 * LEAST_RATIO)
        radii = (2 * gap, 8 * gap) if gap > slack else ()
        move = Search(read, slack, radii, scout=lambda best: self._scouted(point, best, gap)).least_move()
        place = add(point, move.vector)
        for nearest in self.nearest if move.overlap else ():
            place = nearest([place])[0]
        return place, move.overlap <= SAME_VALUE * size

    def _scouted(self, point: Vector, best: Vector, gap: float) -> list[Vector]:
        """Return moves that may lead to a nearer place: where going from region to region ends, from all round."""
        length = hypot(*best)
        if length <= gap * (1 + SAME_VALUE):  # None can be shorter than the way to the furthest region.
            return []
        places: Sequence[Vector] = [add(point, way, length) for way in _ALL_ROUND]
        for nearest in [*self.nearest] * _SWEEPS:
            places = nearest(places)
        moves = [best]
        for move in sorted((subtract(place, point) for place in places), key=lambda move: hypot(*move)):
            if hypot(*move) < _WORTH_A_LOOK * length and all(dist(move, other) > _APART * length for other in moves):
                moves.append(move)
        return moves[1:_MOST_STARTS]


@dataclass
class _Feeler:
    """One region. From inside, nearest points say nothing of its limit, so it looks where it last met that."""

    nearest: Nearest
    reach: float
    _met: tuple[Vector, Vector] | None = None  # A place on the limit, and the way in from there.

    def read(self, point: Vector) -> Reading:
        reading = _tangents(self.nearest, point, self.reach)
        if reading.limits:
            x, y, z, room = reading.limits[0]
            self._met = add(point, (x, y, z), -room), (x, y, z)
        elif self._met and not reading.guides:
            place, way = self._met
            probe = add(point, way, -max(dot(subtract(point, place), way), 0) - dist(point, place) / 2 - self.reach)
            place = self.nearest([probe])[0]
            way = unit(subtract(place, probe), ZERO)
            if any(way) and (room := dot(subtract(point, place), way)) >= 0:
                self._met = place, way
                return Reading((), [(*way, room)])
        return reading


def _tangents(nearest: Nearest, point: Vector, reach: float) -> Reading:
    """Feel round the nearest place for the ways in which a region ends. One without thickness ends both ways."""
    held = nearest([point])[0]
    gap, probes = dist(point, held), [add(held, probe, reach) for probe in _PROBES]
    pushes = sorted(
        ((dist(probe, back), probe, back) for probe, back in zip(probes, nearest(probes), strict=True)), reverse=True
    )
    ends = [(unit(subtract(back, probe), ZERO), back) for push, probe, back in pushes if push > _LEAST_PUSH * reach]
    own = unit(subtract(held, point), ZERO)
    # Tangents that nearly face each other would make a wedge, and bar the way along the region.
    basis = [own] if gap > reach else []
    for normal, _ in ends:
        rest = subtract(normal, _within(normal, basis))
        if hypot(*rest) > _SAME_WAY:
            basis.append(unit(rest, ZERO))
    guides = []
    for normal, back in ends:
        way = unit(_within(normal, basis), ZERO)
        inside = dot(normal, subtract(held, back))
        guides.append((*way, dot(way, subtract(point, held)) + (inside if inside > _SAME_WAY * reach else 0.0)))
    limits = [(*unit(_within(own, basis), own), -gap)] if gap else []
    sides = [(axis, [dot(axis, normal) for normal, _ in ends]) for axis in basis[gap > reach :]]
    return Reading(limits, guides, [axis for axis, each in sides if gap > reach and min(each) < 0 < max(each)])


def _within(vector: Vector, basis: Sequence[Vector]) -> Vector:
    part = ZERO
    for axis in basis:
        part = add(part, axis, dot(vector, axis))
    return part
