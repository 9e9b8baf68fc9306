"""Compile the stacks of one depsgraph into arrays and batches. A plan lasts until the scene's structure changes."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from ...data.stacks import Frame
from ...kinds.core.step import EULER_ORDERS
from ...maths.arrays import Indices
from ..graph.active_constraints import Tie
from ..graph.parenting import Link
from ..graph.schedule import Schedule, Turn
from ..helpers import anchors
from ..meshes.surfaces import Surface
from ..runtime.batches import Batch, StepPlan
from ..runtime.corrections import Corrections
from ..runtime.playback_cache import Rehearsal
from ..runtime.pose_table import Hanging, Nodes
from ..runtime.settings_table import Columns
from .owners import Owners, find_owners
from .reader import StackReader
from .rules import Condition

_HANGING = ("length", "use_local_location", "use_inherit_rotation", "inherit_scale", "use_relative_parent")


@dataclass
class Wave:
    """Frames that do not depend on each other."""

    hanging: list[Hanging] = field(default_factory=list)
    batches: list[Batch] = field(default_factory=list)


@dataclass
class Phase:
    """What is solved between two of Blender's passes."""

    number: int
    shown_by_blender: Indices
    # Owners whose input only Blender can give: their node, their evaluated object, and whether others move them.
    read_owners: list[tuple[int, Any, bool]]
    waves: list[Wave]


class Plan:
    """Holds evaluated and original IDs, which Blender invalidates safely, and nothing nested in an original."""

    def __init__(self, depsgraph: Any, earlier: "Plan | None", *, always_read: bool) -> None:
        known_surfaces = earlier.surfaces if earlier else {}
        self.ties_seen: set[Tie] = earlier.ties_seen if earlier else set()
        reader = StackReader(depsgraph)
        owners, schedule = find_owners(reader, self.ties_seen, always_read=always_read)
        turns, links = _needed_frames(owners, schedule)
        rules = {owner: [each for rule in stack for each in rule.walk()] for owner, stack in owners.stacks.items()}
        reading_angles = {owner for owner, each in rules.items() if any(rule.kind.reads_angles for rule in each)}
        surfaces = {
            shaped: known_surfaces.get(reader.evaluated(shaped)) or Surface()
            for shaped in {rule.surface for each in rules.values() for rule in each if rule.surface}
        }
        self.surfaces: dict[Any, Surface] = {reader.evaluated(shaped): surface for shaped, surface in surfaces.items()}
        self.nodes = Nodes(depsgraph, turns, links, reading_angles, owners.piece_rests)
        self.columns = Columns()
        self.corrections = Corrections(depsgraph, self.nodes.frames, owners.stacks)
        self.places: dict[Frame, tuple[Batch, int]] = {}  # Each owner's batch and row.
        self.problems = reader.problems

        by_phase: dict[int, dict[Frame, Turn]] = defaultdict(dict)
        for frame in self.nodes.frames[1:]:
            by_phase[turns[frame].phase][frame] = turns[frame]
        self.phases = [self._phase(number, by_phase[number], owners, reader, surfaces) for number in sorted(by_phase)]
        self.phase_numbers = np.array([turns[frame].phase if frame in turns else 0 for frame in self.nodes.frames])
        computed = [frame in owners.stacks and turns[frame].is_computed for frame in self.nodes.frames]
        self.rehearsal = Rehearsal(self.corrections, np.array(computed))
        self.needs_passes = any(by_phase.keys()) or any(phase.read_owners for phase in self.phases)
        for owner in reading_angles:
            mode = reader.assume(owner.object, partial(_rotation_mode, owner))
            if mode in EULER_ORDERS:
                batch, row = self.places[owner]
                batch.euler_order[row] = EULER_ORDERS.index(mode)
                batch.counts_turns[row] = owners.spaces[owner] == "LOCAL"

        self._assume_structure(reader)
        self.conditions: dict[Any, list[Condition]] = {}
        for condition in reader.conditions:
            self.conditions.setdefault(condition.watched, []).append(condition)
        self.watched = {*self.nodes.watched, *self.columns.sources, *self.conditions, *self.surfaces}

    def still_holds(self, updated: set[Any]) -> bool:
        """Tell whether what the plan takes for granted of these evaluated IDs is still so."""
        try:
            return all(
                condition.read(watched) == condition.value
                for watched in self.conditions.keys() & updated
                for condition in self.conditions[watched]
            )
        except (KeyError, ValueError):  # What it read was renamed or removed.
            return False

    def _phase(
        self, number: int, turns: dict[Frame, Turn], owners: Owners, reader: StackReader, surfaces: Any
    ) -> Phase:
        index = self.nodes.index
        by_wave: dict[int, list[Frame]] = defaultdict(list)
        for frame, turn in turns.items():
            by_wave[turn.wave].append(frame)
        shown_by_blender = np.array([index[frame] for frame in by_wave.pop(0, ())], np.intp)
        waves = []
        for _, frames in sorted(by_wave.items()):
            waves.append(wave := Wave())
            for is_computed in (True, False):
                if nodes := [index[frame] for frame in frames if turns[frame].is_computed == is_computed]:
                    wave.hanging.append(self.nodes.hanging(nodes, is_computed=is_computed))
            wave.batches = self._batches(
                [frame for frame in frames if frame in owners.stacks], owners, reader, surfaces
            )
        read_owners = [
            (index[frame], reader.evaluated(frame.object), turn.follows_owner)
            for frame, turn in turns.items()
            if frame in owners.stacks and not turn.is_computed
        ]
        return Phase(number, shown_by_blender, read_owners, waves)

    def _batches(self, frames: list[Frame], owners: Owners, reader: StackReader, surfaces: Any) -> list[Batch]:
        alike: dict[tuple[Any, ...], list[Frame]] = defaultdict(list)
        for frame in frames:
            rules = owners.stacks[frame]
            is_local = owners.spaces[frame] == "LOCAL" and bool(frame.bone or frame.object.parent)
            has_space = is_local and not all(rule.kind.is_limb for rule in rules)
            is_pinned = bool(frame.bone and frame.owner.bone.use_connect)
            alike[has_space, is_pinned, *(rule.signature for rule in rules)].append(frame)
        batches = []
        for (has_space, is_pinned, *_), members in alike.items():
            nodes = np.array([self.nodes.index[frame] for frame in members], np.intp)
            steps = zip(*(owners.stacks[frame] for frame in members), strict=True)
            plans = [StepPlan(list(rules), nodes, self.nodes, self.columns, reader, surfaces) for rules in steps]
            batches.append(batch := Batch(nodes, plans, self.nodes, has_space=has_space, is_pinned=is_pinned))
            self.places.update((frame, (batch, row)) for row, frame in enumerate(members))
        return batches

    def _assume_structure(self, reader: StackReader) -> None:
        """Watch for the edits that change a plan without making Blender rebuild its relations."""
        bones: dict[Any, list[str]] = defaultdict(list)
        for frame in self.nodes.frames:
            if frame.bone:
                bones[frame.object.data].append(frame.bone)
        for armature, names in bones.items():
            reader.assume(armature, partial(_bone_structure, names))
        for anchor in self.corrections.anchors:
            reader.assume(anchor, anchors.is_at_rest)


def _needed_frames(owners: Owners, schedule: Schedule) -> tuple[dict[Frame, Turn], dict[Frame, Link]]:
    """Return the turns of owners, of what they refer to, and of the parents that any of those is computed from."""
    all_turns = schedule.turns()
    rules = [each for stack in owners.stacks.values() for rule in stack for each in rule.walk()]
    pending = [*owners.stacks, *(frame for rule in rules for frame in rule.frames.values())]
    pending += [frame for rule in rules for _, frame in rule.points if frame]
    turns, links = {}, {}
    for frame in pending:
        if frame not in turns:
            turns[frame] = all_turns[frame]
            if turns[frame].wave:
                links[frame] = link = schedule.link(frame)
                pending += [link.parent] if link.parent else []
                pending += [Frame(frame.object)] if frame.bone else []
    return turns, links


def _rotation_mode(owner: Frame, evaluated: Any) -> str:
    return str(owner.within(evaluated).rotation_mode)


def _bone_structure(names: list[str], armature: Any) -> tuple[Any, ...]:
    bones = [armature.bones.get(name) for name in names]
    flags = [bone and [bone.matrix_local.copy(), *(getattr(bone, name) for name in _HANGING)] for bone in bones]
    return armature.pose_position, armature.bones.keys(), flags
