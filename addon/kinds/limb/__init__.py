"""The kinds that stretch and bend limbs."""

from .reach import Reach
from .two_points import TwoPoints

KINDS = (Reach, TwoPoints)
