"""The rigid motions that take a clip on to the ground."""

from math import atan2, hypot, radians
from typing import NamedTuple

from ..limb.turns import carrying
from ..rotation.rotations import about, from_vector
from ..scalar import ZERO, Affine, Linear, Vector, add, multiply, subtract, unit
from ..tolerances import TINY

UP = 0.0, 0.0, 1.0
_STEEPEST = radians(40)


class Move(NamedTuple):
    """What is done to a foot or a body, but for its height."""

    shift: complex = 0j
    tilt: complex = 0j  # A rotation vector.
    twist: float = 0.0

    def towards(self, other: "Move", share: float) -> "Move":
        shift, tilt, twist = other.shift - self.shift, other.tilt - self.tilt, other.twist - self.twist
        return Move(self.shift + share * shift, self.tilt + share * tilt, self.twist + share * twist)

    @property
    def linear(self) -> Linear:
        return multiply(from_vector((self.tilt.real, self.tilt.imag, 0.0)), about(0.0, 0.0, 1.0, self.twist))

    def shifted(self, point: Vector, lift: float = 0.0) -> Vector:
        return add(point, (self.shift.real, self.shift.imag, lift))


class Change(NamedTuple):
    """A move about a place in the world."""

    pivot: Vector = ZERO
    move: Move = Move()
    lift: float = 0.0

    def towards(self, other: "Change", share: float) -> "Change":
        pivot, lift = add(self.pivot, subtract(other.pivot, self.pivot), share), other.lift - self.lift
        return Change(pivot, self.move.towards(other.move, share), self.lift + share * lift)

    def matrix(self, share: float = 1.0) -> Affine:
        move = Move().towards(self.move, share)
        return carrying(move.linear, self.pivot, move.shifted(self.pivot, share * self.lift))


def tilt_to(normal: Vector) -> complex:
    """Return the rotation vector that takes up towards a normal."""
    x, y, z = normal
    return complex(-y, x) * min(atan2(hypot(x, y), z), _STEEPEST) / (hypot(x, y) + TINY)


def heading_of(line: Vector) -> Vector:
    """Return the level direction of a line, or any if it has none."""
    return unit((line[0], line[1], 0.0), (1.0, 0.0, 0.0))


def in_plan(point: Vector) -> complex:
    """Return a point as seen from above."""
    return complex(point[0], point[1])
