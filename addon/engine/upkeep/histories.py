"""Find the stacks that read other frames, and give each scene that has any a probe for them."""

from collections.abc import Iterable, Mapping
from typing import Any

import bpy

from ...data import edits
from ...data.registry import entries
from ...data.stacks import TransformRef
from ...kinds.core.stored import Constraint, Stack
from .probes import Uses, probes

PURPOSE = "history"


def prepare(stacks: Mapping[Any, Iterable[tuple[TransformRef, Stack]]]) -> None:
    """`stacks` are the file's, by their holder."""
    for key in [key for key in probes if key[0] == PURPOSE]:
        del probes[key]
    kinds = {name for name, entry in entries.items() if entry.kind.reads_time}
    found = [each for own in stacks.values() for _, stack in own for each in stack.slots if each.kind in kinds]
    for each in found:
        if each.target and not each.id_data.library:
            _note_target(each, "target")
    timed = {each.id_data for each in found}
    for scene in bpy.data.scenes if timed else ():
        uses, shown = Uses(scene), [scene]
        while shown[-1].background_set:
            shown.append(shown[-1].background_set)
        if wanted := {each for each in timed & uses.upstream(shown) if not uses.hangs_from_simulation(each)}:
            probes[PURPOSE, scene.session_uid] = uses.probe(wanted)


def _note_target(constraint: Constraint, name: str) -> None:
    """Deleting an object empties the reference without a call, so that can be told from a user's emptying it."""
    entry = entries.get(constraint.kind) if name == "target" else None
    if entry and "had_target" in entry.settings and constraint.had_target != bool(constraint.target):
        constraint.had_target = bool(constraint.target)


edits.log.reference_listeners.append(_note_target)
