"""Reach: bend the parents of a hand or foot, so that it arrives where it is wanted.

Start at `solve`, which has the steps. It leaves the angles of the joints to `bending`, which asks `hinges` which way
each bends, `sides` what shape a limb with a Bend Side takes, and `folding` how far it folds. `kind` has the settings
and the panel. `match` works backwards. `ride` places the controls that move with their limb.
"""

from .kind import Reach
from .ride import RideLimb

__all__ = ["Reach", "RideLimb"]
