"""Key what Match has worked out into the active action, so that its other frames play as they did."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...data import edits, nla, resting
from ...data import raw_settings as raw
from ...data.animation import curves_in, drivers_of, indexed_path
from ...data.clips import check_own_action
from ...data.stacks import TransformRef, existing_stack
from ...maths.arrays import Floats
from ...maths.tolerances import SAME_POSE

_SAME_TIME = 0.01  # In frames. Blender replaces a key that is this near, and keeps its time.
_BATCH = 32  # Each insertion takes as long as its curve is, so keys are taken out again this many at a time.
_CYCLE_SETTINGS = ("mode_before", "mode_after", "cycles_before", "cycles_after")
_KEY_FIELDS = {
    **dict.fromkeys(("co", "handle_left", "handle_right"), (np.float32, 2)),
    **dict.fromkeys(("back", "amplitude", "period"), (np.float32, 1)),
    **dict.fromkeys(("interpolation", "easing", "type", "handle_left_type", "handle_right_type"), (np.int32, 1)),
}
_KEY = np.dtype([(name, kind, (size,)) for name, (kind, size) in _KEY_FIELDS.items()])
_CONSTANT, _LINEAR = 0, 1  # Blender's numbers for these interpolations.

Keys = np.ndarray  # Of `_KEY`.


@dataclass(eq=False)
class Track:
    """The values that one channel or setting is to have."""

    ref: TransformRef
    constraint: str  # Empty for a channel of the owner itself.
    name: str
    values: Floats  # A row for each matched time.
    kept: dict[float, list[float]] = field(default_factory=dict)  # As it plays at other times, for a curve that is new.

    @property
    def struct(self) -> Any:
        return existing_stack(self.ref).constraints[self.constraint] if self.constraint else self.ref.owner

    @property
    def group(self) -> Any:
        """What stores its resting value."""
        return self.struct if self.constraint else existing_stack(self.ref)

    @property
    def path(self) -> str:
        return str(self.struct.path_from_id(self.name))

    @property
    def label(self) -> str:
        return f"{self.struct.bl_rna.properties[self.name].name} of {self.ref}"

    def read(self) -> list[float]:
        return raw.read(self.struct, self.name)

    def set(self, values: Sequence[float]) -> None:
        setattr(self.struct, self.name, raw.as_value(self.struct, self.name, list(values)))

    def curves(self, user: Any = None) -> dict[int, Any]:
        """Return its curves in the active action, or in a strip's, by index."""
        holder, path = self.ref.object, self.path
        user = user or holder.animation_data
        curves = curves_in(user.action, user) if user and user.action else ()
        return {curve.array_index: curve for curve in curves if indexed_path(holder, curve.data_path) == path}

    def is_in_strips(self) -> bool:
        animation = self.ref.object.animation_data
        strips = [] if not animation or animation.use_tweak_mode else nla.playing_strips(animation)
        return any(self.curves(each) for strip in strips for each in (strip, *strip.strips))


class Lap(NamedTuple):
    """The stretch of a clip that Cycles modifiers repeat, in the scene's time."""

    first: float
    last: float
    settings: dict[str, Any]  # Of the modifiers.
    travels: bool  # Whether some curve goes on from where each lap ended.


def check_writable(track: Track, *, is_keyed: bool) -> None:
    """Raise ValueError if a track cannot be set, or keyed, so that it shows and nothing else changes."""
    holder, path = track.ref.object, track.path
    if any(indexed_path(holder, each.data_path) == path and not each.mute for each in drivers_of(holder)):
        raise ValueError(f"{track.label} is driven, so Match cannot set it. Remove or mute the driver")
    if not (is_keyed and (animation := holder.animation_data)):
        return
    check_own_action(holder)
    if any(each and (each.lock or each.mute) for curve in track.curves().values() for each in (curve, curve.group)):
        raise ValueError(f"The keys of {track.label} are locked or muted; release them first")
    if any(curve.sampled_points for curve in track.curves().values()):
        raise ValueError(f"{track.label} is stored as samples; use Samples to Keys in the Graph Editor first")
    if not animation.use_tweak_mode and (heard := [each for each in nla.playing_tracks(animation) if each.strips]):
        if heard[0].is_solo:
            raise ValueError(f'The NLA track "{heard[0].name}" plays solo, so new keys would not show. Tweak its strip')
        if not animation.action_influence:
            raise ValueError(f'The active action of "{holder.name}" has no influence, so its keys would not show')


def clip_range(holders: Sequence[Any]) -> tuple[float, float] | None:
    """Return the first and last time of what these objects play, or None if they play nothing."""
    times = []
    for animation in (holder.animation_data for holder in holders if holder.animation_data):
        if animation.action and curves_in(animation.action, animation):
            times += [animation.nla_tweak_strip_time_to_scene(time) for time in animation.action.frame_range]
        if not animation.use_tweak_mode:
            times += [time for strip in nla.playing_strips(animation) for time in (strip.frame_start, strip.frame_end)]
    return (min(times), max(times)) if times else None


def lap_of(holders: Sequence[Any]) -> Lap | None:
    """Return the lap that most cyclic curves of these objects' active actions have, if there are any."""
    found = [
        (tuple(sorted(map(animation.nla_tweak_strip_time_to_scene, curve.range()))), cycles)
        for animation in (holder.animation_data for holder in holders if holder.animation_data)
        for curve in (curves_in(animation.action, animation) if animation.action else ())
        if (cycles := _cycles(curve)) and not curve.mute
    ]
    if not found:
        return None
    times = Counter(times for times, _ in found).most_common(1)[0][0]
    every = [{name: getattr(cycles, name) for name in _CYCLE_SETTINGS} for each, cycles in found if each == times]
    settings = {name: "REPEAT" if value == "REPEAT_OFFSET" else value for name, value in every[0].items()}
    return Lap(times[0], times[1], settings, any("REPEAT_OFFSET" in each.values() for each in every))


def write_keys(track: Track, times: Sequence[float], edges: Sequence[float], lap: Lap | None, undo: ExitStack) -> None:
    """Replace a track's keys from the first time to the last. At `edges`, just outside them, it stays as it was.

    With a `lap`, its curves repeat. `undo` is given what takes all this back.
    """
    holder = track.ref.object
    _prepare_undo(track, undo)
    animation = holder.animation_data_create()

    def in_action(time: float) -> float:
        return float(animation.nla_tweak_strip_time_to_scene(time, invert=True))

    low, high = sorted(map(in_action, (times[0], times[-1])))
    old = {}
    for index, curve in track.curves().items():
        if curve.keyframe_points:
            if not lap and _cycles(curve):
                _check_within_cycle(track, curve, list(map(in_action, (times[0], times[-1], *edges))))
            for edge in edges:
                _split(curve, in_action(edge))
            old[index] = _keys_of(curve)
            curve.keyframe_points.clear()
    rows = dict(sorted([*track.kept.items(), *zip(times, track.values.tolist(), strict=True)]))
    made = _as_keyed(track, rows)
    for index, curve in track.curves().items():
        keys = made[index]
        if index in old:
            keys = np.concatenate([keys[_within(keys, low, high)], old[index][~_within(old[index], low, high)]])
        keys = keys[np.argsort(keys["co"][:, 0])]
        if track.constraint or len(rows) > len(edges) + 1:
            first = min(low, *map(in_action, edges), np.inf)
            is_new = _within(keys, first, high) if index in old else slice(None)
            keys["interpolation"][is_new] = _CONSTANT if track.constraint else _LINEAR
        _set_keys(curve, keys)
        _allow_for_modifiers(curve, keys, _within(keys, low, high))
        if lap and not curve.modifiers and np.allclose(curve.range(), sorted(map(in_action, lap[:2])), 0, _SAME_TIME):
            _repeat(curve, lap, travels=lap.travels and not track.constraint)


def _as_keyed(track: Track, rows: dict[float, list[float]]) -> dict[int, Keys]:
    """Return the keys that show these values at these times. Blender's own keying allows for NLA strips."""
    struct, group = track.struct, track.ref.bone or track.constraint or "Object Transforms"
    holder, path, items = track.ref.object, track.path, list(rows.items())
    made: dict[int, list[Keys]] = {}
    curves: dict[int, Any] = {}
    # A curve that picks its constraint by name is not one that Blender would key.
    named = [(curve, curve.data_path) for curve in track.curves().values() if curve.data_path != path]
    for curve, _ in named:
        curve.data_path = path
    with edits.quietly():
        for start in range(0, len(items), _BATCH):
            for time, values in items[start : start + _BATCH]:
                setattr(struct, track.name, raw.as_value(struct, track.name, values))
                if not _insert(struct, track.name, time, group):
                    raise ValueError(
                        f"{track.label} cannot be keyed at frame {time:g}: no key there would show, as where a strip "
                        "blends in or out, or another covers it. Play the action by itself, with the NLA off"
                    )
            for index, curve in (curves := curves or track.curves()).items():
                made.setdefault(index, []).append(_keys_of(curve))
                curve.keyframe_points.clear()
    for curve, spelling in named:
        curve.data_path = spelling
    keys = {index: np.concatenate(batches) for index, batches in made.items()}
    if track.constraint and nla.playing_strips(holder.animation_data):
        _allow_for_rest(track, curves[0], keys[0])
    return keys


def _insert(struct: Any, name: str, time: float, group: str) -> bool:
    try:
        return bool(struct.keyframe_insert(name, frame=time, group=group))
    except RuntimeError:
        return False


def _allow_for_rest(track: Track, curve: Any, keys: Keys) -> None:
    """Under an influence below 1, Blender has keyed a setting for a blend with its default, not its resting value."""
    animation, struct = track.ref.object.animation_data, track.struct
    rest, default = resting.apart_from_keys(struct, track.name), raw.default(struct, track.name)

    def uncovered() -> Floats:
        times = map(animation.nla_tweak_strip_time_to_scene, keys["co"][:, 0].tolist())
        return np.array([nla.blend(nla.tracks_at(animation, time), [curve.data_path], 0, 0)[1] for time in times])

    if rest and rest != default and isinstance(getattr(struct, track.name), float):
        without = uncovered()
        curve.keyframe_points.insert(0, 0)
        left = uncovered()
        curve.keyframe_points.clear()
        influence = 1 - left / np.maximum(without, SAME_POSE)
        _shift(keys, left * (default[0] - rest[0]) / np.maximum(influence, SAME_POSE))


def _allow_for_modifiers(curve: Any, keys: Keys, is_matched: Any) -> None:
    """What was sampled holds their noise already."""
    if any(not each.mute and each.type != "CYCLES" for each in curve.modifiers):
        _shift(keys, (keys["co"][:, 1] - list(map(curve.evaluate, keys["co"][:, 0].tolist()))) * is_matched)
        _set_keys(curve, keys)


def _shift(keys: Keys, steps: Floats) -> None:
    for name in ("co", "handle_left", "handle_right"):
        keys[name][:, 1] += steps


def _repeat(curve: Any, lap: Lap, *, travels: bool) -> None:
    keys, cycles = curve.keyframe_points, curve.modifiers.new("CYCLES")
    travels = travels and abs(keys[-1].co.y - keys[0].co.y) > SAME_POSE
    for name, value in lap.settings.items():
        setattr(cycles, name, "REPEAT_OFFSET" if travels and value == "REPEAT" else value)


def _cycles(curve: Any) -> Any:
    first = curve.modifiers[0] if curve.modifiers and len(curve.keyframe_points) > 1 else None
    return first if first and first.type == "CYCLES" and not first.mute else None


def _check_within_cycle(track: Track, curve: Any, times: list[float]) -> None:
    first, last = curve.range()
    if min(times) < first - _SAME_TIME or max(times) > last + _SAME_TIME:
        raise ValueError(
            f"{track.label} repeats frames {first:g} to {last:g}, and a key outside them would change every lap. "
            "Match within them, or remove its Cycles modifier"
        )


def _prepare_undo(track: Track, undo: ExitStack) -> None:
    holder = track.ref.object
    animation, before = holder.animation_data, track.curves()
    had_action = bool(animation and animation.action)
    saved = {index: (_keys_of(curve), len(curve.modifiers)) for index, curve in before.items()}

    def take_back() -> None:
        present = holder.animation_data
        for index, curve in track.curves().items():
            if index not in saved:
                curves_in(present.action, present).remove(curve)
                continue
            for modifier in curve.modifiers[saved[index][1] :]:
                curve.modifiers.remove(modifier)
            _set_keys(curve, saved[index][0])
        if not had_action and present.action:
            bpy.data.actions.remove(present.action)
        if not animation:
            holder.animation_data_clear()

    undo.callback(take_back)


def _within(keys: Keys, low: float, high: float) -> Any:
    return (keys["co"][:, 0] >= low - _SAME_TIME) & (keys["co"][:, 0] <= high + _SAME_TIME)


def _keys_of(curve: Any) -> Keys:
    keys = np.empty(count := len(curve.keyframe_points), _KEY)
    for name, (kind, size) in _KEY_FIELDS.items():
        curve.keyframe_points.foreach_get(name, values := np.empty(count * size, kind))
        keys[name] = values.reshape(count, size)
    return keys


def _set_keys(curve: Any, keys: Keys) -> None:
    curve.keyframe_points.clear()
    curve.keyframe_points.add(len(keys))
    for name in _KEY_FIELDS:
        curve.keyframe_points.foreach_set(name, np.ascontiguousarray(keys[name]).ravel())
    curve.update()


def _split(curve: Any, time: float) -> None:
    """Add a key that changes nothing, and fix the handles round it, so that keys beyond it change nothing here."""
    keys, heard = curve.keyframe_points, [each for each in curve.modifiers if not each.mute and each.type != "CYCLES"]
    for modifier in heard:
        modifier.mute = True
    value = curve.evaluate(time)
    for modifier in heard:
        modifier.mute = False
    before = [key for key in keys if key.co.x <= time + _SAME_TIME][-1:]
    for key in (*before, *[key for key in keys if key.co.x >= time - _SAME_TIME][:1]):
        key.handle_left_type = key.handle_right_type = "FREE"
    if not (before and before[0].co.x >= time - _SAME_TIME):
        interpolation = before[0].interpolation if before and time < keys[-1].co.x else "LINEAR"
        if before and time > keys[-1].co.x:
            before[0].interpolation = "LINEAR"
        key = keys.insert(time, value)
        key.interpolation, key.handle_left_type, key.handle_right_type = interpolation, "FREE", "FREE"
