"""The steps of every bake: record each take on the live rig, change the rig once, and key and replay each take."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from ...data import animation as shim
from ...data.nla import playing_strips
from ...data.stacks import Owner, TransformRef, find_stack
from ...engine.results.owner import problems_of, solved
from ...maths.arrays import Floats
from ..shown import Shown
from ..timeline import Progress, go_to
from ..wording import listed
from . import live_state, origins, skeleton, succession, values, waking
from . import owners as bake_owners
from .controls import controls_of, unneeded
from .curves import curves_for, is_sheared
from .journal import Journal
from .keys import Keyer, Take
from .live_state import channels_of, set_channels
from .motion import Motion
from .replay import Error, Replay, channels_near
from .shear_helpers import add_helpers, remove_helpers
from .unbake import Revived, remember_unbaked


@dataclass(frozen=True)
class BakeResult:
    """What `bake` did, and how well."""

    error: float  # The farthest that a joint or the skin is from where it was shown before, as a length in the world.
    error_owner: Owner  # The object or bone that is that far off.
    error_frame: int
    owners: list[Owner]  # All that were keyed, helpers aside.
    helpers: list[Owner]  # The parents and bones that carry shear.
    action: Any = None  # The baked action; of the first owner, if there are several objects.
    error_channel: str = ""  # Set if the error is no length, but the change of this keyed or driven value.
    warning: str = ""  # What else the user should know.


class _Recording(NamedTuple):
    times: Floats
    motions: dict[TransformRef, Motion]
    values: dict[Any, Floats]  # By readout.
    replay: Replay


class Run:
    """All edits go into the journal. `earlier` are the bakes that there were, by object.

    `rig` is given if nothing but that object may be keyed.
    """

    def __init__(
        self,
        given: list[TransformRef],
        revived: Revived,
        earlier: dict[Any, list[Any]],
        journal: Journal,
        *,
        keep_skeleton: bool,
        rig: Any = None,
    ) -> None:
        if not isinstance(keep_skeleton, bool | int):
            raise ValueError(f"keep_skeleton takes True or False, not {keep_skeleton!r}")
        self._revived, self._earlier, self._journal = revived, earlier, journal
        self._keeps_skeleton, self._rig = keep_skeleton, rig
        chosen = bake_owners.with_chains([*bake_owners.constrained(given), *revived.owners])
        if not chosen:
            raise ValueError("There is nothing to bake: none of the owners has a Tether constraint")
        controls = self._controls = controls_of(chosen)
        chosen = list(dict.fromkeys(chosen + bake_owners.constrained(controls)))  # They ride on their limb.
        self._put_away = unneeded(controls, chosen) if keep_skeleton else []
        self._chosen = [ref for ref in chosen if ref not in self._put_away]
        others = (
            skeleton.relatives_of(chosen, with_objects=rig is None)
            if keep_skeleton
            else bake_owners.pieces_below(chosen)
        )
        self._recorded = self._with_chains(chosen + others)
        self._readouts = values.readouts_of(self._recorded)
        self._recordings: dict[Take, _Recording] = {}
        self._keyers: list[Keyer] = []
        self._warnings: list[str] = []
        self._problems: dict[tuple[TransformRef, str, str], str] = {}  # By owner, constraint and code.

    @contextmanager
    def baking(self, takes: list[Take], progress: Progress) -> Iterator[None]:
        """Record the takes and change the rig. The block is to `key` and `replay` them."""
        frames = sum(len(take.played) for take in takes)
        self._progress, self._frames_left = progress, 2 * frames
        bake_owners.check_size(self._recorded, frames)
        bake_owners.check_bakeable(self._chosen)
        self._states = self._live_states()
        self._journal.callback(set_channels, channels_of([*self._recorded, *self._revived.helpers.values()]))
        shown = Shown(self._recorded, frames, ignored=self._controls)
        with solved(*self._recorded, *shown.refs, *map(TransformRef, self._readouts)):
            self._recordings = {take: self._record(take, shown) for take in takes}
            self._change_rig()
            with Journal() as until_put_away:
                for stack in filter(None, map(find_stack, self._put_away)):
                    until_put_away.assign(stack, "enabled", False)
                yield
        progress.end()
        self._settle()

    def key(self, take: Take) -> Any:
        """Give each object its action for a take. Return the first."""
        recording, helpers = self._recordings[take], self._helpers
        for holder in {ref.object for ref in self._baked}:
            waking.follow(holder, is_put_to_sleep=True)
        with Journal() as staging:
            take.stage(staging)
            homes = {each: values.home_of(each) for each, owner in self._readouts.items() if owner in self._baked}
            holders = [ref.object for ref in (*self._baked, *helpers.values())] + [
                each.keyed for each in homes.values()
            ]
            keyers = {holder: Keyer(holder, take, recording.times, self._journal) for holder in dict.fromkeys(holders)}
            motions = [recording.motions[ref] for ref in self._baked]
            # A clip's own keys are exact between frames too.
            kept = {each.ref: each for each in motions if take.is_clip and self._is_as_keyed(each)}
            for ref, motion in kept.items():
                keyers[ref.object].keep(ref, motion.first_values)
            for ref, columns in curves_for([each for each in motions if each.ref not in kept], helpers):
                keyers[ref.object].key(ref, columns)
            for readout, home in homes.items():
                keyers[home.keyed].add_curve(home.path, 0, "Tether", recording.values[readout])
            for holder, keyer in keyers.items():
                take.add_keys(keyer)
                keyer.finish(partial(self._is_wanted, holder))
        self._keyers += keyers.values()
        return keyers[self._baked[0].object].action

    def replay(self, take: Take) -> Error:
        """Compare what the scene plays now with what was recorded for a take."""
        with Journal() as staging:
            take.stage(staging)
            compare = self._recordings[take].replay.compare
            return max((compare(*each) for each in self._play(take)), key=lambda error: error.size)

    def warn(self, message: str) -> None:
        self._warnings.append(message)

    def result(self, action: Any, error: Error) -> BakeResult:
        owners, helpers = [ref.owner for ref in self._baked], [ref.owner for ref in self._helpers.values()]
        problems = [text for (ref, *_), text in self._problems.items() if ref in self._baked]
        warning = " ".join(dict.fromkeys([*problems, *self._warnings]))
        return BakeResult(error.size, error.owner.owner, error.frame, owners, helpers, action, error.channel, warning)

    def _with_chains(self, refs: list[TransformRef]) -> list[TransformRef]:
        return [ref for ref in bake_owners.with_chains(refs) if ref not in self._put_away]

    def _play(self, take: Take) -> Iterator[tuple[float, Any]]:
        frames = take.played
        share = len(frames) / max(self._frames_left, len(frames))
        self._frames_left -= len(frames)
        return ((frame, go_to(frame)) for frame in self._progress.over(frames, share))

    def _live_states(self) -> dict[TransformRef, live_state.LiveState]:
        drivers, played = cache(live_state.drivers_in), cache(live_state.played_channels)
        tied = {ref for chain in bake_owners.limb_chains() for ref in chain}
        tied |= {ref for ref in self._recorded if self._keeps_skeleton or bake_owners.is_piece(find_stack(ref))}
        return {
            ref: live_state.live_state_of(ref, drivers(ref.object), played(ref.object), is_tied=ref in tied)
            for ref in self._recorded
        }

    def _record(self, take: Take, shown: Shown) -> _Recording:
        frames = take.played
        motions = {ref: Motion(ref, len(frames)) for ref in self._recorded}
        times = np.empty(len(frames))
        read: dict[Any, Floats] = {readout: np.empty(len(frames)) for readout in self._readouts}
        with Journal() as staging:
            take.stage(staging)
            replay = Replay(shown, channels_near(self._recorded, [*self._readouts]))
            for row, (frame, depsgraph) in enumerate(self._play(take)):
                times[row] = take.time(frame, depsgraph)
                replay.record(frame, depsgraph)
                self._note_problems(take, frame, depsgraph)
                for motion in motions.values():
                    motion.record(row, depsgraph)
                for readout, column in read.items():
                    column[row] = readout.evaluated_get(depsgraph).matrix_world.translation.x
        for motion in motions.values():
            if (broken := motion.first_broken_row()) is not None:
                raise ValueError(
                    f"Cannot bake {motion.ref}: its pose is not finite at frame {frames[broken]:g}. "
                    "Fix the keys, drivers or parent that give it NaN or infinity"
                )
        return _Recording(times, motions, read, replay)

    def _note_problems(self, take: Take, frame: float, depsgraph: Any) -> None:
        """The keys hold what was shown, so the error cannot tell of a constraint that failed."""
        for ref in self._recorded:
            for code, name, message in problems_of(ref, depsgraph):
                what = f'"{name}" of {ref}' if name else f"The stack of {ref}"
                text = f"{what} was baked with the problem {code}, first at {take.place_of(frame)}: {message}"
                self._problems.setdefault((ref, name, code), text)

    def _change_rig(self) -> None:
        """Settle which owners are keyed, and give them their helpers. All takes share both."""
        journal, spare = self._journal, self._revived.helpers
        takes = [each.motions for each in self._recordings.values()]
        sheared: set[TransformRef] = set()
        if self._keeps_skeleton:
            others = [ref for motions in takes for ref in skeleton.fit(motions, self._chosen)]
        else:
            sheared = {
                ref for motions in takes for ref, each in motions.items() if not each.helper and is_sheared(each)
            }
            sheared |= set(spare)
            # A live piece finds its rig space through the pieces above it, and would take a helper for the rig's root.
            others = bake_owners.pieces_below(ref for ref in self._chosen if ref in sheared)
        baked = self._baked = self._with_chains(self._chosen + others)
        bake_owners.check_bakeable(baked)
        if self._rig:
            _check_one_action(self._rig, baked, sheared)
        self._helpers = {ref: helper for ref in baked if (helper := takes[0][ref].helper)}
        journal.callback(set_channels, channels_of(self._helpers.values()))
        self._helpers |= add_helpers([ref for ref in baked if ref in sheared], spare, journal)
        moved = [skeleton.moved_heads(motions[ref] for ref in baked) for motions in takes if self._keeps_skeleton]
        self._disconnected = dict.fromkeys(ref for refs in (self._revived.disconnected, *moved) for ref in refs)
        skeleton.disconnect_bones(self._disconnected, journal)
        self._removed = [*spare.values(), *self._put_away] if self._keeps_skeleton else []
        remove_helpers(self._removed, journal)
        succession.drop_bakes_of(self._removed, journal)
        for readout, owner in self._readouts.items():
            if owner in baked:
                values.follow_keys(readout, journal)
        misled = bake_owners.in_native_chains(self._helpers)
        self._asleep = bake_owners.with_chains([*misled, *bake_owners.referring_to(self._put_away)])
        recorded = cache(live_state.remembered_in)  # Those that are baked as they play have kept their records.
        for ref in baked:
            state = recorded(ref.object).get(ref)
            live_in = origins.made_without(self._earlier.get(ref.object, ()), state or self._revived.states.get(ref))
            if not (state and state.hanging):
                now = self._states[ref]
                state = replace(state, hanging=now.hanging) if state else replace(now, can_wake=True)
            can_wake = state.can_wake and ref not in self._asleep
            live_state.remember(ref, replace(state, can_wake=can_wake, live_in=live_in, is_unbaked=False), journal)
        left_out = [ref for ref in self._revived.states if ref not in (*baked, *self._put_away)]
        remember_unbaked(left_out, self._revived, self._earlier, journal)
        self._live_paths = bake_owners.live_settings([*baked, *self._put_away])
        silenced = {(ref.object, path) for ref in baked for path in live_state.replaced_paths(ref).values()}
        self._read_by_drivers = cache(partial(bake_owners.settings_read_by_drivers, silenced, self._live_paths))

    def _settle(self) -> None:
        """Have the new bakes take their place among the earlier ones."""
        journal, revived = self._journal, self._revived
        staying, warnings = succession.succeed(self._keyers, self._earlier, journal)
        self._warnings += warnings
        rests = {ref: self._states[ref].channels for ref in self._baked if ref not in revived.owners}
        helpers = dict.fromkeys(self._helpers.values(), live_state.AT_REST)
        for holder, earlier in staying.items():
            if self._keeps_skeleton:
                needy = [each for each in earlier if revived.needed_by(holder, each) & revived.helpers.keys()]
                earlier = succession.outlasting(holder, earlier, needy, journal)
                succession.drop_keys_of(revived.helpers.values(), {holder: earlier}, journal)
            of_bones, of_helpers = (
                live_state.channels_by_path({ref: each[ref] for ref in each if ref.object == holder and ref.bone})
                for each in (rests, helpers)
            )
            keyers = [each for each in self._keyers if each.holder == holder]
            names = [each.name for each in succession.hold_in(earlier, of_bones, of_helpers, journal)]
            taken = {keyer.name for keyer in keyers}
            if held := listed(f"{name} Edited" if name in taken else name for name in names):
                self.warn(f"Keys that hold the newly baked bones still were added to {held}.")
            staying[holder] = [*earlier, *(each.action for each in keyers)]
            left = succession.unbaked_clips(holder, staying[holder]) if holder.pose else []
            for keyer in keyers:
                origins.mark(keyer.action, replace(keyer.origin, left=[each.name for each in left]))
            in_scene = {strip.action for strip in playing_strips(holder.animation_data)}
            if any(ref.object == holder for ref in self._asleep):
                self._note_asleep(holder, listed(each.name for each in left if each not in in_scene))
        journal.on_commit.append(partial(succession.keep_in_reach, staying))

    def _note_asleep(self, rig: Any, left: str) -> None:
        """`left` names the clips that have no bake."""
        cause = "needs a shear helper that Blender's own IK would bend"
        if not self._keeps_skeleton:
            if left:
                raise ValueError(f'Cannot bake "{rig.name}" without {left}: it {cause} in those clips. Bake all clips')
            self.warn(f'"{rig.name}" {cause}, so only its bakes play rightly until Unbake.')
        else:
            self.warn("The goals are put away, so until Unbake only the bakes show what they did.")
            self._warnings += [f"These clips are not baked yet: {left}."] * bool(left)

    def _is_as_keyed(self, motion: Motion) -> bool:
        ref = motion.ref
        return not (
            motion.is_changed() or ref in self._helpers or ref in self._disconnected or self._states[ref].drivers
        )

    def _is_wanted(self, holder: Any, path: str) -> bool:
        if not path.startswith("tether."):
            return not any(ref.object == holder and path.startswith(ref.owner.path_from_id()) for ref in self._removed)
        path = shim.indexed_path(holder, path)
        is_read = path.startswith(self._live_paths.get(holder, ()))
        if is_read:
            self.warn(
                f'The bake of "{holder.name}" keeps its keys for constraints that are still live, and needs Tether '
                "for those."
            )
        elif is_read := path in self._read_by_drivers(holder):
            self.warn(f'The bake of "{holder.name}" keeps its keys for settings that drivers read, which need Tether.')
        return is_read


def _check_one_action(rig: Any, baked: list[TransformRef], sheared: set[TransformRef]) -> None:
    if other := next((ref for ref in baked if ref.object != rig), None):
        raise ValueError(f'Cannot bake the clips of "{rig.name}": {other} is in a limb with it. Bake the present clip')
    if TransformRef(rig) in sheared:
        raise ValueError(f'Cannot bake the clips of "{rig.name}": the object itself has shear. Use Keep Skeleton')
