"""The whole walk: first the footfalls, then the body over them, and last each foot's way through the air."""

from collections.abc import Callable, Sequence
from math import floor
from typing import NamedTuple

from ..geometry.ground import Ground
from ..scalar import Affine, Vector, compose, transform
from .body import Body
from .change import Change
from .clip import Clip, remembered
from .feet import Foot, Placed, Style
from .samples import Sample
from .swing import Swing
from .terrain import Terrain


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
        terrain = Terrain(clip, ground_at, start)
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
        sample, body = self._clip.at(frame), self._body(frame)
        feet, changes = self._feet(len(sample.legs)), []
        for foot in feet:
            placed = foot.at(frame)
            if swing := foot.swing_round(frame):
                placed = self._swing(foot, swing)[frame - swing.start + 1]
            changes.append(foot.change(frame, placed, self._hip(foot, frame)))
        has_ground = all(foot.at(frame).has_ground for foot in feet)
        return Stride(sample.righting, body, tuple(changes), has_ground, self._clip.has_steps(frame))

    def _find_swing(self, foot: Foot, swing: range) -> list[Placed]:
        frames = range(swing.start - 1, swing.stop + 1)
        return Swing(self._clip, foot, frames).under([self._hip(foot, frame) for frame in frames])

    def _hip(self, foot: Foot, frame: int) -> Vector:
        return transform(self._body(frame).matrix(), foot.leg(frame).hip)
