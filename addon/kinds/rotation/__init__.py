"""The kinds that limit how an owner is turned."""

from .free_rotation import FreeRotation
from .limit_cone import LimitCone
from .limit_rotation import LimitRotation
from .lock_axes import LockAxes
from .snap_angle import SnapAngle

KINDS = (
    LimitRotation,
    LimitCone,
    SnapAngle,
    LockAxes,
    FreeRotation,
)
