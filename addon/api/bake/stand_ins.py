"""Have bakes play their sources while a clip that needs the live rig plays with them: stacks would act twice on a bake.

Where bone keys would be hidden by that, the bakes stay, and `takeovers` shares the limbs out.
"""

import json
from typing import Any

import bpy

from ...data import animation as shim
from ...data import nla
from ...data.clips import keyed_bones
from ...data.stacks import TransformRef
from .controls import controls_of
from .live_state import Baked, heard_users, is_unbaked
from .origins import Origin, is_current, is_disposable, origin_of, source_of
from .shear_helpers import helper_of
from .succession import bakes_of

PROPERTY = "tether_stand_ins"  # On an object: each such strip's name, or "", with the token and the name of its bake.


def follow(baked: Baked, *, may_stand_in: bool) -> None:
    """`baked` is one object, or the parts of a limb."""
    animations = {holder: holder.animation_data for holder in baked}
    if any(holder.library or (animation and animation.use_tweak_mode) for holder, animation in animations.items()):
        return
    meant = {user: bake for holder in baked for user, bake in _displaced(holder).items()}
    heard = {holder: heard_users(animation) for holder, animation in animations.items()}
    bakes = {
        user: bake for users in heard.values() for user in users if origin_of(bake := meant.get(user, user.action))
    }
    standing = bakes if bakes and may_stand_in and _is_due(baked, heard, bakes) else {}
    for user, bake in (meant | standing).items():
        origin = origin_of(bake)
        assert origin
        if user not in standing:
            shim.play(user, bake, origin.slot if origin.slot in shim.bags_in(bake) else next(iter(shim.bags_in(bake))))
        elif user not in meant:
            bake.use_fake_user = bake.use_fake_user or not is_disposable(bake)
            shim.play(user, _stand_in_for(bake, origin), origin.slot)
    for holder in baked:
        own = {user: bake for user, bake in standing.items() if user.id_data == holder}
        notes = [(_name_of(user), origin.token, bake.name) for user, bake in own.items() if (origin := origin_of(bake))]
        if notes:
            holder[PROPERTY] = json.dumps(notes)
        else:
            holder.pop(PROPERTY, None)


def live_layers(holder: Any, baked: Baked, bake_users: Any) -> list[Any]:
    """Return the strips, or the AnimData, that need an object live. Any other corrects the bakes that these play."""
    animation, states = holder.animation_data, baked[holder]
    layers = [user for user in heard_users(animation) if user.action and user not in bake_users]
    if not layers or is_unbaked(states):
        return layers
    bakes, controls = bakes_of([holder])[holder], {ref.bone for ref in controls_of(list(states))}
    older = {name for origin in map(origin_of, bakes) if origin for name in origin.left}

    def needs_live_rig(user: Any) -> bool:
        curves = shim.curves_in(user.action, user)
        middle = None if user == animation else (user.frame_start + user.frame_end) / 2
        return (
            user.action.name in older
            or user.action in map(source_of, bakes)
            or any(curve.data_path.startswith("tether.") for curve in curves)
            or set() < keyed_bones(curves) <= controls
            or (middle is not None and not any(each in bake_users for each in nla.weights_at(animation, middle)))
        )

    return list(filter(needs_live_rig, layers))


def is_whole(baked: Baked) -> bool:
    """Tell whether these are objects that change parents as they wake, or wake together."""
    refs = [ref for ref in map(TransformRef, baked) if ref in baked[ref.object]]
    return any(baked[ref.object][ref].is_tied or helper_of(ref) for ref in refs)


def _is_due(baked: Baked, heard: dict[Any, list[Any]], bakes: dict[Any, Any]) -> bool:
    def needs_live_rig(holder: Any) -> bool:
        if not any(user in bakes for user in heard[holder]):
            return not is_unbaked(baked[holder])  # Else nobody could give the parts their bakes one by one.
        return holder.animation_data not in bakes and bool(live_layers(holder, baked, bakes))

    return any(map(needs_live_rig, baked)) and (is_whole(baked) or all(map(_is_as_its_source, bakes.values())))


def _is_as_its_source(bake: Any) -> bool:
    origin = origin_of(bake)
    return bool(origin and origin.source and not origin.is_layered and is_current(bake) and is_disposable(bake))


def _displaced(holder: Any) -> dict[Any, Any]:
    """Return the bake of each strip or AnimData that still plays a stand-in."""
    animation, found = holder.animation_data, dict[Any, Any]()
    for name, token, bake_name in json.loads(holder.get(PROPERTY, "[]")) if animation else ():
        users = [animation, *(strip for track in animation.nla_tracks for strip in track.strips)]
        # A copy of a bake has its token too.
        for bake in filter(None, [bpy.data.actions.get(bake_name), *bpy.data.actions]):
            if (origin := origin_of(bake)) and origin.token == token:
                stand_in = _stand_in_for(bake, origin)
                found |= {user: bake for user in users if _name_of(user) == name and user.action == stand_in}
                break
    return found


def _stand_in_for(bake: Any, origin: Origin) -> Any:
    """A source that was pushed down plays already."""
    return None if origin.track else source_of(bake)


def _name_of(user: Any) -> str:
    return str(getattr(user, "name", ""))
