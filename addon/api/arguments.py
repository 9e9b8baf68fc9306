"""Check a script's arguments before anything is changed."""

import re
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from bpy.types import Object, PoseBone

from ..data.presence import has_name_clash
from ..data.registry import Entry, entries
from ..data.stacks import Owner, TransformRef, find_stack, is_newer
from ..engine.helpers import rename_tracker
from ..engine.read.reader import MAX_SNAP_POINTS
from ..kinds.core import common
from ..kinds.core.kind import Kind
from ..kinds.core.settings import Integer, Menu, Number, Reference, Setting, Toggle, VertexGroup
from ..kinds.core.stored import Constraint


def ref_for(owner: Owner) -> TransformRef:
    """Return an owner's frame, after catching up with any bones that a script has just renamed."""
    if (ref := TransformRef.of(owner)).bone:
        rename_tracker.follow_renames()
    return ref


def check_editable(ref: TransformRef, *, is_posing: bool = False) -> None:
    """Refuse an owner that this file may not change: its stack, or with `is_posing` its channels and keys."""
    holder = ref.object
    refusals = {
        "is linked from a library; make a library override to edit it": holder.library,
        "is an override that cannot be edited; make it editable in the Outliner": holder.override_library
        and holder.override_library.is_system_override,
        "has a stack that was saved by a newer Tether; update the add-on to edit it": not is_posing
        and is_newer(holder),
        'has a custom property named "tether", where this Blender would store its stack; rename that': not is_posing
        and has_name_clash(holder),
        "cannot be posed in Edit Mode; switch to Pose Mode": is_posing and ref.bone and holder.data.is_editmode,
        "cannot be posed in Rest Position; switch the armature to Pose Position": is_posing
        and ref.bone
        and holder.data.pose_position == "REST",
    }
    for cause, applies in refusals.items():
        if applies:
            raise ValueError(f"{ref} {cause}")


def editable_ref(owner: Owner) -> TransformRef:
    """Refer to an owner, if this file and this version of Tether may change its stack."""
    check_editable(ref := ref_for(owner))
    return ref


def refs_of(owners: Iterable[Owner] | Owner, name: str = "owners", *, is_sequence: bool = False) -> list[TransformRef]:
    """Refer to one owner or to several. `name` is the argument's. A sequence must be a list, and keeps repeats."""
    given: Any = [owners] if isinstance(owners, Owner) and not is_sequence else owners
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise ValueError(f"{name} must be a list of objects and pose bones, not {given!r}")
    try:
        refs = [TransformRef.of(owner) for owner in given]
    except ReferenceError:
        raise ValueError(f"One of the {name} has been deleted") from None
    if any(ref.bone for ref in refs):
        rename_tracker.follow_renames()
    return refs if is_sequence else list(dict.fromkeys(refs))


def constraint_in(ref: TransformRef, constraint: Constraint | str) -> Constraint:
    """Return the constraint of an owner that a script means, by itself or by its name."""
    stack = find_stack(ref)
    constraints = stack.constraints.values() if stack else []
    for candidate in constraints:
        if constraint == (candidate.name if isinstance(constraint, str) else candidate):
            return candidate
    # A stale item must not be touched, even to name it.
    meant = f"named {constraint!r}" if isinstance(constraint, str) else "like that (pass its name: references go stale)"
    raise ValueError(f"{ref} has no constraint {meant}; it has {[each.name for each in constraints]}")


def entry_for(kind: Any) -> Entry:
    if not isinstance(kind, str) or kind not in entries:
        raise ValueError(f"Unknown kind {kind!r}; the kinds are {', '.join(entries)}")
    return entries[kind]


def checked_settings(entry: Entry, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return a kind's settings as Blender takes them. Geometry is a dictionary, and points a list of them."""
    kind, plain = entry.kind, dict(given)
    extras = ["name", *["geometry"] * bool(kind.geometry_types), *["points"] * kind.has_points]
    geometry, points, name = (plain.pop(key, None) if key in extras else None for key in ("geometry", "points", "name"))
    checked = _checked(common.CONSTRAINT | entry.settings, plain, kind.kind, extras)
    if name is not None:
        checked["name"] = _text("name", name)
    if kind.geometry_types:
        checked["geometry"] = _geometry({} if geometry is None else geometry, entry)
    if points is not None:
        checked["points"] = checked_points(kind, points)
        if 0 < (count := len(checked["points"])) < kind.least_points:
            raise ValueError(f"{kind.label} needs {kind.least_points} points or more, not {count}")
    return checked


def _geometry(given: Any, entry: Entry) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise ValueError(f"geometry must be a dictionary such as {{'type': 'SPHERE', 'radius': 2}}, not {given!r}")
    types, given = entry.kind.geometry_types, dict(given)
    object_type = getattr(given.get("object"), "type", None)
    implied = next((name for name, taken in common.OBJECT_TYPES.items() if object_type in taken), None)
    if given.setdefault("type", implied if implied in types else types[0]) not in types:
        raise ValueError(f"The geometry type {given['type']!r} does not suit {entry.kind.kind}; use {', '.join(types)}")
    if given["type"] == "RECTANGLE" and np.shape(given.get("size")) == (2,):
        given["size"] = (*given["size"], 0)
    return _checked(common.GEOMETRY, given, "geometry", [])


def checked_points(kind: Kind, given: Any) -> list[dict[str, Any]]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise ValueError(f"points must be a list of locations and objects, not {given!r}")
    points = list(given)
    if len(points) > MAX_SNAP_POINTS:
        raise ValueError(f"points has {len(points)} entries; the limit is {MAX_SNAP_POINTS}")
    if kind.least_points:
        refs = refs_of(points, "points", is_sequence=True)
        return [{"subtarget": ref.bone, "object": ref.object} for ref in refs]
    keys = ["object" if isinstance(point, Object) else "location" for point in points]
    return [
        {key: checked_value(f"points[{index}]", common.SNAP_POINT[key], point)}
        for index, (key, point) in enumerate(zip(keys, points, strict=True))
    ]


def _checked(settings: Mapping[str, Setting], given: Mapping[str, Any], what: str, extras: list[str]) -> dict[str, Any]:
    settings = {name: setting for name, setting in settings.items() if not setting.hidden}
    bones = {
        name: setting.bone for name, setting in settings.items() if isinstance(setting, Reference) and setting.bone
    }
    checked: dict[str, Any] = {}
    for name, value in given.items():
        if _is_deleted(value):
            raise ValueError(f"{name} is an object that has been deleted")
        if name in bones.values():
            checked[name] = _text(name, value)
        elif name not in settings:
            valid = ", ".join(sorted([*settings, *bones.values(), *extras]))
            raise ValueError(f"Unknown setting {name!r} for {what}; its settings are {valid}")
        elif name in bones and isinstance(value, PoseBone):
            checked[name], checked[bones[name]] = TransformRef.of(value)
        else:
            checked[name] = checked_value(name, settings[name], value)
    for name, bone in bones.items():
        target = checked.get(name)
        if target and checked.get(bone) and checked[bone] not in getattr(target.data, "bones", ()):
            raise ValueError(f'{bone} is {checked[bone]!r}, but {name} "{target.name}" has no such bone')
    return checked


def _is_deleted(value: Any) -> bool:
    try:
        return isinstance(value, Object) and not value.name
    except ReferenceError:
        return True


def _text(name: str, value: Any) -> str:
    if not isinstance(value, str) or re.search("[\0\ud800-\udfff]", value):
        raise ValueError(f"{name} must be text, not {value!r}")
    return value


def checked_value(name: str, setting: Setting, value: Any) -> Any:
    if isinstance(setting, Reference):
        types = setting.object_types
        if value is not None and not (isinstance(value, Object) and (not types or value.type in types)):
            raise ValueError(f"{name} must be an object{' of type ' * bool(types)}{' or '.join(types)}, not {value!r}")
        return value and value.original
    if isinstance(setting, Menu):
        options = [option.identifier for option in setting.options]
        if not isinstance(value, str) or value not in options:
            raise ValueError(f"{name} cannot be {value!r}; choose from {', '.join(options)}")
        return value
    if isinstance(setting, VertexGroup):
        return _text(name, value)
    assert isinstance(setting, Number | Integer | Toggle)
    if not isinstance(setting.default, tuple):
        return _scalar(name, setting, value)
    value = value.tolist() if isinstance(value, np.ndarray) else value
    if isinstance(value, str) or not hasattr(value, "__len__") or len(value) != len(setting.default):
        raise ValueError(f"{name} needs {len(setting.default)} values, not {value!r}")
    return tuple(_scalar(name, setting, each) for each in value)


def _scalar(name: str, setting: Number | Integer | Toggle, value: Any) -> Any:
    if isinstance(setting, Toggle):
        if not isinstance(value, Integral | np.bool_) or value not in (0, 1):
            raise ValueError(f"{name} takes True or False, not {value!r}")
        return bool(value)
    is_whole = isinstance(setting, Integer)
    wanted: Any = Integral if is_whole else Real
    if not isinstance(value, wanted):
        raise ValueError(f"{name} takes {'whole ' * is_whole}numbers, not {value!r}")
    # Single precision rounds a bound such as pi outwards.
    if not setting.minimum - 1e-6 <= value <= setting.maximum + 1e-6:
        raise ValueError(f"{name} must be from {setting.minimum:g} to {setting.maximum:g}, not {value!r}")
    return round(value) if is_whole else float(value)
