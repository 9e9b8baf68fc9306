"""A constrained drag that needs no window: the modal operator, scripts and tests all drive this."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from ...data.stacks import Owner, TransformRef
from ...engine.results.owner import solved
from ...maths.arrays import Floats
from ...maths.geometry.rays import Ray
from ...maths.tolerances import LARGEST
from ..arguments import refs_of
from ..wording import counted
from .clamp import clamp_channels
from .grip import Grip
from .guide import ORIENTATIONS, Guide
from .move import Move
from .owners import grips_for
from .release import release
from .rotate import Rotate
from .twins import Twin, twin_of

MODES = ("MOVE", "ROTATE")
MOST_TURN = 1000 * math.tau
_AXES = ("", "X", "Y", "Z", "XY", "XZ", "YZ")


class Drag:
    """Move or turn an owner with pointer rays, which are in world space, under its constraints.

    `owner` may be a list: the first is the one that was grabbed, and the rest go along. A free owner moves in
    the plane that faces `view_axis`, and turns about it; by default, that is the first ray. With `continuous` an owner
    jumps no gap and passes no wall. End with `confirm` or `cancel`.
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
        continuous: bool = False,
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
                Move(self._grips, ray, axis, is_centered=bool(center_on_pointer), is_continuous=bool(continuous))
                if mode == "MOVE"
                else Rotate(self._grips, ray, axis)
            )
            mirrored = [grip for grip in self._grips if twin_of(grip.ref) and grip.is_free(mode)]
            with solved(*(grip.ref for grip in mirrored)) as depsgraph:
                self._twins = [Twin(grip, depsgraph) for grip in mirrored]
        self._guide = Guide()
        self._has_moved = self._has_ended = False

    @property
    def owners(self) -> list[Owner]:
        """The objects and bones that the drag holds: a piece's point, no child of another, and no mirrored twin."""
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

    def guide(self, axes: str = "", orientation: Any = "GLOBAL", increment: float = 0.0, values: Any = None) -> None:
        """From the next `move` on, keep to one or two `axes`, go in steps, or go by `values` and not by the pointer.

        `orientation` is `GLOBAL`, `LOCAL`, `GIMBAL` or a 3x3 matrix. `values` are a length for each axis, or an angle.
        """
        if not isinstance(axes, str) or axes not in _AXES:
            raise ValueError(f"axes cannot be {axes!r}; choose from {', '.join(map(repr, _AXES))}")
        self._guide = Guide(
            axes, _orientation(orientation), _amount("increment", increment), self._values(values, axes)
        )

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
            self._motion.follow(ray, share, present, self._guide)
        for twin in self._present_twins():
            twin.follow()

    def settle(self) -> None:
        """Write the channels that `confirm` would, and go on: to key a drag as it runs."""
        if not self._has_moved or self._has_ended:
            return
        grips, twins = self._present(), self._present_twins()
        with solved(*(grip.ref for grip in grips)) as depsgraph, np.errstate(all="ignore"):
            for grip in grips:
                release(grip, self.mode, depsgraph)
            if twins:
                for twin in twins:
                    twin.follow()
                depsgraph.update()
                mirrored = {twin.grip.ref: dict.fromkeys(twin.grip.changed_channels(), True) for twin in twins}
                clamp_channels(mirrored, depsgraph)

    def confirm(self) -> None:
        """End the drag where it is shown, with the nearest channels that keep it there."""
        self.settle()
        self._end()

    def cancel(self) -> None:
        """End the drag, and put the channels back exactly."""
        if self._end():
            for grip in self._written():
                grip.mark_dragged(False)
                grip.restore()

    def changed_channels(self) -> list[tuple[TransformRef, str]]:
        """Return each frame and property that differs from what it was at the press. Path Progress is a whole path."""
        grips = self._written()
        ridden = [(grip.ref, grip.ride.path(grip.ref)) for grip in grips if grip.ride and grip.ride.has_moved(grip.ref)]
        return [(grip.ref, name) for grip in grips for name in grip.changed_channels()] + ridden

    def _end(self) -> bool:
        """Tell whether there is anything to keep or to put back."""
        was_under_way, self._has_ended = self._has_moved and not self._has_ended, True
        return was_under_way

    def _present(self) -> list[Grip]:
        return [grip for grip in self._grips if grip.is_present()]

    def _present_twins(self) -> list[Twin]:
        return [twin for twin in self._twins if twin.leader.is_present() and twin.grip.is_present()]

    def _written(self) -> list[Grip]:
        return self._present() + [twin.grip for twin in self._twins if twin.grip.is_present()]

    def _values(self, given: Any, axes: str) -> tuple[float, ...] | None:
        if given is None:
            return None
        values = tuple(given) if np.iterable(given) else (given,)
        most, largest = (len(axes) or 3, LARGEST) if self.mode == "MOVE" else (1, MOST_TURN)
        if not (1 <= len(values) <= most and all(_is_number(value, largest) for value in values)):
            raise ValueError(f"values takes up to {counted(most, 'number')} of at most {largest:g}, not {given!r}")
        return tuple(map(float, values))


def _orientation(given: Any) -> str | Floats:
    if isinstance(given, str) and given in ORIENTATIONS:
        return given
    if isinstance(given, str) or not np.iterable(given) or len(rows := list(given)) != 3:
        raise ValueError(f"orientation must be {', '.join(ORIENTATIONS)} or a 3x3 matrix, not {given!r}")
    return np.array([_vector("Each row of orientation", row) for row in rows])


def _is_number(value: Any, largest: float = LARGEST) -> bool:
    return isinstance(value, Real) and abs(float(value)) <= largest


def _ray(origin: Any, direction: Any) -> Ray:
    return Ray(_vector("ray_origin", origin), _direction("ray_direction", direction))


def _direction(name: str, given: Any) -> Floats:
    vector = _vector(name, given)
    if not (length := math.hypot(*vector)):
        raise ValueError(f"{name} has no length")
    return vector / length


def _vector(name: str, given: Any) -> Floats:
    values = tuple(given) if np.iterable(given) else ()
    if len(values) != 3 or not all(map(_is_number, values)):
        raise ValueError(f"{name} needs 3 numbers of at most {LARGEST:g}, not {given!r}")
    return np.array(values, float)


def _amount(name: str, given: Any) -> float:
    if not isinstance(given, Real) or not 0 <= float(given) < math.inf:
        raise ValueError(f"{name} must be a finite number, 0 or more, not {given!r}")
    return float(given)
