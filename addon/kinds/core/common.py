"""Settings that belong to no single kind: the stack's, every constraint's, geometry and soft limits."""

from collections.abc import Mapping
from dataclasses import replace
from math import pi, radians

from .settings import Menu, Number, Option, Reference, Section, Setting, Toggle, VertexGroup

ORIGIN = (0.0, 0.0, 0.0)


def share(label: str, description: str, default: float) -> Number:
    """Declare a factor from 0 to 1."""
    return Number(label, description, default, unit="FACTOR", minimum=0, maximum=1)


def length(label: str, description: str, default: float | tuple[float, ...]) -> Number:
    """Declare a length that cannot be negative."""
    return Number(label, description, default, unit="LENGTH", minimum=0)


def since(stored_format: int, settings: Mapping[str, Setting]) -> dict[str, Setting]:
    """Declare settings that a kind gained in this format."""
    return {name: replace(setting, since_format=stored_format) for name, setting in settings.items()}


STACK: dict[str, Setting] = {
    "enabled": Toggle("Enabled", "Let the stack act on its owner", True),
    "influence": share("Influence", "Multiplies the influence of every constraint in the stack", 1.0),
    "space": Menu(
        "Space",
        "The frame in which lengths and angles are given and measured",
        (
            Option("LOCAL", 0, "Local", "The frame of the owner's channels, which follows its parent"),
            Option("WORLD", 1, "World", "The world, whatever the parent does"),
        ),
    ),
    "meet_all": Toggle(
        "Meet All", "Position limits hold together: go to the nearest place that meets all of them", since_format=2
    ),
    "affect_transform": Toggle(
        "Affect Transform", "Blender's own Move and Rotate stop the channels at hard limits and snaps"
    ),
}

GEOMETRY_FOLLOWS = Toggle("Follow Object", "The shared geometry moves, turns and scales with this object", True)

CONSTRAINT: dict[str, Setting] = {
    "enabled": Toggle("Enabled", "Let this constraint act", True),
    "influence": share("Influence", "How much of the result is used", 1.0),
    "switch": Reference("Switch", "An owner whose stack's influence multiplies this one", "switch_subtarget"),
    "when": Menu(
        "When",
        "When the constraint acts",
        (
            Option("ALWAYS", 0, "Always", "In playback, renders and drags"),
            Option("DRAG", 1, "While Dragging", "Only inside a Tether drag"),
        ),
    ),
}

TARGET = Reference("Target", "The object or bone that this constraint refers to", "subtarget")

# For every kind that has geometry.
PLACEMENT: dict[str, Setting] = {
    "source": Menu(
        "Source",
        "Where the geometry lives",
        (
            Option("INLINE", 0, "Inline", "The constraint's own geometry, in the stack's space"),
            Option("TARGET", 1, "On Target", "The constraint's own geometry, carried by the target"),
            Option("SHARED", 2, "Shared", "The shared geometry of the target object"),
        ),
    ),
    "target": TARGET,
}

# The objects that each type of geometry takes.
OBJECT_TYPES = {"CURVE": ("CURVE", "GREASEPENCIL", "GPENCIL"), "MESH": ("MESH",)}
# The first stored formats in which a drawing may be a curve, and a bone a snap point.
DRAWN_CURVES_SINCE = BONE_POINTS_SINCE = 3

GEOMETRY: dict[str, Setting] = {
    "type": Menu(
        "Type",
        "The shape or volume",
        (
            Option("SPHERE", 0, "Sphere", "A ball"),
            Option("BOX", 1, "Box", "A box"),
            Option("CYLINDER", 2, "Cylinder", "A cylinder along Z"),
            Option("CAPSULE", 3, "Capsule", "A cylinder along Z with round caps"),
            Option("PLANE", 4, "Plane", "The endless XY plane"),
            Option("RECTANGLE", 5, "Rectangle", "A filled rectangle"),
            Option("LINE", 6, "Line", "A straight line between two ends"),
            Option("CIRCLE", 7, "Circle", "The rim of a circle"),
            Option("DISC", 8, "Disc", "A filled circle"),
            Option("ARC", 9, "Arc", "A part of a circle's rim"),
            Option("SECTOR", 10, "Sector", "A filled pie wedge"),
            Option("CURVE", 11, "Curve", "Every spline of a curve object, or every stroke of a drawing"),
            Option("MESH", 12, "Mesh", "A mesh object's surface, or what it encloses"),
        ),
    ),
    "center": Number("Center", "Where the geometry stands", ORIGIN, unit="LENGTH"),
    "rotation": Number("Rotation", "How the geometry is turned (XYZ Euler)", ORIGIN, unit="ANGLE"),
    "size": length("Size", "The full extent along each axis", (2.0, 2.0, 2.0)),
    "radius": length("Radius", "The distance from the center to the rim", 1.0),
    "length": length("Length", "The extent along Z; for a capsule, between the centers of its caps", 2.0),
    "start": Number("Start", "Where the line starts", (-1.0, 0.0, 0.0), unit="LENGTH"),
    "end": Number("End", "Where the line ends", (1.0, 0.0, 0.0), unit="LENGTH"),
    "infinite": Toggle("Infinite", "The line runs on past both ends"),
    "angle_start": Number("Start Angle", "Where the arc starts, from +X towards +Y", 0.0, unit="ANGLE"),
    "angle_end": Number("End Angle", "Where the arc ends, from +X towards +Y", pi / 2, unit="ANGLE"),
    "object": Reference(
        "Object", "The curve, drawing or mesh, as evaluated", object_types=sum(OBJECT_TYPES.values(), ())
    ),
    "vertex_group": VertexGroup("Vertex Group", "Use only the faces of this group", "object", since_format=2),
}

_PLACED = ("center", "rotation")
# The settings that act for each type of geometry.
GEOMETRY_SETTINGS: dict[str, tuple[str, ...]] = {
    "SPHERE": (*_PLACED, "radius"),
    "BOX": (*_PLACED, "size"),
    "CYLINDER": (*_PLACED, "radius", "length"),
    "CAPSULE": (*_PLACED, "radius", "length"),
    "PLANE": _PLACED,
    "RECTANGLE": (*_PLACED, "size"),
    "LINE": (*_PLACED, "start", "end", "infinite"),
    "CIRCLE": (*_PLACED, "radius"),
    "DISC": (*_PLACED, "radius"),
    "ARC": (*_PLACED, "radius", "angle_start", "angle_end"),
    "SECTOR": (*_PLACED, "radius", "angle_start", "angle_end"),
    "CURVE": ("object",),
    "MESH": ("object", "vertex_group"),
}
SHAPES = ("PLANE", "RECTANGLE", "LINE", "CIRCLE", "DISC", "ARC", "SECTOR", "CURVE", "MESH")
VOLUMES = ("SPHERE", "BOX", "CYLINDER", "CAPSULE", "MESH")

SNAP_POINT: dict[str, Setting] = {
    "location": Number("Location", "The point, in the stack's space", ORIGIN, unit="LENGTH"),
    "object": Reference("Object", "An object whose origin is the point, in place of the location", "subtarget"),
    "hung": Number("Bone at Rest", "How its bone hung when a piece was bound to it", (0.0,) * 16, hidden=True),
}

_SOFT_LIMIT: dict[str, Setting] = {
    "limit_behaviour": Menu(
        "Behaviour",
        "How motion ends at the limit",
        (
            Option("HARD_STOP", 0, "Hard Stop", "Stop dead at the limit"),
            Option("SLOW_DOWN", 1, "Slow Down", "Slow in step with the room left"),
            Option("ELASTIC", 2, "Elastic", "Slow with the square of the room left"),
            Option("DAMPED", 3, "Damped", "Slow with the cube of the room left"),
        ),
    ),
    "limit_strength": share("Strength", "The share of speed left at the limit: 0 never arrives, 1 stops dead", 0.0),
}
SOFT_LENGTH = {**_SOFT_LIMIT, "limit_distance": length("Distance", "How far from the limit the slowing starts", 0.2)}
SOFT_ANGLE = {
    **_SOFT_LIMIT,
    "limit_angle": Number("Angle", "How far from the limit the slowing starts", radians(15), unit="ANGLE", minimum=0),
}
SOFT_SECTION = Section("Limit Behaviour", ("limit_behaviour", "limit_distance", "limit_angle", "limit_strength"))

# For the kinds that hold more than an origin.
CONTACT: dict[str, Setting] = {
    "margin": length("Margin", "Stay this far from the limit", 0.0),
    "extent": Menu(
        "Extent",
        "The part of the owner that is kept within the limit",
        (
            Option("ORIGIN", 0, "Origin", "Its origin, or a bone's head"),
            Option("TAIL", 1, "Tail", "A bone's tail alone"),
            Option("BONE", 2, "Whole Bone", "A bone along its whole length"),
            Option("BOUNDS", 3, "Bounds", "An object's bounding box"),
            Option("SKIN", 4, "Skin", "The vertices that it and its descendants deform or carry"),
        ),
    ),
    "response": Menu(
        "Response",
        "How the owner gives way",
        (
            Option("MOVE", 0, "Move", "It is moved"),
            Option("TURN", 1, "Turn", "It swings about its origin by the least angle, as a connected bone can"),
        ),
    ),
}

# For the snaps. `maths.detents` has the law.
STAY_WITHIN_LIMITS = Toggle("Stay Within Limits", "Snap only to places that the constraints above allow", True)
SNAP_SOFTNESS = replace(
    share("Softness", "From a hard step at 0, through a detent, to no snap at 1", 0.0), since_format=2
)

AXES_FROM_Z = (
    Option("Z", 0, "Z"),
    Option("X", 1, "X"),
    Option("Y", 2, "Y"),
    Option("NEG_Z", 3, "-Z"),
    Option("NEG_X", 4, "-X"),
    Option("NEG_Y", 5, "-Y"),
)

# For the kinds that turn their owner to a surface or a path.
ALIGN: dict[str, Setting] = {
    "align": share("Align", "How far the owner turns to the surface's normal, or to the path's tangent", 0.0),
    "align_axis": Menu("Align Axis", "The owner's axis that is aligned", AXES_FROM_Z),
}
