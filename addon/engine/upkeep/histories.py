"""Find the stacks that read other frames, and give each scene that has any a probe for them."""

from collections.abc import Iterable, Mapping
from typing import Any

import bpy

from ...data.registry import entries
from ...data.stacks import TransformRef
from ...kinds.core.stored import Stack
from .probes import Uses, probes

PURPOSE = "history"


def prepare(stacks: Mapping[Any, Iterable[tuple[TransformRef, Stack]]]) -> None:
    """`stacks` are the file's, by their holder."""
    for key in [key for key in probes if key[0] == PURPOSE]:
        del probes[key]
    kinds = {name for name, entry in entries.items() if entry.kind.reads_time}
    timed = {holder for holder, own in stacks.items() for _, stack in own for each in stack.slots if each.kind in kinds}
    for scene in bpy.data.scenes if timed else ():
        uses, shown = Uses(scene), [scene]
        while shown[-1].background_set:
            shown.append(shown[-1].background_set)
        if wanted := {each for each in timed & uses.upstream(shown) if not uses.hangs_from_simulation(each)}:
            probes[PURPOSE, scene.session_uid] = uses.probe(wanted)
