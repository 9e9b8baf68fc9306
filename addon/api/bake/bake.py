"""Turn the shown motion into plain keys, so that a file plays and exports without Tether."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from ...data import animation as shim
from ...data.stacks import Owner, TransformRef
from ..arguments import refs_of
from ..timeline import returning
from . import origins
from . import owners as bake_owners
from .journal import Journal
from .live_state import LiveState, channels_of, replaced_paths, set_channels
from .run import BakeResult as BakeResult
from .run import Progress, Run, Take
from .unbake import baked_with, revive


def bake(
    owners: Iterable[Owner] | Owner,
    frame_start: int,
    frame_end: int,
    *,
    on_progress: Progress = None,
    keep_skeleton: bool = False,
) -> BakeResult:
    """Key the shown motion of these owners at every frame of a range, turn their stacks off, and replay the range.

    An armature stands for its bones too, and owners without Tether constraints are left alone. `keep_skeleton` adds
    no helper, and gives up shear. `on_progress` is called with the share that is done. Raises ValueError for what
    cannot be baked; any failure changes nothing.
    """
    take = Take(bake_owners.checked_range(frame_start, frame_end))
    check_options(on_progress, keep_skeleton)
    given = refs_of(owners)
    baked = baked_with(ref.object for ref in given)
    bake_owners.check_bakeable([ref for states in baked.values() for ref in states])
    holders = dict.fromkeys([*baked, *(ref.object for ref in bake_owners.constrained(given))])
    earlier = {holder: origins.baked_for(holder) for holder in holders}
    edits = {holder: _edits_in(holder) for holder in holders}
    take.edits = {
        each: (each.animation_data.action, set(origins.digests_of(edits[each]))) for each in edits if edits[each]
    }
    with changing(holders) as journal:
        if any(_is_users_own(holder, edits[holder], states) for holder, states in baked.items()):
            given += [ref for states in baked.values() for ref in states]
            revived = revive({}, journal)
        else:
            revived = revive(baked, journal)
            for holder in holders:
                if holder not in baked and holder.animation_data:  # It may play a bake from before an Unbake.
                    origins.return_to_source(holder, journal)
                if edits[holder]:
                    take.sources[holder] = holder.animation_data.action
                    origins.carry_edits(holder, edits[holder], journal)
        return Run(given, revived, journal, keep_skeleton=keep_skeleton).bake([take], earlier, on_progress)[0]


def check_options(on_progress: Progress, keep_skeleton: bool) -> None:
    if on_progress is not None and not callable(on_progress):
        raise ValueError(f"on_progress must be a function, not {on_progress!r}")
    if not isinstance(keep_skeleton, bool | int):
        raise ValueError(f"keep_skeleton takes True or False, not {keep_skeleton!r}")


@contextmanager
def changing(holders: Iterable[Any]) -> Iterator[Journal]:
    """Give a journal that is committed unless the block fails, and come back to the present frame."""
    bones = [TransformRef(each, bone.name) for each in holders if each.pose for bone in each.pose.bones]
    with Journal() as poses:
        poses.callback(set_channels, channels_of([*map(TransformRef, holders), *bones]))
        with returning(), Journal() as journal:
            yield journal
            journal.commit()
        poses.commit()


def _edits_in(holder: Any) -> list[Any]:
    """Return the curves that the user has changed in the baked action that an object plays."""
    animation = holder.animation_data
    origin = origins.origin_of(animation and animation.action)
    return origins.edited_curves(origin, shim.curves_in(animation.action, animation)) if origin else []


def _is_users_own(holder: Any, edits: list[Any], states: dict[TransformRef, LiveState]) -> bool:
    """Tell whether baking the live rig again would lose work, so that the baked motion is what counts now."""
    action = holder.animation_data and holder.animation_data.action
    if not (origin := origins.origin_of(action)):
        return False
    baked = {path for ref in states for path in replaced_paths(ref).values()}
    is_orphan = bool(origin.source) and not origins.source_of(action)
    return is_orphan or any(origin.track or curve.data_path in baked for curve in edits)
