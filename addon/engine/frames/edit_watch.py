"""Tell edits from Tether's own tags, which reach every depsgraph. Only an edit has Blender copy an ID afresh."""

from typing import Any

from bpy.types import Collection

from ..upkeep.probes import Probe

_STAMP = "tether_unedited"


class EditWatch:
    """Stamps the evaluated copies of a probe's sources."""

    def __init__(self, probe: Probe, depsgraph: Any) -> None:
        self._probe = probe
        self.excused: set[Any] = set()  # The sources that Tether itself has had copied afresh.
        self._copies = _copies_of(probe, depsgraph)
        for each in self._copies.values():
            each.id_properties_ensure()[_STAMP] = True

    def edited(self) -> set[Any]:
        """Return the sources whose edits the depsgraph has taken in since."""
        try:
            return {each for each, copy in self._copies.items() if _STAMP not in copy}
        except ReferenceError:  # It has left the depsgraph.
            return set(self._copies)

    def is_edited(self, probe: Probe) -> bool:
        """Tell whether the depsgraph has taken in an edit since, or this is another probe."""
        return probe != self._probe or bool(self.edited() - self.excused)

    def changed(self, probe: Probe, depsgraph: Any) -> set[Any]:
        """Return the sources of the present probe that are edited or new. All are, if one has left."""
        if not self._probe.sources <= probe.sources:
            return set(probe.sources)
        return {each for each, copy in _copies_of(probe, depsgraph).items() if _STAMP not in copy} - self.excused


def _copies_of(probe: Probe, depsgraph: Any) -> dict[Any, Any]:
    """Collections are left out: they are copied afresh whenever relations are rebuilt."""
    evaluated = {each: each.evaluated_get(depsgraph) for each in probe.sources if not isinstance(each, Collection)}
    return {each: copy for each, copy in evaluated.items() if copy.is_evaluated}
