"""How a kind with `reads_time` learns of other frames. Its steps have a `Past` as `measured["past"]`.

Each solve first notes what it sees. The engine runs the same solve at the frames that are asked for, and hands back
those notes. So a kind keeps no state, and its result does not depend on the order of play.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from ...maths.arrays import Floats
from ...maths.scalar import Vector

MOST_FRAMES = 1_000  # That a jump may have to solve for one constraint.


class Now(NamedTuple):
    frame: float  # The scene's, with its subframe.
    rate: float  # Frames in a second.
    gravity: Vector


class Past(Protocol):
    """One constraint's view of time."""

    @property
    def now(self) -> Now: ...

    def note(self, seen: Sequence[float]) -> None:
        """Say what the solve sees at this frame. Call it first, whether or not the constraint acts."""

    def at(self, frames: Sequence[float]) -> list[Floats | None]:
        """Return what was noted at earlier or later frames; None where the constraint was off.

        Raises `UnsolvableError` if that is not to be had, or not to be trusted.
        """

    def shown(self, frames: Sequence[float]) -> list[Any]:
        """Return what another of the rule's measures witnessed in the solved scene, while this constraint did not act.

        That holds for a kind whose every solve asks for its own frame: the first solve of a frame then lacks it.
        """

    @property
    def edition(self) -> object:
        """Another after each edit. What a kind has worked out from other frames holds while this stays."""

    def clip(self) -> tuple[float, float] | None:
        """Return the first and the last frame of one lap of the clip that moves the owner."""
