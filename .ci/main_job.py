"""Check an installed Tether: the example arm stretches, thins and stops at its limit, and so does a drag.

Runs in a folder that holds a copy of examples/arm.py and the installation, and takes that folder's path.
"""

import sys
from pathlib import Path

import arm
import bpy
from bl_ext.user_default import tether
from numpy.testing import assert_allclose

assert Path(tether.__file__).is_relative_to(sys.argv[1]), f"{tether.__file__} is not the installed copy"

scene = arm.build()
objects = scene.objects
rest_length = (arm.HAND - arm.ELBOW).length
scene.frame_set(37)
depsgraph = bpy.context.evaluated_depsgraph_get()
goal, hand, elbow, forearm = (
    objects[name].evaluated_get(depsgraph).matrix_world for name in ("Goal", "Hand", "Elbow", "Forearm")
)

assert goal.translation.length > arm.REACH + 0.5
assert_allclose(hand.translation, goal.translation.normalized() * arm.REACH, atol=1e-5)

stretch = (hand.translation - elbow.translation).length / rest_length
width = stretch ** (-arm.VOLUME / 2)
assert stretch > 1.5
assert_allclose(forearm.to_scale(), (width, width, stretch), atol=1e-4)
assert not any(tether.problems(owner) for owner in objects)

knob = bpy.data.objects.new("Knob", None)
scene.collection.objects.link(knob)
tether.add(knob, "KEEP_ON_SHAPE", geometry={"type": "DISC", "radius": 1})
drag = tether.Drag(knob, (0, 0, 5), (0, 0, -1))
drag.move((3, 4, 5), (0, 0, -1))
drag.confirm()
assert_allclose(knob.location, (0.6, 0.8, 0), atol=1e-5)
print(f"The arm works with {tether.__file__} on Blender {bpy.app.version_string}")
