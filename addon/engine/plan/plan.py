"""Compile the stacks of one depsgraph into arrays and batches. A plan lasts until the scene's structure changes."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from ...data.stacks import TransformRef
from ...kinds.core.step import EULER_ORDERS
from ...maths.arrays import Indices
from ..graph.active_constraints import ConstraintKey
from ..graph.parenting import Parenting
from ..graph.schedule import Schedule, Slot
from ..helpers import anchors
from ..meshes.surfaces import Surface
from ..runtime.batches import Batch, StepPlan
from ..runtime.corrections import Corrections
from ..runtime.playback_cache import PlaybackCache
from ..runtime.pose_table import ParentGroup, PoseTable
from ..runtime.settings_table import SettingsTable
from .owners import Owners, find_owners
from .reader import StackReader
from .rules import Condition

_INHERITANCE = ("length", "use_local_location", "use_inherit_rotation", "inherit_scale", "use_relative_parent")


@dataclass
class Wave:
    """Frames that do not depend on each other."""

    parent_groups: list[ParentGroup] = field(default_factory=list)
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
        self.once_active: set[ConstraintKey] = earlier.once_active if earlier else set()
        reader = StackReader(depsgraph)
        owners, schedule = find_owners(reader, self.once_active, always_read=always_read)
        slots, parentings = _needed_refs(owners, schedule)
        rules = {owner: [each for rule in stack for each in rule.walk()] for owner, stack in owners.stacks.items()}
        reading_angles = {owner for owner, each in rules.items() if any(rule.kind.reads_angles for rule in each)}
        surfaces = {
            shaped: known_surfaces.get(reader.evaluated(shaped)) or Surface()
            for shaped in {rule.surface for each in rules.values() for rule in each if rule.surface}
        }
        self.surfaces: dict[Any, Surface] = {reader.evaluated(shaped): surface for shaped, surface in surfaces.items()}
        self.nodes = PoseTable(depsgraph, slots, parentings, reading_angles, owners.piece_rests)
        self.columns = SettingsTable()
        self.corrections = Corrections(depsgraph, self.nodes.refs, owners.stacks)
        self.places: dict[TransformRef, tuple[Batch, int]] = {}  # Each owner's batch and row.
        self.problems = reader.problems

        by_phase: dict[int, dict[TransformRef, Slot]] = defaultdict(dict)
        for ref in self.nodes.refs[1:]:
            by_phase[slots[ref].phase][ref] = slots[ref]
        self.phases = [self._phase(number, by_phase[number], owners, reader, surfaces) for number in sorted(by_phase)]
        self.phase_numbers = np.array([slots[ref].phase if ref in slots else 0 for ref in self.nodes.refs])
        computed = [ref in owners.stacks and slots[ref].is_computed for ref in self.nodes.refs]
        self.playback_cache = PlaybackCache(self.corrections, np.array(computed))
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
        self, number: int, slots: dict[TransformRef, Slot], owners: Owners, reader: StackReader, surfaces: Any
    ) -> Phase:
        index = self.nodes.index
        by_wave: dict[int, list[TransformRef]] = defaultdict(list)
        for ref, slot in slots.items():
            by_wave[slot.wave].append(ref)
        shown_by_blender = np.array([index[ref] for ref in by_wave.pop(0, ())], np.intp)
        waves = []
        for _, refs in sorted(by_wave.items()):
            waves.append(wave := Wave())
            for is_computed in (True, False):
                if nodes := [index[ref] for ref in refs if slots[ref].is_computed == is_computed]:
                    wave.parent_groups.append(self.nodes.parent_group(nodes, is_computed=is_computed))
            wave.batches = self._batches([ref for ref in refs if ref in owners.stacks], owners, reader, surfaces)
        read_owners = [
            (index[ref], reader.evaluated(ref.object), slot.follows_owner)
            for ref, slot in slots.items()
            if ref in owners.stacks and not slot.is_computed
        ]
        return Phase(number, shown_by_blender, read_owners, waves)

    def _batches(self, refs: list[TransformRef], owners: Owners, reader: StackReader, surfaces: Any) -> list[Batch]:
        alike: dict[tuple[Any, ...], list[TransformRef]] = defaultdict(list)
        for ref in refs:
            rules = owners.stacks[ref]
            is_local = owners.spaces[ref] == "LOCAL" and bool(ref.bone or ref.object.parent)
            has_space = is_local and not all(rule.kind.is_limb for rule in rules)
            is_pinned = bool(ref.bone and ref.owner.bone.use_connect)
            alike[has_space, is_pinned, *(rule.signature for rule in rules)].append(ref)
        batches = []
        for (has_space, is_pinned, *_), members in alike.items():
            nodes = np.array([self.nodes.index[ref] for ref in members], np.intp)
            steps = zip(*(owners.stacks[ref] for ref in members), strict=True)
            plans = [StepPlan(list(rules), nodes, self.nodes, self.columns, reader, surfaces) for rules in steps]
            batches.append(batch := Batch(nodes, plans, self.nodes, has_space=has_space, is_pinned=is_pinned))
            self.places.update((ref, (batch, row)) for row, ref in enumerate(members))
        return batches

    def _assume_structure(self, reader: StackReader) -> None:
        """Watch for the edits that change a plan without making Blender rebuild its relations."""
        bones: dict[Any, list[str]] = defaultdict(list)
        for ref in self.nodes.refs:
            if ref.bone:
                bones[ref.object.data].append(ref.bone)
        for armature, names in bones.items():
            reader.assume(armature, partial(_bone_structure, names))
        for anchor in self.corrections.anchors:
            reader.assume(anchor, anchors.is_at_rest)


def _needed_refs(owners: Owners, schedule: Schedule) -> tuple[dict[TransformRef, Slot], dict[TransformRef, Parenting]]:
    """Return the turns of owners, of what they refer to, and of the parents that any of those is computed from."""
    all_slots = schedule.slots()
    rules = [each for stack in owners.stacks.values() for rule in stack for each in rule.walk()]
    pending = [*owners.stacks, *(ref for rule in rules for ref in rule.frames.values())]
    pending += [ref for rule in rules for _, ref in rule.points if ref]
    slots, parentings = {}, {}
    for ref in pending:
        if ref not in slots:
            slots[ref] = all_slots[ref]
            if slots[ref].wave:
                parentings[ref] = parenting = schedule.parenting(ref)
                pending += [parenting.parent] if parenting.parent else []
                pending += [TransformRef(ref.object)] if ref.bone else []
    return slots, parentings


def _rotation_mode(owner: TransformRef, evaluated: Any) -> str:
    return str(owner.within(evaluated).rotation_mode)


def _bone_structure(names: list[str], armature: Any) -> tuple[Any, ...]:
    bones = [armature.bones.get(name) for name in names]
    flags = [bone and [bone.matrix_local.copy(), *(getattr(bone, name) for name in _INHERITANCE)] for bone in bones]
    return armature.pose_position, armature.bones.keys(), flags
