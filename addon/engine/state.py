"""All that the engine remembers about the open file. Undo and loading replace the data that it refers to."""

from dataclasses import dataclass, field
from typing import Any, TypeVar

from ..data.stacks import TransformRef

Memory = TypeVar("Memory", dict[Any, Any], set[Any], list[Any])
_memories: list[Any] = []


def until_undo(memory: Memory) -> Memory:
    """Return a module's own collection, which `state.reset` will empty."""
    _memories.append(memory)
    return memory


@dataclass
class State:
    """Every field is a collection, which `reset` empties."""

    solving: set[object] = field(default_factory=set)  # The solvers that are running.
    # The owners inside a Tether drag, by their object's `session_uid` and their bone.
    dragged: set[tuple[int, str]] = field(default_factory=set)
    # The owner and name of each limb constraint that was mirrored. It can be bound once the scene is solved.
    copied_limbs: list[tuple[TransformRef, str]] = field(default_factory=list)
    chain_ends: dict[TransformRef, set[TransformRef]] = field(default_factory=dict)  # By the member that they move.
    tracked_bones: dict[TransformRef, int] = field(default_factory=dict)  # Their places in the rename tracker.
    marked_channels: dict[int, Any] = field(default_factory=dict)  # For `dropped_keys`, by `session_uid`.
    last_carried: list[TransformRef] = field(default_factory=list)  # The owner that last got a carrier.
    # By `session_uid`: an object's numbers of curves, and the paths of Tether's among them.
    animated_paths: dict[int, tuple[list[int], list[str]]] = field(default_factory=dict)
    placed: set[int] = field(
        default_factory=set
    )  # The `session_uid` of each object in a collection at the last repair.
    last_operator: list[int] = field(default_factory=list)  # Its address, as of the last update.
    shared_anchors: list[Any] = field(default_factory=list)
    stand_ins: dict[Any, Any] = field(default_factory=dict)  # By each private scene: the scene that it stands in for.
    unmuted: set[Any] = field(default_factory=set)  # The holders whose stored carriers are live during a render.

    def reset(self) -> None:
        for collection in (*vars(self).values(), *_memories):
            collection.clear()


state = State()
