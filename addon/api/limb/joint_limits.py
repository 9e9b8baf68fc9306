"""Rotation limits that hold all of a joint's clips, so that none of them changes."""

from collections.abc import Callable
from math import pi, radians
from typing import Any

import numpy as np
from mathutils import Quaternion

from ...data import resting
from ...data.animation import drivers_of
from ...data.clips import clips_of
from ...data.stacks import Owner, TransformRef, existing_stack
from ...engine.graph.relations import find_chains
from ...engine.helpers.carriers import carriers_of
from ...kinds.core.stored import Constraint
from ...kinds.rotation.limit_cone import LimitCone
from ...kinds.rotation.limit_rotation import LimitRotation
from ...maths.anatomy.skeleton import NO_BONE
from ...maths.arrays import Floats, norm
from ..arguments import constraint_in, editable_ref, entry_for
from ..editing import add
from ..limb_parts import limbs_of
from .anatomy import Anatomy
from .clips import animated_among
from .evidence import Take, played, quaternions_of, rotation_channel
from .pieces import constraints_of

MARGIN = radians(10)
_STILL = radians(1)
_NEAR_GIMBAL_LOCK = radians(70)  # From this middle angle on, the outer two swing about between one frame and the next.
_MOST_FRAMES = 20_000  # Of one clip.

Settings = dict[str, Any]


@resting.rigging()
def fit_to_clips(owner: Owner, constraint: Constraint | str) -> None:
    """Set a Limit Rotation or a Limit Cone to hold all its owner's clips, its rest and its pose, with a margin.

    Raises ValueError, and changes nothing, if no clip turns the owner, or something other than its keys does.
    """
    ref = editable_ref(owner)
    if not can_fit_to_clips(limit := constraint_in(ref, constraint)):
        raise ValueError(f'"{limit.name}" is no Limit Rotation or Limit Cone')
    if cause := _other_mover(ref, limit):
        raise ValueError(f"The keys of {ref} do not tell how far it turns, since {cause}")
    if (values := _played(ref, _takes(ref))) is None:
        raise ValueError(f"No clip turns {ref}")
    view = entry_for(limit.kind).view(limit)
    margin = MARGIN + view.limit_angle * (view.limit_behaviour != "HARD_STOP")
    for name, value in _FITS[limit.kind](ref.owner, values, margin).items():
        setattr(view, name, value)


def can_fit_to_clips(constraint: Constraint) -> bool:
    return constraint.kind in _FITS


def add_limits(anatomy: Anatomy) -> list[TransformRef]:
    """Limit each joint that the clips turn, and return those. What carries the whole body turns freely."""
    skeleton, limbs = anatomy.skeleton, anatomy.body.limbs if anatomy.body else []
    trunk = {bone for limb in limbs[-1:] for bone in skeleton.ancestors(limb.bones[0])}
    trunk = {bone for bone in trunk if all(bone in skeleton.ancestors(limb.bones[0]) for limb in limbs[-2:])}
    # So does a foot that hangs from no leg, since its angles are against the ground.
    loose = {limb.bones[-1] for limb in limbs if skeleton.parents[limb.bones[-1]] != limb.last}
    takes, limited = _takes(TransformRef(anatomy.rig)), []
    for bone in np.flatnonzero(skeleton.in_body).tolist():
        ref = anatomy.ref(bone)
        is_free = bone in trunk | loose or skeleton.parents[bone] == NO_BONE or skeleton.is_leaf(bone)
        if is_free or any(map(can_fit_to_clips, constraints_of(ref))) or _other_mover(ref, None):
            continue
        if (values := _played(ref, takes)) is not None and np.ptp(values[1:], axis=0).max() > _STILL / 2:
            add(ref.owner, LimitRotation.kind, **_ranges(ref.owner, values, MARGIN))
            limited.append(ref)
    return limited


def _other_mover(ref: TransformRef, limit: Constraint | None) -> str:
    """Say what turns an owner besides its keys, if anything."""
    owner, path = ref.owner, ref.owner.path_from_id(rotation_channel(ref.owner))
    if len(owner.constraints) > len(carriers_of(owner)) or (ref.bone and ref.bone in find_chains(ref.object)):
        return "a constraint of Blender's moves it"
    if any(curve.data_path == path for curve in drivers_of(ref.object)):
        return "it is driven"
    if constraints_of(ref) and existing_stack(ref).space != "LOCAL":
        return "its stack is not in Local space"
    goals = (
        [TransformRef.referred(each.target, each.subtarget) for each in limbs_of(ref, None) if each.target]
        if limit
        else []
    )
    return f"{keyed[0]} is keyed too" if (keyed := [goal for goal in goals if animated_among([goal])]) else ""


def _takes(ref: TransformRef) -> list[Take]:
    return [Take(clip, _MOST_FRAMES, step=0.5) for clip in clips_of(ref.object)]


def _played(ref: TransformRef, takes: list[Take]) -> Floats | None:
    """Return the rotation channel at rest, now, and all through the clips. None if no clip keys it."""
    owner, channel = ref.owner, rotation_channel(ref.owner)
    path = owner.path_from_id(channel)
    if not (keying := [take for take in takes if path in take.curves]):
        return None
    present = getattr(owner, channel)[:]
    return np.vstack(
        [
            owner.bl_rna.properties[channel].default_array[:] if ref.bone else present,
            present,
            played(owner, channel, keying),
        ]
    )


def _ranges(owner: Any, values: Floats, margin: float) -> Settings:
    """Angles are the owner's own channels if those are angles; else they start from the rest, if that is safe."""
    if rotation_channel(owner) == "rotation_euler":
        return {
            "reference": (0, 0, 0),
            "angle_min": values.min(axis=0) - margin,
            "angle_max": values.max(axis=0) + margin,
        }
    turns = np.unique(quaternions_of(owner, values).round(4), axis=0)
    for reference in (Quaternion(), _middle(turns)):
        angles = np.array([turn.to_euler()[:] for turn in _from(reference, turns)])
        # Blender gives the spelling with the smaller sum, so take the other where its middle angle has passed 90°.
        is_past = np.abs(angles[:, 1:2]) > pi / 2
        angles = np.where(is_past, (angles * (1, -1, 1) + 2 * pi) % (2 * pi) - pi, angles)
        if is_safe := np.abs(angles[:, 1]).max() < _NEAR_GIMBAL_LOCK:
            break
    arcs = [_arc(each, margin) if is_safe or axis == 1 else (-pi, pi) for axis, each in enumerate(angles.T)]
    return {
        "reference": reference.to_euler()[:],
        "angle_min": [low for low, _ in arcs],
        "angle_max": [high for _, high in arcs],
    }


def _cone(owner: Any, values: Floats, margin: float) -> Settings:
    reference = _middle(turns := quaternions_of(owner, values))
    parts = [turn.to_swing_twist("Y") for turn in _from(reference, turns)]
    swings = np.abs([swing.to_exponential_map().xz[:] for swing, _ in parts])
    radii = swings.max(axis=0) + _STILL
    radii = np.minimum(radii * norm(swings / radii).max() + margin, pi)
    low, high = _arc(np.array([twist for _, twist in parts]), margin)
    order: Any = owner.rotation_mode if rotation_channel(owner) == "rotation_euler" else "XYZ"
    return {"reference": reference.to_euler(order)[:], "swing_max": radii.tolist(), "twist_min": low, "twist_max": high}


def _middle(turns: Floats) -> Quaternion:
    """Return a rotation half way between the two that are furthest apart, however long the clips stay at either."""
    first = turns[np.abs(turns @ turns[0]).argmin()]
    second = turns[np.abs(turns @ first).argmin()]
    return Quaternion(first + second * np.copysign(1, first @ second)).normalized()


def _from(reference: Quaternion, turns: Floats) -> list[Quaternion]:
    """Return the turns as seen from a reference, each the short way round."""
    back = reference.inverted()
    return [back @ Quaternion(each) for each in (turns * np.copysign(1, turns @ np.array(reference))[:, None]).tolist()]


def _arc(angles: Floats, margin: float) -> tuple[float, float]:
    """Return the shortest range round the circle that has all these angles, and a margin."""
    ordered = np.sort((angles + pi) % (2 * pi) - pi)
    gaps = np.diff(ordered, prepend=ordered[-1] - 2 * pi)
    if gaps[widest := gaps.argmax()] < 2 * margin + pi / 4:  # A clip may cross so small a gap between two samples.
        return -pi, pi
    low = ordered[widest] - 2 * pi * (ordered[widest] > 0 and widest > 0)
    return float(low - margin), float(low + 2 * pi - gaps[widest] + margin)


_FITS: dict[str, Callable[[Any, Floats, float], Settings]] = {LimitRotation.kind: _ranges, LimitCone.kind: _cone}
