"""What a Walk needs of the scene: its legs at other frames. And what each Footfall needs of its Walk."""

from collections.abc import Callable
from math import dist
from typing import Any, NamedTuple

import numpy as np

from ...data.registry import entries
from ...data.stacks import TransformRef, find_stack, holders, stacks_in
from ...kinds.core.chain import ChainConstraint
from ...kinds.core.step import UnsolvableError
from ...kinds.core.stored import Constraint
from ...kinds.core.walking import Walker, Walking, WalkingBody, WalkingFoot
from ...maths.arrays import Points, as_affine
from ...maths.gait.samples import Sample, sample_of, up_of
from ...maths.limb.shins import shin_of
from ...maths.scalar import IDENTITY, Vector, inverse, transform
from ...maths.tolerances import LARGEST
from ..graph.parenting import read_pose
from ..graph.relations import ancestors_of, find_chains, parent_of
from ..helpers.members import moved_by
from ..meshes.followers import Followers
from ..meshes.skins import Skin, skins_of
from ..model.measure import Measure, Solved
from ..model.rules import WORLD, Rule
from ..model.vertices import ref_in
from ..plan.plan import Plan
from ..read.conditions import SceneReader
from ..read.measures import SkinExtent, thinned

_MOST_POINTS = 800  # Of a foot's skin. They are kept for each frame.


class Joint(NamedTuple):
    ref: TransformRef
    is_tail: bool = False

    def place(self, depsgraph: Any) -> Vector:
        evaluated = self.ref.object.evaluated_get(depsgraph)
        place = evaluated.matrix_world.translation
        if self.ref.bone:
            bone = self.ref.within(evaluated)
            place = evaluated.matrix_world @ (bone.tail if self.is_tail else bone.head)
        return place.x, place.y, place.z


def joints_of(foot: TransformRef, followers: Followers) -> list[Joint]:
    """Return the joints of the leg that bends to a foot, from the hip to the ankle."""
    if (stack := find_stack(foot)) and (members := moved_by(foot, stack)):
        return [Joint(ref) for ref in (*dict.fromkeys(members), foot)]
    carried = followers.of([foot], only_rigid=True)
    bent = sorted(followers.of([foot], only_rigid=False) - carried, key=str)
    for rig in dict.fromkeys(ref.object for ref in bent if ref.bone):
        for name, (tip, *chain) in (each for found in find_chains(rig).values() for each in found):
            if TransformRef.referred((solver := tip.constraints[name]).target, solver.subtarget) in carried:
                heads = [Joint(TransformRef(rig, bone.name)) for bone in reversed(chain)]
                return [*heads, heads[-1]._replace(is_tail=True)]
    # A stretchy limb has no length of its own, and is kept from growing longer than the clip has it.
    return [Joint(max(bent, key=lambda ref: dist(place_at_rest(ref), place_at_rest(foot)), default=foot)), Joint(foot)]


def shin_skins(foot: TransformRef, followers: Followers) -> list[Skin]:
    """Return the skin of the last segment of the leg that bends to a foot."""
    joints = joints_of(foot, followers)
    return skins_of(joints[-2].ref, followers, less=foot) if len(joints) > 2 else []


def place_at_rest(ref: TransformRef) -> Vector:
    matrix = ref.object.matrix_world
    x, y, z = matrix @ ref.owner.bone.head_local if ref.bone else matrix.translation
    return x, y, z


def feet_under(body: TransformRef, followers: Followers) -> list[TransformRef]:
    """Return the owners of the Footfalls that have this target."""
    return [
        ref
        for holder in holders(dict.fromkeys((body.object, *followers.users(body.object))))
        for ref, *_ in stacks_in(holder)
        if ref.exists() and any(_target_of(each) == body for each in _constraints(ref, WalkingFoot))
    ]


def _constraints(ref: TransformRef, base: type) -> list[Constraint]:
    slots = stack.slots if (stack := find_stack(ref)) else ()
    return [each for each in slots if each.kind in entries and isinstance(entries[each.kind].kind, base)]


def _target_of(constraint: Constraint) -> TransformRef | None:
    return TransformRef.referred(constraint.target, constraint.subtarget) if constraint.target else None


class _Shin(Measure):
    """Its value is a `Shin`, or None."""

    is_uncorrected = True

    def __init__(self, reader: SceneReader, foot: TransformRef, _rule: Rule, _constraint: Constraint) -> None:
        followers = reader.once(Followers)
        self._joints, skins = joints_of(foot, followers), shin_skins(foot, followers)
        self._skin, self.has_skin = SkinExtent(foot, skins), bool(skins)
        if skins:
            self.watched = self._skin.watched
            self.needs = list(filter(None, [parent_of(self._joints[0].ref)]))

    def refresh(self, plan: Solved) -> bool:
        if self.has_skin:
            joints = [joint.place(plan.depsgraph) for joint in self._joints]
            shin = shin_of(joints, self._skin.places(plan.depsgraph))
            in_foot = transform(inverse(as_affine(self._skin.frame(plan.depsgraph))), joints[-1])
            self.value = shin and shin._replace(offsets=thinned(shin.offsets), in_foot=in_foot)
        return self.has_skin


class _LegReader:
    def __init__(self, foot: TransformRef, reader: SceneReader) -> None:
        self.foot, followers = foot, reader.once(Followers)
        self.joints, self._skin = joints_of(foot, followers), SkinExtent(foot, skins_of(foot, followers))
        self.shin = SkinExtent(foot, shin_skins(foot, followers))
        # Without a skin on either, the foot's own joints stand for it.
        carried = sorted(followers.of([foot], only_rigid=True), key=str)
        self._bare = [Joint(ref) for ref in carried if ref.object == foot.object]
        self._bare += [Joint(ref, is_tail=True) for ref in carried if ref.bone and ref != foot]

    def sole(self, depsgraph: Any, shin: Points) -> Points:
        if not len(sole := self._skin.places(depsgraph)) and not len(shin):
            sole = np.array([joint.place(depsgraph) for joint in self._bare])
        return _fewer(sole)


def _fewer(points: Points) -> Points:
    if len(points) <= _MOST_POINTS:
        return points
    return points[np.random.default_rng(0).permutation(len(points))[:_MOST_POINTS]]


class _Legs(Measure):
    def __init__(self, body: TransformRef, legs: list[_LegReader], ground: TransformRef, followers: Followers) -> None:
        self.value, self._legs, self._ground = Walker(), legs, ground
        # The hips are no root: over straight legs, the lowest foot keeps to them as well as to the floor.
        hip, foot = legs[0].joints[0].ref, legs[0].foot
        bones = [TransformRef(hip.object, bone.name) for bone in hip.object.pose.bones] if hip.bone else []
        low = [
            bone
            for bone in bones
            if dist(at := place_at_rest(bone), place_at_rest(hip)) > dist(at, place_at_rest(foot))
        ]
        roots = [bone for bone in low if hip in followers.of([bone], only_rigid=True)]
        self._roots = [Joint(ref) for ref in (body, *ancestors_of(body), *roots)]

    def refresh(self, plan: Solved) -> bool:
        return False

    def sample(self, plan: Plan) -> Sample | None:
        """Return None for a pose that is broken, or scaled to nothing."""
        depsgraph, ground = plan.depsgraph, IDENTITY
        joints = [[joint.place(depsgraph) for joint in leg.joints] for leg in self._legs]
        shins = [_fewer(leg.shin.places(depsgraph)) for leg in self._legs]
        soles = [leg.sole(depsgraph, shin) for leg, shin in zip(self._legs, shins, strict=True)]
        is_whole = np.isfinite(np.vstack(soles + shins)).all()
        if not is_whole or not all(0 < dist(leg[0], leg[-1]) <= LARGEST for leg in joints):
            return None
        if self._ground != WORLD:
            ground = as_affine(read_pose(self._ground, self._ground.object.evaluated_get(depsgraph)))
        # A path or a deck tilts the clip's floor. A lean of the object's own channels does not.
        body = self._roots[0].ref.object.evaluated_get(depsgraph)
        up = up_of([as_affine(body.matrix_world), as_affine(body.matrix_world @ body.matrix_basis.inverted_safe())])
        return sample_of(joints, soles, shins, [root.place(depsgraph) for root in self._roots], up, ground)


def _measure_legs(reader: SceneReader, owner: TransformRef, rule: Rule, _constraint: Constraint) -> Measure:
    if not (feet := feet_under(owner, reader.once(Followers))):
        raise UnsolvableError("NO_FEET", "No Footfall has it as its target. Press Plant Feet, or remove the Walk.")
    readers = [_LegReader(foot, reader) for foot in feet]
    if lone := [leg.joints[0].ref for leg in readers if leg.joints[0] == leg.joints[-1]]:
        raise UnsolvableError("NO_LIMB", f"No leg bends to {lone[0]}. Press Plant Feet, or remove its Footfall.")
    past: Any = rule.measures["past"]
    past.witness = (legs := _Legs(owner, readers, ref_in(rule.frames["geometry"]), reader.once(Followers))).sample
    return legs


class _Walk(Measure):
    def __init__(self, body: TransformRef, foot: int, *, is_carried: bool) -> None:
        self.needs = [body]
        self._body, self._foot, self._is_carried = body, foot, is_carried

    def refresh(self, plan: Solved) -> bool:
        assert isinstance(plan, Plan)
        steps = solver.steps(solver.given()[1]) if (solver := plan.solvers.get(self._body)) else []
        walks = (step for step in steps if isinstance(step.kind, WalkingBody) and step.acts)
        self.value = next((Walking(step, self._foot, self._is_carried) for step in walks), None)
        return True


def _measure_walk(reader: SceneReader, owner: TransformRef, rule: Rule, _constraint: Constraint) -> Measure:
    body, followers = ref_in(rule.frames["target"]), reader.once(Followers)
    if not _constraints(body, WalkingBody) or owner not in (feet := feet_under(body, followers)):
        raise UnsolvableError("NO_WALK", f"{body} has no Walk. Press Plant Feet, or remove the Footfall.")
    leader = next(filter(None, map(_target_of, _constraints(owner, ChainConstraint))), owner)
    return _Walk(body, feet.index(owner), is_carried=leader in followers.of([body], only_rigid=True))


class _IsWalked(Measure):
    """Whether its owner has a Footfall."""

    def __init__(self, _reader: SceneReader, owner: TransformRef, _rule: Rule, _constraint: Constraint) -> None:
        self.value = bool(_constraints(owner, WalkingFoot))

    def refresh(self, plan: Solved) -> bool:
        return False


MEASURES: dict[str, Callable[[SceneReader, TransformRef, Rule, Constraint], Measure]] = {
    "is_walked": _IsWalked,
    "legs": _measure_legs,
    "shin": _Shin,
    "walk": _measure_walk,
}
