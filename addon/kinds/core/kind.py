"""All that the rest of Tether asks of a kind of constraint."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from math import inf
from typing import Any, ClassVar

from ...maths.arrays import Floats
from .arrival import Arrival
from .reorientation import Reorientation
from .settings import Reference, Section, Setting
from .sketch import Sketch
from .step import Pose, Solve, Step
from .stored import Constraint


class Kind(ABC):
    """A kind of constraint. One instance serves all its constraints, so it keeps no state."""

    kind: ClassVar[str]  # What files store, in capitals.
    label: ClassVar[str]
    description: ClassVar[str] = ""
    group: ClassVar[str] = "Other"  # Its heading in the Add menu, which leaves it out if this is empty.
    icon: ClassVar[str] = "CONSTRAINT"

    # What it stores

    settings: ClassVar[Mapping[str, Setting]] = {}
    # Settings that a base class gives all its kinds, such as soft limits.
    family_settings: ClassVar[Mapping[str, Setting]] = {}
    geometry_types: ClassVar[tuple[str, ...]] = ()  # The types it accepts; `add` starts with the first.
    has_points: ClassVar[bool] = False  # Whether it reads the constraint's snap points.
    least_points: ClassVar[int] = 0  # With any, they are objects or bones that it binds to, and never locations.
    points_label: ClassVar[str] = "Points"
    has_scene_frames: ClassVar[bool] = False  # Whether its settings name frames, which suit no other clip.
    since_format: ClassVar[int] = 1  # The first format whose release can solve it.
    geometry_since: ClassVar[Mapping[str, int]] = {}  # The same, for types of geometry that it took on later.

    # Solving

    has_inner_stack: ClassVar[bool] = False  # Whether it runs its target's stack.
    is_piece: ClassVar[bool] = False  # Whether it makes its owner a piece. Its result ignores the stack's space.
    # Whether its result moves as the channels do, at an offset. A drag then takes that result for the input.
    is_offset: ClassVar[bool] = False
    is_in_world: ClassVar[bool] = False  # Whether its inline geometry is laid out in the world, whatever the space.
    reads_time: ClassVar[bool] = False  # Whether it reads other frames, by the measure "past". See `past.py`.
    reads_angles: ClassVar[bool] = False  # Whether it needs the owner's Euler order and channels.
    # Whether, with no reference, its result in the stack's space is the same wherever that space stands.
    ignores_space: ClassVar[bool] = False

    def references(self, menus: Mapping[str, str]) -> tuple[str, ...]:
        """Name the `Reference` settings whose frames it reads. One left empty is a problem."""
        return tuple(name for name, setting in self.settings.items() if isinstance(setting, Reference))

    def measures(self, menus: Mapping[str, str]) -> tuple[str, ...]:
        """Name what else the engine must measure in the scene for it. See `Step.measured`."""
        return ()

    @abstractmethod
    def prepare(self, step: Step) -> Solve:
        """Return what solves a pose under this step, with its influence and soft limits.

        It is made when a setting changes, and called for each new pose. Both may warn, or raise `UnsolvableError`.
        """

    def room_left(self, pose: Pose, step: Step) -> float:
        """Return the length or angle left before the limit: negative past it, inf where there is none."""
        return inf

    def offers(self, name: str, constraint: Constraint) -> bool:
        """Tell whether a stored constraint has this one of the values that drivers read (`readout.VALUES`)."""
        has_room = type(self).room_left is not Kind.room_left
        return name == "ROOM" and has_room and self.shows("limit_behaviour", constraint)

    def value(self, name: str, pose: Pose, step: Step) -> float | None:
        """Return that value for the pose that is shown, or None if the step has no such thing."""
        return self.room_left(pose, step) if name == "ROOM" else None

    def input_for(self, pose: Pose, step: Step) -> Pose:
        """Return the nearest input that shows this pose. Drags ask this of steps that are soft or faded."""
        return pose

    # Editing. In `fit`, `mirror` and `drag_handles`, each of the kind's settings is an attribute of `constraint`.

    # The references that must be set before it can bind. Choosing one binds it.
    bind_points: ClassVar[tuple[str, ...]] = ()

    def point_names(self, constraint: Constraint) -> tuple[str, ...]:
        """Name the frames that it binds to: `bind_points`, or for a list "point.0" and so on."""
        return self.bind_points

    def bind(self, frames: Mapping[str, Floats], is_orthographic: bool) -> dict[str, Any]:
        """Return the hidden settings that make this pose the rest.

        `frames` holds the world matrix of each reference that is set; "at_rest", the frame of the owner's
        channels; and "input", the owner's matrix in that frame. `is_orthographic` is about its camera.
        """
        return {}

    def bind_late(
        self, constraint: Constraint, name: str, frames: Mapping[str, Floats], is_orthographic: bool
    ) -> dict[str, Any]:
        """Return the hidden settings for another reference, which was chosen after bind."""
        return {}

    def can_fit(self, constraint: Constraint) -> bool:
        """Tell whether `fit` has anything to set."""
        return type(self).fit is not Kind.fit

    def fit(self, constraint: Constraint, arrival: Arrival) -> None:  # noqa: B027
        """Center and size a constraint on the pose that reaches it, so that the owner stays where it is."""

    def mirror(self, constraint: Constraint) -> None:  # noqa: B027
        """Flip a constraint's settings across X. Its references have been flipped already."""

    def reorient(self, constraint: Constraint, change: Reorientation) -> bool:
        """After `mirror`: adapt to axes that are no mirror image, such as another roll. Tell whether that is exact."""
        return type(self).mirror is Kind.mirror

    def drag_handles(self, constraint: Constraint) -> tuple[str, ...]:
        """Name the references that a drag moves in the owner's place. It takes the one nearest to the pointer."""
        return ()

    # Showing

    sections: ClassVar[tuple[Section, ...]] = ()
    fixes: ClassVar[Mapping[str, str]] = {}  # By a problem's code, the operator that fixes it in one click.

    def shows(self, name: str, constraint: Constraint) -> bool:
        """Tell whether a setting acts, given the constraint's others. The panel hides those that do not."""
        return True

    def draw_setting(self, layout: Any, name: str, constraint: Constraint) -> bool:
        """Draw a setting in a way of its own, and return True; or return False for the usual row."""
        return False

    def draw_buttons(self, layout: Any, constraint: Constraint) -> None:  # noqa: B027
        """Draw what stands below the main panel's settings."""

    def sketch(self, sketch: Sketch, step: Step, shown: Pose, size: float) -> None:  # noqa: B027
        """Outline the step's limits, for an owner in this pose and of this size in the stack's space."""
