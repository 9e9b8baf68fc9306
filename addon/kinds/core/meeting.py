"""Meet All: the nearest place at which a stack's position limits hold together."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from math import hypot
from typing import cast

import numpy as np

from ...maths.arrays import Floats, Mask, Points, as_floats
from ...maths.geometry.common_place import Nearest, Regions
from ...maths.geometry.half_spaces import HalfSpace
from ...maths.geometry.walls import Wall
from ...maths.scalar import RareCaseError, Vector
from . import place_limit
from .kernel import Kernel, Settings, kernel_of, pose_of, settings_of
from .old_kind import OldKind
from .old_step import Poses, Step
from .step import Pose

_CONFLICT = "No place meets all the position limits, so the lowest one wins. Widen one, or turn off Meet All."


class PlaceLimit(OldKind, place_limit.PlaceLimit):
    """What Meet All asks of a kind that limits where its owner is."""

    @abstractmethod
    def constrain(self, positions: Points, step: Step) -> Points:
        """Return the nearest legal positions."""

    @abstractmethod
    def soft_walls(self, positions: Points, step: Step) -> list[tuple[Wall, Floats]]:
        """Return the walls that are soft, each with the room that is shown, up to its band."""


def has_limb(step: Step | Settings) -> bool:
    """Tell whether a step makes its owner a piece. Limits on either side of it do not hold the same place."""
    return step.kind.is_limb or any(map(has_limb, step.inner))


def places_among(steps: Iterable[Step], rows: Mask) -> tuple[list[Step], list[Step]]:
    """Return the limits and the snaps, in composites too, active only on those of these rows that they act on."""
    found = list(_place_steps(steps, rows * 1.0))
    return [step for step in found if not _kind(step).is_snap], [step for step in found if _kind(step).is_snap]


def meet(limits: Sequence[Step], starts: Points, poses: Poses, rows: Mask) -> Points:
    """Return the nearest places to the starts that meet all limits, with their softness and influence."""
    places = starts.copy()
    for row in np.flatnonzero(rows).tolist():
        acting, start = [step for step in limits if step.active[row]], as_floats(starts[row])
        # Fading one limit blends from where the others meet to where all do.
        levels = [*sorted({min(float(step.influence[row]), 1.0) for step in acting}, reverse=True), 0.0]
        for level, lower in pairwise(levels):
            steps = [step for step in acting if step.influence[row] >= level]
            place, is_met = _eased_place(steps, row, start, pose_of(poses, row))
            places[row] += (level - lower) * (np.array(place) - starts[row])
            if not is_met:
                steps[-1].warn(np.arange(len(rows)) == row, "CONFLICT", _CONFLICT)
    return places


def meeting_kernel(steps: Sequence[Settings], kernels: Sequence[Kernel], in_turn: Kernel) -> Kernel | None:
    """Return the kernel of a stack with Meet All. It takes hard limits at full influence, and steps that only turn."""
    limits = [(step, kernel) for step, kernel in zip(steps, kernels, strict=True) if isinstance(step.kind, PlaceLimit)]
    if any(step.inner or step.kind.is_limb for step in steps):
        return None
    if len(limits) < 2:
        return in_turn
    for step, _ in limits:
        is_hard = step.influence >= 1 and step.menus["limit_behaviour"] == "HARD_STOP"
        if not is_hard or step.measured or cast(PlaceLimit, step.kind).is_snap:
            return None
    others = [kernel for step, kernel in zip(steps, kernels, strict=True) if not isinstance(step.kind, PlaceLimit)]

    def run(pose: Pose) -> Pose | None:
        plain = in_turn(pose)
        if plain is None or plain.position is pose.position:
            return plain
        regions = Regions([_by_kernel(kernel, pose) for _, kernel in limits], max(_roughness(s) for s, _ in limits))
        try:
            place, is_met = regions.common_place(pose.position)
        except RareCaseError:
            return None
        met = pose.moved(place)
        for kernel in kernels if plain.linear is not pose.linear else others:
            turned = kernel(met)
            if turned is None or (kernel in others and turned.position is not place):
                return None
            met = turned.moved(place)
        return met if is_met else None

    return run


def _kind(step: Step) -> PlaceLimit:
    return cast(PlaceLimit, step.kind)


def _place_steps(steps: Iterable[Step], shares: Floats) -> Iterator[Step]:
    for step in steps:
        influence = shares * step.influence * step.solvable()
        if isinstance(step.kind, PlaceLimit) and influence.any():
            yield replace(step, influence=influence, active=influence > 0)
        yield from _place_steps(step.inner, influence)


def _eased_place(steps: list[Step], row: int, start: Vector, pose: Pose) -> tuple[Vector, bool]:
    """A soft limit moves in by the room that it would show for the place at which the others meet."""
    regions = Regions([_nearest(step, row, pose) for step in steps], max(_roughness(step) for step in steps))
    place, is_met = regions.common_place(start)
    softs: list[tuple[Step, list[float]]] = []
    for index, step in enumerate(steps):
        if is_met and step.limit_behaviour != "HARD_STOP":
            others = [*regions.nearest[:index], *regions.nearest[index + 1 :]]
            free = replace(regions, nearest=others).common_place(start)[0] if others else start
            one = step.take(np.array([row]))
            softs.append((one, [float(room[0]) for _, room in _kind(one).soft_walls(np.array([free]), one)]))
    if not softs:
        return place, is_met

    def walls(point: Vector) -> list[HalfSpace]:
        return [
            (*as_floats(-wall.normal[0]), float(wall.room[0]) - wanted)
            for step, rooms in softs
            for (wall, _), wanted in zip(_kind(step).soft_walls(np.array([point]), step), rooms, strict=False)
            if np.isfinite(wall.room[0])
        ]

    eased, is_eased = regions.common_place(start, walls)
    return eased if is_eased else regions.common_place(eased)[0], True


def _nearest(step: Step, row: int, pose: Pose) -> Nearest:
    """Return one row's hard limit. A search asks it many times, so its kernel answers where it can."""
    settings = settings_of(step, row)
    menus = settings.menus | {"limit_behaviour": "HARD_STOP"}
    kernel = kernel_of(replace(settings, menus=menus, influence=1.0))
    if step.owner_linear is not None:
        pose = pose.turned(as_floats(step.owner_linear[row]), pose.euler)
    quick, copies = kernel and _by_kernel(kernel, pose), dict[int, Step]()

    def nearest(points: Sequence[Vector]) -> Sequence[Vector]:
        try:
            if quick:
                return quick(points)
        except RareCaseError:
            pass
        if len(points) not in copies:
            copies[len(points)] = step.take(np.full(len(points), row))
        return [(x, y, z) for x, y, z in _kind(step).constrain(np.array(points), copies[len(points)]).tolist()]

    return nearest


def _by_kernel(kernel: Kernel, pose: Pose) -> Nearest:
    def nearest(points: Sequence[Vector]) -> Sequence[Vector]:
        places = [held.position for point in points if (held := kernel(pose.moved(point)))]
        if len(places) < len(points):
            raise RareCaseError
        return places

    return nearest


def _roughness(step: Step | Settings) -> float:
    """Meshes are single precision, and what is clear with a whole extent is itself found by a search."""
    if step.surface is None:
        return 1e-3 if step.measured else 0.0
    return hypot(*step.surface.half_size)
