"""Make the stored file of a new format version, with the oldest Blender:

    python3 tools/run.py --bpy 4.2 tests/stored/make_file.py

It uses every kind, setting and menu option. A released version's file is never made again.
"""

import json
import sys
from itertools import count
from pathlib import Path

import bpy
import tether
from mathutils import Matrix
from tether.addon.data.stacks import holders, stacks_in
from tether.addon.kinds.core import common

sys.path.append(str(Path(__file__).parents[1]))
from reach_scenes import apart_leg, offset_leg, swinging_leg
from scenes import armature, at_frame, cube, drive, empty, key, link, upright
from walk_support import HILL, strip, walker

FRAMES = (1, 4, 9)
GEOMETRY = {
    "center": (0.2, 0.1, -0.3),
    "rotation": (0.3, 0.2, 0.1),
    "size": (1, 1.5, 2.5),
    "radius": 0.8,
    "length": 1.2,
}
GEOMETRY |= {"start": (0, 1, 0), "end": (1, 2, 1), "infinite": True, "angle_start": 0.4, "angle_end": 3.6}


def build():
    numbers, root = count(), empty("Root", (0, 0, 1), rotation_euler=(0.1, 0.2, 0.3), scale=(1, 1.2, -1))
    rig = armature(
        {"Post": upright(1, 0, 0), "Tip": upright(3, 0, 1), "Pole": upright(2, 2, 2), "Own": upright(0, 1, 0)}
    )
    post, tip, pole, bone = (rig.pose.bones[name] for name in ("Post", "Tip", "Pole", "Own"))
    block, camera = (
        cube("Block"),
        link("Camera", bpy.data.cameras.new("Camera"), (0, -9, 0), rotation_euler=(1.5, 0, 0)),
    )
    bpy.ops.curve.primitive_bezier_circle_add()
    ring = bpy.context.object
    ring.hide_viewport = True

    def add(kind, **settings):
        owner = empty(f"{kind} {next(numbers)}", parent=root)
        constraint = tether.add(owner, kind, **settings)
        key(owner, "location", {1: (0.3, 0.4, 0.1), 9: (2.5, -1.3, 1.7)})
        key(owner, "rotation_euler", {1: (0.1, 0.2, 0.3), 9: (1.9, -0.7, 4)})
        return constraint

    for shape in common.SHAPES:
        shaped = {"CURVE": {"object": ring}, "MESH": {"object": block}}.get(shape, GEOMETRY)
        add("KEEP_ON_SHAPE", geometry={"type": shape, **shaped})
    add("KEEP_ON_SHAPE", geometry={"type": "DISC"}, max_distance=0.3, one_sided=True, source="TARGET", target=post)
    behaviours = "HARD_STOP", "SLOW_DOWN", "ELASTIC", "DAMPED", "DAMPED"
    for volume, behaviour in zip(common.VOLUMES, behaviours, strict=True):
        geometry = {"type": volume, "object": block, **GEOMETRY}
        add("KEEP_IN_VOLUME", geometry=geometry, limit_behaviour=behaviour, limit_distance=0.3, limit_strength=0.2)
    root.tether.geometry.radius, root.tether.geometry_follows = 1.4, False
    add("KEEP_IN_VOLUME", region="OUTSIDE", source="SHARED", target=root)
    key(add("KEEP_IN_VOLUME", region="ON_SURFACE").geometry, "radius", {1: 1, 9: 2})
    add("SNAP_TO_GRID", cells=(3, 0, 5), stay_within_limits=False)
    add("SNAP_TO_POINTS", points=[(0, 0.5, 0), block, (2, -1, 2)], snap_range=1.5)
    tether.stack(post).influence = 0.5
    add("HOLD_POSITION", position=(1, 2, 3), influence=0.8, switch=post).id_data.tether.space = "WORLD"
    add("HOLD_POSITION", when="DRAG")
    drive(add("HOLD_POSITION"), "influence", root, "rotation_euler.z")
    for axis in ("X", "Y", "Z", "NEG_X", "NEG_Y", "NEG_Z"):
        add("ORBIT", face_center=True, face_axis=axis)
    soft = {"limit_behaviour": "SLOW_DOWN", "limit_angle": 0.2}
    add("LIMIT_ROTATION", axes=(True, False, True), angle_min=(-0.2, 0, 0), angle_max=(0.5, 0, 3.5), **soft)
    add("LIMIT_CONE", swing_max=(0.4, 0.7), twist_min=-0.3, twist_max=0.2, reference=(0.1, 0, 0.2))
    add("SNAP_ANGLE", angle_step=(0.5, 0, 0.7))
    add("LOCK_AXES", axes=(False, True, True))
    add("FREE_ROTATION", enabled=False)

    points = {"target": post, "second_target": tip}
    limits = {"distance_min": 0.8, "distance_max": 1.1, "smoothing": 0.3, "point_balance": 0.4, "skew": 0.3}
    add("TWO_POINTS", **points, **limits, volume=1.2, volume_min=0.9, volume_max=1.1, primary="SECOND")
    add("TWO_POINTS", **points, flatten="IGNORE_3D", depth_axis="Z", transform_type="TRANSFORM")
    add("TWO_POINTS", **points, flatten="PROJECT", camera=camera, roll="SWING", transform_type="LOCAL_TRANSFORM")
    upper = add("TWO_POINTS", **points, roll="POLE", pole_target=pole, volume_mode="ROUND", depth_axis="X").id_data
    tether.add(empty("Lower", (1, 0, 0), parent=upper), "TWO_POINTS", target=tip, second_target=pole)

    # A bone's rule set, with a slot left empty and an order that differs from the slots'.
    for name in ("Second", "Removed", "First"):
        tether.add(bone, "KEEP_IN_VOLUME", name=name, geometry={"center": (len(name) / 2, 0, 0)})
    tether.remove(bone, "Removed")
    tether.move(bone, "First", 0)
    key(tether.stack(bone), "enabled", {1: False, 9: True})
    add("COMPOSITE", target=bone)
    add_contact(add, block, ring)
    add_limbs(add, post, tip, pole)
    add_characters()
    add_time(post)
    add_controls(add, post, tip, pole)
    add_walk()
    key(tip, "location", {1: (0, 0, 0), 9: (1, 1, 2)})
    key(post, "scale", {1: (1, 1, 1), 9: (1, 2, 1.5)})


def add_contact(add, block, ring):
    block.vertex_groups.new(name="Top").add([1, 3, 5, 7], 1, "REPLACE")
    for axis in ("X", "Y", "Z", "NEG_X", "NEG_Y", "NEG_Z"):
        add("KEEP_IN_VOLUME", region="ON_SURFACE", offset=0.1, align=0.8, align_axis=axis)
        add("KEEP_ABOVE", up_axis=axis, margin=0.3, geometry={"object": block}, step_height=5, align=0.5)
    add("KEEP_ON_SHAPE", geometry={"object": block, "vertex_group": "Top"})
    flat = link("Flat", ring.data.copy())
    flat.data.dimensions = "2D"
    add("KEEP_ON_SHAPE", geometry={"object": flat}, curve_part="AREA")
    for extent in ("BOUNDS", "SKIN"):
        key(owner := cube(extent, 0.3, rotation_euler=(0.3, 0.2, 0)), "location", {1: (0, 0, 1), 9: (2, 0, -2)})
        tether.add(owner, "KEEP_ABOVE", extent=extent)
    flaps = armature({"TAIL": ((0, 0, 0.3), (0, 0.8, -0.3)), "BONE": ((1, 0, 0.3), (1, 0.8, -0.3))}, "Flaps")
    for flap in flaps.pose.bones:
        tether.add(flap, "KEEP_ABOVE", extent=flap.name, response="TURN")
    piston = add("KEEP_ON_SHAPE", geometry={"type": "LINE", "infinite": True}).id_data
    tether.add(piston, "KEEP_IN_VOLUME", region="ON_SURFACE", geometry={"center": (0, 1, 0), "radius": 3})
    piston.tether.meet_all = piston.tether.affect_transform = True
    add("SNAP_TO_GRID", snap_softness=0.4)
    add("SNAP_ANGLE", snap_softness=0.3, angle_offset=(0.1, 0, 0.2))
    add("LIMIT_CONE", stay_upright=True)
    for value, shape in {"PROGRESS": "LINE", "X": "DISC", "Y": "RECTANGLE", "ROOM": "DISC"}.items():
        slider, reader = add("KEEP_ON_SHAPE", geometry={"type": shape}), add("FREE_ROTATION").id_data
        tether.add_driver(slider.id_data, slider, value, reader, "scale", 0)


def add_limbs(add, post, tip, pole):
    def limb(name, **settings):
        joints = (0, 0, 0), (1.5, 0.3, 0.2), (2.5, 0, 0), (3, 0, 0)
        bones = {"Upper": joints[:2], "Lower": (*joints[1:3], "Upper"), "End": (*joints[2:], "Lower")}
        end = armature(bones, name).pose.bones["End"]
        return end, tether.add(end, "REACH", target=tip, stretch=0.8, **settings)

    stretchy = limb("Stretchy", pole_target=pole, softness=0.1, twist=0.5, end_rotation="TARGET", bend_max=2.5)
    tether.add_driver(*stretchy, "STRETCH", add("FREE_ROTATION").id_data, "scale", 0)
    limb("Pinned", pole_target=pole, pin=0.5, ik=0.7, stretch_mode="MOVE_JOINTS", end_rotation="FOLLOW")
    limb("Hose", hose=True, roundness=0.6, end_scale="TARGET")
    limb("Planar", planar=True, flip=True, chain_length=2)
    add("THREE_POINTS", target=post, second_target=tip, third_target=pole)
    piece = add("TWO_POINTS", target=post, second_target=tip).id_data
    tether.add(empty("Hand", (1, 0, 0), parent=piece), "FOLLOW_END", target=tip)

    sheet = armature({name: upright(x, x % 2, 0) for x, name in enumerate(("A", "B", "C", "Patch", "Strap"))}, "Sheet")
    first, second, third, patch, strap = (sheet.pose.bones[name] for name in ("A", "B", "C", "Patch", "Strap"))
    tether.add(patch, "THREE_POINTS", target=first, second_target=second, third_target=third)
    tether.add(strap, "TWO_POINTS", target=first, second_target=second, roll="POLE", pole_target=third)
    key(second, "location", {1: (0, 0, 0), 9: (0.5, 1, 1)})

    # A piece whose pose was applied, and taken back.
    start, end, repaired = empty("Start"), empty("End", (2, 0, 0)), empty("Repaired")
    tether.add(repaired, "TWO_POINTS", target=start, second_target=end)
    end.location.z = 1
    bpy.ops.object.select_all(action="DESELECT")
    repaired.select_set(True)
    bpy.context.view_layer.objects.active = repaired
    bpy.ops.object.visual_transform_apply()
    bpy.ops.tether.repair_limb()
    tether.bind(repaired, "Two Points")


def add_characters():
    offset, _ = offset_leg("imported", bend_side=(0, 0, 1))
    offset.goal.location = (5, 10, 20)
    key(swinging_leg().goal, "location", {1: (0, 0, 0), 9: (0.3, 0.2, 0.6)})
    apart = apart_leg()
    apart.add(last_member=apart.chain[1])
    key(apart.goal, "location", {1: (0, 0, 0), 9: (0.2, 0.3, 0.5)})
    heads = [(0, 0, 0), (0.5, 0.1, 0), (1, 0.2, 0), (2, -0.2, 0), (3, 0, 0), (3.5, 0, 0)]
    links = armature({f"{n}": (heads[n], heads[n + 1], *([f"{n - 1}"] if n else [])) for n in range(5)}, "Twisted")
    third_up = [index == 2 for index in range(16)]
    sides = {"bend_side": (0, 0, 1), "second_side": (0, 0, -0.5), "third_side": (0, 0, 1)}
    goal = empty("Twisted Goal", (2, 0.5, 0.5))
    tether.add(links.pose.bones["4"], "REACH", target=goal, chain_length=4, twist_bones=third_up, **sides)

    # A radius that only a clip which is not playing keys, so that it stands at its resting value.
    owner = empty("Resting", (9, 0, 0))
    sphere = tether.add(owner, "KEEP_IN_VOLUME").geometry
    key(sphere, "radius", {1: 4, 9: 5})
    tether.set_resting_value(sphere, "radius", 2)
    owner.animation_data.action.use_fake_user, owner.animation_data.action = True, None


def add_time(post):
    def darting(name):
        key(made := empty(name), "location", {-2: (0, 0, 0), 5: (1, 0.5, 1), 12: (0, 0, 0)})
        return made

    tether.add(darting("Backpack"), "SPRING", spring_mode="MOVE", frequency=5, damping=1, air_drag=0.5, gravity=0.5)
    for plane in "XYZ":
        tether.add(darting(f"Ear {plane}"), "SPRING", frequency=6, spring_plane=plane, spring_tip=(1, 1, 1), loop=True)
    end = empty("Tail", (0, 0, 1), parent=darting("Base"))
    girth = {"spring_radius": 0.1, "spring_at_base": 1.5, "spring_at_tip": 0.5, "spring_overhang": 0.1}
    tether.add(end, "SPRING", spring_links=2, frequency=4, spring_angle=0.5, points=[post.id_data], **girth)
    tether.add(empty("Cup"), "ATTACH", target=darting("Holder"), frame_start=0, frame_end=4, release="STAY")
    tether.add(darting("Pinned Hand"), "ATTACH", frame_start=0, frame_end=3, release="RETURN", blend=20)


def add_controls(add, post, tip, pole):
    key(add("KEEP_ON_SHAPE", geometry={"type": "CIRCLE"}, use_path_progress=True), "path_progress", {1: 0, 9: 1.7})
    for fit in ("RIGID", "EVEN_SCALE", "AFFINE"):
        add("MULTI_POINTS", points=[post, tip, pole, post.id_data], fit=fit)
    key(tether.add_control("SLIDER", stops=4).knob, "location", {1: (0, 0, 0), 9: (0.8, 0, 0)})
    dial = tether.add_control("DIAL", matrix=Matrix.Translation((2, 0, 0)))
    key(dial.knob, "rotation_euler", {1: (0, 0, 0), 9: (0, 0, 4)})
    tether.add_driver(dial.knob, dial.constraint, "ANGLE", add("FREE_ROTATION").id_data, "scale", 0)
    key(tether.add_control("RESIZER", cube("Resized")).knob, "location", {1: (0, 0, 0), 9: (0.5, 0.5, 0)})


def add_walk():
    bpy.context.scene.frame_end = 30
    rig, _ = walker()
    tether.travel(rig)
    tether.plant_feet(rig, strip(HILL), follow=True, lock=True)
    tether.add(empty("Buried", (0, -3, -1)), "KEEP_ABOVE", geometry={"object": strip(HILL)}, climb_out=True)


def stacks():
    """Each stack that has constraints, by a name for its owner."""
    found = [each for holder in holders(bpy.data.objects) for each in stacks_in(holder)]
    return {str(frame): (frame.owner, stack) for frame, _, stack in found if stack.constraints}


def poses():
    owners = {name: owner for name, (owner, _) in stacks().items()}
    by_frame = [at_frame(frame, *owners.values()).astype(float).round(6) for frame in FRAMES]
    return {name: [matrices[index, :3].ravel().tolist() for matrices in by_frame] for index, name in enumerate(owners)}


if __name__ == "__main__":
    path = Path(__file__).with_name(f"format_{tether.FORMAT_VERSION}.blend")
    if path.exists():
        sys.exit(f"{path.name} exists, and later versions must go on opening it as it is")
    bpy.ops.wm.read_homefile(use_empty=True)
    build()
    rows = [f"{json.dumps(name)}: {json.dumps(matrices)}" for name, matrices in poses().items()]
    path.with_suffix(".json").write_text("{\n" + ",\n".join(rows) + "\n}\n")
    # The other workspaces have file browsers, which remember a folder of this machine.
    bpy.data.batch_remove([each for each in bpy.data.workspaces if each.name != "Layout"])
    bpy.ops.wm.save_as_mainfile(filepath=str(path), compress=True)
