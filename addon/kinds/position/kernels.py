"""The kernels of the kinds that hold their owner in a volume, on a shape or at a place."""

from __future__ import annotations

from math import dist, hypot
from typing import Any

from ...maths.geometry.scalar_regions import Near, OnSurface, Outside, Raised, Region, Solid
from ...maths.scalar import (
    IDENTITY,
    RareCaseError,
    Vector,
    add,
    origin_of,
    subtract,
    transform,
)
from ...maths.scalar_soft import easing
from ...maths.tolerances import LEAST_RATIO
from ..core.kernel import Kernel, Mover, Settings
from ..core.step import Pose
from .align import faced
from .geometry import is_filled, is_flat
from .kernel_geometry import Placed, to_own


def uses_others(settings: Settings, *known: str) -> bool:
    """Tell whether a setting that format 1 lacks is in use, apart from the ones that a kernel knows."""
    menus, values = settings.menus, settings.values
    for name, setting in settings.kind.settings.items():
        old = getattr(setting, "default", None)
        if setting.since_format > 1 and name not in known and (menus | values).get(name, old) != old:
            return True
    return False


def towards(position: Vector, place: Vector, influence: float) -> Vector:
    """Return the position moved this share of the way to a place; itself, if only rounding parts it from there."""
    if dist(place, position) <= LEAST_RATIO * hypot(*position):
        return position
    return place if influence >= 1 else add(position, subtract(place, position), influence)


def moved(pose: Pose, place: Vector, influence: float) -> Pose:
    """Do what `towards` does, for a pose."""
    place = towards(pose.position, place, influence)
    return pose if place is pose.position else pose.moved(place)


def hold_position(settings: Settings) -> Kernel | None:
    place, influence = settings.values["position"], settings.influence
    return None if uses_others(settings) else Mover(lambda position: towards(position, place, influence))


def keep_in_volume(settings: Settings) -> Kernel | None:
    name, margin, offset = settings.menus["region"], settings.values["margin"], settings.values["offset"]
    is_plain = not offset if name == "ON_SURFACE" else not margin and settings.menus["limit_behaviour"] == "HARD_STOP"
    if uses_others(settings, "margin", "offset") or (settings.surface and not is_plain):
        return None

    def region(solid: Solid) -> Region:
        if name == "INSIDE":
            return solid.inset(margin) if margin else solid
        return Outside(solid, margin) if name == "OUTSIDE" else OnSurface(solid, offset)

    return _holding(settings, Placed(settings, region, is_volume=True))


def keep_on_shape(settings: Settings) -> Kernel | None:
    values = settings.values
    reach, offset, margin = values["max_distance"], values["offset"], values["margin"] * is_filled(settings.menus)
    is_one_sided = values["one_sided"] and reach > 0
    if uses_others(settings, "margin", "offset") or ((offset or is_one_sided) and not is_flat(settings.menus)):
        return None

    def region(shape: Region) -> Region:
        shape = shape.inset(margin) if margin else shape
        shape = Near(shape, reach, is_one_sided) if reach else shape
        return Raised(shape, offset) if offset else shape

    return _holding(settings, Placed(settings, region))


def orbit(settings: Settings) -> Kernel | None:
    if uses_others(settings):
        return None
    placed = Placed(settings, lambda shape: OnSurface(shape) if isinstance(shape, Solid) else shape)
    hold, influence, name = _holding(settings, placed), settings.influence, settings.menus["face_axis"]
    if not settings.values["face_center"]:
        return hold

    fixed = placed.if_fixed()

    def kernel(pose: Pose) -> Pose | None:
        held = hold(pose)
        return held and faced(held, name, subtract(origin_of((fixed or placed.now())[0]), held.position), influence)

    return kernel


def _holding(settings: Settings, placed: Placed[Any]) -> Kernel:
    """Return the kernel that holds a pose in a region, with its soft limits and influence."""
    values, influence, now = settings.values, settings.influence, placed.now
    band, ease = easing(settings.menus["limit_behaviour"], values["limit_distance"], values["limit_strength"])
    fixed = placed.if_fixed()

    def place(position: Vector) -> Vector | None:
        try:
            frame, region = fixed or now()
            own = position if frame is IDENTITY else to_own(frame, position)
            shown = region.eased(own, band, ease) if band else region.nearest(own)
        except RareCaseError:
            return None
        if shown == own:
            return position
        return towards(position, shown if frame is IDENTITY else transform(frame, shown), influence)

    return Mover(place)
