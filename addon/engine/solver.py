"""Keep one depsgraph solved: make its plan when needed, and run it on whatever Blender has just updated."""

import threading
from typing import Any

import bpy
import numpy as np

from ..data import edits
from ..data.stacks import holders
from ..maths.arrays import Mask
from . import upkeep
from .corrections import CarrierEditedError
from .plan import Phase, Plan

# The owners inside a Tether drag, by their object's `session_uid` and their bone.
dragged: set[tuple[int, str]] = set()
_NEVER = -1  # An edit count that calls for a new plan.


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
        self._edit_count = _NEVER
        self._updated: set[Any] = set()  # The watched IDs that Blender has evaluated in this update.
        self._unread: set[Any] = set()
        self._stale_surfaces: set[Any] = set()
        self._cleared: dict[Any, set[str]] = {}  # What our own passes made Blender forget was updated.
        self._untagged: set[Any] = set()
        self._is_outdated = self._has_written = self._has_passed = False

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
        self._has_written = self._has_passed = False
        try:
            with np.errstate(all="ignore"):
                self._run(after_edits)
            if settles:
                self._settle()
        except BaseException:
            self.plan, self._edit_count = None, _NEVER
            raise
        finally:
            self._hand_back()
            self.is_running = False

    def anticipate(self, scene: Any) -> None:
        """Before a frame change: write what this frame needed last time, which may save Blender a second pass."""
        if self.plan and not self.is_running and self.is_alive() and self._scene.original == scene:
            try:
                self._untagged |= self.plan.rehearsal.recite(scene)
                self._tag_anchors()
            except (CarrierEditedError, ReferenceError):
                self._edit_count, self._untagged = _NEVER, set()

    def note_pass(self) -> None:
        """Record the updates of a pass that we started, before Blender clears them."""
        for update in self._depsgraph.updates:
            flags = self._cleared.setdefault(update.id, set())
            if isinstance(update.id, bpy.types.Object):
                flags.update(["OBJECT"] * update.is_updated_transform, ["DATA"] * update.is_updated_geometry)
        self._note_updates()

    def _settle(self) -> None:
        """Have Blender apply the corrections written so far."""
        if self._untagged:
            self._first_pass()
            self._tag_anchors()
            self._depsgraph.update()

    def _run(self, after_edits: bool) -> None:
        self._updated, self._unread = set(), set()
        self._is_outdated = self.is_plain or self._edit_count < edits.log.last_structure_edit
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
        if plan.needs_passes or after_edits:
            self._first_pass()
        try:
            if self._is_outdated or not plan.still_holds(self._updated):
                return False
            self._solve(plan)
        except (CarrierEditedError, ReferenceError):
            return False
        return True

    def _note_updates(self) -> None:
        depsgraph, plan = self._depsgraph, self.plan
        self._is_outdated = self._is_outdated or _may_have_new_relations(depsgraph)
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
                self._first_pass()
                upkeep.repair_file()
                self._depsgraph.update()
            self.plan = Plan(self._depsgraph, earlier, always_read=self.is_plain)
            self._updated, self._unread = set(self.plan.watched), set(self.plan.watched)
            self._stale_surfaces = set(self.plan.surfaces)
            self._mark_dragged(self.plan)
        self._edit_count = edits.log.count

    def _solve(self, plan: Plan) -> None:
        self._read(plan)
        if self._edit_count != edits.log.count:
            self._catch_up_with_edits(plan)
        for phase in plan.phases:
            self._solve_phase(plan, phase)
        self._write(plan)
        plan.nodes.changed[:] = False
        self._stale_surfaces.clear()
        if self._is_viewport:
            plan.rehearsal.remember(self._scene)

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
                self._write(plan, np.isin(np.arange(len(nodes.frames)), unknown))
            self._settle()
            self._read(plan)
        nodes.show_as_read(phase.shown_by_blender)
        if unknown is not None:
            nodes.take_input_as_read(unknown)
        for wave in phase.waves:
            for group in wave.hanging:
                nodes.hang_from_parents(group)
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
        self._untagged |= anchors
        self._has_written |= bool(anchors)

    def _refresh_surfaces(self, plan: Plan, surfaces: set[Any]) -> bool:
        """Bring these surfaces up to date, and tell whether any may have changed in this update."""
        for evaluated in self._stale_surfaces.intersection(plan.surfaces):
            if (surface := plan.surfaces[evaluated]) in surfaces:
                surface.refresh(evaluated, self._depsgraph)
                self._stale_surfaces.remove(evaluated)
                self._stale_surfaces.add(surface)
        return not self._stale_surfaces.isdisjoint(surfaces)

    def _catch_up_with_edits(self, plan: Plan) -> None:
        edited = {uid for uid, count in list(edits.log.last_number_edit.items()) if count > self._edit_count}
        holders = [evaluated for evaluated in plan.columns.sources if evaluated.original.session_uid in edited]
        plan.columns.read(holders, plan.nodes.changed, only_animated=False)
        self._mark_dragged(plan)
        self._edit_count = edits.log.count

    def _mark_dragged(self, plan: Plan) -> None:
        held = dragged if self._is_viewport else ()
        for frame, (batch, row) in plan.places.items():
            if batch.is_dragged[row] != ((frame.object.session_uid, frame.bone) in held):
                batch.is_dragged[row] ^= True
                plan.nodes.changed[batch.owners[row]] = True

    def _first_pass(self) -> None:
        """Run a pass before anything is tagged: Blender 4 crashes later if the first nested one has our tags."""
        if not self._has_passed:
            self._has_passed = True
            self._depsgraph.update()

    def _tag_anchors(self) -> None:
        for anchor in self._untagged:
            anchor.update_tag(refresh={"OBJECT"})
        self._untagged = set()

    def _hand_back(self) -> None:
        # Cycles with Persistent Data, and later handlers, need to see what our passes cleared.
        cleared, self._cleared = self._cleared, {}
        for evaluated, flags in cleared.items():
            try:
                if flags or not isinstance(evaluated, bpy.types.Object):
                    evaluated.update_tag(refresh=flags)
            except ReferenceError:  # It has left the depsgraph since.
                continue
        self._tag_anchors()


def _may_have_new_relations(depsgraph: Any) -> bool:
    """Python is not told when Blender rebuilds relations. But that updates the scene, collections and all objects."""
    if not (depsgraph.id_type_updated("SCENE") and depsgraph.id_type_updated("COLLECTION")):
        return False
    updated, layer = {update.id.original for update in depsgraph.updates}, depsgraph.view_layer
    is_viewport = depsgraph.mode == "VIEWPORT"
    return not (
        is_viewport and any(each not in updated and each.visible_get(view_layer=layer) for each in layer.objects)
    )
