"""Write corrections into evaluated carriers, and notice when Blender has wiped them.

A fresh copy of an object (see `stamps`) has its carriers muted again. It is not always evaluated again, so it may
go on showing a correction that its carrier has lost.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import partial
from struct import Struct
from typing import Any

import numpy as np

from ...data.stacks import TransformRef
from ...maths.arrays import IDENTITY_4, Floats, Indices, Mask, Matrices
from ...maths.scalar import Affine
from ...maths.tolerances import SAME_VALUE
from ..helpers import carriers
from ..model.stamps import Moved, put_stamp, stamp_of
from ..model.vertices import Node, ref_in
from .rna_buffers import as_bits, differing

_NEUTRAL = IDENTITY_4.astype(np.float32).ravel()
_pack = Struct("16f").pack_into
_UNKNOWN = np.nan


class CarrierEditedError(Exception):
    """A carrier is not as the plan found it."""


@dataclass(slots=True, eq=False)
class _Holder:
    evaluated: Any
    anchor: Any
    stamp: int = 0
    nodes: list[int] = field(default_factory=list)


class Corrections:
    """What each owner's carrier should hold and what it does hold, column by column as Blender stores them."""

    def __init__(self, depsgraph: Any, refs: list[Node], owners: Collection[TransformRef]) -> None:
        self._refs = list(map(ref_in, refs))
        self._written = np.tile(_NEUTRAL, (len(refs), 1))
        self._holders: dict[Any, _Holder] = {}
        self._holder_of: dict[int, _Holder] = {}
        self._writers: dict[int, Callable[[], None]] = {}
        self.neutral, self.wanted = self._written.copy(), self._written.copy()
        self._written_bits, self._written_memory = as_bits(self._written), self._written.ravel().data
        self._wanted_memory = self.wanted.data
        self._wanted_bits, self._wanted_matrices = as_bits(self.wanted), self.wanted.reshape(-1, 4, 4).swapaxes(1, 2)
        for node, ref in enumerate(refs):
            if isinstance(ref, TransformRef) and ref in owners:
                evaluated = ref.object.evaluated_get(depsgraph)
                if evaluated not in self._holders:
                    self._holders[evaluated] = _Holder(evaluated, ref.owner.constraints[-1].target)
                self._holder_of[node] = self._holders[evaluated]
                self._holder_of[node].nodes.append(node)
                # An earlier plan may have left a correction.
                carrier = ref.within(evaluated).constraints[-1]
                if not carrier.mute:
                    carrier.path_resolve("inverse_matrix", False).foreach_get(self.wanted[node])
                self._written[node] = _UNKNOWN if stamp_of(evaluated) is None else self.wanted[node]
        for holder in self._holders.values():
            holder.stamp = put_stamp(holder.evaluated)
        self.anchors = {holder.anchor for holder in self._holders.values()}

    def move(self, moved: Moved) -> None:
        """Write into another depsgraph from now on, whose carriers hold nothing yet."""
        self._holders = {moved(evaluated): holder for evaluated, holder in self._holders.items()}
        for evaluated, holder in self._holders.items():
            holder.evaluated, holder.stamp = evaluated, put_stamp(evaluated)
        self._writers.clear()
        self._written[...] = _NEUTRAL

    def check(self, updated: Iterable[Any]) -> None:
        """After a pass of Blender's: find out which of these evaluated objects it copied afresh."""
        self._check([self._holders[evaluated] for evaluated in self._holders.keys() & updated])

    def stamp(self, evaluated: Any) -> int:
        """Return the stamp of an evaluated owner's present copy."""
        self.check([evaluated])
        return self._holders[evaluated].stamp

    def anchors_of(self, nodes: Iterable[int]) -> set[Any]:
        return {self._holder_of[node].anchor for node in nodes}

    def are_nearly_written(self, nodes: Mask) -> bool:
        """Tell whether only rounding parts what these carriers hold from what they should."""
        wanted = self.wanted[nodes]
        return bool(
            (np.abs(wanted - self._written[nodes]) <= SAME_VALUE * np.abs(wanted).max(axis=1, keepdims=True)).all()
        )

    def want(self, nodes: Indices, corrections: Matrices) -> None:
        self._wanted_matrices[nodes] = corrections

    def want_one(self, node: int, correction: Affine) -> None:
        a, b, c, x, d, e, f, y, g, h, i, z = correction
        _pack(self._wanted_memory, 64 * node, a, d, g, 0.0, b, e, h, 0.0, c, f, i, 0.0, x, y, z, 1.0)

    def want_none(self, nodes: Indices) -> None:
        self.wanted[nodes] = _NEUTRAL

    def write(self, only: Mask | None = None, values: Floats | None = None) -> set[Any]:
        """Write what is wanted, or other values, where it differs. Return the anchors that then need a tag."""
        new, bits = (self.wanted, self._wanted_bits) if values is None else (values, as_bits(values))
        differs = differing(bits, self._written_bits)
        if not (due := (differs if only is None else differs & only).nonzero()[0].tolist()):
            return set()
        holders = set(map(self._holder_of.__getitem__, due))
        if self._check(holders):
            return self.write(only, values)
        if only is None:
            self._written[...] = new
        else:
            np.copyto(self._written, new, where=only[:, None])
        writers = self._writers
        for node in due:
            (writers.get(node) or self._open(node))()
        return {holder.anchor for holder in holders}

    def _check(self, holders: Collection[_Holder]) -> bool:
        wiped = [holder for holder in holders if stamp_of(holder.evaluated) != holder.stamp]
        for holder in wiped:
            for node in holder.nodes:
                self._writers.pop(node, None)
                ref = self._refs[node]
                if not (ref.exists() and carriers.is_sound(ref.owner)):
                    raise CarrierEditedError
            nodes = np.array(holder.nodes)
            self._written[nodes[(self._written[nodes] != _NEUTRAL).any(axis=1)]] = _UNKNOWN
            holder.stamp = put_stamp(holder.evaluated)
        return bool(wiped)

    def _open(self, node: int) -> Callable[[], None]:
        owner = self._refs[node].within(self._holder_of[node].evaluated)
        if (carrier := owner.constraints[-1]).mute:
            carriers.set_mute(owner, carrier, is_muted=False)
        write = carrier.path_resolve("inverse_matrix", False).foreach_set
        self._writers[node] = partial(write, self._written_memory[16 * node :][:16])
        return self._writers[node]
