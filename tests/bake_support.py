"""Scenes to bake, and ways to tell that a bake kept what was shown."""

import bpy
import numpy as np
import tether
from scenes import armature, assert_near, at_frame, cube, empty, key, leash, mesh, shown, shown_vertices, skin
from tether.addon.data.animation import all_curves, curves_in, play
from tether.addon.data.clips import clips_of

FRAMES = range(1, 7)


def leashed(owner=None):
    """An owner that turns and grows as it runs into its leash."""
    owner = owner or cube("Ball", 0.5)
    key(owner, "location", {1: (0.2, 0, 0), 6: (3, 2, 1)})
    key(owner, "scale", {1: (1, 1, 1), 6: (1.5, 0.5, 2)})
    turns = {
        "QUATERNION": ("rotation_quaternion", (1, 0, 0, 0), (0.2, 0.5, -0.7, 0.4)),
        "AXIS_ANGLE": ("rotation_axis_angle", (0, 0, 1, 0), (2.5, 0.6, 0, 0.8)),
    }
    name, first, last = turns.get(owner.rotation_mode, ("rotation_euler", (0, 0, 0), (1, 2, -0.5)))
    key(owner, name, {1: first, 6: last})
    leash(owner)
    return owner


def skewed_limb(pieces, root=None, skew=0.6):
    """Make these follow points that stand at x = 0, 1, 2, ... at frame 1, and then move."""
    points = [empty(f"Point {index}", (index, 0, 0), parent=root) for index in range(len(pieces) + 1)]
    for index, piece in enumerate(pieces):
        tether.add(piece, "TWO_POINTS", target=points[index], second_target=points[index + 1], skew=skew)
    for index, point in enumerate(points[1:], 1):
        key(point, "location", {1: (index, 0, 0), 6: (1.2 * index, 0.2, 0.9 * (-1) ** index)})


def cut_out_arm(root=None):
    """Two skewed meshes, the second a child of the first, and a plain child of that."""
    upper = cube("Upper", 0.4, location=(0.5, 0, 0), parent=root)
    lower = cube("Lower", 0.3, location=(1, 0, 0), parent=upper)
    glove = cube("Glove", 0.2, location=(0.5, 0, 0.1), parent=lower)
    skewed_limb([upper, lower], root)
    return upper, lower, glove


def skinned_arm(root=None):
    """An armature with two skewed bones and a plain third, and the mesh that they skin."""
    bones = {
        "upper": ((0, 0, 0), (1, 0, 0)),
        "lower": ((1, 0, 0), (2, 0, 0), "upper"),
        "hand": ((2, 0, 0), (2.5, 0, 0.2), "lower", True),
    }
    rig = armature(bones, parent=root)
    sleeve = cube("Sleeve", 0.8, parent=rig)
    skin(sleeve, rig, {"upper": range(3), "lower": range(3, 6), "hand": range(6, 8)})
    skewed_limb([rig.pose.bones["upper"], rig.pose.bones["lower"]], root)
    return rig, sleeve


def motion(*owners, frames=FRAMES):
    return np.array([at_frame(frame, *owners) for frame in frames])


def vertex_motion(*meshes):
    found = []
    for frame in FRAMES:
        bpy.context.scene.frame_set(frame)
        found.append(np.concatenate([shown_vertices(each) for each in meshes]))
    return np.array(found)


def bake_and_compare(owners, *others, frames=FRAMES):
    """Bake, and check that these and the others move as before though the owners' stacks are off."""
    before = motion(*owners, *others, frames=frames)
    result = tether.bake(owners, frames[0], frames[-1])
    assert not any(tether.stack(owner).enabled for owner in owners)
    assert_near(motion(*owners, *others, frames=frames), before, 1e-4)
    assert result.error < 1e-4
    return result


def curves_of(holder):
    return curves_in(holder.animation_data.action, holder.animation_data)


def keys_of(holder, path):
    """The values of a property's keys, a row to each frame."""
    curves = sorted((curve for curve in curves_of(holder) if curve.data_path == path), key=lambda c: c.array_index)
    return np.array([[point.co.y for point in curve.keyframe_points] for curve in curves]).T


CLIPS = {"Walk": (1, 6), "Run": (0, 4.5), "Look": (2.25, 7)}
LEG = ("Thigh", "Shin", "Foot", "Toe")


def character(**reach):
    """A rig as importers leave one, with a limited head, and a stretchy leg that is kept above the ground."""
    bones = {
        "Hips": ((0, 0, 200), (0, 0, 240)),
        "Head": ((0, 0, 240), (0, 0, 280), "Hips", True),
        "Thigh": ((20, 0, 200), (20, -30, 100), "Hips"),
        "Shin": ((20, -30, 100), (20, 0, 10), "Thigh", True),
        "Foot": ((20, 0, 10), (20, -30, 10), "Shin", True),
        "Toe": ((20, -30, 10), (20, -45, 15), "Foot", True),
        "Goal": ((20, 0, 10), (20, 30, 10)),
    }
    rig = armature(bones, scale=(0.01,) * 3, rotation_euler=(0, 0, np.pi / 2))
    skin(cube("Body", 50, parent=rig), rig, {name: range(index, 8, 6) for index, name in enumerate(list(bones)[:6])})
    posed, animation = rig.pose.bones, rig.animation_data_create()
    for number, (name, (start, end)) in enumerate(CLIPS.items(), 1):
        animation.action = None
        key(posed["Head"], "rotation_quaternion", {start: (1, 0, 0, 0), end: (1, 0.2 * number, 0, 0.1)})
        key(posed["Goal"], "location", {start: (0, 0, 30), end: (10 * number, 90 + 20 * number, -40)})
        if name == "Run":
            key(posed["Hips"], "location", {start: (0, 10, 0), end: (0, 30, 0)})
            posed["Hips"].location = (0, 0, 0)
        animation.action.name = name
        track = animation.nla_tracks.new()
        track.name, track.mute = name, True
        track.strips.new(name, 1, animation.action)
    tether.add(posed["Head"], "LIMIT_CONE", swing_max=(np.radians(3),) * 2)
    ground = mesh("Ground", [(-9, -9, 0), (9, -9, 0), (9, 9, 0), (-9, 9, 0)], [(0, 1, 2, 3)])
    tether.add(posed["Foot"], "KEEP_ABOVE", geometry={"object": ground})
    tether.add(posed["Foot"], "REACH", target=posed["Goal"], **{"stretch": 1} | reach)
    bpy.context.view_layer.update()
    return rig


def frames_of(name):
    start, end = CLIPS[name]
    return sorted({start, *range(int(np.ceil(start)), int(end) + 1), end})


def played(rig, action, frames, names=("Head", *LEG)):
    """The poses of these bones as a rig plays an action, by its name, from the rest pose."""
    rig.pose.bones["Hips"].location = (0, 0, 0)
    clip = next(each for each in clips_of(rig, of_others=True) if each.action.name == action)
    play(rig.animation_data, clip.action, clip.slot)
    found = []
    for frame in frames:
        bpy.context.scene.frame_set(int(frame), subframe=frame % 1)
        found.append([shown(rig.pose.bones[name]) for name in names])
    return np.array(found)


def all_keys(action):
    curves = sorted(all_curves(action), key=lambda curve: (curve.data_path, curve.array_index))
    return {(each.data_path, each.array_index): [point.co[:] for point in each.keyframe_points] for each in curves}


def assert_same_keys(first, second):
    assert first.keys() == second.keys()
    for channel, keys in first.items():
        assert_near(second[channel], keys, 2e-4)
