"""Work out the rest that a piece would have been given, had its bones been at bind as they are now."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...data.registry import entries
from ...data.stacks import TransformRef
from ...kinds.core.stored import Constraint
from ...kinds.limb.piece import AT_HEAD, AT_TAIL, as_rows
from ...maths.arrays import IDENTITY_4, Floats, invert, norm
from ...maths.tolerances import NOTICEABLE, SAME_POSE, SAME_VALUE
from ..graph.parenting import read_pose
from ..plan.plan import Plan
from ..results.owner import OwnerResult
from .binding import hangings_of, references_by_name, stored_rows


def rest_after_bone_edit(
    ref: TransformRef, limb: Constraint, old: dict[str, Floats], plan: Plan | None, stood: Floats | None, depsgraph: Any
) -> dict[str, Any]:
    """Return hidden settings. `old` is how the bones hung; `plan` last showed them, and the armature as it `stood`."""
    new = as_matrices(hangings_of(ref, limb))
    kind, points = entries[limb.kind].kind, references_by_name(limb)
    frame, local = stored(limb, "frame"), stored(limb, "local")
    world = read_pose(TransformRef(ref.object), ref.object.evaluated_get(depsgraph))
    stood = world if stood is None else stood
    # From the armature into rig space. Applying its transform changes the one and must leave the other.
    old_to_rig = frame @ inverse(_unsized(old["owner"]))
    to_rig = old_to_rig @ inverse(stood) @ world
    rests: dict[str, Floats] = {"frame": to_rig @ _unsized(new["owner"])}
    rests["local"] = IDENTITY_4 if _has_taken_pose(ref, old["owner"], new["owner"]) else local
    old_ends = _ends(frame @ local, old["owner"])
    new_ends = _ends(rests["frame"] @ rests["local"], new["owner"])
    is_applied = False  # Whether the pose that was shown has become the rest.
    if plan and ref in plan.solvers:
        shown = _ends(OwnerResult(plan, ref).shown, old["owner"])
        is_applied = is_same(shown, _ends(world @ _unsized(new["owner"]), new["owner"]))
        is_applied &= is_same(stood, world)

    left = list(limb.left_points)
    for name, point in points.items():
        if f"hung_{name}" not in kind.settings and not name.startswith("point."):
            continue
        rests[name] = was = stored(limb, name)
        if name in old:
            posed = inverse(old_to_rig @ _unsized(old[name])) @ was
            rests[name] = to_rig @ _unsized(new[name])
            rests[name] = rests[name] if _has_taken_pose(point, old[name], new[name]) else rests[name] @ posed
        elif is_applied:
            rests[name] = to_rig @ inverse(world) @ read_pose(point, point.object.evaluated_get(depsgraph))
        if name in kind.bind_points:
            index, near = kind.bind_points.index(name), NOTICEABLE * norm(old_ends[1] - old_ends[0])
            joint = left[index] or next(
                (end for end in (AT_HEAD, AT_TAIL) if norm(old_ends[end - 1] - was[:3, 3]) < near), 0
            )
            has_stayed = norm(rests[name][:3, 3] - was[:3, 3]) < near
            left[index] = joint if joint and has_stayed and norm(new_ends[joint - 1] - was[:3, 3]) >= near else 0
    return {f"rest_{name}": as_rows(matrix) for name, matrix in rests.items()} | {"left_points": left}


def stored(limb: Constraint, name: str) -> Floats:
    """Return one of a piece's rest matrices."""
    return np.array(stored_rows(limb, f"rest_{name}")).reshape(4, 4)


def as_matrices(hangings: Mapping[str, Any]) -> dict[str, Floats]:
    """Return `hangings_of` by the name of the reference, or "owner"."""
    return {name.removeprefix("hung_"): np.reshape(values, (4, 4)) for name, values in hangings.items()}


def _has_taken_pose(bone: TransformRef, old: Floats, new: Floats) -> bool:
    """Tell whether a bone's new rest stands for the pose that it was bound in."""
    return not is_same(old, new, SAME_VALUE) and is_same(np.array(bone.owner.matrix_basis), IDENTITY_4)


def _ends(pose: Floats, hanging: Floats) -> Floats:
    """Return the head and tail of a bone in a pose."""
    return np.array([pose[:3, 3], pose[:3, 3] + pose[:3, 1] * norm(hanging[:3, 1])])


def _unsized(hanging: Floats) -> Floats:
    size = 1 / norm(hanging[:3, 1])
    return np.asarray(hanging @ np.diag([size, size, size, 1]))


def inverse(matrix: Floats) -> Floats:
    return np.asarray(invert(matrix[None])[0])


def is_same(first: Floats, second: Floats, tolerance: float = SAME_POSE) -> bool:
    return bool(np.abs(first - second).max() <= tolerance * max(1.0, float(np.abs(second).max())))
