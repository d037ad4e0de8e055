"""Checks that the numbers of operands and results fit the op table."""

from __future__ import annotations

from collections.abc import Iterator

from pirc.errors import Diagnostic, counted
from pirc.ir import Program
from pirc.ops.structure import INPUTS, RUN_ONCE
from pirc.ops.table import VERSIONS, OpTable, registered

_CAUTION = "passes will assume that it may read, write and alias all its operands"


def check_signatures(program: Program, table: OpTable) -> Iterator[Diagnostic]:
    """Report each op whose operand or result count fits no op table."""
    misfits = {signature for signature in program.block.index.signatures if not table.admits(*signature)}
    for op in program.walk() if misfits else ():
        signature = op.name, len(op.operands), len(op.results)
        if signature not in misfits or op.name in RUN_ONCE or op.name in INPUTS:
            continue
        versions = [table.version] if table.is_exact else [table.version, *VERSIONS]
        facts = next(filter(None, (registered(op.name, version) for version in versions)), None)
        if facts is None:
            message = f"{op.name} is not in the op table{f' of Paddle {table.version}' if table.is_exact else ''}"
        else:
            wanted, got = _counts(len(facts.operands), len(facts.results)), _counts(*signature[1:])
            message = f"{op.name} has {wanted} in Paddle {facts.version}, but here it has {got}"
        if facts is not None and table.is_exact:
            yield Diagnostic("error", program.locate(op), message, f"its operands are: {', '.join(facts.operands)}")
        else:
            misfits.remove(signature)  # one warning is enough
            yield Diagnostic("warning", program.locate(op), f"{message}; {_CAUTION}")


def _counts(operand_count: int, result_count: int) -> str:
    return f"{counted(operand_count, 'operand')} and {counted(result_count, 'result')}"
