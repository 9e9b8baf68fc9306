"""What a step needs to know about the scene beside settings and frames: a mesh, say, or its owner's skin."""

from collections.abc import Collection, Sequence
from typing import Any, Protocol

from ...data.stacks import TransformRef
from .vertices import Vertex


class Solved(Protocol):
    """What a measure may ask of its plan."""

    depsgraph: Any

    def value(self, owner: TransformRef, constraint: str, name: str) -> float | None: ...


class Measure:
    """Made when a rule is read, for each name in `Kind.measures`. Rules may share one."""

    value: Any = None  # What steps find in `measured`.
    # What must be solved or evaluated first. Each object or bone among these has a node in the plan, and
    # `refresh` is called when it moves.
    needs: Sequence[Vertex] = ()
    watched: Collection[Any] = ()  # `refresh` is also called when Blender has updated one of these originals,
    watched_geometry: Collection[Any] = ()  # or the geometry of one of these.
    # Whether it is read while Blender shows no correction of its owner's phase or a later one. Its `needs` are then
    # settled in Blender first, as far as they do not depend on its owner.
    is_uncorrected = False
    is_live = False  # Whether `refresh` is called in every sweep, whatever Blender has updated.

    def refresh(self, plan: Solved) -> bool:
        """Bring `value` up to date, and tell whether it changed."""
        raise NotImplementedError
