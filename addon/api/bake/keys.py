"""Write baked curves into a new action, and silence whatever else moved their owners."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from secrets import token_hex
from typing import Any

import bpy
import numpy as np

from ...data import animation as shim
from ...data.nla import playing_strips
from ...data.stacks import TransformRef
from ...maths.arrays import Floats
from . import origins
from .cycles import Cycle, add_cycle
from .digests import curve_digest
from .journal import Journal, store
from .live_state import by_path, drivers_in, hold_off, is_holding_off, replaced_paths, switches_of

PLAIN_BLENDING = {"action_blend_type": "REPLACE", "action_influence": 1.0, "action_extrapolation": "HOLD"}


@dataclass(eq=False)
class Take:
    """One run through the timeline, which gives each baked object one action: the scene as it is."""

    frames: Sequence[float]  # Those that are keyed.
    cycle: Cycle | None = None
    sources: dict[Any, Any] = field(default_factory=dict)  # By object, where that is not the action that it plays.
    edited: dict[Any, Any] = field(default_factory=dict)  # By object, a bake whose edits are played with its source.
    name: str = ""  # Of the action, if it is not named after its source.
    token: str = field(default_factory=lambda: token_hex(4))
    is_clip = False

    @property
    def played(self) -> list[float]:
        """The keyed frames, and a second lap if it cycles."""
        span = self.frames[-1] - self.frames[0]
        return [*self.frames, *(frame + span for frame in self.frames[1:] if self.cycle)]

    def source_for(self, holder: Any) -> Any:
        action = holder.animation_data and holder.animation_data.action
        is_bake = origins.origin_of(action)
        return self.sources.get(holder, origins.source_of(action) if is_bake else action)

    def stage(self, journal: Journal) -> None:
        """Set the scene up to play this take, until the journal is closed."""

    def time(self, frame: float, depsgraph: Any) -> float:
        """Return the time of a key. Time stretching moves it off the frame's number."""
        return float(depsgraph.scene.frame_current_final)

    def place_of(self, frame: float) -> str:
        return f"frame {frame:g}"

    def add_keys(self, keyer: "Keyer") -> None:
        """Add to an action what it needs besides the baked owners."""


class Keyer:
    """Gives an object an action of its own, which holds all that its earlier one did, and keys into that."""

    def __init__(self, holder: Any, take: Take, times: Floats, journal: Journal) -> None:
        self.holder, self.source = holder, take.source_for(holder)
        self._take, self._times, self._journal = take, times, journal
        animation = self._animation = journal.animation_of(holder)
        source, slot = self.source, shim.slot_in_use(animation)
        self.origin = origins.origin_of(animation.action) or origins.Origin(
            holder.name,
            source.name if source else "",
            slot,
            bool(source and source.use_fake_user),
            {} if take.is_clip else {name: getattr(animation, name) for name in PLAIN_BLENDING},
            is_layered=bool(playing_strips(animation)),
            lacking=sorted(origins.lacking_bones(holder, source, slot)) if source else [],
        )
        # A bake that is baked as it plays is the user's work, and stays so.
        self._is_fresh = not origins.origin_of(animation.action)
        # The edited bake that this one takes the edits of.
        self.edited = (
            take.edited.get(holder) if self._is_fresh or origins.is_disposable(animation.action) else animation.action
        )
        self.origin.has_edits = bool(self.edited)
        # The name that Blender gives an object's first action says nothing of its own.
        is_named = source and (take.is_clip or source.name != f"{holder.name}Action")
        self.name = (take.name or (source.name if is_named else holder.name)) + origins.SUFFIX
        self.action = self._take_over()
        self._curves = by_path(self.curves)
        self._drivers = drivers_in(holder)
        strips = [(action, user) for action, user in shim.played_actions(holder) if user != animation]
        self._in_strips = {
            shim.indexed_path(holder, each.data_path)
            for action, user in strips
            for each in shim.curves_in(action, user)
        }
        self._own: set[tuple[str, int]] = set()  # The channels that this bake has keyed.
        self._switches: set[str] = set()

    @property
    def curves(self) -> Any:
        return shim.curves_in(self.action, self._animation)

    def key(self, ref: TransformRef, values: Mapping[str, Floats]) -> None:
        """Have these values alone place an owner or helper."""
        self._silence(ref, kept=())
        for name, columns in values.items():
            for index, column in enumerate(columns.T):
                self.add_curve(ref.owner.path_from_id(name), index, ref.bone or "Object Transforms", column)

    def keep(self, ref: TransformRef, values: Mapping[str, Sequence[float]]) -> None:
        """Leave the source's keys to place an owner, with these values for the channels that it does not key."""
        paths = {ref.owner.path_from_id(name): row for name, row in values.items()}
        self._silence(ref, kept=paths)
        for path, row in paths.items():
            for index in set(range(len(row))) - {curve.array_index for curve in self._curves.get(path, ())}:
                self.add_curve(path, index, ref.bone or "Object Transforms", np.array([row[index]]))

    def add_curve(self, path: str, index: int, group: str, values: Floats) -> None:
        """Key a channel from the first time on."""
        curve, count = shim.new_curve(self.holder, path, index, group), min(len(values), len(self._take.frames))
        shim.fill(curve, self._times[:count], values[:count])
        if self._take.cycle and len(values) > count and not curve.modifiers:
            add_cycle(curve, self._take.cycle, self._times, values)
            curve.update()
        self._own.add((path, index))

    def finish(self, is_wanted: Callable[[str], bool]) -> None:
        """Drop the curves that are not wanted or lead nowhere, for which the FBX exporter drops the whole action."""
        for curve in self.curves[:]:
            path = curve.data_path
            if not (path in self._switches or (_resolves(self.holder, path) and is_wanted(path))):
                self.curves.remove(curve)
        if not any(curve.data_path.startswith("tether.") for curve in self.curves):
            store(self.action, shim.LABELS, None)
        self.origin.holder, self.origin.is_unbaked, self.origin.token = self.holder.name, False, token_hex(4)
        self.origin.take = self._take.token
        if self._is_fresh:
            copied = shim.all_curves(self.source) if self.source else []
            own = [curve for curve in self.curves if (curve.data_path, curve.array_index) in self._own]
            self.origin.digests = sorted({*map(curve_digest, (*copied, *own))})
            self.origin.curves = len(self.curves)
        store(self.action, origins.SOURCE, self.source)
        origins.mark(self.action, self.origin)

    def _take_over(self) -> Any:
        animation, journal, source, is_clip = self._animation, self._journal, self.source, self._take.is_clip
        earlier, slot = animation.action, shim.slot_in_use(animation)
        if source and not source.library:
            journal.assign(source, "use_fake_user", True)
        is_pushed_down = earlier and shim.curves_in(earlier, animation) and _blends_with_strips(animation)
        if is_pushed_down:
            self._push_down(earlier, slot)
        action = earlier.copy() if earlier else bpy.data.actions.new(self.holder.name)
        journal.callback(bpy.data.actions.remove, action)
        action.name = self.name
        action.asset_clear()
        action.use_fake_user = bool(self.holder.pose)  # An armature will go on to other clips.
        action.use_frame_range &= is_clip or action.frame_range[:] == tuple(
            self._times[[0, len(self._take.frames) - 1]]
        )
        journal.play(animation, action, slot)
        shim.remove_other_slots(animation, objects_only=is_clip)
        if is_pushed_down:
            shim.curves_in(action, animation).clear()
        for name, value in PLAIN_BLENDING.items():
            journal.assign(animation, name, value)
        return action

    def _push_down(self, action: Any, slot: str | None) -> None:
        """Move the active action into a strip that blends as it did. Baked keys must replace, not blend."""
        animation = self._animation
        tracks = animation.nla_tracks
        if tracks.active:
            self._journal.callback(setattr, tracks, "active", tracks.active)
        track = tracks.new()
        self._journal.callback(tracks.remove, track)
        track.name = f"{action.name} (Under {self.name})"
        self.origin.track = track.name
        strip = track.strips.new(action.name, 0, action)
        shim.play(strip, action, slot)
        # A new strip has the range of the slot that Blender guessed. An active action also runs on past its keys.
        start, end = action.frame_range
        if animation.action_extrapolation == "HOLD":
            start = min(start, self._times[0])
        if animation.action_extrapolation != "NOTHING":
            end = max(end, self._times[-1])
        strip.use_sync_length = False
        strip.action_frame_end = max(end, strip.action_frame_start)
        strip.action_frame_start, strip.action_frame_end = start, end
        strip.frame_start_ui = start
        strip.blend_type, strip.extrapolation = animation.action_blend_type, animation.action_extrapolation
        strip.influence = animation.action_influence
        strip.use_animated_influence = True

    def _silence(self, ref: TransformRef, kept: Any) -> None:
        for path in replaced_paths(ref).values():
            for curve in self._curves.pop(path, ()) if path not in kept else ():
                self.curves.remove(curve)
            for driver in self._drivers.get(path, ()):
                self._journal.assign(driver, "mute", not is_holding_off(driver))
        for label, switch in switches_of(ref).items():
            self._journal.assign(switch, "enabled", False)
            # Strips are left alone, so what they key needs a key or a driver that has the last word.
            for name, value in {"enabled": 0.0, **({"mute": 1.0} if label else {})}.items():
                if (path := switch.path_from_id(name)) not in self._in_strips:
                    continue
                drivers = self._drivers.get(path, ())
                if label or self.holder.override_library or not all(map(is_holding_off, drivers)):
                    self.add_curve(path, 0, ref.bone or "Tether", np.array([value]))
                    self._switches.add(path)
                elif not drivers:
                    self._journal.callback(self.holder.driver_remove, path)
                    hold_off(self.holder, path)


def _resolves(holder: Any, path: str) -> bool:
    try:
        holder.path_resolve(path)
    except ValueError:
        return False
    return True


def _blends_with_strips(animation: Any) -> bool:
    is_plain = all(getattr(animation, name) == value for name, value in PLAIN_BLENDING.items())
    return not is_plain and bool(playing_strips(animation))
