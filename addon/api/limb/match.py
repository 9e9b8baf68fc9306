"""Switch a Reach limb between IK and FK without a jump."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import islice
from math import ceil, floor
from numbers import Real
from typing import Any

import bpy
import numpy as np

from ...data import edits, resting
from ...data.stacks import Owner, TransformRef, find_stack
from ...engine.graph.relations import parent_of
from ...engine.results.owner import solved
from ...kinds.limb.reach import RideLimb
from ...maths.arrays import Floats, norm
from ...maths.tolerances import NOTICEABLE, SAME_VALUE
from .. import editing
from ..shown import Shown
from ..timeline import OnProgress, Progress, frame_of, go_to, scrubbing, time_of
from .match_channels import channels_for
from .match_keys import Lap, Track, check_writable, clip_range, lap_of, write_keys
from .match_samples import STRETCH_CHANNELS, Limb, Sample, Sampler, span
from .pieces import constraints_of

MAX_FRAMES = 20_000
_LAST_FRAME = 1_048_574  # Blender's own limit, either side of zero.
_APART = 0.02  # In frames. Blender merges keys that are much nearer.


def match(end: Owner, to: str, frames: Iterable[int] | None = None, *, on_progress: OnProgress = None) -> float:
    """Switch the Reach limb of a hand or foot to "IK" or "FK" so that it keeps its pose, and return how far it moved.

    To IK this places the target and the pole, and to FK it poses the chain. With `frames` it does so at each of them,
    and keys that. Raises ValueError, and changes nothing, for what cannot be matched.
    """
    limb, progress = Limb.of(end, to), Progress(on_progress)
    if frames is not None:
        return _match_frames(limb, to, _checked_frames(frames), progress)
    return _match_now(limb, to, _Run.set)


def switch_from_now(end: Owner, to: str) -> float:
    """Match the present pose, and key that so that it holds from this frame on, as auto-keying would."""
    scene: Any = bpy.context.scene
    limb, number = Limb.of(end, to), scene.frame_current
    first = floor(min(scene.frame_start, frame_of((clip_range(limb.holders) or (_LAST_FRAME,))[0])))
    earlier = range(max(first, number - MAX_FRAMES), number)
    return _match_now(limb, to, partial(_Run.key, edges=earlier[-1:], others=earlier, lap=None))


def clip_frames(end: Owner) -> range:
    """Return the frames of the clip that a limb's rig plays; if it plays none, the scene's."""
    scene: Any = bpy.context.scene
    if (times := clip_range(Limb.of(end, "FK").holders)) is None:
        return range(scene.frame_start, scene.frame_end + 1)
    return range(floor(frame_of(times[0])), ceil(frame_of(times[1])) + 1)


def _checked_frames(frames: Any) -> list[float]:
    if isinstance(frames, str) or not isinstance(frames, Iterable):
        raise ValueError(f"frames must be a list or range of frame numbers, not {frames!r}")
    numbers = list(islice(frames, MAX_FRAMES + 1))
    if not 0 < len(numbers) <= MAX_FRAMES:
        raise ValueError(f"frames must have from 1 to {MAX_FRAMES:,} entries")
    for number in numbers:
        if not (
            isinstance(number, Real) and -_LAST_FRAME <= float(number) <= _LAST_FRAME and float(number).is_integer()
        ):
            raise ValueError(f"frames must be whole numbers from {-_LAST_FRAME} to {_LAST_FRAME}, not {number!r}")
    return sorted(set(map(float, numbers)))


def _match_now(limb: Limb, to: str, write: Callable[["_Run", ExitStack], None]) -> float:
    scene: Any = bpy.context.scene
    shown = _measure_of(limb, 1)
    with solved(*limb.parts, *shown.refs), ExitStack() as undo:
        run = _Run(limb, to, shown, lambda _: bpy.context.evaluated_depsgraph_get(), Progress(None))
        run.sample([scene.frame_current + scene.frame_subframe], [])
        error = max(run.write_and_measure(write, undo))
        undo.pop_all()
    return error


def _match_frames(limb: Limb, to: str, numbers: list[float], progress: Progress) -> float:
    """Key the frames. If the keys can simply be held or repeated beyond them, they are; else the switch ends there."""
    scene: Any = bpy.context.scene
    first, last = map(frame_of, clip_range(limb.holders) or (time_of(numbers[0]), time_of(numbers[-1])))
    lap = lap_of(limb.holders)
    start, end = (frame_of(lap.first), frame_of(lap.last)) if lap else (first, last)
    beyond = end - start if lap else 1
    played = range(
        floor(min(scene.frame_start, first, numbers[0], start - beyond)),
        ceil(max(scene.frame_end, last, numbers[-1], end + beyond)) + 1,
    )
    switch = Track(limb.end, limb.name, "ik", np.empty(0)).curves().get(0)
    # The laps are alike, and one stands for all, unless some are switched by keys of their own.
    is_repeated = lap and (not switch or switch.modifiers)
    # An imported clip often starts and ends between frames, and a key beyond would lengthen it.
    is_rounded = numbers[0] in (floor(start), ceil(start)) and numbers[-1] in (floor(end), ceil(end))
    if start < end and (is_rounded or (is_repeated and numbers[0] <= start and end <= numbers[-1])):
        attempts = [
            ([start, *(each for each in numbers if start + _APART < each < end - _APART), end], start, end, lap)
        ]
    else:
        attempts = [(numbers, start, end, lap)] * (not lap or start <= numbers[0] <= numbers[-1] <= end)
    attempts.append((numbers, -np.inf, np.inf, None))

    compared = sorted({*_outside(played, numbers), *range(int(numbers[0]), int(numbers[-1]) + 1)})
    shown = _measure_of(limb, len(compared))
    with scrubbing([*limb.parts, *shown.refs]):
        for attempt in attempts:
            matched, low, high, lap = attempt
            edges = [each for each in (matched[0] - 1, matched[-1] + 1) if low <= each <= high]
            others = _outside(played if attempt is attempts[-1] else range(ceil(low), floor(high) + 1), matched)
            with ExitStack() as undo:
                run = _Run(limb, to, shown, go_to, progress)
                run.sample(matched, compared)
                inside, outside = run.write_and_measure(partial(_Run.key, edges=edges, others=others, lap=lap), undo)
                if attempt is attempts[-1] or outside <= 2 * inside + NOTICEABLE * run.size:
                    undo.pop_all()
                    break
    progress.end()
    return max(inside, outside)


def _outside(frames: range, matched: list[float]) -> list[float]:
    before, after = range(frames.start, ceil(matched[0])), range(floor(matched[-1]) + 1, frames.stop)
    return [*before[-MAX_FRAMES:], *after[:MAX_FRAMES]]


def _measure_of(limb: Limb, count: int) -> Shown:
    controls = list(limb.controls.values())
    return Shown(limb.chain, count, ignored=[*controls, *_riding_parents(controls)])


def _riding_parents(controls: Iterable[TransformRef]) -> list[TransformRef]:
    parents = [parent_of(each) for each in controls if each.exists()]
    return [parent for parent in parents if parent and constraints_of(parent, RideLimb.kind)]


class _Run:
    """One try: sample the limb, write, and measure what that has changed."""

    def __init__(self, limb: Limb, to: str, shown: Shown, go: Callable[[float], Any], progress: Progress) -> None:
        self._limb, self._to, self._shown, self._go, self._progress = limb, to, shown, go, progress
        self._samples: list[Sample] = []
        self._before: dict[float, Any] = {}  # What was shown, by frame.
        self.size = 0.0

    def sample(self, matched: list[float], compared: list[float]) -> None:
        sampler, wanted = Sampler(self._limb, self._to), set(matched)
        for number in self._progress.over(sorted({*matched, *compared}), 0.5):
            depsgraph = self._go(number)
            self._before[number] = self._shown.sample(depsgraph)
            if number in wanted and (sample := sampler.take(number, depsgraph)):
                self._samples.append(sample)
        if not self._samples:
            limb = self._limb
            raise ValueError(
                f'"{limb.name}" of {limb.end} does not act; enable it and its stack, and give them influence'
            )
        self.size = span(self._samples[0].poses)

    def write_and_measure(self, write: Callable[["_Run", ExitStack], None], undo: ExitStack) -> tuple[float, float]:
        """Return how far anything has moved from the first matched frame to the last, and outside them."""
        samples, limb = self._samples, self._limb
        attempt = undo.enter_context(ExitStack())
        write(self, attempt)
        stretch = [key for key in samples[0].channels if self._to == "IK" and key[0] in limb.chain]
        is_pole_carried = self._to == "IK" and _riding_parents(limb.controls.values())
        for correct in [self._place_pole] * bool(is_pole_carried) + [self._keep_stretch] * bool(stretch):
            if [each for each in self._progress.over(samples, 0.3) if correct(each, self._go(each.number))]:
                attempt.close()
                write(self, attempt)
        gaps = {False: 0.0, True: 0.0}
        for number in self._progress.over(list(self._before), 0.9):
            is_outside = not samples[0].number <= number <= samples[-1].number
            gaps[is_outside] = max(gaps[is_outside], self._shown.gap(self._before[number], self._go(number)).length)
        return gaps[False], gaps[True]

    def set(self, undo: ExitStack) -> None:
        """Pose the limb without keys."""
        for track in self._checked_tracks(is_keyed=False):
            if self._is_stretch(track):
                self._give_rest(track, undo)
            undo.callback(track.set, track.read())
            track.set(track.values[0])

    def key(self, undo: ExitStack, edges: Sequence[float], others: Sequence[float], lap: Lap | None) -> None:
        """Key the samples. The limb stays as it is at `edges`, and where new curves cover strips, at all `others`."""
        tracks, times = self._checked_tracks(is_keyed=True), [sample.time for sample in self._samples]
        ends = [end for end in lap[:2] if not times[0] - 0.5 < end < times[-1] + 0.5] if lap else []
        bare = [track for track in tracks if len(track.curves()) < track.values.shape[1]]
        for track in bare:
            track.kept = dict.fromkeys([*map(time_of, edges), *ends], track.read())
        if covering := [track for track in bare if track.is_in_strips() and edges]:
            with scrubbing([]):
                for number in self._progress.over(sorted({*edges, *others}), 0.2):
                    go_to(number)
                    for track in covering:
                        track.kept[time_of(number)] = track.read()
        for track in tracks:
            if track.constraint or self._is_stretch(track) or (track in bare and not track.is_in_strips()):
                self._give_rest(track, undo)
        for track in tracks:
            undo.callback(edits.quietly()(track.set), track.read())
            write_keys(track, times, list(map(time_of, edges)), lap, undo)
            edits.note_structure_edit(track.ref.object)
            track.ref.object.update_tag(refresh={"TIME"})

    def _place_pole(self, sample: Sample, depsgraph: Any) -> bool:
        """A pole that rides on the line to the goal can only be placed once the goal is."""
        pole = self._limb.controls.get("pole_target") or self._limb.controls["target"]
        before = sample.channels[pole, "location"]
        sample.channels[pole, "location"] = channels_for({pole: sample.wanted[pole]}, depsgraph, {})[pole, "location"]
        return bool(np.abs(sample.channels[pole, "location"] - before).max() > SAME_VALUE * self.size)

    def _keep_stretch(self, sample: Sample, depsgraph: Any) -> bool:
        """Leave the stretch in the channels if Reach does not give it again, as when the limb has since been bent."""
        poses = self._limb.poses(depsgraph)
        growth = norm(poses[-1, :3, :3]).max() / norm(sample.poses[-1, :3, :3]).max()
        if norm((poses - sample.poses)[:, :3, 3]).max() <= NOTICEABLE * self.size and abs(growth - 1) < 0.25:
            return False
        sample.channels.update({key: values for key, values in sample.present.items() if key[0] in self._limb.chain})
        return True

    def _checked_tracks(self, *, is_keyed: bool) -> list[Track]:
        """Return what is to be written: all that changes, and when keying, the channels that pose the limb anyway."""
        limb, samples, tracks = self._limb, self._samples, []
        for key in samples[0].channels:
            ref, name = key
            values, turns = np.array([sample.channels[key] for sample in samples]), name.startswith("rotation")
            is_changed = _differ(values, [sample.present[key] for sample in samples], name, self.size)
            if ref in limb.chain:
                is_written = is_changed or (is_keyed and turns and self._to == "FK")
            else:
                is_main = name == "location" or (
                    turns and ref == limb.controls["target"] and limb.reach.end_rotation == "TARGET"
                )
                is_written = is_main and (is_changed or is_keyed)
            if is_written:
                tracks.append(Track(ref, "", name, values))
        ones = np.ones((len(samples), 1))
        tracks.append(Track(limb.end, limb.name, "ik", ones * (self._to == "IK")))
        if any(before != after for before, after in (sample.flip for sample in samples)):
            tracks.append(Track(limb.end, limb.name, "flip", ones * [[sample.flip[1]] for sample in samples]))
        for control in limb.controls.values() if self._to == "IK" else ():
            # The controls of an Offset limb ride on the clip. Without that they are plain IK controls.
            tracks += [
                Track(control, ride.name, "influence", 0 * ones) for ride in constraints_of(control, RideLimb.kind)
            ]
        for track in tracks:
            check_writable(track, is_keyed=is_keyed)
        return tracks

    def _is_stretch(self, track: Track) -> bool:
        return self._to == "FK" and not track.constraint and track.name in STRETCH_CHANNELS

    def _give_rest(self, track: Track, undo: ExitStack) -> None:
        """Have the clips that do not key a track play it as they do now."""
        if track.constraint:
            rest = resting.apart_from_keys(track.struct, track.name)
            rest = rest or (None if track.curves() or track.is_in_strips() else track.read())
        else:
            if find_stack(track.ref) is None:
                editing.stack(track.ref.owner)
                undo.callback(editing.release_unused, [track.ref])
            rest = self._samples[0].present[track.ref, track.name].tolist()
        stored = resting.values(track.group).get(track.name)
        if rest and (stored is None or (track.constraint and rest != stored)):
            resting.store(track.group, track.name, rest)
            undo.callback(lambda: resting.store(track.group, track.name, stored))


def _differ(values: Floats, present: list[Floats], name: str, size: float) -> bool:
    return bool(np.abs(values - present).max() > SAME_VALUE * (size if name == "location" else 1))
