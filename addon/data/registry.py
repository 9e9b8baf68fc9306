"""The kinds that Tether knows, and where on a constraint each keeps its settings."""

import re
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, cast

import bpy

from ..kinds import BUILT_IN
from ..kinds.arrays.step import ArrayStep
from ..kinds.core import common
from ..kinds.core.kind import Kind
from ..kinds.core.settings import Reference, Setting
from ..kinds.core.step import Step
from ..kinds.core.stored import Constraint
from . import edits, groups
from .properties import OVERRIDABLE, declare
from .stacks import holders


@dataclass
class Entry:
    """A registered kind."""

    kind: Kind
    settings: dict[str, Setting]  # Its family's and its own.
    own_names: frozenset[str]  # Those that stand in a group of its own, so that add-ons cannot clash.
    own_group: type[bpy.types.PropertyGroup] | None = None

    @property
    def group_name(self) -> str:
        return f"kind_{self.kind.kind.lower()}"

    @cached_property
    def references(self) -> list[tuple[str, Reference]]:
        """Its settings that refer to an object or bone, with those of every constraint."""
        settings = common.CONSTRAINT | self.settings
        return [(name, setting) for name, setting in settings.items() if isinstance(setting, Reference)]

    def group(self, constraint: Constraint, name: str) -> Any:
        """Return the PropertyGroup on which a setting stands."""
        return getattr(constraint, self.group_name) if name in self.own_names else constraint

    def view(self, constraint: Constraint) -> Constraint:
        """Return a constraint with all its kind's settings as attributes, wherever they stand."""
        return cast(Constraint, _View(self, constraint)) if self.own_names else constraint

    def path(self, name: str) -> str:
        """Return a setting's data path from its constraint."""
        return f"{self.group_name}.{name}" if name in self.own_names else name


class _View:
    def __init__(self, entry: Entry, constraint: Constraint) -> None:
        bones: dict[str | None, str] = {
            each.bone: name for name, each in entry.settings.items() if isinstance(each, Reference)
        }
        vars(self)["_group"] = lambda name: entry.group(constraint, bones.get(name) or name)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._group(name), name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._group(name), name, value)


_STORED_NAMES = ("name", "rna_type", "kind", "order", "added_in_override", "geometry", "points")

entries: dict[str, Entry] = {}
_is_registered = False


def register_kind(kind_class: type[Kind]) -> type[Kind]:
    """Make a kind available. Its own settings stand at `constraint.kind_<its kind in lower case>`."""
    if not (isinstance(kind_class, type) and issubclass(kind_class, Kind)):
        raise ValueError(f"{kind_class!r} is not a subclass of PositionConstraint or RotationConstraint")
    identifier = getattr(kind_class, "kind", "")
    if not re.fullmatch(r"[A-Z][A-Z0-9_]{0,39}", identifier) or not getattr(kind_class, "label", ""):
        raise ValueError(f"{kind_class.__name__} needs a `label`, and a `kind` of up to 40 capitals, digits and _")
    if identifier in entries:
        raise ValueError(f"The kind {identifier!r} is already registered; call unregister_kind first")
    settings = {**kind_class.family_settings, **kind_class.settings}
    for name, setting in settings.items():
        if not isinstance(setting, Setting):
            raise ValueError(f"Setting {name!r} of {identifier} is not a Number, Integer, Toggle, Menu or Reference")
    own_names = frozenset(name for name in settings if groups.CONSTRAINT_SETTINGS.get(name) != settings[name])
    _check_names(identifier, settings, own_names)
    entries[identifier] = entry = Entry(kind_class(), settings, own_names)
    if _is_registered:
        _attach(entry)
        _solve_again()
    return kind_class


def _check_names(identifier: str, settings: dict[str, Setting], own_names: frozenset[str]) -> None:
    """Refuse a setting that would be hidden by what its step or its constraint already has under that name."""
    taken = {*dir(ArrayStep), *(field.name for field in fields(Step))} - {"is_on"}
    taken |= {*dir(bpy.types.PropertyGroup), *common.CONSTRAINT, "switch_subtarget", *_STORED_NAMES}
    for name in sorted(own_names):
        setting = settings[name]
        for each in (name, *filter(None, [setting.bone if isinstance(setting, Reference) else None])):
            if not re.fullmatch(r"[A-Za-z]\w{0,62}", each, re.ASCII):
                raise ValueError(f"Setting {each!r} of {identifier} needs a name of up to 63 letters, digits and _")
            if each in taken or (each != name and each in settings):
                raise ValueError(f"Setting {each!r} of {identifier} has a name that is taken; choose another")


def unregister_kind(kind_class: type[Kind]) -> None:
    """Withdraw a kind. Its constraints keep their settings, and are skipped and reported."""
    if kind_class.kind not in entries:
        raise ValueError(f"The kind {kind_class.kind!r} is not registered")
    _detach(entries.pop(kind_class.kind))
    if _is_registered:
        _solve_again()


def _attach(entry: Entry) -> None:
    if entry.own_names:
        annotations = declare({name: setting for name, setting in entry.settings.items() if name in entry.own_names})
        group: Any = type(f"TetherKind_{entry.kind.kind}", (bpy.types.PropertyGroup,), {"__annotations__": annotations})
        bpy.utils.register_class(group)
        pointer = bpy.props.PointerProperty(type=group, name=entry.kind.label, override=OVERRIDABLE)
        setattr(groups.TetherConstraint, entry.group_name, pointer)
        entry.own_group = group


def _detach(entry: Entry) -> None:
    if entry.own_group:
        delattr(groups.TetherConstraint, entry.group_name)
        bpy.utils.unregister_class(entry.own_group)
        entry.own_group = None


def _solve_again() -> None:
    edits.log.count += 1
    edits.log.last_structure_edit = edits.log.count
    # Blender hides `bpy.data` from an add-on while it is being enabled.
    for holder in holders(getattr(bpy.data, "objects", ())):
        holder.update_tag(refresh={"OBJECT"})


def register() -> None:
    """Give the kinds their properties. Other add-ons' kinds outlive Tether being turned off and on."""
    global _is_registered
    _is_registered = True
    for entry in entries.values():
        _attach(entry)
    _solve_again()


def unregister() -> None:
    global _is_registered
    _solve_again()
    _is_registered = False
    for entry in entries.values():
        _detach(entry)


for _kind_class in BUILT_IN:
    register_kind(_kind_class)
