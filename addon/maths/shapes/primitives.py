"""The shapes and volumes that settings alone describe, by the names that files store."""

from .flat import Arc, Circle, Disc, Line, Plane, Rectangle, Sector
from .shape import Shape
from .volumes import Box, Capsule, Cylinder, Sphere

PRIMITIVES: dict[str, type[Shape]] = {
    shape.__name__.upper(): shape
    for shape in (Sphere, Box, Cylinder, Capsule, Plane, Rectangle, Line, Circle, Disc, Arc, Sector)
}
