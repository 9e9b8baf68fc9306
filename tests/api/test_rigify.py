"""Tether on a production rig, which takes several seconds to generate."""

from fresh_process import run_in_fresh_blender

SOURCE = """
import numpy as np
from limb_scenes import follow, under
from scenes import assert_near, at_frame, codes, empty, key, leash, position
from toolkit.rigify_human import generate_human

bones = generate_human().pose.bones
control, hand, hip = bones["hand_ik.L"], bones["DEF-hand.L"], bones["DEF-thigh.L"]
key(control, "location", {1: (0, 0, 0), 2: (-0.5, -0.3, 0.2), 3: (-0.02, -0.03, 0.04), 4: (-0.3, 0, 0.6)})
key(bones["hips"], "rotation_quaternion", {1: (1, 0, 0, 0), 4: (1, 0, 0.2, 0)})
goals = {frame: at_frame(frame, control)[0, :3, 3] for frame in (4, 2, 3, 1)}

strap, rests, radius = empty("Strap"), [position(hip), position(hand)], 0.1
follow(strap, hip, hand, volume_mode="ROUND")
leash(control, empty("Post", goals[1]), radius)
for frame, goal in goals.items():
    shown_hand, shown_hip, shown_strap = at_frame(frame, hand, hip, strap)
    pull = goal - goals[1]
    assert_near(shown_hand[:3, 3], goals[1] + pull * radius / max(np.linalg.norm(pull), radius), 1e-3)
    assert_near(under(shown_strap, rests), [shown_hip[:3, 3], shown_hand[:3, 3]])
assert codes(control) == codes(strap) == []
print("frames checked:", len(goals))
"""


def test_a_limit_on_the_ik_hand_and_a_strap_between_deform_bones_follow_on_the_same_frame():
    # A generated rig registers panels and operators of its own, which must not outlive the test.
    assert "frames checked: 4" in run_in_fresh_blender(SOURCE, timeout=280)
