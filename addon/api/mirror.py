"""Give bones' constraints to their twins on the other side."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from bpy.types import PoseBone

from ..data import edits, resting
from ..data.copying import clear_settings, copy_settings
from ..data.mirroring import mirror_constraint
from ..data.overrides import is_from_library
from ..data.references import listed_points, references_of
from ..data.registry import entries
from ..data.sides import flipped, side_of
from ..data.stacks import TransformRef, existing_stack, find_stack
from ..engine.helpers import rename_tracker
from ..engine.rests import binding
from ..engine.rests.binding import store_quietly, stored_rows
from ..engine.results.owner import solved
from ..kinds.core import common
from ..kinds.core.stored import Constraint
from . import editing
from .arguments import check_editable, entry_for, refs_of
from .limb.anatomy import mirror_sides
from .limb.pieces import constraints_of
from .limb.twin_art import rig_twin_art
from .limb_parts import is_limb
from .twin_controls import missing_controls, prepare_twins, twin_ref


class Mirrored(NamedTuple):
    """What `mirror` did."""

    twins: list[PoseBone]
    cautions: list[str]  # A sentence for each constraint that is no exact mirror image.


@resting.rigging()
def mirror(bones: Iterable[PoseBone] | PoseBone) -> Mirrored:
    """Copy bones' constraints, without their keys, to the bones on the other side, as mirror images.

    A twin's constraint of the same name and kind is brought up to date, and keeps its keys. Its others stay below.
    Raises ValueError, and changes nothing, if a bone has no constraints or no twin.
    """
    refs = refs_of(bones, "bones")
    for ref in refs:
        _check_source(ref, refs)
    for ref in refs:
        rig_twin_art(ref)
    with solved(*refs):  # Objects' matrices are read.
        controls = missing_controls(refs)
        if single := next((ref for ref in refs if not (ref in controls or twin_ref(ref))), None):
            wanted = flipped(single.bone)
            fix = "End its name in .L or .R" if wanted == single.bone else f'Add a bone named "{wanted}"'
            raise ValueError(f"{single} has no twin on the other side. {fix}")
        limited = [control for control in controls if constraints_of(control)]
        for control in limited:
            _check_source(control, refs)
        prepare_twins(refs, controls)
    sources = sorted(dict.fromkeys([*limited, *refs]), key=lambda ref: len(ref.owner.parent_recursive))
    pairs = [(ref, twin) for ref in sources if (twin := twin_ref(ref))]
    cautions: list[str] = []
    unbound = []
    for ref, twin in pairs:
        stack = editing.stack(twin.owner)
        for name in common.STACK:
            if getattr(stack, name) != (value := getattr(existing_stack(ref), name)):
                setattr(stack, name, value)
        for name, value in resting.values(existing_stack(ref)).items() if ref in controls else ():
            resting.store(stack, name, value)
        for index, name in enumerate(existing_stack(ref).constraints.keys()):
            copy, is_exact = _mirror_one(ref, name, twin)
            editing.move(twin.owner, copy, index)
            cautions += _cautions(existing_stack(ref).constraints[name], copy, twin, is_exact=is_exact)
            unbound += [(twin, copy.name)] * (binding.can_bind(copy) and not copy.is_bound)
    for twin, name in unbound:
        editing.bind(twin.owner, name)
    return Mirrored([twin.owner for _, twin in pairs], cautions)


def _check_source(ref: TransformRef, refs: list[TransformRef]) -> None:
    if not ref.bone:
        raise ValueError(f"{ref} is an object; only bones have another side")
    check_editable(ref)
    if not constraints_of(ref):
        raise ValueError(f"{ref} has no Tether constraints to mirror")
    if (twin := twin_ref(ref)) and twin in refs:
        raise ValueError(f'"{ref.bone}" and "{twin.bone}" are twins; give only the one to copy from')
    for constraint in constraints_of(ref):
        entry_for(constraint.kind)
        if twin and (old := _counterpart(constraint, twin)) and is_from_library(old):
            raise ValueError(f'"{old.name}" of {twin} belongs to its library; mirror it there')


def _counterpart(constraint: Constraint, twin: TransformRef) -> Constraint | None:
    stack = find_stack(twin)
    found = stack.constraints.get(flipped(constraint.name)) if stack else None
    return found if found and found.kind == constraint.kind else None


def _mirror_one(ref: TransformRef, name: str, twin: TransformRef) -> tuple[Constraint, bool]:
    source = existing_stack(ref).constraints[name]
    if (copy := _counterpart(source, twin)) is None:
        copy = editing.add(twin.owner, source.kind, name=flipped(name))
    source, entry = existing_stack(ref).constraints[name], entries[copy.kind]
    view, points = entry.view(copy), [each.ref for each in references_of(copy)]
    rest = {key: np.array(getattr(view, key)).tolist() for key, setting in entry.settings.items() if setting.hidden}
    if entry.kind.least_points and copy.is_bound:
        rest |= {key: stored_rows(copy, key) for at in listed_points(copy) for key in (f"rest_{at}", f"hung_{at}")}
    own = {key: getattr(copy, key) for key in ("name", "key", "order", "added_in_override", "readout_key")}
    with edits.quietly():
        clear_settings(copy)
        copy_settings(source, copy)
        is_exact = mirror_constraint(copy, ref)
        mirror_sides(ref, source, twin, copy)
        for key, value in own.items():
            setattr(copy, key, value)
        if is_limb(copy):
            # A limb that was bound to these points keeps its rest, since it may be posed now.
            is_same = points == [each.ref for each in references_of(copy)]
            store_quietly(copy, {key: value for key, value in rest.items() if is_same or key in entry.settings})
            if not is_same:
                copy.property_unset("is_bound")
    rename_tracker.record(each.ref for each in references_of(copy))
    edits.note_structure_edit(twin.object)
    return copy, is_exact


def _cautions(source: Constraint, copy: Constraint, twin: TransformRef, *, is_exact: bool) -> Iterator[str]:
    if not is_exact:
        yield f'Check "{copy.name}" of "{twin.bone}": the bones differ in roll or rotation order, so it is only close.'
    for old, new in zip(references_of(source), references_of(copy), strict=True):
        if old.ref == new.ref and side_of(new.ref.bone or new.target.name):
            yield f'"{copy.name}" of "{twin.bone}" still refers to {new.ref}, which has no twin.'
