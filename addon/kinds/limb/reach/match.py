"""What gives a Reach limb's present pose in IK alone, or in FK alone. All of it is in rig space."""

from dataclasses import replace
from math import dist, hypot

from ....maths.limb.directions import flattened
from ....maths.limb.turns import turn_between
from ....maths.scalar import ZERO, Affine, Vector, add, affine, dot, linear_of, multiply, origin_of, subtract, unit
from ....maths.tolerances import ROUNDING
from ...core.chain import Chain
from ...core.step import Step
from .bending import bending_of
from .end import target_axes, target_for
from .solve import bend, goal_of, measure, normal_of

_POLE_DISTANCES = (0.4, 1.5)  # In the limb's length: clear of the middle joint, and not out of sight.
_HALVINGS = 40


def keeps_flip(step: Step) -> bool:
    """Tell whether Flip shows. In FK it does not, so it has to be turned off on the way to IK."""
    return bool(step.flip and step.ik >= 0.5)


def pole_distance(chain: Chain) -> float:
    """Return how far from the limb's line a matched pole stands: as far as it is now, within reason."""
    joints = [origin_of(pose) for pose in chain.poses]
    offset = subtract(origin_of(chain.frames.get("pole_target", chain.poses[0])), joints[0])
    height = hypot(*flattened(offset, unit(subtract(joints[-1], joints[0]), ZERO)))
    nearest, farthest = (share * sum(map(dist, joints, joints[1:])) for share in _POLE_DISTANCES)
    return min(max(height, nearest), farthest)


def controls_for(chain: Chain, aimed: Affine, wanted: Affine, step: Step, distance: float) -> dict[str, Affine]:
    """Return the target, and the pole if there is one, with which `ik` at 1 shows what is shown now."""
    bent, normal = bend(chain, wanted, step), normal_of(chain, step)
    shown, base, target = bent.poses if bent else chain.poses, origin_of(chain.poses[0]), chain.frames["target"]

    def placed(control: Affine, place: Vector) -> Affine:
        """A flat limb's controls keep their depth."""
        return affine(
            linear_of(control), add(origin_of(control), flattened(subtract(place, origin_of(control)), normal))
        )

    offset = subtract(origin_of(aimed), base)
    target = placed(target, add(base, offset, _past_softness(chain, wanted, step, origin_of(shown[-1]))))
    if step.end_rotation == "TARGET" and (turn := turn_between(target_axes(chain, step, normal), linear_of(aimed))):
        target = affine(multiply(turn, linear_of(target)), origin_of(target))
    target = affine(target_for(linear_of(target), linear_of(aimed), step), origin_of(target))
    if (pole := chain.frames.get("pole_target")) is None:
        return {"target": target}

    segments = measure(chain, step, normal)
    place = origin_of(shown[segments.limb.middle])
    if not (step.pin and len(segments.lengths) == 2):
        goal, _ = goal_of(segments, chain, wanted, step, normal)
        # The influence will fade the new pole as it does this one.
        side = bending_of(segments, goal._replace(pole_share=step.ik), normal).side
        place = add(add(base, goal.direction, dot(subtract(place, base), goal.direction)), side, distance)
    elif step.ik == 1:
        place = origin_of(pole)
    return {"target": target, "pole_target": placed(pole, place)}


def unlimited(chain: Chain, bent: tuple[Affine, ...], aimed: Affine, step: Step) -> tuple[Affine, ...]:
    """Return the bent chain, taken back to where its end was before the constraints above moved it."""
    back = bend(chain._replace(poses=bent, frames={}), aimed, _with(step, ik=0.0))
    return back.poses if back else bent


def _with(step: Step, **values: float) -> Step:
    return replace(step, values=step.values | values)


def _past_softness(chain: Chain, wanted: Affine, step: Step, shown: Vector) -> float:
    """Return how many times as far from the base the target must be, since softness holds the end back in IK."""
    if not step.softness or step.ik == 1:
        return 1.0
    base, in_ik = origin_of(chain.poses[0]), _with(step, ik=1.0, flip=False, pin=0.0)
    offset, reached = subtract(origin_of(wanted), base), dist(shown, base)

    def shortfall(factor: float) -> float:
        bent = bend(chain, affine(linear_of(wanted), add(base, offset, factor)), in_ik)
        return reached - dist(origin_of(bent.poses[-1]), base) if bent else 0.0

    if shortfall(1.0) <= ROUNDING * reached:
        return 1.0
    # A soft limb is never quite straight. Twelve bands on, it is to within rounding.
    low, high = 1.0, 1 + 12 * step.softness * sum(measure(chain, step).lengths) / reached
    for _ in range(_HALVINGS):
        half = (low + high) / 2
        low, high = (half, high) if shortfall(half) > 0 else (low, half)
    return float(high)
