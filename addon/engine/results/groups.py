"""Look at many owners at once, as a depsgraph has them solved. This updates nothing, so drawing may call it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ...data.presence import has_data
from ...data.stacks import TransformRef
from ...kinds.core import common
from ...kinds.core.run import out_of_range
from ...kinds.core.step import Poses, Step
from ...kinds.position.with_geometry import SharedGeometry
from ...maths.arrays import IDENTITY_4
from ..model.rules import plain
from ..runtime.batches import Batch
from .owner import plan_of


class GroupResult(NamedTuple):
    """Owners whose stacks have the same make-up."""

    refs: list[TransformRef]
    steps: tuple[Step, ...]  # With `DRAG` constraints active.
    shown: Poses


def group_results(refs: Iterable[TransformRef], depsgraph: Any) -> Iterator[GroupResult]:
    """Yield those of the frames that were solved, in groups."""
    if (plan := plan_of(depsgraph)) is None:
        return
    members: dict[Batch, dict[TransformRef, int]] = defaultdict(dict)
    for ref in refs:
        if place := plan.places.get(ref):
            members[place[0]][ref] = place[1]
    for batch, found in members.items():
        rows = np.array(list(found.values()))
        steps = batch.steps(rows, np.ones(len(rows), bool))
        yield GroupResult(list(found), steps, batch.poses(rows, plan.nodes.world[batch.owners[rows]], steps))


def solved_owners(depsgraph: Any) -> list[TransformRef]:
    """Return every owner that was solved."""
    plan = plan_of(depsgraph)
    return list(plan.places) if plan else []


def shared_step(holder: Any, depsgraph: Any) -> Step | None:
    """Return an object's shared geometry as a step with no other settings, or None if it is no sound primitive."""
    evaluated = holder.evaluated_get(depsgraph)
    if not has_data(evaluated):
        return None
    geometry, follows = evaluated.tether.geometry, evaluated.tether.geometry_follows
    names = common.GEOMETRY_SETTINGS[geometry.type]
    if "object" in names:
        return None
    values = {f"geometry.{name}": np.array([plain(getattr(geometry, name))]) for name in names}
    frames = {"geometry": np.array([evaluated.matrix_world if follows else IDENTITY_4])}
    if any(out_of_range(each.astype(float)) is not None for each in (*values.values(), *frames.values())):
        return None
    return Step(SharedGeometry(), {"geometry.type": geometry.type}, values, frames, np.ones(1), np.ones(1, bool))
