"""Go from one place to another without a jump: along a shape, or up to a wall and along it."""

from collections.abc import Callable, Sequence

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
Room = Callable[[Points], Floats]  # The distance to a wall: negative inside it.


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


def slide_along_walls(rooms: Sequence[Room], normal: Callable[[Floats], Floats], place: Floats, goal: Floats) -> Floats:
    """Return how near a place gets to a goal: the goal itself if it arrives. `normal` points into the nearest wall."""
    slack = SAME_POSE * float(norm(goal - place)) + 5 * NOISE * (1 + float(norm(place)))

    def free_share(start: Floats, end: Floats) -> float:
        return min(_until_wall(room, start, end, slack) for room in rooms)

    for _ in range(_SLIDES):
        if (share := free_share(place, goal)) == 1:
            return goal
        place = place + (goal - place) * share
        inwards = normal(place)
        place = place + inwards * min(0, *(float(room(place[None])[0]) for room in rooms))
        way = goal - place
        way = way - inwards * max(float(way @ inwards), 0)
        if norm(way) > slack:
            way = way * free_share(place, place + way)
            place = place + way
        if norm(way) <= 2 * slack:
            break
    return place


def _until_wall(room: Room, start: Floats, end: Floats, slack: float) -> float:
    """Return the share of a straight way that goes no deeper into a wall than `slack`."""
    shares, length = _SHARES, float(norm(end - start))
    rooms = room(start + (end - start) * shares[:, None])
    floor = min(rooms[0], 0) - slack
    for zoom in range(_WALL_ZOOMS + 1):
        if len(blocked := np.flatnonzero(rooms < floor)):
            shares, rooms = shares[: blocked[0] + 1], rooms[: blocked[0] + 1]
        # Room falls no faster than the way goes on, so this is the least that each stretch can have.
        least = (rooms[:-1] + rooms[1:] - np.diff(shares) * length) / 2
        # A thin wall hides beside a dip. Along a wall, or on the way to one, there is none.
        beside = np.pad(rooms, 1, mode="reflect")
        is_dip = (rooms <= np.minimum(beside[:-2], beside[2:])) & (rooms < np.maximum(beside[:-2], beside[2:]) - slack)
        suspects = np.flatnonzero((least < floor) & (is_dip[:-1] | is_dip[1:])).tolist()
        if len(blocked):
            is_touching = zoom > 0 and rooms[-2] <= slack
            suspects = [each for each in suspects if each < len(least) - 1] + [len(least) - 1] * (not is_touching)
        if zoom == _WALL_ZOOMS or not suspects:
            break
        spans = [(shares[each], shares[each + 1] - shares[each]) for each in suspects[:_MOST_SUSPECTS]]
        more = np.concatenate([first + span * _SHARES[2:-1:2] for first, span in spans])
        if len(blocked) and rooms[-2] > 0:  # Where a flat wall would be.
            more = np.append(more, shares[-2] + (shares[-1] - shares[-2]) * rooms[-2] / (rooms[-2] - rooms[-1]))
        order = np.argsort(shares := np.append(shares, more))
        shares, rooms = shares[order], np.append(rooms, room(start + (end - start) * more[:, None]))[order]
    return float(shares[-2]) if len(blocked) else 1.0
