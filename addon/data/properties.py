"""Turn declared settings into Blender properties that can be keyed, driven and overridden."""

from collections.abc import Callable, Mapping
from typing import Any

from bpy import props
from bpy.types import Object

from ..kinds.core.settings import Integer, Menu, Number, Reference, Setting, Toggle, VertexGroup
from . import edits, resting

# Without one of its own, Blender's dictionaries give a label the meaning that the word has elsewhere in Blender.
TRANSLATION_CONTEXT = "Tether"
OVERRIDABLE: Any = {"LIBRARY_OVERRIDABLE"}
# Overrides match items by index, as keys do, so renaming one changes nothing.
INSERTABLE: Any = {"LIBRARY_OVERRIDABLE", "USE_INSERTION", "NO_PROPERTY_NAME"}
HIDDEN: Any = {"HIDDEN"}
BROWSABLE: Any = {"HIDDEN", "LIBRARY_EDITABLE"}  # So that a linked stack can be looked through.

_SUBTYPES = {"NONE": "NONE", "LENGTH": "DISTANCE", "ANGLE": "ANGLE", "FACTOR": "FACTOR"}
_XYZ_SUBTYPES = {"NONE": "XYZ", "LENGTH": "TRANSLATION", "ANGLE": "EULER", "FACTOR": "XYZ"}
_UNITS = {"LENGTH": "LENGTH", "ANGLE": "ROTATION"}


def declare(settings: Mapping[str, Setting]) -> dict[str, Any]:
    """Return the annotations that give a PropertyGroup these settings."""
    annotations = {name: _property(name, setting) for name, setting in settings.items()}
    annotations["resting"] = props.StringProperty(options=HIDDEN, override=OVERRIDABLE)
    for name, setting in settings.items():
        if isinstance(setting, Reference) and setting.bone:
            annotations[setting.bone] = props.StringProperty(
                name="Bone",
                description=f"The bone to use when {setting.label} is an armature",
                override=OVERRIDABLE,
                update=_reference_callback(name),
            )
    return annotations


def _keyable_callback(name: str, note: Callable[[Any], None]) -> Callable[[Any, Any], None]:
    def setting_edited(group: Any, _context: Any) -> None:
        if not edits.log.is_quiet:
            note(group.id_data)
            resting.note_edit(group, name)

    return setting_edited


def structure_edited(group: Any, _context: Any) -> None:
    """Serve as the `update` of a property that changes what is solved, not only with which numbers."""
    if not edits.log.is_quiet:
        edits.note_structure_edit(group.id_data)


def _reference_callback(name: str) -> Callable[[Any, Any], None]:
    def reference_edited(group: Any, _context: Any) -> None:
        if not edits.log.is_quiet:
            edits.note_structure_edit(group.id_data)
            for listener in edits.log.reference_listeners:
                listener(group, name)

    return reference_edited


def _property(name: str, setting: Setting) -> Any:
    shared: dict[str, Any] = {"name": setting.label, "description": setting.description, "override": OVERRIDABLE}
    shared["translation_context"] = TRANSLATION_CONTEXT
    if isinstance(setting, Reference):
        types = setting.object_types

        def suits(_group: Any, candidate: Any) -> bool:
            return not types or candidate.type in types

        return props.PointerProperty(
            type=Object,
            poll=suits,
            update=_reference_callback(name),
            **shared,
        )
    if isinstance(setting, VertexGroup):
        return props.StringProperty(update=structure_edited, **shared)
    if setting.hidden or setting.is_structural:
        shared["options"] = HIDDEN if setting.hidden else set()
        shared["update"] = structure_edited
    else:
        note = edits.note_structure_edit if isinstance(setting, Menu) else edits.note_number_edit
        shared["update"] = _keyable_callback(name, note)
    return plain_property(setting, **shared)


def plain_property(setting: Setting, **options: Any) -> Any:
    """Return the property for a menu, a number or a toggle. An operator can have it too."""
    shared = {"name": setting.label, "description": setting.description, **options}
    if isinstance(setting, Menu):
        items = [(option.identifier, option.label, option.description, option.number) for option in setting.options]
        return props.EnumProperty(items=items, default=setting.default, **shared)

    assert isinstance(setting, Number | Integer | Toggle)
    shared["default"] = setting.default
    size = len(setting.default) if isinstance(setting.default, tuple) else 0
    if size:
        shared.update(size=size, subtype="XYZ" if size == 3 else "NONE")
    if isinstance(setting, Toggle):
        return (props.BoolVectorProperty if size else props.BoolProperty)(**shared)
    shared.update(min=setting.minimum, max=setting.maximum)
    if isinstance(setting, Integer):
        return (props.IntVectorProperty if size else props.IntProperty)(**shared)
    if setting.slider:
        shared.update(soft_min=setting.slider[0], soft_max=setting.slider[1])
    shared.update(
        subtype={0: _SUBTYPES, 3: _XYZ_SUBTYPES}.get(size, {}).get(setting.unit, "NONE"),
        unit=_UNITS.get(setting.unit, "NONE"),
        precision=1 if setting.unit == "ANGLE" else 3,
        step=100 if setting.unit == "ANGLE" else 1,
    )
    return (props.FloatVectorProperty if size else props.FloatProperty)(**shared)
