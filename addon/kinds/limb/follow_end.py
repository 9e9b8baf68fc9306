"""Follow End: keep a hand or shoe on the end of the piece that it is parented to, without that piece's stretch."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...maths.arrays import Floats, affine, invert, transform, turn
from ..core.common import TARGET
from ..core.kind import Kind
from ..core.step import Poses, Step
from ..core.stored import Constraint
from .segment_rest import REST_SETTINGS

_RESTS = ("is_bound", "rest_frame", "rest_local", "rest_target")


class FollowEnd(Kind):
    kind = "FOLLOW_END"
    label = "Follow End"
    description = "Stay on the end of the parent piece, where the target point rests, and turn with it but not stretch"
    group = "Limb"
    icon = "CON_CHILDOF"
    since_format = 2
    is_limb = True

    settings = {"target": TARGET, **{name: REST_SETTINGS[name] for name in _RESTS}}
    bind_points = ("target",)

    def bind(self, frames: Mapping[str, Floats], is_orthographic: bool) -> dict[str, Any]:
        rests = {"rest_frame": frames["at_rest"], "rest_local": frames["input"], "rest_target": frames["target"]}
        return {"is_bound": True, **{name: tuple(np.ravel(matrix).tolist()) for name, matrix in rests.items()}}

    def drag_handles(self, constraint: Constraint) -> tuple[str, ...]:
        return self.bind_points

    def solve(self, poses: Poses, step: Step) -> Poses:
        step.report(~step.is_bound, "NOT_BOUND", "The end has no rest pose. Set its target, then Rebind.")
        # Rig space is the world as it was at bind, where a turn is still a turn however the root is scaled now.
        to_rig = step.rest_frame.reshape(-1, 4, 4) @ invert(step.frames["at_rest"])
        piece = to_rig @ step.frames["local"] @ invert(step.rest_frame.reshape(-1, 4, 4))
        left, _, right = np.linalg.svd(np.nan_to_num(piece[:, :3, :3]))
        linear = piece[:, :3, :3] + step.influence[:, None, None] * (left @ right - piece[:, :3, :3])
        wrist = step.rest_target.reshape(-1, 4, 4)[:, :3, 3]
        rigid = affine(linear, transform(piece, wrist) - turn(linear, wrist))
        change = invert(to_rig) @ rigid @ invert(piece) @ to_rig
        if step.to_space is not None:
            change = step.to_space @ change @ step.frames["space"]
        return replace(
            poses,
            position=transform(change, poses.position),
            linear=change[:, :3, :3] @ poses.linear,
            counts_turns=np.zeros_like(poses.counts_turns),
        )
