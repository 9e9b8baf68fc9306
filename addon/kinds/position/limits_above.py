"""What the constraints above a snap would allow."""

from collections.abc import Iterable, Iterator

import numpy as np

from ...maths.arrays import Indices, Linears, Mask, Points, dot, norm, turn
from ...maths.tolerances import SAME_VALUE, TINY
from ..core.old_step import Step
from .base import PositionConstraint, acting

_SLIDES = 10
_PLACES_AT_ONCE = 20_000


class LimitsAbove:
    """The position constraints that act above a snap, on the rows that stay within them."""

    def __init__(self, step: Step) -> None:
        self._limits = list(_position_steps(step.above, acting(step) & step.stay_within_limits))

    def __bool__(self) -> bool:
        return bool(self._limits)

    def allow(self, rows: Indices, places: Points) -> Mask:
        """Tell whether each place is legal for the owner in its row."""
        allowed = np.ones(len(rows), dtype=bool)
        for limit in self._limits:
            asked = np.flatnonzero(allowed)
            allowed[asked] = _is_slight(_push(*limit, rows[asked], places[asked]), places[asked])
        return allowed

    def slide_in(self, rows: Indices, places: Points, freedom: Linears) -> Points:
        """Return the places moved to where they are legal, if the directions that `freedom` projects on get there."""
        places, moving = places.copy(), np.flatnonzero(freedom.any(axis=(1, 2)))
        for _ in range(_SLIDES):
            moved = np.zeros(len(moving), dtype=bool)
            for limit in self._limits:
                push = _push(*limit, rows[moving], places[moving])
                free = turn(freedom[moving], push)
                # Go as far as the limit's tangent plane. A push nearly across the freedom leads nowhere.
                useful = (norm(free) > 1e-2 * norm(push)) & ~_is_slight(100 * push, places[moving])
                places[moving] += free * (useful * dot(push, push) / np.maximum(dot(free, free), TINY))[:, None]
                moved |= useful
            moving = moving[moved]
        return places


def _position_steps(steps: Iterable[Step], rows: Mask) -> Iterator[tuple[PositionConstraint, Step, Mask]]:
    """Yield the steps that limit places, those inside composites too, with the rows among `rows` that each acts on."""
    for step in steps:
        acts = rows & acting(step)
        if acts.any():
            if isinstance(step.kind, PositionConstraint):
                yield step.kind, step, acts
            yield from _position_steps(step.inner, acts)


def _push(kind: PositionConstraint, step: Step, acts: Mask, rows: Indices, places: Points) -> Points:
    """Return how a step would move each place, as a hard stop."""
    pushes, asked = np.zeros_like(places), np.flatnonzero(acts[rows])
    at_once = _PLACES_AT_ONCE // (1 + step.values["points"].shape[1] // 50 if kind.has_points else 1)
    for start in range(0, len(asked), at_once):
        some = asked[start : start + at_once]
        pushes[some] = kind.constrain(places[some], step.take(rows[some])) - places[some]
    return pushes


def _is_slight(pushes: Points, places: Points) -> Mask:
    return norm(pushes) <= SAME_VALUE * (1 + norm(places) / 10)
