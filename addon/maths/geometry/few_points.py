"""`Clearance` for a few points and a primitive, in plain floats. What is not plain is left to the arrays."""

from collections.abc import Callable, Sequence
from math import hypot, inf, sin

from ..scalar import ZERO, RareCaseError, Vector, add, cross, dot, scaled, subtract, unit
from ..tolerances import SAME_VALUE
from .clearance import PRECISION, STRIDE
from .dips import HALVINGS
from .least_move import Reading, Search
from .scalar_regions import Region, Solid

Touch = tuple[Vector, float, Vector]  # An offset from the origin, its room, and the way in which that grows.
Touches = Callable[[Vector, Sequence[Vector]], list[Touch]]  # For an origin and its offsets.


def within(region: Region) -> Touches:
    """Return how points meet the faces of a convex region."""

    def touches(origin: Vector, offsets: Sequence[Vector]) -> list[Touch]:
        found: list[Touch] = []
        for offset in offsets:
            point = add(origin, offset)
            for room, _, normal in region.walls(point, point):
                assert isinstance(normal, tuple)
                found += (offset, room, scaled(normal, -1)), (offset, room + 2 * dot(normal, point), normal)
        return found

    return touches


def round_solid(solid: Solid, *, is_bone: bool) -> Touches:
    """Return how points meet the outside of a convex solid. A bone runs from the origin to the last of them."""

    def touch(origin: Vector, offset: Vector) -> Touch:
        _, normal, room = solid.contact(add(origin, offset))
        return offset, -room, normal

    def touches(origin: Vector, offsets: Sequence[Vector]) -> list[Touch]:
        found = [touch(origin, offset) for offset in offsets]
        if not is_bone:
            return found
        span, low, high = offsets[-1], touch(origin, ZERO), found[-1]
        if not dot(low[2], span) < 0 <= dot(high[2], span):
            return found
        for _ in range(HALVINGS):
            middle = touch(origin, scaled(add(low[0], high[0]), 0.5))
            low, high = (middle, high) if dot(middle[2], span) < 0 else (low, middle)
        share = dot(low[2], span) / dot(subtract(low[2], high[2]), span)
        offset, normal = (
            add(start, subtract(end, start), share) for start, end in ((low[0], high[0]), (low[2], high[2]))
        )
        return [*found, (offset, low[1] + (high[1] - low[1]) * share, normal)]

    return touches


def least_room(touches: list[Touch]) -> float:
    return min([room for _, room, _ in touches], default=inf)


def shift(touches: Touches, origin: Vector, offsets: Sequence[Vector], wanted: float, *, is_convex: bool) -> Vector:
    """Return the least shift that leaves this much room."""

    def read(move: Vector) -> Reading:
        return Reading([(*normal, room - wanted) for _, room, normal in touches(add(origin, move), offsets)])

    size = hypot(*origin) + hypot(*offsets[-1]) + wanted
    return _found(Search(read, _slack(size, is_convex)).plain_move(is_convex=is_convex))


def swing(touches: Touches, origin: Vector, tail: Vector, wanted: float, *, is_convex: bool, is_flat: bool) -> Vector:
    """Return the least turn of a bone about its head, as a rotation vector, that leaves this much room."""
    reach, along = hypot(*tail), unit(tail, ZERO)

    def read(turn: Vector) -> Reading:
        angle = max(hypot(*turn), SAME_VALUE)
        first, second = sin(angle) / angle, 2 * (sin(angle / 2) / angle) ** 2
        sideways, limits = cross(turn, tail), []
        for offset, room, normal in touches(origin, [add(add(tail, sideways, first), cross(turn, sideways), second)]):
            torque = cross(offset, normal)
            twisted = cross(turn, torque)
            slope = add(add(torque, twisted, -second), cross(turn, twisted), (1 - first) / angle**2)
            x, y, z = (0.0, 0.0, slope[2]) if is_flat else add(slope, along, -dot(slope, along))
            limits.append((x / reach, y / reach, z / reach, (room - wanted) / reach))
        return Reading(limits)

    slack = _slack(hypot(*origin) + reach + wanted, is_convex) / reach
    return _found(Search(read, slack, stride=STRIDE).plain_move(is_convex=False))


def _slack(size: float, is_convex: bool) -> float:
    return size * PRECISION * (1 if is_convex else 1e3)


def _found(move: Vector | None) -> Vector:
    if move is None:
        raise RareCaseError
    return move
