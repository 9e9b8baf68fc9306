"""Have a file with live constraints ask for Tether, in a Blender that lacks it. None of this is kept after saving.

- Blender reports each scene whose render engine it does not know, and suggests enabling an add-on.
- A file that links such a rig may never have been saved with Tether. So anchors bring a driver along, which divides
  by zero unless Tether is on or has saved the scene. Blender prints its expression.
"""

from typing import Any

import bpy

from ...data.animation import animated_paths
from ...data.presence import holders
from ...data.stacks import stacks_in
from ..threads import has_render_thread, is_rendering
from .anchors import is_anchor
from .temporary import TemporaryData

ENGINE = "TETHER"
SCENE = "~ Its constraints need the Tether add-on"  # It comes last among the scenes.
_MARK, _IS_ON, _IS_SAVED = "tether_notice", "tether_is_on", "tether_saved"
_EXCUSES = {"a_linked_rig_needs_the_Tether_add_on": _IS_ON, "or_a_bake": f'["{_IS_SAVED}"]'}  # Paths on the scene.
_model: list[tuple[TemporaryData, Any]] = []


def add() -> None:
    """Call this before saving."""
    remove()
    found = holders(bpy.data.objects)
    for scene in _own(bpy.data.scenes) if found else ():
        scene[_IS_SAVED] = 1
    overridden = {each.override_library.reference for each in found if each.override_library}
    collections: list[Any] = list(bpy.data.collections)
    shown = {each for collection in collections if collection.users_dupli_group for each in collection.all_objects}
    shown.update(each for scene in _own(bpy.data.scenes) for each in scene.objects)
    if live := [each for each in found if (each in shown or each not in overridden) and each.users and _is_live(each)]:
        _add_scene()
        if anchors := _own(filter(is_anchor, {each.tether.anchor for each in live})):
            group = _new_alarm()
            for anchor in anchors:
                anchor[_MARK] = group


def remove() -> None:
    """Call this after saving, and on loading before Blender reports."""
    groups = {each for each in _own(bpy.data.node_groups) if _MARK in each}
    # Deleting what an anchor points to would tag it.
    for anchor in _own(filter(is_anchor, bpy.data.objects)) if groups else ():
        anchor.pop(_MARK, None)
    for scene in _own(bpy.data.scenes):
        scene.pop(_IS_SAVED, None)
    for group in groups:
        bpy.data.node_groups.remove(group)
    for scene in [each for each in bpy.data.scenes if _MARK in each]:
        if scene.objects or len(bpy.data.scenes) == 1:  # Someone without Tether has worked in it.
            scene.pop(_MARK)
        else:
            bpy.data.scenes.remove(scene)


def register() -> None:
    setattr(bpy.types.Scene, _IS_ON, bpy.props.BoolProperty(get=lambda _: True, options={"HIDDEN"}))


def unregister() -> None:
    delattr(bpy.types.Scene, _IS_ON)
    while _model:
        _model.pop()[0].free()


def _own(found: Any) -> list[Any]:
    return [each for each in found if not each.library]


def _is_live(holder: Any) -> bool:
    """A bake switches stacks off, and takes the keys of that switch away."""
    paths = animated_paths(holder)

    def may_be_on(group: Any) -> bool:
        return bool(group.enabled or group.path_from_id("enabled") in paths)

    return any(may_be_on(stack) and any(map(may_be_on, stack.constraints)) for *_, stack in stacks_in(holder))


def _add_scene() -> None:
    """Only a registered engine can be chosen, and unregistering one stops all renders. So that is done once."""
    if not (_model or is_rendering() or has_render_thread()):
        engine = type(ENGINE, (bpy.types.RenderEngine,), {"bl_idname": ENGINE, "bl_label": "Tether"})
        temporary = TemporaryData()
        scene = temporary.data.scenes.new(SCENE)
        bpy.utils.register_class(engine)
        scene.render.engine, scene[_MARK] = ENGINE, True
        bpy.utils.unregister_class(engine)
        _model.append((temporary, scene))
    for _, scene in _model:
        copy = scene.copy()
        copy.name, copy.use_fake_user = SCENE, True


def _new_alarm() -> Any:
    """Blender evaluates the drivers of any node group that an object points to."""
    group: Any = bpy.data.node_groups.new(".Tether Notice", "GeometryNodeTree")
    group[_MARK] = 0.0
    driver = group.driver_add(f'["{_MARK}"]').driver
    for name, path in _EXCUSES.items():
        variable = driver.variables.new()
        variable.name, variable.type = name, "CONTEXT_PROP"
        variable.targets[0].data_path, variable.targets[0].use_fallback_value = path, True
    driver.expression = f"1 / ({' + '.join(_EXCUSES)})"
    return group
