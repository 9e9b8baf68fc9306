"""Tell whether something other than a user's hand moves an object or bone."""

from collections.abc import Iterable

from ...data.animation import animated_paths
from ...data.clips import clips_of
from ...data.stacks import TransformRef
from ...engine.helpers.carriers import carriers_of

_CHANNELS = ("location", "rotation_euler", "rotation_quaternion", "rotation_axis_angle", "scale")


def moves_itself(ref: TransformRef) -> bool:
    """Tell whether an owner is keyed, driven or constrained."""
    return bool(ref.owner.constraints) or not animated_paths(ref.object).isdisjoint(_paths(ref))


def animated_among(bones: Iterable[TransformRef], *, spare_clips: bool = True) -> list[TransformRef]:
    """Return the bones of one armature that are driven, natively constrained, or keyed in any of its clips."""
    bones = list(bones)
    rig = bones[0].object
    clips = [clip for clip in clips_of(rig) if spare_clips or clip.users]
    paths = animated_paths(rig) | {curve.data_path for clip in clips for curve in clip.curves}
    return [
        bone
        for bone in bones
        if not paths.isdisjoint(_paths(bone)) or len(bone.owner.constraints) > len(carriers_of(bone.owner))
    ]


def is_left_behind(foot: TransformRef, shin: TransformRef) -> bool:
    """Tell whether only some clips key a foot's location, though all the others key its shin."""
    clips = [{curve.data_path for curve in clip.curves} for clip in clips_of(foot.object)]
    others = [each for each in clips if foot.owner.path_from_id("location") not in each]
    return 0 < len(others) < len(clips) and not any(each.isdisjoint(_paths(shin)) for each in others)


def _paths(ref: TransformRef) -> list[str]:
    names = _CHANNELS if ref.bone else (*_CHANNELS, "delta_location", "delta_rotation_euler", "delta_scale")
    return [ref.owner.path_from_id(name) for name in names]
