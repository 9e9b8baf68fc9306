"""Travel: repeat a character's clip, and carry it along at the speed that its feet imply."""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ...data.nla import tracks_at
from ...data.stacks import TransformRef
from ...engine.graph.relations import ancestors_of
from ...engine.meshes.surfaces import Surface
from ...engine.results.owner import solved
from ...kinds.core.common import OBJECT_TYPES
from ...maths.arrays import Floats, transform
from ...maths.laps import Moves, Route, level
from ...maths.shapes.surface import splines_of
from ...maths.tolerances import SAME_POSE, TINY
from ..arguments import check_editable, refs_of
from ..bake.origins import origin_of
from ..timeline import time_of
from .plant_feet import feet_of
from .repeats import extend, leg_laps, repeated
from .strides import Stride, space_of, stride_of
from .travel_parent import MARK, key_parent, parent_for

MAX_FRAMES = 20_000
MAX_LAPS = 1000  # Blender's limit for a strip.
PATH_TYPES = OBJECT_TYPES["CURVE"]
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
    animation, laps = rig.animation_data, leg_laps(rig, feet)
    for user, lap in laps.items():
        if (end - start) / ((lap.last - lap.first) * getattr(user, "scale", 1)) > MAX_LAPS - 2:
            raise ValueError(f'"{lap.action.name}" would repeat over {MAX_LAPS:,} times. Shorten the scene\'s range')
    with ExitStack() as rollback:
        parent = parent_for(rig, feet, path, rollback)
        route = None if path is None else _route(path, parent)
        measured = {lap: stride_of(lap, feet, parent) for lap in dict.fromkeys(laps.values())}
        if not any(stride.rates.any() for stride in measured.values()):
            names = " or ".join(dict.fromkeys(f'"{lap.action.name}"' for lap in measured))
            raise ValueError(f"There are no steps in {names}. Play a walk or a run")
        rollback.pop_all()
    strides = dict(repeated(animation, user, lap, measured[lap], start, end) for user, lap in laps.items())
    extend(max(strides, key=lambda strip: strip.frame_end), animation, end)
    times: Floats = np.arange(scene.frame_start, scene.frame_end + 2) * time_of(1)
    times = _with_cuts(times, _phases(animation, strides, times)[1], strides)
    moves, distances = _moves(*_phases(animation, strides, times), list(strides.values()), route)
    key_parent(parent, times, moves)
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
        route = Route(transform(to_space, points) - parent[MARK][:], is_closed=bool(is_closed[0]))
        if route.length > SAME_POSE:
            return route
    raise ValueError(f'"{path.name}" has no line to follow, seen from above')
