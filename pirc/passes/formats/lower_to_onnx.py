"""Rewrite a program with the ops that the ONNX exporter maps.

swiglu(x, y)   →   silu(x) * y
"""

from __future__ import annotations

import pirc.translate.onnx.ops  # noqa: F401  (it registers the mappings)
from pirc.decompose import DECOMPOSITIONS, decompose_all
from pirc.ir import Operation, Program
from pirc.ops.registry import base_name
from pirc.passes.registry import register_pass
from pirc.passes.simplify.dce import dce
from pirc.rewrite.rewriter import Rewriter
from pirc.translate.onnx.registry import find_mapping


@register_pass("lower-to-onnx")
def lower_to_onnx(program: Program, rewriter: Rewriter) -> None:
    """Decompose the ops that ONNX lacks. Saving an .onnx file runs this."""
    dce(program, rewriter)
    decompose_all(rewriter, _is_unmapped)


def _is_unmapped(op: Operation) -> bool:
    return base_name(op.name) in DECOMPOSITIONS and find_mapping(op.name) is None
