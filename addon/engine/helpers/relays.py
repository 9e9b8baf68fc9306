"""Relays: have Blender evaluate an anchor's owners again without taking that for an edit.

Blender counts any tag from Python as the user's, and outdates each simulation that it reaches. But when a change
reaches one bone, the rest of its pose is evaluated too, and not as an edit. So a relay is an unlinked armature of two
bones: one follows a trigger, and the anchor follows the other, both by muted constraints. Tether tags the trigger.
"""

from typing import Any

import bpy

from ..handler_lists import others_left_out
from ..state import state

NAME = ".Tether Relay"
ROLE = "tether_anchor"  # Marks all of Tether's unlinked objects that carriers hang on.
_RELAY, _TRIGGER = "tether_relay", "tether_trigger"  # A constraint counts as no user, so these keep them in the file.


def trigger_of(anchor: Any) -> Any:
    """Return what to tag for an anchor's owners to be evaluated again: the anchor itself, if it has no relay."""
    relay = anchor.get(_RELAY)
    return (relay and relay.get(_TRIGGER)) or anchor


def parts_of_relay(anchor: Any) -> list[Any]:
    """Return the IDs that an anchor's relay is made of."""
    relay = anchor.get(_RELAY)
    return list(filter(None, (relay, relay.data, relay.get(_TRIGGER)))) if relay else []


def is_link(anchor: Any, constraint: Any) -> bool:
    """Tell whether one of an anchor's constraints is the one that ties it to its relay."""
    return bool(constraint.mute and (relay := anchor.get(_RELAY)) and getattr(constraint, "target", None) == relay)


def has_relay(anchor: Any) -> bool:
    return bool(anchor.constraints and trigger_of(anchor) != anchor)


def add_relay(anchor: Any) -> None:
    remove_relay(anchor)
    anchor[_RELAY] = relay = _new_armature("In", "Out")
    relay[_TRIGGER] = trigger = bpy.data.objects.new(NAME, None)
    relay[ROLE] = trigger[ROLE] = "RELAY"
    _follow(relay.pose.bones["In"], trigger)
    _follow(anchor, relay, "Out")


def remove_relay(anchor: Any) -> None:
    """A handler may not delete IDs. Blender drops the unused ones on saving."""
    if _RELAY in anchor:
        del anchor[_RELAY]
        anchor.constraints.clear()


def has_foreign_relay(anchor: Any) -> bool:
    """Tell whether a library's anchor was given a relay in this file, which lasts only in memory."""
    return bool(anchor.library and (relay := anchor.get(_RELAY)) and not relay.library)


def _follow(follower: Any, target: Any, bone: str = "") -> None:
    constraint = follower.constraints.new("COPY_LOCATION")
    constraint.target, constraint.subtarget, constraint.mute = target, bone, True


def _new_armature(*bones: str) -> Any:
    """Only Edit Mode can add bones, and it needs a scene. One of its own leaves the user's mode alone."""
    made: Any = bpy.data.objects.new(NAME, bpy.data.armatures.new(NAME))
    scene: Any = bpy.data.scenes.new(NAME)
    context: Any = bpy.context
    scene.collection.objects.link(made)
    layer = scene.view_layers[0]
    layer.objects.active, state.stand_ins[scene] = made, None
    try:
        with others_left_out(), context.temp_override(scene=scene, view_layer=layer, active_object=made):
            bpy.ops.object.editmode_toggle()
            for name in bones:
                made.data.edit_bones.new(name).tail = (0, 1, 0)
            bpy.ops.object.editmode_toggle()
    finally:
        del state.stand_ins[scene]
        bpy.data.scenes.remove(scene)
    return made
