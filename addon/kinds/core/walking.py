"""The bases of the kinds that walk a character, and what the engine measures for them."""

from dataclasses import dataclass
from typing import NamedTuple

from ...maths.gait.gait import Gait
from .kind import Kind
from .step import Step


class WalkingBody(Kind):
    """It stands on what carries a character. With the measure "legs", its `Past.shown` gives the samples."""

    reads_time = True


class WalkingFoot(Kind):
    """It stands on a foot, and its `target` has a `WalkingBody`."""

    reads_time = True  # Through that. So a foot that is an object is sampled too.


@dataclass
class Walker:
    """The measure "legs". It outlasts the steps, which a keyed influence makes anew on each frame."""

    gait: Gait | None = None
    made_for: tuple[object, ...] = ()
    vertices: object = None


class Walking(NamedTuple):
    """A foot's measure "walk", while its body's constraint acts."""

    walk: Step
    foot: int
    is_carried: bool  # Whether the foot's input has moved with the body.
