"""What a search has learnt of the curvature along its way."""

from collections.abc import Sequence
from math import sqrt

from ..scalar import Linear, Vector, add, dot, scaled, subtract, transposed, turn
from .half_spaces import HalfSpace, nearest_step

_LEAST_BEND, _MOST_BEND = 0.2, 30  # What one step may say of the curvature, against what was thought.


class Metric:
    """Axes in which the way along the limits is evenly curved, as the steps so far have shown it (BFGS)."""

    def __init__(self) -> None:
        self._linear: Linear = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)

    def place(self, own: Vector) -> Vector:
        return turn(self._linear, own)

    def step(self, move: Vector, tangents: Sequence[HalfSpace], slack: float) -> Vector | None:
        """Return, in these axes, the legal step that shortens a move most."""
        back = transposed(self._linear)
        limits = [(*turn(back, (x, y, z)), max(room, 0)) for x, y, z, room in tangents]
        return nearest_step(turn(back, scaled(move, -1)), limits, slack)

    def learn(self, wanted: Vector, share: float, next_wanted: Vector) -> None:
        step, change = scaled(wanted, share), subtract(wanted, next_wanted)
        squared, bend = dot(step, step), dot(step, change)
        if not 0 < dot(change, change) < _MOST_BEND**2 * squared:
            return
        if bend < _LEAST_BEND * squared:
            change = add(step, subtract(change, step), (1 - _LEAST_BEND) * squared / (squared - bend))
            bend = _LEAST_BEND * squared
        by = scaled(subtract(scaled(step, sqrt(bend / squared)), change), 1 / bend)
        shear = [each * other for each in self.place(step) for other in by]
        self._linear = tuple(old + more for old, more in zip(self._linear, shear, strict=True))
