"""Snap on Track: evenly spaced stops along the line, arc, circle or curve above it."""

from ...maths.shapes.paths import Path
from ..core.settings import Integer
from ..core.sketch import SNAP_POINT, Sketch
from ..core.step import Pose, Step, UnsolvableError
from . import snap
from .keep_on_shape import path_of, track_above
from .shaped import keeping_last
from .snap import Snap, Stops
from .snap_to_points import Points

MOST_STOPS = 1_000
_NO_TRACK = "There is no track to snap on. Put a Keep on Shape with a line, arc, circle or curve above it."


class _Notches(Points):
    def __init__(self, step: Step) -> None:
        if (track := track_above(step)) is None:
            raise UnsolvableError("NO_TRACK", _NO_TRACK)
        self._track, self._lay = track, keeping_last(self._take_stops)
        super().__init__(step)

    def _take_stops(self, path: Path) -> None:
        self.take(path.stops(self.step.stops))

    def find_points(self) -> None:
        self._lay(path_of(self._track))

    def for_pose(self, pose: Pose) -> Stops:
        self.find_points()
        return super().for_pose(pose)


class SnapOnTrack(Snap):
    kind = "SNAP_ON_TRACK"
    label = "Snap on Track"
    description = "Snap the owner to evenly spaced stops on the line, arc, circle or curve above"
    icon = "SNAP_MIDPOINT"
    since_format = 3
    ignores_space = True
    stops = _Notches
    settings = {
        "stops": Integer("Stops", "How many there are, with one at each end", 5, minimum=2, maximum=MOST_STOPS),
        **snap.SETTINGS,
    }

    def sketch(self, sketch: Sketch, step: Step, shown: Pose, size: float) -> None:
        if track := track_above(step):
            sketch.add_markers(SNAP_POINT, path_of(track).stops(step.stops), step.frames.get("space"))
