"""Stop existing keys at hard limits and snaps."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from ...data.animation import curves_in, drivers_of
from ...data.clips import check_own_action
from ...data.nla import playing_strips
from ...data.stacks import Owner, TransformRef, find_stack
from ...maths.arrays import Mask
from ..arguments import check_editable, refs_of
from ..timeline import OnProgress, Progress, scrubbing, time_of
from .channels import RotationChannels
from .clamp import Clamped, clamp_channels

_FRAME_DIGITS = 3  # Keys of different curves that agree this far are on one frame.


def clamp_keys(owners: Iterable[Owner] | Owner, *, on_progress: OnProgress = None) -> int:
    """Stop the location and rotation keys of the owners' active actions at their hard limits and snaps.

    What is shown at each key stays. Return how many keys changed, counting each F-curve's apart. Raises
    ValueError, and changes nothing, if an action is linked or something else plays it.
    """
    progress, refs = Progress(on_progress), [ref for ref in refs_of(owners) if find_stack(ref)]
    for ref in refs:
        check_editable(ref, is_posing=True)
    for holder in dict.fromkeys(ref.object for ref in refs):
        check_own_action(holder)
    found = clamp_keys_at(refs, lambda _frame: True, progress=progress)
    progress.end()
    return sum(int((each.before != each.after).sum()) for _, each in found)


def clamp_keys_at(
    refs: list[TransformRef],
    is_wanted: Callable[[float], bool],
    *,
    adds_keys: bool = False,
    progress: Progress | None = None,
) -> list[tuple[float, Clamped]]:
    """Do what `clamp_keys` does on some frames only, and return the changes with their frames.

    With `adds_keys`, a channel that has a key on a frame may gain one there on its other F-curves.
    """
    keyed: dict[float, dict[TransformRef, dict[str, Mask]]] = defaultdict(lambda: defaultdict(dict))
    for ref in refs:
        for name in ("location", RotationChannels(ref.owner).name):
            size = len(getattr(ref.owner, name))
            others = [curve.array_index for curve in editable_curves(ref, name) if adds_keys]
            for frame, index in keys_of(ref, name):
                keyed[frame][ref].setdefault(name, np.zeros(size, bool))[[index, *others]] = True
    if not (frames := sorted(filter(is_wanted, keyed))):
        return []
    found: list[tuple[float, Clamped]] = []
    proven: set[tuple[TransformRef, str]] = set()
    with scrubbing(refs) as go_to:
        # All are measured first, since a changed key changes the frames round it.
        for frame in (progress or Progress(None)).over(frames, 0.95):
            found += [(frame, each) for each in clamp_channels(keyed[frame], go_to(frame / time_of(1)), proven)]
        _write(found, adds_keys=adds_keys)
    return found


def _write(found: list[tuple[float, Clamped]], *, adds_keys: bool) -> None:
    """Change keys, and leave their types and handles."""
    plain: dict[tuple[TransformRef, str, int], dict[float, float]] = defaultdict(dict)
    options = set() if adds_keys else {"INSERTKEY_REPLACE"}
    for frame, (ref, name, before, after) in found:
        changed = np.flatnonzero(before != after).tolist()
        if adds_keys or playing_strips(ref.object.animation_data):
            # Blender's own keying allows for the NLA strips below, but goes through the whole curve for each key.
            setattr(ref.owner, name, after.tolist())
            for index in changed:
                ref.owner.keyframe_insert(name, index=index, frame=frame, options=options)
        else:
            for index in changed:
                plain[ref, name, index][frame] = after[index]
    for (ref, name, index), values in plain.items():
        curve = next(curve for curve in editable_curves(ref, name) if curve.array_index == index)
        for key in curve.keyframe_points:
            if (value := values.get(round(key.co.x, _FRAME_DIGITS))) is not None:
                key.co_ui.y = value
        curve.keyframe_points.handles_recalc()


def keys_of(ref: TransformRef, name: str) -> Iterator[tuple[float, int]]:
    """Yield the frame and index of each key in the active action that sets a channel's value, and may be changed."""
    for curve in editable_curves(ref, name):
        for key in curve.keyframe_points:
            frame = ref.object.animation_data.nla_tweak_strip_time_to_scene(key.co.x)
            yield round(frame, _FRAME_DIGITS), curve.array_index


def editable_curves(ref: TransformRef, name: str) -> Iterator[Any]:
    animation, path = ref.object.animation_data, ref.owner.path_from_id(name)
    if not (animation and animation.action):
        return
    driven = {curve.array_index for curve in drivers_of(ref.object) if curve.data_path == path and not curve.mute}
    for curve in curves_in(animation.action, animation):
        if curve.data_path == path and curve.array_index not in driven and _shows_its_keys(curve):
            yield curve


def _shows_its_keys(curve: Any) -> bool:
    is_off = any(each and (each.mute or each.lock) for each in (curve, curve.group))
    return not is_off and all(modifier.mute or modifier.type == "CYCLES" for modifier in curve.modifiers)
