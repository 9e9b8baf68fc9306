"""What checking has shown about a scene, beyond what was derived from its data."""

from dataclasses import dataclass, field

from ...data.stacks import TransformRef
from ..model.vertices import Vertex
from .active_constraints import ConstraintKey


@dataclass
class Learned:
    """One plan hands it to the next."""

    # For something that a solve reads, the owners whose corrections were seen to reach it through Blender.
    sources: dict[Vertex, set[TransformRef]] = field(default_factory=dict)
    # What Blender placed otherwise than its parent and channels would.
    unpredictable: set[TransformRef] = field(default_factory=set)
    unpreviewed: set[TransformRef] = field(default_factory=set)  # What a preview did not show as it is solved.
    once_active: set[ConstraintKey] = field(default_factory=set)

    def forget_routes(self) -> None:
        """After an edit of the scene's structure: a route that is gone would close loops that are none."""
        self.sources.clear()
        self.unpredictable.clear()
        self.unpreviewed.clear()
