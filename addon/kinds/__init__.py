"""The kinds of constraint, one to a file. Nothing here imports Blender."""

from .keep_in_volume import KeepInVolume
from .kind import Kind
from .two_points import TwoPoints

# In the order of the Add menu.
BUILT_IN: tuple[type[Kind], ...] = (
    KeepInVolume,
    TwoPoints,
)
