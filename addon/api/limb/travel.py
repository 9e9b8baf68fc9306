"""Travel: repeat a character's clip, and carry it along at the speed that its feet imply."""

from contextlib import ExitStack
from dataclasses import dataclass
from math import floor
from typing import Any

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ...data import animation as shim
from ...data.clips import keyed_bones
from ...data.nla import playing_strips, tracks_at
from ...data.stacks import TransformRef
from ...engine.graph.relations import ancestors_of
from ...engine.meshes.followers import Followers
from ...engine.meshes.surfaces import Surface
from ...engine.results.owner import solved
from ...kinds.core.common import OBJECT_TYPES
from ...maths.arrays import Floats, transform
from ...maths.laps import Moves, Route, level
from ...maths.shapes.surface import splines_of
from ...maths.tolerances import NOTICEABLE, SAME_POSE, TINY
from ..arguments import check_editable, refs_of
from ..bake.cycles import cycle_in
from ..bake.digests import curve_digest
from ..bake.origins import origin_of
from ..timeline import time_of
from .carried import bones_skinning
from .changes import change, copy_parent, link_beside
from .clips import moves_itself
from .controls import free_name
from .plant_feet import feet_of
from .strides import Lap, Stride, space_of, stride_of

MAX_FRAMES = 20_000
MAX_LAPS = 1000  # Blender's limit for a strip.
PATH_TYPES = OBJECT_TYPES["CURVE"]
_TRACK = "Tether Travel"
_MARK = "tether_travel"  # On the parent, where it stands at rest; on its action, the digest of the keys as made.
_INSTANT = 0.025  # In frames. Blender merges keys that are within 0.01.


@dataclass(frozen=True)
class Travel:
    """What `travel` made."""

    parent: Any  # The Empty that carries the character.
    speed: float  # Lengths a second, at the scene's last frame.
    warning: str


def travel(rig: Any, path: Any = None) -> Travel:
    """Repeat an armature's playing clip through the scene's range, and carry it straight ahead or along a curve.

    No action of the user's is changed. A second call replaces the first. Raises ValueError, and changes nothing, if
    the clip has no steps in it.
    """
    scene: Any = bpy.context.scene
    rig = _checked(rig, path)
    start, end = time_of(scene.frame_start), time_of(scene.frame_end)
    feet = feet_of(rig)
    animation, laps = rig.animation_data, _leg_laps(rig, feet)
    for user, lap in laps.items():
        if (end - start) / ((lap.last - lap.first) * getattr(user, "scale", 1)) > MAX_LAPS - 2:
            raise ValueError(f'"{lap.action.name}" would repeat over {MAX_LAPS:,} times. Shorten the scene\'s range')
    with ExitStack() as rollback:
        parent = _parent_for(rig, feet, path, rollback)
        route = None if path is None else _route(path, parent)
        measured = {lap: stride_of(lap, feet, parent) for lap in dict.fromkeys(laps.values())}
        if not any(stride.rates.any() for stride in measured.values()):
            names = " or ".join(dict.fromkeys(f'"{lap.action.name}"' for lap in measured))
            raise ValueError(f"There are no steps in {names}. Play a walk or a run")
        rollback.pop_all()
    strides = dict(_repeated(animation, user, lap, measured[lap], start, end) for user, lap in laps.items())
    _extend(max(strides, key=lambda strip: strip.frame_end), animation, end)
    times: Floats = np.arange(scene.frame_start, scene.frame_end + 2) * time_of(1)
    times = _with_cuts(times, _phases(animation, strides, times)[1], strides)
    moves, distances = _moves(*_phases(animation, strides, times), list(strides.values()), route)
    _key(parent, times, moves)
    notes = [f'"{lap.action.name}" does not end as it starts.' for lap, each in measured.items() if not each.is_loop]
    if route and not route.is_closed and (past := times[(distances > route.length) & (times <= end)]).size:
        notes.append(f'"{path.name}" ends at frame {past[0] / time_of(1):.0f}, and the character goes straight on.')
    scene.frame_set(scene.frame_current, subframe=scene.frame_subframe)
    last_step = np.diff(np.interp([end - time_of(1), end], times, distances))[0] if end > start else distances[-1]
    return Travel(parent, float(last_step * scene.render.fps / scene.render.fps_base), " ".join(notes))


def _checked(rig: Any, path: Any) -> Any:
    scene: Any = bpy.context.scene
    if not isinstance(given := rig, Object) or (rig := refs_of(given, "rig")[0].object).type != "ARMATURE":
        raise ValueError(f"rig must be an armature object, not {rig!r}")
    if path is not None and not (isinstance(path, Object) and refs_of(path, "path")[0].object.type in PATH_TYPES):
        raise ValueError(f"path must be a curve or Grease Pencil object, not {path!r}")
    for ref in (TransformRef(rig), *(TransformRef(rig, bone.name) for bone in rig.data.bones[:1])):
        check_editable(ref, is_posing=True)
    animation = rig.animation_data
    bake = origin_of(animation and animation.action)
    refusals = {
        f'is not in the scene "{scene.name}"': rig not in scene.objects.values(),
        "has an NLA strip in Tweak Mode; leave that first": animation and animation.use_tweak_mode,
        "is baked over its strips; Unbake it first": bake and bake.is_layered,
        f"cannot travel for more than {MAX_FRAMES:,} frames; shorten the scene's range": (
            scene.frame_end - scene.frame_start >= MAX_FRAMES
        ),
    }
    for cause, applies in refusals.items():
        if applies:
            raise ValueError(f'"{rig.name}" {cause}')
    return rig


# The clips


def _leg_laps(rig: Any, feet: list[TransformRef]) -> dict[Any, Lap]:
    """Return the laps of what plays on the legs, by strip; or that of the active action, which hides those."""
    animation, followers = rig.animation_data, Followers()
    users = [strip for strip in playing_strips(animation) if strip.action]
    if animation and animation.action and not any(track.is_solo for track in animation.nla_tracks):
        users.append(animation)
    users = [each for each in users if _blend_type(each) == "REPLACE"] or users
    keyed = {user: keyed_bones(shim.curves_in(user.action, user)) for user in users}
    movers = {
        bone
        for bone in set().union(*keyed.values())
        if not followers.of([TransformRef(rig, bone)], only_rigid=False).isdisjoint(feet)
    }
    laps = {user: _lap_of(user, animation) for user in users}
    counts = {user: len(keyed[user] & movers) for user, lap in laps.items() if lap.last - lap.first >= 1}
    # A layer that keys only the hips, or a limb's offsets, is no walk.
    laps = {user: laps[user] for user, count in counts.items() if 2 * count > max(counts.values())}
    if not laps:
        raise ValueError(f'No clip plays on the legs of "{rig.name}". Give it a walk or a run')
    return {animation: laps[animation]} if animation in laps else laps


def _blend_type(user: Any) -> str:
    return str(getattr(user, "blend_type", None) or user.action_blend_type)


def _own_track(animation: Any) -> Any:
    return next((track for track in animation.nla_tracks if track.name == _TRACK and len(track.strips) == 1), None)


def _is_own(user: Any, animation: Any) -> bool:
    """Tell whether Travel lays out the strip for this AnimData or strip."""
    return bool(user == animation or ((track := _own_track(animation)) and track.strips[0] == user))


def _lap_of(user: Any, animation: Any) -> Lap:
    action, slot = user.action, shim.slot_in_use(user)
    if not _is_own(user, animation):
        return Lap(action, slot, user.action_frame_start, user.action_frame_end)
    curves = shim.curves_in(action, user)
    ranges = [curve.range() for curve in curves if not curve.is_empty]
    first, last = action.frame_range if action.use_frame_range or not ranges else (np.min(ranges), np.max(ranges))
    if not action.use_frame_range and (cycle := cycle_in(curves)):  # Its curves may start at different frames.
        last = first + cycle.length * (2 if cycle.mode_after == "MIRROR" else 1)
    return Lap(action, slot, float(first), float(last))


def _repeated(animation: Any, user: Any, lap: Lap, stride: Stride, start: float, end: float) -> tuple[Any, Stride]:
    """Return the strip that plays a lap from now on, and the stride of that. The user's own strips stay."""
    if not _is_own(user, animation):
        return user, stride
    first, last, track = lap.first, lap.last, _own_track(animation)
    # Some clips leave out the last frame, which would be the first again.
    if stride.is_short and max(abs(first - round(first)), abs(last - round(last))) < NOTICEABLE:
        longer = (last - first + 1) / (last - first)
        first, last = round(first), round(last) + 1
        stride = stride._replace(own=stride.own * longer, rates=stride.rates * longer)
    blend_type, scale = _blend_type(user), getattr(user, "scale", 1.0)
    if track:
        earlier = track.strips[0].action
        track.strips.remove(track.strips[0])
        if earlier and earlier != lap.action and not earlier.users:
            earlier.use_fake_user = True
    if user == animation:
        if track:
            animation.nla_tracks.remove(track)
        if not animation.use_nla:
            for each in animation.nla_tracks:
                each.mute = True
        track, animation.use_nla, animation.action = animation.nla_tracks.new(), True, None
        track.name = _TRACK
    strip = track.strips.new(lap.action.name, 0, lap.action)
    shim.play(strip, lap.action, lap.slot)
    strip.use_sync_length, strip.blend_type = False, blend_type
    strip.action_frame_end = max(last, strip.action_frame_start)
    strip.action_frame_start, strip.action_frame_end, strip.scale = first, last, scale
    length = (last - first) * scale
    strip.frame_start_ui = first + floor((start - first) / length + SAME_POSE) * length
    _extend(strip, animation, end)
    return strip, stride


def _extend(strip: Any, animation: Any, end: float) -> None:
    """Repeat a strip until just after this time, or until the next of its track."""
    strips = next(track.strips[:] for track in animation.nla_tracks if strip in track.strips[:])
    end = min([end + 1 + strip.blend_out, *(each.frame_start for each in strips[strips.index(strip) + 1 :])])
    length = (strip.action_frame_end - strip.action_frame_start) * strip.scale
    strip.repeat = max(strip.repeat, (end - strip.frame_start) / length)


# The motion


def _phases(animation: Any, strides: dict[Any, Stride], times: Floats) -> tuple[Floats, Floats]:
    """Return, for each time and strip, its share in the legs, and how far it is through its lap or else NaN."""
    columns = {strip: column for column, strip in enumerate(strides)}
    shares, phases = np.zeros((len(times), len(strides))), np.full((len(times), len(strides)), np.nan)
    for row, time in enumerate(times.tolist()):
        for track in tracks_at(animation, time):
            layers = [(share * layer.influence, layer) for share, layer in track if layer.strip in columns]
            shares[row] *= 1 - sum(share for share, _ in layers)
            for share, (_, played, _, _, strip) in layers:
                shares[row, columns[strip]] += share
                first, last = strip.action_frame_start, strip.action_frame_end
                phases[row, columns[strip]] = (played - first) / (last - first)
    return shares, phases


def _with_cuts(times: Floats, phases: Floats, strides: dict[Any, Stride]) -> Floats:
    """Add a time on each side of where a strip starts or ends, or a clip that travels jumps back.

    Between frames, motion blur would show those as streaks.
    """
    phases = phases[:, [bool(stride.own.any()) for stride in strides.values()]]
    steps = np.diff(phases, axis=0)
    rows, columns = np.nonzero(np.abs(steps) > 0.5)
    phase, step = phases[rows, columns], steps[rows, columns]
    shares = np.clip(((step < 0) - phase) / (step - np.round(step) + TINY), 0, 1)
    ends = [time for strip in strides for time in (strip.frame_start, strip.frame_end)]
    cuts = np.append(np.interp(rows + shares, np.arange(len(times)), times), ends)
    extra = np.concatenate([cuts - _INSTANT, cuts + _INSTANT])
    is_apart = np.abs((frames := (extra - times[0]) / time_of(1)) - np.round(frames)) > _INSTANT / 2
    extra = np.sort(extra[is_apart & (extra > times[0]) & (extra < times[-1])])
    return np.union1d(times, extra[np.diff(extra, prepend=-np.inf) > _INSTANT / 2])


def _moves(shares: Floats, phases: Floats, strides: list[Stride], route: Route | None) -> tuple[Moves, Floats]:
    """Return the parent's move at each time, and how far the character has come by then."""
    steps = np.diff(phases, axis=0, prepend=phases[:1])
    steps = np.nan_to_num(steps - np.round(steps))
    rates = (shares * steps) @ np.array([stride.rates for stride in strides])
    own = (shares * np.nan_to_num(phases)) @ np.array([stride.own for stride in strides])
    stride = next(stride for stride in strides if stride.rates.any())
    heading = complex(level(stride.rates)) or 1.0
    # A clip that turns circles about some point, and its rates are those of the origin.
    ahead = level(rates) + 1j * rates[:, 3] * level(stride.start)
    distances = np.cumsum(np.abs(ahead))
    if route:
        heading += 1j * stride.rates[3] * level(stride.start)
        whole = route.carrying(distances, stride.start, heading, stride.leg / 2)
    else:
        whole = Moves.steady(np.vstack([own[:1], rates[1:]])).one_after_another()
    return whole.without(Moves.steady(own)), distances


def _route(path: Any, parent: Any) -> Route:
    """Return a curve's first spline, from where the parent stands at rest."""
    if parent in (each.object for each in ancestors_of(TransformRef(path))):
        raise ValueError(f'"{path.name}" moves with the character, so it cannot be its path')
    with solved(TransformRef(path), TransformRef(parent)) as depsgraph:
        (surface := Surface()).refresh(evaluated := path.evaluated_get(depsgraph), depsgraph)
        turn = np.array(Matrix.LocRotScale(parent.location, parent.rotation_euler, None))
        to_space = turn @ space_of(parent, depsgraph) @ np.array(evaluated.matrix_world)
    if len(surface.elements):
        _, lasts, is_closed = splines_of(surface)
        points = surface.vertices[[surface.elements[0, 0], *surface.elements[: lasts[0] + 1, 1]]] + surface.center
        route = Route(transform(to_space, points) - parent[_MARK][:], is_closed=bool(is_closed[0]))
        if route.length > SAME_POSE:
            return route
    raise ValueError(f'"{path.name}" has no line to follow, seen from above')


# The parent


def _parent_for(rig: Any, feet: list[TransformRef], path: Any, rollback: ExitStack) -> Any:
    """Return the Empty that carries the character: the one from before, or a new one."""
    above = [ref.object for ref in ancestors_of(TransformRef(rig))]
    parent = next((each for each in above if _MARK in each), None)
    with solved(TransformRef(rig)):
        tops = _tops(rig, path)
        if parent is None:
            parent = link_beside(rollback, free_name(rig.name, "Travel", bpy.data.objects.keys()), None, rig)
            parent.empty_display_type = "CIRCLE"
            parent.location = parent[_MARK] = rig.matrix_world.translation[:]
            if tops[0].parent:
                copy_parent(tops[0], parent)
                parent.matrix_parent_inverse = tops[0].matrix_parent_inverse @ _hung(tops[0]).inverted_safe()
        check_editable(TransformRef(parent), is_posing=True)
        for top in (each for each in tops if parent not in (ref.object for ref in ancestors_of(TransformRef(each)))):
            check_editable(TransformRef(top), is_posing=True)
            inverse = Matrix.Translation(parent[_MARK]).inverted() @ _hung(top)
            rollback.callback(setattr, top, "matrix_parent_inverse", top.matrix_parent_inverse.copy())
            kind = "ARMATURE" if top.parent_type == "ARMATURE" else "OBJECT"
            change(rollback, top, parent_type=kind, parent=parent, matrix_parent_inverse=inverse)
    return parent


def _hung(child: Any) -> Matrix:
    """Return the frame of an object's channels."""
    if child.parent and child.parent_type == "OBJECT":
        return Matrix(child.parent.matrix_world @ child.matrix_parent_inverse)
    return Matrix(child.matrix_world @ child.matrix_basis.inverted_safe()) if child.parent else Matrix()


def _tops(rig: Any, path: Any) -> list[Any]:
    """Return the objects from which all of a character hangs, the armature's first.

    The character is its skins, the targets of its IK, and the still Empties that hold nothing else.
    """
    scene: Any = bpy.context.scene
    parts = {rig, *(each for each in scene.objects if any(bone.object == rig for bone in bones_skinning(each)))}
    solvers = [each for bone in rig.pose.bones for each in bone.constraints if each.type == "IK"]
    parts |= {each for solver in solvers for each in (solver.target, solver.pole_target) if each and each != path}
    parts |= {child for each in parts for child in each.children_recursive}
    for holder in (ref.object for ref in ancestors_of(TransformRef(rig))):
        if holder.data or _MARK in holder or moves_itself(TransformRef(holder)) or set(holder.children) - parts:
            break
        parts.add(holder)
    line = [rig, *(ref.object for ref in ancestors_of(TransformRef(rig)))]
    return sorted((each for each in parts if each.parent not in parts), key=lambda each: (each not in line, each.name))


def _key(parent: Any, times: Floats, moves: Moves) -> None:
    """Give the parent a new action. The last one is deleted, unless the user has edited it."""
    animation = parent.animation_data_create()
    if earlier := animation.action:
        is_untouched, animation.action = earlier.get(_MARK) == _digest(earlier), None
        if is_untouched and not earlier.users:
            bpy.data.actions.remove(earlier)
        elif not earlier.users:
            earlier.use_fake_user = True
    action = animation.action = bpy.data.actions.new(parent.name)
    places = np.array([moves.shifts.real, moves.shifts.imag, moves.rises]) + np.reshape(parent[_MARK], (3, 1))
    channels = {("location", axis): values for axis, values in enumerate(places)} | {("rotation_euler", 2): moves.turns}
    parent.rotation_mode, parent.rotation_euler = "XYZ", (0, 0, 0)
    for (name, index), values in channels.items():
        kept = _corners(times, values)
        curve = shim.new_curve(parent, name, index, "Object Transforms")
        curve.keyframe_points.add(len(kept))
        curve.keyframe_points.foreach_set("co", np.array([times, values], np.float32).T[kept].ravel())
        for point in curve.keyframe_points:
            point.interpolation = "LINEAR"
        curve.update()
    action[_MARK] = _digest(action)


def _corners(times: Floats, values: Floats) -> list[int]:
    """Return which values are needed for straight lines to give them all, so that a steady walk has two keys."""
    kept, pending = {0, len(times) - 1}, [(0, len(times) - 1)]
    for first, last in pending:
        misses = np.abs(values[first:last] - np.interp(times[first:last], times[[first, last]], values[[first, last]]))
        if misses.max() > SAME_POSE / 2:
            kept.add(worst := first + int(misses.argmax()))
            pending += [(first, worst), (worst, last)]
    return sorted(kept)


def _digest(action: Any) -> str:
    return " ".join(str(curve_digest(curve)) for curve in shim.all_curves(action))
