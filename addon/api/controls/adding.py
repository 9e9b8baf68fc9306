"""Add Control: a knob on a track, as two objects or as two bones."""

from contextlib import ExitStack
from math import pi, radians, tau
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Matrix

from ...data import resting
from ...data.stacks import Owner, TransformRef, existing_stack
from ...engine.graph.parenting import read_local_frame, read_pose
from ...engine.results.owner import solved
from ...kinds.core.settings import Integer, Menu, Number, Option, Toggle
from ...kinds.core.stored import Constraint
from ...kinds.position.snap_on_track import MOST_STOPS
from ...maths.arrays import IDENTITY_4, Floats, invert, norm, out_of_range
from ...maths.axes import QUARTER_TURNS, spanned_by
from ...maths.geometry import wires
from ...maths.tolerances import SAME_POSE
from ..arguments import checked_value, editable_ref, ref_for
from ..editing import add, move, remove
from ..limb.art import paint_of
from ..limb.changes import add_bones, check_bones_editable, link_beside
from ..limb.controls import MIDDLE, free_name, name_of_piece, paint
from ..limb.pieces import constraints_of
from ..limb.skeleton import to_rest_under
from .tracks import KNOB, SIZE, draw_track, shown_by

KINDS = Menu(
    "Type",
    "The kind of control",
    (
        Option("SLIDER", 0, "Slider", "A knob on a line, whose Progress drives things"),
        Option("DIAL", 1, "Dial", "A knob that turns, whose Angle drives things"),
        Option("JOYSTICK", 2, "Joystick", "A knob on a square or a disc, whose X and Y drive things"),
        Option(
            "RESIZER", 3, "Resizer", "A corner handle that scales the active object or bone from the opposite corner"
        ),
    ),
)
# Those of `add_control`, which the operator shows too.
SETTINGS: dict[str, Number | Integer | Toggle] = {
    "size": Number("Size", "How long or wide it is, in the world", 1.0, unit="LENGTH", minimum=1e-3),
    "angle": Number("Angle", "How it is turned in the view, anticlockwise", 0.0, unit="ANGLE"),
    "stops": Integer("Stops", "How many places it snaps to; 0 for none", 0, maximum=MOST_STOPS),
    "sweep": Number(
        "Sweep", "How far it turns; 0 for no end", radians(270), unit="ANGLE", minimum=0, maximum=100 * tau
    ),
    "is_round": Toggle("Round", "It moves on a disc, and not on a square"),
    "keep_aspect": Toggle("Keep Aspect", "All sides grow alike", True),
    "min_scale": Number("Min Scale", "How small it can make its object", 0.25, minimum=0.01, maximum=1),
    "max_scale": Number("Max Scale", "How large it can make its object", 2.0, minimum=1, maximum=1000),
}
SETTINGS_OF = {
    "SLIDER": ("size", "angle", "stops"),
    "DIAL": ("size", "sweep", "stops"),
    "JOYSTICK": ("size", "angle", "is_round"),
    "RESIZER": ("keep_aspect", "min_scale", "max_scale"),
}
_FRONT = np.array(Matrix.Rotation(pi / 2, 4, "X")).round()
_TRACK_COLOR = (0.6, 0.6, 0.6)
_KNOB_RADIUS = 0.13  # Of the size: nearly 20 pixels across in Blender's first view.


class Control(NamedTuple):
    knob: Owner
    track: Owner  # The knob's parent, by which the whole is moved. A resizer's goes with what it resizes.
    constraint: Constraint  # The knob's first, which has its values.


class _Design(NamedTuple):
    frame: Floats  # Of the track, in the world, without scale.
    size: float
    knob_at: Floats = np.zeros(3)  # Where the knob rests in that frame.


@resting.rigging()
def add_control(
    kind: str,
    owner: Owner | None = None,
    *,
    name: str = "",
    matrix: Any = None,
    parent: Owner | None = None,
    armature: Any = None,
    **settings: Any,
) -> Control:
    """Add a SLIDER, DIAL or JOYSTICK at `matrix`, whose XY plane it lies in; or a RESIZER for `owner`.

    With `armature`, or for a bone's resizer, it is made of bones. Raises ValueError, and changes nothing, on bad input.
    """
    given = _checked(checked_value("kind", KINDS, kind), settings)
    if (kind == "RESIZER") != (owner is not None):
        raise ValueError("A resizer needs the object or bone that it resizes, and no other control takes one")
    if not isinstance(name, str):
        raise ValueError(f"name must be text, not {name!r}")
    place, above = _frame(matrix), None if parent is None else ref_for(parent)
    if resized := None if owner is None else editable_ref(owner):
        design, above, armature = _corner_of(resized, place), resized, resized.bone and resized.object
        name = name or free_name(name_of_piece(resized), "Resizer")
    else:
        design = _Design(place @ _turn(kind, given), given["size"])
    with ExitStack() as rollback:
        name = name or kind.title()
        if armature:
            track, knob, design = _add_bones(armature, above, name, design, rollback)
        else:
            track, knob = _add_objects(above, name, design, rollback)
        _dress(track, knob, kind, design.size)
        rollback.callback(_clear_stack, knob)
        if kind == "DIAL":
            _limit_turn(knob.owner, given)
        else:
            _limit_move(knob.owner, kind, given, design)
        stack = existing_stack(knob)
        stack.affect_transform, stack.active_slot = True, 0  # The sidebar then shows its values.
        draw_track(knob, track, stack)
        if resized:
            if not track.bone:  # See `tracks._follow_new_origins`.
                track.object.matrix_parent_inverse @= track.object.matrix_basis
                track.object.matrix_basis = Matrix()
            track.owner.lock_location = track.owner.lock_rotation = track.owner.lock_scale = (True,) * 3
            for each in (resized, track):
                move(each.owner, add(each.owner, "RESIZE", target=knob.owner), 0)  # Limits then see its new size.
        rollback.pop_all()
    return Control(knob.owner, track.owner, stack.constraints[0])


def _checked(kind: str, settings: dict[str, Any]) -> dict[str, Any]:
    names = SETTINGS_OF[kind]
    if unknown := settings.keys() - names:
        raise ValueError(f"Unknown setting {min(unknown)!r} for {kind}; its settings are {', '.join(names)}")
    given = {name: checked_value(name, each, settings.get(name, each.default)) for name, each in SETTINGS.items()}
    if given["stops"] == 1:
        raise ValueError("With one stop it could never move. Give it 2 or more stops, or 0 for none")
    return given


def _frame(matrix: Any) -> Floats:
    """Return a matrix without its scale and shear."""
    if matrix is None:
        return _FRONT
    given = np.array(matrix, float) if isinstance(matrix, Matrix | np.ndarray) else np.zeros(0)
    if given.shape != (4, 4) or out_of_range(given[None]) is not None or not np.cross(*given.T[:2, :3]).any():
        raise ValueError(f"matrix must be a finite 4x4 Matrix that has an X and a Y axis, not {matrix!r}")
    frame = IDENTITY_4.copy()
    frame[:3, :3], frame[:3, 3] = spanned_by(*given.T[:2, :3]), given[:3, 3]
    return frame


def _turn(kind: str, given: dict[str, Any]) -> Floats:
    """A dial faces away, so that its angle grows clockwise, and has the middle of its sweep at the top."""
    if kind != "DIAL":
        return np.array(Matrix.Rotation(given["angle"], 4, "Z"))
    start = given["sweep"] / 2 if given["sweep"] < tau - SAME_POSE else 0
    return np.array(Matrix.Rotation(start, 4, "Z") @ Matrix.Rotation(pi, 4, "Y"))


def _corner_of(ref: TransformRef, view: Floats) -> _Design:
    """Return a frame in the far lower left corner of what an owner shows, with the knob in the opposite one."""
    if ref.bone and ref.owner.bone.use_connect:
        raise ValueError(f"The head of {ref} cannot move, so it cannot be resized. Turn off Connected in Edit Mode")
    if ref.bone and ref.object.data.pose_position == "REST":
        raise ValueError(f'"{ref.object.name}" is in Rest Position. Switch it to Pose Position first')
    if constraints_of(ref, "RESIZE"):
        raise ValueError(f"{ref} has a resizer already. Remove its Resize constraint first")
    with solved(ref) as depsgraph:
        pose, seen = read_pose(ref, ref.object.evaluated_get(depsgraph)), paint_of(ref, (), depsgraph)
    if out_of_range(pose[None]) is None and seen is not None:
        # A flattened axis has no direction of its own.
        axes = spanned_by(*pose[:3, np.argsort(-norm(pose[:3, :3].T), kind="stable")[:2]].T)
        for turned in sorted(axes @ QUARTER_TURNS, key=lambda each: -(each * view[:3, :3]).sum()):
            points, radii = seen.points @ turned, seen.radii[:, None] * (1, 1, 0)
            low, high = (points - radii).min(axis=0), (points + radii).max(axis=0)
            if (spans := high - low)[:2].min() > SAME_POSE * spans.max():
                frame = IDENTITY_4.copy()
                frame[:3, :3], frame[:3, 3] = turned, turned @ low
                return _Design(frame, float(spans[:2].mean()), spans * (spans > SAME_POSE * spans.max()))
    raise ValueError(f"{ref} shows nothing that has a width and a height, so it has no corners to resize it by")


def _add_objects(
    above: TransformRef | None, name: str, design: _Design, rollback: ExitStack
) -> tuple[TransformRef, TransformRef]:
    context: Any = bpy.context
    made = []
    for role in ("Track", ""):
        own_name = free_name(name, role, bpy.data.objects.keys())
        if above:
            made.append(link_beside(rollback, own_name, _mesh(own_name, rollback), above.object))
        else:
            made.append(bpy.data.objects.new(own_name, _mesh(own_name, rollback)))
            rollback.callback(bpy.data.objects.remove, made[-1])
            collection = context.collection
            is_ours = not (collection.library or collection.override_library)
            (collection if is_ours else context.scene.collection).objects.link(made[-1])
        made[-1].hide_render = made[-1].show_in_front = True
    track, knob = made
    track.matrix_basis = Matrix(design.frame.tolist())
    if above:
        track.parent, track.parent_bone = above
        track.parent_type = "BONE" if above.bone else "OBJECT"
        with solved(TransformRef(track)) as depsgraph:
            local = read_local_frame(TransformRef(track), track.evaluated_get(depsgraph))
        _check_size(local, above)
        track.matrix_parent_inverse = Matrix(invert(local[None])[0].tolist())
    knob.parent, knob.matrix_parent_inverse = track, Matrix.Translation(design.knob_at.tolist())
    return TransformRef(track), TransformRef(knob)


def _add_bones(
    rig: Any, above: TransformRef | None, name: str, design: _Design, rollback: ExitStack
) -> tuple[TransformRef, TransformRef, _Design]:
    """Also return the design in the armature's own lengths."""
    if getattr(rig, "type", None) != "ARMATURE" or (above and not (above.bone and above.object == rig)):
        raise ValueError("armature must be an armature object, and parent one of its pose bones or None")
    check_bones_editable(rig)
    in_rig = to_rest_under(above or TransformRef(rig)) @ design.frame
    _check_size(in_rig, above or TransformRef(rig))
    rest, scale = _frame(in_rig), float(norm(in_rig[:3, :2].T).mean())
    design = _Design(rest, design.size * scale, rest[:3, :3].T @ in_rig[:3, :3] @ design.knob_at)
    names = [free_name(name, role, rig.data.bones) for role in ("Track", "")]
    matrix, length = Matrix(rest.tolist()), design.size / 4
    at_knob = matrix @ Matrix.Translation(design.knob_at.tolist())
    rests = {names[0]: (matrix, length, above.bone if above else ""), names[1]: (at_knob, length, names[0])}
    add_bones(rollback, rig, rests, use_deform=False)
    for bone, color in zip((rig.pose.bones[each] for each in names), (_TRACK_COLOR, MIDDLE), strict=True):
        bone.custom_shape = bpy.data.objects.new(f"WGT-{bone.name}", _mesh(f"WGT-{bone.name}", rollback))
        rollback.callback(bpy.data.objects.remove, bone.custom_shape)
        bone.use_custom_shape_bone_size, bone.custom_shape_wire_width, bone.rotation_mode = False, 2, "XYZ"
        paint(bone, color)
        for collection in above.owner.bone.collections if above else ():
            collection.assign(bone)
    return TransformRef(rig, names[0]), TransformRef(rig, names[1]), design


def _check_size(frame: Floats, parent: TransformRef) -> None:
    if out_of_range(frame[None]) is not None or np.linalg.cond(frame[:3, :3]) > 1 / SAME_POSE**2:
        raise ValueError(f"{parent} is scaled flat, so a control cannot hang from it. Give it a size first")


def _mesh(name: str, rollback: ExitStack) -> Any:
    mesh = bpy.data.meshes.new(name)
    rollback.callback(bpy.data.meshes.remove, mesh)
    return mesh


def _dress(track: TransformRef, knob: TransformRef, kind: str, size: float) -> None:
    outline = wires.rim(0.0, tau, 24)[:-1] * size * _KNOB_RADIUS
    if kind == "DIAL":
        outline = np.vstack((wires.rim(0.75 * pi, 1.5 * pi, 24) * 0.33, (0, 0.47, 0))) * size
        outline = outline[::-1]  # A dial is seen from behind, and Blender leaves out the back of a bone's shape.
    elif kind == "RESIZER":
        outline = wires.rim(pi / 4, tau, 4)[:-1] * size * _KNOB_RADIUS
    shown_by(knob).data.from_pydata(outline.tolist(), [], [list(range(len(outline)))])
    shown_by(track).data[SIZE], owner = size, knob.owner
    owner[KNOB], owner.lock_scale = True, (True,) * 3
    owner.lock_location, owner.lock_rotation = (kind == "DIAL",) * 3, (True, True, kind != "DIAL")


def _limit_move(knob: Owner, kind: str, given: dict[str, Any], design: _Design) -> None:
    _, size, corner = design
    least, most = corner * (given["min_scale"] - 1), corner * (given["max_scale"] - 1)
    geometry: dict[str, Any] = {"type": "LINE", "start": least, "end": most}
    if kind == "SLIDER":
        geometry["end"] = (size, 0, 0)
    elif kind == "JOYSTICK":
        geometry = {"type": "DISC" if given["is_round"] else "RECTANGLE", "radius": size / 2, "size": (size, size, 0)}
    elif not given["keep_aspect"]:
        geometry = {"type": "RECTANGLE", "center": (least + most) / 2 * (1, 1, 0), "size": (most - least)[:2]}
    add(knob, "KEEP_ON_SHAPE", geometry=geometry)
    if given["stops"]:
        add(knob, "SNAP_ON_TRACK", stops=given["stops"])


def _limit_turn(knob: Owner, given: dict[str, Any]) -> None:
    sweep, stops = given["sweep"], given["stops"]
    if sweep:
        add(knob, "LIMIT_ROTATION", angle_min=(0, 0, 0), angle_max=(0, 0, sweep))
    else:
        add(knob, "LOCK_AXES", axes=(True, True, False))
    if stops:
        add(knob, "SNAP_ANGLE", angle_step=(0, 0, sweep / (stops - 1) if sweep else tau / stops))


def _clear_stack(knob: TransformRef) -> None:
    for name in [each.name for each in constraints_of(knob)]:
        remove(knob.owner, name)
