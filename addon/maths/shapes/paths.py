"""A line, arc, circle or curve as a track, on which one number gives a place: 1 is its end, or one lap."""

from collections.abc import Callable

import numpy as np

from ..arrays import Floats, norm
from ..geometry.triangles import shares_along
from ..scalar import Vector
from ..tolerances import NOISE, TINY
from .placement import Placement
from .surface import Surface, splines_of


class Path:
    """`at` gives the place at a share of the length, and `along` the share at a point's nearest place."""

    def __init__(
        self,
        at: Callable[[float], Vector],
        along: Callable[[Vector], float],
        *,
        has_laps: bool = False,
        is_endless: bool = False,
    ) -> None:
        self._at, self._along, self.has_laps, self._is_endless = at, along, has_laps, is_endless

    def share(self, progress: float) -> float:
        """Return a progress without its laps, or stopped at the ends."""
        return progress % 1 if self.has_laps else progress if self._is_endless else min(max(progress, 0.0), 1.0)

    def place(self, progress: float) -> Vector:
        return self._at(self.share(progress))

    def stops(self, count: int) -> Floats:
        """Return evenly spaced places: from end to end, or round the lap."""
        return np.array([*map(self.place, np.linspace(0, 1, count, endpoint=not self.has_laps).tolist())])

    def progress(self, point: Vector, earlier: float, cling: float = 0.0) -> float:
        """Return the progress nearest to a point, for what comes the short way from an earlier one.

        Where the track passes the point twice, each length of the way there counts `cling` lengths against a pass.
        """
        share = self._along(point)
        return share + round(earlier - share) if self.has_laps else self.share(share)


class Spline(Path):
    """A curve's first spline."""

    def __init__(self, placement: Placement, surface: Surface) -> None:
        _, lasts, is_cyclic = splines_of(surface)
        corners = placement.place_all(surface.vertices[surface.elements[: lasts[0] + 1, :2]])
        self._starts, self._spans = corners[:, 0], corners[:, 1] - corners[:, 0]
        lengths = np.append(0, norm(self._spans).cumsum())
        self._length, self._shares = float(lengths[-1]), lengths / (lengths[-1] + TINY)
        self._points = np.vstack((self._starts, corners[-1, 1]))
        self.has_laps, self._is_endless = bool(is_cyclic[0]), False

    def place(self, progress: float) -> Vector:
        x, y, z = (float(np.interp(self.share(progress), self._shares, each)) for each in self._points.T)
        return x, y, z

    def progress(self, point: Vector, earlier: float, cling: float = 0.0) -> float:
        within = np.clip(shares_along(np.array(point), self._starts, self._spans), 0, 1)
        gaps = norm(self._starts + self._spans * within[:, None] - point)
        found = self._shares[:-1] + np.diff(self._shares) * within
        found += np.rint(earlier - found) * self.has_laps
        beside = np.pad(gaps, 1, mode="wrap" if self.has_laps else "edge")
        is_pass = gaps <= np.minimum(beside[:-2], beside[2:])
        costs = gaps + np.abs(found - earlier) * self._length * (cling + 10 * NOISE)
        return float(found[np.where(is_pass, costs, np.inf).argmin()])
