"""What a driver reads."""

import re
from collections.abc import Iterator
from typing import Any

import bpy
from bpy.types import ID, Object

from ...data.animation import drivers_of, indexed_path
from ...data.stacks import TransformRef
from ..model.vertices import GeometryOf, Value, Vertex

_BONE_PATH = re.compile(r'pose\.bones\["((?:[^"\\]|\\.)*)"\]\.?(.*)', re.DOTALL)
_PATH_STEP = re.compile(r'\.?\w+|\["(?:[^"\\]|\\.)*"\]|\[\d+\]', re.DOTALL)
_EVALUATED_POSE = re.compile(r"(matrix(_world|_local|_channel)?|head|tail|center|vector|length|[xyz]_axis)\b")
_CHANNELS = {"LOC": ("location",), "ROT": ("rotation_euler", "rotation_quaternion", "rotation_axis_angle")}


def split_bone(path: str) -> tuple[str, str]:
    """Return the bone that an object's data path leads to, if any, and the rest of the path."""
    found = _BONE_PATH.fullmatch(path)
    return (bpy.utils.unescape_identifier(found[1]), found[2]) if found else ("", path)


def drivers_by_path(holder: Any) -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = {}
    for curve in drivers_of(holder):
        found.setdefault(indexed_path(holder, curve.data_path), []).append(curve)
    return found


def read_by(curve: Any, scene: Any) -> Iterator[Vertex]:
    driver = curve.driver
    used = re.findall(r"\w+", driver.expression) if driver.type == "SCRIPTED" else driver.variables.keys()
    for variable in driver.variables:
        for target in variable.targets if variable.name in used else ():
            if variable.type == "CONTEXT_PROP":
                if target.context_property == "ACTIVE_SCENE":
                    yield from _property_sources(scene, target.data_path)
            elif variable.type == "SINGLE_PROP":
                yield from _property_sources(target.id, target.data_path) if target.id else ()
            elif isinstance(target.id, Object):
                yield from _transform_sources(variable, target)


def _transform_sources(variable: Any, target: Any) -> Iterator[Vertex]:
    ref = TransformRef.referred(target.id, target.bone_target)
    if variable.type == "ROTATION_DIFF" or target.transform_space != "TRANSFORM_SPACE":
        yield ref
    elif ref.exists():  # Raw channels, which no constraint touches.
        stem = ref.owner.path_from_id() + "." if ref.bone else ""
        names = _CHANNELS.get("LOC" if variable.type == "LOC_DIFF" else target.transform_type[:3], ("scale",))
        yield from (Value(target.id, stem + name) for name in names)


def _property_sources(holder: Any, path: str) -> Iterator[Vertex]:
    holder, path = _last_id(holder, path)
    bone, rest = split_bone(path)
    if isinstance(holder, Object) and rest.startswith("dimensions"):
        yield from (TransformRef(holder), GeometryOf(holder))
    elif isinstance(holder, Object) and _EVALUATED_POSE.match(rest):
        yield TransformRef(holder, bone)
    else:
        yield Value(holder, indexed_path(holder, re.sub(r"(\[\d+\]|\.[xyzw])$", "", path)))


def _last_id(holder: Any, path: str) -> tuple[Any, str]:
    """Return the ID in which a path such as `parent.data["size"]` ends, and the path from there."""
    for step in reversed(list(_PATH_STEP.finditer(path))[:-1]):
        try:
            reached = holder.path_resolve(path[: step.end()])
        except ValueError:
            continue
        if isinstance(reached, ID):
            return reached, path[step.end() :].removeprefix(".")
    return holder, path
