"""Snap Angle: round each Euler angle to a multiple of its step."""

from dataclasses import replace
from itertools import product
from math import radians

import numpy as np

from ...maths.arrays import IDENTITY_3, Floats, Indices, Linears, Mask, Points, norm
from ...maths.detents import detent
from ...maths.rotation.euler import from_euler
from ...maths.rotation.stops import gaps_beside, nearest_stops
from ...maths.tolerances import SAME_VALUE, TINY
from ..core import sketch as styles
from ..core.common import SNAP_SOFTNESS, STAY_WITHIN_LIMITS
from ..core.kernel import Settings
from ..core.old_step import Poses, Step
from ..core.reorientation import Reorientation
from ..core.settings import Number, Off
from ..core.sketch import Sketch
from ..core.stored import Constraint
from .base import OFFSET, OffsetConstraint, Reading
from .dials import Dials
from .kernels import Angles
from .limits_above import LimitsAbove
from .snap_kernel import snap_angles

_MOST_TICKS = 72
_BISECTIONS = 30
_NEIGHBOURS = np.array(list(product((0, -1, 1), repeat=3)))
_NO_STOP = "The limits above allow no step near this pose. Make the step smaller, or turn off Stay Within Limits."


class SnapAngle(OffsetConstraint):
    kind = "SNAP_ANGLE"
    label = "Snap Angle"
    description = "Turn in steps"
    ignores_space = True
    is_limit = False
    icon = "SNAP_INCREMENT"

    settings = {
        "angle_step": Number(
            "Step",
            "The step about each axis; 0 leaves that axis free",
            (radians(15),) * 3,
            unit="ANGLE",
            minimum=0,
            off=Off("Free", radians(15)),
        ),
        "snap_softness": SNAP_SOFTNESS,
        "stay_within_limits": replace(STAY_WITHIN_LIMITS, since_format=2, value_before=False),
        "angle_offset": OFFSET,
    }

    def constrain(self, angles: Points, step: Step) -> Points:
        offsets: Points = step.angle_offset
        return offsets + nearest_stops(angles - offsets, step.angle_step, step.counts_turns)

    def misfit(self, moves: Points) -> Floats:
        # Each spelling has its own steps. Taking the nearer would offer stops that nobody asked for.
        return (norm(moves) > SAME_VALUE).astype(float)

    def in_floats(self, settings: Settings) -> Angles | None:
        return snap_angles(settings)

    def unsolve(self, poses: Poses, step: Step) -> Poses:
        inputs, is_soft = super().unsolve(poses, step), step.active & (step.snap_softness > 0)
        if not is_soft.any():
            return inputs
        reading, limits = self._read(poses, step), LimitsAbove(step, poses)
        stops = self._stops(reading, limits)[0]
        reaches, influence = _reaches(reading, stops, limits), step.influence[:, None]
        # Between a stop and its reach, what is shown never falls as the input rises.
        wanted, low, width = (reading.angles - stops) / reaches, np.zeros_like(stops), 1.0
        for _ in range(_BISECTIONS):
            width /= 2
            tried = low + width
            shown = tried + (detent(tried, step.snap_softness[:, None]) - tried) * influence
            low = np.where((shown < wanted) & (wanted * np.abs(reaches) > SAME_VALUE / 10), tried, low)
        eased = self._turn(poses, reading, stops + reaches * low, np.ones(len(stops)))
        return replace(eased, counts_turns=poses.counts_turns).where(is_soft, inputs)

    def _allowed(self, reading: Reading) -> Points:
        step, limits = reading.step, LimitsAbove(reading.step, reading.poses)
        stops, is_missing = self._stops(reading, limits)
        step.report(is_missing, "NO_PLACE", _NO_STOP)
        if not step.snap_softness.any():
            return stops
        away, softness = reading.angles - stops, step.snap_softness[:, None]
        reaches = _reaches(reading, stops, limits)
        eased = np.where(np.abs(away) > SAME_VALUE, reaches * detent(away / reaches, softness), away * softness)
        shown: Points = stops + eased
        if limits:  # Each angle eases on its own, and together they may cut across the rim of a cone.
            rows = np.arange(len(stops))
            was_legal = limits.allow(rows, _rotations(reading, rows, reading.angles))
            shown = self._within(reading, limits, shown, was_legal & (step.snap_softness > 0))
        return shown

    def _stops(self, reading: Reading, limits: LimitsAbove) -> tuple[Points, Mask]:
        """Return the nearest stops that the limits allow, and the rows that have none."""
        step, stops = reading.step, self.constrain(reading.angles, reading.step)
        rows = np.arange(len(stops))
        refused = ~limits.allow(rows, _rotations(reading, rows, stops)) if limits else np.zeros(len(rows), dtype=bool)
        if not refused.any():
            return stops, refused
        # A limit at part of its influence lets the input stray, so look round where it would hold it.
        middles = self.constrain(self._within(reading, limits, reading.angles, refused), step)
        below, above = (_gaps(step, middles, np.array(side)) for side in (-1, 1))
        tried = middles[:, None] + _NEIGHBOURS * np.where(_NEIGHBOURS < 0, below[:, None], above[:, None])
        is_new = refused[:, None] & ((_NEIGHBOURS == 0) | (step.angle_step[:, None] > 0)).all(axis=2)
        owners = np.nonzero(is_new)[0]
        is_new[is_new] = limits.allow(owners, _rotations(reading, owners, tried[is_new]))
        best = np.where(is_new, norm(tried - reading.angles[:, None]), np.inf).argmin(axis=1)
        found: Mask = is_new[rows, best]
        return np.where(found[:, None], tried[rows, best], stops), refused & ~found

    def _within(self, reading: Reading, limits: LimitsAbove, angles: Points, wanted: Mask) -> Points:
        """Return the angles, held by the limits on the wanted rows."""
        rows = np.arange(len(angles))
        rotations = _rotations(reading, rows, angles)
        if not (strays := wanted & ~limits.allow(rows, rotations)).any():
            return angles
        moves = self._motion(reading._replace(angles=angles), limits.hold(rows, rotations))
        return np.where(strays[:, None], angles + moves, angles)

    def reorient(self, constraint: Constraint, change: Reorientation) -> bool:
        constraint.angle_step = change.by_axis(constraint.angle_step)
        return super().reorient(constraint, change)

    def outline(self, sketch: Sketch, step: Step, shown: Poses, sizes: Floats) -> None:
        dials = Dials(step, shown, sizes)
        angles = dials.angles(step.angle_offset)
        for axis in np.flatnonzero(step.angle_step.any(axis=0)).tolist():
            rows = step.angle_step[:, axis] > 0
            ticks = step.angle_step[:, axis, None] * np.arange(-_MOST_TICKS // 2, _MOST_TICKS // 2 + 1)
            tips = dials.tips(angles, axis, angles[:, axis, None] + np.where(np.abs(ticks) <= np.pi, ticks, np.nan))[
                rows
            ]
            sketch.add_lines(styles.AXES[axis], np.stack((0.92 * tips, tips), axis=2), dials.frames[rows])
            dials.sketch_needle(sketch, axis, rows)


def _rotations(reading: Reading, rows: Indices, angles: Points) -> Linears:
    rotations: Linears = reading.references[rows] @ from_euler(angles, reading.poses.euler_order[rows])
    return rotations


def _gaps(step: Step, stops: Points, sides: Floats) -> Points:
    return gaps_beside(stops - step.angle_offset, sides, step.angle_step, step.counts_turns)


def _reaches(reading: Reading, stops: Points, limits: LimitsAbove) -> Points:
    """Return each detent's reach towards the angles: halfway to the next stop, or all the way if that is illegal."""
    away = reading.angles - stops
    sides = np.copysign(1, away)
    gaps = _gaps(reading.step, stops, sides)
    reaches = gaps / 2
    if limits:
        rows = np.arange(len(stops)).repeat(3)
        beside = (stops[:, None] + IDENTITY_3 * (sides * gaps)[:, None]).reshape(-1, 3)
        reaches = np.where(limits.allow(rows, _rotations(reading, rows, beside)).reshape(-1, 3), reaches, gaps)
    return sides * np.maximum(np.maximum(reaches, np.abs(away)), TINY)
