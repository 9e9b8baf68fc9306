"""Look at many owners at once, as a depsgraph has them solved. This updates nothing, so drawing may call it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ...data.stacks import Frame
from ...kinds.core import common
from ...kinds.core.run import out_of_range
from ...kinds.core.step import Poses, Step
from ...kinds.position.keep_on_shape import KeepOnShape
from ...maths.arrays import IDENTITY_4, Floats
from ..plan.plan import Plan
from ..plan.rules import plain
from ..runtime.batches import Batch
from .owner import plan_of

_pieces_by_point: WeakKeyDictionary[Plan, dict[Frame, list[Frame]]] = WeakKeyDictionary()


class Survey(NamedTuple):
    """Owners whose stacks have the same make-up."""

    frames: list[Frame]
    steps: tuple[Step, ...]  # With `DRAG` constraints active.
    shown: Poses


def survey(frames: Iterable[Frame], depsgraph: Any) -> Iterator[Survey]:
    """Yield those of the frames that were solved, in groups."""
    if (plan := plan_of(depsgraph)) is None:
        return
    members: dict[Batch, dict[Frame, int]] = defaultdict(dict)
    for frame in frames:
        if place := plan.places.get(frame):
            members[place[0]][frame] = place[1]
    for batch, found in members.items():
        rows = np.array(list(found.values()))
        steps = batch.steps(rows, np.ones(len(rows), bool))
        yield Survey(list(found), steps, batch.poses(rows, plan.nodes.world[batch.owners[rows]], steps))


def solved_owners(depsgraph: Any) -> list[Frame]:
    """Return every owner that was solved."""
    plan = plan_of(depsgraph)
    return list(plan.places) if plan else []


def pieces_following(points: Iterable[Frame], depsgraph: Any) -> list[Frame]:
    """Return the Two Points pieces that follow any of these frames."""
    if (plan := plan_of(depsgraph)) is None:
        return []
    if plan not in _pieces_by_point:
        pieces = _pieces_by_point[plan] = {}
        for piece, (batch, row) in plan.places.items():
            for nodes in (each for step in batch.plans if step.kind.is_limb for each in step.frames.values()):
                pieces.setdefault(plan.nodes.frames[nodes[row]], []).append(piece)
    return [piece for point in points for piece in _pieces_by_point[plan].get(point, ())]


def shared_step(holder: Any, depsgraph: Any) -> Step | None:
    """Return an object's shared geometry as a step with no other settings, or None if it is no sound primitive."""
    evaluated = holder.evaluated_get(depsgraph)
    if not evaluated.is_property_set("tether"):
        return None
    geometry, follows = evaluated.tether.geometry, evaluated.tether.geometry_follows
    names = common.GEOMETRY_SETTINGS[geometry.type]
    if "object" in names:
        return None
    values = {f"geometry.{name}": np.array([plain(getattr(geometry, name))]) for name in names}
    frames = {"geometry": np.array([evaluated.matrix_world if follows else IDENTITY_4])}
    if any(out_of_range(each.astype(float)) is not None for each in (*values.values(), *frames.values())):
        return None
    return Step(KeepOnShape(), {"geometry.type": geometry.type}, values, frames, np.ones(1), np.ones(1, bool))


def own_extents(frame: Frame) -> Floats:
    """Return how large an owner looks along each of its own axes, before its scale."""
    if frame.bone:
        return np.full(3, frame.owner.bone.length)
    corners = frame.object.bound_box
    extents: Floats = np.subtract(corners[6], corners[0])
    return extents if extents.any() else np.full(3, frame.object.empty_display_size)
