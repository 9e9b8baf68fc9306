"""A step and a pose as arrays with a row for each owner. Tether solves one owner at a time, so there is one row."""

from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from ...maths.arrays import Floats, Indices, Linears, Mask, Matrices, Points, as_floats, as_matrix, invert
from ..core.points import snap_points
from ..core.step import Pose, Step, UnsolvableError


@dataclass(frozen=True)
class Poses:
    """The fields of `Pose`."""

    position: Points
    linear: Linears
    mirrored: Points
    euler_order: Indices
    euler: Points
    counts_turns: Mask

    @classmethod
    def of(cls, pose: Pose) -> "Poses":
        position, linear, *others = (np.array([each]) for each in astuple(pose))
        return cls(position, linear.reshape(1, 3, 3), *others)

    def as_pose(self) -> Pose:
        linear, *others = (as_floats(each[0]) for each in astuple(self)[1:])
        return Pose(only_row(self.position, 3), linear, *others)


class ArrayStep:
    """Settings read as attributes: a menu as one string, anything else as an array."""

    def __init__(self, step: Step) -> None:
        self._step = step

    def __getattr__(self, name: str) -> Any:
        if name == "points":
            return np.reshape(snap_points(self._step), (1, -1, 3))
        value = self._step.influence if name == "influence" else self._step.__getattr__(name)
        return value if name in self._step.menus else np.array([value])

    @property
    def frames(self) -> dict[str, Matrices]:
        return {name: as_matrix(frame)[None] for name, frame in self._step.frames.items()}

    @property
    def to_space(self) -> Matrices | None:
        """From the world into the stack's space; None where that is the world."""
        return invert(self.frames["space"]) if "space" in self._step.frames else None

    def report(self, rows: Mask | bool, code: str, message: str) -> None:
        """Name a problem on these rows, which pass their input on."""
        if np.any(rows):
            raise UnsolvableError(code, message)

    def warn(self, rows: Mask | bool, code: str, message: str) -> None:
        """Name a problem on these rows, and keep their result."""
        if np.any(rows):
            self._step.warn(code, message)


def only_row(values: Floats, *shape: int) -> Any:
    """Return what a kind has answered for the one owner, in plain floats."""
    if np.shape(values) != (1, *shape):
        raise ValueError(f"it gave an array of shape {np.shape(values)} for one of {(1, *shape)}")
    return as_floats(np.asarray(values, float)[0])
