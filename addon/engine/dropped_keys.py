"""Play keys again that a render has dropped because another handler edited their object.

Blender copies an edited object afresh, without its keyed values. If only its colour was edited, that goes unseen,
since its matrix stays. But a correction has Blender work the matrix out again.
"""

from typing import Any

from bpy.types import Object

from ..data.presence import has_data
from ..data.stacks import TransformRef
from .graph.relations import ancestors_of
from .state import state

_MARK = "tether_mark"


def mark(depsgraph: Any) -> None:
    """Before other handlers run: mark each evaluated copy that is at risk, and note its original's channels."""
    for evaluated in _at_risk(depsgraph):
        evaluated.id_properties_ensure()[_MARK] = True
        state.marked_channels[evaluated.original.session_uid] = evaluated.original.matrix_basis.copy()


def play_again(depsgraph: Any) -> bool:
    """After the pass that followed them: tag the copies that lost their mark, and tell whether there were any."""
    dropped = []
    for evaluated in _at_risk(depsgraph):
        original = evaluated.original
        # A handler that sets the channels means to overrule the keys.
        if state.marked_channels.pop(original.session_uid, None) == original.matrix_basis and _MARK not in evaluated:
            dropped.append(original)
        evaluated.pop(_MARK, None)
    for original in dropped:
        original.update_tag(refresh={"TIME"})
    return bool(dropped)


def _at_risk(depsgraph: Any) -> list[Any]:
    """An armature is left out: Blender drops its pose with or without Tether, and handlers do set keyed bones."""
    keyed = [each for each in depsgraph.ids if isinstance(each, Object) and each.animation_data and not each.pose]
    refs = {each: TransformRef(each.original) for each in keyed}
    return [each for each, ref in refs.items() if any(has_data(above.object) for above in (ref, *ancestors_of(ref)))]
