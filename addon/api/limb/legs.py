"""Find an armature's feet, whether its legs are plain bones, Tether's limbs or Blender's IK."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

import bpy

from ...data.stacks import TransformRef, holders, stacks_in
from ...engine.frames.walks import feet_under, joints_of, place_at_rest
from ...engine.helpers.carriers import carriers_of
from ...engine.meshes.followers import Followers
from ...kinds.limb.reach import Reach
from ...maths.anatomy.skeleton import NO_BONE
from .anatomy import Anatomy
from .changes import add_bones, check_bones_editable
from .controls import free_name
from .pieces import constraints_of

_LOWEST = 0.35  # Of the height that a limb hangs from: one that ends higher is no leg.


def legs_of(rig: Any, followers: Followers, anatomy_of: Callable[[Any], Anatomy]) -> dict[TransformRef, int]:
    """Return each foot, with the segments of its leg. Raises ValueError if there is none."""
    # A Walk may have pitched the body, so that its shape no longer tells.
    legs = dict.fromkeys([*feet_under(TransformRef(rig), followers), *_rigged_feet(rig, followers)], 2)
    anatomy = anatomy_of(rig)
    moved = followers.of(legs, only_rigid=False)
    for leg in anatomy.body.legs if anatomy.body else ():
        bones = [anatomy.ref(bone) for bone in leg.bones if bone != NO_BONE]
        if moved.isdisjoint(bones):
            legs[bones[-1]] = len(bones) - 1
    if not legs:
        raise ValueError(f'Found no legs in "{rig.name}". Select its feet in Pose Mode, one bone for each')
    return legs


def with_ends(
    legs: dict[TransformRef, int], anatomy_of: Callable[[Any], Anatomy], rollback: ExitStack
) -> dict[TransformRef, int]:
    """Return the feet, with a bone at the tip in place of each shin that has none. It is added, where it can be."""
    ends: dict[TransformRef, int] = {}
    for ref, segments in legs.items():
        end, count = _end_at_tip(ref, anatomy_of, rollback) if ref.bone else (ref, 0)
        ends[end] = max(segments, count)
    return ends


def _end_at_tip(
    shin: TransformRef, anatomy_of: Callable[[Any], Anatomy], rollback: ExitStack
) -> tuple[TransformRef, int]:
    rig = shin.object
    if constraints_of(shin, Reach.kind) or any(each.type == "IK" for each in shin.owner.constraints):
        return shin, 0
    for child in (TransformRef(rig, each.name) for each in shin.owner.children if not each.bone.use_deform):
        if constraints_of(child, Reach.kind):
            return child, 0
    anatomy = anatomy_of(rig)
    for leg in anatomy.body.legs if anatomy.body else ():
        if leg.bones[-1] == NO_BONE and anatomy.ref(leg.last) == shin:
            with suppress(ValueError):  # In a linked rig the shin itself has to do.
                check_bones_editable(rig)
                rest, name = shin.owner.bone.matrix_local.copy(), free_name(shin.bone, "End", rig.data.bones, {})
                rest.translation = leg.joints[-1].tolist()
                add_bones(rollback, rig, {name: (rest, shin.owner.bone.length / 4, shin.bone)}, use_deform=False)
                return TransformRef(rig, name), len(leg.bones) - 1
    return shin, 0


def ends_by_goal() -> dict[TransformRef, TransformRef]:
    """Return the end that each Reach takes to its goal."""
    return {
        TransformRef.referred(reach.target, reach.subtarget): end
        for holder in holders(bpy.data.objects)
        for end, *_ in stacks_in(holder)
        for reach in constraints_of(end, Reach.kind)
        if reach.target
    }


def _rigged_feet(rig: Any, followers: Followers) -> list[TransformRef]:
    """Return the controls near the floor that a limb bends down to.

    Of those that carry each other it is the outermost; but one that an animator can move comes before any mechanism.
    """
    bones = rig.pose.bones
    targets = [each.target for bone in bones for each in bone.constraints if each.type == "IK" and each.target]
    refs = [
        *(TransformRef(rig, bone.name) for bone in bones),
        *(TransformRef(each) for each in targets if not each.pose),
    ]
    heights = {ref: place_at_rest(ref)[2] for ref in refs}
    bottom = min((heights[ref] for ref in heights if ref.bone and ref.owner.bone.use_deform), default=0.0)
    top, carried = max(heights.values(), default=0.0), {}
    low = [ref for ref in heights if heights[ref] - bottom < _LOWEST * (top - bottom)]
    # A body's origin may be on the floor too, but a leg hangs from it.
    high = (ref.owner for ref in heights.keys() - low if ref.bone and ref.owner.bone.use_deform)
    bodies = {TransformRef(rig, above.name) for bone in high for above in bone.parent_recursive}
    ends = ends_by_goal()
    legs = {foot: joints_of(foot, followers) for foot in (ends.get(ref, ref) for ref in low if ref not in bodies)}
    # A knee or a pole moves a jointed leg too, and would pass for the foot of a stretchy one.
    jointed = followers.of([foot for foot, joints in legs.items() if len(joints) > 2], only_rigid=False)
    for foot, joints in legs.items():
        hip, own = joints[0].ref, followers.of([foot], only_rigid=True)
        is_leg = hip not in own and (len(joints) > 2 or hip not in jointed)
        if is_leg and place_at_rest(foot)[2] - bottom < _LOWEST * (place_at_rest(hip)[2] - bottom):
            carried[foot] = {ref for ref in own if ref.object.users_collection}  # Tether's helpers follow all feet.
    feet: list[TransformRef] = []
    for foot in sorted(
        carried, key=lambda ref: (len(ref.owner.constraints) > len(carriers_of(ref.owner)), -len(carried[ref]))
    ):
        feet += [foot] * all(carried[foot].isdisjoint(carried[other]) for other in feet)
    return [foot for foot in carried if foot in feet]
