"""Follow End: keep a hand or shoe on the end of the piece that it is parented to, without that piece's stretch."""

from ...maths.limb.turns import blended, carrying, without_stretch
from ...maths.scalar import Affine, compose, inverse, linear_of, origin_of, transform
from ..core.common import TARGET
from ..core.step import Step, UnsolvableError
from .piece import Piece, RigMap, rest_settings


class FollowEnd(Piece):
    kind = "FOLLOW_END"
    label = "Follow End"
    description = "Stay on the end of the parent piece, where the target point rests, and turn with it but not stretch"
    icon = "CON_CHILDOF"
    since_format = 2

    settings = {"target": TARGET, **rest_settings(target="first point")}
    bind_points = ("target",)

    def prepare_map(self, step: Step) -> RigMap:
        if not step.is_bound:
            raise UnsolvableError("NOT_BOUND", "The end has no rest pose. Set its target, then Rebind.")
        wrist, from_rest = origin_of(step.rest_target), inverse(step.rest_frame[:12])

        def rig_map(to_rig: Affine) -> Affine:
            # In rig space a turn is still a turn, however the root is scaled now.
            piece = compose(compose(to_rig, step.frames["local"]), from_rest)
            linear = blended(linear_of(piece), without_stretch(linear_of(piece)), step.influence)
            return carrying(linear, wrist, transform(piece, wrist))

        return rig_map
