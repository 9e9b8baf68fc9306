"""The kinds of constraint, one to a file. Nothing here imports Blender."""

from .composite import Composite
from .core.kind import Kind
from .limb.two_points import TwoPoints
from .position.hold_position import HoldPosition
from .position.keep_in_volume import KeepInVolume
from .position.keep_on_shape import KeepOnShape
from .position.orbit import Orbit
from .position.snap_to_grid import SnapToGrid
from .position.snap_to_points import SnapToPoints
from .rotation.free_rotation import FreeRotation
from .rotation.limit_cone import LimitCone
from .rotation.limit_rotation import LimitRotation
from .rotation.lock_axes import LockAxes
from .rotation.snap_angle import SnapAngle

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
DEFAULT_KIND = KeepInVolume.kind  # What the Add operator adds when a script names none.
