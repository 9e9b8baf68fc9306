"""What Reach stores, and how it is shown."""

from dataclasses import replace
from math import pi
from typing import Any

import numpy as np

from ....maths.scalar import Affine
from ...core.chain import Bent, Chain, ChainConstraint
from ...core.common import TARGET, share
from ...core.kernel import Settings
from ...core.old_kind import as_old
from ...core.settings import Integer, Menu, Number, Option, Section, Toggle
from ...core.sketch import FAINT, LIMB, LIMB_POINT, Sketch
from ...core.step import Pose
from ...core.stored import Constraint
from ..declarations import DEPTH_AXIS, DISTANCE_MAX, POLE, VOLUME, VOLUME_SECTION
from .solve import aim, bend

LONGEST_CHAIN = 255  # As for Blender's own IK.


class Reach(ChainConstraint):
    kind = "REACH"
    label = "Reach (IK)"
    description = "Bend the owner's parents so that it arrives at a target, or where the constraints above put it"
    icon = "CON_KINEMATIC"
    since_format = 2

    settings = {
        "target": replace(TARGET, is_optional=True),
        "pole_target": replace(POLE, is_optional=True),
        "chain_length": Integer(
            "Chain Length", "How many parents bend", 2, minimum=1, maximum=LONGEST_CHAIN, is_structural=True
        ),
        "ik": share("IK", "How far the target and the pole lead. At 0 the limb follows its own keys (FK)", 1.0),
        "softness": share("Softness", "The share of its length over which the limb eases into being straight", 0.0),
        "stretch": share("Stretch", "How far the limb lengthens for an end that is out of reach", 0.0),
        "pin": share("Pin", "Take the middle joint to the pole, stretching both segments", 0.0),
        "twist": share("Twist", "The share of the end's roll that the last segment takes", 0.0),
        "flip": Toggle("Flip", "Bend to the other side"),
        "stretch_mode": Menu(
            "Stretch Mode",
            "How the limb lengthens",
            (
                Option("SCALE", 0, "Scale", "Scale each segment along its length"),
                Option("MOVE_JOINTS", 1, "Move Joints", "Move the joints apart and scale nothing, as games can show"),
            ),
        ),
        "distance_max": DISTANCE_MAX,
        **VOLUME,
        "bend_max": Number("Max Bend", "The most that a joint folds", pi, unit="ANGLE", minimum=0, maximum=pi),
        "end_rotation": Menu(
            "End Rotation",
            "How the end is turned",
            (
                Option("KEEP", 0, "Keep", "It keeps its rotation in the world"),
                Option("TARGET", 1, "Target", "It takes the target's rotation"),
                Option("FOLLOW", 2, "Follow", "It turns with the last segment"),
            ),
        ),
        "planar": Toggle("Planar", "Turn only in the plane of the bend, so that flat art never shows its back"),
        "depth_axis": DEPTH_AXIS,
    }

    sections = (
        Section("Length", ("stretch_mode", "distance_max")),
        VOLUME_SECTION,
        Section("Bending", ("end_rotation", "bend_max", "planar", "depth_axis")),
    )
    fixes = {"CONNECTED_CHAIN": "tether.disconnect_chain"}

    def moved_parents(self, constraint: Constraint) -> int:
        return int(constraint.chain_length)

    def aim(self, chain: Chain, settings: Settings) -> Affine:
        return aim(chain, settings)

    def bend(self, chain: Chain, wanted: Affine, settings: Settings) -> Bent | None:
        return bend(chain, wanted, settings)

    def drag_handles(self, constraint: Constraint) -> tuple[str, ...]:
        return ("target",) if constraint.target and constraint.ik >= 0.5 else ()

    def shows(self, name: str, constraint: Constraint) -> bool:
        if name == "pin":
            return bool(constraint.pole_target and constraint.chain_length == 2)
        if name == "depth_axis":
            return bool(constraint.planar)
        if name == "twist":
            return not constraint.planar
        if name in VOLUME:
            return bool(constraint.stretch_mode == "SCALE")
        return True

    def draw_buttons(self, layout: Any, constraint: Constraint) -> None:
        if not constraint.target:
            return
        grid = layout.column(align=True)
        for label, whole_clip in (("Match", False), ("Clip", True)):
            row = grid.row(align=True)
            for to in ("FK", "IK"):
                button = row.operator("tether.match", text=f"{label} to {to}")
                button.to, button.whole_clip = to, whole_clip

    def sketch(self, sketch: Sketch, settings: Settings, shown: Pose, size: float) -> None:
        step = as_old(settings)
        joints = [frames[:, :3, 3] for name, frames in step.frames.items() if name.startswith("joint.")]
        if not joints:
            return
        sketch.add_lines(LIMB, np.stack([joints[:-1], joints[1:]], axis=2))
        for name, joint in (("target", joints[-1]), ("pole_target", joints[(len(joints) - 1) // 2])):
            if name in step.frames:
                places = step.frames[name][:, :3, 3]
                sketch.add_lines(FAINT, np.stack([joint, places], axis=1))
                sketch.add_markers(LIMB_POINT, places)
