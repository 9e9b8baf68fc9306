"""Find the stack of an object or bone, and the owner of a stack."""

import secrets
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, cast

from bpy.types import Object, PoseBone

from ..kinds.core.common import GEOMETRY
from ..kinds.core.stored import Stack
from .edits import FORMAT_VERSION

Owner = Object | PoseBone


class TransformRef(NamedTuple):
    """An original object, or one of its bones. Unlike a PoseBone, this is safe to keep between updates."""

    object: Any
    bone: str = ""

    @classmethod
    def of(cls, owner: Owner) -> "TransformRef":
        """Refer to an owner, which may be an evaluated copy."""
        if isinstance(owner, PoseBone):
            return cls(owner.id_data.original, owner.name)
        if isinstance(owner, Object):
            return cls(owner.original)
        raise ValueError(f"An owner is an Object or a PoseBone, not {owner!r}")

    @classmethod
    def referred(cls, target: Any, bone: str) -> "TransformRef":
        """Refer to what a target and subtarget name. Only an armature's bone name counts."""
        return cls(target, bone if target.type == "ARMATURE" else "")

    @property
    def owner(self) -> Any:
        """The object or pose bone itself."""
        return self.within(self.object)

    def within(self, copy: Any) -> Any:
        """Return the object or pose bone in an evaluated copy of the object."""
        return copy.pose.bones[self.bone] if self.bone else copy

    def exists(self) -> bool:
        """Tell whether the bone, if this is one, is still there."""
        pose_bone = self.bone and self.object.pose and self.object.pose.bones.get(self.bone)
        return not self.bone or bool(pose_bone and pose_bone.bone)  # One made in Edit Mode has no `bone` yet.

    def __str__(self) -> str:
        return f'bone "{self.bone}" of "{self.object.name}"' if self.bone else f'"{self.object.name}"'


def holders(objects: Iterable[Any]) -> list[Any]:
    """Return the objects that hold Tether data. Merely reading `object.tether` would create some."""
    return [candidate for candidate in objects if candidate.is_property_set("tether")]


def is_newer(holder: Any) -> bool:
    """Tell whether the object's data was written in a format that this version cannot read."""
    return bool(holder.is_property_set("tether") and holder.tether.format_version > FORMAT_VERSION)


def has_shared_geometry(holder: Any) -> bool:
    is_stored = holder.is_property_set("tether") and holder.tether.is_property_set("geometry")
    return bool(is_stored and any(map(holder.tether.geometry.is_property_set, GEOMETRY)))


def find_stack(ref: TransformRef) -> Stack | None:
    """Return a frame's stack, or None if it has none yet."""
    if not ref.object.is_property_set("tether"):
        return None
    if not ref.bone:
        return cast(Stack, ref.object.tether)
    return next((stack for stack in ref.object.tether.bones if stack.bone == ref.bone), None)


def existing_stack(ref: TransformRef) -> Stack:
    """Return the stack of an owner that is known to have one."""
    stack = find_stack(ref)
    assert stack is not None
    return stack


def new_bone_stack(ref: TransformRef) -> Stack:
    """Give a bone an empty stack."""
    stack: Stack = ref.object.tether.bones.add()
    # Random, so that a carrier joined in from another armature is never taken for one of ours.
    stack.name = secrets.token_hex(4)
    stack.bone = ref.bone
    stack.added_in_override = bool(ref.object.override_library)
    return stack


def stacks_in(holder: Any) -> Iterator[tuple[TransformRef, str, Stack]]:
    """Yield the frame, data path and stack of an object, then of each of its bones that has one."""
    yield TransformRef(holder), "tether", holder.tether
    for index, stack in enumerate(holder.tether.bones):
        if stack.bone:
            yield TransformRef(holder, stack.bone), f"tether.bones[{index}]", stack


def ref_of(stack: Stack) -> TransformRef:
    """Return the frame that a stack belongs to."""
    return TransformRef(stack.id_data, getattr(stack, "bone", ""))
