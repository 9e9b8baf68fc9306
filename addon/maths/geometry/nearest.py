"""The name under which containment still imports this."""

from .triangles import nearest_on_segments

__all__ = ["nearest_on_segments"]
