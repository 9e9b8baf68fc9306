"""Where Blender calls Tether.

In a file with Tether data, it has the first and the last handler after each of Blender's passes. The first solves, so
that others read solved poses. The last follows whatever they have edited. With no others, only the first acts.
"""

from collections.abc import Callable
from typing import Any

import bpy

from ..data import additions, resting_playback
from ..data.migration import mark_oldest_format
from ..data.overrides import touch_references
from ..data.stacks import forget_bone_indices, holders
from . import dropped_keys, handler_lists
from .frames import ahead, emitters, history, private_scene, walks
from .handler_lists import Handler
from .helpers import notice, rename_tracker
from .read.measures import MEASURES
from .rests import binding, rig_edits
from .results.owner import solver_of
from .solver.solver import Solver, end_render, solvers, start_render
from .state import state
from .threads import is_main_thread, is_users_update, note_render
from .upkeep import deletion, readouts, repair, simulations, upkeep
from .upkeep.probes import probes

_app: Any = bpy.app  # The type stubs lack its timers.
_drawing: list[Any] = []
_linking: list[bool] = []  # Before Blender 5, a reload tells of its start but not of its end.
_FRAME, _UPDATE = "frame_change_post", "depsgraph_update_post"


def _start_solver(depsgraph: Any) -> Solver:
    for address, other in list(solvers.items()):
        if not other.is_alive():
            solvers.pop(address, None)
    solvers[depsgraph.as_pointer()] = solver = Solver(depsgraph)
    return solver


def _context() -> Any:
    return bpy.context


def _restore_handlers() -> None:
    if handler_lists.restore():
        solvers.clear()  # They may have missed updates.


def _take_the_ends(event: str, first: Callable[..., None] | None, last: Callable[..., None]) -> None:
    """A file without Tether data keeps its handlers as they were put."""
    if any(solver.plan for solver in list(solvers.values())):
        handler_lists.arrange(event, first, last)


def _equip_other_threads() -> None:
    """Make what only the main thread can."""
    private_scene.match_probes()
    emitters.make_patterns()


def _solve_before_others(scene: Any, depsgraph: Any, event: str) -> None:
    if scene in state.stand_ins:
        private_scene.after_pass(scene, depsgraph, is_new_frame=event == _FRAME)
        return
    solver = solver_of(depsgraph) or _start_solver(depsgraph)
    if solver in state.solving:
        solver.note_pass()
        return
    if probes:
        history.before_solve(depsgraph, is_edit=event == _UPDATE)
    is_read, earlier = handler_lists.has_others(event), solver.plan
    with handler_lists.others_left_out():
        rig_edits.solve_and_follow(solver, depsgraph, is_edit=event == _UPDATE, settles=is_read)
        if state.copied_limbs and depsgraph.mode == "VIEWPORT" and solver.plan:
            binding.bind_copied_limbs(solver, depsgraph)
        if is_main_thread():
            if not solver.plan:  # Without Tether data there is no repair to drop them.
                probes.clear()
            _equip_other_threads()
            if probes and depsgraph == _context().view_layer.depsgraph:
                ahead.follow_edits(solver, depsgraph, is_new_frame=event == _FRAME)
    if event == _FRAME:
        ahead.judge(solver)
    if is_read and solver.plan and not earlier:
        _take_the_ends(event, None, after_frame_handlers if event == _FRAME else after_update_handlers)
    if is_read and solver.plan and depsgraph.mode == "RENDER":
        dropped_keys.mark(depsgraph)


def _solve_after_others(depsgraph: Any, event: str) -> None:
    if not handler_lists.has_others(event) or not (solver := solver_of(depsgraph)) or not solver.plan:
        return
    if solver in state.solving:
        return
    with handler_lists.others_left_out():
        if is_main_thread() and depsgraph == _context().view_layer.depsgraph:
            _context().evaluated_depsgraph_get()  # This updates, and so solves, only if something was edited.
        else:
            solver.run(after_edits=True)
            if depsgraph.mode == "RENDER" and dropped_keys.play_again(depsgraph):
                solver.run(after_edits=True)


def before_frame_handlers(scene: Any, _depsgraph: Any) -> None:
    if probes and scene not in state.stand_ins:
        history.before_handlers(scene)
        ahead.before_handlers(scene)


def before_frame_change(scene: Any, _depsgraph: Any) -> None:
    if scene in state.stand_ins:
        return
    _restore_handlers()
    _take_the_ends(_FRAME, after_frame_change, after_frame_handlers)
    if is_main_thread():
        for solver in list(solvers.values()):
            solver.anticipate(scene)
    if probes:
        ahead.write(scene)


def after_frame_change(scene: Any, depsgraph: Any) -> None:
    if probes and scene not in state.stand_ins:
        ahead.after_pass(solver_of(depsgraph))
        # Others may move things there.
        handler_lists.arrange("frame_change_pre", before_frame_handlers, before_frame_change)
    _solve_before_others(scene, depsgraph, _FRAME)


def after_frame_handlers(scene: Any, depsgraph: Any) -> None:
    _solve_after_others(depsgraph, _FRAME)
    if probes:
        history.after_handlers(scene)


def before_update(scene: Any, _depsgraph: Any) -> None:
    if scene in state.stand_ins:
        return
    _restore_handlers()
    _take_the_ends(_UPDATE, after_update, after_update_handlers)
    if is_users_update():
        finish_linking()
        # After Join, keys and drivers lead to the wrong stacks, and Blender is about to play them.
        rename_tracker.follow_joins()
        deletion.finish_deleting()


def after_update(scene: Any, depsgraph: Any) -> None:
    _solve_before_others(scene, depsgraph, _UPDATE)


def after_update_handlers(_scene: Any, depsgraph: Any) -> None:
    _solve_after_others(depsgraph, _UPDATE)


def forget_everything(*_: Any) -> None:
    """Undo and loading replace the data that plans refer to."""
    private_scene.free_all()
    emitters.free_patterns()
    simulations.release_libraries()
    state.reset()
    forget_bone_indices()
    handler_lists.restore()


def after_load(*_: Any) -> None:
    """Have Blender's first evaluation call the handlers.

    Evaluating here would come before other add-ons have filled the driver namespace, and Blender would then skip
    the animation that it evaluates on loading.
    """
    forget_everything()
    touch_references()
    additions.restore()
    if found := holders(bpy.data.objects):
        upkeep.lock_new_scenes(as_saved=True)
        repair.repair_stacks(found)
        resting_playback.follow()
        # Only a depsgraph that exists hears of a tag. This callback makes one, and outside Particle Edit nothing else.
        _context().scene.tool_settings.particle_edit.path_resolve("show_particles", False).update()
        found[0].update_tag(refresh={"OBJECT"})


def before_render(scene: Any, *_: Any) -> None:
    """A script may render what it has just linked or edited, and a render cannot repair."""
    _restore_handlers()
    note_render(is_running=True)
    start_render(scene)
    if is_main_thread() and holders(bpy.data.objects):
        repair.repair_file()
        _equip_other_threads()


def after_render(scene: Any, *_: Any) -> None:
    note_render(is_running=False)
    end_render(scene)
    ahead.after_render()


def before_save(*_: Any) -> None:
    finish_linking()
    if holders(bpy.data.objects):
        resting_playback.before_save()
    readouts.remove_unused()
    touch_references()
    for holder in holders(bpy.data.objects):
        mark_oldest_format(holder)
    additions.back_up()
    notice.add()


def after_save(*_: Any) -> None:
    additions.drop_backup()
    resting_playback.after_save()
    notice.remove()


def before_load_reports(*_: Any) -> None:
    notice.remove()


def before_linking(*_: Any) -> None:
    finish_linking()
    additions.back_up()
    _linking.append(True)


def finish_linking(*_: Any) -> None:
    if _linking:
        _linking.clear()
        additions.restore()
        upkeep.track_named_bones()


def solve_again() -> None:
    """Solve a depsgraph that was evaluated without Tether. Its first evaluation calls no handler."""
    notice.remove()  # Tether may have been enabled because of it.
    if found := holders(bpy.data.objects):
        depsgraph = _context().evaluated_depsgraph_get()
        found[0].update_tag(refresh={"OBJECT"})
        depsgraph.update()


def before_drawing() -> None:
    """Notice a view layer or scene that is shown for the first time."""
    _restore_handlers()
    depsgraph = _context().view_layer.depsgraph
    if depsgraph and solver_of(depsgraph) is None:
        _start_solver(depsgraph)
        _app.timers.register(solve_again)


_HANDLERS: tuple[Handler, ...] = (
    Handler("frame_change_pre", before_frame_handlers),
    Handler("frame_change_pre", before_frame_change),
    Handler(_FRAME, after_frame_change),
    Handler(_FRAME, after_frame_handlers),
    Handler("depsgraph_update_pre", before_update),
    Handler(_UPDATE, after_update),
    Handler(_UPDATE, after_update_handlers),
    *(Handler(event, forget_everything) for event in ("load_pre", "undo_pre", "undo_post", "redo_pre", "redo_post")),
    *(Handler(event, resting_playback.after_undo) for event in ("undo_pre", "redo_pre")),
    Handler("load_pre", resting_playback.forget),
    Handler("version_update", before_load_reports),
    Handler("load_post", after_load),
    Handler("render_init", before_render),
    *(Handler(event, after_render) for event in ("render_complete", "render_cancel")),
    Handler("save_pre", before_save),
    *(Handler(event, after_save) for event in ("save_post", "save_post_fail")),
)
if bpy.app.version >= (4, 3):  # Before that, reloading a library calls no handler.
    _HANDLERS += Handler("blend_import_pre", before_linking), Handler("blend_import_post", finish_linking)


def register() -> None:
    MEASURES["past"] = history.measure_past
    MEASURES.update(walks.MEASURES)
    notice.register()
    handler_lists.install(_HANDLERS)
    # Blender hides its data while it enables an add-on, so the open file is solved a moment later.
    _app.timers.register(solve_again)
    _drawing.append(bpy.types.SpaceView3D.draw_handler_add(before_drawing, (), "WINDOW", "PRE_VIEW"))


def unregister() -> None:
    handler_lists.uninstall(_HANDLERS)
    notice.unregister()
    bpy.types.SpaceView3D.draw_handler_remove(_drawing.pop(), "WINDOW")
    while _app.timers.is_registered(solve_again):
        _app.timers.unregister(solve_again)
    forget_everything()
    resting_playback.forget()
