"""Sketch angle limits, as the paths that the tip of one of the owner's axes may take."""

import numpy as np

from ...addon.kinds.core.step import Poses, Step
from ...addon.kinds.core.turning import orientation_of
from ...addon.kinds.rotation.limit_cone import LimitCone
from ...addon.kinds.rotation.limit_rotation import LimitRotation
from ...addon.kinds.rotation.lock_axes import LockAxes
from ...addon.kinds.rotation.snap_angle import SnapAngle
from ...addon.maths.arrays import IDENTITY_3, Floats, affine
from ...addon.maths.geometry import wires
from ...addon.maths.geometry.arcs import TURN
from ...addon.maths.rotation import euler
from ...addon.maths.rotation.rotations import transposed
from ...addon.maths.rotation.swing_twist import SWING, TWIST, from_swing_twist, to_swing_twist
from .sketch import AXES, BAND, LIMIT, NEEDLE, Sketch

_POINTERS = (1, 2, 1)  # For each axis, the one whose tip shows a turn about it: a bone's own, where that moves.
_SHARES = np.linspace(0, 1, 49)
_MOST_TICKS = 72
_TWIST_SIZE = 0.4


def sketch_angles(sketch: Sketch, step: Step, shown: Poses, reach: Floats) -> None:
    """Sketch the limits of a built-in rotation kind, round owners of this size."""
    references = euler.from_euler(step.reference, shown.euler_order)
    rotations = transposed(references) @ orientation_of(shown)[0]
    dials = affine(references * reach[:, None, None], shown.position)
    dials = step.frames["space"] @ dials if "space" in step.frames else dials
    band = step.limit_angle * (step.limit_behaviour != "HARD_STOP")
    if isinstance(step.kind, LimitCone):
        _sketch_cone(sketch, step, dials, to_swing_twist(rotations), band)
        return
    is_range = isinstance(step.kind, LimitRotation)
    middles = (step.angle_min + step.angle_max) / 2 * step.axes if is_range else np.zeros_like(step.reference)
    angles = euler.nearest_euler(rotations, shown.euler_order, middles)
    for axis, style in enumerate(AXES):
        if is_range:
            rows, low, high = step.axes[:, axis], step.angle_min[:, axis], step.angle_max[:, axis]
            swept = _sweep(low, high, band)
        elif isinstance(step.kind, LockAxes):
            rows, swept = ~step.axes[:, axis], np.outer(np.ones(len(band)), TURN * _SHARES)
        elif isinstance(step.kind, SnapAngle):
            sizes = step.angle_step[:, axis, None]
            ticks = sizes * np.arange(-_MOST_TICKS // 2, _MOST_TICKS // 2 + 1)
            rows, swept = sizes[:, 0] > 0, angles[:, axis, None] + np.where(np.abs(ticks) <= np.pi, ticks, np.nan)
        else:
            return
        if not rows.any():
            continue
        varied = np.where(IDENTITY_3[axis] > 0, swept[:, :, None], angles[:, None])
        turned = euler.from_euler(varied.reshape(-1, 3), shown.euler_order.repeat(swept.shape[1]))
        tips, placed = turned[:, :, _POINTERS[axis]].reshape(varied.shape)[rows], dials[rows]
        if is_range:
            _sketch_fan(sketch, axis, tips, placed)
        elif isinstance(step.kind, LockAxes):
            sketch.add_lines(style, wires.polyline(tips), placed)
        else:
            sketch.add_lines(style, np.stack((0.92 * tips, tips), axis=2), placed)
        sketch.add_lines(NEEDLE, wires.spokes(rotations[rows, None, :, _POINTERS[axis]]), placed)


def _sweep(low: Floats, high: Floats, band: Floats) -> Floats:
    """Return angles from low to high, then the two where slowing starts, which are NaN for a hard stop."""
    band = np.where(band > 0, np.minimum(band, (high - low) / 2), np.nan)
    # Past a whole turn the rim is closed, so only the last angle needs to be the true one.
    rim = low[:, None] + np.minimum(high - low, TURN)[:, None] * _SHARES
    return np.column_stack((rim, high, low + band, high - band))


def _sketch_fan(sketch: Sketch, axis: int, tips: Floats, dials: Floats) -> None:
    """Sketch the tips that go with `_sweep`."""
    sketch.add_lines(AXES[axis], wires.joined(wires.polyline(tips[:, :-3]), wires.spokes(tips[:, [0, -3]])), dials)
    sketch.add_lines(BAND, wires.spokes(tips[:, -2:]), dials)


def _sketch_cone(sketch: Sketch, step: Step, dials: Floats, angles: Floats, band: Floats) -> None:
    def rim(swings: Floats) -> Floats:
        oval = swings[:, None] * np.column_stack((np.cos(TURN * _SHARES), np.sin(TURN * _SHARES)))
        return _tips(np.insert(oval, TWIST, 0, axis=2), TWIST)

    outer = rim(step.swing_max)
    sketch.add_lines(LIMIT, wires.joined(wires.polyline(outer), wires.spokes(outer[:, :-1:12])), dials)
    sketch.add_lines(NEEDLE, wires.spokes(_tips(angles[:, None], TWIST)), dials)
    if band.any():
        inset = np.minimum(band, step.swing_max.min(axis=1))[:, None]
        sketch.add_lines(BAND, wires.polyline(rim(step.swing_max - inset)), dials)
    if (rows := step.twist_max - step.twist_min < TURN - 1e-5).any():
        twists = _sweep(step.twist_min, step.twist_max, band)
        varied = np.insert(np.repeat(angles[:, None, SWING], twists.shape[1], axis=1), TWIST, twists, axis=2)
        _sketch_fan(sketch, TWIST, _TWIST_SIZE * _tips(varied, _POINTERS[TWIST])[rows], dials[rows])
        needles = wires.spokes(_TWIST_SIZE * _tips(angles[:, None], _POINTERS[TWIST]))
        sketch.add_lines(NEEDLE, needles[rows], dials[rows])


def _tips(angles: Floats, axis: int) -> Floats:
    return from_swing_twist(angles.reshape(-1, 3))[:, :, axis].reshape(angles.shape)
