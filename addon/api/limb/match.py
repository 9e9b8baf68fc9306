"""Switch a Reach limb between IK and FK without a jump."""

from collections.abc import Iterable, Sequence
from itertools import islice
from numbers import Real
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...data.stacks import Owner, TransformRef, existing_stack, find_stack
from ...engine.graph.parenting import read_pose
from ...engine.helpers.members import chain_members
from ...engine.results.owner import OwnerResult, inspect, problems_of, solved
from ...engine.runtime.chains import ChainResult
from ...kinds.core.run import run_steps
from ...kinds.core.step import Step
from ...kinds.core.stored import Constraint
from ...kinds.limb import reach_match
from ...kinds.limb.reach import Reach
from ...maths.arrays import Floats, as_matrix, invert, norm
from ...maths.scalar import Affine, compose
from ...maths.tolerances import SAME_POSE, SAME_VALUE
from ..arguments import check_editable, editable_ref
from ..timeline import scrubbing
from .match_channels import Channels, channels_for
from .match_keys import Track, check_writable, clip_range, write_keys

MAX_FRAMES = 20_000
_LAST_FRAME = 1_048_574  # Blender's own limit, either side of zero.
_GIRTH = 0.1  # In the limb's length: how far from a joint a turn is measured.


class _Limb(NamedTuple):
    end: TransformRef
    name: str
    chain: list[TransformRef]  # From the base to the end.
    controls: dict[str, TransformRef]  # By the name of the reference.

    @property
    def reach(self) -> Constraint:
        return existing_stack(self.end).constraints[self.name]

    @property
    def parts(self) -> list[TransformRef]:
        return [*self.chain, *self.controls.values()]


class _Sample(NamedTuple):
    """One frame, before the switch."""

    number: int
    time: float
    shown: Floats  # The chain's world matrices.
    channels: Channels  # Those that will give the same.
    changed: set[tuple[TransformRef, str]]
    flip: tuple[bool, bool]  # As it is, and as it will be.


def match(end: Owner, to: str, frames: Iterable[int] | None = None) -> float:
    """Switch the Reach limb of a hand or foot to "IK" or "FK" so that it keeps its pose, and return how far it moved.

    To IK this places the target and the pole, and to FK it poses the chain. With `frames` it does so at each of them,
    and keys that. Raises ValueError, and changes nothing, for what cannot be matched.
    """
    limb = _limb_of(end, to)
    if frames is None:
        return _match_now(limb, to)
    numbers = _checked_frames(frames)
    first, last = clip_range([part.object for part in limb.parts]) or (np.inf, -np.inf)
    edges = [numbers[0] - 1] * (first <= _time_of(numbers[0] - 1)) + [numbers[-1] + 1] * (
        last >= _time_of(numbers[-1] + 1)
    )
    return _match_frames(limb, to, numbers, edges)


def switch_from_now(end: Owner, to: str) -> float:
    """Match the present pose, and key that so that it holds from this frame on, as auto-keying would."""
    scene: Any = bpy.context.scene
    limb, number = _limb_of(end, to), scene.frame_current
    return _match_now(limb, to, edges=[number - 1] * (number > scene.frame_start))


def clip_frames(end: Owner) -> range:
    """Return the frames of the clip that a limb's rig plays; if it plays none, the scene's."""
    scene: Any = bpy.context.scene
    if (times := clip_range([part.object for part in _limb_of(end, "FK").parts])) is None:
        return range(scene.frame_start, scene.frame_end + 1)
    first, last = (round(time / _time_of(1), 2) for time in times)
    return range(int(np.floor(first)), int(np.ceil(last)) + 1)


def _time_of(number: int) -> float:
    """Time stretching moves a frame's keys off its number."""
    render: Any = bpy.context.scene.render
    return float(number * render.frame_map_old / render.frame_map_new)


def _checked_frames(frames: Any) -> list[int]:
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
    return sorted(set(map(int, numbers)))


def _limb_of(owner: Owner, to: str) -> _Limb:
    if to not in ("IK", "FK"):
        raise ValueError(f'Match goes to "IK" or "FK", not {to!r}')
    stack = find_stack(end := editable_ref(owner))
    found = [each for each in (stack.constraints if stack else ()) if each.kind == Reach.kind]
    if not found:
        raise ValueError(f"{end} has no Reach constraint; Match takes the hand or foot that has one")
    reach = next((each for each in found if each.enabled), found[0])
    given = {"target": (reach.target, reach.subtarget), "pole_target": (reach.pole_target, reach.pole_subtarget)}
    controls = {name: TransformRef.referred(*each) for name, each in given.items() if each[0]}
    if to == "IK" and "target" not in controls:
        raise ValueError(f'"{reach.name}" of {end} has no target to match; give it one')
    limb = _Limb(end, reach.name, [*chain_members(end, reach), end], controls)
    for part in controls.values() if to == "IK" else limb.chain:
        check_editable(part, is_posing=True)
    check_editable(end, is_posing=True)
    return limb


def _match_now(limb: _Limb, to: str, edges: list[int] | None = None) -> float:
    """Key it if there are `edges`, which may be none."""
    with solved(*limb.parts) as depsgraph:
        if (sample := _Sampler(limb, to).take(depsgraph)) is None:
            raise _switched_off(limb)
        tracks = _tracks(limb, to, [sample], is_keyed=edges is not None)
        if edges is None:
            for track in tracks:
                track.set(track.values[0])
        else:
            write_keys(tracks, [sample.time], [_time_of(edge) for edge in edges])
        return _distance(sample.shown, _shown(limb, bpy.context.evaluated_depsgraph_get()))


def _match_frames(limb: _Limb, to: str, numbers: list[int], edges: list[int]) -> float:
    sampler = _Sampler(limb, to)
    with scrubbing(limb.parts) as go_to:
        if not (samples := [sample for number in numbers if (sample := sampler.take(go_to(number)))]):
            raise _switched_off(limb)
        tracks = _tracks(limb, to, samples, is_keyed=True)
        write_keys(tracks, [sample.time for sample in samples], [_time_of(edge) for edge in edges])
        return max(_distance(sample.shown, _shown(limb, go_to(sample.number))) for sample in samples)


def _switched_off(limb: _Limb) -> ValueError:
    return ValueError(f'"{limb.name}" of {limb.end} does not act; enable it and its stack, and give them influence')


class _Sampler:
    """Takes frames in their order, so that rotations run on and the pole keeps one distance."""

    def __init__(self, limb: _Limb, to: str) -> None:
        self._limb, self._to = limb, to
        self._last: Channels = {}
        self._pole_distance = 0.0

    def take(self, depsgraph: Any) -> _Sample | None:
        """Return None where the constraint does not act."""
        limb, scene = self._limb, depsgraph.scene
        for problem in problems_of(limb.end, depsgraph):
            if problem.constraint in (limb.name, ""):
                raise ValueError(f"Cannot match {limb.end} at frame {scene.frame_current}. {problem.message}")
        result = inspect(limb.end, depsgraph)
        if not (result and result.chain and limb.name in result.names):
            return None
        index = result.names.index(limb.name)
        settings = result.steps()[index]
        poses = self._controls(result.chain, settings) if self._to == "IK" else self._members(result, index, settings)
        world = {ref: as_matrix(compose(result.chain.from_rig, pose)) for ref, pose in poses.items()}
        self._last = channels = channels_for(world, depsgraph, self._last)
        size = float(norm(np.diff([pose[3::4] for pose in result.chain.chain.poses], axis=0)).sum())
        changed = set()
        for (ref, name), values in channels.items():
            present = getattr(ref.within(ref.object.evaluated_get(depsgraph)), name)
            if np.abs(values - present[:]).max() > SAME_VALUE * (size if name == "location" else 1):
                changed.add((ref, name))
        flip = settings.flip, reach_match.keeps_flip(settings) if self._to == "IK" else settings.flip
        return _Sample(scene.frame_current, scene.frame_current_final, _shown(limb, depsgraph), channels, changed, flip)

    def _controls(self, result: ChainResult, settings: Step) -> dict[TransformRef, Affine]:
        self._pole_distance = self._pole_distance or reach_match.pole_distance(result.chain)
        controls = reach_match.controls_for(result.chain, result.aimed, result.wanted, settings, self._pole_distance)
        return {self._limb.controls[name]: pose for name, pose in controls.items()}

    def _members(self, owner: OwnerResult, index: int, settings: Step) -> dict[TransformRef, Affine]:
        result = owner.chain
        assert result is not None
        poses = result.bent.poses if result.bent and settings.ik > 0 else result.chain.poses
        if poses is not result.chain.poses and index:
            # In FK the constraints above will act on this pose. A soft one, or one that tilts, would act twice.
            end = owner.pose(as_matrix(compose(result.from_rig, poses[-1])))
            again = run_steps(owner.steps()[:index], end)
            if not all(
                np.allclose(getattr(again, each), getattr(end, each), SAME_POSE, SAME_VALUE)
                for each in ("position", "linear")
            ):
                poses = reach_match.unlimited(result.chain, poses, result.aimed, settings)
        return dict(zip(self._limb.chain, poses, strict=True))


def _tracks(limb: _Limb, to: str, samples: Sequence[_Sample], *, is_keyed: bool) -> list[Track]:
    """Return what is to be written: all that changes, and when keying, the channels that pose the limb anyway."""
    reach, tracks = limb.reach, []
    for ref, name in samples[0].channels:
        turns = name.startswith("rotation")
        if to == "IK":
            is_main = name == "location" or (
                turns and ref == limb.controls["target"] and reach.end_rotation == "TARGET"
            )
        else:
            is_main = turns
        is_changed = any((ref, name) in sample.changed for sample in samples) and (is_main or to == "FK")
        if is_changed or (is_main and is_keyed):
            values = np.array([sample.channels[ref, name] for sample in samples])
            tracks.append(Track(ref.object, ref.owner, name, ref.bone or "Object Transforms", values))
    settings = {"ik": [to == "IK"] * len(samples)}
    if any(before != after for before, after in (sample.flip for sample in samples)):
        settings["flip"] = [sample.flip[1] for sample in samples]
    for name, steps in settings.items():
        values = np.array(steps, dtype=float)[:, None]
        tracks.append(Track(limb.end.object, reach, name, limb.end.bone or limb.name, values, is_stepped=True))
    for track in tracks:
        check_writable(track, is_keyed=is_keyed)
    return tracks


def _shown(limb: _Limb, depsgraph: Any) -> Floats:
    return np.array([read_pose(ref, ref.object.evaluated_get(depsgraph)) for ref in limb.chain])


def _distance(before: Floats, after: Floats) -> float:
    """Return how far the joints, or the flesh round them, have moved in the world."""
    girth = _GIRTH * norm(np.diff(before[:, :3, 3], axis=0)).sum()
    turned = (after - before)[:, :3, :3] @ invert(before)[:, :3, :3]
    return float(max(norm((after - before)[:, :3, 3]).max(), girth * norm(turned).max()))
