"""What gives a Reach limb's present pose in IK alone, or in FK alone. All of it is in rig space."""

from dataclasses import replace
from math import dist

from ....maths.limb.directions import across, flattened
from ....maths.limb.turns import turn_between
from ....maths.scalar import Affine, Vector, add, affine, dot, linear_of, multiply, origin_of, subtract
from ....maths.tolerances import ROUNDING
from ...core.chain import Chain
from ...core.kernel import Settings
from .bending import bending_of
from .solve import bend, goal_of, limb_of, normal_of

_POLE_DISTANCES = (0.4, 1.5)  # In the limb's length: clear of the middle joint, and not out of sight.
_HALVINGS = 40


def keeps_flip(settings: Settings) -> bool:
    """Tell whether Flip shows. In FK it does not, so it has to be turned off on the way to IK."""
    return bool(settings.flip and settings.ik >= 0.5)


def pole_distance(chain: Chain) -> float:
    """Return how far from the limb's line a matched pole stands: as far as it is now, within reason."""
    limb = limb_of(chain, None)
    offset = subtract(origin_of(chain.frames.get("pole_target", chain.poses[0])), origin_of(chain.poses[0]))
    nearest, farthest = (share * sum(limb.lengths) for share in _POLE_DISTANCES)
    return min(max(dot(offset, across(offset, limb.chord) or (0.0, 0.0, 0.0)), nearest), farthest)


def controls_for(chain: Chain, aimed: Affine, wanted: Affine, settings: Settings, distance: float) -> dict[str, Affine]:
    """Return the target, and the pole if there is one, with which `ik` at 1 shows what is shown now."""
    bent, normal = bend(chain, wanted, settings), normal_of(chain, settings)
    shown, base, target = bent.poses if bent else chain.poses, origin_of(chain.poses[0]), chain.frames["target"]

    def placed(control: Affine, place: Vector) -> Affine:
        """A flat limb's controls keep their depth."""
        return affine(
            linear_of(control), add(origin_of(control), flattened(subtract(place, origin_of(control)), normal))
        )

    offset = subtract(origin_of(aimed), base)
    target = placed(target, add(base, offset, _past_softness(chain, wanted, settings, origin_of(shown[-1]))))
    if settings.end_rotation == "TARGET" and (turn := turn_between(linear_of(target), linear_of(aimed))):
        target = affine(multiply(turn, linear_of(target)), origin_of(target))
    if (pole := chain.frames.get("pole_target")) is None:
        return {"target": target}

    place = origin_of(shown[(len(shown) - 1) // 2])
    if not (settings.pin and len(shown) == 3):
        limb = limb_of(chain, normal)
        goal, _ = goal_of(limb, chain, wanted, settings, normal)
        # The influence will fade the new pole as it does this one.
        side = bending_of(limb, goal._replace(pole_share=settings.ik), normal).side
        place = add(add(base, goal.direction, dot(subtract(place, base), goal.direction)), side, distance)
    elif settings.ik == 1:
        place = origin_of(pole)
    return {"target": target, "pole_target": placed(pole, place)}


def unlimited(chain: Chain, bent: tuple[Affine, ...], aimed: Affine, settings: Settings) -> tuple[Affine, ...]:
    """Return the bent chain, taken back to where its end was before the constraints above moved it."""
    back = bend(chain._replace(poses=bent, frames={}), aimed, _with(settings, ik=0.0))
    return back.poses if back else bent


def _with(settings: Settings, **values: float) -> Settings:
    return replace(settings, values=settings.values | values)


def _past_softness(chain: Chain, wanted: Affine, settings: Settings, shown: Vector) -> float:
    """Return how many times as far from the base the target must be, since softness holds the end back in IK."""
    if not settings.softness or settings.ik == 1:
        return 1.0
    base, in_ik = origin_of(chain.poses[0]), _with(settings, ik=1.0, flip=False, pin=0.0)
    offset, reached = subtract(origin_of(wanted), base), dist(shown, base)

    def shortfall(factor: float) -> float:
        bent = bend(chain, affine(linear_of(wanted), add(base, offset, factor)), in_ik)
        return reached - dist(origin_of(bent.poses[-1]), base) if bent else 0.0

    if shortfall(1.0) <= ROUNDING * reached:
        return 1.0
    # A soft limb is never quite straight. Twelve bands on, it is to within rounding.
    low, high = 1.0, 1 + 12 * settings.softness * sum(limb_of(chain, None).lengths) / reached
    for _ in range(_HALVINGS):
        half = (low + high) / 2
        low, high = (half, high) if shortfall(half) > 0 else (low, half)
    return float(high)
