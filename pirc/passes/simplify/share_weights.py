"""Store equal weights once.

(%1) = parameter "a"         →    (%1) = parameter "a"
(%2) = parameter "b"              relu(%1)
relu(%2)
"""

from __future__ import annotations

from collections.abc import Hashable
from hashlib import sha256
from typing import NamedTuple

from pirc.ir import Operation, Program, Value
from pirc.ops.structure import OUTPUTS, PARAMETER, port_name
from pirc.passes.registry import register_pass
from pirc.rewrite.rewriter import Rewriter

# Smaller weights stay apart, since some of Paddle's fusions need a bias or a scale that has only one use.
_LEAST_BYTES = 1024
_SAMPLED = 64


class _Shared(NamedTuple):
    """The first weight that has some contents."""

    op: Operation
    obstacle: str | None
    first_operands: set[Value | None]  # of its users


@register_pass("share-weights")
def share_weights(program: Program, rewriter: Rewriter) -> None:
    """Store equal weights of 1 KiB or more once."""
    groups: dict[Hashable, list[Operation]] = {}
    for op in program.block if program.weights else ():
        array = rewriter.parameters.array(op.result) if op.name == PARAMETER else None
        if array is not None and array.nbytes >= _LEAST_BYTES and op.result.uses:
            # Weights that differ mostly do so early, and are then never read further.
            groups.setdefault((op.result.type, array.flat[:_SAMPLED].tobytes()), []).append(op)
    for alike in groups.values():
        firsts: dict[bytes, _Shared] = {}
        for op in alike if alike[1:] else ():
            digest = sha256(rewriter.parameters.array(op.result).ravel().view("uint8")).digest()
            if digest in firsts:
                _share(op, firsts[digest], rewriter)
            else:
                firsts[digest] = _Shared(op, _own_buffer_obstacle(op.result, rewriter), _first_operands(op.result))


def _share(op: Operation, shared: _Shared, rewriter: Rewriter) -> None:
    old, equality = op.result, f"it equals '{port_name(shared.op)}'"
    reason = rewriter.why_kept(old) if rewriter.context.is_kept(old) else _own_buffer_obstacle(old, rewriter)
    # oneDNN keeps a layer's setup, bias and all, under the names of its operand and its weight.
    double = next((user for user in old.users if user.operands[0] in shared.first_operands), None)
    clash = f"{double.citation} would have the operands of another op" if double else None
    if reason := reason or shared.obstacle or clash:
        rewriter.report.missed(op, "share-weights", f"{equality}, but {reason}")
        return
    rewriter.report.applied(op, "share-weights", equality)
    shared.first_operands.update(shared.op.result if each is old else each for each in _first_operands(old))
    rewriter.replace_uses(old, shared.op.result)
    rewriter.erase(op)


def _first_operands(weight: Value) -> set[Value | None]:
    return {user.operands[0] for user in weight.users}


def _own_buffer_obstacle(weight: Value, rewriter: Rewriter) -> str | None:
    for user in weight.users:
        facts = rewriter.table.facts(user)
        if facts is None or facts.shares or user.regions or user.name in OUTPUTS or user.name.startswith("cf."):
            return f"{user.citation} needs a buffer of its own"
    return None
