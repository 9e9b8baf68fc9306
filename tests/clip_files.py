"""Files as animators leave them: a biped with clips and IK legs, among strips, assets, twins and libraries."""

from itertools import combinations

import bpy
import numpy as np
import tether
from scenes import armature, key, mesh, skin
from tether.addon.data.animation import all_curves, play, slot_in_use

LAST = 14  # Of the scene's frames.
FRAMES = range(1, LAST + 1)
TURN = "rotation_quaternion"


def biped(name="Hero", location=(0, 0, 0)):
    """Return a rig with connected legs, and its skin."""
    bones = {
        "Hips": ((0, 0, 1), (0, 0, 1.3)),
        "Head": ((0, 0, 1.3), (0, 0, 1.6), "Hips", True),
        "Jaw": ((0, -0.1, 1.35), (0, -0.2, 1.35), "Head"),
    }
    for side, x in (("L", 0.15), ("R", -0.15)):
        bones[f"Thigh.{side}"] = (x, 0, 1), (x, -0.05, 0.55), "Hips"
        bones[f"Shin.{side}"] = (x, -0.05, 0.55), (x, 0, 0.1), f"Thigh.{side}", True
        bones[f"Foot.{side}"] = (x, 0, 0.1), (x, -0.2, 0.05), f"Shin.{side}", True
    rig = armature(bones, name, location=location)
    corners = 0.05 * np.array([(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)])
    vertices = [(np.add(head, tail) / 2 + corner).tolist() for head, tail, *_ in bones.values() for corner in corners]
    faces = [face for start in range(0, len(vertices), 4) for face in combinations(range(start, start + 4), 3)]
    body = mesh(f"{name} Body", vertices, faces, parent=rig)
    skin(body, rig, {bone: range(4 * index, 4 * index + 4) for index, bone in enumerate(bones)})
    return rig, body


def turned(angle, axis=0):
    return np.cos(angle / 2), *(np.sin(angle / 2) * np.eye(3)[axis])


def new_clip(rig, name, keys):
    """`keys` maps a bone and a channel to values by frame. The clip is left spare, and the rig at rest."""
    animation = rig.animation_data_create()
    animation.action = None
    for (bone, channel), values in keys.items():
        key(rig.pose.bones[bone], channel, values)
    action, animation.action = animation.action, None
    action.name, action.use_fake_user = name, True
    for bone in rig.pose.bones:
        bone.matrix_basis.identity()
    return action


def add_clips(rig):
    """Return a kick, a nod that keys the head alone, and an idle."""
    kick = {
        ("Thigh.L", TURN): {1: turned(0), 4: turned(-0.9), 7: turned(0)},
        ("Shin.L", TURN): {1: turned(0.3), 4: turned(0.9), 7: turned(0.3)},
    }
    idle = {
        ("Hips", "location"): {1: (0, 0, 0), 6: (0, -0.05, 0.02)},
        **{(f"Shin.{side}", TURN): {1: turned(0.2), 6: turned(0.5)} for side in "LR"},
    }
    nod = {("Head", TURN): {1: turned(0), 5: turned(0.8)}}
    return [new_clip(rig, name, keys) for name, keys in (("Kick", kick), ("Nod", nod), ("Idle", idle))]


def rig_legs(rig, sides="LR"):
    for side in sides:
        tether.rig_pieces([rig.pose.bones[f"{part}.{side}"] for part in ("Thigh", "Shin", "Foot")], control="IK")


def hero(name="Hero", location=(0, 0, 0)):
    """Return a rig with IK legs and a limited head, its skin, and its clips. It plays the kick."""
    rig, body = biped(name, location)
    clips = add_clips(rig)
    assign(rig, clips[0])
    rig_legs(rig)
    tether.add(rig.pose.bones["Head"], "LIMIT_CONE", swing_max=(0.4, 0.4))
    return rig, body, clips


def reach_of(rig):
    return tether.stack(rig.pose.bones["Foot.L"]).constraints[0]


def stretch(rig):
    """Match the playing clip to IK, and pull the left leg long in it."""
    tether.match(rig.pose.bones["Foot.L"], "IK", range(1, 8))
    bpy.context.scene.frame_set(4)
    key(rig.pose.bones[reach_of(rig).subtarget], "location", {4: (0.1, -0.6, -0.2)})


def assign(rig, action):
    slots = [slot.identifier for slot in getattr(action, "slots", ())]
    play(rig.animation_data_create(), action, slots[0] if slots else None)


def add_strip(rig, action, start=1, *, mute=False, **settings):
    track = rig.animation_data.nla_tracks.new()
    track.mute, strip = mute, track.strips.new(action.name, start, action)
    if hasattr(action, "slots"):
        strip.action_slot = action.slots[0]
    for name, value in settings.items():
        setattr(strip, name, value)
    return strip


def make_cyclic(action, mode="REPEAT"):
    for curve in all_curves(action):
        modifier = curve.modifiers.new("CYCLES")
        modifier.mode_before = modifier.mode_after = mode


def add_pose_asset(rig):
    playing = rig.animation_data.action
    pose = new_clip(rig, "Fist", {("Thigh.L", TURN): {1: turned(0.3)}, ("Head", TURN): {1: turned(0.1)}})
    pose.asset_mark()
    assign(rig, playing)
    return pose


def add_action_constraint(rig):
    """The jaw opens as the head turns."""
    playing = rig.animation_data.action
    action = new_clip(rig, "Gape", {("Jaw", TURN): {1: turned(0), 10: turned(0.6)}})
    constraint = rig.pose.bones["Jaw"].constraints.new("ACTION")
    constraint.target, constraint.subtarget, constraint.target_space = rig, "Head", "LOCAL"
    constraint.action, constraint.transform_channel, constraint.max = action, "ROTATION_X", 40
    constraint.frame_start, constraint.frame_end = 1, 10
    if hasattr(action, "slots"):
        constraint.action_slot = action.slots[0]
    assign(rig, playing)
    return action


def link_action(action, path):
    """Move an action into a library, and return it as linked."""
    name = action.name
    bpy.data.libraries.write(str(path), {action}, fake_user=True)
    bpy.data.actions.remove(action)
    with bpy.data.libraries.load(str(path), link=True) as (_, wanted):
        wanted.actions = [name]
    return wanted.actions[0]


def as_library(path, *, overridden=True):
    """Save the scene as a library, link all of it into a new file, and return the objects."""
    scene, path = bpy.context.scene, str(path)
    scene.collection.children.link(collection := bpy.data.collections.new("Asset"))
    for each in list(scene.collection.objects):
        collection.objects.link(each)
    bpy.ops.wm.save_as_mainfile(filepath=path, copy=True)
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(path, link=True) as (_, wanted):
        wanted.collections = ["Asset"]
    asset, context = wanted.collections[0], bpy.context
    context.scene.collection.children.link(asset)
    if overridden:
        context.view_layer.update()
        asset.override_hierarchy_create(context.scene, context.view_layer, do_fully_editable=True)
        if asset in context.scene.collection.children.values():
            context.scene.collection.children.unlink(asset)
    return context.scene.objects


def contents(action):
    """All that a user would miss in an action. Tether may respell its settings' paths, and hold its helpers."""
    curves = [
        (
            "tether" if curve.data_path.startswith("tether.") else curve.data_path,
            curve.array_index,
            curve.mute,
            curve.extrapolation,
            [each.type for each in curve.modifiers],
            [(*key.co, *key.handle_left, *key.handle_right, key.interpolation) for key in curve.keyframe_points],
        )
        for curve in all_curves(action)
        if not curve.data_path.startswith('pose.bones["Shear ')
    ]
    return curves, [(each.name, each.frame) for each in action.pose_markers], bool(action.asset_data)


def shape_of(body):
    """The world places of a skin's vertices, and of the joints that it is skinned to."""
    depsgraph = bpy.context.evaluated_depsgraph_get()
    skinned, rig = body.evaluated_get(depsgraph), body.parent.evaluated_get(depsgraph)
    joints = [rig.matrix_world @ rig.pose.bones[group.name].head for group in body.vertex_groups]
    return np.array([*(skinned.matrix_world @ vertex.co for vertex in skinned.data.vertices), *joints])


def scene_motion(body, frames=FRAMES):
    return np.array([bpy.context.scene.frame_set(frame) or shape_of(body) for frame in frames])


def to_rest(body):
    """Clear the channels that the first clips key, which Blender leaves as the last clip had them."""
    bones = [body.parent.pose.bones[group.name] for group in body.vertex_groups]
    bpy.context.view_layer.update()
    bones[0].location = (0, 0, 0)
    for index in (1, 3, 4, 7):  # The head, the left thigh and both shins.
        bones[index].rotation_quaternion = (1, 0, 0, 0)


def clip_motion(body, action, after=None, frames=FRAMES):
    """The motion of a clip that plays alone, after another has played."""
    animation = (rig := body.parent).animation_data_create()
    before = animation.action, slot_in_use(animation), animation.use_nla
    animation.use_nla = False
    if after:
        assign(rig, after)
        bpy.context.scene.frame_set(4)
    assign(rig, action)
    to_rest(body)
    motion = scene_motion(body, frames)
    play(animation, *before[:2])
    animation.use_nla = before[2]
    to_rest(body)
    return motion


def gap(first, second):
    return float(np.linalg.norm(first - second, axis=-1).max())
