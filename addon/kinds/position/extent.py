"""Limit more than an origin: margin, extent and the turning response, for any kind that has them."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from ...maths import soft
from ...maths.arrays import IDENTITY_3, Floats, Mask, affine
from ...maths.geometry.clearance import Body, Clearance, Field
from ...maths.geometry.wires import carried
from ...maths.rotation.rotations import from_vectors, to_vectors
from ..core.old_step import Poses, Step
from ..core.sketch import NEEDLE, Sketch, Style
from .base import acting

TOO_LARGE = "The owner and its margin do not fit within the limit. Widen the limit, or lower Margin."
_NO_TURN = "No turn about its origin keeps the owner within the limit. Move it, or set Response to Move."
_NO_LEVER = "Turning cannot move the origin. Choose another Extent, or set Response to Move."
_FORMS = {"BONE": "BONE", "BOUNDS": "BOX"}
_ORIGIN = np.zeros((1, 3))
_TESTED = Style(NEEDLE.color, 1.5)

FieldOfRow = Callable[[int], Field]


def extent_measures(menus: Mapping[str, str]) -> tuple[str, ...]:
    return () if menus["extent"] == "ORIGIN" else ("extent",)


def body_of(step: Step, row: int) -> Body:
    """Return what is tested of one owner, as it was turned when it last reached the step."""
    own = step.measured["extent"][row] if "extent" in step.measured else None
    if own is None or not len(own):
        return Body(_ORIGIN, IDENTITY_3)
    return Body(
        own, IDENTITY_3 if step.owner_linear is None else step.owner_linear[row], _FORMS.get(step.extent, "POINTS")
    )


def clearances(step: Step, rows: Mask, field_of: FieldOfRow) -> dict[int, Clearance]:
    return {
        row: Clearance(body_of(step, row), field_of(row), float(step.margin[row]))
        for row in np.flatnonzero(rows).tolist()
    }


def turned_clear(poses: Poses, step: Step, field_of: FieldOfRow) -> Poses:
    """Return the poses swung about their origins until they are clear, with soft limits and influence."""
    if step.extent == "ORIGIN":
        step.report(True, "NOTHING_TO_TURN", _NO_LEVER)
        return poses
    step.owner_linear = poses.linear
    turns, misfits = np.zeros_like(poses.position), np.zeros(len(poses.position), dtype=bool)
    for row, clearance in clearances(step, acting(step), field_of).items():
        origin = poses.position[row]
        turns[row], overlap = _eased_swing(clearance, origin, step, row)
        if step.extent == "BONE":
            overlap = max(overlap, clearance.margin - float(clearance.limit.measure(origin[None])[0].min()))
        misfits[row] = not clearance.is_slight(overlap, origin)
    step.warn(misfits, "CANNOT_FIT", _NO_TURN)
    return turned(poses, turns * step.influence[:, None])


def room_to_turn(positions: Floats, step: Step, field_of: FieldOfRow) -> Floats:
    """Return the least room of the points that a turn can move."""
    rooms = np.full(len(positions), np.inf)
    for row, clearance in clearances(step, step.active, field_of).items():
        rooms[row] = clearance.room(positions[row], swings=True)[0]
    return rooms


def turned(poses: Poses, turns: Floats) -> Poses:
    """Return the poses turned about their origins by rotation vectors."""
    rows = turns.any(axis=1)
    if not rows.any():
        return poses
    linear = np.where(rows[:, None, None], from_vectors(turns) @ poses.linear, poses.linear)
    return replace(poses, linear=linear, counts_turns=poses.counts_turns & ~rows)


def sketch_extent(sketch: Sketch, step: Step, shown: Poses) -> None:
    """Sketch what is tested of each owner."""
    spaces = step.frames.get("space")
    for row in range(len(shown.position)) if "extent" in step.measured else ():
        body = replace(body_of(step, row), linear=IDENTITY_3)
        placed = affine(shown.linear[row, None], shown.position[row, None])
        placed = placed if spaces is None else spaces[row] @ placed
        if len(body.edges):
            sketch.add_lines(NEEDLE, carried(placed, body.edges[None]))
        else:
            sketch.add_markers(_TESTED, carried(placed, body.offsets[None]))


def _eased_swing(clearance: Clearance, origin: Floats, step: Step, row: int) -> tuple[Floats, float]:
    """A soft limit is a margin that widens by the room which the input would be left with."""
    extra = 0.0
    if power := soft.POWERS.get(step.limit_behaviour):
        room, band = clearance.room(origin, swings=True)[0], step.limit_distance[row]
        if room >= band:
            return np.zeros(3), 0.0
        extra = float(soft.ease(np.array([room]), band, step.limit_strength[row], power)[0])
    move = clearance.swing(origin, extra)
    if not (extra and move.overlap):
        return np.array(move.vector), move.overlap
    # The limit itself may still be met where the band cannot.
    first = from_vectors(np.array([move.vector]))
    rest = Clearance(
        replace(clearance.body, linear=first[0] @ clearance.body.linear), clearance.limit, clearance.margin
    )
    move = rest.swing(origin)
    return to_vectors(from_vectors(np.array([move.vector])) @ first)[0], move.overlap
