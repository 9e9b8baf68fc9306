"""Where Two Points takes its piece: first what follows from the bind alone, then what follows from the points.

All of it is in rig space, which is the world as it was at bind. A limb's axes are the rows of a rotation: along the
limb, across its width, and through it.
"""

from collections.abc import Callable
from functools import lru_cache
from math import dist, hypot, inf
from typing import NamedTuple

from ...maths.limb.directions import across, any_across, flattened
from ...maths.limb.stretch import SHORTEST, width_for
from ...maths.limb.turns import blended, carrying, partial_map
from ...maths.rotation.rotations import partial_turn, relative
from ...maths.scalar import (
    Affine,
    Linear,
    Vector,
    add,
    compose,
    cross,
    dot,
    inverse,
    invert,
    linear_of,
    multiply,
    origin_of,
    scaled,
    subtract,
    transform,
    transposed,
)
from ...maths.tolerances import IN_LINE, ROUNDING
from ..core.step import Step, UnsolvableError
from .declarations import AXES, crossed_message
from .piece import RigMap, check_rest_frame

_BEHIND_CAMERA = "A point is not in front of the camera. Move it, or change Flatten."


class Rest(NamedTuple):
    """A limb at rest."""

    start: Vector
    length: float
    meeting_distance: float  # Points nearer than this have no direction between them.
    along: Vector
    side: Vector
    axes: Linear
    has_side: bool  # Whether its roll could tell its side; where not, it swings.
    from_primary: Linear  # Undoes the primary point's rotation and scale.


class _Camera(NamedTuple):
    matrix: Affine
    is_orthographic: bool


def prepare_rest(step: Step) -> Callable[[Affine], Rest]:
    """Return what gives the limb at rest. Only a limb that had no camera at bind needs the matrix into rig space."""
    if not step.is_bound:
        raise UnsolvableError("NOT_BOUND", "The limb has no rest pose. Set both points, then Rebind.")
    check_rest_frame(step)
    values, menus = step.values, step.menus
    stored = (
        *(values[f"rest_{name}"][:12] for name in _point_names(step)),
        values["rest_pole_target"] if values["has_rest_pole_target"] else None,
        AXES[menus["depth_axis"]],
        *(menus[name] for name in ("flatten", "roll", "volume_mode", "transform_type")),
    )
    if menus["flatten"] == "PROJECT" and not values["has_rest_camera"]:
        return lambda to_rig: _rest(_camera(step, to_rig), *stored)
    rest = _rest(_Camera(values["rest_camera"][:12], values["rest_orthographic"]), *stored)
    return lambda to_rig: rest


@lru_cache(maxsize=4096)  # A keyed setting prepares its step again on every frame.
def _rest(
    camera: _Camera,
    primary: Affine,
    other: Affine,
    pole: Affine | None,
    depth: Vector,
    flatten: str,
    roll: str,
    volume_mode: str,
    takes: str,
) -> Rest:
    if takes != "TRANSLATE" and not invert(primary):
        message = "The primary point had zero scale at bind. Give it a size, then Rebind."
        raise UnsolvableError("ZERO_SCALE_AT_BIND", message)
    start, end = origin_of(primary), origin_of(other)
    meeting_distance = ROUNDING * max(hypot(*start), hypot(*end))
    if dist(start, end) <= meeting_distance:
        message = "The two points were in the same place at bind. Move them apart, then Rebind."
        raise UnsolvableError("POINTS_COINCIDE", message)
    if flatten == "PROJECT":
        end = _projected(start, end, camera, "A point was not in front of the camera at bind. Move it, then Rebind.")
    span = flattened(subtract(end, start), depth if flatten == "IGNORE_3D" else None)
    if (length := hypot(*span)) <= meeting_distance:
        raise UnsolvableError(
            "POINTS_COINCIDE",
            "At bind one point was right behind the other, so flattening leaves no limb. "
            "Change Flatten, or move the points apart and Rebind.",
        )

    along = scaled(span, 1 / length)
    if roll == "POLE":
        if pole is None:
            raise UnsolvableError("NOT_BOUND", "The pole has no rest position. Rebind.")
        if not (side := across(subtract(origin_of(pole), start), along, IN_LINE)):
            raise UnsolvableError("POLE_IN_LINE", "The pole was in line with the limb at bind. Move it, then Rebind.")
    elif not (side := _side_in_plane(along, depth, IN_LINE)) and volume_mode == "FLAT":
        message = (
            "A flat limb cannot rest along its depth axis. Choose another Depth Axis, or set Volume Mode to Round."
        )
        raise UnsolvableError("ALONG_DEPTH_AXIS", message)
    has_side, side = bool(side), side or any_across(along)
    axes = *along, *side, *cross(along, side)
    return Rest(start, length, meeting_distance, along, side, axes, has_side, linear_of(inverse(primary)))


def prepare_map(step: Step) -> RigMap:
    """Return what gives the map from the resting limb to the posed one."""
    rest_for = step.kept(prepare_rest)
    values, menus, frames, influence = step.values, step.menus, step.frames, step.influence
    shortest, longest = max(values["distance_min"], SHORTEST), values["distance_max"] or inf
    narrowest, widest = values["volume_min"], values["volume_max"] or inf
    if values["distance_min"] > longest or narrowest > widest:
        raise UnsolvableError(
            "MIN_ABOVE_MAX", crossed_message("Length" if values["distance_min"] > longest else "Width")
        )
    smoothing, balance, skew, volume = (values[name] for name in ("smoothing", "point_balance", "skew", "volume"))
    takes, flatten, roll = menus["transform_type"], menus["flatten"], menus["roll"]
    (primary, other), depth, is_round = _point_names(step), AXES[menus["depth_axis"]], menus["volume_mode"] == "ROUND"

    def limb_map(to_rig: Affine) -> Affine:
        # Where the limb points, and which way its width faces.
        rest = rest_for(to_rig)
        first, second = frames[primary], frames[other]
        start = transform(to_rig, (first[3], first[7], first[11]))
        end = transform(to_rig, (second[3], second[7], second[11]))
        if flatten == "PROJECT":
            end = _projected(start, end, _camera(step, to_rig), _BEHIND_CAMERA)
        x, y, z = flattened(subtract(end, start), depth) if flatten == "IGNORE_3D" else subtract(end, start)
        distance = hypot(x, y, z)
        along = (x / distance, y / distance, z / distance) if distance > rest.meeting_distance else rest.along
        side = None
        if roll == "POLE":
            side = across(subtract(transform(to_rig, origin_of(frames["pole_target"])), start), along, ROUNDING)
        elif roll == "PLANE" and rest.has_side:
            side = _side_in_plane(along, depth, ROUNDING)
        side = side or _side_after_swing(rest, along)  # Also where the roll has no answer: noise would spin the limb.
        axes: Linear = along + side + cross(along, side)

        # How long it is, and where it starts if that is not the points' distance.
        reach = distance / rest.length
        stretch = reach
        if reach > longest:
            used = min(reach - longest, smoothing)
            stretch = longest + (used - used * used / (2 * smoothing) if smoothing else 0.0)
        if stretch < shortest:
            stretch = shortest
        if balance:
            start = add(start, along, balance * (reach - stretch) * rest.length)

        if influence < 1:
            axes = multiply(rest.axes, transposed(partial_turn(relative(axes, rest.axes), influence)))
            start, stretch = add(rest.start, subtract(start, rest.start), influence), 1 + influence * (stretch - 1)
        if skew:
            axes = axes[:3] + blended(axes, rest.axes, skew)[3:]
        wide = width_for(stretch, volume, is_round, narrowest, widest, influence)
        deep = wide if is_round else 1.0
        x, y, z, u, v, w, p, q, r = axes
        axes = x * stretch, y * stretch, z * stretch, u * wide, v * wide, w * wide, p * deep, q * deep, r * deep
        linear = relative(axes, rest.axes)

        # What it takes from the primary point.
        if takes != "TRANSLATE":
            change = multiply(linear_of(compose(to_rig, first)), rest.from_primary)
            change = partial_map(change, influence) if influence < 1 else change
            linear = multiply(change, linear) if takes == "TRANSFORM" else multiply(linear, change)
        return carrying(linear, rest.start, start)

    return limb_map


def _point_names(step: Step) -> tuple[str, str]:
    """Name the primary point's reference, then the other's."""
    return ("target", "second_target") if step.primary == "FIRST" else ("second_target", "target")


def _camera(step: Step, to_rig: Affine) -> _Camera:
    return _Camera(compose(to_rig, step.frames["camera"]), step.values["camera.orthographic"])


def _projected(start: Vector, end: Vector, camera: _Camera, if_missed: str) -> Vector:
    """Slide the end along the camera's ray onto the plane through the start that faces the camera."""
    a, b, c, x, d, e, f, y, g, h, i, z = camera.matrix
    # Not the camera's Z: a root with uneven scale shears the camera as the rig sees it.
    normal = cross((a, d, g), (b, e, h))
    ray = (c, f, i) if camera.is_orthographic else subtract(end, (x, y, z))
    if abs(rate := dot(ray, normal)) > ROUNDING * hypot(*ray) * hypot(*normal):
        slide = dot(subtract(start, end), normal) / rate
        if camera.is_orthographic or slide > -1:
            return add(end, ray, slide)
    raise UnsolvableError("BEHIND_CAMERA", if_missed)


def _side_in_plane(along: Vector, depth: Vector, least_sine: float) -> Vector | None:
    """Return the direction across the limb that lies in the drawing plane, or None if the limb stands on that."""
    x, y, z = cross(depth, along)
    return (x / sine, y / sine, z / sine) if (sine := hypot(x, y, z)) > least_sine else None


def _side_after_swing(rest: Rest, along: Vector) -> Vector:
    """Return the rest side after the shortest turn to a direction. Half a turn reverses it."""
    (x, y, z), (a, b, c), (u, v, w) = rest.side, rest.along, along
    u, v, w = u + a, v + b, w + c  # The turn mirrors the side across this direction halfway.
    if (squared := u * u + v * v + w * w) <= ROUNDING * ROUNDING:
        return -x, -y, -z
    share = 2 * (x * u + y * v + z * w) / squared
    return x - share * u, y - share * v, z - share * w
