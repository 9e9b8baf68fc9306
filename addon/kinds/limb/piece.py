"""The base of kinds that bind their owner, a piece, to points, and then carry it with them.

They work in rig space, which is the world as it was at bind, carried by whatever has moved the piece's parent since.
"""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from itertools import combinations
from typing import Any, ClassVar

import numpy as np

from ...maths.arrays import IDENTITY_4, Floats
from ...maths.scalar import IDENTITY, Affine, compose, inverse, invert, origin_of
from ...maths.tolerances import NOTICEABLE
from ..core.kind import Kind
from ..core.settings import Integer, Number, Setting, Toggle
from ..core.sketch import LIMB, LIMB_POINT, Sketch
from ..core.step import Pose, Solve, Step, UnsolvableError
from ..core.stored import Constraint

# From the matrix that takes the world into rig space, the map there from the resting piece to the posed one.
RigMap = Callable[[Affine], Affine]

AT_HEAD, AT_TAIL = 1, 2
_UNKNOWN = (0.0,) * 16
_APPLIED = (
    "The piece's pose was applied to its channels, so the limb would move it twice. "
    "Repair Limb takes that back; Rebind makes it the rest."
)
_LEFT_BEHIND = "A joint was moved in Edit Mode without its point, so it will open. Repair Limb moves the point there."


def as_rows(matrix: Floats) -> tuple[float, ...]:
    return tuple(np.ravel(matrix).tolist())


def matrix_setting(label: str, description: str, default: tuple[float, ...] = as_rows(IDENTITY_4)) -> Number:
    return Number(label, f"{description}, row by row", default, hidden=True)


def rest_settings(**references: str) -> dict[str, Setting]:
    """Declare what a piece stores. Each reference is given with the words that name it."""
    settings: dict[str, Setting] = {
        "is_bound": Toggle("Bound", "A rest pose is stored", hidden=True),
        "rest_frame": matrix_setting("Rest Frame", "The frame of the owner's channels at bind"),
        "rest_local": matrix_setting("Rest Input", "The owner's matrix in the frame of its channels at bind"),
        # The engine tells from these that the rig has been edited since.
        "hung_owner": matrix_setting("Hanging", "The bone's rest, or the object's parent inverse", _UNKNOWN),
        "applied_local": matrix_setting("Applied Input", "The channels that took in the piece's pose", _UNKNOWN),
        "unapplied_local": matrix_setting("Earlier Input", "The channels before they took in the pose", _UNKNOWN),
        "left_points": Integer(
            "Points Left", "For each point, the end of the bone that left it", (0, 0, 0), hidden=True
        ),
    }
    for name, words in references.items():
        settings[f"rest_{name}"] = matrix_setting(f"Rest of the {words.title()}", f"The {words}'s matrix at bind")
        settings[f"hung_{name}"] = matrix_setting(
            f"Bone of the {words.title()}", f"The {words}'s bone at rest", _UNKNOWN
        )
    return settings


def check_rest_frame(step: Step) -> None:
    if not invert(step.rest_frame[:12]):
        message = "The owner's parent had zero scale at bind. Give it a size, then Rebind."
        raise UnsolvableError("ZERO_SCALE_AT_BIND", message)


class Piece(Kind):
    """Declare `bind_points` and their `rest_settings`, and write `prepare_map`."""

    group = "Limb"
    is_piece = True
    fixes: ClassVar[Mapping[str, str]] = dict.fromkeys(("APPLIED_POSE", "POINT_LEFT_BEHIND"), "tether.repair_limb")

    @abstractmethod
    def prepare_map(self, step: Step) -> RigMap:
        """Return what gives the piece's map, with its influence."""

    def prepare(self, step: Step) -> Solve:
        rig_map, frames, rest_frame = self.prepare_map(step), step.frames, step.rest_frame[:12]
        from_rest, applied = inverse(rest_frame), step.applied_local[:12] if step.applied_local[15] else None
        if any(step.left_points):
            step.warn("POINT_LEFT_BEHIND", _LEFT_BEHIND)
        seen: tuple[object, ...] = ()
        to_rig = from_rig = resting = IDENTITY

        def solve(pose: Pose) -> Pose:
            nonlocal seen, to_rig, from_rig, resting
            now = matrix, local, at_rest, space = pose.matrix, frames["local"], frames["at_rest"], frames.get("space")
            if now != seen:  # Mostly only the points move.
                matrix = compose(space, matrix) if space else matrix
                if applied and _is_near(compose(inverse(local), matrix), applied):
                    raise UnsolvableError("APPLIED_POSE", _APPLIED)
                if not seen or at_rest != seen[2]:
                    to_rig, from_rig = compose(rest_frame, inverse(at_rest)), compose(at_rest, from_rest)
                # Entering through `local` and leaving through `at_rest` undoes what the pieces above did.
                entering = to_rig if local == at_rest else compose(rest_frame, inverse(local))
                seen, resting = now, compose(entering, matrix)
            matrix = compose(from_rig, compose(rig_map(to_rig), resting))
            return pose.placed(compose(inverse(space), matrix) if space else matrix)

        return solve

    def bind(self, frames: Mapping[str, Floats], is_orthographic: bool) -> dict[str, Any]:
        rests = {"rest_frame": frames["at_rest"], "rest_local": frames["input"]}
        rests |= {f"rest_{name}": frame for name, frame in frames.items() if f"rest_{name}" in self.settings}
        untroubled = {"is_bound": True, "applied_local": _UNKNOWN, "left_points": (0, 0, 0)}
        return untroubled | {name: as_rows(matrix) for name, matrix in rests.items()}

    def drag_handles(self, constraint: Constraint) -> tuple[str, ...]:
        return self.point_names(constraint)

    def draw_setting(self, layout: Any, name: str, constraint: Constraint) -> bool:
        if name != "target" or len(self.bind_points) == 1:
            return False
        column = layout.column()  # The property is every kind's Target, and has that label.
        column.prop(constraint, name, text="First Point")
        if constraint.target and constraint.target.type == "ARMATURE":
            column.prop_search(constraint, "subtarget", constraint.target.data, "bones", text="Bone")
        return True

    def sketch(self, sketch: Sketch, step: Step, shown: Pose, size: float) -> None:
        points = [origin_of(step.frames[name]) for name in self.bind_points]
        sketch.add_lines(LIMB, np.array(list(combinations(points, 2))))
        sketch.add_markers(LIMB_POINT, np.array(points))


def _is_near(matrix: Affine, other: Affine) -> bool:
    return all(abs(own - its) <= NOTICEABLE * (1 + abs(its)) for own, its in zip(matrix, other, strict=True))
