"""B-Bones that curve through a limb's joints, and art that bends with them."""

from contextlib import ExitStack
from typing import Any

import bmesh
import numpy as np

from ...data.grease_pencil import GREASE_PENCIL, OLD_GREASE_PENCIL, modifiers_of
from ...data.stacks import TransformRef
from ...engine.meshes.mesh_reader import positions
from ...engine.meshes.paint import Canvas
from ...maths.arrays import IDENTITY_3
from ...maths.limb.joints import box_round
from ...maths.tolerances import NOTICEABLE
from .changes import change, change_bones

_SEGMENTS = 12
_THICKNESS = 0.06  # Of a bone's length, as B-Bone display shows it.
_AT_JOINT = 0.05  # Of its length, how far a tail may be from the next joint.
_CUTS = 4  # Levels of subdivision, for art that has too few faces to bend.
_FEW_FACES = 100
_MARGIN = 0.1  # Of the width of the paint, left round it for a soft edge.


def make_bendy(segments: list[TransformRef], end: TransformRef | None, rollback: ExitStack) -> None:
    """Curve a limb's bones through its inner joints. The last one twists along its length to meet the end."""
    bones = [*segments, *filter(None, [end])]
    changes = {}
    for index, segment in enumerate(segments):
        bone, before, after = segment.owner.bone, bones[max(index - 1, 0) : index], bones[index + 1 : index + 2]
        if after and (after[0].owner.bone.head_local - bone.tail_local).length > _AT_JOINT * bone.length:
            raise ValueError(
                f"Cannot make {segment} bendy: a B-Bone curves from head to tail, and its tail is not at the next "
                "joint. Move it there in Edit Mode, or turn Bendy off."
            )
        changes[segment.bone] = {
            "bbone_segments": max(bone.bbone_segments, _SEGMENTS),
            "bbone_handle_type_start": "ABSOLUTE",
            "bbone_handle_type_end": "ABSOLUTE",
            "bbone_custom_handle_start": before[0].bone if before else "",
            "bbone_custom_handle_end": after[0].bone if after else "",
            # A shin runs straight into the ankle, wherever the foot points.
            "bbone_easein": float(index > 0),
            "bbone_easeout": float(index < len(segments) - 1),
            "bbone_x": _THICKNESS * bone.length,
            "bbone_z": _THICKNESS * bone.length,
        }
    change_bones(rollback, segments[0].object, changes)


def check_bendable(art: Any) -> None:
    if art.type not in ("MESH", *GREASE_PENCIL):
        raise ValueError(f'"{art.name}" cannot bend: convert it to a mesh or Grease Pencil')
    if art.data.users - art.data.use_fake_user > 1 or art.data.library:
        raise ValueError(f'"{art.name}" shares its data, so it cannot bend alone. Make it single user.')


def skin(art: Any, bone: TransformRef, rollback: ExitStack) -> None:
    """Have a bone deform a whole mesh or Grease Pencil object."""
    check_bendable(art)
    group = art.vertex_groups.new(name=bone.bone)
    rollback.callback(art.vertex_groups.remove, group)
    if art.type == "MESH":
        faces = crop_to_paint(art, rollback)
        group.add(range(len(art.data.vertices)), 1, "REPLACE")
        if faces < _FEW_FACES:
            cuts = {"subdivision_type": "SIMPLE", "levels": _CUTS, "render_levels": _CUTS, "uv_smooth": "NONE"}
            add_modifier(art, "Subdivide", "SUBSURF", rollback, **cuts)
        add_modifier(art, "Armature", "ARMATURE", rollback, object=bone.object)
        return
    is_old = art.type == OLD_GREASE_PENCIL
    # Unlike painted weights, a modifier also reaches the drawings that are made later.
    weights = "GP_WEIGHT_ANGLE" if is_old else "GREASE_PENCIL_VERTEX_WEIGHT_ANGLE"
    prefix = "GP" if is_old else "GREASE_PENCIL"
    add_modifier(art, "Subdivide", f"{prefix}_SUBDIV", rollback, subdivision_type="SIMPLE", level=_CUTS - 1)
    add_modifier(art, "Weights", weights, rollback, target_vertex_group=group.name, minimum_weight=1)
    add_modifier(art, "Armature", f"{prefix}_ARMATURE", rollback, object=bone.object)


def editable_mesh(art: Any, rollback: ExitStack) -> Any:
    """Return a BMesh of an object's mesh, which is put back as it is now if the tool fails."""
    whole, cut = bmesh.new(), bmesh.new()
    for each in (whole, cut):
        each.from_mesh(art.data)
    rollback.callback(whole.to_mesh, art.data)
    return cut


def crop_to_paint(art: Any, rollback: ExitStack) -> int:
    """Cut a canvas round its paint, and mask the rest, which would fold over it. Return how many faces are left."""
    canvas = Canvas()
    canvas.refresh(art, art.data)
    if not (canvas.has_clear_parts and len(paint := canvas.at(positions(art.data)))):
        return len(art.data.polygons)
    box = box_round(paint, IDENTITY_3)
    axes, reaches = box.axes[:2], box.sizes[:2] / 2 + _MARGIN * box.sizes[1]
    cut = editable_mesh(art, rollback)
    for axis, reach in zip(axes, reaches, strict=True):
        for side in (axis, -axis):
            elements: Any = [*cut.verts, *cut.edges, *cut.faces]
            bmesh.ops.bisect_plane(cut, geom=elements, plane_co=box.center + side * reach, plane_no=side)
    cut.to_mesh(art.data)
    is_kept = (np.abs((positions(art.data) - box.center) @ axes.T) <= reaches * (1 + NOTICEABLE)).all(axis=1)
    group = art.vertex_groups.new(name="Painted Area")
    rollback.callback(art.vertex_groups.remove, group)
    group.add(np.flatnonzero(is_kept).tolist(), 1, "REPLACE")
    # Later cuts blend the weights.
    add_modifier(art, "Crop", "MASK", rollback, vertex_group=group.name, threshold=1 - NOTICEABLE)
    return sum(is_kept[list(face.vertices)].all() for face in art.data.polygons)


def add_modifier(art: Any, name: str, kind: str, rollback: ExitStack, **settings: Any) -> None:
    modifiers = modifiers_of(art)
    modifier = modifiers.new(name, kind)
    rollback.callback(modifiers.remove, modifier)
    change(ExitStack(), modifier, **settings)
