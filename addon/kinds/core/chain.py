"""The base of kinds that also move their owner's parents.

The engine first has the kind `aim` its owner, the end. The constraints above it then limit that pose. The kind
`bend`s the chain to the result. Last, each member's own stack runs, and the end's constraints below this one.
"""

from abc import abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

from ...maths.scalar import IDENTITY, Affine
from .kind import Kind
from .step import Solve, Step
from .stored import Constraint


class Chain(NamedTuple):
    """The members from the base on, and then the end, before anything is bent.

    Matrices are in rig space: the armature's space as the chain's parent carries it from its rest, or for objects
    the frame of the base's channels. So whatever is done to the root does the same to the result.
    """

    poses: tuple[Affine, ...]
    rests: tuple[Affine, ...] | None  # The bones at rest. Objects have none.
    connected: tuple[bool, ...]  # Whether Blender keeps each one's head on its parent's tail.
    frames: Mapping[str, Affine]  # The references that are set.
    from_rig: Affine = IDENTITY  # Into the world.


class Bent(NamedTuple):
    """What becomes of `Chain.poses`."""

    poses: tuple[Affine, ...]
    # The same without the scale that stretches them, if there is any. The angles of limits are read between these.
    unstretched: tuple[Affine, ...] | None = None
    stretch: float = 1.0  # The limb's length, as a share of what it was.


class ChainConstraint(Kind):
    """Write `moved_parents`, `aim` and `bend`, in plain floats. The last two may raise `UnsolvableError`.

    The parents are counted from the owner's own, or from the reference `last_member` if that is set.
    """

    group = "Limb"

    @abstractmethod
    def moved_parents(self, constraint: Constraint) -> int:
        """Return how many parents it moves. The settings that this reads must be structural."""

    @abstractmethod
    def aim(self, chain: Chain, step: Step) -> Affine:
        """Return the end's pose as the constraints above are to see it: `chain.poses[-1]` itself if it stays."""

    @abstractmethod
    def bend(self, chain: Chain, wanted: Affine, step: Step) -> Bent | None:
        """Return the chain bent to the end's wanted pose, which is what `aim` gave if nothing above moved it.

        None leaves the chain exactly as it is.
        """

    def prepare(self, step: Step) -> Solve:
        return lambda pose: pose

    def offers(self, name: str, constraint: Constraint) -> bool:
        return name == "STRETCH"


class ChainRider(Kind):
    """A kind that places a bone by the unbent chain whose end is its `target`.

    If there is such a chain in its armature, its step has the settings of the chain's constraint besides its own, and
      frames   "member.0" and on, with the end last; "above", what the base hangs from; "goal", the chain's target
      "rests"  the matrices at rest of "above", of the owner and of the members, one after the other
    """

    group = ""
    is_piece = is_offset = True
