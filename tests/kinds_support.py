"""Build the steps and poses that the engine would hand to a kind, without Blender."""

import numpy as np
from tether.addon.kinds.core import common
from tether.addon.kinds.core.old_run import run_steps
from tether.addon.kinds.core.old_step import Poses, Step
from tether.addon.kinds.core.settings import Integer, Menu, Reference, Toggle, VertexGroup
from tether.addon.kinds.core.step import EULER_ORDERS


def rows(value, count, shape=(), dtype=float):
    """Return one value, or one for each row, as an array with `count` rows."""
    return np.broadcast_to(np.asarray(value, dtype=dtype), (count, *shape)).copy()


def make_poses(position=(0, 0, 0), linear=None, *, mirrored=1, euler_order="XYZ", euler=0, counts_turns=False):
    """Return poses, as many as there are positions or linear maps."""
    linear = np.eye(3) if linear is None else linear
    count = max(np.size(position) // 3, np.size(linear) // 9)
    return Poses(
        position=rows(position, count, (3,)),
        linear=rows(linear, count, (3, 3)),
        mirrored=rows(mirrored, count, (3,)),
        euler_order=rows(EULER_ORDERS.index(euler_order), count, dtype=int),
        euler=rows(euler, count, (3,)),
        counts_turns=rows(counts_turns, count, dtype=bool),
    )


def _fill(declared, given, count, menus, values, prefix=""):
    assert set(given) <= set(declared), f"unknown settings: {set(given) - set(declared)}"
    for name, setting in declared.items():
        if isinstance(setting, Menu | VertexGroup):
            menus[prefix + name] = given.get(name, setting.default)
        elif not isinstance(setting, Reference):
            dtype = bool if isinstance(setting, Toggle) else int if isinstance(setting, Integer) else float
            values[prefix + name] = rows(given.get(name, setting.default), count, np.shape(setting.default), dtype)


def make_step(
    kind, count=1, *, geometry=None, points=(), frames=None, influence=1, active=True, above=(), inner=(), surface=None,
    tested=None, meet_all=False, **settings,
):  # fmt: skip
    """Return a step of a `Kind` class, with its declared defaults for whatever is not given.

    `tested` are the points of every owner's extent, in its own frame.
    """
    menus, values = {}, {"stack.meet_all": rows(meet_all, count, dtype=bool)}
    _fill({**kind.family_settings, **kind.settings}, settings, count, menus, values)
    if kind.geometry_types:
        geometry = {"type": kind.geometry_types[0], **(geometry or {})}
        acting = {name: common.GEOMETRY[name] for name in ("type", *common.GEOMETRY_SETTINGS[geometry["type"]])}
        _fill(acting, geometry, count, menus, values, "geometry.")
    if kind.has_points:
        points = np.reshape(points, (-1, 3)) if np.ndim(points) < 3 else np.asarray(points)
        values["points"] = rows(points, count, points.shape[-2:])
    return Step(
        kind=kind(),
        menus=menus,
        values=values,
        frames={name: rows(frame, count, (4, 4)) for name, frame in (frames or {}).items()},
        influence=rows(influence, count),
        active=rows(active, count, dtype=bool),
        above=tuple(above),
        inner=tuple(inner),
        surface=surface,
        measured={} if tested is None else {"extent": [np.array(tested, dtype=float)] * count},
    )


def link(steps, above=()):
    """Tell each step, in composites too, which steps stand above it."""
    for index, step in enumerate(steps):
        step.above = (*above, *steps[:index])
        link(step.inner, step.above)


def run(steps, poses):
    """Return the poses after a stack of steps, none of which may report a problem."""
    link(steps)
    solved = run_steps(steps, poses)
    assert [fault for step in steps for fault in step.faults] == []
    return solved


def solve_positions(kind, positions, **settings):
    """Return where one constraint puts these positions."""
    poses = make_poses(positions)
    return run([make_step(kind, len(poses.position), **settings)], poses).position


def fault_codes(step, poses):
    """Run a step, check that the rows with a problem pass their input on, and return the problems' codes."""
    solved = run_steps([step], poses)
    for fault in (fault for fault in step.faults if fault.passes_input):
        assert np.array_equal(solved.position[fault.rows], poses.position[fault.rows])
        assert np.array_equal(solved.linear[fault.rows], poses.linear[fault.rows])
    return [fault.code for fault in step.faults]
