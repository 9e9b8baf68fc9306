"""The kinds of constraint, one to a file. Nothing here imports Blender."""

from .composite import Composite
from .free_rotation import FreeRotation
from .hold_position import HoldPosition
from .keep_in_volume import KeepInVolume
from .keep_on_shape import KeepOnShape
from .kind import Kind
from .limit_cone import LimitCone
from .limit_rotation import LimitRotation
from .lock_axes import LockAxes
from .orbit import Orbit
from .snap_angle import SnapAngle
from .snap_to_grid import SnapToGrid
from .snap_to_points import SnapToPoints
from .two_points import TwoPoints

# In the order of the Add menu.
BUILT_IN: tuple[type[Kind], ...] = (
    KeepOnShape,
    KeepInVolume,
    SnapToGrid,
    SnapToPoints,
    HoldPosition,
    Orbit,
    LimitRotation,
    LimitCone,
    SnapAngle,
    LockAxes,
    FreeRotation,
    TwoPoints,
    Composite,
)
