"""The Rig Limb and Rig Character operators."""

import json
from typing import Any

import bpy
import numpy as np
from bpy import props
from bpy.types import Operator, PropertyGroup

from ..addon.api.limb.carried import bones_carrying
from ..addon.api.limb.character import InPiecesError, rig_character
from ..addon.api.limb.hose import bones_bending
from ..addon.api.limb.layers import Layer, choices_in
from ..addon.api.limb.points import POINT_SIZE, add_points
from ..addon.api.limb.rigging import Limb, rig_pieces, suggested_control, suggested_options
from ..addon.api.limb.roots import is_cutout
from ..addon.api.wording import counted
from ..addon.data.grease_pencil import layers_in, name_of
from ..addon.data.stacks import Owner, TransformRef
from ..addon.kinds.core.stored import Constraint
from ..addon.kinds.limb.reach import Reach
from ..addon.kinds.limb.two_points import TwoPoints
from .names import TetherName
from .selection import selected_owners, set_selected
from .stack_operator import StackOperator

_SHARED = ("volume_mode", "depth_axis", "volume")
_POINTS_ONLY = ("roll", "skew")
_HOSE_ONLY = ("roundness", "flip")
_FRESH: Any = {"SKIP_SAVE"}  # What suited the last limb says nothing about the next.
_IK = "IK", "IK", "A goal that the hand or foot stays on, and a pole for the elbow or knee"
_OFFSET = "OFFSET", "Offset", "A goal and a pole that ride on the clips, and add to them"
_AUTO = "AUTO", "Automatic", "Choose what suits the pieces"
_AXES = {f"{sign}{name}": way * np.eye(3)[at] for at, name in enumerate("XYZ") for sign, way in (("+", 1), ("-", -1))}
_SOURCES = {"CLIPS": "As the clips bend it", "REST": "As it rests", "ANATOMY": "As such joints do", "": "Only a guess"}
_GUESSES = ("shape", "bend", "end", "twists", "holder")


def _menu(name: str) -> Any:
    setting: Any = TwoPoints.settings[name]
    # A pole has to be picked, which the redo panel cannot do.
    items = [(each.identifier, each.label, each.description) for each in setting.options if each.identifier != "POLE"]
    return _guess(setting.label, setting.description, *items)


def _guess(name: str, description: str, *items: tuple[str, str, str]) -> Any:
    return props.EnumProperty(name=name, description=description, items=[_AUTO, *items], options=_FRESH)


def _bones(_operator: Any, context: Any, _typed: str) -> list[str]:
    rig = context.active_object
    return list(rig.pose.bones.keys()) if rig and rig.pose else []


def _number(name: str, **bounds: float) -> Any:
    setting: Any = (Reach.settings | TwoPoints.settings)[name]
    shared: Any = {"name": setting.label, "description": setting.description, "default": setting.default, **bounds}
    return props.FloatProperty(subtype="FACTOR", **shared)


class TetherLayerChoice(PropertyGroup):
    use: props.BoolProperty(name="Use", description="Make this layer a piece of the limb")


class TETHER_OT_rig_limb(Operator):
    """Make the selected bones, art or Grease Pencil layers one stretchy limb, with controls to animate"""

    bl_idname = "tether.rig_limb"
    bl_label = "Rig Limb"
    bl_options = {"REGISTER", "UNDO"}

    control: props.EnumProperty(
        name="Control",
        description="How the limb is animated",
        items=(
            ("POINTS", "Points", "A point at each joint, with a piece stretched between each two"),
            _IK,
            _OFFSET,
            ("HOSE", "Hose", "A rubber hose: one drawing that curves to its goal, with a hand or without"),
            ("FK", "FK", "No goal: each piece turns at its joint, as a head, an ear or a tail does"),
        ),
        options=_FRESH,
    )
    layers: props.CollectionProperty(
        name="Layers", description="The Grease Pencil layers that are the pieces", type=TetherName, options=_FRESH
    )
    choices: props.CollectionProperty(type=TetherLayerChoice, options={"HIDDEN", "SKIP_SAVE"})  # Layers to tick.
    bendy: props.BoolProperty(
        name="Bendy", description="Curve smoothly through the joints and spread the twist, with B-Bones", options=_FRESH
    )
    shape: _guess(
        "Shape",
        "Whether the limb is a drawing",
        ("ROUND", "Round", "It reaches in any direction"),
        ("FLAT", "Flat", "It stays in the plane of its art"),
    )
    bend: _guess(
        "Bends To",
        "The axis of the world that the knee or elbow points along, with the character at rest",
        *((axis, axis, "") for axis in _AXES),
    )
    end: _guess(
        "End",
        "Where the goal goes",
        ("LAST", "Last Piece", "The last piece is the hand or foot"),
        ("TIP", "Its Tip", "The last piece bends too, and the end is what stands at its tip"),
    )
    twists: _guess(
        "Twist Bones",
        "Whether some of the selected bones only twist",
        ("NONE", "None", "Every selected bone bends"),
        ("SOME", "Some", "Bones between the joints stay straight, and share out the roll"),
    )
    holder: props.StringProperty(
        name="Hangs From", description="The bone that carries the goal and the pole", search=_bones, options=_FRESH
    )
    parent: props.StringProperty(
        name="Parent",
        description="The bone that the new bones hang from, if not the body",
        search=_bones,
        options=_FRESH,
    )
    roundness: _number("roundness", min=0, max=1)
    flip: props.BoolProperty(name="Flip", description="Bend the hose to its other side", options=_FRESH)
    suggested: props.StringProperty(options={"HIDDEN", "SKIP_SAVE"})  # The control, while the user has not chosen it.
    is_asking: props.BoolProperty(options={"HIDDEN", "SKIP_SAVE"})  # For the layers, which come before the options.
    guessed: props.StringProperty(default="{}", options={"HIDDEN", "SKIP_SAVE"})  # The last guesses, as JSON.
    volume_mode: _menu("volume_mode")
    depth_axis: _menu("depth_axis")
    roll: _menu("roll")
    volume: _number("volume", soft_min=-1, soft_max=2)
    skew: _number("skew", min=0, max=1)
    point_size: props.FloatProperty(
        name="Control Size",
        description="The radius of the controls, as a share of a piece's length",
        default=POINT_SIZE,
        min=0.01,
        soft_max=0.5,
        subtype="FACTOR",
    )
    reverse: props.BoolProperty(name="Reverse", description="Start the limb at its other end", options=_FRESH)
    disconnect: props.BoolProperty(
        name="Disconnect",
        description="Turn Connected off on the limb's bones, so that their heads can follow the points",
        default=True,
        options=_FRESH,
    )
    from_bones: props.BoolProperty(options={"HIDDEN", "SKIP_SAVE"})  # For the redo panel: art ends in Pose Mode too.

    @classmethod
    def poll(cls: Any, context: Any) -> bool:
        cls.poll_message_set("Select a limb's pieces in Object Mode, or its bones in Pose Mode")
        return context.mode in ("OBJECT", "POSE") and bool(selected_owners(context))

    def draw(self, _context: Any) -> None:
        layout: Any = self.layout
        layout.row().prop(self, "control", expand=True)
        layout.use_property_split, layout.use_property_decorate = True, False
        column = layout.column(heading="Layers", align=True)
        for layer in self.choices:
            column.prop(layer, "use", text=layer.name, translate=False)
        if self.control in ("IK", "OFFSET") and (guessed := json.loads(self.guessed)):
            self._draw_guesses(layout, guessed)
        for name in () if self.is_asking else self._options():
            layout.prop(self, name, **({"icon": "BONE_DATA", "placeholder": "The body"} if name == "parent" else {}))

    def _options(self) -> list[str]:
        """Name the options that act under the chosen control."""
        has_points, is_hose, is_art = self.control == "POINTS", self.control == "HOSE", not self.from_bones
        acts = dict.fromkeys(_HOSE_ONLY, is_hose) | {"bendy": not (self.layers or self.choices or is_hose)}
        acts |= dict.fromkeys(_SHARED, self.control != "FK") | dict.fromkeys(_POINTS_ONLY, has_points)
        acts |= {
            "point_size": self.control != "FK",
            "reverse": has_points or is_art,
            "parent": is_art and not has_points,
        }
        acts["depth_axis"] &= has_points or self.shape != "ROUND"
        return [name for name, does in (acts | {"disconnect": has_points and not is_art}).items() if does]

    def check(self, context: Any) -> bool:
        """Have the control follow the ticked layers, until the user picks one."""
        ticked = [Layer(selected_owners(context)[0], layer.name) for layer in self.choices if layer.use]
        if self.control == self.suggested and ticked:
            self.control = self.suggested = suggested_control(ticked)
        return True

    def _draw_guesses(self, layout: Any, guessed: dict[str, str]) -> None:
        for name in _GUESSES[:-1]:
            if getattr(self, name) != "AUTO":
                described: Any = self.properties.bl_rna.properties[name]
                split = layout.split(factor=0.4)
                split.alignment, split.use_property_split = "RIGHT", False
                split.label(text=described.name)
                row = (column := split.column()).row(align=True)
                for item in described.enum_items[1:]:
                    row.prop_enum(self, name, item.identifier)
                if name == "bend" and self.bend == guessed.get("bend"):
                    column.label(text=_SOURCES[guessed["source"]], icon="INFO")
        layout.prop(self, "holder", icon="BONE_DATA", placeholder="Nothing")
        layout.separator()

    def invoke(self, context: Any, event: Any) -> Any:
        owners = selected_owners(context)
        choices = choices_in(owners[0]) if context.mode == "OBJECT" and len(owners) == 1 else []
        hoses = bones_bending(owners[0]) if choices else {}
        choices = [each for each in choices if hoses.keys().isdisjoint(map(name_of, each.members))]
        asks_for_layers = len(layers_in(owners[0]) if choices else ()) > 1 and not self.layers
        is_chosen = self.properties.is_property_set("control")
        suggested = suggested_options(list(map(TransformRef.of, owners)))
        if asks_for_layers or self.layers:
            suggested["control"] = suggested_control([Layer(owners[0], each.name) for each in self.layers])
        for name, value in suggested.items():
            if not self.properties.is_property_set(name):
                setattr(self, name, value)
        if asks_for_layers:
            self.is_asking, self.suggested = True, "" if is_chosen else self.control
            for choice in choices:
                self.choices.add().name = choice.name
            return context.window_manager.invoke_props_dialog(self, title="Tick the limb's layers", confirm_text="Rig")
        bones = context.selected_pose_bones if context.mode == "POSE" else ()
        if self.control == "POINTS" and any(each.bone.use_connect for each in bones):
            message = "A connected bone cannot follow a point. Parenting is kept."
            return context.window_manager.invoke_confirm(
                self, event, title="Disconnect the limb's bones?", message=message, confirm_text="Disconnect and Rig"
            )
        return self.execute(context)

    def execute(self, context: Any) -> Any:
        self.is_asking, self.suggested = False, ""
        self.from_bones, has_points = context.mode == "POSE", self.control == "POINTS"
        options = {"bendy", "reverse", *self._options()}
        chosen = {name: value for name in options if (value := getattr(self, name)) != "AUTO"}
        layers = [*self.layers.keys(), *(layer.name for layer in self.choices if layer.use)]
        try:
            if self.choices and not layers and not has_points:
                raise ValueError("Tick the limb's layers, with its hand or foot")
            owners, corrected = selected_owners(context), {} if self.control in ("POINTS", "FK") else self._corrected()
            pieces = list(map(TransformRef.of, owners))
            limb = rig_pieces(owners, self.control, layers=layers, **chosen, **_options_for(corrected))
        except ValueError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        self._show_guesses(limb, pieces, corrected)
        handle = TransformRef.of(limb.controls[-1 if has_points else 0])
        _select_only(handle, context)
        self.report({"WARNING" if limb.warning else "INFO"}, limb.warning or f"Rigged it. Pose {handle}")
        return {"FINISHED"}

    def _corrected(self) -> dict[str, str]:
        """Return what the user has changed. The rest is guessed afresh, as it must be for Repeat Last."""
        guessed, is_set = json.loads(self.guessed), self.properties.is_property_set
        values = {name: getattr(self, name) for name in _GUESSES if is_set(name)}
        return {name: value for name, value in values.items() if value not in ("AUTO", guessed.get(name))}

    def _show_guesses(self, limb: Limb, pieces: list[TransformRef], corrected: dict[str, str]) -> None:
        if (guesses := limb.guesses) is None or self.control == "HOSE":
            return
        has_joints = self.from_bones and len(limb.pieces) > 3
        shown = {
            "shape": "FLAT" if guesses.is_flat else "ROUND",
            "bend": max(_AXES, key=lambda axis: _AXES[axis] @ guesses.bend) if any(guesses.bend) else "AUTO",
            "end": "LAST" if TransformRef.of(limb.pieces[-1]) in pieces or not self.from_bones else "TIP",
            "twists": "AUTO" if not has_joints else "SOME" if guesses.twist_bones else "NONE",
            "holder": guesses.holder,
        }
        shown = {name: value for name, value in shown.items() if name not in corrected}
        for name, value in shown.items():
            setattr(self, name, value)
        source = {"source": guesses.bend_source} if "bend" in shown else {}
        self.guessed = json.dumps(json.loads(self.guessed) | shown | source)


_JOIN_UP = (
    "These limbs are in pieces: their bones do not hang from one another.",
    "Join Up gives them new parents, and rewrites their keys in every clip.",
    "The clips play as before, but one that you import later will not,",
    "and an export will have the new hierarchy.",
)


class TETHER_OT_rig_character(Operator):
    """Find the arms and legs of the active armature, and give each a goal and a pole. Every clip plays as before"""

    bl_idname = "tether.rig_character"
    bl_label = "Rig Character"
    bl_options = {"REGISTER", "UNDO"}

    control: _guess("Control", "How the limbs are animated. It starts as Offset if there are clips", _IK, _OFFSET)
    limits: props.BoolProperty(
        name="Joint Limits",
        description="Give each joint that the clips turn a limit that holds them all",
        options=_FRESH,
    )
    join_up: props.BoolProperty(
        name="Join Up",
        description="Give new parents to the bones of limbs that are in pieces, and rewrite their keys in every clip",
        options=_FRESH,
    )
    is_asking = False

    @classmethod
    def poll(cls: Any, context: Any) -> bool:
        cls.poll_message_set("Select a character's armature or its mesh, in Object Mode or Pose Mode")
        rig = _armature_of(context.active_object)
        return context.mode in ("OBJECT", "POSE") and rig is not None and not is_cutout(rig)

    def invoke(self, context: Any, event: Any) -> Any:
        return self._rig(context, may_ask=True)

    def draw(self: Any, context: Any) -> None:
        if self.is_asking:
            column = self.layout.column(align=True)
            for line in _JOIN_UP:
                column.label(text=line)
            return
        self.layout.use_property_split = True
        for name in ("control", "limits", "join_up"):
            self.layout.prop(self, name)

    def execute(self, context: Any) -> Any:
        self.is_asking = False
        return self._rig(context, may_ask=False)

    def _rig(self, context: Any, *, may_ask: bool) -> Any:
        rig, control = _armature_of(context.active_object), None if self.control == "AUTO" else self.control
        try:
            character = rig_character(rig, control, self.limits, self.join_up)
        except ValueError as error:
            if may_ask and isinstance(error, InPiecesError):
                self.join_up = self.is_asking = True
                return context.window_manager.invoke_props_dialog(self, width=380, confirm_text="Join Up")
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        if character.limbs:
            _select_only(TransformRef.of(character.limbs[0].controls[0]), context)
        done = f"Rigged {counted(len(character.limbs), 'limb')}."
        self.report({"WARNING" if character.warning else "INFO"}, f"{done} {character.warning}".strip())
        return {"FINISHED"}


class TETHER_OT_add_points(StackOperator):
    """Make the points that this limb lacks, at the ends of its piece"""

    bl_idname = "tether.add_points"
    bl_label = "Make Points"

    def edit(self, context: Any, owner: Owner, constraint: Constraint) -> None:
        add_points(owner, constraint)


def _options_for(corrected: dict[str, str]) -> dict[str, Any]:
    """Return the redo panel's corrections as `rig_pieces` takes them."""
    options: dict[str, Any] = {name: corrected[name] for name in ("end", "holder") if name in corrected}
    if "shape" in corrected:
        options["planar"] = corrected["shape"] == "FLAT"
    if "bend" in corrected:
        options["bend"] = _AXES[corrected["bend"]].tolist()
    if "twists" in corrected:
        options["twists"] = corrected["twists"] == "SOME"
    return options


def _armature_of(active: Any) -> Any:
    """Return an armature, the one that moves a mesh, or the one below an importer's empty."""
    if active is None or active.type == "ARMATURE":
        return active
    below = [each for each in active.children_recursive if each.type == "ARMATURE"] if active.type == "EMPTY" else []
    return below[0] if len(below) == 1 else next((bone.object for bone in bones_carrying(active)), None)


def _select_only(control: TransformRef, context: Any) -> None:
    """Leave a control ready to be grabbed."""
    if context.mode == "OBJECT":
        for each in context.selected_objects:
            each.select_set(False)
        control.object.select_set(True)
        context.view_layer.objects.active = control.object
    if control.bone:
        bpy.ops.object.mode_set(mode="POSE")
        for bone in control.object.pose.bones:
            set_selected(bone, bone.name == control.bone)
        control.object.data.bones.active = control.owner.bone


CLASSES = (TetherLayerChoice, TETHER_OT_rig_limb, TETHER_OT_rig_character, TETHER_OT_add_points)
