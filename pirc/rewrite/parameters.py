"""A program's weights: reading those that never change, and adding new ones."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from hashlib import sha256
from itertools import count
from typing import TYPE_CHECKING, Any

from pirc.ir import Operation, TensorType, Value
from pirc.ops.ports import parameter_op
from pirc.ops.structure import INPUTS, OUTPUTS, PARAMETER, port_name

if TYPE_CHECKING:
    from pirc.rewrite.rewriter import Rewriter


class Parameters:
    """Models in one process share a scope, so each new parameter is named after its contents."""

    def __init__(self, rewriter: Rewriter) -> None:
        self._rewriter = rewriter
        self._made: set[Operation] = set()

    @cached_property
    def _rebound(self) -> set[str]:
        return set(map(port_name, self._rewriter.program.find(*OUTPUTS)))

    def array(self, value: Value | None) -> Any:
        """The contents of a parameter that has weights and that nothing overwrites; else None."""
        weights = self._rewriter.program.weights
        if value is None or value.op is None or value.op.name != PARAMETER or not weights:
            return None
        name = port_name(value.op)
        return None if name in self._rebound or self._rewriter.ordering.writes(value).ops else weights.get(name)

    @cached_property
    def _taken(self) -> set[str]:
        return {port_name(op) for op in self._rewriter.program.find(*INPUTS, *OUTPUTS)}

    def make(self, array: Any, type: TensorType) -> Operation:
        """Store the array among the program's weights, and return the op that reads it, for the caller to insert."""
        weights = self._rewriter.program.weights
        assert weights is not None
        digest = sha256(f"{type.dtype}{type.shape}".encode())
        digest.update(array.ravel())
        stem = f"folded_{digest.hexdigest()[:16]}"
        # Paddle deletes a weight once it has folded the op that reads it, so two ops cannot have one name.
        names = (f"{stem}_{copy}" if copy else stem for copy in count())
        name = next(name for name in names if name not in self._taken)
        self._taken.add(name)
        weights[name] = array
        op = parameter_op(self._rewriter.build, name, type)
        self._made.add(op)
        return op

    def drop_unused(self, ops: Iterable[Operation]) -> None:
        """Free the arrays of those ops that were made here, and are not in the program."""
        for op in ops:
            if op.block is None and op in self._made:
                self._made.remove(op)
                self._taken.remove(port_name(op))
                del (self._rewriter.program.weights or {})[port_name(op)]
