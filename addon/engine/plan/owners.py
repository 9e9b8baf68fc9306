"""Find the owners in a depsgraph, and keep those of their rules that can be solved."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import bpy

from ...data.stacks import TransformRef, holders, is_newer, stacks_in
from ...kinds.core.run import CONNECTED_MESSAGE
from ...kinds.core.stored import Stack
from ..graph.active_constraints import ActiveConstraints, ConstraintKey
from ..graph.relations import Relations
from ..graph.schedule import Schedule
from ..graph.vertices import GeometryOf, Vertex
from ..helpers import carriers
from .reader import StackReader
from .rules import Cell, Problem, Rule

NEWER_FORMAT = Problem("NEWER_FORMAT", "", "This stack was saved by a newer Tether, and is skipped. Update the add-on.")


@dataclass
class Owners:
    """The stacks that a plan solves, free of loops."""

    stacks: dict[TransformRef, list[Rule]] = field(default_factory=dict)
    spaces: dict[TransformRef, str] = field(default_factory=dict)
    piece_rests: dict[TransformRef, Any] = field(default_factory=dict)  # Each bound piece's input at bind.


def find_owners(reader: StackReader, once_active: set[ConstraintKey], *, always_read: bool) -> tuple[Owners, Schedule]:
    """Read every stack that the reader's depsgraph evaluates. What cannot be solved is reported to the reader."""
    owners, active = Owners(), ActiveConstraints(reader, once_active)
    relations = Relations(active)
    for holder in holders(bpy.data.objects):
        if reader.evaluated(holder).is_evaluated and not is_newer(holder):
            # Blender ignores carriers in Rest Position, and does not pose in Edit Mode.
            is_posed = holder.pose and reader.assume(holder.data, _is_posed)
            for ref, _, stack in stacks_in(holder):
                if (is_posed or not ref.bone) and ref.exists() and stack.constraints:
                    _add_owner(owners, ref, stack, reader, relations)
    schedule = Schedule(owners.stacks, relations, always_read=always_read)
    if looping := schedule.looping_rules():
        active.judge_strictly()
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


def _add_owner(owners: Owners, ref: TransformRef, stack: Stack, reader: StackReader, relations: Relations) -> None:
    if not carriers.is_sound(ref.owner):
        message = "The native constraint that carries Tether's result is missing or edited. Repair it in its own file."
        reader.report(ref, Problem("CARRIER", "", message), [])
        return
    owners.spaces[ref], rules = reader.read_stack(ref)
    if bound := [constraint for constraint in stack.constraints if constraint.is_bound]:
        owners.piece_rests[ref] = tuple(bound[0].rest_local)
    solvers = [reader.assume(ref.object, partial(_ik_in_use, *solver)) for solver in relations.ik_solvers(ref)]
    is_simulated = not ref.bone and ref.object.rigid_body and reader.assume(ref.object, _is_simulated)
    owners.stacks[ref] = []
    for rule in rules:
        if solver := next(filter(None, solvers), None):
            message = f"{solver} overrides this bone. Constrain its target instead, or shorten its chain."
            reader.report(ref, Problem("IK_OVERRIDE", rule.name, message), _toggles(rule))
        elif is_simulated:
            message = "The rigid body simulation moves this object. Turn on Animated, or use a rigid body constraint."
            reader.report(ref, Problem("RIGID_BODY", rule.name, message), _toggles(rule))
        elif ref.bone and ref.owner.bone.use_connect and any(each.kind.is_limb for each in rule.walk()):
            reader.report(ref, Problem("CONNECTED_BONE", rule.name, CONNECTED_MESSAGE), _toggles(rule))
        else:
            owners.stacks[ref].append(rule)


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
    if isinstance(need, TransformRef):
        return f"It follows {need}, which depends on its result. Unparent that, or remove what ties the two."
    if isinstance(need, GeometryOf):
        return f'The shape of "{need.object.name}" depends on its result. Remove the vertex group, hook or modifier.'
    return f'The driver of "{need.path.rpartition(".")[2]}" depends on its result. Drive it from something else.'
