"""Look at many owners at once, as a depsgraph has them solved. This updates nothing, so drawing may call it."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ...data.presence import has_data
from ...data.stacks import TransformRef
from ...kinds.core import common
from ...kinds.core.step import Pose, Step
from ...kinds.position.shaped import SharedGeometry
from ...maths.arrays import as_affine, out_of_range
from ...maths.scalar import IDENTITY
from ..model.rules import plain
from .owner import plan_of


def outlined(refs: Iterable[TransformRef], depsgraph: Any) -> Iterator[tuple[TransformRef, Pose, list[Step]]]:
    """Yield those of the frames that were solved, with the pose that is shown and the steps, `DRAG` ones on."""
    if (plan := plan_of(depsgraph)) is None:
        return
    for ref in filter(plan.solvers.__contains__, dict.fromkeys(refs)):
        solver, chain = plan.solvers[ref], plan.chains.get(ref)
        is_for_drags = any(each.menus["when"] == "DRAG" for source in solver.sources for each in source.walk())
        # The solver's own steps have kept what their kinds built.
        steps = solver.fresh_steps(dragging=True) if is_for_drags or chain else solver.steps(solver.given()[1])
        for step in steps if chain and chain.refs[-1] == ref else ():
            joints = [as_affine(plan.nodes.world[each.node]) for each in chain.stacks] if chain else []
            step.frames |= {f"joint.{index}": joint for index, joint in enumerate(joints)}
        yield ref, solver.shown_pose(), steps


def solved_owners(depsgraph: Any) -> list[TransformRef]:
    """Return every owner that was solved."""
    plan = plan_of(depsgraph)
    return list(plan.solvers) if plan else []


def shared_step(holder: Any, depsgraph: Any) -> Step | None:
    """Return an object's shared geometry as a step with no other settings, or None if it is no sound primitive."""
    evaluated = holder.evaluated_get(depsgraph)
    if not has_data(evaluated):
        return None
    geometry, follows = evaluated.tether.geometry, evaluated.tether.geometry_follows
    names = common.GEOMETRY_SETTINGS[geometry.type]
    if "object" in names:
        return None
    values = {f"geometry.{name}": plain(getattr(geometry, name)) for name in names}
    frame = as_affine(evaluated.matrix_world) if follows else IDENTITY
    if out_of_range(np.hstack([*values.values(), frame])) is not None:
        return None
    return Step(SharedGeometry(), {"geometry.type": geometry.type}, values, frames={"geometry": frame})
