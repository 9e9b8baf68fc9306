"""Plant Feet: keep a character's feet out of the ground, on top of any clip."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import cache, partial
from math import dist, inf
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Matrix

from ...data import resting
from ...data.stacks import Owner, TransformRef, existing_stack
from ...engine.frames.walks import feet_under, joints_of, place_at_rest, shin_skins
from ...engine.graph.relations import ancestors_of, find_chains
from ...engine.meshes.followers import Followers
from ...engine.meshes.skins import skins_of
from ...engine.results.owner import inspect, solved
from ...kinds.core.common import OBJECT_TYPES
from ...kinds.core.stored import Constraint
from ...kinds.limb.reach import Reach
from ...kinds.position.keep_above import KeepAbove, fitting_band
from ...kinds.time.attach import Attach
from ...kinds.walk import Footfall, Walk
from ...maths.gait.terrain import STEP
from ..arguments import check_editable, checked_settings, entry_for, refs_of
from ..editing import add, move, remove
from .anatomy import Anatomy
from .clips import moves_itself
from .legs import ends_by_goal, legs_of, with_ends
from .pieces import constraints_of

_GROUNDS = {each: shape for shape in ("MESH", "CURVE") for each in OBJECT_TYPES[shape]}


class _Foot(NamedTuple):
    ref: TransformRef
    body: TransformRef  # What carries the whole character.
    reach: dict[str, Any]  # The settings of the Reach that it lacks, if it does.
    has_skin: bool


@resting.rigging()
def plant_feet(
    feet: Iterable[Owner] | Owner,
    ground: Any = None,
    *,
    align: float = 1.0,
    chain_length: int = 2,
    follow: bool = False,
    lock: bool = False,
) -> list[Constraint]:
    """Keep each foot's skin above a ground, or without one above the world's floor. Return each foot's constraint.

    That is a Keep Above; or with `follow` or `lock` a Footfall, and the character gets a Walk. An armature stands for
    its feet, and a Reach's goal for its foot. A foot that no leg bends to gets a Reach of `chain_length` segments, and
    one that was found at least its whole leg. Raises ValueError, and changes nothing, if any cannot be planted.
    """
    if not (given := refs_of(feet, "feet")):
        raise ValueError("Choose the feet to plant")
    geometry = _geometry_of(ground)
    settings = {"align": align} | ({"follow": follow, "lock": lock} if follow or lock else {})
    checked_settings(entry_for(Walk.kind if follow or lock else KeepAbove.kind), {"geometry": geometry, **settings})
    checked_settings(entry_for(Reach.kind), {"chain_length": chain_length})
    followers, anatomy_of, goals = Followers(), cache(Anatomy.of), ends_by_goal()
    segments: dict[TransformRef, int] = {}
    for ref in given:
        segments |= legs_of(ref.object, followers, anatomy_of) if _is_rig(ref) else {goals.get(ref, ref): 1}
    with ExitStack() as rollback:
        if (ends := with_ends(segments, anatomy_of, rollback)).keys() != segments.keys():
            followers, anatomy_of = Followers(), cache(Anatomy.of)
        refs = list(ends)
        planned = [
            _planned(ref, refs, ground, followers, partial(_leg_settings, ref, max(chain_length, count), anatomy_of))
            for ref, count in ends.items()
        ]
        bodies = dict.fromkeys(foot.body for foot in planned if follow or lock)
        hung = {each: body.object for body in bodies for each in _left_behind(body, ground, followers)}
        rollback.pop_all()
    if follow or lock:
        for child, rig in hung.items():
            _hang(child, rig)
        names = [_walk(foot, settings, geometry) for foot in planned]
    else:
        names = [_plant(foot, geometry, align) for foot in planned]
    with solved(*refs) as depsgraph:
        for ref, name in zip(refs, names, strict=True):
            if (result := inspect(ref, depsgraph)) and name in result.names:
                step, constraint = result.steps()[result.names.index(name)], existing_stack(ref).constraints[name]
                if "extent" in step.measured and not constraint.is_property_set("limit_distance"):
                    constraint.limit_distance = fitting_band(step.measured["extent"] @ result.input[:3, :3].T)
    return [existing_stack(ref).constraints[name] for ref, name in zip(refs, names, strict=True)]


def feet_of(rig: Any) -> list[TransformRef]:
    """Return an armature's feet, as `plant_feet` takes them. Raises ValueError if it has none."""
    return list(legs_of(rig, Followers(), Anatomy.of))


def grounds_among(objects: Iterable[Any], feet: Iterable[Owner]) -> list[Any]:
    """Return what could be ground among these objects, and is no part of the feet's characters."""
    followers, refs = Followers(), refs_of(feet, "feet")
    worn = {skin.object for root in set(map(_character_of, refs)) for skin in skins_of(root, followers)}
    return [each for each in objects if each.type in _GROUNDS and each not in worn]


def _is_rig(ref: TransformRef) -> bool:
    return not ref.bone and ref.object.type == "ARMATURE"


def _character_of(ref: TransformRef) -> TransformRef:
    return TransformRef(ref.object) if ref.object.type == "ARMATURE" else [ref, *ancestors_of(ref)][-1]


def _geometry_of(ground: Any) -> dict[str, Any]:
    if ground is None:
        return {"type": "PLANE"}
    return {"type": _GROUNDS.get(getattr(ground, "type", ""), "MESH"), "object": ground}


def _planned(
    ref: TransformRef,
    feet: list[TransformRef],
    ground: Any,
    followers: Followers,
    leg: Callable[[], dict[str, Any]],
) -> _Foot:
    check_editable(ref)
    skins, carried = skins_of(ref, followers), followers.of([ref], only_rigid=True)
    if any(skin.object == ground for skin in skins):
        raise ValueError(f'"{ground.name}" moves with {ref}, so it cannot be its ground')
    if inner := [other for other in feet if other != ref and other in carried]:
        raise ValueError(f"{ref} carries {inner[0]}. Choose one bone for each foot, the one at the ankle")
    is_control = followers.of([ref], only_rigid=False) != carried
    reach = {} if is_control or constraints_of(ref, Reach.kind) else leg()
    return _Foot(ref, _character_of(joints_of(ref, followers)[0].ref), reach, bool(skins))


def _left_behind(body: TransformRef, ground: Any, followers: Followers) -> list[Any]:
    """Return the skins and IK targets that must be hung from a body, since a Walk moves the whole character."""
    check_editable(body)
    rig, carried = body.object, followers.of([body], only_rigid=True)
    if ground and TransformRef(ground) in carried:
        raise ValueError(f'"{ground.name}" moves with {body}, so it cannot be its ground')
    skins = [skin.object for skin in skins_of(body, followers)]
    solvers = [each for bone in (rig.pose.bones if rig.pose else ()) for each in bone.constraints if each.type == "IK"]
    parts = dict.fromkeys(
        [*skins, *(each for solver in solvers for each in (solver.target, solver.pole_target) if each)]
    )
    loose = [each for each in parts if TransformRef(each) not in carried]
    beside = [each for each in loose if each.parent == rig.parent and each.parent_type == rig.parent_type == "OBJECT"]
    beside = [] if moves_itself(body) else beside
    if stuck := [each for each in loose if each in skins and each not in beside]:
        raise ValueError(f'"{stuck[0].name}" would stay behind when {body} climbs. Parent it to the armature')
    for each in beside:
        check_editable(TransformRef(each), is_posing=True)
    return beside


def _hang(child: Any, rig: Any) -> None:
    """Parent an object to its sibling, where it stands."""
    own, rigs = (each.matrix_parent_inverse.copy() if each.parent else Matrix() for each in (child, rig))
    child.parent, child.matrix_parent_inverse = rig, (rigs @ rig.matrix_basis).inverted_safe() @ own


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
    for name in [each.name for each in constraints_of(ref, Footfall.kind)]:
        remove(ref.owner, name)
        if not feet_under(foot.body, Followers()):
            for walk in [each.name for each in constraints_of(foot.body, Walk.kind)]:
                remove(foot.body.owner, walk)
    if foot.reach:
        add(ref.owner, Reach.kind, **foot.reach)
    if not (names := _keeping_above(ref, geometry)):
        has_skin = foot.has_skin or shin_skins(ref, Followers())
        contact: dict[str, Any] = {"extent": "SKIN"} if has_skin else {"margin": _ankle_height(ref)}
        joints = [place_at_rest(joint.ref) for joint in joints_of(ref, Followers())]
        contact |= {"step_height": STEP * sum(map(dist, joints, joints[1:])), "climb_out": True}
        names.append(add(ref.owner, KeepAbove.kind, geometry=geometry, align=align, **contact).name)
    return _put_above(ref, names[0], Reach.kind)


def _walk(foot: _Foot, settings: dict[str, Any], geometry: dict[str, Any]) -> str:
    """Give a foot and its character what they lack, and return the name of its Footfall."""
    ref, body = foot.ref, foot.body
    for name in _keeping_above(ref, geometry):  # It would bend the clip that the Walk reads.
        remove(ref.owner, name)
    if foot.reach:
        add(ref.owner, Reach.kind, **foot.reach)
    if not constraints_of(body, Walk.kind):
        add(body.owner, Walk.kind, walk_start=bpy.context.scene.frame_start)
    walk = constraints_of(body, Walk.kind)[0]
    for group, values in ((walk, settings), (walk.geometry, {"object": None} | geometry)):
        for name, value in values.items():
            setattr(group, name, value)
    if not constraints_of(ref, Footfall.kind):
        add(ref.owner, Footfall.kind, extent="SKIN")
    (footfall := constraints_of(ref, Footfall.kind)[0]).target = body.object
    return _put_above(ref, footfall.name, Reach.kind, Attach.kind)


def _keeping_above(ref: TransformRef, geometry: dict[str, Any]) -> list[str]:
    return [
        each.name
        for each in constraints_of(ref, KeepAbove.kind)
        if each.source == "INLINE" and all(getattr(each.geometry, key) == value for key, value in geometry.items())
    ]


def _put_above(ref: TransformRef, name: str, *kinds: str) -> str:
    constraints = existing_stack(ref).constraints
    if (
        first := min((at for at, each in enumerate(constraints) if each.kind in kinds), default=inf)
    ) < constraints.find(name):
        move(ref.owner, name, int(first))
    return name


def _ankle_height(ref: TransformRef) -> float:
    """Return how far a bone rests above its skeleton's lowest joint, which stands in for a sole."""
    if not ref.bone:
        return 0.0
    heights = {bone.name: np.dot(ref.object.matrix_world[2][:3], bone.head_local) for bone in ref.object.data.bones}
    return float(heights[ref.bone] - min(heights.values()))
