"""Find the owners in a depsgraph, and keep those of their rules that can be solved."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import bpy

from ...data.stacks import Frame, holders, is_newer, stacks_in
from ...kinds.core.run import CONNECTED_MESSAGE
from ..graph.active_constraints import Tie, Ties
from ..graph.relations import Relations, Shape, Vertex
from ..graph.schedule import Schedule
from ..helpers import carriers
from .reader import StackReader
from .rules import Cell, Problem, Rule

NEWER_FORMAT = Problem("NEWER_FORMAT", "", "This stack was saved by a newer Tether, and is skipped. Update the add-on.")


@dataclass
class Owners:
    """The stacks that a plan solves, free of loops."""

    stacks: dict[Frame, list[Rule]] = field(default_factory=dict)
    spaces: dict[Frame, str] = field(default_factory=dict)
    piece_rests: dict[Frame, Any] = field(default_factory=dict)  # Each bound piece's input at bind.


def find_owners(reader: StackReader, ties_seen: set[Tie], *, always_read: bool) -> tuple[Owners, Schedule]:
    """Read every stack that the reader's depsgraph evaluates. What cannot be solved is reported to the reader."""
    owners, ties = Owners(), Ties(reader, ties_seen)
    relations = Relations(ties)
    for holder in holders(bpy.data.objects):
        if reader.evaluated(holder).is_evaluated and not is_newer(holder):
            # Blender ignores carriers in Rest Position, and does not pose in Edit Mode.
            is_posed = holder.pose and reader.assume(holder.data, _is_posed)
            for frame, _, stack in stacks_in(holder):
                if (is_posed or not frame.bone) and frame.exists() and stack.constraints:
                    _add_owner(owners, frame, stack, reader, relations)
    schedule = Schedule(owners.stacks, relations, always_read=always_read)
    if looping := schedule.looping_rules():
        ties.judge_strictly()
        schedule = Schedule(owners.stacks, relations, always_read=always_read)
        looping = schedule.looping_rules()
    while looping:
        # A constraint that is switched off closes no loop, so two can take turns.
        resting = [(owner, rule, need) for owner, rule, need in looping if not _is_on(rule, reader)]
        for owner, rule, need in resting or looping:
            owners.stacks[owner] = [other for other in owners.stacks[owner] if other is not rule]
            if not resting:
                reader.report(owner, Problem("DEPENDENCY_LOOP", rule.name, _loop_message(need)), [])
        looping = schedule.looping_rules()
    return owners, schedule


def _is_posed(armature: Any) -> bool:
    return bool(armature.pose_position == "POSE" and not armature.original.is_editmode)


def _add_owner(owners: Owners, frame: Frame, stack: Any, reader: StackReader, relations: Relations) -> None:
    if not carriers.is_sound(frame.owner):
        message = "The native constraint that carries Tether's result is missing or edited. Repair it in its own file."
        reader.report(frame, Problem("CARRIER", "", message), [])
        return
    owners.spaces[frame], rules = reader.read_stack(frame)
    if bound := [constraint for constraint in stack.constraints if constraint.is_bound]:
        owners.piece_rests[frame] = tuple(bound[0].rest_local)
    solvers = [reader.assume(frame.object, partial(_ik_in_use, *solver)) for solver in relations.ik_solvers(frame)]
    is_simulated = not frame.bone and frame.object.rigid_body and reader.assume(frame.object, _is_simulated)
    owners.stacks[frame] = []
    for rule in rules:
        if solver := next(filter(None, solvers), None):
            message = f"{solver} overrides this bone. Constrain its target instead, or shorten its chain."
            reader.report(frame, Problem("IK_OVERRIDE", rule.name, message), _toggles(rule))
        elif is_simulated:
            message = "The rigid body simulation moves this object. Turn on Animated, or use a rigid body constraint."
            reader.report(frame, Problem("RIGID_BODY", rule.name, message), _toggles(rule))
        elif frame.bone and frame.owner.bone.use_connect and any(each.kind.is_limb for each in rule.walk()):
            reader.report(frame, Problem("CONNECTED_BONE", rule.name, CONNECTED_MESSAGE), _toggles(rule))
        else:
            owners.stacks[frame].append(rule)


def _ik_in_use(bone: str, name: str, armature: Any) -> str:
    solver = armature.pose.bones[bone].constraints[name]
    return f'The IK constraint "{name}" on "{bone}"' if solver.enabled and solver.influence > 0 else ""


def _is_simulated(evaluated: Any) -> bool:
    body = evaluated.rigid_body
    return bool(body and body.type == "ACTIVE" and body.enabled and not body.kinematic)


def _toggles(rule: Rule) -> list[Cell]:
    return [rule.cells["enabled"], rule.cells["stack.enabled"]]


def _is_on(rule: Rule, reader: StackReader) -> bool:
    states = [reader.assume(cell.holder, partial(_resolve, cell.path)) for cell in _toggles(rule)]
    return all(states)


def _resolve(path: str, evaluated: Any) -> Any:
    return evaluated.path_resolve(path)


def _loop_message(need: Vertex) -> str:
    if isinstance(need, Frame):
        return f"It follows {need}, which depends on its result. Unparent that, or remove what ties the two."
    if isinstance(need, Shape):
        return f'The shape of "{need.object.name}" depends on its result. Remove the vertex group, hook or modifier.'
    return f'The driver of "{need.path.rpartition(".")[2]}" depends on its result. Drive it from something else.'
