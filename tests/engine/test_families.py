"""A family keeps much from one update to the next. Whatever is edited, it shows what the plain route does."""

import random

import bpy
import numpy as np
import pytest
import tether
from scenes import armature, assert_near, at_frame, codes, empty, leash, shown
from tether.addon.engine.results.owner import plan_of
from tether.addon.engine.runtime import follower
from tether.addon.engine.runtime.families import Hierarchy
from tether.addon.engine.solver.solver import Solver
from tether.addon.kinds.position.orbit import Orbit
from toolkit import benchmark_rigs as rigs

pytestmark = pytest.mark.usefixtures("scene")
INHERITS = ("FULL", "FIX_SHEAR", "ALIGNED", "AVERAGE", "NONE", "NONE_LEGACY")
SCALES = [(1, 1, 1)] * 3 + [(1.5, 1.5, 1.5), (1, 2, 0.5), (-1, 1, 1), (-1, -1, 1)]
# Rounding may send the two routes to different places of a snap. Keep Above is for the guest.
LIMITS = [
    (kind, settings)
    for kind, settings in (*rigs.position_limits(0.3), *rigs.ROTATION_LIMITS)
    if not kind.startswith(("SNAP", "KEEP_ABOVE"))
]


def point(draw):
    return [draw.uniform(-0.9, 0.9) for _ in "xyz"]


def bone_tree(draw):
    parents = {str(index): [str(draw.randrange(index))] if index else [] for index in range(10)}
    rig = armature({name: (point(draw), point(draw), *parent) for name, parent in parents.items()}, scale=(1, 2, -1))
    for bone in rig.data.bones:
        bone.use_local_location, bone.inherit_scale = draw.random() < 0.5, draw.choice(("FULL",) * 9 + INHERITS)
    return list(rig.pose.bones)


def object_tree(draw):
    objects = [empty()]
    for _ in range(9):
        objects.append(empty(parent=draw.choice(objects), delta_scale=draw.choice(SCALES[:5])))
    return objects


def edited_poses(build, seed):
    """Build a tree with mixed limits, and return its poses after each of some random edits."""
    draw = random.Random(seed)
    nodes = build(draw)
    for node in nodes:
        node.location, node.rotation_mode = point(draw), draw.choice(("QUATERNION", "XYZ", "ZXY"))
    owners = draw.sample(nodes[:-1], 7)
    for owner in owners:
        kind, settings = draw.choice(LIMITS)
        tether.add(owner, kind, **settings)
        tether.stack(owner).space = "LOCAL"
    tether.add(nodes[-1], "KEEP_ABOVE", geometry={"type": "PLANE", "center": (0, 0, 1)})
    poses, watcher = [], empty("Watcher", (9, 9, 9))
    leash(watcher, nodes[-1])
    for _ in range(40):
        node, edit = draw.choice(nodes), draw.choice(("move", "move", "turn", "turn", "scale", "setting", "hang"))
        if edit == "move":
            node.location = point(draw)
        elif edit == "turn":
            node.rotation_euler, node.rotation_quaternion = point(draw), (1, *point(draw))
        elif edit == "scale":
            node.scale = draw.choice(SCALES)
        elif edit == "setting":
            tether.stack(draw.choice(owners)).constraints[0].influence = draw.choice((0, 0.5, 1))
        elif build is object_tree:
            node.matrix_parent_inverse.translation = point(draw)
        else:
            node.id_data.rotation_euler = point(draw)
        poses.append([shown(each) for each in (*nodes, watcher)])
    return np.array(poses)


@pytest.mark.parametrize("build", [bone_tree, object_tree])
@pytest.mark.parametrize("seed", range(8))
def test_a_mixed_family_follows_random_edits_under_one_plan(build, seed, monkeypatch):
    composed, compose = [], Hierarchy.compose
    monkeypatch.setattr(Hierarchy, "compose", lambda *given: composed.append(given[0]) or compose(*given))
    fast = edited_poses(build, seed)
    assert min(map(composed.count, composed)) > 10
    bpy.data.batch_remove(bpy.data.objects)
    monkeypatch.setattr(Solver, "is_plain", True)
    assert_near(fast, edited_poses(build, seed), 1e-4 * np.abs(fast).max())


@pytest.mark.parametrize("inherit", INHERITS)
@pytest.mark.parametrize("scale", [(2, 2, 2), (1, 2, 1), (1, 1, 2), (-2, -2, -2)])
def test_blender_is_asked_only_for_a_scale_that_a_bone_takes_in_part(inherit, scale, monkeypatch):
    rigs.chains(True, 1, 8, "LIMIT_CONE")
    bones = list(bpy.data.objects["Rig"].pose.bones)
    bones[1].bone.inherit_scale, bones[1].bone.use_local_location, bones[1].location = inherit, False, (0.3, 0.2, 0.1)
    at_frame(9)
    asked, ask = [], follower._ask_blender
    monkeypatch.setattr(follower, "_ask_blender", lambda *given: asked.append(1) or ask(*given))
    bones[0].scale = scale
    fast = at_frame(20, *bones)
    assert bool(asked) != (inherit == "FULL" or (scale == (2, 2, 2) and not inherit.startswith("NONE")))
    monkeypatch.setattr(Solver, "is_plain", True)
    assert_near(fast, at_frame(20, *bones), 1e-4)


def test_a_flat_parent_gives_what_the_plain_route_does(monkeypatch):
    rigs.face_board(True)
    bones = list(bpy.data.objects["Rig"].pose.bones)
    bones[0].scale = (1, 0, 1)
    fast = at_frame(9, *bones)
    monkeypatch.setattr(Solver, "is_plain", True)
    assert_near(fast, at_frame(9, *bones))


def test_an_owner_in_a_family_is_not_solved_while_it_rests(monkeypatch):
    rigs.face_board(True)
    rig, solved, prepare = bpy.data.objects["Rig"], [], Orbit.prepare
    bones = list(rig.pose.bones)
    tether.remove(rig.pose.bones["Piece"], "Two Points")
    tether.add(rig.pose.bones["Piece"], "ORBIT", geometry={"type": "SPHERE"})  # It rests in the very middle.

    def counting(kind, step):
        solve, is_resting = prepare(kind, step), step.menus["geometry.type"] == "SPHERE" and not step.face_center
        return lambda pose: solved.append(1) or solve(pose) if is_resting else solve(pose)

    monkeypatch.setattr(Orbit, "prepare", counting)
    at_frame(8)
    assert solved
    solved.clear()
    fast = at_frame(9, *bones)
    assert solved == []
    monkeypatch.setattr(Solver, "is_plain", True)
    assert_near(fast, at_frame(9, *bones))


def test_a_problem_goes_when_the_family_takes_its_owner_back():
    rigs.chains(True, 1, 8, "LIMIT_ROTATION")
    bone = bpy.data.objects["Rig"].pose.bones[3]
    limit = tether.stack(bone).constraints[0]
    limit.angle_min[0] = 2
    assert codes(bone) == ["MIN_ABOVE_MAX"]
    limit.angle_min[0] = 0
    assert codes(bone) == []


def test_a_limb_bends_again_once_a_broken_pose_below_it_is_mended():
    rigs.limbs(True)
    bones = list(bpy.data.objects["Rig"].pose.bones)
    shoe = empty(parent=bones[0].id_data, parent_type="BONE", parent_bone="Foot 0")
    leash(shoe)
    before, plan = at_frame(9, *bones), plan_of(bpy.context.view_layer.depsgraph)
    shoe.scale.x = np.nan
    at_frame(20)
    at_frame(9)
    shoe.scale.x = 1
    assert_near([shown(bone) for bone in bones], before)
    assert plan_of(bpy.context.view_layer.depsgraph) is plan
