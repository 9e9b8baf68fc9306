"""Bake the selected owners, and bring their live rig back."""

from typing import Any

import bpy
from bpy import props
from bpy.types import Operator, PoseBone, PropertyGroup

from ..addon.api.bake.bake import BakeResult, bake
from ..addon.api.bake.clips import bake_clips
from ..addon.api.bake.origins import source_of
from ..addon.api.bake.owners import LAST_FRAME, played_frames
from ..addon.api.bake.replay import noticeable_on
from ..addon.api.bake.succession import source_clips
from ..addon.api.bake.unbake import is_baked, unbake
from ..addon.api.wording import counted, listed
from ..addon.data.stacks import TransformRef
from ..addon.maths.tolerances import NOTICEABLE
from .names import TetherName
from .progress import showing_progress
from .selection import selected_owners
from .translation import Layout

_RANGE = ("frame_start", "frame_end")
_FRAME: dict[str, Any] = {"min": -LAST_FRAME, "max": LAST_FRAME, "options": {"SKIP_SAVE"}}
_SCOPES = (
    ("PRESENT", "Present", "Bake the selection as it plays now, over a range of frames"),
    ("CHOSEN", "Chosen", "Bake some of the armature's clips, each over its own range"),
    ("ALL", "All", "Bake all of the armature's clips, each over its own range"),
)
_NOTES = {
    False: ("A stretched limb has shear, which exports lose.", "Helpers are added to carry it."),
    True: ("Joints stay exact, and shear is given up.", "Goals and poles are put away until Unbake."),
}
_LIBRARY_NOTE = ("If linked bones must change, the armature", "gets a local copy of them until Unbake.")


class TetherClipChoice(PropertyGroup):
    """An action, by its name."""

    is_chosen: props.BoolProperty(name="Bake", description="Bake this clip", default=True)


class TETHER_OT_bake(Operator):
    """Key the shown motion of the selection and turn its stacks off, so that it plays and exports without Tether"""

    bl_idname = "tether.bake"
    bl_label = "Bake"
    bl_options = {"REGISTER", "UNDO"}

    frame_start: props.IntProperty(
        name="Start Frame", description="First frame to key; by default the scene's", **_FRAME
    )
    frame_end: props.IntProperty(name="End Frame", description="Last frame to key; by default the scene's", **_FRAME)
    clips: props.EnumProperty(name="Clips", description="What to bake", items=_SCOPES, options={"SKIP_SAVE"})
    actions: props.CollectionProperty(
        name="Actions", description="The chosen clips, by name", type=TetherName, options={"SKIP_SAVE"}
    )
    choices: props.CollectionProperty(type=TetherClipChoice, options={"HIDDEN", "SKIP_SAVE"})  # Clips to tick.
    keep_skeleton: props.BoolProperty(
        name="Keep Skeleton",
        description="Leave the skeleton as it came, without helpers, goals or poles, as games need. Shear is given up",
        options={"SKIP_SAVE"},
    )

    @classmethod
    def poll(cls: Any, context: Any) -> bool:
        cls.poll_message_set("Select objects in Object Mode, or bones in Pose Mode")
        return context.mode in {"OBJECT", "POSE"} and bool(selected_owners(context))

    def invoke(self, context: Any, _event: Any) -> Any:
        self._default_to(played_frames(_holders(context)))
        if len(rigs := _armatures(context)) == 1 and not (self.actions or self.choices):
            playing = rigs[0].animation_data and rigs[0].animation_data.action
            for clip in source_clips(rigs[0]):
                choice = self.choices.add()
                choice.name, choice.is_chosen = clip.action.name, clip.action in (playing, source_of(playing))
        return context.window_manager.invoke_props_dialog(self, confirm_text="Bake")

    def draw(self, context: Any) -> None:
        layout = Layout(self.layout)
        layout.use_property_split, layout.use_property_decorate = True, False
        if self.choices or self.clips != "PRESENT":
            layout.row().prop(self, "clips", expand=True)
        if self.clips == "PRESENT":
            column = layout.column(align=True)
            for name in _RANGE:
                column.prop(self, name)
        elif self.clips == "CHOSEN":
            grid = layout.box().grid_flow(columns=2, even_columns=True, align=True)
            grid.use_property_split = False
            for choice in self.choices:
                grid.prop(choice, "is_chosen", text=choice.name, translate=False)
        layout.prop(self, "keep_skeleton")
        notes = layout.column(align=True)
        notes.active = False
        for line in _NOTES[self.keep_skeleton] + _LIBRARY_NOTE * any(each.data.library for each in _armatures(context)):
            notes.label(text=line)

    def execute(self, context: Any) -> Any:
        self._default_to(range(context.scene.frame_start, context.scene.frame_end + 1))
        try:
            with showing_progress(context) as on_progress:
                results = self._bake(context, on_progress)
        except ValueError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        worst = max(results, key=lambda result: result.error)
        bones = sum(isinstance(owner, PoseBone) for owner in worst.owners)
        parts = {"bone": bones, "object": len(worst.owners) - bones}
        summary = "Baked " + " and ".join(counted(count, noun) for noun, count in parts.items() if count)
        summary += f" in {counted(len(results), 'clip')}" * (self.clips != "PRESENT")
        summary += f", with {counted(len(worst.helpers), 'shear helper')}" * bool(worst.helpers)
        summary += f". Largest error: {worst.error:.2g}"
        seen = NOTICEABLE if worst.error_channel else noticeable_on([worst.error_owner, *worst.owners])
        if is_off := worst.error > seen:
            summary += f", on {worst.error_channel or TransformRef.of(worst.error_owner)} at frame {worst.error_frame}"
            summary += f' of "{worst.action.name}"' * (self.clips != "PRESENT")
            summary += ". Keep Skeleton keeps the joints, but no shear" * self.keep_skeleton
        self.report({"WARNING" if is_off or worst.warning else "INFO"}, f"{summary}. {worst.warning}".rstrip())
        return {"FINISHED"}

    def _bake(self, context: Any, on_progress: Any) -> list[BakeResult]:
        options = {"keep_skeleton": self.keep_skeleton, "on_progress": on_progress}
        if self.clips == "PRESENT":
            return [bake(selected_owners(context), self.frame_start, self.frame_end, **options)]
        if len(rigs := _armatures(context)) != 1:
            raise ValueError("Select one armature, or bones of one, to bake its clips")
        ticked = [each for each in self.choices if each.is_chosen]
        chosen = [each.name for each in (*self.actions, *ticked)] if self.clips == "CHOSEN" else None
        if chosen == []:
            raise ValueError("No clip is chosen; tick at least one")
        return list(bake_clips(rigs[0], chosen, **options).values())

    def _default_to(self, frames: range) -> None:
        for name, frame in zip(_RANGE, (frames[0], frames[-1]), strict=True):
            if not self.properties.is_property_set(name):
                setattr(self, name, frame)


class TETHER_OT_unbake(Operator):
    """Bring back the live rig of the selection: its actions, constraints, drivers and parents"""

    bl_idname = "tether.unbake"
    bl_label = "Unbake"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls: Any, context: Any) -> bool:
        cls.poll_message_set("Select baked objects in Object Mode, or bones of a baked armature in Pose Mode")
        return context.mode in {"OBJECT", "POSE"} and any(map(is_baked, _holders(context)))

    def execute(self, context: Any) -> Any:
        before = set(bpy.data.actions.keys())
        try:
            owners = unbake(selected_owners(context))
        except ValueError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        holders = dict.fromkeys(owner.id_data for owner in owners)
        notes = [f"Made {listed(each.name for each in holders)} live again."]
        if gone := listed(sorted(before.difference(bpy.data.actions.keys()))):
            notes.append(f"{gone} went with the helpers; Bake makes the same again.")
        if any(map(is_baked, holders)):
            notes.append("What your edited bakes need, such as helpers, stays until you delete them and Unbake again.")
        self.report({"INFO"}, " ".join(notes))
        return {"FINISHED"}


def _holders(context: Any) -> list[Any]:
    return list(dict.fromkeys(owner.id_data for owner in selected_owners(context)))


def _armatures(context: Any) -> list[Any]:
    return [each for each in _holders(context) if each.type == "ARMATURE"]


CLASSES = (TetherClipChoice, TETHER_OT_bake, TETHER_OT_unbake)
