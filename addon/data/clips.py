"""Tell which actions are an object's clips, and who else plays them."""

import re
from collections import defaultdict
from typing import Any, NamedTuple

import bpy

from .animation import bags_in, played_actions, slot_in_use

PUT_AWAY = "tether_controls"  # On an armature's data: the controls that a bake has taken out for now, by name.
TAKEOVER = "tether_takeover"  # Marks an action that shares a rig out between bakes and live clips. It is no clip.
_BONE = re.compile(r'pose\.bones\["((?:[^"\\]|\\.)*)"\]')

Played = tuple[Any, str | None]  # An action, and the identifier of one of its slots.


class Clip(NamedTuple):
    """An action, or one slot of it, that an object plays or could play."""

    action: Any
    slot: str | None  # Its identifier, for `play`.
    curves: Any
    groups: Any
    users: list[Any]  # The object's own AnimData and NLA strips that play it.
    others: list[Any]  # The other objects that play it.

    @property
    def is_shared(self) -> bool:
        return bool(self.others)


def clips_of(holder: Any, *, of_others: bool = False) -> list[Clip]:
    """Return what an object plays or has stashed, and the spare actions that suit it at least as well as any other rig.

    Pose assets and the actions of Action constraints are no clips. With `of_others`, the clips of other characters
    are included if most of the bones that they key are this one's too.
    """
    players, constraints = all_players(), _constraint_actions()
    objects: Any = bpy.data.objects
    rigs = {each: _bones_of(each) for each in objects if each.pose and each.users_collection}
    rigs[holder] = _bones_of(holder) if holder.pose else set()
    found = []
    for action in bpy.data.actions:
        for slot, bag in bags_in(action).items():
            if (action, slot) in constraints or TAKEOVER in action or _is_pose_asset(action, bag.fcurves):
                continue
            users = players.get((action, slot), [])
            own = [user for user in users if user.id_data == holder]
            if own or ((of_others or not users) and _suits(holder, rigs, slot, bag.fcurves, is_best=not of_others)):
                others = list(dict.fromkeys(user.id_data for user in users if user.id_data != holder))
                found.append(Clip(action, slot, bag.fcurves, bag.groups, own, others))
    return found


def all_players() -> dict[Played, list[Any]]:
    """Return the AnimData and NLA strips of all objects, by what they play. `ActionSlot.users` can crash Blender."""
    players = defaultdict(list)
    for each in bpy.data.objects:
        for action, user in played_actions(each):
            players[action, slot_in_use(user)].append(user)
    return players


def check_own_action(holder: Any) -> None:
    """Raise ValueError unless an object's active action, if it has one, can be keyed without changing anything else."""
    if not (action := getattr(animation := holder.animation_data, "action", None)):
        return
    if action.library or action.override_library:
        raise ValueError(f'The action "{action.name}" belongs to a library; make it local to change its keys')
    if action.users - action.use_fake_user > 1:
        played = action, slot_in_use(animation)
        if other := _constraint_actions().get(played):
            cause = f'An Action constraint of "{other.name}" uses the action "{action.name}"'
        elif other := next((user.id_data for user in all_players()[played] if _is_other(user.id_data, holder)), None):
            cause = f'"{other.name}" plays the action "{action.name}" too'
        else:
            return
        raise ValueError(f'{cause}; give "{holder.name}" a copy of its own')


def keyed_bones(curves: Any) -> set[str]:
    """Return the names of the bones whose channels, properties or native constraints these curves key."""
    names = {found[1] for curve in curves if (found := _BONE.match(curve.data_path))}
    return set(map(bpy.utils.unescape_identifier, names))


def _bones_of(rig: Any) -> set[str]:
    return {*rig.pose.bones.keys(), *rig.data.get(PUT_AWAY, ())}


def _is_other(player: Any, holder: Any) -> bool:
    """An object that was deleted may linger in no collection."""
    return bool(player != holder and player.users_collection)


def _is_pose_asset(action: Any, curves: Any) -> bool:
    return bool(action.asset_data) and all(len(curve.keyframe_points) <= 1 for curve in curves)


def _constraint_actions() -> dict[Played, Any]:
    """Return what Action constraints play, with an object that has such a constraint."""
    return {
        (constraint.action, slot_in_use(constraint)): each
        for each in bpy.data.objects
        for owner in (each, *(each.pose.bones if each.pose else ()))
        for constraint in owner.constraints
        if constraint.type == "ACTION"
    }


def _suits(holder: Any, rigs: dict[Any, set[str]], slot: str | None, curves: Any, *, is_best: bool) -> bool:
    keyed = keyed_bones(curves)

    def claim(rig: Any) -> tuple[int, bool]:
        # Blender names a slot after the object that it was made for.
        return len(keyed & rigs[rig]), slot == f"OB{rig.name}"

    return 2 * claim(holder)[0] > len(keyed) and (not is_best or claim(holder) == max(map(claim, rigs)))
