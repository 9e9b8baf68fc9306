"""Keep hidden targets evaluated.

Blender skips a hidden object unless something visible depends on it, and a pointer property is no
dependency. A lookout is an empty node group whose muted drivers read hidden frames. It counts as visible, it
enters the depsgraph with whatever points to it, and nothing depends on it, so it cannot make a cycle.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import bpy

from ...data.animation import animated_paths, drivers_of
from ...data.stacks import Frame

NAME = ".Tether Lookout"
_VISIBILITY = {"hide_viewport", "hide_render"}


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

    def may_be_skipped(self, target: Any, holder: Any) -> bool:
        """Tell whether some depsgraph may evaluate the holder but not its target."""
        if target.hide_viewport or target.hide_render or _VISIBILITY & animated_paths(target):
            return True
        # A holder in no scene is instanced or pulled in by another object, into any of them.
        scenes = [scene for scene in self._scenes if holder in scene[0]] or self._scenes
        return any(target not in shown for _, shown in scenes)


def ensure_lookout(holder: Any, frames: set[Frame]) -> None:
    """Have the holder's lookout read exactly these frames."""
    lookout = holder.tether.lookout
    targets = [curve.driver.variables[0].targets[0] for curve in drivers_of(lookout) if curve.driver.variables]
    if {Frame(target.id, target.bone_target) for target in targets} != frames:
        # Duplicates share a lookout, so one is replaced, never edited.
        holder.tether.lookout = _new_lookout(frames) if frames else None


def release_lookout(holder: Any) -> None:
    """Take an object's lookout away, and delete it if no other object uses it."""
    lookout, holder.tether.lookout = holder.tether.lookout, None
    if lookout and not lookout.users and not lookout.library:
        bpy.data.node_groups.remove(lookout)


@contextmanager
def kept_evaluated(frames: Iterable[Frame]) -> Iterator[None]:
    """Make the present scene evaluate these frames for a while, though they be hidden or in another scene."""
    context: Any = bpy.context
    may_hide = cache(lambda holder: not holder.visible_get() or "hide_viewport" in animated_paths(holder))
    skipped = [frame for frame in frames if may_hide(frame.object)]
    if not skipped:
        yield
        return
    scene, lookout = context.scene, _new_lookout(skipped)
    key = f"tether_lookout_{lookout.session_uid}"
    scene[key] = lookout
    try:
        yield
    finally:
        del scene[key]
        bpy.data.node_groups.remove(lookout)


def _shown_in(layer_collection: Any) -> Iterator[Any]:
    collection = layer_collection.collection
    if not (collection.hide_viewport or collection.hide_render):
        if not layer_collection.exclude:
            yield from collection.objects
        for child in layer_collection.children:
            yield from _shown_in(child)


def _new_lookout(frames: Iterable[Frame]) -> Any:
    lookout: Any = bpy.data.node_groups.new(NAME, "GeometryNodeTree")
    for index, frame in enumerate(frames):
        lookout[str(index)] = 0.0
        curve = lookout.driver_add(f'["{index}"]')
        curve.mute = True
        curve.driver.type = "SUM"
        pose = curve.driver.variables.new()
        pose.type = "TRANSFORMS"
        pose.targets[0].id, pose.targets[0].bone_target = frame
        # "dimensions" needs the geometry; any setting of Tether's needs all keyed and driven ones.
        is_shaped, has_settings = frame.object.type in {"MESH", "CURVE"}, frame.object.is_property_set("tether")
        for path in ["dimensions"] * is_shaped + ["tether.influence"] * has_settings:
            target = curve.driver.variables.new().targets[0]
            target.id, target.data_path = frame.object, path
    return lookout
