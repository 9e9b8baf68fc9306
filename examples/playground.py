"""Toys to drag: knobs, sliders, wheels, a face board, a flipbook, a resizer, a jar, pucks and more.

With Tether installed, open this in Blender's Text Editor and run it: it adds a scene. Look from the top, choose
Tether Drag in the toolbar, and drag anything orange. Or select it, and press G or R.
"""

import math
from collections.abc import Callable
from typing import Any

import bmesh
import bpy
from bpy.types import Object, Scene, ShapeKey
from mathutils import Matrix, Vector

tether = bpy.context.window_manager.tether.api

Point = tuple[float, float]
COLUMNS, SPACING = 5, (3.0, 3.4)
COLORS = {"Handle": (1, 0.33, 0.04), "Field": (0.06, 0.4, 0.45), "Board": (0.05, 0.06, 0.09), "Mark": (0.9, 0.9, 0.85)}


def circle(base: Object) -> Object:
    plate(base, arc(1.1))
    return kept_on(knob(base), type="DISC", radius=1.1)


def rectangle(base: Object) -> Object:
    plate(base, box(1.1, 0.7))
    handle = knob(base)
    tether.add(handle, "KEEP_ON_SHAPE", geometry={"type": "RECTANGLE", "size": (2.2, 1.4)}, limit_behaviour="SLOW_DOWN")
    return handle


def ellipse(base: Object) -> Object:
    field = plate(base, arc(1))
    field.scale = (1.2, 0.6, 1)  # The disc is laid out on this object, so it is squashed with it.
    handle = knob(base)
    tether.add(handle, "KEEP_ON_SHAPE", source="TARGET", target=field, geometry={"type": "DISC", "radius": 1})
    return handle


def pie_wedge(base: Object) -> Object:
    start, end = math.radians(45), math.radians(135)
    plate(base, [(0, -0.8), *moved(arc(1.7, start, end), 0, -0.8)])
    return kept_on(knob(base), type="SECTOR", radius=1.7, center=(0, -0.8, 0), angle_start=start, angle_end=end)


def slanted_slider(base: Object) -> Object:
    wire(base, [(-1, -0.8), (1, 0.8)])
    return kept_on(knob(base), type="LINE", start=(-1, -0.8, 0), end=(1, 0.8, 0))


def clock_hand(base: Object) -> Object:
    plate(base, arc(1.1))
    dots(base, arc(0.98, count=12)[:-1], 0.04, "Mark")
    handle = slab("Hand", base, [[(0, -0.25), (0.17, 0), (0, 0.9), (-0.17, 0)]], "Handle", 0.02, 0.1)
    tether.add(handle, "LOCK_AXES", axes=(True, True, False))
    return handle


def steering_wheel(base: Object) -> Object:
    inner, outer = arc(0.85), arc(1.1)
    rim = [[inner[i], outer[i], outer[i + 1], inner[i + 1]] for i in range(len(inner) - 1)]
    spokes = [box(0.9, 0.12), moved(box(0.12, 0.39), 0, -0.51)]
    handle = slab("Wheel", base, rim + spokes, "Handle", 0.02, 0.12)
    lock = math.radians(450)  # A turn and a quarter each way.
    tether.add(handle, "LIMIT_ROTATION", angle_min=(0, 0, -lock), angle_max=(0, 0, lock))
    return handle


def off_center_start(base: Object) -> Object:
    plate(base, moved(arc(0.95), 0.2, 0.1))
    return kept_on(knob(base, (-0.4, -0.3)), type="DISC", radius=0.95, center=(0.2, 0.1, 0))


def bead_on_a_curve(base: Object) -> Object:
    track = wire(base, [(-1.1, -0.8), (-0.55, 0.8), (0, 0), (0.55, -0.8), (1.1, 0.8)])
    return kept_on(knob(base), type="CURVE", object=track)


def peg_board(base: Object) -> Object:
    plate(base, box(1.1, 1.1))
    holes = [-0.88, -0.44, 0, 0.44, 0.88]
    dots(base, [(x, y) for x in holes for y in holes], 0.07, "Board")
    handle = kept_on(knob(base), type="RECTANGLE", size=(2.2, 2.2))
    tether.add(handle, "SNAP_TO_GRID", geometry={"type": "BOX", "size": (2.2, 2.2, 1)}, cells=(5, 5, 0))
    return handle


def face_board(base: Object) -> Object:
    """A joystick for the eyes and two sliders, which drive shape keys. Return the joystick."""
    head = plate(base, arc(1.15))
    eyes = slab("Eyes", base, [moved(arc(0.27, count=24), x, 0.3) for x in (-0.42, 0.42)], "Mark", 0, 0.01)
    pupils = slab("Pupils", base, [moved(arc(0.11, count=16), x, 0.3) for x in (-0.42, 0.42)], "Board", 0.01, 0.02)
    brows = slab("Brows", base, [moved(box(0.24, 0.04), x, 0.68) for x in (-0.42, 0.42)], "Board", 0, 0.02)
    mouth = slab("Mouth", base, [moved(box(0.025, 0.05), step / 20, -0.5) for step in range(-10, 11)], "Board", 0, 0.02)
    for part in (head, eyes, pupils, brows, mouth):
        part.location.x = -2.8

    plate(base, box(0.9, 0.9))
    stick = kept_on(knob(base), type="RECTANGLE", size=(1.8, 1.8))
    # Each key takes one half of an axis, since a shape key's value stops at 0.
    for name, value, sign in (("Right", "X", 1), ("Left", "X", -1), ("Up", "Y", 1), ("Down", "Y", -1)):
        shift = (0.15 * sign, 0) if value == "X" else (0, 0.15 * sign)
        key = shape_key(pupils, f"Look {name}", lambda _x, _y, shift=shift: shift)
        driver = tether.add_driver(stick, "Keep on Shape", value, key, "value").driver
        driver.expression = driver.expression if sign > 0 else f"-{driver.expression}"

    smile = shape_key(mouth, "Smile", lambda x, y: (0, 0.9 * x * x - 0.1 - (0.8 * (0.25 - x * x) if y < -0.5 else 0)))
    worry = shape_key(brows, "Worry", lambda x, _y: (0, 0.35 * (0.75 - abs(x))))
    for key, x in ((smile, 2.2), (worry, 3.4)):
        wire(base, [(x, -0.9), (x, 0.9)])
        slider = kept_on(knob(base, (x, -0.9)), type="LINE", start=(x, -0.9, 0), end=(x, 0.9, 0))
        slider.name = key.name
        tether.add_driver(slider, "Keep on Shape", "PROGRESS", key, "value")
    return stick


def flipbook(base: Object) -> Object:
    """A slider with a stop for each drawing, which shows that one and hides the others."""
    sides = (3, 4, 5, 6, 48)
    stops = [(-1 + 2 * page / (len(sides) - 1), -0.95) for page in range(len(sides))]
    wire(base, [stops[0], stops[-1]])
    dots(base, stops, 0.1, "Field")
    handle = kept_on(knob(base, stops[0]), type="LINE", start=(*stops[0], 0), end=(*stops[-1], 0))
    tether.add(handle, "SNAP_TO_POINTS", points=[(*stop, 0) for stop in stops])
    for page, count in enumerate(sides):
        outline = moved(arc(0.8, math.pi / 2, 2.5 * math.pi, count)[:-1], 0, 0.3)
        drawing = slab(f"Drawing {page + 1}", base, [outline], "Mark", 0, 0.01)
        for hidden in ("hide_viewport", "hide_render"):
            driver = tether.add_driver(handle, "Keep on Shape", "PROGRESS", drawing, hidden).driver
            driver.expression = f"round(progress * {len(sides) - 1}) != {page}"
    return handle


def rough_ground(base: Object) -> Object:
    shape, mesh = bmesh.new(), bpy.data.meshes.new("Ground")
    bmesh.ops.create_grid(shape, x_segments=32, y_segments=32, size=1.15)
    for vertex in shape.verts:
        vertex.co.z = 0.25 + 0.2 * math.sin(3 * vertex.co.x) * math.cos(2.5 * vertex.co.y)
    shape.to_mesh(mesh)
    mesh.shade_smooth()
    ground = add("Ground", base, mesh, "Field")
    crate = kept_on(slab("Crate", base, [box(0.17, 0.17)], "Handle", 0, 0.3), type="RECTANGLE", size=(1.8, 1.8))
    tether.add(crate, "KEEP_ABOVE", geometry={"object": ground}, extent="BOUNDS", align=1)
    return crate


def resizer(base: Object) -> Object:
    picture = slab("Picture", base, [moved(box(0.55, 0.45), -0.55, -0.6)], "Field", 0, 0.02)
    return control(base, "RESIZER", picture, keep_aspect=False)


def dial(base: Object) -> Object:
    """A dial whose angle fills a gauge."""
    handle = control(base, "DIAL", at=(-0.35, 0), size=1.5, stops=10)
    slab("Gauge", base, [moved(box(0.18, 1), 0.95, 0)], "Field", 0, 0.01)
    level = slab("Level", base, [moved(box(0.12, 0.9), 0, 0.9)], "Mark", 0.01, 0.02)
    level.location = (0.95, -0.9, 0)
    driver = tether.add_driver(handle, "Limit Rotation", "ANGLE", level, "scale", 1).driver
    driver.expression = "0.05 + 0.95 * angle / radians(270)"
    return handle


def scrubber(base: Object) -> Object:
    """A slider that scrubs a clip, in which a box tumbles across the board."""
    tumbler = slab("Tumbler", base, [box(0.2, 0.2)], "Mark", 0, 0.1)
    for frame, x, y in ((1, -0.9, -0.3), (11, 0, 0.9), (21, 0.9, -0.3)):
        tumbler.location, tumbler.rotation_euler.z = (x, y, 0), -math.pi * (frame - 1) / 20
        tumbler.keyframe_insert("location", frame=frame)
        tumbler.keyframe_insert("rotation_euler", frame=frame)
    handle = control(base, "SLIDER", at=(-1, -0.95), size=2)
    tether.drive_clip(handle, "Keep on Shape", "PROGRESS", tumbler, tumbler.animation_data.action)
    return handle


def jar(base: Object) -> Object:
    """Its walls are a solid that the marble stays out of. A drag passes through no wall, which leaves the mouth."""
    right = [(0.62, -1.1), (0.62, 0.05), (0.36, 0.3), (0.36, 0.55), (0.26, 0.55), (0.26, 0.25), (0.52, 0), (0.52, -1)]
    walls = slab("Walls", base, [right + [(-x, y) for x, y in reversed(right)]], "Field", -0.5, 0.5)
    marble = kept_on(knob(base, (1.05, -0.6)), type="RECTANGLE", size=(2.4, 2.2))
    tether.add(marble, "KEEP_IN_VOLUME", geometry={"object": walls}, region="OUTSIDE", margin=0.19)
    return marble


def pucks(base: Object) -> Object:
    """Each stays out of the others, but only while it is the one that is dragged."""
    plate(base, box(1.2, 1.1))
    made = [slab("Puck", base, [arc(0.3, count=32)[:-1]], "Handle", 0, 0.12) for _ in range(3)]
    for puck, place in zip(made, ((-0.7, -0.5), (0.6, -0.5), (0, 0.5)), strict=True):
        puck.location.xy = place
        kept_on(puck, type="RECTANGLE", size=(1.8, 1.6))
        for other in (each for each in made if each != puck):
            ring = {"source": "TARGET", "target": other, "geometry": {"type": "SPHERE", "radius": 0.6}}
            tether.add(puck, "KEEP_IN_VOLUME", region="OUTSIDE", when="DRAG", **ring)
        tether.stack(puck).meet_all = True
    return made[0]


TOYS: dict[str, Callable[[Object], Object]] = {
    "Circle": circle,
    "Soft Rectangle": rectangle,
    "Ellipse": ellipse,
    "Pie Wedge": pie_wedge,
    "Slanted Slider": slanted_slider,
    "Clock Hand": clock_hand,
    "Steering Wheel": steering_wheel,
    "Off-Center Start": off_center_start,
    "Bead on a Curve": bead_on_a_curve,
    "Peg Board": peg_board,
    "Face Board": face_board,
    "Flipbook": flipbook,
    "Rough Ground": rough_ground,
    "Resizer": resizer,
    "Dial": dial,
    "Clip Scrubber": scrubber,
    "Jar": jar,
    "Pucks": pucks,
}
WIDTHS = {"Face Board": 3}  # In columns.


def build() -> dict[str, Object]:
    """Add the scene, and return each toy's handle by name. A handle's limits are relative to its board."""
    bpy.ops.scene.new()
    scene = bpy.context.scene
    scene.name = "Tether Playground"
    handles, taken = {}, 0
    for name, toy in TOYS.items():
        (row, column), width = divmod(taken, COLUMNS), WIDTHS.get(name, 1)
        taken += width
        outline = moved(box(width * SPACING[0] / 2 - 0.1, 1.6), 0, -0.2)
        base = slab(f"{name} Base", None, [outline], "Board", -0.12, -0.02)
        base.location = ((column + (width - COLUMNS) / 2) * SPACING[0], (1.5 - row) * SPACING[1] + 0.2, 0)
        label(base, name)
        handles[name] = toy(base)
        handles[name].name = name
    for handle in (each for each in scene.objects if each.data.materials[0].name == "Toy Handle"):
        handle.hide_select, tether.stack(handle).affect_transform = False, True
    add_stage(scene)
    return handles


def control(base: Object, kind: str, resized: Object | None = None, at: Point = (0, 0), **settings: Any) -> Object:
    """Add one of Tether's ready-made controls, lying on a board, and have it show in renders too."""
    matrix = Matrix.Translation(base.location + Vector((*at, 0.03)))
    made = tether.add_control(kind, resized, matrix=matrix, parent=base, **settings)
    made.knob.hide_render, made.track.hide_select = False, True
    paint(made.knob.data, "Handle")
    paint(made.track.data, "Mark")
    return made.knob


def kept_on(handle: Object, **geometry: Any) -> Object:
    tether.add(handle, "KEEP_ON_SHAPE", geometry=geometry)
    return handle


def arc(radius: float, start: float = 0, end: float = math.tau, count: int = 64) -> list[Point]:
    angles = [start + (end - start) * step / count for step in range(count + 1)]
    return [(radius * math.cos(angle), radius * math.sin(angle)) for angle in angles]


def box(x: float, y: float) -> list[Point]:
    return [(-x, -y), (x, -y), (x, y), (-x, y)]


def moved(outline: list[Point], x: float, y: float) -> list[Point]:
    return [(u + x, v + y) for u, v in outline]


def shape_key(shaped: Object, name: str, shift: Callable[[float, float], Point]) -> ShapeKey:
    """Add a shape key that moves each vertex by `shift` of its place."""
    if not shaped.data.shape_keys:
        shaped.shape_key_add(name="Basis")
    key = shaped.shape_key_add(name=name, from_mix=False)
    for vertex in key.data:
        vertex.co.xy += Vector(shift(*vertex.co.xy))
    return key


def paint(data: Any, color: str) -> None:
    material = bpy.data.materials.get(f"Toy {color}") or bpy.data.materials.new(f"Toy {color}")
    material.diffuse_color = (*COLORS[color], 1)
    data.materials.append(material)


def add(name: str, parent: Object | None, data: Any, color: str) -> Object:
    """Add a painted object that a click cannot select."""
    paint(data, color)
    added = bpy.data.objects.new(name, data)
    added.parent, added.hide_select = parent, True
    bpy.context.scene.collection.objects.link(added)
    return added


def slab(name: str, parent: Object | None, outlines: list[list[Point]], color: str, low: float, high: float) -> Object:
    shape, mesh = bmesh.new(), bpy.data.meshes.new(name)
    for outline in outlines:
        shape.faces.new([shape.verts.new((x, y, high)) for x, y in outline])
    bmesh.ops.remove_doubles(shape, verts=shape.verts, dist=1e-5)
    bmesh.ops.solidify(shape, geom=shape.faces, thickness=high - low)
    shape.to_mesh(mesh)
    return add(name, parent, mesh, color)


def plate(base: Object, outline: list[Point]) -> Object:
    return slab("Plate", base, [outline], "Field", -0.02, 0)


def dots(base: Object, places: list[Point], radius: float, color: str) -> None:
    slab("Dots", base, [moved(arc(radius, count=16), *place) for place in places], color, 0, 0.01)


def knob(base: Object, place: Point = (0, 0)) -> Object:
    shape, mesh = bmesh.new(), bpy.data.meshes.new("Knob")
    bmesh.ops.create_uvsphere(shape, u_segments=32, v_segments=16, radius=0.19)
    shape.to_mesh(mesh)
    mesh.shade_smooth()
    added = add("Knob", base, mesh, "Handle")
    added.location = (*place, 0)
    return added


def wire(base: Object, points: list[Point]) -> Object:
    curve = bpy.data.curves.new("Wire", "CURVE")
    curve.dimensions, curve.bevel_depth, curve.use_fill_caps, curve.resolution_u = "3D", 0.05, True, 24
    controls = curve.splines.new("BEZIER").bezier_points
    controls.add(len(points) - 1)
    for control, point in zip(controls, points, strict=True):
        control.co[:2] = point
    for control in controls:
        control.handle_left_type = control.handle_right_type = "AUTO"
    return add("Wire", base, curve, "Field")


def label(base: Object, name: str) -> None:
    text = bpy.data.curves.new("Label", "FONT")
    text.body, text.size, text.align_x = name, 0.34, "CENTER"
    text.offset_y = -1.6
    add("Label", base, text, "Mark")


def add_stage(scene: Scene) -> None:
    scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    scene.camera.location, scene.camera.rotation_euler = (0, -15.5, 33), (math.atan2(15, 33), 0, 0)
    scene.collection.objects.link(scene.camera)
    scene.render.engine = "BLENDER_WORKBENCH"


if __name__ == "__main__":
    build()
