"""The base of kinds that bind their owner, a piece, to points, and then carry it with them.

They work in rig space, which is the world as it was at bind, carried by whatever has moved the piece's parent since.
"""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any, ClassVar

import numpy as np

from ...maths import scalar
from ...maths.arrays import IDENTITY_4, Floats, Matrices, affine, invert, transform
from ...maths.scalar import Affine
from ...maths.tolerances import NOTICEABLE
from ..core.kernel import Kernel, Mapper, Settings
from ..core.old_kind import OldKind
from ..core.old_step import Poses, Step
from ..core.settings import Integer, Number, Setting, Toggle
from ..core.sketch import LIMB, LIMB_POINT, Sketch
from ..core.stored import Constraint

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


class Piece(OldKind):
    """Declare `bind_points` and their `rest_settings`, and write `rig_map`."""

    group = "Limb"
    is_limb = True
    fixes: ClassVar[Mapping[str, str]] = dict.fromkeys(("APPLIED_POSE", "POINT_LEFT_BEHIND"), "tether.repair_limb")

    @abstractmethod
    def rig_map(self, step: Step, to_rig: Matrices) -> Matrices:
        """Return the maps, in rig space, from the resting pieces to the posed ones."""

    def rig_kernel(self, settings: Settings) -> Callable[[Affine], Affine | None] | None:
        """Return `rig_map` for one piece in plain floats, if these settings have such a route."""
        return None

    def bind(self, frames: Mapping[str, Floats], is_orthographic: bool) -> dict[str, Any]:
        rests = {"rest_frame": frames["at_rest"], "rest_local": frames["input"]}
        rests |= {f"rest_{name}": frame for name, frame in frames.items() if f"rest_{name}" in self.settings}
        untroubled = {"is_bound": True, "applied_local": _UNKNOWN, "left_points": (0, 0, 0)}
        return untroubled | {name: as_rows(matrix) for name, matrix in rests.items()}

    def drag_handles(self, constraint: Constraint) -> tuple[str, ...]:
        return self.bind_points

    def outline(self, sketch: Sketch, step: Step, shown: Poses, sizes: Floats) -> None:
        points = np.stack([step.frames[name][:, :3, 3] for name in self.bind_points], axis=1)
        sketch.add_lines(LIMB, points[:, list(combinations(range(len(self.bind_points)), 2))])
        sketch.add_markers(LIMB_POINT, points)

    def solve(self, poses: Poses, step: Step) -> Poses:
        at_rest, local = _still_frame(step), step.frames["local"]
        rest_frame = step.rest_frame.reshape(-1, 4, 4)
        to_rig = step.kept("to_rig", lambda: rest_frame @ invert(at_rest), at_rest, step.rest_frame)
        from_rig = step.kept("from_rig", lambda: at_rest @ invert(rest_frame), at_rest, step.rest_frame)
        # Entering through `local` and leaving through `at_rest` undoes what the pieces above did.
        entering = to_rig if local is step.frames["at_rest"] else rest_frame @ invert(local)
        change = from_rig @ self.rig_map(step, to_rig) @ entering
        if step.to_space is not None:
            change = step.to_space @ change @ step.frames["space"]
        _name_rig_edits(poses, step)
        return replace(
            poses,
            position=transform(change, poses.position),
            linear=change[:, :3, :3] @ poses.linear,
            counts_turns=np.zeros_like(poses.counts_turns),
        )

    def kernel(self, settings: Settings) -> Kernel | None:
        frames, rest_frame = settings.frames, settings.rest_frame[:12]
        rest_inverse = scalar.invert(rest_frame)
        if not (settings.is_bound and rest_inverse) or any(settings.left_points) or settings.applied_local[15]:
            return None
        if (rig_map := self.rig_kernel(settings)) is None:
            return None
        compose = scalar.compose
        seen: Affine = ()
        to_rig = from_rig = scalar.IDENTITY

        def carry() -> Affine | None:
            nonlocal seen, to_rig, from_rig
            if (at_rest := frames["at_rest"]) != seen:
                if (inverse := scalar.invert(at_rest)) is None:
                    return None
                seen, to_rig, from_rig = at_rest, compose(rest_frame, inverse), compose(at_rest, rest_inverse)
            entering = to_rig
            if frames["local"] != at_rest:
                if (inverse := scalar.invert(frames["local"])) is None:
                    return None
                entering = compose(rest_frame, inverse)
            if (change := rig_map(to_rig)) is None:
                return None
            leaving = from_rig
            if space := frames.get("space"):
                if (inverse := scalar.invert(space)) is None:
                    return None
                entering, leaving = compose(entering, space), compose(inverse, leaving)
            return compose(leaving, compose(change, entering))

        return Mapper(carry)


def _still_frame(step: Step) -> Matrices:
    """Return the "at_rest" frames, as the same array for as long as no root moves, so their inverse can be kept."""
    frames = step.frames["at_rest"]
    last = step.kept("at_rest", lambda: [frames.copy()])
    if not np.array_equal(last[0], frames):
        last[0] = frames.copy()
    return last[0]


def _name_rig_edits(poses: Poses, step: Step) -> None:
    left, applied = step.left_points, step.applied_local
    if step.kept("untroubled", lambda: not (left.any() or applied.any()), left, applied):
        return
    step.warn(left.any(axis=1), "POINT_LEFT_BEHIND", _LEFT_BEHIND)
    matrices = step.frames.get("space", IDENTITY_4) @ affine(poses.linear, poses.position)
    gaps = np.abs((invert(step.frames["local"]) @ matrices).reshape(-1, 16) - applied)
    step.report((gaps <= NOTICEABLE * (1 + np.abs(applied))).all(axis=1), "APPLIED_POSE", _APPLIED)
