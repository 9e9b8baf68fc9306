"""Snap to Grid: the center of the nearest cell of a volume's bounding box."""

from collections.abc import Callable
from math import atan2, dist, hypot, prod
from typing import cast

import numpy as np

from ...maths.arrays import Floats, transform
from ...maths.geometry import wires
from ...maths.geometry.grids import MOST_TRIES, Grid
from ...maths.scalar import IDENTITY, Vector, compose, scaled
from ...maths.shapes.shape import Shape, Volume
from ...maths.shapes.volumes import Box, Convex
from ...maths.tolerances import NOTICEABLE, ROUNDING
from ..core import common
from ..core.arrival import Arrival, tidy
from ..core.run import nested
from ..core.settings import Integer, Off
from ..core.sketch import CELL, FAINT, Sketch
from ..core.step import Pose, Step, UnsolvableError
from ..core.stored import Constraint
from . import snap
from .keep_on_shape import path_of, track_above
from .shaped import ShapedKind, keeping_last, shape_of, shapes
from .snap import Snap, Stops

MOST_CELLS = 4_096  # Past this only the volume is drawn.
_FEW_TRIES = 30
_NO_CELL = (
    "None of the cells round the owner lies in the volume and within the limits above. "
    "Change the cells, widen the limits, or turn off Stay Within Limits."
)


class _Cells(Stops):
    """The cells whose centers lie in the volume. Those of a box repeat past it."""

    def __init__(self, step: Step) -> None:
        super().__init__(step)
        self._cells, self._volume_now = step.cells, step.kept(shapes)
        self._laid_in: Callable[[Shape], Grid] = keeping_last(self._lay)
        self._marks: tuple[Floats, Floats] | None = None
        self._steps_above = list(nested(step.above))

    def for_pose(self, pose: Pose) -> Stops:
        self._laid_in(self._volume_now())
        return super().for_pose(pose)

    def snapped(self, point: Vector) -> Vector:
        if not any(self._cells):
            return point
        if (place := self._nearest_cell(point)) is None:
            raise UnsolvableError("NO_PLACE", _NO_CELL)
        if self.softness:
            stand_in = self._nearest_cell if self.limits or not self._is_endless else None
            return self._grid.eased(point, self.softness, stand_in) or place
        return place

    def unsnapped(self, shown: Vector) -> Vector:
        return self._grid.uneased(shown, self.softness)

    def marks(self) -> tuple[Floats, Floats]:
        """Return the borders and the centers of the cells, in the volume's own frame."""
        self._laid_in(self._volume_now())
        if self._marks is None:
            volume, half_size, cells = self._volume, np.array(self._volume.half_size), np.array(self._cells)
            centers = wires.cell_centers(half_size, cells)
            if not self._is_endless:
                places, slack = map(volume.placement.place, centers.tolist()), ROUNDING * hypot(*half_size)
                centers = centers[[dist(volume.clamp(place), place) <= slack for place in places]]
            self._marks = wires.cell_borders(half_size, cells * self._is_endless), centers
        return self._marks

    def _lay(self, shape: Shape) -> Grid:
        volume = self._volume = cast(Volume, shape)
        self._is_endless = isinstance(volume, Box)
        hull = volume if isinstance(volume, Convex) else Box(volume.placement, scaled(volume.half_size, 2))
        self._hull = None if self._is_endless else hull.clamp
        self._marks = None
        self._grid = Grid(volume.placement, volume.half_size, self._cells, is_endless=self._is_endless)
        return self._grid

    def _nearest_cell(self, point: Vector) -> Vector | None:
        if self._is_endless and not self.limits:
            return self._grid.nearest(point, None, None)
        # A stack pays for one long search that fails, and not for one in each of its snaps.
        has_failed = any(fault.code == "NO_PLACE" for step in self._steps_above for fault in step.faults)
        return self._grid.nearest(point, self._accept, self._hull, _FEW_TRIES if has_failed else MOST_TRIES)

    def _accept(self, center: Vector, place: Vector) -> Vector | float:
        if not (self._is_endless or self._volume.contains(center)):
            return dist(self._volume.clamp(center), center) * (1 - NOTICEABLE)
        if self._grid.free_ways:
            place = self.slid_in(place, self._grid.free_part)
            return place if self.refusal(place) is None else 0.0
        return place if (distance := self.refusal(place)) is None else distance


class SnapToGrid(Snap, ShapedKind):
    kind = "SNAP_TO_GRID"
    label = "Snap to Grid"
    description = "Snap the owner to the center of the nearest cell of a grid"
    icon = "SNAP_GRID"
    geometry_types = ("BOX", "SPHERE", "CYLINDER", "CAPSULE", "MESH")
    stops = _Cells
    settings = {
        **common.PLACEMENT,
        "cells": Integer(
            "Cells",
            "How many cells span the volume; 0 leaves an axis free",
            (4, 4, 4),
            maximum=10**6,
            off=Off("Free", 4),
        ),
        **snap.SETTINGS,
    }

    def fit(self, constraint: Constraint, arrival: Arrival) -> None:
        """Below a line, the cells divide that line. Sized to the owner, they would repeat along it."""
        super().fit(constraint, arrival)
        track, geometry = arrival.step and track_above(arrival.step), constraint.geometry
        if track and track.menus["geometry.type"] == "LINE" and geometry.type == "BOX":
            start, end = transform(arrival.to_geometry, np.array([*map(path_of(track).place, (0, 1))]))
            x, y, z = end - start
            if length := hypot(x, y, z):
                geometry.center, geometry.size[0] = tidy((start + end) / 2), length
                geometry.rotation = tidy(np.array((0, -atan2(z, hypot(x, y)), atan2(y, x))))
                constraint.cells[1:] = 0, 0

    def sketch(self, sketch: Sketch, step: Step, shown: Pose, size: float) -> None:
        super().sketch(sketch, step, shown, size)
        if any(step.cells) and prod(max(count, 1) for count in step.cells) <= MOST_CELLS:
            borders, centers = step.kept(_Cells).marks()
            frame = compose(step.frames.get("space", IDENTITY), shape_of(step).placement.matrix)
            if len(borders):
                sketch.add_lines(FAINT, borders, frame)
            if len(centers):
                sketch.add_markers(CELL, centers, frame)
