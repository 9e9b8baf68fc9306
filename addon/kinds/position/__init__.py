"""The kinds that limit where an owner is."""

from .hold_position import HoldPosition
from .keep_above import KeepAbove
from .keep_in_volume import KeepInVolume
from .keep_on_shape import KeepOnShape
from .orbit import Orbit
from .snap_on_track import SnapOnTrack
from .snap_to_grid import SnapToGrid
from .snap_to_points import SnapToPoints

KINDS = (
    KeepOnShape,
    KeepInVolume,
    KeepAbove,
    SnapToGrid,
    SnapToPoints,
    SnapOnTrack,
    HoldPosition,
    Orbit,
)
