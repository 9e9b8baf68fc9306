"""The names, shapes and colours of the controls that rigging adds."""

import re
from collections.abc import Container
from contextlib import ExitStack
from itertools import combinations, count, product
from typing import Any

import bpy
import numpy as np

from ...data.sides import side_of
from ...data.stacks import TransformRef
from ...maths.arrays import IDENTITY_3, Floats, norm
from .art import Piece
from .layers import Layer

Color = tuple[float, float, float]

_SUFFIXES = re.compile(r"(.*?)([._\- ](?:l|r|left|right))?(\.\d+)?\Z", re.IGNORECASE | re.DOTALL)
_NAME_BYTES = 63
# The themes' own blue and red are too dark to find against art.
LEFT, RIGHT, MIDDLE = (0.2, 0.55, 1.0), (1.0, 0.2, 0.2), (1.0, 0.8, 0.1)
_WIRE_WIDTH = 2
_OFF_CENTER = 0.05  # Of its first bone's length.

_RING = [(np.cos(angle), 0, np.sin(angle)) for angle in np.radians(range(0, 360, 15))]
# Each shape is the edges between those of its corners that are nearest to each other.
_CORNERS = {
    "Goal": np.array(list(product((-1, 1), repeat=3))),
    "Pole": np.vstack([IDENTITY_3, -IDENTITY_3]),
    "Body": np.array(_RING),
    "Joint": np.array(_RING)[:, (1, 0, 2)] / 3,
    "Root": np.array(_RING[::3]),
    "Facing": np.array(_RING[::8]),
}


def name_of_piece(piece: Piece) -> str:
    return piece.name if isinstance(piece, Layer) else str(piece.bone or piece.object.name)


def free_name(name: str, role: str, *taken: Container[str]) -> str:
    """Add a role to a name. Its side stays last, where Symmetrize and Paste Flipped look for it."""
    stem, side, copy = _SUFFIXES.findall(name)[0]
    endings = (f"{f' {role}' * bool(role)}{f' {number}' * (number > 1)}{side}" for number in count(1))
    names = ((stem + copy).encode()[: _NAME_BYTES - len(end)].decode(errors="ignore") + end for end in endings)
    return str(next(each for each in names if not any(each in group for group in taken)))


def color_for(bones: list[TransformRef], side: str = "") -> Color:
    """Return the colour of a limb's side: as its names say, or its body, or else as it hangs in the front view."""
    if named := next(filter(None, (side_of(bone.bone) for bone in bones)), side):
        return LEFT if named == "L" else RIGHT
    base = bones[0].owner.bone
    offset = base.head_local - base.parent.head_local if base.parent else base.head_local
    across = (bones[0].object.matrix_world.to_3x3().normalized() @ offset).x
    return MIDDLE if abs(across) <= _OFF_CENTER * base.length else LEFT if across > 0 else RIGHT


def dress(
    control: TransformRef, shape: str, rollback: ExitStack, color: Color = MIDDLE, beside: TransformRef | None = None
) -> None:
    """Give a new bone a shape, as large as the bone is long: "Point", or one of `_CORNERS`.

    It joins the collections of the bone `beside`.
    """
    bone = control.owner
    bone.custom_shape, bone.custom_shape_wire_width = _widget(shape, rollback), _WIRE_WIDTH
    paint(bone, color)
    for collection in beside.owner.bone.collections if beside else ():
        collection.assign(bone)


def paint(bone: Any, color: Color) -> None:
    bone.bone.color.palette, shades = "CUSTOM", bone.bone.color.custom
    shades.normal, shades.select, shades.active = (
        np.add(color, white * np.subtract(1, color)) for white in (0, 0.5, 0.8)
    )


def hide(helper: TransformRef) -> None:
    """Blender 5 moved hiding in Pose Mode from the bone to the pose bone."""
    (helper.owner if hasattr(helper.owner, "hide") else helper.owner.bone).hide = True


def _widget(shape: str, rollback: ExitStack) -> Any:
    objects: Any = bpy.data.objects
    name = f"WGT-Tether {shape}"
    if (widget := objects.get((name, None))) is None:
        widget = objects.new(name, _wires(name, _CORNERS[shape], rollback) if shape in _CORNERS else None)
        widget.empty_display_type = "SPHERE"
        rollback.callback(objects.remove, widget)
    return widget


def _wires(name: str, corners: Floats, rollback: ExitStack) -> Any:
    lengths = {pair: norm(corners[pair[0]] - corners[pair[1]]) for pair in combinations(range(len(corners)), 2)}
    edges = [pair for pair, length in lengths.items() if np.isclose(length, min(lengths.values()))]
    mesh = bpy.data.meshes.new(name)
    rollback.callback(bpy.data.meshes.remove, mesh)
    mesh.from_pydata(corners.tolist(), edges, [])
    return mesh
