"""Snap to Grid: the center of the nearest cell of a volume's bounding box."""

import numpy as np

from ...maths.arrays import Floats, Indices, Mask, Points, affine, norm
from ...maths.geometry import wires
from ...maths.geometry.grids import MOST_CANDIDATES, Grid
from ...maths.geometry.shape import Everywhere
from ...maths.geometry.volumes import Box, ConvexVolume
from ..core import common
from ..core.kernel import Kernel, Settings
from ..core.old_step import Poses, Step
from ..core.settings import Integer, Off
from ..core.sketch import CELL, FAINT, Sketch
from . import snap
from .base import acting
from .geometry import volume_of
from .kernel_snaps import snap_to_grid
from .limits_above import LimitsAbove
from .snap import Snap
from .with_geometry import GeometryConstraint

MOST_CELLS = 4_096  # Of all the grids in one step; past this only their volumes are drawn.
_FEW_CANDIDATES = 1_000
_NO_CELL = (
    "None of the cells round the owner lies in the volume and within the limits above. "
    "Change the cells, widen the limits, or turn off Stay Within Limits."
)


class SnapToGrid(Snap, GeometryConstraint):
    kind = "SNAP_TO_GRID"
    label = "Snap to Grid"
    description = "Snap the owner to the center of the nearest cell of a grid"
    icon = "SNAP_GRID"
    geometry_types = ("BOX", "SPHERE", "CYLINDER", "CAPSULE", "MESH")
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

    def snapped(self, positions: Points, step: Step, limits: LimitsAbove) -> Points:
        volume = volume_of(step)
        if isinstance(volume, Everywhere):
            return positions
        endless, half_size = isinstance(volume, Box), volume.half_size()
        grid = Grid(volume.placement, half_size, step.cells, endless)

        def accept(rows: Indices, centers: Points, places: Points) -> tuple[Points, Mask]:
            fits = np.ones(len(rows), dtype=bool)
            if not endless and len(rows):
                fits = volume_of(step.take(rows)).contains(centers)
            if limits:
                places = places.copy()
                places[fits] = limits.slide_in(rows[fits], places[fits], grid.freedom[rows[fits]])
                fits[fits] = limits.allow(rows[fits], places[fits])
            return places, fits

        hull = volume if isinstance(volume, ConvexVolume) else Box(volume.placement, 2 * half_size)
        rows = acting(step) & step.cells.any(axis=1)
        # A stack pays for one long search that fails, and not for one in each of its snaps.
        most = np.where(_has_no_place(step.above, len(rows)), _FEW_CANDIDATES, MOST_CANDIDATES)

        def nearest(points: Points, rows: Mask) -> Points:
            if endless:
                return grid.nearest(points, rows, points, accept if limits else None, most)
            return grid.nearest(points, rows, hull.clamp(points), accept, most)

        found = nearest(positions, rows)
        missing = np.isnan(found[:, 0])
        step.report(rows & missing, "NO_PLACE", _NO_CELL)
        if (soft := ~missing & (step.snap_softness > 0)).any():
            eased = grid.eased(positions, step.snap_softness, soft, nearest if limits or not endless else None)
            found = np.where(soft[:, None] & np.isfinite(eased), eased, found)
        return np.where(missing[:, None], positions, found)

    def unsnapped(self, shown: Points, step: Step) -> Points:
        volume = volume_of(step)
        grid = Grid(volume.placement, volume.half_size(), step.cells, isinstance(volume, Box))
        return grid.uneased(shown, step.snap_softness)

    def kernel(self, settings: Settings) -> Kernel | None:
        return snap_to_grid(settings)

    def outline(self, sketch: Sketch, step: Step, shown: Poses, sizes: Floats) -> None:
        super().outline(sketch, step, shown, sizes)
        if not isinstance(volume := volume_of(step), Everywhere):
            placed = affine(volume.placement.linear, volume.placement.origin)
            _sketch_cells(sketch, step, step.frames["space"] @ placed if "space" in step.frames else placed)


def _has_no_place(steps: tuple[Step, ...], count: int) -> Mask:
    rows = np.zeros(count, dtype=bool)
    for step in steps:
        rows |= _has_no_place(step.inner, count)
        for fault in step.faults:
            rows |= fault.rows & (fault.code == "NO_PLACE")
    return rows


def _sketch_cells(sketch: Sketch, step: Step, matrices: Floats) -> None:
    if np.maximum(step.cells, 1).prod(axis=1, dtype=float).sum() > MOST_CELLS:
        return
    volume = volume_of(step)
    for row, (half_size, cells) in enumerate(zip(volume.half_size(), step.cells, strict=True)):
        centers = wires.cell_centers(half_size, cells)
        if step.menus["geometry.type"] == "BOX":
            sketch.add_lines(FAINT, wires.cell_borders(half_size, cells), matrices[row, None])
        else:
            repeated = volume_of(step.take(np.full(len(centers), row)))
            places = repeated.placement.place(centers)
            centers = centers[norm(repeated.clamp(places) - places) <= 1e-6 * norm(half_size)]
        if cells.any() and len(centers):
            sketch.add_markers(CELL, centers, matrices[row, None])
