"""Tell whether a correction could reach what a plan reads by any route but parents and Tether's own references."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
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


class Routes:
    """The other routes to some original IDs. Blender says what uses what, so a pointer unknown to Tether counts too."""

    def __init__(self, read: Iterable[Any]) -> None:
        self._read = [each for each in read if not isinstance(each, Scene)]
        self._plain_pointers = cache(_plain_pointers)  # One that is added later counts as a route.

    def may_exist(self) -> bool:
        """Tell whether the IDs, or any that they use, hold something that can carry a pose from elsewhere."""
        uses = defaultdict(list)
        for used, users in bpy.data.user_map().items():
            for user in users if not isinstance(used, Action | Material | Image) else ():
                uses[user].append(used)
        pending, seen = list(self._read), set(self._read)
        for user in pending:
            is_object = isinstance(user, Object)
            if drivers_of(user) or (is_object and _is_placed_by_more(user)):
                return True
            parent, harmless = (user.parent, self._plain_pointers(user)) if is_object else (None, ())
            for used in uses[user]:
                if used != parent and used in harmless:
                    continue
                if used != parent and isinstance(used, Object | Collection | NodeTree | Scene):
                    return True
                if used not in seen:
                    seen.add(used)
                    pending.append(used)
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


def _plain_pointers(candidate: Any) -> tuple[Any, ...]:
    """Return what an object points to without Blender carrying anything from there."""
    found = {bone.custom_shape for bone in candidate.pose.bones} if candidate.pose else set()
    if holders([candidate]):
        found |= {candidate.tether.anchor, candidate.tether.lookout}
        found.update(reference.target for *_, stack in stacks_in(candidate) for reference in references_in(stack))
    return tuple(found)
