"""The least move of three unknowns that meets some curved limits: a shift, or a turn as a rotation vector.

The limits are known only by their tangents at the moves that are tried. Every search starts from no move, so the
result depends on no earlier frame.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import dist, hypot, inf, sqrt
from typing import NamedTuple

from ..scalar import IDENTITY_LINEAR, ZERO, Vector, add, dot, scaled, subtract, transposed, turn, unit
from ..tolerances import CLOSE_ENOUGH, TINY
from .half_spaces import HalfSpace, easing_step, nearest_step, overlap, push_of

AXES: tuple[Vector, ...] = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))

_RESTORING_STEPS = 24
_DESCENDING_STEPS = 40
_EASING_STEPS = 80
_SHARES = (1.0, 0.5, 0.2)
_LEAP = 50  # A step this many times as long as the overlap comes from tangents that are nearly parallel.
_LEAST_DAMPING = 1e-5
_ROUGH_DAMPING = 0.02
_LEAST_GAIN = 0.2  # The share of its promised gain that a step must bring.
# A move is not compared with others if it is no longer than this times what the first tangents asked for, and its
# direction has at least this cosine with theirs.
_TRUSTED_LENGTH, _TRUSTED_COSINE = 1.5, 0.95
_SAME_PUSH = 0.8  # A cosine.
_MOST_PUSHES = 4
_MOST_TRIES = 200  # Past this, the best so far is taken.
_RIVALS = 2
_SAME_PLACE = 0.05  # A rival that comes within this share of the best move would end there.
_HOPE = 10  # So many times what its next step promises is all that a rival can still gain.
_LEAST_BEND, _MOST_BEND = 0.2, 30  # What one step may say of the curvature, against what was thought.


class Reading(NamedTuple):
    """The limits as one move meets them."""

    limits: Sequence[HalfSpace]
    guides: Sequence[HalfSpace] = ()  # Further tangents, which steer a step but do not count as overlap.
    springs: Sequence[Vector] = ()  # Further ways in which any step makes the overlap grow.


class Move(NamedTuple):
    vector: Vector
    overlap: float  # What is left, where the limits cannot be met.


class _Trial(NamedTuple):
    move: Vector
    limits: Sequence[HalfSpace]
    tangents: Sequence[HalfSpace]
    springs: Sequence[Vector]
    overlap: float


class _Metric:
    """Axes in which the way along the limits is evenly curved, as the steps so far have shown it (BFGS)."""

    def __init__(self) -> None:
        self._linear = IDENTITY_LINEAR

    def place(self, own: Vector) -> Vector:
        return turn(self._linear, own)

    def step(self, move: Vector, tangents: Sequence[HalfSpace], slack: float) -> Vector | None:
        """Return, in these axes, the legal step that shortens a move most."""
        back = transposed(self._linear)
        limits = [(*turn(back, (x, y, z)), max(room, 0)) for x, y, z, room in tangents]
        return nearest_step(turn(back, scaled(move, -1)), limits, slack)

    def learn(self, wanted: Vector, share: float, next_wanted: Vector) -> None:
        step, change = scaled(wanted, share), subtract(wanted, next_wanted)
        squared, bend = dot(step, step), dot(step, change)
        if not 0 < dot(change, change) < _MOST_BEND**2 * squared:
            return
        if bend < _LEAST_BEND * squared:
            change = add(step, subtract(change, step), (1 - _LEAST_BEND) * squared / (squared - bend))
            bend = _LEAST_BEND * squared
        by = scaled(subtract(scaled(step, sqrt(bend / squared)), change), 1 / bend)
        shear = [each * other for each in self.place(step) for other in by]
        self._linear = tuple(old + more for old, more in zip(self._linear, shear, strict=True))


def _pushes(trial: _Trial) -> list[Vector]:
    """Return the distinct ways in which the limits push, from the deepest overlap on."""
    ways: list[Vector] = []
    for x, y, z, room in sorted(trial.limits, key=lambda limit: limit[3]):
        way = unit((x, y, z), ZERO)
        if room < 0 and len(ways) < _MOST_PUSHES and any(way) and all(dot(way, other) < _SAME_PUSH for other in ways):
            ways.append(way)
    return ways


def _gain(trial: _Trial, other: _Trial) -> float:
    return dot(trial.move, trial.move) - dot(other.move, other.move)


@dataclass
class Search:
    """One owner's limits, and how to look among them."""

    read: Callable[[Vector], Reading]
    slack: float  # The overlap that is only rounding.
    # How far out other starts are tried, where the first finds nothing. None are for limits that are convex.
    radii: Sequence[float] = ()
    axes: Iterable[Vector] = AXES  # The directions of those starts, which are seldom needed. The first wins a tie.
    stride: float = inf  # The longest step for which tangents mean anything.
    # A quick way to other starts, given the best move so far. It is then always asked.
    scout: Callable[[Vector], Sequence[Vector]] | None = None
    is_costly: bool = False  # Whether a move that has been found is compared only with the ways that limits push.
    is_rough: bool = False  # Whether tangents are single precision. Their noise must not push along what is free.
    _tries: int = 0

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
        if best is None and (others := self._other_starts(start, None)):
            best = self._descended(others[0])
        for other in self._other_starts(start, best) if best else ():
            rival = self._descended(other, best)
            if best and _gain(best, rival) > 16 * self.slack * hypot(*best.move):
                best = rival
        return Move(best.move, 0.0) if best else Move(eased.move, eased.overlap)

    def easiest_move(self) -> Vector:
        """Return the move near the start that overlaps least."""
        return self._eased(self._try(ZERO)).move

    def _try(self, move: Vector) -> _Trial:
        limits, guides, springs = self.read(move)
        self._tries += 1
        return _Trial(move, limits, [*limits, *guides] if guides else limits, springs, overlap(limits))

    def _capped(self, step: Vector) -> Vector:
        length = hypot(*step)
        return scaled(step, self.stride / length) if length > self.stride else step

    def _restored(self, trial: _Trial) -> _Trial | None:
        """Return a legal move near this one, if Newton's method finds one."""
        met: list[HalfSpace] = []  # What the last step left, which in a corner the next would run into again.
        for _ in range(_RESTORING_STEPS):
            if trial.overlap <= self.slack:
                return trial
            step = nearest_step(ZERO, [*trial.tangents, *met], self.slack / 8)
            if step is None or (met and hypot(*step) > _LEAP * trial.overlap):
                step = nearest_step(ZERO, trial.limits, self.slack / 8)
            if step is None or self._tries > _MOST_TRIES:
                return None
            tried = (self._try(add(trial.move, self._capped(step), share)) for share in _SHARES)
            better = next((each for each in tried if each.overlap < 0.98 * trial.overlap), None)
            if better is None:
                return None
            moved = subtract(better.move, trial.move)
            met = [(x, y, z, max(room + dot((x, y, z), moved), 0)) for x, y, z, room in trial.limits if room < 0]
            trial = better
        return None

    def _eased(self, trial: _Trial) -> _Trial:
        """Return the move near this one that overlaps least, by the method of Levenberg and Marquardt."""
        damping = 0.1
        for _ in range(_EASING_STEPS):
            stiff = [*trial.springs, *((x, y, z) for x, y, z, room in trial.limits if room < 0)]
            damping = max(damping, _ROUGH_DAMPING * len(stiff) * self.is_rough)
            step = self._capped(easing_step(push_of(trial.limits), stiff, damping))
            length = hypot(*step)
            if trial.overlap <= self.slack or not length > self.slack + CLOSE_ENOUGH * trial.overlap:
                break
            tried = self._try(add(trial.move, step))
            # The damping stands for the curvature that tangents lack.
            flat = sum(dot(way, step) ** 2 for way in stiff)
            bend = (dot(subtract(push_of(trial.limits), push_of(tried.limits)), step) - flat) / length**2
            if tried.overlap < trial.overlap:
                trial, damping = tried, max(bend, damping / 8, _LEAST_DAMPING)
            else:
                damping = max(min(bend, 16 * damping), 2 * damping)
        return trial

    def _descended(self, trial: _Trial, best: _Trial | None = None) -> _Trial:
        """Slide a legal move along the limits for as long as it gets shorter, and may yet beat the best so far."""
        metric, last, stride = _Metric(), None, self.stride
        step, is_sure = ZERO, False
        cuts: list[HalfSpace] = []
        for _ in range(_DESCENDING_STEPS):
            move, tangents = trial.move, [*trial.tangents, *cuts]
            own = metric.step(move, tangents, self.slack)
            if last and own:
                metric.learn(*last, own)
                own = metric.step(move, tangents, self.slack)
            whole = metric.place(own or ZERO)
            is_stuck = not hypot(*whole) > self.slack + CLOSE_ENOUGH * hypot(*move)
            if is_stuck and cuts and not is_sure:  # A tangent from far inside an obstacle may bar a way that is open.
                cuts, stride, is_sure = [], min(stride, hypot(*step)) / 16, True
                continue
            if own is None or is_stuck or self._tries > _MOST_TRIES:
                break
            most = -2 * dot(move, whole) - dot(own, own)
            if best and (dist(move, best.move) < _SAME_PLACE * hypot(*move) or _HOPE * most < _gain(trial, best)):
                break
            share, last = min(stride / hypot(*whole), 1), None
            step, promise = scaled(whole, share), share * most
            tried = self._try(add(move, step))
            legal = self._restored(tried)
            if promise < 4 * self.slack * hypot(*move):  # Its gain could not be told from rounding.
                return legal if legal and _gain(legal, trial) < 8 * self.slack * hypot(*move) else trial
            if legal and _gain(trial, legal) > _LEAST_GAIN * promise:
                last, stride = None if cuts else (own, share), min(4 * stride, self.stride)
                trial, cuts, is_sure = legal, [], False
                continue
            # What the step ran into may be the other side of a crease.
            doubt = _LEAST_GAIN * hypot(*step) / self.stride
            met = [
                (x, y, z, back)
                for x, y, z, room in tried.limits
                if room < 0 and (back := room - dot((x, y, z), step)) > doubt * room - 4 * self.slack
            ]
            if cuts or len(met) < sum(limit[3] < -self.slack for limit in tried.limits) or not met:
                stride = hypot(*step) / 2
            cuts += met
        return trial

    def _is_expected(self, move: Vector, start: _Trial) -> bool:
        """Tell whether all that overlapped at the start asked for about this move, so that no other is likely."""
        first, way = nearest_step(ZERO, start.tangents, self.slack), unit(move, ZERO)
        if first is None or any(dot(way, push) < _SAME_PUSH for push in _pushes(start)):
            return False
        return hypot(*move) <= _TRUSTED_LENGTH * hypot(*first) and dot(way, unit(first, ZERO)) >= _TRUSTED_COSINE

    def _other_starts(self, start: _Trial, best: _Trial | None) -> list[_Trial]:
        """Return the most promising legal moves that are found from elsewhere."""
        if best and self.scout:
            rounds = [self.scout(best.move)]
        elif not self.radii or (best and self._is_expected(best.move, start)):
            return []
        else:
            self.axes = tuple(self.axes)
            axes = () if best and self.is_costly else self.axes
            ways = [*(scaled(axis, side) for axis in axes for side in (1, -1)), *_pushes(start)]
            rounds = [[scaled(way, radius) for way in ways] for radius in ([hypot(*best.move)] if best else self.radii)]
        for starts in rounds:
            if found := [legal for move in starts if (legal := self._restored(self._try(move)))]:
                return sorted(found, key=self._promise)[:_RIVALS]
        return []

    def _promise(self, trial: _Trial) -> float:
        step = nearest_step(scaled(trial.move, -1), trial.tangents, self.slack) or ZERO
        # Rounding must not decide a tie.
        return float(f"{hypot(*add(trial.move, self._capped(step))) + TINY:.5g}")
