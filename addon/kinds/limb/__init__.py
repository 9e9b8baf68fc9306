"""The kinds that stretch and bend limbs."""

from .follow_end import FollowEnd
from .reach import Reach
from .two_points import TwoPoints

KINDS = (Reach, TwoPoints, FollowEnd)
