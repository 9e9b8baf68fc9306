"""One pointer ray against points and planes."""

from typing import NamedTuple

from ..arrays import Floats, norm, unit
from ..tolerances import IN_LINE


class Ray(NamedTuple):
    origin: Floats
    direction: Floats  # Of length 1.

    def foot(self, point: Floats) -> Floats:
        """Return the place on the ray's line that is nearest to a point."""
        return self.origin + self.direction * float((point - self.origin) @ self.direction)

    def towards(self, other: "Ray", share: float) -> "Ray":
        """Return the ray this share of the way to another."""
        origin, direction = (own + (its - own) * share for own, its in zip(self, other, strict=True))
        return Ray(origin, unit(direction, other.direction))

    def distance(self, point: Floats) -> float:
        return float(norm(self.foot(point) - point))

    def along_line(self, point: Floats, axis: Floats) -> float | None:
        """Return how far along a unit axis from a point the ray passes it, or None if that is not ahead."""
        across = axis - self.direction * float(axis @ self.direction)
        if norm(across) < IN_LINE:
            return None
        length = float((self.origin - point) @ across / (across @ across))
        return length if (point + axis * length - self.origin) @ self.direction > 0 else None

    def on_plane(self, point: Floats, normal: Floats) -> Floats | None:
        """Return where the ray's line meets a plane, or None unless it runs the way of the unit normal."""
        slope = float(self.direction @ normal)
        if slope < IN_LINE:
            return None
        return self.origin + self.direction * (float((point - self.origin) @ normal) / slope)

    def spoke(self, center: Floats, normal: Floats) -> Floats:
        """Return the way from a plane's center to the ray, in that plane. Past the horizon it stays continuous."""
        offset = self.origin - center
        return offset * float(self.direction @ normal) - self.direction * float(offset @ normal)
