"""Have particles that are born between two frames start where their emitter shows then.

For each birth Blender plays the keys and drivers of the emitter and its parents again, at that moment, but under the
frame's one correction. So such an owner gets drivers on its delta transform, which make up for the correction's
change over the frame and come to nothing at its end. They are given to evaluated copies, where nothing else plays them.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from mathutils import Euler, Matrix, Quaternion

from ...data.animation import animated_paths, drivers_of
from ...maths.arrays import Floats

_DELTAS = {"delta_location", "delta_rotation_euler", "delta_rotation_quaternion"}
_eased: list[Any] = []  # The objects whose drivers are set for the pass to come.
_lent: dict[Any, bool] = {}  # The originals that have drivers for the length of a render, and if they had animation.


def ease(eased: Any, frame: float, change: Floats, origin: Floats) -> None:
    """Move an owner by `change` a frame before this one, fading out. That and its origin are in its channels' frame."""
    original = eased.original
    if original not in _lent and not _DELTAS.isdisjoint(animated_paths(original)):
        return
    if eased == original:
        _lent.setdefault(original, bool(original.animation_data))
    turn = Matrix(change.tolist()).to_quaternion()
    earlier: dict[str, Any] = {"delta_location": (change @ origin - origin)[:3] + original.delta_location}
    if original.rotation_mode == "QUATERNION":
        earlier["delta_rotation_quaternion"] = turn @ Quaternion(original.delta_rotation_quaternion)
    elif original.rotation_mode != "AXIS_ANGLE":
        own = Euler(original.delta_rotation_euler, original.rotation_mode)
        earlier["delta_rotation_euler"] = (turn @ own.to_quaternion()).to_euler(own.order, own)
    for path, values in earlier.items():
        for index, (start, end) in enumerate(zip(values, getattr(original, path), strict=True)):
            first, last = _curve(eased, path, index).keyframe_points
            _place(first, frame - 1, start)
            _place(last, frame, end)
    _eased.append(eased)


@contextmanager
def emptied(evaluated: Iterable[Any]) -> Iterator[None]:
    """Have a pass drop these objects' particles, so that the next makes them afresh.

    Blender places the unborn ones only when it makes them. That is in the pass after an edit, which has no correction.
    """
    systems = [system for each in evaluated for system in each.particle_systems if not system.point_cache.is_baked]
    counts = {each.settings: each.settings.count for each in systems if each.settings.type != "HAIR"}
    counts = {settings: count for settings, count in counts.items() if settings.is_evaluated}
    for settings in counts:
        settings.count = 0
    try:
        yield
    finally:
        for settings, count in counts.items():
            settings.count = count


def after_pass() -> None:
    """Level the drivers, so that no other frame is played with this one's values."""
    while _eased:
        with suppress(ReferenceError):  # It has left its depsgraph.
            for curve in (each for each in drivers_of(_eased.pop()) if each.data_path in _DELTAS):
                first, last = curve.keyframe_points
                _place(first, first.co.x, last.co.y)


def after_render() -> None:
    while _lent:
        original, had_animation = _lent.popitem()
        for path in _DELTAS:
            original.driver_remove(path)
        if not had_animation:
            original.animation_data_clear()


def _curve(eased: Any, path: str, index: int) -> Any:
    drivers = (eased.animation_data or eased.animation_data_create()).drivers
    if (curve := drivers.find(path, index=index)) is None:
        curve = drivers.new(path, index=index)  # It comes with two keys.
        curve.driver.type, curve.driver.expression, curve.extrapolation = "SCRIPTED", "frame", "CONSTANT"
        for key in curve.keyframe_points:
            key.interpolation = "LINEAR"
    return curve


def _place(key: Any, frame: float, value: float) -> None:
    """Unlike assignment, this tags nothing."""
    key.path_resolve("co", False).foreach_set(np.array([frame, value], np.float32))
