"""Bring a cut-out's limb in front of the rest, or behind it.

The setting is a custom property of the limb's control, which plain drivers read. So it plays without Tether too.
"""

from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np
from bpy.types import PoseBone

from ...data.animation import drivers_of
from ...data.grease_pencil import layers_in, name_of
from ...data.stacks import TransformRef
from ...engine.graph.parenting import read_pose
from ...engine.results.owner import solved
from ...maths.arrays import IDENTITY_3, norm, unit
from ..arguments import editable_ref
from .art import paint_of
from .carried import bones_carrying
from .changes import change
from .controls import free_name
from .hose import bones_bending
from .layers import bone_of_layer
from .parts import limb_at
from .roots import is_cutout

PROPERTY = "Order"
ORDERS = {
    "BEHIND": ("Behind", "Behind all the rest of the character", -1),
    "DRAWN": ("As Drawn", "Where it was drawn", 0),
    "FRONT": ("In Front", "In front of all the rest of the character", 1),
}
_CLEARANCE = 0.005  # Of the character's size.


def set_order(bone: PoseBone, order: str) -> Any:
    """Put the limb that a bone is a part of in "FRONT", "BEHIND" or as "DRAWN". Return its control.

    That has the custom property "Order" from then on, to key. Raises ValueError, and changes nothing, if it cannot.
    """
    if not isinstance(order, str) or order not in ORDERS:
        raise ValueError(f"order cannot be {order!r}; choose from {', '.join(ORDERS)}")
    ref = editable_ref(bone)
    if not (found := control_and_base(ref)):
        raise ValueError(f"{ref} is no part of a cut-out's limb. Select its goal, or an FK bone, in Pose Mode.")
    control, base = found
    if PROPERTY not in control.owner:
        with ExitStack() as rollback:
            _add_order(control, base, rollback)
            rollback.pop_all()
    control.owner[PROPERTY] = ORDERS[order][2]
    control.object.update_tag()
    return control.owner


def control_and_base(ref: TransformRef) -> tuple[TransformRef, TransformRef] | None:
    """Return the control of a bone's limb, and the bone that carries all of the limb. Drawing may call this."""
    if not (ref.bone and is_cutout(ref.object)):
        return None
    if limb := limb_at(ref):
        return (limb.goal or limb.chain[-1], limb.chain[0]) if limb.reach.planar else None
    shape = ref.owner.custom_shape
    return (ref, ref) if shape and shape.name.startswith("WGT-Tether Joint") else None


def _add_order(control: TransformRef, base: TransformRef, rollback: ExitStack) -> None:
    rig, own = base.object, {base, *map(TransformRef.of, base.owner.children_recursive)}
    if base.owner.path_from_id("location") in {curve.data_path for curve in drivers_of(rig)}:
        raise ValueError(f"{base} has a driver on its location, so its depth cannot be set. Remove that first.")
    art = [each for each in rig.children_recursive if each.type != "LATTICE"]
    layers = {each: names for each in art if (names := _layers_of(each, own)) and len(names) < len(layers_in(each))}
    if layers and bpy.app.version < (4, 5):  # Its geometry nodes lose the strokes.
        raise ValueError("This Blender cannot key the order of layers. Use 4.5 or later, or separate the layers.")
    behind, front = _distances(base, own, art)

    control.owner[PROPERTY] = 0
    rollback.callback(control.owner.pop, PROPERTY)
    items = [(name, label, text, "", number) for name, (label, text, number) in ORDERS.items()]
    control.owner.id_properties_ui(PROPERTY).update(items=items, default=0, description="The limb's place in the stack")
    control.owner.property_overridable_library_set(f'["{PROPERTY}"]', True)
    # A bone of flat art folds about its X, which so stands on the picture.
    depth = f"{base.owner.location.x:.6g} + {front:.6g} * (order > 0) + {behind:.6g} * (order < 0)"
    _drive(base.owner.driver_add("location", 0), control, depth)
    for drawing, names in layers.items():
        drawing.modifiers.new(free_name(control.bone, PROPERTY), "NODES").node_group = _restacking(names, control)


def _layers_of(drawing: Any, bones: set[TransformRef]) -> list[str]:
    hoses = bones_bending(drawing)
    carriers = {name_of(layer): [bone_of_layer(layer), *hoses.get(name_of(layer), ())] for layer in layers_in(drawing)}
    return [name for name, its in carriers.items() if not bones.isdisjoint(its)]


def _distances(base: TransformRef, own: set[TransformRef], art: list[Any]) -> tuple[float, float]:
    """Return how far along its X the base must go for the limb to be behind all the rest, and in front of it."""
    refs = list(map(TransformRef, art))
    with solved(base, *refs) as depsgraph:
        pose = read_pose(base, base.object.evaluated_get(depsgraph))
        paints = {ref.object: paint.points for ref in refs if (paint := paint_of(ref, refs, depsgraph))}
        camera = depsgraph.scene.camera
        viewer = np.array(camera.evaluated_get(depsgraph).matrix_world)[:3, 2] if camera else np.zeros(3)
    normal = unit(pose[:3, 0], IDENTITY_3[1])
    # Without a camera that faces it, a drawing is seen from the front, the right or the top.
    sign = np.sign(normal @ (viewer if abs(normal @ viewer) > 0.5 else np.array((1, -1, 1))))
    every = np.concatenate([pose[None, :3, 3], *paints.values()])
    is_own = [
        points for each, points in paints.items() if not own.isdisjoint(bones_carrying(each)) or _layers_of(each, own)
    ]
    heights, its = (each @ normal * sign for each in (every, np.concatenate(is_own or [every])))
    clearance = _CLEARANCE * norm(np.ptp(every, axis=0))
    ways = np.array([heights.min() - its.max() - clearance, heights.max() - its.min() + clearance])
    behind, front = ways * sign * base.owner.scale.x / norm(pose[:3, 0])
    return float(behind), float(front)


def _restacking(names: list[str], control: TransformRef) -> Any:
    """Return geometry nodes that draw some layers first or last. Within a drawing, depth does not decide that."""
    tree: Any = bpy.data.node_groups.new(free_name(control.bone, PROPERTY), "GeometryNodeTree")
    for way in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=way, socket_type="NodeSocketGeometry")

    def node(kind: str, *inputs: Any, **settings: Any) -> Any:
        made = tree.nodes.new(kind)
        made.location.x = 200 * len(tree.nodes)
        change(ExitStack(), made, **settings)
        for index, socket in enumerate(inputs):
            if socket:
                tree.links.new(socket, made.inputs[min(index, len(made.inputs) - 1)])
        return made

    shown = drawn = node("NodeGroupInput").outputs[0]
    chosen = None
    for name in names:
        (layer := node("GeometryNodeInputNamedLayerSelection")).inputs[0].default_value = name
        chosen = node("FunctionNodeBooleanMath", layer.outputs[0], chosen, operation="OR").outputs[0]
    limb, rest = node("GeometryNodeSeparateGeometry", drawn, chosen, domain="LAYER").outputs
    # A join takes its last link first.
    for parts, expression in (((limb, rest), "order > 0"), ((rest, limb), "order < 0")):
        joined = node("GeometryNodeJoinGeometry", *parts).outputs[0]
        switch = node("GeometryNodeSwitch", None, shown, joined, input_type="GEOMETRY")
        _drive(switch.inputs[0].driver_add("default_value"), control, expression)
        shown = switch.outputs[0]
    node("NodeGroupOutput", shown)
    return tree


def _drive(curve: Any, control: TransformRef, expression: str) -> None:
    variable = curve.driver.variables.new()
    variable.name, variable.targets[0].id = "order", control.object
    variable.targets[0].data_path = f'{control.owner.path_from_id()}["{PROPERTY}"]'
    curve.driver.expression = expression
