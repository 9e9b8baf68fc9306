"""Have particles that are born between two frames start where their emitter shows then.

For each birth Blender plays the keys and drivers of the emitter and its parents again, at that moment, but under the
frame's one correction. So such an owner gets drivers that steer it over the frame, and give its own values at the end.
They are given to evaluated copies, where nothing else plays them.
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

from ...data.animation import drivers_of
from ...maths.arrays import Floats
from ...maths.tolerances import NOISE
from ..helpers.temporary import TemporaryData
from ..upkeep.simulations import emitting
from .steering import Values, values_of

_STRETCHES = 10  # A frame is cut into at most this many. Keys move as a cubic, but a limit can set in at any moment.
_LAST_INSTANT = 4e-4  # In frames. Blender takes keys that are a quarter of this apart for one.
_AT_MIDDLE = np.array([-1, 9, 9, -1]) / 16  # Of a cubic, from four evenly spaced values.
_TO_BEZIER = np.array([[6, 0, 0, 0], [-5, 18, -9, 2], [2, -9, 18, -5], [0, 0, 0, 6]]) / 6
_EXPRESSION = "+frame"  # It tells these drivers from the user's.
_eased: list[Any] = []  # The evaluated copies whose drivers are set for the pass to come.
lent: dict[Any, bool] = {}  # The originals that have drivers for the length of a render, and if they had animation.
_patterns: list[
    tuple[TemporaryData, Any]
] = []  # An object with each driver that is needed, and the data that holds it.


class Course(NamedTuple):
    """How an owner is steered over a frame."""

    moments: list[float]  # In frames from the present one. Each stretch has its ends and two between. The last is 0.
    values: list[Values]  # At each.


def course_of(values_at: Callable[[float], Values], own: Values, frame: float) -> Course:
    """Halve the stretch of a frame that is least like a cubic, until all are like one."""
    instant = max(_LAST_INSTANT, 4 * float(np.spacing(np.float32(abs(frame)))))

    def moment_at(share: Fraction) -> float:
        return float(share) * (1 - instant) - 1

    def moments_of(start: Fraction, end: Fraction) -> list[float]:
        return [moment_at(start + (end - start) * third / 3) for third in range(4)]

    @cache
    def misfit(ends: tuple[Fraction, Fraction]) -> float:
        moments = *moments_of(*ends), moment_at((ends[0] + ends[1]) / 2)
        *known, middle = rows = np.array([np.concatenate([*values_at(moment).values()]) for moment in moments])
        return float(np.abs(_AT_MIDDLE @ known - middle).max() / max(np.abs(rows).max(), 1))

    cuts = [Fraction(0), Fraction(1)]
    while len(cuts) <= _STRETCHES and misfit(worst := max(pairwise(cuts), key=misfit)) > NOISE:
        insort(cuts, (worst[0] + worst[1]) / 2)
    moments = [-1.0, *(moment for ends in pairwise(cuts) for moment in moments_of(*ends)[1:])]
    return Course([*moments, -instant / 2], [*map(values_at, moments), own])


def make_patterns() -> None:
    """On the main thread: make the drivers that others are copied from.

    Setting an expression has the window play the frame again, which would race with the Bake button's thread.
    """
    for ref in emitting:
        with suppress(ReferenceError):  # It was deleted since the last repair.
            for path, values in values_of(ref.object).items() if ref.object.constraints else ():
                if not (_patterns and _patterns[0][1].animation_data.drivers.find(path)):
                    _add_patterns(path, len(values))


def free_patterns() -> None:
    while _patterns:
        _patterns.pop()[0].free()


def ease(eased: Any, scene: Any, course: Course) -> None:
    """Take an owner through a course that ends on the scene's frame."""
    frames = (scene.frame_float + np.array(course.moments)) * scene.render.frame_map_old / scene.render.frame_map_new
    if eased.is_evaluated:
        _eased.append(eased)
        _mute(eased, is_muted=False)
    else:
        lent.setdefault(eased, bool(eased.animation_data))
    drivers = (eased.animation_data or eased.animation_data_create()).drivers
    found = {(curve.data_path, curve.array_index): curve for curve in drivers if _is_ours(curve)}
    patterns = _patterns[0][1].animation_data.drivers
    for path in course.values[0]:
        for index, values in enumerate(np.array([each[path] for each in course.values]).T):
            curve = found.get((path, index)) or drivers.from_existing(src_driver=patterns.find(path, index=index))
            _shape(curve, frames, values)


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
    """Mute the drivers, so that no other frame is played with this one's values."""
    while _eased:
        with suppress(ReferenceError):  # It has left its depsgraph.
            _mute(_eased.pop(), is_muted=True)


def after_render() -> None:
    while lent:
        original, had_animation = lent.popitem()
        for curve in list(filter(_is_ours, drivers_of(original))):
            original.animation_data.drivers.remove(curve)
        if not had_animation:
            original.animation_data_clear()


def _add_patterns(path: str, count: int) -> None:
    if not _patterns:
        temporary = TemporaryData()
        _patterns.append((temporary, temporary.data.objects.new("Tether", None)))
        temporary.data.scenes.new("Tether")
    temporary, pattern = _patterns[0]
    with cast(Any, bpy.context).temp_override(scene=temporary.data.scenes[0]):
        for index in range(count):
            curve = pattern.animation_data_create().drivers.new(path, index=index)
            curve.driver.type, curve.driver.expression, curve.extrapolation = "SCRIPTED", _EXPRESSION, "CONSTANT"
            for frame in range(_STRETCHES + 2):
                key = curve.keyframe_points.insert(frame, 0)
                key.interpolation = "BEZIER" if frame < _STRETCHES else "CONSTANT"
                key.handle_left_type = key.handle_right_type = "FREE"


def _is_ours(curve: Any) -> bool:
    return bool(curve.driver.expression == _EXPRESSION and len(curve.keyframe_points) == _STRETCHES + 2)


def _mute(evaluated: Any, *, is_muted: bool) -> None:
    if drivers := drivers_of(evaluated):
        drivers.foreach_set("mute", [is_muted if _is_ours(curve) else curve.mute for curve in drivers])


def _shape(curve: Any, frames: Floats, values: Floats) -> None:
    """Lay a curve through these values, with a step to the last. Unlike a write to all keys, this tags nothing."""
    spare = 3 * _STRETCHES + 2 - len(frames)
    points = np.column_stack((np.r_[frames[0] + np.arange(-spare, 0), frames], np.r_[[values[0]] * spare, values]))
    *keys, own = curve.keyframe_points
    own.path_resolve("co", False).foreach_set(points[-1].astype(np.float32))
    for index, (first, last) in enumerate(pairwise(keys)):
        controls = (first, "co"), (first, "handle_right"), (last, "handle_left"), (last, "co")
        for (key, name), point in zip(controls, _TO_BEZIER @ points[3 * index : 3 * index + 4], strict=True):
            key.path_resolve(name, False).foreach_set(point.astype(np.float32))
