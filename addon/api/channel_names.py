"""Name and group keyed settings, as Blender does a bone's own channels.

The Graph Editor writes a setting's label and the `name` of the group that holds it, and a key button files nothing
that an add-on declares under a bone.
"""

import re
from contextlib import suppress
from typing import Any

import bpy

from ..data import edits
from ..data.animation import curves_in, indexed_path
from ..data.presence import has_data
from ..data.registry import entries
from ..data.stacks import has_shared_geometry, holders, is_newer, stacks_in
from ..engine.handler_lists import Handler, install, uninstall
from ..engine.threads import is_users_update

OBJECT_GROUP = "Tether"
_BONE_STACK = re.compile(r"tether\.bones\[(\d+)\]")
_last_seen: list[object] = [None]


def name_groups(holder: Any) -> None:
    """Give the nameless groups of an object's stacks the names that their channels are to show."""
    _name(holder.tether, "Stack")
    if has_shared_geometry(holder):
        _name(holder.tether.geometry, "Shared Geometry")
    for *_, stack in stacks_in(holder):
        for constraint in stack.slots:
            if entry := entries.get(constraint.kind):
                for part in ["geometry"] * bool(entry.kind.geometry_types) + [entry.group_name] * bool(entry.own_names):
                    _name(getattr(constraint, part), constraint.name)
                for number, point in enumerate(constraint.points, 1):
                    _name(point, f"{constraint.name} {number}")


def group_curves(holder: Any) -> None:
    """File the loose curves of Tether's settings in the active action under their bone."""
    animation = holder.animation_data
    curves = curves_in(animation.action, animation)
    for curve in [curve for curve in curves if curve.data_path.startswith("tether.") and _is_loose(curve)]:
        groups = _groups_of(animation)
        name = _bone_of(holder, curve.data_path) or OBJECT_GROUP
        if not (group := groups.get(name) or groups.new(name)).mute:
            curve.group = group


def _is_loose(curve: Any) -> bool:
    # Blender 4.3 takes any setting called `location` for the object's.
    return not curve.group or curve.group.name == "Object Transforms"


def _name(group: Any, name: str) -> None:
    if group.name != name:
        group.name = name


def _groups_of(animation: Any) -> Any:
    if hasattr(animation, "action_slot"):
        return animation.action.layers[0].strips[0].channelbag(animation.action_slot).groups
    return animation.action.groups


def _bone_of(holder: Any, path: str) -> str:
    if found := _BONE_STACK.match(indexed_path(holder, path)):
        with suppress(IndexError):  # The action may come from another rig.
            return str(holder.tether.bones[int(found[1])].bone)
    return ""


def _is_own(holder: Any) -> bool:
    return not (holder.library or holder.override_library or is_newer(holder))


def before_update(_scene: Any, _depsgraph: Any) -> None:
    """Notice a new channel or name on the active object."""
    holder = getattr(bpy.context, "object", None) if is_users_update() else None
    if not (holder and (animation := holder.animation_data) and has_data(holder)):
        return
    action = animation.action
    keys = action and (action.session_uid, len(curves_in(action, animation)))
    seen = holder.session_uid, keys, len(animation.drivers), edits.log.last_structure_edit
    if seen != _last_seen[0]:
        _last_seen[0] = seen
        if _is_own(holder):
            name_groups(holder)
        if action and not (action.library or action.override_library):
            group_curves(holder)


def before_save(*_: Any) -> None:
    """A shot that overrides this file cannot change the names."""
    for holder in filter(_is_own, holders(bpy.data.objects)):
        name_groups(holder)


def forget(*_: Any) -> None:
    _last_seen[0] = None


_HANDLERS = (
    Handler("depsgraph_update_pre", before_update),
    Handler("save_pre", before_save),
    *(Handler(event, forget) for event in ("undo_post", "redo_post")),
)


def register() -> None:
    install(_HANDLERS)


def unregister() -> None:
    uninstall(_HANDLERS)
