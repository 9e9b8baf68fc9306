"""How a limb's end takes the turn and the size of its target. All is in rig space."""

from math import copysign, hypot
from operator import mul

from ....maths.limb.turns import blended, is_mirrored
from ....maths.rotation.rotations import orientation
from ....maths.scalar import ONES, Linear, Vector, linear_of, multiply, transposed
from ...core.chain import Chain
from ...core.step import Step


def sized_end(chain: Chain, step: Step) -> Linear:
    """Return the end's axes, with the target's own scale by the share `ik` if it is to take that."""
    linear, scale = linear_of(chain.poses[-1]), step.measured.get("target_scale")
    if scale is None:
        return linear
    # Match leaves a target's flip in the end's own channels, as a mirror or as half a turn that shows its back.
    hinge = linear_of((chain.rests or chain.poses)[-1])[::3]
    axes = max(
        (orientation(linear, signs) for signs in (ONES, _signs(scale))),
        key=lambda each: sum(map(mul, each[::3], hinge)),
    )
    return blended(linear, _scaled(axes, scale), step.values["ik"])


def target_axes(chain: Chain, step: Step, normal: Vector | None) -> Linear:
    """Return the axes that the end turns to.

    A drawing whose body was mirrored without its goals sees those the wrong way round. They are turned back across
    the picture, so that its toes point the new way and its soles stay down.
    """
    linear, signs = linear_of(chain.frames["target"]), _signs(step.measured.get("target_scale") or ONES)
    unflipped = _scaled(linear, signs)
    if not (normal and chain.rests and is_mirrored(unflipped)):
        return linear
    rest, across = linear_of(chain.rests[-1]), (1.0, -1.0, 1.0) if step.menus["depth_axis"] == "X" else (-1.0, 1.0, 1.0)
    return _scaled(multiply(unflipped, multiply(_scaled(transposed(rest), across), rest)), signs)


def target_for(target: Linear, end: Linear, step: Step) -> Linear:
    """Return a target's axes at the size with which it leaves the end as large as it is."""
    scale = step.measured.get("target_scale")
    if scale is None or not all(scale):
        return target
    x, y, z = (hypot(*end[axis::3]) / abs(factor) for axis, factor in enumerate(scale))
    return _scaled(target, (x, y, z))


def _signs(scale: Vector) -> Vector:
    return copysign(1, scale[0]), copysign(1, scale[1]), copysign(1, scale[2])


def _scaled(linear: Linear, scale: Vector) -> Linear:
    return tuple([entry * factor for entry, factor in zip(linear, 3 * scale, strict=True)])
