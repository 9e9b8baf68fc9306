"""Keep Skeleton: fit recorded motions to channels alone, with every joint in its place and direction."""

from collections.abc import Iterable, Mapping

import bpy
import numpy as np

from ...data.stacks import TransformRef
from ...engine.graph.relations import ancestors_of
from ...maths.arrays import Matrices, invert, norm
from ...maths.rotation import channels
from ...maths.tolerances import SAME_VALUE, SHEAR_TOLERANCE
from .edit_bones import disconnect, editing_bones
from .journal import Journal
from .live_state import switches_of
from .motion import Motion
from .shear_helpers import MARK


def relatives_of(refs: list[TransformRef], *, with_objects: bool) -> list[TransformRef]:
    """Return all whose keys may have to change with these: their armatures' bones, and the objects below objects."""
    armatures = dict.fromkeys(ref.object for ref in refs if ref.bone)
    bones = [TransformRef(each, bone.name) for each in armatures for bone in each.data.bones if MARK not in bone]
    own = {ref.object for ref in refs if not ref.bone} if with_objects else set()
    below = [TransformRef(each) for each in bpy.context.scene.objects if own and MARK not in each]
    return bones + [ref for ref in below if any(not up.bone and up.object in own for up in ancestors_of(ref))]


def fit(motions: Mapping[TransformRef, Motion], chosen: list[TransformRef]) -> list[TransformRef]:
    """Take the shear out of the chosen owners and their lines of descent. Return all that must be keyed for that."""
    lines = {ref: list(ancestors_of(ref)) for ref in motions}
    own = set(chosen)
    family = {ref for ref, line in lines.items() if own.intersection((ref, *line))}
    family.update(up for ref in chosen for up in lines[ref])
    changed = {ref for ref in family if motions.get(ref) and motions[ref].is_changed()}  # A clip's own scale stays.
    uneven = {
        parent
        for ref, motion in motions.items()
        if ref in family and (parent := motion.parent) and parent in motions and bool(ref.bone) == bool(parent.bone)
        # Exporters write each pose against its parent's, whatever a bone inherits in Blender.
        if ((ref in changed or parent in changed) and _is_sheared(invert(motions[parent].shown) @ motion.shown))
        or (ref.bone and parent in own and motions[parent].is_resized() and _is_sheared(motion.shown))
    }
    changes: dict[TransformRef | None, Matrices] = {}
    keyed = []
    for ref in sorted(motions, key=lambda each: len(lines[each])):
        motion = motions[ref]
        above = changes.get(motion.parent) if motion.parent and (motion.parent.bone or not ref.bone) else None
        if above is not None and motion.parent and not ref.bone:
            above = motions[motion.parent].in_world(above)
        if motion.helper or not (
            above is not None or ref in uneven or (ref in family and _is_sheared(motion.needed()))
        ):
            continue
        shown = motion.shown
        poses = motion.fit(above, _axis_of(ref), is_evened=ref in uneven)
        keyed.append(ref)
        if np.abs(poses - shown)[:, :3, :3].max() > SAME_VALUE * np.abs(shown[:, :3, :3]).max():
            changes[ref] = np.eye(4) + (poses - shown) @ invert(shown)
    # A constraint would pass a lost scale on to its owner, and so move the joints below that.
    rigs = {ref.object for ref in changes if ref and ref.bone}
    return keyed + [
        ref for ref in motions if ref.object in rigs and any(each.enabled for each in switches_of(ref).values())
    ]


def moved_heads(motions: Iterable[Motion]) -> list[TransformRef]:
    """Return the connected bones that must leave their parent's tail."""
    return [
        motion.ref
        for motion in motions
        if motion.ref.bone
        and (bone := motion.ref.owner.bone).use_connect
        and norm(motion.needed()[:, :3, 3]).max() > SAME_VALUE * (bone.length + bone.head_local.length)
    ]


def disconnect_bones(refs: Iterable[TransformRef], journal: Journal) -> None:
    connected = [ref for ref in refs if ref.owner.bone.use_connect]
    for armature in dict.fromkeys(ref.object for ref in connected):
        own = [ref for ref in connected if ref.object == armature]
        with editing_bones(armature, journal) as data:
            for ref in own:
                disconnect(data.edit_bones[ref.bone])


def _is_sheared(matrices: Matrices) -> bool:
    return bool(channels.shear_of(matrices[:, :3, :3]).max() > SHEAR_TOLERANCE)


def _axis_of(ref: TransformRef) -> int:
    """Return the axis that gives an owner its direction."""
    return 1 if ref.bone else int(np.ptp(np.array(ref.object.bound_box), axis=0).argmax())
