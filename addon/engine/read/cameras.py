"""The camera that a scene looks through."""

from typing import Any

from ..state import state


def scene_camera(scene: Any) -> Any:
    """Return the camera at the scene's frame. `frame_set` heeds camera markers only after it has run the handlers."""
    source = state.stand_ins.get(scene.original)
    markers = (source or scene.original).timeline_markers
    cuts = [marker for marker in markers if marker.camera and not marker.camera.hide_render]
    if not cuts:
        return (source or scene).camera
    passed = [cut for cut in cuts if cut.frame <= int(scene.frame_current_final)]  # With Time Stretching.
    return (max(passed, key=_frame) if passed else min(cuts, key=_frame)).camera


def _frame(marker: Any) -> int:
    return int(marker.frame)
