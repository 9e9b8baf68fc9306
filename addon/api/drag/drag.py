"""A constrained drag that needs no window: the modal operator, scripts and tests all drive this."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from ...data.stacks import Owner, TransformRef
from ...engine.results.owner import solved
from ...kinds.core.settings import LARGEST
from ...maths.arrays import Floats
from ...maths.geometry.rays import Ray
from ..arguments import refs_of
from .grip import Grip
from .move import Move
from .owners import grips_for
from .release import release
from .rotate import Rotate

MODES = ("MOVE", "ROTATE")


class Drag:
    """Move or turn an owner with pointer rays, which are in world space, under its constraints.

    `owner` may be a list: the first is the one that was grabbed, and the rest go along. `view_axis` is what an
    owner without a single free axis turns about; by default, the first ray. End with `confirm` or `cancel`.
    """

    def __init__(
        self,
        owner: Owner | Sequence[Owner],
        ray_origin: Any,
        ray_direction: Any,
        mode: str = "MOVE",
        center_on_pointer: bool = False,
        follow_speed: float = 0.0,
        *,
        view_axis: Any = None,
    ) -> None:
        if not isinstance(mode, str) or mode not in MODES:
            raise ValueError(f"mode cannot be {mode!r}; choose from {', '.join(MODES)}")
        self.mode = mode
        self._follow_speed = _amount("follow_speed", follow_speed)
        ray = _ray(ray_origin, ray_direction)
        axis = ray.direction if view_axis is None else _direction("view_axis", view_axis)
        with np.errstate(all="ignore"):
            self._grips = grips_for(refs_of(owner), ray, mode)
            self._motion = (
                Move(self._grips, ray, bool(center_on_pointer)) if mode == "MOVE" else Rotate(self._grips, ray, axis)
            )
        self._has_moved = self._has_ended = False

    @property
    def owners(self) -> list[Owner]:
        """The objects and bones whose channels the drag writes: a piece's point, and no child of another."""
        return [grip.ref.owner for grip in self._present()]

    @property
    def angle(self) -> float:
        """How far the first owner shows as turned since the press, with whole turns; 0 in `MOVE` mode."""
        with np.errstate(all="ignore"):
            return self._motion.shown_angle() if isinstance(self._motion, Rotate) else 0.0

    @property
    def is_locked(self) -> bool:
        """Whether transform locks, or a bone's connection, leave nothing to drag."""
        return not any(grip.is_free(self.mode) for grip in self._grips)

    def move(self, ray_origin: Any, ray_direction: Any, dt: float = 1 / 60) -> None:
        """Follow the pointer to another ray, `dt` seconds after the last. It shows at the next update."""
        if self._has_ended:
            raise ValueError("This drag has ended; start a new one")
        ray, seconds = _ray(ray_origin, ray_direction), _amount("dt", dt)
        share = -math.expm1(-self._follow_speed * seconds) if self._follow_speed else 1.0
        self._has_moved = True
        present = self._present()
        for grip in present:
            grip.mark_dragged(True)
        with np.errstate(all="ignore"):
            self._motion.follow(ray, share, present)

    def confirm(self) -> None:
        """End the drag where it is shown, with the nearest channels that keep it there."""
        if self._end():
            grips = self._present()
            with solved(*(grip.ref for grip in grips)) as depsgraph, np.errstate(all="ignore"):
                for grip in grips:
                    release(grip, self.mode, depsgraph)

    def cancel(self) -> None:
        """End the drag, and put the channels back exactly."""
        if self._end():
            for grip in self._present():
                grip.mark_dragged(False)
                grip.restore()

    def changed_channels(self) -> list[tuple[TransformRef, str]]:
        """Return each frame and property that differs from what it was at the press."""
        return [(grip.ref, name) for grip in self._present() for name in grip.changed_channels()]

    def _end(self) -> bool:
        """Tell whether there is anything to keep or to put back."""
        was_under_way, self._has_ended = self._has_moved and not self._has_ended, True
        return was_under_way

    def _present(self) -> list[Grip]:
        return [grip for grip in self._grips if grip.is_present()]


def _ray(origin: Any, direction: Any) -> Ray:
    return Ray(_vector("ray_origin", origin), _direction("ray_direction", direction))


def _direction(name: str, given: Any) -> Floats:
    vector = _vector(name, given)
    if not (length := math.hypot(*vector)):
        raise ValueError(f"{name} has no length")
    return vector / length


def _vector(name: str, given: Any) -> Floats:
    values = tuple(given) if np.iterable(given) else ()
    if len(values) != 3 or not all(isinstance(value, Real) and abs(float(value)) <= LARGEST for value in values):
        raise ValueError(f"{name} needs 3 numbers of at most {LARGEST:g}, not {given!r}")
    return np.array(values, float)


def _amount(name: str, given: Any) -> float:
    if not isinstance(given, Real) or not 0 <= float(given) < math.inf:
        raise ValueError(f"{name} must be a finite number, 0 or more, not {given!r}")
    return float(given)
