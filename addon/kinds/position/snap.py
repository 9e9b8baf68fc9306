"""What Snap to Grid and Snap to Points share: softness, and staying within the limits above."""

from abc import abstractmethod
from dataclasses import replace

import numpy as np

from ...maths.arrays import IDENTITY_3, Mask, Points
from ..core import common
from ..core.old_step import Poses, Step
from .base import PositionConstraint, acting
from .limits_above import LimitsAbove

SETTINGS = {"snap_softness": common.SNAP_SOFTNESS, "stay_within_limits": common.STAY_WITHIN_LIMITS}


class Snap(PositionConstraint):
    is_snap = True

    @abstractmethod
    def snapped(self, positions: Points, step: Step, limits: LimitsAbove) -> Points:
        """Return where the snap puts these positions, with its softness."""

    @abstractmethod
    def unsnapped(self, shown: Points, step: Step) -> Points:
        """Return about the inputs that a soft snap shows at these places."""

    def constrain(self, positions: Points, step: Step) -> Points:
        limits = LimitsAbove(step)
        places, soft = self.snapped(positions, step, limits), np.flatnonzero(step.snap_softness)
        if limits and len(soft):  # The way from one stop to the next may cut a bend of the limits.
            places = places.copy()
            places[soft] = limits.slide_in(soft, places[soft], IDENTITY_3[None].repeat(len(soft), axis=0))
        return places

    def is_hard_stop(self, step: Step) -> Mask:
        rows: Mask = super().is_hard_stop(step) & (step.snap_softness == 0)
        return rows

    def unsolve(self, poses: Poses, step: Step) -> Poses:
        inputs, soft = super().unsolve(poses, step), acting(step) & (step.snap_softness > 0)
        if not soft.any():
            return inputs
        eased = self._polished(self.unsnapped(poses.position, step), poses.position, step)
        return replace(poses, position=np.where(soft[:, None], eased, inputs.position))
