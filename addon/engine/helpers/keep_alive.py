"""Keep hidden targets evaluated.

Blender skips a hidden object unless something visible depends on it, and a pointer property is no
dependency. A keep-alive group is an empty node group whose muted drivers read hidden frames. It counts as visible, it
enters the depsgraph with whatever points to it, and nothing depends on it, so it cannot make a cycle.

The group may also have an echo: a muted driver from the holder's anchor to a property of the holder. Tagging the anchor
then has Blender evaluate the drivers that read the holder's settings. Tagging the holder would copy it afresh instead.
"""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import bpy

from ...data.animation import curves_in, drivers_of, played_actions
from ...data.grease_pencil import GREASE_PENCIL
from ...data.presence import has_data
from ...data.stacks import TransformRef

NAME = ".Tether Lookout"
_LINKS = "tether_lookout"
# Unlike a custom property, a driver's target does not count as a user of the holder.
_ECHO = "animation_data.drivers[0].driver.variables[0].targets[0].id.pass_index"
_VISIBILITY = {"hide_viewport", "hide_render"}
Readings = dict[TransformRef, list[str]]  # The frames that a group reads, each with the paths that it reads there too.


class Visibility:
    """Which objects every view layer evaluates by itself, in the viewport and in renders."""

    def __init__(self) -> None:
        # For each scene: its objects, and those that all its view layers show.
        self._scenes = [
            (
                set(scene.objects),
                set.intersection(*(set(_shown_in(each.layer_collection)) for each in scene.view_layers)),
            )
            for scene in bpy.data.scenes
        ]
        self._hides_itself = cache(_hides_itself)

    def may_be_skipped(self, target: Any, holder: Any) -> bool:
        """Tell whether some depsgraph may evaluate the holder but not its target."""
        if self._hides_itself(target):
            return True
        # A holder in no scene is instanced or pulled in by another object, into any of them.
        scenes = [scene for scene in self._scenes if holder in scene[0]] or self._scenes
        return any(target not in shown for _, shown in scenes)


def ensure_keep_alive(holder: Any, refs: set[TransformRef], *, has_echo: bool) -> None:
    """Have the holder's keep-alive group read exactly these frames."""
    group, first = holder.tether.lookout, [TransformRef(holder), TransformRef(holder.tether.anchor)] if has_echo else []
    if not (group or refs or has_echo):
        return
    if readings_of(group).keys() != {*first, *refs} or bool(group and echoing_anchor(holder)) != has_echo:
        # Duplicates share a keep-alive group, so one is replaced, never edited.
        holder.tether.lookout = group = new(readings([*first, *refs])) if refs or has_echo else None
        if has_echo:
            drivers_of(group)[1].data_path = _ECHO


def echoing_anchor(holder: Any) -> Any:
    """Return an object's anchor, if tagging that has the drivers that read its settings evaluated again."""
    curves = drivers_of(holder.tether.lookout)
    is_own = curves and curves.find(_ECHO) and curves[0].driver.variables[0].targets[0].id == holder
    return holder.tether.anchor if is_own else None


def ensure_for_links(targets: dict[Any, set[TransformRef]]) -> None:
    """A linked holder cannot be given a group. So the scene holds one for the targets that only this file hides."""
    for scene in (each for each in bpy.data.scenes if not each.library):
        refs: set[TransformRef] = set()
        for layer in scene.view_layers if targets else ():
            shown = set(_shown_in(layer.layer_collection))
            for holder in shown & targets.keys():
                hidden = {ref for ref in targets[holder] if ref.object not in shown}
                refs |= hidden - readings_of(holder.tether.lookout).keys()
        if readings_of(scene.get(_LINKS)).keys() != refs:
            scene.pop(_LINKS, None)
            if refs:
                scene[_LINKS] = new(readings(refs))


def release_keep_alive(holder: Any) -> None:
    """Take an object's keep-alive group away, and delete it if no other object uses it."""
    group, holder.tether.lookout = holder.tether.lookout, None
    if group and not group.users and not group.library:
        bpy.data.node_groups.remove(group)


@contextmanager
def kept_evaluated(refs: Iterable[TransformRef]) -> Iterator[None]:
    """Make the present scene evaluate these frames for a while, though they be hidden or in another scene."""
    context: Any = bpy.context
    may_hide = cache(lambda holder: not holder.visible_get() or _is_animated(holder, "hide_viewport"))
    skipped = [ref for ref in refs if may_hide(ref.object)]
    if not skipped:
        yield
        return
    scene, group = context.scene, new(readings(skipped))
    key = f"tether_lookout_{group.session_uid}"
    scene[key] = group
    try:
        yield
    finally:
        del scene[key]
        bpy.data.node_groups.remove(group)


def readings(refs: Iterable[TransformRef], shapeless: Collection[Any] = ()) -> Readings:
    """Return what to read for these frames to be evaluated, and with them their objects' shapes and settings."""
    # "dimensions" needs the geometry; any setting of Tether's needs all keyed and driven ones.
    return {
        ref: ["dimensions"] * (ref.object.type in {"MESH", "CURVE", *GREASE_PENCIL} and ref.object not in shapeless)
        + ["tether.influence"] * has_data(ref.object)
        for ref in refs
    }


def readings_of(group: Any) -> Readings:
    read = [[variable.targets[0] for variable in curve.driver.variables] for curve in drivers_of(group)]
    return {
        TransformRef(pose.id, pose.bone_target): [target.data_path for target in others]
        for pose, *others in filter(None, read)
    }


def new(wanted: Readings) -> Any:
    group: Any = bpy.data.node_groups.new(NAME, "GeometryNodeTree")
    for index, (ref, paths) in enumerate(wanted.items()):
        group[str(index)] = 0.0
        curve = group.driver_add(f'["{index}"]')
        curve.mute = True
        curve.driver.type = "SUM"
        pose = curve.driver.variables.new()
        pose.type = "TRANSFORMS"
        pose.targets[0].id, pose.targets[0].bone_target = ref
        for path in paths:
            target = curve.driver.variables.new().targets[0]
            target.id, target.data_path = ref.object, path
    return group


def has_animated_visibility(target: Any) -> bool:
    return bool(target.animation_data) and any(_is_animated(target, path) for path in _VISIBILITY)


def _hides_itself(target: Any) -> bool:
    return any(getattr(target, path) for path in _VISIBILITY) or has_animated_visibility(target)


def _is_animated(target: Any, path: str) -> bool:
    """Listing all the curves of a character with many clips would take far longer."""
    lists = [drivers_of(target), *(curves_in(*played) for played in played_actions(target))]
    return any(curves.find(path) for curves in lists if curves)


def _shown_in(layer_collection: Any) -> Iterator[Any]:
    collection = layer_collection.collection
    if not (collection.hide_viewport or collection.hide_render):
        if not layer_collection.exclude:
            yield from collection.objects
        for child in layer_collection.children:
            yield from _shown_in(child)
