"""Bring older data up to date, and mark each object with the oldest format that can hold what it uses."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..kinds.core import common
from ..kinds.core.settings import Menu, Setting
from ..kinds.core.stored import Constraint, Group, stored_geometry
from . import edits
from .animation import animated_paths
from .grease_pencil import GREASE_PENCIL
from .presence import has_data
from .registry import entries
from .stacks import is_newer, stacks_in


def migrate(holder: Any) -> None:
    """Have an object of an older format act as it did. What has been set since is left alone."""
    version = holder.tether.format_version
    with edits.quietly():
        for group, name, setting in _settings(holder) if 0 < version < edits.FORMAT_VERSION else ():
            if setting.since_format > version and setting.value_before is not None and not group.is_property_set(name):
                setattr(group, name, setting.value_before)


def mark_oldest_format(holder: Any) -> None:
    """Before saving: let an object that uses nothing new open in older releases."""
    if not is_newer(holder) and holder.tether.format_version:
        migrate(holder)
        holder.tether.format_version = _oldest_format(holder)


def _oldest_format(holder: Any) -> int:
    animated = animated_paths(holder)
    formats = [_kind_format(constraint) for *_, stack in stacks_in(holder) for constraint in stack.slots]
    for group, name, setting in _settings(holder):
        if setting.since_format > 1 and (
            _is_used(group, name, setting) or (animated and group.path_from_id(name) in animated)
        ):
            formats.append(setting.since_format)
        if isinstance(setting, Menu):
            formats += [each.since_format for each in setting.options if each.identifier == getattr(group, name)]
    return max(formats, default=1)


def _kind_format(constraint: Constraint) -> int:
    """Return the first format that can solve a constraint's kind, with its geometry and its points."""
    if not (entry := entries.get(constraint.kind)):
        return 1
    is_waiting = constraint.target and not has_data(constraint.target)  # Looking would give the target data.
    kind, geometry = entry.kind, constraint.geometry if is_waiting else stored_geometry(constraint)
    formats = [kind.since_format, kind.geometry_since.get(geometry.type, 1)]
    if kind.geometry_types and geometry.type == "CURVE" and geometry.object and geometry.object.type in GREASE_PENCIL:
        formats.append(common.DRAWN_CURVES_SINCE)
    if kind.has_points and any(point.object and point.subtarget for point in constraint.points):
        formats.append(common.BONE_POINTS_SINCE)
    return max(formats)


def _is_used(group: Group, name: str, setting: Setting) -> bool:
    """Tell whether a release without this setting would act otherwise."""
    before = getattr(setting, "default", None) if setting.value_before is None else setting.value_before
    stored = getattr(group, name)
    return bool((tuple(stored) if isinstance(before, tuple) else stored) != before)


def _settings(holder: Any) -> Iterator[tuple[Group, str, Setting]]:
    """Yield the settings, each with the group that it stands on."""
    groups: list[tuple[Group, Mapping[str, Setting]]] = []
    if holder.tether.is_property_set("geometry"):
        groups.append((holder.tether.geometry, common.GEOMETRY))
    for *_, stack in stacks_in(holder):
        groups.append((stack, common.STACK))
        for constraint in stack.slots:
            if entry := entries.get(constraint.kind):
                groups.append((constraint, common.CONSTRAINT | entry.settings))
                groups += [(constraint.geometry, common.GEOMETRY)] if entry.kind.geometry_types else []
    for group, settings in groups:
        yield from ((group, name, setting) for name, setting in settings.items())


def register() -> None:
    edits.log.migrations.append(migrate)


def unregister() -> None:
    edits.log.migrations.remove(migrate)
