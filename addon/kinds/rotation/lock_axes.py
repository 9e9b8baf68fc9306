"""Lock Axes: hold chosen Euler angles."""

from math import pi, tau

from ...maths.geometry import wires
from ...maths.rotation.rotations import wound_to
from ...maths.scalar import Vector
from ..core import sketch as styles
from ..core.reorientation import Reorientation
from ..core.sketch import Sketch
from ..core.step import Pose, Step
from ..core.stored import Constraint
from .dials import SHARES, Dial, tips
from .kind import AXES, OFFSET, OffsetKind
from .rule import AngleRule

_RING = wires.polyline(tips(tau * SHARES))


class _Locks(AngleRule):
    def __init__(self, step: Step) -> None:
        super().__init__(step)
        self._axes, self._offset = step.axes, step.angle_offset
        x, y, z = (abs(self._offset[axis]) if self._axes[axis] else pi for axis in range(3))
        self.furthest = x, y, z

    def held(self, angles: Vector, counts: bool, band: float) -> Vector:
        (x, y, z), (locks_x, locks_y, locks_z) = angles, self._axes
        u, v, w = self._offset if counts else wound_to(self._offset, angles)
        return u if locks_x else x, v if locks_y else y, w if locks_z else z


class LockAxes(OffsetKind):
    kind = "LOCK_AXES"
    label = "Lock Axes"
    description = "Hold the chosen angles still"
    ignores_space = True
    icon = "LOCKED"
    rule = _Locks

    settings = {"axes": AXES, "angle_offset": OFFSET}

    def turning_axes(self, step: Step) -> tuple[bool, ...]:
        return tuple(not is_locked for is_locked in step.axes)

    def reorient(self, constraint: Constraint, change: Reorientation) -> bool:
        constraint.axes = change.by_axis(constraint.axes).tolist()
        return super().reorient(constraint, change) or all(constraint.axes)

    def sketch(self, sketch: Sketch, step: Step, shown: Pose, size: float) -> None:
        dial = Dial(sketch, step.kept(_Locks), shown, size)
        for axis, is_locked in enumerate(step.axes):
            if not is_locked:
                dial.draw_round(axis, dial.euler(step.angle_offset), {styles.AXES[axis]: _RING})
