"""Seeded skeletons as exporters leave them, each with the truth about its limbs.

They are designed upright, facing -Y, with the left side at +X, and then stored in any axes and at any scale.
"""

from itertools import pairwise, product
from typing import NamedTuple

import bpy
import numpy as np
from mathutils import Matrix, Quaternion, Vector
from scenes import link, mesh, shown

FORWARD, UP = np.array((0.0, -1, 0)), np.array((0.0, 0, 1))
FRAMES = 1, 5, 9
_WORDS = {
    "mixamo": {"collar": "Shoulder", "upper": "Arm", "fore": "ForeArm", "thigh": "UpLeg", "shin": "Leg"},
    "blender": {"collar": "shoulder", "upper": "upper_arm", "fore": "forearm"},
    "game": {"collar": "clavicle", "upper": "upperarm", "fore": "lowerarm", "shin": "calf", "toe": "ball"},
    "mocap": {"upper": "Shoulder", "fore": "Elbow", "hand": "Wrist", "thigh": "Hip", "shin": "Knee", "foot": "Ankle"},
}
NAMINGS = (*_WORDS, "numbered", "numbered")
PLAIN = {"quadruped": False, "hands": True, "loose_feet": False, "twist": "none", "extras": False, "naming": "blender"}
PLAIN |= {"legs_on_spine": False, "sword": False, "stocky": False, "level_girdles": False}

ODDITIES = (  # No seed has these unless it is asked for them.
    "bare_ends",  # Hands and feet have no skin, which is all on the bones above.
    "bare_shins",
    "sleeves",  # A chain hangs from each forearm, beside the hand.
    "blades",  # An animal's forelegs hang from shoulder blades as long as their other segments.
    "scattered",  # Every bone of a limb hangs from the root, as where a control rig placed it.
)


class TrueLimb(NamedTuple):
    joints: list[str]  # The bones that bend, from the base on.
    end: str | None  # None if there is no bone for it.
    sides: list[np.ndarray]  # Where each joint after the base sticks out, in the world at rest.
    is_leg: bool


class Character(NamedTuple):
    rig: bpy.types.Object
    limbs: list[TrueLimb]
    holder: str
    clips: list[bpy.types.Action]
    traits: dict


def traits_for(seed, **given):
    random = np.random.default_rng([seed, 0])
    chances = {"quadruped": 0.3, "root": 0.6, "skin": 0.6, "clips": 0.6, "fingers": 0.5, "leaves": 0.4, "collar": 0.8}
    chances |= {"tails": 0.5, "toes": 0.7, "hands": 0.9, "loose_feet": 0.15, "hip_bones": 0.2, "extras": 0.4}
    traits = {name: bool(random.random() < chance) for name, chance in chances.items()}
    traits["twist"] = str(random.choice(["none", "none", "in line", "beside"]))
    traits["naming"] = str(random.choice(NAMINGS))
    traits["wobble"] = float(random.choice([0, 1, 3]))  # Degrees off straight, any way.
    traits["arms"] = float(random.choice([0, 0, 45, 80]))  # Degrees down from a T-pose.
    traits["scale"] = float(random.choice([1, 0.01, 100]))
    traits |= {name: bool(random.random() < 0.2) for name in ("legs_on_spine", "sword", "stocky", "level_girdles")}
    # Without a tail, skin or clip, nothing at all says where a shin ends.
    traits["loose_feet"] &= traits["tails"] or traits["skin"] or traits["clips"]
    return traits | dict.fromkeys(ODDITIES, False) | given


def generate(seed, **given):
    """Add a character to the scene. Any of `traits_for` may be given."""
    return _Design(seed, traits_for(seed, **given)).built()


def move(goal, offset):
    """Move a goal in the world. Its channels are in the axes of what it hangs from."""
    goal.location += Vector(np.linalg.solve(shown(goal.parent or goal.id_data)[:3, :3], offset))


def show(rig, clip, frame):
    rig.animation_data.action = clip
    if hasattr(clip, "slots"):
        rig.animation_data.action_slot = clip.slots[0]
    bpy.context.scene.frame_set(frame)


def contents(rig):
    stacks = [stack.bone for stack in rig.tether.bones if stack.constraints]
    return rig.pose.bones.keys(), bpy.data.objects.keys(), stacks


class _Design:
    def __init__(self, seed, traits):
        self.random, self.traits = np.random.default_rng([seed, 1]), traits
        self.bones, self.limbs, self.loose = {}, [], {}  # A bone is its head, tail, parent and radius.
        self.top = self.add("master", (0, 0, 0), (0, 0.3, 0), None, 0) if traits["root"] else None
        if self.top and traits["extras"]:
            self.add("prop", (0.5, -0.3, 0.8), (0.5, -0.3, 1.4), self.top)
        (self.quadruped if traits["quadruped"] else self.biped)()

    def add(self, word, head, tail, parent, radius=0.04, side=0):
        style, number = self.traits["naming"], len(self.bones)
        word = " ".join(_WORDS.get(style, {}).get(each, each) for each in word.split())
        long, short = {1: ("Left", "L"), -1: ("Right", "R"), 0: ("", "")}[side]
        name = {
            "mixamo": f"mixamorig:{long}{word[0].upper()}{word[1:]}",
            "blender": word + f".{short}" * bool(side),
            "game": word.replace(" ", "_") + f"_{short.lower()}" * bool(side),
            "mocap": f"{long}{word.title()}",
            "numbered": f"Bone.{number:03}",
        }[style]
        flip = np.array((side or 1, 1, 1))
        self.bones[name] = np.multiply(head, flip), np.multiply(tail, flip), parent, radius
        return name

    def line(self, word, points, parent, side=0, radius=0.04):
        for number, (head, tail) in enumerate(pairwise(points)):
            parent = self.add(f"{word} {number}", head, tail, parent, radius, side)
        return parent

    def limb(self, words, points, parent, side, sides, is_leg):
        """Add segments between the points, with twist bones, and return the last."""
        joints = []
        for word, head, tail in zip(words, points, points[1:], strict=False):
            middle, twist = (head + tail) / 2, self.traits["twist"] if len(words) == 2 else "none"
            radius = 0 if word == "shin" and self.traits["bare_shins"] else 0.04
            joints.append(parent := self.add(word, head, middle if twist == "in line" else tail, parent, radius, side))
            if twist != "none":
                twisting = self.add(f"{word} twist", middle, tail, parent, side=side)
                parent = twisting if twist == "in line" else parent
        sides = [np.cross(np.cross(b - a, each), b - a) for each, (a, b) in zip(sides, pairwise(points), strict=False)]
        sides = [each * (side, 1, 1) / np.linalg.norm(each) for each in sides]
        self.limbs.append(TrueLimb(joints, None, sides, is_leg))
        return parent

    def end(self, word, head, tail, parent, side, is_loose=False):
        name = self.add(word, head, tail, self.top if is_loose else parent, 0.04 * (not self.traits["bare_ends"]), side)
        self.limbs[-1] = self.limbs[-1]._replace(end=name)
        self.loose |= {name: parent} if is_loose else {}
        return name

    def straight(self, start, direction, lengths):
        """Return three joints in a line, but for the wobble."""
        aside = np.cross(direction, self.random.normal(size=3))
        aside *= np.tan(np.radians(self.traits["wobble"] / 2)) * min(lengths) / np.linalg.norm(aside)
        return [start, start + direction * lengths[0] + aside, start + direction * sum(lengths)]

    def biped(self):
        traits, uniform = self.traits, self.random.uniform
        thigh, upper, ankle, foot = uniform(0.25, 0.5), uniform(0.2, 0.33), uniform(0.06, 0.11), uniform(0.1, 0.18)
        shin, fore, hand = thigh * uniform(0.8, 1.15), upper * uniform(0.75, 1.1), upper * uniform(0.25, 0.4)
        if traits["stocky"]:
            thigh, shin, ankle = 0.23, 0.17, 0.13
        low = thigh + shin + ankle
        high, wide = low + uniform(0.35, 0.55), uniform(0.14, 0.22)
        hips = self.add("hips", (0, 0, low + 0.04), (0, 0, low + 0.1), self.top, 0.1)
        if traits["legs_on_spine"]:
            hips = self.add("waist", (0, 0, low + 0.07), (0, 0, low + 0.1), hips, 0.09)
        spine = [(0, 0, each) for each in np.linspace(low + 0.1, high + 0.04, self.random.integers(2, 6))]
        chest = self.line("spine", spine, hips, radius=0.1)
        head = self.line("head", [spine[-1], (0, 0, high + 0.14), (0, 0, high + 0.35)], chest, radius=0.08)
        if traits["extras"]:
            self.line("tail", [(0, 0.08 + 0.17 * each, low - 0.08 * each) for each in range(6)], hips)
        down = np.radians(traits["arms"])
        out = np.array((np.cos(down), 0, -np.sin(down)))
        arm = self.straight(np.array((wide, 0.01, high)), out, (upper, fore))
        leg = self.straight(np.array((uniform(0.07, 0.13), 0, low)), -UP, (thigh, shin))
        for side in (1, -1):
            if traits["extras"]:
                self.line("hair", [(0.1 + 0.03 * each, 0.1, high + 0.3 - 0.18 * each) for each in range(5)], head, side)
            parent = self.add("collar", (0.03, 0, high), arm[0], chest, side=side) if traits["collar"] else chest
            parent = self.limb(("upper", "fore"), arm, parent, side, [-FORWARD], False)
            if traits["sleeves"]:
                cuff = [arm[1] + out * fore * share + (0, 0.05, -0.02) for share in (0.5, 1.1, 1.6)]
                self.line("cuff", cuff, self.limbs[-1].joints[-1], side)
            if traits["hands"]:
                palm = self.end("hand", arm[2], knuckles := arm[2] + out * hand, parent, side)
                if traits["sword"]:
                    self.add("slot", knuckles - 0.04 * UP, knuckles + FORWARD, palm, 0.02, side)
                for number in range(5 * traits["fingers"]):
                    start = knuckles + FORWARD * 0.02 * (2 - number) - out * hand / 2 * (number == 0)
                    self.line(f"finger{number}", [start + out * 0.03 * each for each in range(4)], palm, side, 0.008)
            parent = self.add("pelvis", (0, 0, low + 0.04), leg[0], hips, side=side) if traits["hip_bones"] else hips
            parent = self.limb(("thigh", "shin"), leg, parent, side, [FORWARD], True)
            self.foot(leg[2], foot, parent, side)

    def foot(self, ankle, length, parent, side, word="foot"):
        ball = np.array((ankle[0], ankle[1] - length, 0.02))
        foot = self.end(word, ankle, ball, parent, side, self.traits["loose_feet"])
        if self.traits["toes"]:
            self.add(f"{word} toe", ball, ball + FORWARD * length / 2, foot, 0.02, side)

    def quadruped(self):
        traits, uniform = self.traits, self.random.uniform
        high, long, paw = uniform(0.5, 1.1), uniform(0.7, 1.2), uniform(0.05, 0.08)
        hips = self.add("hips", (0, 0, high + 0.1), (0, -0.1, high + 0.1), self.top, 0.1)
        spine = [(0, -each, high + 0.1) for each in np.linspace(0.1, long, self.random.integers(3, 6))]
        chest = self.line("spine", spine, hips, radius=0.1)
        head = self.line("head", [np.add(spine[-1], (0, -0.18 * each, 0.1 * each)) for each in range(4)], chest)
        self.line("tail", [(0, 0.1 + 0.15 * each, high - 0.06 * each) for each in range(6)], hips)
        fore = self.straight(np.array((0.15, -long, high)), -UP, np.array((0.5, 0.5)) * (high - paw))
        fore[1] = fore[1] - FORWARD * 0.12 * high * traits["blades"]
        zigzag = (0, 1), (-uniform(0.08, 0.18), 0.66), (uniform(0.08, 0.2), uniform(0.28, 0.38)), (0.05, 0)
        hind = [np.array((0.15, y * high, paw + z * (high - paw))) for y, z in zigzag]
        for side in (1, -1):
            if traits["extras"]:
                self.line("ear", [(0.06, -long - 0.4, high + 0.4 + 0.07 * each) for each in range(4)], head, side)
            start = fore[0] + ((-0.13, 0, -0.08) if traits["level_girdles"] else (-0.1, 0.03, 0.12))
            start = fore[0] + (-0.04, 0.2 * high, 0.35 * high) if traits["blades"] else start
            parent = self.add("collar", start, fore[0], chest, side=side) if traits["collar"] else chest
            self.foot(fore[2], 0.07, self.limb(("upper", "fore"), fore, parent, side, [-FORWARD], True), side, "hand")
            start = hind[0] + (-0.13, 0.03, -0.03)
            parent = self.add("haunch", start, hind[0], hips, side=side) if traits["level_girdles"] else hips
            parent = self.limb(("thigh", "shin", "hock"), hind, parent, side, [FORWARD, -FORWARD], True)
            self.foot(hind[3], 0.07, parent, side)

    def built(self):
        traits, random = self.traits, self.random
        parents = {parent for _, _, parent, _ in self.bones.values()} | set(self.loose.values())
        for name, (head, tail, _, _) in list(self.bones.items()):
            if traits["leaves"] and name not in parents:
                leaf = f"Bone.{len(self.bones):03}" if traits["naming"] == "numbered" else f"{name}_end"
                self.bones[leaf] = tail, 2 * tail - head, name, 0
        # The object undoes the axes and units of the file, and may then face any way.
        stored = Matrix.Rotation(random.choice([0, -np.pi / 2]), 4, "X") @ Matrix.Scale(1 / traits["scale"], 4)
        stored = Matrix.Rotation(random.integers(4) * np.pi / 2, 4, "Y") @ stored
        placed = Matrix.Translation((1, 2, 0)) @ Matrix.Rotation(random.choice([0, 0, np.pi, 1]), 4, "Z")
        rig = link("Character", bpy.data.armatures.new("Character"))
        rig.matrix_world = placed @ stored.inverted()
        bpy.context.view_layer.objects.active = rig
        bpy.ops.object.mode_set(mode="EDIT")
        for name, (head, tail, parent, _) in self.bones.items():
            bone = rig.data.edit_bones.new(name)
            tail = tail if traits["tails"] else head + random.normal(size=3) * 0.1
            bone.head, bone.tail, bone.roll = stored @ Vector(head), stored @ Vector(tail), random.uniform(-3, 3)
            bone.parent = rig.data.edit_bones.get(parent or "")
            bone.use_connect = bool(bone.parent and (bone.parent.tail - bone.head).length < 1e-9)
        bpy.ops.object.mode_set(mode="OBJECT")
        if traits["skin"]:
            self.add_skin(rig, stored)
        clips = [self.clip(rig, stored) for _ in range(2 * traits["clips"])]
        if traits["scattered"]:
            self.scatter(rig, clips)
        turn = np.array(placed.to_3x3())
        limbs = [limb._replace(sides=[turn @ side for side in limb.sides]) for limb in self.limbs]
        bpy.context.view_layer.update()
        return Character(rig, limbs, self.top or "", clips, traits)

    def scatter(self, rig, clips):
        """Hang what is below each limb's base from the root, and key it on every frame to stay where it was."""
        names = [each.name for limb in self.limbs for each in rig.data.bones[limb.joints[0]].children_recursive]
        frames, bones, poses = range(FRAMES[0], FRAMES[-1] + 1), rig.pose.bones, {}
        for clip, frame in product(clips, frames):
            show(rig, clip, frame)
            poses[clip, frame] = [bones[name].matrix.copy() for name in names]
        bpy.ops.object.mode_set(mode="EDIT")
        for bone in map(rig.data.edit_bones.get, names):
            bone.use_connect, bone.parent = False, rig.data.edit_bones.get(self.top or "")
        bpy.ops.object.mode_set(mode="OBJECT")
        for (clip, frame), matrices in poses.items():
            show(rig, clip, frame)
            for name, matrix in zip(names, matrices, strict=True):
                bones[name].matrix = matrix
                for channel in ("location", "rotation_quaternion"):
                    bones[name].keyframe_insert(channel, frame=frame)
        bpy.context.scene.frame_set(FRAMES[0])

    def add_skin(self, rig, stored):
        """Give each bone three rings of six vertices."""
        rings = {}
        for name, (head, tail, _, radius) in self.bones.items():
            axes = np.linalg.svd([tail - head])[2][1:] * radius
            circle = [np.array((np.cos(angle), np.sin(angle))) @ axes for angle in np.arange(6) * np.pi / 3]
            places = [head + share * (tail - head) + each for share in (0.1, 0.5, 0.95) for each in circle]
            rings |= {name: [stored @ Vector(each) for each in places]} if radius else {}
        skin = mesh("Skin", [place for places in rings.values() for place in places], parent=rig)
        skin.modifiers.new("Armature", "ARMATURE").object = rig
        for number, name in enumerate(rings):
            skin.vertex_groups.new(name=name).add(range(18 * number, 18 * number + 18), 1, "REPLACE")

    def clip(self, rig, stored):
        """Swing each limb, and fold its joints their own way from straight to far."""
        random, bones = self.random, rig.pose.bones
        rig.animation_data_create().action = None

        def turn(name, axis, angle, frame):
            own = bones[name].bone.matrix_local.to_3x3().transposed() @ stored.to_3x3() @ Vector(axis)
            bones[name].rotation_quaternion = Quaternion(own, angle)
            bones[name].keyframe_insert("rotation_quaternion", frame=frame)

        for frame, fold in zip(FRAMES, (0, 1.2, 0.5), strict=True):
            turn(next(name for name, bone in self.bones.items() if bone[3] == 0.1), random.normal(size=3), 0.2, frame)
            for limb in self.limbs:
                turn(limb.joints[0], random.normal(size=3), random.uniform(0.2, 0.8), frame)
                for before, joint, side in zip(limb.joints, limb.joints[1:], limb.sides, strict=False):
                    segment = self.bones[joint][0] - self.bones[before][0]
                    turn(joint, np.cross(side, segment), fold * random.uniform(0.6, 1), frame)
                if limb.end and limb.end not in self.loose:
                    turn(limb.end, random.normal(size=3), random.uniform(0, 0.4), frame)
        for frame in range(FRAMES[0], FRAMES[-1] + 1) if self.loose else ():  # As an exporter bakes IK.
            bpy.context.scene.frame_set(frame)
            for foot, shin in self.loose.items():
                carried = bones[shin].matrix @ bones[shin].bone.matrix_local.inverted()
                bones[foot].matrix = carried @ bones[foot].bone.matrix_local
                for channel in ("location", "rotation_quaternion"):
                    bones[foot].keyframe_insert(channel, frame=frame)
        rig.animation_data.action.use_fake_user = True
        bpy.context.scene.frame_set(FRAMES[0])
        return rig.animation_data.action
