"""Keep Above's turning response. Angles are the world's, as its lengths are."""

from dataclasses import replace
from functools import partial

import numpy as np

from ...maths.arrays import Floats, Points, transform
from ...maths.geometry.clearance import Field
from ...maths.geometry.ground import Ground, MeshGround
from ..core.old_step import Poses, Step
from .extent import room_to_turn, turned_clear
from .keep_above_footing import footings


def turned_above(poses: Poses, step: Step) -> Poses:
    """Return the poses swung about their origins until they are clear of the ground."""
    fields, in_world, world_step = _in_world(poses, step)
    solved = turned_clear(in_world, world_step, fields.__getitem__)
    if solved is in_world or step.to_space is None:
        return poses if solved is in_world else solved
    rows = (solved.linear != in_world.linear).any(axis=(1, 2), keepdims=True)
    return replace(
        solved, position=poses.position, linear=np.where(rows, step.to_space[:, :3, :3] @ solved.linear, poses.linear)
    )


def room_above(poses: Poses, step: Step) -> Floats:
    """Return the least room of the points that a turn can move."""
    fields, in_world, world_step = _in_world(poses, step)
    return room_to_turn(in_world.position, world_step, fields.__getitem__)


def _in_world(poses: Poses, step: Step) -> tuple[dict[int, Field], Poses, Step]:
    fields = {}
    for row, footing, origin, linear in footings(poses.position, poses.linear, step):
        ground, ceiling = footing.ground, footing.ceiling(footing.points(origin, linear))
        is_mesh = isinstance(ground, MeshGround)
        fields[row] = Field(partial(_measure, ground, ceiling), ground.depth, is_convex=not is_mesh, is_mesh=is_mesh)
    if (space := step.frames.get("space")) is not None:
        poses = replace(poses, position=transform(space, poses.position), linear=space[:, :3, :3] @ poses.linear)
    has_ground = np.isin(np.arange(len(step.active)), list(fields))
    # It shares the step's list of faults.
    return fields, poses, replace(step, active=step.active & has_ground, owner_linear=poses.linear)


def _measure(ground: Ground, ceiling: float, points: Points) -> tuple[Floats, Floats]:
    gaps, slopes = zip(*(ground.probe(point, ceiling) for point in points.tolist()), strict=True)
    return np.array(gaps)[:, None], np.array(slopes)[:, None]
