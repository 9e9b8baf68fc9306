"""The whole walk: first the footfalls, then the body over them, and last each foot's way through the air."""

from collections.abc import Callable, Sequence
from math import dist, floor, inf
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from ..geometry.ground import Ground, PlaneGround
from ..scalar import Affine, add, compose, subtract, transform
from ..tolerances import NOISE, TINY
from .body import Body
from .change import UP, Change, in_plan
from .clip import Clip, remembered
from .feet import Foot, Placed, Style
from .knees import reach
from .samples import Sample
from .swing import Swing
from .terrain import STEP, Terrain


class Stride(NamedTuple):
    """What takes the clip's pose at one frame on to the ground."""

    righting: Change  # This comes before each of the others.
    body: Change
    feet: tuple[Change, ...]
    has_ground: bool
    has_steps: bool

    def matrix(self, change: Change, share: float) -> Affine:
        matrix = change.matrix(share)
        return compose(matrix, self.righting.matrix(share)) if self.righting.move.tilt else matrix


class Gait:
    """A pure function of the samples and the ground, which remembers what it has worked out."""

    def __init__(
        self,
        read: Callable[[Sequence[int]], list[Sample]],
        ground_at: Callable[[Affine], Ground],
        rate: float,
        start: int,
        style: Style,
    ) -> None:
        self._clip = clip = Clip(read, rate)
        self._terrain = terrain = Terrain(clip, ground_at, start)
        self._feet = remembered(lambda count: [Foot(clip, terrain, index, style) for index in range(count)])
        self._body = Body(clip, self._feet).at if style.follow else lambda frame: Change(clip.at(frame).middle)
        self._swing, self._stride = remembered(self._find_swing), remembered(self._find_stride)

    def at(self, frame: float) -> Stride:
        stride, share = self._stride(floor(frame)), frame % 1
        if not share:
            return stride
        later = self._stride(floor(frame) + 1)
        feet = tuple(foot.towards(other, share) for foot, other in zip(stride.feet, later.feet, strict=True))
        righting = stride.righting.towards(later.righting, share)
        return stride._replace(righting=righting, body=stride.body.towards(later.body, share), feet=feet)

    def _find_stride(self, frame: int) -> Stride:
        sample, ground, body = self._clip.at(frame), self._clip.floor(frame), self._body(frame)
        matrix, feet, changes = body.matrix(), self._feet(len(sample.legs)), []
        for leg, foot in zip(sample.legs, feet, strict=True):
            placed = foot.at(frame)
            if not placed.bears and (swing := foot.swing_round(frame)):
                placed = self._swing(foot, swing)[frame - swing.start + 1]
            hip, ankle, move = transform(matrix, leg.hip), placed.ankle(leg, ground), placed.move
            if (within := reach(leg) / (dist(hip, ankle) + TINY)) < 1 - NOISE:
                ankle = add(hip, subtract(ankle, hip), within)
                move = move._replace(shift=in_plan(subtract(ankle, leg.ankle)))
                lowest = foot.hovering(frame, move).level - placed.spare
                ankle = max(ankle, placed._replace(move=move, level=lowest).ankle(leg, ground), key=itemgetter(2))
            if leg.shin:
                lift = leg.shin.lift(hip, ankle, self._terrain.ground(frame), placed.level + STEP * sample.size)
                if lift:
                    # A calf that meets the stair behind is no reason for the foot to float.
                    sole = (leg.sole - leg.ankle) @ (linear := np.reshape(move.linear, (3, 3))).T + ankle
                    under = PlaneGround(sole[(sole @ linear[:, 2]).argmin()].tolist(), linear[:, 2].tolist(), UP)
                    ankle = add(ankle, UP, min(lift, leg.shin.lift(hip, ankle, under, inf)))
            changes.append(Change(leg.ankle, move, ankle[2] - leg.ankle[2]))
        has_ground = all(foot.at(frame).has_ground for foot in feet)
        return Stride(sample.righting, body, tuple(changes), has_ground, self._clip.has_steps(frame))

    def _find_swing(self, foot: Foot, swing: range) -> list[Placed]:
        frames = range(swing.start - 1, swing.stop + 1)
        hips = [transform(self._body(frame).matrix(), foot.leg(frame).hip) for frame in frames]
        return Swing(self._clip, foot, frames).under(hips)
