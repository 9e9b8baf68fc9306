"""Read and write settings as the numbers that files and keys hold.

Writing so calls nothing back and tags nothing, so it is safe in a handler on any thread.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from .presence import has_data

Values = list[float]  # One for each component. A toggle or a menu stands as its number.
Stored = dict[str, Any]  # A group's properties that are set.

_TYPES = {"FLOAT": float, "INT": int, "ENUM": int, "BOOLEAN": bool}


def is_keyable(group: Any, name: str) -> bool:
    """Tell whether this is a setting of Tether's that a key can reach."""
    description = hasattr(group, "resting") and group.bl_rna.properties.get(name)
    return bool(description and description.type in _TYPES and description.is_animatable)


def setting_at(holder: Any, path: str) -> tuple[Any, str] | None:
    """Return the group and name of a keyable setting, unless it is gone."""
    head, _, name = path.rpartition(".")
    with suppress(ValueError):
        if has_data(holder) and is_keyable(group := holder.path_resolve(head), name):
            return group, name
    return None


def as_numbers(group: Any, name: str, value: Any) -> Values:
    """Return a value as a script gives it, in numbers."""
    if isinstance(value, str):
        return [group.bl_rna.properties[name].enum_items[value].value]
    return [float(each) for each in value] if hasattr(value, "__len__") else [float(value)]


def as_value(group: Any, name: str, numbers: Values) -> Any:
    """Be the reverse of `as_numbers`."""
    description = group.bl_rna.properties[name]
    if description.type == "ENUM":
        return next(item.identifier for item in description.enum_items if item.value == numbers[0])
    typed = tuple(map(_TYPES[description.type], numbers))
    return typed if description.is_array else typed[0]


def read(group: Any, name: str) -> Values:
    return as_numbers(group, name, getattr(group, name))


def default(group: Any, name: str) -> Values:
    description = group.bl_rna.properties[name]
    is_array = getattr(description, "is_array", False)
    return as_numbers(group, name, description.default_array if is_array else description.default)


def write(group: Any, name: str, numbers: Values) -> bool:
    """Set a setting, within its range, and tell whether that changed it."""
    if (present := read(group, name)) == numbers:
        return False
    description = group.bl_rna.properties[name]
    if description.type == "FLOAT":
        numbers = [min(max(each, description.hard_min), description.hard_max) for each in numbers]
    typed = list(map(_TYPES[description.type], numbers))
    group.id_properties_ensure()[name] = typed if getattr(description, "is_array", False) else typed[0]
    return read(group, name) != present


def stacks_and_constraints(holder: Any) -> Iterator[tuple[str, Stored]]:
    """Yield the path of each of an object's stacks and constraints, with what it stores apart from the others."""
    own = holder.tether.id_properties_ensure().to_dict()
    bones = [(f"tether.bones[{place}]", stack) for place, stack in enumerate(own.pop("bones", ()))]
    for path, stack in [("tether", own), *bones]:
        slots = stack.pop("slots", ())
        yield path, stack
        yield from ((f"{path}.slots[{slot}]", constraint) for slot, constraint in enumerate(slots))


def groups_in(stored: Stored, path: str = "") -> Iterator[tuple[str, Stored]]:
    """Yield a stack or constraint and the groups within it, each with the start of its settings' paths."""
    yield path, stored
    for name, value in stored.items():
        if isinstance(value, dict):
            yield from groups_in(value, f"{path}{name}.")
        elif name == "points":
            yield from ((f"{path}points[{index}].", point) for index, point in enumerate(value))


def numbers_in(stored: Stored) -> Iterator[tuple[str, Values]]:
    """Yield each number, toggle and menu that is set in a stack or constraint, with its path from there."""
    for path, group in groups_in(stored):
        for name, value in group.items():
            if isinstance(value, int | float | list) and name not in ("points", "slots", "bones"):
                yield path + name, value if isinstance(value, list) else [value]
