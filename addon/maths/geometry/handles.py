"""Handles on one piece of geometry: where each stands, and what pulling it does to the settings.

`settings` are a geometry's values by name, and `frame` is the world matrix that they are laid out in.
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from ..arrays import IDENTITY_3, Floats, as_floats, as_matrix, cross, dot, invert, norm, transform, unit
from ..rotation.rotations import from_euler, from_vector, nearest_euler
from ..scalar import affine, multiply, turn
from ..shapes.flat import arc_span
from ..shapes.primitives import PRIMITIVES

Settings = Mapping[str, Floats]
Ray = tuple[Floats, Floats]  # An origin and a unit direction, in the world.

_XYZ = 0
_EDGE_ON = 0.02  # With less of an angle than this between a ray and a line or plane, they meet nowhere useful.


class Handle(NamedTuple):
    """Its place and axis are in the geometry's own frame."""

    setting: str
    # FREE moves across the view, SLIDE and STRETCH along the axis, and TURN about it.
    motion: Literal["FREE", "SLIDE", "STRETCH", "TURN"]
    place: Floats
    axis: Floats


def handles_of(name: str, settings: Settings) -> dict[str, Handle]:
    """Return the handles of a type of geometry, given the settings that act for it."""
    origin, up = np.zeros(3), IDENTITY_3[2]
    found = {"center": Handle("center", "FREE", origin, up)}
    for letter, axis in zip("xyz", IDENTITY_3, strict=True):
        found[f"center_{letter}"] = Handle("center", "SLIDE", origin, axis)
        if letter in PRIMITIVES[name].turns_about:
            found[f"rotation_{letter}"] = Handle("rotation", "TURN", origin, axis)
        for side, way in (("", axis), ("_back", -axis)):
            if "size" in settings and (letter != "z" or name == "BOX"):
                found[f"size_{letter}{side}"] = Handle("size", "STRETCH", way * settings["size"] / 2, way)
            if "length" in settings and letter == "z":
                found[f"length{side}"] = Handle("length", "STRETCH", way * settings["length"] / 2, way)
            if "radius" in settings and "angle_start" not in settings and letter != "z":
                found[f"radius_{letter}{side}"] = Handle("radius", "STRETCH", way * settings["radius"], way)
    if name == "LINE":
        found |= {end: Handle(end, "FREE", settings[end], up) for end in ("start", "end")}
    if "angle_start" in settings:
        middle = _spoke(
            settings["angle_start"] + arc_span(float(settings["angle_start"]), float(settings["angle_end"])) / 2
        )
        found["radius"] = Handle("radius", "STRETCH", middle * settings["radius"], middle)
        for end in ("angle_start", "angle_end"):
            found[end] = Handle(end, "TURN", _spoke(settings[end]) * settings["radius"], up)
    return found


def own_frame(settings: Settings, frame: Floats) -> Floats:
    """Return the world matrix of the geometry's own frame."""
    return frame @ as_matrix(affine(from_euler(as_floats(settings["rotation"]), _XYZ), as_floats(settings["center"])))


class Pull:
    """One drag of a handle, from the ray that grabbed it."""

    def __init__(self, handle: Handle, settings: Settings, frame: Floats, ray: Ray) -> None:
        self._handle, self._before, self._view = handle, settings[handle.setting], ray[1]
        self._own = own_frame(settings, frame)
        self._to_own = invert(self._own[None])[0]
        self._rotation = from_euler(as_floats(settings["rotation"]), _XYZ)
        self._last, self._moved, self._turned = self._aim(ray), np.zeros(3), 0.0

    def value(self, ray: Ray) -> Floats:
        """Follow the pointer to this ray, and return what the handle's setting becomes."""
        setting, motion, _, axis = self._handle
        if (aim := self._aim(ray)) is not None:
            if self._last is not None:
                self._moved = self._moved + aim - self._last
                self._turned += float(np.arctan2(dot(cross(self._last, aim), axis), dot(self._last, aim)))
            self._last = aim
        if setting == "rotation":
            turned = multiply(self._rotation, from_vector(as_floats(axis), self._turned))
            return np.array(nearest_euler(turned, _XYZ, as_floats(self._before)))
        if motion == "TURN":
            return self._before + self._turned
        if motion == "STRETCH":
            # Sizes and lengths are full extents, which grow at both ends.
            gain = 2 * np.abs(axis) if setting == "size" else 2.0 if setting == "length" else 1.0
            return np.asarray(np.maximum(self._before + gain * dot(self._moved, axis), 0))
        return self._before + (turn(self._rotation, as_floats(self._moved)) if setting == "center" else self._moved)

    def _aim(self, ray: Ray) -> Floats | None:
        """Return the point of the handle's line or plane that a ray picks, in the geometry's own frame."""
        (origin, direction), (_, motion, place, axis) = ray, self._handle
        anchor = transform(self._own, place)
        if motion in ("SLIDE", "STRETCH"):
            along = unit(self._own[:3, :3] @ axis, np.zeros(3))
            across = along - direction * dot(along, direction)
            if norm(across) < _EDGE_ON:
                return None
            return transform(self._to_own, anchor + along * dot(origin - anchor, across) / dot(across, across))
        normal = self._view if motion == "FREE" else unit(axis @ self._to_own[:3, :3], np.zeros(3))
        if abs(slope := dot(direction, normal)) < _EDGE_ON:
            return None
        return transform(self._to_own, origin + direction * dot(anchor - origin, normal) / slope)


def _spoke(angle: Floats) -> Floats:
    return np.array((np.cos(angle), np.sin(angle), 0.0))
