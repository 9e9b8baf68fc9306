"""Choose which Euler spelling of a pose a rotation constraint acts on, where whole turns do not count."""

from typing import Protocol

import numpy as np

from ...maths.arrays import Floats, Indices, Points, dot
from ...maths.rotation import euler
from ...maths.tolerances import IN_LINE, SAME_ANGLE
from ..core.old_step import Step


class Judge(Protocol):
    """What the choice asks of a `RotationConstraint`."""

    def constrain(self, angles: Points, step: Step) -> Points: ...
    def distance_to_limit(self, angles: Points, step: Step) -> Floats: ...
    def misfit(self, moves: Points) -> Floats: ...


def choose_spelling(kind: Judge, spellings: tuple[Points, ...], orders: Indices, step: Step) -> Points:
    """Return the legal spelling, or else the one that is nearer to being legal."""
    spellings = tuple(_slide_into_limits(kind, angles, orders, step) for angles in spellings)
    first, second = (_cost(kind, angles, step) for angles in spellings)
    return np.where((second < first)[:, None], spellings[1], spellings[0])


def _cost(kind: Judge, angles: Points, step: Step) -> Floats:
    allowed = kind.constrain(angles, step)
    # Large angles weigh against a spelling, or half turns on two free axes would excuse most poses past a limit.
    # As a factor, the weight still lets a pose that has barely left a limit come straight back.
    sizes = euler.wrap(allowed)  # Or the sign of half a turn, which noise decides, would choose.
    costs = kind.misfit(allowed - angles) * (1 + dot(sizes, sizes))
    if step.limit_behaviour != "HARD_STOP":
        # Of two legal spellings, the one with more room is the one to ease.
        costs = costs - SAME_ANGLE * np.clip(kind.distance_to_limit(angles, step), 0, np.pi)
    # A plain turn about one axis is read as just that. A hinge limited to 0..180 would otherwise have no illegal pose.
    is_hinge = (np.maximum(np.abs(angles), np.abs(allowed)) < IN_LINE).sum(axis=1) >= 2
    return np.where(is_hinge, -np.inf, costs)


def _slide_into_limits(kind: Judge, angles: Points, orders: Indices, step: Step) -> Points:
    """In gimbal lock two angles trade freely, so let each in turn take what the other may not have."""
    slides = euler.gimbal_slides(angles, orders)
    if slides.any():
        for axis in range(3):
            wanted = kind.constrain(angles, step)[:, axis] - angles[:, axis]
            angles = angles + slides * (wanted * slides[:, axis])[:, None]
    return angles
