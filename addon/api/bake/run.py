"""The steps of every bake: make the rig live, record each take, change the rig once, and key and replay each take."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np

from ...data.stacks import Owner, TransformRef, find_stack
from ...engine.results.owner import solved
from ...maths.arrays import Floats
from ..timeline import go_to
from . import live_state, origins, other_clips, skeleton, values
from . import owners as bake_owners
from .curves import curves_for, is_sheared
from .journal import Journal
from .keys import Keyer, paths_in_strips
from .live_state import channels_of, replaced_paths, set_channels
from .motion import Motion
from .replay import Replay, channels_near, followers_of
from .shear_helpers import MARK, add_helpers, remove_helpers
from .unbake import Revived

Progress = Callable[[float], object] | None


@dataclass(frozen=True)
class BakeResult:
    """What `bake` did, and how well."""

    error: float  # The farthest that anything is from where it was shown before, as a length in the world.
    error_owner: Owner  # The object or bone that is that far off.
    error_frame: int
    owners: list[Owner]  # All that were keyed, helpers aside.
    helpers: list[Owner]  # The parents and bones that carry shear.
    action: Any = None  # The baked action; of the first owner, if there are several objects.
    error_channel: str = ""  # Set if the error is no length, but the change of this keyed or driven value.


@dataclass
class Take:
    """One run through the timeline, which gives each baked object one action: the scene as it is."""

    frames: Sequence[float]
    # By object, if it is not the action that it plays: the one that this is a bake of.
    sources: dict[Any, Any] = field(default_factory=dict)
    edits: dict[Any, tuple[Any, set[int]]] = field(default_factory=dict)  # The edited bake, and its edits' digests.
    is_clip = False

    def stage(self) -> None:
        """Set the scene up to play this take."""

    def time(self, row: int, depsgraph: Any) -> float:
        """Return the time of a key. Time stretching moves it off the frame's number."""
        return float(depsgraph.scene.frame_current_final)

    def add_keys(self, keyer: Keyer) -> None:
        """Add to an action what it needs besides the baked owners."""


@dataclass
class _Recording:
    take: Take
    times: Floats
    motions: dict[TransformRef, Motion]
    values: dict[Any, Floats]  # By readout.
    replay: Replay


class Run:
    """All edits go into the journal. `rig` is given if nothing but that object may be keyed."""

    def __init__(
        self, given: list[TransformRef], revived: Revived, journal: Journal, *, keep_skeleton: bool, rig: Any = None
    ) -> None:
        self._revived, self._journal, self._keeps_skeleton, self._rig = revived, journal, keep_skeleton, rig
        self._chosen = bake_owners.with_chains(bake_owners.constrained(given) + revived.owners)
        if not self._chosen:
            raise ValueError("There is nothing to bake: none of the owners has a Tether constraint")
        others = (
            skeleton.relatives_of(self._chosen, with_objects=rig is None)
            if keep_skeleton
            else bake_owners.pieces_below(self._chosen)
        )
        self._recorded = bake_owners.with_chains(self._chosen + others)
        self._followers = followers_of(self._recorded)
        self._readouts = values.readouts_of(self._recorded)
        self._in_strips = cache(paths_in_strips)
        self._frames_left = 0

    def bake(self, takes: list[Take], earlier: dict[Any, list[Any]], on_progress: Progress) -> list[BakeResult]:
        """`earlier` are the baked actions that there were, by object."""
        total = self._frames_left = 2 * sum(len(take.frames) for take in takes)
        bake_owners.check_size(self._recorded, total // 2)
        bake_owners.check_bakeable(self._chosen)
        states = self._live_states()
        self._journal.callback(set_channels, channels_of([*self._recorded, *self._revived.helpers.values()]))
        watched = [*self._recorded, *(ref for ref in self._followers if not ref.bone)]
        with solved(*watched, *map(TransformRef, self._readouts)):

            def play(take: Take) -> Iterator[tuple[int, Any]]:
                for row, number in enumerate(take.frames):
                    yield row, go_to(number)
                    self._frames_left -= 1
                    if on_progress:
                        on_progress(1 - self._frames_left / total)

            recordings = [self._record(take, play) for take in takes]
            baked, helpers = self._change_rig(recordings, earlier)
            for ref in baked:
                live_state.remember(ref, states[ref], self._journal)
            replaced = {(ref.object, path) for ref in baked for path in replaced_paths(ref).values()}
            results = []
            for recording in recordings:
                action, replay = self._key(recording, baked, helpers, earlier), recording.replay
                for row, depsgraph in play(recording.take):
                    replay.compare(row, depsgraph, replaced)
                results.append((replay, recording.take.frames, action))
        for armature in dict.fromkeys(ref.object for ref in helpers if ref.bone):
            held = {ref: states[ref].channels for ref in baked if ref.bone and ref.object == armature}
            held |= {helper: _AT_REST for helper in helpers.values() if helper.bone and helper.object == armature}
            self._journal.on_commit.append(partial(other_clips.hold, armature, held))
        return [
            BakeResult(
                replay.error,
                replay.worst[0].owner,
                round(frames[replay.worst[1]]),
                [each.owner for each in baked],
                [each.owner for each in helpers.values()],
                action,
                replay.worst[2],
            )
            for replay, frames, action in results
        ]

    def _live_states(self) -> dict[TransformRef, live_state.LiveState]:
        drivers = cache(live_state.drivers_in)
        tied = {ref for chain in bake_owners.limb_chains() for ref in chain}
        tied |= {ref for ref in self._recorded if self._keeps_skeleton or bake_owners.is_piece(find_stack(ref))}
        return {ref: live_state.live_state_of(ref, drivers(ref.object), is_tied=ref in tied) for ref in self._recorded}

    def _record(self, take: Take, play: Callable[[Take], Iterator[tuple[int, Any]]]) -> _Recording:
        take.stage()
        count = len(take.frames)
        replay = Replay(self._recorded, self._followers, channels_near(self._recorded, [*self._readouts]), count)
        motions = {ref: Motion(ref, count) for ref in self._recorded}
        times = np.empty(count)
        read: dict[Any, Floats] = {readout: np.empty(count) for readout in self._readouts}
        for row, depsgraph in play(take):
            times[row] = take.time(row, depsgraph)
            replay.record(row, depsgraph)
            for motion in motions.values():
                motion.record(row, depsgraph)
            for readout, column in read.items():
                column[row] = readout.evaluated_get(depsgraph).matrix_world.translation.x
        for motion in motions.values():
            if (broken := motion.first_broken_row()) is not None:
                raise ValueError(
                    f"Cannot bake {motion.ref}: its pose is not finite at frame {take.frames[broken]:g}. "
                    "Fix the keys, drivers or parent that give it NaN or infinity"
                )
        return _Recording(take, times, motions, read, replay)

    def _change_rig(
        self, recordings: list[_Recording], earlier: dict[Any, list[Any]]
    ) -> tuple[list[TransformRef], dict[TransformRef, TransformRef]]:
        """Return the owners to key, and their helpers. All takes share them."""
        journal, spare, first = self._journal, self._revived.helpers, recordings[0].motions
        sheared: set[TransformRef] = set()
        if self._keeps_skeleton:
            others = [ref for each in recordings for ref in skeleton.fit(each.motions, self._chosen)]
        else:
            motions = [motion for each in recordings for motion in each.motions.values() if not motion.helper]
            sheared = {motion.ref for motion in motions if is_sheared(motion)} | set(spare)
            # A live piece finds its rig space through the pieces above it, and would take a helper for the rig's root.
            others = bake_owners.pieces_below(ref for ref in self._chosen if ref in sheared)
        baked = bake_owners.with_chains(self._chosen + others)
        bake_owners.check_bakeable(baked)
        if self._rig:
            _check_one_action(self._rig, baked, sheared)
        helpers = {ref: helper for ref in baked if (helper := first[ref].helper)}
        journal.callback(set_channels, channels_of(helpers.values()))
        helpers |= add_helpers([ref for ref in baked if ref in sheared], spare, journal)
        moved = [
            skeleton.moved_heads(each.motions[ref] for ref in baked) for each in recordings if self._keeps_skeleton
        ]
        skeleton.disconnect_bones(
            dict.fromkeys(ref for refs in (self._revived.disconnected, *moved) for ref in refs), journal
        )
        if self._keeps_skeleton:
            _check_unused(spare, recordings, earlier)
            remove_helpers(spare.values(), journal)
            for armature in {ref.object for ref in spare if ref.bone}:
                journal.on_commit.append(partial(other_clips.release, armature))
        for readout, owner in self._readouts.items():
            if owner in baked:
                values.follow_keys(readout, owner.object, journal)
        return baked, helpers

    def _key(
        self,
        recording: _Recording,
        baked: list[TransformRef],
        helpers: dict[TransformRef, TransformRef],
        earlier: dict[Any, list[Any]],
    ) -> Any:
        """Give each object its action for a take. Return the first."""
        take, journal = recording.take, self._journal
        take.stage()
        keyers = {}
        for holder in dict.fromkeys(ref.object for ref in (*baked, *helpers.values())):
            source, own = _source_in(take, holder), earlier.get(holder) or origins.baked_for(holder) * (MARK in holder)
            keyers[holder] = keyer = Keyer(
                holder, source, recording.times, self._in_strips(holder), journal, is_clip=take.is_clip
            )
            for action in own:
                if origins.is_bake_of(action, source):
                    keeps_edits = MARK in holder or take.edits.get(holder, (None,))[0] == action
                    succeed = partial(origins.succeed, action, keyer.action, keyer.name, keeps_edits=keeps_edits)
                    journal.on_commit.append(succeed)
                    break
        for ref, columns in curves_for([recording.motions[ref] for ref in baked], helpers):
            keyers[ref.object].key(ref, columns)
        for readout, column in recording.values.items():
            if (owner := self._readouts[readout]) in baked:
                keyers[owner.object].add_curve(values.path_for(readout), 0, "Tether", column)
        for holder, keyer in keyers.items():
            take.add_keys(keyer)
            keyer.finish(take.edits.get(holder, (None, set()))[1])
        return keyers[baked[0].object].action


_AT_REST = {"location": [0.0] * 3, "rotation_quaternion": [1.0, 0.0, 0.0, 0.0], "scale": [1.0] * 3}


def _source_in(take: Take, holder: Any) -> Any:
    action = holder.animation_data and holder.animation_data.action
    return take.sources.get(holder, origins.source_of(action) if origins.origin_of(action) else action)


def _check_one_action(rig: Any, baked: list[TransformRef], sheared: set[TransformRef]) -> None:
    if other := next((ref for ref in baked if ref.object != rig), None):
        raise ValueError(f'Cannot bake the clips of "{rig.name}": {other} is in a limb with it. Bake the present clip')
    if TransformRef(rig) in sheared:
        raise ValueError(f'Cannot bake the clips of "{rig.name}": the object itself has shear. Use Keep Skeleton')


def _check_unused(
    helpers: dict[TransformRef, TransformRef], recordings: list[_Recording], earlier: dict[Any, list[Any]]
) -> None:
    """Refuse to remove helper bones that another baked clip plays."""
    for armature in {ref.object for ref in helpers if ref.bone}:
        sources = [_source_in(each.take, armature) for each in recordings]
        for action in earlier.get(armature, ()):
            if origins.SOURCE in action and not any(origins.is_bake_of(action, source) for source in sources):
                raise ValueError(
                    f'Cannot keep the skeleton of "{armature.name}": "{action.name}" was baked with helper bones. '
                    "Bake all clips, or Unbake first"
                )
