"""Make Blender evaluate again from inside a handler, without the harm that this can do."""

from contextlib import suppress
from typing import Any

import bpy
from bpy.types import Object

from ..helpers.keep_alive import has_animated_visibility
from ..helpers.relays import trigger_of
from ..threads import is_main_thread

_NEEDS_EMPTY_PASS = bpy.app.version < (5, 0)  # Blender 4 crashes later if the first nested pass has our tags.


class Passes:
    """The nested updates of one depsgraph during one call of a handler, which `finish` ends."""

    def __init__(self, depsgraph: Any) -> None:
        self.untagged: set[Any] = set()  # The anchors of corrections that Blender has yet to apply.
        self._depsgraph = depsgraph
        self._cleared: dict[Any, set[str]] = {}
        self._has_begun = False

    def begin(self) -> None:
        """Run a pass before anything is tagged, unless there has been one."""
        if not self._has_begun:
            self._has_begun = True
            if _NEEDS_EMPTY_PASS and is_main_thread() and self._depsgraph.id_type_updated("SCENE"):
                _keep_bases(self._depsgraph.view_layer)
            self._depsgraph.update()

    def before_tags(self) -> None:
        if _NEEDS_EMPTY_PASS:
            self.begin()

    def settle(self) -> None:
        """Have Blender apply the corrections written so far."""
        if self.untagged:
            self.before_tags()
            self._has_begun = True
            self._tag_anchors()
            self._depsgraph.update()

    def note_updates(self) -> list[Any]:
        """Record and return what a nested pass has updated, before Blender clears that."""
        updated = []
        for update in self._depsgraph.updates:
            updated.append(evaluated := update.id)
            flags = self._cleared.setdefault(evaluated, set())
            if isinstance(evaluated, Object):
                # There is no tag for shading, but renderers read an object's colour again when it has moved.
                is_moved = update.is_updated_transform or update.is_updated_shading
                flags.update(["OBJECT"] * is_moved, ["DATA"] * update.is_updated_geometry)
        return updated

    def finish(self) -> None:
        """Leave the remaining corrections to Blender's next pass."""
        cleared, self._cleared, self._has_begun = self._cleared, {}, False
        # Cycles with Persistent Data, and later handlers, need to see what the nested passes cleared.
        for evaluated, flags in cleared.items():
            if flags or not isinstance(evaluated, Object):
                with suppress(ReferenceError):  # It has left the depsgraph since.
                    evaluated.update_tag(refresh=flags)
        self._tag_anchors()

    def _tag_anchors(self) -> None:
        anchors, self.untagged = self.untagged, set()
        tag_anchors(anchors)


def _keep_bases(layer: Any) -> None:
    """After the frame was set, no pass is empty. Blender 4 then copies the scene again without its list of objects.

    It crashes as soon as one's visibility is played. A tag for the selection has it make that list again.
    """
    if shown := next(filter(has_animated_visibility, layer.objects), None):
        shown.select_set(shown.select_get(view_layer=layer), view_layer=layer)


def tag_anchors(anchors: set[Any]) -> None:
    """Have Blender's next pass apply the corrections that hang on these."""
    for anchor in anchors:
        trigger_of(anchor).update_tag(refresh={"OBJECT"})


def may_have_new_relations(depsgraph: Any) -> bool:
    """Python is not told when Blender rebuilds relations. But that updates the scene, collections and all objects."""
    if not (depsgraph.id_type_updated("SCENE") and depsgraph.id_type_updated("COLLECTION")):
        return False
    if depsgraph.mode != "VIEWPORT":
        return True
    updated, layer = {update.id.original for update in depsgraph.updates}, depsgraph.view_layer
    return all(each in updated or not each.visible_get(view_layer=layer) for each in layer.objects)
