"""The decompositions by op name, and putting one in an op's place."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from pirc.ir import Operation, Value
from pirc.ops.registry import base_name, op_names
from pirc.ops.structure import INPUTS
from pirc.rewrite.replacement import Replacement
from pirc.rewrite.rewriter import Rewriter
from pirc.rewrite.rule import Refusal

Decomposition = Callable[..., Value | tuple[Value, ...]]
_Function = TypeVar("_Function", bound=Decomposition)
DECOMPOSITIONS: dict[str, Decomposition] = {}


def decomposes(names: str) -> Callable[[_Function], _Function]:
    """Register a decomposition. It takes a `Replacement` and the operands, and returns the op's first results.

    It raises Refusal if it does not apply.
    """

    def register(function: _Function) -> _Function:
        DECOMPOSITIONS.update(dict.fromkeys(op_names(names), function))
        return function

    return register


def decompose(new: Replacement, may_assign: bool = False) -> None:
    """Replace the op with its decomposition, or raise Refusal.

    With `may_assign`, an inplace op whose buffer is read again is followed by an `assign_out_`. Without, it is refused.
    """
    try:
        new.replace(*_results(new, may_assign))
    except Refusal:
        for unused in new.new_ops:  # or they would still count as users of their operands
            unused.set_operands(())
        raise


def decompose_all(rewriter: Rewriter, is_unwanted: Callable[[Operation], bool]) -> None:
    """Decompose the unwanted ops, and then those that their decompositions bring in, until none is left."""
    refused: set[Operation] = set()
    while ops := [op for op in rewriter.program.select(is_unwanted) if op not in refused]:
        for op in ops:
            try:
                decompose(Replacement(op, rewriter), may_assign=True)
                rewriter.report.applied(op, "decompose", f"{op.name} is replaced by simpler ops")
            except Refusal as refusal:
                rewriter.report.missed(op, "decompose", str(refusal))
                refused.add(op)


def _results(new: Replacement, may_assign: bool) -> list[Value]:
    op, name = new.op, base_name(new.op.name)
    shared = _read_elsewhere(new, op.operand(0)) if name != op.name else None
    if shared and not may_assign:
        raise Refusal(f"it writes {shared}, which is read elsewhere")
    if name in DECOMPOSITIONS:
        made = DECOMPOSITIONS[name](new, *op.operands)
    elif name != op.name:
        made = new.make(name, *op.operands, **op.attrs.entries)
    else:
        raise Refusal("pirc has no decomposition for it")
    first, *others = made if isinstance(made, tuple) else (made,)
    if used := next((result for result in op.results[1 + len(others) :] if new.rewriter.is_needed(result)), None):
        raise Refusal(f"no simpler op gives its result {used}")
    return [new.make("assign_out_", first, op.operand(0)) if shared else first, *others]


def _read_elsewhere(new: Replacement, written: Value) -> Value | None:
    """Find a value that reads the old buffer of an inplace op, which its decomposition would no longer write to."""
    op = new.op
    for value in new.rewriter.ordering.aliases.buffer(written).values:
        if value.op is not None and not value.op.is_before(op):
            continue
        is_local = value.op is not None and value.op.name not in INPUTS and value.block is op.block
        if not is_local or any(op.is_before(user) for user in value.users):
            return value
    return None
