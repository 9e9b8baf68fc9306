"""Extents and alignment in plain floats, round the kernels that hold a bare origin."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import copysign, hypot
from typing import Any

from ...maths.geometry.few_points import Touches, least_room, round_solid, shift, swing, within
from ...maths.rotation.scalar import about
from ...maths.scalar import (
    ZERO,
    Affine,
    RareCaseError,
    Vector,
    add,
    cross,
    dot,
    linear_of,
    multiply,
    scaled,
    subtract,
    transposed,
    turn,
)
from ...maths.scalar_soft import easing
from ...maths.tolerances import LEAST_RATIO
from ..core.kernel import Kernel, Settings
from ..core.step import Pose
from .align_kernels import aligning
from .geometry import is_filled
from .kernel_geometry import Placed, to_own
from .kernels import moved

_FEW_POINTS = 8


def contact_kernel(settings: Settings, bare: Callable[[Settings], Kernel | None], has_inside: bool) -> Kernel | None:
    """Return a step's kernel, given what makes one for its bare origin."""
    menus, values = settings.menus, settings.values
    plain = {"extent": "ORIGIN", "response": "MOVE", "align_axis": "Z"}
    hold = bare(replace(settings, menus=menus | plain, values=values | {"align": 0.0}))
    aligns = values["align"] > 0 and menus.get("region", "ON_SURFACE") == "ON_SURFACE"
    if has_inside and (menus["extent"], menus["response"]) != ("ORIGIN", "MOVE"):
        is_lifted = is_filled(menus) and (values["max_distance"] or values["offset"])
        if aligns or is_lifted or settings.surface or menus["extent"] == "ORIGIN" or menus["geometry.type"] == "SECTOR":
            return None
        return hold and _Extent(settings, hold)
    return hold and aligning(settings, hold) if aligns else hold


class _Extent:
    """It works in the shape's own frame, where lengths are those of the stack's space."""

    def __init__(self, settings: Settings, hold: Kernel) -> None:
        menus, values = settings.menus, settings.values
        self._measured, self._influence, self._hold, self._margin = (
            settings.measured,
            settings.influence,
            hold,
            values["margin"],
        )
        self._extent, self._swings = menus["extent"], menus["response"] == "TURN"
        self._is_flat, self._is_convex = "region" not in menus, menus.get("region") != "OUTSIDE"
        self._band, self._ease = easing(menus["limit_behaviour"], values["limit_distance"], values["limit_strength"])
        outside = partial(round_solid, is_bone=self._extent == "BONE")
        self._placed = Placed[Touches](settings, within if self._is_convex else outside)
        self._known: Any = None
        self._points: list[Vector] = []
        self._radius = 0.0

    def __call__(self, pose: Pose) -> Pose | None:
        if (own := self._measured["extent"]) is not self._known:
            self._known, self._points = own, [(x, y, z) for x, y, z in own.tolist()]
            self._radius = max((hypot(*point) for point in self._points), default=0.0)
        try:
            return self._solved(pose, *self._placed.now()) if self._points else None
        except RareCaseError:
            return None

    def _solved(self, pose: Pose, frame: Affine, touches: Touches) -> Pose | None:
        if self._extent == "TAIL" and not self._swings:
            return self._by_tail(pose, frame)
        origin, margin = to_own(frame, pose.position), self._margin
        linear = multiply(transposed(linear_of(frame)), pose.linear)
        is_line = self._extent in ("TAIL", "BONE")
        if is_line or (self._is_convex and len(self._points) <= _FEW_POINTS and not self._swings):
            offsets = [turn(linear, point) for point in self._points]
        elif least_room(touches(origin, [ZERO])) >= margin + self._band + self._radius * hypot(*linear):
            return pose if self._swings else self._moved(pose, frame, origin, ZERO)
        else:
            return None
        if self._extent == "BONE" and any(offsets[0]):
            return None
        if self._swings:
            return self._swung(pose, frame, touches, origin, offsets[-1])
        if least_room(touches(origin, offsets)) >= margin + self._band:
            return self._moved(pose, frame, origin, ZERO)
        if self._band:
            return None
        return self._moved(pose, frame, origin, shift(touches, origin, offsets, margin, is_convex=self._is_convex))

    def _by_tail(self, pose: Pose, frame: Affine) -> Pose | None:
        offset = turn(pose.linear, self._points[0])
        if self._is_flat:
            normal = frame[2], frame[6], frame[10]
            offset = add(offset, normal, -dot(offset, normal))
        tail = pose.moved(add(pose.position, offset))
        held = self._hold(tail)
        return pose if held is tail else held and pose.moved(subtract(held.position, offset))

    def _moved(self, pose: Pose, frame: Affine, origin: Vector, move: Vector) -> Pose:
        move = (move[0], move[1], -origin[2]) if self._is_flat else move
        return moved(pose, add(pose.position, turn(linear_of(frame), move)), self._influence)

    def _swung(self, pose: Pose, frame: Affine, touches: Touches, origin: Vector, tail: Vector) -> Pose | None:
        wanted = self._margin
        if not any(tail) or (self._extent == "BONE" and least_room(touches(origin, [ZERO])) < wanted + self._band):
            return None
        room = least_room(touches(origin, [tail])) - wanted
        if room >= self._band:
            return pose
        wanted += self._ease(room, self._band) if self._band else 0.0
        own = swing(touches, origin, tail, wanted, is_convex=self._is_convex, is_flat=self._is_flat)
        angle, axes = hypot(*own), linear_of(frame)
        if angle <= LEAST_RATIO:
            return pose
        # A mirrored frame reverses turns.
        a, b, c, d, e, f, g, h, i = axes
        x, y, z = scaled(turn(axes, own), copysign(1 / angle, dot(cross((a, b, c), (d, e, f)), (g, h, i))))
        return pose.turned(multiply(about(x, y, z, angle * self._influence), pose.linear), pose.euler)
