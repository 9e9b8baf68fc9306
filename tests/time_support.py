"""Scenes with springs and holds."""

import bpy
import numpy as np
import tether
from scenes import armature, at_frame, empty, key


def keyed(owner, place, frames, name="location"):
    """Key a channel on every one of these frames, from a function of the frame."""
    key(owner, name, {frame: place(frame) for frame in frames})
    return owner


def tail_rig(links=4, **attributes):
    """A root that darts and turns, with a connected tail along Y. Return the rig and the tail's bones."""
    bones = {"Root": ((0, -0.5, 1), (0, 0, 1))}
    for index in range(links):
        bones[f"Tail{index}"] = ((0, index / 4, 1), (0, (index + 1) / 4, 1), list(bones)[-1], True)
    rig = armature(bones, **attributes)
    root = rig.pose.bones["Root"]
    root.rotation_mode = "XYZ"
    key(root, "location", {1: (0, 0, 0), 9: (1, 0, 0.5), 17: (-0.5, 0.5, 0), 25: (0, 0, 0)})
    key(root, "rotation_euler", {1: (0, 0, 0), 12: (0.3, 0, 0.8), 25: (0, 0, 0)})
    return rig, rig.pose.bones[1:]


def hand(name="Hand", sign=1):
    made = empty(name)
    key(made, "location", {1: (sign, 0, 0), 30: (sign, 3 * sign, 2)})
    key(made, "rotation_euler", {1: (0, 0, 0), 30: (0.5, 0.2 * sign, 2)})
    return made


def played(frames, *owners):
    return np.array([at_frame(frame, *owners) for frame in frames])


def without(owner, frames, *owners):
    """What is shown with an owner's stack switched off."""
    tether.stack(owner).enabled = False
    bpy.context.view_layer.update()
    poses = played(frames, *(owners or [owner]))
    tether.stack(owner).enabled = True
    return poses
