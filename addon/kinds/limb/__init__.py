"""The kinds that stretch and bend limbs."""

from .two_points import TwoPoints

KINDS = (TwoPoints,)
