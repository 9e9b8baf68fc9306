"""What the snaps' kernels share."""

from math import dist, hypot

from ...maths.scalar import Vector, add, subtract
from ...maths.tolerances import LEAST_RATIO
from ..core.kernel import Settings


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
