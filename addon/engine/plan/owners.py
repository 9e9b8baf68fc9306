"""Find the owners in a depsgraph, and keep those of their rules that can be solved."""

from functools import cache, partial
from typing import Any

import bpy

from ...data.stacks import TransformRef, find_stack, holders, is_newer, stacks_in
from ...kinds.core.run import CONNECTED_MESSAGE
from ...kinds.core.stored import Stack
from ..graph.active_constraints import ActiveConstraints
from ..graph.relations import Relations
from ..graph.schedule import Learned, Schedule
from ..helpers import carriers
from ..model.rules import Problem, Rule, Stacks
from ..model.vertices import Bend, GeometryOf, Unbent, Vertex
from ..read.reader import StackReader
from ..state import state
from .chains import Overrider, find_chains, point_at_unbent

NEWER_FORMAT = Problem("NEWER_FORMAT", "", "This stack was saved by a newer Tether, and is skipped. Update the add-on.")


def find_owners(
    reader: StackReader, learned: Learned, focus: list[TransformRef], *, always_read: bool
) -> tuple[Stacks, Schedule]:
    """Read the stacks that the reader's depsgraph evaluates: all, or those that `focus` depends on.

    What cannot be solved is reported to the reader.
    """
    stacks, active = Stacks(), ActiveConstraints(reader, learned.once_active)
    relations = Relations(active)
    overrider = cache(partial(_overrider, reader, relations))
    # Blender ignores carriers in Rest Position, and does not pose in Edit Mode.
    is_posed = cache(lambda holder: holder.pose and reader.assume(holder.data, _is_posed))
    is_readable = cache(lambda holder: reader.evaluated(holder).is_evaluated and not is_newer(holder))

    def read(ref: TransformRef, stack: Stack | None) -> list[Rule]:
        is_solved = is_readable(ref.object) and (not ref.bone or is_posed(ref.object))
        if is_solved and stack and stack.constraints and ref.exists():
            _add_owner(stacks, ref, stack, reader, overrider)
        return stacks.rules.get(ref, [])

    if focus:
        needs_of = Schedule(stacks, relations, learned, always_read=always_read).needs_of
        pending: list[Vertex] = [*focus]
        seen = set()
        for vertex in pending:
            if vertex not in seen and not isinstance(vertex, Unbent | Bend):
                seen.add(vertex)
                pending += relations.sources(vertex)
                if isinstance(vertex, TransformRef):
                    pending += [need for rule in read(vertex, find_stack(vertex)) for need in needs_of(rule)]
                    pending += state.chain_ends.get(vertex, ())
    else:
        for holder in holders(bpy.data.objects):
            for ref, _, stack in stacks_in(holder):
                read(ref, stack)

    def schedule_afresh() -> Schedule:
        find_chains(stacks, reader, overrider)
        point_at_unbent(stacks, relations)
        return Schedule(stacks, relations, learned, always_read=always_read)

    schedule = schedule_afresh()
    if looping := schedule.looping_rules():
        active.judge_strictly()
        looping = (schedule := schedule_afresh()).looping_rules()
    while looping:
        if _open_for_drags(stacks, looping):
            looping = (schedule := schedule_afresh()).looping_rules()
            continue
        # A constraint that is switched off closes no loop, so two can take turns.
        resting = [(owner, rule, need) for owner, rule, need in looping if not reader.is_on(rule)]
        for owner, rule, need in resting or looping:
            stacks.drop(owner, rule)
            if not resting:
                reader.report(owner, Problem("DEPENDENCY_LOOP", rule.name, _loop_message(need)), [])
        looping = (schedule := schedule_afresh()).looping_rules()
    return stacks, schedule


def _open_for_drags(stacks: Stacks, looping: list[tuple[TransformRef, Rule, Vertex]]) -> bool:
    """Open the loops that While Dragging constraints close, and tell whether there were any.

    Those of an owner that is not dragged stay in the plan, for outlines and the next drag, but wait for nothing.
    """
    parts = [
        (owner, rule, need, waiting)
        for owner, rule, need in looping
        if (waiting := [each for top in rule.walk() if top.menus["when"] == "DRAG" for each in top.walk()])
    ]
    idle = [each for owner, _, _, waiting in parts if not _is_dragged(owner) for each in waiting if not each.is_idle]
    for rule in idle:
        rule.is_idle = True
    # Two that are dragged together keep their distance, and must not block each other.
    along = [(owner, rule) for owner, rule, need, _ in parts if not idle and _is_dragged(owner) and _is_dragged(need)]
    for owner, rule in along:
        stacks.drop(owner, rule)
    stacks.goes_by_drags |= bool(parts)
    return bool(idle or along)


def _is_dragged(vertex: Vertex) -> bool:
    if isinstance(vertex, GeometryOf):
        vertex = TransformRef(vertex.object)
    return isinstance(vertex, TransformRef) and (vertex.object.session_uid, vertex.bone) in state.dragged


def _is_posed(armature: Any) -> bool:
    return bool(armature.pose_position == "POSE" and not armature.original.is_editmode)


def _add_owner(stacks: Stacks, ref: TransformRef, stack: Stack, reader: StackReader, overrider: Overrider) -> None:
    if not carriers.is_sound(ref.owner):
        message = "The native constraint that carries Tether's result is missing or edited. Repair it in its own file."
        reader.report(ref, Problem("CARRIER", "", message), [])
        return
    stacks.spaces[ref], rules = reader.read_stack(ref)
    if bound := [constraint for constraint in stack.constraints if constraint.is_bound]:
        stacks.piece_rests[ref] = tuple(bound[0].rest_local)
    stacks.rules[ref] = []
    for rule in rules:
        if problem := overrider(ref):
            reader.refuse(ref, rule, *problem)
        elif ref.bone and ref.owner.bone.use_connect and any(each.kind.is_piece for each in rule.walk()):
            reader.refuse(ref, rule, "CONNECTED_BONE", CONNECTED_MESSAGE)
        else:
            stacks.rules[ref].append(rule)


def _overrider(reader: StackReader, relations: Relations, ref: TransformRef) -> tuple[str, str] | None:
    """Return the problem of an object or bone that Blender places after its constraints."""
    solvers = [reader.assume(ref.object, partial(_ik_in_use, *solver)) for solver in relations.ik_solvers(ref)]
    if solver := next(filter(None, solvers), None):
        return "IK_OVERRIDE", f"{solver} overrides this bone. Constrain its target instead, or shorten its chain."
    is_body = not ref.bone and ref.object.rigid_body and reader.assume(ref.object, _is_simulated)
    if is_body and reader.assume(reader.depsgraph.scene, partial(_simulates, ref.object.name)):
        message = "The rigid body simulation moves this object. Turn on Animated, or use a rigid body constraint."
        return "RIGID_BODY", message
    return None


def _ik_in_use(bone: str, name: str, armature: Any) -> str:
    solver = armature.pose.bones[bone].constraints[name]
    return f'The IK constraint "{name}" on "{bone}"' if solver.enabled and solver.influence > 0 else ""


def _is_simulated(evaluated: Any) -> bool:
    body = evaluated.rigid_body
    return bool(body and body.type == "ACTIVE" and body.enabled and not body.kinematic)


def _simulates(name: str, scene: Any) -> bool:
    world = scene.rigidbody_world
    return bool(world and world.enabled and world.collection and name in world.collection.all_objects)


def _loop_message(need: Vertex) -> str:
    if isinstance(need, TransformRef):
        return f"It follows {need}, which depends on its result. Unparent that, or remove what ties the two."
    if isinstance(need, Unbent | Bend):
        return "A native constraint or driver in its chain depends on its result. Remove that."
    if isinstance(need, GeometryOf):
        return f'The shape of "{need.object.name}" depends on its result. Remove the vertex group, hook or modifier.'
    return f'The driver of "{need.path.rpartition(".")[2]}" depends on its result. Drive it from something else.'
