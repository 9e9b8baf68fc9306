"""Sketch angle limits, as the paths that the tip of one of the owner's axes may take."""

import numpy as np

from ...maths.arrays import IDENTITY_3, Floats, Mask, affine
from ...maths.geometry import wires
from ...maths.geometry.arcs import TURN
from ...maths.rotation import euler
from ...maths.rotation.rotations import transposed
from ..core.old_step import Poses, Step
from ..core.sketch import AXES, BAND, NEEDLE, Sketch
from ..core.turning import orientation_of

POINTERS = (1, 2, 1)  # For each axis, the one whose tip shows a turn about it: a bone's own, where that moves.
SHARES = np.linspace(0, 1, 49)


class Dials:
    """The frames in which a step's angles are measured, sized to their owners."""

    def __init__(self, step: Step, shown: Poses, sizes: Floats) -> None:
        references = euler.from_euler(step.reference, shown.euler_order)
        self.rotations = transposed(references) @ orientation_of(shown)[0]
        frames = affine(references * sizes[:, None, None], shown.position)
        self.frames: Floats = step.frames["space"] @ frames if "space" in step.frames else frames
        self.band: Floats = step.limit_angle * (step.limit_behaviour != "HARD_STOP")
        self._orders = shown.euler_order

    def angles(self, near: Floats | None = None) -> Floats:
        """Return the owners' Euler angles."""
        near = np.zeros((len(self.band), 3)) if near is None else near
        return euler.nearest_euler(self.rotations, self._orders, near)

    def tips(self, angles: Floats, axis: int, swept: Floats) -> Floats:
        """Return the (N, K, 3) tips as one of the angles takes K values."""
        varied = np.where(IDENTITY_3[axis] > 0, swept[:, :, None], angles[:, None])
        turned = euler.from_euler(varied.reshape(-1, 3), self._orders.repeat(swept.shape[1]))
        return turned[:, :, POINTERS[axis]].reshape(varied.shape)

    def sketch_needle(self, sketch: Sketch, axis: int, rows: Mask) -> None:
        sketch.add_lines(NEEDLE, wires.spokes(self.rotations[rows, None, :, POINTERS[axis]]), self.frames[rows])


def sweep(low: Floats, high: Floats, band: Floats) -> Floats:
    """Return angles from low to high, then the two where slowing starts, which are NaN for a hard stop."""
    band = np.where(band > 0, np.minimum(band, (high - low) / 2), np.nan)
    # Past a whole turn the rim is closed, so only the last angle needs to be the true one.
    rim = low[:, None] + np.minimum(high - low, TURN)[:, None] * SHARES
    return np.column_stack((rim, high, low + band, high - band))


def sketch_fan(sketch: Sketch, axis: int, tips: Floats, dials: Floats) -> None:
    """Sketch the tips that go with `sweep`."""
    sketch.add_lines(AXES[axis], wires.joined(wires.polyline(tips[:, :-3]), wires.spokes(tips[:, [0, -3]])), dials)
    sketch.add_lines(BAND, wires.spokes(tips[:, -2:]), dials)
