"""Read and edit what a setting is wherever nothing keys it."""

from typing import Any

import bpy

from ..data import edits, resting
from ..data import raw_settings as raw
from ..data.stacks import TransformRef
from .arguments import check_editable


def resting_value(group: Any, name: str) -> Any:
    """Return what a setting of a constraint, stack, geometry or snap point is wherever nothing keys it.

    That is None for one that an older release has keyed, until it is given a resting value.
    """
    _check(group, name)
    numbers = resting.apart_from_keys(group, name)
    return numbers and raw.as_value(group, name, numbers)


def set_resting_value(group: Any, name: str, value: Any) -> None:
    """Set what a setting is wherever nothing keys it. Its keys stay. Raises ValueError for a bad value."""
    _check(group, name)
    check_editable(TransformRef(group.id_data))
    present = raw.read(group, name)
    try:
        with edits.quietly():
            setattr(group, name, value)  # Blender knows best what it takes.
        value = getattr(group, name)
        if any(each != each for each in raw.read(group, name)):
            raise ValueError("it is not a number")
        resting.store(group, name, value)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} cannot rest at {value!r}: {error}") from None
    finally:
        raw.write(group, name, present)
    group.id_data.update_tag(refresh={"TIME"})
    bpy.context.evaluated_depsgraph_get()


def _check(group: Any, name: str) -> None:
    if not (isinstance(group, bpy.types.PropertyGroup) and isinstance(name, str) and raw.is_keyable(group, name)):
        raise ValueError(f"{name!r} is not a keyable Tether setting of {group!r}")
