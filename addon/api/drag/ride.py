"""Turn the motion of an owner that Path Progress places, a rider, into that number."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import numpy as np

from ...data.animation import animated_paths
from ...data.stacks import Owner, TransformRef, existing_stack
from ...engine.results.owner import OwnerResult, inspect, solved
from ...kinds.core.step import Step
from ...kinds.core.stored import Constraint
from ...kinds.position.keep_on_shape import is_riding, is_track, path_of
from ...maths.arrays import Floats, as_floats, transform
from ...maths.tolerances import SAME_POSE
from ..arguments import constraint_in, editable_ref


class Ride:
    """It keeps names and numbers, so undo may replace the owner under it. Places are in the world."""

    def __init__(self, name: str, start: float, place: Floats) -> None:
        self.name, self.start, self.place = name, start, place  # The last is where it was last sent.
        self.progress = start  # A new frame may have put a keyed one in its place.

    @classmethod
    def of(cls, ref: TransformRef, result: OwnerResult | None) -> Self | None:
        if result is None:
            return None
        names = [name for name, step in zip(result.names, result.steps(), strict=True) if is_ridden(step)]
        if not names:
            return None
        return cls(names[-1], existing_stack(ref).constraints[names[-1]].path_progress, result.shown[:3, 3])

    def path(self, ref: TransformRef) -> str:
        return self._constraint(ref).path_from_id("path_progress")

    def has_moved(self, ref: TransformRef) -> bool:
        return bool(self._constraint(ref).path_progress != self.start)

    def write(self, ref: TransformRef, progress: float) -> None:
        self.progress, constraint = progress, self._constraint(ref)
        if constraint.path_progress != np.float32(progress):
            constraint.path_progress = progress

    def go_to(self, ref: TransformRef, place: Floats, cling: float = 0.0) -> None:
        """Go to the track's nearest place, the short way from the last."""
        with solved(ref) as depsgraph:
            result = inspect(ref, depsgraph)
        if result and (step := result.step(self.name)) and is_track(step) and np.isfinite(place).all():
            self.place, point = place, as_floats(transform(np.linalg.pinv(result.space), place))
            self.write(ref, path_of(step).progress(point, self.progress, cling))

    def stop_at(self, ref: TransformRef, shown: Floats) -> None:
        """Take the number of the place that snaps and limits show, if that goes on showing it."""
        before = self.progress
        self.go_to(ref, shown)
        with solved(ref) as depsgraph:
            result = inspect(ref, depsgraph)
        if result and not np.allclose(result.shown[:3, 3], shown, rtol=SAME_POSE, atol=SAME_POSE):
            self.write(ref, before)

    def _constraint(self, ref: TransformRef) -> Constraint:
        return existing_stack(ref).constraints[self.name]


def is_ridden(step: Step) -> bool:
    """Tell whether a step leaves its owner's location no say."""
    return step.acts and step.influence >= 1 and is_riding(step)


def start_riding(owner: Owner, constraint: Constraint | str) -> None:
    """Turn on a constraint's Path Progress, and leave its owner where it is shown."""
    ref = editable_ref(owner)
    track = constraint_in(ref, constraint)
    with solved(ref) as depsgraph:
        result = inspect(ref, depsgraph)
    if result:
        Ride(track.name, 0.5, result.shown[:3, 3]).go_to(ref, result.shown[:3, 3])
    track.use_path_progress = True


@contextmanager
def by_location(ref: TransformRef, track: Constraint) -> Iterator[None]:
    """While a rider's track is changed, have its location hold its place. A keyed Path Progress is left alone."""
    with solved(ref) as depsgraph:
        result = inspect(ref, depsgraph) if track.use_path_progress else None
    ride = Ride.of(ref, result)
    if not (result and ride and ride.name == track.name) or ride.path(ref) in animated_paths(ref.object):
        yield
        return
    shift = np.linalg.pinv(result.local[:3, :3]) @ (result.shown - result.input)[:3, 3]
    ref.owner.location, track.use_path_progress = np.add(ref.owner.location, shift).tolist(), False
    yield
    start_riding(ref.owner, track)
