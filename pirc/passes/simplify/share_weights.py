"""Store equal weights once.

(%1) = parameter "a"         →    (%1) = parameter "a"
(%2) = parameter "b"              relu(%1)
relu(%2)
"""

from __future__ import annotations

from collections.abc import Hashable

from pirc.ir import Operation, Program, Value
from pirc.ops.structure import OUTPUTS, PARAMETER, port_name
from pirc.passes.registry import register_pass
from pirc.rewrite.rewriter import Rewriter

# Less is not worth what sharing may cost: some of Paddle's fusions want a bias or a scale to have one use.
_LEAST_BYTES = 1024
_SAMPLED = 64


@register_pass("share-weights")
def share_weights(program: Program, rewriter: Rewriter) -> None:
    """Store equal weights of 1 KiB or more once."""
    groups: dict[Hashable, list[Operation]] = {}
    for op in program.block if program.weights else ():
        array = rewriter.parameters.array(op.result) if op.name == PARAMETER else None
        if array is None or array.nbytes < _LEAST_BYTES or not op.result.uses:
            continue
        # Weights that differ do so early, so most are never read further.
        alike = groups.setdefault((op.result.type, array.flat[:_SAMPLED].tobytes()), [])
        first = next(
            (each for each in alike if rewriter.parameters.array(each.result).tobytes() == array.tobytes()), None
        )
        if first is None:
            alike.append(op)
        elif reason := _obstacle(op.result, first.result, rewriter):
            rewriter.report.missed(op, "share-weights", f"it equals '{port_name(first)}', but {reason}")
        else:
            rewriter.report.applied(op, "share-weights", f"it equals '{port_name(first)}'")
            rewriter.replace_uses(op.result, first.result)
            rewriter.erase(op)


def _obstacle(old: Value, new: Value, rewriter: Rewriter) -> str | None:
    if rewriter.context.is_kept(old):
        return rewriter.why_kept(old)
    for user in (*old.users, *new.users):
        facts = rewriter.table.facts(user)
        if facts is None or facts.shares or user.regions or user.name in OUTPUTS or user.name.startswith("cf."):
            return f"{user.citation} needs a buffer of its own"
    firsts = {user.operands[0] for user in new.users}
    # oneDNN keeps a layer's setup, bias and all, under the names of its operand and its weight.
    double = next((user for user in old.users if user.operands[0] in firsts), None)
    return f"{double.citation} would have the operands of another op" if double else None
