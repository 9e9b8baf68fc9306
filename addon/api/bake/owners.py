"""Work out which frames a bake keys, and refuse what it cannot do before anything is changed."""

import re
from collections.abc import Iterable, Iterator, Mapping
from math import ceil, floor
from numbers import Integral
from typing import Any

import bpy

from ...data.animation import animated_paths, drivers_of, indexed_path
from ...data.references import references_in
from ...data.registry import entries
from ...data.stacks import TransformRef, find_stack, holders, stack_path, stacks_in
from ...engine.graph.relations import find_chains, parent_of
from ...engine.helpers.members import moved_by
from ...kinds.core import common
from ...kinds.core.stored import Stack
from ..arguments import check_editable, editable_ref
from ..limb.match_keys import clip_range
from ..timeline import frame_of

MAX_BAKED_KEYS = 20_000_000
KEYS_PER_POSE = 10  # Location, a quaternion and scale.
LAST_FRAME = 1_048_574  # Blender's own limit, either side of zero.


def checked_range(frame_start: Any, frame_end: Any) -> range:
    for name, value in (("frame_start", frame_start), ("frame_end", frame_end)):
        if not isinstance(value, Integral) or not -LAST_FRAME <= int(value) <= LAST_FRAME:
            raise ValueError(f"{name} must be a whole number from {-LAST_FRAME} to {LAST_FRAME}, not {value!r}")
    if frame_end < frame_start:
        raise ValueError(f"frame_end ({frame_end}) is before frame_start ({frame_start})")
    return range(frame_start, frame_end + 1)


def played_frames(objects: Iterable[Any]) -> range:
    """Return the frames of all that these objects, and the objects that they depend on, play; or else the scene's."""
    scene: Any = bpy.context.scene
    found, users = list(objects), bpy.data.user_map(key_types={"OBJECT"}, value_types={"OBJECT"})
    for each in found:
        found += [used for used in users if each in users[used] and used not in found]
    first, last = map(frame_of, clip_range(found) or (0, 0))
    if first < scene.frame_end < last <= scene.frame_end + 1:
        last = scene.frame_end  # A key just past the end only gives the last frame its motion, as Travel's does.
    return range(floor(first), ceil(last) + 1) if first < last else range(scene.frame_start, scene.frame_end + 1)


def check_size(refs: list[TransformRef], frames: int) -> None:
    if (keys := len(refs) * frames * KEYS_PER_POSE) > MAX_BAKED_KEYS:
        raise ValueError(
            f"Baking {len(refs):,} owners over {frames:,} frames takes {keys:,} keys, and the limit is "
            f"{MAX_BAKED_KEYS:,}. Bake fewer owners at a time, or a shorter range"
        )


def constrained(given: list[TransformRef]) -> list[TransformRef]:
    """Return those that have Tether constraints, or that a limb bends. An armature stands for its bones too."""
    bent = {member for chain in limb_chains() for member in chain}
    found = [ref for ref in given if ref in bent]
    for ref in given:
        for each, _, stack in stacks_in(ref.object) if holders([ref.object]) else ():
            if ref.bone in ("", each.bone) and stack.constraints and each.exists():
                found.append(each)
    return list(dict.fromkeys(found))


def limb_chains() -> list[tuple[TransformRef, ...]]:
    """Return the ends of Tether's chains, each with the parents that it bends."""
    return [(ref, *moved) for ref, stack in all_stacks() if (moved := moved_by(ref, stack))]


def native_chains(refs: Iterable[TransformRef]) -> list[tuple[TransformRef, ...]]:
    """Return the native IK chains in these owners' armatures."""
    chains = []
    for armature in dict.fromkeys(ref.object for ref in refs if ref.bone):
        solvers = [solver for solvers in find_chains(armature).values() for solver in solvers]
        chains += [tuple(TransformRef(armature, bone.name) for bone in chain) for _, chain in solvers]
    return chains


def referring_to(targets: list[TransformRef]) -> list[TransformRef]:
    return [ref for ref, stack in all_stacks() if any(each.ref in targets for each in references_in(stack))]


def in_native_chains(helpers: Mapping[TransformRef, TransformRef]) -> list[TransformRef]:
    """Return the owners whose helper Blender's own IK would count as a bone. Even locked, that changes its result."""
    bent = {ref for _, *chain in native_chains(helpers) for ref in chain}
    return [ref for ref, helper in helpers.items() if helper in bent]


def with_chains(refs: list[TransformRef]) -> list[TransformRef]:
    """Add the rest of each chain that one of these is in: its solver moves them all, and is about to be muted."""
    found, chains = dict.fromkeys(refs), dict.fromkeys(limb_chains() + native_chains(refs))
    while joined := [chain for chain in chains if any(member in found for member in chain)]:
        for chain in joined:
            found.update(dict.fromkeys(chain))
            del chains[chain]
    return list(found)


def pieces_below(refs: Iterable[TransformRef]) -> list[TransformRef]:
    """Return the Two Points pieces that hang from those of these that are pieces, directly or through other pieces."""
    children: dict[TransformRef | None, list[TransformRef]] = {}
    for piece in (ref for ref, stack in all_stacks() if is_piece(stack)):
        children.setdefault(parent_of(piece), []).append(piece)
    found = [ref for ref in refs if is_piece(find_stack(ref))]
    count = len(found)
    for piece in found:
        found += children.pop(piece, ())
    return found[count:]


def check_bakeable(refs: list[TransformRef]) -> None:
    scene: Any = bpy.context.scene
    placed = set(scene.objects)
    placed |= {each for other in placed if other.instance_collection for each in other.instance_collection.all_objects}
    paths = {holder: animated_paths(holder) for holder in {ref.object for ref in refs}}
    for ref in refs:
        holder = editable_ref(ref.owner).object
        check_editable(ref, is_posing=True)
        animation = holder.animation_data
        refusals = {
            f'is not in the scene "{scene.name}"; bake it from a scene that it is in': holder not in placed,
            "has an NLA strip in Tweak Mode; leave that first": animation and animation.use_tweak_mode,
            "has a soloed NLA track, which would hide the baked keys; turn Solo off": animation
            and any(track.is_solo for track in animation.nla_tracks),
            "has a keyed or driven rotation mode; keep to one mode": ref.owner.path_from_id("rotation_mode")
            in paths[holder],
        }
        for cause, applies in refusals.items():
            if applies:
                raise ValueError(f"Cannot bake {ref}: it {cause}")


def live_settings(baked: list[TransformRef]) -> dict[Any, tuple[str, ...]]:
    """Return, by object, how the data paths begin of the settings that live constraints will still read."""
    own, paths = set(baked), dict[Any, tuple[str, ...]]()
    live = [ref for ref, stack in all_stacks() if ref not in own and stack.constraints and ref.object.users_collection]
    for ref in live:
        stack = find_stack(ref)
        read = [(ref.object, f"{stack_path(ref)}.{name}") for name in ("slots", *common.STACK)]
        for each in stack.constraints if stack else ():
            target = each.target and TransformRef.referred(each.target, each.subtarget)
            if each.switch and find_stack(switch := TransformRef.referred(each.switch, each.switch_subtarget)):
                read.append((switch.object, f"{stack_path(switch)}.influence"))
            if target and each.source == "SHARED":
                read.append((target.object, "tether.geometry"))
            is_nesting = each.kind in entries and entries[each.kind].kind.has_inner_stack
            if is_nesting and target and target not in live and find_stack(target):
                live.append(target)
        for holder, path in read:
            paths[holder] = (*paths.get(holder, ()), path)
    return paths


def settings_read_by_drivers(silenced: set[tuple[Any, str]], live: dict[Any, tuple[str, ...]], holder: Any) -> set[str]:
    """Return the data paths of an object's settings that the user's drivers will still read.

    `silenced` are the objects and paths whose drivers a bake mutes, and `live` is what `live_settings` returns.
    """

    def acts(user: Any, curve: Any) -> bool:
        if curve.data_path.startswith("tether."):
            return indexed_path(user, curve.data_path).startswith(live.get(user, ()))
        return (user, curve.data_path) not in silenced

    users = [
        each for each in {holder, *bpy.data.user_map(subset=[holder])[holder]} if not each.name.startswith(".Tether")
    ]
    return {
        indexed_path(holder, re.sub(r"\[\d+\]$", "", target.data_path))
        for user in filter(None, [*users, *(getattr(each, "node_tree", None) for each in users)])
        for curve in drivers_of(user)
        if not curve.mute and acts(user, curve)
        for variable in curve.driver.variables
        for target in variable.targets
        if target.id == holder and target.data_path.startswith("tether.")
    }


def is_piece(stack: Stack | None) -> bool:
    return bool(stack and any(constraint.is_bound for constraint in stack.constraints))


def all_stacks() -> Iterator[tuple[TransformRef, Stack]]:
    for holder in holders(bpy.data.objects):
        yield from ((ref, stack) for ref, _, stack in stacks_in(holder) if ref.exists())
