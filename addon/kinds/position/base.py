"""The base of every kind that limits where its owner is."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from ...maths import soft
from ...maths.arrays import IDENTITY_3, Floats, Mask, Points, as_floats, norm, turn, unit
from ...maths.geometry.walls import Wall, gradient, straight_wall
from ...maths.scalar import Vector
from ...maths.tolerances import CLOSE_ENOUGH, NUDGE
from ..core import common, place_limit
from ..core.kernel import Settings, as_poses
from ..core.meeting import PlaceLimit
from ..core.old_kind import as_old, changed_pose
from ..core.old_step import Poses, Step
from ..core.settings import Section
from ..core.step import Pose
from ..core.stored import Constraint

_POLISH_STEPS = 20
# Nearest points on meshes are single precision, so slopes are measured over this share of the band.
_POLISH_REACH = 1e-2
_POLISH_SHARES = (1, 0.5, 0.1)


class PositionConstraint(PlaceLimit):
    """Write `constrain`, and `distance_to_limit` for soft limits. Influence and dragging follow from those.

    Positions are (N, 3) arrays in the stack's space, with a row for each owner. Never write into them.
    """

    group = "Position"
    family_settings = common.SOFT_LENGTH
    sections: ClassVar[tuple[Section, ...]] = (common.SOFT_SECTION,)

    @abstractmethod
    def constrain(self, positions: Points, step: Step) -> Points:
        """Return the nearest legal positions."""

    def distance_to_limit(self, positions: Points, step: Step) -> Floats:
        """Return the room left: positive where legal, negative past the limit, inf where there is none."""
        return np.full(len(positions), np.inf)

    def walls(self, positions: Points, step: Step) -> list[Wall]:
        """Return the limits that are eased apart. By default there is one, across the slope of the room."""
        room = self.distance_to_limit(positions, step)
        limited = np.isfinite(room)
        if not limited.any():
            return []
        reach = NUDGE * (1 + norm(positions))
        normal = -unit(gradient(lambda probes: self.distance_to_limit(probes, step), positions, reach), np.zeros(3))
        # Where a band's width inwards has less room than that, the middle of the region lies halfway between.
        band = step.limit_distance
        inner = self.distance_to_limit(positions + normal * np.where(limited, room - band, 0)[:, None], step)
        return [straight_wall(room, np.maximum((band + inner) / 2, 0), normal)]

    def has_limit(self, constraint: Constraint) -> bool:
        """Tell whether a stored constraint has a limit that can be soft."""
        return type(self).distance_to_limit is not PositionConstraint.distance_to_limit

    def is_hard_stop(self, step: Step) -> Mask:
        """Return the rows on which the step's results are their own nearest inputs."""
        rows: Mask = (step.influence >= 1) & (step.limit_behaviour == "HARD_STOP")
        return rows

    def under_ray(self, origins: Points, directions: Points, near: Points, step: Step) -> Points | None:
        """Return the places on the step's shape under or nearest to rays, or None if it holds owners to no shape.

        Of several such places, the one nearest to `near` wins.
        """
        return None

    def walls_at(self, pose: Pose, step: Settings) -> list[place_limit.Wall]:
        def as_wall(wall: Wall) -> place_limit.Wall:
            def slide(point: Vector, gain: float) -> Any:
                return as_floats(wall.slide(np.array([point]), np.array([gain])))

            normal = as_floats(wall.normal)
            return place_limit.Wall(float(wall.room[0]), float(wall.depth[0]), normal, normal, slide)

        old = replace(as_old(step), owner_linear=np.reshape(pose.linear, (1, 3, 3)))
        return list(map(as_wall, self.walls(np.array([pose.position]), old)))

    def place_under_ray(self, origin: Vector, direction: Vector, near: Pose, step: Settings) -> Vector | None:
        old = replace(as_old(step), owner_linear=np.reshape(near.linear, (1, 3, 3)))
        places = self.under_ray(np.array([origin]), np.array([direction]), np.array([near.position]), old)
        return None if places is None else as_floats(places)

    def input_for(self, pose: Pose, step: Settings) -> Pose:
        old = replace(as_old(step), owner_linear=np.reshape(pose.linear, (1, 3, 3)))
        return changed_pose(pose, self.unsolve(as_poses([pose]), old))

    def shows(self, name: str, constraint: Constraint) -> bool:
        if name not in common.SOFT_LENGTH:
            return True
        return self.has_limit(constraint) and (name == "limit_behaviour" or constraint.limit_behaviour != "HARD_STOP")

    def soft_walls(self, positions: Points, step: Step) -> list[tuple[Wall, Floats]]:
        if not (power := soft.POWERS.get(step.limit_behaviour)):
            return []
        bands = [(wall, _band(wall, step)) for wall in self.walls(positions, step)]
        return [
            (wall, soft.ease(np.minimum(wall.room, band), band, step.limit_strength, power)) for wall, band in bands
        ]

    def solve(self, poses: Poses, step: Step) -> Poses:
        shown = self._shown(poses.position, step)
        return poses if shown is poses.position else replace(poses, position=shown)

    def room(self, poses: Poses, step: Step) -> Floats:
        return self.distance_to_limit(poses.position, step)

    def unsolve(self, poses: Poses, step: Step) -> Poses:
        """Return the nearest inputs that show these poses. For a hard stop at full influence, the poses themselves."""
        shown, power = poses.position, soft.POWERS.get(step.limit_behaviour)
        partial = acting(step) & (step.influence < 1)
        if not (power or partial.any()):
            return poses
        inputs = self._uneased(shown, step, power) if power else shown
        if partial.any():
            lever = step.influence / np.where(partial, 1 - step.influence, np.inf)
            unblended = shown + (shown - self.constrain(shown, step)) * lever[:, None]
            inputs = np.where(partial[:, None], unblended, inputs)
        if power:
            inputs = self._polished(inputs, shown, step)
        return replace(poses, position=np.where(acting(step)[:, None], inputs, shown))

    def _shown(self, positions: Points, step: Step) -> Points:
        held = self.constrain(positions, step)
        if power := soft.POWERS.get(step.limit_behaviour):
            eased = held
            for wall in self.walls(positions, step):
                room = soft.ease(wall.room, _band(wall, step), step.limit_strength, power)
                eased = wall.slide(eased, _gain(wall, room))
            if eased is not held:  # In a sharp corner, the way back from one wall may lead through another.
                held = np.where((eased != held).any(axis=1)[:, None], self.constrain(eased, step), held)
        if held is positions or step.influence.min() >= 1:
            return held
        influence = step.influence[:, None]
        return np.where(influence >= 1, held, positions + (held - positions) * influence)

    def _uneased(self, shown: Points, step: Step, power: int) -> Points:
        """Slide up to each wall, then go on past it along its normal there."""
        inputs, overshoots = shown, []
        for wall in self.walls(shown, step):
            room = soft.unease(wall.room, _band(wall, step), step.limit_strength, power)
            inputs = wall.slide(inputs, _gain(wall, room))
            overshoots.append(np.where(room == wall.room, 0, np.maximum(-room, 0)))
        for wall, overshoot in zip(self.walls(inputs, step), overshoots, strict=True):
            inputs = inputs + wall.normal * overshoot[:, None]
        return inputs

    def _polished(self, inputs: Points, shown: Points, step: Step) -> Points:
        """Fix by Newton's method what `_uneased` leaves: walls that act on each other, and partial influence."""
        errors = self._shown(inputs, step) - shown
        reach = _POLISH_REACH * step.limit_distance[:, None] + CLOSE_ENOUGH
        pending = acting(step)
        for _ in range(_POLISH_STEPS):
            pending = pending & (norm(errors) > CLOSE_ENOUGH)
            if not pending.any():
                break
            moves = [self._shown(inputs + axis * reach, step) - shown - errors for axis in IDENTITY_3]
            slopes = np.nan_to_num(np.stack(moves, axis=2) / reach[:, None])
            change = turn(np.linalg.pinv(slopes, 1e-5), errors)
            stuck = pending
            for share in _POLISH_SHARES:
                tried = inputs - share * change
                tried_errors = self._shown(tried, step) - shown
                better = (stuck & (norm(tried_errors) < 0.99 * norm(errors)))[:, None]
                inputs, errors = np.where(better, tried, inputs), np.where(better, tried_errors, errors)
                stuck = stuck & ~better[:, 0]
            pending = pending & ~stuck
        return inputs


def acting(step: Step) -> Mask:
    """Return the rows on which a step has any effect."""
    return step.solvable() & (step.influence > 0)


def _band(wall: Wall, step: Step) -> Floats:
    band: Floats = np.minimum(step.limit_distance, wall.depth)
    return band


def _gain(wall: Wall, room: Floats) -> Floats:
    """Return how far legal points slide to get from the wall's room to this one."""
    same = room == wall.room  # Infinite rooms too, which cannot be subtracted.
    return np.maximum(np.where(same, 0, room), 0) - np.maximum(np.where(same, 0, wall.room), 0)
