"""What a kind works on: one constraint of one owner, and that owner's pose. Everything is in plain floats."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

from ...maths.rotation.rotations import orientation
from ...maths.scalar import IDENTITY_LINEAR, ONES, ZERO, Affine, Linear, Vector

if TYPE_CHECKING:
    from .kind import Kind

EULER_ORDERS = ("XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX")
Kept = TypeVar("Kept")


@dataclass(slots=True)
class Pose:
    """Where an owner is, in its stack's space. Never write into one."""

    position: Vector = ZERO
    linear: Linear = IDENTITY_LINEAR  # Rotation, scale, shear and mirroring.
    mirrored: Vector = ONES  # The signs of the owner's scale channels: which axes a mirror is blamed on.
    euler_order: int = 0  # Into EULER_ORDERS.
    # Angles that may spell `linear` with whole turns: the Euler channels, then what a step made of them.
    # In another rotation mode they start as zeros.
    euler: Vector = ZERO
    # Whether `euler` is the owner's own channels: a local stack, an Euler mode, and no step above turned it.
    # A native constraint may have, so a kind still checks that they spell `linear`.
    counts_turns: bool = False

    @property
    def matrix(self) -> Affine:
        (a, b, c, d, e, f, g, h, i), (x, y, z) = self.linear, self.position
        return a, b, c, x, d, e, f, y, g, h, i, z

    def orientation(self) -> Linear:
        """Return the rotation in `linear`. Where that is flat, `euler` settles what is left open."""
        return orientation(self.linear, self.mirrored, self.euler, self.euler_order)

    def moved(self, position: Vector) -> Pose:
        return Pose(position, self.linear, self.mirrored, self.euler_order, self.euler, self.counts_turns)

    def turned(self, linear: Linear, euler: Vector) -> Pose:
        return Pose(self.position, linear, self.mirrored, self.euler_order, euler, False)

    def placed(self, matrix: Affine) -> Pose:
        a, b, c, x, d, e, f, y, g, h, i, z = matrix
        return Pose((x, y, z), (a, b, c, d, e, f, g, h, i), self.mirrored, self.euler_order, self.euler, False)


Solve = Callable[[Pose], Pose]  # It returns the very pose that it was given if it changes nothing.


class UnsolvableError(Exception):
    """Raised with a problem's code and message: the cause, then the fix. The constraint passes its input on."""


class Fault(NamedTuple):
    """What went wrong in a step."""

    code: str
    message: str
    passes_input: bool  # Otherwise the owner shows the best that the kind could do.


@dataclass(eq=False)
class Step:
    """One constraint, for as long as its settings stay. They read as attributes, and vectors are flat tuples."""

    kind: Kind
    menus: dict[str, str]  # Also "geometry.type".
    # Also "geometry.radius" and its like, and "points": the snap points' locations, one after the other.
    values: dict[str, Any]
    influence: float = 1.0  # With the stack's and the switch's multiplied in.
    # World matrices, which the engine renews before each solve: those that `Kind.references` asked for, and
    #   "space"     the stack's space; absent where that is the world
    #   "stack_space"  that, where this step has another: a bone may move in one frame and turn in another
    #   "geometry"  the frame that the geometry is laid out in; absent where that is the stack's space
    #   "point.3"   the object, if it has one, of the snap point with this index
    #   "local"     for a piece: the frame of the owner's channels
    #   "at_rest"   for a piece: what "local" would be if the pieces above the owner were at rest
    frames: dict[str, Affine] = field(default_factory=dict)
    # What `Kind.measures` asked for, renewed likewise; and for a curve or mesh, "surface".
    measured: dict[str, Any] = field(default_factory=dict)
    is_on: bool = True  # A step that is off is never solved.
    above: tuple[Step, ...] = ()  # The steps that are on, and run before it.
    inner: tuple[Step, ...] = ()  # A composite's steps.
    is_last: bool = False  # No step follows, so nothing reads the `euler` of its result.
    faults: list[Fault] = field(default_factory=list, init=False)  # Of its last solve.
    _kept: dict[object, Any] = field(default_factory=dict, init=False)

    def __getattr__(self, name: str) -> Any:
        known = self.menus if name in self.menus else self.values
        if name not in known:
            raise AttributeError(f"{self.kind.kind} has no setting {name!r}")
        return known[name]

    @property
    def surface(self) -> Any:
        """The evaluated curve or mesh, or None."""
        return self.measured.get("surface")

    @property
    def has_failed(self) -> bool:
        """Whether its last solve passed the input on."""
        return any(fault.passes_input for fault in self.faults)

    @property
    def acts(self) -> bool:
        return self.is_on and self.influence > 0 and not self.has_failed

    def warn(self, code: str, message: str) -> None:
        """Name a problem, and keep the result. One from `Kind.prepare` lasts; one from a solve, until the next."""
        self.faults.append(Fault(code, message, passes_input=False))

    def kept(self, make: Callable[[Step], Kept]) -> Kept:
        """Return `make(step)`, made once. It goes by settings alone, or else watches `frames` itself."""
        if make not in self._kept:
            self._kept[make] = make(self)
        return cast(Kept, self._kept[make])

    def varied(self, influence: float | None = None, **settings: Any) -> Step:
        """Return a copy with other settings, which shares the frames and has faults of its own."""
        menus = {name: settings.pop(name, choice) for name, choice in self.menus.items()}
        share = self.influence if influence is None else influence
        return replace(self, menus=menus, values=self.values | settings, influence=share, is_last=False)

    def hard(self) -> Step:
        """Return a copy that is a hard stop at full influence, whatever the limits above it allow."""
        return self.varied(1.0, limit_behaviour="HARD_STOP", stay_within_limits=False)
