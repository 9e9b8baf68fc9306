"""Find a limb, and read from one frame of it the channels and settings that show the same in IK or in FK."""

from typing import Any, NamedTuple

import numpy as np

from ...data import resting
from ...data.stacks import Owner, TransformRef, existing_stack, find_stack
from ...engine.graph.parenting import read_pose
from ...engine.helpers.members import chain_members
from ...engine.results.owner import OwnerResult, inspect, problems_of
from ...engine.runtime.chains import ChainResult
from ...kinds.core.run import run_steps
from ...kinds.core.step import Step
from ...kinds.core.stored import Constraint
from ...kinds.limb.reach import Reach
from ...kinds.limb.reach import match as reach_match
from ...maths.arrays import Floats, as_matrix, norm
from ...maths.scalar import Affine, compose
from ...maths.tolerances import SAME_POSE, SAME_VALUE
from ..arguments import check_editable, editable_ref
from .match_channels import Channels, channels_for
from .pieces import constraints_of

STRETCH_CHANNELS = ("location", "scale")


class Limb(NamedTuple):
    """A Reach with all that Match writes."""

    end: TransformRef
    name: str
    chain: list[TransformRef]  # From the base to the end.
    controls: dict[str, TransformRef]  # By the name of the reference.

    @classmethod
    def of(cls, owner: Owner, to: str) -> "Limb":
        """Raise ValueError unless the owner is an end that can go that way."""
        if to not in ("IK", "FK"):
            raise ValueError(f'Match goes to "IK" or "FK", not {to!r}')
        if not (found := constraints_of(end := editable_ref(owner), Reach.kind)):
            raise ValueError(f"{end} has no Reach constraint; Match takes the hand or foot that has one")
        reach = next((each for each in found if each.enabled), found[0])
        given = {"target": (reach.target, reach.subtarget), "pole_target": (reach.pole_target, reach.pole_subtarget)}
        controls = {name: TransformRef.referred(*each) for name, each in given.items() if each[0]}
        if to == "IK" and "target" not in controls:
            raise ValueError(f'"{reach.name}" of {end} has no target to match; give it one')
        limb = cls(end, reach.name, [*chain_members(end, reach), end], controls)
        for part in (*(controls.values() if to == "IK" else limb.chain), end):
            check_editable(part, is_posing=True)
        return limb

    @property
    def reach(self) -> Constraint:
        return existing_stack(self.end).constraints[self.name]

    @property
    def parts(self) -> list[TransformRef]:
        return [*self.chain, *self.controls.values()]

    @property
    def holders(self) -> list[Any]:
        return list(dict.fromkeys(part.object for part in self.parts))

    def poses(self, depsgraph: Any) -> Floats:
        """Return the chain's world matrices."""
        return np.array([read_pose(ref, ref.object.evaluated_get(depsgraph)) for ref in self.chain])


class Sample(NamedTuple):
    """One frame, before the switch."""

    number: float
    time: float
    poses: Floats  # The chain's world matrices.
    wanted: dict[TransformRef, Floats]  # The world matrices of what is to be written.
    channels: Channels  # Those that give them.
    present: Channels  # The same channels as they are, with the chain's if it is to be unstretched.
    flip: tuple[bool, bool]  # As it is, and as it will be.


class Sampler:
    """Takes frames in their order, so that rotations run on and the pole keeps one distance."""

    def __init__(self, limb: Limb, to: str) -> None:
        self._limb, self._to = limb, to
        self._last: Channels = {}
        self._pole_distance = 0.0
        # What an earlier Match to FK has left in these is a stretch, which is Reach's again in IK.
        self._unstretched = {
            (ref, name): np.array(rest)
            for ref in (limb.chain if to == "IK" else ())
            if (stack := find_stack(ref))
            for name, rest in resting.values(stack).items()
            if name in STRETCH_CHANNELS
        }

    def take(self, number: float, depsgraph: Any) -> Sample | None:
        """Return None where the constraint does not act."""
        limb = self._limb
        for problem in problems_of(limb.end, depsgraph):
            if problem.constraint in (limb.name, "") and problem.code != "HELD_BACK":
                raise ValueError(f"Cannot match {limb.end} at frame {number:g}. {problem.message}")
        result = inspect(limb.end, depsgraph)
        if not (result and result.chain and limb.name in result.names):
            return None
        index = result.names.index(limb.name)
        step, shown = result.steps()[index], limb.poses(depsgraph)
        poses = self._controls(result.chain, step) if self._to == "IK" else self._members(result, index, step)
        wanted = {ref: as_matrix(compose(result.chain.from_rig, pose)) for ref, pose in poses.items()}
        channels = channels_for(wanted, depsgraph, self._last)
        if self._unstretched:
            channels |= self._without_stretch(result.chain, step, depsgraph)
        present = {channel: _present(*channel, depsgraph) for channel in channels}
        self._last = channels
        flip = step.flip, reach_match.keeps_flip(step) if self._to == "IK" else step.flip
        return Sample(number, depsgraph.scene.frame_current_final, shown, wanted, channels, present, flip)

    def _without_stretch(self, result: ChainResult, step: Step, depsgraph: Any) -> Channels:
        """Return the chain's channels for the pose that it has before Reach, at the lengths that it had."""
        poses = [as_matrix(compose(result.from_rig, pose)) for pose in result.chain.poses]
        chain, rests = dict(zip(self._limb.chain, poses, strict=True)), self._unstretched
        is_stretched = any(np.abs(_present(*each, depsgraph) - rest).max() > SAME_VALUE for each, rest in rests.items())
        channels = channels_for(chain, depsgraph, self._last, given=rests)
        return channels if is_stretched and step.stretch else {each: _present(*each, depsgraph) for each in channels}

    def _controls(self, result: ChainResult, step: Step) -> dict[TransformRef, Affine]:
        self._pole_distance = self._pole_distance or reach_match.pole_distance(result.chain)
        controls = reach_match.controls_for(result.chain, result.aimed, result.wanted, step, self._pole_distance)
        return {self._limb.controls[name]: pose for name, pose in controls.items()}

    def _members(self, owner: OwnerResult, index: int, step: Step) -> dict[TransformRef, Affine]:
        result = owner.chain
        assert result is not None
        poses = result.bent.poses if result.bent and step.ik > 0 else result.chain.poses
        if poses is not result.chain.poses and index:
            # In FK the constraints above will act on this pose. A soft one, or one that tilts, would act twice.
            end = owner.pose(as_matrix(compose(result.from_rig, poses[-1])))
            again = run_steps(owner.steps()[:index], end)
            if not all(
                np.allclose(getattr(again, each), getattr(end, each), SAME_POSE, SAME_VALUE)
                for each in ("position", "linear")
            ):
                poses = reach_match.unlimited(result.chain, poses, result.aimed, step)
        return dict(zip(self._limb.chain, poses, strict=True))


def span(poses: Floats) -> float:
    """Return the length of a chain."""
    return float(norm(np.diff(poses[:, :3, 3], axis=0)).sum())


def _present(ref: TransformRef, name: str, depsgraph: Any) -> Floats:
    return np.array(getattr(ref.within(ref.object.evaluated_get(depsgraph)), name)[:])
