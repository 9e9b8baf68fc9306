"""`segment_map` for one limb, in plain floats. It leaves to that whatever has no clear answer."""

from collections.abc import Callable
from functools import lru_cache
from math import inf, sqrt
from typing import Any, NamedTuple

import numpy as np

from ...maths.arrays import as_floats
from ...maths.limb.directions import across, swung
from ...maths.limb.segment import SHORTEST
from ...maths.limb.stretch import width_for
from ...maths.rotation.scalar import partial_turn
from ...maths.scalar import (
    Affine,
    Linear,
    Vector,
    add,
    affine,
    compose,
    cross,
    dot,
    linear_of,
    multiply,
    origin_of,
    subtract,
    transform,
    transposed,
    turn,
)
from ...maths.tolerances import IN_LINE, ROUNDING
from ..core.kernel import Settings
from ..core.kind import Kind
from ..core.old_step import Step
from .segment_rest import REST_SETTINGS, depth_index, point_names, rest_of

_AXES: tuple[Vector, ...] = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))


class _Rest(NamedTuple):
    """One row of `Rest`."""

    start: Vector
    length: float
    meeting_distance: float
    axes: Linear
    primary_inverse: Linear
    has_side: bool


def limb_kernel(settings: Settings) -> Callable[[Affine], Affine | None] | None:
    """Return what gives a limb's map from the matrix into rig space, or None if these settings need the arrays."""
    values, menus, frames, influence = settings.values, settings.menus, settings.frames, settings.influence
    shortest, longest = max(values["distance_min"], SHORTEST), values["distance_max"] or inf
    narrowest, widest = values["volume_min"], values["volume_max"] or inf
    takes, flatten, roll = menus["transform_type"], menus["flatten"], menus["roll"]
    if values["distance_min"] > longest or narrowest > widest or (takes != "TRANSLATE" and influence < 1):
        return None
    if flatten == "PROJECT" and not values["has_rest_camera"]:
        return None
    if (rest := _rest(settings.kind, tuple(menus.items()), tuple(values[name] for name in REST_SETTINGS))) is None:
        return None
    (primary, other), depth = point_names(settings), _AXES[depth_index(settings)]
    smoothing, balance, skew, volume = (values[name] for name in ("smoothing", "point_balance", "skew", "volume"))
    is_round, to_limb = menus["volume_mode"] == "ROUND", transposed(rest.axes)
    rest_direction, rest_side = turn(rest.axes, _AXES[0]), turn(rest.axes, _AXES[1])

    def limb_map(to_rig: Affine) -> Affine | None:
        start = transform(to_rig, origin_of(frames[primary]))
        end: Vector | None = transform(to_rig, origin_of(frames[other]))
        if flatten == "PROJECT" and end:
            end = _projected(start, end, compose(to_rig, frames["camera"]), values["camera.orthographic"])
        if end is None:
            return None
        span = subtract(end, start)
        x, y, z = add(span, depth, -dot(span, depth)) if flatten == "IGNORE_3D" else span
        if (distance := sqrt(x * x + y * y + z * z)) <= rest.meeting_distance:
            return None
        direction = x, y, z = x / distance, y / distance, z / distance
        side: Vector | None = None
        if roll == "SWING" or not rest.has_side:
            if dot(direction, rest_direction) > IN_LINE - 1:
                side = swung(rest_side, rest_direction, direction, rest_side)
        elif roll == "POLE":
            side = across(subtract(transform(to_rig, origin_of(frames["pole_target"])), start), direction, IN_LINE)
        elif facing := across(depth, direction, IN_LINE):
            side = cross(facing, direction)
        if side is None:
            return None
        (u, v, w), (p, q, r) = side, cross(direction, side)

        reach = distance / rest.length
        stretch = min(reach, longest)
        if smoothing and reach > longest:
            used = min(reach - longest, smoothing)
            stretch += used - used * used / (2 * smoothing)
        stretch = max(stretch, shortest)
        if balance:
            start = add(start, direction, balance * (reach - stretch) * rest.length)
        if influence < 1:
            if (partial := partial_turn(multiply((x, u, p, y, v, q, z, w, r), to_limb), influence)) is None:
                return None
            x, u, p, y, v, q, z, w, r = multiply(partial, rest.axes)
            start, stretch = add(rest.start, subtract(start, rest.start), influence), 1 + influence * (stretch - 1)
        if skew:
            u, v, w, p, q, r = (
                now + skew * (was - now) for now, was in zip((u, v, w, p, q, r), to_limb[3:], strict=True)
            )
        wide = width_for(stretch, volume, is_round, narrowest, widest, influence)
        deep = wide if is_round else 1.0
        axes = x * stretch, u * wide, p * deep, y * stretch, v * wide, q * deep, z * stretch, w * wide, r * deep
        linear = multiply(axes, to_limb)
        if takes != "TRANSLATE":
            change = multiply(linear_of(compose(to_rig, frames[primary])), rest.primary_inverse)
            linear = multiply(change, linear) if takes == "TRANSFORM" else multiply(linear, change)
        return affine(linear, subtract(start, turn(linear, rest.start)))

    return limb_map


@lru_cache(maxsize=4096)
def _rest(kind: Kind, menus: tuple[tuple[str, str], ...], stored: tuple[Any, ...]) -> _Rest | None:
    """Measure the rest as the arrays do. A keyed setting makes a new kernel on every frame, so this is kept."""
    values = {name: np.array([value]) for name, value in zip(REST_SETTINGS, stored, strict=True)}
    values["camera.orthographic"] = values["rest_orthographic"]
    step = Step(kind, dict(menus), values, {}, np.ones(1), np.ones(1, dtype=bool))
    rest = rest_of(step, values["rest_camera"].reshape(1, 4, 4) if step.flatten == "PROJECT" else None)
    return None if rest.faults else _Rest(*(as_floats(getattr(rest, name)[0]) for name in _Rest._fields))


def _projected(start: Vector, end: Vector, camera: Affine, is_orthographic: bool) -> Vector | None:
    """Return `segment.project` for one limb, or None where its ray misses."""
    a, b, c, _, d, e, f, _, g, h, i, _ = camera
    normal, ray = cross((a, d, g), (b, e, h)), (c, f, i) if is_orthographic else subtract(end, origin_of(camera))
    if abs(rate := dot(ray, normal)) <= ROUNDING * sqrt(dot(ray, ray) * dot(normal, normal)):
        return None
    slide = dot(subtract(start, end), normal) / rate
    return add(end, ray, slide) if is_orthographic or slide > -1 else None
