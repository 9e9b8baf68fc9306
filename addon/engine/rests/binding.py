"""Store the present pose as the rest of a constraint whose kind binds."""

import re
from collections.abc import Mapping
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...data import edits
from ...data.animation import drivers_of
from ...data.groups import stack_of
from ...data.references import listed_points
from ...data.registry import entries
from ...data.stacks import TransformRef, existing_stack, find_stack, ref_of
from ...kinds.core import common
from ...kinds.core.settings import Reference
from ...kinds.core.stored import Constraint
from ...kinds.limb.piece import as_rows
from ...maths.arrays import IDENTITY_4, Floats, invert
from ..graph.parenting import follows_channels, parenting_of, read_local_frame, read_pose
from ..helpers import rename_tracker
from ..read.cameras import scene_camera
from ..results.owner import inspect, solved
from ..solver.solver import Solver
from ..state import state


def can_bind(constraint: Constraint) -> bool:
    """Tell whether its kind binds, and all its points are set and exist."""
    entry = entries.get(constraint.kind)
    names = entry.kind.point_names(constraint) if entry else ()
    return bool(names) and references_by_name(constraint).keys() >= set(names)


def bind(owner: TransformRef, constraint: Constraint) -> None:
    """Bind a constraint for which `can_bind` holds."""
    _bind_to(owner, constraint, _present_frames(owner, constraint))


def bind_copied_limbs(solver: Solver, depsgraph: Any) -> None:
    """Bind the limbs that Symmetrize has copied. Their rests are still those of the other side."""
    limbs, state.copied_limbs[:] = list(state.copied_limbs), []
    for owner, name in sorted(limbs, key=lambda limb: len(limb[0].owner.parent_recursive)):
        constraint = existing_stack(owner).constraints[name]
        if can_bind(constraint):
            solver.run(settles=True)
            _bind_to(owner, constraint, _evaluated_frames(owner, references_by_name(constraint), depsgraph))
    solver.run()


def reference_edited(group: Any, name: str) -> None:
    """Bind when a point is chosen, and take the rest of a pole or camera that is chosen later."""
    constraint = group.id_data.path_resolve(re.sub(r"\.(kind_\w+|points\[\d+\])$", "", group.path_from_id()))
    if getattr(constraint, "kind", "") not in entries:
        return
    references, kind = references_by_name(constraint), entries[constraint.kind].kind
    rename_tracker.record(references.values())
    if not can_bind(constraint):
        return
    owner = ref_of(stack_of(constraint))
    if name in kind.bind_points or (name == "object" and kind.least_points):
        bind(owner, constraint)
    elif name in references and constraint.is_bound:
        frames = _present_frames(owner, constraint)
        hung = {key: value for key, value in hangings_of(owner, constraint).items() if key == f"hung_{name}"}
        store(constraint, kind.bind_late(constraint, name, frames, _is_orthographic(constraint)) | hung)


def hangings_of(owner: TransformRef, constraint: Constraint) -> dict[str, tuple[float, ...]]:
    """Return the settings that record how a piece and its points hang now, which tell later that the rig was edited.

    For a bone that is its rest, as large as the bone is long. For the owner, if an object, it is the parent inverse.
    """
    refs = {
        name: ref for name, ref in references_by_name(constraint).items() if ref.bone and ref.object == owner.object
    }
    hangings, settings = {}, entries[constraint.kind].settings
    for name, ref in (refs | {"owner": owner}).items():
        if f"hung_{name}" in settings or name.startswith("point."):
            bone = ref.bone and ref.object.data.bones[ref.bone]
            size = bone.length if bone else 1.0
            hung = bone.matrix_local if bone else ref.object.matrix_parent_inverse
            matrix = hung @ Matrix.Diagonal((size, size, size, 1))
            hangings[f"hung_{name}"] = tuple(value for row in matrix for value in row)
    return hangings


def _bind_to(owner: TransformRef, constraint: Constraint, frames: Mapping[str, Floats]) -> None:
    rest = entries[constraint.kind].kind.bind(frames, _is_orthographic(constraint))
    store(constraint, rest | hangings_of(owner, constraint))


def references_by_name(constraint: Constraint) -> dict[str, TransformRef]:
    """Return the references that are set and exist."""
    entry, refs = entries[constraint.kind], listed_points(constraint)
    view = entry.view(constraint)
    for name, setting in (common.CONSTRAINT | entry.settings).items():
        if isinstance(setting, Reference):
            target = _camera(constraint) if name == "camera" else getattr(view, name)
            if target:
                refs[name] = TransformRef.referred(target, getattr(view, setting.bone) if setting.bone else "")
    return {name: ref for name, ref in refs.items() if ref.exists()}


def _camera(constraint: Constraint) -> Any:
    context: Any = bpy.context
    camera = constraint.camera or scene_camera(context.scene)
    return camera if camera and camera.type == "CAMERA" else None


def _is_orthographic(constraint: Constraint) -> bool:
    return bool((camera := _camera(constraint)) and camera.data.type == "ORTHO")


def store(constraint: Constraint, settings: Mapping[str, Any]) -> None:
    """Set a constraint's hidden settings."""
    store_quietly(constraint, settings)
    edits.note_structure_edit(constraint.id_data)


def store_quietly(constraint: Constraint, settings: Mapping[str, Any]) -> None:
    with edits.quietly():
        for name, value in settings.items():
            group, key = _place_of(constraint, name)
            setattr(group, key, value[3:12:4] if key == "location" else value)


def stored_rows(constraint: Constraint, name: str) -> tuple[float, ...]:
    """Return a matrix that `store` has set."""
    group, key = _place_of(constraint, name)
    return as_rows(np.array(Matrix.Translation(group.location))) if key == "location" else getattr(group, key)[:]


def _place_of(constraint: Constraint, name: str) -> tuple[Any, str]:
    """Return where a hidden setting stands. A point in a list keeps only the location of its rest."""
    role, _, index = name.partition("_point.")
    if index:
        return constraint.points[int(index)], {"rest": "location", "hung": "hung"}[role]
    return entries[constraint.kind].view(constraint), name


def _present_frames(owner: TransformRef, constraint: Constraint) -> dict[str, Floats]:
    references = {name: ref for name, ref in references_by_name(constraint).items() if name != "switch"}
    # Updating the scene for each of a thousand limbs would take minutes, and mostly the channels say it all.
    frames = {name: _pose_from_channels(ref) for name, ref in references.items()}
    frames |= {"at_rest": _local_from_channels(owner), "input": np.array(owner.owner.matrix_basis)}
    known = {name: matrix for name, matrix in frames.items() if matrix is not None}
    if len(known) == len(frames):
        return known
    with solved(owner, *references.values()) as depsgraph:
        return _evaluated_frames(owner, references, depsgraph)


def _evaluated_frames(owner: TransformRef, references: Mapping[str, TransformRef], depsgraph: Any) -> dict[str, Floats]:
    frames = {name: read_pose(ref, ref.object.evaluated_get(depsgraph)) for name, ref in references.items()}
    if result := inspect(owner, depsgraph):
        local, at_rest, pose = result.local, result.at_rest, result.input
    else:  # An armature in Rest Position.
        evaluated = owner.object.evaluated_get(depsgraph)
        local, pose = read_local_frame(owner, evaluated), read_pose(owner, evaluated)
        at_rest = local
    return frames | {"at_rest": at_rest, "input": invert(local[None])[0] @ pose}


def _pose_from_channels(ref: TransformRef) -> Floats | None:
    stack = find_stack(ref)
    local = None if stack and stack.constraints else _local_from_channels(ref)
    return None if local is None else local @ np.array(ref.owner.matrix_basis)


def _local_from_channels(ref: TransformRef) -> Floats | None:
    """Return the frame of the channels as original data gives it, or None if more than channels place it."""
    parenting = parenting_of(ref)
    is_in_chain = ref.bone and ref.owner.is_in_ik_chain
    if not (parenting.is_regular and follows_channels(ref)) or is_in_chain or drivers_of(ref.object):
        return None
    if parenting.parent is None:
        return IDENTITY_4
    if (local := _pose_from_channels(parenting.parent)) is None:
        return None
    local = local if parenting.offset is None else local @ np.array(parenting.offset)
    return local if ref.bone else local @ np.array(ref.object.matrix_parent_inverse)


def register() -> None:
    edits.log.reference_listeners.append(reference_edited)


def unregister() -> None:
    edits.log.reference_listeners.remove(reference_edited)
