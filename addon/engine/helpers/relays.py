"""Relays: have Blender evaluate an anchor's owners again without taking that for an edit.

Blender counts any tag from Python as the user's, and outdates each simulation that it reaches. But when a change
reaches one bone, the rest of its pose is evaluated too, and not as an edit. So a relay is an unlinked armature of two
bones: one follows a trigger by a muted constraint, and a muted driver on the anchor reads the other. Tether tags the
trigger.
"""

from typing import Any

import bpy

from ...data.animation import drivers_of
from ..handler_lists import others_left_out
from ..state import state

NAME = ".Tether Relay"
ROLE = "tether_anchor"  # Marks all of Tether's unlinked objects that carriers hang on.
_RELAY, _TRIGGER = "tether_relay", "tether_trigger"
_READ = f'["{_RELAY}"].pose.bones["Out"].head[0]'  # Only a custom property can point from linked data to local.


def trigger_of(anchor: Any) -> Any:
    """Return what to tag for an anchor's owners to be evaluated again: the anchor itself, if it has no relay."""
    relay = anchor.get(_RELAY)
    return (relay and relay.get(_TRIGGER)) or anchor


def parts_of_relay(anchor: Any) -> list[Any]:
    """Return the IDs that an anchor's relay is made of."""
    relay = anchor.get(_RELAY)
    return list(filter(None, (relay, relay.data, relay.get(_TRIGGER)))) if relay else []


def has_relay(anchor: Any) -> bool:
    """Tell whether an anchor has a whole relay, and no other animation."""
    curves = drivers_of(anchor)
    paths = [variable.targets[0].data_path for curve in curves if curve.mute for variable in curve.driver.variables]
    return len(curves) == 1 and paths == [_READ] and not anchor.animation_data.action and trigger_of(anchor) != anchor


def add_relay(anchor: Any) -> None:
    remove_relay(anchor)
    anchor[_RELAY] = relay = _new_armature("In", "Out")
    relay[_TRIGGER] = trigger = bpy.data.objects.new(NAME, None)
    relay[ROLE] = trigger[ROLE] = "RELAY"
    constraint = relay.pose.bones["In"].constraints.new("COPY_LOCATION")
    constraint.target, constraint.mute = trigger, True
    curve = anchor.driver_add("location", 0)
    curve.mute, curve.driver.type = True, "SUM"
    target = curve.driver.variables.new().targets[0]
    target.id, target.data_path = anchor, _READ


def remove_relay(anchor: Any) -> None:
    """A handler may not delete IDs. Blender drops the unused ones on saving."""
    if _RELAY in anchor:
        del anchor[_RELAY]
        anchor.animation_data_clear()


def has_foreign_relay(anchor: Any) -> bool:
    """Tell whether a library's anchor was given a relay in this file, which lasts only in memory."""
    return bool(anchor.library and (relay := anchor.get(_RELAY)) and not relay.library)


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
