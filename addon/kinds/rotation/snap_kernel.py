"""Snap Angle for one owner in plain floats."""

from collections.abc import Callable
from math import copysign, dist, pi, remainder

from ...maths.detents import detent
from ...maths.rotation.scalar import from_euler, nearest_euler
from ...maths.rotation.stops import gap_beside, nearest_stop
from ...maths.scalar import Linear, RareCaseError, Vector
from ...maths.scalar_search import Choices, nearest_allowed
from ...maths.tolerances import SAME_ANGLE, SAME_POSE, SAME_VALUE
from ..core.kernel import Kernel, Settings, hard_limits
from ..core.step import Pose
from .kernels import Angles, Reading, Rule, beyond, euler_angles
from .limits_above import is_limit

Allows = Callable[[Vector], bool]
_UNMIRRORED = (1.0, 1.0, 1.0)


def snap_angles(settings: Settings) -> Angles | None:
    values = settings.values
    steps, offsets = values["angle_step"], values["angle_offset"]
    softness: float = values["snap_softness"]
    (step_x, step_y, step_z), (u, v, w) = steps, offsets
    limits = hard_limits(settings.above, is_limit) if values["stay_within_limits"] else []
    if limits is None:
        return None

    def nearest(angles: Vector, counts: bool) -> Vector:
        x, y, z = angles
        return (
            u + nearest_stop(x - u, step_x, counts),
            v + nearest_stop(y - v, step_y, counts),
            w + nearest_stop(z - w, step_z, counts),
        )

    rule = Rule(nearest, misfit=lambda first, second: dist(first, second) > SAME_VALUE)
    if not any(offsets) and all(not step or abs(remainder(pi, step)) < SAME_ANGLE for step in steps):
        # The other spelling is as far from its stops, but for rounding. Those are within half a step of it.
        size = beyond(step / 2 for step in steps)
        rule = rule._replace(least_other=lambda angles: 1 + size(angles) ** 2)
    plain = euler_angles(settings, rule)
    if not (limits or softness):
        return plain

    def gap(stops: Vector, axis: int, side: float, counts: bool) -> float:
        return gap_beside(stops[axis] - offsets[axis], side, steps[axis], counts)

    def choices(angles: Vector, stops: Vector, axis: int, counts: bool) -> Choices:
        sides = (0, -1, 1) if steps[axis] else (0,)
        places = [stops[axis] + (side and side * gap(stops, axis, side, counts)) for side in sides]
        return sorted([((place - angles[axis]) ** 2, place) for place in places])

    def eased(angles: Vector, stops: Vector, axis: int, counts: bool, allows: Allows | None) -> float:
        away = angles[axis] - stops[axis]
        if abs(away) <= SAME_VALUE:
            return stops[axis] + away * softness
        side = copysign(1, away)
        whole, beside = gap(stops, axis, side, counts), list(stops)
        beside[axis] += side * whole
        reach = whole / 2 if allows is None or allows((beside[0], beside[1], beside[2])) else whole
        reach = max(reach, abs(away))
        return stops[axis] + side * reach * detent(abs(away) / reach, softness)

    def read(pose: Pose) -> Reading | None:
        reading = plain.read(pose)
        if reading is None:
            return None
        rotation, angles, counts, stops = reading
        try:
            allows = _judge(limits, pose, rotation, plain) if limits else None
            if allows and not allows(stops):
                if not allows(angles):
                    return None
                stops = nearest_allowed([choices(angles, stops, axis, counts) for axis in range(3)], allows)
            if softness:
                x, y, z = [eased(angles, stops, axis, counts, allows) for axis in range(3)]
                stops = x, y, z
                if allows and not allows(stops):
                    return None
        except RareCaseError:
            return None
        return rotation, angles, counts, stops

    return Angles(read, plain.spell)


def _judge(limits: list[Kernel], pose: Pose, start: Linear, way: Angles) -> Allows:
    """Return what `LimitsAbove.allow` is for this pose, taking the snap's angles."""
    order, channels = pose.euler_order, pose.euler

    def is_legal(rotation: Linear, counts: bool) -> bool:
        angles = nearest_euler(rotation, order, channels) if counts else channels
        tried = Pose(pose.position, rotation, _UNMIRRORED, order, angles, counts)
        for limit in limits:
            held = limit(tried)
            if held is None:
                raise RareCaseError
            if held is not tried and dist(held.linear, rotation) > SAME_VALUE:
                return False
        return True

    counts = (
        (pose.counts_turns or max(map(abs, channels)) > pi)
        and dist(from_euler(channels, order), start) < SAME_POSE
        and (pose.counts_turns or is_legal(start, True))
    )
    return lambda angles: is_legal(way.spell(angles, order), counts)
