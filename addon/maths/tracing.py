"""Go from one place to another without a jump: along a shape, or up to a wall and along it."""

from collections.abc import Callable

import numpy as np

from .arrays import Floats, Points, norm
from .tolerances import NOISE, SAME_POSE, TINY

_SHARES = np.linspace(0, 1, 17)
_SLIDES = 12
_JUMP_ZOOMS = 3
_WALL_ZOOMS = 5
_MOST_SUSPECTS = 4  # The stretches of a way that are looked at more closely, at each zoom.

# For some points, their places on a shape and the progress there, as (N, 4).
Projection = Callable[[Points], Floats]


def trace_shape(project: Projection, place: Floats, aim: Callable[[Floats], Floats]) -> tuple[Floats, Floats]:
    """Slide from a place on a shape towards `aim(place)`. Return the last point before a jump, and its place."""
    for _ in range(_SLIDES):
        target = aim(place)
        share, reached = _until_jump(project, place, target)
        point, way = place + (target - place) * share, reached - place
        if share == 1 or norm(way) <= SAME_POSE * norm(target - place):
            break
        # Had the shape gone straight on, the whole way would have led here.
        ahead = _until_jump(project, reached, place + way / max(share, SAME_POSE))[1]
        place = min(reached, ahead, key=lambda each: float(norm(aim(each) - each)))
    return point, reached


def _until_jump(project: Projection, start: Floats, end: Floats) -> tuple[float, Floats]:
    """Return the share of a straight way over which its projection is continuous, and the place there."""

    def gaps_at(shares: Floats) -> tuple[Points, Floats, Floats]:
        found = project(start + (end - start) * shares[:, None])
        gaps, leaps = norm(np.diff(found[:, :3], axis=0)), np.abs(np.diff(found[:, 3]))
        # Across a narrow gap the place hardly jumps, but the progress does.
        return found[:, :3], gaps, np.maximum(gaps / (gaps.sum() + TINY), leaps / (leaps.sum() + TINY))

    places, gaps, weights = gaps_at(_SHARES)
    noise = 10 * NOISE * (1 + norm(start))
    suspects = [each for each in np.argsort(-weights)[:_MOST_SUSPECTS] if weights[each] > 2 * _SHARES[1]]
    for index in sorted(suspects):
        shares, gap = _SHARES, gaps[index]
        for zoom in range(_JUMP_ZOOMS):
            if gap <= noise:
                break
            shares = shares[index] + (shares[index + 1] - shares[index]) * _SHARES
            _, near_gaps, near_weights = gaps_at(shares)
            index, before = near_weights.argmax(), gap
            gap = near_gaps[index]
            if gap < before / 8 and near_weights[index] < 0.5:
                break
            if zoom == _JUMP_ZOOMS - 1 and gap > max(before / 2, noise):
                # A little short of the jump, so that single precision cannot tip it over.
                share = max(float(shares[index] - (shares[-1] - shares[0])), 0)
                return share, project((start + (end - start) * share)[None])[0, :3]
    return 1.0, places[-1]


def slide_along_walls(
    room: Callable[[Points], Floats], normal: Callable[[Floats], Floats], place: Floats, goal: Floats
) -> Floats:
    """Return how near a place gets to a goal, which is the goal itself if it arrives.

    `room` is the signed distance to the walls, and `normal` points into the nearest.
    """
    slack = SAME_POSE * float(norm(goal - place)) + 5 * NOISE * (1 + float(norm(place)))
    for _ in range(_SLIDES):
        if (share := _until_wall(room, place, goal, slack)) == 1:
            return goal
        place = place + (goal - place) * share
        inwards = normal(place)
        place = place + inwards * min(float(room(place[None])[0]), 0)
        way = goal - place
        way = way - inwards * max(float(way @ inwards), 0)
        way = way * _until_wall(room, place, place + way, slack)
        place = place + way
        if norm(way) <= 2 * slack:
            break
    return place


def _until_wall(room: Callable[[Points], Floats], start: Floats, end: Floats, slack: float) -> float:
    """Return the share of a straight way that goes no deeper into a wall than `slack`."""
    shares, length = _SHARES, float(norm(end - start))
    rooms = room(start + (end - start) * shares[:, None])
    floor = min(rooms[0], 0) - slack
    for zoom in range(_WALL_ZOOMS + 1):
        blocked = np.flatnonzero(rooms < floor)
        if len(blocked):
            shares, rooms = shares[: blocked[0] + 1], rooms[: blocked[0] + 1]
        # Room falls no faster than the way goes on, so this is the least that each stretch can have.
        least = (rooms[:-1] + rooms[1:] - np.diff(shares) * length) / 2
        suspects = {each for each in np.argsort(least)[:_MOST_SUSPECTS].tolist() if least[each] < floor}
        suspects |= {len(least) - 1} if len(blocked) else set()
        if zoom == _WALL_ZOOMS or not suspects:
            break
        more = np.concatenate([shares[each] + (shares[each + 1] - shares[each]) * _SHARES[1:-1] for each in suspects])
        order = np.argsort(shares := np.append(shares, more))
        shares, rooms = shares[order], np.append(rooms, room(start + (end - start) * more[:, None]))[order]
    return float(shares[-2]) if len(blocked) else 1.0
