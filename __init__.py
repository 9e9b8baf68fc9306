"""Tether: limits, snaps, stretchy limbs and constrained dragging for Blender. These names are its public API."""

from . import operators, panels
from .addon.api.bake.bake import BakeResult, bake
from .addon.api.bake.clips import bake_clips
from .addon.api.bake.unbake import unbake
from .addon.api.controls import tracks
from .addon.api.controls.adding import Control, add_control
from .addon.api.drag.clamp_keys import clamp_keys
from .addon.api.drag.drag import Drag
from .addon.api.drawings import drive_drawings, swap_drawings
from .addon.api.drivers import add_driver
from .addon.api.editing import add, bind, copy, move, remove, stack
from .addon.api.limb.character import Character, rig_character
from .addon.api.limb.draw_order import set_order
from .addon.api.limb.ik import Guesses
from .addon.api.limb.joint_limits import fit_to_clips
from .addon.api.limb.match import match
from .addon.api.limb.move_joint import move_joint
from .addon.api.limb.pieces import rig_limb
from .addon.api.limb.plant_feet import plant_feet
from .addon.api.limb.points import add_points
from .addon.api.limb.rigging import Limb, rig_pieces
from .addon.api.limb.roots import turn_round
from .addon.api.limb.travel import Travel, travel
from .addon.api.mirror import mirror
from .addon.api.motion_paths import update_motion_paths
from .addon.api.queries import distance_to_limit, problems, progress
from .addon.api.resting_values import resting_value, set_resting_value
from .addon.api.scrubbing import drive_clip
from .addon.api.time.holds import attach_here, release_here
from .addon.api.time.springs import add_collider, add_spring
from .addon.data import groups, migration, registry
from .addon.data.edits import FORMAT_VERSION
from .addon.data.registry import register_kind, unregister_kind
from .addon.engine import handlers
from .addon.engine.model.rules import Problem
from .addon.engine.rests import binding
from .addon.kinds.arrays.position import PositionConstraint
from .addon.kinds.arrays.rotation import RotationConstraint
from .addon.kinds.core.settings import Integer, Menu, Number, Off, Option, Reference, Section, Toggle
from .addon.kinds.core.sketch import Style
from .operators import affect_transform

__all__ = [
    "FORMAT_VERSION",
    "BakeResult",
    "Character",
    "Control",
    "Drag",
    "Guesses",
    "Integer",
    "Limb",
    "Menu",
    "Number",
    "Off",
    "Option",
    "PositionConstraint",
    "Problem",
    "Reference",
    "RotationConstraint",
    "Section",
    "Style",
    "Toggle",
    "Travel",
    "add",
    "add_collider",
    "add_control",
    "add_driver",
    "add_points",
    "add_spring",
    "attach_here",
    "bake",
    "bake_clips",
    "bind",
    "clamp_keys",
    "copy",
    "distance_to_limit",
    "drive_clip",
    "drive_drawings",
    "fit_to_clips",
    "match",
    "mirror",
    "move",
    "move_joint",
    "plant_feet",
    "problems",
    "progress",
    "register_kind",
    "release_here",
    "remove",
    "resting_value",
    "rig_character",
    "rig_limb",
    "rig_pieces",
    "set_order",
    "set_resting_value",
    "stack",
    "swap_drawings",
    "travel",
    "turn_round",
    "unbake",
    "unregister_kind",
    "update_motion_paths",
]

_PARTS = (groups, registry, migration, binding, handlers, affect_transform, tracks, operators, panels)


def register() -> None:
    for part in _PARTS:
        part.register()


def unregister() -> None:
    for part in reversed(_PARTS):
        part.unregister()
