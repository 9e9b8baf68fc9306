"""Have particles that are born between two frames start where their emitter shows then.

For each birth Blender plays the keys and drivers of the emitter and its parents again, at that moment, but under the
frame's one correction. So such an owner gets drivers on its delta transform, which make up for the correction's
change over the frame and come to nothing at its end. They are given to evaluated copies, where nothing else plays them.
"""

from bisect import insort
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple, cast

import bpy
import numpy as np
from mathutils import Euler, Matrix

from ...data.animation import animated_paths, drivers_of
from ...maths.arrays import Floats
from ...maths.tolerances import NOISE
from ..helpers.temporary import TemporaryData

_STRETCHES = 10  # A frame is cut into at most this many. Keys move as a cubic, but a limit can set in at any moment.
_AT_MIDDLE = np.array([-1, 9, 9, -1]) / 16  # Of a cubic, from four evenly spaced values.
_TO_BEZIER = np.array([[6, 0, 0, 0], [-5, 18, -9, 2], [2, -9, 18, -5], [0, 0, 0, 6]]) / 6
_DELTAS = {"delta_location", "delta_rotation_euler", "delta_rotation_quaternion"}
_eased: list[Any] = []  # The objects whose drivers are set for the pass to come.
_lent: dict[Any, bool] = {}  # The originals that have drivers for the length of a render, and if they had animation.
_patterns: list[tuple[TemporaryData, Any]] = []  # An object with a driver on each delta, and the data that holds it.


class Change(NamedTuple):
    """How an owner is to move over a frame."""

    moments: list[float]  # In frames from the present one, from -1 to 0. Each stretch has its ends and two between.
    poses: list[Floats]  # At each: what its keys give and what is wanted, as matrices in the frame of its channels.


def change_of(poses_at: Callable[[float], Floats]) -> Change:
    """Halve the stretch of a frame that is least like a cubic, until all are like one."""

    def moments_of(start: Fraction, end: Fraction) -> list[float]:
        return [float(start + (end - start) * third / 3) for third in range(4)]

    @cache
    def misfit(ends: tuple[Fraction, Fraction]) -> float:
        poses = np.array([poses_at(moment) for moment in (*moments_of(*ends), float(sum(ends) / 2))])
        *gaps, middle = poses[:, 1] - poses[:, 0]
        return float(np.abs(np.tensordot(_AT_MIDDLE, gaps, 1) - middle).max() / np.abs(poses).max())

    cuts = [Fraction(-1), Fraction(0)]
    while len(cuts) <= _STRETCHES and misfit(worst := max(pairwise(cuts), key=misfit)) > NOISE:
        insort(cuts, (worst[0] + worst[1]) / 2)
    moments = [-1.0, *(moment for ends in pairwise(cuts) for moment in moments_of(*ends)[1:])]
    return Change(moments, [poses_at(moment) for moment in moments])


def make_patterns() -> None:
    """On the main thread: make the drivers that others are copied from.

    Setting an expression has the window play the frame again, which would race with the Bake button's thread.
    """
    if not _patterns:
        data = (temporary := TemporaryData()).data
        pattern, context = data.objects.new("Tether", None), cast(Any, bpy.context)
        with context.temp_override(scene=data.scenes.new("Tether")):
            drivers = pattern.animation_data_create().drivers
            for path in _DELTAS:
                for index in range(len(getattr(pattern, path))):
                    curve = drivers.new(path, index=index)
                    curve.driver.type, curve.driver.expression, curve.extrapolation = "SCRIPTED", "frame", "CONSTANT"
                    for frame in range(_STRETCHES + 1):
                        key = curve.keyframe_points.insert(frame, 0)
                        key.interpolation, key.handle_left_type, key.handle_right_type = "BEZIER", "FREE", "FREE"
        _patterns.append((temporary, pattern))


def free_patterns() -> None:
    while _patterns:
        _patterns.pop()[0].free()


def ease(eased: Any, frame: float, change: Change) -> None:
    """Take an owner through a change that ends on this frame."""
    original = eased.original
    if original not in _lent and not _DELTAS.isdisjoint(animated_paths(original)):
        return
    if eased == original:
        _lent.setdefault(original, bool(original.animation_data))
    deltas = []
    for pair in change.poses[:-1]:
        (place, turn, _), (wanted_place, wanted_turn, _) = (Matrix(each.tolist()).decompose() for each in pair)
        deltas.append(_deltas(original, wanted_place - place, wanted_turn @ turn.inverted()))
    for path in deltas[0]:
        courses = np.array([*(each[path] for each in deltas), getattr(original, path)]).T
        for index, values in enumerate(courses):
            _shape(_curve(eased, path, index), frame + np.array(change.moments), values)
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
                frame, own = curve.keyframe_points[-1].co
                _shape(curve, np.array([frame]), np.array([own]))


def after_render() -> None:
    while _lent:
        original, had_animation = _lent.popitem()
        for path in _DELTAS:
            original.driver_remove(path)
        if not had_animation:
            original.animation_data_clear()


def _curve(eased: Any, path: str, index: int) -> Any:
    drivers = (eased.animation_data or eased.animation_data_create()).drivers
    pattern = _patterns[0][1].animation_data.drivers.find(path, index=index)
    return drivers.find(path, index=index) or drivers.from_existing(src_driver=pattern)


def _deltas(original: Any, shift: Any, turn: Any) -> dict[str, Any]:
    """Return an object's delta transform with a shift and a turn added. Axis Angle has none that can be driven."""
    deltas = {"delta_location": original.delta_location + shift}
    if original.rotation_mode == "QUATERNION":
        deltas["delta_rotation_quaternion"] = (-turn if turn.w < 0 else turn) @ original.delta_rotation_quaternion
    elif original.rotation_mode != "AXIS_ANGLE":
        own = Euler(original.delta_rotation_euler, original.rotation_mode)
        deltas["delta_rotation_euler"] = (turn @ own.to_quaternion()).to_euler(own.order, own)
    return deltas


def _shape(curve: Any, frames: Floats, values: Floats) -> None:
    """Lay a curve through these values, and keep its spare stretches level. Unlike assignment, this tags nothing."""
    spare = 3 * _STRETCHES + 1 - len(frames)
    points = np.column_stack((np.r_[frames[0] + np.arange(-spare, 0), frames], np.r_[[values[0]] * spare, values]))
    for index, (first, last) in enumerate(pairwise(curve.keyframe_points)):
        controls = (first, "co"), (first, "handle_right"), (last, "handle_left"), (last, "co")
        for (key, name), point in zip(controls, _TO_BEZIER @ points[3 * index : 3 * index + 4], strict=True):
            key.path_resolve(name, False).foreach_set(point.astype(np.float32))
