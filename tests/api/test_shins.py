"""A planted leg's shin stays out of the ground too: where it dips below the foot, and where there is no foot."""

import numpy as np
import pytest
import tether
from ground_support import clearance
from scenes import armature, at_frame, codes, mesh, shown_vertices, skin
from walk_support import ANKLE, BIPED, HILL, LAP, LEVEL, SHOE, carry, strip, walker

pytestmark = pytest.mark.usefixtures("scene")


def walker_with_low_shins(*, has_feet, has_ik):
    """The back of each shoe is the shin's, and reaches 0.03 lower. Without feet, a peg is all there is."""
    rig, body = walker(has_ik=has_ik)
    for number, side in enumerate(BIPED):
        taken = np.flatnonzero((SHOE[:, 1] > 0.03) | (not has_feet)) + number * len(SHOE)
        body.vertex_groups[f"Foot.{side}"].remove(taken.tolist())
        body.vertex_groups.new(name=f"Shin.{side}").add(taken.tolist(), 1, "REPLACE")
        for vertex in (body.data.vertices[at] for at in taken):
            vertex.co.z -= 0.03
            if not has_feet:
                vertex.co.y, vertex.co.z = 0.3 * (vertex.co.y + 0.065), vertex.co.z + ANKLE
    return rig, body


@pytest.mark.parametrize("follow", [False, True])
@pytest.mark.parametrize(("has_feet", "has_ik"), [(True, False), (False, False), (False, True)])
def test_a_shin_stays_out_of_the_ground(has_feet, has_ik, follow):
    rig, body = walker_with_low_shins(has_feet=has_feet, has_ik=has_ik)
    carry(rig)
    ground = strip(HILL if follow else [(along, 0.12) for along, _ in LEVEL])
    feet = [rig.pose.bones[f"{'Control' if has_ik else 'Foot'}.{side}"] for side in BIPED]
    tether.plant_feet(feet, ground, follow=follow)
    gaps = []
    for frame in range(LAP, 2 * LAP, 2):
        at_frame(frame, rig)
        gaps.append(clearance(ground, shown_vertices(body)))
    assert min(gaps) > -0.003, np.round(gaps, 3)
    assert np.median(gaps) < 0.01, np.round(gaps, 3)
    assert [codes(foot) for foot in feet] == [[], []]


@pytest.mark.parametrize("follow", [False, True])
def test_a_leg_that_ends_with_its_shin_is_given_an_end(follow):
    bones = {"Hips": ((0, 0, 0.9), (0, 0, 1.1)), "Spine": ((0, 0, 1.1), (0, 0, 1.4), "Hips")}
    bones["Head"] = (0, 0, 1.4), (0, 0, 1.7), "Spine"
    points, weights = [], {}
    for side, x in (("L", 0.1), ("R", -0.1)):
        hip, knee, tip = (x, 0, 0.9), (x, -0.03, 0.45), (x, 0, 0.03)
        bones |= {f"Thigh.{side}": (hip, knee, "Hips"), f"Shin.{side}": (knee, tip, f"Thigh.{side}")}
        weights[f"Shin.{side}"] = range(len(points), len(points) + 8)
        points += [(x + across, y, z) for across in (-0.04, 0.04) for y in (-0.04, 0.04) for z in (0, 0.45)]
    rig, ground = armature(bones), strip([(along, 0.15) for along, _ in LEVEL])
    skin(body := mesh("Body", points, parent=rig), rig, weights)
    with pytest.raises(ValueError, match="no leg"):
        tether.plant_feet(rig, ground, chain_length=9)
    assert len(rig.data.bones) == len(bones)
    for feet in (rig, rig, rig.pose.bones["Shin.L"]):
        tether.plant_feet(feet, ground, follow=follow)
        assert len(rig.data.bones) == len(bones) + 2
        assert clearance(ground, shown_vertices(body)) == pytest.approx(0, abs=0.003)
