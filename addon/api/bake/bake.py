"""Turn the shown motion into plain keys, so that a file plays and exports without Tether."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from ...data import animation as shim
from ...data.nla import playing_strips
from ...data.stacks import Owner, TransformRef
from ...maths.tolerances import NOTICEABLE
from ..arguments import refs_of
from ..timeline import OnProgress, Progress, returning, time_of
from . import origins
from . import owners as bake_owners
from .cycles import Cycle, cycle_in
from .journal import Journal
from .keys import Take
from .live_state import LiveState, channels_of, is_released, replaced_paths, set_channels
from .run import BakeResult as BakeResult
from .run import Run
from .shear_helpers import helper_of
from .succession import bakes_of
from .unbake import baked_with, revive


def bake(
    owners: Iterable[Owner] | Owner,
    frame_start: int,
    frame_end: int,
    *,
    on_progress: OnProgress = None,
    keep_skeleton: bool = False,
) -> BakeResult:
    """Key the shown motion of these owners at every frame of a range, turn their stacks off, and replay the range.

    An armature stands for its bones too, and owners without Tether constraints are left alone. `keep_skeleton` adds
    no helper, and gives up shear. `on_progress` is called with the share that is done. Raises ValueError for what
    cannot be baked; any failure changes nothing.
    """
    take = Take(bake_owners.checked_range(frame_start, frame_end))
    progress, given = Progress(on_progress), refs_of(owners)
    baked = baked_with(ref.object for ref in given)
    were_baked = [ref for states in baked.values() for ref in states if not is_released(ref, states[ref])]
    bake_owners.check_bakeable(were_baked)
    holders = dict.fromkeys([*baked, *(ref.object for ref in bake_owners.constrained(given))])
    earlier = bakes_of({*holders, *(helper.object for helper in map(helper_of, were_baked) if helper)})
    with changing(holders) as journal:
        if any(_is_users_own(holder, states) for holder, states in baked.items()):
            given += were_baked
            revived = revive({}, journal)
        else:
            edits = {holder: _edits_in(holder.animation_data) for holder in holders if holder.animation_data}
            take.edited = {holder: holder.animation_data.action for holder in edits if edits[holder]}
            revived = revive(baked, journal)
            for holder, curves in edits.items():
                # It may play a bake from before an Unbake.
                if holder not in baked and not origins.is_orphan(holder.animation_data.action):
                    origins.return_to_source(holder, journal)
                if curves and not origins.origin_of(holder.animation_data.action):
                    take.sources[holder] = holder.animation_data.action
                    origins.carry_edits(holder, curves, journal)
        take.cycle = _whole_cycle(holders, frame_end - frame_start)
        run = Run(given, revived, earlier, journal, keep_skeleton=keep_skeleton)
        with run.baking([take], progress):
            action, error = run.key(take), run.replay(take)
        return run.result(action, error)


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


def _whole_cycle(holders: Iterable[Any], frames: int) -> Cycle | None:
    """Return the cycle of what these objects play, if so many frames are whole laps of it."""
    animations = [each.animation_data for each in holders if each.animation_data]
    plain = [each for each in animations if each.action and not playing_strips(each)]
    cycle = cycle_in(curve for each in plain for curve in shim.curves_in(each.action, each))
    laps = time_of(frames) / cycle.length if cycle else 0
    return cycle if laps and abs(laps - round(laps)) < NOTICEABLE else None


def _edits_in(user: Any) -> list[Any]:
    """Return the curves that the user has changed in the baked action that an AnimData or a strip plays."""
    origin = origins.origin_of(user.action)
    return origins.edited_curves(origin, shim.curves_in(user.action, user)) if origin else []


def _is_users_own(holder: Any, states: dict[TransformRef, LiveState]) -> bool:
    """Tell whether baking the live rig again would lose work, so that the baked motion is what counts now."""
    animation, baked = holder.animation_data, {path for ref in states for path in replaced_paths(ref).values()}
    baked |= {path for each in map(helper_of, states) if each and each.bone for path in replaced_paths(each).values()}
    for user in (animation, *playing_strips(animation)) if animation else ():
        if origin := origins.origin_of(user.action):
            count = sum(not origins.is_held(curve) for curve in shim.curves_in(user.action, user))
            can_carry = user == animation and not origin.track
            is_adopted = user != animation and origins.is_adopted(user.action)
            if is_adopted or origins.is_orphan(user.action) or count < origin.curves:
                return True
            if any(curve.data_path in baked or not can_carry for curve in _edits_in(user)):
                return True
    return False
