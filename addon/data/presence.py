"""Tell whether an object holds Tether data, without touching what is the user's."""

from collections.abc import Iterable
from typing import Any

import bpy

# Before 5.0 an add-on's properties stand among the custom ones, and asking after ours deletes one of the same name.
_SHARES_NAMES = bpy.app.version < (5, 0)


def has_data(candidate: Any) -> bool:
    """Tell whether an object holds Tether data. Merely reading `object.tether` would create some."""
    return not (_SHARES_NAMES and has_name_clash(candidate)) and bool(candidate.is_property_set("tether"))


def holders(objects: Iterable[Any]) -> list[Any]:
    """Return the objects that hold Tether data."""
    if _SHARES_NAMES:
        return [candidate for candidate in objects if "tether" in candidate and not has_name_clash(candidate)]
    return [candidate for candidate in objects if candidate.is_property_set("tether")]


def has_name_clash(candidate: Any) -> bool:
    """Tell whether a custom property of the user's stands where Tether's data would."""
    if not _SHARES_NAMES or "tether" not in candidate:
        return False
    stored = candidate["tether"]
    if not hasattr(stored, "to_dict"):
        return True
    ours = candidate.bl_rna.properties["tether"].fixed_type.properties
    return "format_version" not in stored and not all(name in ours for name in stored)
