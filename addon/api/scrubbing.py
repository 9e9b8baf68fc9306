"""Scrub a clip by a value of a constraint, through Blender's Action constraints."""

from itertools import takewhile
from math import ceil, floor
from typing import Any

from bpy.types import Action, Object

from ..data.animation import bags_in, play, slot_in_use
from ..data.stacks import Owner, TransformRef
from ..engine.graph.relations import ancestors_of
from ..kinds.core.stored import Constraint
from .arguments import check_editable
from .drivers import add_driver, checked_share

_CHANNELS = ("location", "rotation_euler", "rotation_quaternion", "rotation_axis_angle", "scale")


def drive_clip(
    owner: Owner,
    constraint: Constraint | str,
    value: str,
    animated: Any,
    action: Any,
    start: float = 0.0,
    end: float = 1.0,
) -> list[Any]:
    """Have an object or armature show an action's first frame where a value is `start`, and its last at `end`.

    The action stops playing on the timeline, and the channels that it keys go back to rest. Returns the Action
    constraints. Raises ValueError, and changes nothing, if that cannot be done.
    """
    share = checked_share(owner, constraint, value, start, end)
    if not (isinstance(animated, Object) and isinstance(action, Action)):
        raise ValueError(f"A clip needs an object and an action, not {animated!r} and {action!r}")
    check_editable(TransformRef(animated), is_posing=True)
    slot, keyed = keyed_channels(animated, action)
    control = TransformRef.of(owner)
    keyed.pop(control, None)  # It may have been keyed by the way, and stays the animator's.
    if not keyed:
        raise ValueError(f'"{action.name}" does not move "{animated.name}", or moves only the control')
    if above := [ref for ref in ancestors_of(control) if ref in keyed]:
        raise ValueError(f'"{action.name}" moves {above[0]}, which carries the control. Parent the control elsewhere')
    first, last = floor(action.frame_range[0]), ceil(action.frame_range[1])
    if first == last:
        raise ValueError(f'"{action.name}" has only one frame. Key where it starts and where it ends')

    if animated.animation_data and animated.animation_data.action == action:
        animated.animation_data.action = None
    made = []
    for ref, channels in keyed.items():
        for name, index in channels:
            getattr(ref.owner, name)[index] = ref.owner.bl_rna.properties[name].default_array[index]
        known = (each for each in ref.owner.constraints if each.type == "ACTION" and each.action == action)
        player = next(known, None) or ref.owner.constraints.new("ACTION")
        play(player, action, slot)
        player.name, player.frame_start, player.frame_end, player.use_eval_time = action.name, first, last, True
        player.mix_mode = _mix_mode(ref.owner, channels)
        player.owner_space = "LOCAL" if ref.bone or animated.parent else "WORLD"
        add_driver(owner, constraint, value, player, "eval_time").driver.expression = share
        made.append(player)
    return made


def _mix_mode(moved: Any, channels: list[tuple[str, int]]) -> str:
    """Mix channel by channel. A turn that the clip leaves alone comes on top if it is later in the Euler order."""
    order = ["XYZ".index(axis) for axis in moved.rotation_mode] if len(moved.rotation_mode) == 3 else []
    later = takewhile(lambda index: ("rotation_euler", index) not in channels, reversed(order))
    return "AFTER_SPLIT" if any(moved.rotation_euler[index] for index in later) else "BEFORE_SPLIT"


def keyed_channels(animated: Any, action: Any) -> tuple[str | None, dict[TransformRef, list[tuple[str, int]]]]:
    """Return the slot of an action that suits an object, and the transform channels that it keys there."""
    refs = [TransformRef(animated, name) for name in ("", *(animated.pose.bones.keys() if animated.pose else ()))]
    channels = {ref.owner.path_from_id(name): (ref, name) for ref in refs for name in _CHANNELS}
    found: dict[str | None, dict[TransformRef, list[tuple[str, int]]]] = {}
    for slot, bag in bags_in(action).items():
        for curve in (each for each in bag.fcurves if each.data_path in channels and not each.mute):
            ref, name = channels[curve.data_path]
            if curve.array_index < len(getattr(ref.owner, name)):
                found.setdefault(slot, {}).setdefault(ref, []).append((name, curve.array_index))
    own = slot_in_use(animated.animation_data), f"OB{animated.name}"
    slot = max(found, key=lambda each: (each == own[0], each == own[1], len(found[each])), default=None)
    return slot, found.get(slot, {})
