"""Attach: hold an owner to a target, or to the world, from one frame to another."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...maths.arrays import Floats
from ...maths.scalar import (
    IDENTITY,
    Affine,
    add,
    affine,
    change_between,
    compose,
    inverse,
    linear_of,
    multiply,
    origin_of,
    subtract,
    turn,
)
from ...maths.springs import fade
from ..core.common import TARGET
from ..core.kind import Kind
from ..core.past import Past
from ..core.settings import Integer, Menu, Number, Option, Toggle
from ..core.sketch import LIMB, LIMB_POINT, Sketch
from ..core.step import Pose, Solve, Step, UnsolvableError
from ..core.stored import Constraint
from .world import changed, in_world, part_way

NO_END = 1_048_574  # Blender's last frame.


def _frame(label: str, description: str, default: int) -> Integer:
    return Integer(label, description, default, minimum=-NO_END, maximum=NO_END, is_structural=True)


class _Seen(NamedTuple):
    """World matrices at one frame."""

    pose: Affine
    target: Affine
    parent: Affine  # The frame of the owner's channels.

    @classmethod
    def of(cls, noted: Floats | None, frame: int) -> "_Seen":
        if noted is None:
            message = f"It is switched off at frame {frame}, whose pose it needs. Key Influence instead of Enabled."
            raise UnsolvableError("OFF_AT_FRAME", message)
        return cls(*map(tuple, noted.reshape(3, -1).tolist()))

    def held_since(self, start: "_Seen") -> Affine:
        return compose(change_between(start.target, self.target), start.pose)


class Attach(Kind):
    kind = "ATTACH"
    label = "Attach"
    description = "Hold the owner to a target, or to the world, from one frame to another"
    group = "Time"
    icon = "PINNED"
    since_format = 3
    reads_time = has_scene_frames = True

    settings = {
        "target": replace(TARGET, is_optional=True),
        "had_target": Toggle("Had Target", "Tells a deleted target from a hold to the world", hidden=True),
        "frame_start": _frame("Start", "The frame at which the owner is taken hold of, as it stands there", 1),
        "frame_end": _frame("End", "The last frame of the hold", NO_END),
        "release": Menu(
            "Release",
            "What the owner does after the end",
            (
                Option("RETURN", 0, "Return", "Fade back to its own motion"),
                Option("STAY", 1, "Stay", "Stay where it was let go, and move on from there with its later keys"),
            ),
        ),
        "blend": Number("Blend", "The frames that it takes to return", 6.0, minimum=0, slider=(0, 50)),
    }

    def measures(self, menus: Mapping[str, str]) -> tuple[str, ...]:
        return ("past",)

    def prepare(self, step: Step) -> Solve:
        start, end = step.frame_start, step.frame_end
        if step.had_target and "target" not in step.frames:
            raise UnsolvableError("MISSING_TARGET", "Its target was deleted. Choose another, or remove the hold.")
        if end < start:
            raise UnsolvableError("END_BEFORE_START", "The hold ends before it starts. Raise End, or lower Start.")

        def solve(pose: Pose) -> Pose:
            past: Past = step.measured["past"]
            seen = _Seen(in_world(pose, step), step.frames.get("target", IDENTITY), step.frames["local"])
            past.note(sum(seen, ()))
            if not (share := _share(step, past.now.frame)):
                return pose
            frames = [start] if past.now.frame <= end else [start, end]
            taken, *released = map(_Seen.of, past.at(frames), frames)
            shown = _let_go(seen, released[0], taken) if released else seen.held_since(taken)
            return changed(pose, step, seen.pose, shown if share >= 1 else part_way(seen.pose, shown, share))

        return solve

    def shows(self, name: str, constraint: Constraint) -> bool:
        if name in ("frame_end", "release", "blend") and constraint.frame_end == NO_END:
            return False
        return name != "blend" or bool(constraint.release == "RETURN")

    def draw_buttons(self, layout: Any, constraint: Constraint) -> None:
        layout.operator("tether.release_here", icon="UNPINNED")

    def sketch(self, sketch: Sketch, step: Step, shown: Pose, size: float) -> None:
        if step.frame_start <= step.measured["past"].now.frame <= step.frame_end:
            place = origin_of(in_world(shown, step))
            sketch.add_markers(LIMB_POINT, np.array(place))
            if target := step.frames.get("target"):
                sketch.add_lines(LIMB, np.array([place, origin_of(target)]))


def is_holding(step: Step) -> bool:
    """Tell whether a step is a hold that has a say at the present frame."""
    return isinstance(step.kind, Attach) and step.acts and _share(step, step.measured["past"].now.frame) > 0


def _share(step: Step, frame: float) -> float:
    """Return how much of the hold acts at a frame. At its start the owner is where it would be anyway."""
    late: float = frame - step.frame_end
    if frame <= step.frame_start or step.influence <= 0:
        return 0.0
    if late <= 0 or step.release == "STAY":
        return step.influence
    return step.influence * float(fade(late / step.blend)) if late < step.blend else 0.0


def _let_go(now: _Seen, end: _Seen, start: _Seen) -> Affine:
    """Return the pose with the shift and the turn that the hold had given it at its end, in its parent's space."""
    held, carried = end.held_since(start), change_between(end.parent, now.parent)
    shift = turn(linear_of(carried), subtract(origin_of(held), origin_of(end.pose)))
    turned = compose(carried, compose(change_between(end.pose, held), inverse(carried)))
    return affine(multiply(linear_of(turned), linear_of(now.pose)), add(origin_of(now.pose), shift))
