"""Have baked strips play their sources while a clip that needs the live rig is layered with them.

The stacks cannot be off for one layer and on for another, and they would act twice on a bake.
"""

import json
from typing import Any

from ...data import animation as shim
from ...data.nla import playing_strips
from .origins import is_current, is_disposable, origin_of, source_of
from .succession import bakes_of

PROPERTY = "tether_stand_ins"  # On an armature: the names of such strips, each with the token of its bake.


def follow(rig: Any, *, may_stand_in: bool) -> None:
    animation = rig.animation_data
    if not animation or animation.use_tweak_mode or rig.library:
        return
    heard = playing_strips(animation)
    if PROPERTY not in rig and not (may_stand_in and any(origin_of(strip.action) for strip in heard)):
        return
    bakes = {origin.token: each for each in bakes_of([rig])[rig] if is_current(each) and (origin := origin_of(each))}
    noted = json.loads(rig.get(PROPERTY, "[]"))
    strips = [strip for track in animation.nla_tracks for strip in track.strips if strip.action]
    meant = {strip: strip.action for strip in strips} | {
        strip: bakes[token]
        for name, token in noted
        for strip in strips
        if strip.name == name and token in bakes and strip.action == source_of(bakes[token])
    }
    baked = {strip: origin for strip in heard if (origin := origin_of(meant.get(strip)))}
    layers = [user for user in (animation, *heard) if user.action and user not in baked]
    is_due = (
        may_stand_in
        and not origin_of(animation.action)
        and any(needs_live_rig(user, list(bakes.values())) for user in layers)
        and all(
            origin.token in bakes and origin.source and not origin.is_layered and is_disposable(meant[strip])
            for strip, origin in baked.items()
        )
    )
    standing = baked if is_due else {}
    for strip, action in meant.items():
        if strip.action != (wanted := source_of(action) if strip in standing else action):
            shim.play(strip, wanted, shim.slot_in_use(strip))
    if standing:
        rig[PROPERTY] = json.dumps([(strip.name, origin.token) for strip, origin in standing.items()])
    else:
        rig.pop(PROPERTY, None)


def needs_live_rig(user: Any, bakes: list[Any]) -> bool:
    """Any other action has been made for the baked rig, as a correction is."""
    left = {name for origin in map(origin_of, bakes) if origin for name in origin.left}
    keys_settings = any(curve.data_path.startswith("tether.") for curve in shim.curves_in(user.action, user))
    return keys_settings or user.action.name in left or user.action in map(source_of, bakes)
