"""Reach F-curves alike in slotted actions (Blender 4.4 on) and older ones."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import bpy
import numpy as np

from ..maths.arrays import Floats

KEEPING_TRACK = "Tether Bake"  # Muted, it only holds actions so that Blender's renames reach them.
LABELS = "tether_labels"  # The custom property in which an action says what its curves of Tether's are for.
_LINEAR = 1  # The number of that interpolation, for `foreach_set`.


def curves_in(action: Any, user: Any) -> Any:
    """Return the F-curves that `user`, some AnimData or an NLA strip, plays from an action."""
    if not hasattr(user, "action_slot"):
        return action.fcurves
    strips = [strip for layer in action.layers for strip in layer.strips] if user.action_slot else []
    channelbag = strips[0].channelbag(user.action_slot) if strips else None
    return channelbag.fcurves if channelbag else ()


def played_actions(animated: Any) -> Iterator[tuple[Any, Any]]:
    """Yield each action that an ID plays, with the AnimData or NLA strip that plays it."""
    animation = animated.animation_data
    if not animation:
        return
    tracks = [track for track in animation.nla_tracks if not (track.mute and track.name == KEEPING_TRACK)]
    users = [animation, *(strip for track in tracks for strip in track.strips)]
    for user in users:
        users.extend(getattr(user, "strips", ()))
        if user.action:
            yield user.action, user


def all_curves(action: Any) -> list[Any]:
    """Return the F-curves of all of an action's slots."""
    return [curve for bag in bags_in(action).values() for curve in bag.fcurves]


def bags_in(action: Any) -> dict[str | None, Any]:
    """Return what holds the `fcurves` and `groups` of each of an action's slots, by the slot's identifier."""
    if bpy.app.version < (4, 4):
        return {None: action}
    return {bag.slot.identifier: bag for layer in action.layers for strip in layer.strips for bag in strip.channelbags}


def read_labels(bag: Any) -> dict[str, list[str]]:
    """Return the labels of one of `bags_in`, by their curve's path."""
    slots = json.loads(bag.id_data.get(LABELS, "{}"))
    return dict(slots.get(_handle(bag)) or slots.get("", {}))


def write_labels(bag: Any, labels: Mapping[str, Sequence[str]]) -> None:
    if {path: list(label) for path, label in labels.items()} != read_labels(bag):
        action = bag.id_data
        slots = json.loads(action.pop(LABELS, "{}")) | {"": {}} | {_handle(bag): labels}
        if slots := {handle: each for handle, each in slots.items() if each}:
            action[LABELS] = json.dumps(slots, sort_keys=True)


def drop_labels(action: Any, prefix: str) -> None:
    """Forget what curves were for, now that they are gone or lead elsewhere."""
    for bag in bags_in(action).values() if LABELS in action else ():
        write_labels(bag, {path: each for path, each in read_labels(bag).items() if not path.startswith(prefix)})


def _handle(bag: Any) -> str:
    """Unlike its identifier, a slot's handle outlasts a rename. An action from before Blender 4.4 has none."""
    return str(getattr(bag, "slot_handle", ""))


def drivers_of(animated: Any) -> Any:
    """Return the drivers of any ID."""
    animation = getattr(animated, "animation_data", None)
    return animation.drivers if animation else ()


def indexed_path(animated: Any, path: str) -> str:
    """Return a data path as Blender would write it. A script may have picked a constraint by its name."""
    if path.startswith("tether.") and '["' in path:
        group, _, name = path.rpartition(".")
        with suppress(ValueError):  # The constraint is gone.
            if isinstance(found := animated.path_resolve(group), bpy.types.bpy_struct):
                return f"{found.path_from_id()}.{name}"
    return path


def animated_paths(animated: Any) -> set[str]:
    """Return the data paths of an ID that are keyed or driven."""
    lists = [drivers_of(animated), *(curves_in(*played) for played in played_actions(animated))]
    return {indexed_path(animated, path) for path in {curve.data_path for curves in lists for curve in curves}}


def is_shared(action: Any, user: Any) -> bool:
    """Tell whether others may need the curves that `user` plays from an action."""
    if action.library or action.users - action.use_fake_user <= 1:
        return bool(action.library)
    slot = slot_in_use(user)
    return any(each.id_data != user.id_data and slot_in_use(each) == slot for each in players_of([action]))


def players_of(actions: list[Any]) -> list[Any]:
    """Return the AnimData and NLA strips, of any ID, that play these actions. `ActionSlot.users` can crash Blender."""
    users = set().union(*bpy.data.user_map(subset=actions).values())
    animated = [each for user in users for each in (user, getattr(user, "node_tree", None))]
    played = [pair for each in animated if getattr(each, "animation_data", None) for pair in played_actions(each)]
    wanted = set(actions)
    return [user for action, user in played if action in wanted]


def remove_animation(animated: Any, prefix: str) -> None:
    """Remove the drivers and keys under a data path. An action that others may need is left alone."""
    collections = [drivers_of(animated)]
    for action, user in played_actions(animated):
        if not is_shared(action, user):
            collections.append(curves_in(action, user))
            drop_labels(action, prefix)
    for curves in collections:
        for curve in [curve for curve in curves if curve.data_path.startswith(prefix)]:
            curves.remove(curve)


def play(animation: Any, action: Any, slot_identifier: str | None) -> None:
    """Have an AnimData or NLA strip play an action, through the slot that `slot_in_use` named."""
    animation.action = action
    if action and hasattr(animation, "action_slot"):
        animation.action_slot = next((slot for slot in action.slots if slot.identifier == slot_identifier), None)


def slot_in_use(animation: Any) -> str | None:
    """Return the identifier of the slot that is played. It is the same in a copy of the action."""
    return getattr(getattr(animation, "action_slot", None), "identifier", None)


def remove_other_slots(animation: Any, *, objects_only: bool = False) -> None:
    """Leave in the active action only what this AnimData plays, or also the slots of shape keys and the like."""
    for slot in list(getattr(animation.action, "slots", ())):
        if slot != animation.action_slot and (slot.target_id_type == "OBJECT" or not objects_only):
            animation.action.slots.remove(slot)


def fill(curve: Any, times: Floats, values: Floats) -> None:
    """Replace a curve's keys with linear ones."""
    points = curve.keyframe_points
    points.clear()
    points.add(len(times))
    points.foreach_set("co", np.column_stack([times, values]).astype(np.float32).ravel())
    points.foreach_set("interpolation", np.full(len(times), _LINEAR, np.int32))
    curve.update()


def start_action(action: Any) -> tuple[str | None, Any]:
    """Make a new action ready for an object's curves. Return its slot's identifier, and those curves."""
    if bpy.app.version < (4, 4):
        return None, action.fcurves
    slot, strip = action.slots.new("OBJECT", action.name), action.layers.new("Layer").strips.new()
    return slot.identifier, strip.channelbags.new(slot).fcurves


def new_curve(animated: Any, path: str, index: int, group_name: str) -> Any:
    """Add an F-curve to an ID's active action. It joins the named group unless that is muted."""
    action = animated.animation_data.action
    if hasattr(action, "fcurve_ensure_for_datablock"):
        curve = action.fcurve_ensure_for_datablock(animated, path, index=index)
        groups = action.layers[0].strips[0].channelbag(animated.animation_data.action_slot).groups
    else:
        curve, groups = action.fcurves.new(path, index=index), action.groups
    if not (group := groups.get(group_name) or groups.new(group_name)).mute:
        curve.group = group
    return curve


def copy_curve(curve: Any, animated: Any) -> None:
    """Copy an F-curve into an ID's active action, which must not have that channel."""
    group = curve.group.name if curve.group else "Tether"
    copy_keys(curve, new_curve(animated, curve.data_path, curve.array_index, group))


def copy_keys(curve: Any, copy: Any) -> None:
    """Make an empty F-curve play as another does."""
    copy.extrapolation, copy.mute = curve.extrapolation, curve.mute
    copy.keyframe_points.add(len(curve.keyframe_points))
    pairs = list(zip(curve.keyframe_points, copy.keyframe_points, strict=True))
    for source, target in pairs + [(each, copy.modifiers.new(each.type)) for each in curve.modifiers]:
        for description in source.bl_rna.properties:
            if not description.is_readonly and description.identifier != "co_ui":
                setattr(target, description.identifier, getattr(source, description.identifier))
    copy.update()
