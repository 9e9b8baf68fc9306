"""The benchmark's rows on planning: work that must not read every stack again, or not each time."""

from time import perf_counter

import tether

from . import benchmark_scenes as scenes
from .benchmark_edits import _typical
from .benchmark_rigs import new_rig


def add_object_beside_one_target(with_tether: bool) -> float:
    post = scenes.add_object("Post")
    for index in range(500):
        scenes.leash(scenes.add_object("Owner", (index, 5, 0)), post, with_tether)
    return _typical(lambda _: scenes.add_object("Unrelated"))


def rig_limbs(count: int) -> float:
    """For each limb, rigged one by one on the same armature."""
    joints = [(0, 0), (0.2, 1), (0, 2), (0, 2.3)]
    bones = {
        f"{limb} {link}": ((limb, *joints[link]), (limb, *joints[link + 1]), f"{limb} {link - 1}" if link else "")
        for limb in range(count)
        for link in range(3)
    }
    rig = new_rig(bones)
    start = perf_counter()
    for limb in range(count):
        tether.rig_pieces([rig.pose.bones[f"{limb} {link}"] for link in range(3)], "IK")
    return 1e3 * (perf_counter() - start) / count
