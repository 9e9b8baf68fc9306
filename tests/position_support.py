"""Ask the hooks of a position kind for each row of a step."""

from functools import partial

import numpy as np
from kinds_support import by_row, make_poses, pose_at, step_at


def progress(poses, step):
    return by_row(partial(step.kind.value, "PROGRESS"), poses, step)


def under_rays(origins, directions, near, step):
    rays, poses = zip(map(tuple, origins.tolist()), map(tuple, directions.tolist()), strict=True), make_poses(near)
    return np.array(
        [step.kind.place_under_ray(*ray, pose_at(poses, row), step_at(step, row)) for row, ray in enumerate(rays)]
    )
