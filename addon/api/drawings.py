"""Show one of several drawings at a time: objects, Grease Pencil layers, or the frames of one layer."""

from collections.abc import Iterable
from typing import Any

from ..data.grease_pencil import OLD_GREASE_PENCIL, layers_in, modifiers_of, name_of
from ..data.stacks import Owner, TransformRef
from ..kinds.core.stored import Constraint
from .arguments import check_editable, refs_of
from .drivers import add_driver, checked_share
from .limb.layers import Layer

_TIMING = "Swap Drawings"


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
    drawings.drive(owner, constraint, value, share)


def _timing(drawing: Any, layer: str) -> Any:
    """Return the modifier that holds a layer at one frame. It is the first, so that the others deform that frame."""
    is_old, modifiers = drawing.type == OLD_GREASE_PENCIL, modifiers_of(drawing)
    kind = "GP_TIME" if is_old else "GREASE_PENCIL_TIME"
    for each in modifiers:
        if each.type == kind and each.name.startswith(_TIMING) and getattr(each, _filter_of(each)) == layer:
            return each
    timing = modifiers.new(_TIMING, kind)
    timing.mode = "FIX"
    setattr(timing, _filter_of(timing), layer)
    if not is_old:  # Blender 4.2 picks the frame before it runs any modifier.
        modifiers.move(len(modifiers) - 1, 0)
    return timing


def _filter_of(modifier: Any) -> str:
    return next(name for name in ("tree_node_filter", "layer_filter", "layer") if hasattr(modifier, name))
