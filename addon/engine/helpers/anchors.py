"""Anchors: the unlinked Empties that carriers target. Tagging one makes Blender evaluate its owners again.

Every anchor slows every frame a little, and tagging one evaluates all its owners. So an armature, or an
object that a simulation may hang from, has an anchor to itself, and other objects share once there are many.
"""

from operator import attrgetter
from typing import Any

import bpy
from mathutils import Matrix

from ..state import state
from .relays import ROLE, has_relay, parts_of_relay

NAME = ".Tether Anchor"  # The dot hides it from Blender's object pickers.
ANCHORS_BEFORE_SHARING = 16
OWNERS_PER_ANCHOR = 32

_IDENTITY = Matrix.Identity(4)
_MAY_SIMULATE = {"NODES", "CLOTH", "SOFT_BODY", "PARTICLE_SYSTEM", "COLLISION"}


def is_anchor(candidate: Any) -> bool:
    return candidate is not None and candidate.get(ROLE) in ("OWN", "SHARED", "RELAY")


def any_in_file() -> bool:
    return any(each.get(ROLE) in ("OWN", "SHARED") and each.users and not each.library for each in bpy.data.objects)


def is_at_rest(anchor: Any) -> bool:
    """Tell whether the anchor adds nothing to its carriers' corrections."""
    is_still = not anchor.animation_data or has_relay(anchor)
    return is_still and anchor.matrix_basis == _IDENTITY and not (anchor.parent or anchor.constraints)


def ensure_at_rest(anchor: Any) -> None:
    if is_at_rest(anchor):
        return
    anchor.animation_data_clear()
    anchor.constraints.clear()
    anchor.parent = None
    anchor.delta_location, anchor.delta_scale = (0, 0, 0), (1, 1, 1)
    anchor.delta_rotation_euler, anchor.delta_rotation_quaternion = (0, 0, 0), (1, 0, 0, 0)
    anchor.matrix_basis = _IDENTITY


def needing_their_own() -> set[Any]:
    """Return the objects whose needless evaluation would outdate a simulation's cache."""
    found = set()
    for candidate in bpy.data.objects:
        if candidate.rigid_body or any(modifier.type in _MAY_SIMULATE for modifier in candidate.modifiers):
            above: Any = candidate
            while above:
                found.add(above)
                above = above.parent
    return found


def ensure_anchor(holder: Any, *, is_simulated: bool = False) -> Any:
    """Return an object's anchor, after giving it one that suits if it has none."""
    anchor = holder.tether.anchor
    alone = is_simulated or holder.type == "ARMATURE"
    if is_anchor(anchor) and (holder.override_library or not alone or (anchor[ROLE] == "OWN" and anchor.users == 1)):
        return anchor
    holder.tether.anchor = anchor = _new_anchor("OWN") if alone else _shared_anchor()
    return anchor


def release_anchor(holder: Any) -> None:
    """Take an object's anchor away, and delete it if no other object uses it.

    Each deletion searches the whole file, so shared anchors wait to be used again until they can all go together.
    """
    anchor, holder.tether.anchor = holder.tether.anchor, None
    if is_anchor(anchor) and not anchor.users and not anchor.library:
        unused = [] if any(each.users for each in _shared_anchors()) else _shared_anchors()
        if unused or anchor[ROLE] != "SHARED":
            bpy.data.batch_remove({part for each in (anchor, *unused) for part in (each, *parts_of_relay(each))})


def _shared_anchors() -> list[Any]:
    shared = state.shared_anchors
    try:
        is_known = bool([anchor.users for anchor in shared])
    except ReferenceError:  # One has been deleted.
        is_known = False
    if not is_known:
        shared[:] = [anchor for anchor in bpy.data.objects if anchor.get(ROLE) == "SHARED" and not anchor.library]
    return shared


def _shared_anchor() -> Any:
    shared = _shared_anchors()
    emptiest = min(shared, key=attrgetter("users"), default=None)
    if emptiest is None or emptiest.users >= (1 if len(shared) < ANCHORS_BEFORE_SHARING else OWNERS_PER_ANCHOR):
        shared.append(emptiest := _new_anchor("SHARED"))
    return emptiest


def _new_anchor(role: str) -> Any:
    anchor = bpy.data.objects.new(NAME, None)
    anchor[ROLE] = role
    return anchor
