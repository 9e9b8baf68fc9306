"""The base of the kinds that have a margin, an extent, an offset and alignment."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar

import numpy as np

from ...maths.arrays import Floats, Mask, Points, norm, unit
from ...maths.geometry.clearance import Field
from ...maths.geometry.regions import Clear, Offset, inset, own_placement
from ...maths.geometry.shape import Everywhere, Shape
from ...maths.geometry.walls import Wall
from ...maths.tolerances import TINY
from ..core import common
from ..core.arrival import Arrival
from ..core.old_kind import as_old
from ..core.old_step import Poses, Step
from ..core.settings import Number, Section, Setting
from ..core.sketch import FAINT, Sketch
from ..core.stored import Constraint, stored_geometry
from . import extent
from .align import aligned, mirrored_axis
from .extent import TOO_LARGE, body_of, clearances, room_to_turn, sketch_extent, turned_clear
from .geometry import onto_shape, shape_of
from .outlines import Wires, sketch_band, sketch_geometry, sketch_inset, sketch_offset
from .with_geometry import GeometryConstraint

SETTINGS: dict[str, Setting] = {
    **common.CONTACT,
    "offset": Number("Offset", "Stand this far off the surface, on its outer side", 0.0, unit="LENGTH"),
    **common.ALIGN,
}
SETTINGS = common.since(2, SETTINGS)
_TOO_THIN = "The volume is too thin for this offset. Bring Offset nearer to 0."


class ContactConstraint(GeometryConstraint):
    """A limit with an inside takes a margin and an extent; one that is a surface, an offset and alignment."""

    sections: ClassVar[tuple[Section, ...]] = (Section("Contact", tuple(SETTINGS)), common.SOFT_SECTION)

    @abstractmethod
    def has_inside(self, menus: Mapping[str, str]) -> bool: ...

    @abstractmethod
    def has_surface(self, menus: Mapping[str, str]) -> bool: ...

    @abstractmethod
    def region_of(self, step: Step) -> Shape:
        """Return where the origins may be, when they are moved."""

    @abstractmethod
    def field_of(self, step: Step, row: int) -> Field:
        """Return the inside of one row's limit."""

    def geometry_of(self, step: Step) -> Shape:
        return shape_of(step)

    def measures(self, menus: Mapping[str, str]) -> tuple[str, ...]:
        return extent.extent_measures(menus) if self.has_inside(menus) else ()

    def swings(self, step: Step) -> bool:
        """Tell whether the step turns its owners, and leaves their origins alone."""
        is_usable = step.response == "TURN" and not isinstance(self.geometry_of(step), Everywhere)
        return is_usable and self.has_inside(step.menus)

    def solve(self, poses: Poses, step: Step) -> Poses:
        inputs, aligns = poses.position, self.has_surface(step.menus) and step.align.any()
        is_flat = self.has_inside(step.menus)
        if aligns and is_flat:  # Its normal is the same everywhere, and the extent must be tested as it will stand.
            poses = self._aligned(poses, inputs, step)
        step.owner_linear = poses.linear
        if self.swings(step):
            return turned_clear(poses, step, lambda row: self.field_of(step, row))
        poses = super().solve(poses, step)
        return self._aligned(poses, inputs, step) if aligns and not is_flat else poses

    def room(self, poses: Poses, step: Step) -> Floats:
        step.owner_linear = poses.linear
        return super().room(poses, step)

    def constrain(self, positions: Points, step: Step) -> Points:
        if self.swings(step):
            return positions
        region = self.region_of(step)
        held = onto_shape(positions, region) if self.has_surface(step.menus) else region.nearest(positions)
        if isinstance(region, Clear | Offset):
            misfits = np.isin(np.arange(len(held)), list(region.misfits))
            step.warn(misfits, "CANNOT_FIT", TOO_LARGE if isinstance(region, Clear) else _TOO_THIN)
        return held

    def distance_to_limit(self, positions: Points, step: Step) -> Floats:
        if self.swings(step):
            return room_to_turn(positions, step, lambda row: self.field_of(step, row))
        return self.region_of(step).room(positions)

    def walls(self, positions: Points, step: Step) -> list[Wall]:
        return [] if self.swings(step) else self.region_of(step).walls(positions, step.limit_distance)

    def under_ray(self, origins: Points, directions: Points, near: Points, step: Step) -> Points | None:
        if self.swings(step) or not self.has_surface(step.menus):
            return None
        return self.region_of(step).under_ray(origins, unit(directions, np.eye(3)[2]), near)

    def outline(self, sketch: Sketch, step: Step, shown: Poses, sizes: Floats) -> None:
        if wires := sketch_geometry(sketch, step, shown.position, sizes):
            self.outline_wires(sketch, step, wires)
        sketch_extent(sketch, step, shown)

    def outline_wires(self, sketch: Sketch, step: Step, wires: Wires) -> None:
        """Sketch how far the tested points may go, and where they start to slow."""
        margin = step.margin * self.has_inside(step.menus)
        if margin.any():
            sketch_inset(sketch, FAINT, bare(step, limit_distance=margin, max_distance=0 * margin), wires.outside)
        sketch_band(sketch, bare(step, limit_distance=margin + step.limit_distance), wires.outside)
        if self.has_surface(step.menus) and step.offset.any():
            sketch_offset(sketch, bare(step, max_distance=0 * margin), wires.outside)

    def shows(self, name: str, constraint: Constraint) -> bool:
        if name not in SETTINGS:
            return super().shows(name, constraint)
        menus = self.menus_of(constraint)
        if name in common.CONTACT:
            has_lever = constraint.extent != "ORIGIN" or constraint.response == "TURN"
            return self.has_inside(menus) and (name != "response" or has_lever)
        return self.has_surface(menus) and (name != "align_axis" or constraint.align > 0)

    def fit(self, constraint: Constraint, arrival: Arrival) -> None:
        """Leave room for the extent and the margin too."""
        arrival, geometry = _moving(arrival), constraint.geometry
        step = _old_step(arrival)
        if step and self.has_inside(step.menus) and step.menus.get("region") != "OUTSIDE":
            needed = (body_of(step, 0).reach + step.margin[0]) * (3 if geometry.type == "SECTOR" else 1.5)
            scales = np.maximum(norm(arrival.poses.linear[0].T), TINY)
            arrival = arrival._replace(extents=np.maximum(arrival.extents, needed / scales))
        super().fit(constraint, arrival)
        is_leash = constraint.source == "TARGET" and geometry.type == "SPHERE" and not any(geometry.center)
        if is_leash and (step := _old_step(arrival.again())):  # It has been sized to reach the bare origin.
            lacking = max(-self.distance_to_limit(arrival.poses.position, step)[0], 0)
            growth = {"INSIDE": lacking, "OUTSIDE": -lacking, "ON_SURFACE": -step.offset[0]}[step.region]
            geometry.radius += growth * norm(arrival.to_geometry[:3, :3].T).min()

    def mirror(self, constraint: Constraint) -> None:
        super().mirror(constraint)
        # A mirrored arc still runs from +X towards +Y, so against its image.
        axis = mirrored_axis(constraint.align_axis, is_reversed=constraint.geometry.type in ("ARC", "CIRCLE"))
        if axis != constraint.align_axis and constraint.align:
            constraint.align_axis = axis

    def menus_of(self, constraint: Constraint) -> dict[str, str]:
        """Return the menus of a stored constraint that say what sort of limit it is."""
        names = {"region", "curve_part"} & self.settings.keys()
        return {name: getattr(constraint, name) for name in names} | {"geometry.type": stored_geometry(constraint).type}

    def cleared(self, shape: Shape, step: Step, rows: Mask, others: Shape) -> Shape:
        """Return where these rows' bodies are clear of the limit. The rest keep to `others`."""
        rows = rows & step.active
        found = clearances(step, rows, lambda row: self.field_of(step, row))
        return Clear(shape.placement, others, found) if found else others

    def shrunk(self, shape: Shape, step: Step) -> tuple[Shape, Mask]:
        """Return a primitive less each margin and extent, and the rows for which that is not exact."""
        low = high = np.zeros_like(shape.placement.origin)
        if step.extent != "ORIGIN":
            to_own = own_placement(shape).inverse.transpose(0, 2, 1)
            owns = [body_of(step, row).offsets @ each for row, each in enumerate(to_own)]
            low, high = np.array([own.min(axis=0) for own in owns]), np.array([own.max(axis=0) for own in owns])
        smaller, is_exact, is_empty = inset(shape, step.margin, low, high)
        step.warn(is_empty, "CANNOT_FIT", TOO_LARGE)
        return smaller, ~is_exact & tests_more(step)

    def _aligned(self, poses: Poses, inputs: Points, step: Step) -> Poses:
        shape = self.geometry_of(step)
        return poses if isinstance(shape, Everywhere) else aligned(poses, inputs, shape, step)


def _moving(arrival: Arrival) -> Arrival:
    """Return an arrival whose step moves the owner as it is turned, whatever its response."""
    step = arrival.step and arrival.step.varied(response="MOVE")
    return arrival._replace(step=step, again=lambda: _moving(arrival.again()))


def _old_step(arrival: Arrival) -> Step | None:
    return arrival.step and replace(as_old(arrival.step), owner_linear=arrival.poses.linear)


def tests_more(step: Step) -> Mask:
    """Return the rows on which more than the bare origin is tested."""
    rows: Mask = (step.margin > 0) | (step.extent != "ORIGIN")
    return rows


def bare(step: Step, **values: Floats) -> Step:
    """Return the step as it would be for a bare origin, and with these values."""
    values = {"margin": np.zeros_like(step.margin), **values}
    menus = step.menus | {"extent": "ORIGIN", "response": "MOVE"}
    return replace(step, menus=menus, values=step.values | values, measured={}, faults=[], memory={})
