"""The general means by which an op is kept from a fault."""

from __future__ import annotations

from pirc.ir import DType, Operation, Value
from pirc.ops.structure import KEEP_KEY
from pirc.rewrite.replacement import Replacement
from pirc.rewrite.rewriter import Rewriter
from pirc.targets.lowering import Lowering

KEPT = {KEEP_KEY: True}  # the attribute of an op that looks useless, and that no pass may drop


class Cure(Replacement):
    def __init__(self, op: Operation, rewriter: Rewriter, lowering: Lowering) -> None:
        super().__init__(op, rewriter)
        self.lowering = lowering  # as it was when the fault was found

    def keep_from_fusing(self, value: Value) -> None:
        """Put in a second reader. Paddle fuses only through a value that has one, and drops this one afterwards."""
        self.make("numel", value, **KEPT)
        self.insert()

    def in_float64(self) -> None:
        """Put in the old op at a width for which oneDNN has no kernel, so that Paddle's own runs."""
        x = self.op.operand(0)
        wide = self.again(self.make("cast", x, dtype=DType.FLOAT64))
        self.replace(self.make("cast", wide, dtype=self.tensor(x).dtype))
