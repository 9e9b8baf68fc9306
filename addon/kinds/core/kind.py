"""What the engine, the drag and the panel ask of every kind of constraint."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from ...maths.arrays import Floats
from .settings import Reference, Setting
from .step import Poses, Step
from .stored import Constraint


class Kind(ABC):
    """A kind of constraint. One instance serves all its constraints, so it keeps no state."""

    kind: ClassVar[str]  # What files store, in capitals.
    label: ClassVar[str]
    description: ClassVar[str] = ""
    group: ClassVar[str] = "Other"  # Its heading in the Add menu.
    icon: ClassVar[str] = "CONSTRAINT"

    settings: ClassVar[Mapping[str, Setting]] = {}
    # Settings that a base class gives all its kinds, such as soft limits.
    family_settings: ClassVar[Mapping[str, Setting]] = {}
    geometry_types: ClassVar[tuple[str, ...]] = ()  # The types it accepts; `add` starts with the first.
    has_points: ClassVar[bool] = False  # Whether it reads the constraint's snap points.
    has_inner_stack: ClassVar[bool] = False  # Whether it runs its target's stack.
    is_limb: ClassVar[bool] = False  # Whether it makes its owner a piece. Its result ignores the stack's space.
    reads_angles: ClassVar[bool] = False  # Whether it needs the owner's Euler order and channels.

    def references(self, menus: Mapping[str, str]) -> tuple[str, ...]:
        """Name the `Reference` settings whose frames `solve` reads. One left empty is a problem."""
        return tuple(name for name, setting in self.settings.items() if isinstance(setting, Reference))

    def shows(self, name: str, constraint: Constraint) -> bool:
        """Tell whether a setting acts, given the constraint's others. The panel hides those that do not."""
        return True

    @abstractmethod
    def solve(self, poses: Poses, step: Step) -> Poses:
        """Return the poses under this step, with its influence and soft limits."""

    def room(self, poses: Poses, step: Step) -> Floats:
        """Return the length or angle left before the limit: negative past it, inf where there is none."""
        return np.full(len(poses.position), np.inf)

    def progress(self, poses: Poses, step: Step) -> Floats | None:
        """Return 0..1 along the step's line, arc, circle or curve, or None if it has no such thing."""
        return None
