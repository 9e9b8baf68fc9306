"""Limbs with Reach in real Blender, with the traits that characters arrive with."""

import math
from typing import NamedTuple

import bpy
import numpy as np
import tether
from limb_scenes import select
from mathutils import Euler, Matrix
from scenes import armature, empty, key, shown

JOINTS = np.array([(0.2, 0, 2), (0.2, -0.15, 1.05), (0.2, 0, 0.1)])
NAMES = ("Thigh", "Shin", "Foot")
STYLES = ("connected", "imported", "objects")


class Leg(NamedTuple):
    root: object  # The armature, or the topmost object.
    hips: object
    chain: list
    goal: object
    pole: object

    @property
    def foot(self):
        return self.chain[-1]

    @property
    def reach(self):
        return tether.stack(self.foot).constraints["Reach (IK)"]

    def add(self, **settings):
        return tether.add(self.foot, "REACH", **{"target": self.goal, "pole_target": self.pole} | settings)

    def poses(self, frame=None):
        if frame is not None:
            bpy.context.scene.frame_set(frame)
        return np.array([shown(each) for each in self.chain])

    def joints(self):
        return self.poses()[:, :3, 3]

    def move(self, control, offset):
        """Move a control by an offset in the world."""
        frame = shown(control) @ np.linalg.inv(control.matrix_basis)
        control.location = control.location[:] + np.linalg.solve(frame[:3, :3], offset)


def make_leg(style="connected", joints=JOINTS):
    """Return a leg without Reach. An imported one is scaled 0.01, turned, and has tails that point anywhere."""
    goal, pole, hips = np.array(joints[2]), np.add(joints[1], (0, -1, 0)), np.array((0, 0, 2.1))
    if style == "objects":
        root = empty("Root")
        made = [empty("Hips", hips, parent=root)]
        for name, offset in zip(NAMES, np.diff([hips, *joints], axis=0), strict=True):
            made.append(empty(name, offset, parent=made[-1]))
        return Leg(root, made[0], made[1:], empty("Goal", goal, parent=root), empty("Pole", pole, parent=root))
    is_imported = style == "imported"
    root = {"rotation_euler": (math.pi / 2, 0, 0), "scale": (0.01,) * 3} if is_imported else {}
    heads = dict(zip(("Hips", *NAMES, "Goal", "Pole"), (hips, *joints, goal, pole), strict=True))
    tails = {name: np.add(head, (0, -0.3, 0)) for name, head in heads.items()}
    if is_imported:
        tails |= {"Thigh": heads["Thigh"] + np.array((0.4, 0.1, 0.2)), "Shin": heads["Shin"] + np.array((0, 3, 1))}
        to_rig = 100 * np.array(Euler(root["rotation_euler"]).to_matrix())
        heads, tails = ({name: place @ to_rig for name, place in each.items()} for each in (heads, tails))
    else:
        tails |= {"Thigh": heads["Shin"], "Shin": heads["Foot"]}
    hanging = {"Thigh": ("Hips",), "Shin": ("Thigh", not is_imported), "Foot": ("Shin", not is_imported)}
    rig = armature({name: (heads[name], tails[name], *hanging.get(name, ())) for name in heads}, **root)
    bones = rig.pose.bones
    return Leg(rig, bones["Hips"], [bones[name] for name in NAMES], bones["Goal"], bones["Pole"])


def turn(owner, angles):
    """Turn an owner from its rest about the world's axes, whatever its own are."""
    rest = np.eye(3)
    if isinstance(owner, bpy.types.PoseBone):
        rest = np.array((owner.id_data.rotation_euler.to_matrix() @ owner.bone.matrix_local.to_3x3()).normalized())
    local = Matrix((rest.T @ np.array(Euler(angles).to_matrix()) @ rest).tolist())
    if owner.rotation_mode == "QUATERNION":
        owner.rotation_quaternion = local.to_quaternion()
        return "rotation_quaternion"
    if owner.rotation_mode == "AXIS_ANGLE":
        axis, angle = local.to_quaternion().to_axis_angle()
        owner.rotation_axis_angle = (angle, *axis)
        return "rotation_axis_angle"
    owner.rotation_euler = local.to_euler(owner.rotation_mode)
    return "rotation_euler"


def walk(leg, name="Walk", swing=0.6, frames=(1, 5, 9)):
    """Key a clip in which the knee starts a little overextended, and return the root's action, if it has one."""
    if leg.root.animation_data:
        leg.root.animation_data.action = None
    poses = [(swing, -0.37, 0.1), (-swing, 1.1, -0.3), (0.1, 0.2, 0.2)]
    for frame, angles in zip(frames, poses, strict=True):
        for owner, angle in zip(leg.chain, angles, strict=True):
            owner.keyframe_insert(turn(owner, (angle, 0.1 * angle * (owner != leg.chain[1]), 0)), frame=frame)
        leg.hips.keyframe_insert(turn(leg.hips, (0, 0, 0.05 * frame)), frame=frame)
    if action := leg.root.animation_data and leg.root.animation_data.action:
        action.name, action.use_fake_user = name, True
    return action


def play(rig, action):
    rig.animation_data.action = action
    if hasattr(action, "slots"):
        rig.animation_data.action_slot = action.slots[0]


def key_goal(leg, offsets):
    """Key the goal at these offsets in the world from where it is, by frame."""
    start, places = leg.goal.location.copy(), {}
    for frame, offset in offsets.items():
        leg.goal.location = start
        leg.move(leg.goal, offset)
        places[frame] = leg.goal.location.copy()
    key(leg.goal, "location", places)


def activate(bone):
    select(bone)
    bone.id_data.data.bones.active = bone.bone


def edited(leg, edit):
    """Edit a leg's bones, which frees its pose bones, and return it afresh."""
    names = [each.name for each in leg.chain]
    bpy.context.view_layer.objects.active = leg.root
    bpy.ops.object.mode_set(mode="EDIT")
    edit(leg.root.data.edit_bones)
    bpy.ops.object.mode_set(mode="OBJECT")
    bones = leg.root.pose.bones
    return leg._replace(
        hips=bones["Hips"], chain=[bones[name] for name in names], goal=bones["Goal"], pole=bones["Pole"]
    )


def offset_leg(style, joints=JOINTS, **settings):
    """Return a walking leg with Offset controls, and how it played before."""

    def stand_upright(bones):
        for name in ("Goal", "Pole"):
            bones[name].tail, bones[name].roll = np.add(bones[name].head, (0, 0.3, 0)), 0

    leg = edited(make_leg(style, joints), stand_upright)
    walk(leg)
    clip = {frame: leg.poses(frame) for frame in range(1, 10)}
    leg.add(end_rotation="TARGET", stretch=1, **settings)
    tether.add(leg.goal, "RIDE_LIMB", target=leg.foot, rides="END")
    tether.add(leg.pole, "RIDE_LIMB", target=leg.foot, rides="JOINT")
    return leg, clip


def swinging_leg(style="connected"):
    def hang_pole(bones):
        line = bones.new("Line")
        line.head, line.tail, bones["Pole"].parent = bones["Thigh"].head, bones["Shin"].head, line

    leg = edited(make_leg(style), hang_pole)
    leg.add()
    tether.add(leg.root.pose.bones["Line"], "RIDE_LIMB", target=leg.foot, rides="LINE")
    return leg


def apart_leg():
    def free_foot(bones):
        bones["Foot"].use_connect, bones["Foot"].parent = False, None

    return edited(make_leg(), free_foot)
