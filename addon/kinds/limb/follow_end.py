"""Follow End: keep a hand or shoe on the end of the piece that it is parented to, without that piece's stretch."""

from collections.abc import Callable

import numpy as np

from ...maths import scalar
from ...maths.arrays import Matrices, affine, invert, transform, turn
from ...maths.limb.turns import blended, without_stretch
from ...maths.scalar import Affine
from ..core.common import TARGET
from ..core.kernel import Settings
from ..core.old_step import Step
from .piece import Piece, rest_settings


class FollowEnd(Piece):
    kind = "FOLLOW_END"
    label = "Follow End"
    description = "Stay on the end of the parent piece, where the target point rests, and turn with it but not stretch"
    icon = "CON_CHILDOF"
    since_format = 2

    settings = {"target": TARGET, **rest_settings(target="first point")}
    bind_points = ("target",)

    def rig_map(self, step: Step, to_rig: Matrices) -> Matrices:
        step.report(~step.is_bound, "NOT_BOUND", "The end has no rest pose. Set its target, then Rebind.")
        # In rig space a turn is still a turn, however the root is scaled now.
        piece = to_rig @ step.frames["local"] @ invert(step.rest_frame.reshape(-1, 4, 4))
        left, _, right = np.linalg.svd(np.nan_to_num(piece[:, :3, :3]))
        linear = piece[:, :3, :3] + step.influence[:, None, None] * (left @ right - piece[:, :3, :3])
        wrist = step.rest_target.reshape(-1, 4, 4)[:, :3, 3]
        return affine(linear, transform(piece, wrist) - turn(linear, wrist))

    def rig_kernel(self, settings: Settings) -> Callable[[Affine], Affine | None] | None:
        frames, influence, wrist = settings.frames, settings.influence, scalar.origin_of(settings.rest_target)
        from_rest = scalar.invert(settings.rest_frame[:12]) or scalar.IDENTITY

        def rig_map(to_rig: Affine) -> Affine | None:
            piece = scalar.compose(scalar.compose(to_rig, frames["local"]), from_rest)
            own = scalar.linear_of(piece)
            linear = blended(own, without_stretch(own), influence)
            return scalar.affine(linear, scalar.subtract(scalar.transform(piece, wrist), scalar.turn(linear, wrist)))

        return rig_map
