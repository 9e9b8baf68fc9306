"""Take Rig Limb's goals and poles out of a baked armature, so that it exports as it came in, and put them back.

The armature's data keeps all their settings. Their parents are marked, so that those may be renamed.
"""

import json
from collections.abc import Iterator
from typing import Any

import bpy

from ...data.animation import drivers_of
from ...data.clips import PUT_AWAY
from ...data.references import references_in
from ...data.stacks import TransformRef, find_stack
from ...engine.helpers.carriers import carriers_of
from .owners import all_stacks

PROPERTY = PUT_AWAY
_WIDGET = "WGT-Tether"
_DERIVED = ("name", "matrix", "length", "select")  # How the names of properties that are not stored begin.


def controls_of(owners: list[TransformRef]) -> list[TransformRef]:
    """Return the bones that Rig Limb made, among these owners, what they refer to in their rigs, and its parents."""
    referred = [each.ref for ref in owners if (stack := find_stack(ref)) for each in references_in(stack)]
    rigs = {ref.object for ref in owners if ref.bone}
    bones = [ref.owner for ref in (*owners, *referred) if ref.object in rigs and ref.bone and ref.exists()]
    return list(
        dict.fromkeys(TransformRef.of(each) for bone in bones for each in (bone, bone.parent) if _is_made(each))
    )


def unneeded(controls: list[TransformRef], baked: list[TransformRef]) -> list[TransformRef]:
    """Return the controls that nothing needs once these owners are baked, and that the user has added nothing to."""
    own = {*baked, *controls}
    needed = {each.ref for ref, stack in all_stacks() if ref not in own for each in references_in(stack)}
    for rig in {ref.object for ref in controls}:
        needed.update(TransformRef(rig, name) for name in _named_bones(rig))
    spare = {ref.owner for ref in controls if ref not in needed and not _has_additions(ref.owner)}
    return [ref for ref in controls if spare.issuperset((ref.owner, *ref.owner.children_recursive))]


def put_away(armature: Any, data: Any, names: list[str]) -> None:
    """Note all about these bones in `data`, the armature's in Edit Mode, before they are removed from it."""
    records = data[PROPERTY].to_dict() if PROPERTY in data else {}
    for name in names:
        bone, posed = data.edit_bones[name], armature.pose.bones[name]
        parts = [bone, bone.color, bone.color.custom, posed, posed.color, posed.color.custom]
        collections = [each.name for each in armature.data.bones[name].collections]
        parent = bone.parent.name if bone.parent and bone.parent.name in names else ""
        records[name] = {
            "shape": posed.custom_shape,
            "settings": json.dumps([parent, collections, *map(_settings_of, parts)]),
        }
        if bone.parent and not parent:
            bone.parent[PROPERTY] = json.dumps([*json.loads(bone.parent.get(PROPERTY, "[]")), name])
    data[PROPERTY] = records


def add_bones(data: Any) -> dict[str, Any]:
    """Put the bones back into an armature's data in Edit Mode. Return what `dress` needs."""
    bones, records = data.edit_bones, data[PROPERTY].to_dict() if PROPERTY in data else {}
    data.pop(PROPERTY, None)
    parents = {name: bone for bone in bones for name in json.loads(bone.pop(PROPERTY, "[]"))}
    added = {name: bones.new(name) for name in records if name not in bones}
    for name, bone in added.items():
        parent, collections, *settings = json.loads(records[name]["settings"])
        bone.parent = added.get(parent) or parents.get(name)
        _apply(bone, settings[:3])
        for collection in filter(None, map(data.collections_all.get, collections)):
            collection.assign(bone)
    return {name: records[name] for name in added}


def dress(armature: Any, records: dict[str, Any]) -> None:
    for name, record in records.items():
        armature.pose.bones[name].custom_shape = record.get("shape")
        _apply(armature.pose.bones[name], json.loads(record["settings"])[-3:])


def _is_made(posed: Any) -> bool:
    shape = posed and posed.custom_shape
    return bool(shape and shape.name.startswith(_WIDGET) and not posed.bone.use_deform)


def _has_additions(posed: Any) -> bool:
    added = [name for name, _ in (*posed.items(), *posed.bone.items()) if not name.startswith("tether")]
    return bool(added or len(posed.constraints) > len(carriers_of(posed)) or posed.custom_shape_transform)


def _named_bones(rig: Any) -> Iterator[str]:
    """Yield the bone names in the parents, constraints, modifiers and drivers of all that uses an armature."""
    for user in {rig, *bpy.data.user_map(subset=[rig])[rig]}:
        if user.name.startswith(".Tether"):
            continue
        curves = [*drivers_of(user), *drivers_of(getattr(user, "node_tree", None))]
        structs = [user, *curves, *(each for c in curves for var in c.driver.variables for each in var.targets)]
        if isinstance(user, bpy.types.Object):
            posed = user.pose.bones if user.pose else ()
            constraints = [each for owner in (user, *posed) for each in owner.constraints]
            structs += [
                *user.modifiers,
                *constraints,
                *(each for c in constraints for each in getattr(c, "targets", ())),
            ]
            yield from (each.custom_shape_transform.name for each in posed if each.custom_shape_transform)
        for struct in structs:
            for name in ("parent_bone", "subtarget", "pole_subtarget", "space_subtarget", "bone_target"):
                yield getattr(struct, name, "")
            yield from map(bpy.utils.unescape_identifier, getattr(struct, "data_path", "").split('"'))


def _settings_of(struct: Any) -> dict[str, Any]:
    return {
        name: getattr(struct, name)[:] if getattr(description, "is_array", False) else getattr(struct, name)
        for name, description in struct.bl_rna.properties.items()
        if not (description.is_readonly or description.type in {"POINTER", "COLLECTION"} or name.startswith(_DERIVED))
    }


def _apply(bone: Any, settings: list[dict[str, Any]]) -> None:
    for struct, values in zip((bone, bone.color, bone.color.custom), settings, strict=True):
        # Setting the rotation mode converts the channels, so it comes first.
        for name in sorted(values, key=lambda each: each != "rotation_mode"):
            if hasattr(struct, name):  # Another version of Blender may have stored them.
                setattr(struct, name, values[name])
