"""The reasons why a size cannot be changed safely.

A size is a *batch* if it is the first axis of an input, and no op works along it, except to take an extreme. Each
sample then gets what the export gives it, and that settles every constant. Of any other size, pirc changes only what
the shapes prove, and refuses a constant that may have been worked out from the size.
"""

from __future__ import annotations

from collections.abc import Iterable
from math import isclose
from typing import NamedTuple

from pirc.ir import Operation
from pirc.ops.registry import base_name, op_names
from pirc.ops.structure import COMBINE, ITEM_AT, OUTPUTS, SPLIT
from pirc.ops.tensors import Inferred
from pirc.ops.traits import ELEMENTWISE
from pirc.surgery.resizing import constants
from pirc.surgery.resizing.axes import tensors_in
from pirc.surgery.resizing.carriers import Carriers

HANDING_ON = frozenset([COMBINE, SPLIT, ITEM_AT, *OUTPUTS, *op_names("array_write array_read slice_array_dense")])
_REPEATING = op_names("expand expand_as tile repeat_interleave one_hot")
_NOT_MAKING_SIZES = HANDING_ON | op_names(
    "reshape flatten full_int_array shape shape64 concat stack split split_with_num conv2d depthwise_conv2d "
    "conv2d_transpose if while"
)


class Stuck(Exception):
    """An op keeps a size fixed. With `is_for_good`, no other reading of a reshape would help."""

    def __init__(self, op: Operation, reason: str, is_for_good: bool = False) -> None:
        super().__init__(reason)
        self.op, self.reason, self.is_for_good = op, reason, is_for_good


class _Doubt(NamedTuple):
    """Why a size cannot change unless it is a batch."""

    op: Operation
    roots: frozenset[str]
    reason: str


class Doubts:
    """Collects the doubts of one walk. With `sizes_only` the program's numbers do not matter, so there are none."""

    def __init__(self, carriers: Carriers, sizes_only: bool) -> None:
        self.carriers, self._sizes_only = carriers, sizes_only
        self.mixed: dict[str, Operation] = {}  # for each size, the first op that works along it
        self.coupled: set[str] = set()  # the sizes along which the program takes an extreme
        self.sizes: dict[int, frozenset[str]] = {}  # what changing axes were, alone and multiplied by their neighbours
        self.counts: dict[int, str] = {}  # a size over 1, and the counts of all elements of the inputs that have it
        self.repeated: set[Operation] = set()  # the ops that lead to a constant that an edit repeats
        self._doubts: list[_Doubt] = []

    def require_batches(self, batches: set[str]) -> None:
        """Raise the first doubt that concerns any other size."""
        for op, roots, reason in sorted(self._doubts, key=lambda doubt: doubt.op.position()):
            if others := roots - batches:
                raise Stuck(op, reason.replace("{}", self.carriers.types.label(min(others))), is_for_good=True)

    def note_size(self, size: int, roots: frozenset[str]) -> None:
        """Record that a size in the export depends on these symbols."""
        if size > 1 and roots:
            self.sizes[size] = self.sizes.get(size, frozenset()) | roots

    def mix(self, op: Operation, roots: Iterable[str]) -> None:
        """Record that the op works along these sizes, so that none of them is a batch."""
        for root in roots:
            self.mixed.setdefault(root, op)
            if self.carriers.changing[root] == 1 and not self._sizes_only:
                label = self.carriers.types.label(root)
                raise Stuck(op, f"it works along {label}, and at a size of 1 nothing shows what it should do with more")

    def add(self, op: Operation, roots: frozenset[str], reason: str) -> None:
        """Record a doubt. The reason has a `{}` for the name of the size."""
        if not self._sizes_only:
            self._doubts.append(_Doubt(op, roots, reason))

    def _refuse_count(self, op: Operation, number: float) -> None:
        """Refuse a constant that may be the batch size, as in `loss / len(batch)`. A batch of 1 needs no such check."""
        for count, key in self.counts.items():
            is_count = any(isclose(each, count, rel_tol=1e-5) for each in (number, 1 / number))
            if is_count and not constants.has_usual_factor(op):
                label = self.carriers.types.label(key)
                raise Stuck(op, f"its constant {number:g} may have been worked out from {label}", is_for_good=True)

    def find_constants(self, op: Operation, operands: list[Inferred]) -> None:
        """Note each number and each new axis that equals what a changing size was."""
        carriers, name = self.carriers, base_name(op.name)
        for number in constants.numbers_in(op, operands) if op.name in ELEMENTWISE else ():
            self._refuse_count(op, number)
            for size in constants.sizes_behind(number, self.sizes):
                reason = f"its constant {number:g} may have been worked out from {{}}, which gives a size of {size}"
                self.add(op, self.sizes[size], reason)
        result = carriers.types.tensor(op.results[0]) if op.results else None
        if result is None or name in _NOT_MAKING_SIZES or (op in self.repeated and name not in constants.COUNTERS):
            return
        is_sized = name in _REPEATING or op.attrs.get("adaptive") or (name.endswith("interp") and not op.attrs["scale"])
        if not is_sized and any(map(carriers.carries, tensors_in(operands))):
            return
        had = {size for each in tensors_in(operands) for size in getattr(each, "dims", ())}
        for size in (size for size in result.dims if isinstance(size, int)):
            if name in constants.COUNTERS:
                # Positions differ from sample to sample, so no batch makes this right.
                for key in (key for key, old in carriers.changing.items() if old == size == 1):
                    reason = f"it counts to 1, which may be {carriers.types.label(key)}"
                    raise Stuck(op, reason, is_for_good=True)
            if size in self.sizes and (size not in had or name in constants.COUNTERS):
                self.add(op, self.sizes[size], f"it makes an axis of {size}, which may be meant to follow {{}}")
