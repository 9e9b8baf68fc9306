"""Snap to Grid: the center of the nearest cell of a volume's bounding box."""

import numpy as np

from ...maths.arrays import Indices, Mask, Points
from ...maths.geometry.grids import MOST_CANDIDATES, Grid
from ...maths.geometry.shape import Everywhere
from ...maths.geometry.volumes import Box, ConvexVolume
from ..core import common
from ..core.settings import Integer
from ..core.step import Step
from .base import acting
from .geometry import GeometryConstraint, volume_of
from .limits_above import STAY_WITHIN_LIMITS, LimitsAbove

_NO_CELL = (
    f"None of the {MOST_CANDIDATES:,} cells round the owner lies in the volume and within the limits above. "
    "Change the cells, widen the limits, or turn off Stay Within Limits."
)


class SnapToGrid(GeometryConstraint):
    kind = "SNAP_TO_GRID"
    label = "Snap to Grid"
    description = "Snap the owner to the center of the nearest cell of a grid"
    icon = "SNAP_GRID"
    geometry_types = ("BOX", "SPHERE", "CYLINDER", "CAPSULE", "MESH")
    settings = {
        **common.PLACEMENT,
        "cells": Integer("Cells", "How many cells span the volume; 0 leaves an axis free", (4, 4, 4), maximum=10**6),
        "stay_within_limits": STAY_WITHIN_LIMITS,
    }

    def constrain(self, positions: Points, step: Step) -> Points:
        volume, limits = volume_of(step), LimitsAbove(step)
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
        if endless:
            found = grid.nearest(positions, rows, positions, accept if limits else None)
        else:
            found = grid.nearest(positions, rows, hull.clamp(positions), accept)
        missing = np.isnan(found[:, 0])
        step.report(rows & missing, "NO_PLACE", _NO_CELL)
        return np.where(missing[:, None], positions, found)
