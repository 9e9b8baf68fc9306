"""A continuous drag: the owner gets to each place by way of the last."""

from collections.abc import Callable
from functools import partial
from math import isfinite

import numpy as np

from ...kinds.core.run import prepare_stack, value_of
from ...kinds.core.step import Pose, Step
from ...maths.arrays import Floats, Points, as_floats, norm, transform, unit
from ...maths.geometry.rays import Ray
from ...maths.scalar import Vector
from ...maths.tracing import slide_along_walls, trace_shape
from .limits import Limits, in_full, position_kind


class Track:
    """Keeps an owner to its stretch of a shape. Arguments and results are in the world."""

    def __init__(self, place: Floats) -> None:
        self.place = place

    def ray(self, limits: Limits, ray: Ray) -> Ray:
        """Return the ray, or a parallel one that stops short of where the owner would jump."""
        if not (step := _tracked_step(limits)):
            return ray
        near, direction = limits.at(self.place), as_floats(unit(limits.to_space[:3, :3] @ ray.direction, ray.direction))

        def origin(point: Floats) -> Floats:
            return point - ray.direction * float((point - ray.origin) @ ray.direction)

        def under_ray(point: Floats) -> Vector:
            found = position_kind(step).place_under_ray(limits.at(origin(point)).position, direction, near, step)
            return found or limits.at(point).position  # A keyed setting may have let the owner off the shape.

        return Ray(origin(self._trace(limits, step, under_ray, ray.foot)), ray.direction)

    def point(self, limits: Limits, goal: Floats) -> Floats:
        """Return the goal, or a point short of where the owner would jump."""
        if not (step := _tracked_step(limits)):
            return goal
        hold = prepare_stack([step.hard()])
        return self._trace(limits, step, lambda point: hold(limits.at(point)).position, lambda _place: goal)

    def _trace(
        self, limits: Limits, step: Step, find: Callable[[Floats], Vector], aim: Callable[[Floats], Floats]
    ) -> Floats:
        start = limits.at(self.place)

        def project(points: Points) -> Floats:
            places = [find(point) for point in points]
            progress = [value_of("PROGRESS", start.moved(place), step) or 0.0 for place in places]
            return np.column_stack((transform(limits.space, np.array(places)), progress))

        point, self.place = trace_shape(project, self.place, aim)
        return point


class Walls:
    """Keeps an owner on its side of the limits. Arguments and results are in the world."""

    def __init__(self, limits: Limits, start: Floats) -> None:
        self._limits, self._pose = limits, limits.at(start)
        self._steps = [step for step in in_full(limits.positions) if _is_walled(step, limits, self._pose)]
        self._hold = prepare_stack([step.varied(limit_behaviour="HARD_STOP") for step in self._steps])
        self._rooms = [partial(self._room, step) for step in self._steps]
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
        return np.array(self._hold(self._pose.moved(as_floats(place))).position)

    def _room(self, step: Step, places: Points) -> Floats:
        return np.array([step.kind.room_left(self._pose.moved((x, y, z)), step) for x, y, z in places.tolist()])

    def _normal(self, place: Floats) -> Floats:
        pose = self._pose.moved(as_floats(place))
        walls = [wall for step in self._steps for wall in position_kind(step).walls_at(pose, step)]
        return np.array(min(walls, key=lambda wall: wall.room).normal)


def _tracked_step(limits: Limits) -> Step | None:
    """On a mesh, the pointer rightly passes from a nose to the cheek behind it."""
    step = limits.shape_step
    return step if step and step.menus.get("geometry.type") != "MESH" else None


def _is_walled(step: Step, limits: Limits, pose: Pose) -> bool:
    """A ground lifts its owner, and never stands in its way."""
    is_ground = "up_axis" in step.menus
    return not is_ground and step is not limits.shape_step and isfinite(step.kind.room_left(pose, step))
