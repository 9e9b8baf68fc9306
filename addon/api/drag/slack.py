"""How far an input must lead the pointer, so that a drag which starts at a soft limit has no jump and no dead zone.

A soft limit, or partial influence, shows the owner short of its input. A drag that went on from that input would
have to win all the difference back before the owner moved. So the drag aims at the shown position and adds the
difference, which it gives up as soon as the pointer heads away from the limit.
"""

import numpy as np

from ...kinds.core.run import run_steps
from ...kinds.core.step import Pose, Step
from ...maths.arrays import Floats, as_floats, norm
from ...maths.scalar import Vector, add
from ...maths.tolerances import LEAST_RATIO
from .limits import is_hard, position_kind, unsolved


class Slack:
    """The slack of one position step. Positions are in the stack's space."""

    def __init__(self, step: Step, shown: Pose) -> None:
        self._step, self._shown = step, shown
        self.at_start = self._at(np.array(shown.position))
        self.length = float(norm(self.at_start))
        walls = position_kind(step).walls_at(shown, step) if self.length > LEAST_RATIO else []
        self._rooms = [wall.room for wall in walls]  # The most that the pointer has had.

    def lead(self, position: Floats) -> Floats:
        """Return the input for the position that the pointer asks for."""
        if self.length <= LEAST_RATIO:
            return position
        slack = self._at(np.array(self._level_with_start(as_floats(position))))
        length = float(norm(slack))
        self.length = min(self.length, length)
        return position + slack * (self.length / max(length, LEAST_RATIO))

    def _at(self, position: Floats) -> Floats:
        return np.array(unsolved([self._step], self._shown.moved(as_floats(position))).position) - position

    def _level_with_start(self, position: Vector) -> Vector:
        """Return the position, taken back from each wall to the most room that it has had."""
        step, is_full = self._step, self._step.influence >= 1
        level = run_steps([step.hard()], self._shown.moved(position)).position if is_full else position
        band = step.limit_distance * (step.limit_behaviour != "HARD_STOP")
        walls = position_kind(step).walls_at(self._shown.moved(level), step)
        for index, wall in enumerate(walls[: len(self._rooms)]):
            self._rooms[index] = max(self._rooms[index], wall.room)
            back = max(min(self._rooms[index], band, wall.depth) - wall.room, 0.0)
            level = wall.slide(level, back) if is_full else add(level, wall.normal, -back)
        return level


def slacks_of(steps: list[Step], shown: Pose) -> list[Slack]:
    """Return the slack of each step that has any, from the bottom of the stack up."""
    slacks = []
    for step in reversed(steps):
        if not is_hard(step) and (slack := Slack(step, shown)).length > LEAST_RATIO:
            slacks.append(slack)
            shown = shown.moved(add(shown.position, as_floats(slack.at_start)))
    return slacks
