"""What a Two Points constraint stores when it binds, and what follows from that alone.

All of it is in rig space, which is the world as it was at bind.
"""

from dataclasses import dataclass

import numpy as np

from ...maths.arrays import (
    IDENTITY_3,
    Floats,
    Linears,
    Mask,
    Matrices,
    Points,
    affine,
    invert,
    invert_linear,
    norm,
    turn,
    unit,
)
from ...maths.limb import segment
from ...maths.rotation.rotations import transposed
from ...maths.tolerances import IN_LINE, ROUNDING
from ..core.kernel import Settings
from ..core.old_step import Fault, Step
from ..core.settings import Setting, Toggle
from .piece import matrix_setting, rest_settings

REST_SETTINGS: dict[str, Setting] = {
    **rest_settings(target="first point", second_target="second point", pole_target="pole"),
    "rest_camera": matrix_setting("Rest of the Camera", "The camera's matrix at bind"),
    "has_rest_pole_target": Toggle("Pole Bound", "The pole's rest is stored", hidden=True),
    "has_rest_camera": Toggle("Camera Bound", "The camera's rest is stored", hidden=True),
    "rest_orthographic": Toggle("Orthographic at Rest", "The camera was orthographic at bind", hidden=True),
}


@dataclass(frozen=True)
class Rest:
    """N limbs at rest."""

    frame_inverse: Matrices  # From rig space into the frame of the owner's channels.
    start: Points
    length: Floats
    meeting_distance: Floats  # Points nearer than this have no direction between them.
    axes: Linears
    to_limb: Matrices  # From rig space into the limb's axes, with its start as the origin.
    primary_inverse: Linears
    has_side: Mask  # Whether its roll could tell its side; where not, it swings.
    faults: tuple[Fault, ...]


def point_names(step: Step | Settings) -> tuple[str, str]:
    """Name the primary point's reference, then the other's."""
    return ("target", "second_target") if step.primary == "FIRST" else ("second_target", "target")


def depth_index(step: Step | Settings) -> int:
    """Return the depth axis as 0, 1 or 2."""
    return "XYZ".index(step.depth_axis)


def rest_of(step: Step, cameras: Matrices | None) -> Rest:
    """Return the step's limbs at rest. `cameras` are the present ones, for rows that had none at bind."""
    if cameras is not None and not step.has_rest_camera.all():
        return _measure(step, cameras)
    stored = (step.values[name] for name in REST_SETTINGS)
    return step.kept(" ".join(("rest", *step.menus.values())), lambda: _measure(step, cameras), *stored)


def _stored(step: Step, name: str) -> Matrices:
    return step.values[f"rest_{name}"].reshape(-1, 4, 4)


def _is_flat(linears: Linears, inverses: Linears) -> Mask:
    ranks: Floats = np.einsum("nij,nji->n", linears, inverses)
    return ranks < 2.5


def _measure(step: Step, cameras: Matrices | None) -> Rest:
    faults: list[Fault] = []
    unexplained = np.ones(len(step.active), dtype=bool)

    def refuse(rows: Mask, code: str, message: str) -> None:
        """Name only the first cause on each row, since the later ones follow from it."""
        if (rows := rows & unexplained).any():
            faults.append(Fault(rows, code, message))
            unexplained[rows] = False

    refuse(~step.is_bound, "NOT_BOUND", "The limb has no rest pose. Set both points, then Rebind.")
    frame = _stored(step, "frame")
    frame_inverse = invert(frame)
    refuse(
        _is_flat(frame[:, :3, :3], frame_inverse[:, :3, :3]),
        "ZERO_SCALE_AT_BIND",
        "The owner's parent had zero scale at bind. Give it a size, then Rebind.",
    )
    primary, other = (_stored(step, name) for name in point_names(step))
    primary_inverse = invert_linear(primary[:, :3, :3])
    if step.transform_type != "TRANSLATE":
        refuse(
            _is_flat(primary[:, :3, :3], primary_inverse),
            "ZERO_SCALE_AT_BIND",
            "The primary point had zero scale at bind. Give it a size, then Rebind.",
        )

    start, end = primary[:, :3, 3], other[:, :3, 3]
    meeting_distance = ROUNDING * np.maximum(norm(start), norm(end))
    refuse(
        norm(end - start) <= meeting_distance,
        "POINTS_COINCIDE",
        "The two points were in the same place at bind. Move them apart, then Rebind.",
    )
    if cameras is not None:
        known = step.has_rest_camera
        cameras = np.where(known[:, None, None], _stored(step, "camera"), cameras)
        orthographic = np.where(known, step.rest_orthographic, step.values["camera.orthographic"])
        end, misses = segment.project(start, end, cameras, orthographic)
        refuse(misses, "BEHIND_CAMERA", "A point was not in front of the camera at bind. Move it, then Rebind.")
    elif step.flatten == "IGNORE_3D":
        end = segment.level(start, end, depth_index(step))
    length = norm(end - start)
    refuse(
        length <= meeting_distance,
        "POINTS_COINCIDE",
        "At bind one point was right behind the other, so flattening leaves no limb. "
        "Change Flatten, or move the points apart and Rebind.",
    )

    direction = unit(end - start, IDENTITY_3[0])
    if step.roll == "POLE":
        refuse(~step.has_rest_pole_target, "NOT_BOUND", "The pole has no rest position. Rebind.")
        side, sines = segment.side_towards(direction, _stored(step, "pole_target")[:, :3, 3] - start)
        refuse(sines < IN_LINE, "POLE_IN_LINE", "The pole was in line with the limb at bind. Move it, then Rebind.")
    else:
        side, sines = segment.side_in_plane(direction, depth_index(step))
        if step.volume_mode == "FLAT":
            refuse(
                sines < IN_LINE,
                "ALONG_DEPTH_AXIS",
                "A flat limb cannot rest along its depth axis. Choose another Depth Axis, or set Volume Mode to Round.",
            )
    has_side = sines >= IN_LINE
    any_side, _ = segment.side_towards(direction, IDENTITY_3[np.abs(direction).argmin(axis=1)])
    axes = segment.axes_of(direction, np.where(has_side[:, None], side, any_side))
    return Rest(
        frame_inverse=frame_inverse,
        start=start,
        length=np.where(unexplained, length, 1),
        meeting_distance=meeting_distance,
        axes=axes,
        to_limb=affine(transposed(axes), -turn(transposed(axes), start)),
        primary_inverse=primary_inverse,
        has_side=has_side,
        faults=tuple(faults),
    )
