"""Which sub-panel shows each of a constraint's settings, and under what label."""

from ...addon.api.parts import shared_geometry
from ...addon.data.registry import Entry
from ...addon.kinds.core import common
from ...addon.kinds.core.stored import Constraint

# Whatever is not named here, such as another add-on's own settings, stands in the constraint's main panel.
_SECTIONS = {
    "LIMIT": ("limit_behaviour", "limit_distance", "limit_angle", "limit_strength"),
    "LENGTH": ("distance_min", "distance_max", "smoothing", "point_balance"),
    "VOLUME": ("volume", "volume_mode", "volume_min", "volume_max"),
    "ORIENTATION": ("skew", "roll", "pole_target", "depth_axis", "flatten", "camera", "transform_type"),
    "REFERENCE": ("reference",),
}
# Under its sub-panel's heading a setting needs fewer words, and the sidebar is narrow.
SHORT_LABELS = {
    "distance_min": "Minimum",
    "distance_max": "Maximum",
    "point_balance": "Balance",
    "volume": "Amount",
    "volume_mode": "Mode",
    "volume_min": "Min Width",
    "volume_max": "Max Width",
    "transform_type": "Inherit",
    "reference": "Angle",
}


def settings_in(section: str, entry: Entry, constraint: Constraint) -> list[str]:
    """Name the settings of a section that act. The sections are MAIN, GEOMETRY and those above."""
    sections = _SECTIONS | {"GEOMETRY": tuple(common.PLACEMENT) if entry.kind.geometry_types else ()}
    placed = {name: key for key, names in sections.items() for name in names if name not in entry.own_names}
    names = [
        name
        for name in sections.get(section, entry.settings)
        if name in entry.settings and placed.get(name, "MAIN") == section and not entry.settings[name].hidden
    ]
    if section != "GEOMETRY" and lacks_shared_geometry(constraint):
        return []  # Nothing acts yet, and asking the kind would create data on the target.
    return [name for name in names if entry.kind.shows(name, constraint)]


def lacks_shared_geometry(constraint: Constraint) -> bool:
    return bool(constraint.source == "SHARED" and constraint.target and not shared_geometry(constraint.target))
