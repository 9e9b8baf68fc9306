"""Walk takes a whole character over a ground, and a Footfall puts each foot on it. `maths/gait` works out both."""

from collections.abc import Mapping, Sequence
from functools import partial
from math import floor

from ..maths.gait.feet import Style
from ..maths.gait.gait import Gait, Stride
from ..maths.gait.samples import Sample
from ..maths.scalar import compose, inverse
from .core.common import ALIGN, CONTACT, TARGET
from .core.past import MOST_FRAMES, Past
from .core.settings import Integer, Toggle
from .core.step import Pose, Solve, Step, UnsolvableError
from .core.stored import Constraint
from .core.walking import Walker, Walking, WalkingBody, WalkingFoot
from .position.grounds import GROUND_TYPES, ground_at
from .time.attach import NO_END
from .time.world import changed, in_world, part_way

_HORIZON = 3.5  # In seconds, each way.
_NO_GROUND = "NO_GROUND", "The ground ends under a foot, which keeps the last level that it had. Extend the ground."
_NO_STEPS = (
    "NO_STEPS",
    "The clip takes no steps near this frame, so the feet only follow the ground. Play a walk, or turn off Lock.",
)


class Walk(WalkingBody):
    kind = "WALK"
    label = "Walk"
    description = "Take a character's clip over a ground. Plant Feet adds it, with a Footfall on each foot"
    group = ""
    icon = "ARMATURE_DATA"
    since_format = 3
    geometry_types = GROUND_TYPES
    is_in_world = True

    settings = {
        "follow": Toggle("Follow", "Take the feet down as well as up, and the body with them", True),
        "lock": Toggle("Lock", "Keep a standing foot from sliding, and fit it on to one tread", True),
        "align": ALIGN["align"],
        "walk_start": Integer(
            "Start",
            "Where floors lie above each other, the character is on the one that it has walked to since this frame",
            1,
            minimum=-NO_END,
            maximum=NO_END,
            is_structural=True,
        ),
    }

    def measures(self, menus: Mapping[str, str]) -> tuple[str, ...]:
        return "past", "legs"

    def prepare(self, step: Step) -> Solve:
        def solve(pose: Pose) -> Pose:
            given = in_world(pose, step)
            step.measured["past"].note(given)
            if step.influence <= 0:
                return pose
            _read_ahead(step.measured["past"])
            stride = _stride(step)
            if not stride.has_ground:
                step.warn(*_NO_GROUND)
            elif step.lock and not stride.has_steps:
                step.warn(*_NO_STEPS)
            return changed(pose, step, given, compose(stride.matrix(stride.body, step.influence), given))

        return solve


class Footfall(WalkingFoot):
    kind = "FOOTFALL"
    label = "Footfall"
    description = "Put a foot where the Walk of its character wants it"
    group = ""
    icon = "CON_FLOOR"
    since_format = 3

    settings = {"target": TARGET, "extent": CONTACT["extent"]}

    def measures(self, menus: Mapping[str, str]) -> tuple[str, ...]:
        return "past", "walk"

    def prepare(self, step: Step) -> Solve:
        def solve(pose: Pose) -> Pose:
            walking: Walking | None = step.measured["walk"]
            if walking is None or step.influence <= 0:
                return pose
            stride, share, given = _stride(walking.walk), walking.walk.influence, in_world(pose, step)
            own = compose(inverse(stride.matrix(stride.body, share)), given) if walking.is_carried else given
            placed = compose(stride.matrix(stride.feet[walking.foot], share), own)
            shown = placed if step.influence >= 1 else part_way(given, placed, step.influence)
            return changed(pose, step, given, shown)

        return solve

    def shows(self, name: str, constraint: Constraint) -> bool:
        return name != "extent"


def _read_ahead(past: Past) -> None:
    """Ask at once for the frames that a gait commonly needs. Playing then samples one at a time, and not in bursts."""
    frame, reach = floor(past.now.frame), min(round(_HORIZON * past.now.rate), MOST_FRAMES // 3)
    past.at(range(frame - reach, frame + reach + 1))
    past.shown([frame])  # So that it never acts while its own frame is sampled.


def _stride(step: Step) -> Stride:
    past: Past = step.measured["past"]
    walker: Walker = step.measured["legs"]
    frame, rate, _ = past.now
    style, vertices = Style(step.follow, step.lock, step.align), step.surface and step.surface.vertices
    plane = step.values.get("geometry.center"), step.values.get("geometry.rotation")
    made_for = past.edition, rate, step.walk_start, style, plane
    if walker.gait is None or walker.made_for != made_for or walker.vertices is not vertices:
        grounds = partial(ground_at, step, up=(0.0, 0.0, 1.0), climbs=True)
        walker.gait = Gait(partial(_samples, past), grounds, rate, step.walk_start, style)
        walker.made_for, walker.vertices = made_for, vertices
    return walker.gait.at(frame)


def _samples(past: Past, frames: Sequence[int]) -> list[Sample]:
    if None in (samples := past.shown(frames)):
        message = f"A leg is broken or has no size at frame {frames[samples.index(None)]}. Check its keys and drivers."
        raise UnsolvableError("BAD_TRANSFORM", message)
    return samples
