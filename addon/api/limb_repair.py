"""Repair what an edit of a rig has left wrong with its pieces."""

from contextlib import ExitStack
from typing import Any

import numpy as np
from mathutils import Matrix, Vector

from ..data.groups import stack_of
from ..data.registry import entries
from ..data.stacks import Owner, TransformRef, ref_of
from ..engine.graph.parenting import read_local_frame
from ..engine.rests import binding
from ..engine.rests.bone_edits import stored
from ..engine.results.owner import inspect, problems_of, solved
from ..kinds.core.stored import Constraint
from ..kinds.limb.piece import AT_HEAD, as_rows
from ..maths.arrays import Floats
from .arguments import check_editable, editable_ref
from .limb.changes import change_bones, check_bones_editable
from .limb_parts import limbs_of


def repair_limb(owner: Owner) -> None:
    """Repair a piece and all that share points with it: take back an applied pose, and fetch points to joints."""
    with solved(start := editable_ref(owner)) as depsgraph:
        limbs = _joined(start, depsgraph)
        applied = [(ref, limb) for ref, limb in limbs if _has(ref, limb, "APPLIED_POSE", depsgraph)]
        shifts = _shifts(limbs)
        for ref in (*(ref for ref, _ in limbs), *shifts):
            check_editable(ref)
        rests: dict[Any, dict[str, dict[str, Any]]] = {}
        locations = {}
        for point, (piece, limb, shift) in shifts.items():
            result = inspect(piece, depsgraph)
            assert result is not None
            in_world = (result.at_rest @ np.linalg.pinv(stored(limb, "frame")))[:3, :3] @ shift
            frame = read_local_frame(point, point.object.evaluated_get(depsgraph))
            offset = Vector((np.linalg.pinv(frame[:3, :3]) @ in_world).tolist())
            if point.bone and point.object == piece.object:
                check_bones_editable(point.object)
                bone = point.owner.bone
                offset = bone.matrix_local.to_3x3() @ offset
                ends = {"head": bone.head_local + offset, "tail": bone.tail_local + offset}
                rests.setdefault(point.object, {})[point.bone] = ends
            else:
                locations[point] = offset

    for ref, limb in applied:
        ref.owner.matrix_basis = Matrix(np.reshape(limb.unapplied_local, (4, 4)).tolist())
    for _, limb in limbs:
        # Another piece may share a point with the one whose joint has moved.
        moved = {name: point for name, point in binding.references_by_name(limb).items() if point in locations}
        settings: dict[str, Any] = {"left_points": (0, 0, 0)}
        for name, point in moved.items():
            rest = stored(limb, name)
            rest[:3, 3] += shifts[point][2]
            settings[f"rest_{name}"] = as_rows(rest)
        binding.store(limb, settings)
        limb.property_unset("applied_local")
    for point, offset in locations.items():
        point.owner.location += offset
    for rig, changes in rests.items():
        change_bones(ExitStack(), rig, changes)


def _has(ref: TransformRef, limb: Constraint, code: str, depsgraph: Any) -> bool:
    return any((each.code, each.constraint) == (code, limb.name) for each in problems_of(ref, depsgraph))


def _points_of(limb: Constraint) -> list[TransformRef]:
    references = binding.references_by_name(limb)
    return [references[name] for name in entries[limb.kind].kind.point_names(limb)] if binding.can_bind(limb) else []


def _joined(start: TransformRef, depsgraph: Any) -> list[tuple[TransformRef, Constraint]]:
    parts, limbs = [start], {}
    for part in parts:
        for limb in (each for each in limbs_of(part, depsgraph) if each.is_bound):
            limbs[ref_of(stack_of(limb)), limb.name] = limb
            parts += [point for point in _points_of(limb) if point not in parts]
    return [(ref, limb) for (ref, _), limb in limbs.items()]


def _shifts(
    limbs: list[tuple[TransformRef, Constraint]],
) -> dict[TransformRef, tuple[TransformRef, Constraint, Floats]]:
    """Return for each point that was left behind the piece that left it, and the way to its joint in rig space."""
    shifts = {}
    for ref, limb in limbs:
        pose, names = stored(limb, "frame") @ stored(limb, "local"), entries[limb.kind].kind.bind_points
        for name, point, end in zip(names, _points_of(limb), limb.left_points, strict=False):
            # Where a tail and the next head have parted, the head is the joint.
            if end == AT_HEAD or (end and point not in shifts):
                joint = pose[:3, 3] if end == AT_HEAD else pose[:3, 3] + pose[:3, 1] * ref.owner.bone.length
                shifts[point] = ref, limb, joint - stored(limb, name)[:3, 3]
    return shifts
