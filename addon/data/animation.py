"""Reach F-curves alike in slotted actions (Blender 4.4 on) and older ones."""

from collections.abc import Iterator
from typing import Any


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
    users = [animation, *(strip for track in animation.nla_tracks for strip in track.strips)] if animation else []
    for user in users:
        users.extend(getattr(user, "strips", ()))
        if user.action:
            yield user.action, user


def drivers_of(animated: Any) -> Any:
    """Return the drivers of any ID."""
    animation = getattr(animated, "animation_data", None)
    return animation.drivers if animation else ()


def animated_paths(animated: Any) -> set[str]:
    """Return the data paths of an ID that are keyed or driven."""
    paths = {curve.data_path for curve in drivers_of(animated)}
    for action, user in played_actions(animated):
        paths.update(curve.data_path for curve in curves_in(action, user))
    return paths


def remove_animation(animated: Any, prefix: str) -> None:
    """Remove the drivers and keys under a data path. An action that others may need is left alone."""
    collections = [drivers_of(animated)]
    for action, user in played_actions(animated):
        slot = getattr(user, "action_slot", None)
        users = len(slot.users()) if slot else action.users - action.use_fake_user
        if users <= 1 and not action.library:
            collections.append(curves_in(action, user))
    for curves in collections:
        for curve in [curve for curve in curves if curve.data_path.startswith(prefix)]:
            curves.remove(curve)
