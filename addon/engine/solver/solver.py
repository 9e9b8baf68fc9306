"""Keep one depsgraph solved: make its plan when needed, and run it on whatever Blender has just updated."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import bpy
import numpy as np

from ...data import edits, resting_playback
from ...data.stacks import TransformRef, holders
from ..graph.schedule import Learned
from ..helpers.keep_alive import echoing_anchor
from ..model.rules import Problem
from ..plan.plan import Plan
from ..runtime.corrections import CarrierEditedError
from ..state import state, until_undo
from ..threads import is_main_thread, mark_as_seen
from ..upkeep import repair, upkeep
from .check import Check
from .passes import Passes, may_have_new_relations, tag_anchors
from .sweep import Sweep

MOST_PLANS = 64  # In one update. Each but the last has learned something.
UNSETTLED = Problem(
    "DEPENDENCY_LOOP", "", "What it depends on changes each time it is solved. Look for a loop of drivers."
)


class Solver:
    """The state of one depsgraph. Each has its own, since a render's runs on another thread."""

    # The plain route, which tests hold the fast one to: plan afresh, read every input from Blender, form no families.
    is_plain = False

    def __init__(self, depsgraph: Any) -> None:
        self.plan: Plan | None = None
        self._depsgraph = depsgraph
        self._scene = depsgraph.scene_eval
        self._is_viewport = depsgraph.mode == "VIEWPORT" and depsgraph.scene not in state.stand_ins
        self._edit_count = 0  # The count of edits that the plan has caught up with.
        self._passes = Passes(depsgraph)
        self._learned = Learned()
        self._sweep: Sweep
        self._check: Check
        self._is_outdated, self._is_after_edits = True, False
        self._focus: list[TransformRef] = []  # If any, only these are solved, with what they depend on.
        self._earlier: Solver | None = None  # That of a render's last frame, until this one has run.
        in_render = _renders.get(depsgraph.scene.session_uid) if depsgraph.mode == "RENDER" else None
        if in_render is not None:
            self._earlier, in_render[depsgraph.view_layer.name] = in_render.get(depsgraph.view_layer.name), self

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
        state.solving.add(self)
        self._is_after_edits = after_edits
        try:
            with np.errstate(all="ignore"):
                self._run()
            if settles:
                self._passes.settle()
        except BaseException:
            self.plan, self._is_outdated = None, True
            raise
        finally:
            state.solving.discard(self)
            self._passes.finish()

    def anticipate(self, scene: Any) -> None:
        """Before a frame change: write what this frame needed last time, which may save Blender a second pass."""
        if self.plan and self not in state.solving and self.is_alive() and self._scene.original == scene:
            try:
                tag_anchors(self.plan.playback_cache.prefill(scene))
            except (CarrierEditedError, ReferenceError):
                self._is_outdated = True

    @contextmanager
    def focused_on(self, refs: list[TransformRef]) -> Iterator[None]:
        """Plan only for these and what they depend on. The first update afterwards plans for all again."""
        if not self._focus:
            repair.repair_file()
        outer, self._focus, self._is_outdated = self._focus, [*self._focus, *refs], True
        try:
            yield
        finally:
            self._focus, self._is_outdated = outer, True
            refs[0].object.update_tag(refresh={"OBJECT"})

    def note_pass(self) -> None:
        """Take note of a pass that this solver started, for which Blender calls the handlers too."""
        # A render's first such pass rebuilds the relations, though nothing was edited.
        self._note_updates(self._passes.note_updates(), follows_edits=self._is_viewport or self._is_after_edits)

    def _hold_resting_values(self) -> set[Any]:
        """Return the anchors by which drivers come to see them."""
        changed, has_new_clips = resting_playback.hold(self._depsgraph, is_shown=self._is_viewport and is_main_thread())
        self._is_outdated |= has_new_clips
        return set(filter(None, map(echoing_anchor, changed)))

    def _echo(self, anchors: set[Any]) -> None:
        if anchors:
            self._passes.untagged |= anchors
            self._passes.settle()

    def _run(self) -> None:
        if self.plan:
            self._sweep.start_update()
        elif self._earlier:
            self._take_over(self._earlier)
        anchors = self._hold_resting_values()
        has_new_stacks = self._is_outdated or self.is_plain or self._edit_count < edits.log.last_structure_edit
        self._is_outdated = has_new_stacks
        self._note_updates()
        if self._is_after_edits:
            self._passes.begin()
        self._echo(anchors)
        has_only_new_relations = self._is_outdated and not has_new_stacks
        if not self._is_outdated and (self.plan is None or self._solve_as_planned(self.plan)):
            return
        if self._is_outdated:
            self._learned.forget_routes()
        plan = self.plan
        if not (plan and has_only_new_relations and self._can_keep(plan) and self._solve_as_planned(plan)):
            self._plan_afresh()

    def _plan_afresh(self) -> None:
        """Make plans until Blender bears one out."""
        for _ in range(MOST_PLANS):
            self._make_plan()
            if not self.plan or self._solve(self.plan):
                return
        assert self.plan
        for owner in self.plan.solvers:
            self.plan.problems.setdefault(owner, []).append((UNSETTLED, []))

    def _take_over(self, earlier: "Solver") -> None:
        """Without Persistent Data, a render makes a new depsgraph for each frame. Its plan can serve them all."""
        self._earlier = None
        if earlier.plan and not earlier.is_alive() and earlier.plan.move_to(self._depsgraph):
            self._learned, self._edit_count, self._is_outdated = earlier._learned, earlier._edit_count, False
            mark_as_seen(self._scene)
            self._adopt(earlier.plan)

    def _adopt(self, plan: Plan) -> None:
        self._sweep = Sweep(plan, self._passes)
        self._check = Check(self._sweep, self._learned)
        self.plan = plan
        self._mark_dragged(plan)

    def _solve_as_planned(self, plan: Plan) -> bool:
        """Solve with the plan at hand, and tell whether it still suited."""
        sweep = self._sweep
        if self._scene in plan.watched:
            sweep.updated.add(self._scene)  # A new frame may cut to another camera, and Blender lists no update.
        if not (sweep.updated or plan.feeders or self._edit_count != edits.log.count):
            return True
        # A loop that was learned may be open again, and only learning afresh can tell.
        self._is_outdated |= bool(self._learned.sources) and plan.has_loop()
        try:
            # A checked plan reads what keys can change after the solve anyway.
            only_edits = plan.needs_checks and not plan.measures.users
            holds = not self._is_outdated and plan.conditions.hold(sweep.updated, only_edits=only_edits)
            return holds and self._solve(plan)
        except (CarrierEditedError, ReferenceError):
            self._is_outdated = True
            return False

    def _note_updates(self, listed: list[Any] | None = None, *, follows_edits: bool = True) -> None:
        # New relations make Blender copy the scene afresh, untagged. Keys that move everything do not.
        if not self._scene.tag:
            mark_as_seen(self._scene)
            self._is_outdated = self._is_outdated or (follows_edits and may_have_new_relations(self._depsgraph))
        if self.plan:
            try:
                self._sweep.note_updates(listed)
            except ReferenceError:
                self._is_outdated = True

    def _can_keep(self, plan: Plan) -> bool:
        """After Blender has rebuilt its relations: tell whether the plan still suits."""
        if not plan.may_outlive_relations:
            return False
        self._repair()
        self._is_outdated = self._edit_count < edits.log.last_structure_edit or not plan.outlives_new_relations()
        return not self._is_outdated

    def _repair(self) -> None:
        if self._is_viewport and is_main_thread() and not self._focus:
            self._passes.begin()
            repair.repair_file()
            upkeep.lock_new_scenes()
            self._depsgraph.update()
            self._echo(self._hold_resting_values())

    def _make_plan(self) -> None:
        earlier, self.plan = self.plan, None
        if holders(bpy.data.objects):
            self._repair()
            self._passes.settle()
            self._adopt(Plan(self._depsgraph, earlier, self._learned, self._focus, is_plain=self.is_plain))
        self._edit_count, self._is_outdated = edits.log.count, False

    def _solve(self, plan: Plan) -> bool:
        """Solve, and tell whether Blender bears the plan out."""
        sweep, check = self._sweep, self._check
        if plan.feeders:  # Solving other frames tags anchors, in this depsgraph too.
            self._passes.before_tags()
        sweep.read()
        if self._edit_count != edits.log.count:
            self._catch_up_with_edits(plan)
        is_checked = check.is_first or plan.needs_checks
        before = plan.corrections.wanted.copy() if is_checked else plan.corrections.wanted
        sweep.solve()
        if check.is_first or (is_checked and sweep.has_written):
            holds = check.passes(before)
        else:
            holds = not is_checked or plan.conditions.hold(sweep.updated)
        if plan.previews:
            sweep.end_previews()
            if not holds:  # The next plan must find Blender showing what the carriers hold.
                self._passes.untagged |= plan.corrections.anchors
        if holds and self._is_viewport:
            plan.playback_cache.remember(self._scene, sweep.cleared)
        return holds

    def _catch_up_with_edits(self, plan: Plan) -> None:
        edited = {uid for uid, count in list(edits.log.last_number_edit.items()) if count > self._edit_count}
        sources = [evaluated for evaluated in plan.settings.sources if evaluated.original.session_uid in edited]
        plan.settings.read(sources, only_animated=False)
        self._mark_dragged(plan)
        self._edit_count = edits.log.count

    def _mark_dragged(self, plan: Plan) -> None:
        held = state.dragged if self._is_viewport else ()
        for ref, solver in plan.solvers.items():
            solver.set_dragged((ref.object.session_uid, ref.bone) in held)


solvers: dict[int, Solver] = until_undo({})  # By the address of their depsgraph.
_renders: dict[int, dict[str, Solver]] = until_undo({})  # By a rendering scene's `session_uid`, and view layer.


def solver_of(depsgraph: Any) -> Solver | None:
    solver = solvers.get(depsgraph.as_pointer())
    return solver if solver and solver.is_alive() else None


def start_render(scene: Any) -> None:
    _renders[scene.session_uid] = {}


def end_render(scene: Any) -> None:
    _renders.pop(scene.session_uid, None)


@contextmanager
def only_solving(refs: list[TransformRef]) -> Iterator[None]:
    """For a tool that edits some owners step by step, and looks at no others: spare it a full plan at each step."""
    context: Any = bpy.context
    solver = (depsgraph := context.view_layer.depsgraph) and solver_of(depsgraph)
    with solver.focused_on(refs) if solver else nullcontext():
        yield
