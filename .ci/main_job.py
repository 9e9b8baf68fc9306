"""Check an installed Tether: the example arm bends, stretches, thins and stops at its limit, and so does a drag.

Runs in a folder that holds a copy of examples/arm.py and the installation, and takes that folder's path.
"""

import sys
from pathlib import Path

import arm
import bpy
from bl_ext.user_default import tether
from mathutils import Matrix
from numpy.testing import assert_allclose

assert Path(tether.__file__).is_relative_to(sys.argv[1]), f"{tether.__file__} is not the installed copy"

scene = arm.build()
rig = scene.objects["Shoulder Rig"]
lengths = (arm.ELBOW - arm.SHOULDER).length, (arm.WRIST - arm.ELBOW).length


def pose_at(frame: int) -> list[Matrix]:
    """Return the matrices of the goal, the hand and the forearm."""
    scene.frame_set(frame)
    bones = rig.evaluated_get(bpy.context.evaluated_depsgraph_get()).pose.bones
    return [bones[name].matrix.copy() for name in ("Hand Goal", "Hand", "Forearm")]


goal, hand, forearm = pose_at(13)
assert goal.translation.length < 0.7 * sum(lengths)
assert_allclose(hand.translation, goal.translation, atol=1e-5)
assert_allclose((forearm.translation.length, (hand.translation - forearm.translation).length), lengths, atol=1e-4)

goal, hand, forearm = pose_at(37)
assert goal.translation.length > arm.REACH + 0.5
assert_allclose(hand.translation, goal.translation.normalized() * arm.REACH, atol=1e-5)
stretch = arm.REACH / sum(lengths)
width = stretch ** (-arm.VOLUME / 2)
assert stretch > 1.5
assert_allclose(forearm.to_scale(), (width, stretch, width), atol=1e-4)
assert_allclose(hand.to_scale(), (1, 1, 1), atol=1e-4)
assert not any(tether.problems(bone) for bone in rig.pose.bones)

knob = bpy.data.objects.new("Knob", None)
scene.collection.objects.link(knob)
tether.add(knob, "KEEP_ON_SHAPE", geometry={"type": "DISC", "radius": 1})
drag = tether.Drag(knob, (0, 0, 5), (0, 0, -1))
drag.move((3, 4, 5), (0, 0, -1))
drag.confirm()
assert_allclose(knob.location, (0.6, 0.8, 0), atol=1e-5)
print(f"The arm works with {tether.__file__} on Blender {bpy.app.version_string}")
