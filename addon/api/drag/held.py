"""An owner that Attach holds is shown turned from its channels, so moving it by hand has to allow for that turn."""

from typing import NamedTuple, Self

import numpy as np

from ...data.animation import animated_paths
from ...data.stacks import TransformRef
from ...engine.results.owner import OwnerResult
from ...kinds.time.attach import is_holding
from ...maths.arrays import IDENTITY_3, Floats, out_of_range
from .channels import RotationChannels


class Carry(NamedTuple):
    """What holds do to a change of the location, and to one of the rotation, in the world."""

    moving: Floats
    turning: Floats

    @classmethod
    def of(cls, ref: TransformRef, result: OwnerResult | None) -> Self | None:
        """A channel with no keys changes at the grab too, and so is carried. A keyed one acts after the release."""
        if result is None or result.chain_refs or not (holds := list(filter(is_holding, result.steps()))):
            return None
        if out_of_range(np.stack((result.input, result.shown))) is not None:
            return None
        carry, animated = result.shown[:3, :3] @ np.linalg.pinv(result.input[:3, :3]), animated_paths(ref.object)
        moves, turns = (
            ref.owner.path_from_id(name) not in animated for name in ("location", RotationChannels(ref.owner).name)
        )
        is_released = all(step.measured["past"].now.frame > step.frame_end for step in holds)
        return cls(carry if moves else IDENTITY_3, carry if turns or is_released else IDENTITY_3)
