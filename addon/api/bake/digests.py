"""Digests of all that a user can edit in an action. Renaming a bone or a constraint is no edit."""

import re
import zlib
from typing import Any

import bpy
import numpy as np

from ...data.animation import all_curves

_NAME = re.compile(r'\["(?:[^"\\]|\\.)*"\]')
_VECTORS = ("co", "handle_left", "handle_right")
_NUMBERS = ("amplitude", "back", "period")
_MENUS = ("interpolation", "easing", "type", "handle_left_type", "handle_right_type")
_OF_THE_EDITOR = {"rna_type", "active", "show_expanded", "is_valid"}


def action_digest(action: Any) -> int:
    curves, ranks = all_curves(action), dict[str, int]()
    whole = (
        action.name,
        bool(action.asset_data),
        (action.use_frame_range, action.use_cyclic, action.frame_range[:]),
        [(marker.name, marker.frame) for marker in action.pose_markers],
        sorted(name for name in action.keys() if not name.startswith("tether_")),  # noqa: SIM118
        list(map(curve_digest, curves)),
        # Which curves share a bone: a rename keeps that, and pointing a curve at another bone does not.
        [ranks.setdefault(name, len(ranks)) for curve in curves for name in _NAME.findall(curve.data_path)],
    )
    return zlib.crc32(repr(whole).encode())


def curve_digest(curve: Any) -> int:
    path, group = curve.data_path, curve.group
    # Blender renames a group with its bone, so a curve that was pointed at another bone no longer fits its group.
    fits = bool(group) and f'["{bpy.utils.escape_identifier(group.name)}"]' in path
    channel = "tether" if path.startswith("tether.") else _NAME.sub("", path), curve.array_index, fits
    playing = curve.mute, bool(group and group.mute), curve.extrapolation, list(map(_settings_of, curve.modifiers))
    digest, keys = zlib.crc32(repr((channel, playing, len(curve.sampled_points))).encode()), curve.keyframe_points
    for names, size, dtype in ((_VECTORS, 2, np.float32), (_NUMBERS, 1, np.float32), (_MENUS, 1, np.int32)):
        values = np.empty(size * len(keys), dtype)
        for name in names:
            keys.foreach_get(name, values)
            digest = zlib.crc32(values.tobytes(), digest)
    return digest


def format_2_digest(curve: Any) -> int:
    """This tells moved keys alone, so it never proves that a bake is untouched."""
    keys = np.empty(2 * len(curve.keyframe_points), np.float32)
    curve.keyframe_points.foreach_get("co", keys)
    return zlib.crc32(keys.tobytes(), curve.array_index + 100 * len(curve.modifiers))


def _settings_of(struct: Any) -> list[Any]:
    names = sorted({each.identifier for each in struct.bl_rna.properties} - _OF_THE_EDITOR)
    return [_plain(getattr(struct, name)) for name in names]


def _plain(value: Any) -> Any:
    if isinstance(value, bpy.types.bpy_struct):
        return _settings_of(value)
    return value if isinstance(value, str) or not hasattr(value, "__len__") else list(map(_plain, value))
