"""The base of every kind that changes orientation only, built in or from another add-on."""

from abc import abstractmethod
from dataclasses import replace
from typing import ClassVar, NamedTuple

import numpy as np

from ...maths import soft
from ...maths.arrays import Floats, Indices, Linears, Mask, Points, norm
from ...maths.rotation import euler
from ...maths.rotation.edges import Edges, probe_edges
from ...maths.rotation.rotations import partial_turns, transposed
from ...maths.tolerances import ROUNDING, SAME_ANGLE
from ..core.arrival import Arrival, tidy
from ..core.common import ORIGIN, SOFT_ANGLE, SOFT_SECTION
from ..core.kernel import Kernel, Settings
from ..core.old_kind import OldKind, as_old
from ..core.old_step import Poses, Step
from ..core.reorientation import Reorientation
from ..core.settings import Number, Section, Toggle
from ..core.stored import Constraint
from ..core.turning import orientation_of, with_turn
from .kernels import Angles, turning_kernel
from .kind import RotationKind
from .spelling import choose_spelling

AXES = Toggle("Axes", "The Euler axes that this constraint acts on", (True, True, True))
REFERENCE = Number("Reference", "Where angles are measured from, in the owner's Euler order", ORIGIN, unit="ANGLE")
OFFSET = Number(
    "Offset", "The angle about each axis that is held, or that steps start from", ORIGIN, unit="ANGLE", since_format=2
)

# What `unsolve` tries as the most that an input may pass its limit, when the exact one wraps round the circle.
_OVERSHOOTS = (np.inf, *(np.pi * 0.8**power for power in range(20)), 0.0)
_SECANT_STEPS = 40


class Reading(NamedTuple):
    """Poses as a kind sees them."""

    rotations: Linears  # In the stack's space.
    references: Linears
    angles: Points
    step: Step  # With `counts_turns` among its values.
    poses: Poses


class RotationConstraint(OldKind, RotationKind):
    """Write `constrain`, and `distance_to_limit` if there is a limit. Influence, soft limits and drag follow.

    Both get (N, 3) Euler angles from `reference`, as X, Y, Z. Where `step.counts_turns` they are the owner's own
    channels; elsewhere each spelling of the pose is tried. So both run several times, and must not write into `angles`.
    """

    group = "Rotation"
    icon = "CON_ROTLIMIT"
    reads_angles = True
    family_settings = {"reference": REFERENCE, **SOFT_ANGLE}
    sections: ClassVar[tuple[Section, ...]] = (SOFT_SECTION, Section("Reference", ("reference",), is_closed=True))
    is_limit: ClassVar[bool] = True  # Whether a snap below it stays within what it allows.

    @abstractmethod
    def constrain(self, angles: Points, step: Step) -> Points:
        """Return the allowed angles nearest to these."""

    def distance_to_limit(self, angles: Points, step: Step) -> Floats:
        """Return the angle left before the limit, as (N,): negative past it, inf where there is none."""
        return np.full(len(angles), np.inf)

    def check(self, step: Step) -> None:
        """Report settings that contradict each other."""

    def free_axes(self, step: Step) -> Mask:
        """Return (N, 3): the axes about which the owner can still turn."""
        return np.ones((len(step.active), 3), dtype=bool)

    def turning_axes(self, step: Settings) -> tuple[bool, bool, bool]:
        x, y, z = self.free_axes(as_old(step))[0].tolist()
        return x, y, z

    def edges(self, angles: Points, step: Step) -> Edges:
        """Return the limits that are eased. A kind with several, such as one to an axis, eases them apart."""
        return probe_edges(lambda probes: self.distance_to_limit(probes, step), angles, step.limit_angle)

    def misfit(self, moves: Points) -> Floats:
        """Return how much it counts against a spelling that `constrain` moves it by this much."""
        return norm(moves)

    def spellings(self, rotations: Linears, orders: Indices) -> tuple[Points, ...]:
        """Return each way to write these rotations as angles."""
        return euler.to_euler(rotations, orders)

    def rotations(self, angles: Points, orders: Indices) -> Linears:
        """Return the rotations that these angles spell."""
        return euler.from_euler(angles, orders)

    def may_count_turns(self, step: Step) -> Mask:
        """Return the rows whose angles are the owner's channels, if nothing above has turned it."""
        unreferenced: Mask = ~step.reference.any(axis=1)
        return unreferenced & self.has_euler_angles

    def shows(self, name: str, constraint: Constraint) -> bool:
        if name not in SOFT_ANGLE:
            return True
        has_limit = type(self).distance_to_limit is not RotationConstraint.distance_to_limit
        return has_limit and (name == "limit_behaviour" or constraint.limit_behaviour != "HARD_STOP")

    def can_fit(self, constraint: Constraint) -> bool:
        return self.shows("reference", constraint)

    def fit(self, constraint: Constraint, arrival: Arrival) -> None:
        constraint.reference = arrived_angles(arrival)

    def mirror(self, constraint: Constraint) -> None:
        constraint.reference[1:] = -constraint.reference[1], -constraint.reference[2]

    def reorient(self, constraint: Constraint, change: Reorientation) -> bool:
        constraint.reference = change.orientation(constraint.reference)
        return change.keeps_angles and type(self).mirror is RotationConstraint.mirror

    def solve(self, poses: Poses, step: Step) -> Poses:
        self.check(step)
        reading = self._read(poses, step)
        return self._turn(poses, reading, self._allowed(reading), step.influence)

    def kernel(self, settings: Settings) -> Kernel | None:
        way = self.in_floats(settings)
        return way and turning_kernel(way, settings)

    def in_floats(self, settings: Settings) -> Angles | None:
        """Return how one constraint reads and limits a pose in plain floats, or None to leave it to `solve`."""
        return None

    def room(self, poses: Poses, step: Step) -> Floats:
        reading = self._read(poses, step)
        return self.distance_to_limit(reading.angles, reading.step)

    def held(self, poses: Poses, step: Step) -> Poses:
        """Return the poses as a hard stop at full influence shows them."""
        reading = self._read(poses, step)
        return self._turn(poses, reading, self.constrain(reading.angles, reading.step), np.ones(len(step.active)))

    def unsolve(self, poses: Poses, step: Step) -> Poses:
        """Return the nearest inputs that show these poses. For a hard stop at full influence, the poses themselves.

        Whole turns count where `poses` says that they do, and go on counting in the result.
        """
        reading, influence = self._read(poses, step), step.influence * step.active
        inputs = poses
        if step.limit_behaviour != "HARD_STOP":
            inputs = self._uneased(poses, reading).where(influence == 1, inputs)
        if (fades := (influence > 0) & (influence < 1)).any():
            inputs = self._unblended(poses, reading).where(fades, inputs)
        return inputs

    def _read(self, poses: Poses, step: Step) -> Reading:
        orders = poses.euler_order
        rotations, spelt = orientation_of(poses)
        references = step.kept("references", lambda: euler.from_euler(step.reference, orders), step.reference, orders)
        counts = poses.counts_turns & spelt & self.may_count_turns(step)
        step = replace(step, values={**step.values, "counts_turns": counts})
        if counts.all():
            return Reading(rotations, references, poses.euler, step, poses)
        spellings = self.spellings(transposed(references) @ rotations, orders)
        chosen = choose_spelling(self, spellings, orders, step) if self.has_euler_angles else spellings[0]
        return Reading(rotations, references, np.where(counts[:, None], poses.euler, chosen), step, poses)

    def _bands(self, reading: Reading) -> tuple[Edges, tuple[Floats, Floats, int]]:
        """Return the limits, and the band, strength and power with which each is eased."""
        step = reading.step
        edges = self.edges(reading.angles, step)
        bands = np.minimum(step.limit_angle[:, None], edges.depths)
        return edges, (bands, step.limit_strength[:, None], soft.POWERS[step.limit_behaviour])

    def _allowed(self, reading: Reading) -> Points:
        allowed = self.constrain(reading.angles, reading.step)
        if reading.step.limit_behaviour == "HARD_STOP":
            return allowed
        edges, shape = self._bands(reading)
        rooms = np.minimum(edges.rooms, shape[0])
        pushes = soft.ease(rooms, *shape) - np.maximum(rooms, 0)
        return self.constrain(allowed + np.einsum("nk,nki->ni", pushes, edges.normals), reading.step)

    def _turn(self, poses: Poses, reading: Reading, angles: Points, influence: Floats) -> Poses:
        """Return the poses turned this share of the way to these angles."""
        moves = angles - reading.angles
        turned = ~(np.abs(moves).max(axis=1) <= SAME_ANGLE) & (influence > 0)  # NaN goes on, to be reported.
        if not turned.any():
            return poses
        counts, orders = reading.step.counts_turns, poses.euler_order
        angles = reading.angles + moves * np.where(counts, influence, 1)[:, None]
        turns: Linears = reading.references @ self.rotations(angles, orders) @ transposed(reading.rotations)
        if not counts.all():
            if influence.min() < 1:
                turns = partial_turns(turns, np.where(counts, 1, influence))
            nearest = euler.nearest_euler(turns @ reading.rotations, orders, poses.euler)
            angles = np.where(counts[:, None], angles, nearest)
        # A scale that is only rounding is dropped, as in the kernel, which saves two products by that.
        is_scaled = np.linalg.norm(poses.linear - reading.rotations, axis=(1, 2), keepdims=True) > ROUNDING
        return with_turn(poses, turned, turns @ np.where(is_scaled, poses.linear, reading.rotations), angles)

    def _motion(self, reading: Reading, towards: Poses) -> Points:
        """Return the change of angles from a reading to other poses."""
        rotations, spelt = orientation_of(towards)
        spellings = self.spellings(transposed(reading.references) @ rotations, towards.euler_order)
        counts = (reading.step.counts_turns & towards.counts_turns & spelt)[:, None]
        return np.where(counts, towards.euler, euler.nearest_spelling(spellings, reading.angles)) - reading.angles

    def _attempt(self, poses: Poses, reading: Reading, angles: Points) -> tuple[Poses, Poses, Floats]:
        """Return the inputs with these angles, what they show, and how far that is from `poses`."""
        inputs = replace(self._turn(poses, reading, angles, np.ones(len(angles))), counts_turns=poses.counts_turns)
        seen = self._read(inputs, reading.step)
        shown = self._turn(inputs, seen, self._allowed(seen), seen.step.influence)
        errors = np.abs(orientation_of(shown)[0] - reading.rotations).max(axis=(1, 2))
        return inputs, replace(shown, counts_turns=poses.counts_turns), errors

    def _uneased(self, poses: Poses, reading: Reading) -> Poses:
        edges, shape = self._bands(reading)
        rooms = np.minimum(edges.rooms, shape[0])
        wanted = soft.unease(rooms, *shape)
        best, least_errors = poses, np.full(len(rooms), np.inf)
        for overshoot in _OVERSHOOTS:
            pushes = np.minimum(np.maximum(wanted, -overshoot) - rooms, 0)
            angles = reading.angles + np.einsum("nk,nki->ni", pushes, edges.normals)
            inputs, _, errors = self._attempt(poses, reading, angles)
            best = inputs.where(errors < least_errors - SAME_ANGLE, best)
            least_errors = np.minimum(errors, least_errors)
            if not (least_errors > SAME_ANGLE).any():
                break
        return best

    def _unblended(self, poses: Poses, reading: Reading) -> Poses:
        """Search by the secant method. Under partial influence the slope is never flat, so it has an answer."""
        least_slopes = np.maximum(1 - reading.step.influence, SAME_ANGLE)[:, None]
        angles = reading.angles
        moves = misses = np.zeros_like(angles)
        best, least_errors = poses, np.full(len(angles), np.inf)
        for _ in range(_SECANT_STEPS):
            inputs, shown, errors = self._attempt(poses, reading, angles)
            best, least_errors = inputs.where(errors < least_errors, best), np.minimum(errors, least_errors)
            if not (least_errors > SAME_ANGLE).any():
                break
            misses, earlier = self._motion(reading, shown), misses
            slopes = np.where(moves == 0, 1, (misses - earlier) / np.where(moves == 0, 1, moves))
            moves = -misses / np.clip(slopes, least_slopes, 1)
            angles = angles + moves
        return best


class OffsetConstraint(RotationConstraint):
    """A kind that holds Euler angles at `angle_offset`, or at steps from it."""

    sections = (SOFT_SECTION, Section("Reference", ("angle_offset", "reference"), is_closed=True))

    def fit(self, constraint: Constraint, arrival: Arrival) -> None:
        # A turned reference would turn the axes too, and they are to be those of the owner's channels.
        constraint.reference, constraint.angle_offset = ORIGIN, arrived_angles(arrival)

    def mirror(self, constraint: Constraint) -> None:
        super().mirror(constraint)
        constraint.angle_offset[1:] = -constraint.angle_offset[1], -constraint.angle_offset[2]

    def reorient(self, constraint: Constraint, change: Reorientation) -> bool:
        super().reorient(constraint, change)
        offset = constraint.angle_offset
        if change.keeps_angles:
            constraint.angle_offset = change.ranges(offset, offset)[0]
        else:  # It is a turn from the reference, so the owner's new axes stand on both its sides.
            constraint.angle_offset = change._replace(space=change.owner).orientation(offset)
        return change.keeps_angles


def arrived_angles(arrival: Arrival) -> Floats:
    """Return the Euler angles with which an owner reaches a constraint: its channels, if they spell its pose."""
    poses = arrival.poses
    rotations, spelt = orientation_of(poses)
    return tidy((poses.euler if spelt[0] else euler.nearest_euler(rotations, poses.euler_order, poses.euler))[0])
