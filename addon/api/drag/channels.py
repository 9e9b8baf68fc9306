"""An owner's rotation channels in any rotation mode, as plain numbers."""

import math
from typing import Any

import numpy as np
from mathutils import Euler, Matrix, Quaternion, Vector

from ...data.stacks import TransformRef
from ...maths.arrays import IDENTITY_3, Floats, Mask
from ...maths.tolerances import SAME_VALUE

_PROPERTIES = {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}
_LONGEST_STEP = math.pi / 6  # Short enough for the nearest spelling to be the one that keeps whole turns.


class RotationChannels:
    """Turns between channel values and rotation matrices, and keeps what is locked."""

    def __init__(self, owner: Any) -> None:
        self._mode: str = owner.rotation_mode
        self.name = _PROPERTIES.get(self._mode, "rotation_euler")
        self.is_euler = self._mode not in _PROPERTIES
        self.order = self._mode if self.is_euler else "XYZ"
        self.start: Floats = np.array(getattr(owner, self.name)[:])
        self.locked: Mask = np.array(owner.lock_rotation[:])
        self._locks_values = self.is_euler or owner.lock_rotations_4d
        self._locked_values = self.locked if self.is_euler else np.array([owner.lock_rotation_w, *self.locked])

    def matrix(self, values: Floats) -> Floats:
        return np.array(self._quaternion(values).to_matrix())

    def spell(self, matrix: Floats, near: Floats) -> Floats:
        """Return the values for a rotation that are nearest to `near`."""
        return self._spell(Matrix(matrix.tolist()).to_quaternion(), near)

    def turned(self, values: Floats, axis: Floats, angle: float) -> Floats:
        """Return the values after a turn about a unit axis, with whole turns kept."""
        if (rates := self.rates(values, axis)) is not None:
            return values + rates * angle
        start, count = self._quaternion(values), math.ceil(abs(angle) / _LONGEST_STEP)
        for step in range(1, count + 1):
            values = self._spell(Quaternion(axis.tolist(), angle * step / count) @ start, values)
        return values

    def rates(self, values: Floats, axis: Floats) -> Floats | None:
        """Return the change of Euler values per radian about an axis, if one channel alone makes that turn."""
        if not self.is_euler:
            return None
        for index in (2, 1, 0) if self.locked.sum() != 2 else np.flatnonzero(~self.locked):
            own = gimbal_axis(values, self.order, int(index))
            if np.abs(own - axis * (sense := np.sign(own @ axis))).max() < SAME_VALUE:
                return np.asarray(IDENTITY_3[index] * sense)
        return None

    def unlocked_axis(self, values: Floats) -> Floats:
        """Return the axis that two locks leave."""
        return gimbal_axis(values if self.is_euler else self._angles(values), self.order, int(self.locked.argmin()))

    def with_locks(self, values: Floats) -> Floats:
        """Return the values with the locked ones as they were. Without 4D locks, Blender locks Euler angles."""
        if self._locks_values:
            return np.where(self._locked_values, self.start, values)
        if not self.locked.any():
            return values
        if self.locked.all():
            return self.start
        start = self._angles(self.start)
        first = self._angles(values)
        spellings = first, np.pi + first * (1, -1, 1)
        angles = max(spellings, key=lambda each: float(np.cos(each - start)[self.locked].sum()))
        return self._spell(Euler(np.where(self.locked, start, angles).tolist()).to_quaternion(), values)

    def _angles(self, values: Floats) -> Floats:
        return np.array(self._quaternion(values).to_euler()[:])

    def _quaternion(self, values: Floats) -> Any:
        numbers = values.tolist()
        if self.is_euler:
            return Euler(numbers, self.order).to_quaternion()  # type: ignore[arg-type]
        return Quaternion(numbers).normalized() if self._mode == "QUATERNION" else Quaternion(numbers[1:], numbers[0])

    def _spell(self, rotation: Any, near: Floats) -> Floats:
        if self.is_euler:
            return np.array(rotation.to_euler(self.order, Euler(near.tolist()))[:])
        if self._mode == "QUATERNION":
            values = np.array(rotation[:])
            return np.asarray(values * math.copysign(math.hypot(*near) or 1, values @ near))
        axis, sine = Vector(rotation[1:]), math.hypot(*rotation[1:])
        if sine < SAME_VALUE / 10:
            return np.array([math.tau * round(near[0] / math.tau), *near[1:]])
        sine = math.copysign(sine, axis.dot(near[1:].tolist()))
        angle = near[0] + math.remainder(2 * math.atan2(sine, rotation.w) - near[0], math.tau)
        return np.array([angle, *np.array(axis) / sine])


def read_channel(ref: TransformRef, name: str) -> Floats:
    return np.array(getattr(ref.owner, name)[:])


def gimbal_axis(angles: Floats, order: str, index: int) -> Floats:
    """Return the axis about which one Euler angle turns: its own, carried by the angles that act after it."""
    place = order.index("XYZ"[index])
    later = [angle if order.index(name) > place else 0.0 for name, angle in zip("XYZ", angles, strict=True)]
    return np.array(Euler(later, order).to_matrix())[:, index]  # type: ignore[arg-type]
