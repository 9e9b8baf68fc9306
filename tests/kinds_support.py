"""Build steps and poses with a row for each case, and solve them row by row as the engine would, without Blender."""

import numpy as np
from oracles.steps import Fault, Poses, Step
from tether.addon.kinds.core import common
from tether.addon.kinds.core import step as one
from tether.addon.kinds.core.run import prepare_stack
from tether.addon.kinds.core.settings import Integer, Menu, Reference, Toggle, VertexGroup
from tether.addon.kinds.core.step import EULER_ORDERS
from tether.addon.maths.arrays import as_floats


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


def pose_at(poses, row=0):
    """Return one row as kinds take it."""
    return one.Pose(*(as_floats(values[row]) for values in vars(poses).values()))


def step_at(step, row=0):
    """Return one row as kinds take it."""
    return one.Step(
        step.kind,
        step.menus,
        {name: as_floats(values[row]) for name, values in step.values.items()},
        float(step.influence[row]),
        {name: as_floats(frames[row, :3]) for name, frames in step.frames.items()},
        {name: values[row] for name, values in step.measured.items()}
        | ({} if step.surface is None else {"surface": step.surface}),
        is_on=bool(step.active[row]),
        above=tuple(step_at(each, row) for each in step.above if each.active[row]),
        inner=tuple(step_at(each, row) for each in step.inner),
    )


def as_poses(listed):
    position, linear, *others = (np.array([getattr(pose, name) for pose in listed]) for name in one.Pose.__slots__)
    return Poses(position, linear.reshape(-1, 3, 3), *others)


def by_row(hook, poses, step):
    """Return `hook(pose, step)` of each row, such as a kind's `room_left` or `input_for`."""
    found = [hook(pose_at(poses, row), step_at(step, row)) for row in range(len(poses.position))]
    return as_poses(found) if isinstance(found[0], one.Pose) else np.array(found)


def run_steps(steps, poses, *, is_pinned=False):
    """Return the poses after the steps, with the same arrays for what no row changed. Faults go to the steps."""
    count, solved = len(poses.position), []
    for row in range(count):
        own = [step_at(step, row) for step in steps]
        with np.errstate(all="ignore"):
            solved.append(prepare_stack(own, is_pinned=is_pinned)(pose_at(poses, row)))
        _note_faults(steps, own, np.arange(count) == row)
    pairs = zip(vars(poses).values(), vars(as_poses(solved)).values(), strict=True)
    return Poses(*(old if np.array_equal(old, new) else new for old, new in pairs))


def _note_faults(steps, own, rows):
    for step, each in zip(steps, own, strict=True):
        for code, message, passes_input in each.faults:
            if known := next((fault for fault in step.faults if fault.code == code), None):
                known.rows[rows] = True
            else:
                step.faults.append(Fault(rows.copy(), code, message, passes_input))
        _note_faults(step.inner, each.inner, rows)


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
