"""Keep one depsgraph solved: make its plan when needed, and run it on whatever Blender has just updated."""

import threading
from typing import Any

import bpy
import numpy as np

from ..data import edits
from ..data.stacks import holders
from ..maths.arrays import Mask
from .helpers import repair
from .meshes.surfaces import Surface
from .plan.plan import Phase, Plan
from .runtime.corrections import CarrierEditedError
from .runtime.passes import Passes, may_have_new_relations
from .state import state


class Solver:
    """The state of one depsgraph. Each has its own, since a render's runs on another thread."""

    # The plain route, which tests hold the fast one to: plan afresh, and read every input from Blender.
    is_plain = False

    def __init__(self, depsgraph: Any) -> None:
        self.plan: Plan | None = None
        self.is_running = False
        self._depsgraph = depsgraph
        self._scene = depsgraph.scene_eval
        self._is_viewport = depsgraph.mode == "VIEWPORT"
        self._edit_count = 0  # The count of edits that the plan has caught up with.
        self._updated: set[Any] = set()  # The watched IDs that Blender has evaluated in this update.
        self._unread: set[Any] = set()
        self._stale_surfaces: set[Any] = set()  # Evaluated objects whose geometry may have changed.
        self._fresh_surfaces: set[Surface] = set()  # Those that this update has read again.
        self._passes = Passes(depsgraph)
        self._is_outdated, self._has_written = True, False

    def is_alive(self) -> bool:
        """Tell whether the depsgraph still exists. Another may since have been given its address."""
        try:
            return bool(self._scene.name)
        except ReferenceError:
            return False

    def run(self, *, after_edits: bool = False, settles: bool = False) -> None:
        """Solve what the depsgraph's last pass changed. Blender's next pass shows it; with `settles`, that is now.

        `after_edits` says that originals may have been edited since that pass.
        """
        self.is_running = True
        self._has_written = False
        try:
            with np.errstate(all="ignore"):
                self._run(after_edits)
            if settles:
                self._passes.settle()
        except BaseException:
            self.plan, self._is_outdated = None, True
            raise
        finally:
            self.is_running = False
            self._passes.finish()

    def anticipate(self, scene: Any) -> None:
        """Before a frame change: write what this frame needed last time, which may save Blender a second pass."""
        if self.plan and not self.is_running and self.is_alive() and self._scene.original == scene:
            try:
                self._passes.untagged |= self.plan.playback_cache.prefill(scene)
                self._passes.finish()
            except (CarrierEditedError, ReferenceError):
                self._is_outdated = True

    def note_pass(self) -> None:
        """Take note of a pass that this solver started, for which Blender calls the handlers too."""
        self._passes.note_updates()
        self._note_updates()

    def _run(self, after_edits: bool) -> None:
        self._updated, self._unread = set(), set()
        self._is_outdated |= self.is_plain or self._edit_count < edits.log.last_structure_edit
        self._note_updates()
        if not self._is_outdated and (self.plan is None or self._solve_as_planned(self.plan, after_edits)):
            return
        self._make_plan()
        if self.plan:
            self._solve(self.plan)

    def _solve_as_planned(self, plan: Plan, after_edits: bool) -> bool:
        """Solve with the plan at hand, and tell whether it still suited."""
        if self._scene in plan.watched:
            self._updated.add(self._scene)  # A new frame may cut to another camera, and Blender lists no update.
        if not (self._updated or after_edits or self._edit_count != edits.log.count):
            return True
        if after_edits:
            self._passes.begin()
        try:
            if self._is_outdated or not plan.still_holds(self._updated):
                return False
            self._solve(plan)
        except (CarrierEditedError, ReferenceError):
            return False
        return True

    def _note_updates(self) -> None:
        depsgraph, plan = self._depsgraph, self.plan
        self._is_outdated = self._is_outdated or may_have_new_relations(depsgraph)
        if plan and plan.watched:
            updated = plan.watched.intersection([update.id for update in depsgraph.updates])
            self._updated |= updated
            self._unread |= updated
            if plan.surfaces and not updated.isdisjoint(plan.surfaces):
                self._stale_surfaces.update(update.id for update in depsgraph.updates if update.is_updated_geometry)

    def _make_plan(self) -> None:
        earlier, self.plan = self.plan, None
        if holders(bpy.data.objects):
            if self._is_viewport and threading.current_thread() is threading.main_thread():
                self._passes.begin()
                repair.repair_file()
                self._depsgraph.update()
            self.plan = Plan(self._depsgraph, earlier, always_read=self.is_plain)
            self._updated, self._unread = set(self.plan.watched), set(self.plan.watched)
            self._stale_surfaces = set(self.plan.surfaces)
            self._mark_dragged(self.plan)
        self._edit_count, self._is_outdated = edits.log.count, False

    def _solve(self, plan: Plan) -> None:
        self._read(plan)
        if self._edit_count != edits.log.count:
            self._catch_up_with_edits(plan)
        for phase in plan.phases:
            self._solve_phase(plan, phase)
        self._write(plan)
        plan.nodes.changed[:] = False
        self._stale_surfaces.clear()
        self._fresh_surfaces.clear()
        if self._is_viewport:
            plan.playback_cache.remember(self._scene)

    def _solve_phase(self, plan: Plan, phase: Phase) -> None:
        nodes, unknown = plan.nodes, None
        if plan.needs_passes:
            self._write(plan, plan.phase_numbers < phase.number)
            # Blender gives an owner's input only once it has evaluated the owner without its correction.
            stale = [
                node
                for node, evaluated, follows_owner in phase.read_owners
                if evaluated in self._updated or (follows_owner and self._has_written)
            ]
            if stale:
                plan.corrections.want_none(unknown := np.array(stale, np.intp))
                self._write(plan, np.isin(np.arange(len(nodes.refs)), unknown))
            self._passes.settle()
            self._read(plan)
        nodes.show_as_read(phase.shown_by_blender)
        if unknown is not None:
            nodes.take_input_as_read(unknown)
        for wave in phase.waves:
            for group in wave.parent_groups:
                nodes.follow_parents(group)
            for batch in wave.batches:
                if batch.surfaces and self._refresh_surfaces(plan, batch.surfaces):
                    nodes.changed[batch.owners] = True
                if solved := batch.solve_changed():
                    plan.corrections.want(*solved)

    def _read(self, plan: Plan) -> None:
        if self._unread:
            plan.corrections.check(self._unread)
            plan.nodes.read(self._unread)
            plan.columns.read(self._unread, plan.nodes.changed)
            self._unread = set()

    def _write(self, plan: Plan, only: Mask | bool = True) -> None:
        anchors = plan.corrections.write(only)
        self._passes.untagged |= anchors
        self._has_written |= bool(anchors)

    def _refresh_surfaces(self, plan: Plan, surfaces: set[Surface]) -> bool:
        """Bring these surfaces up to date, and tell whether any may have changed in this update."""
        for evaluated in self._stale_surfaces.intersection(plan.surfaces):
            if (surface := plan.surfaces[evaluated]) in surfaces:
                surface.refresh(evaluated, self._depsgraph)
                self._stale_surfaces.remove(evaluated)
                self._fresh_surfaces.add(surface)
        return not self._fresh_surfaces.isdisjoint(surfaces)

    def _catch_up_with_edits(self, plan: Plan) -> None:
        edited = {uid for uid, count in list(edits.log.last_number_edit.items()) if count > self._edit_count}
        holders = [evaluated for evaluated in plan.columns.sources if evaluated.original.session_uid in edited]
        plan.columns.read(holders, plan.nodes.changed, only_animated=False)
        self._mark_dragged(plan)
        self._edit_count = edits.log.count

    def _mark_dragged(self, plan: Plan) -> None:
        held = state.dragged if self._is_viewport else ()
        for ref, (batch, row) in plan.places.items():
            if batch.is_dragged[row] != ((ref.object.session_uid, ref.bone) in held):
                batch.is_dragged[row] ^= True
                plan.nodes.changed[batch.owners[row]] = True
