"""The benchmark's tools that write keys. Each returns milliseconds for a frame."""

from time import process_time
from typing import Any

import numpy as np
import tether

from . import benchmark_scenes as scenes
from .benchmark_rigs import new_rig


def _key_every_frame(owner: Any, name: str, values: np.ndarray) -> None:
    """Inserting keys one by one would take longer than what is timed."""
    owner.keyframe_insert(name, frame=1)
    action, path = owner.id_data.animation_data.action, owner.path_from_id(name)
    bag = action.layers[0].strips[0].channelbags[0] if hasattr(action, "layers") else action
    for index, column in enumerate(values.T):
        curve = bag.fcurves.find(path, index=index)
        curve.keyframe_points.add(len(column) - 1)
        curve.keyframe_points.foreach_set("co", np.column_stack((np.arange(1, len(column) + 1), column)).ravel())
        curve.update()


def match_to_ik(frames: int) -> float:
    """A leg that has a key on every frame, as a captured take does."""
    places = {"Thigh": (0, 0, 2), "Shin": (0, -0.1, 1), "Foot": (0, 0, 0), "Goal": (0, 0, 0), "Pole": (0, -1, 1)}
    tails = {"Thigh": places["Shin"], "Shin": places["Foot"]}
    parents = {"Shin": "Thigh", "Foot": "Shin"}
    tails |= {name: np.add(places[name], (0, -0.3, 0)) for name in ("Foot", "Goal", "Pole")}
    rig = new_rig({name: (head, tails[name], parents.get(name, "")) for name, head in places.items()})
    bones, swing = rig.pose.bones, np.sin(np.arange(frames) / 5)[:, None] * (0.5, 0, 0)
    for name, angles in (("Thigh", swing), ("Shin", np.abs(swing))):
        bones[name].rotation_mode = "XYZ"
        _key_every_frame(bones[name], "rotation_euler", angles)
    tether.add(bones["Foot"], "REACH", target=bones["Goal"], pole_target=bones["Pole"], ik=0, end_rotation="TARGET")
    start = process_time()
    error = tether.match(bones["Foot"], "IK", range(1, frames + 1))
    assert error < 1e-3
    return 1e3 * (process_time() - start) / frames


def clamp_keys(frames: int) -> float:
    """Every key is past the limit."""
    owner, angles = scenes.add_object("Owner"), np.arange(frames) / 5
    _key_every_frame(owner, "location", 3 * np.column_stack((np.sin(angles), np.cos(angles), np.ones(frames))))
    tether.add(owner, "KEEP_IN_VOLUME", geometry={"type": "SPHERE", "radius": 1})
    start = process_time()
    count = tether.clamp_keys(owner)
    assert count > 2 * frames
    return 1e3 * (process_time() - start) / frames
