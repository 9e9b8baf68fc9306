"""Compile the stacks of one depsgraph into tables and phases. A plan lasts until the scene's structure changes."""

from typing import Any

import bpy
import numpy as np

from ...data.animation import animated_paths
from ...data.presence import has_data
from ...data.stacks import TransformRef, holders
from ..graph.parenting import Parenting, place_on_bone
from ..graph.relations import parent_of
from ..graph.routes import Routes
from ..graph.schedule import Learned, Schedule, Slot
from ..helpers import anchors
from ..model.rules import Stacks
from ..model.vertices import Node, Unbent, Vertex, ref_in
from ..read.conditions import Conditions
from ..read.reader import StackReader, placed_objects
from ..runtime.corrections import Corrections
from ..runtime.measure_table import MeasureTable
from ..runtime.playback_cache import PlaybackCache
from ..runtime.pose_table import PoseTable
from ..runtime.settings_table import SettingsTable
from .owners import find_owners
from .phases import PhaseMaker, Tables

_BONE_SETTINGS = {
    "matrix_local": (16, np.float32),
    "tail_local": (3, np.float32),
    "inherit_scale": (1, np.int32),
    **dict.fromkeys(("use_local_location", "use_inherit_rotation", "use_relative_parent"), (1, bool)),
}


class Plan:
    """Holds evaluated and original IDs, which Blender invalidates safely, and nothing nested in an original."""

    def __init__(
        self, depsgraph: Any, earlier: "Plan | None", learned: Learned, focus: list[TransformRef], *, is_plain: bool
    ) -> None:
        self.depsgraph = depsgraph
        reader = StackReader(depsgraph, earlier._reader.shared_measures if earlier else None)
        self._reader: StackReader = reader
        stacks, schedule = find_owners(reader, learned, focus, always_read=is_plain)
        slots = schedule.slots()
        needed, parentings = _needed_nodes(stacks, schedule, slots)
        reading_angles = {
            owner
            for owner, rules in stacks.rules.items()
            if any(rule.kind.reads_angles for outer in rules for rule in outer.walk())
        }
        self.nodes = PoseTable(depsgraph, needed, parentings, reading_angles, stacks.piece_rests)
        self.settings = SettingsTable(self.nodes)
        self.measures = MeasureTable(self, self.nodes)
        self.corrections = Corrections(depsgraph, self.nodes.refs, stacks.rules)
        tables = Tables(self.nodes, self.settings, self.measures, self.corrections)
        made = PhaseMaker(tables, stacks, schedule.previewed, slots, reader, has_families=not is_plain)
        self.phases, self.families, self.previews = made.phases, made.families, made.previews
        self.solvers = made.solvers  # By owner.
        self.chains = made.chains  # By each member, the end included.
        self.problems, self.goes_by_drags = reader.problems, stacks.goes_by_drags
        self.feeders = schedule.feeders() if any(each.is_live for each in self.measures.users) else {}

        refs = self.nodes.refs  # What follows has an entry for each.
        self.phase_numbers = np.array([slots[node].phase for node in refs])
        self.is_previewed = np.array([node in schedule.previewed for node in refs])
        self.is_owner = np.array([node in stacks.rules for node in refs])
        self.is_computed = np.array([slots[node].is_computed for node in refs])
        # Blender gives the input of these, once their corrections are taken away.
        self.is_read_input = np.array([slots[node].wave > 0 for node in refs]) & ~self.is_computed
        is_predictable = self.is_owner & self.is_computed
        for read_input in (each for phase in self.phases for each in phase.read_inputs):
            is_predictable[read_input.uncorrected] = False
        for phase in self.phases:
            is_predictable &= (self.phase_numbers < phase.number) | (not phase.uncorrected_measures)
        self.playback_cache = PlaybackCache(self.corrections, is_predictable)
        # Whether Blender must evaluate between its steps.
        self.needs_passes = any(
            phase.number or phase.read_inputs or phase.uncorrected_measures for phase in self.phases
        )

        self._assume_structure(reader)
        self.conditions = Conditions(reader.conditions)
        reader.release()
        read = {*self.nodes.watched, *self.settings.sources, *self.measures.by_watched, *self.measures.by_geometry}
        self.watched = {*read, *self.conditions.watched}  # The evaluated IDs whose updates matter.
        self._originals = [(each, each.original, each.is_evaluated) for each in self.watched]
        self._routes = Routes(original for _, original, _ in self._originals)
        # Whether a route that was not derived is possible at all.
        self.needs_checks = (
            bool(focus or self.previews or learned.sources or learned.unpredictable) or self._routes.may_exist()
        )
        self.may_outlive_relations = not (
            self.needs_checks or self.measures.users or self.problems or stacks.has_dropped_rules
        )
        self._structure = self._read_structure() if self.may_outlive_relations or depsgraph.mode == "RENDER" else []

    def outlives_new_relations(self) -> bool:
        """Tell whether Blender's relations were rebuilt for something that has nothing to do with this plan."""
        try:
            return (
                all(each.is_evaluated and each.original.evaluated_get(self.depsgraph) == each for each in self.watched)
                and self._structure == self._read_structure()
                and not self._routes.may_exist()
                and self.conditions.hold(self.watched)
            )
        except (ReferenceError, KeyError):
            return False

    def move_to(self, depsgraph: Any) -> bool:
        """Go on in a render's next depsgraph, and tell whether the plan suits it. If not, the plan is spent.

        Only a script can have edited the scene meanwhile. What this misses of that shows in the first check.
        """
        try:
            # Those of a freed depsgraph can no longer be compared.
            copies = {id(old): original.evaluated_get(depsgraph) for old, original, _ in self._originals}
            if any(copies[id(old)].is_evaluated != was_evaluated for old, _, was_evaluated in self._originals):
                return False

            def moved(old: Any) -> Any:
                return copies[id(old)]

            self.depsgraph = self.nodes.depsgraph = self._reader.depsgraph = depsgraph
            self._originals = [(moved(old), original, flag) for old, original, flag in self._originals]
            self.watched = set(copies.values())
            for table in (self.nodes.buffer, self.settings, self.measures, self.corrections, self.conditions):
                table.move(moved)
            for preview in self.previews:
                preview.evaluated = moved(preview.evaluated)
            for read_input in (each for phase in self.phases for each in phase.read_inputs):
                read_input.evaluated = moved(read_input.evaluated)
            return self._structure == self._read_structure() and self.conditions.hold(self.watched)
        except (ReferenceError, KeyError):
            return False

    def _read_structure(self) -> list[Any]:
        """Return all else that a plan without other routes, measures or problems goes by."""
        placed, found = placed_objects(), holders(bpy.data.objects)
        return [
            [(each, each.evaluated_get(self.depsgraph).is_evaluated, each.tether.anchor) for each in found],
            [(parent_of(ref), ref.object in placed) for ref in map(ref_in, self.nodes.refs[1:])],
            [
                (each.original.data, each.original in placed, animated_paths(each.original))
                for each in self.settings.sources
            ],
        ]

    def value(self, owner: TransformRef, constraint: str, name: str) -> float | None:
        """Return a value that drivers read, as it was last solved; or None if the constraint has no such thing."""
        chain = self.chains.get(owner)
        if name == "STRETCH" and chain and (chain.refs[-1], chain.name) == (owner, constraint):
            return chain.result.bent.stretch if chain.result and chain.result.bent else 1.0
        return self.solvers[owner].value(constraint, name) if owner in self.solvers else None

    def has_loop(self) -> bool:
        return any(problem.code == "DEPENDENCY_LOOP" for found in self.problems.values() for problem, _ in found)

    def _assume_structure(self, reader: StackReader) -> None:
        """Watch for the edits that change a plan without making Blender rebuild its relations."""
        for rig in {ref.object for ref in map(ref_in, self.nodes.refs) if ref.bone}:
            names = {path.rpartition(".")[2] for path in animated_paths(rig.data)}
            if has_data(rig) and names.isdisjoint((*_BONE_SETTINGS, "pose_position")):
                reader.assume(rig, find=lambda evaluated: _bone_structure(evaluated.data))
            else:
                reader.assume(rig.data, _bone_structure)
        for node, ref in enumerate(map(ref_in, self.nodes.refs)):
            if self.is_computed[node] and not ref.bone and ref.object.parent_bone:
                reader.assume(ref.object, place_on_bone)
        for anchor in self.corrections.anchors:
            reader.assume(anchor, anchors.is_at_rest)


def _needed_nodes(
    stacks: Stacks, schedule: Schedule, slots: dict[Vertex, Slot]
) -> tuple[dict[Node, Slot], dict[Node, tuple[Node | None, Parenting]]]:
    """Return the slots of owners, of what they refer to, and of the parents that any of those is computed from."""
    rules = [each for stack in stacks.rules.values() for rule in stack for each in rule.walk()]
    measured = [
        need for rule in rules for each in rule.measures.values() if not each.is_uncorrected for need in each.needs
    ]
    pending: list[Node] = [*stacks.rules, *(node for rule in rules for node in rule.frames.values())]
    pending += [ref for rule in rules for ref in rule.points if ref]
    pending += [need for need in measured if isinstance(need, TransformRef | Unbent)]
    pending += [node for chain in stacks.chains.values() for node in chain.unbent]
    needed, parentings = {}, {}
    for node in pending:
        if node not in needed:
            needed[node] = slots[node]
            if needed[node].wave:
                ref, parent = ref_in(node), schedule.parent_of(node)
                parentings[node] = parent, schedule.parenting(ref)
                pending += [parent] if parent else []
                pending += [TransformRef(ref.object)] if ref.bone else []
    return needed, parentings


def _bone_structure(armature: Any) -> tuple[Any, ...]:
    bones, found = armature.bones, []
    for name, (width, kind) in _BONE_SETTINGS.items():
        bones.foreach_get(name, values := np.empty(len(bones) * width, kind))
        found.append(values.tobytes())
    return armature.pose_position, bones.keys(), found
