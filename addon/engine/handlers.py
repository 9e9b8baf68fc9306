"""Where Blender calls Tether."""

import threading
from typing import Any

import bpy

from ..data.migration import mark_oldest_format
from ..data.stacks import holders
from . import binding
from .helpers import repair
from .results.owner import solver_of
from .solver import Solver
from .state import state

_app: Any = bpy.app  # The type stubs lack its handlers and timers.
_drawing: list[Any] = []


def _start_solver(depsgraph: Any) -> Solver:
    for address, other in list(state.solvers.items()):
        if not other.is_alive():
            state.solvers.pop(address, None)
    state.solvers[depsgraph.as_pointer()] = solver = Solver(depsgraph)
    return solver


def _solve(depsgraph: Any, handlers: list[Any]) -> None:
    solver = solver_of(depsgraph) or _start_solver(depsgraph)
    if solver.is_running:
        solver.note_pass()
        return
    # What an earlier handler edited is not evaluated yet.
    solver.run(after_edits=handlers[0] not in (after_frame_change, after_update))
    if state.copied_limbs and depsgraph.mode == "VIEWPORT" and solver.plan:
        binding.bind_copied_limbs(solver, depsgraph)


def before_frame_change(scene: Any, _depsgraph: Any) -> None:
    if threading.current_thread() is threading.main_thread():
        for solver in list(state.solvers.values()):
            solver.anticipate(scene)


def after_frame_change(_scene: Any, depsgraph: Any) -> None:
    _solve(depsgraph, _app.handlers.frame_change_post)


def after_update(_scene: Any, depsgraph: Any) -> None:
    _solve(depsgraph, _app.handlers.depsgraph_update_post)


def forget_everything(*_: Any) -> None:
    """Undo and loading replace the data that plans refer to."""
    state.reset()


def after_load(*_: Any) -> None:
    forget_everything()
    touch_override_references()
    solve_again()


def before_render(*_: Any) -> None:
    """A script may render what it has just linked or edited, and a render cannot repair."""
    if threading.current_thread() is threading.main_thread() and holders(bpy.data.objects):
        repair.repair_file()


def before_save(*_: Any) -> None:
    touch_override_references()
    for holder in holders(bpy.data.objects):
        mark_oldest_format(holder)


def touch_override_references(*_: Any) -> None:
    """Blender 5 drops a stack that was added on an override unless the linked object has the property too."""
    for candidate in bpy.data.objects:
        if candidate.override_library and (reference := candidate.override_library.reference):
            overridden = [each.rna_path for each in candidate.override_library.properties]
            if candidate.is_property_set("tether") or any(path.startswith("tether") for path in overridden):
                reference.path_resolve("tether")


def solve_again() -> None:
    """Solve a file that was evaluated without Tether. A depsgraph's first evaluation calls no handler."""
    if found := holders(bpy.data.objects):
        repair.repair_file()
        depsgraph = bpy.context.evaluated_depsgraph_get()
        for holder in found:
            holder.update_tag(refresh={"OBJECT"})
        depsgraph.update()


def before_drawing() -> None:
    """Notice a view layer or scene that is shown for the first time."""
    context: Any = bpy.context
    depsgraph = context.view_layer.depsgraph
    if depsgraph and solver_of(depsgraph) is None:
        _start_solver(depsgraph)
        _app.timers.register(solve_again)


_HANDLERS = (
    ("frame_change_pre", before_frame_change),
    ("frame_change_post", after_frame_change),
    ("depsgraph_update_post", after_update),
    *((event, forget_everything) for event in ("load_pre", "undo_pre", "undo_post", "redo_pre", "redo_post")),
    ("load_post", after_load),
    ("render_init", before_render),
    ("save_pre", before_save),
)


def register() -> None:
    for event, handler in _HANDLERS:
        getattr(_app.handlers, event).append(_app.handlers.persistent(handler))
    # Blender hides its data while it enables an add-on, so the open file is solved a moment later.
    _app.timers.register(solve_again)
    _drawing.append(bpy.types.SpaceView3D.draw_handler_add(before_drawing, (), "WINDOW", "PRE_VIEW"))


def unregister() -> None:
    for event, handler in _HANDLERS:
        getattr(_app.handlers, event).remove(handler)
    bpy.types.SpaceView3D.draw_handler_remove(_drawing.pop(), "WINDOW")
    while _app.timers.is_registered(solve_again):
        _app.timers.unregister(solve_again)
    forget_everything()
