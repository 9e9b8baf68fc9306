"""The kinds that stretch and bend limbs."""

from .follow_end import FollowEnd
from .multi_points import MultiPoints
from .reach import Reach, RideLimb
from .resize import Resize
from .three_points import ThreePoints
from .two_points import TwoPoints

KINDS = (Reach, TwoPoints, ThreePoints, MultiPoints, FollowEnd, RideLimb, Resize)
