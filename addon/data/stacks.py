"""Find the stack of an object or bone, and the owner of a stack."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

from bpy.types import Object, PoseBone

from ..kinds.core.common import GEOMETRY
from ..kinds.core.stored import Stack
from .edits import FORMAT_VERSION
from .presence import has_data
from .presence import holders as holders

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
        # One that was made or renamed in Edit Mode has no `bone` of its name yet.
        return not self.bone or bool(pose_bone and (bone := pose_bone.bone) and bone.name == self.bone)

    def __str__(self) -> str:
        return f'bone "{self.bone}" of "{self.object.name}"' if self.bone else f'"{self.object.name}"'


@dataclass
class _BoneIndex:
    """Where an armature keeps its bones' stacks. Searching for each of a rig's bones would take quadratic time."""

    places: dict[str, int]
    count: int
    maybe_empty: set[str]


_indices: dict[int, _BoneIndex] = {}  # By the armature's `session_uid`.


def is_newer(holder: Any) -> bool:
    """Tell whether the object's data was written in a format that this version cannot read."""
    return bool(has_data(holder) and holder.tether.format_version > FORMAT_VERSION)


def has_shared_geometry(holder: Any) -> bool:
    if not (has_data(holder) and holder.tether.is_property_set("geometry")):
        return False
    geometry = holder.tether.geometry
    # Merely reading a pointer counts as setting it.
    return bool(geometry.object or any(geometry.is_property_set(name) for name in GEOMETRY if name != "object"))


def find_stack(ref: TransformRef) -> Stack | None:
    """Return a frame's stack, or None if it has none yet."""
    if not has_data(ref.object):
        return None
    if not ref.bone:
        return cast(Stack, ref.object.tether)
    if (place := _index_of(ref.object).places.get(ref.bone)) is None:
        return None
    stack = _stack_at(ref.object, place)
    if stack.bone != ref.bone:
        forget_bone_indices()
        return find_stack(ref)
    return stack


def stack_path(ref: TransformRef) -> str:
    """Return the data path of a stack that `find_stack` has found. Blender's `path_from_id` searches for it."""
    return f"tether.bones[{_index_of(ref.object).places[ref.bone]}]" if ref.bone else "tether"


def existing_stack(ref: TransformRef) -> Stack:
    """Return the stack of an owner that is known to have one."""
    stack = find_stack(ref)
    assert stack is not None
    return stack


def new_bone_stack(ref: TransformRef) -> Stack:
    """Give a bone an empty stack."""
    index = _index_of(ref.object)
    stack: Stack = ref.object.tether.bones.add()
    # Random, so that a carrier joined in from another armature is never taken for one of ours.
    stack.name = f"Stack {secrets.token_hex(4)}"  # The Graph Editor shows it.
    stack.bone = ref.bone
    stack.added_in_override = bool(ref.object.override_library)
    index.places[ref.bone], index.count = index.count, index.count + 1
    index.maybe_empty.add(ref.bone)
    _indices[ref.object.session_uid] = index
    return stack


def key_of(stack: Stack) -> str:
    """Return the fixed key of a bone's stack. That is its name, until a path has to pick it by its bone's."""
    return str(getattr(stack, "key", "") or stack.name)


def drop_bone_stack(stack: Stack) -> None:
    """Take a bone's stack from it. The stack keeps its place, since keys find the later ones by theirs."""
    ref, index = ref_of(stack), _index_of(stack.id_data)
    stack.bone = ""
    del index.places[ref.bone]
    _indices[ref.object.session_uid] = index


def bones_with_stacks(holder: Any) -> dict[str, int]:
    """Return the names of the bones that have a stack, with its place."""
    return _index_of(holder).places if has_data(holder) else {}


def bones_with_empty_stacks(holder: Any) -> set[str]:
    if not has_data(holder):
        return set()
    index = _index_of(holder)
    places = index.places
    index.maybe_empty = {
        name for name in index.maybe_empty if name in places and not _stack_at(holder, places[name]).slots
    }
    return index.maybe_empty


def forget_bone_indices() -> None:
    """Call this when stacks may have changed bones."""
    _indices.clear()


def _stack_at(holder: Any, place: int) -> Stack:
    # Blender walks to an index, but jumps to a slice.
    return cast(Stack, holder.tether.bones[place : place + 1][0])


def _index_of(holder: Any) -> _BoneIndex:
    stacks, index = holder.tether.bones, _indices.get(holder.session_uid)
    if index is None or index.count != len(stacks):
        places = {stack.bone: place for place, stack in reversed(list(enumerate(stacks))) if stack.bone}
        index = _indices[holder.session_uid] = _BoneIndex(places, len(stacks), set(places))
    return index


def stacks_in(holder: Any) -> Iterator[tuple[TransformRef, str, Stack]]:
    """Yield the frame, data path and stack of an object, then of each of its bones that has one."""
    yield TransformRef(holder), "tether", holder.tether
    for index, stack in enumerate(holder.tether.bones):
        if stack.bone:
            yield TransformRef(holder, stack.bone), f"tether.bones[{index}]", stack


def ref_of(stack: Stack) -> TransformRef:
    """Return the frame that a stack belongs to."""
    return TransformRef(stack.id_data, getattr(stack, "bone", ""))
