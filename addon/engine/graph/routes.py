"""Tell whether a correction could reach what a plan reads by any route but parents and Tether's own references."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import bpy
from bpy.types import Action, Collection, Image, Material, NodeTree, Object, Scene

from ...data.animation import drivers_of
from ...data.references import references_in
from ...data.stacks import holders, stacks_in
from ..helpers import keep_alive
from ..helpers.anchors import is_anchor

_ATTRIBUTE = re.compile(r"\.[A-Za-z_]")
_CHANNEL = re.compile(r'bones\[("(?:[^"\\]|\\.)*"|\d+)\]\.(?:location|rotation_|scale|matrix_basis)')


def may_have_other_routes(read: Iterable[Any]) -> bool:
    """Tell whether these original IDs, or any that they use, hold something that can carry a pose from elsewhere.

    This asks Blender what uses what, so a pointer that Tether has never heard of counts too.
    """
    uses = defaultdict(list)
    for used, users in bpy.data.user_map().items():
        for user in users if not isinstance(used, Action | Material | Image) else ():
            uses[user].append(used)
    found = list(dict.fromkeys(each for each in read if not isinstance(each, Scene)))
    seen = set(found)
    for user in found:
        if drivers_of(user) or (isinstance(user, Object) and _is_placed_by_more(user)):
            return True
        harmless = _plain_pointers(user) if isinstance(user, Object) else ()
        for used in uses[user]:
            is_parent = used == getattr(user, "parent", None)
            if used in harmless and not is_parent:
                continue
            if not is_parent and isinstance(used, Object | Collection | NodeTree | Scene):
                return True
            found += [used] * (used not in seen)
            seen.add(used)
    return False


def bones_with_read_channels(armature: Any) -> set[str] | None:
    """Name the bones whose channels something reads, not just their pose; None if that may be any of them."""
    found = set()
    for user in (armature, *bpy.data.user_map(subset=[armature])[armature]):
        has_nodes = isinstance(user, NodeTree) and not user.name.startswith(keep_alive.NAME)
        if has_nodes or any(each.type == "NODES" for each in getattr(user, "modifiers", ())):
            return None
        for driver in (curve.driver for curve in drivers_of(user) if not curve.mute):
            if driver.type == "SCRIPTED" and (driver.use_self or _ATTRIBUTE.search(driver.expression)):
                return None
            for variable in driver.variables:
                for target in variable.targets:
                    if variable.type == "TRANSFORMS" and target.transform_space == "TRANSFORM_SPACE":
                        found.add(target.bone_target)
                    elif variable.type.endswith("PROP") and (path := _CHANNEL.search(target.data_path)):
                        if not path[1].startswith('"'):
                            return None
                        found.add(bpy.utils.unescape_identifier(path[1][1:-1]))
    return found


def _is_placed_by_more(candidate: Any) -> bool:
    bones = candidate.pose.bones if candidate.pose else ()
    constraints = [constraint for owner in (candidate, *bones) for constraint in owner.constraints]
    is_plain_child = not candidate.parent or (candidate.parent_type == "OBJECT" and candidate.parent.type != "CURVE")
    is_constrained = not all(is_anchor(getattr(constraint, "target", None)) for constraint in constraints)
    return bool(is_constrained or candidate.modifiers or candidate.rigid_body or not is_plain_child)


def _plain_pointers(candidate: Any) -> set[Any]:
    """Return what an object points to without Blender carrying anything from there."""
    found = {bone.custom_shape for bone in candidate.pose.bones} if candidate.pose else set()
    if holders([candidate]):
        found |= {candidate.tether.anchor, candidate.tether.lookout}
        found.update(reference.target for *_, stack in stacks_in(candidate) for reference in references_in(stack))
    return found
