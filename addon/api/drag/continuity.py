"""A continuous drag: the owner gets to each place by way of the last."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from ...kinds.core.run import run_steps
from ...kinds.core.step import Poses, Step
from ...maths.arrays import Floats, Points, norm, transform, unit
from ...maths.geometry.rays import Ray
from ...maths.tracing import slide_along_walls, trace_shape
from .limits import Limits, in_full, position_kind


class Track:
    """Keeps an owner to its stretch of a shape. Arguments and results are in the world."""

    def __init__(self, place: Floats, poses: Poses) -> None:
        self.place, self._poses = place, poses

    def ray(self, limits: Limits, ray: Ray) -> Ray:
        """Return the ray, or a parallel one that stops short of where the owner would jump."""
        if not (step := _tracked_step(limits)):
            return ray
        near = transform(limits.to_space, self.place)
        direction = unit(limits.to_space[:3, :3] @ ray.direction, ray.direction)

        def origins(points: Points) -> Points:
            return np.asarray(points - ray.direction * ((points - ray.origin) @ ray.direction)[..., None])

        def under_rays(points: Points, steps: Step) -> Points | None:
            directions, nears = (np.tile(each, (len(points), 1)) for each in (direction, near))
            return position_kind(step).under_ray(transform(limits.to_space, origins(points)), directions, nears, steps)

        return Ray(origins(self._trace(limits, step, under_rays, ray.foot)), ray.direction)

    def point(self, limits: Limits, goal: Floats) -> Floats:
        """Return the goal, or a point short of where the owner would jump."""
        if not (step := _tracked_step(limits)):
            return goal

        def nearest(points: Points, steps: Step) -> Points:
            return position_kind(step).constrain(transform(limits.to_space, points), steps)

        return self._trace(limits, step, nearest, lambda _place: goal)

    def _trace(
        self,
        limits: Limits,
        step: Step,
        find: Callable[[Points, Step], Points | None],
        aim: Callable[[Floats], Floats],
    ) -> Floats:
        repeated = _repeater(step, self._poses)

        def project(points: Points) -> Floats:
            steps, poses = repeated(len(points))
            if (places := find(points, steps)) is None:  # A keyed setting has let the owner off the shape.
                places = transform(limits.to_space, points)
            progress = step.kind.progress(replace(poses, position=places), steps)
            return np.column_stack(
                (transform(limits.space, places), 0 * places[:, 0] if progress is None else progress)
            )

        point, self.place = trace_shape(project, self.place, aim)
        return point


class Walls:
    """Keeps an owner on its side of the limits. Arguments and results are in the world."""

    def __init__(self, limits: Limits, poses: Poses, start: Floats) -> None:
        self._limits, self._poses = limits, poses
        self._steps = [step for step in in_full(limits.positions) if _is_walled(step, limits, poses)]
        self._hard_steps = [replace(step, menus=step.menus | {"limit_behaviour": "HARD_STOP"}) for step in self._steps]
        self._rooms = [partial(_room, _repeater(step, poses)) for step in self._steps]
        self._depth = 0.0  # How far the pointer last was inside a wall, which a soft limit shows.
        self.put(start)

    def put(self, position: Floats) -> None:
        """Go straight to a position."""
        self._place = self._legal(transform(self._limits.to_space, position))

    def lead(self, position: Floats) -> Floats:
        """Return the position if the owner can get there, or else one that shows it where it is held up."""
        if not self._steps:
            return position
        goal = transform(self._limits.to_space, position)
        legal = self._legal(goal)
        if slide_along_walls(self._rooms, self._normal, self._place, legal) is legal:
            self._place, self._depth = legal, float(norm(goal - legal))
            return position
        self._place = self._legal(slide_along_walls(self._rooms, self._normal, self._place, goal))
        pressed = self._place + self._normal(self._place) * self._depth
        is_held = norm(self._legal(pressed) - self._place) < self._depth / 2
        return transform(self._limits.space, pressed if is_held else self._place)

    def _legal(self, place: Floats) -> Floats:
        return np.asarray(run_steps(self._hard_steps, replace(self._poses, position=place[None])).position[0])

    def _normal(self, place: Floats) -> Floats:
        walls = [wall for step in self._steps for wall in position_kind(step).walls(place[None], step)]
        return np.asarray(min(walls, key=lambda wall: float(wall.room[0])).normal[0])


def _repeater(step: Step, poses: Poses) -> Callable[[int], tuple[Step, Poses]]:
    """Return a function that gives a step and its poses with so many rows."""

    @cache
    def repeated(count: int) -> tuple[Step, Poses]:
        rows = np.zeros(count, np.intp)
        return step.take(rows), poses.take(rows)

    return repeated


def _room(repeated: Callable[[int], tuple[Step, Poses]], places: Points) -> Floats:
    step, poses = repeated(len(places))
    return step.kind.room(replace(poses, position=places), step)


def _tracked_step(limits: Limits) -> Step | None:
    """On a mesh, the pointer rightly passes from a nose to the cheek behind it."""
    step = limits.shape_step
    return step if step and step.menus.get("geometry.type") != "MESH" else None


def _is_walled(step: Step, limits: Limits, poses: Poses) -> bool:
    """A ground lifts its owner, and never stands in its way."""
    is_ground = "up_axis" in step.menus
    return not is_ground and step is not limits.shape_step and bool(np.isfinite(step.kind.room(poses, step)[0]))
