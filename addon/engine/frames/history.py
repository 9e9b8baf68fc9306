"""Give the kinds that read time what they noted at other frames. `kinds/core/past.py` is their side of it.

One private solve of a frame takes the notes of every such constraint. There, only those act that feed another. If one
of them lacks a frame itself, what it feeds is sampled again once that has been fetched.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, cast

import bpy
import numpy as np

from ...data.nla import playing_strips
from ...data.registry import entries
from ...data.stacks import TransformRef, find_stack
from ...kinds.core.past import MOST_FRAMES, Now
from ...kinds.core.step import UnsolvableError
from ...kinds.core.stored import Constraint
from ...maths.arrays import Floats
from ...maths.scalar import ZERO
from ...maths.tolerances import NOTICEABLE, SAME_VALUE
from ..graph.relations import ancestors_of
from ..handler_lists import others_of
from ..model.measure import Measure, Solved
from ..model.rules import Rule
from ..model.stamps import edition_of
from ..model.vertices import ref_in
from ..plan.plan import Plan
from ..read.conditions import SceneReader
from ..solver.passes import tag_anchors
from ..state import state, until_undo
from ..threads import is_main_thread
from ..upkeep.histories import PURPOSE
from ..upkeep.probes import Probe, probe_for
from . import private_scene

Key = tuple[int, str, str]  # A constraint: its holder's `session_uid`, its bone and its name.
_Feeders = dict["_Past", frozenset["_Past"]]
_FEW = 2
MOST_KEPT = 2_000  # Frames. Past this, only those that the last solve asked for stay.

_NOT_NOW = "NO_HISTORY", "Other frames cannot be read at the moment. Change the frame."
_SIMULATED = (
    "HANGS_FROM_SIMULATION",
    "It depends on a simulation, whose other frames cannot be read. Bake that to keys.",
)
_UNTRUSTED = (
    "UNTRUSTED_HISTORY",
    "Its motion cannot be read at other frames, as under a rigid body or a driver that reads the scene. "
    'Bake that to keys, or use the word "frame" in the driver, and change the frame.',
)
_SCRIPTED = (
    "UNTRUSTED_HISTORY",
    "A script's frame handler moves it, which cannot be read at other frames. Replace it with keys or a driver.",
)
_app: Any = bpy.app  # The type stubs lack its timers.


class _History:
    """What was noted in one scene, for the main thread or for renders."""

    def __init__(self, scene: Any) -> None:
        self.scene = scene
        self.edition: object = None  # Another after each edit.
        self.holders: Collection[Any] = ()  # Those that can be sampled.
        self.is_sampling = False
        self._notes: dict[float, dict[Key, Floats | None]] = defaultdict(dict)
        self.witnessed: dict[float, dict[Key, Any]] = defaultdict(dict)
        self._asked: set[float] = set()
        self._keys: Collection[Key] = ()  # Of the last sample.
        self._shown: dict[Any, object] = {}  # What a depsgraph held when edits were last looked for.
        self._sampled: object = None  # The private scene's edition.
        self.missed_updates = 0  # Of any depsgraph, since then.
        self.selected: set[Any] = set()  # What the last of those has copied only for a selection or a mode.
        # While others' handlers change the frame: its notes from before they ran, and the edition of those.
        self.unscripted: tuple[Mapping[Key, Floats | None], object] = ({}, None)

    def catch_up(self, depsgraph: Any = None) -> None:
        """Before a solve: forget what an edit has outdated. While the user drags, that waits.

        Asking the private scene costs it a pass, so that is spared while the solved depsgraph has taken in no edit.
        """
        if is_main_thread():
            private_scene.match_probes()
        probe = probe_for(PURPOSE, self.scene)
        self.holders = probe.holders if probe else ()
        if self._notes and _is_transforming() and not _is_active_held():
            if not _app.timers.is_registered(_after_transform):
                _app.timers.register(_after_transform)
        else:
            shown = _editions_in(depsgraph, probe) if probe and depsgraph else {}
            if not shown or shown != self._shown:
                self._follow_edits({each for each, _ in shown.items() ^ self._shown.items()})
            self._shown, self.missed_updates = shown, 0
        for frame in self._notes.keys() - self._asked if len(self._notes) > MOST_KEPT else ():
            del self._notes[frame]
            self.witnessed.pop(frame, None)
        self._asked.clear()

    def _follow_edits(self, copied: set[Any]) -> None:
        if (edition := private_scene.edition(PURPOSE, self.scene)) is self._sampled:
            return
        self._sampled = edition
        if not (self.missed_updates == 1 and copied and copied <= self.selected and self._is_present_unchanged()):
            self.edition = object()
            self._notes.clear()
            self.witnessed.clear()

    def _is_present_unchanged(self) -> bool:
        """A driver may read what Blender takes for mere display. Sampling also makes the private edition last."""
        if not (before := dict(self._notes.get(frame := self.scene.frame_float, {}))):
            return False
        self._sample(None, [frame])
        return all(np.array_equal(note, self._notes[frame][key]) for key, note in before.items())  # type: ignore[arg-type]

    def before_handlers(self) -> None:
        """Read the new frame as it is without others' handlers."""
        self.catch_up()
        self.unscripted = self._present_notes(), self.edition

    def after_handlers(self) -> None:
        if self.unscripted[0]:
            self.unscripted = {}, None
            self._present_notes()

    def _present_notes(self) -> dict[Key, Floats | None]:
        frames = [self.scene.frame_float]
        state.solving.add(self)
        try:
            if frames[0] not in self._notes:
                self._sample(None, frames)
            return {key: self.notes(key, frames)[0] for key in self._keys}
        except UnsolvableError:
            return {}
        finally:
            state.solving.discard(self)

    def lacking(self, key: Key, frames: Collection[float]) -> list[float]:
        notes = self._notes
        return [frame for frame in frames if frame not in notes or key not in notes[frame]]

    def notes(self, key: Key, frames: Collection[float]) -> list[Floats | None]:
        self._asked.update(frames)
        while missing := self.lacking(key, frames):
            for feeder, wanted in self._sample(key, sorted(set(missing))).items():
                self.notes(feeder, wanted)
        return [self._notes[frame][key] for frame in frames]

    def _sample(self, key: Key | None, frames: list[float]) -> dict[Key, set[float]]:
        """Take all the notes that are sound, and return the frames that this constraint's feeders lacked."""
        lacked: dict[Key, set[float]] = defaultdict(set)

        def read(frame: float, plan: Plan | None) -> None:
            notes, feeders = self._notes[frame], cast(_Feeders, plan.feeders if plan else {})
            self._keys = [past.key for past in feeders]
            if key:
                notes[key] = None
            for past, own in feeders.items():
                if not (waiting := [each for each in own if each.lacked]):
                    notes[past.key] = None if past.seen is None else np.array(past.seen)
                    if plan and past.witness and past.key not in self.witnessed[frame]:
                        self.witnessed[frame][past.key] = past.witness(plan)
                elif past.key == key:
                    del notes[key]
                    for each in waiting:
                        lacked[each.key].update(each.lacked)

        if not state.solving:  # Drawing and drags solve too, but must evaluate nothing.
            raise UnsolvableError(*_NOT_NOW)
        self.is_sampling = True
        try:
            if not private_scene.visit(PURPOSE, self.scene, frames, read):
                raise UnsolvableError(*_NOT_NOW)
        finally:
            self.is_sampling = False
        return lacked


_histories: dict[tuple[int, bool], _History] = until_undo({})  # By scene, and whether it is the main thread's.
# The constraints whose input a handler was seen to move, with the handlers that there were. A handler that pauses
# cannot be told from one that never moves anything, so this holds until one of those is gone, through edits and undo.
_scripted: dict[object, list[Any]] = {}


def before_solve(depsgraph: Any, *, is_edit: bool) -> None:
    """At each pass of Blender's own."""
    if _histories and is_main_thread():
        selected = _selected_in(depsgraph) if is_edit else set()
        for history in list(_histories.values()):
            history.missed_updates += 1
            history.selected = selected if depsgraph.scene == history.scene else set()


def _selected_in(depsgraph: Any) -> set[Any]:
    """Return the objects and armatures that Blender has copied with no cause to place anything anew.

    That is how a change of mode or of the selected bones shows. An edit of a pose marks the armature too.
    """
    updates = {each.id.original: each for each in depsgraph.updates if not each.is_updated_transform}
    calm = {each for each, update in updates.items() if not update.is_updated_geometry}
    rigs = {each for each in calm if isinstance(each, bpy.types.Armature)}
    return rigs | {
        each for each in updates if isinstance(each, bpy.types.Object) and (each in calm or each.data in rigs)
    }


def before_handlers(scene: Any) -> None:
    """At the very start of a frame change."""
    handlers = _frame_handlers()
    for key, suspects in list(_scripted.items()):
        if not all(each in handlers for each in suspects):
            _scripted.pop(key, None)
    if handlers and probe_for(PURPOSE, scene) and not _is_transforming():
        _history_of(scene).before_handlers()


def after_handlers(scene: Any) -> None:
    """At its very end."""
    if history := _histories.get((scene.session_uid, is_main_thread())):
        history.after_handlers()


def _history_of(scene: Any) -> _History:
    if (key := (scene.session_uid, is_main_thread())) not in _histories:
        _histories[key] = _History(scene)
    return _histories[key]


def _frame_handlers() -> list[Any]:
    return others_of("frame_change_pre") + others_of("frame_change_post")


def _editions_in(depsgraph: Any, probe: Probe) -> dict[Any, object]:
    """Return, by source, what is another after any edit that bears on the samples."""
    copies, render = {each: each.evaluated_get(depsgraph) for each in probe.sources}, depsgraph.scene.render
    timing = tuple(getattr(render, name) for name in private_scene.TIMING)
    return {None: (probe, timing)} | {each: edition_of(copy) for each, copy in copies.items() if copy.is_evaluated}


class _Clock(Measure):
    """Shared by a depsgraph's constraints. It has them solved again when the frame or the history changes."""

    is_live = True

    def __init__(self) -> None:
        self.now = Now(np.nan, 1.0, ZERO)
        self.history: _History
        self.feeders: _Feeders = {}
        self.feeding: frozenset[_Past] = frozenset()
        # Just after a frame change nothing is posed by hand, so a constraint must see what its sample saw.
        self.is_judging = False
        self.untrusted: set[Key] = set()
        self._edition: object = None

    def refresh(self, plan: Solved) -> bool:
        assert isinstance(plan, Plan)
        shown, scene = plan.depsgraph.scene_eval, state.stand_ins.get(plan.depsgraph.scene, plan.depsgraph.scene)
        self.history = history = _history_of(scene)
        self.feeders = cast(_Feeders, plan.feeders)
        world = shown if scene == plan.depsgraph.scene else scene
        earlier, gravity = self.now, world.gravity[:] if world.use_gravity else ZERO
        self.now = Now(shown.frame_current + shown.frame_subframe, scene.render.fps / scene.render.fps_base, gravity)
        if history.is_sampling:
            self.feeding = frozenset().union(*self.feeders.values())
        else:
            history.catch_up(plan.depsgraph)
            is_new_frame = plan.depsgraph.mode == "RENDER" or abs(self.now.frame - earlier.frame) > 0
            self.is_judging = is_new_frame and not shown.frame_subframe and not _is_transforming()
            if self.now == earlier and history.edition is self._edition and not self.is_judging:
                return False
            self._edition = history.edition
        for past in self.feeders:
            past.seen, past.lacked, past.reach, past.cost = None, [], 0, 0
        return True


class _Past(Measure):
    def __init__(self, clock: _Clock, owner: TransformRef, name: str, followed: Iterable[TransformRef]) -> None:
        self.value, self.key = self, (owner.object.session_uid, owner.bone, name)
        # With another parent or target, it is judged afresh.
        self._judged = self.key, frozenset((ref.object.session_uid, ref.bone) for ref in followed if ref.object)
        self.seen: Sequence[float] | None = None  # The first note since the clock changed.
        self.lacked: list[float] = []  # In a private solve: the frames that it would have needed.
        self.reach = self.cost = 0  # How many frames back it depends on, and how many solves a jump takes for that.
        self.witness: Callable[[Plan], Any] | None = None  # Reads what `shown` returns.
        self._clock, self._owner = clock, owner
        self._is_due = False  # Whether that note has yet to be held against its sample.

    def refresh(self, plan: Solved) -> bool:
        return False

    @property
    def now(self) -> Now:
        return self._clock.now

    def note(self, seen: Sequence[float]) -> None:
        if self.seen is None:
            self.seen, self._is_due = seen, self._clock.is_judging
            history = self._clock.history
            notes, edition = history.unscripted
            is_edited = edition is not history.edition and not history.is_sampling
            if is_edited and notes.get(self.key) is not None and not self._matches(notes[self.key]):
                _scripted.setdefault(self._judged, _frame_handlers())

    def at(self, frames: Sequence[float]) -> list[Floats | None]:
        clock, history = self._clock, self._clock.history
        self._check_cost(len(frames))
        if self._owner.object not in history.holders:
            raise UnsolvableError(*_SIMULATED)
        if history.is_sampling:
            if self not in clock.feeding:
                raise UnsolvableError(*_NOT_NOW)
            if lacking := history.lacking(self.key, frames):
                self.lacked += lacking
                raise UnsolvableError(*_NOT_NOW)
        elif self._is_due:
            self._is_due = False
            is_sound = self._matches(*history.notes(self.key, [self.now.frame]))
            (clock.untrusted.discard if is_sound else clock.untrusted.add)(self.key)
        if self._judged in _scripted:
            raise UnsolvableError(*_SCRIPTED)
        if self.key in clock.untrusted:
            raise UnsolvableError(*_UNTRUSTED)
        return history.notes(self.key, frames)

    def shown(self, frames: Sequence[float]) -> list[Any]:
        self.at(frames)
        witnessed = self._clock.history.witnessed
        if any(self.key not in witnessed[frame] for frame in frames):
            raise UnsolvableError(*_NOT_NOW)
        return [witnessed[frame][self.key] for frame in frames]

    @property
    def edition(self) -> object:
        return self._clock.history.edition

    def clip(self) -> tuple[float, float] | None:
        render = self._clock.history.scene.render
        stretch = render.frame_map_new / render.frame_map_old
        holders = dict.fromkeys(ref.object for ref in (self._owner, *ancestors_of(self._owner)))
        laps = filter(None, (_lap_of(holder.animation_data, self.now.frame / stretch) for holder in holders))
        lap = max(laps, key=lambda each: each[1] > each[0], default=None)  # A still pose, only if there is no other.
        return lap and (lap[0] * stretch, lap[1] * stretch)

    def _check_cost(self, count: int) -> None:
        """Each frame of a stretch needs a stretch of its feeders' before it. A hold's two frames add nothing much."""
        feeders, stretch = self._clock.feeders.get(self, ()), count if count > _FEW else 0
        self.reach = stretch + max((each.reach for each in feeders), default=0)
        self.cost = self.reach * bool(stretch) + max((each.cost for each in feeders), default=0)
        if self.cost > MOST_FRAMES:
            message = (
                f"It would solve {self.cost} other frames, and the limit is {MOST_FRAMES}. Make it settle sooner, "
                "or use one Spring for a whole chain."
            )
            raise UnsolvableError("TOO_MANY_FRAMES", message)

    def _matches(self, sample: Floats | None) -> bool:
        if sample is None or self.seen is None or len(sample) != len(self.seen):
            return False
        return bool(np.abs(sample - self.seen).max() <= NOTICEABLE + SAME_VALUE * np.abs(sample).max())


def measure_past(reader: SceneReader, owner: TransformRef, rule: Rule, constraint: Constraint) -> Measure:
    rule.measures["clock"] = clock = reader.shared("clock", _Clock)
    assert isinstance(clock, _Clock)
    return _Past(clock, owner, constraint.name, [*ancestors_of(owner), *map(ref_in, rule.frames.values())])


def _lap_of(animation: Any, time: float) -> tuple[float, float] | None:
    """Return the range of the active action, or else the first lap of the top strip that has begun."""
    if not animation:
        return None
    if animation.action and not animation.use_tweak_mode:
        return animation.action.frame_range[0], animation.action.frame_range[1]
    strips = playing_strips(animation)
    for strip in [each for each in strips if each.frame_start <= time][-1:] or strips[:1]:
        return strip.frame_start, strip.frame_start + (strip.frame_end - strip.frame_start) / strip.repeat
    return None


def _is_transforming() -> bool:
    if not is_main_thread():
        return False
    context: Any = bpy.context
    running = (each for window in context.window_manager.windows for each in window.modal_operators)
    return any(each.bl_idname.startswith(("TRANSFORM_OT", "TETHER_OT_drag")) for each in running)


def has_hold(ref: TransformRef) -> bool:
    stack = find_stack(ref) if ref.exists() else None
    kinds = {each.kind for each in stack.constraints} if stack is not None else set()
    return any(entries[kind].kind.has_scene_frames for kind in kinds & entries.keys())


def _is_active_held() -> bool:
    """A held owner shows its pose at the grab, so moving it shows nothing unless that frame is read again."""
    context: Any = bpy.context
    if not (active := context.view_layer.objects.active):
        return False
    bone = active.data.bones.active if active.mode == "POSE" else None
    return has_hold(TransformRef(active, bone.name if bone else ""))


def _after_transform() -> float | None:
    """The end of a transform need not bring an update, so ask for one."""
    if _is_transforming():
        return 0.1
    for scene in bpy.data.scenes:
        if probe := probe_for(PURPOSE, scene):
            tag_anchors({holder.tether.anchor for holder in probe.holders} - {None})
    return None
