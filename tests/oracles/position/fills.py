"""The area within a flat curve's closed splines. One inside another is a hole, as Blender fills them."""

from functools import cached_property

import numpy as np
from tether.addon.maths.arrays import Floats, Mask, Points, cross, dot, norm, unit
from tether.addon.maths.tolerances import LEAST_RATIO, SAME_VALUE, TINY

from .meshes import Curve
from .nearest import nearest_on_segments, pick
from .shape import Contact, Shape
from .shapes import Plane
from .walls import Wall


class FilledCurve(Curve):
    @cached_property
    def _edges(self) -> Floats:
        """(E, 2, 3), in the curve's own frame."""
        edges = self.surface.vertices[self.surface.elements[self.splines[2], :2]] * (1, 1, 0)
        real: Floats = edges[(edges[:, 0] != edges[:, 1]).any(axis=1)]
        return real

    @property
    def is_fillable(self) -> bool:
        return len(self._edges) > 2 and bool(self.surface.half_size[2] <= SAME_VALUE * self.surface.half_size.max())

    def _covers(self, points: Points) -> Mask:
        x, y, _ = self.placement.flat.own(points).T[:, :, None]
        (x0, y0, _), (x1, y1, _) = self._edges.transpose(1, 2, 0)
        crossed = ((y0 > y) != (y1 > y)) & ((x - x0) < (y - y0) * (x1 - x0) / np.where(y1 == y0, TINY, y1 - y0))
        covered: Mask = crossed.sum(axis=1) % 2 == 1
        return covered

    def rim(self, points: Points) -> Contact:
        """Return where the outline is nearest, within the plane."""
        placement, level = self.placement, Plane(self.placement).nearest(points)
        starts, ends = (self._edges[:, end] @ placement.linear.transpose(0, 2, 1) for end in (0, 1))
        candidates = nearest_on_segments((level - placement.origin)[:, None], starts, ends - starts)
        best = norm(candidates - (level - placement.origin)[:, None]).argmin(axis=1)
        place, span = placement.origin + pick(candidates, best), pick(ends - starts, best)
        side, gap = np.where(self._covers(level), 1, -1), norm(place - level)
        normal = unit(place - level, np.zeros(3)) * side[:, None]
        if (is_on := gap < LEAST_RATIO * (norm(level) + norm(span))).any():
            across = unit(cross(span, placement.normals[:, 2]), np.zeros(3))
            beside = placement.origin + pick(starts, best) + span / 2 + across * SAME_VALUE * norm(span)[:, None]
            normal = np.where(is_on[:, None], across * np.where(self._covers(beside), -1, 1)[:, None], normal)
        return Contact(place, normal, dot(place - level, normal))

    def nearest(self, points: Points) -> Points:
        place, _, room = self.rim(points)
        return np.where(room[:, None] > 0, Plane(self.placement).nearest(points), place)

    def room(self, points: Points) -> Floats:
        return self.rim(points).room

    def walls(self, points: Points, band: Floats) -> list[Wall]:
        return Shape.walls(self, points, band)  # A `Clear` region eases it, which takes corners smoothly.

    def progress(self, points: Points) -> None:  # type: ignore[override]
        return None

    def nearest_to_line(self, points: Points, directions: Points) -> Points:
        level = Plane(self.placement).nearest_to_line(points, directions)
        return np.where(self._covers(level)[:, None], level, super().nearest_to_line(points, directions))
