"""The kinds of constraint, one to a file. Nothing here imports Blender."""

from .composite import Composite
from .free_rotation import FreeRotation
from .keep_in_volume import KeepInVolume
from .kind import Kind
from .limit_cone import LimitCone
from .limit_rotation import LimitRotation
from .lock_axes import LockAxes
from .snap_angle import SnapAngle
from .two_points import TwoPoints

# In the order of the Add menu.
BUILT_IN: tuple[type[Kind], ...] = (
    KeepInVolume,
    LimitRotation,
    LimitCone,
    SnapAngle,
    LockAxes,
    FreeRotation,
    TwoPoints,
    Composite,
)
