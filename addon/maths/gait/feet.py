"""Where one foot goes: each footfall is locked and fitted to the ground, and the swing leads over to the next."""

from cmath import phase
from math import atan2, inf, radians, tanh
from typing import NamedTuple

import numpy as np

from ..arrays import Indices, Points
from ..scalar import ZERO, add, subtract, turn
from ..springs import fade
from ..tolerances import IN_LINE, TINY
from .change import Move, in_plan, tilt_to
from .clip import Clip, remembered
from .samples import Leg
from .terrain import STEP, Terrain

_LONGEST_SWING = 1.2  # In seconds.
_HELD, _LET_GO = 0.3, 0.45  # In legs: how far from the clip's place a foot is held exactly, and at most.
_UNDER_HIP = 0.25  # In legs: a foot that is further out than this is in mid-stride.
_MOST_TWIST = radians(30)
_FURTHEST = 0.27  # In legs: how far a footfall shifts to fit a tread.
_FEELS = 24  # Along a footprint, in the search for a tread.
# Room at each end, in those, and how much it counts. A foot needs a little, and with more it clears an edge gently.
_ROOMS = {1: 1.0, 3: 0.3, 5: 0.3}
_SHIFT_COST = 0.12  # The gap under a sole that is as bad as shifting it by one length.
_CLIMB, _FORESIGHT = 2.0, 0.2  # A foot with no steps: how many legs it rises in a second, and how many seconds ahead.
_EASING = 1.0  # In legs a second: how fast a foot in the air may leave its arc, so that the body need not drop.
_SPARE = 0.4  # The share of its clearance that it gives up, where its leg would fold too far.
_NEAR = 0.1  # In legs: without Follow, ground that is this far below a foot does not tilt it.
_CELLS = 12  # Across twice a foot's length, at most.
_EXACT = 0.003  # In legs: how well a gap is measured.
_OUTWARDS = np.array([(np.cos(angle), np.sin(angle), down) for angle in np.arange(8) * np.pi / 4 for down in (0, -2)])


class Placed(NamedTuple):
    move: Move
    level: float  # The height to which the clip's floor is taken, for this foot.
    has_ground: bool
    slack: float = 0.0  # How much higher it may be, if the leg cannot reach,
    spare: float = 0.0  # and how much lower, if the leg is folded too far.


class Style(NamedTuple):
    follow: bool
    lock: bool
    align: float


class Foot:
    def __init__(self, clip: Clip, terrain: Terrain, index: int, style: Style) -> None:
        self._clip, self._terrain, self._index, self._style = clip, terrain, index, style
        self._footfall, self._swing = remembered(self._plant), remembered(self._lead_over)
        self._loose, self.at = remembered(self._follow), remembered(self._place)

    def lowest(self, frame: int, move: Move) -> float:
        """Return the level at which a foot that is moved in this way has the clip's height."""
        return self._hovering(frame, move).level

    def _leg(self, frame: int) -> Leg:
        return self._clip.at(frame).legs[self._index]

    def _place(self, frame: int) -> Placed:
        clip = self._clip
        if stance := clip.stance(self._index, frame):
            placed = self._footfall(stance)[frame - stance.start]
        elif swing := self._swing_round(frame):
            placed = self._swing(swing)[frame - swing.start]
        else:
            ahead, climb = clip.frames(_FORESIGHT), _CLIMB * clip.at(frame).size / clip.rate
            level = max(self._loose(frame + step).level - climb * abs(step) for step in range(-ahead, ahead + 1))
            placed = self._loose(frame)._replace(level=level)
        return placed if self._style.follow else placed._replace(level=max(placed.level, clip.floor(frame)))

    def _nearest_down(self, frame: int, way: int, most: int) -> int | None:
        frames = range(frame, frame + way * (most + 1), way)
        return next((each for each in frames if self._clip.stance(self._index, each)), None)

    def _swing_round(self, frame: int) -> range | None:
        """Return the frames from one footfall's last to the next one's first."""
        most = self._clip.frames(_LONGEST_SWING)
        if (first := self._nearest_down(frame, -1, most)) is None:
            return None
        last = self._nearest_down(frame, 1, first + most - frame)
        return None if last is None else range(first, last + 1)

    # Down

    def _plant(self, stance: range) -> list[Placed]:
        clip, middle = self._clip, stance[len(stance) // 2]
        anchor, shift = self._anchor(stance), 0j
        if self._style.lock and anchor is None:
            shift = self._fitted(stance, self._locked(stance, 0j, None))
        place = _middle_of(self._leg(middle)) + shift
        level = self._terrain.level(middle, place)
        tilt = self._tilt(middle, place, level)
        moves = self._locked(stance, tilt, anchor) if self._style.lock else [Move(0j, tilt)] * len(stance)
        return [
            self._set_down(
                frame,
                move._replace(shift=move.shift + shift),
                clip.carried((place.real, place.imag, level), middle, frame)[2],
            )
            for frame, move in zip(stance, moves, strict=True)
        ]

    def _anchor(self, stance: range) -> int | None:
        """Return the end, if any, at which the character stands on this foot. It must stay where the clip has it."""
        for end, beyond in ((0, stance.start - 1), (-1, stance.stop - 1)):
            leg = self._leg(stance[end])
            if self._clip.is_standing(beyond) and abs(in_plan(leg.ankle) - in_plan(leg.hip)) < _UNDER_HIP * leg.length:
                return end
        return None

    def _locked(self, stance: range, tilt: complex, anchor: int | None) -> list[Move]:
        """Return the moves that keep the part that touches still. They are nothing on average, or at the anchor."""
        clip, legs = self._clip, [self._leg(frame) for frame in stance]
        twists = np.cumsum([0.0, *(self._slewed(frame) for frame in stance[:-1])])
        twists = np.clip((twists.mean() if anchor is None else twists[anchor]) - twists, -_MOST_TWIST, _MOST_TWIST)
        linears = [Move(0j, tilt, twist).linear for twist in twists.tolist()]
        shifts = [0j]
        for at, frame in enumerate(stance[:-1]):
            start, end = (
                add(legs[each].ankle, turn(linears[each], subtract(point, legs[each].ankle)))
                for each, point in enumerate(clip.touching(self._index, frame), at)
            )
            held = clip.carried(Move(shifts[-1]).shifted(start), frame, frame + 1)
            shifts.append(in_plan(held) - in_plan(end))
        zero = sum(shifts) / len(shifts) if anchor is None else shifts[anchor]
        return [
            Move(_yielding(shift - zero, leg.length), tilt, twist)
            for shift, twist, leg in zip(shifts, twists.tolist(), legs, strict=True)
        ]

    def _slewed(self, frame: int) -> float:
        """Return the angle by which the clip turns the foot on the ground, up to the next frame.

        The level axis that a foot rolls about keeps its direction. So that is measured, and a roll adds nothing.
        """
        before, after = self._leg(frame).sole, self._leg(frame + 1).sole
        if len(before) != len(after):
            return 0.0
        left, sizes, right = np.linalg.svd((after - after.mean(axis=0)).T @ (before - before.mean(axis=0)))
        if sizes[1] < IN_LINE * sizes[0]:  # Such as the joints of a foot with no skin.
            return 0.0
        left[:, 2] *= np.sign(np.linalg.det(left @ right))
        (a, b, _), (c, d, _), _ = (left @ right).tolist()
        origin, along = (self._clip.carried(point, frame, frame + 1) for point in (ZERO, (1.0, 0.0, 0.0)))
        return atan2(c - b, a + d) - phase(in_plan(along) - in_plan(origin))

    def _fitted(self, stance: range, moves: list[Move]) -> complex:
        """Return the least shift, along the way, that leaves little air under the footprint."""
        clip, middle = self._clip, stance[len(stance) // 2]
        sample, way = clip.at(middle), in_plan(clip.travel(middle))
        way /= abs(way) + TINY
        center = _middle_of(self._leg(middle)) + moves[len(stance) // 2].shift
        ends = []
        for frame, move in zip(stance, moves, strict=True):
            leg, here = self._leg(frame), in_plan(clip.carried((center.real, center.imag, 0.0), middle, frame))
            along = leg.sole[:, :2] @ (way.real, way.imag) + ((move.shift - here) * way.conjugate()).real
            ends += [along.min(), along.max()]
        spacing, beyond = (max(ends) - min(ends)) / _FEELS, _FEELS + max(_ROOMS)
        places = center + way * (min(ends) + spacing * np.arange(-beyond, _FEELS + beyond + 1))
        ceiling = self._terrain.level(middle, center) + STEP * sample.size
        points = np.stack([places.real, places.imag, np.zeros(len(places))], axis=1)
        heights = -self._terrain.ground(middle).gaps(points, ceiling)
        if not np.isfinite(heights).all():
            return 0j
        # Most of a hill slopes, and most of a staircase is level.
        rises = np.diff(heights)
        heights -= np.sort(rises)[len(rises) // 2] * np.arange(len(heights))
        most = int(min(_FEELS, _FURTHEST * sample.size / (spacing + TINY)))
        shifts = np.arange(-most, most + 1)
        costs = _SHIFT_COST * spacing * np.abs(shifts)
        for room, weight in _ROOMS.items():
            under = heights[beyond + shifts[:, None] + np.arange(-room, _FEELS + room + 1)]
            costs += weight * (under.max(axis=1) - under.mean(axis=1))
        return complex(way * spacing * shifts[costs.argmin()])

    # In the air

    def _lead_over(self, swing: range) -> list[Placed]:
        """The level is a taut string over all that the foot passes, so it rises ahead of an edge."""
        first, last = self.at(swing[0]), self.at(swing[-1])
        ankles = np.array([in_plan(self._leg(frame).ankle) for frame in swing])
        gone, times = np.cumsum(np.abs(np.diff(ankles, prepend=ankles[0])) + TINY), np.linspace(0, 1, len(swing))
        shares = (gone / gone[-1]).tolist()
        moves = [first.move.towards(last.move, share) for share in shares]
        placed = [first, *map(self._hovering, swing[1:-1], moves[1:-1]), last]
        along, heights = ((times + shares) / 2).tolist(), [each.level for each in placed]
        spare = [_SPARE * max(self._leg(frame).low - self._clip.floor(frame), 0.0) for frame in swing[1:-1]]
        levels, least = _taut(along, heights), np.subtract(heights, [0.0, *spare, 0.0])
        # A folded leg may sag below the string, as long as it can still climb in time.
        climbs = _CLIMB * self._leg(swing[0]).length / self._clip.rate * np.abs(np.subtract.outer(swing, swing))
        lows = np.minimum(_taut(along, least.tolist()), (least - climbs).max(axis=1)).tolist()
        seconds = np.minimum(times, 1 - times) * (len(swing) - 1) / self._clip.rate
        slacks = (_EASING * self._leg(swing[0]).length * seconds).tolist()
        return [
            each._replace(level=level, slack=slack, spare=level - low)
            for each, level, low, slack in zip(placed, levels, lows, slacks, strict=True)
        ]

    def _follow(self, frame: int) -> Placed:
        """Place a foot that is in no step. What a footfall nearby does to it fades out."""
        place, most = _middle_of(self._leg(frame)), self._clip.frames(_LONGEST_SWING) // 2
        move = Move(0j, self._tilt(frame, place, self._terrain.level(frame, place)))
        for way in (-1, 1):
            if (down := self._nearest_down(frame, way, most)) is not None:
                move = move.towards(self.at(down).move, float(fade(abs(down - frame) / (most + 1))))
        return self._hovering(frame, move)

    def _hovering(self, frame: int, move: Move) -> Placed:
        return self._set_down(frame, move, self._terrain.level(frame, _middle_of(self._leg(frame)) + move.shift))

    # Both

    def _tilt(self, frame: int, place: complex, level: float) -> complex:
        leg, share = self._leg(frame), self._style.align
        if not self._style.follow:
            share *= min(max(1 + (level - self._clip.floor(frame)) / (_NEAR * leg.length + TINY), 0), 1)
        reach = max(float(np.ptp(leg.sole, axis=0).max()) / 3, _NEAR * leg.length / 4)
        normal = self._terrain.ground(frame).normal((place.real, place.imag, level), level + STEP * leg.length, reach)
        return share * tilt_to(normal)

    def _set_down(self, frame: int, move: Move, level: float) -> Placed:
        """Put a foot as high above the ground, which is near `level`, as the clip has it above its floor."""
        leg = self._leg(frame)
        ground, ceiling = self._terrain.ground(frame), level + STEP * self._clip.at(frame).size
        linear, ankle = np.reshape(move.linear, (3, 3)), move.shifted(leg.ankle)
        points = (leg.sole - leg.ankle) @ linear.T + ankle
        gaps = ground.gaps(points[felt := _underside(points)], ceiling)
        if (gap := float(gaps.min())) == inf:
            return Placed(move, leg.low + level - float(points[:, 2].min()), has_ground=False)
        # Over an edge, the skin between those may be nearer.
        heights = points @ (linear[:, 2] / linear[2, 2])
        if (is_near := heights - (heights[felt] - gaps).max() < gap - _EXACT * leg.length).any():
            gap = min(gap, float(ground.gaps(points[is_near], ceiling).min()))
        return Placed(move, leg.low - gap, has_ground=True)


def _middle_of(leg: Leg) -> complex:
    return in_plan(((leg.sole.min(axis=0) + leg.sole.max(axis=0)) / 2).tolist())


def _yielding(shift: complex, leg: float) -> complex:
    held, room = _HELD * leg, (_LET_GO - _HELD) * leg + TINY
    return shift if abs(shift) <= held else shift / abs(shift) * (held + room * tanh((abs(shift) - held) / room))


def _underside(points: Points) -> Indices:
    """Return the points that feel for the ground: those on the outline, and the lowest over each cell of a grid."""
    flat = points[:, :2] - points[0, :2]
    cells = np.floor(flat * (_CELLS / 2 / (np.abs(flat).max() + TINY))) @ (1, 2 * _CELLS)
    order = np.argsort(points[:, 2])
    return np.union1d(order[np.unique(cells[order], return_index=True)[1]], (_OUTWARDS @ points.T).argmax(axis=1))


def _taut(places: list[float], heights: list[float]) -> list[float]:
    """Return the upper hull of some points, at each of their rising places."""
    hull: list[tuple[float, float]] = []
    for x, y in zip(places, heights, strict=True):
        while len(hull) > 1 and (hull[-1][1] - hull[-2][1]) * (x - hull[-2][0]) <= (y - hull[-2][1]) * (
            hull[-1][0] - hull[-2][0]
        ):
            hull.pop()
        hull.append((x, y))
    levels: list[float] = np.interp(places, *np.transpose(hull)).tolist()
    return levels
