"""Stop channels at hard limits and snaps, where that changes nothing that is shown."""

from collections.abc import Iterator, Mapping
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from ...data.stacks import TransformRef
from ...engine.graph.parenting import follows_channels, read_pose
from ...engine.graph.relations import ancestors_of
from ...engine.results.groups import solved_owners
from ...engine.results.owner import inspect
from ...kinds.core.run import run_steps
from ...kinds.core.step import Pose, Step
from ...maths.arrays import Floats, Mask, as_matrix, out_of_range
from ...maths.tolerances import NOISE, SAME_POSE
from .grip import Grip, pose_error
from .limits import Limits, input_of, is_hard

Editable = Mapping[str, Mask | bool]  # By the name of a channel, which of its values may change.


class Clamped(NamedTuple):
    """A channel that was past a limit."""

    ref: TransformRef
    name: str
    before: Floats
    after: Floats


def clamp_channels(
    owners: Mapping[TransformRef, Editable], depsgraph: Any, proven: set[tuple[TransformRef, str]] | None = None
) -> list[Clamped]:
    """Clamp these channels in a depsgraph that is solved, and leave it solved.

    A caller that only wants the values, frame after frame, passes one set as `proven`. Channels that nothing but their
    stack has a say in are then set, and checked by Blender, only the first time.
    """
    with np.errstate(all="ignore"):
        found = {ref: each for ref, editable in owners.items() if (each := _proposal(ref, editable, depsgraph))}
    together = [change for changes in found.values() for change in changes]
    if all(change[:2] in (proven or ()) for change in together):
        return together
    # Native constraints and limbs have a say too, so Blender itself checks the result.
    shown = {ref: _pose(ref, depsgraph) for ref in _relatives(set(found), depsgraph)}
    if _keeps_poses(together, shown, depsgraph):
        if proven is not None:
            proven.update(change[:2] for change in together if _is_plain(change.ref, depsgraph))
        return together
    apart = found.values() if len(found) > 1 else ()
    return [change for changes in apart if _keeps_poses(changes, shown, depsgraph) for change in changes]


def _is_plain(ref: TransformRef, depsgraph: Any) -> bool:
    result = inspect(ref, depsgraph)
    is_limb = not result or result.chain_refs or any(step.kind.is_piece for step in result.steps())
    return not (is_limb or (ref.bone and ref.owner.is_in_ik_chain)) and follows_channels(ref)


def _proposal(ref: TransformRef, editable: Editable, depsgraph: Any) -> list[Clamped]:
    if (result := inspect(ref, depsgraph)) is None or out_of_range(result.input[None]) is not None:
        return []
    limits, inputs = Limits(result, dragging=False), result.pose(input_of(result))
    stopped = (run_steps(steps, inputs) for steps in _hard_parts(limits.steps))
    moved = [pose for pose in stopped if not _are_same(pose, inputs, NOISE) or pose.euler != inputs.euler]
    if not moved:
        return []
    grip, shown = Grip(ref, depsgraph, limits=limits), run_steps(limits.steps, inputs)
    for pose in moved:
        changes = _changes(grip, pose, editable)
        values = {change.name: change.after for change in changes}
        tried = grip.pose_for(values.get(grip.rotation.name, grip.rotation.start), values.get("location"))
        if changes and _are_same(run_steps(limits.steps, tried), shown, SAME_POSE):
            return changes
    return []


def _hard_parts(steps: list[Step]) -> Iterator[list[Step]]:
    """Yield all hard steps, and then ever fewer of them: one may spoil what a soft step, or another, makes of it."""
    hard = [step for step in steps if is_hard(step)]
    yield from (hard[:count] for count in range(len(hard), 0, -1))
    # Position and rotation seldom have a say in each other.
    for group in dict.fromkeys(step.kind.group for step in hard):
        leading = list(takewhile(is_hard, (step for step in steps if step.kind.group == group)))
        if 0 < len(leading) < len(hard):
            yield leading


def _changes(grip: Grip, pose: Pose, editable: Editable) -> list[Clamped]:
    channels = grip.rotation
    assert grip.pose
    proposed, changes = [], []
    if pose.position != grip.pose.position:
        proposed.append(("location", grip.location, grip.location_for(grip.limits.in_world(pose.position))))
    if (pose.linear, pose.euler) != (grip.pose.linear, grip.pose.euler):
        proposed.append((channels.name, channels.start, channels.with_locks(grip.rotation_for(pose, channels.start))))
    for name, before, after in proposed:
        differs = editable.get(name, False) & (np.abs(after - before) > NOISE * (1 + np.abs(before).max()))
        if differs.any():
            changes.append(Clamped(grip.ref, name, before, np.where(differs, after, before).astype(np.float32)))
    return changes


def _are_same(first: Pose, second: Pose, tolerance: float) -> bool:
    return pose_error(as_matrix(first.matrix), as_matrix(second.matrix)) <= tolerance


def _relatives(refs: set[TransformRef], depsgraph: Any) -> set[TransformRef]:
    """Return these owners, with all that a limb through them may move."""
    below = {each for each in solved_owners(depsgraph) if not refs.isdisjoint(ancestors_of(each))}
    return refs | below | {each for ref in refs for each in ancestors_of(ref)}


def _pose(ref: TransformRef, depsgraph: Any) -> Floats:
    return read_pose(ref, ref.object.evaluated_get(depsgraph))


def _keeps_poses(changes: list[Clamped], shown: Mapping[TransformRef, Floats], depsgraph: Any) -> bool:
    """Make the changes, and take them back unless all is still shown as it was."""
    for change in changes:
        setattr(change.ref.owner, change.name, change.after.tolist())
    depsgraph.update()
    if not any(pose_error(_pose(ref, depsgraph), pose) > SAME_POSE for ref, pose in shown.items()):
        return True
    for change in changes:
        setattr(change.ref.owner, change.name, change.before.tolist())
    depsgraph.update()
    return False
