"""Keep Above: lift the owner out of the ground, straight up."""

from collections.abc import Mapping
from dataclasses import replace
from math import pi

import numpy as np

from ...maths.arrays import IDENTITY_3, Floats, Points, as_floats, norm, transform, turn
from ...maths.geometry.ground import is_upright
from ...maths.geometry.walls import Wall, straight_wall
from ...maths.rotation.euler import from_euler
from ...maths.tolerances import ROUNDING
from ..core import common
from ..core.arrival import Arrival, fitting_radius, tidy
from ..core.kernel import Kernel, Settings, solve_by_kernels
from ..core.old_kind import as_old
from ..core.old_step import Poses, Step
from ..core.settings import Menu, Number, Off, Section
from ..core.sketch import BAND_END, NEEDLE, SNAP_POINT, Sketch
from ..core.stored import Constraint
from .extent import extent_measures, sketch_extent
from .fit import mirror_geometry
from .keep_above_footing import UP_AXES, Footing, footings
from .keep_above_turn import room_above, turned_above
from .outlines import sketch_geometry
from .with_geometry import GeometryConstraint

_BAND_SHARE = 0.25  # Of the owner's length.
_LEVEL = {"X": (0.0, pi / 2, 0.0), "Y": (-pi / 2, 0.0, 0.0), "Z": common.ORIGIN}  # A plane across each axis.


class KeepAbove(GeometryConstraint):
    kind = "KEEP_ABOVE"
    label = "Keep Above"
    description = "Lift the owner out of a floor or a terrain, straight up, so that nothing slides"
    icon = "CON_FLOOR"
    since_format = 2
    geometry_types = ("PLANE", "MESH")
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
    }
    sections = (Section("Ground", ("up_axis", "step_height")), common.SOFT_SECTION)

    def measures(self, menus: Mapping[str, str]) -> tuple[str, ...]:
        return extent_measures(menus)

    def kernel(self, settings: Settings) -> Kernel | None:
        footing = Footing(settings)
        return footing.lifted if settings.response == "MOVE" else footing.if_clear

    def solve(self, poses: Poses, step: Step) -> Poses:
        step.owner_linear = poses.linear
        if step.response == "MOVE":
            return solve_by_kernels(poses, step)
        return turned_above(solve_by_kernels(poses, replace(step, kind=_ALIGN_ALONE)), step)

    def constrain(self, positions: Points, step: Step) -> Points:
        return positions + _ups(step) * np.maximum(-self.distance_to_limit(positions, step), 0)[:, None]

    def distance_to_limit(self, positions: Points, step: Step) -> Floats:
        rooms = np.full(len(positions), np.inf)
        linears = IDENTITY_3[None].repeat(len(positions), axis=0) if step.owner_linear is None else step.owner_linear
        for row, footing, origin, linear in footings(positions, linears, step) if step.response == "MOVE" else ():
            rooms[row] = footing.room(origin, linear)
        return rooms

    def room(self, poses: Poses, step: Step) -> Floats:
        step.owner_linear = poses.linear
        return super().room(poses, step) if step.response == "MOVE" else room_above(poses, step)

    def walls(self, positions: Points, step: Step) -> list[Wall]:
        return [straight_wall(self.distance_to_limit(positions, step), np.full(len(positions), np.inf), -_ups(step))]

    def shows(self, name: str, constraint: Constraint) -> bool:
        if name == "limit_distance" and constraint.align > 0:
            return True
        if name == "response":
            return bool(constraint.extent != "ORIGIN" or constraint.response == "TURN")
        return super().shows(name, constraint)

    def fit(self, constraint: Constraint, arrival: Arrival) -> None:
        """Lay the plane against the underside of the owner."""
        geometry, up = constraint.geometry, UP_AXES[constraint.up_axis]
        normal = from_euler(np.array([geometry.rotation]), np.zeros(1, int))[0, :, 2]
        if constraint.source == "INLINE" and is_upright(as_floats(normal), up):
            geometry.rotation = _LEVEL[constraint.up_axis[-1]]
        geometry.center = tidy(arrival.place)
        arrival = arrival.again()
        if (step := arrival.step and as_old(arrival.step)) is None:
            return
        step = replace(step, values=step.values | {"step_height": np.zeros(1)})
        for _, footing, origin, linear in footings(arrival.poses.position, arrival.poses.linear, step):
            sunk = arrival.poses.position + _ups(step) * -footing.room(origin, linear)
            # The plane goes down by as much as the owner would have to go up.
            geometry.center = tidy(2 * arrival.place - transform(arrival.to_geometry, sunk[0]))
            points, matrix = footing.points(origin, linear), np.reshape(linear, (3, 3))
            constraint.limit_distance = fitting_band(points, _BAND_SHARE * fitting_radius(arrival.extents, matrix))

    def mirror(self, constraint: Constraint) -> None:
        """Both feet stand on the same floor. Only a wall, or a plane that a target carries, has another side."""
        is_wall = constraint.up_axis.endswith("X")
        if is_wall:
            constraint.up_axis = "NEG_X" if constraint.up_axis == "X" else "X"
        if is_wall or constraint.source == "TARGET":
            mirror_geometry(constraint.geometry)

    def outline(self, sketch: Sketch, step: Step, shown: Poses, sizes: Floats) -> None:
        """Also drop a line from the owner's nearest point to the ground, and mark where slowing starts."""
        sketch_geometry(sketch, step, shown.position, sizes)
        sketch_extent(sketch, step, shown)
        for row, footing, origin, linear in footings(shown.position, shown.linear, step):
            points = footing.points(origin, linear)
            gaps, up = footing.ground.gaps(points, footing.ceiling(points)), np.array(footing.up)
            if np.isfinite(gaps.min()):
                nearest = points[gaps.argmin()]
                ground = nearest - up * gaps.min()
                sketch.add_lines(NEEDLE, np.array([nearest, ground]))
                sketch.add_markers(SNAP_POINT, ground + up * step.margin[row])
                if step.limit_behaviour != "HARD_STOP" or step.align[row]:
                    sketch.add_markers(BAND_END, ground + up * (step.margin[row] + step.limit_distance[row]))


class _AlignAlone(KeepAbove):
    """What comes before the turning response."""

    def kernel(self, settings: Settings) -> Kernel | None:
        return Footing(settings).aligned


_ALIGN_ALONE = _AlignAlone()


def fitting_band(points: Points, fallback: float = 0.2) -> float:
    """Return a round distance over which an owner with these points may slow down and tilt."""
    length = float(norm(np.ptp(points, axis=0)))
    return float(f"{_BAND_SHARE * length:.2g}") if length > ROUNDING else fallback


def _ups(step: Step) -> Points:
    """Return one of the world's lengths up, in the stack's space."""
    up = np.array(UP_AXES[step.up_axis])
    return np.tile(up, (len(step.active), 1)) if step.to_space is None else turn(step.to_space[:, :3, :3], up)
