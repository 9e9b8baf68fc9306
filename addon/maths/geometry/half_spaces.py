"""Steps that meet linear limits on three unknowns, in plain floats."""

from collections.abc import Sequence
from math import inf, sqrt

from ..scalar import ZERO, Vector, add, cross, dot, scaled
from ..tolerances import EXACT, TINY

# (x, y, z, room): a step d is legal where (x, y, z) . d + room >= 0.
HalfSpace = Sequence[float]

_EXCHANGES = 24


def nearest_step(wanted: Vector, limits: Sequence[HalfSpace], slack: float) -> Vector | None:
    """Return the legal step that is nearest to a wanted one, or None if there is none.

    This is the dual method of Goldfarb and Idnani: press against the worst limit, and let go of those that pull.
    """
    step = wanted
    normals: list[Vector] = []
    forces: list[float] = []
    for _ in range(_EXCHANGES):
        u, v, w = step
        worst, found = -slack, None
        for x, y, z, room in limits:
            if (left := x * u + y * v + z * w + room) < worst:
                worst, found = left, (x, y, z)
        if found is None:
            return step
        force = 0.0
        while True:
            shares, free = _split(found, normals)
            freedom = dot(free, free)
            needed = -worst / freedom if freedom > EXACT * dot(found, found) + TINY else inf
            bearable, weakest = inf, 0
            for index, share in enumerate(shares):
                if share > EXACT and forces[index] < bearable * share:
                    bearable, weakest = forces[index] / share, index
            push = min(needed, bearable)
            if not push < inf:
                return None
            step, worst, force = add(step, free, push), worst + push * freedom, force + push
            forces = [each - push * share for each, share in zip(forces, shares, strict=True)]
            if needed <= bearable:
                break
            del normals[weakest], forces[weakest]
        normals.append(found)
        forces.append(force)
    return None


def _split(vector: Vector, normals: list[Vector]) -> tuple[Sequence[float], Vector]:
    """Return a vector as multiples of up to three independent normals, and the rest at right angles to them."""
    if not normals:
        return (), vector
    first = normals[0]
    if len(normals) == 1:
        share = dot(vector, first) / dot(first, first)
        return (share,), add(vector, first, -share)
    second, across = normals[1], cross(first, normals[1])
    third = normals[2] if len(normals) == 3 else across
    volume = dot(across, third) or TINY
    shares = [dot(vector, each) / volume for each in (cross(second, third), cross(third, first), across)]
    return (shares, ZERO) if len(normals) == 3 else (shares[:2], scaled(across, shares[2]))


def overlap(limits: Sequence[HalfSpace]) -> float:
    """Return the root of the sum of squares of the rooms that are negative."""
    return sqrt(sum(room * room for *_, room in limits if room < 0))


def push_of(limits: Sequence[HalfSpace]) -> Vector:
    """Return the way in which half the square of the overlap falls, times how fast."""
    push = ZERO
    for x, y, z, room in limits:
        if room < 0:
            push = add(push, (x, y, z), -room)
    return push


def easing_step(push: Vector, stiff: Sequence[Vector], damping: float) -> Vector:
    """Return how far a push goes against a spring along each stiff way, and one of `damping` along all."""
    first, second, third = (damping, 0.0, 0.0), (0.0, damping, 0.0), (0.0, 0.0, damping)
    for way in stiff:
        first, second, third = add(first, way, way[0]), add(second, way, way[1]), add(third, way, way[2])
    x, y, z = _split(push, [first, second, third])[0]
    return x, y, z
