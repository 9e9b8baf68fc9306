"""Decide whose channels a drag writes."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...data.stacks import Owner, TransformRef
from ...engine.graph.parenting import read_pose
from ...engine.graph.relations import ancestors_of
from ...engine.results.owner import solved
from ...maths.arrays import Floats
from ...maths.geometry.rays import Ray
from ..arguments import check_editable
from ..limb.carried import bones_carrying
from .grip import Grip
from .handles import Handles
from .picking import can_be_hit, hit_on
from .twins import twin_of


def grips_for(refs: list[TransformRef], ray: Ray, mode: str) -> list[Grip]:
    """Take hold of these frames. Art hands over to what carries it, a piece to its handles, a child to its parent."""
    if not refs:
        raise ValueError("There is no owner to drag: the list is empty")
    handles = Handles()
    refs = list(dict.fromkeys([_carrier(refs[0], handles, ray), *map(handles.carrier_of, refs[1:])]))
    joints: dict[TransformRef, Floats] = {}
    with solved(*refs) as depsgraph:
        if mode == "MOVE":
            nearest_to = ray if len(refs) == 1 else None
            held = [each for ref in refs for each in _moved(ref, handles, nearest_to, depsgraph)]
        else:
            swings = [_turned(ref, handles, depsgraph) for ref in refs]
            held = [each for _, swung in swings for each in swung]
            # Of two pieces in one limb, the one nearer to the base leads.
            for joint, swung in sorted(swings, key=lambda swing: len(swing[1])):
                joints.update({} if joint is None else dict.fromkeys(swung, joint))
    for ref in held:
        check_editable(ref, is_posing=True)
    with solved(*held) as depsgraph:
        grips = [Grip(ref, depsgraph, joints.get(ref)) for ref in _without_twins(held)]
    carriers = {grip.ref for grip in grips if grip.is_free(mode)}
    return [grip for grip in grips if carriers.isdisjoint(ancestors_of(grip.ref))]


def suited_mode(owner: Owner, ray: Ray | None = None) -> str:
    """Return `ROTATE` for an owner that is held, turns in steps or about one axis, or is in an FK limb; else `MOVE`."""
    handles = Handles()
    ref = _carrier(TransformRef.of(owner), handles, ray)
    with solved(ref) as depsgraph:
        grip, limb = Grip(ref, depsgraph), handles.limb_of(ref, depsgraph)
    if limb and limb.handles:
        return "MOVE"
    is_held = limb or not grip.is_free("MOVE") or grip.limits.is_held()
    is_dial = grip.limits.is_dial() and not handles.is_part(ref)
    is_hinge = not grip.limits.positions and (is_dial or grip.limits.free_axes().sum() == 1)
    return "ROTATE" if grip.is_free("ROTATE") and (is_held or is_hinge) else "MOVE"


def _carrier(ref: TransformRef, handles: Handles, ray: Ray | None) -> TransformRef:
    if ref.bone or ray is None or not can_be_hit(ref.object) or not bones_carrying(ref.object):
        return handles.carrier_of(ref)
    with solved(ref) as depsgraph:
        return handles.carrier_of(ref, hit_on(ref.object, ray, depsgraph))


def _moved(ref: TransformRef, handles: Handles, nearest_to: Ray | None, depsgraph: Any) -> list[TransformRef]:
    """Return the frame, or its handles: all of them, or the one nearest to a ray."""
    limb = handles.limb_of(ref, depsgraph)
    if not (limb and limb.handles):
        return [ref]
    points = limb.handles
    if nearest_to:
        points = [min(points, key=lambda point: nearest_to.distance(_pose(point, depsgraph)[:3, 3]))]
    return [each for point in points for each in _moved(point, handles, nearest_to, depsgraph)]


def _turned(ref: TransformRef, handles: Handles, depsgraph: Any) -> tuple[Floats | None, list[TransformRef]]:
    """Return the frame itself; or its joint, with its axes, and the handles that swing round that."""
    limb = handles.limb_of(ref, depsgraph)
    if not (limb and limb.handles):
        return None, [ref]
    joint = _pose(ref, depsgraph)
    if ref in limb.members:
        return joint, limb.handles + (limb.others if ref == limb.members[0] else [])
    if limb.members or len(limb.handles) == 1:  # A hand.
        return None, limb.handles if limb.turns_with_handle else [ref]
    base, *swung = limb.handles
    joint[:3, 3] = _pose(base, depsgraph)[:3, 3]
    for point in swung:
        swung += [each for each in handles.beyond(point, depsgraph) if each != base and each not in swung]
    return np.asarray(joint), swung


def _pose(ref: TransformRef, depsgraph: Any) -> Floats:
    return read_pose(ref, ref.object.evaluated_get(depsgraph))


def _without_twins(refs: list[TransformRef]) -> Iterator[TransformRef]:
    """Yield each frame once. Of two that mirror each other, the first leads."""
    taken: set[TransformRef | None] = set()
    for ref in refs:
        if ref not in taken:
            taken |= {ref, twin_of(ref)}
            yield ref
