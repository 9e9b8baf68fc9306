"""Find the stacks that simulations depend on, and equip them to be solved ahead of Blender's pass."""

from typing import Any

import bpy

from ...data.presence import holders
from ...data.stacks import TransformRef
from ..graph.relations import ancestors_of
from ..helpers import anchors, relays
from ..state import until_undo
from .probes import Uses, is_simulated, probes

PURPOSE = "simulations"
_INFLUENCES = {"COLLISION", "DYNAMIC_PAINT", "FLUID"}

# By scene: the holders that a simulation depends on, but that hang from a simulated shape themselves.
out_of_reach: dict[Any, set[Any]] = until_undo({})
# By scene and holder: the IDs whose edits may change its poses.
sources: dict[Any, dict[Any, set[Any]]] = until_undo({})
# By scene: the simulated objects that no probe watches for edits, each with the holders that it hangs from.
carried: dict[Any, dict[Any, set[Any]]] = until_undo({})
# By scene and simulated object: the holders that it depends on, or that its colliders and force fields do.
feeding: dict[Any, dict[Any, set[Any]]] = until_undo({})
emitting: set[TransformRef] = until_undo(set())  # The objects that emit particles, and their parents.
newly_relayed: set[Any] = until_undo(set())  # Anchors whose simulations may have started from an unsolved pose.


def prepare() -> None:
    """Give each scene that needs one a probe, and the anchors that a simulation depends on a relay."""
    objects: list[Any] = list(bpy.data.objects)
    may_simulate = any(is_simulated(each) or each.rigid_body for each in objects)
    relayed: set[Any] = set()
    for key in [key for key in probes if key[0] == PURPOSE]:
        del probes[key]
    out_of_reach.clear()
    sources.clear()
    carried.clear()
    feeding.clear()
    emitting.clear()
    for ref in (TransformRef(each) for each in objects if each.particle_systems and is_simulated(each)):
        emitting.update(TransformRef(each.object) for each in (ref, *ancestors_of(ref)))
    for scene in bpy.data.scenes if may_simulate else ():
        behind = _behind_simulations(scene, uses := Uses(scene))
        out_of_reach[scene] = set(filter(uses.hangs_from_simulation, behind))
        if wanted := behind - out_of_reach[scene]:
            probes[PURPOSE, scene.session_uid] = probe = uses.probe(wanted)
            own = {each: wanted & uses.upstream([each]) for each in filter(is_simulated, uses.objects)}
            sources[scene] = {holder: uses.sources([holder]) for holder in probe.holders}
            carried[scene] = {each: own[each] for each in own.keys() - probe.sources}
            shared = wanted & uses.upstream(filter(_acts_on_simulations, uses.objects))
            feeding[scene] = {each: found | shared for each, found in own.items()}
        relayed.update(holder.tether.anchor for holder in behind)
    for anchor in filter(anchors.is_anchor, objects):
        if anchor in relayed and not relays.has_relay(anchor):
            relays.add_relay(anchor)
            newly_relayed.add(anchor)
        elif anchor not in relayed and not anchor.library:
            relays.remove_relay(anchor)


def release_libraries() -> None:
    """Undo keeps linked data as it is, though it may free the relay that this points to."""
    for anchor in filter(relays.has_foreign_relay, bpy.data.objects if out_of_reach else ()):
        relays.remove_relay(anchor)


def _behind_simulations(scene: Any, uses: Uses) -> set[Any]:
    simulated = [each for each in uses.objects if is_simulated(each) or (each.rigid_body and scene.rigidbody_world)]
    upstream = uses.upstream([*simulated, *filter(_acts_on_simulations, uses.objects)]) if simulated else set()
    return {holder for holder in holders(upstream & uses.objects) if holder.tether.anchor}


def _acts_on_simulations(candidate: Any) -> bool:
    is_force = candidate.field and candidate.field.type != "NONE"
    return bool(is_force or candidate.rigid_body_constraint or any(m.type in _INFLUENCES for m in candidate.modifiers))
