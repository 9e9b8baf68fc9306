"""The least move of three unknowns that meets some curved limits: a shift, or a turn as a rotation vector.

The limits are known only by their tangents at the moves that are tried. Every search starts from no move, so the
result depends on no earlier frame.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import hypot, inf, sqrt
from typing import NamedTuple

from ..scalar import ZERO, Vector, add, dot, scaled, subtract
from ..tolerances import CLOSE_ENOUGH, TINY
from .half_spaces import HalfSpace, easing_step, nearest_step, overlap, push_of

AXES: tuple[Vector, ...] = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))

_RESTORING_STEPS = 24
_DESCENDING_STEPS = 40
_EASING_STEPS = 80
_SHARES = (1.0, 0.5, 0.2)
_LEAST_DAMPING = 1e-5
_LEAST_GAIN = 0.2  # The share of its promised gain that a step must bring.
# A move is not compared with others if it is no longer than this times what the first tangents asked for, and its
# direction has at least this cosine with theirs.
_TRUSTED_LENGTH, _TRUSTED_COSINE = 1.5, 0.95
_RIVALS = 2


class Reading(NamedTuple):
    """The limits as one move meets them."""

    limits: Sequence[HalfSpace]
    guides: Sequence[HalfSpace] = ()  # Further tangents, which steer a step but do not count as overlap.


class Move(NamedTuple):
    vector: Vector
    overlap: float  # What is left, where the limits cannot be met.


class _Trial(NamedTuple):
    move: Vector
    limits: Sequence[HalfSpace]
    tangents: Sequence[HalfSpace]
    overlap: float


@dataclass
class Search:
    """One owner's limits, and how to look among them."""

    read: Callable[[Vector], Reading]
    slack: float  # The overlap that is only rounding.
    # How far out other starts are tried, where the first finds nothing. None are for limits that are convex.
    radii: Sequence[float] = ()
    axes: Sequence[Vector] = AXES  # The directions of those starts. The first wins a tie.
    stride: float = inf  # The longest step for which tangents mean anything.

    def least_move(self) -> Move:
        """Return the shortest move that meets the limits; if none does, the one that overlaps them least."""
        start = self._try(ZERO)
        if not start.overlap > self.slack:
            return Move(ZERO, 0.0)
        best, eased = self._restored(start), start
        if best is None:
            eased = self._eased(start)
            best = self._restored(eased)
        best = best and self._descended(best)
        if self.radii and not (best and self._is_expected(best.move, start)):
            for rival in map(self._descended, self._other_starts(best)):
                if best is None or hypot(*rival.move) < hypot(*best.move) - sqrt(self.slack * hypot(*best.move)):
                    best = rival
        return Move(best.move, 0.0) if best else Move(eased.move, eased.overlap)

    def _try(self, move: Vector) -> _Trial:
        limits, guides = self.read(move)
        return _Trial(move, limits, [*limits, *guides] if guides else limits, overlap(limits))

    def _capped(self, step: Vector) -> Vector:
        length = hypot(*step)
        return scaled(step, self.stride / length) if length > self.stride else step

    def _restored(self, trial: _Trial) -> _Trial | None:
        """Return a legal move near this one, if Newton's method finds one."""
        for _ in range(_RESTORING_STEPS):
            if trial.overlap <= self.slack:
                return trial
            step = nearest_step(ZERO, trial.tangents, self.slack / 8)
            if step is None and trial.tangents is not trial.limits:
                step = nearest_step(ZERO, trial.limits, self.slack / 8)
            if step is None:
                return None
            tried = (self._try(add(trial.move, self._capped(step), share)) for share in _SHARES)
            better = next((each for each in tried if each.overlap < 0.98 * trial.overlap), None)
            if better is None:
                return None
            trial = better
        return None

    def _eased(self, trial: _Trial) -> _Trial:
        """Return the move near this one that overlaps least, by the method of Levenberg and Marquardt."""
        damping = 0.1
        for _ in range(_EASING_STEPS):
            step = self._capped(easing_step(trial.limits, damping))
            length = hypot(*step)
            if trial.overlap <= self.slack or not length > self.slack + CLOSE_ENOUGH * trial.overlap:
                break
            tried = self._try(add(trial.move, step))
            # The damping stands for the curvature that tangents lack.
            flat = sum(dot((x, y, z), step) ** 2 for x, y, z, room in trial.limits if room < 0)
            bend = (dot(subtract(push_of(trial.limits), push_of(tried.limits)), step) - flat) / length**2
            if tried.overlap < trial.overlap:
                trial, damping = tried, max(bend, damping / 8, _LEAST_DAMPING)
            else:
                damping = max(min(bend, 16 * damping), 2 * damping)
        return trial

    def _descended(self, trial: _Trial) -> _Trial:
        """Slide a legal move along the limits for as long as it gets shorter."""
        rate = 1.0
        cuts: list[HalfSpace] = []
        for _ in range(_DESCENDING_STEPS):
            move = trial.move
            step = nearest_step(scaled(move, -rate), [*trial.tangents, *cuts], self.slack)
            if step is None or not hypot(*step) > self.slack + CLOSE_ENOUGH * rate * hypot(*move):
                break
            step = self._capped(step)
            tried = self._try(add(move, step))
            legal = self._restored(tried)
            squared = dot(step, step)
            if squared < 4 * self.slack * hypot(*move):  # Its gain could not be told from rounding.
                return legal or trial
            gain = dot(move, move) - dot(legal.move, legal.move) if legal else -inf
            if legal and gain > _LEAST_GAIN * abs(squared + 2 * dot(move, step)):
                trial, cuts = legal, []
                rate /= min(max(2 - gain * rate / squared, 0.25), 8)
                continue
            # What the step ran into may be the other side of a crease.
            met = [(x, y, z, max(room - dot((x, y, z), step), 0)) for x, y, z, room in tried.limits if room < 0]
            if cuts or not met:
                rate /= 2
            cuts += met
        return trial

    def _is_expected(self, move: Vector, start: _Trial) -> bool:
        first = nearest_step(ZERO, start.tangents, self.slack)
        if first is None:
            return False
        length, expected = hypot(*move), hypot(*first)
        return length <= _TRUSTED_LENGTH * expected and dot(move, first) >= _TRUSTED_COSINE * length * expected

    def _other_starts(self, best: _Trial | None) -> list[_Trial]:
        """Return the most promising legal moves that are found from all round."""
        for radius in (hypot(*best.move), *self.radii) if best else self.radii:
            starts = [scaled(axis, side * radius) for axis in self.axes for side in (1, -1)]
            if found := [legal for start in starts if (legal := self._restored(self._try(start)))]:
                return sorted(found, key=self._promise)[:_RIVALS]
        return []

    def _promise(self, trial: _Trial) -> float:
        step = nearest_step(scaled(trial.move, -1), trial.tangents, self.slack) or ZERO
        # Rounding must not decide a tie.
        return float(f"{hypot(*add(trial.move, self._capped(step))) + TINY:.5g}")
