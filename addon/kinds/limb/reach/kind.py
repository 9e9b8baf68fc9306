"""What Reach stores, and how it is shown."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from math import pi
from typing import Any

import numpy as np

from ....maths.scalar import ZERO, Affine, origin_of
from ...core.chain import Bent, Chain, ChainConstraint
from ...core.common import TARGET, share
from ...core.reorientation import Reorientation
from ...core.settings import Integer, Menu, Number, Option, Reference, Section, Toggle
from ...core.sketch import FAINT, LIMB, LIMB_POINT, Sketch
from ...core.step import Pose, Step
from ...core.stored import Constraint
from ..declarations import DEPTH_AXIS, DISTANCE_MAX, POLE, VOLUME, VOLUME_SECTION
from .hinges import SIDES
from .solve import aim, bend, joints_among

LONGEST_CHAIN = 255  # As for Blender's own IK.
_FOR_EACH_PARENT = (False,) * 16  # From the end's parent up.
_LOWER_SIDE = Number(
    "",
    "As Bend Side, for this joint. Its length is how far it folds against the first",
    ZERO,
    slider=(-1, 1),
    since_format=3,
)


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
        "last_member": Reference(
            "Last Member",
            "For an end that is not the limb's child: the lowest bone or object that bends. Leave it empty otherwise",
            "last_subtarget",
            is_optional=True,
            since_format=3,
        ),
        "twist_bones": Toggle(
            "Twist Bones",
            "This member is no joint: it keeps its place on the segment, and takes a share of the roll",
            _FOR_EACH_PARENT,
            is_structural=True,
            since_format=3,
        ),
        "bend_side": replace(
            _LOWER_SIDE,
            label="Bend Side",
            description="Where the first joint sticks out, in the axes of the member before it. Zero goes by the rest",
        ),
        "second_side": replace(_LOWER_SIDE, label="Second Side"),
        "third_side": replace(_LOWER_SIDE, label="Third Side"),
        "ik": share("IK", "How far the target and the pole lead. At 0 the limb follows its own keys (FK)", 1.0),
        "softness": share("Softness", "The share of its length over which the limb eases into being straight", 0.0),
        "stretch": share("Stretch", "How far the limb lengthens for an end that is out of reach", 0.0),
        "pin": share("Pin", "Take the middle joint to the pole, stretching both segments", 0.0),
        "twist": share("Twist", "The share of the end's roll that the last segment takes", 0.0),
        "roundness": replace(share("Roundness", "How a hose bends: 1 in an arc, 0 at an elbow", 1.0), since_format=3),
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
        "end_scale": Menu(
            "End Scale",
            "How large the end is",
            (
                Option("KEEP", 0, "Keep", "It keeps its size"),
                Option("TARGET", 1, "Target", "It takes the target's scale"),
            ),
            since_format=3,
        ),
        "hose": Toggle("Hose", "Spread the bend along the limb, as a rubber hose does", since_format=3),
        "planar": Toggle("Planar", "Turn only in the plane of the bend, so that flat art never shows its back"),
        "depth_axis": DEPTH_AXIS,
    }

    sections = (
        Section("Length", ("stretch_mode", "distance_max")),
        VOLUME_SECTION,
        Section("Bending", ("end_rotation", "end_scale", "hose", "bend_max", *SIDES, "planar", "depth_axis")),
        Section("Members", ("twist_bones", "last_member"), is_closed=True),
    )
    fixes = {"CONNECTED_CHAIN": "tether.disconnect_chain"}

    def moved_parents(self, constraint: Constraint) -> int:
        return int(constraint.chain_length)

    def measures(self, menus: Mapping[str, str]) -> tuple[str, ...]:
        return "is_walked", *("target_scale",) * (menus["end_scale"] == "TARGET")

    def aim(self, chain: Chain, step: Step) -> Affine:
        return aim(chain, step)

    def bend(self, chain: Chain, wanted: Affine, step: Step) -> Bent | None:
        return bend(chain, wanted, step)

    def mirror(self, constraint: Constraint) -> None:
        for side in (getattr(constraint, name) for name in SIDES):
            if side[0]:
                side[0] *= -1

    def reorient(self, constraint: Constraint, change: Reorientation) -> bool:
        return True

    def drag_handles(self, constraint: Constraint) -> tuple[str, ...]:
        return ("target",) if constraint.target and constraint.ik >= 0.5 else ()

    def shows(self, name: str, constraint: Constraint) -> bool:
        joints = joints_among(constraint.chain_length + 1, tuple(constraint.twist_bones))
        if name in ("roundness", "bend_max"):
            return bool(constraint.hose == (name == "roundness"))
        if name == "pin":
            return bool(constraint.pole_target and len(joints) == 3)
        if name == "twist_bones":
            return bool(constraint.chain_length > 2 or any(constraint.twist_bones))
        if name in SIDES[1:]:
            return bool(any(constraint.bend_side) and len(joints) > SIDES.index(name) + 2 and not constraint.hose)
        if name == "depth_axis":
            return bool(constraint.planar)
        if name == "twist":
            return not constraint.planar
        if name in VOLUME:
            return bool(constraint.stretch_mode == "SCALE")
        return True

    def draw_setting(self, layout: Any, name: str, constraint: Constraint) -> bool:
        if name != "twist_bones":
            return False
        column, count = layout.column(heading=self.settings[name].label, align=True), constraint.chain_length
        for index in reversed(range(min(count - 1, len(_FOR_EACH_PARENT)))):
            column.prop(constraint, name, index=index, text=f"Member {count - index}")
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

    def sketch(self, sketch: Sketch, step: Step, shown: Pose, size: float) -> None:
        members = [origin_of(frame) for name, frame in step.frames.items() if name.startswith("joint.")]
        if not members:
            return
        joints = [members[index] for index in joints_among(len(members), step.twist_bones)]
        sketch.add_lines(LIMB, np.array(list(pairwise(joints))))
        for name, joint in (("target", joints[-1]), ("pole_target", joints[(len(joints) - 1) // 2])):
            if name in step.frames:
                sketch.add_lines(FAINT, np.array([joint, origin_of(step.frames[name])]))
                sketch.add_markers(LIMB_POINT, np.array(origin_of(step.frames[name])))
