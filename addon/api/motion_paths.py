"""Put the shown motion into motion paths. Blender 5 calculates them without calling any add-on."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..data.stacks import Frame, Owner
from ..engine.graph.parenting import read_pose
from ..maths.arrays import Floats
from .arguments import frames_of
from .timeline import scrubbing


def update_motion_paths(owners: Iterable[Owner] | Owner) -> int:
    """Rewrite the points of these owners' motion paths, and return how many paths there were."""
    paths = {frame: path for frame in frames_of(owners) if (path := frame.owner.motion_path)}
    spans = {frame: range(path.frame_start, path.frame_start + len(path.points)) for frame, path in paths.items()}
    points: dict[Frame, list[Floats]] = {frame: [] for frame in paths}
    if not paths:
        return 0
    with scrubbing(paths) as go_to:
        for number in sorted(set().union(*spans.values())):
            depsgraph = go_to(number)
            for frame in paths:
                if number in spans[frame]:
                    points[frame].append(_point(frame, depsgraph))
    for frame, path in paths.items():
        path.points.foreach_set("co", np.array(points[frame], np.float32).ravel())
        # The viewport draws from the evaluated copy.
        frame.object.update_tag(refresh={"OBJECT"})
    return len(paths)


def _point(frame: Frame, depsgraph: Any) -> Floats:
    is_tail = frame.bone and not frame.owner.motion_path.use_bone_head
    in_owner = np.array([0, frame.owner.bone.length if is_tail else 0, 0, 1])
    point = read_pose(frame, frame.object.evaluated_get(depsgraph)) @ in_owner
    settings = (frame.object.pose if frame.bone else frame.object).animation_visualization.motion_path
    if settings.use_camera_space_bake and (camera := depsgraph.scene.camera):
        point = np.array(camera.evaluated_get(depsgraph).matrix_world.inverted_safe()) @ point
    return np.asarray(point[:3])
