"""Keep Above: lift the owner out of the ground, straight up."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from math import atan2, hypot, inf, pi, sqrt
from typing import NamedTuple

import numpy as np

from ...maths import scalar
from ...maths.arrays import Floats, Points, norm, transform
from ...maths.geometry.ground import Ground, PlaneGround, is_upright
from ...maths.geometry.half_spaces import HalfSpace
from ...maths.rotation.rotations import about, from_euler, from_vector
from ...maths.scalar import Linear, Vector, add, linear_of, multiply
from ...maths.shapes.bodies import Field
from ...maths.shapes.clearance import Clearance
from ...maths.shapes.nearest import Wall
from ...maths.shapes.regions import Everywhere
from ...maths.shapes.shape import Region
from ...maths.soft import easing
from ...maths.tolerances import ROUNDING, SAME_ANGLE
from ..core import common
from ..core.arrival import Arrival, fitting_radius, tidy
from ..core.settings import Menu, Number, Off, Section, Toggle
from ..core.sketch import BAND_END, NEEDLE, SNAP_POINT, Sketch
from ..core.step import EULER_ORDERS, Pose, Solve, Step, UnsolvableError
from ..core.stored import Constraint
from .contact import body_of, extent_measures, sketch_extent, swinging
from .fit import mirror_geometry
from .grounds import GROUND_TYPES, grounds
from .kind import Regions
from .shaped import ShapedKind

_UP_AXES: dict[str, Vector] = {
    "X": (1.0, 0.0, 0.0),
    "Y": (0.0, 1.0, 0.0),
    "Z": (0.0, 0.0, 1.0),
    "NEG_X": (-1.0, 0.0, 0.0),
    "NEG_Y": (0.0, -1.0, 0.0),
    "NEG_Z": (0.0, 0.0, -1.0),
}
_PLAY = 0.04  # The share of the fading distance by which a tilt may part an owner from the ground.
_TILT_TRIES = 3
_BAND_SHARE = 0.25  # Of the owner's length.
_LEVEL = {"X": (0.0, pi / 2, 0.0), "Y": (-pi / 2, 0.0, 0.0), "Z": common.ORIGIN}  # A plane across each axis.


class _Tilt(NamedTuple):
    axis: Vector
    angle: float

    def linear(self, share: float = 1.0) -> Linear:
        return about(*self.axis, self.angle * share)


class _Footing:
    """A Keep Above constraint. `origin` and `linear` are an owner's, in the world."""

    def __init__(self, step: Step) -> None:
        self.up = _UP_AXES[step.up_axis]
        self._step, self._extent = step, step.extent
        self._margin: float = step.margin
        self._step_height: float = step.step_height or inf
        self._align, self._fade = step.align, step.limit_distance
        self._band, self._ease = easing(step.limit_behaviour, step.limit_distance, step.limit_strength)
        self._near = max(self._band, self._fade if self._align else 0.0)  # With more room than this, nothing changes.
        self._ground_now = grounds(step, self.up, climbs=step.climb_out)

    def lifted(self, pose: Pose) -> Pose:
        """Return the pose tilted and lifted."""
        origin, linear = self.in_world(pose.position, pose.linear)
        room = self.room(origin, linear, self._near)
        turn = None
        if tilt := self._align and self._tilt(origin, linear, room):
            tilt, room = self._in_touch(origin, linear, room, tilt)
            turn = tilt.linear(self._step.influence)
        lift = self._ease(room, self._band) - room if room < self._band else 0.0
        if shin := self._step.measured.get("shin"):
            ankle = scalar.turn(multiply(turn, linear) if turn else linear, shin.in_foot)
            ankle, ceiling = add(add(origin, ankle), self.up, lift), self.ceiling(self.points(origin, linear))
            lift += shin.lift(shin.hip, ankle, self.ground, ceiling, self._margin)
        return self._from_world(pose, lift * self._step.influence, turn) if turn or lift > self.ground.noise else pose

    def swung(self, swing: Callable[[Clearance, Vector], Vector], pose: Pose) -> Pose:
        """Return the pose tilted, and then swung about its origin until it is clear."""
        origin, linear = self.in_world(pose.position, pose.linear)
        if (room := self.room(origin, linear, self._near)) > self._near:
            return pose
        if tilt := self._align and self._tilt(origin, linear, room):
            turn = tilt.linear(self._step.influence)
            pose, linear = self._from_world(pose, 0.0, turn), multiply(turn, linear)
        vector = swing(self.clearance(origin, linear), origin)
        return self._from_world(pose, 0.0, from_vector(vector)) if any(vector) else pose

    def clearance(self, origin: Vector, linear: Linear) -> Clearance:
        ground, ceiling = self.ground, self.ceiling(self.points(origin, linear))

        def measure(points: Sequence[Vector]) -> list[list[HalfSpace]]:
            return [[(*slope, gap)] for gap, slope in (ground.probe(point, ceiling) for point in points)]

        is_mesh = not isinstance(ground, PlaneGround)
        field = Field(measure, ground.depth, is_convex=not is_mesh, is_mesh=is_mesh, up=self.up)
        return Clearance(body_of(self._step, linear), field, self._margin)

    def up_in_space(self) -> Vector:
        """Return one of the world's lengths up, in the stack's space."""
        space = self._step.frames.get("space")
        return scalar.turn(linear_of(scalar.inverse(space)), self.up) if space else self.up

    @property
    def ground(self) -> Ground:
        """The ground as it now stands."""
        return self._ground_now()

    def in_world(self, position: Vector, linear: Linear) -> tuple[Vector, Linear]:
        space = self._step.frames.get("space")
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
        own: Floats = np.zeros((1, 3)) if self._extent == "ORIGIN" else self._step.measured["extent"]
        return own

    def _tilt(self, origin: Vector, linear: Linear, room: float) -> _Tilt | None:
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
        return _Tilt((x / sine, y / sine, z / sine), share * atan2(sine, scalar.dot(self.up, normal)))

    def _in_touch(self, origin: Vector, linear: Linear, room: float, tilt: _Tilt) -> tuple[_Tilt, float]:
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

    def _from_world(self, pose: Pose, lift: float, turn: Linear | None) -> Pose:
        up = self.up
        if (space := self._step.frames.get("space")) is not None:
            if (inverse := scalar.invert(space)) is None:  # A parent that is scaled flat leaves no way up.
                return pose
            up = scalar.turn(linear_of(inverse), up)
            turn = turn and multiply(linear_of(inverse), multiply(turn, linear_of(space)))
        pose = pose.moved(add(pose.position, up, lift)) if lift else pose
        return pose.turned(multiply(turn, pose.linear), pose.euler) if turn else pose


@dataclass
class _Above(Region):
    """Where an owner that is turned in this way may be, in the stack's space. It gets there straight up."""

    footing: _Footing
    linear: Linear

    def nearest(self, point: Vector) -> Vector:
        return add(point, self.footing.up_in_space(), -room) if (room := self.room(point)) < 0 else point

    def room(self, point: Vector) -> float:
        return self.footing.room(*self.footing.in_world(point, self.linear))

    def walls(self, point: Vector, band: float) -> Sequence[Wall]:
        down = scalar.scaled(self.footing.up_in_space(), -1.0)
        return [Wall(self.room(point), inf, down, down)]


class KeepAbove(ShapedKind):
    kind = "KEEP_ABOVE"
    label = "Keep Above"
    description = "Lift the owner out of a floor or a terrain, straight up, so that nothing slides"
    icon = "CON_FLOOR"
    since_format = 2
    geometry_types = GROUND_TYPES
    geometry_since = {"CURVE": 3}
    is_in_world, ignores_space = True, False

    settings = {
        **common.PLACEMENT,
        **common.CONTACT,
        "align": common.ALIGN["align"],
        "up_axis": Menu("Up Axis", "The world's axis along which the owner is lifted", common.AXES_FROM_Z),
        "step_height": Number(
            "Step Height",
            "Ground that is further than this above the owner is a roof, and is passed under. 0 is any height",
            unit="LENGTH",
            minimum=0,
            off=Off("Any", 0.5),
        ),
        "climb_out": Toggle(
            "Climb Out", "Where all ground is further up than Step Height, stand on the lowest of it", since_format=3
        ),
    }
    sections = (Section("Ground", ("up_axis", "step_height", "climb_out")), common.SOFT_SECTION)

    def measures(self, menus: Mapping[str, str]) -> tuple[str, ...]:
        has_shin = menus["extent"] == "SKIN" and menus["response"] == "MOVE"
        return ("shin",) * has_shin + extent_measures(menus)

    def prepare(self, step: Step) -> Solve:
        footing = step.kept(_Footing)
        return footing.lifted if step.response == "MOVE" else partial(footing.swung, swinging(step))

    def regions(self, step: Step) -> Regions:
        footing, only_turns = step.kept(_Footing), step.response == "TURN"
        return lambda pose: Everywhere() if only_turns else _Above(footing, pose.linear)

    def room_left(self, pose: Pose, step: Step) -> float:
        """For the turning response, only the points that a turn can move count."""
        footing = step.kept(_Footing)
        origin, linear = footing.in_world(pose.position, pose.linear)
        if step.response == "MOVE":
            return footing.room(origin, linear)
        return footing.clearance(origin, linear).room(origin, swings=True)[0]

    def has_limit(self, constraint: Constraint) -> bool:
        return True

    def shows(self, name: str, constraint: Constraint) -> bool:
        if name == "limit_distance" and constraint.align > 0:
            return True
        if name == "climb_out":
            return bool(constraint.step_height)
        if name == "response":
            return bool(constraint.extent != "ORIGIN" or constraint.response == "TURN")
        return super().shows(name, constraint)

    def fit(self, constraint: Constraint, arrival: Arrival) -> None:
        """Lay the plane against the underside of the owner."""
        geometry = constraint.geometry
        x, y, z = from_euler(geometry.rotation[:], EULER_ORDERS.index("XYZ"))[2::3]
        if constraint.source == "INLINE" and is_upright((x, y, z), _UP_AXES[constraint.up_axis]):
            geometry.rotation = _LEVEL[constraint.up_axis[-1]]
        geometry.center = tidy(arrival.place)
        arrival = arrival.again()
        if arrival.step is None:
            return
        footing, pose = _Footing(arrival.step.varied(step_height=0.0)), arrival.pose
        origin, linear = footing.in_world(pose.position, pose.linear)
        with suppress(UnsolvableError):  # Solving names it.
            lifted = add(pose.position, footing.up_in_space(), -footing.room(origin, linear))
            # The plane goes down by as much as the owner would have to go up.
            geometry.center = tidy(2 * arrival.place - transform(arrival.to_geometry, np.array(lifted)))
            fallback = _BAND_SHARE * fitting_radius(arrival.extents, np.reshape(linear, (3, 3)))
            constraint.limit_distance = fitting_band(footing.points(origin, linear), fallback)

    def mirror(self, constraint: Constraint) -> None:
        """Both feet stand on the same floor. Only a wall, or a plane that a target carries, has another side."""
        is_wall = constraint.up_axis.endswith("X")
        if is_wall:
            constraint.up_axis = "NEG_X" if constraint.up_axis == "X" else "X"
        if is_wall or constraint.source == "TARGET":
            mirror_geometry(constraint.geometry)

    def sketch(self, sketch: Sketch, step: Step, shown: Pose, size: float) -> None:
        """Also drop a line from the owner's nearest point to the ground, and mark where slowing starts."""
        super().sketch(sketch, step, shown, size)
        sketch_extent(sketch, step, shown)
        footing = step.kept(_Footing)
        points, up = footing.points(*footing.in_world(shown.position, shown.linear)), np.array(footing.up)
        with suppress(UnsolvableError):
            gaps = footing.ground.gaps(points, footing.ceiling(points))
            if np.isfinite(gaps.min()):
                nearest = points[gaps.argmin()]
                ground = nearest - up * gaps.min()
                sketch.add_lines(NEEDLE, np.array([nearest, ground]))
                sketch.add_markers(SNAP_POINT, ground + up * step.margin)
                if step.limit_behaviour != "HARD_STOP" or step.align:
                    sketch.add_markers(BAND_END, ground + up * (step.margin + step.limit_distance))


def fitting_band(points: Points, fallback: float = 0.2) -> float:
    """Return a round distance over which an owner with these points may slow down and tilt."""
    length = float(norm(np.ptp(points, axis=0)))
    return float(f"{_BAND_SHARE * length:.2g}") if length > ROUNDING else fallback
