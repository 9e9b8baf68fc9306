"""Where one foot goes: each footfall is set on the ground, and a first way leads to the next."""

from itertools import takewhile
from math import dist, hypot, inf
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from ..arrays import Indices, Points
from ..scalar import Vector, add, subtract
from ..springs import fade
from ..tolerances import NOISE, TINY
from .change import UP, Change, Move, in_plan, tilt_to
from .clip import Clip, remembered
from .contact import SLOWEST
from .knees import reach
from .samples import Leg
from .stance import Stance
from .terrain import STEP, Terrain

_LONGEST_SWING = 1.6  # In seconds.
CLIMB = 2.0  # How many legs a foot rises in a second, at its ease.
_FORESIGHT = 0.2  # In seconds: how far ahead a foot with no steps does so.
_SPARE = 0.4  # The share of its clearance that a foot in the air may give up,
_SCRAPE = 0.01  # and in legs what it always has, even where the clip drags it along the floor.
_RISER, _AHEAD = 0.06, 0.6  # In legs: the lowest step that is no slope, and how far from a footfall one matters.
_FEELS = 48  # How often the ground is felt for one.
# Next to its footfall, a foot on the floor seems to stand for so many seconds, up to this share of the body's speed.
_LONGEST_GRAZE, _GRAZING_SLIP = 0.3, 1.0
_MOST_ROOM = 0.06  # In legs: a foot in the air keeps as far from a riser as it must from the floor, up to this.
_HOVER = 0.008  # In legs: how much further than in the clip a foot is lifted for the skin of its shin.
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
        if leg.shin:
            lift = leg.shin.lift(hip, ankle, self._terrain.ground(frame), placed.level + STEP * leg.length)
            # A calf that meets the stair behind, or a hock that sinks in a crouch, is no reason for a foot to float.
            dip = max(leg.low - leg.ankle[2] - float(leg.shin.offsets[:, 2].min()), 0.0)
            ankle = add(ankle, UP, min(lift, dip + _HOVER * leg.length) if leg.has_foot else lift)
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
        down = Stance(clip, self._index, stance)
        anchor = down.anchor()
        shift = down.fitted(self._terrain) if self._style.lock and anchor is None else 0j
        place = self.leg(middle).middle + shift
        level = self._terrain.level(middle, place)
        tilt = self._tilt(middle, place, level)
        moves = down.locked(tilt, anchor) if self._style.lock else [Move(0j, tilt)] * len(stance)
        return [
            self._set_down(
                frame,
                move._replace(shift=move.shift + shift),
                clip.carried((place.real, place.imag, level), middle, frame)[2],
            )
            for frame, move in zip(stance, moves, strict=True)
        ]

    # In the air

    def _lead_over(self, swing: range) -> list[Placed]:
        """Return a first way from one footfall to the next, which keeps to the ground."""
        first, last = self.at(swing[0]), self.at(swing[-1])
        ankles = np.array([in_plan(self.leg(frame).ankle) for frame in swing])
        gone = np.cumsum(np.abs(np.diff(ankles, prepend=ankles[0])) + TINY)
        moves = [first.move.towards(last.move, share) for share in (gone / gone[-1]).tolist()]
        most, inside = self._clip.frames(_LONGEST_GRAZE), swing[1:-1]
        grazing = {
            *takewhile(lambda frame: self._grazes(frame, frame - 1), inside[:most]),
            *takewhile(lambda frame: self._grazes(frame, frame), inside[::-1][:most]),
        }
        return [
            self.in_air(frame, move)._replace(bears=frame in grazing)
            for frame, move in zip(inside, moves[1:-1], strict=True)
        ]

    def _grazes(self, frame: int, start: int) -> bool:
        """Tell whether a foot seems to stand: it is on the floor, and slow from the frame `start` to the next."""
        slip, way = dist(*self._clip.touching(self._index, start)), hypot(*self._clip.travel(frame))
        return self._clearance(frame) < _SCRAPE * self.leg(frame).length and slip < _GRAZING_SLIP * way

    def _clearance(self, frame: int) -> float:
        return max(self.leg(frame).low - self._clip.floor(frame), 0.0)

    def room(self, frame: int) -> float:
        return min((1 - _SPARE) * self._clearance(frame), _MOST_ROOM * self.leg(frame).length)

    def in_air(self, frame: int, move: Move) -> Placed:
        clearance, scrape = self._clearance(frame), _SCRAPE * self.leg(frame).length
        placed = self._hovering(frame, move, self.room(frame))
        return placed._replace(spare=min(_SPARE * clearance, clearance - scrape))

    def riser(self, frame: int, way: complex) -> tuple[float, float]:
        """Return where along this way a standing foot would first meet a step up, and how high that is; or else 0."""
        leg, placed = self.leg(frame), self.at(frame)
        places = leg.middle + placed.move.shift + way * np.linspace(0, _AHEAD * leg.length, _FEELS)
        with np.errstate(invalid="ignore"):
            rises = np.nan_to_num(np.diff(self._terrain.heights(frame, places, placed.level)), posinf=0)
        at = int((rises > _RISER * leg.length).argmax())
        return (places[at] * way.conjugate()).real, rises[at] * (rises[at] > _RISER * leg.length)

    def _follow(self, frame: int) -> Placed:
        """Place a foot that is in no step. What a footfall nearby does to it fades out."""
        place, most = self.leg(frame).middle, self._clip.frames(_LONGEST_SWING) // 2
        move = Move(0j, self._tilt(frame, place, self._terrain.level(frame, place)))
        for way in (-1, 1):
            if (down := self._nearest_down(frame, way, most)) is not None:
                move = move.towards(self.at(down).move, float(fade(abs(down - frame) / (most + 1))))
        return self._hovering(frame, move)

    def _hovering(self, frame: int, move: Move, room: float = 0.0) -> Placed:
        level = self._terrain.level(frame, self.leg(frame).middle + move.shift)
        return self._set_down(frame, move, level, room)

    # Both

    def _tilt(self, frame: int, place: complex, level: float) -> complex:
        leg, share = self.leg(frame), self._style.align
        if not self._style.follow:
            share *= min(max(1 + (level - self._clip.floor(frame)) / (_NEAR * leg.length + TINY), 0), 1)
        width = max(float(np.ptp(leg.sole, axis=0).max()) / 3, _NEAR * leg.length / 4)
        normal = self._terrain.ground(frame).normal((place.real, place.imag, level), level + STEP * leg.length, width)
        return share * tilt_to(normal)

    def _set_down(self, frame: int, move: Move, level: float, room: float = 0.0) -> Placed:
        """Put a foot as high above the ground, which is near `level`, as the clip has it above its floor."""
        leg = self.leg(frame)
        ground, ceiling = self._terrain.ground(frame), level + STEP * self._clip.at(frame).size
        linear, ankle = np.reshape(move.linear, (3, 3)), move.shifted(leg.ankle)
        offsets = leg.sole - leg.ankle
        if room:
            outline = offsets[(_OUTWARDS @ offsets.T).argmax(axis=1)]
            offsets = np.vstack([offsets, outline + _OUTWARDS * (room, room, 0)])
        points = offsets @ linear.T + ankle
        gaps = ground.gaps(points[felt := _underside(points)], ceiling)
        heights, gap = points @ (linear[:, 2] / linear[2, 2]), float(gaps.min())
        # A foot that has only its raised heel over the ground has left that too.
        if gap == inf or (gaps.max() == inf and gap > points[:, 2].min() - level + _NEAR * leg.length):
            return Placed(move, leg.low + level - float(points[:, 2].min()), has_ground=False)
        # Over an edge, the skin between those may be nearer.
        if (is_near := heights - (heights[felt] - gaps).max() < gap - _EXACT * leg.length).any():
            gap = min(gap, float(ground.gaps(points[is_near], ceiling).min()))
        return Placed(move, leg.low - gap, has_ground=True)


def _underside(points: Points) -> Indices:
    """Return the points that feel for the ground: those on the outline, and the lowest over each cell of a grid."""
    flat = points[:, :2] - points[0, :2]
    cells = np.floor(flat * (_CELLS / 2 / (np.abs(flat).max() + TINY))) @ (1, 2 * _CELLS)
    order = np.argsort(points[:, 2])
    return np.union1d(order[np.unique(cells[order], return_index=True)[1]], (_OUTWARDS @ points.T).argmax(axis=1))
