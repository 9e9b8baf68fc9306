"""Plant Feet: keep a character's feet out of the ground, on top of any clip."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...data.stacks import Owner, TransformRef, existing_stack, holders, stacks_in
from ...engine.graph.relations import ancestors_of, find_chains
from ...engine.meshes.followers import Followers
from ...engine.meshes.skins import skins_of
from ...engine.results.owner import inspect, solved
from ...kinds.core.stored import Constraint
from ...kinds.limb.reach import Reach
from ...kinds.position.keep_above import KeepAbove, fitting_band
from ..arguments import check_editable, checked_settings, entry_for, refs_of
from ..editing import add, move
from .anatomy import Anatomy
from .pieces import constraints_of


class _Foot(NamedTuple):
    ref: TransformRef
    reach: dict[str, Any]  # The settings of the Reach that it lacks, if it does.
    has_skin: bool


def plant_feet(
    feet: Iterable[Owner] | Owner, ground: Any = None, *, align: float = 1.0, chain_length: int = 2
) -> list[Constraint]:
    """Keep each foot's skin above a mesh, or without one above the world's floor. Return the Keep Above of each.

    A foot gets a Reach that bends `chain_length` segments, unless it has one or is the control of an IK leg. A Reach's
    goal stands for its foot. Raises ValueError, and changes nothing, if any foot cannot be planted.
    """
    if not (refs := refs_of(feet, "feet")):
        raise ValueError("Choose the feet to plant")
    geometry = {"type": "PLANE"} if ground is None else {"type": "MESH", "object": ground}
    checked_settings(entry_for(KeepAbove.kind), {"geometry": geometry, "align": align})
    checked_settings(entry_for(Reach.kind), {"chain_length": chain_length})
    if ground is not None and ground.type != "MESH":
        raise ValueError(f'The ground must be a mesh, and "{ground.name}" is not one')
    followers, refs = Followers(), list(dict.fromkeys(map(_end_for, refs)))
    leg_of = partial(_leg_settings, segments=chain_length, anatomy_of=cache(Anatomy.of))
    planned = [_planned(ref, refs, ground, followers, leg_of) for ref in refs]
    names = [_plant(foot, geometry, align) for foot in planned]
    with solved(*refs) as depsgraph:
        for ref, name in zip(refs, names, strict=True):
            if (result := inspect(ref, depsgraph)) and name in result.names:
                step, constraint = result.steps()[result.names.index(name)], existing_stack(ref).constraints[name]
                if "extent" in step.measured and not constraint.is_property_set("limit_distance"):
                    constraint.limit_distance = fitting_band(step.measured["extent"] @ result.input[:3, :3].T)
    return [existing_stack(ref).constraints[name] for ref, name in zip(refs, names, strict=True)]


def grounds_among(objects: Iterable[Any], feet: Iterable[Owner]) -> list[Any]:
    """Return the meshes among these objects that are no part of the feet's characters."""
    roots = {[ref, *ancestors_of(ref)][-1] for ref in refs_of(feet, "feet")}
    followers = Followers()
    worn = {skin.object for root in roots for skin in skins_of(root, followers)}
    return [each for each in objects if each.type == "MESH" and each not in worn]


def _end_for(ref: TransformRef) -> TransformRef:
    """Return the end whose Reach has this goal, or else the owner itself."""
    for holder in holders(bpy.data.objects):
        for end, *_ in stacks_in(holder):
            for reach in constraints_of(end, Reach.kind):
                if reach.target and TransformRef.referred(reach.target, reach.subtarget) == ref:
                    return end
    return ref


def _planned(
    ref: TransformRef,
    feet: list[TransformRef],
    ground: Any,
    followers: Followers,
    leg_of: Callable[[TransformRef], dict[str, Any]],
) -> _Foot:
    check_editable(ref)
    skins, carried = skins_of(ref, followers), followers.of([ref], only_rigid=True)
    if any(skin.object == ground for skin in skins):
        raise ValueError(f'"{ground.name}" moves with {ref}, so it cannot be its ground')
    if inner := [other for other in feet if other != ref and other in carried]:
        raise ValueError(f"{ref} carries {inner[0]}. Choose one bone for each foot, the one at the ankle")
    is_control = followers.of([ref], only_rigid=False) != carried
    return _Foot(ref, {} if is_control or constraints_of(ref, Reach.kind) else leg_of(ref), bool(skins))


def _leg_settings(foot: TransformRef, segments: int, anatomy_of: Callable[[Any], Anatomy]) -> dict[str, Any]:
    """Return the settings of a Reach for the leg above a foot, which need not be its parent."""
    members, settings = [each for each in ancestors_of(foot) if not (each.bone or foot.bone)][:segments], {}
    if foot.bone and (leg := (anatomy := anatomy_of(foot.object)).leg_of(foot, segments)):
        members = list(map(anatomy.ref, anatomy.members(leg)))
        settings = anatomy.chain_settings(leg, anatomy.side_of(leg)[0])
    if len(members) < segments:
        raise ValueError(f"{foot} has no leg of {segments} parents to bend. Choose the foot, at the ankle")
    for member in members:
        check_editable(member)
    if foot.bone and not find_chains(foot.object).keys().isdisjoint(each.bone for each in (foot, *members)):
        raise ValueError(f"Blender's IK moves the leg of {foot}. Choose that leg's IK control instead")
    return {"chain_length": segments} | settings


def _plant(foot: _Foot, geometry: dict[str, Any], align: float) -> str:
    """Give a foot what it lacks, and return the name of its Keep Above."""
    ref = foot.ref
    names = [
        each.name
        for each in constraints_of(ref, KeepAbove.kind)
        if each.source == "INLINE" and all(getattr(each.geometry, key) == value for key, value in geometry.items())
    ]
    if not names:
        contact: dict[str, Any] = {"extent": "SKIN"} if foot.has_skin else {"margin": _ankle_height(ref)}
        names.append(add(ref.owner, KeepAbove.kind, geometry=geometry, align=align, **contact).name)
    if foot.reach:
        add(ref.owner, Reach.kind, **foot.reach)
    constraints = existing_stack(ref).constraints
    for reach in [each.name for each in constraints_of(ref, Reach.kind)]:
        if constraints.find(reach) < constraints.find(names[0]):
            move(ref.owner, names[0], constraints.find(reach))
    return names[0]


def _ankle_height(ref: TransformRef) -> float:
    """Return how far a bone rests above its skeleton's lowest joint, which stands in for a sole."""
    if not ref.bone:
        return 0.0
    heights = {bone.name: np.dot(ref.object.matrix_world[2][:3], bone.head_local) for bone in ref.object.data.bones}
    return float(heights[ref.bone] - min(heights.values()))
