"""Seeded random edits of a scene, as a long day's work would make them."""

import random
from pathlib import Path

import bpy
import numpy as np
import tether
from scenes import armature, cube, empty, skin
from tether.addon.data.animation import curves_in
from tether.addon.data.registry import entries
from tether.addon.data.stacks import TransformRef, find_stack
from tether.addon.engine.helpers.carriers import remove_carriers

MOST_OBJECTS = 24
MOST_TIMED = 4  # With more that hang from each other, sampling takes most of the soak's time.
QUICK_SPRING = {"frequency": 20, "damping": 0.7}  # It looks back three frames, which every edit samples again.
TETHERS_EDITS = {"edit_add", "edit_add_any", "edit_remove", "edit_reorder", "edit_setting", "edit_delete_carrier"}


class Soak:
    """Each `edit_` method is one thing that a user might do. Nothing is kept between them but names.

    Without Tether its own edits are skipped, and all others are the same.
    """

    def __init__(self, seed, folder, with_tether=True):
        self.random = random.Random(seed)
        self.seed, self.with_tether, self.steps, self.made = seed, with_tether, 0, 0
        self.path = str(Path(folder) / "soak.blend")
        self.undoable = 0
        bpy.ops.wm.read_homefile(use_empty=True)
        for _ in range(6):
            self.edit_make_object()
        self.edit_make_rig()
        self.number_new_objects()
        bpy.ops.ed.undo_push()

    def step(self):
        """Make one edit, and return its name."""
        self.steps += 1
        self.random.seed(f"{self.seed} {self.steps}")
        edits = [name for name in dir(self) if name.startswith("edit_")]
        name = self.random.choice(
            edits + ["edit_add", "edit_move_owner", "edit_scrub", "edit_type_frame", "edit_setting"] * 3
        )
        if self.with_tether or name not in TETHERS_EDITS:
            getattr(self, name)()
        self.number_new_objects()
        if name not in {"edit_undo", "edit_save_and_reload"}:
            bpy.ops.ed.undo_push()
            self.undoable += 1
        return name

    def number_new_objects(self):
        """Names will not do for telling objects apart: a deleted target keeps its own."""
        for each in sorted((each for each in bpy.context.scene.objects if "serial" not in each), key=lambda o: o.type):
            each["serial"] = self.made = self.made + 1

    def vector(self, size=2.0):
        return tuple(self.random.uniform(-size, size) for _ in range(3))

    def object(self, kind=None):
        found = [each for each in objects() if kind in (None, each.type)]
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
        colliding = {"points": [self.object()], "spring_radius": 0.2}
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
                ("SPRING", {"spring_links": pick((1, 1, 2)), **QUICK_SPRING, **colliding}),
                ("ATTACH", {"target": self.owner(), "frame_start": pick((1, 4)), "frame_end": pick((6, 99))}),
            ]
        )
        self.add(kind, influence=pick((1, 0.6)), **settings)

    def edit_add_any(self):
        """Any kind, with any of its settings."""
        entry = entries[self.random.choice([name for name, each in entries.items() if each.kind.group] + ["REACH"] * 2)]
        settings = {
            name: self.value_for(setting)
            for name, setting in entry.settings.items()
            if not setting.hidden and self.random.random() < (0.8 if isinstance(setting, tether.Reference) else 0.25)
        }
        settings |= QUICK_SPRING if "frequency" in entry.settings else {}
        if entry.kind.geometry_types:
            settings["geometry"] = {"type": self.random.choice(entry.kind.geometry_types)}
            if settings["geometry"]["type"] == "MESH":
                settings["geometry"]["object"] = self.object("MESH")
        self.add(entry.kind.kind, **settings)

    def add(self, kind, **settings):
        timed = sum(entries[constraint.kind].kind.reads_time for _, constraint in all_constraints())
        if timed < MOST_TIMED or not entries[kind].kind.reads_time:
            tether.add(self.owner(), kind, **settings)

    def value_for(self, setting):
        if isinstance(setting, tether.Reference):
            return self.object(setting.object_types[0]) if setting.object_types else self.owner()
        if isinstance(setting, tether.Menu):
            return self.random.choice(setting.options).identifier
        if isinstance(setting, tether.Toggle):
            values = [self.random.random() < 0.5 for _ in np.ravel(setting.default)]
        else:
            draw = self.random.randint if isinstance(setting, tether.Integer) else self.random.uniform
            values = [draw(max(setting.minimum, -2), min(setting.maximum, 3)) for _ in np.ravel(setting.default)]
        return values if isinstance(setting.default, tuple) else values[0]

    def edit_remove(self):
        for _ in range(2 + len(all_constraints()) // 8):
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
                    (stack, "meet_all", self.random.random() < 0.5),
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

    def edit_custom_property(self):
        self.owner()[self.random.choice(("size", "tether_anchor", "Tether"))] = self.random.random()

    def edit_inheritance(self):
        if bone := getattr(self.owner(), "bone", None):
            bone.inherit_scale = self.random.choice(("FULL", "NONE", "AVERAGE", "ALIGNED"))
            bone.use_local_location, bone.use_inherit_rotation = (self.random.random() < 0.6 for _ in range(2))

    def edit_hide(self):
        self.object().hide_viewport = self.random.random() < 0.3

    def edit_animate_visibility(self):
        chosen, name = self.object(), self.random.choice(("hide_viewport", "hide_render"))
        if self.random.random() < 0.3:
            chosen.driver_add(name).driver.expression = f"frame == {self.random.randint(1, 20)}"
        else:
            for is_hidden in (True, False):
                setattr(chosen, name, is_hidden)
                chosen.keyframe_insert(name, frame=self.random.randint(1, 20))

    def edit_rename(self):
        owner = self.owner()
        getattr(owner, "bone", owner).name = self.random.choice(('a"b', "腕", "c\\d", "Thing", "Goal.R"))

    def edit_duplicate(self):
        if len(bpy.context.scene.objects) < MOST_OBJECTS:
            self.select(self.object(), self.object())
            bpy.ops.object.duplicate(linked=self.random.random() < 0.3)
            for copy in objects():
                if copy.select_get():
                    copy["serial"] = self.made = self.made + 1
                    unshare_settings_action(copy)

    def edit_delete(self):
        if len(bpy.context.scene.objects) > 6:
            doomed = self.object()
            self.select(doomed)
            bpy.ops.object.delete("EXEC_DEFAULT", True) if self.random.random() < 0.5 else bpy.data.objects.remove(
                doomed
            )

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

    def edit_type_frame(self):
        """As the Timeline does it: the next update plays the frame."""
        bpy.context.scene.frame_current = self.random.randint(1, 20)
        bpy.context.view_layer.update()

    def reload(self):
        bpy.ops.wm.save_as_mainfile(filepath=self.path)
        bpy.ops.wm.open_mainfile(filepath=self.path)
        bpy.ops.ed.undo_push()
        self.undoable = 0

    def select(self, *selected):
        bpy.context.view_layer.update()
        for each in bpy.context.view_layer.objects:
            each.select_set(each in selected)


def unshare_settings_action(copy):
    """Without Tether there is no action that keys only settings, and so later keys would not be shared through it."""
    animation = copy.animation_data
    action = animation and animation.action
    if action and all(curve.data_path.startswith("tether.") for curve in curves_in(action, animation)):
        animation.action = action.copy()


def objects():
    return sorted(bpy.context.scene.objects, key=lambda each: each["serial"])


def owners():
    return [owner for each in objects() for owner in (each, *(each.pose.bones if each.pose else ()))]


def all_constraints():
    stacks = [(owner, find_stack(TransformRef.of(owner))) for owner in owners()]
    return [(owner, constraint) for owner, stack in stacks if stack for constraint in stack.constraints]
