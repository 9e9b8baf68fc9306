"""Which sub-panel shows each of a constraint's settings."""

from ...addon.api.parts import shared_geometry
from ...addon.data.registry import Entry
from ...addon.kinds.core import common
from ...addon.kinds.core.settings import Section
from ...addon.kinds.core.stored import Constraint


def sections_of(entry: Entry, constraint: Constraint) -> tuple[Section, ...]:
    """Return the main panel, the geometry's and the kind's own, each with those of its settings that act."""
    geometry = Section("Geometry", tuple(common.PLACEMENT) if entry.kind.geometry_types else ())
    placed = {name for section in (geometry, *entry.kind.sections) for name in section.settings}
    main = Section("", tuple(name for name in entry.settings if name not in placed))

    def acts(name: str) -> bool:
        # Until shared geometry is there nothing acts, and asking the kind would create data on the target.
        is_ready = name in geometry.settings or not lacks_shared_geometry(constraint)
        is_listed = name in entry.settings and not entry.settings[name].hidden
        return is_ready and is_listed and entry.kind.shows(name, constraint)

    return tuple(
        each._replace(settings=tuple(filter(acts, each.settings))) for each in (main, geometry, *entry.kind.sections)
    )


def lacks_shared_geometry(constraint: Constraint) -> bool:
    return bool(constraint.source == "SHARED" and constraint.target and not shared_geometry(constraint.target))
