"""Give a model the ops and the attribute widths of another release."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from pirc.decompose import decompose
from pirc.errors import PirError
from pirc.ir import Program
from pirc.passes.options import option
from pirc.passes.registry import register_pass
from pirc.rewrite.replacement import Replacement
from pirc.rewrite.rewriter import Rewriter
from pirc.rewrite.rule import Refusal
from pirc.targets import Target
from pirc.targets.faults import MISSING_OP
from pirc.targets.predictor import Predictor
from pirc.targets.releases import convert, missing_ops


@dataclass(frozen=True)
class ConvertOptions:
    """The options of `convert-format`."""

    to: Literal["3.0", "3.1", "3.2", "3.3"] = option("3.3", help="the release whose format is written")


@register_pass("convert-format", options=ConvertOptions)
def convert_format(program: Program, rewriter: Rewriter, options: ConvertOptions) -> None:
    """Write the model as another release would have, even if that one loads it as it is."""
    target = Target.named(options.to)
    for op in list(missing_ops(Predictor(rewriter.context, target))):
        try:
            decompose(Replacement(op, rewriter))
        except Refusal as refusal:
            raise PirError(program.locate(op), f"{target.title} lacks {op.name}: {refusal}") from None
        rewriter.report.applied(op, MISSING_OP.name, f"{op.name}: {MISSING_OP.remedy}")
    convert(rewriter, options.to)
