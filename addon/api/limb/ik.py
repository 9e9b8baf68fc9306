"""Give a limb's bones a Reach, with a goal and a pole, and try it."""

from contextlib import ExitStack, suppress
from typing import Any, NamedTuple

import numpy as np
from mathutils import Matrix, Vector

from ...data import resting
from ...data.stacks import TransformRef, existing_stack, stacks_in
from ...engine.graph.parenting import read_pose
from ...engine.graph.relations import ancestors_of, parent_of
from ...engine.helpers.carriers import carriers_of
from ...engine.helpers.members import chain_members
from ...engine.results.owner import solved
from ...engine.solver.solver import only_solving
from ...kinds.core.step import UnsolvableError
from ...kinds.limb.reach import Reach, RideLimb
from ...kinds.limb.reach.hinges import SIDES, Limb
from ...kinds.limb.reach.ride import resting_pole
from ...maths.anatomy.bends import NO_SIDE, across
from ...maths.anatomy.body import holder_of
from ...maths.anatomy.ends import standing_shift
from ...maths.anatomy.joints import LimbJoints
from ...maths.anatomy.skeleton import NO_BONE, is_heap
from ...maths.arrays import IDENTITY_3, Floats, as_floats, norm, unit
from ...maths.limb.joints import Bounds, normal_of, pole_for
from ...maths.scalar import ZERO
from ...maths.tolerances import NOTICEABLE, SAME_POSE, SAME_VALUE
from .anatomy import Anatomy
from .art import box_of
from .backward import bent_backwards
from .bendy import make_bendy
from .changes import add_bones, change, check_bones_editable
from .clips import animated_among, is_left_behind
from .controls import color_for, dress, free_name, hide
from .evidence import rotation_channel
from .match import match
from .pieces import add_checked, add_for_now, check_unrigged, constraints_of
from .roots import facing_of
from .skeleton import to_rest_under

_GOAL_SIZE = 1.8  # Against the pole's, so that it stands clear of the hand.
_IN_PLANE = 0.5  # The sine of the steepest angle between a drawing and a bone of it.
_TRIES = 0.25 * np.array([(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)])  # To each corner of a tetrahedron.
_HOLDING_BACK = {"softness", "bend_max", "pin", "influence", "enabled", "when", "switch"}
_PLANE = ("planar", "depth_axis")  # Given, they may choose another plane than that of the art.
_WAITING = "The bones are animated, so IK starts at 0 and every clip plays as before. Match to IK to use the goal."
_AT_REST = "The armature shows its Rest Position. Set it to Pose Position to use the goal."


class Guesses(NamedTuple):
    """What was taken for an IK or Offset limb, whether it was guessed or given."""

    is_flat: bool
    bend: tuple[float, ...]  # Where the knee or elbow sticks out, in the world at rest. Zeros if nothing is stored.
    bend_source: str  # "CLIPS", "REST", "ANATOMY" or "GIVEN"; nothing if there was no evidence.
    twist_bones: list[str]
    holder: str  # The bone that the goal hangs from, if any.


class Rigged(NamedTuple):
    chain: list[TransformRef]  # From the base to the end, with any twist bones.
    controls: list[TransformRef]  # The goal, and the pole unless it is a hose.
    guesses: Guesses
    warnings: list[str]
    backward: list[tuple[str, str]]  # For an Offset limb: the joints that a clip bends backwards, with that clip.


class Options(NamedTuple):
    """What the user has asked for. None is to be guessed."""

    is_offset: bool
    size: float
    settings: dict[str, Any]
    bendy: bool = False
    bend: Floats | None = None
    holder: str | None = None
    hose: str = ""  # For a hose, which has no pole: what its goal is named after if it has no hand.
    is_art: bool = False  # Its bones are new, so a spare clip that names them was made for another rig.


@resting.rigging()
def rig_with_ik(anatomy: Anatomy, limb: LimbJoints, options: Options, rollback: ExitStack) -> Rigged:
    """Add a Reach to a limb's end, which is made if need be. Nothing moves, in any clip."""
    rig, members = anatomy.rig, list(map(anatomy.ref, anatomy.members(limb)))
    check_bones_editable(rig)
    existing = members + [anatomy.ref(limb.bones[-1])] * (limb.bones[-1] != NO_BONE)
    for bone in existing:
        check_unrigged(bone)
    for end, _, stack in stacks_in(rig):
        for other in (each for each in stack.constraints if each.enabled and stack.enabled):
            if shared := [bone for bone in chain_members(end, other) if bone in members]:
                raise ValueError(f'Cannot rig {shared[0]}: the limb of "{end.bone}" bends it already')
    holder = _holder(anatomy, limb, options.holder, existing)
    starts_off = not options.is_offset and is_animated(anatomy, limb, holder, spare_clips=not options.is_art)
    warnings = [_WAITING] * (starts_off and "ik" not in options.settings) + [_AT_REST] * (
        rig.data.pose_position == "REST"
    )

    with ExitStack() as posed:
        if rig.data.pose_position == "REST":
            change(posed, rig.data, pose_position="POSE")
        settings, normal = _shape_settings(existing, options.settings)
        side, source = _side(anatomy, limb, normal, options.bend)
        of_chain = anatomy.chain_settings(limb, side)
        pole = _pole_place(anatomy, limb, of_chain, normal)
        end, controls, riders = _add_bones(anatomy, limb, holder, pole, options, rollback)
        chain, joints = [*members, end], [*map(anatomy.ref, limb.bones[:-1]), end]
        if options.bendy:
            make_bendy(members, end, rollback)
        settings = {"stretch": 1.0, "end_rotation": "TARGET", **of_chain, **settings}
        settings |= {name: each.owner for name, each in zip(("target", "pole_target"), controls, strict=False)}
        settings |= {"ik": 1.0} | ({"hose": True, "roundness": 1.0, "flip": False} if options.hose else {})
        with only_solving([*chain, *controls]):
            before = _shown(chain)
            for rider, rides in riders.items():
                add_for_now(rider, RideLimb.kind, {"target": end.owner, "rides": rides}, rollback)
            name = add_checked({end: settings}, Reach.kind, rollback)[end]
            if options.is_offset:
                _rest_at_zero(*controls)
            elif not np.allclose(_shown(chain), before, SAME_VALUE, SAME_VALUE):
                # Controls that hold the pose from their rests keep channels of zero.
                existing_stack(end).constraints[name].ik = 0
                match(end.owner, "IK")
            if _HOLDING_BACK.isdisjoint(options.settings) and options.settings.keys().isdisjoint(
                _PLANE * (normal is not None)
            ):
                warnings += _tried(chain, joints, controls[0], before, normal)
            existing_stack(end).constraints[name].ik = options.settings.get("ik", float(not starts_off))
            # These two change a hose that is drawn bent, so it is tried without them.
            for setting in options.settings.keys() & {"roundness", "flip"} if options.hose else ():
                setattr(existing_stack(end).constraints[name], setting, options.settings[setting])
            if parent_of(end) != members[-1] and is_left_behind(end, members[-1]):
                _rest_on_shin(anatomy, limb, end)
            _shown(chain)  # A script that reads the pose now is not to find the last try.
    twists = [bone.bone for bone in members if bone not in joints]
    bend = tuple((anatomy.skeleton.world @ side).tolist())
    backward = bent_backwards(anatomy, limb, side) if options.is_offset else []
    return Rigged(chain, controls, Guesses(normal is not None, bend, source, twists, holder.bone), warnings, backward)


def is_animated(anatomy: Anatomy, limb: LimbJoints, holder: TransformRef, *, spare_clips: bool = True) -> bool:
    """Tell whether anything moves a limb against what its goal hangs from."""
    own = [anatomy.ref(bone) for bone in (limb.last, limb.bones[-1]) if bone != NO_BONE]
    moving = {each for bone in own for each in (bone, *ancestors_of(bone)) if each.bone}
    return bool(animated_among(moving - {holder, *ancestors_of(holder)}, spare_clips=spare_clips))


def _holder(anatomy: Anatomy, limb: LimbJoints, name: str | None, bones: list[TransformRef]) -> TransformRef:
    if name is None:
        if (facing := facing_of(anatomy.rig)) and facing in ancestors_of(bones[0]):
            return facing
        return anatomy.ref(holder_of(anatomy.skeleton, anatomy.body, limb))
    if not (holder := TransformRef(anatomy.rig, name)).exists():
        raise ValueError(f"There is no {holder} for the goal to hang from")
    if not {holder, *ancestors_of(holder)}.isdisjoint(bones):
        raise ValueError(f"The goal cannot hang from {holder}, which the limb moves")
    return holder


def _shape_settings(bones: list[TransformRef], given: dict[str, Any]) -> tuple[dict[str, Any], Floats | None]:
    """Bones that carry flat art stay in its plane. Also return that plane's normal, in the armature at rest."""
    is_flat = given.get("planar", True)
    boxes: list[Bounds] = []
    with solved(*bones) as depsgraph:
        for bone in bones if is_flat else ():
            boxes += filter(None, [box_of(bone, bones, depsgraph)])
            if not (is_flat := given.get("planar") or all(box.is_flat for box in boxes)):
                break
    if is_flat:
        normal = normal_of(joints := _shown(bones, in_world=True)[:, :3, 3], boxes)
        # A coarse mesh may have one ring of vertices on each bone. That is flat too, but across the limb.
        is_drawn = boxes and np.abs(unit(np.diff(joints, axis=0), NO_SIDE) @ normal).max() < _IN_PLANE
        is_flat = given.get("planar") or is_drawn
    if not is_flat:
        return {"volume_mode": "ROUND"} | given, None
    to_rest = to_rest_under(parent_of(bones[0]) or TransformRef(bones[0].object))
    normal = unit(normal @ np.linalg.pinv(to_rest[:3, :3]), IDENTITY_3[1])
    return {"volume_mode": "FLAT", "planar": True, "depth_axis": "XYZ"[np.abs(normal).argmax()]} | given, normal


def _side(anatomy: Anatomy, limb: LimbJoints, normal: Floats | None, given: Floats | None) -> tuple[Floats, str]:
    first = limb.joints[1] - limb.joints[0]
    if given is not None:
        side = across(unit(given @ anatomy.skeleton.world, NO_SIDE), first)
        if norm(side := side if normal is None else across(side, normal)) < 0.1:
            raise ValueError("The joint cannot point along its own limb, or out of its drawing. Choose another Bend.")
        return unit(side, NO_SIDE), "GIVEN"
    side, source = anatomy.side_of(limb, normal)
    if not source and len(limb.bones) == 3:  # Any side that stays is better than one that wobbles.
        side = unit(across(_pole_place(anatomy, limb, {}, normal) - limb.joints[1], first), NO_SIDE)
    return side, source


def _pole_place(anatomy: Anatomy, limb: LimbJoints, settings: dict[str, Any], normal: Floats | None) -> Floats:
    """Return where a pole leaves the limb at its rest, given the settings of its chain."""
    joints, members = limb.joints, anatomy.members(limb)
    if "bend_side" in settings and len(joints) > 2:
        rests = np.array([anatomy.ref(bone).owner.bone.matrix_local for bone in (*members, limb.last)], float)
        rests[-1, :3, 3] = joints[-1]
        poses, among = (
            tuple(as_floats(rest[:3]) for rest in rests),
            (*map(members.index, limb.bones[:-1]), len(members)),
        )
        sides = tuple(tuple(settings.get(name, ZERO)) for name in SIDES)
        with suppress(UnsolvableError):  # Joints that rest in one place.
            return np.array(
                resting_pole(Limb(poses, poses, among, sides), None if normal is None else as_floats(normal))
            )
    middle = anatomy.ref(limb.bones[(len(joints) - 1) // 2]).owner.bone
    return pole_for(joints, np.array(middle.matrix_local)[:3, 0])


def _add_bones(
    anatomy: Anatomy, limb: LimbJoints, holder: TransformRef, pole: Floats, options: Options, rollback: ExitStack
) -> tuple[TransformRef, list[TransformRef], dict[TransformRef, str]]:
    """Return the end; the goal and the pole; and what rides on the limb, which for IK is the pole's hidden parent."""
    rig, joints, last = anatomy.rig, limb.joints, anatomy.ref(limb.last)
    lengths = norm(np.diff(limb.shown_in(anatomy.skeleton) if is_heap(joints) else joints, axis=0))
    length = options.size * float(lengths.sum() / 2 if options.hose else lengths.mean())
    rests: dict[str, tuple[Matrix, float, str]] = {}

    def add(after: str, role: str, axes: TransformRef, head: Floats, size: float, parent: str) -> TransformRef:
        rest = axes.owner.bone.matrix_local.copy() if axes.bone else Matrix()
        rest.translation = head.tolist()
        rests[name := free_name(after, role, rig.data.bones, rests)] = rest, size * length, parent
        return TransformRef(rig, name)

    has_end, middle = limb.bones[-1] != NO_BONE, anatomy.ref(limb.bones[(len(joints) - 1) // 2]).bone
    model = anatomy.ref(limb.bones[-1]) if has_end else last
    name = model.bone if has_end else options.hose or last.bone
    end = model if has_end else add(name, "End", last, joints[-1], 1, last.bone)
    line = None if options.is_offset or options.hose else add(middle, "Line", holder, joints[0], 1, holder.bone)
    controls = [add(name, "Goal", holder if options.is_offset else model, joints[-1], _GOAL_SIZE, holder.bone)]
    if not options.hose:
        controls.append(add(middle, "Pole", holder, pole, 1, (line or holder).bone))
    # Without Local Location, a foot's curves run along the ground however its bone points.
    add_bones(rollback, rig, rests, use_deform=False, use_local_location=False)
    side_of_body = anatomy.body.sides.get(limb.bones[0], "") if anatomy.body else ""
    color = color_for([*map(anatomy.ref, anatomy.members(limb)), model], side_of_body)
    for control, shape in zip(controls, ("Goal", "Pole"), strict=False):
        dress(control, shape, rollback, color, beside=model)
    for helper in (each for each in (line, end) if each and each != model):
        dress(helper, "Point", rollback, color)
        hide(helper)
    controls[0].owner.rotation_mode = model.owner.rotation_mode
    for control in controls[1:]:
        control.owner.lock_rotation = control.owner.lock_scale = (True,) * 3
    riders = {line: "LINE"} if line else dict(zip(controls, ("END", "JOINT") * options.is_offset, strict=False))
    return end, controls, riders


def _rest_at_zero(*controls: TransformRef) -> None:
    """Blender leaves a channel as the last clip had it, and an offset is to show only in the clip that keys it."""
    for control in controls:
        for channel in ("location", rotation_channel(control.owner)):
            resting.store(existing_stack(control), channel, getattr(control.owner, channel)[:])


def _rest_on_shin(anatomy: Anatomy, limb: LimbJoints, foot: TransformRef) -> None:
    """An exporter leaves out the keys of a foot that stands still. Left as the last clip had it, it is off its leg."""
    shift, bone = standing_shift(anatomy.skeleton, limb.last, limb.bones[-1]), foot.owner.bone
    if shift is not None and bone.use_local_location:
        resting.store(existing_stack(foot), "location", (shift @ np.array(bone.matrix_local)[:3, :3]).tolist())


def _tried(
    chain: list[TransformRef], joints: list[TransformRef], goal: TransformRef, before: Floats, normal: Floats | None
) -> list[str]:
    """See that nothing has moved, and that the end follows its goal round. Raise ValueError if it does not.

    Where a constraint of the user's is the cause, return a warning instead.
    """
    shown, flatten = _shown([*joints, goal]), IDENTITY_3
    if normal is not None:
        normal = unit(
            normal @ np.array(joints[0].owner.bone.matrix_local)[:3, :3] @ np.linalg.pinv(shown[0, :3, :3]), normal
        )
        flatten = IDENTITY_3 - np.outer(normal, normal)
    places = shown[:-1, :3, 3] @ flatten
    lengths = norm(np.diff(places, axis=0))
    chord, length = unit(places[-1] - places[0], IDENTITY_3[0]), float(lengths.sum())
    distance = (
        3 * length + max(float(2 * lengths.max() - length), 0)
    ) / 4  # Bent, yet not folded further than it can be.
    fault = "it would not keep its pose" * bool(
        norm((_shown(chain) - before)[:, :3, 3]).max() > 10 * NOTICEABLE * length
    )
    holder, location = parent_of(goal), goal.owner.location.copy()
    to_channels = np.linalg.pinv(_shown([holder])[0, :3, :3]) if holder and holder.bone else IDENTITY_3
    for offset in _TRIES @ flatten:
        wanted = places[0] + distance * unit(chord + offset, chord)
        goal.owner.location = location + Vector(to_channels @ (wanted - shown[-1, :3, 3] @ flatten))
        if norm(_shown(chain[-1:])[0, :3, 3] @ flatten - wanted) > 10 * NOTICEABLE * length + SAME_POSE * norm(wanted):
            fault = "its end does not reach the goal"
    goal.owner.location = location
    held = [bone for bone in chain if _has_constraints(bone, ours=bone == chain[-1])]
    if fault and not held:
        raise ValueError(f"Cannot rig {chain[-1]}: {fault}. Look for a bone that is scaled to nothing.")
    return [f'A constraint on "{held[0].bone}" acts against the limb, so {fault}.'] if fault else []


def _has_constraints(bone: TransformRef, *, ours: bool) -> bool:
    return len(bone.owner.constraints) > len(carriers_of(bone.owner)) or len(constraints_of(bone)) > ours


def _shown(bones: list[TransformRef], *, in_world: bool = False) -> Floats:
    with solved(*bones) as depsgraph:
        rig = bones[0].object.evaluated_get(depsgraph)
        return np.array([read_pose(bone, rig) if in_world else bone.within(rig).matrix for bone in bones])
