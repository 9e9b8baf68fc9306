"""One owner over its ground, in plain floats."""

from collections.abc import Iterator
from math import atan2, hypot, inf, sqrt
from typing import NamedTuple

import numpy as np

from ...maths import scalar
from ...maths.arrays import Floats, Points, as_floats
from ...maths.geometry.ground import Ground, MeshGround, PlaneGround, is_upright
from ...maths.rotation.scalar import about, from_euler
from ...maths.scalar import IDENTITY, Linear, Vector, add, linear_of, multiply
from ...maths.scalar_soft import easing
from ...maths.tolerances import SAME_ANGLE
from ..core.kernel import Settings, settings_of
from ..core.old_step import Step
from ..core.step import EULER_ORDERS, Pose, UnsolvableError

UP_AXES: dict[str, Vector] = {
    "X": (1.0, 0.0, 0.0),
    "Y": (0.0, 1.0, 0.0),
    "Z": (0.0, 0.0, 1.0),
    "NEG_X": (-1.0, 0.0, 0.0),
    "NEG_Y": (0.0, -1.0, 0.0),
    "NEG_Z": (0.0, 0.0, -1.0),
}
_PLAY = 0.04  # The share of the fading distance by which a tilt may part an owner from the ground.
_TILT_TRIES = 3


class Tilt(NamedTuple):
    axis: Vector
    angle: float

    def linear(self, share: float = 1.0) -> Linear:
        return about(*self.axis, self.angle * share)


class Footing:
    """A Keep Above constraint. `origin` and `linear` are an owner's, in the world."""

    def __init__(self, settings: Settings) -> None:
        self.up = UP_AXES[settings.up_axis]
        self._settings, self._extent = settings, settings.extent
        self._margin: float = settings.margin
        self._step_height: float = settings.step_height or inf
        self._align, self._fade = settings.align, settings.limit_distance
        self._band, self._ease = easing(settings.limit_behaviour, settings.limit_distance, settings.limit_strength)
        self._near = max(self._band, self._fade if self._align else 0.0)  # With more room than this, nothing changes.
        self._known: tuple[object, object, Ground] | None = None

    def lifted(self, pose: Pose) -> Pose:
        """Return the pose tilted and lifted."""
        origin, linear = self.in_world(pose.position, pose.linear)
        room = self.room(origin, linear, self._near)
        if tilt := self._align and self._tilt(origin, linear, room):
            tilt, room = self._in_touch(origin, linear, room, tilt)
        lift = self._ease(room, self._band) - room if room < self._band else 0.0
        return self._from_world(pose, lift, tilt or None) if tilt or lift > self.ground.noise else pose

    def aligned(self, pose: Pose) -> Pose:
        """Return the pose tilted, and no more."""
        origin, linear = self.in_world(pose.position, pose.linear)
        room = self.room(origin, linear, self._near)
        tilt = self._align and self._tilt(origin, linear, room)
        return self._from_world(pose, 0.0, tilt) if tilt else pose

    def if_clear(self, pose: Pose) -> Pose | None:
        """Return a pose that the turning response leaves alone, and None for any other."""
        is_clear = self.room(*self.in_world(pose.position, pose.linear), self._near) > self._near
        return pose if is_clear and self._extent != "ORIGIN" else None

    @property
    def ground(self) -> Ground:
        """The ground as it now stands."""
        surface, frame = self._settings.surface, self._settings.frames.get("geometry", IDENTITY)
        vertices = surface and surface.vertices
        if self._known is None or self._known[0] != frame or self._known[1] is not vertices:
            self._known = frame, vertices, self._mesh(frame) if surface else self._plane(frame)
        return self._known[2]

    def in_world(self, position: Vector, linear: Linear) -> tuple[Vector, Linear]:
        space = self._settings.frames.get("space")
        return (scalar.transform(space, position), multiply(linear_of(space), linear)) if space else (position, linear)

    def room(self, origin: Vector, linear: Linear, enough: float = inf) -> float:
        """Return how far the owner may sink, or inf. Past `enough` it may be too large."""
        if self._extent in ("ORIGIN", "TAIL"):
            point = origin if self._extent == "ORIGIN" else add(origin, scalar.turn(linear, self._own[0].tolist()))
            return self.ground.probe(point, scalar.dot(point, self.up) + self._step_height)[0] - self._margin
        points = self.points(origin, linear)
        if self._extent == "SKIN":
            return float(self.ground.gaps(points, self.ceiling(points)).min()) - self._margin
        spans = np.diag(np.ptp(self._own, axis=0)) @ np.reshape(linear, (3, 3)).T
        return self.ground.least_gap(points, spans, self.ceiling(points), enough + self._margin) - self._margin

    def points(self, origin: Vector, linear: Linear) -> Points:
        """Return where the owner's extent is."""
        points: Points = self._own @ np.reshape(linear, (3, 3)).T + origin
        return points

    def ceiling(self, points: Points) -> float:
        """Return the height of the highest ground that an extent can step on."""
        return inf if self._step_height == inf else float((points @ self.up).min()) + self._step_height

    @property
    def _own(self) -> Floats:
        own: Floats = np.zeros((1, 3)) if self._extent == "ORIGIN" else self._settings.measured["extent"]
        return own

    def _tilt(self, origin: Vector, linear: Linear, room: float) -> Tilt | None:
        """Return the turn by the ground's slope, or None if there is none at this height."""
        if room > 0 and room >= self._fade:
            return None
        left = 1 - room / self._fade if room > 0 else 1.0
        middle, ceiling, reach = origin, scalar.dot(origin, self.up) + self._step_height, 0.0
        if self._extent != "ORIGIN":
            points = self.points(origin, linear)
            center = points.mean(axis=0)
            offsets = points - center
            middle, ceiling, reach = (
                center.tolist(),
                self.ceiling(points),
                sqrt(np.vdot(offsets, offsets) / len(points)),
            )
        normal = self.ground.normal(middle, ceiling, reach or self._fade / 2)
        x, y, z = scalar.cross(self.up, normal)
        if (sine := hypot(x, y, z)) < SAME_ANGLE:
            return None
        share = self._align * left * left * (3 - 2 * left)
        return Tilt((x / sine, y / sine, z / sine), share * atan2(sine, scalar.dot(self.up, normal)))

    def _in_touch(self, origin: Vector, linear: Linear, room: float, tilt: Tilt) -> tuple[Tilt, float]:
        """Return as much of a tilt as does not take the owner off the ground, and the room that it leaves.

        Lowering the owner instead would snap a leg that is nearly straight.
        """
        most = max(room, 0) + _PLAY * self._fade
        for tries_left in reversed(range(_TILT_TRIES)):
            tilted = self.room(origin, multiply(tilt.linear(), linear))
            if not (tries_left and most + self.ground.noise < tilted < inf):
                break
            tilt = tilt._replace(angle=tilt.angle * (most - room) / (tilted - room))
        return tilt, tilted

    def _from_world(self, pose: Pose, lift: float, tilt: Tilt | None) -> Pose:
        up, influence = self.up, self._settings.influence
        turn = tilt.linear(influence) if tilt else None
        if (space := self._settings.frames.get("space")) is not None:
            if (inverse := scalar.invert(space)) is None:  # A parent that is scaled flat leaves no way up.
                return pose
            up = scalar.turn(linear_of(inverse), up)
            turn = turn and multiply(linear_of(inverse), multiply(turn, linear_of(space)))
        pose = pose.moved(add(pose.position, up, lift * influence))
        return pose.turned(multiply(turn, pose.linear), pose.euler) if turn else pose

    def _plane(self, frame: scalar.Affine) -> Ground:
        values = self._settings.values
        turned = multiply(linear_of(frame), from_euler(values["geometry.rotation"], EULER_ORDERS.index("XYZ")))
        normal = scalar.cross((turned[0], turned[3], turned[6]), (turned[1], turned[4], turned[7]))
        if is_upright(normal, self.up):
            message = "The plane stands on edge, so nothing is above it. Turn it, or choose another Up Axis."
            raise UnsolvableError("NO_GROUND", message)
        return PlaneGround(scalar.transform(frame, values["geometry.center"]), normal, self.up)

    def _mesh(self, frame: scalar.Affine) -> Ground:
        if not self._settings.surface.has_faces:
            raise UnsolvableError("EMPTY_GEOMETRY", "The mesh has no faces to stand on. Give it some, or pick another.")
        return MeshGround(self._settings.surface, frame, self.up)


def footings(positions: Points, linears: Floats, step: Step) -> Iterator[tuple[int, Footing, Vector, Linear]]:
    """Yield the rows that have a ground, with their owners' places and linear maps in the world."""
    for row in range(len(positions)):
        footing = Footing(settings_of(step, row))
        try:
            _ = footing.ground
        except UnsolvableError:  # Solving names it.
            continue
        yield row, footing, *footing.in_world(as_floats(positions[row]), as_floats(linears[row]))
