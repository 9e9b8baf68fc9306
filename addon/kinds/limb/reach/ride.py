"""Ride Limb: place a control of a Reach by the limb as it is before Reach bends it, which no native parent can do."""

from math import pi

from ....maths.limb.directions import swung
from ....maths.limb.turns import carrying, partial_map
from ....maths.scalar import (
    ZERO,
    Affine,
    Vector,
    add,
    affine,
    compose,
    dot,
    inverse,
    linear_of,
    multiply,
    origin_of,
    subtract,
    transform,
    transposed,
    unit,
)
from ...core.chain import Chain, ChainRider
from ...core.common import TARGET
from ...core.settings import Menu, Option
from ...core.step import Pose, Solve, Step, UnsolvableError
from ..declarations import AXES
from .bending import Goal, Segments, bending_of
from .hinges import Limb
from .solve import goal_of, measure, normal_of, segments_of

_POLE_HEIGHT = 0.75  # In the limb's length: how far from its line a riding pole stands.
_NO_LIMB = "Its Target must be the end of a Reach that bends bones of this armature. Choose that, or mend the Reach."


class RideLimb(ChainRider):
    kind = "RIDE_LIMB"
    label = "Ride Limb"
    description = "Move a goal or a pole along with the limb that it controls"
    icon = "CON_KINEMATIC"
    since_format = 3

    settings = {
        "target": TARGET,
        "rides": Menu(
            "Rides",
            "What carries the owner",
            (
                Option("END", 0, "End", "The end as the clip poses it. For the goal, whose channels are then offsets"),
                Option("JOINT", 1, "Joint", "The middle joint. For the pole, whose channels are then offsets"),
                Option("LINE", 2, "Line", "The line from the limb's base to its goal. For the parent of the pole"),
            ),
            since_format=3,
        ),
    }

    def prepare(self, step: Step) -> Solve:
        if "rests" not in step.values:
            raise UnsolvableError("NO_LIMB", _NO_LIMB)
        frames, rides, in_ik = step.frames, step.rides, step.varied(1.0, ik=1.0)
        share = step.influence * (1 - step.pin if rides == "LINE" else 1)
        if share <= 0:
            return lambda pose: pose
        above, own, *rests = (step.rests[start : start + 12] for start in range(0, len(step.rests), 12))
        from_above, members = inverse(above), [f"member.{index}" for index in range(len(rests))]

        def solve(pose: Pose) -> Pose:
            from_rig, local, space = compose(frames["above"], from_above), frames["local"], frames.get("space")
            if rides == "END":
                carrier = frames[members[-1]]
            else:
                to_rig = inverse(from_rig)
                poses = tuple([compose(to_rig, frames[name]) for name in members])
                chain = Chain(poses, tuple(rests), (), {"target": compose(to_rig, frames["goal"])})
                if rides == "JOINT":
                    carrier = affine(linear_of(local), transform(from_rig, _neutral_pole(chain, in_ik)))
                else:
                    carrier = compose(from_rig, compose(_swing_of_line(poses[0], chain.frames["target"], rests), own))
            # From here on, all is in the frame of the owner's channels.
            to_local = inverse(local)
            carrier = compose(to_local, carrier)
            if share < 1:
                carrier = affine(partial_map(linear_of(carrier), share), add(ZERO, origin_of(carrier), share))
            channels = compose(to_local, compose(space, pose.matrix) if space else pose.matrix)
            if rides == "LINE":
                ridden = compose(carrier, channels)
            else:  # Offsets keep the axes of the channels, however the carrier is turned.
                linear = multiply(linear_of(channels), linear_of(carrier))
                ridden = affine(linear, add(origin_of(channels), origin_of(carrier)))
            ridden = compose(local, ridden)
            return pose.placed(compose(inverse(space), ridden) if space else ridden)

        return solve


def _neutral_pole(chain: Chain, step: Step) -> Vector:
    """Return where a pole leaves the limb as it would be without one. With Pin, that is on the middle joint."""
    normal = normal_of(chain, step)
    segments = measure(chain, step, normal)
    goal, _ = goal_of(segments, chain, chain.frames["target"], step, normal)
    goal = goal._replace(pole=ZERO)  # On the base it turns nothing, yet the joints share their fold as with any pole.
    place, middle = _pole_for(segments, goal, normal), origin_of(chain.poses[segments.limb.middle])
    return add(place, subtract(middle, place), step.pin) if len(segments.lengths) == 2 else place


def resting_pole(limb: Limb, normal: Vector | None) -> Vector:
    """Return where a pole leaves a limb as it is, with its end staying."""
    segments = segments_of(limb, normal)
    return _pole_for(segments, Goal(segments.chord, segments.span, 0.0, ZERO, 1.0, False, pi, 1.0), normal)


def _pole_for(segments: Segments, goal: Goal, normal: Vector | None) -> Vector:
    base, middle = (origin_of(segments.limb.poses[index]) for index in (0, segments.limb.middle))
    on_line = add(base, goal.direction, dot(subtract(middle, base), segments.chord))
    return add(on_line, bending_of(segments, goal, normal).side, _POLE_HEIGHT * sum(segments.lengths))


def _swing_of_line(base: Affine, goal: Affine, rests: list[Affine]) -> Affine:
    """Return the map that takes the resting limb's line onto that from the base to the goal, by the shortest arc."""
    rest_base = origin_of(rests[0])
    rest = unit(subtract(origin_of(rests[-1]), rest_base), (0.0, 1.0, 0.0))
    line = unit(subtract(origin_of(goal), origin_of(base)), rest)
    linear = transposed(tuple([entry for axis in AXES.values() for entry in swung(axis, rest, line, ZERO)]))
    return carrying(linear, rest_base, origin_of(base))
