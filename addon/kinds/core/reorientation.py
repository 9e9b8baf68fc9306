"""How the axes of a mirrored constraint's new frames differ from a mirror image of the old ones."""

from typing import NamedTuple

import numpy as np

from ...maths.arrays import IDENTITY_3, Floats, as_floats, transform
from ...maths.axes import nearest_quarter_turns
from ...maths.rotation.rotations import from_euler, nearest_euler
from ...maths.tolerances import NOTICEABLE
from .arrival import tidy
from .stored import Geometry


class Reorientation(NamedTuple):
    """Each map takes what `Kind.mirror` gave into the frame as it really stands. None of them scales."""

    space: Floats  # 4x4, for the stack's space.
    geometry: Floats  # 4x4, for the frame that the geometry is laid out in.
    owner: Floats  # 3x3, for the owner's own axes.
    euler_orders: tuple[int, int]  # The old owner's and the new one's, into EULER_ORDERS.

    @property
    def swaps_axes(self) -> bool:
        """Whether any of the owner's axes is more than reversed."""
        return not np.allclose(np.abs(self.owner), IDENTITY_3, atol=NOTICEABLE)

    @property
    def keeps_angles(self) -> bool:
        """Whether each Euler angle still means the same, but for its sign."""
        return not self.swaps_axes and self.euler_orders[0] == self.euler_orders[1]

    def place(self, place: Floats) -> Floats:
        """Return a place in the stack's space."""
        return tidy(transform(self.space, np.array(place)))

    def orientation(self, angles: Floats) -> Floats:
        """Return the owner's Euler angles in the stack's space."""
        return _turned(self.space[:3, :3], angles, self.owner, self.euler_orders)

    def axis(self, name: str) -> str:
        """Return one of the owner's axes, named as X or NEG_X."""
        direction = nearest_quarter_turns(self.owner)[:, "XYZ".index(name[-1])] * (-1 if "NEG" in name else 1)
        return "NEG_" * bool(direction.sum() < 0) + "XYZ"[np.abs(direction).argmax()]

    def by_axis(self, values: Floats) -> Floats:
        """Return a size or a toggle for each of the owner's axes."""
        return np.array(values)[np.abs(nearest_quarter_turns(self.owner)).argmax(axis=1)]

    def ranges(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """Return the least and the greatest angle about each of the owner's axes."""
        is_reversed = nearest_quarter_turns(self.owner).sum(axis=1) < 0
        low, high = self.by_axis(low), self.by_axis(high)
        return tidy(np.where(is_reversed, -high, low)), tidy(np.where(is_reversed, -low, high))

    def move(self, geometry: Geometry) -> None:
        """Place and turn stored geometry."""
        geometry.center = tidy(transform(self.geometry, np.array(geometry.center)))
        geometry.rotation = _turned(self.geometry[:3, :3], geometry.rotation, IDENTITY_3, (0, 0))


def _turned(outer: Floats, angles: Floats, inner: Floats, orders: tuple[int, int]) -> Floats:
    (x, y, z), (old, new) = map(float, angles), orders
    rotation = outer @ np.reshape(from_euler((x, y, z), old), (3, 3)) @ inner.T
    return tidy(np.array(nearest_euler(as_floats(rotation), new, (x, y, z))))
