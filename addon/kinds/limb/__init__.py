"""The kinds that stretch and bend limbs."""

from .follow_end import FollowEnd
from .reach import Reach, RideLimb
from .resize import Resize
from .three_points import ThreePoints
from .two_points import TwoPoints

KINDS = (Reach, TwoPoints, ThreePoints, FollowEnd, RideLimb, Resize)
