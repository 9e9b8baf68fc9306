"""Many owners at once: tests give their cases so, and the oracles work on them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import is_
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import NDArray
from tether.addon.maths.arrays import Floats, Indices, Linears, Mask, Matrices, Points, invert

Kept = TypeVar("Kept")


@dataclass(frozen=True)
class Poses:
    """Where N owners are, in their stack's space. Never write into these arrays; use `replace`."""

    position: Points
    linear: Linears  # Rotation, scale, shear and mirroring.
    mirrored: Points  # The signs (1 or -1) of the owner's scale channels: which axes a mirror is blamed on.
    euler_order: Indices  # (N,), into EULER_ORDERS.
    # Angles that may spell `linear` with whole turns: the Euler channels, then what a step made of them.
    # In another rotation mode they start as zeros.
    euler: Points
    # Where `euler` is the owner's own channels: a local stack, an Euler mode, and no step above turned it.
    # A native constraint may have, so a kind still checks that they spell `linear`.
    counts_turns: Mask

    def take(self, rows: Indices) -> Poses:
        """Return the poses of these rows, which may repeat."""
        return Poses(*(values[rows] for values in vars(self).values()))

    def where(self, keep: Mask, others: Poses) -> Poses:
        """Return these poses where `keep`, and `others` elsewhere."""
        pairs = zip(vars(self).values(), vars(others).values(), strict=True)
        return Poses(*(a if a is b else np.where(keep.reshape(-1, *[1] * (a.ndim - 1)), a, b) for a, b in pairs))


class Fault(NamedTuple):
    """Why some rows of a step cannot be solved. The message gives the cause, then the fix."""

    rows: Mask
    code: str
    message: str
    passes_input: bool = True  # Otherwise the rows show the best that the kind could do.


@dataclass
class Step:
    """One constraint from each of N stacks, all of one kind and with the same menu choices.

    Settings read as attributes: a menu as one string, anything else as an array with a row per owner.
    """

    kind: Any
    menus: dict[str, str]
    # By setting. Also "geometry.radius" and its like (with "geometry.type" among the menus), and
    # "points": the snap points as (N, K, 3), in the stack's space.
    values: dict[str, NDArray[Any]]
    frames: dict[str, Matrices]
    influence: Floats  # (N,), with the stack's and the switch's multiplied in.
    active: Mask  # (N,); other rows pass their input on.
    above: tuple[Step, ...] = ()  # The steps that ran before, on the same rows.
    inner: tuple[Step, ...] = ()  # A composite's steps.
    surface: Any = None  # The evaluated curve or mesh that all rows share, from the engine.
    # What `Kind.measures` asked for, with an entry for each row. An entry is replaced when it changes.
    measured: dict[str, list[Any]] = field(default_factory=dict)
    # The linear maps of the poses that it was last run on, for a kind whose legal places depend on them.
    owner_linear: Linears | None = None
    faults: list[Fault] = field(default_factory=list)
    memory: dict[str, tuple[tuple[object, ...], Any]] = field(default_factory=dict)

    def __getattr__(self, name: str) -> Any:
        known = self.menus if name in self.menus else self.values
        if name not in known:
            raise AttributeError(f"{self.kind.kind} has no setting {name!r}")
        return known[name]

    @cached_property
    def to_space(self) -> Matrices | None:
        """The matrices from the world into the stack's space; None where that is the world."""
        return invert(self.frames["space"]) if "space" in self.frames else None

    def kept(self, name: str, compute: Callable[[], Kept], *arrays: object) -> Kept:
        """Return `compute()`, reused from earlier frames while `arrays` are the very same objects."""
        known = self.memory.get(name)
        if known is None or not all(map(is_, known[0], arrays)):
            known = self.memory[name] = arrays, compute()
        return cast(Kept, known[1])

    def report(self, rows: Mask | bool, code: str, message: str) -> None:
        """Name a problem on these rows. They pass their input on, whatever `solve` returns for them."""
        if np.any(rows):
            self.faults.append(Fault(np.broadcast_to(rows, self.active.shape), code, message))

    def warn(self, rows: Mask | bool, code: str, message: str) -> None:
        """Name a problem on these rows, which still show what `solve` returns for them."""
        for fault in self.faults:
            if fault.code == code:
                rows = rows & ~fault.rows
        if np.any(rows):
            self.faults.append(Fault(np.broadcast_to(rows, self.active.shape), code, message, passes_input=False))

    def solvable(self) -> Mask:
        """Return the active rows that no problem makes pass their input on."""
        rows = self.active
        for fault in self.faults:
            if fault.passes_input:
                rows = rows & ~fault.rows
        return rows

    def take(self, rows: Indices) -> Step:
        """Return this step for these rows, which may repeat, with no steps above and no faults."""
        return replace(
            self,
            values={name: values[rows] for name, values in self.values.items()},
            frames={name: frames[rows] for name, frames in self.frames.items()},
            measured={name: [values[row] for row in rows] for name, values in self.measured.items()},
            influence=self.influence[rows],
            active=self.active[rows],
            owner_linear=None if self.owner_linear is None else self.owner_linear[rows],
            above=(),
            inner=tuple(step.take(rows) for step in self.inner),
            faults=[],
            memory={},
        )


def run_oracles(steps, poses):
    """Return the poses after steps whose kinds are oracles, which have `solve(poses, step)`."""
    with np.errstate(all="ignore"):
        for step in steps:
            if step.active.any():
                poses = step.kind.solve(poses, step).where(step.solvable(), poses)
    return poses
