"""Notice bones that were renamed, or joined or separated into another armature.

Blender rewrites bones in native constraints but not in an add-on's strings. So one unlinked Empty, the tracker,
lists every bone that stacks name: once in Armature constraints, and once as plain text. Where the two differ, the
bone was renamed. It also holds on to their armatures, since Join would else free one with its stacks before they
can be moved. No depsgraph contains the tracker, so it costs nothing and makes no cycles.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import bpy

from ...data.stacks import TransformRef, bones_with_empty_stacks, find_stack, key_of
from ..state import state
from . import carriers, shared_bones
from .renaming import rename

NAME = ".Tether Bone Names"
_BONES_PER_LIST = 64  # Blender goes through a whole list for each change to it.


def follow_renames() -> None:
    """Rewrite the stacks for the bones that have changed since they were recorded."""
    shared_bones.follow_renames()
    if tracker := _find_tracker():
        listed = list(_listed(tracker))
        if renames := {old: new for old, new in listed if old != new and old.object and new.object}:
            _list_only(tracker, {new for _, new in listed if new.object})
            rename(renames)


def follow_joins() -> None:
    """Before an update, follow what cannot wait for a repair: an armature that has lost all its bones, and twins."""
    shared_bones.follow_renames()
    if any(not armature.pose.bones for armature in held_armatures()):
        follow_renames()


def held_armatures() -> list[Any]:
    """Return an armature for each time that the tracker points to it."""
    return list(filter(None, tracker.get("armatures", {}).values())) if (tracker := _find_tracker()) else []


def follow_renames_of(ref: TransformRef) -> None:
    """Do so only if it may change which stack is this owner's. That is quick to tell, however many bones there are."""
    if ref.bone:
        stack, keys = find_stack(ref), [carriers.key_in(carrier) for carrier in carriers.carriers_of(ref.owner)]
        if stack:
            is_sure = key_of(stack) in keys if keys else _is_still_listed(_find_tracker(), ref)
        else:  # An empty stack has no carrier to show that it was this bone's.
            is_sure = not keys and all(name in ref.object.pose.bones for name in bones_with_empty_stacks(ref.object))
        if not is_sure:
            follow_renames()


def record(refs: Iterable[TransformRef]) -> None:
    """Start following these bones."""
    if wanted := _renamable(refs):
        tracker = _find_tracker() or _new_tracker()
        places = _places(tracker)
        if not all(_is_still_listed(tracker, ref) for ref in wanted if ref in places):
            follow_renames()
        _append(tracker, {ref for ref in wanted if ref not in places})


def record_only(refs: Iterable[TransformRef]) -> None:
    """Follow these bones and no others. Renames must have been followed."""
    wanted = _renamable(refs)
    if tracker := _find_tracker():
        state.tracked_bones.clear()
        if not wanted.issuperset(_places(tracker)):
            _list_only(tracker, wanted)
    if wanted:
        tracker = tracker or _new_tracker()
        _append(tracker, wanted - _places(tracker).keys())


def remove_tracker() -> None:
    if tracker := _find_tracker():
        bpy.data.objects.remove(tracker)
        state.tracked_bones.clear()


def _find_tracker() -> Any:
    local_name: Any = NAME, None
    return bpy.data.objects.get(local_name)


def _new_tracker() -> Any:
    _list_only(tracker := bpy.data.objects.new(NAME, None), set())
    return tracker


def _listed(tracker: Any) -> Iterator[tuple[TransformRef, TransformRef]]:
    """Yield each bone as it was recorded and as it is, in order."""
    entries = (entry for listing in tracker.constraints for entry in listing.targets)
    if _is_format_1(tracker):
        for entry, name in zip(entries, tracker.get("names", ()), strict=False):
            yield TransformRef(entry.target, name), TransformRef(entry.target, entry.subtarget)
        return
    armature, armatures = None, dict(tracker["armatures"].items())  # By the place at which a run of its bones starts.
    for entry, (place, name) in zip(entries, tracker["bones"].items(), strict=False):
        armature = armatures.get(place, armature)
        yield TransformRef(armature, name), TransformRef(entry.target, entry.subtarget)


def _is_format_1(tracker: Any) -> bool:
    """Its release keeps a list of names, which would have to be written whole for each new bone."""
    return bool("bones" not in tracker or len(tracker["names"]) or (len(tracker["bones"]) and not tracker.constraints))


def _places(tracker: Any) -> dict[TransformRef, int]:
    """Return where each recorded bone stands in the list."""
    places = state.tracked_bones
    if not places:
        if _is_format_1(tracker):
            follow_renames()
            _list_only(tracker, {ref for _, ref in _listed(tracker) if ref.object})
        places.update((ref, place) for place, (ref, _) in enumerate(_listed(tracker)))
    return places


def _is_still_listed(tracker: Any, ref: TransformRef) -> bool:
    if not tracker or (place := _places(tracker).get(ref)) is None:
        return False
    entry = tracker.constraints[place // _BONES_PER_LIST].targets[place % _BONES_PER_LIST]
    return bool(ref == (entry.target, entry.subtarget))


def _list_only(tracker: Any, refs: set[TransformRef]) -> None:
    tracker.constraints.clear()
    tracker["names"], tracker["bones"], tracker["armatures"], tracker.use_fake_user = [], {}, {}, False
    state.tracked_bones.clear()
    _append(tracker, refs)


def _append(tracker: Any, refs: set[TransformRef]) -> None:
    lists, names = tracker.constraints, tracker["bones"]
    armature = next(reversed(state.tracked_bones), TransformRef(None)).object
    for ref in sorted(refs, key=lambda each: (each.object.name, each.bone)):
        place = len(names)
        entry = (lists[-1] if place % _BONES_PER_LIST else lists.new("ARMATURE")).targets.new()
        entry.target, entry.subtarget = ref
        names[str(place)] = ref.bone
        if ref.object != armature:
            tracker["armatures"][str(place)] = ref.object
        state.tracked_bones[ref], armature, tracker.use_fake_user = place, ref.object, True


def _renamable(refs: Iterable[TransformRef]) -> set[TransformRef]:
    return {ref for ref in refs if ref.bone and not (ref.object.library or ref.object.override_library)}
