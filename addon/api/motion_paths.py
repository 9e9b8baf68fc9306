"""Put the shown motion into motion paths. Blender 5 calculates them without calling any add-on."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..data.stacks import Owner, TransformRef
from ..engine.graph.parenting import read_pose
from ..maths.arrays import Floats
from .arguments import refs_of
from .timeline import scrubbing


def update_motion_paths(owners: Iterable[Owner] | Owner) -> int:
    """Rewrite the points of these owners' motion paths, and return how many paths there were."""
    paths = {ref: path for ref in refs_of(owners) if (path := ref.owner.motion_path)}
    spans = {ref: range(path.frame_start, path.frame_start + len(path.points)) for ref, path in paths.items()}
    points: dict[TransformRef, list[Floats]] = {ref: [] for ref in paths}
    if not paths:
        return 0
    with scrubbing(paths) as go_to:
        for number in sorted(set().union(*spans.values())):
            depsgraph = go_to(number)
            for ref in paths:
                if number in spans[ref]:
                    points[ref].append(_point(ref, depsgraph))
    for ref, path in paths.items():
        path.points.foreach_set("co", np.array(points[ref], np.float32).ravel())
        # The viewport draws from the evaluated copy.
        ref.object.update_tag(refresh={"OBJECT"})
    return len(paths)


def _point(ref: TransformRef, depsgraph: Any) -> Floats:
    is_tail = ref.bone and not ref.owner.motion_path.use_bone_head
    in_owner = np.array([0, ref.owner.bone.length if is_tail else 0, 0, 1])
    point = read_pose(ref, ref.object.evaluated_get(depsgraph)) @ in_owner
    settings = (ref.object.pose if ref.bone else ref.object).animation_visualization.motion_path
    if settings.use_camera_space_bake and (camera := depsgraph.scene.camera):
        point = np.array(camera.evaluated_get(depsgraph).matrix_world.inverted_safe()) @ point
    return np.asarray(point[:3])
