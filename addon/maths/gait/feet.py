"""Where one foot goes: each footfall is locked and fitted to the ground, and a first way leads to the next."""

from cmath import phase
from math import atan2, dist, inf, radians, tanh
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Indices, Points
from ..geometry.ground import PlaneGround
from ..scalar import ZERO, Vector, add, subtract, turn
from ..springs import fade
from ..tolerances import IN_LINE, NOISE, TINY
from .change import UP, Change, Move, in_plan, tilt_to
from .clip import Clip, remembered
from .contact import SLOWEST
from .knees import reach
from .samples import Leg
from .terrain import STEP, Terrain

_LONGEST_SWING = 1.6  # In seconds.
_HELD, _LET_GO = 0.45, 0.6  # In legs: how far from the clip's place a foot is held exactly, and at most.
_UNDER_HIP = 0.25  # In legs: a foot that is further out than this is in mid-stride.
_MOST_TWIST = radians(30)
_FURTHEST = 0.27  # In legs: how far a footfall shifts to fit a tread.
_FEELS = 24  # Along a footprint, in the search for a tread.
# Room at each end, in those, and how much it counts. A foot needs a little, and with more it clears an edge gently.
_ROOMS = {1: 1.0, 3: 0.3, 5: 0.3}
_ROCKING = 3.0  # How much worse than a gap it is to sink or rise while the foot rolls.
_SHIFT_COST = 0.12  # The gap under a sole that is as bad as shifting it by one length.
CLIMB = 2.0  # How many legs a foot rises in a second, at its ease.
_FORESIGHT = 0.2  # In seconds: how far ahead a foot with no steps does so.
_SPARE = 0.4  # The share of its clearance that a foot in the air may give up,
_SCRAPE = 0.01  # and in legs what it always has, even where the clip drags it along the floor.
_RISER, _AHEAD = 0.06, 0.6  # In legs: the lowest step that is no slope, and how far from a footfall one matters.
_GIRTH = 0.1  # A foot in the air is taken to be longer by this share, since its skin moves as the ankle bends.
_NEAR = 0.1  # In legs: without Follow, ground that is this far below a foot does not tilt it.
_CELLS = 12  # Across twice a foot's length, at most.
_EXACT = 0.003  # In legs: how well a gap is measured.
_OUTWARDS = np.array([(np.cos(angle), np.sin(angle), down) for angle in np.arange(8) * np.pi / 4 for down in (0, -2)])


class Placed(NamedTuple):
    move: Move
    level: float  # The height to which the clip's floor is taken, for this foot.
    has_ground: bool
    spare: float = 0.0  # How much lower it may be.
    bears: bool = True  # Whether the body must keep it within reach.

    @property
    def least(self) -> float:
        return self.level - self.spare

    def ankle(self, leg: Leg, floor: float) -> Vector:
        """A foot that the clip digs into its floor is lifted out."""
        return self.move.shifted(leg.ankle, self.level - min(floor, leg.low))


class Style(NamedTuple):
    follow: bool
    lock: bool
    align: float


class Foot:
    def __init__(self, clip: Clip, terrain: Terrain, index: int, style: Style) -> None:
        self._clip, self._terrain, self._index, self._style = clip, terrain, index, style
        self._footfall, self._swing = remembered(self._plant), remembered(self._lead_over)
        self._loose, self.at = remembered(self._follow), remembered(self._place)

    def leg(self, frame: int) -> Leg:
        return self._clip.at(frame).legs[self._index]

    def change(self, frame: int, placed: Placed, hip: Vector) -> Change:
        """Return what takes the foot to a place, or as near to that as its leg and the skin of its shin let it."""
        leg, floor, move = self.leg(frame), self._clip.floor(frame), placed.move
        ankle = placed.ankle(leg, floor)
        if (within := reach(leg) / (dist(hip, ankle) + TINY)) < 1 - NOISE:
            ankle = add(hip, subtract(ankle, hip), within)
            move = move._replace(shift=in_plan(subtract(ankle, leg.ankle)))
            lowest = placed._replace(move=move, level=self._hovering(frame, move).level - placed.spare)
            ankle = max(ankle, lowest.ankle(leg, floor), key=itemgetter(2))
        ceiling = placed.level + STEP * self._clip.at(frame).size
        if leg.shin and (lift := leg.shin.lift(hip, ankle, self._terrain.ground(frame), ceiling)):
            # Only skin below the sole counts. A calf that meets the stair behind is no reason to float.
            sole = (leg.sole - leg.ankle) @ (linear := np.reshape(move.linear, (3, 3))).T + ankle
            under = PlaneGround(sole[(sole @ linear[:, 2]).argmin()].tolist(), linear[:, 2].tolist(), UP)
            ankle = add(ankle, UP, min(lift, leg.shin.lift(hip, ankle, under, inf)))
        return Change(leg.ankle, move, ankle[2] - leg.ankle[2])

    def _place(self, frame: int) -> Placed:
        clip = self._clip
        if stance := clip.stance(self._index, frame):
            placed = self._footfall(stance)[frame - stance.start]
        elif swing := self.swing_round(frame):
            placed = self._swing(swing)[frame - swing.start - 1]
        else:
            ahead, climb = clip.frames(_FORESIGHT), CLIMB * clip.at(frame).size / clip.rate
            level = max(self._loose(frame + step).level - climb * abs(step) for step in range(-ahead, ahead + 1))
            placed = self._loose(frame)._replace(level=level)
        if self._style.follow or placed.least >= (lowest := clip.floor(frame)):
            return placed
        return placed._replace(level=max(placed.level, lowest), spare=max(placed.level - lowest, 0.0))

    def _nearest_down(self, frame: int, way: int, most: int) -> int | None:
        frames = range(frame, frame + way * (most + 1), way)
        return next((each for each in frames if self._clip.stance(self._index, each)), None)

    def swing_round(self, frame: int) -> range | None:
        """Return the frames from one footfall's last to the next one's first, or to where the foot comes to rest."""
        most = self._clip.frames(_LONGEST_SWING)
        first = self._nearest_down(frame, -1, most)
        if first is not None and (last := self._nearest_down(frame, 1, first + most - frame)) is not None:
            return range(first, last + 1) if first < last else None
        for way in (-1, 1):
            if (down := self._nearest_down(frame, way, most // 2)) is not None:
                frames = range(down - way, down - way * (most // 2 + 1), -way)
                rest = next((each for each in frames if self._is_still(each, each - way)), frames[-1])
                if min(down, rest) < frame < max(down, rest):
                    return range(min(down, rest), max(down, rest) + 1)
        return None

    def _is_still(self, frame: int, other: int) -> bool:
        leg = self.leg(frame)
        gone = dist(self._clip.carried(leg.ankle, frame, other), self.leg(other).ankle)
        return gone * self._clip.rate < SLOWEST * leg.length

    # Down

    def _plant(self, stance: range) -> list[Placed]:
        clip, middle = self._clip, stance[len(stance) // 2]
        anchor, shift = self._anchor(stance), 0j
        if self._style.lock and anchor is None:
            shift = self._fitted(stance, self._locked(stance, 0j, None))
        place = _middle_of(self.leg(middle)) + shift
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
            leg = self.leg(stance[end])
            if self._clip.is_standing(beyond) and abs(in_plan(leg.ankle) - in_plan(leg.hip)) < _UNDER_HIP * leg.length:
                return end
        return None

    def _locked(self, stance: range, tilt: complex, anchor: int | None) -> list[Move]:
        """Return the moves that keep the part that touches still. They are nothing on average, or at the anchor."""
        clip, legs = self._clip, [self.leg(frame) for frame in stance]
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
        before, after = self.leg(frame).sole, self.leg(frame + 1).sole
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
        center = _middle_of(self.leg(middle)) + moves[len(stance) // 2].shift
        alongs = []
        for frame, move in zip(stance, moves, strict=True):
            here = in_plan(clip.carried((center.real, center.imag, 0.0), middle, frame))
            alongs.append(self.leg(frame).sole[:, :2] @ (way.real, way.imag) + ((move.shift - here) / (way or 1)).real)
        back, front = min(map(np.min, alongs)), max(map(np.max, alongs))
        spacing, beyond = (front - back) / _FEELS + TINY, _FEELS + max(_ROOMS)
        places = center + way * (back + spacing * np.arange(-beyond, _FEELS + beyond + 1))
        heights = self._heights(middle, places, self._terrain.level(middle, center))
        if not np.isfinite(heights).all():
            return 0j
        # Most of a hill slopes, and most of a staircase is level.
        rises = np.diff(heights)
        heights -= np.sort(rises)[len(rises) // 2] * np.arange(len(heights))
        most = int(min(_FEELS, _FURTHEST * sample.size / spacing))
        shifts = np.arange(-most, most + 1)
        costs = _SHIFT_COST * spacing * np.abs(shifts)
        for room, weight in _ROOMS.items():
            under = heights[beyond + shifts[:, None] + np.arange(-room, _FEELS + room + 1)]
            costs += weight * (under.max(axis=1) - under.mean(axis=1))
        # A heel or a toe that rolls over an edge would sink, or be lifted.
        outlines = np.full((len(stance), _FEELS + 1), inf)
        for outline, along, leg in zip(outlines, alongs, map(self.leg, stance), strict=True):
            np.minimum.at(outline, np.rint((along - back) / spacing).astype(int), leg.sole[:, 2] - leg.low)
        levels = (heights[beyond + shifts[:, None] + np.arange(_FEELS + 1)] - outlines[:, None]).max(axis=2)
        costs += _ROCKING * np.ptp(levels, axis=0)
        return complex(way * spacing * shifts[costs.argmin()])

    # In the air

    def _lead_over(self, swing: range) -> list[Placed]:
        """Return a first way from one footfall to the next, which keeps to the ground."""
        first, last = self.at(swing[0]), self.at(swing[-1])
        ankles = np.array([in_plan(self.leg(frame).ankle) for frame in swing])
        gone = np.cumsum(np.abs(np.diff(ankles, prepend=ankles[0])) + TINY)
        moves = [first.move.towards(last.move, share) for share in (gone / gone[-1]).tolist()]
        # A foot that is not off the floor yet, or is back on it, seems to stand.
        is_low = [self._clearance(frame) < _SCRAPE * self.leg(frame).length for frame in swing[1:-1]]
        bears = np.minimum.accumulate(is_low) | np.minimum.accumulate(is_low[::-1])[::-1]
        placed = map(self.in_air, swing[1:-1], moves[1:-1])
        return [each._replace(bears=bool(own)) for each, own in zip(placed, bears, strict=True)]

    def _clearance(self, frame: int) -> float:
        return max(self.leg(frame).low - self._clip.floor(frame), 0.0)

    def in_air(self, frame: int, move: Move) -> Placed:
        clearance, scrape = self._clearance(frame), _SCRAPE * self.leg(frame).length
        placed = self._hovering(frame, move, _GIRTH * (clearance > scrape))
        return placed._replace(spare=min(_SPARE * clearance, clearance - scrape))

    def riser(self, frame: int, way: complex) -> tuple[float, float]:
        """Return where along this way a standing foot would first meet a step up, and how high that is; or else 0."""
        leg, placed = self.leg(frame), self.at(frame)
        places = _middle_of(leg) + placed.move.shift + way * np.linspace(0, _AHEAD * leg.length, 2 * _FEELS)
        with np.errstate(invalid="ignore"):
            rises = np.nan_to_num(np.diff(self._heights(frame, places, placed.level)), posinf=0)
        at = int((rises > _RISER * leg.length).argmax())
        return (places[at] * way.conjugate()).real, rises[at] * (rises[at] > _RISER * leg.length)

    def _heights(self, frame: int, places: NDArray[np.complexfloating], level: float) -> Floats:
        points = np.stack([places.real, places.imag, np.zeros(len(places))], axis=1)
        return -self._terrain.ground(frame).gaps(points, level + STEP * self._clip.at(frame).size)

    def _follow(self, frame: int) -> Placed:
        """Place a foot that is in no step. What a footfall nearby does to it fades out."""
        place, most = _middle_of(self.leg(frame)), self._clip.frames(_LONGEST_SWING) // 2
        move = Move(0j, self._tilt(frame, place, self._terrain.level(frame, place)))
        for way in (-1, 1):
            if (down := self._nearest_down(frame, way, most)) is not None:
                move = move.towards(self.at(down).move, float(fade(abs(down - frame) / (most + 1))))
        return self._hovering(frame, move)

    def _hovering(self, frame: int, move: Move, girth: float = 0.0) -> Placed:
        level = self._terrain.level(frame, _middle_of(self.leg(frame)) + move.shift)
        return self._set_down(frame, move, level, girth)

    # Both

    def _tilt(self, frame: int, place: complex, level: float) -> complex:
        leg, share = self.leg(frame), self._style.align
        if not self._style.follow:
            share *= min(max(1 + (level - self._clip.floor(frame)) / (_NEAR * leg.length + TINY), 0), 1)
        reach = max(float(np.ptp(leg.sole, axis=0).max()) / 3, _NEAR * leg.length / 4)
        normal = self._terrain.ground(frame).normal((place.real, place.imag, level), level + STEP * leg.length, reach)
        return share * tilt_to(normal)

    def _set_down(self, frame: int, move: Move, level: float, girth: float = 0.0) -> Placed:
        """Put a foot as high above the ground, which is near `level`, as the clip has it above its floor."""
        leg = self.leg(frame)
        ground, ceiling = self._terrain.ground(frame), level + STEP * self._clip.at(frame).size
        linear, ankle = np.reshape(move.linear, (3, 3)), move.shifted(leg.ankle)
        offsets = leg.sole - leg.ankle
        if girth:
            outline = offsets[(_OUTWARDS @ offsets.T).argmax(axis=1)]
            offsets = np.vstack([offsets, outline + (outline - outline.mean(axis=0)) * (girth, girth, 0)])
        points = offsets @ linear.T + ankle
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
