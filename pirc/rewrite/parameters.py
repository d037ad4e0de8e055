"""A program's weights: reading those that never change, and adding new ones."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from pirc.analysis.context import AnalysisContext
from pirc.ir import Operation, TensorType, Value
from pirc.ops.builder import Builder
from pirc.ops.ports import parameter_op
from pirc.ops.structure import INPUTS, OUTPUTS, PARAMETER, port_name
from pirc.rewrite.ordering import EditedOrdering


class Parameters:
    """Reads and adds weights.

    A new weight is named after its contents, because all models in one Paddle process share their names.
    """

    def __init__(self, context: AnalysisContext) -> None:
        self._context = context
        self._made = context.made_parameters
        self._copies: dict[str, int] = {}  # the last suffix that each name was given

    @cached_property
    def _rebound(self) -> set[str]:
        return set(map(port_name, self._context.program.find(*OUTPUTS)))

    def array(self, value: Value | None) -> Any:
        """Return the contents of a parameter, or None if it has no saved weights or some op overwrites it."""
        weights = self._context.program.weights
        if value is None or value.op is None or value.op.name != PARAMETER or not weights:
            return None
        name = port_name(value.op)
        is_written = name in self._rebound or self._context.analysis(EditedOrdering).writes(value).ops
        return None if is_written else weights.get(name)

    def release(self, value: Value) -> None:
        """Free the memory that reading a saved parameter took, so that a pass never holds the model twice."""
        weights = self._context.program.weights
        if value.op is not None and value.op.name == PARAMETER and hasattr(weights, "release_pages"):
            weights.release_pages(port_name(value.op))  # type: ignore[union-attr]

    @cached_property
    def _taken(self) -> set[str]:
        return {port_name(op) for op in self._context.program.find(*INPUTS, *OUTPUTS)}

    def make(self, array: Any, type: TensorType) -> Operation:
        """Store the array among the program's weights, and return the op that reads it, for the caller to insert."""
        from hashlib import sha256

        weights = self._context.program.weights
        assert weights is not None
        digest = sha256(f"{type.dtype}{type.shape}".encode())
        digest.update(array.ravel())
        stem = f"folded_{digest.hexdigest()[:16]}"
        # Paddle deletes a weight once it has folded the op that reads it, so two ops cannot have one name.
        copy = self._copies.get(stem, 0)
        while (name := f"{stem}_{copy}" if copy else stem) in self._taken:
            copy += 1
        self._copies[stem] = copy
        self._taken.add(name)
        weights[name] = array
        op = parameter_op(Builder(self._context.program, self._context.table), name, type)
        self._made.add(op)
        return op

    def drop_unused(self, ops: Iterable[Operation]) -> None:
        """Free the arrays of the parameters among these ops that a pass made and that are no longer used."""
        for op in ops:
            if op.block is None and op in self._made:
                self._made.remove(op)
                self._taken.discard(port_name(op))
                del (self._context.program.weights or {})[port_name(op)]
