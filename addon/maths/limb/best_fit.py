"""The maps that take points from their rests as near as can be to where they are, by least squares."""

import numpy as np

from ..arrays import IDENTITY_3, Floats, Points, as_floats, cross, unit
from ..scalar import Affine
from ..tolerances import HINT_WEIGHT, IN_LINE
from .turns import carrying

# Rests this thin against their width lie in a plane. Layered cut-outs are never quite flat, and a fit to their depths
# would shear them wildly.
_FLAT = 0.02


class BestFit:
    def __init__(self, rests: Points) -> None:
        center = rests.mean(axis=0)
        self.center, self._offsets = as_floats(center), np.nan_to_num(rests - center)
        self._basis, self._spreads, self._axes = np.linalg.svd(self._offsets, full_matrices=False)
        self.is_in_line = bool(self._spreads[1] <= IN_LINE * self._spreads[0])

    def rigid(self, places: Points) -> Affine:
        return self._map(self._turn(places), places)

    def even_scale(self, places: Points) -> Affine:
        turn = self._turn(places)
        size = np.sum((self._offsets @ turn.T) * (places - places.mean(axis=0))) / np.sum(self._spreads**2)
        return self._map(turn * size, places)

    def affine(self, places: Points) -> Affine:
        """Flat rests say nothing of depth, which then stays square to them and keeps its size."""
        axes, count = self._axes, 2 if self._spreads[2] <= _FLAT * self._spreads[1] else 3
        images = (self._basis.T @ (places - places.mean(axis=0)))[:count] / self._spreads[:count, None]
        if count == 2:
            normal = cross(axes[0], axes[1])
            axes, images = np.vstack([axes[:2], normal]), np.vstack([images, unit(cross(*images), normal)])
        return self._map(images.T @ axes, places)

    def _turn(self, places: Points) -> Floats:
        """Kabsch's method. Where the places leave the turn open, the hint picks the least."""
        products = np.nan_to_num((places - places.mean(axis=0)).T @ self._offsets)
        left, _, right = np.linalg.svd(products + HINT_WEIGHT * self._spreads[0] ** 2 * IDENTITY_3)
        left[:, 2] *= np.linalg.det(left @ right)
        return np.asarray(left @ right)

    def _map(self, linear: Floats, places: Points) -> Affine:
        return carrying(tuple(linear.ravel().tolist()), self.center, as_floats(places.mean(axis=0)))
