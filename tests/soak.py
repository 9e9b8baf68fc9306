"""Seeded random edits of a scene, as a long day's work would make them.

Run a full soak with: python3 tools/run.py tests/soak.py SEED EDITS
"""

import random
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import bpy
import numpy as np
import tether
from scenes import armature, assert_near, cube, empty, shown, skin
from tether.addon.data.stacks import TransformRef, find_stack
from tether.addon.engine.helpers.carriers import remove_carriers
from tether.addon.engine.solver import Solver

MOST_OBJECTS = 24


class Soak:
    """Each `edit_` method is one thing that a user might do. Nothing is kept between them but names."""

    def __init__(self, seed, folder):
        self.random = random.Random(seed)
        self.path = str(Path(folder) / "soak.blend")
        self.undoable = 0
        bpy.ops.wm.read_homefile(use_empty=True)
        for _ in range(6):
            self.edit_make_object()
        self.edit_make_rig()
        bpy.ops.ed.undo_push()

    def step(self):
        """Make one edit, and return its name."""
        edits = [name for name in dir(self) if name.startswith("edit_")]
        name = self.random.choice(edits + ["edit_add", "edit_move_owner", "edit_scrub", "edit_setting"] * 3)
        getattr(self, name)()
        if name not in {"edit_undo", "edit_save_and_reload"}:
            bpy.ops.ed.undo_push()
            self.undoable += 1
        return name

    def vector(self, size=2.0):
        return tuple(self.random.uniform(-size, size) for _ in range(3))

    def object(self, kind=None):
        found = sorted((each for each in bpy.context.scene.objects if kind in (None, each.type)), key=lambda o: o.name)
        return self.random.choice(found) if found else None

    def owner(self):
        chosen = self.object("ARMATURE" if self.random.random() < 0.4 else None) or self.object()
        return self.random.choice(chosen.pose.bones) if chosen.pose and self.random.random() < 0.9 else chosen

    def constrained(self):
        choices = all_constraints()
        return self.random.choice(choices) if choices else (None, None)

    def edit_make_object(self):
        if len(bpy.context.scene.objects) < MOST_OBJECTS:
            self.random.choice((empty, cube))("Thing", location=self.vector(), rotation_euler=self.vector())

    def edit_make_rig(self):
        if len([each for each in bpy.context.scene.objects if each.pose]) < 2:
            bones = {"Root": (self.vector(), self.vector())}
            for name in ("Arm.L", "Hand.L", "Goal.L", "Tail"):
                bones[name] = self.vector(), self.vector(), self.random.choice(list(bones))
            rig = armature(bones, location=self.vector())
            skin(cube("Skin"), rig, {"Arm.L": range(4), "Tail": range(4, 8)})

    def edit_add(self):
        pick, surface = self.random.choice, self.object("MESH")
        soft = {"limit_behaviour": pick(("HARD_STOP", "SLOW_DOWN", "DAMPED"))}
        on_target = {"source": "TARGET", "target": self.owner()}
        kind, settings = pick(
            [
                ("KEEP_IN_VOLUME", {"geometry": {"type": pick(("SPHERE", "BOX", "CAPSULE"))}, **on_target, **soft}),
                ("KEEP_IN_VOLUME", {"geometry": {"radius": 2}, "switch": self.owner()}),
                ("KEEP_ON_SHAPE", {"geometry": {"type": pick(("DISC", "LINE", "PLANE"))}, **on_target, **soft}),
                ("KEEP_ON_SHAPE", {"geometry": {"type": "MESH", "object": surface}}),
                ("SNAP_TO_POINTS", {"points": [self.vector(), self.object()], "stay_within_limits": False}),
                ("HOLD_POSITION", {"position": self.vector()}),
                ("LIMIT_ROTATION", soft),
                ("LIMIT_CONE", soft),
                ("TWO_POINTS", {"target": self.owner(), "second_target": self.owner(), "distance_max": 2}),
                ("COMPOSITE", {"target": self.owner()}),
            ]
        )
        tether.add(self.owner(), kind, influence=pick((1, 0.6)), **settings)

    def edit_remove(self):
        for _ in range(2):
            owner, constraint = self.constrained()
            if constraint:
                tether.remove(owner, constraint)

    def edit_reorder(self):
        owner, constraint = self.constrained()
        if constraint:
            tether.move(owner, constraint, 0)

    def edit_setting(self):
        owner, constraint = self.constrained()
        if constraint:
            stack = tether.stack(owner)
            struct, name, value = self.random.choice(
                [
                    (constraint, "influence", self.random.random()),
                    (constraint, "enabled", self.random.random() < 0.7),
                    (constraint, "region", self.random.choice(("INSIDE", "OUTSIDE"))),
                    (constraint.geometry, "center", self.vector(1)),
                    (stack, "influence", self.random.random()),
                    (stack, "space", self.random.choice(("LOCAL", "WORLD"))),
                ]
            )
            setattr(struct, name, value)
            if self.random.random() < 0.5:
                struct.keyframe_insert(name)

    def edit_move_owner(self):
        owner, name = self.owner(), self.random.choice(("location", "location", "rotation_euler", "scale"))
        owner.rotation_mode = self.random.choice(("XYZ", "ZXY"))
        setattr(owner, name, 1 + np.array(self.vector(0.3)) if name == "scale" else self.vector())
        if self.random.random() < 0.6:
            owner.keyframe_insert(name)

    def edit_parent(self):
        child, parent = self.object(), self.owner()
        if parent.id_data not in (child, *child.children_recursive):
            child.parent = parent.id_data if self.random.random() < 0.7 and not child.pose else None
            child.parent_type = "BONE" if child.parent and parent != parent.id_data else "OBJECT"
            child.parent_bone = parent.name

    def edit_native_constraint(self):
        owner = self.owner()
        if native := [each for each in owner.constraints if each.type == "LIMIT_LOCATION"]:
            owner.constraints.remove(native[0])
        else:
            limit = owner.constraints.new("LIMIT_LOCATION")
            limit.use_max_x, limit.max_x = True, self.random.uniform(-1, 1)

    def edit_inheritance(self):
        if bone := getattr(self.owner(), "bone", None):
            bone.inherit_scale = self.random.choice(("FULL", "NONE", "AVERAGE", "ALIGNED"))
            bone.use_local_location, bone.use_inherit_rotation = (self.random.random() < 0.6 for _ in range(2))

    def edit_hide(self):
        self.object().hide_viewport = self.random.random() < 0.3

    def edit_rename(self):
        owner = self.owner()
        getattr(owner, "bone", owner).name = self.random.choice(('a"b', "腕", "c\\d", "Thing", "Goal.R"))

    def edit_duplicate(self):
        if len(bpy.context.scene.objects) < MOST_OBJECTS:
            self.select(self.object(), self.object())
            bpy.ops.object.duplicate(linked=self.random.random() < 0.3)

    def edit_delete(self):
        if len(bpy.context.scene.objects) > 6:
            doomed = self.object()
            self.select(doomed)
            bpy.ops.object.delete() if self.random.random() < 0.5 else bpy.data.objects.remove(doomed)

    def edit_delete_carrier(self):
        owner, constraint = self.constrained()
        if constraint:
            remove_carriers(owner)

    def edit_undo(self):
        if self.undoable > 1:
            bpy.ops.ed.undo()
            self.undoable = min(self.undoable - 1, 8)
            if self.random.random() < 0.5:
                bpy.ops.ed.redo()

    def edit_save_and_reload(self):
        if self.random.random() < 0.3:
            self.reload()

    def edit_scrub(self):
        bpy.context.scene.frame_set(self.random.randint(1, 20))

    def reload(self):
        bpy.ops.wm.save_as_mainfile(filepath=self.path)
        bpy.ops.wm.open_mainfile(filepath=self.path)
        bpy.ops.ed.undo_push()
        self.undoable = 0

    def select(self, *objects):
        bpy.context.view_layer.update()
        for each in bpy.context.view_layer.objects:
            each.select_set(each in objects)


def owners():
    objects = sorted(bpy.context.scene.objects, key=lambda each: each.name)
    return [owner for each in objects for owner in (each, *(each.pose.bones if each.pose else ()))]


def all_constraints():
    stacks = [(owner, find_stack(TransformRef.of(owner))) for owner in owners()]
    return [(owner, constraint) for owner, stack in stacks if stack for constraint in stack.constraints]


def poses():
    """What is shown of every object and bone that is not hidden."""
    return np.array([shown(owner) for owner in owners() if not owner.id_data.hide_viewport]).reshape(-1, 4, 4)


@contextmanager
def plain_route():
    Solver.is_plain = True
    try:
        yield
    finally:
        Solver.is_plain = False


def assert_same_poses(actual, expected):
    assert np.isfinite(actual).all()
    assert_near(actual, expected, 1e-3 * max(1, np.abs(expected).max(initial=0)))


def soak(seed, edits, folder):
    """Edit at random, then compare the poses of some frames with those of the saved file, freshly loaded."""
    editor = Soak(seed, folder)
    for _ in range(edits):
        editor.step()
        if editor.random.random() < 0.7:
            assert np.isfinite(poses()).all()

    def play():
        return np.array([bpy.context.scene.frame_set(frame) or poses() for frame in (3, 17, 9)])

    before = play()
    editor.reload()
    assert_near(play(), before, 1e-5)
    return len(all_constraints())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        print(f"The soak ended well, with {soak(int(sys.argv[1]), int(sys.argv[2]), temporary)} constraints")
