"""Spring: lag, overshoot and settle. `maths/springs.py` has the law, and `maths/swinging.py` turns a chain after it."""

from collections.abc import Mapping, Sequence
from itertools import chain as joined
from math import copysign, dist, floor, hypot, pi
from typing import Any, NamedTuple

import numpy as np

from ...maths.arrays import Floats, Indices, Mask
from ...maths.holding_back import Earlier
from ...maths.limb.directions import flattened
from ...maths.limb.turns import turn_between
from ...maths.scalar import (
    IDENTITY_LINEAR,
    ZERO,
    Affine,
    Linear,
    Vector,
    add,
    affine,
    compose,
    cross,
    inverse,
    linear_of,
    multiply,
    origin_of,
    scaled,
    transform,
    unit,
)
from ...maths.shapes.placement import Placement
from ...maths.shapes.volumes import Capsule
from ...maths.springs import HIGHEST_FREQUENCY, LOWEST_FREQUENCY, Springs, fade, lapped
from ...maths.swinging import Collider, Swinging
from ...maths.tolerances import LARGEST, SAME_VALUE
from ..core.chain import Bent, Chain, ChainConstraint
from ..core.common import length, share
from ..core.past import Past
from ..core.settings import Integer, Menu, Number, Option, Section, Toggle
from ..core.sketch import LIMB, LIMB_POINT, LIMIT, Sketch
from ..core.step import Pose, Solve, Step, UnsolvableError
from ..core.stored import Constraint
from .world import changed, in_world

MOST_LINKS = 255
_PRESET_SETTINGS = "spring_mode", "frequency", "damping", "air_drag", "gravity", "spring_angle"
PRESETS: dict[str, dict[str, Any]] = {
    name: dict(zip(_PRESET_SETTINGS, values, strict=True))
    for name, values in {
        "TAIL": ("TURN", 2.0, 0.4, 0.0, 0.0, pi / 2),
        "HAIR": ("TURN", 1.5, 0.6, 0.15, 0.3, pi / 2),
        "ANTENNA": ("TURN", 4.0, 0.15, 0.0, 0.0, pi / 6),  # A jolt would fold an ear's short links.
        "LAG": ("MOVE", 2.0, 1.0, 1.0, 0.0, pi / 2),
    }.items()
}
_Lengths = tuple[float, ...]  # Of a chain's links at rest. Objects have no rest, and count as even.
_GIRTH = ("spring_radius", "spring_at_base", "spring_at_tip")
_TURNING = ("spring_links", "spring_tip", "spring_overhang", "spring_angle", *_GIRTH)
_NO_LAP = 0.0, 1.0, 0
_FAR_AWAY = Collider((LARGEST, LARGEST, LARGEST), ZERO, 0.0)
_TUNING, _PARENT = slice(1, 4), slice(4, 13)  # In a note.


class _Noted(NamedTuple):
    """What was noted at some frames."""

    is_on: Mask  # Whether the spring had any influence.
    tunings: Floats  # Its frequency, damping and air drag.
    parents: Floats  # How its parent was turned.
    vectors: Floats  # The points, and then their layout among the colliders.


class Spring(ChainConstraint):
    kind = "SPRING"
    label = "Spring"
    description = "Make the owner, or a chain that ends in it, lag, overshoot and settle"
    group = "Time"
    icon = "FORCE_HARMONIC"
    since_format = 3
    reads_time = has_points = True
    points_label = "Colliders"

    settings = {
        "spring_mode": Menu(
            "Mode",
            "What lags",
            (
                Option("TURN", 0, "Turn", "Swing about the origin, with lengths kept"),
                Option("MOVE", 1, "Move", "Lag the origin, as for a backpack or a camera"),
            ),
            is_structural=True,
        ),
        "spring_links": Integer(
            "Chain Length",
            "How many links swing: the owner, and so many less one of its parents",
            1,
            minimum=1,
            maximum=MOST_LINKS,
            is_structural=True,
        ),
        "frequency": Number(
            "Frequency",
            "Swings in a second: higher is stiffer",
            2.0,
            minimum=LOWEST_FREQUENCY,
            maximum=HIGHEST_FREQUENCY,
        ),
        "damping": Number(
            "Damping", "How soon it settles: from 1 on it does not swing", 0.4, minimum=0, maximum=4, slider=(0, 1)
        ),
        "air_drag": share("Air Drag", "How far steady travel leaves it trailing", 0.0),
        "gravity": Number("Gravity", "How far it sags, as a share of the scene's gravity", 0.0, slider=(0, 2)),
        "loop": Toggle("Loop", "Take the clip for a cycle, so that its end leads into its start without a seam"),
        "spring_tip": Number("Tip", "The point of the object that lags", (0.0, 0.0, 1.0), unit="LENGTH"),
        "spring_overhang": length("Overhang", "How far the last bone's skin goes on past its tail", 0.0),
        "spring_angle": Number(
            "Greatest Angle", "How far a link may swing from its pose", pi / 2, unit="ANGLE", minimum=0, maximum=pi / 2
        ),
        "spring_radius": length("Radius", "How far the middle of the chain stays from colliders", 0.0),
        "spring_at_base": Number("At Base", "The radius at the base, as a share of the middle's", 1.0, minimum=0),
        "spring_at_tip": Number("At Tip", "The radius at the tip, as a share of the middle's", 1.0, minimum=0),
        "spring_plane": Menu(
            "Flat Across",
            "For flat art, the axis that it faces along: the object's own, or for a bone the armature's at rest",
            (
                Option("NONE", 0, "Not Flat", "Swing in any direction"),
                Option("X", 1, "X"),
                Option("Y", 2, "Y"),
                Option("Z", 3, "Z"),
            ),
        ),
    }
    sections = (Section("Bounds", ("spring_angle", *_GIRTH, "spring_plane")),)

    def measures(self, menus: Mapping[str, str]) -> tuple[str, ...]:
        return "past", "bone", "rest_pose"

    def moved_parents(self, constraint: Constraint) -> int:
        return int(constraint.spring_links) - 1 if constraint.spring_mode == "TURN" else 0

    def prepare(self, step: Step) -> Solve:
        if step.spring_mode == "TURN" and step.spring_links > 1:
            return super().prepare(step)

        def solve(pose: Pose) -> Pose:
            given, parent = in_world(pose, step), linear_of(step.frames["local"])
            if step.spring_mode == "MOVE":
                return changed(pose, step, given, _lagged(step, given, parent))
            bone = step.measured["bone"]
            swung = _swung(step, [given], multiply(parent, bone.from_rest) if bone else parent)
            return changed(pose, step, given, affine(linear_of(swung[0]), origin_of(given))) if swung else pose

        return solve

    def aim(self, chain: Chain, step: Step) -> Affine:
        return chain.poses[-1]

    def bend(self, chain: Chain, wanted: Affine, step: Step) -> Bent | None:
        poses = *chain.poses[:-1], wanted
        lengths = (1.0,) * len(poses)
        if chain.rests:
            heads = list(map(origin_of, chain.rests))
            lengths = *map(dist, heads, heads[1:]), _last_length(step)
        if swung := _swung(step, [compose(chain.from_rig, pose) for pose in poses], linear_of(chain.from_rig), lengths):
            to_rig = inverse(chain.from_rig)
            return Bent(tuple([compose(to_rig, pose) for pose in swung]))
        return None if wanted is chain.poses[-1] else Bent(poses)

    def offers(self, name: str, constraint: Constraint) -> bool:
        return False

    def shows(self, name: str, constraint: Constraint) -> bool:
        if name == ("spring_tip" if constraint.path_from_id().startswith("tether.bones") else "spring_overhang"):
            return False
        return name not in _TURNING or bool(constraint.spring_mode == "TURN")

    def sketch(self, sketch: Sketch, step: Step, shown: Pose, size: float) -> None:
        pose = in_world(shown, step)
        points = [origin_of(pose), *[_tip(step, pose)] * (step.spring_mode == "TURN")]
        sketch.add_markers(LIMB_POINT, np.array(points[-1]))
        if step.spring_mode == "TURN":
            sketch.add_lines(LIMB, np.array(points))
            for frame in _collider_frames(step):
                collider, placement = Collider.filling(frame), Placement.of(frame)
                x, y, z = (unit(axis, ZERO) for axis in placement.axes)
                capsule = Capsule(Placement((x, y, z), placement.origin), collider.radius, hypot(*collider.span))
                sketch.add_lines(LIMIT, capsule.wire(32))


def _lagged(step: Step, pose: Affine, parent: Linear) -> Affine:
    for deflection in _deflections(step, [origin_of(pose)], parent)[0]:
        shift = flattened(deflection, _normal(step, pose))
        return affine(linear_of(pose), add(origin_of(pose), shift, step.influence))
    return pose


def _swung(step: Step, poses: Sequence[Affine], parent: Linear, lengths: _Lengths = (1.0,)) -> list[Affine] | None:
    """Return the links' world matrices after the swing, or None if they stay."""
    joints = [*map(origin_of, poses), _tip(step, poses[-1])]
    swinging = Swinging(step.spring_angle, _normal(step, poses[-1]), [], step.influence)
    if frames := _collider_frames(step):
        radius = step.spring_radius * size_of(poses[0])
        radii = radius * step.spring_at_base, radius, radius * step.spring_at_tip
        swinging = swinging._replace(colliders=[*map(Collider.filling, frames)], radii=radii, rest=_rest(step, parent))
    deflections, earlier = _deflections(step, joints[1:], parent, lengths, swinging.layout(joints))
    changes = swinging.changes(joints, deflections, earlier) if deflections else None
    return changes and list(map(compose, changes, poses))


def size_of(pose: Affine) -> float:
    """Return the scale that Radius goes with. Flat art may have none across."""
    return sorted(hypot(*pose[axis::4]) for axis in range(3))[1]


def _rest(step: Step, from_rig: Linear) -> tuple[list[Vector], list[Collider]] | None:
    """Return the rig's rest pose, turned and scaled as the chain's parent is."""
    if not (rest := step.measured["rest_pose"]):
        return None
    links, frames = rest
    carried = affine(from_rig, ZERO)
    colliders = [Collider.filling(compose(carried, frame)) if frame else _FAR_AWAY for frame in frames]
    return [transform(carried, joint) for joint in (*map(origin_of, links), _tip(step, links[-1]))], colliders


def _tip(step: Step, pose: Affine) -> Vector:
    return transform(pose, (0.0, _last_length(step), 0.0) if step.measured["bone"] else step.spring_tip)


def _last_length(step: Step) -> float:
    return float(step.measured["bone"].length + step.spring_overhang)


def _normal(step: Step, pose: Affine) -> Vector | None:
    if step.spring_plane == "NONE":
        return None
    bone = step.measured["bone"]
    axes = multiply(linear_of(pose), bone.from_rest) if bone else linear_of(pose)
    first, second = ((axes[at], axes[at + 3], axes[at + 6]) for at in range(3) if "XYZ"[at] != step.spring_plane)
    return normal if any(normal := unit(cross(first, second), ZERO)) else None


def _collider_frames(step: Step) -> list[Affine]:
    return [frame for name, frame in step.frames.items() if name.startswith("point.")]


def _deflections(
    step: Step, points: Sequence[Vector], parent: Linear, lengths: _Lengths = (1.0,), layout: Sequence[Vector] = ()
) -> tuple[list[Vector], Earlier | None]:
    """Return how far each point is from its animated place, and the earlier layouts. Nothing, without influence."""
    past: Past = step.measured["past"]
    tuning = step.frequency, step.damping, step.air_drag
    past.note((step.influence, *tuning, *parent, *joined(*points, *layout)))
    if step.influence <= 0:
        return [], None
    vectors = len(points) + len(layout)
    frame, rate, gravity = past.now
    springs = Springs(lengths, *tuning)
    start, spacing, count = _lap(past) if step.loop else _NO_LAP
    frame = _held(past, start, start + spacing * count, len(points), vectors) if count else frame
    place = round((frame - start) / spacing, 4)
    whole, phase = floor(place), round(place % 1, 4)

    def look_back(springs: Springs) -> tuple[Indices, _Noted, Floats]:
        offsets = np.array(springs.offsets(spacing / rate, phase))
        indices = (whole + offsets) % count if count else whole + offsets
        noted = _read(past, (start + spacing * indices).tolist(), vectors)
        return offsets, noted, np.where(noted.is_on[:, None], noted.tunings, tuning)

    offsets, noted, tunings = look_back(springs)
    if is_keyed := (tunings != tuning).any():
        springs = springs._replace(least_seconds=max(Springs(lengths, *each).seconds for each in tunings.tolist()))
        offsets, noted, tunings = look_back(springs)
    places = noted.vectors[:, : len(points)]
    if count:
        laps, within = np.divmod(whole + offsets, count)
        ends = _read(past, [start, start + spacing * count], vectors)
        turn = turn_between(*(tuple(each) for each in ends.parents.reshape(2, -1).tolist())) or IDENTITY_LINEAR
        places = lapped(places, ends.vectors[:, : len(points)], turn, laps, within / count)
    pull, keyed = scaled(gravity, step.gravity), tunings if is_keyed else None
    deflections = springs.deflections(places, noted.is_on, spacing / rate, phase, pull, keyed)
    earlier = None
    if layout:
        ages = (phase - offsets) * spacing / rate
        weights = fade(ages / springs.seconds) * (ages >= 0) * noted.is_on
        parents = np.concatenate([noted.parents, np.reshape(parent, (1, 3, 3))])
        earlier = Earlier(noted.vectors[:, len(points) :], parents, weights)
    return [(x, y, z) for x, y, z in deflections.tolist()], earlier


def _lap(past: Past) -> tuple[float, float, int]:
    """Return where a clip starts, and the length and number of the even steps that fill it."""
    if (clip := past.clip()) is None:
        raise UnsolvableError("NO_CLIP", "No clip plays on the owner or its parents. Play one, or turn off Loop.")
    if clip[1] <= clip[0]:  # A still pose has nothing to close.
        return _NO_LAP
    count = max(round(clip[1] - clip[0]), 1)
    return clip[0], (clip[1] - clip[0]) / count, count


def _held(past: Past, start: float, end: float, points: int, vectors: int) -> float:
    """Return the present frame; or the nearer end of a clip that does not repeat, and stands still beyond that."""
    frame = past.now.frame
    if (edge := min(max(frame, start), end)) == frame:
        return frame
    lap = copysign(end - start, frame - edge)
    noted = _read(past, [edge + lap * part for part in (0.0, 0.3, 0.7)], vectors).vectors[:, :points]
    return edge if np.ptp(noted, axis=0).max() <= SAME_VALUE * np.abs(noted).max() else frame


def _read(past: Past, frames: Sequence[float], vectors: int) -> _Noted:
    nothing = np.zeros(_PARENT.stop + 3 * vectors)
    rows = np.array([nothing if each is None else each for each in past.at(frames)])
    parents, rest = rows[:, _PARENT].reshape(-1, 3, 3), rows[:, _PARENT.stop :].reshape(len(rows), -1, 3)
    return _Noted(rows[:, 0] > 0, rows[:, _TUNING], parents, rest)
