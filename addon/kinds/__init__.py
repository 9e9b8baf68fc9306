"""The kinds of constraint, each a module or a folder, and in `core` what they share. Nothing here imports Blender."""

from . import limb, position, rotation, time
from .composite import Composite
from .core.kind import Kind
from .position.keep_in_volume import KeepInVolume
from .readout import Readout
from .walk import Footfall, Walk

# In the order of the Add menu.
BUILT_IN: tuple[type[Kind], ...] = (
    *position.KINDS,
    *rotation.KINDS,
    *limb.KINDS,
    *time.KINDS,
    Walk,
    Footfall,
    Composite,
    Readout,
)
DEFAULT_KIND = KeepInVolume.kind  # What the Add operator adds when a script names none.
READOUT_KIND = Readout.kind
