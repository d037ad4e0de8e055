"""Spell a program in the ops that the ONNX exporter maps.

swiglu(x, y)   →   silu(x) * y
"""

from __future__ import annotations

import pirc.translate.onnx.ops  # noqa: F401  (it registers the mappings)
from pirc.decompose import DECOMPOSITIONS, decompose
from pirc.ir import Operation, Program
from pirc.ops.registry import base_name
from pirc.passes.registry import register_pass
from pirc.passes.simplify.dce import dce
from pirc.rewrite.replacement import Replacement
from pirc.rewrite.rewriter import Rewriter
from pirc.rewrite.rule import Refusal
from pirc.translate.onnx.registry import find_mapping


@register_pass("lower-to-onnx")
def lower_to_onnx(program: Program, rewriter: Rewriter) -> None:
    """Decompose the ops that ONNX lacks. Saving an .onnx file runs this."""
    dce(program, rewriter)
    # A decomposition may use an op that has one itself.
    refused: set[Operation] = set()
    while ops := [op for op in program.select(_is_unmapped) if op not in refused]:
        for op in ops:
            try:
                decompose(Replacement(op, rewriter), may_assign=True)
                rewriter.report.applied(op, "decompose", f"{op.name} is spelt in other ops")
            except Refusal as refusal:
                rewriter.report.missed(op, "decompose", str(refusal))
                refused.add(op)


def _is_unmapped(op: Operation) -> bool:
    return base_name(op.name) in DECOMPOSITIONS and find_mapping(op.name) is None
