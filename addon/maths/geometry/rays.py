"""One pointer ray against points and planes."""

from typing import NamedTuple

from ..arrays import Floats
from ..tolerances import IN_LINE


class Ray(NamedTuple):
    origin: Floats
    direction: Floats  # Of length 1.

    def foot(self, point: Floats) -> Floats:
        """Return the place on the ray's line that is nearest to a point."""
        return self.origin + self.direction * float((point - self.origin) @ self.direction)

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
