"""Bring older data up to date, and mark each object with the oldest format that can hold what it uses."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..kinds.core import common
from ..kinds.core.stored import Group
from . import edits
from .animation import animated_paths
from .registry import entries
from .stacks import is_newer, stacks_in


def migrate(holder: Any) -> None:
    """Have an object of format 1 act as it did. What has been set since is left alone."""
    if holder.tether.format_version == 1:
        with edits.quietly():
            for group, values in _newer_settings(holder):
                for name, value in values.items():
                    if not group.is_property_set(name) and _differs(group, name, value):
                        setattr(group, name, value)


def mark_oldest_format(holder: Any) -> None:
    """Before saving: let an object that uses nothing new open in the release of format 1."""
    if not is_newer(holder) and holder.tether.format_version:
        migrate(holder)
        holder.tether.format_version = _oldest_format(holder)


def _oldest_format(holder: Any) -> int:
    animated = animated_paths(holder)
    for group, values in _newer_settings(holder):
        if any(_differs(group, name, value) or group.path_from_id(name) in animated for name, value in values.items()):
            return edits.FORMAT_VERSION
    kinds = {constraint.kind for *_, stack in stacks_in(holder) for constraint in stack.slots}
    return max((entries[kind].kind.since_format for kind in kinds & entries.keys()), default=1)


def _differs(group: Group, name: str, value: Any) -> bool:
    stored = getattr(group, name)
    return bool((tuple(stored) if isinstance(value, tuple) else stored) != value)


def _newer_settings(holder: Any) -> Iterator[tuple[Group, Mapping[str, Any]]]:
    """Yield each group with its settings that format 1 lacks, and the values that it acts as if they had."""
    if holder.tether.is_property_set("geometry"):
        yield holder.tether.geometry, common.GEOMETRY_FORMAT_1_VALUES
    for *_, stack in stacks_in(holder):
        yield stack, common.STACK_FORMAT_1_VALUES
        for constraint in stack.slots:
            if entry := entries.get(constraint.kind):
                yield constraint, entry.kind.format_1_values
                if entry.kind.geometry_types:
                    yield constraint.geometry, common.GEOMETRY_FORMAT_1_VALUES


def register() -> None:
    edits.log.migrations.append(migrate)


def unregister() -> None:
    edits.log.migrations.remove(migrate)
