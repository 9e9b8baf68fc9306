"""The benchmark's scaled targets: a chain of bones that a moving target's shape holds, even or not."""

from collections.abc import Callable
from functools import partial
from typing import Any

import tether

from .benchmark_rigs import new_rig, sway
from .benchmark_scenes import add_object, wander

BONES = 12
LIMITS: dict[str, tuple[str, dict[str, Any]]] = {
    "disc": ("KEEP_ON_SHAPE", {"geometry": {"type": "DISC"}}),
    "arc": ("KEEP_ON_SHAPE", {"geometry": {"type": "ARC"}, "limit_behaviour": "ELASTIC"}),
    "sphere": ("KEEP_IN_VOLUME", {"geometry": {"type": "SPHERE"}}),
    "box": ("KEEP_IN_VOLUME", {"geometry": {"type": "BOX"}}),
    "cylinder": ("KEEP_IN_VOLUME", {"geometry": {"type": "CYLINDER"}, "limit_behaviour": "ELASTIC"}),
}
# The scale of the target, and that of its parent, which shears it.
SCALES = {
    "plain": ((1, 1, 1), (1, 1, 1)),
    "uneven": ((1.5, 0.7, 1), (1, 1, 1)),
    "mirrored": ((-1.5, 0.7, 1), (1, 1, 1)),
    "sheared": ((1, 1, 1), (1.5, 0.7, 1)),
}


def held_chain(kind: str, settings: dict[str, Any], scales: str) -> list[Any]:
    target = add_object("Target")
    target.parent, target.rotation_euler = add_object("Parent"), (0.4, 0.3, 0.6)
    target.scale, target.parent.scale = SCALES[scales]
    wander(target, 0)
    rig = new_rig({f"{index}": ((0, 0, index), (0, 0, index + 1), f"{index - 1}") for index in range(BONES)})
    for bone in rig.pose.bones:
        sway(bone, reach=1.5)
        tether.add(bone, kind, source="TARGET", target=target, **settings)
    return [rig]


def scaled_targets() -> dict[str, tuple[Callable[[], list[Any]], Callable[[], list[Any]]]]:
    """Return, by a row's name, the builders of a chain under a scaled target and of the same under a plain one."""
    return {
        f"{name}-{scales}": (partial(held_chain, *limit, scales), partial(held_chain, *limit, "plain"))
        for name, limit in LIMITS.items()
        for scales in ("uneven", "mirrored", "sheared")
    }
