"""Where a Two Points constraint takes rig space, given the present place of its points."""

from typing import NamedTuple

import numpy as np

from ...maths.arrays import Floats, Linears, Matrices, Points, affine, norm, turn
from ...maths.limb import segment
from ...maths.rotation.rotations import partial_maps, partial_turns, transposed
from ...maths.tolerances import ROUNDING, TINY
from ..core.old_step import Fault, Step
from .declarations import crossed_message
from .segment_rest import Rest, depth_index, point_names

_TUNING = ("distance_min", "distance_max", "volume_min", "volume_max", "smoothing", "point_balance", "skew")


class Tuning(NamedTuple):
    """The limits with "none" spelt out, and which of the costly settings any row uses."""

    shortest: Floats
    longest: Floats
    widest: Floats
    smooths: bool
    balances: bool
    skews: bool
    faults: tuple[Fault, ...]


def limb_map(step: Step, rest: Rest, to_rig: Matrices, cameras: Matrices | None) -> Matrices:
    """Return the maps, in rig space, from the resting limbs to the posed ones."""
    tuning = step.kept("tuning", lambda: _tuning(step), *(step.values[name] for name in _TUNING))
    step.faults.extend(tuning.faults)
    start, end = _points(step, to_rig, cameras)
    span = end - start
    distance = norm(span)
    direction = span / np.maximum(distance, TINY)[:, None]
    if (meet := distance <= rest.meeting_distance).any():
        direction[meet] = rest.axes[meet, :, 0]
    axes = segment.axes_of(direction, _sides(step, rest, to_rig, start, direction))

    reach = distance / rest.length
    stretch = np.minimum(reach, tuning.longest)
    if tuning.smooths:
        stretch += segment.taper(reach - tuning.longest, step.smoothing)
    stretch = np.maximum(stretch, tuning.shortest)
    if tuning.balances:
        start = start + (step.point_balance * (reach - stretch) * rest.length)[:, None] * direction

    influence = step.influence
    if fades := influence.min() < 1:
        start = rest.start + influence[:, None] * (start - rest.start)
        stretch = 1 + influence * (stretch - 1)
        axes = partial_turns(axes @ transposed(rest.axes), influence) @ rest.axes

    is_round = step.volume_mode == "ROUND"
    width = segment.widths_for(stretch, step.volume, is_round, step.volume_min, tuning.widest, influence)
    if tuning.skews:
        axes[:, :, 1:] += step.skew[:, None, None] * (rest.axes - axes)[:, :, 1:]
    axes[:, :, 0] *= stretch[:, None]
    axes[:, :, 1] *= width[:, None]
    if is_round:
        axes[:, :, 2] *= width[:, None]
    if step.transform_type == "TRANSLATE":
        return affine(axes, start) @ rest.to_limb

    change: Linears = to_rig[:, :3, :3] @ step.frames[point_names(step)[0]][:, :3, :3] @ rest.primary_inverse
    if fades:
        change = partial_maps(change, influence)
    posed = axes @ transposed(rest.axes)
    linear = change @ posed if step.transform_type == "TRANSFORM" else posed @ change
    return affine(linear, start - turn(linear, rest.start))


def _tuning(step: Step) -> Tuning:
    longest = np.where(step.distance_max > 0, step.distance_max, np.inf)
    widest = np.where(step.volume_max > 0, step.volume_max, np.inf)
    crossed = {"Length": step.distance_min > longest, "Width": step.volume_min > widest}
    faults = tuple(Fault(rows, "MIN_ABOVE_MAX", crossed_message(name)) for name, rows in crossed.items() if rows.any())
    shortest = np.maximum(step.distance_min, segment.SHORTEST)
    return Tuning(shortest, longest, widest, step.smoothing.any(), step.point_balance.any(), step.skew.any(), faults)


def _in_rig(step: Step, name: str, to_rig: Matrices) -> Points:
    return turn(to_rig[:, :3], step.frames[name][:, :, 3])


def _points(step: Step, to_rig: Matrices, cameras: Matrices | None) -> tuple[Points, Points]:
    start, end = (_in_rig(step, name, to_rig) for name in point_names(step))
    if cameras is not None:
        end, misses = segment.project(start, end, cameras, step.values["camera.orthographic"])
        step.report(misses, "BEHIND_CAMERA", "A point is not in front of the camera. Move it, or change Flatten.")
    elif step.flatten == "IGNORE_3D":
        end = segment.level(start, end, depth_index(step))
    return start, end


def _sides(step: Step, rest: Rest, to_rig: Matrices, start: Points, direction: Points) -> Points:
    if step.roll == "SWING":
        return segment.side_after_swing(direction, rest.axes)
    if step.roll == "POLE":
        sides, sines = segment.side_towards(direction, _in_rig(step, "pole_target", to_rig) - start)
    else:
        sides, sines = segment.side_in_plane(direction, depth_index(step))
    # Where the roll has no answer, now or at rest, noise would spin the limb.
    if not (rolls := (sines > ROUNDING) & rest.has_side).all():
        sides = np.where(rolls[:, None], sides, segment.side_after_swing(direction, rest.axes))
    return sides
