"""Probes: keep-alive groups that make a private scene evaluate some stacks, with all that those read.

A simulation's cache is shared by every depsgraph, so a probe must never make Blender step one.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple

import bpy
from bpy.types import Image, Material, Object, Scene

from ...data.presence import holders
from ...data.references import references_in
from ...data.stacks import TransformRef, stacks_in
from ..helpers import keep_alive
from ..helpers.anchors import is_anchor
from ..meshes.skins import measured_skins
from ..read.reader import is_lost, placed_objects
from ..state import until_undo


class Probe(NamedTuple):
    group: Any
    holders: frozenset[Any]  # The objects whose stacks it serves: those asked for, and those that they depend on.
    sources: frozenset[Any]  # The IDs whose edits may change their poses.


probes: dict[tuple[str, int], Probe] = until_undo(
    {}
)  # By purpose and the scene's `session_uid`, as of the last repair.


def probe_for(purpose: str, scene: Any) -> Probe | None:
    """Return a scene's probe, unless a part of it was deleted since the last repair. A purge takes its group."""
    probe = probes.get((purpose, scene.session_uid))
    try:
        return probe if probe and probe.group.name and all(each.name for each in probe.sources) else None
    except ReferenceError:
        return None


def is_simulated(candidate: Any) -> bool:
    """Tell whether evaluating an object's geometry steps a simulation."""
    return isinstance(candidate, Object) and any(map(_simulates, candidate.modifiers))


def _simulates(modifier: Any) -> bool:
    match modifier.type:
        case "PARTICLE_SYSTEM":
            return bool(modifier.particle_system.settings.type != "HAIR" or modifier.particle_system.use_hair_dynamics)
        case "DYNAMIC_PAINT":
            return bool(modifier.canvas_settings)
        case "FLUID":
            return bool(modifier.fluid_type == "DOMAIN")
    return modifier.type in {"CLOTH", "SOFT_BODY"}


class Uses:
    """What uses what in the open file, by Blender's own map. It knows no bones, and errs towards too much."""

    def __init__(self, scene: Any) -> None:
        self._uses: dict[Any, list[Any]] = defaultdict(list)
        for used, users in bpy.data.user_map().items():
            if not (isinstance(used, Image | Material | Scene) or (isinstance(used, Object) and is_anchor(used))):
                for user in users:
                    # An override is a whole copy. Blender never evaluates the library's original for it.
                    if not (user.override_library and user.override_library.reference == used):
                        self._uses[user].append(used)
        self.objects = {each for each in self.upstream([scene]) if isinstance(each, Object)}  # Instanced ones too.
        self._skins = measured_skins(found := holders(self.objects))
        cameras = [scene.camera, *(marker.camera for marker in scene.timeline_markers)]
        self._cameras = {each: list(filter(None, cameras)) for each in found if _looks_through_camera(each)}
        for holder in found:
            skins = [skin.object for skin in self._skins.get(holder, ()) if not is_simulated(skin.object)]
            self._uses[holder] += [*skins, *self._cameras.get(holder, ())]

    def upstream(self, users: Iterable[Any], follows: Callable[[Any, Any], bool] = lambda *_: True) -> set[Any]:
        """Return these IDs, what they use, what that uses, and so on."""
        pending = list(seen := set(users))
        for user in pending:
            new = {used for used in self._uses[user] if used not in seen and follows(user, used)}
            seen |= new
            pending += new
        return seen

    def sources(self, holders: Iterable[Any]) -> set[Any]:
        """Return the IDs whose edits may change the poses of these objects."""
        return self.upstream(holders, _may_place)

    def hangs_from_simulation(self, holder: Any) -> bool:
        """Tell whether placing an object may need a simulated shape, so that no probe may read it."""
        return any(
            is_simulated(used) and used != user and not _is_plain_child(user, used)
            for user in self.sources([holder])
            for used in self._uses[user]
        )

    def probe(self, wanted: Iterable[Any]) -> Probe:
        """Return a probe for the stacks of these objects, none of which may hang from a simulation."""
        sources, placed = self.sources(wanted), placed_objects()
        found = holders(each for each in sources if isinstance(each, Object))
        frames: set[TransformRef] = set()
        shapes: set[TransformRef] = set()
        for holder in found:
            frames.update(map(TransformRef, self._cameras.get(holder, ())))
            shapes.update(self._skins.get(holder, ()))
            for ref, _, stack in stacks_in(holder):
                (shapes if any(each.extent != "ORIGIN" for each in stack.slots) else frames).add(ref)
                shapes.update(reference.ref for reference in references_in(stack))
        read = {ref for ref in frames | shapes if ref.exists() and not is_lost(ref.object, placed)}
        shapeless = {ref.object for ref in read if ref not in shapes or is_simulated(ref.object)}
        return Probe(_group_reading(read, shapeless), frozenset(found), frozenset(sources))


def _may_place(user: Any, used: Any) -> bool:
    """A simulated object's collections hold its colliders and forces, which do not move its origin."""
    return not (isinstance(used, bpy.types.Collection) and is_simulated(user))


def _is_plain_child(child: Any, parent: Any) -> bool:
    is_child = isinstance(child, Object) and child.parent == parent and child.parent_type == "OBJECT"
    return is_child and all(getattr(each, "target", None) != parent for each in child.constraints)


def _looks_through_camera(holder: Any) -> bool:
    return any(each.has_rest_camera for *_, stack in stacks_in(holder) for each in stack.slots)


def _group_reading(refs: Collection[TransformRef], shapeless: Collection[Any]) -> Any:
    """Making a group has Blender rebuild its relations, which brings on a repair. So one that suits is used again."""
    wanted = keep_alive.readings(refs, shapeless)
    groups = (each for each in bpy.data.node_groups if each.name.startswith(keep_alive.NAME) and not each.library)
    return next((each for each in groups if keep_alive.readings_of(each) == wanted), None) or keep_alive.new(wanted)
