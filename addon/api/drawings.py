"""Show one of several drawings at a time: objects, Grease Pencil layers, or the frames of one layer."""

from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

import numpy as np

from ..data.grease_pencil import OLD_GREASE_PENCIL, filter_of, layers_in, modifiers_of, name_of
from ..data.stacks import Owner, TransformRef
from ..engine.graph.relations import ancestors_of
from ..engine.results.owner import solved
from ..kinds.core.stored import Constraint
from ..maths.arrays import IDENTITY_3, IDENTITY_4, Floats
from ..maths.limb.joints import Bounds
from .arguments import check_editable, refs_of
from .controls.adding import add_control
from .controls.cuts import SWAP, cut_keys
from .controls.tracks import KNOB
from .drivers import add_driver, checked_share
from .limb.art import Piece, box_of
from .limb.carried import bones_carrying, bones_skinning
from .limb.changes import change
from .limb.controls import name_of_piece
from .limb.layers import Layer, bone_of_layer, is_parented
from .limb.pieces import constraints_of, is_free
from .limb.skeleton import hang_piece

_TIMING = "Swap Drawings"
# Across, up and towards the viewer, as columns: from the side, the front and the top.
_VIEWS = IDENTITY_3[[2, 0, 1]], np.array([(1, 0, 0), (0, 0, -1), (0, 1, 0)]), IDENTITY_3


class Drawings:
    """What a script has named, checked."""

    def __init__(self, objects: Iterable[Any], layers: Iterable[str]) -> None:
        refs = refs_of(objects, "objects")
        if isinstance(layers, str) or not isinstance(layers, Iterable):
            raise ValueError(f"layers must be a list of names, not {layers!r}")
        names = list(layers)
        for ref in refs:
            if ref.bone:
                raise ValueError(f"{ref} is a bone, not a drawing")
            check_editable(ref, is_posing=True)
        if names and (len(refs) != 1 or not layers_in(refs[0].object)):
            raise ValueError("To swap layers, give one Grease Pencil object and nothing else")
        self.objects = [ref.object for ref in refs]
        self.layers = [Layer(self.objects[0], name) for name in names]
        for layer in self.layers:
            if not layer.members:
                raise ValueError(f"There is no {layer}; it has {list(map(name_of, layers_in(layer.object)))}")
            if layer.object.data.library:
                raise ValueError(f'The layers of "{layer.object.name}" are linked. Make its data local')
        members = [name_of(each) for layer in self.layers for each in layer.members]
        if len(members) != len(set(members)):
            raise ValueError("A layer is among the drawings twice: by itself, or in its group")
        frames = (frame for each in self.layers[0].members for frame in each.frames) if len(names) == 1 else ()
        self.frames = sorted({frame.frame_number for frame in frames})
        self.count = len(self.frames if len(names) == 1 else names or refs)
        if self.count < 2:
            raise ValueError("Swapping needs two drawings or more: objects, layers, or the frames of one layer")

    def drive(self, owner: Owner, constraint: Constraint | str, value: str, share: str) -> None:
        """`share` is the expression that runs from 0 at the first drawing to 1 at the last."""
        number = f"round(clamp({share}) * {self.count - 1})"
        for layer in self.layers[0].members if self.frames else ():
            curve = add_driver(owner, constraint, value, _timing(self.objects[0], name_of(layer)), "offset")
            curve.driver.expression = number
            for index, frame in enumerate(self.frames):
                curve.keyframe_points.insert(index, frame).interpolation = "CONSTANT"
        switches = [[(each, "hide") for each in layer.members] for layer in self.layers]
        for each in () if self.layers else self.objects:
            switches.append([(each, "hide_viewport"), (each, "hide_render")])
            if each.hide_get():
                each.hide_set(False)
        for index, hidden in enumerate(() if self.frames else switches):
            for data, path in hidden:
                add_driver(owner, constraint, value, data, path).driver.expression = f"{number} != {index}"


def drive_drawings(
    owner: Owner,
    constraint: Constraint | str,
    value: str,
    objects: Iterable[Any],
    layers: Iterable[str] = (),
    start: float = 0.0,
    end: float = 1.0,
) -> None:
    """Show the first drawing where a constraint's value is `start`, the last at `end`, and the others evenly between.

    The drawings are the objects; or these `layers` of one object; or the frames of one layer. Raises ValueError, and
    changes nothing, if that cannot be done.
    """
    share, drawings = checked_share(owner, constraint, value, start, end), Drawings(objects, layers)
    if not drawings.layers and (own := TransformRef.of(owner).object) in drawings.objects:
        raise ValueError(f'"{own.name}" is the control, so it cannot be one of its drawings')
    # A knob that drives something else, such as a head's turn, has to keep its in-betweens.
    if KNOB in owner and not any(each.readout_key for each in constraints_of(TransformRef.of(owner))):
        owner[SWAP] = True
    drawings.drive(owner, constraint, value, share)
    cut_keys(TransformRef.of(owner).object)


def swap_drawings(objects: Iterable[Any], layers: Iterable[str] = (), *, name: str = "") -> Owner:
    """Add a slider with a stop for each of the drawings that `drive_drawings` takes, and return its knob.

    If one of them is rigged, the loose ones join it, and the slider is a bone of that armature. Raises ValueError, and
    changes nothing, if that cannot be done.
    """
    drawings = Drawings(objects, layers)
    pieces: list[Piece] = [*drawings.layers] or [TransformRef(each) for each in drawings.objects]
    carriers = [_carrier_of(piece) for piece in pieces]
    depths = [len(list(ancestors_of(each))) if each else -1 for each in carriers]
    lead = carriers[first := depths.index(max(depths))]
    above = list(ancestors_of(lead)) if lead else []
    is_in_rig = lead and lead.bone and lead.object.visible_get() and not lead.object.data.library
    root = [lead.owner, *lead.owner.parent_recursive][-1] if lead and is_in_rig else None
    with solved(*map(TransformRef, drawings.objects)) as depsgraph:
        matrix, size = _place_beside(pieces[first:] + pieces[:first], drawings, root, depsgraph)
    with ExitStack() as rollback:
        with ExitStack() as resting:
            if lead and lead.bone:  # The spares were drawn to fit the limb at rest.
                change(resting, lead.object.data, pose_position="REST")
            for piece, carrier in zip(pieces, carriers, strict=True):
                if lead and carrier in (None, *above) and piece not in above and _is_loose(piece):
                    hang_piece(piece, lead, rollback)
        control = add_control(
            "SLIDER",
            name=name or f"Swap {name_of_piece(pieces[first])}",
            matrix=matrix,
            parent=root,
            armature=root and root.id_data,
            size=size,
            stops=drawings.count,
        )
        rollback.pop_all()
    control.knob[SWAP] = True
    control.knob.location.x = control.constraint.geometry.end[0] * first / (drawings.count - 1)
    drawings.drive(control.knob, control.constraint.name, "PROGRESS", "progress")
    return control.knob


def _carrier_of(piece: Piece) -> TransformRef | None:
    """Return the bone that moves a drawing, or itself if Tether does."""
    if isinstance(piece, Layer):
        return next(filter(None, map(bone_of_layer, piece.members)), None)
    return next(iter(bones_carrying(piece.object)), piece if constraints_of(piece) else None)


def _is_loose(piece: Piece) -> bool:
    if isinstance(piece, Layer):
        return not any(map(is_parented, piece.members))
    return is_free(piece) and not bones_skinning(piece.object)


def _place_beside(pieces: list[Piece], drawings: Drawings, root: Any, depsgraph: Any) -> tuple[Floats, float]:
    """Return the frame and length of a slider beside the first drawing that has paint, away from any root bone."""
    if (box := next(filter(None, (box_of(piece, pieces, depsgraph) for piece in pieces)), None)) is None:
        if not drawings.frames:
            raise ValueError("None of the drawings shows any paint. Draw on them, or unhide one")
        box = Bounds(np.array(drawings.objects[0].matrix_world.translation), IDENTITY_3[[0, 2, 1]], np.ones(3))
    frame = IDENTITY_4.copy()
    frame[:3, :3] = _VIEWS[np.abs(box.axes[2]).argmax() if box.is_flat and box.sizes[1] > box.sizes[0] / 100 else 1]
    length = float(box.sizes[0] * np.sqrt(drawings.count))
    is_left = root and (box.center - root.id_data.matrix_world @ root.head) @ frame[:3, 0] < -box.sizes[0]
    frame[:3, 3] = box.center + frame[:3, 0] * (-box.sizes[0] - length if is_left else box.sizes[0])
    return frame, length


def _timing(drawing: Any, layer: str) -> Any:
    """Return the modifier that holds a layer at one frame. It is the first, so that the others deform that frame."""
    is_old, modifiers = drawing.type == OLD_GREASE_PENCIL, modifiers_of(drawing)
    kind = "GP_TIME" if is_old else "GREASE_PENCIL_TIME"
    for each in modifiers:
        if each.type == kind and each.name.startswith(_TIMING) and getattr(each, filter_of(each)) == layer:
            return each
    timing = modifiers.new(_TIMING, kind)
    timing.mode = "FIX"
    setattr(timing, filter_of(timing), layer)
    if not is_old:  # Blender 4.2 picks the frame before it runs any modifier.
        modifiers.move(len(modifiers) - 1, 0)
    return timing
