"""Find the objects and bones that go where an owner goes. On a production rig they are seldom its children."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import bpy

from ...data.animation import animated_paths
from ...data.presence import has_data
from ...data.references import references_of
from ...data.registry import entries
from ...data.stacks import TransformRef, is_newer, stacks_in
from ...kinds.core.chain import ChainConstraint
from ..helpers.members import chain_members

# Takes an original ID and a function of its evaluated copy, and returns the result. See `SceneReader.assume`.
Look = Callable[[Any, Callable[[Any], Any]], Any]
_CARRYING = {"ARMATURE", "CHILD_OF", "COPY_LOCATION", "COPY_TRANSFORMS"}


def as_stored(original: Any, read: Callable[[Any], Any]) -> Any:
    """Serve as a `Look` where no plan is being made."""
    return read(original)


class _Link(NamedTuple):
    follower: TransformRef
    is_rigid: bool  # It is carried along, not bent or stretched towards its leader.
    holds: Callable[[], bool] = lambda: True


class Followers:
    """Answers for the file as it is now."""

    def __init__(self, look: Look = as_stored) -> None:
        self.look = look
        self._users = bpy.data.user_map(subset=bpy.data.objects, value_types={"OBJECT"})
        self._links: dict[TransformRef, list[_Link]] = defaultdict(list)
        self._read: set[Any] = set()

    def users(self, used: Any) -> list[Any]:
        """Return the objects that refer to this one in any way."""
        return sorted(self._users.get(used, ()), key=lambda user: user.name_full)

    def of(self, leaders: Iterable[TransformRef], *, only_rigid: bool) -> set[TransformRef]:
        """Return the leaders and all that they carry. Unless `only_rigid`, also the limbs that reach for any."""
        found, searched = set(pending := list(leaders)), set()
        for leader in pending:
            if leader.object not in searched:
                searched.add(leader.object)
                for holder in (leader.object, *self.users(leader.object)):
                    self._read_links(holder)
            for link in self._links[leader]:
                if link.follower not in found and (link.is_rigid or not only_rigid) and link.holds():
                    found.add(link.follower)
                    pending.append(link.follower)
        return found

    def _read_links(self, holder: Any) -> None:
        if holder in self._read:
            return
        self._read.add(holder)
        for name in ("", *(holder.pose.bones.keys() if holder.pose else ())):
            if (ref := TransformRef(holder, name)).exists():
                for leader, link in self._native_links(ref):
                    self._links[leader].append(link)
        if has_data(holder) and not is_newer(holder):
            for leader, link in _limb_links(holder):
                self._links[leader].append(link)

    def _native_links(self, ref: TransformRef) -> Iterator[tuple[TransformRef, _Link]]:
        if ref.bone:
            yield TransformRef(ref.object, getattr(ref.owner.parent, "name", "")), _Link(ref, True)
        elif (child := ref.object).parent:
            bone = child.parent_bone if child.parent_type == "BONE" else ""
            yield TransformRef.referred(child.parent, bone), _Link(ref, True)
        for number, constraint in enumerate(ref.owner.constraints):
            if constraint.type not in _CARRYING and constraint.type != "IK":
                continue
            for index, aim in enumerate(getattr(constraint, "targets", [constraint])):
                if aim.target:
                    leader = TransformRef.referred(aim.target, aim.subtarget)
                    holds = partial(self._holds, ref, number, index)
                    links = _ik_links(ref, constraint) if constraint.type == "IK" else [(ref, True)]
                    yield from ((leader, _Link(*link, holds)) for link in links)

    def _holds(self, ref: TransformRef, number: int, index: int) -> bool:
        """An animated influence counts whatever it is now, as an IK switch must. Of several parents, the main one."""
        is_animated = ref.owner.constraints[number].path_from_id("influence") in animated_paths(ref.object)

        def read(evaluated: Any) -> bool:
            constraint = ref.within(evaluated).constraints[number]
            weight = constraint.targets[index].weight if constraint.type == "ARMATURE" else 1
            return bool(constraint.enabled and weight > 0.5 and (is_animated or constraint.influence > 0.5))

        return bool(self.look(ref.object, read))


def _ik_links(ref: TransformRef, constraint: Any) -> Iterator[tuple[TransformRef, bool]]:
    """Yield the bones of an IK chain, and as rigid those that hang from its end."""
    if ref.bone:
        chain = [ref.owner, *ref.owner.parent_recursive][0 if constraint.use_tail else 1 :]
        yield from ((TransformRef(ref.object, bone.name), False) for bone in chain[: constraint.chain_count or None])
        tip = ref.owner.bone
        ends = [each for each in tip.children if (each.head_local - tip.tail_local).length < tip.length / 4]
        yield from ((TransformRef(ref.object, bone.name), True) for bone in (ends if constraint.use_tail else [tip]))


def _limb_links(holder: Any) -> Iterator[tuple[TransformRef, _Link]]:
    """Yield the pieces and chains of Tether's own limbs, by what they reach for."""
    for ref, _, stack in stacks_in(holder):
        for constraint in stack.constraints if ref.exists() else ():
            entry = entries.get(constraint.kind)
            if entry and (entry.kind.is_piece or isinstance(entry.kind, ChainConstraint)):
                yield from ((ref, _Link(member, False)) for member in chain_members(ref, constraint))
                for reference in references_of(constraint):
                    if reference.name != "switch":
                        yield reference.ref, _Link(ref, False)
