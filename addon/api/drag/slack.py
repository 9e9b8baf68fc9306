"""How far an input must lead the pointer, so that a drag which starts at a soft limit has no jump and no dead zone.

A soft limit, or partial influence, shows the owner short of its input. A drag that went on from that input would
have to win all the difference back before the owner moved. So the drag aims at the shown position and adds the
difference, which it gives up as soon as the pointer heads away from the limit.
"""

from dataclasses import replace

import numpy as np

from ...kinds.core.step import Poses, Step
from ...maths.arrays import Floats, Points, norm
from ...maths.tolerances import LEAST_RATIO
from .limits import is_hard, position_kind, unsolved


class Slack:
    """The slack of one position step. Positions are (1, 3), in the stack's space."""

    def __init__(self, step: Step, shown: Poses) -> None:
        self._step, self._poses = step, shown
        self.at_start = unsolved([step], shown).position - shown.position
        self.length = float(norm(self.at_start)[0])
        walls = position_kind(step).walls(shown.position, step) if self.length > LEAST_RATIO else []
        self._rooms = [wall.room for wall in walls]  # The most that the pointer has had.

    def lead(self, position: Points) -> Points:
        """Return the input for the position that the pointer asks for."""
        if self.length <= LEAST_RATIO:
            return position
        level = self._level_with_start(position)
        slack = unsolved([self._step], replace(self._poses, position=level)).position - level
        length = float(norm(slack)[0])
        self.length = min(self.length, length)
        return position + slack * (self.length / max(length, LEAST_RATIO))

    def _level_with_start(self, position: Points) -> Points:
        """Return the position, taken back from each wall to the most room that it has had."""
        step, kind = self._step, position_kind(self._step)
        is_full = step.influence[0] >= 1
        level = kind.constrain(position, step) if is_full else position
        band = step.limit_distance * (step.limit_behaviour != "HARD_STOP")
        for index, wall in enumerate(kind.walls(level, step)[: len(self._rooms)]):
            self._rooms[index] = np.maximum(self._rooms[index], wall.room)
            back: Floats = np.maximum(np.minimum(self._rooms[index], np.minimum(band, wall.depth)) - wall.room, 0)
            level = wall.slide(level, back) if is_full else level - wall.normal * back[:, None]
        return level


def slacks_of(steps: list[Step], shown: Poses) -> list[Slack]:
    """Return the slack of each step that has any, from the bottom of the stack up."""
    slacks = []
    for step in reversed(steps):
        if not is_hard(step) and (slack := Slack(step, shown)).length > LEAST_RATIO:
            slacks.append(slack)
            shown = replace(shown, position=shown.position + slack.at_start)
    return slacks
