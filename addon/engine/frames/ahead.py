"""Solve the owners that simulations depend on before Blender's pass, in which it steps them.

The frame is then solved as ever, so what is shown never rests on this forecast. Only what simulations see does.
"""

import re
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import bpy
import numpy as np

from ...data.stacks import TransformRef, stacks_in
from ...maths.arrays import IDENTITY_4, Floats
from ...maths.tolerances import NOTICEABLE
from ..handler_lists import has_others, others_left_out
from ..helpers import carriers
from ..model.vertices import ref_in
from ..plan.plan import Plan
from ..runtime.corrections import CarrierEditedError
from ..solver.passes import tag_anchors
from ..solver.solver import Solver, solvers
from ..state import state, until_undo
from ..threads import has_render_thread, is_rendering
from ..upkeep.probes import Probe, probe_for, probes
from ..upkeep.simulations import PURPOSE, carried, emitting, feeding, newly_relayed, out_of_reach, sources
from . import emitters
from .edit_watch import EditWatch
from .private_scene import edited, samples
from .steering import Stance, Values, steered

Forecast = dict[TransformRef, Floats]  # Corrections, as carriers hold them.


class _Sample(NamedTuple):
    corrections: Forecast
    stances: dict[TransformRef, Stance]  # Of the owners that carry an emitter.

    @classmethod
    def of(cls, plan: Plan) -> "_Sample":
        found = _corrections_of(plan)
        return cls(found, {ref: Stance.of(ref, plan.depsgraph, found[ref]) for ref in emitting & found.keys()})


class _Written(NamedTuple):
    forecast: Forecast
    earlier: Forecast  # What the last solve gave.


_written: WeakKeyDictionary[Solver, _Written] = WeakKeyDictionary()  # From before a frame change until it is solved.
_missed: set[TransformRef] = until_undo(set())  # The owners whose last forecast was wrong,
_distrusted: set[TransformRef] = until_undo(set())  # and those for which the frame before was nearer the mark.
_watches: WeakKeyDictionary[Solver, EditWatch] = WeakKeyDictionary()
_first_poses: WeakKeyDictionary[Solver, Floats] = WeakKeyDictionary()  # As edited on the first frame, keyed or not.
_primed: list[TransformRef] = []  # The owners whose stored carriers hold a forecast, for the length of one pass.


def is_seen_late(ref: TransformRef, scene: Any) -> bool:
    """Tell whether a simulation depends on an owner that cannot be solved ahead."""
    return ref in _missed or ref.object in out_of_reach.get(scene, ())


def follow_edits(solver: Solver, depsgraph: Any, *, is_new_frame: bool) -> None:
    """Once the viewport is solved: outdate the caches that an edit reaches, which Blender knows of only in part."""
    if not (probe := probe_for(PURPOSE, depsgraph.scene)):
        return
    watch, anchors = _watches.get(solver), {holder.tether.anchor for holder in probe.holders} - {None}
    is_edited = not newly_relayed.isdisjoint(anchors) or (watch and watch.is_edited(probe))
    is_first = emitting and depsgraph.scene.frame_current == depsgraph.scene.frame_start
    # Emitters have started from the edited pose, and Blender tells nobody when a change of frame drops it.
    tried = _first_poses.pop(solver, None) if is_first and is_new_frame else None
    is_dropped = tried is not None and not is_edited and not _is_same(tried, _poses(probe, depsgraph))
    if is_edited or is_dropped:
        changed = watch.changed(probe, depsgraph) if watch and not is_dropped else probe.sources
        moved = {
            holder
            for holder, read in sources[depsgraph.scene].items()
            if holder.tether.anchor in newly_relayed or not read.isdisjoint(changed)
        }
        newly_relayed.difference_update(anchors)
        anchors = {holder.tether.anchor for holder in moved} - {None}
        # An edit that passes through a pose may no longer count as one, just as with a relay.
        # But an emitter starts afresh when it is tagged, and a handler's edit may come with every frame.
        reached = [each for each, holders in carried[depsgraph.scene].items() if holders & moved]
        _outdate(anchors | {each for each in reached if is_dropped or not (is_new_frame and each.particle_systems)})
        if emitting:
            with emitters.emptied(holder.evaluated_get(depsgraph) for holder in moved):
                solver.run(after_edits=True)
            _outdate(anchors)
    if is_edited or not watch or watch.excused:
        _watches[solver] = EditWatch(probe, depsgraph)
    if is_edited and not is_new_frame:
        _first_poses.pop(solver, None)
        if is_first:
            _first_poses[solver] = _poses(probe, depsgraph)


def before_handlers(scene: Any) -> None:
    """At the very start of a frame change: take in the edits so far, so that those of others' handlers stand out."""
    if has_others("frame_change_pre"):
        samples(PURPOSE, scene, [scene.frame_float], _Sample.of)


def write(scene: Any) -> None:
    """Before a frame change: give the carriers what the new frame will need."""
    # The pass to come will copy these afresh. Its own list of them may hold deleted IDs, which crash Python.
    copied = edited(PURPOSE, scene) if has_others("frame_change_pre") else set()
    probe = probes.get((PURPOSE, scene.session_uid))
    if not (probe and (found := samples(PURPOSE, scene, [scene.frame_float], _Sample.of))):
        return
    forecast = {ref: correction for ref, correction in found[0].corrections.items() if ref.object in probe.holders}
    courses = {ref: course for ref, now in found[0].stances.items() if (course := _course_of(scene, ref, now))}
    plans = _next_plans(scene)
    for solver, plan in plans.items():
        _written[solver] = _Written(forecast, _corrections_of(plan))
        _write_into(plan, forecast)
        for ref in courses.keys() & plan.solvers.keys():
            emitters.ease(ref.object.evaluated_get(plan.depsgraph), scene, courses[ref])
    if is_rendering():
        is_kept = scene.render.use_persistent_data and any(plan.depsgraph.mode == "RENDER" for plan in plans.values())
        copied = state.unmuted | (set() if is_kept else _behind_steps(scene))
        _excuse(copied)
    _prime({ref: correction for ref, correction in forecast.items() if ref.object in copied})
    for ref in (ref for ref in courses if is_rendering() and ref.object in copied):
        emitters.ease(ref.object, scene, courses[ref])


def after_pass(solver: Solver | None) -> None:
    """Once Blender has copied the stored carriers, take the forecast out of them."""
    emitters.after_pass()
    while _primed:
        _store(_primed.pop(), IDENTITY_4.astype(np.float32).ravel())
    if state.unmuted and solver and not (is_rendering() or has_render_thread()):
        _mute_again()
        with others_left_out():
            solver.run(after_edits=True)


def judge(solver: Solver) -> None:
    """Hold the forecast against what the frame was solved to be."""
    if written := _written.pop(solver, None):
        solved = _corrections_of(solver.plan)
        for ref in written.forecast.keys() & written.earlier.keys() & solved.keys():
            error, lag = (np.abs(each[ref] - solved[ref]).max() for each in written)
            (_missed.add if error > NOTICEABLE else _missed.discard)(ref)
            (_distrusted.add if error > max(lag, NOTICEABLE) else _distrusted.discard)(ref)


def after_render() -> None:
    """Put the originals back as they were."""
    after_pass(None)
    emitters.after_render()
    _excuse(state.unmuted)
    _mute_again()


def _excuse(holders: set[Any]) -> None:
    """A render's muting has the viewport copy these afresh too, which must not outdate what was played there.

    But Blender starts a copied emitter afresh, from its unsolved pose, and that needs mending as after any edit.
    """
    for watch in list(_watches.values()):
        watch.excused |= {each for each in holders if not each.particle_systems}


def _mute_again() -> None:
    while state.unmuted:
        holder = state.unmuted.pop()
        _mute(holder, is_muted=not holder.library)


def _corrections_of(plan: Plan | None) -> Forecast:
    if plan is None:
        return {}
    wanted = plan.corrections.wanted.copy()
    return {ref_in(plan.nodes.refs[node]): wanted[node] for node in np.flatnonzero(plan.is_owner).tolist()}


def _next_plans(scene: Any) -> dict[Solver, Plan]:
    return {
        solver: plan
        for solver in list(solvers.values())
        if (plan := solver.plan) and solver.is_alive() and solver not in state.solving and _may_be_next(plan, scene)
    }


def _may_be_next(plan: Plan, scene: Any) -> bool:
    """Blender does not say which depsgraph it is about to evaluate. Only another thread's must be left alone."""
    is_other_threads = has_render_thread() and (plan.depsgraph.mode == "RENDER") != is_rendering()
    return not is_other_threads and plan.depsgraph.scene == scene


def _write_into(plan: Plan, forecast: Forecast) -> None:
    values, is_forecast = plan.corrections.wanted.copy(), np.zeros_like(plan.is_owner)
    for ref, correction in forecast.items():
        if (node := plan.nodes.index.get(ref)) and plan.is_owner[node]:
            is_forecast[node] = True
            if ref not in _distrusted:
                values[node] = correction
    with suppress(CarrierEditedError, ReferenceError):  # The solver meets these again, and plans afresh.
        tag_anchors(plan.corrections.write(is_forecast, values))


def _course_of(scene: Any, ref: TransformRef, now: Stance) -> emitters.Course | None:
    """Return how to steer an owner that carries an emitter, if it needs that."""

    def stance_at(moment: float) -> Stance:
        found = samples(PURPOSE, scene, [scene.frame_float + moment], _Sample.of)
        return found[0].stances.get(ref, now) if found else now

    @cache
    def values_at(moment: float) -> Values:
        return steered(ref, stance_at(moment), now)

    has_changed = (np.any(stance_at(moment).correction != now.correction) for moment in (-1, -0.5))
    is_needed = ref.object in emitters.lent or (ref not in _distrusted and any(has_changed))
    return emitters.course_of(values_at, now.values, scene.frame_float) if is_needed else None


def _poses(probe: Probe, depsgraph: Any) -> Floats:
    evaluated = [each.evaluated_get(depsgraph) for each in probe.holders]
    bones = [bone.matrix for each in evaluated if each.pose for bone in each.pose.bones]
    return np.array([*(each.matrix_world for each in evaluated), *bones])


def _is_same(first: Floats, second: Floats) -> bool:
    return first.shape == second.shape and bool(np.abs(first - second).max() < NOTICEABLE)


def _outdate(objects: set[Any]) -> None:
    for each in objects:
        with suppress(ReferenceError):  # It was deleted since the last repair.
            each.update_tag(refresh={"OBJECT"})


def _behind_steps(scene: Any) -> set[Any]:
    """Return the holders of what a render will have to step itself. It never steps rigid bodies.

    Others are left alone, because a fresh copy of a rigid body outdates the cache of them all.
    """
    fed = feeding.get(scene, {})
    return {holder for each in bpy.data.objects if each in fed and _lacks_frame(each, scene) for holder in fed[each]}


def _lacks_frame(simulated: Any, scene: Any) -> bool:
    caches = [getattr(getattr(each, "particle_system", each), "point_cache", None) for each in simulated.modifiers]
    for stored in filter(None, caches):
        count = re.search(r"\d+", stored.info)  # Only this text tells how many frames it holds.
        last = stored.frame_start + (int(count[0]) if count else 0) - 1
        if not stored.is_baked and last < min(scene.frame_current, stored.frame_end):
            return True
    return False


def _prime(forecast: Forecast) -> None:
    """A fresh copy has only the stored carriers. Blender makes one after an edit, and a render may for each frame.

    Muting makes another, which would cost a render its keyed poses. So there they stay live until it ends.
    """
    for ref, correction in forecast.items():
        if ref.object not in state.unmuted:
            state.unmuted.add(ref.object)
            _mute(ref.object, is_muted=False)
        _primed.append(ref)
        _store(ref, correction)


def _mute(holder: Any, *, is_muted: bool) -> None:
    for ref, *_ in stacks_in(holder):
        for carrier in carriers.carriers_of(ref.owner) if ref.exists() else ():
            if carrier.mute != is_muted:
                carriers.set_mute(ref.owner, carrier, is_muted=is_muted)


def _store(ref: TransformRef, correction: Floats) -> None:
    """Unlike assignment, this tags nothing."""
    ref.owner.constraints[-1].path_resolve("inverse_matrix", False).foreach_set(correction)
